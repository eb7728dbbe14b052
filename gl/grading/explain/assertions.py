"""Reads a test: which results it compares with an expected value, and how.

Only a comparison with an expected value makes the model answer an oracle. A test of a property,
such as `assert is_path(route(g), g)`, may accept many answers, so there the property is the oracle.
"""

import ast
import builtins
import copy
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from gl.assignment import python
from gl.grading.explain.records import LIBRARIES

CALL, GOT, EXPECTED = "__call__", "got", "expected"  # what stands in a view, and in a check

_COMPARES = re.compile(r"(?i)(?!.*(not|less|greater|raises)).*(equal|close|equiv|^eq_?$)")
_ASSERTS = re.compile(r"assert|^eq_$|^ok_$")
_TRUTHS = {"asserttrue": "{}", "ok": "{}", "assertfalse": "not ({})", "assertisnone": "{} is None"}
_GATHERS = ("all", "abs", "fabs", "max", "amax", "norm", "sum", "mean", "item", "bool")
_MESSAGES = ("msg", "err_msg", "message")

Position = tuple[int, int]  # of a name in the test: line and column
Replacer = Callable[[ast.AST], ast.AST | None]


@dataclass(frozen=True)
class Comparison:
    """An assertion that holds something of the student's against an expected value."""

    lines: range
    theirs: ast.expr  # as it stands in the test
    expected: ast.expr | None  # None if only a truth is asked for
    check: str  # the assertion, about GOT and EXPECTED
    subject: str  # what `theirs` is, without any value: `f(…).shape`
    site: Position | None = None  # of the one call that `theirs` comes from
    view: str = ""  # what is made of that CALL before comparing: `sorted(CALL)`
    argument: int | None = None  # if it is about this argument after the call, not the result


@dataclass(frozen=True)
class Property:
    """An assertion that holds the result of one call against its arguments, or against itself."""

    lines: range
    site: Position
    check: str  # about the result as GOT, and the tuple of arguments as EXPECTED


@dataclass
class Reading:
    """`answers` are the names that the student defines."""

    answers: frozenset[str]
    comparisons: list[Comparison] = field(default_factory=list)
    properties: list[Property] = field(default_factory=list)
    sites: dict[Position, tuple[str, range]] = field(default_factory=dict)  # function and lines
    _results: dict[str, ast.expr | None] = field(default_factory=dict)  # None: made in other ways
    _passed: dict[str, tuple[ast.Call, int]] = field(default_factory=dict)

    def read(self, statements: list[ast.stmt], around: range | None = None) -> None:
        for statement in statements:
            lines = range(statement.lineno, (statement.end_lineno or statement.lineno) + 1)
            blocks = [getattr(statement, name, []) for name in ("body", "orelse", "finalbody")]
            blocks += [handler.body for handler in getattr(statement, "handlers", ())]
            inner = [each for block in blocks for each in block]
            own = [n for n in ast.iter_child_nodes(statement) if isinstance(n, ast.expr)]
            self._note_calls(own, around or lines)
            if (claim := _claim(statement)) is not None:
                is_statement = isinstance(statement, ast.Expr) and _is_assertion(claim)
                for part in _conjuncts(claim):
                    if found := self._comparison(part, lines, is_statement):
                        self.comparisons.append(found)
                    if not (found and found.site):
                        self.properties += self._property(part, lines, is_statement)
            else:
                self._note_results(statement, own)
            # A block that expects an error fails at its end, not at the call.
            self.read(inner, lines if isinstance(statement, ast.With | ast.Try) else around)

    def _note_calls(self, expressions: list[ast.expr], lines: range) -> None:
        """A call on another answer's result is left out: the two may agree on a form of theirs."""
        nodes = [node for expression in expressions for node in ast.walk(expression)]
        calls = {node.func: node for node in nodes if isinstance(node, ast.Call)}
        for node in nodes:
            if not (isinstance(node, ast.Name) and node.id in self.answers):
                continue
            call = calls.get(node)
            inputs = [*call.args, *call.keywords] if call else []
            if not any(self._calls_in(self._inlined(each)) for each in inputs):
                self.sites[node.lineno, node.col_offset] = node.id, lines
                for number, argument in enumerate(call.args if call else ()):
                    if isinstance(argument, ast.Name) and call:
                        self._passed[argument.id] = call, number

    def _note_results(self, statement: ast.stmt, own: list[ast.expr]) -> None:
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                self._assign(name, self._inlined(value))
            case ast.Assign(targets=[ast.Tuple(elts=targets)], value=value) if all(
                isinstance(target, ast.Name) for target in targets
            ):
                whole = self._inlined(value)
                for number, target in enumerate(targets):
                    self._assign(ast.unparse(target), ast.Subscript(whole, ast.Constant(number)))
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(id=name), "sort"), [], [])) if (
                result := self._results.get(name)
            ):
                self._results[name] = ast.Call(ast.Name("sorted"), [result], [])
            case ast.Expr(ast.Call(ast.Name("print"))) | ast.If() | ast.While():
                pass
            case _:  # it may change whatever it names
                is_derived = any(self._calls_in(self._inlined(each)) for each in own)
                for node in (n for each in own for n in ast.walk(each) if isinstance(n, ast.Name)):
                    if node.id in self._results or (is_derived and isinstance(node.ctx, ast.Store)):
                        self._results[node.id] = None
                    if not is_derived:
                        self._passed.pop(node.id, None)

    def _assign(self, name: str, value: ast.expr) -> None:
        self._passed.pop(name, None)
        self._results.pop(name, None)
        if self._calls_in(value):
            is_short = sum(1 for _ in ast.walk(value)) < 2000  # inlining can double at each step
            self._results[name] = value if is_short else None

    def _inlined(self, node: ast.AST) -> ast.expr:
        return _replaced(
            node, lambda n: self._results.get(n.id) if isinstance(n, ast.Name) else None
        )

    def _calls_in(self, node: ast.AST) -> list[ast.AST]:
        """The calls of answers in an inlined expression, and results that cannot be followed."""
        return [
            each
            for each in ast.walk(node)
            if (isinstance(each, ast.Call) and getattr(each.func, "id", "") in self.answers)
            or (isinstance(each, ast.Name) and each.id in self._results)
        ]

    def _comparison(self, claim: ast.expr, lines: range, is_statement: bool) -> Comparison | None:
        def rank(side: ast.expr) -> int:
            """How surely this side is the student's."""
            names = _names(side)
            is_result = bool(self._calls_in(self._inlined(side)))
            return 3 if is_result else 2 if names & self.answers else len(names & {*self._passed})

        expected: ast.expr | None = None
        if sides := _sides(claim):
            theirs, expected = sorted(sides, key=rank, reverse=True)
            expected = expected.args[0] if _name_called(expected) == "approx" else expected  # type: ignore[attr-defined]
            if rank(expected) == 3 or not rank(theirs):
                return None
        elif is_statement or not rank(theirs := _asserted(claim)):
            return None
        sides_named = ((theirs, GOT), (expected, EXPECTED))
        names = {ast.dump(side): ast.Name(name) for side, name in sides_named if side}
        check = _replaced(claim, lambda node: names.get(ast.dump(node)))
        whole = self._inlined(theirs)
        found = Comparison(
            lines, theirs, expected, _source(check, is_statement), self._subject(whole)
        )
        return found if self._calls_in(check) else self._viewed(found, whole)

    def _property(self, claim: ast.expr, lines: range, is_statement: bool) -> Iterator[Property]:
        whole = self._inlined(claim)
        roots = self._calls_in(whole)
        if len(set(roots)) != 1 or not isinstance(call := roots[0], ast.Call):
            return
        check = _replaced(whole, lambda node: ast.Name(GOT) if node is call else None)
        arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
        names = [getattr(argument, "id", "_") for argument in arguments]
        # A claim about the result alone, such as `f(3) > 5`, holds for that case only.
        if names and (len(roots) > 1 or _names(check) & {*names}):
            source = f"{', '.join(names)}, = {EXPECTED}\n{_source(check, is_statement)}"
            yield Property(lines, (call.func.lineno, call.func.col_offset), source)

    def _viewed(self, found: Comparison, whole: ast.expr) -> Comparison:
        """Add the call and its view, if the view needs nothing but the call."""
        roots: list[ast.AST] = self._calls_in(whole)
        roots = roots or [n for n in ast.walk(whole) if getattr(n, "id", "") in self._passed]
        if len(roots) != 1 or getattr(roots[0], "id", "") in self._results:
            return found
        root = roots[0]
        call, argument = self._passed[root.id] if isinstance(root, ast.Name) else (root, None)
        assert isinstance(call, ast.Call)
        view = _replaced(whole, lambda node: ast.Name(CALL) if node is root else None)
        if not _is_view(view):
            return found
        site = call.func.lineno, call.func.col_offset
        return replace(found, site=site, view=ast.unparse(view), argument=argument)

    def _subject(self, whole: ast.expr) -> str:
        """The expression with all blanked that could be a hidden case."""
        match whole:
            case ast.Name(id=name) if name in self.answers:
                return name
            case ast.Attribute(value, name) if inner := self._subject(value):
                return f"{inner}.{name}"
            case ast.Subscript(value) if inner := self._subject(value):
                return f"{inner}[…]"
            case ast.Call(function, arguments) if inner := self._subject(function):
                return f"{inner}({'…' * bool(arguments or whole.keywords)})"
            case ast.Call(function, [first, *rest]) if inner := self._subject(first):
                return f"{ast.unparse(function)}({inner}{', …' * bool(rest)})" * _is_plain(function)
        return ""


def read(tree: ast.Module, answers: frozenset[str]) -> Reading:
    """What the test does with `answers`, apart from those that it redefines."""
    stores = (n for n in ast.walk(tree) if isinstance(getattr(n, "ctx", None), ast.Store))
    reading = Reading(answers - {node.id for node in stores if isinstance(node, ast.Name)})
    reading.read(tree.body)
    return reading


def messages(tree: ast.Module) -> Iterator[str]:
    """The fixed strings that the test may fail with."""
    for node in ast.walk(tree):
        found: list[ast.expr | None] = []
        if isinstance(node, ast.Assert):
            found = [node.msg]
        elif isinstance(node, ast.Raise) and isinstance(node.exc, ast.Call):
            found = [*node.exc.args[:1]]
        elif isinstance(node, ast.Call) and _ASSERTS.search(name := _name_called(node)):
            values = 1 if _plain_name(name) in _TRUTHS else 2
            found = [each.value for each in node.keywords if each.arg in _MESSAGES]
            is_known = values == 1 or _COMPARES.match(name)
            found += node.args[values : values + 1] if is_known else []
        constants = (each.value for each in found if isinstance(each, ast.Constant))
        yield from (value for value in constants if isinstance(value, str) and value.strip())


def prelude(check: str, above: list[python.Statement]) -> tuple[str, ...]:
    """The imports, functions and constants among `above` that a check needs."""

    def is_fixed(part: python.Statement) -> bool:
        is_constant = isinstance(part.node, ast.Assign) and not part.needs - {*LIBRARIES, "float"}
        return part.imports or isinstance(part.node, ast.FunctionDef) or is_constant

    fixed = [part for part in above if is_fixed(part)]
    names = python.read_by(check) - {GOT, EXPECTED} | {python.ANYTHING}
    return tuple(part.plain for part in python.statements_setting(fixed, names, ()))


def wrapped(tree: ast.Module, wrap: Replacer) -> ast.Module:
    """A copy of the test, in which `wrap` has replaced what it chose."""
    return ast.fix_missing_locations(_replaced(tree, wrap))  # type: ignore[return-value]


def _replaced(node: ast.AST, replacer: Replacer) -> ast.expr:
    def walk(each: object) -> object:
        if isinstance(each, list):
            return [walk(item) for item in each]
        if not isinstance(each, ast.AST):
            return each
        if new := replacer(each):
            return new
        twin = copy.copy(each)
        for name, value in ast.iter_fields(each):
            setattr(twin, name, walk(value))
        return twin

    return walk(node)  # type: ignore[return-value]


def _claim(statement: ast.stmt) -> ast.expr | None:
    """What must hold for the test to get past this statement."""
    match statement:
        case ast.Assert(test):
            return test
        case ast.If(ast.UnaryOp(ast.Not(), operand), [*_, ast.Raise()]):
            return operand
        case ast.If(ast.Compare(left, [ast.NotEq()], right), [*_, ast.Raise()]):
            return ast.Compare(left, [ast.Eq()], right)
        case ast.Expr(ast.Call(args=[_, *_]) as call) if _is_assertion(call):
            name = _name_called(call)
            if form := _TRUTHS.get(_plain_name(name)):
                claim = ast.parse(form.format(CALL), mode="eval").body
                return _replaced(claim, lambda n: call.args[0] if _is_call_mark(n) else None)
            keywords = [each for each in call.keywords if each.arg not in _MESSAGES]
            is_message = len(call.args) == 3 and not isinstance(
                getattr(call.args[2], "value", None), int | float
            )
            is_message &= "close" not in name.lower()
            return ast.Call(call.func, call.args[:2] if is_message else call.args, keywords)
    return None


def _source(claim: ast.expr, is_statement: bool) -> str:
    """The claim as a statement that can run outside its test."""
    source = ast.unparse(claim) if is_statement else f"assert {ast.unparse(claim)}"
    return re.sub(r"^\w+\.(?=assert[A-Z])", "__import__('unittest').TestCase().", source)


def _conjuncts(claim: ast.expr) -> list[ast.expr]:
    return claim.values if isinstance(claim, ast.BoolOp) and type(claim.op) is ast.And else [claim]


def _sides(claim: ast.expr, bounded: bool = False) -> tuple[ast.expr, ast.expr] | None:
    """The two things that are claimed to be equal or close. A `bounded` claim must be small."""
    name = _name_called(claim)
    match claim:
        case ast.Compare(left, [ast.Eq()], [right]) if not bounded:
            return left, right
        case ast.Compare(left, [ast.Lt() | ast.LtE()]) if not bounded:
            has_size = any(_name_called(n) in ("abs", "fabs", "norm") for n in ast.walk(left))
            return _sides(left, bounded=True) if has_size else None
        case ast.BinOp(left, ast.Sub(), right) if bounded:
            return left, right
        case ast.BinOp(left, ast.Div()) if bounded:
            return _sides(left, bounded)
        case ast.Call(args=[left, right, *_]) if _COMPARES.match(name) and not bounded:
            return left, right
        case ast.Call(ast.Attribute(left), [right]) if _COMPARES.match(name) and not bounded:
            return left, right
        case ast.Call(args=[inner, *_]) | ast.Call(ast.Attribute(inner), []) if name in _GATHERS:
            return _sides(inner, bounded) if bounded or name in ("all", "bool", "item") else None
    return None


def _asserted(claim: ast.expr) -> ast.expr:
    """The value whose truth, or whose being None, is claimed."""
    match claim:
        case ast.UnaryOp(ast.Not(), inner) | ast.Compare(inner, [ast.Is()], [ast.Constant()]):
            return inner
    return claim


def _is_view(node: ast.AST) -> bool:
    """Whether this leads from the call to a value by means that hold no input of the test."""
    match node:
        case ast.Name(id=name):
            return name == CALL
        case ast.Attribute(value):
            return _is_view(value)
        case ast.Subscript(value, index):
            return _is_view(value) and not _names(index)
        case ast.Call(function, arguments, keywords):
            parts = [*arguments, *(keyword.value for keyword in keywords)]
            if isinstance(function, ast.Attribute) and _is_view(function):
                return all(map(_is_plain, parts))
            others = [part for part in parts if not _is_plain(part)]
            return _is_plain(function) and len(others) == 1 and _is_view(others[0])
    return False


def _is_plain(node: ast.AST) -> bool:
    """A built-in, a library's function, or an option such as `axis=0`."""
    match node:
        case ast.Name(id=name):
            return name in LIBRARIES or hasattr(builtins, name)
        case ast.Attribute(value):
            return _is_plain(value)
        case ast.Constant(value):
            return value is None or (isinstance(value, int) and value < 16)
    return False


def _is_assertion(node: ast.AST) -> bool:
    return bool(_ASSERTS.search(_name_called(node)))


def _is_call_mark(node: ast.AST) -> bool:
    return isinstance(node, ast.Name) and node.id == CALL


def _names(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def _name_called(node: ast.AST) -> str:
    function = node.func if isinstance(node, ast.Call) else None
    return getattr(function, "id", "") or getattr(function, "attr", "")


def _plain_name(name: str) -> str:
    """The same for nose's `assert_true` and unittest's `assertTrue`."""
    return name.replace("_", "").lower()
