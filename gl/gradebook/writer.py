"""Store each student's report whole or not at all.

The graded notebooks go to a draft folder, one transaction stores the grades, and only then does
the draft move into autograded/.
"""

import errno

import sqlalchemy as sql
from msgspec import structs

from gl.assignment.config import Course
from gl.assignment.records import Plan
from gl.errors import Refusal
from gl.files import digest
from gl.gradebook import archive, autograded, foreign, store
from gl.gradebook.database import transaction
from gl.gradebook.grades import Grades
from gl.grading import software
from gl.grading.records import NotebookReport, Report
from gl.intake import submitted
from gl.intake.submitted import HandIn


class Writer:
    """Stores the reports of one assignment, once `schema.sync` has recorded its plan."""

    def __init__(self, db: sql.Connection, course: Course, plan: Plan) -> None:
        self.db, self.course, self.plan = db, course, plan
        self.plan_digest = digest(plan)
        self.software = software.software(plan.python)
        self.grades = Grades(db, plan)

    def earlier_work(self, report: Report) -> HandIn | None:
        """The graded work that stands in for an unreadable resubmission, if it needs regrading."""
        if all(nb.state == "graded" for nb in report.notebooks):
            return None
        folder = autograded.Folder(self.course, self.plan.assignment, report.student)
        with transaction(self.db):
            old, _, stored = store.load(self.db, self.plan.assignment, report.student)
        kept = _to_keep(report, foreign.graded_notebooks(self.plan, stored, folder))
        if not kept or (old.kept_plan or old.plan) == self.plan_digest:
            return None
        if not all(map(folder.has, kept)):
            return None
        return submitted.read(self.course, self.plan, report.student, "autograded")

    def write(self, hand_in: HandIn, report: Report) -> None:
        """Store a report, or else a fault. It raises only if every later student would fail too."""
        try:
            self._write(hand_in, report)
        except (Refusal, sql.exc.OperationalError):
            raise
        except Exception as error:
            if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
                raise Refusal(
                    "The disk is full. The grades so far are safe; free some space and run the "
                    "same command again."
                ) from error
            self._write_fault(hand_in, f"The result could not be saved: {error!s:.300}.")

    def _write(self, hand_in: HandIn, report: Report) -> None:
        assignment, student = self.plan.assignment, report.student
        folder = autograded.Folder(self.course, assignment, student)
        fresh = {f"{nb.name}.ipynb": nb.ipynb for nb in report.notebooks if nb.state == "graded"}
        if fresh:
            folder.write_draft(fresh | autograded.side_files(self.plan, hand_in))
        with transaction(self.db):
            old, marked_work, stored = store.load(self.db, assignment, student)
            earlier = foreign.graded_notebooks(self.plan, stored, folder)
            kept = _to_keep(report, earlier)
            submission = self.grades.submission(student)
            if fresh:
                changed = {nb.name: nb for nb in report.notebooks if nb.name not in kept}
                submission = self.grades.write(submission, hand_in, changed, earlier, marked_work)
            replaced = archive.replaced(self.db, submission) if submission else []
            kept_plan = (old.kept_plan or old.plan or self.plan_digest) if kept else ""
            entry = structs.replace(
                _entry(report, kept, replaced, outdated=kept_plan != self.plan_digest),
                kept_plan=kept_plan,
                submission=hand_in.seen.work,
                stamps=hand_in.seen.stamps,
                listing=hand_in.seen.listing,
                plan=self.plan_digest,
                software=self.software,
                accepted=old.accepted,
                accepted_for=old.accepted_for,
            )
            counted = Report(student, tuple(kept.get(nb.name, nb) for nb in report.notebooks))
            store.save(self.db, assignment, submission, entry, marked_work, counted)
        if fresh:
            folder.move_in(kept)
        else:
            folder.discard_draft()

    def _write_fault(self, hand_in: HandIn, reason: str) -> None:
        assignment, student = self.plan.assignment, hand_in.job.student
        with transaction(self.db):
            entry, work, report = store.load(self.db, assignment, student)
            entry = structs.replace(
                entry, submission=hand_in.seen.work, listing="", faults=(reason,)
            )
            store.save(self.db, assignment, self.grades.submission(student), entry, work, report)


def _to_keep(report: Report, earlier: dict[str, NotebookReport]) -> dict[str, NotebookReport]:
    """Earlier graded notebooks that stay, because nothing usable has come to replace them."""
    usable = any(nb.state == "graded" for nb in report.notebooks)
    replaced = ("graded", "absent") if usable else ("graded",)
    return {
        nb.name: earlier[nb.name]
        for nb in report.notebooks
        if nb.name in earlier and nb.state not in replaced
    }


def _entry(
    report: Report, kept: dict[str, NotebookReport], replaced: list[archive.Place], outdated: bool
) -> store.Entry:
    """Sort what the report says into faults, unreadable notebooks, flags and notes."""
    graded = tuple(nb.name for nb in report.notebooks if nb.state == "graded")
    faults, unreadable, flags, notes = [], [], [], []
    for nb in report.notebooks:
        if nb.state == "fault":
            faults.append(nb.reason)
        elif nb.name in kept:
            flags.append(f"{nb.reason} The earlier graded {nb.name} is kept.")
            if outdated:
                flags.append(
                    f"The assignment has changed since, and {nb.name} could not be regraded "
                    "from autograded/."
                )
        elif nb.state == "absent" and (graded or kept):
            flags.append(f"{nb.reason} It earns nothing.")
        elif nb.state != "graded":
            unreadable.append(nb.reason)
        flags += [f"{nb.name}: {flag}" for flag in nb.flags]
        flags += [
            f"{nb.name}: {verdict.answer} calls {verdict.shortcut}, which it was to reimplement."
            for grade in nb.grades
            if (verdict := grade.verdict) and verdict.shortcut
        ]
        notes += [f"{nb.name}: {note}" for note in (*nb.repairs, *nb.stops)]
    flags += [
        f"{notebook}: the mark for {grade_id} does not count, as that question is gone; "
        "if it was renamed, enter the mark again."
        for notebook, grade_id in replaced
    ]
    return store.Entry(
        lacking={nb.name: nb.lacking for nb in report.notebooks if nb.lacking},
        graded=graded,
        sizes={nb.name: len(nb.ipynb) for nb in report.notebooks if nb.state == "graded"},
        kept=tuple(kept),
        faults=tuple(dict.fromkeys(faults)),
        unreadable=tuple(dict.fromkeys(unreadable)),
        flags=tuple(flags),
        notes=tuple(notes),
    )
