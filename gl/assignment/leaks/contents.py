"""Secrets that are marked in the source, and turn up in the files for students all the same."""

import ast
import json
import re
from collections.abc import Iterator
from urllib.parse import unquote

import nbformat
from nbgrader.preprocessors import ClearSolutions
from nbgrader.utils import is_grade, is_locked, is_solution

from gl.assignment import cells, source, supporting
from gl.assignment.config import Course
from gl.assignment.leaks import copies
from gl.assignment.leaks.copies import Secret, squeeze
from gl.assignment.records import Files, Json, Problem
from gl.assignment.source import Region, Versions

PUBLIC_TAG = "public-copy"
_TAKE_OUT = f"take it out, or tag the cell {PUBLIC_TAG} if students are meant to see it"
_REMOVE = "move it out of the assignment's folder, or add it to c.CourseDirectory.ignore"


def in_files(
    course: Course,
    notebooks: list[Versions],
    files: Files,
    modules: Files | None = None,
    *,
    with_answers: bool = False,
) -> list[Problem]:
    """Secrets of `notebooks`, or of the worked `modules`, that stand in `files`.

    Worked solutions are checked `with_answers`, which they may hold.
    """
    regions = source.regions(course)[1 if with_answers else 0 :]
    secrets = [secret for nb in notebooks for secret in _secrets(course, nb, with_answers)]
    secrets += _module_secrets(regions[0], modules or {})
    own = {nb.path for nb in notebooks}
    for_students = {
        (nb.path, index)
        for nb in notebooks
        for index, cell in enumerate(nb.released.cells)
        if is_solution(cell) or (is_locked(cell) and not is_grade(cell))
    }
    found = [] if with_answers else list(_linked_files(course, notebooks, files))
    for path, data in files.items():
        if path in own:
            advice, places = _TAKE_OUT, list(_notebook_texts(path, data))
        else:
            advice, places = _REMOVE, [(None, *text) for text in copies.texts(path, data)]
        for index, where, text in places:
            if marked := next((region for region in regions if region.begin in text), None):
                sentence = f"{where} holds a {marked.holds} ({marked.begin}); {advice}."
                found.append(Problem(sentence, path, index))
            elif secret := _copied(text, secrets, is_marked=(path, index) in for_students):
                sentence = f"{where} holds the {secret.holds} of {secret.where}; {advice}."
                found.append(Problem(sentence, path, index, secret_of=secret.where))
        if path in own and not with_answers:
            found += _outputs(path, data)
    if any(is_history(path) for path in files):
        sentence = f"A .git folder would hand out the history of the source; {_REMOVE}."
        found.append(Problem(sentence, stops_grading=False))
    return list(dict.fromkeys(found))


def is_history(path: str) -> bool:
    return ".git" in path.split("/")[:-1]


def _copied(text: str, secrets: list[Secret], *, is_marked: bool) -> Secret | None:
    """A cell that `is_marked` for students is no scratch: it may be an example to adapt."""
    if not copies.could_hold_a_copy(text):
        return None
    squeezed = squeeze(text)
    for secret in secrets:
        if secret.is_in(text, squeezed, may_resemble=is_marked and secret.holds == "model answer"):
            return secret
    return None


def _module_secrets(answers: Region, modules: Files) -> Iterator[Secret]:
    for path, data in modules.items():
        shown, hidden = answers.split(supporting.module_text(data))
        lines = copies.telling_lines(hidden, True, squeeze("\n".join(shown)))
        yield Secret(answers.holds, path, lines)


def _hidden(course: Course, cell: Json) -> Iterator[tuple[Region, list[str]]]:
    """The secret lines of a worked cell, kind by kind."""
    for index, region in enumerate(source.regions(course)):
        if region.begin in cell["source"]:
            yield region, region.split(cell["source"])[1]
        elif index == 0 and is_solution(cell):  # with no region, all of the cell is the answer
            yield region, cell["source"].split("\n")


def _secrets(course: Course, nb: Versions, with_answers: bool) -> Iterator[Secret]:
    answers = source.regions(course)[0]
    clear = ClearSolutions(config=course.config)
    stubs = squeeze("".join([*clear.code_stub.values(), clear.text_stub]))
    # What an instructor leaves visible in answer and test cells is public by choice.
    exercises = (cell for cell in nb.worked.cells if is_solution(cell) or is_grade(cell))
    shown = squeeze("\n".join(_visible(course, cell, with_answers) for cell in exercises))
    for index, cell in enumerate(nb.worked.cells):
        is_code = cell.cell_type == "code"
        for region, lines in _hidden(course, cell):
            if region == answers and with_answers:
                continue
            public = squeeze(_visible(course, cell, False)) if region == answers else shown
            telling = copies.telling_lines(lines, is_code, public + stubs)
            whole = _whole(cell.source, telling) if is_code and region == answers else ()
            where = source.place(nb.name, index, cell)
            yield Secret(region.holds, where, telling, whole, _chosen(cell.source) if whole else "")


def _visible(course: Course, cell: Json, with_answers: bool) -> str:
    answers, *others = source.regions(course)
    if not with_answers and is_solution(cell) and answers.begin not in cell["source"]:
        return ""
    text = cell["source"]
    for region in others if with_answers else (answers, *others):
        text = "\n".join(region.split(text)[0])
    return text


def _whole(code: str, telling: tuple[str, ...]) -> tuple[str, ...]:
    """A one-line answer with its `def`, with or without the docstring, or with its name."""
    if len(telling) != 1:
        return ()
    lines = code.split("\n")
    match cells.parse(code).body:
        case [*_, ast.FunctionDef(lineno=start, body=[ast.Expr(ast.Constant(str(doc))), *_])]:
            head = squeeze(lines[start - 1])
            return (head + telling[0], head + squeeze(doc) + telling[0])
        case [*_, ast.FunctionDef(lineno=start)]:
            return (squeeze(lines[start - 1]) + telling[0],)
        case [ast.Assign(), *_]:
            return telling
    return ()


def _chosen(code: str) -> str:
    """The `answer=` of a cell that only picks a value, as for a multiple-choice question."""
    match cells.parse(code).body:
        case [ast.Assign([ast.Name(name)], ast.Constant()), *_]:
            return f"{name}="
    return ""


def _notebook_texts(path: str, data: bytes) -> Iterator[tuple[int | None, str, str]]:
    """The index, the name and the text of each place in a notebook."""
    nb = json.loads(data)
    yield None, f"The metadata of {path}", json.dumps(nb["metadata"], ensure_ascii=False)
    for index, cell in enumerate(nb["cells"]):
        if PUBLIC_TAG in cell["metadata"].get("tags", ()):
            continue
        rest = json.dumps([cell["metadata"], cell.get("outputs")], ensure_ascii=False)
        where = source.place(path.removesuffix(".ipynb"), index, cell)
        yield index, where, "".join(cell["source"]) + "\n" + rest


def _outputs(path: str, data: bytes) -> Iterator[Problem]:
    for index, cell in enumerate(nbformat.from_dict(json.loads(data)).cells):
        if cell.get("outputs") and (is_solution(cell) or is_grade(cell)):
            where = source.place(path.removesuffix(".ipynb"), index, cell)
            sentence = f"{where} keeps what the model answer printed; clear its outputs."
            yield Problem(sentence, stops_grading=False)


def _linked_files(course: Course, notebooks: list[Versions], files: Files) -> Iterator[Problem]:
    """Pictures and documents that only a written answer or a rubric links to."""
    public = unquote("\n".join(cell.source for nb in notebooks for cell in nb.released.cells))
    for nb in notebooks:
        for index, cell in enumerate(nb.worked.cells):
            for region, lines in _hidden(course, cell) if cell.cell_type == "markdown" else ():
                text = unquote("\n".join(lines))
                for path in files:
                    link = rf"(\]\(<?|(src|href)=[\"']?)(\./)?{re.escape(path)}"
                    if path in text and path not in public and re.search(link, text):
                        where = source.place(nb.name, index, cell)
                        sentence = f"{path} is part of the {region.holds} of {where}; {_REMOVE}."
                        yield Problem(sentence, path)
