"""Add the students of a class list to the gradebook, and bring their details up to date."""

from pathlib import Path

from gl.course.lms import Outcome, classlist, names
from gl.course.lms.people import Key, Person, Register
from gl.errors import Refusal
from gl.grading import store
from gl.grading.config import Course


def enrol(course: Course, path: Path) -> Outcome:
    """Nobody is ever removed, and a student keeps the id that they first got."""
    sheet = classlist.read(path)
    lines = _distinct(sheet)
    with store.lock(course), course.gradebook() as gradebook:
        register = Register(gradebook)
        matches = register.match(lines)
        absent = sorted(register.students.keys() - matches.found.values())
        for person in lines:
            if person in matches.found:
                register.learn(matches.found[person], person, overwrite=True)
            elif person not in matches.unsure:
                register.add(person)
        register.save()
    new = len(lines) - len(matches.found) - len(matches.unsure)
    summary = (
        f"{sheet.file} ({sheet.lms or 'a plain list'}) has {len(lines)} students: "
        f"{new} new, {len(matches.found)} already known."
    )
    if absent:
        summary += f"\nIn the gradebook but not on this list, and kept: {', '.join(absent)}."
    notes = [
        f"Line {lines[person]}, {person}, was left out: it may be {' or '.join(students)}. "
        "Read the LMS's own sheet for their work first, or put the right id on that line."
        for person, students in matches.unsure.items()
    ]
    if not sheet.lms:
        notes += [
            f"Line {row.line} was left out, as it has no id: {' '.join(row.cells).strip()!r}."
            for row in sheet.others
        ]
    return Outcome(summary, tuple(notes))


def _distinct(sheet: classlist.ClassList) -> dict[Person, int]:
    """Each person's line. A row that is merely repeated counts once."""
    lines: dict[Person, int] = {}
    owners: dict[Key, Person] = {}
    for row, person in sheet.entries:
        where = f"Line {row.line} of {sheet.file}"
        if person.id("id") and not names.is_folder_name(person.id("id")):
            raise Refusal(
                f"{where} has the id {person.id('id')!r}, which cannot name a folder; an id has at "
                "most 128 bytes, no leading dot and none of / \\ * ? [."
            )
        if not person.ids and person in lines:
            raise Refusal(f"{where} repeats the name {person}; add a column of ids or emails.")
        for kind, value in person.ids[:1]:
            other = owners.setdefault((kind, names.comparable(value)), person)
            if other != person:
                raise Refusal(f"{where} gives {value!r} to someone other than line {lines[other]}.")
        lines.setdefault(person, row.line)
    return lines
