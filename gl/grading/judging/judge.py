"""The worker's end: starts the judge, and carries its requests to the student's process."""

from typing import Self

import msgspec

from gl.assignment.records import Json, Plan
from gl.grading import scoring
from gl.grading.judging.records import (
    FINISHED,
    GIVE_UP,
    JUDGE,
    REPLY,
    START,
    STUDENT,
    JudgeOrder,
    Ruling,
)
from gl.grading.session import Session
from gl.sandbox import Place, Sandbox, Stopped

MOST_CROSSINGS = 50_000


class Judge:
    """A confined process with the assignment's files, hidden ones too, but nothing of a student's.

    It is confined because a test may do anything with what an answer returns, even `eval` it.
    """

    def __init__(self, sandbox: Sandbox, plan: Plan, place: Place) -> None:
        files = {path: data for path, data in plan.files.items() if path not in plan.editable}
        files |= {file.path: file.data for file in plan.hidden}
        self._session = Session(sandbox, files, plan.limits, place)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._session.__exit__(*error)

    def run(self, order: JudgeOrder, student: Session, seconds: float) -> Ruling:
        """Run a test on the answers in `student`. The two processes have `seconds` together."""
        message, size, allowed = START + msgspec.json.encode(order), 0, seconds
        for crossings in range(MOST_CROSSINGS + 2):
            try:
                reply, used = self._session.ask(message, max(seconds, 1), JUDGE)
            except Stopped:
                break
            if reply.startswith(FINISHED):
                ruling = msgspec.json.decode(reply[1:], type=Ruling)
                return msgspec.structs.replace(
                    ruling,
                    crossings=crossings,
                    megabytes=size / 2**20,
                    seconds=allowed - seconds + used,
                )
            seconds, message = seconds - used, GIVE_UP
            if seconds > 0 and crossings < MOST_CROSSINGS:
                try:
                    answer, used = student.ask(reply[1:], seconds, STUDENT)
                except Stopped:
                    continue
                seconds, message = seconds - used, REPLY + answer
                size += len(reply) + len(answer)
        return Ruling("it crashes there, or runs into a limit")


def outputs(ruling: Ruling) -> list[Json]:
    """A ruling as the outputs that a score is read from."""
    if ruling.problem:
        return [scoring.error("AssertionError", ruling.problem)]
    return [
        {"output_type": "stream", "name": "stderr", "text": ruling.stderr},
        {"output_type": "execute_result", "data": {"text/plain": ruling.value}},
    ]
