"""Grade an assignment: find who has changed, hand them to the Grader, store what comes back."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass

from gl.assignment import autotests
from gl.assignment import plan as plans
from gl.assignment.config import Course
from gl.assignment.records import Plan
from gl.gradebook import Gradebook
from gl.gradebook.records import Standing
from gl.gradebook.writer import Writer
from gl.grading.grader import Grader
from gl.grading.pool import Servers
from gl.grading.records import Report
from gl.intake import submitted
from gl.intake.records import Job

Progress = Callable[[Iterable[Report], str, int], Iterable[Report]]


@dataclass(frozen=True)
class BatchResult:
    """What one run of `grade` did."""

    graded: list[str]  # the students whose work was run
    unchanged: list[str]
    changes: list[str]  # to the assignment, since grading began
    moved: dict[str, tuple[float, float]]  # by student, the score before and after
    standings: list[Standing]  # of the chosen students, or else of everyone


def grade(
    course: Course,
    assignment: str,
    *,
    students: Collection[str] = (),
    force: bool = False,
    processes: int | None = None,
    scheduler: str | None = None,
    confined: bool = True,
    started: Servers | None = None,
    progress: Progress = lambda reports, label, total: reports,
) -> BatchResult:
    """Grade what has changed since the last run, for everyone unless `students` are named."""
    plan = current_plan(course, assignment)
    chosen = submitted.choose(course, plan.assignment, students)
    book = Gradebook(course)
    with book.lock():
        chosen = book.counting(plan, chosen)  # a group's work is graded once
        due = chosen if force else book.due(plan, chosen)
        with Grader(
            course, processes=processes, scheduler=scheduler, confined=confined, started=started
        ) as grader:
            if due:
                grader.warm_up(plan)
                grader.rehearse(plan)  # a Refusal leaves the gradebook as it is
            book.remember_scores(plan, chosen)
            changes = book.sync(plan)
            if due:
                _grade_and_store(book, plan, grader, due, progress)
        book.store_penalties(plan)
        standings = book.standings(plan, members=True)
        before = book.recall_scores(plan, chosen)
    asked = set(chosen)
    whole_class = not students and course.dirs.student_id == "*"
    return BatchResult(
        graded=due,
        unchanged=sorted(asked - set(due)),
        changes=changes,
        moved={
            s.student: (before[s.student], s.score)
            for s in standings
            if s.score is not None and before.get(s.student, s.score) != s.score
        },
        standings=[s for s in standings if (s.work_of or s.student) in asked or whole_class],
    )


def current_plan(course: Course, assignment: str) -> Plan:
    """The plan to grade by, with the expected values that AUTOTEST cells were released with."""
    plan = plans.build(course, assignment)
    if any(question.cell.generated for question in plan.questions):
        # After a release by stock nbgrader, only the gradebook has the hidden expected values.
        autotests.record(course, plan.assignment, Gradebook(course).released_tests(plan))
        plan = plans.build(course, assignment)
    return plan


def _grade_and_store(
    book: Gradebook, plan: Plan, grader: Grader, students: list[str], progress: Progress
) -> None:
    in_flight: dict[str, submitted.HandIn] = {}

    def jobs() -> Iterator[Job]:
        # Each folder is read when a worker is ready for it, so memory does not grow with the class.
        for student in students:
            in_flight[student] = submitted.read(book.course, plan, student)
            yield in_flight[student].job

    with book.writer(plan) as writer:
        reports = grader.grade_all(plan, jobs())
        for report in progress(reports, f"Grading {plan.assignment}", len(students)):
            store(grader, writer, in_flight.pop(report.student), report)


def store(grader: Grader, writer: Writer, hand_in: submitted.HandIn, report: Report) -> None:
    """Store one report, after regrading any earlier work that stands in for an unreadable file."""
    if earlier := writer.earlier_work(report):
        writer.write(earlier, grader.grade(writer.plan, earlier.job))
    writer.write(hand_in, report)
