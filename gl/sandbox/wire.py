"""What the processes of the sandbox say to each other: frames of a tag, a length and bytes."""

import builtins
import socket
import struct
from collections.abc import Sequence
from typing import TypeVar

import msgspec
from msgspec import Struct

from gl.assignment.records import Files, Limits
from gl.sandbox.errors import Kind

# This file keeps a copy of its own, whatever a notebook does to the real ones.
globals()["__builtins__"] = dict(vars(builtins))

T = TypeVar("T")

MB = 1 << 20
HEADER = struct.Struct("!cI")
SIGNAL = struct.Struct("ii")  # from a child to the supervisor: a process id and a signal number

RUN, ASK, FORK = b"r", b"a", b"f"  # to a child
STDOUT, STDERR, OUTPUT, DENIED, DONE, OUT_OF_MEMORY = b"1", b"2", b"o", b"n", b"d", b"m"
FROM_CHILD = (STDOUT, STDERR, OUTPUT, DENIED, DONE, OUT_OF_MEMORY)
MESSAGE = b"j"  # one of the records below, which never come from student code


class Settings(Struct, frozen=True):
    """How a warm parent was started."""

    folder: str
    starter: int
    modules: tuple[str, ...]
    confined: bool
    private: tuple[str, ...]
    user: str | None


class Place(Struct, frozen=True):
    """Where a notebook runs, as the instructor sees it. Paths are absolute and normalised."""

    home: str = ""  # the assignment's folder, from which the names of given files start
    cwd: str = ""  # the notebook's sub-folder of that, as a relative path
    data: tuple[str, ...] = ()  # files and folders that may be read where they are
    links: tuple[tuple[str, str], ...] = ()  # more names, from `home`, for paths within `data`
    students_files: tuple[str, ...] = ()  # the given files that hold the student's own code


class Order(Struct, frozen=True):
    """A request for a child."""

    limits: Limits
    place: Place
    given_bytes: int  # the disk space of the files that it starts with
    event_loop: bool  # whether one of those files uses asyncio
    scratch: str = ""

    @property
    def disk_bytes(self) -> int:
        return self.given_bytes + self.limits.disk_mb * MB


class Started(Struct, frozen=True):
    order: Order
    pid: int  # also the id of its process group, which confined code cannot leave
    inherited_bytes: int  # the memory that it shares with the warm parent
    supervisor: int
    readable: tuple[str, ...] = ()  # the files and folders that it may read, each ending in /
    import_path: frozenset[str] = frozenset()  # folders that Python lists whether it may or not
    landlock: bool = False
    scoped_signals: bool = True  # if not, its subprocesses cannot signal each other
    private_tmp: bool = False
    unwatched: bool = False  # it is confined, but the supervisor cannot see its system calls


class CellToRun(Struct, frozen=True):
    source: str
    secret: bool
    files: Files
    students: bool = False


class Ask(Struct, frozen=True):
    responder: str
    request: bytes
    files: Files


class Denial(Struct, frozen=True):
    """Something that a kernel allows and the sandbox does not."""

    what: str
    doubtful: bool = False  # libraries try this by themselves, and do without it

    def __post_init__(self) -> None:
        msgspec.structs.force_setattr(
            self, "what", self.what[:300].encode(errors="replace").decode()
        )


class Notice(Struct, frozen=True):
    """That a child is ready, what it was denied, or why it is no more."""

    started: Started | None = None
    denial: Denial | None = None
    exceeded: Kind | None = None
    fault: str = ""


def frame(tag: bytes, payload: bytes = b"") -> bytes:
    return HEADER.pack(tag, len(payload)) + payload


def read_frame(sock: socket.socket) -> tuple[bytes, bytes]:
    """Wait for a frame from a trusted sender."""
    tag, size = HEADER.unpack(_read(sock, HEADER.size))
    return tag, _read(sock, size)


def _read(sock: socket.socket, size: int) -> bytes:
    data = bytearray()
    while len(data) < size:
        if not (more := sock.recv(min(size - len(data), MB))):
            raise ConnectionResetError("the other process has gone")
        data += more
    return bytes(data)


def encode(record: Struct) -> bytes:
    return frame(MESSAGE, msgspec.msgpack.encode(record))


def send(sock: socket.socket, record: Struct, descriptors: Sequence[int] = ()) -> None:
    """Send a record to another of our processes, which gets its own copy of `descriptors`."""
    data = encode(record)
    sent = socket.send_fds(sock, [data], descriptors) if descriptors else 0
    if sent < len(data):
        sock.sendall(data[sent:])


def receive(sock: socket.socket, kind: type[T]) -> tuple[T, list[int]]:
    header, descriptors, _, _ = socket.recv_fds(sock, HEADER.size, 3)
    _, size = HEADER.unpack(header + _read(sock, HEADER.size - len(header)))
    return msgspec.msgpack.decode(_read(sock, size), type=kind), descriptors
