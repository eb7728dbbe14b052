"""What students were given, as their hand-ins show it. This serves a course without release/."""

import glob
from pathlib import Path

import msgspec
from nbformat import NotebookNode
from nbgrader.utils import is_solution

from gl.assignment.config import Course
from gl.assignment.records import Problem
from gl.assignment.source import Versions

_SAMPLE = 25  # hand-ins


class _Cell(msgspec.Struct):
    source: str | list[str]
    metadata: dict[str, object] = {}


class _Notebook(msgspec.Struct):
    cells: list[_Cell]


def most_have(
    course: Course, assignment: str, problem: Problem, notebooks: list[Versions], data: bytes | None
) -> bool:
    """Whether most students handed in the very cell or file (`data`) that a problem lies in."""
    nb = next((nb for nb in notebooks if nb.path == problem.path), None)
    cell = nb.released.cells[problem.cell] if nb and problem.cell is not None else None
    pattern = glob.escape(str(course.folder("submitted", assignment, "\0"))).replace("\0", "*")
    paths = [Path(folder, problem.path) for folder in sorted(glob.glob(pattern))[:_SAMPLE]]
    largest = course.limits.submission_mb * 2**20
    files = (path for path in paths if path.is_file() and not path.is_symlink())
    contents = (file.read_bytes() for file in files if file.stat().st_size <= largest)
    having = sum(_has_cell(content, cell) if cell else content == data for content in contents)
    return having > len(paths) / 2


def _has_cell(notebook: bytes, cell: NotebookNode) -> bool:
    try:
        cells = msgspec.json.decode(notebook, type=_Notebook).cells
    except (ValueError, RecursionError):
        return False
    # A right answer may equal a scratch copy of the model's, so the kind of cell must agree too.
    return any(
        "".join(own.source).split() == cell.source.split() and _is_answer(own) == is_solution(cell)
        for own in cells
    )


def _is_answer(cell: _Cell) -> bool:
    marks = cell.metadata.get("nbgrader")
    return isinstance(marks, dict) and bool(marks.get("solution"))
