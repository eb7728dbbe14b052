"""The student's side of a graded notebook: a Piece for each cell, an Answer for each Question."""

import builtins
import mimetypes
import posixpath
import re
from collections.abc import Iterable, Sequence
from urllib.parse import unquote

from gl.assignment.records import Files, Json, Question, SourceNotebook
from gl.files import digest
from gl.grading.execute import STOPPED, Ran
from gl.grading.inert import PICTURES, inert
from gl.intake.outputs import text
from gl.intake.records import Answer, Cell, Piece

_NO_TYPING = "Nobody can type an input() while grading. This is the output as it was handed in:\n"
_ADDRESS = re.compile(r" at 0x[0-9a-f]+(?=>)")  # of an object, and not in a printed sentence
_FRAME = re.compile(r", line (\d{1,6})")


def piece(cell: Cell, ran: Ran | None, files: Files) -> Piece:
    """The student's own text and outputs in a cell. `ran` is None if grading does not run it."""
    origin = cell.origin
    is_own = origin is None or origin.solution
    # The figures that a student saved in the lessons would swell the gradebook.
    ran = ran or Ran(cell.outputs if is_own else ())
    is_test = bool(origin and origin.is_test)
    outputs = ran.public_outputs
    saved = () if is_test else _saved_instead(cell, ran)
    error_differs = _kind_of_error(outputs) != _kind_of_error(ran.outputs)
    markers_need_more = is_test or not outputs or error_differs
    return Piece(
        origin=origin.key if origin else "",
        cell_type=cell.cell_type,
        text=cell.source if is_own else None,
        untouched=is_own and cell.untouched and not cell.attachments,
        attachments=cell.attachments if is_own else {},
        pictures=_linked(cell.source, files) if is_own and cell.cell_type != "code" else {},
        outputs=(*outputs, *saved),
        secret_outputs=(*ran.outputs, *saved) if ran.tainted and markers_need_more else (),
        error=_kind_of_error(ran.outputs if is_test else outputs),
    )


def without_addresses(outputs: Iterable[Json]) -> tuple[Json, ...]:
    """The outputs with `<Legend>` for `<Legend at 0x7f3a>`, which differs from run to run."""

    def steady(output: Json) -> Json:
        if "text" in output:
            return output | {"text": _ADDRESS.sub("", text(output["text"]))}
        if plain := output.get("data", {}).get("text/plain"):
            return output | {"data": output["data"] | {"text/plain": _ADDRESS.sub("", text(plain))}}
        return output

    return tuple(map(steady, outputs))


def _saved_instead(cell: Cell, ran: Ran) -> tuple[Json, ...]:
    """What the student saved in a cell that cannot run here, because it waits for typing."""
    errors = (output for output in ran.public_outputs if output.get("ename") == "EOFError")
    if cell.outputs and any("EOF when reading a line" in each["evalue"] for each in errors):
        return {"output_type": "stream", "name": "stdout", "text": _NO_TYPING}, *cell.outputs
    return ()


def _linked(source: str, files: Files) -> Files:
    """The pictures among `files` that a text cell names."""
    named = unquote(source)
    return {
        path: data
        for path, data in files.items()
        if posixpath.basename(path) in named and mimetypes.guess_type(f"./{path}")[0] in PICTURES
    }


def _kind_of_error(outputs: Sequence[Json]) -> str:
    """Only a name that Python knows, since an answer can name a class after a hidden input."""
    for output in outputs:
        if name := output.get("ename"):
            return name if name == STOPPED or hasattr(builtins, name) else "Exception"
    return ""


def collect(source: SourceNotebook, pieces: Sequence[Piece]) -> dict[str, Answer]:
    """The Answer to each of the notebook's questions, by grade id."""
    positions = {each.origin: position for position, each in enumerate(pieces)}
    asked = {cell.key for q in source.questions for cell in (q.cell, *q.stubs)}
    answers = {}
    for question in source.questions:
        cells = question.stubs or (question.cell,)
        starts = [positions[cell.key] for cell in cells if cell.key in positions]
        shown = [each for start in starts for each in _work_from(pieces, start, asked)]
        # A task may be answered anywhere in the notebook.
        seen = pieces if question.kind == "task" else shown
        answers[question.grade_id] = Answer(tuple(shown), _digest(question, seen))
    return answers


def _work_from(pieces: Sequence[Piece], start: int, asked: set[str]) -> list[Piece]:
    """A cell, the student's own cells below it, and given code that shows what they produce."""
    found = [pieces[start]]
    for each in pieces[start + 1 :]:
        is_given_code = each.cell_type == found[0].cell_type == "code" and each.origin not in asked
        if each.origin and not is_given_code:
            break
        found.append(each)
    return found


def _digest(question: Question, pieces: Sequence[Piece]) -> str:
    """Two digests joined by a dot: of what the student wrote, and of what that produced."""
    own = [each for each in pieces if each.text is not None]
    written = [(lines, each.pictures) for each in own if (lines := _written(each))]
    # A test's score says all that its marker needs to know about the outputs.
    marked = () if question.kind == "test" else pieces
    outputs = without_addresses(output for each in marked for output in each.marker_outputs)
    produced = [
        output.get("data") or output.get("text") or output.get("ename") for output in outputs
    ]
    return f"{digest(written)}.{digest(produced)}"


def _written(own: Piece) -> list[object]:
    """A cell as it is shown, without the spacing that no marker sees."""
    cell = inert({"cell_type": own.cell_type, "source": own.text, "attachments": own.attachments})
    lines = [line.rstrip() for line in text(cell["source"]).splitlines() if line.strip()]
    return [*lines, cell["attachments"]] if cell["attachments"] else [*lines]


def failure(question: Question, answer: Answer, outputs: Sequence[Json]) -> str:
    """How a plain test with these outputs failed: the answer's own error, or else the test's."""
    errors = [output for output in outputs if "ename" in output]
    if not errors:
        return ""
    own = (o for p in answer.pieces if p.text is not None for o in p.marker_outputs if "ename" in o)
    error = next(own, errors[0]) if errors[0]["ename"] == "NameError" else errors[0]
    said = f"{error['ename']}: {error['evalue']:.200}".removesuffix(": ")
    frame = _FRAME.search("\n".join(error["traceback"])) if error is errors[0] else None
    lines = dict(enumerate(question.cell.source.split("\n"), 1))
    line = frame and lines.get(int(frame[1]))
    return f"{said}, at {line.strip():.200}" if line else said
