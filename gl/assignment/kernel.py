"""Which Python runs an assignment: that of the kernel which its notebooks name."""

import importlib.util
import os
import re
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

from jupyter_client.kernelspec import KernelSpec, KernelSpecManager, NoSuchKernel

from gl.assignment import requirements
from gl.assignment.config import CONFIG_FILE, EXECUTE, Course
from gl.assignment.records import Files, SourceNotebook
from gl.errors import Refusal

_OWN = f"set c.Execute.kernel_name = 'python3' in {CONFIG_FILE} to use glkit's own Python"
_PLAIN_IMPORT = re.compile(r"^(?:import|from) +(\w+)", re.MULTILINE)  # not one under try or if
_BARE_PYTHON = {"python", "python3", f"python3.{sys.version_info.minor}"}


def python(course: Course, notebooks: Iterable[SourceNotebook], files: Files) -> str:
    """The path of that Python, or "" for the one that glkit runs in."""
    found = {_python(course, nb, files): nb.name for nb in notebooks if _has_tests(nb)}
    if len(found) > 1:
        one, other, *_ = found.values()
        raise Refusal(
            f"{one}.ipynb and {other}.ipynb name kernels of different Pythons; "
            "save them with the same kernel, or choose one with c.Execute.kernel_name."
        )
    return next(iter(found), "")


def installed_python(course: Course, notebooks: Iterable[SourceNotebook]) -> str:
    """As `python`, for a release: one can be made on a machine that could not grade it."""
    notebooks = list(filter(_has_tests, notebooks))
    for nb in notebooks:
        _python_kernel(course, nb)
    try:
        return python(course, notebooks, {})
    except Refusal:
        return ""


def version(course: Course, notebooks: Iterable[SourceNotebook]) -> str:
    """That Python's version, such as 3.11. Its patch level would only make a release stale."""
    if other := installed_python(course, notebooks):
        return requirements.environment(other).python
    return f"{sys.version_info.major}.{sys.version_info.minor}"


def name(course: Course, metadata: dict) -> str:
    """The kernel that nbgrader would start for a notebook."""
    saved = metadata.get("kernelspec", {}).get("name")
    return course.setting("kernel_name", "", *EXECUTE) or saved or "python3"


def _has_tests(nb: SourceNotebook) -> bool:
    return any(cell.is_test or (cell.solution and cell.is_run) for cell in nb.cells)


def _subject(course: Course, nb: SourceNotebook) -> str:
    return f"{nb.name}.ipynb is for the kernel {name(course, nb.metadata)!r}"


def _python_kernel(course: Course, nb: SourceNotebook) -> KernelSpec | None:
    """The notebook's kernel, if it is installed. One for another language is refused."""
    try:
        spec = KernelSpecManager().get_kernel_spec(name(course, nb.metadata))
    except NoSuchKernel:
        spec = None
    language = spec.language if spec else _language(nb)
    if not language.lower().startswith("python"):
        raise Refusal(f"{_subject(course, nb)}, which runs {language}; glkit grades only Python.")
    return spec


def _python(course: Course, nb: SourceNotebook, files: Files) -> str:
    kernel, subject = name(course, nb.metadata), _subject(course, nb)
    spec = _python_kernel(course, nb)
    if spec is None:
        # A notebook keeps the kernel's name from whichever laptop saved it last.
        if missing := _missing_library(nb, files):
            raise Refusal(
                f"{subject}, which is not installed, and glkit's own Python lacks {missing}; "
                f"install that kernel or {missing}."
            )
        return ""
    match spec.argv:
        case [program, *arguments] if any(part.startswith("ipykernel") for part in arguments):
            if program in _BARE_PYTHON:  # Jupyter takes these for its own Python
                return ""
            if Path(program).name.startswith("python") and (path := shutil.which(program)):
                return "" if _is_own(path) else os.path.abspath(path)
    raise Refusal(
        f"{subject}, whose command does not start an installed Python ({' '.join(spec.argv)}); "
        f"run `python -m ipykernel install --user --name {kernel}` in its environment, or {_OWN}."
    )


def _language(nb: SourceNotebook) -> str:
    saved = nb.metadata.get("kernelspec", {})
    language = saved.get("language") or nb.metadata.get("language_info", {}).get("name")
    return language or ("R" if saved.get("name") == "ir" else "python")


def _missing_library(nb: SourceNotebook, files: Files) -> str:
    own = {part.removesuffix(".py") for path in files for part in path.split("/")}
    code = "\n".join(cell.source for cell in nb.cells if cell.is_run)
    libraries = sorted(set(_PLAIN_IMPORT.findall(code)) - own)
    return next((library for library in libraries if not importlib.util.find_spec(library)), "")


def _is_own(program: str) -> bool:
    """Environments share one real program, so the folder that links to it counts too."""
    same_folder = Path(program).parent.resolve() == Path(sys.executable).parent.resolve()
    return same_folder and os.path.samefile(program, sys.executable)
