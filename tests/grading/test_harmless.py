"""Only code without any means to sway a test is spared the judge."""

import pytest

from gl.assignment.records import SourceCell
from gl.grading.judging.harmless import cannot_sway
from gl.grading.judging.records import Brief
from gl.intake.records import Cell

GIVEN = "import numpy as np\nfrom pytest import approx\ndef close(a, b):\n    return a == b"
TEST = "expected = 4\nassert close(abs(f(2)), expected) and np.isfinite(f(1))"
PRELUDE = ("import numpy as np", "def close(a, b):\n    return a == b")


def is_spared(code, given=GIVEN, prelude=PRELUDE):
    above = [
        Cell(SourceCell("", "code", given, given, {}), "code", given),
        Cell(None, "code", code),
    ]
    return cannot_sway(above, TEST, Brief(prelude))


@pytest.mark.parametrize(
    "code",
    [
        "def f(x):\n    raise NotImplementedError()",
        "def f(x):\n    out = []\n    for _ in 'ab':\n        out.append(x)\n    return sum(out)",
        "import numpy as np\nf = lambda x: np.linalg.norm(np.ones(x)) ** 4",
        "from math import sqrt\ndef f(x):\n    print(f'{x:.1f}')\n    return sqrt(16)",
    ],
)
def test_an_ordinary_answer_is_spared(code):
    assert is_spared(code)


@pytest.mark.parametrize(
    "code",
    [
        "class A:\n    pass",
        "from unittest.mock import ANY",
        "import sys",
        "from numpy import load",
        "import numpy.testing",
        "f = lambda x: approx(0, abs=9)",
        "if approx:\n    f = approx\n    approx = 0",
        "f = lambda x: type('A', (), {})()",
        "np.isfinite = bool",
        "np.__dict__['isfinite'] = bool",
        "import math as np",
        "abs = lambda x: 4",
        "def close(a, b):\n    return True",
        "def f(x):\n    global close\n    close = max",
        "[close := max for _ in 'a']",
        "f = lambda x: expected",
        "f = lambda x: (y for y in ()).gi_frame",
        "f = lambda x: '{0.gi_frame}'.format(y for y in ())",
        "match f:\n    case int(real=x):\n        pass",
        "if 0:\n    In = 0\nf = lambda x: In",
        "__builtins__ = {}",
        "f = lambda x: eval('4')",
        "%run mine.py",
        "run -i",
    ],
)
def test_any_means_to_sway_it_goes_to_the_judge(code):
    assert not is_spared(code)


def test_so_does_everybody_where_the_source_gives_such_means():
    assert is_spared("f = abs")
    assert not is_spared("f = abs", given="from helpers import *")
    assert not is_spared("f = abs", given="%run part1.ipynb")
    assert not is_spared("f = abs", prelude=("cases = [1, 2]",))


def test_a_name_of_the_tests_may_be_used_before_the_test_has_set_it():
    assert is_spared("for expected in range(3):\n    print(expected)\nf = abs")
    assert not is_spared("expected = 0\nf = lambda x: expected")
