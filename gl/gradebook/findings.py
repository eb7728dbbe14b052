"""The rules that give a student a status, a reason and a next step. The gravest comes first."""

from dataclasses import dataclass
from datetime import datetime
from shlex import quote
from typing import NamedTuple

from gl.gradebook.records import Status
from gl.gradebook.store import Entry
from gl.intake.submitted import Seen, is_usable


@dataclass(frozen=True)
class Facts:
    """All that a student's status depends on."""

    assignment: str
    student: str
    seen: Seen | None  # what is in submitted/ now
    misplaced: str  # a path in submitted/ that looks like the work, if nothing is seen
    entry: Entry | None  # what glkit last graded
    current: bool  # whether the entry was graded with source/ and the limits as they are now
    timestamp: datetime | None  # as the gradebook has it
    intact: bool  # whether autograded/ holds the graded notebooks, and of this very work
    tested: bool  # whether every test has a score, and the student a folder in autograded/
    unmarked: tuple[str, ...]  # the grade ids without a score
    unconfirmed: tuple[str, ...]  # those with a held mark
    doubt: str  # why the late penalty cannot be known

    @property
    def regrade(self) -> str:
        return f"Run `glkit grade {quote(self.assignment)}`."

    @property
    def accept(self) -> str:
        return f"`glkit accept {quote(self.assignment)} STUDENT`"


class Assessment(NamedTuple):
    status: Status
    reason: str
    next_step: str = ""


def decide(facts: Facts) -> Assessment:
    return _no_score(facts) or _doubtful(facts) or _scored(facts)


def _no_score(facts: Facts) -> Assessment | None:
    entry, seen = facts.entry, facts.seen
    changed = Assessment("not-graded", "The submission changed since it was graded.", facts.regrade)
    if not is_usable(facts.student):
        return Assessment(
            "not-graded", "The folder's name is not valid text.", "Rename the folder."
        )
    has_grades = bool(entry.graded or entry.kept) if entry else facts.tested
    if facts.misplaced and not has_grades:
        return Assessment(
            "not-graded",
            f"{facts.misplaced} looks like the work, but is in the wrong place.",
            f"Put the files in submitted/STUDENT/{facts.assignment}/ and grade again.",
        )
    if not seen and not has_grades:
        return Assessment("missing", "Nothing was handed in.")
    if not entry:
        if not has_grades:
            return Assessment("not-graded", "It has not been graded yet.", facts.regrade)
        return changed if seen and seen.timestamp != facts.timestamp else None
    if seen and seen.work != entry.submission:
        return changed
    if entry.faults:
        return Assessment(
            "not-graded", f"The grader failed: {' '.join(entry.faults)}", facts.regrade
        )
    if unreadable := [reason for reason in entry.unreadable if reason not in entry.waived]:
        or_accept = f" Or count only the rest with {facts.accept}." if has_grades else ""
        return Assessment(
            "not-graded",
            " ".join(unreadable),
            f"Ask for the notebook, put it in submitted/ and grade again.{or_accept}",
        )
    return None


def _doubtful(facts: Facts) -> Assessment | None:
    entry, seen = facts.entry, facts.seen
    stale = ""
    if entry and seen:
        if not facts.current:
            stale = "The assignment or its limits changed since this was graded."
        elif not facts.intact:
            stale = "The graded notebooks in autograded/ were deleted or replaced."
        elif entry.graded and seen.stamps != entry.stamps and seen.timestamp != facts.timestamp:
            stale = "The time of hand-in changed since this was graded."
    elif seen and not facts.intact:
        stale = "nbgrader graded this, but not with the answers and tests that are there now."
    if stale:
        return Assessment("needs-attention", stale, facts.regrade)
    if entry and (flags := [flag for flag in entry.flags if flag not in entry.waived]):
        return Assessment("needs-attention", " ".join(flags), _remedy(facts, entry, flags))
    return Assessment("needs-attention", facts.doubt) if facts.doubt else None


def _remedy(facts: Facts, entry: Entry, flags: list[str]) -> str:
    for notebook, lacking in entry.lacking.items():
        for grade_id, flag in lacking.items():
            if f"{notebook}: {flag}" in flags:
                words = f"{quote(facts.assignment)} --question {quote(grade_id)}"
                return (
                    f"For all who lack the question, give its points with `glkit excuse {words}`, "
                    f"or keep the score with `glkit accept {words}`."
                )
    return f"Put the cause right and grade again, or keep the score with {facts.accept}."


def _scored(facts: Facts) -> Assessment:
    reasons = []
    if facts.unconfirmed:
        names = ", ".join(facts.unconfirmed)
        reasons.append(f"The answer or its points changed after marking: {names}.")
    if unmarked := [name for name in facts.unmarked if name not in facts.unconfirmed]:
        reasons.append(f"To mark: {', '.join(unmarked)}.")
    if reasons:
        todo = "Confirm or change the held marks" if facts.unconfirmed else "Mark the answers"
        step = f"{todo} in `glkit serve`."
        return Assessment("needs-marking", " ".join(reasons), step)
    return Assessment("graded", "The score is final.")
