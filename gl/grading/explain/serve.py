"""The student's end. Student code can change any of this, which spoils only its own feedback.

`show` is the one function whose words reach the student. It runs in a process that has been
given that one call and nothing else.
"""

import pickle
import time
from contextlib import suppress
from typing import Any

import msgspec

from gl.grading.explain import calls
from gl.grading.explain.calls import Names
from gl.grading.explain.difference import Accepts, difference
from gl.grading.explain.records import Difference, Example, Family, Outcome

NOTE = "_gl_note"

_shown: tuple[str, Any] = ("hangs", None)


def respond(namespace: Names, request: bytes) -> bytes:
    function, arguments = pickle.loads(request)
    return msgspec.msgpack.encode(function(namespace, *arguments))


def search(
    namespace: Names, family: Family, start: int, error: str, patience: float, seconds: float
) -> tuple[int, Outcome] | None:
    """The first example from `start` on that the answer gets wrong. The test ended in `error`."""
    calls.reseed(1)
    accepts, deadline = calls.comparison(family), time.process_time() + seconds
    for number, example in enumerate(family.examples[start:], start):
        if time.process_time() > deadline:
            break
        kind, value = calls.attempt(namespace, family.function, example.call, patience)
        if kind == "hangs" or _verdict(kind, value, family, example, accepts, error):
            return number, calls.outcome(namespace, kind, value)
    return None


def show(namespace: Names, function: str, call: str, patience: float, seed: int) -> Outcome:
    global _shown
    calls.reseed(seed)
    _shown = calls.attempt(namespace, function, call, patience)
    return calls.outcome(namespace, *_shown)


def judge(namespace: Names, family: Family, error: str) -> Difference | None:
    """How what was just shown differs from the family's one example, if the test would mind."""
    return _verdict(*_shown, family, family.examples[0], calls.comparison(family), error)


def _verdict(
    kind: str, value: Any, family: Family, example: Example, accepts: Accepts, error: str
) -> Difference | None:
    wrong = Difference("none")
    if kind == "raises" and isinstance(value, OSError | ImportError):
        # A file that was there in grading may be missing here.
        return wrong if type(value).__name__ == error != example.model.text else None
    if example.model.kind == "raises" and kind == "raises":
        # The test may accept other errors than the model's, but not the one that it ended in.
        is_models = example.model.text in (base.__name__ for base in type(value).__mro__)
        return wrong if type(value).__name__ == error and not is_models else None
    if kind != "gives" or example.model.kind == "raises":
        return wrong
    if not example.value or accepts(value, expected := pickle.loads(example.value)):
        return None
    if family.is_property:
        looks_right = calls.outcome({}, kind, value) == example.model
        return None if looks_right else Difference("property")
    with suppress(Exception):
        wrong = difference(value, expected, accepts)
    return None if wrong.flaw == "rounding" else wrong


def rerun(
    namespace: Names, setup: list[str], test: str, checks: list[str], seconds: float
) -> tuple[int, Difference] | None:
    """Run a test that notes the sides of its comparisons. Which one fails it, and how."""
    noted: dict[int, dict[str, Any]] = {}

    def note(number: int, side: str, value: Any) -> Any:
        sides = noted.pop(number, {})
        noted[number] = ({} if side in sides else sides) | {side: value}
        return value

    namespace[NOTE] = note
    try:
        calls.run_test(namespace, setup, test, seconds)
    except BaseException as error:
        with suppress(Exception):
            number, sides = noted.popitem()
            got, expected = sides["got"], sides["expected"]
            accepts = calls.accepting(checks[number], namespace)
            if not calls.own_frames(namespace, error) and not accepts(got, expected):
                return number, difference(got, expected, accepts)
    return None
