"""Commands that grade and say where students stand."""

import sys
from collections.abc import Collection
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import click

from gl.cli import terminal

if TYPE_CHECKING:
    from gl.assignment.config import Course


@click.command()
@click.argument("assignment")
@click.option("--student", "students", metavar="ID", multiple=True, help="Grade only this student.")
@click.option(
    "--jobs", type=click.IntRange(min=1), metavar="N", help="Cores to use; all by default."
)
@click.option("--force", is_flag=True, help="Also grade what has not changed.")
@click.option("--scheduler", metavar="ADDRESS", help="Grade on this Dask cluster.")
@terminal.unconfined
def grade(
    assignment: str,
    students: tuple[str, ...],
    jobs: int | None,
    force: bool,
    scheduler: str | None,
    unconfined: bool,
) -> int:
    """Grade what has changed in submitted/.

    The results go to autograded/ and the gradebook. Manual marks and comments are kept.
    """
    from gl.grading.head_start import head_start

    is_usual = not (scheduler or unconfined)
    with head_start(Path.cwd(), assignment, force=force) if is_usual else nullcontext() as started:
        from gl.assignment import config
        from gl.staff import batch, summary

        outcome = batch.grade(
            config.load(),
            assignment,
            students=students,
            force=force,
            processes=jobs,
            scheduler=scheduler,
            confined=not unconfined,
            started=started,
            progress=terminal.progress,
        )
    click.echo("\n".join(summary.of_run(outcome)))
    return int(any(map(summary.needs_a_person, outcome.standings)))


@click.command()
@click.argument("assignment")
@click.option("--student", metavar="ID", help="Show only this student, question by question.")
def status(assignment: str, student: str | None) -> int:
    """Show where each student stands, and what to do next."""
    from gl.assignment import config
    from gl.staff import summary
    from gl.staff.standings import standings

    shown = standings(config.load(), assignment)
    if student is None:
        click.echo("\n".join(summary.of_class(shown)))
    else:
        shown = [summary.find(shown, student)]
        click.echo("\n".join(summary.of_student(shown[0])))
    return int(any(map(summary.needs_a_person, shown)))


@click.command()
@click.argument("assignment")
@click.argument("students", metavar="[STUDENT]...", nargs=-1)
@click.option("--question", metavar="ID", help="Instead: all whose notebook lacks this question.")
def accept(assignment: str, students: tuple[str, ...], question: str | None) -> int:
    """Let a flagged student's score stand.

    The decision holds until the student's submission changes.
    """
    from gl.assignment import config, plan
    from gl.gradebook import Gradebook
    from gl.staff import summary

    if bool(students) == bool(question):
        raise click.UsageError("Name either some students, or a question with --question.")
    course = config.load()
    book, made = Gradebook(course), plan.build(course, assignment)
    if question:
        return _show(course, assignment, book.settle_question(made, question, excuse=False))
    everyone = book.standings(made, members=True)
    book.accept(made, [summary.find(everyone, student).student for student in students])
    return _show(course, assignment, students)


@click.command()
@click.argument("assignment")
@click.option("--question", metavar="ID", required=True, help="The grade id of the question.")
def excuse(assignment: str, question: str) -> int:
    """Give a question's points to all whose notebook lacks it."""
    from gl.assignment import config, plan
    from gl.gradebook import Gradebook

    course = config.load()
    made = plan.build(course, assignment)
    return _show(course, assignment, Gradebook(course).settle_question(made, question, excuse=True))


def _show(course: "Course", assignment: str, students: Collection[str]) -> int:
    from gl.staff import summary
    from gl.staff.standings import standings

    shown = [standing for standing in standings(course, assignment) if standing.student in students]
    click.echo("\n".join(summary.of_class(shown)))
    return int(any(map(summary.needs_a_person, shown)))


@click.command()
@click.argument("assignment", required=False)
@click.option(
    "--into",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="SHEET",
    help="Print this grade sheet from the LMS, with the assignment's column filled in.",
)
@click.option("--column", metavar="HEADING", help="The column of SHEET to fill.")
@click.option(
    "--scale/--no-scale", default=None, help="Whether to convert scores to the maximum in SHEET."
)
def export(
    assignment: str | None, into: Path | None, column: str | None, scale: bool | None
) -> int:
    """Print the grades as CSV: of one assignment, or else of the whole term."""
    from gl.assignment import config
    from gl.staff import summary, term
    from gl.staff.export import table
    from gl.staff.standings import standings

    if not into and (column or scale is not None):
        raise click.UsageError("--column and --scale go with --into SHEET.")
    if into and assignment is None:
        raise click.UsageError("--into SHEET needs an ASSIGNMENT.")
    course = config.load()
    if assignment is None:
        sys.stdout.buffer.write(term.table(course).encode())
        return 0
    everyone = standings(course, assignment)
    if not into:
        sys.stdout.buffer.write(table(everyone).encode())
        click.echo(summary.tally(everyone), err=True)
        return 0

    from gl.lms import sheet

    filled = sheet.fill(course, course.require(assignment), into, everyone, column, scale)
    sys.stdout.buffer.write(filled.content)
    click.echo("\n".join((*filled.notes, filled.summary)), err=True)
    return int(bool(filled.notes))
