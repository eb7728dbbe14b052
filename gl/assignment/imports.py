"""Which installed modules some cells import, found without importing any of them."""

import ast
import importlib.util
import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from importlib.machinery import PathFinder

from gl.assignment.records import Files

# Statement by statement, since a cell with a magic in it is not Python.
_STATEMENT = re.compile(r"(?:^|;)[ \t]*((?:from +[\w.]+ +)?import +(?:\([^)]*\)|[^\n#;]+))", re.M)
_LAZY = re.compile(r"\bgl\.\w+")  # `gl.graphs` is imported when it is first used
_EXTENSION = re.compile(r"^%(?:re)?load_ext +([\w.]+)", re.M)
_RUN = re.compile(r"^%run\b.*?([\w./-]+\.py)\b", re.M)
_NOT_LIBRARIES = {"__future__", "__main__", "antigravity", "this"}


def statements(source: str) -> Iterator[ast.Import | ast.ImportFrom]:
    """The import statements of a cell or a module, wherever in it they stand."""
    for text in _STATEMENT.findall(source):
        with suppress(SyntaxError, ValueError):
            if isinstance(statement := ast.parse(text).body[0], ast.Import | ast.ImportFrom):
                yield statement


def named(source: str) -> Iterator[str]:
    """Every dotted name that `source` imports. Some are functions rather than modules."""
    yield from _LAZY.findall(source)
    for extension in _EXTENSION.findall(source):
        yield from (extension, f"IPython.extensions.{extension}")
    for statement in statements(source):
        match statement:
            case ast.Import(names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(str(module), names, 0):
                yield module
                yield from (f"{module}.{alias.name}" for alias in names)


def local(source: str, files: Collection[str], folder: str = ".") -> set[str]:
    """Those of `files` that `source`, which lies in `folder`, imports or runs with `%run`."""
    names = [name.split(".") for name in named(source)]
    for statement in statements(source):
        if isinstance(statement, ast.ImportFrom) and statement.level:
            package = [".."] * (statement.level - 1) + (statement.module or ".").split(".")
            names += [[*package, alias.name] for alias in statement.names]
    stems = {"/".join(name[:end]) for name in names for end in range(1, len(name) + 1)}
    wanted = {stem + ending for stem in stems for ending in (".py", "/__init__.py")}
    wanted.update(_RUN.findall(source))
    near = {posixpath.normpath(f"{folder}/{path}") for path in wanted}
    # A module in any other folder may be within reach too, through sys.path.
    endings = tuple(f"/{path}" for path in wanted)
    return {file for file in files if file in near or f"/{file}".endswith(endings)}


def reached(code: str, notebook: str, files: Files) -> set[str]:
    """The modules among `files` that a cell imports, directly or through each other."""
    modules = [path for path in files if path.endswith(".py")]
    folder = posixpath.dirname(notebook) or "."

    def imported_by(path: str) -> set[str]:
        places = (folder, posixpath.dirname(path) or ".")
        return set().union(*(local(text(files[path]), modules, p) for p in places))

    return _reach(local(code, modules, folder), imported_by)


def libraries(code: str, notebook: str, files: Files) -> set[str]:
    """The dotted names that a cell imports from outside `files`, itself or through modules."""
    modules = reached(code, notebook, files)
    own = {part.removesuffix(".py") for path in modules for part in path.split("/")}
    texts = [code, *(text(files[path]) for path in modules)]
    return {n for each in texts for n in named(each) if n.split(".")[0] not in own}


def text(data: bytes) -> str:
    return data.decode("utf-8-sig", errors="replace")


def installed(names: Iterable[str], files: Iterable[str]) -> tuple[str, ...]:
    """Those of `names` that are installed modules, and that none of `files` stands in for."""
    own = {path.removesuffix("/__init__.py").removesuffix(".py") for path in files}
    wanted = {name for name in names if name.split(".")[0] not in own | _NOT_LIBRARIES}
    return tuple(sorted(filter(_is_module, wanted)))


def _is_module(name: str) -> bool:
    top, *parts = name.split(".")
    spec = importlib.util.find_spec(top)
    for part in parts:
        folders = list(spec.submodule_search_locations or ()) if spec else []
        spec = PathFinder.find_spec(part, folders)
    return spec is not None and spec.origin is not None


def _reach(start: set[str], following: Callable[[str], set[str]]) -> set[str]:
    found, pending = set(), set(start)
    while pending:
        found.add(path := pending.pop())
        pending |= following(path) - found
    return found
