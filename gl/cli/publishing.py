"""Commands that hand an assignment out."""

import csv
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import click

from gl.cli.terminal import unconfined
from gl.errors import Refusal, short_list

_PATH = click.Path(path_type=Path)


@click.command()
@click.argument("assignment")
@click.option("--check", is_flag=True, help="Write nothing; exit with 1 if release/ is stale.")
@click.option("--zip", "archive", type=_PATH, metavar="FILE", help="Also write a hand-out zip.")
@click.option(
    "--solutions",
    is_flag=True,
    help="Make the executed worked solutions instead, in solution/ or in the zip.",
)
def release(assignment: str, check: bool, archive: Path | None, solutions: bool) -> int:
    """Write the students' version to release/, unless a secret would get out."""
    from gl.assignment import bundle, config, plan
    from gl.files import replace_folder
    from gl.staff import handout
    from gl.staff import release as releases
    from gl.staff import solutions as worked

    if check and (archive or solutions):
        raise Refusal("--check writes nothing, so leave out --zip and --solutions.")
    course = config.load()
    assignment = course.require(assignment)
    if archive:
        bundle.require_zip_place(course, archive)
    files = releases.make(course, assignment)
    folder = course.folder("solution" if solutions else "release", assignment)
    if check:
        stale = releases.stale(course, assignment, files)
        todo = f"stale ({short_list(stale)}); run `glkit release {assignment}`"
        click.echo(f"{_short(folder)} is {todo if stale else 'up to date'}.")
        return 1 if stale else 0

    errors: list[str] = []
    if solutions:
        files, errors = worked.make(course, assignment)
    packed, notes = handout.pack(course, assignment, files) if archive else ({}, [])
    if not solutions:
        changes = releases.publish(course, assignment, files)
        click.echo(f"Released {assignment} to {_short(folder)}: {short_list(list(files))}.")
        if hidden := [file.path for file in plan.draft(course, assignment).plan.hidden]:
            click.echo(f"Kept back, since only hidden tests use them: {short_list(hidden)}.")
        if changes:
            click.echo("\n".join([*changes, f"Run `glkit grade {assignment}` to regrade."]))
    elif not archive:
        replace_folder(folder, files)
    if archive:
        bundle.write_zip(archive, packed)
    if solutions:
        click.echo(f"Wrote the solutions to {archive or _short(folder)}, for after the deadline.")
    elif archive:
        click.echo(f"Wrote the hand-out {archive}; students start at the guide in it.")
    for error in (*notes, *errors):
        click.echo(error, err=True)
    return 1 if errors else 0


@click.command()
@click.argument("assignment")
@click.option(
    "--zip",
    "archive",
    type=_PATH,
    metavar="FILE",
    help="Where to write it.  [default: ASSIGNMENT-gradescope.zip]",
)
def gradescope(assignment: str, archive: Path | None) -> None:
    """Build the autograder zip to upload to Gradescope."""
    from gl.assignment import bundle, config, plan
    from gl.grading.grader import rehearse_anywhere
    from gl.lms.gradescope.archive import make
    from gl.staff import release as releases

    course = config.load()
    assignment = course.require(assignment)
    archive = archive or Path(f"{assignment}-gradescope.zip")
    bundle.require_zip_place(course, archive)
    made = plan.read(course, assignment)
    if course.folder("release", assignment).is_dir():
        releases.checked_data(course, assignment)  # which `plan.read` does not open
    else:  # students will get what source/ gives
        releases.make(course, assignment)  # what a release would leak, visible results would too
        made = plan.draft(course, assignment)
    bundle.write_zip(archive, make(made, rehearse_anywhere(course, made)))
    every = [cell for nb in made.plan.notebooks for cell in nb.cells]
    automatic = sum(cell.points for cell in every if cell.is_test)
    manual = sum(cell.points for cell in every if cell.is_manual)
    click.echo(
        f"Wrote {archive}. It holds the hidden tests, so give it to Gradescope only.\n"
        f"There, set the autograder's points to {automatic:g} and its memory to 3 GB or more"
        + (f", and enable manual grading for the other {manual:g} points." if manual else ".")
    )


@click.command()
@click.argument("folder", metavar="DIR", type=_PATH)
def init(folder: Path) -> None:
    """Start a new course, with a config and one worked example."""
    from gl.staff.init import EXAMPLE, start

    start(folder)
    click.echo(
        f"Started a course in {folder}. Its source/ holds the answers, so keep it private.\n"
        f"There, open source/{EXAMPLE} in JupyterLab, then run `glkit audit` and "
        f"`glkit release {EXAMPLE}`."
    )


@click.command()
@click.option("--students", type=click.IntRange(3), default=6, show_default=True)
@unconfined
def demo(students: int, unconfined: bool) -> None:
    """Release, grade, return and export a synthetic class in a scratch course."""
    from gl.staff.demo import prepare

    folder = Path(tempfile.mkdtemp(prefix="glkit-demo-"))
    assignment, made = prepare(folder, Path.cwd(), students)
    click.echo(f"{students} synthetic students have handed in {assignment}, in {folder}.")
    _step(folder, "release", assignment)
    _step(folder, "grade", assignment, *["--unconfined"] * unconfined)
    _step(folder, "feedback", assignment)
    sheet = _step(folder, "export", assignment, capture=True)
    (folder / "grades.csv").write_text(sheet, encoding="utf-8")

    rows = {row["student_id"]: row for row in csv.DictReader(sheet.splitlines())}
    for student in made:
        row = rows[student.id]
        slips = "; ".join(f"{key[1]}: {name}" for key, name in student.mistakes.items())
        score = f"{row['score']:>6} / {row['max_score']}"
        click.echo(f"{student.id} {score}  {row['status']:<14} {slips or student.kind}")
    shown = max(made, key=lambda student: len(student.mistakes))
    notebook, _ = next(iter(shown.mistakes))
    page = folder / "feedback" / shown.id / assignment / f"{notebook}.html"
    click.echo("\nWritten answers count once a person has marked them.")
    click.echo(f"Open {page.as_uri()}")


def _step(folder: Path, *arguments: str, capture: bool = False) -> str:
    """Run a command as the instructor would, and show it."""
    click.secho(f"\n$ glkit {' '.join(arguments)}", bold=True)
    command = [sys.executable, "-m", "gl.cli", *arguments]
    alone = os.environ | {"JUPYTER_NO_CONFIG": "1"}  # the user's settings may name real folders
    done = subprocess.run(
        command, cwd=folder, env=alone, stdout=subprocess.PIPE if capture else None
    )
    if done.returncode not in (0, 1):
        raise Refusal(f"The demo stopped at `glkit {arguments[0]}`, for the reason above.")
    return done.stdout.decode() if capture else ""


def _short(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
