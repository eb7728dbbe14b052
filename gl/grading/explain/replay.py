"""A notebook run without its hidden tests, which pauses before each test that is of interest."""

import ast
import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import msgspec

from gl.assignment import python
from gl.assignment.records import Files, Plan, SourceCell
from gl.grading.execute import STOPPED, Setting, execute, seconds_for
from gl.grading.records import Rehearsal
from gl.grading.run import HURRIED_SECONDS, setting_of
from gl.grading.session import Session
from gl.grading.student import runs
from gl.intake import receive
from gl.intake.records import Job
from gl.sandbox import Sandbox

RESPONDER = "gl.grading.explain.serve"


@dataclass(frozen=True)
class Pause:
    """The moment before a test. The session has been given no hidden input."""

    session: Session
    test: SourceCell
    position: int
    setup: Sequence[str] = ()  # the statements of earlier hidden tests that it relies on
    files: Files | None = None  # the hidden ones that it may read
    usual_seconds: float = 0  # that it takes with the model answers
    # No answer has raised here alone, as for want of a file that a hidden test wrote.
    is_faithful: bool = True

    @property
    def limit(self) -> float:
        return seconds_for(self.session, self.test)

    def ask(
        self, function: Callable[..., Any], *arguments: Any, seconds: float, lend: bool = False
    ) -> Any:
        """Call `function(namespace, *arguments)` over there. What comes back is only data."""
        request = pickle.dumps((function, arguments))
        reply, _ = self.session.ask(request, seconds, RESPONDER, self.files if lend else None)
        return msgspec.msgpack.decode(reply, type=function.__annotations__["return"])


class Replay:
    def __init__(
        self, sandbox: Sandbox, plan: Plan, rehearsal: Rehearsal, job: Job, name: str
    ) -> None:
        for run in runs(sandbox, plan, rehearsal, receive(plan, job), last=name):
            run.hand_on_public_files()
        self._run, self.cells = run, run.cells

    def own_statements(self, before: int) -> list[python.Statement]:
        own = (
            cell
            for position, cell in self.cells.items()
            if position < before and (not cell.origin or cell.origin.solution)
        )
        return [part for cell in own for part in python.statements(cell.source)]

    def pauses(self, tests: set[str], errors: Mapping[int, str]) -> Iterator[Pause]:
        """`tests` are grade ids. `errors` has the kind of each error in grading, by position."""
        run, tests, is_faithful = self._run, set(tests), True
        hidden: list[python.Statement] = []
        with run.scored as session:
            for position, cell in self.cells.items():
                origin = cell.origin
                if origin and origin.grade_id in tests:
                    tests.remove(origin.grade_id)
                    usual = run.rehearsed.seconds.get(origin.key, 0)
                    setting = setting_of(run.plan, run.rehearsed, run.found.source.name, origin)
                    setup, files = _setup(origin, hidden), setting.hidden_files or {}
                    yield Pause(session, origin, position, setup, files, usual, is_faithful)
                if not tests:
                    return
                source, stops = cell.source, errors.get(position) == STOPPED
                if origin and origin.is_hidden:
                    source = origin.released
                    hidden += python.statements(origin.source)
                if origin and origin.is_test:
                    source = "" if origin.judged or stops else _lasting(source)
                if python.statements(source) or not (origin and origin.is_test):
                    hurried = Setting(seconds=HURRIED_SECONDS if stops else None)
                    in_full = partial(execute, session, origin, source, setting=hurried)
                    ran = run.sharing.run(session, cell, in_full)
                    if ran.error and position not in errors and (not origin or origin.solution):
                        is_faithful = False


def _lasting(test: str) -> str:
    """A test without its plain asserts, which leave nothing behind for later cells."""
    return python.joined(p for p in python.statements(test) if not isinstance(p.node, ast.Assert))


def _setup(test: SourceCell, hidden: list[python.Statement]) -> list[str]:
    needed = python.needed(python.statements(test.source)) | python.read_by(test.source)
    return [part.plain for part in python.statements_setting(hidden, needed, ())]
