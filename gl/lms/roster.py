"""Add the students of a class list to the gradebook, and bring their details up to date."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from gl.assignment.config import Course
from gl.errors import Refusal, headcount
from gl.gradebook import Gradebook, autograded, people, renaming
from gl.lms import Account, attempts, classlist, names
from gl.lms.people import Key, ListedPerson, Matches, Register


def enrol(course: Course, path: Path) -> Account:
    """Nobody is ever removed, and only an id that an import made up is replaced."""
    sheet = classlist.read(path)
    lines = _distinct(sheet)
    book = Gradebook(course)
    with book.lock():
        with book.writing() as db:
            register = Register(people.roster(db))
            matches = register.match(lines)
            absent = sorted(register.students.keys() - matches.found.values())
            renamed, moves = _take_in(course, register, lines, matches)
            for old, real in renamed:
                people.rename(db, old, real)
            people.save(db, register.records())
            renaming.note(course, moves)
        book.finish_renaming()
    new = len(lines) - len(matches.found) - len(matches.unsure)
    summary = (
        f"{sheet.file} ({sheet.lms or 'a plain list'}) has {headcount(len(lines))}: "
        f"{new} new, {len(matches.found)} already known."
    )
    if renamed:
        summary += (
            f"\nThe list's ids replace the made-up ones of {headcount(len(renamed))}, "
            f"whose work and grades stay theirs: {' is now '.join(renamed[-1])}"
            f"{', and so on' * (len(renamed) > 1)}."
        )
    if "group" in sheet.columns:
        summary += "\nFor work that is done in its groups, run `glkit groups ASSIGNMENT`."
    if absent:
        summary += f"\nIn the gradebook but not on this list, and kept: {', '.join(absent)}."
    notes = [
        f"Line {lines[person]}, {person}, was left out: it may be {' or '.join(students)}. "
        "Read the LMS's own sheet for their work first, or put the right id on that line."
        for person, students in matches.unsure.items()
    ]
    if not sheet.lms:
        notes += [
            f"Line {row.line} was left out, as it has no id: {' '.join(filter(None, row.cells))!r}."
            for row in sheet.others
        ]
    return Account(summary, tuple(notes))


def _take_in(
    course: Course, register: Register, listed: Iterable[ListedPerson], matches: Matches
) -> tuple[list[tuple[str, str]], dict[str, renaming.Moves]]:
    """Bring the register up to date. Gives each old and new id, and how their folders move."""
    folders, renamed, moves = list(_folders(course)), [], {}
    for person in listed:
        if person in matches.unsure:
            continue
        student = matches.found.get(person) or register.add(person)
        if person.has_own_id and register.is_stand_in(student):
            real = register.free_id(person)
            if (planned := renaming.plan_moves(course, folders, student, real)) is not None:
                register.rename(student, real)
                renamed.append((student, real))
                student, moves[real] = real, planned
        register.learn(student, person, overwrite=True)
    return renamed, moves


def _folders(course: Course) -> Iterator[Path]:
    """Every folder that is named after a student."""
    for name in course.assignments():
        handed_in = course.folder("submitted", name, renaming.ANYONE)
        graded = autograded.Folder(course, name, renaming.ANYONE)
        yield from (attempts.kept_in(handed_in), handed_in, graded.draft, graded.path, graded.attic)
        yield course.folder("feedback", name, renaming.ANYONE)


def _distinct(sheet: classlist.ClassList) -> dict[ListedPerson, int]:
    """Each person's line. A row that is merely repeated counts once."""
    lines: dict[ListedPerson, int] = {}
    owners: dict[Key, ListedPerson] = {}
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
