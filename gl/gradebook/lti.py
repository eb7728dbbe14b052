"""What LTI keeps: the platform's users and addresses, and the scores on their way to it.

A `place` names one course of one platform.
"""

from collections.abc import Mapping
from datetime import datetime

import sqlalchemy as sql
from msgspec import Struct, structs

from gl.gradebook import tables as t
from gl.intake import times

ROSTER = ""  # stands in place of an assignment for the address of the roster


class PublishedScore(Struct, frozen=True):
    """A final score as it was published."""

    assignment: str
    student: str
    score: float
    maximum: float
    due: datetime  # when to try next
    sent: str = ""  # a digest of the column and the user for which the platform confirmed it
    failures: int = 0
    problem: str = ""


def students(db: sql.Connection, place: str) -> dict[str, str]:
    """By user of the platform, the student that they are."""
    users = t.lti_users.join(t.students, t.lti_users.c.student == t.students.c.id)
    rows = db.execute(users.select().where(t.lti_users.c.place == place))
    return {row.user: row.student for row in rows}


def doubts(db: sql.Connection, place: str) -> dict[str, str]:
    """By user of the platform, why they are matched to no student."""
    rows = db.execute(t.lti_users.select().filter_by(place=place, student=None))
    return {row.user: row.doubt for row in rows}


def save_user(
    db: sql.Connection, place: str, user: str, student: str | None = None, doubt: str = ""
) -> None:
    _replace(db, t.lti_users, {"place": place, "user": user}, student=student, doubt=doubt)


def addresses(db: sql.Connection, place: str) -> dict[str, str]:
    """By assignment, its column in the platform's gradebook."""
    rows = db.execute(t.lti_addresses.select().filter_by(place=place))
    return {row.assignment: row.url for row in rows}


def save_address(db: sql.Connection, place: str, assignment: str, url: str) -> None:
    _replace(db, t.lti_addresses, {"place": place, "assignment": assignment}, url=url)


def scores(db: sql.Connection) -> list[PublishedScore]:
    query = t.lti_scores.select().order_by(*t.lti_scores.primary_key)
    return [PublishedScore(**row) for row in db.execute(query).mappings()]


def queue(db: sql.Connection, assignment: str, final: Mapping[str, tuple[float, float]]) -> None:
    """Leave only these scores and maxima. One that is confirmed as it is stays confirmed."""
    sent = {(s.assignment, s.student, s.score, s.maximum): s.sent for s in scores(db)}
    entries = [(assignment, student, *score) for student, score in final.items()]
    rows = [PublishedScore(*entry, times.now(), sent.get(entry, "")) for entry in entries]
    db.execute(t.lti_scores.delete().filter_by(assignment=assignment))
    t.insert(db, t.lti_scores, [structs.asdict(row) for row in rows])


def confirm(db: sql.Connection, score: PublishedScore, sent: str) -> None:
    db.execute(_if_unchanged(score).values(sent=sent, failures=0, problem=""))


def postpone(db: sql.Connection, score: PublishedScore, problem: str, due: datetime) -> None:
    db.execute(_if_unchanged(score).values(failures=score.failures + 1, problem=problem, due=due))


def handed_in(db: sql.Connection, assignment: str, student: str) -> datetime | None:
    query = sql.select(t.submissions.c.timestamp).where(t.submissions_to(assignment, student))
    return db.scalar(query)


def _if_unchanged(score: PublishedScore) -> sql.Update:
    """Another score may have been published while this one was on its way."""
    same = {name: getattr(score, name) for name in ("assignment", "student", "score", "maximum")}
    return t.lti_scores.update().filter_by(**same)


def _replace(db: sql.Connection, table: sql.Table, key: dict[str, str], **values: object) -> None:
    db.execute(table.delete().filter_by(**key))
    t.insert(db, table, [key | values])
