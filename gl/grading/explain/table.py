"""The worker's task that runs the model answers, to make a notebook's table of small calls."""

import ast
from contextlib import suppress
from pathlib import PurePosixPath

from msgspec.structs import replace

from gl.assignment import python
from gl.assignment.records import Files, Plan, SourceCell
from gl.grading.explain import oracle
from gl.grading.explain.oracle import DraftFamily, Script, Watched
from gl.grading.explain.records import SECRET_TAG, Example, Family, Table
from gl.grading.explain.replay import Pause, Replay
from gl.grading.records import Rehearsal
from gl.intake.records import Job
from gl.sandbox import Sandbox, Stopped

EVALUATING_SECONDS = 2  # for the small calls of one test
SPARE_SECONDS = 10  # for deriving them, which takes a fraction of that


def is_explained(test: SourceCell) -> bool:
    return test.is_test and not test.judged and SECRET_TAG not in test.metadata.get("tags", ())


def make(sandbox: Sandbox, plan: Plan, rehearsal: Rehearsal, name: str, model: Files) -> Table:
    """No call in it is one that any hidden or secret test of the notebook makes."""
    replay = Replay(sandbox, plan, rehearsal, Job("model", model), name)
    cells = [(i, cell.origin) for i, cell in replay.cells.items() if cell.origin]
    scripts = {
        test.grade_id: script
        for position, test in cells
        if test.is_test and not test.judged and (script := _script(plan, replay, position, test))
    }
    drafts: dict[str, list[tuple[DraftFamily, dict[int, Example]]]] = {}
    hidden: set[str] = set()
    public: set[str] = set()
    unknown: set[str] = set()  # functions of which not all hidden calls were seen
    for pause in replay.pauses(set(scripts), {}):
        test = pause.test
        script = replace(scripts[test.grade_id], setup=list(pause.setup))
        whole = _watch(pause, script, derive=is_explained(test))
        shown = whole
        if test.is_hidden:
            shown = _watch(pause, replace(script, source=test.released, setup=[]), derive=False)
            unknown |= whole.unseen
        hidden |= whole.likenesses
        public |= shown.likenesses
        share = EVALUATING_SECONDS / max(len(whole.drafts), 1)
        drafts[test.grade_id] = [(draft, _evaluate(pause, draft, share)) for draft in whole.drafts]
    return {
        grade_id: tuple(
            _family(draft, examples, hidden - public)
            for draft, examples in evaluated
            if draft.family.function not in unknown
        )
        for grade_id, evaluated in drafts.items()
    }


def _script(plan: Plan, replay: Replay, position: int, test: SourceCell) -> Script | None:
    """None if the test calls no function of the student's."""
    own = replay.own_statements(position)
    modules = {PurePosixPath(path).stem for path in plan.editable}
    above = [
        part
        for at, cell in replay.cells.items()
        for part in python.statements(cell.source)
        if at < position and (part.imports or part not in own)
    ]
    imports = {
        name: part.plain
        for part in (*above, *python.statements(test.source))
        if isinstance(part.node, ast.ImportFrom) and part.node.module in modules
        for name in part.binds
    }
    nodes = [node for part in own for node in ast.walk(part.node)]
    functions = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    functions |= python.bound(part for part in own if "lambda" in part.plain) | {*imports}
    if not functions & python.read_by(test.source):
        return None
    constants = (node.value for node in nodes if isinstance(node, ast.Constant))
    return Script(
        source=test.source,
        setup=[],
        above=[part.plain for part in above],
        answers=frozenset(functions) & (python.bound(own) | {*imports}),
        imports=imports,
        keywords=frozenset(value for value in constants if isinstance(value, str)),
    )


def _watch(pause: Pause, script: Script, *, derive: bool) -> Watched:
    if python.statements(script.source):
        with pause.session.aside(), suppress(Stopped):
            arguments = script, derive, pause.limit + SPARE_SECONDS
            seconds = pause.limit + 2 * SPARE_SECONDS
            watched = pause.ask(oracle.watch, *arguments, seconds=seconds, lend=True)
            return watched
        return Watched(unseen=script.answers)
    return Watched()


def _evaluate(pause: Pause, draft: DraftFamily, seconds: float) -> dict[int, Example]:
    """A model answer whose values depend on chance, or on earlier calls, is no oracle."""

    def evaluated(numbers: list[int], seed: int, seconds: float) -> dict[int, Example]:
        with pause.session.aside(), suppress(Stopped):
            arguments = draft, numbers, seed, seconds
            return pause.ask(oracle.evaluate, *arguments, seconds=seconds + SPARE_SECONDS)
        return {}

    first = evaluated([*range(len(draft.candidates))], 1, seconds)
    again = evaluated([*reversed(first)], 2, 2 * seconds) if first else {}
    is_steady = all(example.model == first[number].model for number, example in again.items())
    return again if is_steady else {}


def _family(draft: DraftFamily, examples: dict[int, Example], hidden: set[str]) -> Family:
    ranked = {
        draft.candidates[number].rank: example
        for number, example in examples.items()
        if draft.candidates[number].likeness not in hidden
    }
    return replace(draft.family, examples=tuple(ranked[rank] for rank in sorted(ranked)))
