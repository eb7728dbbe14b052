"""Moodle's grading worksheet, which alone has addresses, times of hand-in, deadlines and drafts."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime

from msgspec.structs import replace

from gl.errors import Refusal
from gl.lms import MOODLE, names
from gl.lms.classlist import ClassList
from gl.lms.dates import read_clock
from gl.lms.download import LatestUpload
from gl.lms.table import SheetRow

# Moodle's translations explain a draft in brackets, as in "Draft (not submitted)".
_NOT_SUBMITTED = re.compile(
    "[(（]|^(draft|entwurf|brouillon|borrador|bozza|rascunho|wersja robocza|черновик"
    "|reopened|erneut geöffnet|re-?abierto|heropend)",
    re.IGNORECASE,
)


def require_own(sheet: ClassList, participants: set[str]) -> None:
    """Refuse a worksheet of another assignment, where the same students have other ids."""
    if participants and participants.isdisjoint(p.id("moodle") for _, p in sheet.entries):
        raise Refusal(
            f"{sheet.file} has none of the participant ids of this assignment's download; "
            "download the grading worksheet of the same Moodle assignment."
        )


def complete(
    uploads: Sequence[LatestUpload], sheet: ClassList
) -> tuple[list[LatestUpload], list[str]]:
    """The uploads with what the worksheet adds, and notes on what it lacks."""
    if sheet.lms != MOODLE:
        raise Refusal(f"{sheet.file} is not a Moodle grading worksheet.")
    keys = {upload.person.id("moodle") for upload in uploads}
    require_own(sheet, keys)
    entries = {person.id("moodle"): (row, person) for row, person in sheet.entries}
    usual = _usual_state(sheet, (entries[key][0] for key in keys if key in entries))
    completed, notes = [], []
    for upload in uploads:
        row, person = entries.get(upload.person.id("moodle"), (None, upload.person))
        if row is None or not names.alike(person.name, upload.person.name):
            notes.append(f"{upload.person} is not in {sheet.file}, so the time is not known.")
            completed.append(upload)
            continue
        clock, deadline, flags = None, None, []
        if is_draft(sheet, row) or _state(sheet, row) != usual:
            flags.append(f"Moodle has this work as {_state(sheet, row)!r}, not as submitted.")
        try:
            deadline = own_deadline(sheet, row)
        except Refusal as error:
            flags.append(f"Moodle gives a deadline that cannot be read: {error}")
        try:
            clock = read_clock(row[sheet.columns.get("submitted")])
        except Refusal as error:
            notes.append(f"Line {row.line} of {sheet.file}, {person}: {error}")
        notes += [f"Line {row.line} of {sheet.file}, {person}: {flag}" for flag in flags]
        found = replace(upload, person=person, clock=clock, deadline=deadline, flags=tuple(flags))
        completed.append(found)
    return completed, notes


def own_deadline(sheet: ClassList, row: SheetRow) -> datetime | None:
    """A student's extension, or else their due date, in the zone in which Moodle shows times."""
    parts = row[sheet.columns.get("status")].split(" - ")
    # The extension is the last part of a status, and the only one with a year in it.
    for number, part in enumerate(parts):
        if re.search(r"\d{4}", part) and re.search(r"\d[:.h]\d\d", " ".join(parts[number:])):
            return read_clock(" ".join(parts[number:]).rstrip("- "))
    due = row[sheet.columns.get("due")].strip("-")
    return read_clock(due) if due else None


def is_draft(sheet: ClassList, row: SheetRow) -> bool:
    """Whether the student has not pressed Submit, or has been given a new attempt."""
    return bool(_NOT_SUBMITTED.search(_state(sheet, row)))


def _state(sheet: ClassList, row: SheetRow) -> str:
    return row[sheet.columns.get("status")].split(" -")[0].strip()


def _usual_state(sheet: ClassList, rows: Iterable[SheetRow]) -> str:
    """How this language says "Submitted for grading", which most work in a download is."""
    states = Counter(_state(sheet, row) for row in rows if not is_draft(sheet, row))
    return max(states, key=states.__getitem__, default="")
