"""The files beside the source notebooks: public as they are, stubbed, or for hidden tests only."""

import fnmatch
import io
import posixpath
from collections.abc import Iterable

from nbformat.v4 import new_code_cell
from nbgrader.preprocessors import ClearSolutions
from nbgrader.utils import is_grade, is_solution

from gl.assignment import imports, mentions, source
from gl.assignment.config import Course
from gl.assignment.records import Files
from gl.assignment.source import Versions
from gl.errors import Refusal

Tests = tuple[tuple[str, str], ...]  # by notebook and grade id
_PROSE = (".md", ".txt", ".rst")


def editable(course: Course, assignment: str) -> list[str]:
    """The files of which the config says that the student's copy counts."""
    listed = course.setting("exclude_overwriting", {}, "Autograde").get(assignment, ())
    return [posixpath.normpath(path) for path in listed]


def stubs(course: Course, notebooks: list[Versions], files: Files) -> Files:
    """The students' version of each imported module that has solution regions."""
    answers = source.regions(course)[0]
    clear = ClearSolutions(config=course.config, enforce_metadata=False)
    used = set().union(*(imports.reached(_code(nb), nb.name, files) for nb in notebooks))
    made = {}
    for path in sorted(path for path in used if answers.begin.encode() in files[path]):
        code = module_text(files[path])
        try:
            answers.split(code)
        except ValueError as error:
            raise Refusal(f"{path}: {error}.") from error
        if fault := answers.stray_end(code):
            raise Refusal(f"{path} {fault}.")
        cell = new_code_cell()
        cell.source = code
        clear.preprocess_cell(cell, {"language": "python"}, 0)
        made[path] = cell.source.encode(errors="surrogateescape")
    return made


def hidden(course: Course, notebooks: list[Versions], files: Files) -> dict[str, Tests]:
    """The files that hidden tests use and nothing else refers to, each with those tests."""
    region = source.regions(course)[1]
    patterns = course.paths("hidden_files")
    listed = {path for pattern in patterns for path in fnmatch.filter(files, pattern)}
    every_test: list[tuple[str, str]] = []
    readers: dict[str, list[tuple[str, str]]] = {}
    for nb in notebooks:
        for cell in nb.worked.cells:
            if cell.cell_type == "code" and is_grade(cell) and not is_solution(cell):
                every_test.append((nb.name, cell.metadata.nbgrader.grade_id))
                for path in (
                    _used(cell.source, nb.name, files) if region.begin in cell.source else ()
                ):
                    readers.setdefault(path, []).append(every_test[-1])
    public = _public(course, notebooks, files) if readers else set()
    secret = sorted((readers.keys() - public) | listed)
    return {path: tuple(readers.get(path, every_test)) for path in secret}


def is_twin(course: Course, path: str, data: bytes, notebooks: Iterable[Versions]) -> bool:
    """Whether a file is a jupytext twin or a backup of a notebook, with its answers."""
    name = posixpath.basename(path).lstrip(".#")
    marks = ["grade_id", *(region.begin for region in source.regions(course))]
    is_namesake = any(name.startswith(f"{posixpath.basename(nb.name)}.") for nb in notebooks)
    return is_namesake and any(mark.encode() in data for mark in marks)


def module_text(data: bytes) -> str:
    """A module's text, in a form that encodes back to the same bytes but for its line ends."""
    return io.TextIOWrapper(io.BytesIO(data), "utf-8", "surrogateescape").read()


def _public(course: Course, notebooks: list[Versions], files: Files) -> set[str]:
    """The files that a student's own run needs, or that they are told of."""
    found: set[str] = set()
    for nb in notebooks:
        for cell in nb.worked.cells:
            shown = source.model_answer(course, cell.source)
            if cell.cell_type == "code":
                found |= _used(shown, nb.name, files)
            else:
                found |= mentions.in_text(shown, files)
    for path in files:
        if posixpath.basename(path).upper().startswith("README") and path.endswith(_PROSE):
            found |= mentions.in_text(imports.text(files[path]), files)
    return found


def _used(code: str, notebook: str, files: Files) -> set[str]:
    """The files that a cell refers to, itself or through the modules that it imports."""
    modules = imports.reached(code, notebook, files)
    texts = [code, *(imports.text(files[path]) for path in modules)]
    return modules.union(*(mentions.in_code(each, files) for each in texts))


def _code(nb: Versions) -> str:
    return "\n".join(cell.source for cell in nb.worked.cells if cell.cell_type == "code")
