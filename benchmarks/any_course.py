"""Any nbgrader course, timed beside stock in scratch copies."""

import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks import courses
from benchmarks.timing import compare, measure, seconds
from gl.assignment import config, plan
from gl.errors import Refusal
from gl.files import digest, write_files
from gl.intake import submitted

_RESULTS = ("autograded", "feedback", "exchange", "gradebook.db*", ".*")


def cases(path: Path, students: int, sample: int) -> dict[str, Callable[[Path], Iterator[str]]]:
    """One case for each assignment."""
    path = path.resolve()
    try:
        names = config.load(path).assignments()
    except (Refusal, OSError) as error:
        raise SystemExit(str(error)) from None
    if not names:
        raise SystemExit(f"{path} has no assignment in source/.")
    return {name: partial(grading, path, name, students, sample) for name in names}


def grading(path: Path, assignment: str, size: int, sample: int, scratch: Path) -> Iterator[str]:
    ours = _copy(path, scratch / "ours")
    hand_ins = _make_class(ours, assignment, size)
    # Different hand-ins first, so that the sample has as many scores to compare as it can.
    different = {work: student for student, work in reversed(hand_ins.items())}
    chosen = list(dict.fromkeys([*sorted(different.values()), *hand_ins]))[:sample]
    stock = _copy(ours.root, scratch / "stock", stock=True)
    for student in hand_ins.keys() - chosen:
        shutil.rmtree(stock.folder("submitted", assignment, student))

    took, memory = measure(ours.root, "glkit grade", assignment)
    seconds(stock.root, "nbgrader generate_assignment --force", assignment)
    whole, start_up = (seconds(stock.root, "nbgrader autograde", assignment) for _ in range(2))
    each = (whole - start_up) / len(chosen)
    expected = start_up + each * len(hand_ins)

    sampled = {hand_ins[student]: student for student in chosen}
    twins = {student: sampled[work] for student, work in hand_ins.items() if work in sampled}
    count = compare(ours.root, stock.root, assignment, twins)
    yield (
        f"{assignment}, {len(hand_ins)} students: {took:.1f} s, {memory:.0f} MB; "
        f"{expected / took:.1f} times stock ({expected:.0f} s, from {each:.1f} s for each of "
        f"{len(chosen)}); all {count} scores of {len(twins)} students are equal"
    )


def _copy(root: Path, copy: Path, *, stock: bool = False) -> config.Course:
    results = shutil.ignore_patterns(*_RESULTS)
    shutil.copytree(root, copy, ignore=lambda at, names: results(at, names * (at == str(root))))
    settings = copy / config.CONFIG_FILE
    own = settings.read_text() if settings.exists() else ""
    if stock:  # glkit's defaults would hand `nbgrader autograde` to glkit
        settings.write_text(courses.STOCK_CONFIG + own * ("nbgrader_defaults" not in own))
    else:
        settings.write_text(own)
    course = config.load(copy)
    places = [course.folder(step, ".") for step in (*config.STEPS, "release")]
    is_inside = all(place.resolve().is_relative_to(copy.resolve()) for place in places)
    if not (is_inside and course.dirs.db_url.startswith(f"sqlite:///{course.root}/")):
        raise SystemExit(
            f"{config.CONFIG_FILE} puts a folder or the gradebook outside the course, where the "
            "benchmark would write. Give it a copy of the course without those settings."
        )
    return course


def _make_class(course: config.Course, assignment: str, size: int) -> dict[str, str]:
    """A digest of each student's hand-in. A course without any gets the model answers."""
    source = plan.draft(course, assignment)
    students = sorted(
        folder.name
        for folder in (course.root / course.dirs.submitted_directory).glob("*/")
        if course.folder("submitted", assignment, folder.name).is_dir()
    )
    for student in students[size:]:
        shutil.rmtree(course.folder("submitted", assignment, student))
    if not students:
        students = [f"model-{number:03}" for number in range(1, size + 1)]
        for student in students:
            write_files(course.folder("submitted", assignment, student), source.model)
    shutil.rmtree(course.root / ".glkit", ignore_errors=True)
    read = partial(submitted.read, course, source.plan)
    return {student: digest(read(student).job.files) for student in students[:size]}
