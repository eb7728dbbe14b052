"""The people of the platform's course: their roles, and which student each one is."""

from collections.abc import Iterable, Mapping
from typing import Any

from gl.errors import Refusal, headcount
from gl.gradebook import Gradebook, links, lti, people
from gl.gradebook.links import Role
from gl.intake import submitted
from gl.lms import Account, names
from gl.lms.lti import Denied
from gl.lms.lti.platform import Platform, PlatformFailure
from gl.lms.people import ListedPerson, Register

_IN_COURSE = "http://purl.imsglobal.org/vocab/lis/v2/membership"
# The first that fits counts, since Canvas calls an assistant an instructor too. Moodle's roster
# uses the short names. A role in the institution, or that of an observer, gives nothing.
_ROLES: dict[Role, set[str]] = {
    "marker": {f"{_IN_COURSE}/Instructor#TeachingAssistant"},
    "instructor": {f"{_IN_COURSE}#Instructor", "Instructor"},
    "student": {f"{_IN_COURSE}#Learner", "Learner"},
}
_IDS = {
    "canvas": "canvas_id",
    "login": "ext_user_username",
    "number": "lis_person_sourcedid",
    "email": "email",
}


class Member(ListedPerson, frozen=True):
    user: str = ""  # the platform's id, which is none of `ids`: Moodle's 7 is not our student 7
    role: Role | None = None


def member(entry: Mapping[str, Any]) -> Member:
    """Someone as the platform's roster describes them."""

    def text(name: str) -> str:
        value = " ".join(str(entry.get(name) or "").split())
        is_variable = value.startswith("$")  # the platform had no value to put in
        return "" if is_variable else "".join(filter(str.isprintable, value))[:128]

    first, last = text("given_name"), text("family_name")
    if not (first or last) and text("name"):
        first, last = names.split(text("name"))
    roles = set(entry["roles"]) if entry.get("status", "Active") == "Active" else set()
    return Member(
        tuple((kind, text(name)) for kind, name in _IDS.items() if text(name)),
        first,
        last,
        user=str(entry["user_id"]),
        role=next((role for role, known in _ROLES.items() if known & roles), None),
    )


def sign_in(book: Gradebook, place: str, arrived: Member) -> links.Person:
    """Who this member is on the site."""
    if arrived.role is None:
        raise Denied("Only the students, teachers and assistants of the course can come in.")
    if arrived.role != "student":
        known_as = arrived.id("email") or arrived.user
        return links.Person(arrived.role, f"{arrived.name:.60} ({known_as:.60})".strip())
    with book.reading() as db:
        student = lti.students(db, place).get(arrived.user)
    student = student or _admit(book, place, [arrived], is_whole=False).get(arrived.user)
    if not student:
        raise Denied(
            "The site is not sure which student of its roster you are. Ask your instructor to "
            "run `glkit lti`, which says how to settle that."
        )
    return links.Person("student", student)


def follow(book: Gradebook, platform: Platform, by_name: bool = False) -> Account:
    """Take in the platform's roster. Nobody is ever removed."""
    place = platform.settings.place
    with book.reading() as db:
        url = lti.addresses(db, place).get(lti.ROSTER)
    if not url:
        return Account("The roster follows once someone has opened the site from the LMS.")
    try:
        listed = {one.user: one for one in map(member, platform.members(url))}
    except (KeyError, TypeError) as error:
        raise PlatformFailure("The LMS's roster has an entry without an id or roles.") from error
    learners = [one for one in listed.values() if one.role == "student"]
    known = _admit(book, place, learners, is_whole=True, by_name=by_name)
    matched = sum(one.user in known for one in learners)
    return Account(f"The LMS has {headcount(len(learners))}, of whom {matched} can sign in.")


def doubts(book: Gradebook, place: str) -> list[str]:
    """A line for each member who waits for the instructor to say who they are."""
    with book.reading() as db:
        return [
            f"{doubt} Settle it with `glkit lti --match {user}=STUDENT`."
            for user, doubt in lti.doubts(db, place).items()
        ]


def settle(book: Gradebook, place: str, user: str, typed: str) -> str:
    """Say which student a user of the platform is. `+ID` makes a new student."""
    with book.writing() as db:
        known = lti.students(db, place)
        if user not in known and user not in lti.doubts(db, place):
            raise Refusal(f"The LMS has sent no user {user!r}; `glkit lti` lists those in doubt.")
        register = _register(book, people.roster(db))
        if typed.startswith("+") and names.is_folder_name(typed[1:]):
            student = register.add(ListedPerson((("id", typed[1:]),)))
        else:
            student = register.find(typed)
        people.save(db, (row for row in register.records() if row.id == student))
        for other, theirs in known.items():
            if (other == user) != (theirs == student):  # someone may be signed in as another
                links.revoke(db, links.Person("student", theirs))
                lti.save_user(db, place, other, doubt=f"The user {other} was {theirs} before.")
        lti.save_user(db, place, user, student)
    return student


def _admit(
    book: Gradebook, place: str, members: Iterable[Member], *, is_whole: bool, by_name: bool = False
) -> dict[str, str]:
    """Match or add the members who are new to us. Returns the student of every known user.

    A match opens a student's work and many can edit their own name, so a name alone counts only
    if the instructor says so.
    """
    with book.writing() as db:
        known = lti.students(db, place)
        if not (new := [one for one in members if one.user not in known]):
            return known
        register, waiting = _register(book, people.roster(db)), lti.doubts(db, place)
        pinned: dict[ListedPerson, str] = {Member((), user=user): s for user, s in known.items()}
        matches = register.match(new, pinned)
        sure = matches if by_name else register.match(new, pinned, set(register.students))
        admitted = set()
        for one in new:
            student = sure.found.get(one)
            if one in matches.unsure and not student:
                doubt = f"{one} may be {' or '.join(matches.unsure[one])}."
            elif one in matches.found and not student:
                doubt = f"{one} has only the name in common with {matches.found[one]}."
            else:  # a launch shows one member, and so cannot settle what the whole roster could not
                doubt = "" if student and is_whole else waiting.get(one.user, "")
            if doubt:
                lti.save_user(db, place, one.user, doubt=doubt)
                continue
            known[one.user] = student = student or register.add(one)
            register.learn(student, one)
            admitted.add(student)
            lti.save_user(db, place, one.user, student)
        people.save(db, (row for row in register.records() if row.id in admitted))
    return known


def _register(book: Gradebook, roster: dict[str, people.Student]) -> Register:
    """With those who have only a folder so far, whose ids a newcomer must not get."""
    course = book.course
    folders = {s for name in course.assignments() for s in submitted.students(course, name)}
    return Register({student: people.Student(student) for student in folders} | roster)
