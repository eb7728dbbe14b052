"""One submission, graded into the results.json of Gradescope's specification."""

from collections.abc import Iterator

from msgspec.structs import replace

from gl.errors import Refusal
from gl.grading import workers
from gl.grading.records import Job, Json, NotebookReport, Plan, Report, SourceNotebook

_NO_DETAILS = "A check in this cell failed."


def grade(plan: Plan, job: Job, **confinement: object) -> Json:
    """Raises Refusal on a fault of the grader, which must not become a score."""
    # What is shown at once comes from a run without the hidden tests. Otherwise an answer could
    # note down their inputs and recite them in its next error message.
    visible = _report(_as_released(plan), job, confinement)
    full = _report(plan, job, confinement)
    tests = []
    for number, notebook in enumerate(plan.notebooks):
        tests += _visible(notebook, visible.notebooks[number])
        tests += _hidden(notebook, full.notebooks[number])
    notes = [note for notebook in visible.notebooks for note in _notes(notebook)]
    if any(cell.is_manual for notebook in plan.notebooks for cell in notebook.cells):
        notes.append("Written answers are marked by a person, and are not in this score.")
    notes.append("The points come from hidden tests, shown when the grades are published.")
    return {
        "output": "\n".join(notes),
        "output_format": "text",
        "visibility": "visible",
        "stdout_visibility": "hidden",
        "tests": [
            test | {"number": str(number), "output_format": "text"}
            for number, test in enumerate(tests, start=1)
        ],
    }


def _as_released(plan: Plan) -> Plan:
    notebooks = (
        replace(nb, cells=tuple(replace(cell, source=cell.released) for cell in nb.cells))
        for nb in plan.notebooks
    )
    return replace(plan, notebooks=tuple(notebooks))


def _report(plan: Plan, job: Job, confinement: Json) -> Report:
    [report] = workers.grade_jobs(plan, [job], processes=1, **confinement)
    for notebook in report.notebooks:
        if notebook.state == "fault":
            raise Refusal(f"The grader failed on {notebook.name}: {notebook.reason}")
    return report


def _notes(report: NotebookReport) -> Iterator[str]:
    if report.state != "graded":
        yield f"{report.name}.ipynb was NOT GRADED: {report.reason} Upload all notebooks again."
    yield from (f"{report.name}: {note}" for note in (*report.flags, *report.stops))


def _visible(notebook: SourceNotebook, report: NotebookReport) -> Iterator[Json]:
    if report.state != "graded":
        name = f"{notebook.name}: not graded"
        yield {"name": name, "status": "failed", "output": report.reason} | _AT_ONCE
        return
    grades = {grade.grade_id: grade for grade in report.grades}
    for cell in notebook.cells:
        if cell.is_test and cell.released.strip():
            grade = grades[cell.grade_id]
            passed, output = _outcome(grade, report)
            name = f"{notebook.name}: {cell.grade_id} (visible checks)"
            yield {"name": name, "status": _status(passed), "output": output} | _AT_ONCE
