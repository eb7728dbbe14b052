"""The worker's task that explains the failed tests of one student's notebook."""

import ast
import builtins
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import msgspec
from msgspec.structs import replace

from gl.assignment import python
from gl.assignment.records import Json, Plan
from gl.grading.execute import STOPPED
from gl.grading.explain import assertions, serve
from gl.grading.explain.assertions import Comparison
from gl.grading.explain.difference import sentence
from gl.grading.explain.records import (
    LIBRARIES,
    Difference,
    Example,
    Explanation,
    Family,
    Outcome,
    Table,
)
from gl.grading.explain.replay import Pause, Replay
from gl.grading.records import Rehearsal
from gl.intake.records import Cell, Job
from gl.sandbox import Sandbox, Stopped

SEARCH_SECONDS = 2  # for the examples of one family
PATIENCE = 0.2  # seconds for one call, and fifty times what the model needs
HANGING_SECONDS = 2  # before a call is said not to end
TRIES = 3  # examples that may turn out not to be repeatable
MOST_FAMILIES = 4
NOTEBOOK_SECONDS = 30  # beyond the cells' own, after which further tests get only their message
_FRAME = re.compile(r'File "(<[^"]*>)", line (\d{1,6})')
_FAILED = (Stopped, msgspec.MsgspecError)


@dataclass(frozen=True)
class FailedTest:
    """How a test ended when it was scored."""

    error: str  # its kind
    said: str  # the message and all standard error, which may hold a hidden input
    lines: frozenset[int]  # of the test, on the way to the error; none if that is unknown

    @classmethod
    def read(cls, outputs: Sequence[Json]) -> "FailedTest":
        error = next((output for output in outputs if "ename" in output), {})
        frames = _FRAME.findall("\n".join(error.get("traceback", ())))
        lines = frozenset(int(line) for file, line in frames if file == frames[0][0])
        stderr = (output["text"] for output in outputs if output.get("name") == "stderr")
        return cls(error.get("ename", ""), "\n".join([error.get("evalue", ""), *stderr]), lines)

    def is_at(self, lines: frozenset[int] | range) -> bool:
        return not self.lines or not self.lines.isdisjoint(lines)


def explain(
    sandbox: Sandbox,
    plan: Plan,
    rehearsal: Rehearsal,
    job: Job,
    name: str,
    failed: dict[str, FailedTest],
    errors: dict[int, str],
    table: Table,
) -> dict[str, Explanation]:
    """An explanation by grade id, for those of the `failed` tests that have one."""
    replay = Replay(sandbox, plan, rehearsal, job, name)
    explained, spent = {}, 0.0
    for pause in replay.pauses(set(failed), errors):
        grade_id, before = pause.test.grade_id, pause.session.seconds_used
        failure, tree = failed[grade_id], python.syntax(pause.test.source) or ast.Module([], [])
        found = Explanation()
        if pause.is_faithful and spent < NOTEBOOK_SECONDS:
            found = _explanation(replay, pause, tree, failure, table.get(grade_id, ()))
            spent += pause.session.seconds_used - before
        messages = (message for message in assertions.messages(tree) if message in failure.said)
        explained[grade_id] = replace(found, message=max(messages, key=len, default=""))
    return {grade_id: each for grade_id, each in explained.items() if each != Explanation()}


def _explanation(
    replay: Replay, pause: Pause, tree: ast.Module, failure: FailedTest, every: Sequence[Family]
) -> Explanation:
    families = [each for each in every if failure.is_at(each.lines)]
    # A claim that fits only the test's own size has no small call, but the next one may.
    reached = max(failure.lines, default=math.inf)
    later = [each for each in every if each.is_property and min(each.lines) > reached]
    if found := small_call(replay.cells, pause, [*families, *later], failure.error):
        return found
    own = [part for part in replay.own_statements(pause.position) if not part.imports]
    answers = python.changed(own) | {family.function for family in families}
    reading = assertions.read(tree, answers)
    with suppress(*_FAILED):
        if said := _what_differs(pause, tree, reading, failure):
            return Explanation(difference=said)
    return Explanation(difference=_what_stopped(families, failure.error))


def small_call(
    cells: dict[int, Cell], pause: Pause, families: Sequence[Family], error: str
) -> Explanation | None:
    """A call on which the answer and the model differ. `error` is the test's, if it is known."""
    for family in [each for each in families if each.examples][:MOST_FAMILIES]:
        with suppress(*_FAILED):
            if found := _counterexample(pause, family, error):
                above = [cell for position, cell in cells.items() if position < pause.position]
                return replace(found, call=_with_imports(found.call, above))
    return None


def _what_stopped(families: list[Family], error: str) -> str:
    """Only an error that Python knows is named: an answer can name one after a hidden input."""
    called = {family.function for family in families}
    is_known = error == STOPPED or hasattr(builtins, error)
    if len(called) != 1 or error == "AssertionError" or not is_known:
        return ""
    what = "a crash or a limit, such as that on time," if error == STOPPED else error
    said = f"`{called.pop()}(…)` leads to {what} on one of the test's cases."
    if any(family.examples for family in families):
        said += " No other small call was found, so think of the most unusual input allowed."
    return said


def _counterexample(pause: Pause, family: Family, error: str) -> Explanation | None:
    patience, start = min(PATIENCE + 50 * family.seconds, pause.limit), 0
    for _ in range(TRIES):
        with pause.session.aside():
            arguments = family, start, error, patience, SEARCH_SECONDS
            found = pause.ask(serve.search, *arguments, seconds=SEARCH_SECONDS + 2 * patience + 1)
        if not found or found[0] not in range(start, len(family.examples)):
            return None
        number, first = found
        start = number + 1
        if first.kind == "hangs":  # it may be merely slow
            patience = max(patience, min(HANGING_SECONDS, pause.limit))
        for example in _alone_and_second(family.examples, number):
            shown, flaw = _replayed(pause, family, example, error, patience, seed=2)
            if flaw and (
                shown == first or shown == _replayed(pause, family, example, error, patience, 3)[0]
            ):
                said = _remark(shown, example.model, flaw)
                return Explanation("", example.call, shown, example.model, said)
    return None


def _alone_and_second(examples: Sequence[Example], number: int) -> Iterator[Example]:
    """An answer that keeps something from call to call goes wrong only after another call."""
    example, earlier = examples[number], examples[number - 1]
    yield example
    if number and example.model.kind == "gives":
        yield replace(example, call=f"{earlier.call}\n{example.call}")


def _replayed(
    pause: Pause, family: Family, example: Example, error: str, patience: float, seed: int
) -> tuple[Outcome, Difference | None]:
    """What the call does in a fresh copy of the notebook. Only then is the model's value sent."""
    with pause.session.aside():
        arguments = family.function, example.call, patience, seed
        shown = pause.ask(serve.show, *arguments, seconds=patience + 1)
        flaw = pause.ask(serve.judge, replace(family, examples=(example,)), error, seconds=5)
    return replace(shown, text=shown.text[:2000], line=shown.line[:200]), flaw


def _remark(theirs: Outcome, model: Outcome, flaw: Difference) -> str:
    """Point at the difference where it is easy to miss."""
    is_plain = flaw.flaw in ("value", "type", "nan", "long", "short", "order", "missing", "extra")
    is_short = len(model.text) < 40 and "\n" not in model.text
    if is_plain and is_short and theirs.text != model.text:
        return ""
    return sentence("Yours", flaw)


def _with_imports(call: str, above: list[Cell]) -> str:
    texts = (c.origin.released if c.origin and c.origin.is_hidden else c.source for c in above)
    known = python.bound(part for text in texts for part in python.statements(text) if part.imports)
    missing = sorted(python.read_by(call) & {*LIBRARIES} - known)
    imports = (f"import {LIBRARIES[name]} as {name}".replace(f"{name} as ", "") for name in missing)
    return "\n".join([*imports, call])


def _what_differs(
    pause: Pause, tree: ast.Module, reading: assertions.Reading, failure: FailedTest
) -> str:
    compared = [each for each in reading.comparisons if each.expected]
    if failure.error == STOPPED or not any(failure.is_at(each.lines) for each in compared):
        return ""
    test, checks = _noting(tree, compared), [each.check for each in compared]
    seconds = min(pause.limit, 1 + 10 * pause.usual_seconds)
    with pause.session.aside():
        arguments = pause.setup, test, checks, seconds
        found = pause.ask(serve.rerun, *arguments, seconds=seconds + 1, lend=True)
    if not found or found[0] not in range(len(compared)):
        return ""
    comparison, flaw = compared[found[0]], found[1]
    subject = f"`{comparison.subject}`" if comparison.subject else "A value that the test examines"
    return sentence(subject, flaw) if failure.is_at(comparison.lines) else ""


def _noting(tree: ast.Module, compared: list[Comparison]) -> str:
    """The test, with each side of each comparison handed to `serve.rerun` on its way."""
    sides: dict[ast.AST | None, tuple[int, str]] = {}
    for number, each in enumerate(compared):
        sides |= {
            each.theirs: (number, assertions.GOT),
            each.expected: (number, assertions.EXPECTED),
        }

    def wrap(node: ast.AST) -> ast.AST | None:
        if node not in sides or not isinstance(node, ast.expr):
            return None
        number, side = sides[node]
        return ast.Call(ast.Name(serve.NOTE), [ast.Constant(number), ast.Constant(side), node], [])

    return ast.unparse(assertions.wrapped(tree, wrap))
