"""Charges a notebook for computing and sleeping, but not for waiting for a free core."""

import time

from gl.grading.sandbox import usage

TICK = 0.1  # the longest that a caller lets pass between two readings


class Clock:
    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._main = f"/proc/{pid}/task/{pid}"
        self._seen: dict[str, tuple[int, int]] = {}
        self.start()

    def start(self) -> None:
        self._computing = self._waiting = 0.0
        self._sample([self._main])
        self._computing = self._waiting = self._elapsed = 0.0
        self._read_at = self._sampled_at = time.monotonic()

    def read(self, last: bool = False) -> float:
        """The seconds charged since the start, as of the latest look at the scheduler's counts."""
        now = time.monotonic()
        # A longer gap means that the grader was suspended, perhaps with the child blocked on it.
        self._elapsed += min(now - self._read_at, 2 * TICK)
        self._read_at = now
        if now - self._sampled_at >= TICK:
            self._sampled_at = now
            self._sample([task for pid in usage.members(self._pid) for task in usage.threads(pid)])
        elif last:
            self._sample([self._main])
        else:
            return self._computing
        return max(self._computing, self._elapsed - self._waiting)

    def _sample(self, tasks: list[str]) -> None:
        for task in tasks:
            if counts := usage.read(f"{task}/schedstat").split():
                computing, waiting = int(counts[0]), int(counts[1])
                before = self._seen.get(task, (0, 0))
                self._computing += max(computing - before[0], 0) / 1e9
                self._waiting += max(waiting - before[1], 0) / 1e9
                self._seen[task] = computing, waiting
