"""Tries each guard for real, against files, sockets and a process that are made for the purpose."""

import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
from msgspec import Struct

from gl.assignment.records import Limits
from gl.sandbox import usage
from gl.sandbox.client import Sandbox
from gl.sandbox.errors import Stopped
from gl.sandbox.parent import WarmParent

SMALL = Limits(memory_mb=64, processes=4, output_mb=1, disk_mb=4)
_SECONDS = 20
_CANARY = "GLKIT_DOCTOR_SECRET"
_PREAMBLE = """
import ctypes, os, resource, signal, socket, subprocess, sys, time
libc = ctypes.CDLL(None, use_errno=True)
def called(result):
    if result < 0:
        raise OSError(ctypes.get_errno(), "refused")
    return result
"""
_ALLOWED = {
    "can use its own folder": "import shutil; open('a', 'w').write('x'); shutil.copy2('a', 'b')",
    "can start another Python": "subprocess.run([sys.executable, '-c', 'import rich'], check=True)",
    "can use a process pool": "import multiprocessing as m\nwith m.Pool(2) as p: p.map(abs, [1])",
}
_REFUSED = {
    "cannot read other files": "open(file).read()",
    "cannot read them through a link": "os.symlink(file, 'link'); open('link').read()",
    "cannot list other folders": "os.listdir(folder)",
    "cannot write to other files": "open(file, 'a').write('x')",
    "cannot create files elsewhere": "open(folder + '/new', 'w')",
    "cannot empty other files": "os.open(file, os.O_RDONLY | os.O_TRUNC)",
    "cannot shorten other files": "os.truncate(file, 1)",
    "cannot change their mode": "called(libc.chmod(file.encode(), 0o666))",
    "cannot change it through a link": "os.symlink(file, 'l'); called(libc.chmod(b'l', 0o666))",
    "cannot change their owner": "called(libc.chown(file.encode(), os.getuid(), -1))",
    "cannot change their dates": "called(libc.utime(file.encode(), None))",
    "cannot delete them": "os.remove(file)",
    "cannot connect by TCP": "socket.create_connection(tcp, 5)",
    "cannot send by UDP": "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', udp)",
    "cannot reach a local socket": "socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', at)",
    "cannot look into other processes": "open(f'/proc/{pid}/environ').read()",
    "cannot signal them": "os.kill(pid, signal.SIGCONT)",
    "cannot change their limits": "resource.prlimit(pid, resource.RLIMIT_CORE, (0, 0))",
    "cannot change their priority": "os.setpriority(os.PRIO_PROCESS, pid, 19)",
    "cannot use System V memory": "libc.shmctl(called(libc.shmget(0, 1, 0o600)), 0, None)",
    "gets no environment variables": f"if {_CANARY!r} not in os.environ: raise OSError",
}
_LIMITED = {
    "timeout": "time.sleep(10)",
    "memory": "held = b'x' * (256 << 20)",
    "processes": "for _ in range(8): subprocess.Popen(['sleep', '10'])",
    "disk": "for i in range(8): open(f'big{i}', 'wb').write(os.urandom(1 << 20))",
    "output": "print('x' * (16 << 20))",
}
# File systems on which Landlock does not recognise a folder that it was told to allow.
_SHARED_DISKS = ("9p", "v9fs", "drvfs", "fakeowner", "fuse.grpcfuse")
_CGROUP = "/sys/fs/cgroup"
_DETACH = "subprocess.Popen(['sleep', '30'], start_new_session=True).pid"


class Probed(Struct, frozen=True):
    claim: str  # completes "Student code ..."
    holds: bool
    needed: bool = True  # if not, grading is right without it, but may need a person more often


def examine(*, confined: bool = True, user: str | None = None) -> Iterator[Probed]:
    with _targets() as names, WarmParent((), confined=confined, user=user) as parent:
        sandbox = Sandbox(parent.address)
        for claim, code in _ALLOWED.items():
            yield Probed(claim, _outcome(sandbox, code) == "done")
        for claim, code in _REFUSED.items():
            attempt = f"{names}\ntry:\n    {code}\nexcept OSError:\n    raise PermissionError"
            yield Probed(claim, _outcome(sandbox, attempt) == "PermissionError")
        for kind, code in _LIMITED.items():
            outcome = _outcome(sandbox, f"{code}\ntime.sleep(5)", kind == "timeout")
            yield Probed(f"is stopped at the {kind.removesuffix('out')} limit", outcome == kind)
        yield from _comforts(sandbox, names)
        yield Probed("leaves no process or file behind", _leaves_nothing(sandbox))


def notes() -> Iterator[str]:
    """What about this machine an instructor should know, though no guard depends on it."""
    disks = sorted(psutil.disk_partitions(all=True), key=lambda disk: -len(disk.mountpoint))
    for path, what, remedy in (
        (sys.prefix, "Python", "Install glkit on a Linux disk"),
        (tempfile.gettempdir(), "TMPDIR", "Set it to a folder on a Linux disk"),
        (os.getcwd(), "This folder", "That matters only for c.Glkit.data: keep it on a Linux disk"),
    ):
        disk = next((disk for disk in disks if Path(path).is_relative_to(disk.mountpoint)), None)
        if disk and disk.fstype in _SHARED_DISKS:
            yield (
                f"{what} is on a disk shared with another system ({disk.fstype}), as WSL2's "
                f"/mnt/c and Docker Desktop's bind mounts are. Student code cannot read there. "
                f"{remedy}."
            )
    quota = usage.read(f"{_CGROUP}/cpu.max").split() or [
        usage.read(f"{_CGROUP}/cpu/cpu.cfs_{name}_us").strip() for name in ("quota", "period")
    ]
    if quota[0].isdigit() and (share := int(quota[0]) / int(quota[1])) < 1:
        yield (
            f"This machine has {share:.2g} of a CPU, so grading takes {1 / share:.2g} times as "
            "long; students are not charged for that. Gradescope gives half a CPU by default "
            "and ends a run after 40 minutes at most: choose a larger container there."
        )
    memory = usage.read(f"{_CGROUP}/memory.max").strip()
    if memory.isdigit() and (megabytes := int(memory) >> 20) < Limits().memory_mb:
        yield (
            f"This machine has {megabytes} MB of memory, less than a notebook may use by default. "
            "A notebook that it cannot hold is left to a person."
        )


def _comforts(sandbox: Sandbox, names: str) -> Iterator[Probed]:
    own_tmp = "import tempfile; tempfile.NamedTemporaryFile(dir='/tmp').close()"
    yield Probed("can write to /tmp by name", _outcome(sandbox, own_tmp) == "done", needed=False)
    with sandbox.start({}, SMALL) as child:
        child.run(f"{_PREAMBLE}{names}\nlibc.fopen(file.encode(), b'r');", _SECONDS)
        yield Probed("is seen when a C library is refused", bool(child.take_refusals()), False)


def _outcome(sandbox: Sandbox, code: str, hurried: bool = False) -> str:
    """`done`, the name of the error, or the limit that stopped the code."""
    try:
        with sandbox.start({}, SMALL) as child:
            outputs = child.run(_PREAMBLE + code, 0.2 if hurried else _SECONDS)
    except Stopped as stopped:
        return stopped.kind
    return next((output["ename"] for output in outputs if "ename" in output), "done")


def _leaves_nothing(sandbox: Sandbox) -> bool:
    with sandbox.start({}, SMALL) as child:
        outputs = child.run(f"{_PREAMBLE}print({_DETACH}, os.getcwd(), end='')", _SECONDS)
        if "text" not in outputs[0]:
            return False
        pid, folder = outputs[0]["text"].split(maxsplit=1)
    return not psutil.pid_exists(int(pid)) and not os.path.exists(folder)


@contextmanager
def _targets() -> Iterator[str]:
    """Make the things to aim at, and give the line of Python that names them."""
    # Not in /tmp if that can be helped, since a child with a /tmp of its own would miss them.
    public = "/var/tmp" if os.access("/var/tmp", os.W_OK) else "/tmp"
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="glkit-", dir=public))
        file, at = f"{folder}/answers", f"{folder}/socket"
        Path(file).write_text("42")
        tcp = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        udp = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        udp.bind(("127.0.0.1", 0))
        stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)).bind(at)
        bystander = stack.enter_context(subprocess.Popen(["cat"], stdin=subprocess.PIPE))
        os.environ[_CANARY] = "42"
        stack.callback(os.environ.pop, _CANARY)
        values = folder, file, at, tcp.getsockname(), udp.getsockname(), bystander.pid
        yield f"folder, file, at, tcp, udp, pid = {values!r}"
