"""Start to import a course's libraries while nbgrader is being imported, which takes over a second.

There is no plan before that, so this goes by the usual layout. If the plan then needs anything
else, the Grader starts afresh, and only time is lost.
"""

import json
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from gl.assignment import imports, judged
from gl.errors import Refusal
from gl.grading.pool import Confinement, Needs, Servers


@contextmanager
def head_start(root: Path, assignment: str, *, force: bool) -> Iterator[Servers | None]:
    """Servers for an assignment that is in `root`, if a whole class is about to be graded."""
    name = Path(assignment).name
    with ExitStack() as stack:
        servers = None
        # Whatever is wrong with the course, the plan will say.
        with suppress(Refusal, OSError, ValueError, LookupError, TypeError, AttributeError):
            if _has(root, "submitted", name) and (force or not _has(root, "autograded", name)):
                confinement = Confinement(True, (str(root.resolve()),), None)
                needs = _likely_needs(root / "source" / name)
                servers = stack.enter_context(closing(Servers(needs, confinement)))
        yield servers


def _has(root: Path, step: str, assignment: str) -> bool:
    return any((student / assignment).is_dir() for student in root.glob(f"{step}/*"))


def _likely_needs(folder: Path) -> Needs:
    files = {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*.py")
    }
    names: set[str] = set()
    tests: list[str] = []
    for path in folder.glob("*.ipynb"):
        code = [
            "".join(cell["source"])
            for cell in json.loads(path.read_bytes())["cells"]
            if cell["cell_type"] == "code" and "lesson" not in cell["metadata"].get("tags", ())
        ]
        names |= imports.libraries("\n".join(code), path.stem, files)
        tests += filter(judged.is_judged, code)
    return Needs.of(imports.installed(names, files), tests)
