"""What a student needs beside the notebooks: their side of gl, its requirements, and a guide."""

import json
from importlib import resources
from string import Template

from gl.assignment import bundle, plan, requirements, source
from gl.assignment.config import Course
from gl.assignment.records import Files
from gl.errors import Refusal, short_list

_HAND_IN_CHECK = "from gl import handin\nhandin.check()"


def pack(course: Course, assignment: str, release: Files) -> tuple[Files, list[str]]:
    """`release` as one folder that runs as it is, and a sentence for anything that it lacks."""
    made = plan.draft(course, assignment)
    package = bundle.student_package()
    if clash := sorted(package.keys() & release.keys()):
        raise Refusal(f"{clash[0]} of the source would replace the hand-out's; rename its folder.")
    untouched = {nb.name: json.loads(made.blank[f"{nb.name}.ipynb"]) for nb in made.plan.notebooks}
    package["gl/released.json"] = json.dumps(untouched, separators=(",", ":")).encode()
    files = release | package
    # Python looks for gl beside the notebook, so each folder of notebooks needs its own.
    for folder in {path.rpartition("/")[0] for path in filter(source.is_notebook, release)} - {""}:
        files |= {f"{folder}/{path}": data for path, data in package.items()}

    modules = requirements.of_assignment(made, lessons=True)
    installed = requirements.environment(made.plan.python)
    own = release.get("requirements.txt", b"").decode("utf-8-sig").splitlines()
    lines = [*_requirements(modules, installed, own), *own]
    files["requirements.txt"] = "".join(f"{line}\n" for line in lines).encode()
    files["GUIDE.md" if "README.md" in files else "README.md"] = _guide(
        made.plan.assignment, installed.python
    )
    notes = []
    if unknown := installed.missing(modules - {"gl"}):
        notes.append(
            f"requirements.txt names no package for {short_list(unknown)}, which the notebooks "
            "import but is not installed here; list it in a requirements.txt beside them."
        )
    return {f"{made.plan.assignment}/{path}": data for path, data in files.items()}, notes


def _requirements(
    modules: set[str], installed: requirements.Environment, own: list[str]
) -> list[str]:
    """The distributions behind `modules` and the hand-in check, but for those in `own`."""
    names = installed.distributions(modules - {"gl"})
    names |= requirements.environment().distributions(requirements.of_code(_HAND_IN_CHECK) - {"gl"})
    if "gl" in modules:  # answers may use what the checks' libraries use, as networkx does scipy
        names |= requirements.declared("").keys() - {"click"}
    ranges = requirements.declared("") | requirements.declared("course")
    return [ranges.get(name, name) for name in sorted(names - set(map(requirements.name_of, own)))]


def _guide(assignment: str, python: str) -> bytes:
    page = resources.files("gl.staff").joinpath("guide.md").read_text(encoding="utf-8")
    return Template(page).substitute(assignment=assignment, python=python).encode()
