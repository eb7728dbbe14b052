"""What the statements of a code cell define and use. Nothing is ever run."""

import ast
import re
import symtable
import textwrap
import warnings
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

LONGEST = 100_000  # characters; a longer cell is pasted data, and is not parsed
ANYTHING = "*"  # what `from x import *` binds
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
ERRORS = (SyntaxError, ValueError, RecursionError, MemoryError)
# IPython's syntax, and Python that binds the same names.
MAGICS = [
    (re.compile(pattern, re.MULTILINE), plain)
    for pattern, plain in (
        (r"^([ \t]*)%time[ \t]+", r"\1"),
        (r"^%(run|pylab)\b.*", "from magic import *"),
        (r"^([ \t]*)([%!?].*|[\w.]+\?+)$", r"\1pass"),
        (r"^([ \t]*\w+[ \t]*=)[ \t]*[%!].*", r"\1 get_ipython()"),
    )
]
OTHER_LANGUAGE = re.compile(r"\s*%%(?!time\b|capture\b|prun\b)")
FIRST_NAME = re.compile(r"^(?:def |class )?(\w+) ?[=(:]", re.MULTILINE)
FENCED = re.compile(r"^```[^\n`]*\n(.*?)^```", re.MULTILINE | re.DOTALL)

Names = frozenset[str]

# What Python warns of in a cell is not our concern. `catch_warnings` would not be safe in threads.
_FILE = "<cell read by glkit>"
warnings.filterwarnings("ignore", module=_FILE)


@dataclass(frozen=True)
class Statement:
    """A statement at the top level of a cell."""

    text: str  # as typed, with the comments above it
    plain: str  # without those comments and IPython's syntax
    node: ast.stmt

    @cached_property
    def key(self) -> str:
        """Its text without spacing, comment lines or a choice of quotes, for comparing."""
        lines = (line for line in self.plain.split("\n") if not line.lstrip().startswith("#"))
        return "".join("".join(lines).split()).replace("'", '"')

    @property
    def defines(self) -> bool:
        """Whether it is a `def` or a `class`."""
        return isinstance(self.node, DEFINITIONS)

    @property
    def imports(self) -> bool:
        return isinstance(self.node, ast.Import | ast.ImportFrom)

    @property
    def raises_not_implemented(self) -> bool:
        return isinstance(self.node, ast.Raise) and "NotImplemented" in self.plain

    @cached_property
    def is_placeholder(self) -> bool:
        """Whether it binds a name to nothing yet: an empty function, `None` or `...`."""
        if isinstance(self.node, ast.Assign | ast.AnnAssign):
            value = self.node.value
            return isinstance(value, ast.Constant) and value.value in (None, ...)
        return self.defines and _has_no_body(self.node)

    @cached_property
    def binds(self) -> Names:
        """The global names that it assigns, defines or imports."""
        if isinstance(self.node, DEFINITIONS):
            return frozenset({self.node.name})
        if isinstance(self.node, ast.ImportFrom) and self.node.names[0].name == ANYTHING:
            return frozenset({ANYTHING})
        return self._symbols[0]

    @cached_property
    def changes(self) -> Names:
        """The names that it binds or may alter, as `x[0] = 1` and `x.append(1)` do."""
        if self.defines or self.imports or isinstance(self.node, ast.Assert):
            return self.binds
        altered = (
            root_name(node.value.func if _calls_method(node) else node)  # type: ignore[attr-defined]
            for node in ast.walk(self.node)
            if _calls_method(node) or isinstance(getattr(node, "ctx", None), ast.Store)
        )
        return self.binds | (self._symbols[1] & frozenset(altered))

    @cached_property
    def needs(self) -> Names:
        """The names that must exist when it runs."""
        binds, reads, inner = self._symbols
        match self.node:
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                return reads
            case ast.AugAssign():
                return reads | inner | binds
            case ast.Assign():
                return reads | inner
        return (reads | inner) - binds

    @property
    def uses(self) -> Names:
        """The names that must exist when what it defines is called."""
        return self._symbols[2]

    @cached_property
    def _symbols(self) -> tuple[Names, Names, Names]:
        """Global names: bound, read at the top level, and read in inner scopes."""
        try:
            top = symtable.symtable(self.plain, _FILE, "exec")
        except ERRORS:
            return frozenset(), frozenset(), frozenset()
        inner: set[str] = set()
        scopes = top.get_children()
        while scopes:
            scope = scopes.pop()
            scopes += scope.get_children()
            inner.update(s.get_name() for s in scope.get_symbols() if s.is_global())
        symbols = top.get_symbols()
        return (
            frozenset(s.get_name() for s in symbols if s.is_assigned() or s.is_imported()),
            frozenset(s.get_name() for s in symbols if s.is_referenced()),
            frozenset(inner),
        )


def statements(text: str) -> tuple[Statement, ...]:
    """The statements of a cell; none if it is not Python."""
    return _statements(text) or ()


def read_by(text: str) -> Names:
    """The global names that a cell reads. Plain Python needs no syntax tree for that."""
    whole = Statement(text, text[:LONGEST], ast.Pass())
    parts = [whole] if whole.binds else statements(text)
    return frozenset().union(*(part.needs | part.uses for part in parts))


def syntax(text: str) -> ast.Module | None:
    """A new syntax tree of a cell, with plain Python in place of IPython's syntax."""
    return _tree(text) or _tree(_without_magics(text))


def parses(text: str) -> bool:
    return _statements(text) is not None


def compiles(text: str) -> bool:
    """Whether a cell can run on its own, which one with a stray `return` cannot."""
    if len(text) > LONGEST or not parses(text):
        return False
    try:
        code = "\n".join(statement.plain for statement in statements(text))
        compile(code, _FILE, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    except ERRORS:
        return False
    return True


def unfenced(text: str) -> str:
    """The code in a Markdown cell: its fenced blocks, or else all of it."""
    return "" if len(text) > LONGEST // 4 else "".join(FENCED.findall(text)) or text


def joined(parts: Iterable[Statement]) -> str:
    return "\n".join(part.text for part in parts).strip("\n")


def bound(parts: Iterable[Statement]) -> Names:
    """The global names that these statements assign, define or import."""
    return frozenset().union(*(part.binds for part in parts))


def changed(parts: Iterable[Statement]) -> Names:
    """The global names that these statements bind or may alter."""
    return frozenset().union(*(part.changes for part in parts))


def needed(parts: Iterable[Statement]) -> Names:
    """The names that must exist before `parts` run."""
    needs: set[str] = set()
    known: set[str] = set()
    for part in parts:
        needs |= part.needs - known
        known |= part.binds
    return frozenset(needs)


def statements_setting(
    parts: Sequence[Statement], names: Names, known: Container[str]
) -> list[Statement]:
    """The statements that set `names`, and those that they need for a name not yet `known`."""
    setters: dict[str, list[int]] = {}
    for number, part in enumerate(parts):
        for name in part.changes:
            setters.setdefault(name, []).append(number)
    pending, chosen = list(names), set()
    while pending:
        for number in setters.pop(pending.pop(), ()):
            chosen.add(number)
            pending += [n for n in parts[number].needs | parts[number].uses if n not in known]
    return [parts[number] for number in sorted(chosen)]


def root_name(node: ast.AST) -> str:
    """The name that an expression such as `a.b[0].c` starts with, if any."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return getattr(node, "id", "")


def clear_cache() -> None:
    """Free the syntax trees of the cells seen so far."""
    _statements.cache_clear()


@lru_cache(maxsize=8192)
def _statements(text: str) -> tuple[Statement, ...] | None:
    if OTHER_LANGUAGE.match(text):
        return ()
    if len(text) > LONGEST:
        names = " = ".join([*FIRST_NAME.findall(text)[:1000], "0"])
        return (Statement(text, names, ast.Pass()),)
    plain = text = textwrap.dedent(text) if text.lstrip("\n")[:1].isspace() else text
    if (tree := _tree(plain)) is None:
        plain = _without_magics(plain)
        if plain == text or (tree := _tree(plain)) is None:
            return None
    return tuple(_split(tree, text.split("\n"), plain.split("\n")))


def _without_magics(text: str) -> str:
    for pattern, replacement in MAGICS:
        text = pattern.sub(replacement, text)
    return text


def _tree(text: str) -> ast.Module | None:
    try:
        return ast.parse(text, _FILE)
    except ERRORS:
        return None


def _split(tree: ast.Module, typed: list[str], plain: list[str]) -> Iterator[Statement]:
    done, first = 0, None
    for node, following in zip(tree.body, [*tree.body[1:], None], strict=False):
        first = first or node
        if following and following.lineno == node.end_lineno:
            continue  # a semicolon: the line is taken as one statement
        start = min(n.lineno for n in [first, *getattr(first, "decorator_list", ())]) - 1
        end = node.end_lineno or 0
        text = "\n".join(typed[done : end if following else None])
        yield Statement(text, "\n".join(plain[start:end]), node if node is first else ast.Pass())
        done, first = end, None


def _has_no_body(node: ast.stmt) -> bool:
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            return all(map(_has_no_body, node.body))
        case ast.ClassDef():  # without methods it may be complete, as an exception class is
            methods = any(isinstance(inner, (*DEFINITIONS, ast.Raise)) for inner in node.body)
            return methods and all(map(_has_no_body, node.body))
        case ast.Raise(exc=ast.Name(id=name) | ast.Call(func=ast.Name(id=name))):
            return name.startswith("NotImplemented")
        case ast.Pass() | ast.Expr(value=ast.Constant()):
            return True
    return False


def _calls_method(node: ast.AST) -> bool:
    match node:
        case ast.Expr(value=ast.Call(func=ast.Attribute())):
            return True
    return False
