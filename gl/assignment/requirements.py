"""Which distributions some code needs: by its own imports, and by those of the gl that it uses."""

import ast
import json
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

import gl
from gl.assignment import imports
from gl.assignment.records import Assignment, Files
from gl.errors import Refusal

_PACKAGE = Path(gl.__file__).parent
_IN_EVERY_KERNEL = {"IPython", "traitlets", "google"}  # the last one on Colab, where it is used
_DESCRIBE = """
import importlib.metadata as m, json, sys
versions = {d.name: d.version for d in list(m.distributions())[::-1]}
print(json.dumps(["%d.%d" % sys.version_info[:2], m.packages_distributions(), versions]))
"""


@dataclass(frozen=True)
class Environment:
    """What is installed in one Python."""

    python: str  # its version, such as 3.11
    providers: dict[str, list[str]]  # the distributions behind each top-level module
    versions: dict[str, str]

    def distributions(self, modules: Iterable[str]) -> set[str]:
        return {name_of(name) for module in modules for name in self.providers.get(module, ())}

    def missing(self, modules: Iterable[str]) -> list[str]:
        return sorted(set(modules) - self.providers.keys() - _IN_EVERY_KERNEL)


def environment(python: str = "") -> Environment:
    """That of the program `python`, or else glkit's own."""
    done = subprocess.run([python or sys.executable, "-I", "-c", _DESCRIBE], capture_output=True)
    if done.returncode:
        raise Refusal(f"{python} cannot list its packages; use a kernel of Python 3.11 or later.")
    version, providers, versions = json.loads(done.stdout)
    return Environment(version, providers, {name_of(name): v for name, v in versions.items()})


def of_assignment(made: Assignment, lessons: bool) -> set[str]:
    """The top-level modules that the notebooks import, gl among them if they use it.

    With `lessons` that is all that a student runs, and without it all that grading runs.
    """
    hidden = {} if lessons else {file.path: file.data for file in made.plan.hidden}
    found: set[str] = set()
    for nb in made.plan.notebooks:
        cells = [
            (cell, worked.answer if lessons else worked.source)
            for cell, worked in zip(nb.cells, made.worked[nb.name], strict=True)
            if cell.is_run or (lessons and cell.cell_type == "code")
        ]
        found |= of_code("\n".join(code for _, code in cells), nb.name, made.model | hidden)
        if any(cell.judged and re.search(r"\btorch\.", code) for cell, code in cells):
            found.add("torch")  # a judged test has it without an import
    return found


def of_code(code: str, notebook: str = "", files: Files | None = None) -> set[str]:
    """The top-level modules, other than Python's own, that `code` and its `files` import."""
    names = imports.libraries(code, notebook, files or {})
    if re.search(r"^%(matplotlib|pylab)\b", code, re.MULTILINE):
        names.add("matplotlib")
    called = set(re.findall(r"\.([a-zA-Z]\w*)", " ".join([code, *names])))
    found = {name.split(".")[0] for name in names} | _through_gl(names, called)
    return found - sys.stdlib_module_names - {"__main__"}


def declared(extra: str | None = None) -> dict[str, str]:
    """glkit's requirements by name: those of an extra, those without one (""), or all."""
    found = {}
    for line in metadata.requires("glkit") or ():
        named = re.search(r'extra == "(\w+)"', line)
        if extra in (None, named[1] if named else ""):
            found[name_of(line)] = line.split(";")[0]
    return found


def name_of(requirement: str) -> str:
    return re.split(r"[^\w.-]", requirement)[0].lower().replace("_", "-")


def _through_gl(names: set[str], called: set[str]) -> set[str]:
    """The libraries that the gl modules among `names` import, themselves or through each other."""
    seen, pending = set(), {name for name in names if name.startswith("gl.")}
    if "gl.checks" in pending:  # it loads its modules on first use, by no import statement
        pending |= {f"gl.checks.{path.stem}" for path in (_PACKAGE / "checks").glob("[!_]*.py")}
    while pending:
        seen.add(name := pending.pop())
        path = _PACKAGE.joinpath(*name.split(".")[1:])
        for file in (path.with_suffix(".py"), path / "__init__.py"):
            if name.startswith("gl.") and file.is_file():
                pending |= set(_imported(ast.parse(file.read_bytes()), called)) - seen
                pending |= {name.rpartition(".")[0]} - seen
    return {name.split(".")[0] for name in seen} - _IN_EVERY_KERNEL - {"gl"}


def _imported(node: ast.AST, called: set[str]) -> Iterator[str]:
    """What a module imports when it is loaded, and in those of its functions that are `called`."""
    for child in ast.iter_child_nodes(node):
        match child:
            case ast.Import() | ast.ImportFrom():
                yield from imports.named(ast.unparse(child))
            case ast.FunctionDef(name=name) if name not in called:
                pass
            case ast.If(test=ast.Name("TYPE_CHECKING")):
                pass
            case _:
                yield from _imported(child, called)
