"""Fill one column of the grade sheet that the instructor downloaded, and touch nothing else."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from gl.assignment.config import Course
from gl.errors import Refusal, headcount
from gl.gradebook import Gradebook, schedule
from gl.gradebook.people import roster
from gl.gradebook.records import Standing
from gl.grading import deadlines
from gl.intake import times
from gl.intake.receipt import Receipt
from gl.lms import BLACKBOARD, CANVAS, MOODLE, Account, classlist, names, table, worksheet
from gl.lms.classlist import ClassList
from gl.lms.download import KINDS
from gl.lms.people import ListedPerson, Matches, Register
from gl.lms.senders import receipts
from gl.lms.table import SheetRow

# What Canvas, Blackboard and Moodle's grade export put round an assignment's title.
_DECORATION = re.compile(r"\s*\(\d+\)$|\s*(\[[^\[]*\])?\s*\| ?\d+$|^Assignment: |\s*\(Real\)$")
_CANVAS_TOTAL = re.compile(r"(Current|Final|Override) (Score|Points|Grade)")
_EXCUSED = ("ex", "excused", "exempt")
# Blackboard ends a heading with how the column is shown, as in "[Total Pts: 8 Percentage] |123".
_SHOWN_AS = re.compile(r"\[[^\[\]]*?\d[\d.,]*\s+([^\[\]]*)\] *\|")
_POINTS = "score points punktzahl punkte puntuacion puntaje punteggio pontuacao note"
_NOT_POINTS_HEADING = re.compile(r"\((percent(age)?|letter|%)\)$", re.IGNORECASE)
_NOT_POINTS_CELL = re.compile(r"[\d.,]+ ?%|[A-F][+-]?|(?i:(in)?complete)")


def fill(
    course: Course,
    assignment: str,
    path: Path,
    standings: Sequence[Standing],
    column: str | None = None,
    scale: bool | None = None,
) -> Account:
    """`scale` says whether to convert the scores, if the sheet has another maximum."""
    assignment = course.require(assignment)
    sheet = classlist.read(path)
    index = _column(sheet, assignment, column)
    _require_points(sheet, index)
    factor = _factor(sheet, index, standings, scale)
    imported = receipts(course, assignment)
    matches = _match(course, imported, sheet)
    by_student = {standing.student: standing for standing in standings}
    comma = _uses_decimal_comma(sheet, index)
    changes, notes, replaced = [], [], []
    for row, person in sheet.entries:
        standing, old = by_student.get(matches.found.get(person, "")), row[index]
        if standing and standing.score is not None and standing.status == "graded":
            if old.lower() in _EXCUSED:
                why = "the sheet has them excused"
            elif _is_news(course, assignment, sheet, row, imported, standing):
                why = "it shows a draft or a new deadline; import again with this sheet as --sheet"
            else:
                score = f"{standing.score * factor:.2f}".rstrip("0").rstrip(".")
                changes.append((row, index, score.replace(".", ",") if comma else score))
                if table.number(old) not in (None, float(score)):
                    replaced.append(f"{standing.student} ({old} to {changes[-1][2]})")
                continue
        elif standing:
            why = f"{standing.student} is {standing.status}. {standing.reason}"
        elif person in matches.unsure:
            why = f"it may be {' or '.join(matches.unsure[person])}"
        else:
            why = "no such student handed anything in or is on the roster"
        stays = f"keeps {old!r}" if old else "stays blank"
        notes.append(f"Line {row.line}, {person}, {stays}: {why.rstrip('. ')}.")
    placed = set(matches.found.values())
    notes += [
        f"{standing.student} handed in work but was not found in {sheet.file}."
        for standing in standings
        if standing.status != "missing" and standing.student not in placed
    ]
    summary = (
        f"Filled {sheet.header[index]!r} for {len(changes)} of {headcount(len(sheet.entries))}."
    )
    if replaced:
        summary += f"\nReplaced the sheet's scores of {', '.join(replaced)}."
    return Account(summary, tuple(notes), sheet.text.changed(sheet.delimiter, changes))


def _match(course: Course, imported: dict[str, Receipt], sheet: ClassList) -> Matches:
    """The id under which the work came in is the surest; the roster finds the rest."""
    senders = {
        names.comparable(receipt.key): (student, receipt.name)
        for student, receipt in imported.items()
        if receipt.lms == sheet.lms and not receipt.by_group
    }
    if sheet.lms == MOODLE:
        worksheet.require_own(sheet, set(senders))
    people = [person for _, person in sheet.entries]
    pinned: dict[ListedPerson, str] = {}
    for person in people if senders else ():
        student, name = senders.get(names.comparable(person.id(KINDS[sheet.lms])), ("", ""))
        # Where groups were not set up, the number in Moodle's file names is not a participant's.
        if student and (sheet.lms != MOODLE or names.alike(name, person.name)):
            pinned[person] = student
    if sheet.lms not in KINDS:
        repeated = Counter(person for person in people if not person.ids)
        if twice := [str(person) for person, count in repeated.items() if count > 1]:
            raise Refusal(f"{sheet.file} repeats the name {twice[0]}; add a column of ids.")
    with Gradebook(course).reading() as db:
        register = Register(roster(db))
    return register.match(people, pinned, taken={student for student, _ in senders.values()})


def _column(sheet: ClassList, assignment: str, asked: str | None) -> int:
    if sheet.lms == MOODLE and "maximum" not in sheet.columns:
        raise Refusal(f"{sheet.file} is graded on a scale; set the assignment to points in Moodle.")
    if sheet.lms == MOODLE and not asked:
        return sheet.columns["grade"]
    about_student = {index for role, index in sheet.columns.items() if role != "grade"}
    titles = {
        index: _DECORATION.sub("", heading)
        for index, heading in enumerate(sheet.header.cells)
        if heading
        and index not in about_student
        and not (sheet.lms == CANVAS and _CANVAS_TOTAL.search(heading))
    }
    wanted = names.squash(asked or assignment)
    ways = [
        lambda index: sheet.header[index] == asked,
        lambda index: wanted in map(names.squash, (titles[index], sheet.header[index])),
        lambda index: wanted in _phrases(titles[index]),
        lambda index: (
            not (asked or sheet.lms) and names.squash(titles[index]) in ("grade", "score", "points")
        ),
    ]
    found = next(filter(None, ([index for index in titles if way(index)] for way in ways)), [])
    if len(found) == 1:
        return found[0]
    choices = ", ".join(repr(sheet.header[index]) for index in found or titles)
    raise Refusal(
        f"{sheet.file} has {'more than one' if found else 'no'} column for "
        f"{asked or assignment!r}; "
        + (f"name one with --column: {choices}." if choices else "add it and save the sheet again.")
    )


def _require_points(sheet: ClassList, index: int) -> None:
    """Refuse a column of percentages or letters, where the LMS would misread points."""
    heading = sheet.header[index]
    shown_as = _SHOWN_AS.search(heading)
    if shown_as and names.squash(shown_as[1]) not in ("", *_POINTS.split()):
        raise Refusal(
            f"In {sheet.file}, {heading!r} is shown as {shown_as[1]}, not as a score; set the "
            "column's Primary Display to Score in Blackboard, and download the sheet again."
        )
    cells = (row[index] for row, _ in sheet.entries)
    if _NOT_POINTS_HEADING.search(heading) or any(map(_NOT_POINTS_CELL.fullmatch, cells)):
        raise Refusal(
            f"In {sheet.file}, {heading!r} has percentages or letters; make the column show "
            "points, or name another with --column."
        )


def _is_news(
    course: Course,
    assignment: str,
    sheet: ClassList,
    row: SheetRow,
    imported: dict[str, Receipt],
    standing: Standing,
) -> bool:
    """Whether a Moodle worksheet has a draft, or a later deadline, that the import did not see."""
    receipt = imported.get(standing.work_of or standing.student)
    if sheet.lms != MOODLE or receipt is None:
        return False
    if worksheet.is_draft(sheet, row) and not (receipt.flags or standing.work_of):
        return True
    try:
        clock = worksheet.own_deadline(sheet, row) if standing.penalty else None
    except Refusal:
        return not receipt.flags
    zone = deadlines.read_policy(course.config).zone
    if clock is None:
        return False
    with Gradebook(course).reading() as db:
        known = receipt.deadline or schedule.deadline(db, assignment) or datetime.min
    return max(times.readings(clock, zone)) > known


def _phrases(title: str) -> set[str]:
    words = names.words(title)[:30]
    return {"".join(words[i:j]) for j in range(len(words) + 1) for i in range(j)}


def _maximum(sheet: ClassList, index: int) -> float | None:
    if sheet.lms == MOODLE:
        maxima = (table.number(row[sheet.columns["maximum"]]) for row, _ in sheet.entries)
        return next(filter(None, maxima), None)
    if sheet.lms == BLACKBOARD:
        points = re.search(r"\[[^\[\]\d]*([\d.,]+)[^\[\]]*\] *\|", sheet.header[index])
        return table.number(points[1]) if points else None
    rows = (row for row in sheet.others if "pointspossible" in map(names.squash, row.cells))
    return next((table.number(row[index]) for row in rows), None)


def _factor(
    sheet: ClassList, index: int, standings: Sequence[Standing], scale: bool | None
) -> float:
    ours, theirs = max((s.max_score for s in standings), default=0), _maximum(sheet, index)
    if sheet.lms == MOODLE and scale is None and not theirs:
        raise Refusal(f"{sheet.file} has no readable maximum grade; download it again.")
    if scale and not theirs:
        raise Refusal(f"{sheet.file} gives no maximum for {sheet.header[index]!r} to scale to.")
    if not ours or not theirs or scale is False or math.isclose(ours, theirs, abs_tol=0.005):
        return 1
    if scale is None:
        raise Refusal(
            f"In {sheet.file}, {sheet.header[index]!r} is out of {theirs:g}, but the assignment is "
            f"out of {ours:g}; add --scale to convert the scores, or --no-scale to keep them."
        )
    return theirs / ours


def _uses_decimal_comma(sheet: ClassList, index: int) -> bool:
    """As the sheet writes its numbers, in this column first; else as its delimiter suggests."""
    rows = [*sheet.others, *(row for row, _ in sheet.entries)]
    for cells in ((row[index] for row in rows), (cell for row in rows for cell in row.cells)):
        decimals = (re.fullmatch(r"\d+([.,])(?:\d\d?|\d{4,})", cell) for cell in cells)
        if marks := Counter(match[1] for match in decimals if match):
            return marks[","] > marks["."]
    return sheet.delimiter == ";"
