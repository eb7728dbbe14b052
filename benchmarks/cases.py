"""Each case yields lines of its figures."""

import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import nbformat
from nbclient import NotebookClient

from benchmarks import courses
from benchmarks.timing import compare, measure, seconds, side_by_side
from gl.assignment import config
from gl.staff import batch

CORES = len(os.sched_getaffinity(0))
SAMPLE = 2  # students for each stock process
ONE_NOTEBOOK = "03_*"  # of encoders: it has torch, PyG, modules and pictures


class Stock(NamedTuple):
    """Seconds: once, and then for each student."""

    start_up: float
    serial: float
    parallel: float


def grading(scratch: Path, assignment: str, *sizes: int) -> Iterator[str]:
    """`glkit grade` against `nbgrader autograde`, alone and as one process on each core."""
    stock = None
    for size in sizes:
        root = courses.make(scratch / f"{size}", assignment, size)
        ours, memory = measure(root, f"glkit grade {assignment}")
        stock = stock or _stock(root, assignment)
        serial, parallel = (stock.start_up + each * size for each in (stock.serial, stock.parallel))
        yield (
            f"{assignment}, {size} students: {ours:.1f} s, {memory:.0f} MB; "
            f"{serial / ours:.0f} times stock ({serial:.0f} s), "
            f"{parallel / ours:.0f} times stock on {CORES} cores ({parallel:.0f} s)"
        )


def _stock(root: Path, assignment: str) -> Stock:
    """Time stock nbgrader on a sample of a class that glkit has graded, and compare the scores."""
    command = f"nbgrader autograde {assignment}"
    sample = courses.students(root)[: SAMPLE * CORES]
    shares = [sample[core::CORES] for core in range(CORES)]
    alone, *together = copies = [
        courses.stock_copy(root, root.with_name(f"stock-{i}"), share)
        for i, share in enumerate([shares[0], *shares])
    ]
    side_by_side(copies, f"nbgrader generate_assignment {assignment}")
    serial = seconds(alone, command)
    start_up = seconds(alone, command)  # with nothing left to grade
    parallel = side_by_side(together, command)
    for copy, share in zip(together, shares, strict=True):
        compare(root, copy, assignment, {student: student for student in share})
    return Stock(
        start_up, (serial - start_up) / len(shares[0]), (parallel - start_up) / len(sample)
    )


def returning(scratch: Path) -> Iterator[str]:
    """A rerun and feedback, for 300 students of `encoders`."""
    root = courses.make(scratch / "ours", "encoders", 300)
    first, again = (seconds(root, "glkit grade encoders") for _ in range(2))
    yield f"rerun, 300 students: {again:.1f} s, {again / first:.1%} of the first ({first:.0f} s)"
    ours = seconds(root, "glkit feedback encoders")
    sample = courses.students(root)[:20]
    copy = courses.stock_copy(root, scratch / "stock", sample)
    shutil.copy(root / "gradebook.db", copy)
    for student in sample:
        shutil.copytree(root / "autograded" / student, copy / "autograded" / student)
    whole, start_up = (seconds(copy, "nbgrader generate_feedback encoders") for _ in range(2))
    stock = start_up + (whole - start_up) / len(sample) * 300
    yield f"feedback, 300 students: {ours:.1f} s; {stock / ours:.0f} times stock ({stock:.0f} s)"


def writer(scratch: Path) -> Iterator[str]:
    """What the one process that reads and stores costs, beside all the work for a student."""
    course = config.load(courses.make(scratch / "course", "encoders", 200))
    batch.grade(course, "encoders", students=["student-001"])  # imports and the plan
    wall, own = time.perf_counter(), time.process_time()
    count = len(batch.grade(course, "encoders").graded)
    wall, own = (time.perf_counter() - wall) / count, (time.process_time() - own) / count
    yield (
        f"writer: {own * 1000:.1f} ms of {wall * CORES * 1000:.0f} ms for each student; "
        f"at most {1 / own:.0f} students a second, on {wall * CORES / own:.0f} cores"
    )


def scaling(scratch: Path) -> Iterator[str]:
    """Every command for 300 and for 3,000 students."""
    found: dict[str, list[tuple[float, float]]] = {}
    for size in (300, 3000):
        root = courses.make(scratch / f"{size}", "encoders", size, only=ONE_NOTEBOOK)
        download = [courses.as_download(root)]
        for command in ("import", "grade", "status", "export", "feedback", "report"):
            more = download if command == "import" else []
            found.setdefault(command, []).append(measure(root, f"glkit {command} encoders", *more))
        shutil.rmtree(root)
    for command, ((small, _), (large, memory)) in found.items():
        yield (
            f"{command}: {small:.1f} s for 300, {large:.1f} s for 3,000 "
            f"({large / small:.1f} times)" + f", {memory:.0f} MB" * (command == "grade")
        )


def commands(scratch: Path) -> Iterator[str]:
    root = courses.make(scratch / "course", "encoders", 2)
    notebook = next((root / "submitted" / "student-001").rglob(f"{ONE_NOTEBOOK}.ipynb"))
    for command in (
        "glkit --help",
        "glkit doctor",
        "glkit release encoders",
        f"glkit try {notebook.relative_to(root)}",
        "nbgrader autograde encoders --student student-002",  # as formgrader's button does
        "glkit audit encoders --quick",
        "glkit audit encoders",
    ):
        yield f"{command}: {seconds(root, command):.2f} s"


def lessons(scratch: Path) -> Iterator[str]:
    """Each released notebook with the model answers in it, in a real kernel."""
    for path in sorted(courses.REPO.glob("release/*/*.ipynb")):
        notebook = nbformat.read(path, 4)
        worked = nbformat.read(courses.REPO / "source" / path.parent.name / path.name, 4)
        answers = {c.id: c.source for c in worked.cells if _is(c, "solution")}
        client = NotebookClient(notebook, resources={"metadata": {"path": path.parent}})
        taken = {}
        with client.setup_kernel():
            for i, cell in enumerate(notebook.cells):
                cell.source = answers.get(cell.id, cell.source)
                began = time.perf_counter()
                client.execute_cell(cell, i)
                taken[cell.id] = time.perf_counter() - began
        check = max(taken[c.id] for c in notebook.cells if _is(c, "grade"))
        slowest = max(taken, key=taken.__getitem__)
        yield (
            f"{path.parent.name}/{path.stem}: {sum(taken.values()):.1f} s; slowest cell "
            f"{taken[slowest]:.1f} s ({slowest}); slowest visible check {check:.2f} s"
        )


def _is(cell: nbformat.NotebookNode, flag: str) -> bool:
    return cell.metadata.get("nbgrader", {}).get(flag, False)
