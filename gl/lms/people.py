"""Which student of the gradebook a row of a sheet, or a file of a download, belongs to."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass

from msgspec import Struct, structs

from gl.errors import Refusal
from gl.gradebook.people import Student
from gl.lms import names

# The kinds of id that last, the most trusted first. A `moodle` id holds for one assignment only.
LASTING = ("canvas", "id", "login", "number", "email")
PRIVATE = ("canvas", "moodle")  # numbers that mean something only inside the LMS
MADE_UP = "made-up"  # the id that a student was given for want of a real one

Key = tuple[str, str]  # a kind of id, and its value


class ListedPerson(Struct, frozen=True):
    """Someone as a sheet or a download describes them."""

    ids: tuple[Key, ...]
    first: str = ""
    last: str = ""
    section: str | None = None  # None where the sheet has no such column
    group: str | None = None

    @property
    def name(self) -> str:
        return f"{self.first} {self.last}".strip()

    @property
    def keys(self) -> set[Key]:
        return {_key(*key) for key in self.ids}

    @property
    def has_own_id(self) -> bool:
        """Whether one of the ids means something outside the LMS."""
        return any(kind not in PRIVATE for kind, _ in self.ids)

    def id(self, kind: str) -> str:
        return dict(self.ids).get(kind, "")

    def __str__(self) -> str:
        return f"{self.name} ({self.ids[0][1]})".strip() if self.ids else self.name


@dataclass
class Matches:
    found: dict[ListedPerson, str]
    unsure: dict[ListedPerson, list[str]]  # with the students that each may be


class Register:
    """The roster in memory, to look students up by any id or name and to change them."""

    def __init__(self, students: Mapping[str, Student]) -> None:
        self.students = dict(students)
        self.keys: dict[str, set[Key]] = {}
        self.holders: dict[str, set[str]] = defaultdict(set)  # by an id's value
        self.called: dict[str, set[str]] = defaultdict(set)  # by a name's spelling
        for student, row in self.students.items():
            keys = set(row.aliases) or {_key("id", student)}
            own = (("email", row.email), ("canvas", row.lms_user_id))
            self.keys[student] = keys | {_key(kind, value) for kind, value in own if value}
            self._index(student)

    def name(self, student: str) -> str:
        row = self.students[student]
        return f"{row.first_name} {row.last_name}".strip()

    def match(
        self,
        people: Iterable[ListedPerson],
        pinned: Mapping[ListedPerson, str] | None = None,
        taken: Collection[str] = (),
    ) -> Matches:
        """Match by lasting ids, then by weak ones, then by name; never two people to one student.

        A name alone never leads to one of the `taken`. Whoever is not in the result is new.
        """
        matches = Matches(dict(pinned or {}), {})
        left = [person for person in dict.fromkeys(people) if person not in matches.found]
        ways: list[Callable[[ListedPerson], set[str]]] = [
            self._by_id,
            self._by_weak_id,
            lambda person: self._by_name(person).difference(taken),
        ]
        for way in ways:
            claimed = set(matches.found.values())
            options = {person: way(person) for person in left}
            if way is not ways[0]:
                options = {person: found - claimed for person, found in options.items()}
            wanted = Counter(student for found in options.values() for student in found)
            for person, found in options.items():
                if len(found) == 1 and wanted[min(found)] == 1 and min(found) not in claimed:
                    matches.found[person] = min(found)
                elif found:
                    matches.unsure[person] = sorted(found)
            left = [person for person in left if not options[person]]
        return matches

    def find(self, typed: str) -> str:
        """The student whom an instructor means by an id, an email address or a name."""
        if typed in self.students:
            return typed
        found = self.holders[names.comparable(typed)] or self._by_name(ListedPerson((), last=typed))
        if len(found) == 1:
            return min(found)
        if found:
            raise Refusal(f"{typed!r} could be {' or '.join(sorted(found))}; give the id.")
        raise Refusal(f"No student is known as {typed!r}; add them with `glkit roster FILE`.")

    def add(self, person: ListedPerson) -> str:
        student, made_up = self.free_id(person), person.ids and not person.has_own_id
        self.students[student] = Student(id=student)
        self.keys[student] = {_key(MADE_UP, student)} if made_up else set()
        self.learn(student, person)
        return student

    def free_id(self, person: ListedPerson) -> str:
        """The best id that `person` offers and no student has."""
        slug = "-".join(names.words(person.name))[:30]
        key = person.id("canvas") or person.id("moodle")
        offers = [
            *map(person.id, ("id", "login", "number")),
            person.id("email").partition("@")[0].lower(),
            f"{slug or 'participant'}-{key}" if key else slug,
        ]
        base = next(filter(names.is_folder_name, offers), "student")
        student, count = base, 1
        while self._in_use(student):
            count += 1
            student = f"{base}-{count}"
        return student

    def is_stand_in(self, student: str) -> bool:
        return _key(MADE_UP, student) in self.keys[student]

    def rename(self, old: str, new: str) -> None:
        """Give a student another id. The old one still finds them."""
        row, self.keys[new] = self._forget(old)
        self.students[new] = structs.replace(row, id=new)
        self._index(new)

    def remove(self, student: str) -> None:
        self._forget(student)

    def learn(self, student: str, person: ListedPerson, overwrite: bool = False) -> None:
        """Note that `student` is `person`. What is known of them stays unless `overwrite`."""
        for kind, value in person.keys:
            for other in self.holders[value] - {student} if kind in PRIVATE else ():
                self.keys[other].discard((kind, value))
                if kind == "canvas" and self.students[other].lms_user_id == value:
                    self._change(other, lms_user_id="")
        self.keys[student] |= person.keys
        if person.name and (overwrite or not self.name(student)):
            self._change(student, first_name=person.first[:128], last_name=person.last[:128])
        for field, kind in (("email", "email"), ("lms_user_id", "canvas")):
            if person.id(kind) and (overwrite or not getattr(self.students[student], field)):
                self._change(student, **{field: person.id(kind)})
        for field in ("section", "group") if overwrite else ():
            if getattr(person, field) is not None:
                self._change(student, **{field: getattr(person, field)})
        self._index(student)

    def records(self) -> list[Student]:
        """Everyone as they are now, for the gradebook to save."""
        return [
            structs.replace(row, aliases=frozenset(self.keys[student]))
            for student, row in self.students.items()
        ]

    def _change(self, student: str, **fields: str) -> None:
        self.students[student] = structs.replace(self.students[student], **fields)

    def _index(self, student: str) -> None:
        for _, value in (*self.keys[student], _key("id", student)):
            self.holders[value].add(student)
        for spelling in names.spellings(self.name(student)):
            self.called[spelling].add(student)

    def _forget(self, student: str) -> tuple[Student, set[Key]]:
        for _, value in (*self.keys[student], _key("id", student)):
            self.holders[value].discard(student)
        for spelling in names.spellings(self.name(student)):
            self.called[spelling].discard(student)
        return self.students.pop(student), self.keys.pop(student)

    def _in_use(self, student: str) -> bool:
        value = names.comparable(student)
        return any(names.comparable(other) == value for other in self.holders[value])

    def _same(self, person: ListedPerson, student: str) -> bool | None:
        """What the most trusted kind of id that both have says; None if they share no kind."""
        theirs, keys = self.keys[student], person.keys
        # One sheet's id is another's user name or student number.
        general = {value for kind, value in theirs if kind in LASTING[1:]}
        general.add(names.comparable(student))
        for kind in LASTING:
            for key in keys:
                if key[0] != kind:
                    continue
                if key in theirs or (kind != "canvas" and key[1] in general):
                    return True
                if any(other == kind for other, _ in theirs):
                    return False
        return None

    def _holding(self, person: ListedPerson) -> set[str]:
        return {student for _, value in person.keys for student in self.holders[value]}

    def _by_id(self, person: ListedPerson) -> set[str]:
        return {student for student in self._holding(person) if self._same(person, student)}

    def _by_weak_id(self, person: ListedPerson) -> set[str]:
        """A Moodle participant id, or a Canvas id that a plain list gave as the student's id."""
        mine, namesakes = person.keys, self._by_name(person)
        mine |= {("id", value) for kind, value in mine if kind == "canvas"}
        mine |= {("canvas", value) for kind, value in mine if kind == "id"}
        return {
            student
            for student in self._holding(person)
            if mine & self.keys[student]
            and self._same(person, student) is None
            and (student in namesakes or not person.name or not self.name(student))
        }

    def _by_name(self, person: ListedPerson) -> set[str]:
        called = {s for spelling in names.spellings(person.name) for s in self.called[spelling]}
        return {student for student in called if self._same(person, student) is None}


def _key(kind: str, value: str) -> Key:
    # Canvas's anonymous ids differ by letter case alone.
    return kind, value if value.startswith("anon_") else names.comparable(value)
