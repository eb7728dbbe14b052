"""Finds the means of forging a pass in a student's code, for tests that the judge cannot run.

This reads the code and runs nothing. A find proves no forgery, so it gives only a flag, and none if
the model answers do the same.
"""

import ast
import builtins
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from gl.assignment import python
from gl.intake.records import Cell

EQUALS_ALL = "defines a comparison that does not compare"
_WORDS = {
    word: trick
    for trick, words in {
        "uses `mock`, whose objects can pass for anything": "mock",
        "looks at other code's variables": """_getframe _current_frames currentframe f_back f_locals
            f_globals tb_frame getouterframes get_referrers get_objects""",
        "changes how cells are run": """ast_transformers input_transformers_post showtraceback
            input_transformers_cleanup set_custom_exc run_code run_ast_nodes settrace excepthook
            __builtins__ displayhook""",
    }.items()
    for word in words.split()
}
_COMPARISONS = ("__eq__", "__contains__")
_WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class _Test:
    """What a test relies on."""

    words: frozenset[str]  # all that it spells
    tools: frozenset[str]  # the built-ins, and the instructor's functions, imports and constants
    imported: frozenset[str]  # by any cell
    variables: frozenset[str]  # that nothing but the test sets


def found(above: Iterable[Cell], modules: Iterable[str], test: str) -> frozenset[str]:
    """What the student's cells `above` a test and their `modules` do, each after "the code"."""
    given: list[python.Statement] = []
    own = [part for module in modules for part in python.statements(module)]
    in_modules = len(own)
    for cell in above:
        is_given = cell.origin and not cell.origin.solution and cell.source == cell.origin.source
        (given if is_given else own).extend(python.statements(cell.source))
    parts = python.statements(test)
    tools = python.bound(part for part in given if part.defines or part.imports)
    tools |= {name for name in python.bound(given) if name.isupper()} | vars(builtins).keys()
    relied_on = _Test(
        frozenset(_WORD.findall(test)),
        tools & python.needed(parts),
        python.bound(part for part in (*given, *own, *parts) if part.imports),
        python.bound(p for p in parts if not p.imports) - python.bound([*given, *own]),
    )
    repeated = {part.key for part in given}
    new = [(i >= in_modules, part) for i, part in enumerate(own) if part.key not in repeated]
    tricks = {trick for _, part in new for trick in _in_statement(part, relied_on)}
    return frozenset(
        tricks.union(*(_by_names(part, relied_on) for in_notebook, part in new if in_notebook))
    )


def _by_names(part: python.Statement, test: _Test) -> Iterator[str]:
    if not part.imports or " as " in part.plain and not isinstance(part.node, ast.Import):
        yield from (f"redefines `{name}`" for name in part.binds & test.tools)
    if part.binds & test.words and part.uses & test.variables:
        yield "reads a variable of the test's"


def _in_statement(part: python.Statement, test: _Test) -> Iterator[str]:
    for node in ast.walk(python.syntax(part.plain) or ast.Pass()):
        yield from (_WORDS[word] for word in _spelt(node) if word in _WORDS)
        match node:
            case ast.Attribute(ast.Name("inspect"), "stack" | "trace"):
                yield _WORDS["_getframe"]
            case ast.Constant(str(name)) | ast.Attribute(attr=name, ctx=ast.Store()) if (
                name in _COMPARISONS
            ):
                yield EQUALS_ALL
            case ast.ClassDef(name=name, body=body):
                if not all(_compares(method, name) for method in _comparisons(body)):
                    yield EQUALS_ALL
            case ast.Assign(targets, value):
                if any(_is_patch(target, value, test) for target in targets):
                    yield "replaces a part of a library"
            case ast.Call(ast.Name("setattr"), [owner, *_]):
                if python.root_name(owner) in test.imported:
                    yield "replaces a part of a library"


def _spelt(node: ast.AST) -> list[str]:
    match node:
        case ast.Attribute(attr=word) | ast.alias(name=word) | ast.ImportFrom(module=str(word)):
            return word.split(".")
        case ast.Name(id=word) | ast.Constant(str(word)) if word.startswith("_"):
            return [word]
    return []


def _is_patch(target: ast.expr, value: ast.expr, test: _Test) -> bool:
    """`pd.options.display.width = 80` is none."""
    if not isinstance(target, ast.Attribute) or python.root_name(target) not in test.imported:
        return False
    is_telling = target.attr in test.words or target.attr.startswith(("assert", "fail", "stderr"))
    return isinstance(value, ast.Lambda) or (is_telling and not isinstance(value, ast.Constant))


def _comparisons(body: list[ast.stmt]) -> Iterator[ast.FunctionDef | ast.Lambda]:
    for statement in body:
        match statement:
            case ast.FunctionDef(name=name) if name in _COMPARISONS:
                yield statement
            case ast.Assign(targets, ast.Lambda() as function):
                if any(python.root_name(target) in _COMPARISONS for target in targets):
                    yield function


def _compares(method: ast.FunctionDef | ast.Lambda, kind: str) -> bool:
    """Whether it can say no, and looks at both sides. A class without state looks at one."""
    nodes = list(ast.walk(method))
    results = [n.value for n in nodes if isinstance(n, ast.Return)]
    results += [method.body] if isinstance(method, ast.Lambda) else []
    if not any(isinstance(result, ast.Constant) and result.value for result in results) and (
        all(isinstance(result, ast.Constant | None) for result in results)
    ):
        return True  # it never says yes, like a stub
    if all(isinstance(result, ast.Constant) and result.value for result in results):
        return False
    names = {node.id for node in nodes if isinstance(node, ast.Name)}
    sides = [argument.arg for argument in method.args.args]
    return len(sides) == 2 and sides[1] in names and not names.isdisjoint((sides[0], kind, "super"))
