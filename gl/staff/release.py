"""release/: made from source/, checked, and only then put in place of the old one."""

import re
from collections.abc import Iterable

from nbgrader.converters import GenerateAssignment

from gl.assignment import autotests, data, leaks, plan, source
from gl.assignment.config import Course
from gl.assignment.records import Files
from gl.errors import Refusal
from gl.files import replace_folder
from gl.gradebook import Gradebook
from gl.grading.grader import rehearse_anywhere

_PYTHON = re.compile(rb'"glkit": \{[^{}]*"python": "3\.(\d+)')


def make(course: Course, assignment: str) -> Files:
    """The files of the release, or a Refusal that lists all that is wrong with it."""
    made = plan.draft(course, assignment)
    return made.blank | checked_data(course, assignment, made.problems)


def checked_data(course: Course, assignment: str, known: Iterable[str] = ()) -> Files:
    """The files of its own data folders. A leak in them, or any `known` problem, is refused."""
    problems = list(known)
    if large := data.own_files(course, assignment):
        found = leaks.in_files(course, source.versions(course, assignment), large)
        problems += [problem.sentence for problem in found]
    if problems:
        listed = "".join(f"\n- {problem}" for problem in problems)
        raise Refusal(f"{assignment} cannot be handed out, and nothing was written:{listed}")
    return large


def stale(course: Course, assignment: str, files: Files) -> list[str]:
    """The files in which release/ differs from `files` in a way that matters to students."""
    old = source.read_files(course.folder("release", assignment), course.dirs.ignore)
    common = old.keys() & files.keys()
    return sorted((old.keys() | files.keys()) - {p for p in common if _is_same(old[p], files[p])})


def publish(course: Course, assignment: str, files: Files, gradebook: bool = True) -> list[str]:
    """Bring release/ and the gradebook in step. Returns what changes for work already graded."""
    draft = plan.draft(course, assignment)
    rehearse_anywhere(course, draft)
    made = draft.plan
    tests = {
        nb.name: {cell.grade_id: cell.source for cell in nb.cells if cell.generated}
        for nb in made.notebooks
    }
    with Gradebook(course).lock():
        changes = Gradebook(course).sync(made) if gradebook else []
        autotests.record(course, assignment, tests)
        replace_folder(course.folder("release", assignment), files, course.file_mode("release"))
        GenerateAssignment(course.dirs, config=course.config).set_permissions(assignment, ".")
    return changes


def _is_same(old: bytes, new: bytes) -> bool:
    """Line ends may differ, and the grader's Python may have become newer than `old` says."""
    stated, now = _PYTHON.search(old), _PYTHON.search(new)
    if stated and now and int(stated[1]) < int(now[1]):
        old = old[: stated.start(1)] + now[1] + old[stated.end(1) :]
    return old.replace(b"\r\n", b"\n") == new.replace(b"\r\n", b"\n")
