"""Find each written answer, so that the marker sees it in its cell."""

import ast
from bisect import bisect_left

from gl.grading.intake import given, python
from gl.grading.intake.draft import Draft
from gl.grading.intake.guide import words
from gl.grading.intake.notebooks import Handed
from gl.grading.intake.pairing import likeness


def settle_written(draft: Draft) -> None:
    guide = draft.guide
    answers = [i for i, c in enumerate(guide.cells) if c.solution and c.cell_type != "code"]
    anchors = draft.anchors() if answers and draft.own() else []
    # A copy of one answer's cell may have been used to answer a later question.
    vacant = {
        near
        for index in answers
        if index not in draft.positions or not _worked(draft, index, draft.positions[index])
        for near in (index - 1, index)
    }
    for index in draft.copies.keys() & answers:
        copies = [
            p for p in draft.copies[index] if draft.is_own(p) or draft.indices.get(p) == index
        ]
        here = [p for p in copies if anchors and (anchors[p] <= index or anchors[p] not in vacant)]
        _merge_copies(draft, index, here)
    blank = [index for index in answers if not _gather(draft, index)]
    strays = [p for p in draft.own() if blank and _is_prose(draft, p) and _length(draft, p) >= 5]
    for index in blank:
        below = bisect_left(strays, index - 1, key=anchors.__getitem__)
        for stray in strays[below : below + 1]:
            draft.flag(
                f"{guide.label(index)} is blank, but the text in {draft.name(stray)} "
                "may be meant for it."
            )


def _length(draft: Draft, position: int) -> int:
    text = draft.cells[position].source
    return len(text.split()) if text.isascii() else len(text) // 3


def _is_prose(draft: Draft, position: int) -> bool:
    cell = draft.cells[position]
    if (
        position in draft.switched_off
        or not cell.source.strip()
        or words(cell.source) in draft.guide.by_words
    ):
        return False
    if cell.cell_type != "code":
        return True
    parts = python.statements(cell.source)
    strings = (isinstance(getattr(p.node, "value", None), ast.Constant) for p in parts)
    return all(strings) and not python.bound(parts) and not cell.source.startswith("%%")


def _worked(draft: Draft, index: int, position: int) -> bool:
    return bool(draft.cells[position].source.strip()) and not draft.unchanged(index, position)


def _merge_copies(draft: Draft, index: int, copies: list[int]) -> None:
    """Put the text of all the cells with this answer's id into the first of them."""
    if copies:
        draft.pair(index, copies[0])
    if len(copies) < 2:
        return
    texts = {words(draft.cells[p].source): p for p in copies[::-1] if _worked(draft, index, p)}
    worked = sorted(texts.values()) or copies[:1]
    label = draft.guide.label(index)
    for a, b in zip(worked, worked[1:], strict=False):
        if b - a > 1 or likeness(draft.cells[a].source, draft.cells[b].source) > 60:
            draft.flag(
                f"{label} has two versions, {draft.name(a)} and {draft.name(b)}; both are shown."
            )
    draft.pair(index, worked[0])
    draft.dropped.update(set(copies) - {worked[0]})
    draft.cells[worked[0]] = _merged([draft.cells[p] for p in worked])
    draft.repair(f"{label} was in {len(copies)} cells, which were made one.")


def _gather(draft: Draft, index: int) -> bool:
    """Collect the answer's text, and say whether there is any."""
    guide, label = draft.guide, draft.guide.label(index)
    position = draft.positions.get(index)
    worked = position is not None and _worked(draft, index, position)
    if position is not None and draft.cells[position].cell_type != "markdown":
        draft.repair(f"{label} was made a Markdown cell again.")
    # A rubric's cell follows its answer, and looks empty to the student.
    after = guide.cells[index + 1 : index + 2]
    rubric = any(c.cell_type != "code" and c.source != c.released for c in after if not c.solution)
    around = [index, *([index + 1] if rubric else []), index - 1]
    for near in around[:1] if worked else around:
        if near not in draft.positions or near != index and guide.cells[near].solution:
            continue
        run = list(draft.own_run(draft.positions[near]))
        found = [p for p in run if _is_prose(draft, p) and not _is_answer_code(draft, p)]
        if worked:
            found = [p for p, q in zip(found, run, strict=False) if p == q]
            found = [p for p in found if draft.cells[p].cell_type == "markdown"]
        for stub in (p for p in run if draft.unchanged(index, p)):
            draft.dropped.add(stub)
            draft.repair(f"{draft.name(stub)} held a leftover stub, which was taken out.")
        cells = [draft.cells[p] for p in found]
        typed_in = near != index and guide.cells[near].cell_type != "code"
        if typed_in and given.only_added_to(draft, near) and given.added(draft, near).strip():
            host = draft.cells[draft.positions[near]]
            text = given.added(draft, near)
            cells.insert(0, Handed(host.number, "markdown", text, attachments=host.attachments))
            draft.edit(draft.positions[near], source=guide.cells[near].released)
        if cells:
            draft.dropped.update(found)
            mine = [draft.cells[position]] if worked and position is not None else []
            draft.recovered[index] = _merged(mine + cells)
            verb = "continued in" if worked else "was taken from"
            draft.repair(f"{label} {verb} cell {cells[0].number}.")
            return True
    return worked


def _is_answer_code(draft: Draft, position: int) -> bool:
    return bool(python.bound(draft.code(position)) & draft.guide.owners.keys())


def _merged(cells: list[Handed]) -> Handed:
    text = "\n\n".join({words(cell.source): cell.source for cell in cells}.values())
    attachments = {name: data for cell in cells for name, data in cell.attachments.items()}
    return Handed(cells[0].number, "markdown", text, attachments=attachments)
