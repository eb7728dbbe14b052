"""Standings and runs as lines for a terminal or a log."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import get_args

from gl.errors import Refusal, headcount
from gl.gradebook.records import Standing, Status
from gl.intake import submitted
from gl.staff.batch import BatchResult
from gl.staff.export import as_number


def needs_a_person(standing: Standing) -> bool:
    """Whether something is wrong. Written answers that wait for their marker are not."""
    return standing.status in ("needs-attention", "not-graded")


def find(standings: Sequence[Standing], student: str) -> Standing:
    by_id = {standing.student: standing for standing in standings}
    if student not in by_id:
        hint = submitted.hint(student, by_id)
        raise Refusal(f"{student!r} is neither on the roster nor in submitted/.{hint}")
    return by_id[student]


def tally(standings: Sequence[Standing]) -> str:
    counts = Counter(standing.status for standing in standings)
    parts = [f"{counts[status]} {status}" for status in get_args(Status) if counts[status]]
    return f"{headcount(len(standings))}: {', '.join(parts)}." if parts else "No students yet."


def of_run(outcome: BatchResult) -> Iterator[str]:
    if outcome.changes:
        yield "Changed in the assignment:"
        yield from (f"  {change}" for change in outcome.changes)
    if outcome.moved:
        yield "Scores that moved:"
        for student, (before, after) in outcome.moved.items():
            yield _printable(f"  {student}: {as_number(before)} -> {as_number(after)}")
    yield from _rows([s for s in outcome.standings if needs_a_person(s)])
    yield f"Ran {headcount(len(outcome.graded))}; {len(outcome.unchanged)} unchanged."
    yield tally(outcome.standings)
    if noted := sum(bool(standing.notes) for standing in outcome.standings):
        yield f"`glkit status` has notes, such as repairs, on {headcount(noted)}."
    yield from _next_steps(outcome.standings)


def of_class(standings: Sequence[Standing]) -> Iterator[str]:
    yield from _rows(standings)
    yield tally(standings)
    yield from _next_steps(standings)


def of_student(standing: Standing) -> Iterator[str]:
    yield from _rows([standing])
    for mark in standing.marks:
        yield f"{_score(mark.score, mark.points):>12}  {mark.notebook}: {mark.grade_id}"
    if standing.penalty:
        yield f"{as_number(-standing.penalty):>12}  late penalty"
    yield from _next_steps([standing])


def _rows(standings: Sequence[Standing]) -> Iterator[str]:
    width = min(max((len(standing.student) for standing in standings), default=0), 32)
    for s in standings:
        score = _score(s.score, s.max_score)
        yield _printable(f"{s.student:{width}}  {s.status:15}  {score:>9}  {s.reason}")
        yield from (_printable(f"    {note}") for note in s.notes)


def _next_steps(standings: Sequence[Standing]) -> Iterator[str]:
    steps: dict[str, list[str]] = {}
    for standing in sorted(standings, key=needs_a_person, reverse=True):
        if standing.next_step:
            steps.setdefault(standing.next_step, []).append(standing.student)
    for step, students in steps.items():
        who = ", ".join(students) if len(students) <= 3 else headcount(len(students))
        yield _printable(f"Next, for {who}: {step}")


def _score(score: float | None, maximum: float) -> str:
    return f"{as_number(score) or '-'}/{as_number(maximum)}"


def _printable(line: str) -> str:
    """Students name their files, and a control character would be a command to the terminal."""
    return line if line.isprintable() else "".join(c if c.isprintable() else " " for c in line)
