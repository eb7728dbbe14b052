"""Worker processes for one plan on this machine.

A worker is trusted, and runs no student code. For that, all workers share a *warm parent*: a
process that has imported the plan's libraries, and forks a confined child for each notebook.
"""

import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Protocol, TypeVar

import gl
from gl.assignment.records import Plan
from gl.grading.judging.records import JUDGE
from gl.grading.sharing.records import SHARING
from gl.sandbox import WarmParent
from gl.sandbox.client import CHECKS
from gl.sandbox.parent import ONE_THREAD

T = TypeVar("T")

# The first lines pick this very copy of gl, without making its neighbours importable.
_BOOT = """import sys
sys.path.insert(0, sys.argv[1]); import gl; del sys.path[0]
from gl.grading.worker import main; main(*sys.argv[2:])"""


@dataclass(frozen=True)
class Confinement:
    """What a WarmParent is told, apart from the plan."""

    confined: bool
    private: tuple[str, ...]
    user: str | None


@dataclass(frozen=True)
class Needs:
    """The modules that are imported once: for all children, and for all workers."""

    children: tuple[str, ...]
    workers: tuple[str, ...]
    python: str = ""  # the children's, if it is not ours

    @classmethod
    def of(cls, modules: Sequence[str], judged_tests: Sequence[str], python: str = "") -> "Needs":
        """For notebooks that import `modules`."""
        if not judged_tests:
            return cls((*modules, SHARING, JUDGE), (), python)
        used = (module for module in modules if any(module in test for test in judged_tests))
        return cls((*modules, SHARING, JUDGE, CHECKS), ("gl.checks.assess", *used), python)

    @classmethod
    def of_plan(cls, plan: Plan) -> "Needs":
        tests = [cell.source for nb in plan.notebooks for cell in nb.cells if cell.judged]
        return cls.of(plan.modules, tests, plan.python)


class WorkerLost(Exception):
    """A worker ended during a task, which may well succeed on another."""


class Backend(Protocol):
    """Where the tasks of one plan run: a Pool or a Cluster. Threads may share it."""

    @property
    def slots(self) -> int:
        """How many tasks keep it busy."""

    def run(self, task: Callable[..., T], *arguments: object) -> T:
        """Return or raise what `task(sandbox, plan, *arguments)` does, or raise WorkerLost."""

    def close(self) -> None:
        """End its processes. Tasks under way raise WorkerLost."""


class Servers:
    """The two processes that import libraries and then only fork: for children, and for workers."""

    def __init__(self, needs: Needs, confinement: Confinement) -> None:
        self.needs, self.confinement = needs, confinement
        self.parent = WarmParent(needs.children, python=needs.python, **asdict(confinement))
        self._orders, theirs = socket.socketpair()
        with theirs:
            arguments = [str(Path(gl.__file__).parents[1]), str(theirs.fileno())]
            self._server = subprocess.Popen(
                [sys.executable, "-P", "-c", _BOOT, *arguments, *needs.workers],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                env=os.environ | ONE_THREAD,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Ctrl-C is the caller's to handle
            )

    def new_worker(self) -> Connection:
        ours, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(self._orders, [b"."], [theirs.fileno()])
        return Connection(ours.detach())

    def close(self) -> None:
        self._orders.close()  # on which the server ends, with all its workers
        if self._server.returncode is None:  # but not while it is still importing
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._server.pid, signal.SIGKILL)
        self.parent.close()
        self._server.wait()


class Pool:
    """Each task gets an idle worker, or else a new one."""

    def __init__(self, plan: Plan, home: str, servers: Servers, slots: int) -> None:
        self.slots = slots
        self._plan, self._home, self._servers = plan, home, servers
        self._idle: list[Connection] = []
        self._lock = threading.Lock()

    def run(self, task: Callable[..., T], *arguments: object) -> T:
        try:
            with self._lock:
                worker = self._idle.pop() if self._idle else self._new_worker()
            worker.send((task, arguments))
            result, error = worker.recv()
        except (OSError, EOFError) as lost:
            raise WorkerLost("the process that was grading it ended") from lost
        self._idle.append(worker)
        if error:
            raise error
        return result

    def _new_worker(self) -> Connection:
        worker = self._servers.new_worker()
        worker.send((self._servers.parent.address, self._plan, self._home))
        return worker

    def close(self) -> None:
        self._servers.close()
        self._idle.clear()
