"""Published scores wait in the gradebook until the platform has confirmed each of them."""

from collections import defaultdict
from collections.abc import Collection
from datetime import timedelta

import filelock

from gl.assignment import plan as plans
from gl.errors import Refusal, headcount, short_list
from gl.files import digest, make_folder, open_to_group
from gl.gradebook import Gradebook, lti
from gl.gradebook.lti import PublishedScore
from gl.gradebook.records import Standing
from gl.intake import times
from gl.lms import Account
from gl.lms.lti.platform import Outage, Platform, PlatformFailure

FIRST_PAUSE = timedelta(seconds=30)  # it doubles with each failure
LONGEST_PAUSE = timedelta(hours=1)


def queue(book: Gradebook, assignment: str, students: Collection[str]) -> None:
    """Note the final scores of the students whose feedback has just been published."""
    standings = book.standings(plans.build(book.course, assignment), members=True)
    final = {s.student: score for s in standings if s.student in students and (score := _final(s))}
    with book.writing() as db:
        lti.queue(db, assignment, final)


def send(book: Gradebook, platform: Platform, *, patient: bool = False) -> None:
    """Try each waiting score once; if `patient`, only those whose pause is over."""
    path = book.course.root / ".glkit" / "lti-lock"
    make_folder(path.parent)
    try:  # of two senders, the one with the older score could arrive last
        held = filelock.FileLock(path).acquire(timeout=0)
    except filelock.Timeout:
        return
    with held:
        open_to_group(path)
        waiting, _ = _waiting(book, platform.settings.place)
        for score, column, user in sorted(waiting, key=lambda entry: entry[0].failures):
            if not (column and user) or (patient and score.due > times.now()):
                continue
            try:
                _send_one(book, platform, score, column, user)
            except Refusal as refusal:
                pause = min(FIRST_PAUSE * 2 ** min(score.failures, 16), LONGEST_PAUSE)
                with book.writing() as db:
                    lti.postpone(db, score, str(refusal), times.now() + pause)
                if isinstance(refusal, Outage):
                    return


def report(book: Gradebook, place: str) -> Account:
    waiting, confirmed = _waiting(book, place)
    causes = defaultdict(list)
    for score, column, user in waiting:
        if not column:
            cause = "Link the assignment in the LMS, and open that link once."
        elif not user:
            cause = "No user of the LMS is matched to them; see `glkit lti`."
        else:
            cause = score.problem or "They are next in line."
        causes[score.assignment, cause].append(score.student)
    summary = f"Scores that the LMS has confirmed: {confirmed}."
    if waiting:
        summary += f" Waiting: {len(waiting)}. The site keeps trying, and so does `glkit lti`."
    notes = (
        f"{assignment} is not sent for {headcount(len(who))} ({short_list(who)}). {cause}"
        for (assignment, cause), who in causes.items()
    )
    return Account(summary, tuple(notes))


def _send_one(
    book: Gradebook, platform: Platform, score: PublishedScore, column: str, user: str
) -> None:
    plan = plans.build(book.course, score.assignment)
    standing = next(iter(book.standings(plan, score.student)), None)
    if not standing or _final(standing) != (score.score, score.maximum):
        raise PlatformFailure("The score has changed, or is no longer final; publish again.")
    with book.reading() as db:
        handed_in = lti.handed_in(db, score.assignment, standing.work_of or score.student)
    platform.send(column, user, score.score, score.maximum, handed_in)
    with book.writing() as db:
        lti.confirm(db, score, digest((column, user)))


def _waiting(book: Gradebook, place: str) -> tuple[list[tuple[PublishedScore, str, str]], int]:
    """The unconfirmed scores, each with its column and user if known, and the number of others."""
    with book.reading() as db:
        scores, columns = lti.scores(db), lti.addresses(db, place)
        users = {student: user for user, student in lti.students(db, place).items()}
    routed = [(s, columns.get(s.assignment, ""), users.get(s.student, "")) for s in scores]
    waiting = [(s, column, user) for s, column, user in routed if s.sent != digest((column, user))]
    return waiting, len(scores) - len(waiting)


def _final(standing: Standing) -> tuple[float, float] | None:
    """The score and its maximum. A platform cannot scale a score out of 0."""
    if standing.status == "graded" and standing.score is not None and standing.max_score > 0:
        return standing.score, standing.max_score
    return None
