"""Decide which student sent each upload, and remember what earlier imports decided."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence

from gl.assignment.config import Course
from gl.errors import Refusal
from gl.files import make_folder
from gl.gradebook import Connection, people
from gl.intake import submitted
from gl.intake.receipt import Receipt, read_receipt
from gl.lms import MOODLE, attempts
from gl.lms.download import LatestUpload
from gl.lms.people import Register


def receipts(course: Course, assignment: str) -> dict[str, Receipt]:
    """By student, for the work that came from an LMS."""
    return {
        student: receipt
        for student in submitted.students(course, assignment)
        if (receipt := read_receipt(course.folder("submitted", assignment, student)))
    }


def identify(
    db: Connection,
    course: Course,
    assignment: str,
    lms: str,
    uploads: Sequence[LatestUpload],
    register: Register,
    given: Mapping[str, str],
) -> tuple[dict[str, str], list[str]]:
    """The student for each upload's key, unless two could have sent it; and notes for a person."""
    held = {
        receipt.key: student
        for student, receipt in receipts(course, assignment).items()
        if receipt.lms == lms and student in register.students
    }
    if unknown := given.keys() - {upload.key for upload in uploads}:
        raise Refusal(f"Nobody in this download has the id {min(unknown)}, given in --match.")
    # An earlier import's choice stands, unless a worksheet now tells more.
    chosen = {u.key: held[u.key] for u in uploads if u.key in held and len(u.person.ids) == 1}
    chosen |= {key: register.find(typed) for key, typed in given.items()}
    for student, count in Counter(chosen.values()).most_common(1):
        if count > 1:
            raise Refusal(f"--match would give {student} the work of two people.")
    matches = register.match(
        (upload.person for upload in uploads),
        pinned={u.person: chosen[u.key] for u in uploads if u.key in chosen},
        taken=set(held.values()),
    )
    had_class, students, added, notes = bool(register.students), {}, [], []
    for upload in uploads:
        person = upload.person
        if person in matches.unsure:
            remedy = "--sheet WORKSHEET or " if lms == MOODLE else ""
            notes.append(
                f"{person} was not imported: it may be {' or '.join(matches.unsure[person])}. "
                f"Import again with {remedy}--match {upload.key}=STUDENT."
            )
        elif person in matches.found:
            students[upload.key] = matches.found[person]
        else:
            students[upload.key] = register.add(person)
            added.append(students[upload.key])
    for key, student in students.items():
        if held.get(key, student) != student:
            notes += _take_back(db, course, assignment, register, held[key], students)
    for upload in uploads:
        if upload.key in students:
            register.learn(students[upload.key], upload.person)
    if added and had_class:
        notes.append(
            f"Not on the roster, and added: {', '.join(added)}. If one of them is on it under "
            "another name, import again with --match ID=STUDENT."
        )
    return students, notes


def _take_back(
    db: Connection,
    course: Course,
    assignment: str,
    register: Register,
    student: str,
    now: Mapping[str, str],
) -> list[str]:
    """An earlier import gave `student` someone else's work."""
    folder = course.folder("submitted", assignment, student)
    kept = attempts.set_aside(folder)
    if people.has_submission(db, student):
        make_folder(folder)  # with no folder at all, the old score would stand
        return [
            f"{student} was graded on work that is someone else's, now in {os.path.relpath(kept)}. "
            f"Manual marks did not move with it; mark the work again."
        ]
    elsewhere = (course.folder("submitted", name, student) for name in course.assignments())
    in_use = student in now.values() or any(map(os.path.lexists, elsewhere))
    if register.is_stand_in(student) and not in_use:
        register.remove(student)
        people.remove(db, student)
    return []
