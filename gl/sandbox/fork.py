"""A copy of a notebook's process that is thrown away, with all that it stored.

The original stands still while the copy lives. Student code can tamper with the forking, so the
grader checks from outside that the two share nothing, and that the copy left nothing behind.
"""

import os
import re
import signal
import socket
import stat
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from gl.sandbox import usage, wire
from gl.sandbox.connection import Connection
from gl.sandbox.folder import FolderSnapshot
from gl.sandbox.wire import Started

_SHARED_MEMORY = re.compile(rb"s [0-9a-f]+ \S+ \d+ .*\(deleted\)\n")
_PATIENCE_SECONDS = 20


def pipes_and_sockets(pid: int) -> set[str]:
    """What a process has open that is not a file."""
    found = set()
    for descriptor in usage.listing(f"/proc/{pid}/fd"):
        with suppress(OSError):
            if not (target := os.readlink(descriptor)).startswith("/"):
                found.add(target)
    return found


def is_alone(child: Started, own_descriptors: set[str]) -> bool:
    """Whether a fork would be a whole copy, which threads and subprocesses are not part of."""
    return (
        len(usage.threads(child.pid)) == 1
        and not _others(child.pid)
        and pipes_and_sockets(child.pid) <= own_descriptors
    )


def shares_memory(pid: int) -> bool:
    """Whether the process has memory that a fork would share with it, rather than copy."""
    with open(f"/proc/{pid}/maps", "rb") as file:
        maps = file.read()
    return b" rw-s " in maps or b" rwxs " in maps or bool(_SHARED_MEMORY.search(maps))


class Fork:
    """Raises OSError if the child does not fork as it was asked to."""

    def __init__(self, child: Started, original: Connection, own_descriptors: set[str]) -> None:
        self._child, self._original = child, original
        self.connection = Connection(child.order.limits)
        try:
            self.connection.hand_over(self._request)
            _await(lambda: usage.state(f"/proc/{child.pid}") in b"TZX")
            copies = _others(child.pid)
            if len(copies) != 1 or len(usage.threads(child.pid)) != 1:
                raise OSError("the notebook started something as it forked")
            self.pid = copies.pop()
            self._traces = self._look()
            self._folder = FolderSnapshot(child.order.scratch)
            self._separate = pipes_and_sockets(child.pid) <= own_descriptors
        except OSError:
            self.connection.close()
            raise

    def discard(self) -> bool:
        """End the copy and wake the original. False, and it sleeps on, if any trace is left."""
        self.connection.close()
        group = self._child.pid
        try:
            os.killpg(group, signal.SIGSTOP)  # so that none can start another meanwhile
            for pid in _others(group):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
                _await(partial(_has_ended, pid))
            untouched = self._separate and self._look() == self._traces
            if untouched and self._original.is_quiet() and self._folder.restore():
                os.kill(group, signal.SIGCONT)
                return True
        except (OSError, RecursionError):
            pass
        return False

    def _request(self, descriptors: list[int]) -> None:
        self._original.channel.sendall(wire.frame(wire.FORK))
        socket.send_fds(self._original.channel, [b"."], descriptors)

    def _look(self) -> list[object]:
        """How often the original has run, and the state of its open files, which a fork shares."""
        process = f"/proc/{self._child.pid}"
        seen: list[object] = [usage.read(f"{process}/schedstat").split()[2:]]
        for descriptor in usage.listing(f"{process}/fd"):
            file = os.stat(descriptor)
            if stat.S_ISREG(file.st_mode):
                position = usage.read(descriptor.replace("/fd/", "/fdinfo/"))
                seen.append((position, file.st_size, file.st_ctime_ns))
        return seen


def _others(child: int) -> set[int]:
    """The living processes that a child has started."""
    others = set(usage.members(child)) - {child}
    return {pid for pid in others if not _has_ended(pid)}


def _has_ended(pid: int) -> bool:
    return all(usage.state(task) in b"ZX" for task in usage.threads(pid))


def _await(condition: Callable[[], bool]) -> None:
    pause, deadline = 0.001, time.monotonic() + _PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise OSError("the notebook did not stand still")
        time.sleep(pause)
        pause = min(pause * 1.3, 0.05)
