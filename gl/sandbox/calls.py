"""Answers the system calls that seccomp hands from a child to the supervisor.

Calls on paths go ahead, for Landlock to judge: they come here only so that a denial is noticed.
Landlock does not govern modes, dates or local sockets, and seccomp cannot see paths, so the
supervisor makes those calls itself, on files in the scratch folder only.
"""

import ctypes
import errno
import fcntl
import os
import select
import socket
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache

from gl.sandbox import folder, linux, refusals
from gl.sandbox.wire import Denial, Started

_RECEIVE, _SEND, _ADD_DESCRIPTOR = 0xC0502100, 0xC0182101, 0x40182103  # see seccomp_unotify(2)
_REQUEST = struct.Struct("QIIiIQ6Q")  # id, thread, flags, call, processor, address, arguments
_RESPONSE = struct.Struct("QqiI")  # id, value, negated errno, flags
_DESCRIPTOR = struct.Struct("QIIII")  # id, flags, ours, theirs, its flags
_GO_AHEAD = _REPLACE = 1
_CURRENT_FOLDER = -100
_LONGEST_PATH = 4096

# Which arguments are paths. In a call whose name has `at`, a folder's descriptor precedes each.
OPENS = {"open": 0, "openat": 1}
ON_PATHS = {
    **dict.fromkeys(("execve", "creat", "mkdir", "rmdir", "unlink"), (0,)),
    **dict.fromkeys(("mkdirat", "unlinkat"), (1,)),
    **{"rename": (0, 1), "renameat": (1, 3), "renameat2": (1, 3)},
}
# These fail with "Operation not permitted". Other calls fail as if Linux lacked them.
_FORBIDDEN = """socket chown fchown lchown fchownat utime utimes utimensat futimesat ptrace
    setpriority sched_setaffinity sched_setscheduler shmget semget msgget mq_open"""
FORBIDDEN = frozenset(_FORBIDDEN.split())
_LOCAL_STREAM = socket.AF_UNIX, socket.SOCK_STREAM


def can_answer(listener: int) -> bool:
    """Whether the kernel can let a call go ahead, which came after listeners did."""
    try:
        fcntl.ioctl(listener, _SEND, _RESPONSE.pack(0, 0, 0, _GO_AHEAD))
    except OSError as error:
        return error.errno == errno.ENOENT  # it objects only to the made-up id
    return False


def answer(listener: int, child: Started, report: Callable[[Denial], None]) -> bool:
    """Answer the call that is waiting, if any. False once no process is left to call."""
    waiting = select.poll()
    waiting.register(listener, select.POLLIN)
    events = dict(waiting.poll(0)).get(listener, 0)
    if events & select.POLLIN:
        with suppress(OSError):  # the caller may be killed at any moment
            SystemCall(listener, child, report).answer()
    return not events & select.POLLHUP


class SystemCall:
    def __init__(self, listener: int, child: Started, report: Callable[[Denial], None]) -> None:
        request = fcntl.ioctl(listener, _RECEIVE, bytes(_REQUEST.size))
        self._id, thread, _, number, _, _, *self._arguments = _REQUEST.unpack(request)
        self._name, self._caller = _name(number), f"/proc/{thread}"
        self._listener, self._child, self._report = listener, child, report

    def answer(self) -> None:
        failure, go_ahead = 0, False
        try:
            go_ahead = self._decide()
        except OSError as error:
            failure = error.errno or errno.EPERM
        except (ValueError, OverflowError):
            failure = errno.EINVAL
        fcntl.ioctl(self._listener, _SEND, _RESPONSE.pack(self._id, 0, -failure, go_ahead))

    def _decide(self) -> bool:
        """True if the call may go ahead, False if it was made here, an OSError if it fails."""
        name, arguments = self._name, self._arguments
        if name in OPENS or name in ON_PATHS:
            with suppress(OSError, ValueError):  # the call itself will say what is wrong
                self._notice_paths()
            return True
        match name:
            case "chmod" | "fchmod" | "fchmodat":
                with self._own_file() as file:
                    os.chmod(file, arguments[2 if name == "fchmodat" else 1] & 0o777)
            case "chown" | "fchown" | "lchown" | "fchownat":
                with self._own_file():
                    pass  # reported as done, since archives restore owners that mean nothing here
            case "truncate":  # which comes here if Landlock is too old to govern it
                with self._own_file() as file:
                    os.truncate(file, arguments[1])
            case "utimensat":
                with self._own_file() as file:
                    times = self._memory(arguments[2], 32) if arguments[2] else None
                    linux.checked(linux.libc.utimensat(0, os.fsencode(file), times, 0))
            case "socket" if (arguments[0], arguments[1] & 0xF) == _LOCAL_STREAM:
                return True
            case "socket":
                raise self._deny(refusals.of_socket(*arguments[:2]))
            case "bind" if self._socket_path():
                return True  # Landlock decides where the socket's file may be made
            case "connect" if path := self._socket_path():
                self._connect(path)
            case "sched_setaffinity" if os.getpgid(self._integer(0)) == self._child.pid:
                return True
            case "kill":
                self._report(Denial("signalling a process group"))
                return True  # the other guards keep it among the notebook's processes
            case _:
                doubtful = name not in FORBIDDEN
                failure = errno.ENOSYS if doubtful else errno.EPERM
                raise self._deny(Denial(f"the system call {name}", doubtful), failure)
        return False

    def _deny(self, denial: Denial, failure: int = errno.EPERM) -> OSError:
        self._report(denial)
        return OSError(failure, denial.what)

    def _notice_paths(self) -> None:
        name = self._name
        positions: tuple[int, ...]
        if name in OPENS:
            flags = self._arguments[OPENS[name] + 1]
            positions = () if flags & os.O_PATH else (OPENS[name],)
            writing = refusals.is_writing(flags)
        else:
            positions, writing = ON_PATHS[name], name != "execve"
        if name.startswith("rename"):  # to or from /tmp, or anywhere before Linux 5.19
            self._report(Denial("moving a file between folders", doubtful=True))
        for position in positions:
            path = self._path(position, after_folder="at" in name and name != "creat")
            if name.startswith("mkdir") and os.path.exists(path):
                continue
            if denial := refusals.of_path(self._child, path, writing):
                self._report(denial)

    def _connect(self, path: str) -> None:
        """Connect a new socket, and put it in the place of the caller's."""
        theirs = self._integer(0)
        with open(f"{self._caller}/fdinfo/{theirs}") as info:
            flags = int(info.read().split()[3], 8)
        # The C library asks a local service for users and hosts, and does without it.
        doubtful = "/nscd/" in path or "/systemd/" in path
        with self._held(path, doubtful) as file, socket.socket(socket.AF_UNIX) as ours:
            ours.setblocking(False)
            ours.connect(file)
            ours.setblocking(not flags & os.O_NONBLOCK)
            swap = _DESCRIPTOR.pack(self._id, _REPLACE, ours.fileno(), theirs, flags & os.O_CLOEXEC)
            fcntl.ioctl(self._listener, _ADD_DESCRIPTOR, swap)

    def _socket_path(self) -> str:
        """The file that a local socket's address names; empty for an abstract address."""
        address = self._memory(self._arguments[1], min(self._integer(2), _LONGEST_PATH))
        name = os.fsdecode(address[2:].partition(b"\0")[0])
        return name and os.path.join(os.readlink(f"{self._caller}/cwd"), name)

    @contextmanager
    def _own_file(self) -> Iterator[str]:
        """The file whose mode, owner, date or size is to change."""
        name = self._name
        if name in ("fchmod", "fchown") or (name == "utimensat" and not self._arguments[1]):
            path = f"/proc/self/fd/{self._integer(0)}"
        else:
            path = self._path(int(name.endswith("at")), after_folder=name.endswith("at"))
        if path.startswith("/proc/self/fd/"):
            path = path.replace("/proc/self", self._caller)
            if not (target := os.readlink(path)).endswith(" (deleted)"):
                path = target
        with self._held(path) as file:
            yield file

    @contextmanager
    def _held(self, path: str, doubtful: bool = False) -> Iterator[str]:
        """A name for a file in the scratch folder that no swapping of links can redirect."""
        scratch = self._child.order.scratch
        descriptor = os.open(refusals.outside_name(self._child, path), os.O_PATH)
        try:
            held = f"/proc/self/fd/{descriptor}"
            inside = folder.is_within(os.path.dirname(os.readlink(held)), scratch)
            if not inside or os.stat(held).st_uid != os.stat(scratch).st_uid:
                raise self._deny(Denial(f"the system call {self._name} on {path}", doubtful))
            yield held
        finally:
            os.close(descriptor)

    def _path(self, position: int, after_folder: bool) -> str:
        """The argument at `position` as an absolute path."""
        text = self._memory(self._arguments[position], _LONGEST_PATH)
        path = os.fsdecode(text.partition(b"\0")[0])
        if path.startswith("/"):
            return path
        start = self._integer(position - 1) if after_folder else _CURRENT_FOLDER
        link = "cwd" if start == _CURRENT_FOLDER else f"fd/{start}"
        return os.path.join(os.readlink(f"{self._caller}/{link}"), path)

    def _integer(self, position: int) -> int:
        return ctypes.c_int(self._arguments[position]).value

    def _memory(self, address: int, size: int) -> bytes:
        memory = os.open(f"{self._caller}/mem", os.O_RDONLY)
        try:
            return os.pread(memory, size, address)
        except OverflowError as error:
            raise OSError(errno.EFAULT, "bad address") from error
        finally:
            os.close(memory)


@lru_cache(512)
def _name(number: int) -> str:
    import pyseccomp

    try:
        return pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, number).decode()
    except ValueError:
        return str(number)
