"""The judge's process: runs one test at a time, and pauses it whenever it needs the student's code.

The worker passes each pause on to the student's process, and brings the reply back.
"""

import ast
import builtins
import io
import os
import threading
import warnings
from collections.abc import Iterator, Mapping
from contextlib import nullcontext, redirect_stderr, suppress
from queue import SimpleQueue
from typing import Any

import msgspec

from gl.grading.judging import serve
from gl.grading.judging.records import FINISHED, GIVE_UP, QUESTION, START, JudgeOrder, Ruling
from gl.grading.judging.remote import LIE, Bridge

_replies: SimpleQueue[bytes] = SimpleQueue()
_messages: SimpleQueue[bytes] = SimpleQueue()


def respond(namespace: dict[str, Any], message: bytes) -> bytes:
    if message.startswith(START):
        order = msgspec.json.decode(message[1:], type=JudgeOrder)
        threading.Thread(target=_conduct, args=(order,), daemon=True).start()
    else:
        _replies.put(message)
    return _messages.get()


def _conduct(order: JudgeOrder) -> None:
    def exchange(request: bytes) -> bytes:
        _messages.put(QUESTION + request)
        if (reply := _replies.get()) == GIVE_UP:
            raise bridge.end("the answer was stopped")
        return reply[1:]

    bridge = Bridge(exchange, order.brief.objects)
    names = _Names(bridge, order.brief.theirs)
    value = problem = ""
    folder = os.getcwd()
    with redirect_stderr(io.StringIO()) as stderr, warnings.catch_warnings(action="ignore"):
        try:
            value = _run(order, bridge, names)
        except BaseException as error:
            problem = f"it raises {type(error).__name__}"
            if not bridge.ended and isinstance(error, OSError | ImportError):
                problem = "it uses a file that an answer writes or reads"
    os.chdir(folder)
    ruling = Ruling(
        bridge.ended or problem,
        bridge.ended == LIE,
        stderr.getvalue(),
        value,
        names.used,
        bridge.compared,
        bridge.computed,
    )
    _messages.put(FINISHED + msgspec.json.encode(ruling))


def _run(order: JudgeOrder, bridge: Bridge, names: "_Names") -> str:
    """Run the test, and return its last value as text."""
    brief = order.brief
    namespace: dict[str, Any] = {"__name__": "__main__", "__builtins__": names}
    for statement in brief.prelude:
        with suppress(Exception) if statement.endswith("*") else nullcontext():
            _execute(ast.parse(statement).body, namespace)
    for name in brief.theirs:
        namespace.pop(name, None)
    names.begin(
        namespace, bridge.call(serve.begin, brief.imports, order.forged, flatten=order.flatten)
    )
    body = ast.parse(order.source).body
    last = body.pop() if body and isinstance(body[-1], ast.Expr) else None
    _execute(body, namespace)
    if not isinstance(last, ast.Expr):
        return ""
    value = eval(compile(ast.Expression(last.value), "<test>", "eval"), namespace)
    is_scalar = isinstance(value, int | float) or getattr(value, "shape", None) in ((), (1,))
    return repr(value) if is_scalar and not order.source.rstrip().endswith(";") else ""


def _execute(statements: list[ast.stmt], namespace: dict[str, Any]) -> None:
    for statement in statements:
        try:
            exec(compile(ast.Module([statement], []), "<test>", "exec"), namespace)
        except ModuleNotFoundError as error:
            # The judge lacks the student's own modules, and takes their names from the student.
            match statement:
                case ast.ImportFrom(module=name) | ast.Import(names=[ast.alias(name=name)]):
                    if f"{name}.".startswith(f"{error.name}."):
                        continue
            raise


class _Names(dict[str, Any]):
    """The test's built-ins. A name that is none of them is looked up in the student's process."""

    def __init__(self, bridge: Bridge, theirs: tuple[str, ...]) -> None:
        super().__init__((name, v) for name, v in vars(builtins).items() if name not in theirs)
        self.used = False  # whether the test has needed anything of the student's
        self._bridge = bridge
        self._known: frozenset[str] = frozenset()

    def begin(self, namespace: dict[str, Any], theirs: list[str]) -> None:
        self._known = frozenset(theirs)
        everything = _Globals(namespace, self)
        self["globals"] = self["locals"] = lambda: everything
        self["dir"] = lambda *objects: dir(*objects) if objects else sorted(everything)

    def __missing__(self, name: str) -> Any:
        if name not in self._known:
            raise KeyError(name)
        self.used = True
        return self._bridge.look_up(name)


class _Globals(Mapping[str, Any]):
    """What `globals()` gives a test: its own names, and the notebook's."""

    def __init__(self, own: dict[str, Any], names: _Names) -> None:
        self._own, self._names = own, names

    def __getitem__(self, name: str) -> Any:
        return self._own[name] if name in self._own else self._names.__missing__(name)

    def __iter__(self) -> Iterator[str]:
        self._names.used = True
        return iter(self._own.keys() | self._names._known)

    def __len__(self) -> int:
        return sum(1 for _ in self)
