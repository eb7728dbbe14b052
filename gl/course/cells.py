"""What the code of a source cell says, read without running it."""

import ast
import re

_MAGIC = re.compile(r"^([ \t]*)[%!](?![= ]).*", re.M)


def parse(code: str) -> ast.Module:
    """The cell's syntax tree without its magics; an empty one if it is not Python."""
    for text in (code, _MAGIC.sub(r"\1pass", code)):
        try:
            return ast.parse(text)
        except (SyntaxError, ValueError):
            continue
    return ast.Module([], [])


def defined(code: str) -> set[str]:
    """The names that a cell defines or assigns to, imports and locals apart."""
    names = set()
    todo: list[ast.AST] = [parse(code)]
    while todo:
        match todo.pop():
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                names.add(name)
            case ast.Name(id=name, ctx=ast.Store()):
                names.add(name)
            case ast.Attribute(ast.Name(id=name), ctx=ast.Store()):
                names.add(name)
            case ast.Subscript(ast.Name(id=name), ctx=ast.Store()):
                names.add(name)
            case ast.comprehension():
                pass
            case node:
                todo.extend(ast.iter_child_nodes(node))
    return names


def used(code: str) -> set[str]:
    """The names that a cell takes from other cells."""
    names = {node.id for node in ast.walk(parse(code)) if isinstance(node, ast.Name)}
    return names - defined(code)
