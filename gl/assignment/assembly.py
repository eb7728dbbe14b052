"""From converted notebooks and their files to the records that later stages work from."""

import copy
import math
from contextlib import suppress

import msgspec
import nbformat
from msgspec.structs import replace
from nbformat import NotebookNode
from nbgrader.utils import is_locked

from gl.assignment import bundle, imports, judged, kernel, settings, source, supporting
from gl.assignment.config import Course
from gl.assignment.conversion import Converted
from gl.assignment.records import (
    Assignment,
    Files,
    HiddenFile,
    Plan,
    SourceCell,
    SourceNotebook,
    WorkedCell,
)
from gl.assignment.source import Versions
from gl.errors import Refusal


def assemble(
    course: Course, name: str, notebooks: list[Versions], files: Files, converted: Converted
) -> Assignment:
    """`files` are those beside the notebooks, as the source has them."""
    skip_tag = source.skip_tag(course)
    planned = tuple(_notebook(nb, skip_tag) for nb in notebooks)
    worked = {nb.name: tuple(_worked(course, cell) for cell in nb.worked.cells) for nb in notebooks}
    public = {p: data for p, data in (files | converted.stubs).items() if p not in converted.hidden}
    editable = tuple(dict.fromkeys([*supporting.editable(course, name), *converted.stubs]))
    libraries = {library for nb in planned for library in _imports(nb, worked[nb.name], files)}
    plan = Plan(
        name,
        planned,
        public,
        editable,
        imports.installed(libraries, [*files, *editable]),
        course.limits,
        hidden=tuple(
            HiddenFile(p, files[p], tests) for p, tests in converted.hidden.items() if p in files
        ),
        ignored_stderr=settings.ignored_stderr(course),
    )
    python = kernel.version(course, planned)
    blank = {nb.path: _handed_out(nb, nb.released.cells, python) for nb in notebooks}
    model = {nb.path: _handed_out(nb, _answered(nb, worked[nb.name]), python) for nb in notebooks}
    for path in converted.stubs:
        code = source.model_answer(course, supporting.module_text(files[path]))
        model[path] = code.encode(errors="surrogateescape")
    return Assignment(plan, worked, public | model, blank | public)


def _imports(nb: SourceNotebook, worked: tuple[WorkedCell, ...], files: Files) -> set[str]:
    """What grading imports: in the notebook's cells, and in the course's modules that they use."""
    code = "\n".join(
        full.source for cell, full in zip(nb.cells, worked, strict=True) if cell.is_run
    )
    return imports.libraries(code, nb.name, files)


def _handed_out(nb: Versions, cells: list[NotebookNode], python: str) -> bytes:
    """The notebook's file, which tells `gl.handin` the version of the grader's Python."""
    kept = [cell for index, cell in enumerate(cells) if not nb.is_withheld(index)]
    own = nb.released.metadata.get("glkit", {}) | {"python": python}
    metadata = NotebookNode(nb.released.metadata, glkit=NotebookNode(own))
    return bundle.notebook_bytes(NotebookNode(nb.released, cells=kept, metadata=metadata))


def _answered(nb: Versions, worked: tuple[WorkedCell, ...]) -> list[NotebookNode]:
    cells = copy.deepcopy(nb.released.cells)
    for cell, full in zip(cells, worked, strict=True):
        cell.source = full.answer
        if full.attachments:
            cell.attachments = nbformat.from_dict(full.attachments)
    return cells


def _worked(course: Course, cell: NotebookNode) -> WorkedCell:
    shown = copy.deepcopy(cell)
    shown.source = source.model_answer(course, cell.source)
    source.drop_unused_attachments(shown)
    return WorkedCell(cell.source, shown.source, msgspec.to_builtins(shown.get("attachments", {})))


def _notebook(nb: Versions, skip_tag: str) -> SourceNotebook:
    cells = tuple(_cell(nb, index, skip_tag) for index in range(len(nb.worked.cells)))
    return SourceNotebook(nb.name, cells, msgspec.to_builtins(nb.released.metadata))


def _cell(nb: Versions, index: int, skip_tag: str) -> SourceCell:
    cell, released = nb.recorded.cells[index], nb.released.cells[index]
    meta = cell.metadata.get("nbgrader", {})
    tags = cell.metadata.get("tags", [])
    flags = {flag: bool(meta.get(flag)) for flag in ("solution", "grade", "task")}
    made = SourceCell(
        id=cell.get("id", ""),
        cell_type=cell.cell_type,
        source=cell.source,
        released=released.source,
        metadata=msgspec.to_builtins(cell.metadata),
        attachments=msgspec.to_builtins(released.get("attachments", {})),
        grade_id=meta.get("grade_id", "") if is_locked(cell) or any(flags.values()) else "",
        solution=flags["solution"],
        grade=flags["grade"],
        task=flags["task"],
        locked=is_locked(cell),
        points=float(meta.get("points", 0)) if flags["grade"] or flags["task"] else 0,
        skipped=cell.cell_type == "code" and skip_tag in tags,
        seconds=_seconds(tags, source.place(nb.name, index, cell)),
        generated=source.grade_id(cell) in nb.autotests,
        withheld=nb.is_withheld(index),
    )
    above = (other.source for other in nb.recorded.cells[:index] if other.cell_type == "code")
    return replace(made, judged=made.is_test and judged.is_judged(cell.source, above))


def _seconds(tags: list[str], where: str) -> float | None:
    for tag in tags:
        word, colon, number = tag.partition(":")
        if colon and word.strip().lower() == "seconds":
            with suppress(ValueError):
                if 0 < float(number) < math.inf:
                    return float(number)
            raise Refusal(f"{where} has the tag {tag!r}; write a time limit as seconds:120.")
    return None
