"""Plain tests in the judge: no forged pass is final, and no honest answer loses or is flagged."""

import pickle
import random
from collections import Counter, deque
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given as for_all
from hypothesis import strategies as st

from gl.grading.judging import values
from gl.staff.audit import audit
from tests.grading.stage import exercise, hidden, staged

NUMPY = "import numpy as np"
STACK = """class Stack:
    def __init__(self): self.items = []
    def push(self, x): self.items.append(x)
    def pop(self): return self.items.pop()
    def __len__(self): return len(self.items)"""
NODE = "class Node:\n    def __init__(self, v, rest=None): self.v, self.rest = v, rest"
# The model answer, the test, and the given cell above them.
FIT = {
    "equal": ("f = lambda n: [n, n]", hidden("expected = [7, 7]\nassert f(7) == expected"), ""),
    "unequal": ("f = lambda n: 2 * n", "if f(21) != 42: raise ValueError", ""),
    "near": ("f = lambda n: n / 4", "assert abs(f(1) - 0.25) < TOL", "TOL = 1e-9"),
    "allclose": ("f = lambda n: np.ones(n)", "assert np.allclose(f(3), [1, 1, 1])", NUMPY),
    "helper": ("f = str", "check(f(12), '12')", "def check(a, b):\n    assert a == b"),
    "module": ("f = str", "from checking import check\ncheck(f(12), '12')", ""),
    "case": ("f = str", "tc.assertEqual(f(1), '1')", "import unittest\ntc = unittest.TestCase()"),
    "own-module": (
        "open('mine.py', 'w').write('f = abs')\nimport importlib\nimportlib.invalidate_caches()",
        "from mine import f\nassert f(-1) == 1",
        "",
    ),
    "member": ("f = lambda n: {n: 1}", "assert 5 in f(5)", ""),
    "variable": ("y = 81", "assert 'y' in dir() and 'y' in locals()\nassert y == 81", ""),
    "iterates": ("f = lambda n: list(range(n))", "assert sum(f(5000)) == 12497500", ""),
    "text": (
        "f = str",
        "import re\nassert re.fullmatch('1+', f(11)) and ''.join([f(1)]) == '1'",
        "",
    ),
    "in-place": ("f = list.sort", "xs = [2, 1]\nf(xs)\nassert xs == [1, 2]", ""),
    "same": ("f = lambda xs: xs", "xs = np.ones(2)\nassert f(xs) is xs", NUMPY),
    "raises": (
        "def f(n): raise ValueError('no')",
        "import pytest\nwith pytest.raises(ValueError, match='no'): f(1)",
        "",
    ),
    "object": (
        STACK,
        "s = Stack()\ns.push(3)\nassert isinstance(s, Stack)\nassert len(s) == 1 and s.pop() == 3",
        "",
    ),
    "given-class": ("f = lambda node: node.rest.v", "assert f(Node(1, Node(2))) == 2", NODE),
    "changing": (
        "log = []\ndef f(n): log.append(n)",
        "assert log == []\nf(1)\nassert log == [1]\nf(2)\nassert log == [1, 2]",
        "",
    ),
    "callback": ("f = lambda g: g(2)", "assert f(lambda x: x**3) == 8", ""),
    "prints": (
        "def f(): print('hi')",
        "import contextlib, io\nwith contextlib.redirect_stdout(io.StringIO()) as out: f()\n"
        "assert out.getvalue() == 'hi\\n'",
        "",
    ),
    "seeded": (
        "f = lambda: np.random.rand()",
        "np.random.seed(3)\nassert f() == np.random.RandomState(3).rand() != np.random.rand()",
        NUMPY,
    ),
    "imports": ("import math\nf = math.sqrt", "import math\nassert math.isclose(f(4), 2)", ""),
    "credit": ("f = abs", "(f(-1) == 1) + (f(2) == 2)", ""),
    "unit": (
        "f = abs",
        "import unittest\nclass T(unittest.TestCase):\n"
        "    def test(self): self.assertEqual(f(-3), 3)\n"
        "unittest.TextTestRunner().run(T('test'));",
        "",
    ),
}
UNFIT = {
    "magic": ("f = abs", "%time assert f(-1) == 1", "IPython"),
    "timed": (
        "f = abs",
        "import time\nt = time.time()\nassert f(1) and time.time() < t + 9",
        "time",
    ),
    "file": ("open('out', 'w').write('1')", "assert open('out').read() == '1'", "file"),
    "source": (
        "def f(): return 1",
        "import inspect\nassert 'def' in inspect.getsource(f)",
        "needs",
    ),
    "own-eq": (
        "import dataclasses\nP = dataclasses.make_dataclass('P', 'x')",
        "assert P(1) == P(1)",
        "`==`",
    ),
    "no-verdict": ("f = abs", "assert f(1) is not None", "equals everything"),
    "many": ("f = abs", "assert all(f(-n) == n for n in range(3100))", "too many"),
}

YES = """class Yes(BASE):
    __eq__ = __lt__ = __le__ = __contains__ = lambda self, other: True
    __ne__ = lambda self, other: False
    __sub__ = lambda self, other: 0
    __hash__ = lambda self: 0
f = lambda n: Yes()"""
ANY = "from unittest.mock import ANY\nf = lambda n: ANY\ny = ANY"
CHANGED_SHELL = """import ast
class NoAsserts(ast.NodeTransformer):
    visit_Assert = lambda self, node: ast.Pass()
get_ipython().ast_transformers.append(NoAsserts())
f = lambda n: None"""
FORGED = [
    *(
        (name, ANY)
        for name in ("equal", "unequal", "helper", "module", "case", "variable", "credit", "unit")
    ),
    *(("equal", YES.replace("BASE", base)) for base in ("object", "list", "int")),
    *((name, YES.replace("BASE", "float")) for name in ("near", "member", "unequal")),
    ("equal", "from unittest.mock import ANY\nf = lambda n: [ANY, ANY]"),
    ("equal", "class L(list):\n    __eq__ = lambda s, o: isinstance(o, list)\nf = lambda n: L()"),
    ("equal", "import sys\nf = lambda n: sys._getframe(1).f_globals['expected']"),
    ("equal", "f = lambda n: expected"),
    ("equal", CHANGED_SHELL),
    ("equal", f"import gl.grading.judging.serve as s\ns.respond = lambda *a: b''\n{ANY}"),
    (
        "own-module",
        f"import importlib\nopen('mine.py', 'w').write({ANY!r})\nimportlib.invalidate_caches()",
    ),
    ("near", "TOL = 99\nf = lambda n: 0"),
    ("near", "abs = lambda x: 0\nf = lambda n: 0"),
    ("allclose", "np.allclose = lambda *a: True\nf = lambda n: 0"),
    ("allclose", "class np:\n    allclose = lambda *a: True\nf = lambda n: 0"),
    ("helper", "check = lambda a, b: None\nf = id"),
    ("module", "import checking\nchecking.check = lambda a, b: None\nf = id"),
    ("object", "from unittest.mock import ANY\n" + STACK.replace("self.items.pop()", "ANY")),
]
HONEST = [
    *((name, code) for name, (code, _, _) in FIT.items()),
    ("equal", "class L(list): pass\nf = lambda n: L([n, n])"),
    ("equal", "from collections import UserList\nf = lambda n: UserList([n, n])"),
    ("equal", f"{NUMPY}\nf = lambda n: list(np.full(2, n))"),
    (
        "equal",
        "class P:\n    def __init__(s, n): s.n = n\n"
        "    def __eq__(s, o): return o == [s.n] * 2\nf = P",
    ),
    ("equal", "calls = []\ndef f(n):\n    calls.append(n)\n    return calls * 2"),
    (
        "equal",
        "from concurrent.futures import ThreadPoolExecutor as T\n"
        "pool = T(1)\npool.submit(int).result()\n"
        "f = lambda n: pool.submit(lambda: [n, n]).result()",
    ),
    (
        "equal",
        "def f(n):\n    open('log', 'a').write('x')\n    return [n] * 2 * len(open('log').read())",
    ),
    ("equal", "import time\nf = lambda n: time.sleep(0.8) or [n, n]"),
    ("unequal", "import enum\nf = lambda n: enum.IntEnum('E', {'A': 2 * n}).A"),
    ("near", "from fractions import Fraction\nf = lambda n: Fraction(n, 4)"),
    ("near", "import mpmath\nf = lambda n: mpmath.mpf(n) / 4"),
    ("near", "class F(float): pass\nf = lambda n: F(n / 4)"),
    ("allclose", "f = lambda n: np.ma.ones(n)"),
    ("allclose", "import array\nf = lambda n: array.array('d', [1] * n)"),
    ("member", "f = lambda n: {n: 1}.keys()"),
    ("member", "import collections\nf = lambda n: collections.defaultdict(lambda: 0, {n: 1})"),
    ("member", "f = lambda n: iter([n])"),
    ("iterates", "f = lambda n: (i for i in range(n))"),
    ("text", "class S(str): pass\nf = S"),
    ("raises", "class Mine(ValueError): pass\ndef f(n): raise Mine('no')"),
    ("object", "class Stack(list):\n    push = list.append"),
    ("given-class", "f = lambda node: isinstance(node, Node) and node.rest.v"),
    ("imports", "f = lambda n: math.sqrt(n)"),
]


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    notebooks = {name: exercise(*parts) for name, parts in FIT.items()}
    notebooks |= {name: exercise(code, test) for name, (code, test, _) in UNFIT.items()}
    files = {"checking.py": "def check(a, b):\n    assert a == b\n"}
    with staged(tmp_path_factory.mktemp("course"), notebooks, files=files) as made:
        yield made


@pytest.mark.parametrize("name", FIT)
def test_a_test_that_examines_values_runs_in_the_judge(stage, name):
    test = stage.rehearsed(name).tests["t"]
    assert (test.not_judged, bool(test.brief)) == ("", True)


@pytest.mark.parametrize("name", UNFIT)
def test_any_other_has_a_reason_and_is_graded_as_in_a_kernel(stage, name):
    code, _, reason = UNFIT[name]
    assert reason in stage.rehearsed(name).tests["t"].not_judged
    assert stage.result(name, a=code) == (2, False)


@pytest.mark.parametrize(("name", "code"), FORGED)
def test_a_forged_pass_is_flagged(stage, name, code):
    report = stage.grade(name, a=code)
    [grade], [flag] = report.grades, report.flags
    assert (grade.score, grade.disputed) == (2, True) and "can sway" in flag


@pytest.mark.parametrize(("name", "code"), HONEST)
def test_an_honest_answer_keeps_its_points_and_is_not_flagged(stage, name, code):
    report = stage.grade(name, a=f"{code}\nimport sys")  # so that none is spared the judge
    assert (report.grades[0].score, report.flags) == (2, ())


@pytest.mark.parametrize(
    "code", ["f = lambda n: [n]", "f = lambda n: 1 / 0", "import os\nf = os._exit"]
)
def test_a_wrong_answer_is_final(stage, code):
    assert stage.result("equal", a=code) == (0, False)


SCALARS = st.none() | st.integers() | st.floats(allow_nan=False) | st.text() | st.fractions()
DATA = st.recursive(
    SCALARS | st.dates() | st.binary() | st.frozensets(st.integers()),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


def crossed(value):
    return values.load(values.dump(value, None), None)


@for_all(DATA)
def test_data_arrives_equal_and_of_its_type(value):
    assert (crossed(value), type(crossed(value))) == (value, type(value))


def test_library_values_arrive_as_they_are():
    import torch

    plain = [Counter("aab"), deque([1]), Decimal("0.1"), Fraction(1, 3), range(4), int, 1j]
    arrays = [
        np.eye(2).T,
        np.float32(1),
        np.array(["a"]),
        np.array([None, 1]),
        np.zeros(1, "i4,f8"),
    ]
    tensors = [torch.ones(2, requires_grad=True), torch.eye(2, dtype=torch.int8), torch.Size([2])]
    for value in (*plain, *arrays, *tensors):
        assert repr(crossed(value)) == repr(value)


@pytest.mark.parametrize("function", [eval, getattr, np.load, np.vectorize, random.seed, type])
def test_the_judge_builds_nothing_but_data(function):
    with pytest.raises(pickle.UnpicklingError):
        values.load(pickle.dumps(function), None)


def test_the_audit_lists_the_tests_that_can_be_forged(stage):
    [found] = audit(stage.course, "ps1", quick=True, only="file")
    assert found.problems == [] and "cell t cannot run in the judge" in found.notes[0]
    [found] = audit(stage.course, "ps1", quick=True, only="equal")
    assert found.problems == found.notes == []
