"""Choose an assignment's groups from the roster, and read what a download says about them."""

import re
from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from gl.assignment.config import Course
from gl.errors import Refusal, short_list
from gl.gradebook import Gradebook, people, teams
from gl.gradebook.teams import Groups
from gl.lms import Account, names, worksheet
from gl.lms.classlist import ClassList
from gl.lms.download import LatestUpload, moodle_prefix
from gl.lms.people import ListedPerson, Register

_NO_GROUP = re.compile("|0|na|none|nogroup|solo|tbd|defaultgroup|standardgruppe|notamember.*")


def choose(course: Course, assignment: str, clear: bool = False) -> Account:
    """Have the assignment done in the groups that the roster has now, or else singly again."""
    assignment, book = course.require(assignment), Gradebook(course)
    with book.lock(), book.writing() as db:
        roster = people.roster(db)
        chosen = {} if clear else _on_roster(roster)
        if not (chosen or clear):
            raise Refusal(
                "The roster has no groups; read a list with a column headed group with "
                "`glkit roster FILE`."
            )
        teams.set_groups(db, assignment, chosen)
    if clear:
        return Account(f"Each student does {assignment} alone; run `glkit grade {assignment}`.")
    lines = [f"Any member hands {assignment} in for the whole group:"]
    lines += [f"  {name}: {', '.join(members)}" for name, members in sorted(chosen.items())]
    if alone := sorted(roster.keys() - set().union(*chosen.values())):
        lines.append(f"Alone: {short_list(alone)}.")
    notes = [
        f"Group {name} has members in several sections; if those are separate groups, give each a "
        "name of its own and repeat `glkit roster` and this command."
        for name, members in chosen.items()
        if len({roster[member].section for member in members} - {""}) > 1
    ]
    return Account("\n".join(lines), tuple(notes))


def _on_roster(roster: dict[str, people.Student]) -> Groups:
    spelt: dict[str, str] = {}
    chosen = defaultdict(list)
    for _, student in sorted(roster.items()):
        if not _NO_GROUP.fullmatch(names.squash(student.group)):
            name = spelt.setdefault(names.comparable(student.group), student.group)
            chosen[name].append(student.id)
    return dict(chosen)


def to_members(
    uploads: Sequence[LatestUpload], groups: Groups, listed: dict[str, ListedPerson]
) -> tuple[list[LatestUpload], dict[str, str]]:
    """Give each upload that is named after a group to its first member, and say who that is.

    `listed` has the students who are in Moodle's worksheet.
    """
    by_name = defaultdict(list)
    for name, members in groups.items():
        by_name[names.squash(name)].append(members)
    found, senders = [], {}
    for upload in uploads:
        called = {names.squash(upload.person.name), names.squash(upload.person.id("login"))}
        fitting = [members for name in called for members in by_name.get(name, ())]
        if len(fitting) == 1:
            sender = senders[upload.key] = fitting[0][0]
            person = listed.get(sender) or ListedPerson((("id", sender),))
            upload = replace(upload, person=person, by_group=True)
        elif group := next((g for g in groups if upload.person.name.startswith(f"{g}-")), None):
            # An older Moodle has a copy for each member, as in "Team 1-First Last".
            first, last = names.split(upload.person.name.removeprefix(f"{group}-"))
            upload = replace(upload, person=replace(upload.person, first=first, last=last))
        found.append(upload)
    return found, senders


def listed_in(sheet: ClassList, register: Register) -> dict[str, ListedPerson]:
    matches = register.match(person for _, person in sheet.entries)
    return {student: person for person, student in matches.found.items()}


def with_mates(
    uploads: Sequence[LatestUpload],
    groups: Groups,
    listed: dict[str, ListedPerson],
    sheet: ClassList,
) -> list[LatestUpload]:
    """Add what Moodle's worksheet says of a sender's group: its deadline, and where pages go."""
    rows = {person: row for row, person in sheet.entries}
    mates_of: dict[ListedPerson, dict[str, ListedPerson]] = {}
    for members in groups.values():
        mates = {member: listed[member] for member in members if member in listed}
        mates_of |= dict.fromkeys(mates.values(), mates)
    completed = []
    for upload in uploads:
        mates = mates_of.get(upload.person, {})
        deadlines = [upload.deadline]
        for mate in mates.values():
            try:
                deadlines.append(worksheet.own_deadline(sheet, rows[mate]))
            except Refusal as error:
                flag = f"Moodle gives {mate.name} a deadline that cannot be read: {error}"
                upload = replace(upload, flags=(*(upload.flags or ()), flag))
        prefixes = {who: moodle_prefix(mate.name, mate.id("moodle")) for who, mate in mates.items()}
        deadline = max(filter(None, deadlines), default=None)
        completed.append(replace(upload, deadline=deadline, mates=prefixes))
    return completed
