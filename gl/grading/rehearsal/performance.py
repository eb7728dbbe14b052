"""One notebook, run with the model answers or blank, and what the two runs teach."""

from collections.abc import Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from gl.assignment.records import Assignment, Files, Plan, SourceCell, SourceNotebook
from gl.errors import Refusal
from gl.grading import scoring
from gl.grading.execute import Ran
from gl.grading.judging import briefs, judge
from gl.grading.records import LastValue, Rehearsal, RehearsedNotebook, RehearsedTest
from gl.grading.run import outputs_digest
from gl.grading.sharing.records import Shared
from gl.grading.student import runs
from gl.intake import receive
from gl.intake.records import Found, Job
from gl.sandbox import Sandbox

MOST_CROSSINGS = 3000  # between the judge and the model answer, in one test
MOST_MEGABYTES = 32


@dataclass(frozen=True)
class Performance:
    found: Found
    results: dict[int, Ran]
    shared: dict[str, tuple[Shared, ...]]
    leaves_files: bool

    def cells(self) -> Iterator[tuple[int, SourceCell, Ran]]:
        for position, ran in self.results.items():
            if origin := self.found.cells[position].origin:
                yield position, origin, ran


def first_guess(source: Assignment, notebook: SourceNotebook) -> RehearsedNotebook:
    """What the rehearsal starts from: every plain test is tried in the judge."""
    cells = {cell.grade_id: cell for cell in notebook.cells}
    tests = {}
    for grade_id, brief in briefs.briefs(notebook, source.worked[notebook.name]):
        reason = briefs.unfit(cells[grade_id])
        tests[grade_id] = RehearsedTest(brief=None if reason else brief, not_judged=reason)
    return RehearsedNotebook(tests)


def perform(sandbox: Sandbox, plan: Plan, files: Files, guess: Rehearsal) -> dict[str, Performance]:
    """Take the notebooks that `guess` names down the path that a student's hand-in takes."""
    others = {f"{nb.name}.ipynb" for nb in plan.notebooks if nb.name not in guess.notebooks}
    submission = receive(
        plan, Job("rehearsal", {p: d for p, d in files.items() if p not in others})
    )
    for each in submission.notebooks:
        if each.source.name in guess.notebooks and not isinstance(each, Found):
            raise Refusal(
                f"{each.source.name}.ipynb could not be graded if it were handed in. {each.reason}"
            )
    performances = {}
    for run in runs(sandbox, plan, guess, submission, rehearsing=True):
        name, before = run.found.source.name, run.folder.files
        try:
            results = run.results()
        except Exception as error:
            cause = f"{type(error).__name__}: {error!s:.300}".rstrip(".: ")
            raise Refusal(
                f"{name}.ipynb cannot be graded, whatever the answers. {cause}."
            ) from error
        leaves_files = not run.folder.files.items() <= before.items()
        performances[name] = Performance(run.found, results, run.sharing.results, leaves_files)
    return performances


def learn(
    plan: Plan, guess: RehearsedNotebook, model: Performance, blank: Performance
) -> RehearsedNotebook:
    blanks = {cell.key: ran for _, cell, ran in blank.cells()}
    cells = [(cell, ran) for _, cell, ran in model.cells()]
    return RehearsedNotebook(
        tests={
            cell.grade_id: _test(plan, cell, guess.tests[cell.grade_id], ran, blanks[cell.key])
            for cell, ran in cells
            if cell.grade_id in guess.tests
        },
        seconds={cell.key: round(ran.seconds, 3) for cell, ran in cells},
        outputs={cell.key: outputs_digest(ran.public_outputs) for cell, ran in cells},
        shared=model.shared,
        leaves_files=model.leaves_files,
        refusals=frozenset(each for _, ran in cells if not ran.error for each in ran.refusals),
    )


def _test(
    plan: Plan, cell: SourceCell, guess: RehearsedTest, model: Ran, blank: Ran
) -> RehearsedTest:
    usual = scoring.error_lines(model.outputs, plan.ignored_stderr)
    values = scoring.last_value(model.outputs), scoring.last_value(blank.outputs)
    reading = RehearsedTest(
        last_value=_meaning(*values, cell.points),
        quiet=not usual,
        complaints=scoring.error_lines(blank.outputs, plan.ignored_stderr) - usual,
    )
    if not scoring.score(model.outputs, cell.points or 1, reading, plan.ignored_stderr):
        return RehearsedTest(not_judged="the model answer does not pass it", tricks=model.tricks)
    if reason := guess.not_judged or _why_not_judged(plan, cell, reading, model, blank):
        return replace(reading, not_judged=reason, tricks=model.tricks)
    assert guess.brief and model.ruling
    brief = replace(
        guess.brief,
        answers=(),
        objects=model.ruling.computed,
        seconds=round(model.ruling.seconds, 3),
    )
    return replace(reading, brief=brief)


def _meaning(model: str, blank: str, points: float) -> LastValue:
    """What a test's last value says, going by how it is printed for the model and for a blank."""
    if model in scoring.TRUE:
        return "truth"
    if (value := scoring.number(model)) is None:
        return "unknown"
    if scoring.is_all(value, points):
        return "credit"
    # nbgrader takes any plain number below the points for credit, but none of NumPy or torch.
    is_credit = "(" not in model or scoring.number(blank) == 0 < value
    return "credit" if is_credit and value < points else "unrelated"


def _why_not_judged(
    plan: Plan, cell: SourceCell, reading: RehearsedTest, model: Ran, blank: Ran
) -> str:
    ruling = model.ruling
    assert ruling and blank.ruling

    def scores(ran: Ran) -> tuple[float, float]:
        """In the student's process, and in the judge."""
        assert ran.ruling
        here, there = (
            scoring.score(outputs, cell.points or 1, reading, plan.ignored_stderr)
            for outputs in (ran.outputs, judge.outputs(ran.ruling))
        )
        return here, there

    (model_here, model_there), (blank_here, blank_there) = scores(model), scores(blank)
    if ruling.compared:
        return "it relies on the `==` of the answer's own objects"
    if model_there < model_here - scoring.ROUNDING:
        return f"it needs the student's process: in the judge {ruling.problem or 'it fails'}"
    if not ruling.used_answer or blank_there > blank_here + scoring.ROUNDING:
        return "what it examines is no value of an answer, but a file, an import or the like"
    if (
        model.forged
        and scoring.score(judge.outputs(model.forged), cell.points or 1, reading) >= model_here
    ):
        return "an object that equals everything would pass it there too"
    if ruling.crossings > MOST_CROSSINGS or ruling.megabytes > MOST_MEGABYTES:
        return "it makes too many calls, or moves too much data"
    return ""
