"""The one door to source/. Every command reads an assignment here, and so applies its checks.

Results are kept until a file or a setting changes, and threads may share them.
"""

import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from gl.assignment import (
    assembly,
    autotests,
    conversion,
    data,
    faults,
    handed_in,
    kernel,
    leaks,
    released,
    settings,
    source,
    supporting,
)
from gl.assignment.config import Course
from gl.assignment.records import Assignment, Files, Plan
from gl.errors import Refusal

# A file that is younger could change again without a change in its recorded time.
_SETTLED_NS = 2 * 10**9
_MOST_KEPT = 16
_kept: dict[tuple[Callable, Path], tuple[object, Assignment]] = {}
_building = threading.Lock()


def build(course: Course, assignment: str) -> Plan:
    """The plan to grade by, or a Refusal that names the notebook, cell or setting at fault."""
    return read(course, assignment).plan


def read(course: Course, assignment: str) -> Assignment:
    """The assignment as students got it, with the tests that source/ has now."""
    settings.require_supported(course)
    return _cached(_as_released, course, course.require(assignment))


def draft(course: Course, assignment: str) -> Assignment:
    """The assignment as it would be released now. What stands against that is in `problems`."""
    return _cached(_as_it_stands, course, course.require(assignment))


def _as_released(course: Course, name: str) -> Assignment:
    """Hold the source against release/. A fault that students have already stops no grading."""
    files = _read(course, name)
    converted = conversion.convert(course, name, files)
    given = released.read(course, name)
    notebooks = converted.notebooks()
    # Modules that students got with their solution regions left in.
    whole = {path for path in converted.stubs if given.has_whole(course, path)}
    students_own = {*converted.stubs, *supporting.editable(course, name)}
    # Grading does without these files, so their secrets stop only a release.
    left_out = set(filter(given.lacks, files)) | {
        path
        for path, content in conversion.beside(files).items()
        if path not in students_own
        and (leaks.is_history(path) or supporting.is_twin(course, path, content, notebooks))
    }
    is_out = given.has if given.paths else partial(handed_in.most_have, course, name)
    problems = [
        problem.sentence
        for problem in converted.problems
        if problem.stops_grading
        and problem.path not in left_out
        and problem.secret_of not in whole
        and not is_out(problem, notebooks, files.get(problem.path))
    ]
    if problems:
        listed = "".join(f"\n- {problem}" for problem in problems)
        raise Refusal(f"The source of {name} must be mended first:{listed}")

    notebooks = [
        given.as_given(autotests.as_released(course, name, nb, given))
        for nb in notebooks
        if nb.path not in left_out
    ]
    beside = {path: files[path] for path in conversion.beside(files) if path not in left_out}
    stubs = {path: stub for path, stub in converted.stubs.items() if path not in whole}
    # A file that students got is one that their answers may read.
    hidden = {path: tests for path, tests in converted.hidden.items() if path not in given.paths}
    converted = replace(converted, stubs=stubs, hidden=hidden)
    made = assembly.assemble(course, name, notebooks, beside, converted)
    # With no release to tell what students got, a module that they hand in counts in any case.
    editable = made.plan.editable + (() if given.paths else tuple(sorted(whole)))
    python = kernel.python(course, made.plan.notebooks, beside)
    return replace(made, plan=replace(made.plan, editable=editable, python=python))


def _as_it_stands(course: Course, name: str) -> Assignment:
    files = _read(course, name)
    converted = conversion.convert(course, name, files)
    beside = conversion.beside(files)
    made = assembly.assemble(course, name, converted.notebooks(), beside, converted)
    problems = (*faults.linked_folders(course, name), *converted.problems)
    plan = replace(made.plan, python=kernel.installed_python(course, made.plan.notebooks))
    return replace(made, plan=plan, problems=tuple(problem.sentence for problem in problems))


def _read(course: Course, name: str) -> Files:
    return {path: file.read_bytes() for path, file in source.paths(course, name).items()}


def _cached(make: Callable[[Course, str], Assignment], course: Course, name: str) -> Assignment:
    """What `make` gives, made again only after a change. Data folders are always looked at."""
    folders = data.folders(course, name)
    key = (make, course.folder("source", name))
    state = _state(course, name)
    with _building:
        kept_state, made = _kept.pop(key, (None, None))
        if made is None or state is None or state != kept_state:
            made = make(course, name)
        if len(_kept) >= _MOST_KEPT:
            del _kept[next(iter(_kept))]  # the one unused for longest
        _kept[key] = (state, made)
    if folders == made.plan.data:
        return made
    return replace(made, plan=replace(made.plan, data=folders))


def _state(course: Course, name: str) -> object:
    """A value that changes with anything that an assignment is made from; None if in doubt."""
    paths = [
        *source.paths(course, name).values(),
        *source.paths(course, name, "release").values(),
        *conversion.inputs(course),
        autotests.record_path(course, name),
    ]
    states = {path: path.stat() for path in paths if path.exists()}
    changed = {path: max(state.st_mtime_ns, state.st_ctime_ns) for path, state in states.items()}
    if any(0 <= time.time_ns() - moment < _SETTLED_NS for moment in changed.values()):
        return None
    return changed, [state.st_size for state in states.values()], conversion.settings_text(course)
