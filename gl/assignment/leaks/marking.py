"""Secrets that the source does not mark as such, so that nothing takes them out."""

import ast
import re
from collections.abc import Iterator

from nbformat import NotebookNode
from nbgrader.utils import is_grade, is_locked, is_solution, is_task
from rapidfuzz.distance import OSA

from gl.assignment import cells, judged, python, source
from gl.assignment.config import Course
from gl.assignment.leaks.contents import PUBLIC_TAG
from gl.assignment.records import Json, Problem
from gl.assignment.source import Region, Versions
from gl.errors import Refusal

# How otter-grader marks an answer at the end of a line, and a secret cell in its first line.
_OTTER_LINE = re.compile(r"^[^#\n]*[^#\s][ \t]*(# SOLUTION(?: NO PROMPT)?)[ \t]*$", re.M)
_OTTER_CELL = re.compile(r"\s*(#+ ?(?:SOLUTION|HIDDEN(?: TEST)?|Hidden Test ##))[ #]*\n\s*\S")
_OTTER_TEXT = re.compile(r"^(\*\*SOLUTION:?\*\*):?\s*\S", re.M)
_POINTS = re.compile(r"[(\[]\d+(\.\d+)? ?(points?|pts?|marks?)\.?[)\]]", re.I)


def in_source(course: Course, notebooks: list[Versions]) -> list[Problem]:
    """Each mistyped or foreign delimiter, and each answer outside a region."""
    regions = source.regions(course)
    found = []
    for nb in notebooks:
        for index, cell in enumerate(nb.worked.cells):
            where = source.place(nb.name, index, cell)
            for fault in _faults(regions, cell, nb.released.cells[index]):
                found.append(Problem(f"{where} {fault}.", nb.path, index))
        found += _unmarked_answers(nb)
        found += _overridden_answers(nb, source.skip_tag(course))
    return found + list(_unmarked_notebooks(notebooks))


def _faults(regions: tuple[Region, ...], cell: NotebookNode, shown: NotebookNode) -> Iterator[str]:
    for region in regions:
        if fault := region.stray_end(cell.source):
            yield fault
        elif line := _mistyped(region, cell.source):
            yield f"has {line!r}, which hides nothing; write {region.begin}"
    if _answers_outside(regions[0], cell):
        yield "has an empty solution region; move the answer into it"
    if (mark := _otter_mark(cell, shown)) and not _is_public(cell):
        region = regions[1] if "HIDDEN" in mark.upper() else regions[0]
        yield (
            f"has otter-grader's {mark!r}, which hides nothing here; "
            f"put the {region.holds} between {region.begin} and {region.end}"
        )


def _otter_mark(cell: NotebookNode, shown: NotebookNode) -> str:
    is_whole = shown.source == cell.source  # else such a line is the heading of a real region
    if cell.cell_type == "code":
        found = _OTTER_LINE.search(shown.source) or (is_whole and _OTTER_CELL.match(shown.source))
    else:
        found = is_whole and _OTTER_TEXT.search(shown.source)
    return found[1] if found else ""


def _is_public(cell: NotebookNode) -> bool:
    return PUBLIC_TAG in cell.metadata.get("tags", ())


def _unmarked_notebooks(notebooks: list[Versions]) -> Iterator[Problem]:
    """Notebooks with no answer cell and no points, unless they are lectures beside graded ones."""
    plain = [
        nb
        for nb in notebooks
        if not any(is_solution(c) or is_grade(c) or is_task(c) for c in nb.worked.cells)
    ]
    for nb in plain:
        is_lecture = len(plain) < len(notebooks) and not _sets_exercises(nb.worked)
        if not is_lecture and not any(map(_is_public, nb.worked.cells)):
            sentence = (
                f"{nb.path} has no graded cell, so it would be released with any answers in it; "
                f"mark its answers and tests, or tag one cell {PUBLIC_TAG} if it is a lecture."
            )
            yield Problem(sentence, stops_grading=False)


def _sets_exercises(nb: NotebookNode) -> bool:
    """Whether it offers points, or has a cell that tests what another cell defines."""
    defined: set[str] = set()
    for cell in nb.cells:
        if cell.cell_type == "code":
            asserts = any(isinstance(part, ast.Assert) for part in cells.parse(cell.source).body)
            if (asserts and cells.used(cell.source) & defined) or judged.is_judged(cell.source):
                return True
            defined |= cells.defined(cell.source)
        elif _POINTS.search(cell.source):
            return True
    return False


def _mistyped(region: Region, text: str) -> str:
    """A line outside any region that was meant to begin one."""
    begin, end = _spellings(region.begin), _spellings(region.end)
    if region.holds == "rubric":
        begin, end = begin + _spellings("BEGIN RUBRIC"), end + _spellings("END RUBRIC")
    lines = [(line.strip(), "".join(_words(line))) for line in region.split(text)[0]]
    for index, (line, letters) in enumerate(lines[:-1]):
        # Prose such as "Solutions are" is a near miss of the rarer spellings.
        likely = begin if line.isupper() else begin[:1]
        if letters in begin or any(OSA.distance(letters, x) <= len(x) // 6 for x in likely):
            return line
        if letters.startswith(begin) and any(later.startswith(end) for _, later in lines[index:]):
            return line
    return ""


def _words(line: str) -> list[str]:
    return re.findall(r"[^\W_]+", line.upper())


def _spellings(delimiter: str) -> tuple[str, ...]:
    words = _words(delimiter)
    if len(words) < 2:
        return ()
    first, *rest = words
    verbs = [first, {"BEGIN": "START", "END": "STOP"}.get(first, first)]
    return tuple("".join(order) for v in verbs for order in ([v, *rest], [*rest, v], [v, rest[0]]))


def _answers_outside(region: Region, cell: Json) -> bool:
    """Whether a function computes its result although its solution region is empty."""
    if region.begin not in cell["source"] or "".join(region.split(cell["source"])[1]).strip():
        return False
    return any(
        isinstance(node, ast.Return)
        and any(isinstance(part, (ast.Call, ast.BinOp, ast.ListComp)) for part in ast.walk(node))
        for node in ast.walk(cells.parse(cell["source"]))
    )


def _unmarked_answers(nb: Versions) -> Iterator[Problem]:
    """Cells that define what a test examines, but that are not answer cells."""
    answered: set[str] = set()
    given: dict[str, tuple[int, Json]] = {}
    last_answer = -1
    for index, cell in enumerate(nb.worked.cells):
        if cell.cell_type != "code":
            continue
        if is_solution(cell):
            answered |= cells.defined(cell.source)
            last_answer = index
        elif not is_grade(cell):
            given |= dict.fromkeys(cells.defined(cell.source), (index, cell))
        elif cell.metadata.nbgrader.points > 0:
            advice = "make it an answer cell"
            if judged.is_judged(cell.source, (c.source for c in nb.worked.cells[:index])):
                tested = _judged_name(cell.source) - answered
            elif (used := cells.used(cell.source)) & answered:
                continue
            else:
                # A plain test does not say what it examines: suspect what no answer cell follows.
                recent = {n for n, (i, c) in given.items() if i > last_answer and not is_locked(c)}
                tested = used & recent
                advice += ", or lock it if students are meant to have it"
            for name in sorted(tested & given.keys())[:1]:
                sentence = (
                    f"{source.place(nb.name, *given[name])} defines {name}, which "
                    f"{cell.metadata.nbgrader.grade_id} tests, and would be released; {advice}."
                )
                yield Problem(sentence, nb.path, given[name][0])


def _overridden_answers(nb: Versions, skip_tag: str) -> Iterator[Problem]:
    """Ordinary cells that replace all that a test takes from the answer just above them."""
    answered: set[str] = set()
    replaced: dict[str, int] = {}
    for index, cell in enumerate(nb.worked.cells):
        if cell.cell_type != "code":
            continue
        defined, used = cells.defined(cell.source), cells.used(cell.source)
        if is_solution(cell):
            answered, replaced = answered | defined, {}
        elif is_grade(cell):
            tested = (_judged_name(cell.source) or used) & answered
            if tested and tested <= replaced.keys():
                name = min(tested)
                sentence = (
                    f"{source.place(nb.name, replaced[name], {})} replaces the answer's {name}, so "
                    f"{source.grade_id(cell)} would test it and not the student; take it out."
                )
                yield Problem(sentence, nb.path, replaced[name])
        elif (used | python.needed(python.statements(cell.source))) & answered:
            answered |= defined  # computed from the student's work, so still theirs
        elif not is_locked(cell) and skip_tag not in cell.metadata.get("tags", ()):
            replaced |= dict.fromkeys(defined & answered, index)


def _judged_name(test: str) -> set[str]:
    try:
        return {judged.header(test)[0]}
    except Refusal:  # a fault of the test, which the release reports as such
        return set()
