"""What the code of a source cell says, read without running it."""

import ast
import re

from gl.grading.names import scope

_MAGIC = re.compile(r"^([ \t]*)[%!](?![= ]).*", re.M)


def parse(code: str) -> ast.Module:
    """The cell's syntax tree without its magics; an empty one if it is not Python."""
    try:
        return ast.parse(_plain(code))
    except (SyntaxError, ValueError):
        return ast.Module([], [])


def defined(code: str) -> set[str]:
    """The global names that a cell binds, other than by importing them."""
    aliases = (node for node in ast.walk(parse(code)) if isinstance(node, ast.alias))
    imported = {alias.asname or alias.name.partition(".")[0] for alias in aliases}
    return set(scope(_plain(code)).bound) - imported


def used(code: str) -> set[str]:
    """The names that a cell takes from other cells."""
    names = scope(_plain(code))
    return set(names.read - names.bound)


def _plain(code: str) -> str:
    return _MAGIC.sub(r"\1pass", code)
