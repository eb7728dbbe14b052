"""Makes one call in a notebook's process, the model's or a student's, for a bounded time."""

import ast
import builtins
import importlib
import linecache
import os
import re
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from gl.grading.explain.records import LIBRARIES, Family, Outcome

TEST_FILE = "<test>"
LONGEST_VALUE = 1500  # characters that are shown
_ADDRESS = re.compile(r" at 0x[0-9a-f]+")

Names = dict[str, Any]


class Overdue(BaseException):
    """It is no Exception, so that an answer does not catch it."""


@contextmanager
def within(seconds: float) -> Iterator[None]:
    """Raise Overdue after this much processor time, and again if that is caught."""

    def interrupt(*_: object) -> None:
        raise Overdue

    signal.signal(signal.SIGPROF, interrupt)
    signal.setitimer(signal.ITIMER_PROF, seconds, 0.01)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def reseed(seed: int) -> None:
    for module, function in (
        ("random", "seed"),
        ("numpy.random", "seed"),
        ("torch", "manual_seed"),
    ):
        if module in sys.modules:
            getattr(sys.modules[module], function)(seed)


def run_test(namespace: Names, setup: list[str], test: str | ast.Module, seconds: float) -> None:
    with within(seconds):
        for statement in setup:
            with suppress(Exception):
                exec(statement, namespace)
        exec(compile(test, TEST_FILE, "exec"), namespace)


def evaluate(namespace: Names, function: str, call: str) -> Any:
    """The value of a call's last line. Of the notebook's names it sees only `function`."""
    scope = _Scope({function: namespace[function]} if function in namespace else {})
    statements, _, last = call.rpartition("\n")
    if statements:
        exec(statements, {}, scope)
    return eval(last, {}, scope)


class _Scope(dict[str, Any]):
    def __missing__(self, name: str) -> Any:
        return importlib.import_module(LIBRARIES[name])


def attempt(namespace: Names, function: str, call: str, seconds: float) -> tuple[str, Any]:
    """The kind of an Outcome, and the value or the error."""
    try:
        with within(seconds):
            return "gives", evaluate(namespace, function, call)
    except Overdue:
        return "hangs", None
    except (Exception, SystemExit) as error:
        return "raises", error


def outcome(namespace: Names, kind: str, value: Any) -> Outcome:
    if kind == "hangs":
        return Outcome("hangs")
    if kind == "gives":
        return Outcome("gives", _shown(value))
    message = f"{type(value).__name__}: {value!s:.300}".removesuffix(": ")
    places = own_frames(namespace, value)
    line = linecache.getline(*places[-1]).strip()[:200] if places else ""
    return Outcome("raises", _printable(message), _printable(line))


def own_frames(namespace: Names, error: BaseException) -> list[tuple[str, int]]:
    """The file and line of each step to an error through the notebook, or a module beside it."""
    places, step = [], error.__traceback__
    while step:
        frame = step.tb_frame
        file = frame.f_code.co_filename
        if file != TEST_FILE and (frame.f_globals is namespace or file.startswith(os.getcwd())):
            places.append((file, step.tb_lineno))
        step = step.tb_next
    return places


def _shown(value: Any) -> str:
    text = "an object that cannot be printed"
    with suppress(Exception):
        text = repr(value)
        if type(value) is tuple and len(value) > 1 and "\n" in text:  # arrays, one below the other
            text = "(" + ",\n".join(map(repr, value)).replace("\n", "\n ") + ")"
        text = re.sub(r"\bnp\.(?:(?:float|u?int)\d+|str_)\(([^()]*)\)", r"\1", text)
        text = re.sub(r"\bnp\.(True|False)_", r"\1", text)
    return _printable(text if len(text) <= LONGEST_VALUE else f"{text[:LONGEST_VALUE]} …")


def _printable(text: str) -> str:
    return _ADDRESS.sub("", text).encode(errors="replace").decode()


def comparison(family: Family) -> Callable[[Any, Any], bool]:
    """The test's own way to compare, made from the instructor's text alone."""
    scope: Names = {"__builtins__": builtins}
    for statement in family.prelude:
        with suppress(Exception):  # a check that lacks something passes nothing, and is dropped
            exec(statement, scope)
    return accepting(family.check, scope)


def accepting(check: str, scope: Names) -> Callable[[Any, Any], bool]:
    code = compile(check, TEST_FILE, "exec")

    def accepts(got: Any, expected: Any) -> bool:
        try:
            exec(code, scope | {"got": got, "expected": expected})
        except Exception:
            return False
        return True

    return accepts
