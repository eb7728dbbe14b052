"""Reading source/, and taking each notebook through nbgrader's own preprocessors."""

import copy
import glob
import logging
import os
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from urllib.parse import unquote

import nbformat
from nbformat import NotebookNode
from nbgrader import nbgraderformat
from nbgrader import preprocessors as steps
from nbgrader.converters import GenerateAssignment
from nbgrader.utils import is_grade, is_solution, is_task
from traitlets.utils.importstring import import_item

from gl.assignment import data
from gl.assignment.config import EXECUTE, Course
from gl.assignment.records import Files, Json
from gl.errors import Refusal

# nbgrader logs the whole offending cell, answer included, before it raises.
_SILENT = logging.Logger(__name__, logging.CRITICAL + 1)
_MEND = "add it, or correct its spelling"


@dataclass(frozen=True)
class Versions:
    """One notebook at three stages of its release, each with the same cells in the same order."""

    name: str
    worked: NotebookNode  # with its header and footer, and only its outputs taken out
    recorded: NotebookNode  # as the gradebook has it: no model answer, but hidden tests and rubrics
    released: NotebookNode
    autotests: dict[str, str]  # the AUTOTEST cells as they were typed, by grade id

    @property
    def path(self) -> str:
        return f"{self.name}.ipynb"

    def is_withheld(self, index: int) -> bool:
        """Whether a text cell held only a rubric. Left in, it would invite students to type."""
        cell = self.released.cells[index]
        is_text = cell.cell_type != "code" and not (is_grade(cell) or is_solution(cell))
        emptied = not cell.source.strip() and bool(self.recorded.cells[index].source.strip())
        return is_text and emptied and not is_task(cell)


@dataclass(frozen=True)
class Region:
    """A kind of secret, and the words on the lines that enclose it."""

    holds: str
    begin: str
    end: str

    def split(self, text: str) -> tuple[list[str], list[str]]:
        """The lines of `text` outside and inside such regions, delimiters apart."""
        outside: list[str] = []
        inside: list[str] = []
        is_open = False
        for line in text.split("\n"):
            if self.begin in line or self.end in line:
                if is_open and self.begin in line:
                    break
                is_open = self.begin in line
            else:
                (inside if is_open else outside).append(line)
        if is_open:
            raise ValueError(f"{self.begin} has no matching {self.end}; {_MEND}")
        return outside, inside

    def stray_end(self, text: str) -> str:
        """What to say of an end that closes no region, unless it only repeats the last one."""
        lines = [line for line in text.split("\n") if line.strip()]
        ends = sum(is_end for is_end, _ in groupby(lines, lambda line: self.end in line))
        is_stray = ends > sum(self.begin in line for line in lines)
        return f"has {self.end} with no matching {self.begin}; {_MEND}" if is_stray else ""


def regions(course: Course) -> tuple[Region, Region, Region]:
    """The delimiters of model answers, hidden tests and rubrics in this course."""

    def region(holds: str, section: str, trait: str, words: str) -> Region:
        begin = course.setting(f"begin_{trait}_delimeter", f"BEGIN {words}", section)
        end = course.setting(f"end_{trait}_delimeter", f"END {words}", section)
        return Region(holds, begin, end)

    return (
        region("model answer", "ClearSolutions", "solution", "SOLUTION"),
        region("hidden test", "ClearHiddenTests", "test", "HIDDEN TESTS"),
        region("rubric", "ClearMarkScheme", "mark_scheme", "MARK SCHEME"),
    )


def paths(course: Course, assignment: str, step: str = "source") -> dict[str, Path]:
    """The assignment's notebooks and other files by name, but for ignored ones and data folders."""
    folder = course.folder(step, assignment)
    linked = data.links(course, assignment)
    return list_files(folder, course.dirs.ignore, without=linked)


def is_notebook(name: str) -> bool:
    return name.endswith(".ipynb") and not any(part.startswith(".") for part in name.split("/"))


def list_files(
    folder: Path, ignore: Collection[str] = (), without: Collection[str] = ()
) -> dict[str, Path]:
    """The files under `folder` by relative name. `ignore` has patterns, and `without` names."""
    files = {}
    for parent, folders, names in os.walk(folder):
        inside = Path(parent).relative_to(folder)
        left_out = {name for pattern in ignore for name in glob.glob(pattern, root_dir=parent)}
        left_out |= {Path(name).name for name in without if Path(name).parent == inside}
        folders[:] = set(folders) - left_out
        for name in set(names) - left_out:
            files[(inside / name).as_posix()] = Path(parent, name)
    return dict(sorted(files.items()))


def read_files(folder: Path, ignore: Collection[str] = ()) -> Files:
    return {name: path.read_bytes() for name, path in list_files(folder, ignore).items()}


def model_answer(course: Course, text: str) -> str:
    """A worked cell as a student with the right answer would have it."""
    answers, *others = regions(course)
    for region in others:
        text = "\n".join(region.split(text)[0])
    lines = text.split("\n")
    return "\n".join(x for x in lines if answers.begin not in x and answers.end not in x)


def skip_tag(course: Course) -> str:
    """The tag of cells that grading does not run."""
    return course.setting("skip_cells_with_tag", "skip-execution", *EXECUTE)


def autotest_delimiter(course: Course) -> str:
    return course.setting("autotest_delimiter", "AUTOTEST", "InstantiateTests")


def grade_id(cell: Json) -> str:
    return cell.get("metadata", {}).get("nbgrader", {}).get("grade_id", "")


def place(name: str, index: int, cell: Json) -> str:
    """How a message points to a cell."""
    return f"{name}.ipynb, cell {index + 1}" + (f" ({grade_id(cell)})" if grade_id(cell) else "")


def versions(course: Course, assignment: str) -> list[Versions]:
    """Do what `nbgrader generate_assignment` does, in memory and without the gradebook."""
    found = paths(course, course.require(assignment))
    return [
        _convert(course, assignment, name.removesuffix(".ipynb"), path)
        for name, path in found.items()
        if is_notebook(name)
    ]


def shared_paths(course: Course) -> dict[tuple[str, str], Path]:
    """The files that settings name from the course's root, by section and setting."""
    defaults = {
        ("IncludeHeaderFooter", "header"): "",
        ("IncludeHeaderFooter", "footer"): "",
        ("InstantiateTests", "autotest_filename"): "autotests.yml",
    }
    named = {key: course.setting(key[1], default, key[0]) for key, default in defaults.items()}
    return {key: course.root / name for key, name in named.items() if name}


def _convert(course: Course, assignment: str, name: str, path: Path) -> Versions:
    nb = read_notebook(path)
    names = {"assignment": assignment, "notebook": name, "student": "."}
    resources = {"metadata": {"name": path.stem, "path": str(path.parent)}, "nbgrader": names}
    generated = (cell for cell in nb.cells if autotest_delimiter(course) in cell.source)
    autotests = {grade_id(cell): cell.source for cell in generated if is_grade(cell)}
    hiding = (steps.SaveCells, steps.ClearHiddenTests, steps.ClearMarkScheme)
    worked = recorded = None
    for step in _preprocessors(course, path.parent):
        if worked is None and isinstance(step, (steps.ClearSolutions, *hiding)):
            _settle_ids(nb)
            _validate(course, name, nb)
            worked = copy.deepcopy(nb)
        if recorded is None and isinstance(step, hiding):
            recorded = copy.deepcopy(nb)
        if isinstance(step, (steps.SaveCells, steps.CheckCellMetadata)):
            continue
        try:
            nb, resources = step(nb, resources)
        except Exception as error:
            where = _culprit(step, name, worked) if worked else f"{name}.ipynb"
            reason = " ".join(str(error).split()).rstrip(".") or type(error).__name__
            raise Refusal(f"{where}: {type(step).__name__} failed: {reason}.") from error
        if isinstance(step, steps.ClearSolutions):
            _calm_stubs(nb)
    if worked is None or recorded is None or len(nb.cells) != len(worked.cells):
        raise Refusal(
            "c.GenerateAssignment.preprocessors must clear solutions and hidden tests, "
            "and add or remove no cell after that."
        )
    _drop_remains(nb, worked)
    for cell in worked.cells:
        cell.pop("outputs", None)  # nothing needs them, and they can be large
    return Versions(name, worked, recorded, nb, autotests)


def _calm_stubs(nb: NotebookNode) -> None:
    """A cell tagged `by-hand` runs as soon as it is reached, so its stub must not raise."""
    for cell in nb.cells:
        if "by-hand" in cell.metadata.get("tags", ()):
            cell.source = cell.source.replace("\nraise NotImplementedError()", "")


def _drop_remains(nb: NotebookNode, worked: NotebookNode) -> None:
    """Take out what nbgrader leaves behind: widgets' saved outputs, pictures of removed text."""
    nb.metadata.pop("widgets", None)
    for cell, before in zip(nb.cells, worked.cells, strict=True):
        if cell.source != before.source:
            drop_unused_attachments(cell)


def drop_unused_attachments(cell: NotebookNode) -> None:
    for name in list(cell.get("attachments", ())):
        if f"attachment:{name}" not in unquote(cell.source):
            del cell.attachments[name]


def _preprocessors(course: Course, folder: Path) -> Iterator[Callable]:
    # nbgrader finds these files by changing directory, which would disturb other threads.
    config = copy.deepcopy(course.config)
    for (section, name), path in shared_paths(course).items():
        if section != "InstantiateTests" or not (folder / path.name).exists():
            config[section][name] = str(path)
    converter = GenerateAssignment(coursedir=course.dirs, config=config, log=_SILENT)
    for entry in converter.preprocessors:
        step = import_item(entry) if isinstance(entry, str) else entry
        yield step(parent=converter, log=_SILENT) if isinstance(step, type) else step


def read_notebook(path: Path) -> NotebookNode:
    # nbformat.read would give a random id to each cell that lacks one.
    try:
        return nbformat.convert(nbformat.reader.reads(path.read_text(encoding="utf-8-sig")), 4)
    except (ValueError, AttributeError, TypeError, nbformat.ValidationError) as error:
        raise Refusal(
            f"{path} is not a readable notebook ({error.__cause__ or error}); "
            "repair it or take it out of the folder."
        ) from error


def _settle_ids(nb: NotebookNode) -> None:
    """Give each cell an id of its own from nbformat 4.5 on, and none before."""
    seen = set()
    for index, cell in enumerate(nb.cells):
        if nb.nbformat_minor < 5:
            cell.pop("id", None)
        elif "id" not in cell or cell.id in seen:
            cell.id = f"unnamed-cell-{index}"
        seen.add(cell.get("id"))


def _validate(course: Course, name: str, nb: NotebookNode) -> None:
    validator, kinds = nbgraderformat.MetadataValidator(), regions(course)
    validator.log = _SILENT
    first: dict[str, int] = {}
    for index, cell in enumerate(nb.cells):
        where = place(name, index, cell)
        try:
            validator.validate_cell(cell)
            for region in kinds:
                region.split(cell.source)
        except nbgraderformat.SchemaTooOldError as error:
            raise Refusal(
                f"{where} has nbgrader metadata in an old schema; "
                f"back it up, then run `nbgrader update {course.dirs.source_directory}`."
            ) from error
        except (
            nbgraderformat.ValidationError,
            nbgraderformat.SchemaTooNewError,
            ValueError,
        ) as error:
            raise Refusal(f"{where}: {str(error).splitlines()[0]}.") from error
        meta = cell.metadata.get("nbgrader", {})
        marked = any(meta.get(flag) for flag in ("grade", "solution", "locked"))
        if marked and first.setdefault(meta["grade_id"], index) != index:
            raise Refusal(
                f"{where} has the same grade id as cell {first[meta['grade_id']] + 1}; "
                "give each its own."
            )


def _culprit(step: Callable, name: str, nb: NotebookNode) -> str:
    """nbgrader's errors name no cell, so find the one on which `step` fails alone."""

    def fails(cells: list[NotebookNode]) -> bool:
        try:
            step(copy.deepcopy(NotebookNode(nb, cells=cells)), {})
        except Exception:
            return True
        return False

    if not fails([]):
        for index, cell in enumerate(nb.cells):
            if fails([cell]):
                return place(name, index, cell)
    return f"{name}.ipynb"
