"""From one student's job to their report. It touches no database, so it can run anywhere."""

import re

from gl.grading import graded
from gl.grading.execute import Ran, execute
from gl.grading.intake import receive
from gl.grading.names import scope
from gl.grading.records import (
    Cell,
    Files,
    Found,
    Grade,
    Job,
    Limits,
    NotebookReport,
    NotFound,
    Plan,
    Report,
)
from gl.grading.sandbox import Sandbox
from gl.grading.session import Session

Results = dict[int, Ran]  # by position in the notebook
UNKNOWN_NAME = re.compile(r"name '(\w+)' is not defined")


def grade_student(sandbox: Sandbox, plan: Plan, job: Job) -> Report:
    try:
        submission = receive(plan, job)
    except Exception as error:
        return fault(plan, job.student, error)
    reports = []
    for notebook in submission.notebooks:
        name = notebook.source.name
        if isinstance(notebook, NotFound):
            reports.append(NotebookReport(name, notebook.state, notebook.reason))
            continue
        try:
            reports.append(_grade(sandbox, notebook, submission.files, plan.limits))
        except Exception as error:
            reports.append(_fault(name, error))
    return Report(job.student, tuple(reports))


def fault(plan: Plan, student: str, error: BaseException) -> Report:
    return Report(student, tuple(_fault(notebook.name, error) for notebook in plan.notebooks))


def _fault(name: str, error: BaseException) -> NotebookReport:
    cause = f"{type(error).__name__}: {error!s:.300}".rstrip(".: ")
    return NotebookReport(name, "fault", f"The grader failed on {name} ({cause}).")


def _grade(sandbox: Sandbox, notebook: Found, files: Files, limits: Limits) -> NotebookReport:
    cells, repairs, flags = notebook.cells, notebook.repairs, notebook.flags
    with Session(sandbox, files, limits) as session:
        results = _run(session, cells)
    if lessons := _lessons_needed(cells, results):
        repairs += ("The work uses a name from a lesson cell, so the lesson was run too.",)
        with Session(sandbox, files, limits) as session:
            results = _run(session, cells, lessons)
    if session.out_of_time:
        flags += (f"It used up its {limits.notebook_seconds:g} seconds, so not all of it ran.",)
    return NotebookReport(
        notebook.source.name,
        "graded",
        file=notebook.file,
        repairs=repairs,
        flags=flags,
        stops=tuple(f"{_name(cells[i], i)}: {ran.stop}" for i, ran in results.items() if ran.stop),
        grades=tuple(_grades(cells, results)),
        answers={
            cell.origin.grade_id: cell.source
            for cell in cells
            if cell.origin and cell.origin.solution and not cell.untouched
        },
        ipynb=graded.notebook(notebook, results),
    )


def _run(session: Session, cells: tuple[Cell, ...], lessons: int = 0) -> Results:
    """Run the cells in order. Of the first `lessons` cells, none is skipped."""
    results = {}
    for i, cell in enumerate(cells):
        skipped = cell.origin and cell.origin.skipped and not cell.origin.is_test and i >= lessons
        if cell.cell_type == "code" and not skipped:
            results[i] = execute(session, cell.origin, cell.source)
    # In the student's own kernel, an answer or its helper may just as well stand further down.
    for i, ran in results.items():
        unfound = ran.verdict and (not ran.verdict.attempted or _unknown_names(ran))
        if unfound and any(_is_theirs(cell) for cell in cells[i:]):
            again = execute(session, cells[i].origin, cells[i].source)
            results[i] = max(ran, again, key=lambda ran: ran.score or 0)
    return results


def _is_theirs(cell: Cell) -> bool:
    edited = not cell.origin or (cell.origin.solution and not cell.untouched)
    return edited and cell.cell_type == "code"


def _lessons_needed(cells: tuple[Cell, ...], results: Results) -> int:
    """How far the lesson must run, if points were lost and a name that it defines was missed."""
    lost = [
        i
        for i, ran in results.items()
        if (origin := cells[i].origin) and origin.is_test and (ran.score or 0) < origin.points
    ]
    missed = {
        name for i, ran in results.items() if lost and i <= lost[-1] for name in _unknown_names(ran)
    }
    defining = [
        i
        for i, cell in enumerate(cells if missed else ())
        if cell.origin and cell.origin.skipped and missed & scope(cell.source).bound
    ]
    return defining[-1] + 1 if defining and defining[0] < lost[-1] else 0


def _unknown_names(ran: Ran) -> list[str]:
    messages = [output["evalue"] for output in ran.outputs if output["output_type"] == "error"]
    messages += [
        r.failure.reason for r in (ran.verdict.results if ran.verdict else ()) if r.failure
    ]
    return UNKNOWN_NAME.findall("\n".join(messages))


def _grades(cells: tuple[Cell, ...], results: Results) -> list[Grade]:
    grades = []
    for i, cell in enumerate(cells):
        if (origin := cell.origin) and origin.is_test:
            grades.append(
                Grade(origin.grade_id, origin.points, results[i].score, results[i].verdict)
            )
        elif origin and origin.is_manual:
            unanswered = origin.solution and cell.untouched and not cell.attachments
            grades.append(Grade(origin.grade_id, origin.points, 0.0 if unanswered else None))
    return grades


def _name(cell: Cell, position: int) -> str:
    return cell.origin and cell.origin.grade_id or f"cell {position + 1}"
