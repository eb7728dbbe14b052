"""What a practice run is told, and what it finds. All that it finds is safe to show the student."""

from msgspec import Struct, structs

from gl.checks.verdict import Verdict
from gl.grading.explain.records import Table

RATION = 3  # verdicts on a by-hand answer, or failures on an exercise's deciding cases

Spent = dict[str, Verdict]  # the rationed verdicts on one question, by a digest of the answer


class PracticeOrder(Struct, frozen=True):
    notebooks: tuple[str, ...]
    seed: int  # of the fresh cases
    spent: dict[tuple[str, str], Spent] = {}  # by notebook and grade id
    journal: str = ""  # a file that gets each finding as a line of JSON, as soon as it is known
    small_calls: dict[str, Table] = {}  # by notebook, for its plain tests


class Finding(Struct, frozen=True, omit_defaults=True):
    """A verdict on one question, or without a `grade_id` a note about the notebook."""

    notebook: str
    grade_id: str = ""
    verdict: Verdict | None = None
    note: str = ""
    spends: str = ""  # the digest of the answer, if the verdict is taken from the ration
    partial: bool = False  # a pass says little, since the hidden part was not checked


def without_points(verdict: Verdict) -> Verdict:
    results = tuple(structs.replace(result, points=0, margin=None) for result in verdict.results)
    return structs.replace(
        verdict, points=0, score=0, results=results, fingerprint="", practice=True
    )
