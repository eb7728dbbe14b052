"""What a sheet is (Canvas's, Moodle's, Blackboard's or a plain one) and who is on each row."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from msgspec import Struct

from gl.errors import Refusal
from gl.lms import BLACKBOARD, CANVAS, MOODLE, names, table
from gl.lms.people import ListedPerson
from gl.lms.table import SheetRow

# Headings without case, accents, spaces or punctuation. Of two in one sheet, the earlier counts.
HEADINGS = {
    "id": "id identifier identifiant identificador",
    "login": "username sisloginid loginid login netid userid user benutzername anmeldename "
    "nomdutilisateur nombredeusuario gebruikersnaam",
    "number": "studentid sisuserid idnumber studentnumber studentno sid matrikelnummer matrikelnr "
    "idnummer numerodidentification numeroetudiant numerodeid",
    "canvas": "lmsuserid canvasid canvasuserid",
    "email": "email emailaddress mail emailadresse",
    "first": "firstname givenname forename first vorname prenom nombre voornaam",
    "last": "lastname surname familyname last nachname nomdefamille apellidos apellido achternaam",
    "name": "fullname studentname name student vollstandigername nomcomplet nombrecompleto nom",
    "section": "section sections labsection abschnitt seccion",
    "group": "group groupname team gruppe groupe grupo groep",
    "grade": "grade bewertung note calificacion",
    "maximum": "maximumgrade bestwertung notemaximale calificacionmaxima",
    "scale": "scale",
    "submitted": "lastmodifiedsubmission zuletztgeandertabgabe",
    "status": "status statut estado stato",
    "due": "duedate falligkeitsdatum",
}
_ROLES = {heading: role for role, headings in HEADINGS.items() for heading in headings.split()}
_PARTICIPANT = re.compile(r"(\D+?)\s*(\d+)")
_IDS = ["id", "login", "number", "canvas", "email"]
_TITLE_ROWS = 30
_FOOTERS = ("total", "totals", "sum", "average", "mean", "median", "pointspossible")


class ClassList(Struct, frozen=True):
    file: str
    lms: str  # empty for a plain sheet
    text: table.Text
    delimiter: str
    header: SheetRow
    columns: dict[str, int]  # by the roles in HEADINGS
    entries: tuple[tuple[SheetRow, ListedPerson], ...]
    others: tuple[
        SheetRow, ...
    ]  # below the header, but nobody's: Canvas's Points Possible, a total


def read(path: Path) -> ClassList:
    text = table.read_text(path)
    delimiter, start = _find_header(path.name, text.text)
    header, *body = islice(table.rows(text.text, delimiter), start, None)
    for row in body:
        if row.unclosed or any(row.cells[len(header.cells) :]):
            fault = "an unclosed quote" if row.unclosed else "more cells than there are headings"
            raise Refusal(
                f"Line {row.line} of {path.name} has {fault}; put a value that holds "
                f"{delimiter!r} between double quotes."
            )
    body = [row for row in body if row.cells != header.cells]
    lms, columns = _layout(path.name, header, [row for row in body if not _is_remark(row)])
    people = [(r, None if _is_remark(r) else _person(path.name, lms, columns, r)) for r in body]
    entries = tuple((row, person) for row, person in people if person)
    if not entries:
        raise Refusal(f"{path.name} has headings on line {header.line} but no student below them.")
    others = tuple(row for row, person in people if not person)
    return ClassList(path.name, lms, text, delimiter, header, columns, entries, others)


def _is_remark(row: SheetRow) -> bool:
    """A total, or a rule drawn with punctuation."""
    words = [
        word for cell in row.cells if table.number(cell) is None if (word := names.squash(cell))
    ]
    if not words:
        return not any(map(names.squash, row.cells))
    return len(words) == 1 and words[0] in _FOOTERS


def _find_header(file: str, text: str) -> tuple[str, int]:
    """The delimiter and the row that give the most known headings, below any title rows."""
    best, found = (0, 0), None
    for delimiter in table.DELIMITERS:
        top = list(islice(table.rows(text, delimiter), _TITLE_ROWS))
        for index, row in enumerate(top):
            roles = {_ROLES.get(names.squash(cell)) for cell in row.cells}
            known = len(roles & {*_IDS, "first", "last", "name"})
            below = top[index + 1 : index + 2]
            if not _PARTICIPANT.fullmatch(row[0]) and _moodle_maximum(below) is not None:
                known += 1
            if known and (known, len(row.cells)) > best:
                best, found = (known, len(row.cells)), (delimiter, index)
    if not found:
        raise Refusal(
            f"{file} has no row of headings that names the students; it needs a column "
            "headed id, username, email or name."
        )
    return found


def _layout(file: str, header: SheetRow, body: Sequence[SheetRow]) -> tuple[str, dict[str, int]]:
    headings = [names.squash(cell) for cell in header.cells]
    columns = {}
    for role, known in HEADINGS.items():
        if heading := next((heading for heading in known.split() if heading in headings), None):
            columns[role] = headings.index(heading)
            if headings.count(heading) > 1 and role not in ("status", "due"):
                raise Refusal(f"{file} has two columns headed {header[columns[role]]!r}.")
    if "first" in columns and "last" not in columns and "name" in columns:
        columns["last"] = columns.pop("name")
    full = [row for row in body if sum(map(bool, row.cells)) > 1] or body

    def all_match(column: int | None, pattern: str) -> bool:
        values = [row[column] for row in full if row[column]]
        return bool(values) and all(re.fullmatch(pattern, value) for value in values)

    addresses = [i for i in range(len(headings)) if all_match(i, r"[^\s@]+@[^\s@]+\.\w+")]
    if "email" not in columns and len(addresses) == 1:
        columns["email"] = addresses[0]
    if moodle := _moodle_columns(header, full, columns):
        return MOODLE, moodle
    shortest = {"student", "id", "section"} <= set(headings) and all_match(columns["id"], r"\d+")
    if shortest or {"id", "sisloginid"} <= set(headings):
        columns["canvas"] = columns.pop("id")
        return CANVAS, columns
    if any(re.search(r"\| ?\d+$", cell) for cell in header.cells) or "lastaccess" in headings:
        return BLACKBOARD, columns
    no_ids = not columns.keys() & {"id", "login", "number"}
    if no_ids and "student" in headings and all_match(columns.get("name"), r"[^\s,]+"):
        columns["id"] = columns.pop("name")
    return "", columns


def _moodle_columns(
    header: SheetRow, rows: Sequence[SheetRow], known: dict[str, int]
) -> dict[str, int]:
    """A worksheet's columns, by heading or else by place; empty for any other sheet."""
    # In any language, the headings of the times of hand-in and of marking end in brackets.
    times = [i for i, cell in enumerate(header.cells) if re.search(r"[(（].+[)）]$", cell)]
    if {"id", "grade"} <= known.keys() and known.keys() & {"maximum", "scale"}:
        if not all(_PARTICIPANT.fullmatch(row[known["id"]]) for row in rows if row[known["id"]]):
            return {}
        columns = dict(known)
    elif (maximum := _moodle_maximum(rows)) and times and times[-1] > maximum:
        columns = known | {"id": 0, "grade": maximum - 1, "maximum": maximum}
    else:
        return {}
    # With anonymous marking the second column is the status, which repeats.
    if "email" in columns or len({row[1] for row in rows}) == len(rows):
        columns.setdefault("name", 1)
    if after := [column for column in times if column > columns["grade"]]:
        columns.setdefault("submitted", after[0])
    # A status has parts, as in "Submitted - 2 hours late". Three columns of dates may follow it.
    before_grade = range(columns.get("email", columns.get("name", 0)) + 1, columns["grade"])
    with_parts = [i for i in before_grade if any(" -" in row[i] for row in rows)]
    if before_grade:
        status = columns.setdefault("status", (with_parts or before_grade)[0])
        dates = [row[status + step] for row in rows for step in (1, 2, 3)]
        if status + 3 in before_grade and all(not d or re.search(r"\d{4}", d) for d in dates):
            columns.setdefault("due", status + 2)
    return columns


def _moodle_maximum(rows: Sequence[SheetRow]) -> int | None:
    """Where a worksheet in any language has its maximum: one number all the way down, which
    follows the grade and comes before a yes or no."""
    participants = [_PARTICIPANT.fullmatch(row[0]) for row in rows]
    if not all(participants) or len({match[1] for match in participants if match}) != 1:
        return None
    for column in reversed(range(3, len(rows[0].cells) - 2)):
        if len({row[column] for row in rows}) == 1 and all(
            table.number(row[column])
            and (not row[column - 1] or table.number(row[column - 1]) is not None)
            and re.fullmatch(r"\D+", row[column + 1])
            for row in rows
        ):
            return column
    return None


def _person(file: str, lms: str, columns: dict[str, int], row: SheetRow) -> ListedPerson | None:
    def cell(role: str) -> str:
        # Canvas and spreadsheets keep a value as text by writing ="value".
        value = re.sub(r'^="(.*)"$', r"\1", row[columns.get(role)])
        value = re.sub(r"^(\d+)\.0$", r"\1", unicodedata.normalize("NFC", value))
        return " ".join(re.sub(r"[\x00-\x1f\x7f]", " ", value).split())

    kinds = [kind for kind in _IDS if kind in columns]
    ids = {kind: cell(kind) for kind in kinds if cell(kind).lower() not in ("", "-", "n/a")}
    for value in ids.values():
        if re.fullmatch(r"\d[.,]\d+E\+\d+", value):
            raise Refusal(
                f"On line {row.line} of {file} a spreadsheet has rounded an id to {value}; "
                "download the sheet again, or format that column as text."
            )
    first, last = cell("first"), cell("last")
    if not first and not last:
        first, last = names.split(cell("name"))
    if lms == MOODLE:
        participant = _PARTICIPANT.fullmatch(ids.pop("id", ""))
        ids = {"moodle": participant[2]} | ids if participant else {}
    elif lms == CANVAS and (first, last) == ("Test", "Student"):
        return None
    elif not lms and kinds and kinds[0] in ("login", "number") and kinds[0] in ids:
        ids = {"id": ids.pop(kinds[0])} | ids
    remark = sum(map(bool, row.cells)) == 1 and any(" " in value for value in ids.values())
    if remark or not (ids if kinds else first or last):
        return None
    section, group = (cell(role) if role in columns else None for role in ("section", "group"))
    return ListedPerson(tuple(ids.items()), first, last, section, group)
