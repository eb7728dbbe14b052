"""One question in a practice run, with its ration of verdicts from the deciding cases."""

from dataclasses import dataclass
from typing import Any

from gl.assignment.records import Question
from gl.checks.verdict import Verdict
from gl.grading.practice.records import RATION, Finding, Spent, without_points
from gl.grading.session import Session

NOT_SHOWN = "It fails on a case that counts towards the grade, which practice does not show."
AT_GRADING = "This is checked only at grading."
AS_BEFORE = "This is the verdict that you had for the same answer; change it to get another."
USED_UP = f"You have had your {RATION} verdicts here, so the rest is checked only at grading."


@dataclass(frozen=True)
class PractisedQuestion:
    """One question of one attempt."""

    question: Question
    session: Session  # it has seen no deciding case
    seconds: float
    text: str  # a digest of the student's cells for it
    spent: Spent

    def finding(self, verdict: Verdict, note: str = "", **more: Any) -> Finding:
        return Finding(*self.question.key, without_points(verdict), note, **more)

    def rationed(self, answer: str, so_far: Verdict) -> Finding | None:
        """What to say instead, if this answer may not meet the deciding cases."""
        if answer in self.spent:
            return self.finding(self.spent[answer], AS_BEFORE)
        return self.finding(so_far, USED_UP, partial=True) if len(self.spent) >= RATION else None

    def decided(self, verdict: Verdict, note: str = "") -> Finding:
        """The finding on code that has met the deciding cases. Only a failure is rationed."""
        if verdict.state != "fails":
            return self.finding(verdict, note)
        return self.finding(verdict, f"{self.count()} {note}".strip(), spends=self.text)

    def count(self) -> str:
        return f"This is verdict {len(self.spent) + 1} of the {RATION} that you can have here."
