"""Run one cell in a session and, if it is a test, score it."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from gl.assignment import judged
from gl.assignment.records import Files, Json, SourceCell
from gl.checks.verdict import Verdict
from gl.grading import scoring
from gl.grading.judging.records import Ruling
from gl.grading.records import RehearsedTest
from gl.grading.session import Session, Step
from gl.sandbox import Stopped

if TYPE_CHECKING:
    from gl.checks.answer import Ask

MAX_STOPS = 4  # in one exercise
STOPPED = "Stopped"  # the kind of error of a cell that crashed or ran into a limit


@dataclass(frozen=True)
class Ran:
    """What happened in one cell."""

    outputs: tuple[Json, ...] = ()
    score: float | None = None  # of a test
    verdict: Verdict | None = None
    stop: str = ""  # why it was ended, after a crash or at a limit
    refusals: tuple[str, ...] = ()  # what the sandbox did not allow, though a kernel would
    seconds: float = 0
    tainted: bool = False  # the student's code had been given a hidden input
    shown: tuple[Json, ...] = ()  # what the student may see in place of tainted outputs
    ruling: Ruling | None = None  # of a plain test, in the judge
    disputed: bool = False  # the judge gave less than `score`
    tricks: frozenset[str] = frozenset()  # the code's means to forge a test that has no judge
    forged: Ruling | None = None  # in the rehearsal: how a forged answer fares in the judge

    @property
    def error(self) -> Json | None:
        return next((output for output in self.outputs if "ename" in output), None)

    @property
    def public_outputs(self) -> tuple[Json, ...]:
        return self.shown if self.tainted else self.outputs


@dataclass(frozen=True)
class Setting:
    """What a cell needs beyond its text."""

    seconds: float | None = None  # in place of its usual limit
    rehearsed: RehearsedTest = RehearsedTest()
    ignored_stderr: str = ""
    hidden_files: Files | None = None
    afresh: "Ask | None" = None  # reaches the answer in a process that has seen no hidden input


_NO_SETTING = Setting()


def execute(
    session: Session,
    origin: SourceCell | None,
    source: str,
    seed: int = 0,
    setting: Setting = _NO_SETTING,
) -> Ran:
    """`origin` is None for a cell that the student added. `seed` draws a judged test's cases."""
    before = session.seconds_used
    if origin and origin.judged:
        ran = _judged(session, origin, seed, setting)
    else:
        ran = _plain(session, origin, source, setting)
    return replace(ran, refusals=session.take_refusals(), seconds=session.seconds_used - before)


def seconds_for(session: Session, origin: SourceCell | None) -> float:
    return origin and origin.seconds or session.limits.cell_seconds


def _plain(session: Session, origin: SourceCell | None, source: str, setting: Setting) -> Ran:
    step = Step(
        source,
        setting.seconds or seconds_for(session, origin),
        secret=bool(origin and (origin.is_test or origin.is_hidden)),
        students=origin is None or origin.solution,
        files=setting.hidden_files or {},
    )
    try:
        outputs, stop = session.run(step), ""
    except Stopped as stopped:
        stop = str(stopped)
        outputs = (*stopped.outputs, scoring.error(STOPPED, stop))
    if not (origin and origin.is_test):
        return Ran(outputs, stop=stop)
    score = scoring.score(outputs, origin.points, setting.rehearsed, setting.ignored_stderr)
    return Ran(outputs, score, stop=stop)


def _judged(session: Session, origin: SourceCell, seed: int, setting: Setting) -> Ran:
    from gl.checks.assess import assess  # numpy and networkx, which a plain course never needs

    line = Line(session, seconds_for(session, origin), setting.hidden_files)
    verdict = assess(judged.load(origin.source, seed), line.ask, origin.points, setting.afresh)
    return Ran((), verdict.score, verdict, str(line.stops[0]) if line.stops else "")


class Line:
    """Carries one judged test's requests to the student's process, and the replies back.

    The requests share the cell's time. After a stop the later criteria still get their chance,
    with a tenth of that time, since an answer may hang on one edge case alone.
    """

    def __init__(self, session: Session, seconds: float, files: Files | None = None) -> None:
        self.session, self.seconds, self.left = session, seconds, seconds
        self.files = files or {}
        self.stops: list[Stopped] = []

    def ask(self, request: bytes) -> bytes:
        from gl.checks.answer import Halted

        if len(self.stops) < MAX_STOPS:
            try:
                seconds = max(round(self.left, 1), 0.1)
                reply, used = self.session.ask(request, seconds, files=self.files)
                self.left -= used
                return reply
            except Stopped as stopped:
                self.stops.append(stopped)
                self.left = max(self.seconds / 10, min(self.seconds, 1))
        raise Halted(self.stops[-1].kind, str(self.stops[-1]))
