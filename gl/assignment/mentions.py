"""Which of an assignment's files a piece of code or text refers to, found without running it."""

import ast
import fnmatch
import posixpath
import re
from collections.abc import Collection, Iterator

from gl.assignment import cells

_HOLE = re.compile(r"\{[^{}]*\}|%\d*[sd]")  # of str.format and of %
_LITERAL = re.compile(r"[^*?/.]")


def in_text(text: str, files: Collection[str]) -> set[str]:
    """The files whose names stand in `text`.

    >>> in_text("Load a.csv, not data.csv.", ["in/a.csv", "ta.csv"])
    {'in/a.csv'}
    """
    named = (path for path in files if posixpath.basename(path) in text)
    return {p for p in named if re.search(rf"(?<![\w-]){re.escape(posixpath.basename(p))}\b", text)}


def in_code(code: str, files: Collection[str]) -> set[str]:
    """The files that `code` names outright, by their folder, or by a pattern.

    >>> in_code("open(f'cases/{n}.json')", ["cases/1.json", "cases/1.txt"])
    {'cases/1.json'}
    """
    found = in_text(code, files)
    for pattern in set(_patterns(cells.parse(code))) if files else ():
        pattern = re.sub(r"^(\*?/|\.\.?/)+", "", pattern).rstrip("/")
        if _LITERAL.search(pattern) and len(pattern) < 256:
            for form in (pattern, f"{pattern}/*", f"*/{pattern}", f"*/{pattern}/*"):
                found.update(fnmatch.filter(files, form))
    return found


def _patterns(node: ast.AST) -> Iterator[str]:
    """Each string and each path that is built from parts, with * for what is not written out."""
    if (pattern := _pattern(node)).strip("*/"):
        yield pattern
    else:
        for child in ast.iter_child_nodes(node):
            yield from _patterns(child)


def _pattern(node: ast.AST) -> str:
    match node:
        case ast.Constant(str(text)):
            return _HOLE.sub("*", text)
        case ast.JoinedStr(parts):
            return "".join(map(_pattern, parts))
        case ast.BinOp(left, ast.Add() | ast.Div() as operator, right):
            return ("/" if isinstance(operator, ast.Div) else "").join(map(_pattern, (left, right)))
        case ast.Call(ast.Attribute(ast.Attribute(attr="path"), "join") | ast.Name("Path"), parts):
            return "/".join(map(_pattern, parts))
    return "*"
