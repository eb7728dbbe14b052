"""The grader's handle on a child: the confined process that runs one notebook."""

import os
import select
import signal
import socket
import time
from contextlib import ExitStack, suppress
from functools import partial
from typing import NoReturn, Self

import msgspec

from gl.assignment.records import Files, Json, Limits
from gl.sandbox import folder, fork, refusals, usage, wire
from gl.sandbox.clock import Clock
from gl.sandbox.connection import Connection
from gl.sandbox.errors import Kind, SandboxFault, Stopped
from gl.sandbox.outputs import FLOOD, Outputs
from gl.sandbox.wire import MB, Notice, Order, Place, Started

CHECKS = "gl.checks.serve"
_PATIENCE_SECONDS = 900  # for our own processes, which may be importing on a crowded machine
_FASTEST_MB = 25_000  # written in a second, which shows when a cell was too brief to pass a limit
_MOST_REFUSALS = 20


class Sandbox:
    """Starts children of the warm parent at `address`."""

    def __init__(self, address: str) -> None:
        self.address = address

    def start(self, files: Files, limits: Limits, place: Place | None = None) -> "Child":
        """A confined shell in a new folder that holds `files`."""
        order = Order(
            limits,
            place or Place(),
            given_bytes=sum(len(data) + 2 * usage.BLOCK for data in files.values()),
            event_loop=any(b"asyncio" in files[name] for name in files if name.endswith(".py")),
        )
        try:
            with ExitStack() as opened:
                control = opened.enter_context(socket.socket(socket.AF_UNIX))
                control.connect(self.address)
                control.settimeout(_PATIENCE_SECONDS)
                connection = Connection(limits)
                opened.callback(connection.close)
                connection.hand_over(partial(wire.send, control, order))
                notice, _ = wire.receive(control, Notice)
                if not notice.started:
                    raise OSError(notice.fault)
                folder.fill(notice.started.order, files)
                return Child(notice.started, control, connection, opened.pop_all())
        except OSError as error:
            raise SandboxFault(f"The sandbox did not start: {error}.") from error


class Child:
    """One notebook's shell. A stop ends it, unless the stop hit a fork that left no trace."""

    def __init__(
        self, started: Started, control: socket.socket, connection: Connection, opened: ExitStack
    ) -> None:
        self.seconds_used = 0.0
        self._started, self._limits = started, started.order.limits
        self._control, self._connection, self._opened = control, connection, opened
        self._notices = select.poll()
        self._notices.register(control, select.POLLIN)
        self._clock = Clock(started, started.pid)
        self._room = self._room_before_fork = self._limits.output_mb * MB
        self._displays: dict[str, list[Json]] = {}  # which a later cell may update, by their id
        self._descriptors = fork.pipes_and_sockets(started.pid)
        self._fork: fork.Fork | None = None
        self._refusals: list[str] = []
        self._machine_kills = usage.machine_kills()
        self._ended: Notice | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    @property
    def alive(self) -> bool:
        return self._ended is None

    def run(
        self,
        source: str,
        seconds: float,
        *,
        secret: bool = False,
        files: Files | None = None,
        students: bool = False,
    ) -> tuple[Json, ...]:
        """Run a cell and return its outputs.

        A `secret` cell's text is neither kept nor quoted. `files` are there only while it runs.
        `students` says that the student wrote it. In a secret cell, only what the test itself
        writes to sys.stderr arrives as standard error.
        """
        if secret:
            self._displays = {}  # what follows may know the secret
        text = source.encode(errors="replace").decode()
        cell = wire.CellToRun(text, secret, dict(files or {}), students)
        outputs = Outputs(self._room, self._limits, self._displays)
        outputs.raw_stderr = wire.STDOUT if secret else wire.STDERR
        self._exchange(wire.frame(wire.RUN, msgspec.msgpack.encode(cell)), seconds, outputs)
        self._room -= outputs.kept_bytes
        return outputs.finish()

    def ask(
        self, request: bytes, seconds: float, responder: str = CHECKS, files: Files | None = None
    ) -> bytes:
        """What `respond(namespace, request)` in the module `responder` returns in the child."""
        self._displays = {}
        ask = msgspec.msgpack.encode(wire.Ask(responder, request, dict(files or {})))
        return self._exchange(wire.frame(wire.ASK, ask), seconds, Outputs(0, self._limits))

    def files(self) -> Files:
        """What the assignment's folder holds now, given files included."""
        return folder.contents(self._started.order)

    def take_refusals(self) -> tuple[str, ...]:
        """What was denied since the last call, although a Jupyter kernel would allow it."""
        taken, self._refusals = self._refusals, []
        return tuple(dict.fromkeys(taken))[:_MOST_REFUSALS]

    def fork(self) -> bool:
        """Send requests to a copy of the process until `drop_fork`. False if none can be made.

        The attempt ends a child that does not fork as it is asked to.
        """
        try:
            if fork.is_alone(self._started, self._descriptors):
                if fork.shares_memory(self._started.pid):
                    return False
                self._fork = fork.Fork(self._started, self._connection, self._descriptors)
                self._clock = Clock(self._started, self._fork.pid)
                self._displays, self._room_before_fork = {}, self._room
        except OSError:
            self.close()
        return self._fork is not None

    def drop_fork(self) -> bool:
        """Go back to the state before `fork`. If that cannot be done, end the child: False."""
        copy, self._fork = self._fork, None
        if copy and copy.discard():
            self._clock = Clock(self._started, self._started.pid)
            self._displays, self._room = {}, self._room_before_fork
            return True
        self.close()
        return False

    def close(self) -> None:
        """Return once the child, all that it started and its folder are gone."""
        if self._ended:
            return
        self._ended = Notice(fault="its supervisor has ended")
        if self._fork:
            self._fork.connection.close()
            self._fork = None
        with self._opened:
            try:
                self._control.shutdown(socket.SHUT_WR)
                while (notice := wire.receive(self._control, Notice)[0]).denial:
                    pass
                self._ended = notice
            except OSError:
                with suppress(OSError):
                    os.killpg(self._started.pid, signal.SIGKILL)

    def _exchange(self, request: bytes, seconds: float, outputs: Outputs) -> bytes:
        if self._ended:
            raise SandboxFault("The sandbox was used after its child had ended.")

        def overdue() -> bool:
            self._read_denials(outputs)
            return self._clock.so_far() > seconds

        connection = self._fork.connection if self._fork else self._connection
        began = time.monotonic()
        self._clock.start()
        try:
            reply = connection.exchange(request, outputs, overdue)
        finally:
            self.seconds_used += self._clock.stop()
        self._read_denials(outputs)
        self._note_refusals(outputs, reply)
        # The supervisor would notice too, but perhaps during the next cell, which is not to blame.
        brief = min(self._limits.disk_mb, self._limits.memory_mb, 256) / _FASTEST_MB
        if isinstance(reply, bytes) and time.monotonic() - began > brief:
            reply = usage.exceeded(self._started) or reply
        if not isinstance(reply, bytes):
            self._stop(reply, seconds, outputs)
        return reply

    def _read_denials(self, outputs: Outputs) -> None:
        """The supervisor sends each before it answers the call, so none is later than its cell."""
        with suppress(OSError):  # its end shows as the child's
            while self._notices.poll(0):
                if denial := wire.receive(self._control, Notice)[0].denial:
                    outputs.deny(denial)

    def _note_refusals(self, outputs: Outputs, reply: bytes | Kind) -> None:
        answer = reply[:MB].decode("latin-1") if isinstance(reply, bytes) else ""
        self._refusals += refusals.that_count(
            self._started, outputs.denials, lambda: answer + outputs.text()
        )
        if reply == "memory" or "MemoryError" in answer:
            self._refusals += refusals.of_memory_error(answer + outputs.memory_error)
        if reply == "crash" and usage.machine_kills() > self._machine_kills:
            self._refusals.append("memory within the limit, which the machine did not have")

    def _stop(self, kind: Kind, seconds: float, outputs: Outputs) -> NoReturn:
        self.drop_fork()
        if self._ended and self._ended.fault:
            raise SandboxFault(f"The sandbox failed: {self._ended.fault}.")
        kind = self._ended and self._ended.exceeded or kind
        limits = self._limits
        what = {
            "timeout": f"ran for more than {seconds:.3g} seconds",
            "memory": f"needed more than {limits.memory_mb} MB of memory",
            "processes": f"started more than {limits.processes} processes, or too many threads,",
            "disk": f"wrote more than {limits.disk_mb} MB of files",
            "output": f"printed more than {FLOOD * limits.output_mb} MB",
            "crash": "crashed or ended Python,",
            "protocol": "disturbed the connection to the grader",
        }[kind]
        raise Stopped(kind, f"This code {what} and was stopped.", outputs.finish())
