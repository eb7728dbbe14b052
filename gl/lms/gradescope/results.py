"""One submission, graded into the results.json of Gradescope's specification."""

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from gl.assignment.records import Json, Plan, SourceNotebook
from gl.checks import render
from gl.errors import Refusal
from gl.grading.explain import words
from gl.grading.grader import Grader
from gl.grading.records import Grade, NotebookReport, Rehearsal, Report
from gl.grading.student import grade_student
from gl.intake.records import Job
from gl.sandbox import Sandbox

DISPUTED = (
    "This passes only where your code can sway the test. If that is wrong, ask for a regrade."
)


def grade(plan: Plan, rehearsal: Rehearsal, job: Job, private: Path) -> Json:
    """Raises Refusal on a fault of the grader, which must not become a score."""
    # What is shown at once comes from a run without the hidden tests. Otherwise an answer could
    # note down their inputs and recite them in its next error message.
    with Grader(None, private=[private], user="nobody", rehearsal=rehearsal) as grader:
        full = grader.grade(plan, job)
        visible = grader.run(plan, _grade_as_released, job, rehearsal.home)
    for report in (*full.notebooks, *visible.notebooks):
        if report.state == "fault":
            raise Refusal(f"The grader failed on {report.name}: {report.reason}")
    tests: list[Json] = []
    for number, notebook in enumerate(plan.notebooks):
        tests += _visible(notebook, visible.notebooks[number])
        tests += _hidden(notebook, full.notebooks[number])
    flags = [f"{nb.name}: {flag}" for nb in full.notebooks for flag in nb.flags]
    flags += [nb.reason for nb in full.notebooks if nb.state != "graded"]
    if flags:
        attention = _test("For staff: this score is not final", False, "\n".join(flags))
        tests.append(attention | {"visibility": "hidden"})
    notes = [note for notebook in visible.notebooks for note in _notes(notebook)]
    if any(cell.is_manual for notebook in plan.notebooks for cell in notebook.cells):
        notes.append("Written answers are marked by a person, and are not in this score.")
    notes.append("The points come from hidden tests, shown when the grades are published.")
    return {
        "score": sum(test["score"] for test in tests),
        "output": "\n".join(notes),
        "output_format": "text",
        "visibility": "visible",
        "stdout_visibility": "hidden",
        "tests": [
            test | {"number": str(number), "output_format": "text"}
            for number, test in enumerate(tests, start=1)
        ],
    }


def _grade_as_released(sandbox: Sandbox, plan: Plan, job: Job, home: str) -> Report:
    notebooks = (
        replace(nb, cells=tuple(replace(cell, source=cell.released) for cell in nb.cells))
        for nb in plan.notebooks
    )
    released = replace(plan, notebooks=tuple(notebooks), hidden=())
    return grade_student(sandbox, released, job, Rehearsal(home))


def _notes(report: NotebookReport) -> Iterator[str]:
    if report.state != "graded":
        yield f"{report.name}.ipynb was NOT GRADED: {report.reason} Upload all notebooks again."
    yield from (f"{report.name}: {note}" for note in (*report.flags, *report.stops))


def _visible(notebook: SourceNotebook, report: NotebookReport) -> Iterator[Json]:
    """Results that carry no points."""
    if report.state != "graded":
        yield _test(f"{notebook.name}: not graded", False, report.reason)
        return
    grades = {grade.grade_id: grade for grade in report.grades}
    errors = {
        piece.origin: f"{output['ename']}: {output['evalue']}"
        for piece in report.pieces
        for output in piece.outputs
        if "ename" in output
    }
    for cell in notebook.cells:
        if cell.is_test and cell.released.strip():
            name = f"{notebook.name}: {cell.grade_id} (visible checks)"
            if verdict := grades[cell.grade_id].verdict:
                passed = verdict.attempted and not any(r.failure for r in verdict.results)
                yield _test(name, passed, render.text(verdict))
            else:
                grade = grades[cell.grade_id]
                passed = cell.key not in errors and grade.score == grade.points
                yield _test(name, passed, errors.get(cell.key, ""))


def _hidden(notebook: SourceNotebook, report: NotebookReport) -> Iterator[Json]:
    """A plain test gives its score and its explanation only, since its errors can quote it."""
    grades = {grade.grade_id: grade for grade in report.grades}
    for cell in notebook.cells:
        if cell.is_test:
            grade = grades.get(cell.grade_id, Grade(cell.grade_id, cell.points, 0))
            output = render.text(grade.verdict) if grade.verdict else report.reason
            output = words.text(grade.explanation) if grade.explanation else output
            # Nobody has to read a flag here, so points in dispute are not given.
            score, output = (0, DISPUTED) if grade.disputed else (grade.score or 0, output)
            passed = report.state == "graded" and score == cell.points
            yield _test(f"{notebook.name}: {cell.grade_id}", passed, output) | {
                "score": score,
                "max_score": cell.points,
                "visibility": "after_published",
            }


def _test(name: str, passed: bool, output: str) -> Json:
    status = "passed" if passed else "failed"
    points = {"score": 0, "max_score": 0}
    return {"name": name, "status": status, "output": output, "visibility": "visible"} | points
