"""Adds explanations to a finished report."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from gl.assignment import plan as plans
from gl.assignment.config import Course
from gl.assignment.records import Files, Plan
from gl.errors import Refusal
from gl.grading import answers
from gl.grading.explain import failures, words
from gl.grading.explain.failures import FailedTest
from gl.grading.explain.records import Explanation, Table
from gl.grading.explain.table import is_explained, make
from gl.grading.records import Grade, NotebookReport, Rehearsal, Report
from gl.intake.records import Job

Run = Callable[..., Any]  # `run(task, *arguments)` calls a task in a worker

_log = logging.getLogger(__name__)


class Explainer:
    """Explains the reports of one plan. Threads may share it.

    Without a `course` there are no model answers, so an explanation has no call.
    """

    def __init__(self, course: Course | None, plan: Plan) -> None:
        self._course, self._plan = course, plan
        self._tables: dict[str, tuple[Files, Table]] = {}  # by notebook, with the model answers
        self._locks = {notebook.name: threading.Lock() for notebook in plan.notebooks}

    def explained(self, report: Report, job: Job, rehearsal: Rehearsal, run: Run) -> Report:
        notebooks = (self._notebook(each, job, rehearsal, run) for each in report.notebooks)
        return replace(report, notebooks=tuple(notebooks))

    def _notebook(
        self, report: NotebookReport, job: Job, rehearsal: Rehearsal, run: Run
    ) -> NotebookReport:
        if not (failed := _failed(self._plan, report)):
            return report
        errors = {i: piece.error for i, piece in enumerate(report.pieces) if piece.error}
        whole = self.table(report.name, rehearsal, run)
        own = {grade_id: whole.get(grade_id, ()) for grade_id in failed}
        found = _attempt(run, failures.explain, rehearsal, job, report.name, failed, errors, own)
        grades = (_with(grade, found.get(grade.grade_id)) for grade in report.grades)
        return replace(report, grades=tuple(grades))

    def table(self, name: str, rehearsal: Rehearsal, run: Run) -> Table:
        """The small calls for a notebook's plain tests, with the model's values."""
        with self._locks[name]:
            model, known = self._tables.get(name, ({}, {}))
            with suppress(Refusal):  # the source is being edited
                source = self._course and plans.read(self._course, self._plan.assignment)
                if source and source.model != model and source.plan == self._plan:
                    known = _attempt(run, make, rehearsal, name, source.model)
                    self._tables[name] = source.model, known
            return known


def _attempt(run: Run, task: Callable[..., Any], *arguments: object) -> dict[str, Any]:
    """A grade stands without its explanation."""
    try:
        return run(task, *arguments)
    except Exception as error:
        _log.warning("Some failed tests got no explanation: %r", error)
        return {}


def _failed(plan: Plan, report: NotebookReport) -> dict[str, FailedTest]:
    """The plain tests that an attempted answer failed, by grade id."""
    source = next(each for each in plan.notebooks if each.name == report.name)
    tests = {cell.grade_id for cell in source.cells if is_explained(cell)}
    pieces = {piece.origin: piece for piece in report.pieces}
    lost = [
        grade.grade_id
        for grade in report.grades
        if grade.grade_id in tests
        and ((grade.score or 0) < grade.points or pieces[grade.grade_id].error)
    ]
    work = answers.collect(source, report.pieces) if lost else {}
    return {
        grade_id: FailedTest.read(pieces[grade_id].marker_outputs)
        for grade_id in lost
        if (plan.editable or not work[grade_id].blank)
        and pieces[grade_id].error != "NotImplementedError"
    }


def _with(grade: Grade, explanation: Explanation | None) -> Grade:
    if not explanation:
        return grade
    return replace(
        grade, explanation=explanation, failure=words.symptom(explanation) or grade.failure
    )
