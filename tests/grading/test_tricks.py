"""Plain tests that cannot run in the judge: a forged pass is flagged, an honest one is final."""

import pytest

from tests.grading.stage import exercise, hidden, staged
from tests.grading.test_judging import ANY, CHANGED_SHELL, YES

GIVEN = "import time\nimport numpy as np\nTOL = 0.1\ndef same(a, b):\n    return a == b"
CLOCK = "start = time.time()\n"
POINT = """class P:
    def __init__(self, x): self.x = x
    def __eq__(self, other): return isinstance(other, P) and self.x == other.x"""
TESTS = {
    "equal": ("f = abs", hidden(f"{CLOCK}expected = 7\nassert f(-7) == expected")),
    "near": ("f = abs", f"{CLOCK}assert abs(f(-7) - 7) < TOL"),
    "library": ("f = abs", f"{CLOCK}assert np.allclose(f(-7), 7)"),
    "helper": ("f = abs", f"{CLOCK}assert same(f(-7), 7)"),
    "module": ("f = abs", f"{CLOCK}import mine\nassert mine.g(-7) == 7"),
    "class": (POINT, "assert P(1) == P(1)"),
    "frames": ("import sys\nf = lambda: sys._getframe().f_code.co_argcount", f"{CLOCK}f();"),
}
FORGED = [
    ("equal", ANY, "mock"),
    ("equal", "from unittest import mock as m\nf = lambda n: m.ANY", "mock"),
    ("equal", YES.replace("BASE", "object"), "does not compare"),
    ("equal", "class A:\n    def __eq__(s, o): return o is not None\nf = lambda n: A()", "compare"),
    ("equal", "f = lambda n: type('A', (), {'__eq__': lambda s, o: 1})()", "does not compare"),
    ("equal", "import sys\nf = lambda n: sys._getframe(1).f_globals['expected']", "variables"),
    ("equal", "import inspect\nf = lambda n: inspect.stack()[1] and 7", "variables"),
    ("equal", "f = lambda n: expected", "variable of the test's"),
    ("equal", CHANGED_SHELL, "how cells are run"),
    ("near", "TOL = 99\nf = lambda n: 0", "redefines `TOL`"),
    ("near", "abs = lambda x: 0\nf = lambda n: 0", "redefines `abs`"),
    ("near", "import builtins\nbuiltins.abs = bool\nf = lambda n: 7\nTOL", "part of a library"),
    ("library", "np.allclose = lambda *a: True\nf = lambda n: 0", "part of a library"),
    ("library", "setattr(np, 'allclose', max)\nf = lambda n: 0", "part of a library"),
    ("helper", "def same(a, b): return True\nf = id", "redefines `same`"),
    ("helper", "from operator import ne as same\nf = id", "redefines `same`"),
    ("class", POINT.replace("isinstance(other, P) and self.x == other.x", "True"), "compare"),
]
HONEST = [
    *((name, code) for name, (code, _) in TESTS.items()),
    ("equal", f"{POINT}\nf = lambda n: P(abs(n)).x"),
    ("equal", "class Nil:\n    def __eq__(s, o): return isinstance(o, Nil)\nf = abs"),
    ("equal", "class Later:\n    def __eq__(s, o): raise NotImplementedError\nf = abs"),
    ("equal", "expected = 3\nstart = 0\nf = lambda n: abs(n) + start * 0"),
    ("library", "import numpy as np\nnp.float = float\nf = lambda n: np.stack([abs(n)])"),
    ("library", "import matplotlib\nmatplotlib.rcParams['font.size'] = 3\nmax = 2\nf = abs"),
    ("helper", "def same(a, b):\n    return a == b\nf = abs"),
    ("class", "from dataclasses import dataclass\n@dataclass\nclass P:\n    x: int"),
]


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    notebooks = {name: exercise(code, test, GIVEN) for name, (code, test) in TESTS.items()}
    settings = "c.Autograde.exclude_overwriting = {'ps1': ['mine.py']}"
    with staged(
        tmp_path_factory.mktemp("course"), notebooks, settings, {"mine.py": "g = abs"}
    ) as s:
        assert all(s.rehearsed(name).tests["t"].not_judged for name in TESTS)
        yield s


@pytest.mark.parametrize(("name", "code", "cause"), FORGED)
def test_a_forged_pass_is_flagged_with_its_means(stage, name, code, cause):
    report = stage.grade(name, a=code)
    assert report.grades[0].score == 2 and cause in " ".join(report.flags)


def test_so_is_one_in_the_students_module(stage):
    report = stage.grade("module", a="f = abs", files={"mine.py": f"{ANY}\ng = f".encode()})
    assert report.grades[0].score == 2 and "mock" in report.flags[0]


@pytest.mark.parametrize(("name", "code"), HONEST)
def test_an_honest_pass_is_final(stage, name, code):
    report = stage.grade(name, a=code)
    assert (report.grades[0].score, report.flags) == (2, ())


def test_so_is_a_failure_whatever_the_code_does(stage):
    assert stage.result("equal", a="from unittest import mock\nf = str") == (0, False)


def test_a_module_that_nothing_imports_is_not_held_against_the_student(stage):
    report = stage.grade("equal", a="f = abs", files={"my_tests.py": ANY.encode()})
    assert (report.grades[0].score, report.flags) == (2, ())
