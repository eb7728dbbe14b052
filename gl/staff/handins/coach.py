"""Practice feedback on attempts: who may have a run, and what it has found so far."""

import logging
import secrets
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import msgspec

from gl.assignment.records import Plan
from gl.files import replace_file
from gl.gradebook import Gradebook, practice
from gl.gradebook.practice import Feedback
from gl.grading.grader import Grader
from gl.grading.practice.records import Finding, PracticeOrder
from gl.grading.practice.run import practise
from gl.intake import submitted, times
from gl.intake.records import Job
from gl.staff.handins.attempts import Attempt
from gl.staff.handins.lanes import Lanes
from gl.staff.handins.terms import Terms, author

DAY = timedelta(days=1)
NONE = "There is no practice feedback on this attempt."
FAILED = "Practice could not run, which is not your fault. Your work is handed in all the same."


class Coach:
    def __init__(self, book: Gradebook, grader: Grader, threads: int, *, local: bool) -> None:
        self.book, self.grader, self.lanes = book, grader, Lanes(threads)
        self._local = local  # a cluster's workers cannot write a journal here
        self._under_way: dict[str, tuple[str, str]] = {}  # the lane, by receipt

    def runs_left(self, terms: Terms) -> int:
        with self.book.reading() as db:
            used = practice.runs_since(db, terms.assignment, terms.members, times.now() - DAY)
        return max(terms.practice - used, 0)

    def start(self, plan: Plan, terms: Terms, attempt: Attempt, notebooks: tuple[str, ...]) -> None:
        def run() -> None:
            try:
                self._run(plan, terms, attempt, notebooks)
            finally:
                del self._under_way[attempt.receipt]
                self._journal(attempt.receipt).unlink(missing_ok=True)

        if terms.practice:
            self._under_way[attempt.receipt] = terms.lane
            self.lanes.add(terms.lane, run)

    def feedback(self, terms: Terms, receipt: str) -> Feedback:
        """What is known by now about an attempt of this student or group."""
        if self._under_way.get(receipt) == terms.lane:
            lines = []
            with suppress(FileNotFoundError):
                lines = self._journal(receipt).read_bytes().split(b"\n")[:-1]
            findings = (msgspec.json.decode(line, type=Finding) for line in lines)
            return Feedback(tuple(findings), done=False)
        with self.book.reading() as db:
            stored = practice.feedback(db, terms.assignment, terms.members, receipt)
        return stored or Feedback(note=NONE)

    def _run(self, plan: Plan, terms: Terms, attempt: Attempt, notebooks: tuple[str, ...]) -> None:
        counts = False
        if not (left := self.runs_left(terms)):
            feedback = Feedback(
                note=f"You have had your {terms.practice} practice runs of the last 24 hours. "
                "Your work is handed in all the same."
            )
        else:
            try:
                rehearsal = self.grader.rehearse(plan)
                counts = True  # from here on the student's code runs, and may be what fails
                job = self._job(plan, terms, attempt)
                order = self._order(plan, terms, attempt, notebooks)
                findings = self.grader.run(plan, practise, job, rehearsal, order)
                feedback = Feedback(tuple(findings), f"Practice runs left today: {left - 1}.")
            except Exception:
                logging.getLogger(__name__).exception("Practice failed for %s", terms.student)
                feedback = Feedback(note=FAILED)
        with self.book.writing() as db:
            run = (terms.student, attempt.receipt, attempt.time)
            practice.save(db, plan.assignment, *run, feedback, counts=counts)

    def _job(self, plan: Plan, terms: Terms, attempt: Attempt) -> Job:
        """The attempt, among the group's other files. A later one may have replaced it by now."""
        course = self.book.course
        around = submitted.read(course, plan, author(course, terms)).job.files
        return Job(terms.student, around | attempt.files)

    def _order(
        self, plan: Plan, terms: Terms, attempt: Attempt, notebooks: tuple[str, ...]
    ) -> PracticeOrder:
        with self.book.reading() as db:
            spent = practice.spent(db, terms.assignment, terms.members)
        journal = self._journal(attempt.receipt)
        replace_file(journal, b"")
        seed = 1000 + secrets.randbelow(1 << 24)  # far from grading's, which tests add to
        calls = self.grader.small_calls(plan, notebooks)
        return PracticeOrder(notebooks, seed, spent, str(journal) if self._local else "", calls)

    def _journal(self, receipt: str) -> Path:
        return self.book.course.root.resolve() / ".glkit" / "practice" / receipt
