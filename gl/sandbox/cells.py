"""The child's main loop: runs cells and answers the judge, whatever earlier cells have broken."""

import asyncio
import contextvars
import gc
import importlib
import os
import random
import selectors
import signal
import socket
import sys
import traceback
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import IPython
import msgspec

from gl.assignment.records import Files, Json, Limits
from gl.sandbox import figures, folder, refusals, standins, wire
from gl.sandbox.sender import Sender, Stream
from gl.sandbox.shell import CELL_PREFIX, ZMQInteractiveShell
from gl.sandbox.wire import Ask, CellToRun, Denial, Order, Place, Started

_PLUMBING = (os.path.dirname(IPython.__file__), os.path.dirname(__file__))
_IDLE_TURNS = 10  # of the event loop after a cell, as a kernel takes while it awaits the next
_TRACEBACK_CHARACTERS = 8000
_WARM_UP = (
    "import math\ndef f(x):\n    return [x, 0.5, {'a': (1,)}]\nprint(f(1))\nf(2)",
    "%pip install x\nx = 1;",
    "f(1)",
    "assert f(1) is None",
    "def (",
    "del math, f, x",
)
# By the library that has to be loaded. None draws a random number, or leaves a name or a setting.
_FIRST_USES = {
    "matplotlib.pyplot": "lib.plot([0], 'o', label='$x^2$'), lib.legend()",
    "networkx": """graph = lib.from_numpy_array(lib.to_numpy_array(lib.cycle_graph(3)))
lib.laplacian_matrix(graph), lib.normalized_laplacian_matrix(graph), lib.path_graph(2)
lib.is_connected(graph), lib.convert_node_labels_to_integers(graph), graph.degree(0)""",
    "torch": "(lib.ones(2, 2) @ lib.eye(2) + lib.tensor([1.0])).relu().sum().numpy()",
}


def serve(shell: ZMQInteractiveShell, descriptors: list[int], child: Started) -> None:
    """Answer requests until the grader hangs up."""
    sender = Sender(_connect(*descriptors), child.order.limits)
    runner = Runner(shell, sender, child.order)
    if child.unwatched:
        refusals.watch_python(child, sender.deny)
    with suppress(ConnectionError):
        while True:
            runner.handle(*wire.read_frame(sender.channel))


def _connect(channel: int, stdout: int, stderr: int) -> socket.socket:
    for number, pipe in enumerate((stdout, stderr), start=1):
        os.dup2(pipe, number)
        os.close(pipe)
    os.set_inheritable(channel, False)
    return socket.socket(fileno=channel)


def warm_up(shell: ZMQInteractiveShell) -> None:
    """Take the paths that every child takes, so that their lazy set-up is done before the fork."""
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1 << 17)
        runner = Runner(shell, Sender(ours, Limits()), Order(Limits(), Place(), 0, False))
        uses = (
            f"exec({code!r}, dict(lib=__import__('sys').modules[{name!r}]))"
            for name, code in _FIRST_USES.items()
            if name in sys.modules
        )
        for source in (*_WARM_UP, *uses):
            runner.handle(wire.RUN, msgspec.msgpack.encode(CellToRun(source, True, {})))
            theirs.recv(wire.MB)
    shell.compiled, shell.skipped_install = 0, False
    history: Any = shell.history_manager
    for number in range(1, len(history.input_hist_raw)):
        del shell.user_ns[f"_i{number}"]
    del history.input_hist_parsed[1:], history.input_hist_raw[1:]
    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__


class Runner:
    def __init__(self, shell: ZMQInteractiveShell, sender: Sender, order: Order) -> None:
        self._shell, self._sender, self._order = shell, sender, order
        # One for all cells, or the event loop would forget settings such as np.seterr.
        self._context = contextvars.copy_context()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._home = (
            f"{folder.location(order, '')}/"  # left out of tracebacks, as it differs each time
        )
        shell.show = sender.show
        shell.authors = {
            str(folder.location(order, name)): "student" for name in order.place.students_files
        }
        self._streams = {
            "stdout": Stream(sender, wire.STDOUT),
            "stderr": Stream(sender, wire.STDERR, shell.stderr_is_borrowed),
        }
        vars(sys).update(self._streams)

    def handle(self, tag: bytes, payload: bytes) -> None:
        shell, sender = self._shell, self._sender
        shell.errors.clear()
        reply = b""
        if tag == wire.FORK:
            self._fork()
            return
        if tag == wire.ASK:
            reply = self._context.run(self._ask, msgspec.msgpack.decode(payload, type=Ask))
        else:
            self._run(msgspec.msgpack.decode(payload, type=CellToRun))
        if sender.forked:
            os._exit(0)
        for error in filter(_is_out_of_memory, shell.errors):
            sender.finish(wire.OUT_OF_MEMORY, _message(error).encode(errors="replace"))
            return
        for error in shell.errors if shell.skipped_install else ():
            if isinstance(error, ModuleNotFoundError):
                sender.deny(Denial(f"installing packages, so {error.name} was missing"))
        while shell.errors:
            sender.show(_describe(shell.errors.pop(0), shell.secret, self._home))
        secret = shell.secret
        if tag == wire.RUN:
            shell.forget_cell()
        if secret and gc.isenabled():
            gc.collect()  # frames and tokens that hold the text are garbage, but can still be found
        sender.finish(wire.DONE, reply)

    def _fork(self) -> None:
        """Let a copy of this process answer on a new connection, and stand still meanwhile."""
        descriptors = socket.recv_fds(self._sender.channel, 1, 3)[1]
        state = random.getstate()
        if (pid := os.fork()) == 0:
            random.setstate(state)  # a fork reseeds it
            self._sender.channel.close()
            self._sender.use(_connect(*descriptors))
            return
        for descriptor in descriptors:
            os.close(descriptor)
        os.kill(os.getpid(), signal.SIGSTOP)
        with suppress(ChildProcessError):
            os.waitpid(pid, 0)

    def _ask(self, ask: Ask) -> bytes:
        respond = importlib.import_module(ask.responder).respond
        self._sender.muted = True
        try:
            with self._lending(ask.files):
                self._shell.builtins.apply(True)
                try:
                    return respond(self._shell.user_ns, ask.request)
                finally:
                    self._shell.builtins.apply(False)
        except MemoryError as error:
            self._shell.errors.append(error)
            return b""
        finally:
            self._repair()
            self._sender.muted = False

    def _run(self, cell: CellToRun) -> None:
        """As the shell's own run_cell, which would keep a copy of everything that is printed."""
        shell, result, failure = self._shell, None, None
        try:
            code = shell.begin_cell(cell.source, cell.secret, cell.students)
            standins.provide_colab(cell.source)
            with self._lending(cell.files):
                running = shell.run_cell_async(cell.source, transformed_cell=code)
                result = self._complete(running, "async" in code or "await" in code)
        except BaseException as error:
            failure = error
        self._repair()
        if result:
            failure = result.error_before_exec or result.error_in_exec
        if failure is not None and not any(failure is error for error in shell.errors):
            shell.errors.append(failure)
        with figures.cell_ending():
            shell.events.trigger("post_execute")
        shell.events.trigger("post_run_cell", result)

    def _complete(self, running: Coroutine[Any, Any, Any], mentions_async: bool) -> Any:
        """Run a cell in an event loop, as a kernel does, once the notebook may need one.

        Not before, because a process with an event loop cannot be forked.
        """
        if not self._loop and (mentions_async or self._order.event_loop):
            self._loop = asyncio.SelectorEventLoop(selectors.PollSelector())
            asyncio.set_event_loop(self._loop)
        if not self._loop:
            try:
                self._context.run(running.send, None)
            except StopIteration as finished:
                return finished.value
            raise RuntimeError("this cell needs an event loop")
        task = self._loop.create_task(_then_idle(running), context=self._context)
        return self._loop.run_until_complete(task)

    @contextmanager
    def _lending(self, files: Files) -> Iterator[None]:
        """Write files for one cell. The child does so itself, since links may be in the way."""
        paths = {folder.location(self._order, name): data for name, data in files.items()}
        for path in paths:
            if not path.parent.resolve().is_relative_to(self._order.scratch):
                raise OSError(f"{path.name} cannot be put in a folder that is only linked")
        try:
            for path, data in paths.items():
                path.unlink(missing_ok=True)
                folder.write(path, data)
            yield
        finally:
            for path in paths:
                path.unlink(missing_ok=True)

    def _repair(self) -> None:
        """Undo what would break this loop or later cells."""
        self._shell.builtins.apply(False)
        sys.setrecursionlimit(max(sys.getrecursionlimit(), 1000))
        for name, ours in self._streams.items():
            stream = getattr(sys, name, None)
            if not hasattr(stream, "write") or getattr(stream, "closed", False):
                setattr(sys, name, ours)


async def _then_idle(running: Coroutine[Any, Any, Any]) -> Any:
    result = await running
    for _ in range(_IDLE_TURNS):
        await asyncio.sleep(0)
    return result


def _is_out_of_memory(error: BaseException) -> bool:
    """Whether the machine refused a cell memory. It may hold much, so the child cannot go on."""
    from_torch = type(error) is RuntimeError and "can't allocate memory" in _message(error)
    return from_torch or isinstance(error, MemoryError)


def _message(error: BaseException) -> str:
    try:
        return str(error)[:_TRACEBACK_CHARACTERS]
    except Exception:
        return ""


def _describe(error: BaseException, secret: bool, home: str) -> Json:
    if secret and isinstance(error, SyntaxError):
        error.text = None
    kind, message = type(error).__name__, _message(error)
    name = "SyntaxError" if kind == "_IncompleteInputError" else kind  # as before Python 3.13
    try:
        report = traceback.TracebackException.from_exception(error, lookup_lines=False)
        report.stack[:] = [at for at in report.stack if not at.filename.startswith(_PLUMBING)]
        text = "".join(report.format())[-_TRACEBACK_CHARACTERS:]
    except Exception:
        text = f"{name}: {message}"
    text = text.replace(CELL_PREFIX, "<cell ").replace(kind, name)
    return {
        "output_type": "error",
        "ename": name,
        "evalue": message,
        "traceback": text.replace(home, "").splitlines(),
    }
