"""The model answer's end: watch a test's calls, derive small ones, and evaluate those."""

import ast
import cmath
import functools
import inspect
import pickle
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from numbers import Complex, Real
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from gl.assignment import python
from gl.grading.explain import assertions, calls, trees, variants
from gl.grading.explain.assertions import CALL, Position, Reading
from gl.grading.explain.calls import Names
from gl.grading.explain.domain import Domain
from gl.grading.explain.records import Example, Family, Outcome
from gl.grading.explain.trees import Tree
from gl.grading.judging import values

WATCH = "_gl_watch"
MOST_CASES = 40  # that one place in a test contributes
MOST_WATCHED = 5000  # calls in one test; beyond that, what is hidden is not known
LARGEST_VALUE = 4000  # bytes
LONGEST_RESULT = 600  # characters


class Script(Struct, frozen=True):
    """A test, and what is needed to read it."""

    source: str
    setup: list[str]  # from earlier hidden tests
    above: list[str]  # the instructor's statements before it
    answers: frozenset[str]
    imports: dict[str, str]  # the statement that brings an answer from the student's module
    keywords: frozenset[str]  # the strings in the model answers


class Candidate(Struct, frozen=True, array_like=True):
    likeness: str
    bare: str  # the call alone
    call: str  # with what the test makes of it
    rank: int  # 0 for the smallest
    arguments: str  # as a tuple


class DraftFamily(Struct, frozen=True):
    """A family before the model has been asked."""

    family: Family
    candidates: list[Candidate]
    results: frozenset[str]  # what the test's own calls came to, roughly


class Watched(Struct, frozen=True):
    likenesses: frozenset[str] = frozenset()  # of all the test's calls
    drafts: tuple[DraftFamily, ...] = ()
    unseen: frozenset[str] = frozenset()  # functions of which not all calls were seen


@dataclass(frozen=True)
class _Case:
    call: Tree
    result: str
    seconds: float


@dataclass(frozen=True)
class _Way:
    """How a test examines the calls at one place, and the lines at which that fails."""

    family: Family
    lines: Collection[int]
    view: str = CALL
    argument: int | None = None


def watch(namespace: Names, script: Script, derive: bool, seconds: float) -> Watched:
    """Run a test on the model answers. With `derive`, make small calls that are like its own."""
    tree = python.syntax(script.source) or ast.Module([], [])
    reading = assertions.read(tree, script.answers)
    recorder = _Recorder(namespace)

    def wrap(node: ast.AST) -> ast.AST | None:
        if not (isinstance(node, ast.Name) and node.id in reading.answers):
            return None
        if not isinstance(node.ctx, ast.Load):
            return None
        site = ast.Constant((node.lineno, node.col_offset))  # type: ignore[arg-type]
        return ast.Call(ast.Name(WATCH, ast.Load()), [node, ast.Constant(node.id), site], [])

    namespace[WATCH] = recorder.watched
    calls.reseed(0)
    try:
        calls.run_test(namespace, script.setup, assertions.wrapped(tree, wrap), seconds)
    except BaseException:  # a model answer that fails is no oracle
        return Watched(frozenset(recorder.likenesses), unseen=frozenset(recorder.functions))
    drafts = _drafts(script, tree, reading, recorder) if derive else ()
    return Watched(frozenset(recorder.likenesses), tuple(drafts), frozenset(recorder.unseen))


class _Recorder:
    def __init__(self, namespace: Names) -> None:
        self.cases: dict[Position, list[_Case]] = defaultdict(list)
        self.functions: Names = {}
        self.likenesses: set[str] = set()
        self.unseen: set[str] = set()
        self._namespace = namespace

    def watched(self, function: Any, name: str, site: Position) -> Any:
        if not inspect.isfunction(inspect.unwrap(function) if callable(function) else None):
            return function
        self.functions[name] = function

        @functools.wraps(function)
        def watcher(*arguments: Any, **options: Any) -> Any:
            call = self._noted(name, arguments, options)
            began, result = time.process_time(), ""
            try:
                value = function(*arguments, **options)
                result = _result(self._namespace, "gives", value)
                return value
            except Exception as error:
                result = _result(self._namespace, "raises", error)
                raise
            finally:
                if call and result and len(self.cases[site]) < MOST_CASES:
                    self.cases[site].append(_Case(call, result, time.process_time() - began))

        return watcher

    def _noted(self, name: str, arguments: tuple[Any, ...], options: Names) -> Tree | None:
        if len(self.likenesses) >= MOST_WATCHED:
            self.unseen.add(name)
            return None
        try:
            call = trees.call(arguments, options)
        except trees.Unwritable:
            return None
        self.likenesses.add(self.likeness(name, call))
        return call

    def likeness(self, name: str, call: Tree) -> str:
        """It does not matter whether an argument is named, or a default is spelt out."""
        items = call.items or ()
        unnamed = len(items) - len(call.form)
        with suppress(TypeError, ValueError, trees.Unwritable):
            named = dict(zip(call.form, items[unnamed:], strict=True))
            bound = inspect.signature(self.functions[name]).bind(*items[:unnamed], **named)
            bound.apply_defaults()
            given = (*bound.args, *bound.kwargs.values())
            call = call.having(v if isinstance(v, Tree) else trees.tree(v) for v in given)
        return f"{name} {variants.likeness(call)}"


def _result(namespace: Names, kind: str, value: Any) -> str:
    """A result of another sort than the test ever saw is a sign that the call makes no sense."""
    if kind != "gives":
        return f"{kind} {type(value).__name__} {calls.own_frames(namespace, value)[-1:]}"
    if isinstance(value, Complex):
        is_odd = isinstance(value, float | complex) and not cmath.isfinite(value)
        is_code = isinstance(value, Real) and value == -1
        return "not finite" if is_odd else "minus one" if is_code else "number"
    return type(value).__name__


def _drafts(
    script: Script, tree: ast.Module, reading: Reading, recorder: _Recorder
) -> Iterator[DraftFamily]:
    nested = (n for n in ast.walk(tree) if isinstance(n, ast.Import | ast.ImportFrom))
    above = tuple(map(ast.unparse, nested))
    groups: dict[tuple[Family, str, int | None, str], tuple[set[int], list[_Case]]] = {}
    for site, (name, lines) in reading.sites.items():
        bare = _Way(Family(name, frozenset(), "", ()), lines)
        ways = list(_ways(script, above, reading, site, bare))
        for case in recorder.cases[site]:
            error = case.result if case.result.startswith("raises") else ""
            for way in [bare] if error else ways:
                key = way.family, way.view, way.argument, error
                own_lines, cases = groups.setdefault(key, (set(), []))
                own_lines.update(way.lines)
                cases.append(case)

    @functools.cache
    def derived(name: str, error: str, seeds: tuple[Tree, ...]) -> list[Tree]:
        alike = (
            cases
            for key, (_, cases) in groups.items()
            if (key[0].function, key[3]) == (name, error)
        )
        every = [case.call for cases in alike for case in cases]
        found = []
        for form in dict.fromkeys((len(call.plain), call.form) for call in seeds):
            own = [call for call in seeds if (len(call.plain), call.form) == form]
            domain = Domain([c for c in every if (len(c.plain), c.form) == form], script.keywords)
            found += variants.variants(own, domain)
        return found

    for (family, view, argument, error), (own_lines, cases) in groups.items():
        name = family.function
        found = derived(name, error, tuple({case.call.text: case.call for case in cases}.values()))
        ranks = {call: rank for rank, call in enumerate(sorted(found, key=variants.effort))}
        opening = f"{script.imports[name]}\n" if name in script.imports else ""
        candidates = [
            Candidate(
                recorder.likeness(name, call),
                f"{opening}{name}({call.text})",
                opening + _program(name, call, view, argument),
                ranks[call],
                f"({''.join(f'{item.text}, ' for item in call.items or ())})",
            )
            for call in found
        ]
        slowest = max(case.seconds for case in cases)
        family = replace(family, lines=frozenset(own_lines), seconds=slowest)
        yield DraftFamily(family, candidates, frozenset(case.result for case in cases))


def _ways(
    script: Script,
    imports: tuple[str, ...],
    reading: Reading,
    site: Position,
    bare: _Way,
) -> Iterator[_Way]:
    """The `bare` way finds only errors. It serves unless the result itself is compared."""

    def checking(check: str, lines: range) -> Family:
        needs = _prelude(script, imports, check, lines.start)
        return replace(bare.family, check=check, prelude=needs)

    compared = [each for each in reading.comparisons if each.site == site]
    if all(each.argument is not None for each in compared):
        yield bare
    for each in compared:
        family = checking(each.check, each.lines)
        yield _Way(family, {*bare.lines, *each.lines}, each.view, each.argument)
    for claim in reading.properties:
        if claim.site == site:
            yield _Way(replace(checking(claim.check, claim.lines), is_property=True), claim.lines)


def _prelude(script: Script, imports: tuple[str, ...], check: str, line: int) -> tuple[str, ...]:
    own = [p for p in python.statements(script.source) if getattr(p.node, "lineno", 0) < line]
    above = [part for text in (*script.above, *imports) for part in python.statements(text)]
    return assertions.prelude(check, [*above, *own])


def _program(name: str, call: Tree, view: str, argument: int | None) -> str:
    if argument is None:
        return view.replace(CALL, f"{name}({call.text})")
    items = list(call.items or ())
    value, items[argument] = items[argument].text, Tree("name", form="example")
    return f"example = {value}\n{name}({call.having(items).text})\n{view.replace(CALL, 'example')}"


def evaluate(
    namespace: Names, draft: DraftFamily, numbers: list[int], seed: int, seconds: float
) -> dict[int, Example]:
    """Of the candidates with these `numbers`, those that the model answer makes sense of."""
    found = {}
    accepts, deadline = calls.comparison(draft.family), time.process_time() + seconds
    warnings.simplefilter("error", RuntimeWarning)  # such as a division by zero
    calls.reseed(seed)
    for number in numbers:
        if time.process_time() > deadline:
            break
        if example := _example(namespace, draft, draft.candidates[number], accepts):
            found[number] = example
    return found


def _example(
    namespace: Names, draft: DraftFamily, candidate: Candidate, accepts: Callable[[Any, Any], bool]
) -> Example | None:
    def attempt(call: str) -> tuple[str, Any]:
        return calls.attempt(namespace, draft.family.function, call, 0.05 + draft.family.seconds)

    kind, value = attempt(candidate.bare)
    if kind == "hangs" or _result(namespace, kind, value) not in draft.results:
        return None
    if kind == "raises":
        return Example(candidate.call, Outcome("raises", type(value).__name__))
    if candidate.call != candidate.bare:
        kind, value = attempt(candidate.call)
    shown = calls.outcome(namespace, kind, value)
    if kind != "gives":
        return None
    if not draft.family.check:  # the student's error is the point, so a long value may be cut
        text = shown.text if len(shown.text) <= LONGEST_RESULT else f"{shown.text[:200]} …"
        return Example(candidate.call, replace(shown, text=text))
    if len(shown.text) > LONGEST_RESULT:
        return None
    expected = attempt(candidate.arguments)[1] if draft.family.is_property else value
    try:
        data = values.dump(expected, None)
    except Exception:  # an object of the model's own class
        return Example(candidate.call, shown)
    is_sure = len(data) <= LARGEST_VALUE and accepts(value, pickle.loads(data))
    return Example(candidate.call, shown, data) if is_sure else None
