"""The warm parent: imports the libraries once, then only forks. It never sees a cell."""

import gc
import importlib
import os
import random
import resource
import signal
import socket
import sys
import tempfile
import traceback
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from gl.sandbox import cells, folder, linux, standins, usage, wire
from gl.sandbox.shell import ZMQInteractiveShell
from gl.sandbox.wire import MB, Notice, Order, Settings, Started

if TYPE_CHECKING:
    from gl.sandbox.guards import Guards

# What a library imports only when first used, which would be once in every child.
_LAZY_IMPORTS = {
    "gl.checks": ("gl.checks.serve",),
    "IPython": ("IPython.core.magics.namespace", "IPython.core.magics.pylab"),
    "pandas": ("pandas.io.formats.html", "pandas.io.formats.string"),
    "torch": ("torch._dynamo", "torch.profiler._cupti_monitor"),
    "numpy": ("numpy.random", "numpy.ma", "numpy.testing"),
    "networkx": ("numpy", "scipy.sparse"),
}
_OPEN_FILES = 1024
_FORKS_OF_A_BATCH = 8  # moving to huge pages takes too long to pay off for one student


def main(settings: Settings, orders: socket.socket) -> NoReturn:
    try:
        linux.prctl(linux.SET_PDEATHSIG, signal.SIGKILL)
        with open(os.devnull) as nothing:
            os.dup2(nothing.fileno(), 0)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        gc.disable()
        shell, guards = _prepare(settings)
        supervisor = os.getppid()
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        gc.freeze()  # or a child's first collection would copy every page
        inherited, forks = usage.resident_bytes("/proc/self"), 0
        while descriptors := socket.recv_fds(orders, 1, 4)[1]:
            if (forks := forks + 1) == _FORKS_OF_A_BATCH:
                linux.use_huge_pages()
                inherited = usage.resident_bytes("/proc/self")
            if os.fork() == 0:
                orders.close()
                _be_child(shell, guards, inherited, supervisor, *descriptors)
                break
            for descriptor in descriptors:
                os.close(descriptor)
    except BaseException:
        traceback.print_exc(file=sys.__stderr__)
    finally:
        os._exit(0)


def _prepare(settings: Settings) -> "tuple[ZMQInteractiveShell, Guards | None]":
    if not settings.confined:
        standins.install(confined=False, watched=False, own_tmp=False)
        return _warm_up(settings), None
    from gl.sandbox import guards

    watched, own_tmp = guards.abilities(settings)
    standins.install(confined=True, watched=watched, own_tmp=own_tmp)
    return _warm_up(settings), guards.Guards(settings, watched, own_tmp)


def _warm_up(settings: Settings) -> ZMQInteractiveShell:
    sys.argv = ["ipykernel_launcher.py"]
    shell = ZMQInteractiveShell.create()
    for name in settings.modules:
        _try_import(name)
    for library, lazy in _LAZY_IMPORTS.items():
        for name in lazy if library in sys.modules else ():
            _try_import(name)
    cells.warm_up(shell)
    standins.preloaded.update(sys.modules)
    sys.stdout.flush()
    # As in a Jupyter kernel, a file beside the notebook cannot hide the standard library.
    installed = (i for i, path in enumerate(sys.path) if path.endswith("-packages"))
    sys.path.insert(next(installed, len(sys.path)), "")
    for name in ("XDG_CACHE_HOME", "GLIBC_TUNABLES", "TORCHINDUCTOR_CACHE_DIR"):
        os.environ.pop(name, None)
    return shell


def _try_import(name: str) -> None:
    with suppress(Exception, SystemExit):  # the cell that imports it will show the error
        importlib.import_module(name)


def _be_child(
    shell: ZMQInteractiveShell,
    guards: "Guards | None",
    inherited: int,
    supervisor: int,
    line_fd: int,
    *to_grader: int,
) -> None:
    line = socket.socket(fileno=line_fd)
    order, _ = wire.receive(line, Order)
    child, listeners = Started(order, os.getpid(), inherited, supervisor), list[int]()
    try:
        os.setsid()
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        line.set_inheritable(False)
        _move_in(shell, order)
        _set_limits(order)
        linux.prctl(linux.SET_PDEATHSIG, signal.SIGKILL)
        if guards:
            child, listeners = guards.confine(child, line)
    except Exception as error:
        wire.send(line, Notice(fault=str(error)))
        return
    wire.send(line, Notice(child), listeners)
    for descriptor in listeners:
        os.close(descriptor)
    random.seed(0)  # a fork reseeds it
    sys.dont_write_bytecode = True  # its folder is thrown away
    gc.enable()
    cells.serve(shell, list(to_grader), child)


def _move_in(shell: ZMQInteractiveShell, order: Order) -> None:
    working = folder.location(order, order.place.cwd)
    working.mkdir(parents=True)
    os.chdir(working)
    shell.user_ns["_dh"][:] = [working]
    os.environ["HOME"] = os.environ["TMPDIR"] = tempfile.tempdir = order.scratch
    shell.home_dir = order.scratch
    os.environ["PWD"] = str(working)


def _set_limits(order: Order) -> None:
    """Backstops for one process, which act between two looks of the supervisor.

    Memory has none: an rlimit would count what is reserved, though it may never be used.
    """
    standins.limit_cores(order.limits.processes)
    limits = {
        resource.RLIMIT_CORE: 0,
        resource.RLIMIT_NOFILE: _OPEN_FILES,
        resource.RLIMIT_FSIZE: order.disk_bytes + MB,
    }
    if sys.platform == "linux":
        with suppress(OSError):
            linux.prctl(linux.SET_THP_DISABLE, 1)  # or touching one number could cost 2 MB
            Path("/proc/self/oom_score_adj").write_bytes(b"1000")  # rather it than the grader
        # This one counts all of the user's threads, so it starts from what the machine runs now.
        running = int(usage.read("/proc/loadavg").split()[3].partition(b"/")[2])
        allowed = order.limits.processes * usage.THREADS_PER_PROCESS
        limits[resource.RLIMIT_NPROC] = running + allowed + 1024
    for which, value in limits.items():
        hard = resource.getrlimit(which)[1]
        value = value if hard == resource.RLIM_INFINITY else min(value, hard)
        resource.setrlimit(which, (value, value))
