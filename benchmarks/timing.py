"""Run the real commands, and measure them from outside."""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import psutil

from gl.assignment import config
from gl.gradebook import Gradebook
from gl.sandbox.parent import ONE_THREAD

BIN = Path(sys.executable).parent


def seconds(root: Path, command: str, *more: str | Path) -> float:
    return measure(root, command, *more, watch=False)[0]


def measure(root: Path, command: str, *more: str | Path, watch: bool = True) -> tuple[float, float]:
    """Wall seconds, and the most megabytes that all its processes held (proportional set size)."""
    program, *arguments = command.split()
    peak = 0
    with tempfile.TemporaryFile() as log:
        began = time.perf_counter()
        process = subprocess.Popen(
            [BIN / program, *arguments, *more], cwd=root, stdout=log, stderr=log
        )
        with ThreadPoolExecutor(1) as waiter:
            ended = waiter.submit(lambda: (process.wait(), time.perf_counter()))
            while watch and not ended.done():
                peak = max(peak, _memory(process.pid))
                time.sleep(2)
            status, end = ended.result()
        if status and (program, status) != ("glkit", 1):  # which means that somebody is flagged
            log.seek(0)
            raise SystemExit(f"`{command}` failed in {root}:\n{log.read().decode()[-3000:]}")
    return end - began, peak / 2**20


def _memory(pid: int) -> int:
    total = 0
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        for member in (process, *process.children(recursive=True)):
            with suppress(psutil.Error):
                total += member.memory_full_info().pss
    return total


def side_by_side(roots: list[Path], command: str) -> float:
    """Wall seconds of one process in each course, all at once.

    Each has one thread for torch, since threads that compete for a core can be 100 times as slow.
    """
    with patch.dict(os.environ, ONE_THREAD), ThreadPoolExecutor(len(roots)) as pool:
        return max(pool.map(lambda root: seconds(root, command), roots))


def scores(root: Path, assignment: str, students: list[str]) -> dict[tuple[str, ...], float | None]:
    with Gradebook(config.load(root)).nbgrader_api() as gradebook:
        return {
            (student, notebook.name, grade.name): grade.auto_score
            for student in students
            for notebook in gradebook.find_submission(assignment, student).notebooks
            for grade in notebook.grades
        }


def compare(ours: Path, stock: Path, assignment: str, twins: dict[str, str]) -> int:
    """Each student's scores must be those that stock gave to their twin, who has the same work."""
    got = scores(ours, assignment, list(twins))
    theirs = scores(stock, assignment, list(set(twins.values())))
    differences = [
        f"{student}, {notebook}, {cell}: {score} against {expected}"
        for (student, notebook, cell), score in got.items()
        if score != (expected := theirs.get((twins[student], notebook, cell)))
    ]
    if differences:
        raise SystemExit("\n".join(["glkit and nbgrader give other scores:", *differences[:40]]))
    return len(got)
