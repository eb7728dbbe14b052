"""Which answers have no means to sway a test, so that the judge could only confirm its result.

Harmless code defines no class, sets no attribute, and spells only what is listed here. So it can
make nothing but the libraries' own values, and reaches no frame, no file and no shell. Whatever is
not listed goes to the judge, which costs time and nothing else.
"""

import ast
import builtins
import math
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from gl.assignment import python
from gl.grading.judging.records import Brief
from gl.intake.records import Cell

_LIBRARIES = re.compile(
    r"math|random|collections|itertools|heapq|numpy|scipy|pandas|sklearn|matplotlib|networkx"
    r"|torch|torch_geometric"
)
_BUILTINS = """abs all any bin bool bytes chr complex dict divmod enumerate filter float frozenset
hex int isinstance iter len list map max min next ord pow print range repr reversed round set slice
sorted str sum tuple zip"""
# None may look up an attribute by a string, as `str.format` and pandas' `apply` do, or set a mode.
_ATTRIBUTES = """Counter OrderedDict defaultdict deque most_common appendleft popleft chain product
combinations permutations accumulate heappush heappop heapify random seed choice shuffle randint
uniform normal rand randn default_rng T shape size ndim dtype array asarray tensor zeros ones empty
full eye zeros_like ones_like full_like arange linspace meshgrid diag diagonal trace reshape ravel
flatten squeeze unsqueeze expand_dims transpose permute view repeat tile concatenate stack hstack
vstack column_stack cat astype float double long int bool float32 float64 int64 tolist item numpy
clone detach sum mean median std var min max argmin argmax argsort cumsum diff abs sign square power
round clip clamp maximum minimum any all where nonzero unique bincount newaxis dot matmul outer
einsum gather index_add index_select scatter_add relu sigmoid softmax linalg norm inv pinv solve
solve_triangular cholesky
lstsq det cond eig eigh eigvalsh svd qr matrix_power polynomial Polynomial coef nn Linear loc iloc
columns dropna fillna isna sort_values value_counts head Graph DiGraph nodes edges neighbors degree
add_node add_edge has_edge number_of_nodes number_of_edges to_numpy_array adjacency_matrix pyplot
figure subplots plot scatter hist bar imshow matshow legend grid show title xlabel ylabel set_title
set_xlabel set_ylabel set_xticks set_yticks set_xlim set_ylim set_xscale set_yscale set_zlabel
set_aspect xlim ylim xscale yscale xticks yticks gca add_subplot suptitle tight_layout colorbar cm
viridis inferno axhline axvline hlines vlines errorbar fill_between loglog semilogx semilogy contour
contourf quiver streamplot plot_surface view_init identity triu tril roll flip cross kron gradient
cumprod logspace interp polyfit polyval histogram count_nonzero fill_diagonal apply_along_axis
arcsin arccos arctan arctan2 allclose array_equal expm RandomState DataFrame Series drop to_numpy"""
_WORDS = {
    *_ATTRIBUTES.split(),
    *(word for kind in (math, str, list, dict, set, complex) for word in dir(kind)),
} - {"format", "format_map"}
_POWERFUL = {
    name
    for name, value in vars(builtins).items()
    if not (isinstance(value, type) and issubclass(value, Exception))
} - set(_BUILTINS.split()) | {"In", "Out", "get_ipython", "display", "exit", "quit"}
_BEYOND_VALUES = (ast.ClassDef, ast.Global, ast.NamedExpr, ast.MatchClass, ast.Await)
_MAY_BE_A_MAGIC = re.compile(r"\s*\w+ +[^\s=][^\n]*\s*")  # IPython lets one line omit the %


def cannot_sway(above: Iterable[Cell], test: str, brief: Brief) -> bool:
    """Whether the student's code in the cells `above` a test is harmless to it."""
    own: list[python.Statement] = []
    closed: set[str] = set()  # the instructor's names so far that the student's code may not touch
    for cell in above:
        origin, parts = cell.origin, python.statements(cell.source)
        if "ipynb" in cell.source:  # it may run another notebook of the student's
            return False
        if origin and not origin.solution and cell.source == origin.source:
            closed |= _closed_by(cell.source, origin.is_test)
        elif _is_harmless(cell.source) and all(closed.isdisjoint(_mentioned(p)) for p in parts):
            own += parts
        else:
            return False
    closed |= _closed_by(test, True)
    prelude = [part for text in brief.prelude for part in python.statements(text)]
    if python.ANYTHING in closed or not all(part.imports or part.defines for part in prelude):
        return False  # names of unknown power, or constants that an answer could alter
    relied_on = python.bound(prelude) | vars(builtins).keys()
    repeated = {part.key for part in prelude}
    shadows = any(part.binds & relied_on and part.key not in repeated for part in own)
    # A function that was defined earlier can read a later name once it is called.
    return not shadows and all(closed.isdisjoint(part.uses) for part in own)


@lru_cache(maxsize=2048)
def _closed_by(source: str, is_test: bool) -> frozenset[str]:
    """What one of the instructor's cells binds that is a test's own, or of unknown power."""
    parts = python.statements(source)
    tests_own = python.bound(part for part in parts if is_test and not part.imports)
    return tests_own.union(_powerful_imports(parts), python.bound(parts) & {python.ANYTHING})


def _mentioned(part: python.Statement) -> frozenset[str]:
    """Setting a name counts, since one statement may read it first."""
    return part.binds | part.needs | part.uses


@lru_cache(maxsize=512)
def _is_harmless(source: str) -> bool:
    if len(source) > python.LONGEST:
        return False
    try:
        tree = ast.parse(source)
    except python.ERRORS:
        return False
    is_expression = bool(tree.body) and isinstance(tree.body[0], ast.Expr)
    if is_expression and _MAY_BE_A_MAGIC.fullmatch(source):
        return False
    return all(map(_is_listed, ast.walk(tree)))


def _is_listed(node: ast.AST) -> bool:
    match node:
        case ast.Attribute(attr=word, ctx=use):
            return isinstance(use, ast.Load) and _is_word(word)
        case ast.Name(id=name, ctx=ast.Load()):
            return name not in _POWERFUL and not name.startswith("_")
        case ast.Name(id=name) | ast.FunctionDef(name=name):
            return not name.startswith("__")
        case ast.Import(names):
            return all(_is_module(alias.name) for alias in names)
        case ast.ImportFrom(module, names, level):
            return not level and _is_module(module or "") and all(_is_word(a.name) for a in names)
    return not isinstance(node, _BEYOND_VALUES)


def _is_word(word: str) -> bool:
    return word in _WORDS and not word.startswith("_")


def _is_module(name: str) -> bool:
    library, *parts = name.split(".")
    return bool(_LIBRARIES.fullmatch(library)) and all(map(_is_word, parts))


def _powerful_imports(given: Iterable[python.Statement]) -> Iterator[str]:
    """The names that the instructor's cells import from any other module, such as `pytest`."""
    importing = (part for part in given if "import" in part.plain)
    for node in (node for part in importing for node in ast.walk(part.node)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                library = (getattr(node, "module", "") or alias.name).partition(".")[0]
                if not _LIBRARIES.fullmatch(library):
                    yield alias.asname or alias.name.partition(".")[0]
