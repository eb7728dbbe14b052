"""The results of grading: a Report for a submission, and a Rehearsal for the model answers."""

from typing import Literal

from msgspec import Struct

from gl.checks.verdict import Verdict
from gl.grading.explain.records import Explanation
from gl.grading.judging.records import Brief
from gl.grading.sharing.records import Shared
from gl.intake.records import Piece

# What the last value of a plain test says: its points, right or wrong, or nothing.
LastValue = Literal["credit", "truth", "unrelated", "unknown"]


class Grade(Struct, frozen=True, omit_defaults=True):
    """What grading gave one question, before any marker."""

    grade_id: str
    points: float
    score: float | None  # None where a person must mark
    verdict: Verdict | None = None  # of a judged test
    answer: str = ""  # the digest of the Answer
    failure: str = ""  # for staff: how a plain test failed, equal for those who fail alike
    disputed: bool = False  # a plain test gave these points, but not when it ran in the judge
    explanation: Explanation | None = None  # of a failed plain test, for the student


class NotebookReport(Struct, frozen=True, omit_defaults=True):
    """One notebook's result. A `fault` is the grader's own: it is never cached and never a zero."""

    name: str
    state: Literal["graded", "absent", "unreadable", "fault"]
    reason: str = ""
    file: str = ""
    repairs: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    stops: tuple[str, ...] = ()  # cells that crashed or ran into a limit
    grades: tuple[Grade, ...] = ()
    lacking: dict[str, str] = {}  # by grade id, the flag about a question that is not there at all
    pieces: tuple[Piece, ...] = ()  # all that feedback and the marking screen show of the work
    ipynb: bytes = b""  # the graded notebook, which is output only

    @property
    def answers(self) -> dict[str, str]:
        """The text of each answer cell that was touched, by grade id."""
        own = (piece for piece in self.pieces if piece.origin and not piece.untouched)
        return {piece.origin: piece.text for piece in own if piece.text is not None}


class Report(Struct, frozen=True):
    student: str
    notebooks: tuple[NotebookReport, ...]


class RehearsedTest(Struct, frozen=True, omit_defaults=True):
    """How to read a plain test, learnt from the model answers and the blank release."""

    last_value: LastValue = "unknown"
    quiet: bool = False  # it writes nothing to standard error when the answer is right
    complaints: frozenset[str] = frozenset()  # lines there that only a blank answer gets
    brief: Brief | None = None  # if it runs in the judge
    not_judged: str = ""  # or else why not
    tricks: frozenset[str] = frozenset()  # of the model's own code, which are then nobody's fault


class RehearsedNotebook(Struct, frozen=True, omit_defaults=True):
    """What the model answers did in one notebook. It holds none of their text."""

    tests: dict[str, RehearsedTest] = {}  # by grade id
    seconds: dict[str, float] = {}  # that each cell took, by its key
    outputs: dict[str, str] = {}  # by key, a digest of what each cell shows without hidden tests
    shared: dict[str, tuple[Shared, ...]] = {}  # by key; may hold what the model computed
    refusals: frozenset[str] = frozenset()  # by the sandbox, which cost the model nothing
    leaves_files: bool = False  # which a later notebook may read
    problems: tuple[str, ...] = ()  # why nobody can be graded, each with its remedy
    failing: tuple[str, ...] = ()  # the grade ids of the questions that they concern


class Rehearsal(Struct, frozen=True, omit_defaults=True):
    """What the rehearsal of a plan has shown. An empty one grades by the defaults."""

    home: str = ""  # the assignment's source folder, from which relative paths are taken
    notebooks: dict[str, RehearsedNotebook] = {}
