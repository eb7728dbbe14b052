"""From one student's job to their report. It touches no database, so it can run anywhere."""

from collections.abc import Iterator

from gl.assignment.records import Files, Plan
from gl.errors import short_list
from gl.grading import answers, graded, owners
from gl.grading.execute import Ran
from gl.grading.records import Grade, NotebookReport, Rehearsal, Report
from gl.grading.run import NotebookRun, WorkingFolder
from gl.intake import receive
from gl.intake.records import Cell, Found, Job, NotFound, Piece, Submission
from gl.sandbox import Sandbox


def grade_student(
    sandbox: Sandbox, plan: Plan, job: Job, rehearsal: Rehearsal, only: str = ""
) -> Report:
    """Read the job and run its notebooks. `only` names the one notebook to report on."""
    try:
        submission = receive(plan, job)
    except Exception as error:
        return fault(plan, job.student, error)
    reports = {
        notebook.source.name: NotebookReport(notebook.source.name, notebook.state, notebook.reason)
        for notebook in submission.notebooks
        if isinstance(notebook, NotFound)
    }
    failure: Exception | None = None
    for run in runs(sandbox, plan, rehearsal, submission, last=only):
        name = run.found.source.name
        try:
            # After a fault, this notebook might lack a file that the last one was to write.
            reports[name] = _fault(name, failure) if failure else _grade(run, submission.files)
        except Exception as error:
            reports[name], failure = _fault(name, error), error
    names = [notebook.name for notebook in plan.notebooks if only in ("", notebook.name)]
    return Report(job.student, tuple(reports[name] for name in names))


def runs(
    sandbox: Sandbox,
    plan: Plan,
    rehearsal: Rehearsal,
    submission: Submission,
    *,
    last: str = "",
    rehearsing: bool = False,
) -> Iterator[NotebookRun]:
    """A run for each notebook, up to the one called `last`. Finish each before taking the next."""
    found = [notebook for notebook in submission.notebooks if isinstance(notebook, Found)]
    # Code may `%run` the notebooks, or open them.
    copies = {f"{notebook.source.name}.ipynb": graded.public_copy(notebook) for notebook in found}
    folder = WorkingFolder(submission.files | copies)
    names = [notebook.name for notebook in plan.notebooks]
    wanted = names[: names.index(last) + 1] if last else names
    due = [notebook for notebook in found if notebook.source.name in wanted]
    for notebook in due:
        hands_on = notebook is not due[-1]
        run = NotebookRun(
            sandbox, plan, rehearsal, notebook, folder, hands_on=hands_on, rehearsing=rehearsing
        )
        yield run
        folder = run.folder


def fault(plan: Plan, student: str, error: BaseException) -> Report:
    """The report for when the grader itself has failed. It has no score."""
    return Report(student, tuple(_fault(notebook.name, error) for notebook in plan.notebooks))


def _fault(name: str, error: BaseException) -> NotebookReport:
    cause = f"{type(error).__name__}: {error!s:.300}".rstrip(".: ")
    return NotebookReport(name, "fault", f"{cause}.")


def _grade(run: NotebookRun, files: Files) -> NotebookReport:
    found, results = run.found, run.results()
    flags = [*found.flags, *owners.flags(run.plan, found, results, files, run.rehearsed.refusals)]
    flags += [_dispute(found.cells[i], ran) for i, ran in results.items() if ran.disputed]
    flags += _suspicions(found, results)
    if run.scored.out_of_time:
        seconds = run.plan.limits.notebook_seconds
        flags.append(f"It used up its {seconds:g} seconds, so not all of it ran.")
    pieces = tuple(answers.piece(cell, results.get(i), files) for i, cell in enumerate(found.cells))
    stopped = {i: ran.stop for i, ran in results.items() if ran.stop}
    return NotebookReport(
        found.source.name,
        "graded",
        file=found.file,
        repairs=found.repairs,
        flags=tuple(flags),
        stops=tuple(
            f"{owners.cell_name(found.cells[i], i)}: {stop}" for i, stop in stopped.items()
        ),
        grades=tuple(_grades(found, results, pieces)),
        lacking=found.lacking,
        pieces=pieces,
        ipynb=graded.notebook(found, results),
    )


def _dispute(cell: Cell, ran: Ran) -> str:
    """The flag for a plain test whose points the judge did not confirm."""
    assert cell.origin and ran.ruling
    return (
        f"{cell.origin.grade_id} passes only where the student's code can sway it; "
        f"in the judge {ran.ruling.problem or 'it earns less'}."
    )


def _suspicions(found: Found, results: dict[int, Ran]) -> Iterator[str]:
    """A flag for each means of forging the tests that the judge could not confirm."""
    for trick in sorted(set().union(*(ran.tricks for ran in results.values()))):
        tests = (owners.cell_name(found.cells[i], i) for i in results if trick in results[i].tricks)
        yield f"The code {trick}, which could be why it passes {short_list(tests)}."


def _grades(found: Found, results: dict[int, Ran], pieces: tuple[Piece, ...]) -> Iterator[Grade]:
    """A grade for each question. One that a person marks has 0 if untouched, else no score yet."""
    work = answers.collect(found.source, pieces)
    positions = {cell.origin.key: i for i, cell in enumerate(found.cells) if cell.origin}
    for question in found.source.questions:
        name, position = question.grade_id, positions[question.cell.key]
        if question.kind == "test":
            ran = results[position]
            failure = answers.failure(question, work[name], ran.outputs)
            digest = work[name].digest
            yield Grade(
                name, question.points, ran.score, ran.verdict, digest, failure, ran.disputed
            )
        else:
            score = 0.0 if pieces[position].untouched else None
            yield Grade(name, question.points, score, answer=work[name].digest)
