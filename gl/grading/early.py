"""Start the warm parent while nbgrader is still being imported, which takes most of a second.

Without nbgrader there is no plan yet, so this guesses from the usual layout. A wrong guess is
thrown away, and costs only time.
"""

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from gl.grading import imports
from gl.grading.sandbox import WarmParent

_USUALLY_SKIPPED = {"lesson", "skip-execution"}


@dataclass(frozen=True)
class HeadStart:
    parent: WarmParent
    modules: frozenset[str]
    root: Path

    def take(self, modules: Collection[str], private: list[Path]) -> WarmParent | None:
        """The warm parent, if it is the one that would be started now."""
        if (self.modules, [self.root]) == (set(modules), private):
            return self.parent
        self.parent.close()
        return None


@contextmanager
def head_start(root: Path, assignment: str, *, force: bool) -> Iterator[HeadStart | None]:
    """A confined warm parent, if the course in `root` plainly has grading to do."""
    root, name = root.resolve(), Path(assignment).name
    try:
        due = _has(root, "submitted", name) and (force or _never_graded(root, name))
        modules = guess_modules(root / "source" / name) if due else ()
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        modules = ()  # building the plan will say what is wrong
    if not modules:
        yield None
        return
    with WarmParent(modules, private=[root]) as parent:
        yield HeadStart(parent, frozenset(modules), root)


def _has(root: Path, step: str, assignment: str) -> bool:
    return any((student / assignment).is_dir() for student in root.glob(f"{step}/*"))


def _never_graded(root: Path, assignment: str) -> bool:
    elsewhere = b"autograded_directory" in (root / "nbgrader_config.py").read_bytes()
    return not elsewhere and not _has(root, "autograded", assignment)


def guess_modules(folder: Path) -> tuple[str, ...]:
    names = {
        name
        for path in folder.glob("*.ipynb")
        for cell in json.loads(path.read_bytes())["cells"]
        if cell["cell_type"] == "code"
        and _USUALLY_SKIPPED.isdisjoint(cell["metadata"].get("tags", ()))
        for name in imports.named("".join(cell["source"]))
    }
    if "gl.checks" in names:
        names.add("gl.checks.serve")
    files = [path.relative_to(folder).as_posix() for path in folder.rglob("*.py")]
    return imports.installed(names, files)
