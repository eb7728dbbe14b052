"""What is read from the text of a test, and said about two values."""

import ast
import operator

import numpy as np
import pandas as pd
import pytest

from gl.grading.explain import assertions
from gl.grading.explain.difference import difference, sentence


def ways(test):
    reading = assertions.read(ast.parse(test), frozenset({"f", "g"}))
    viewed = (each for each in reading.comparisons if each.site in reading.sites)
    return [(each.view.replace(assertions.CALL, "_"), each.check) for each in viewed]


@pytest.mark.parametrize(
    ("test", "view", "check"),
    [
        ("assert f(1) == 2, 'no'", "_", "assert got == expected"),
        ("assert [1] == sorted(f(1))", "sorted(_)", "assert expected == got"),
        ("r = f(1)\nr.sort()\nassert r == [1]", "sorted(_)", "assert got == expected"),
        ("a, b = f(1)\nassert b.shape == (2,)", "_[1].shape", "assert got == expected"),
        ("assert abs(f(1) - y) / y < tol", "_", "assert abs(got - expected) / expected < tol"),
        ("assert (f(1) == y).all()", "_", "assert (got == expected).all()"),
        ("assert f(1) == approx(2, rel=0.1)", "_", "assert got == approx(expected, rel=0.1)"),
        ("assert_allclose(f(1), y, 0.1, err_msg='x')", "_", "assert_allclose(got, expected, 0.1)"),
        ("assert_equal(f(1), 2, 'wrong')", "_", "assert_equal(got, expected)"),
        ("assert sorted(map(str, f(1))) == y", "sorted(map(str, _))", "assert got == expected"),
        ("assert f(1).equals(y)", "_", "assert got.equals(expected)"),
        ("if f(1) != 2:\n    raise ValueError", "_", "assert got == expected"),
        ("assert not f(1)", "_", "assert not got"),
        ("assert_true(f(1))", "_", "assert got"),
        ("assert f(1) is None", "_", "assert got is None"),
        ("x = [2, 1]\nf(x)\nassert x == [1, 2]", "_", "assert got == expected"),
    ],
)
def test_a_comparison_is_read_with_its_tolerance_and_its_order(test, view, check):
    assert ways(test) == [(view, check)]


@pytest.mark.parametrize(
    "test",
    [
        "assert is_path(f(x), x)",
        "assert x[f(x)] == max(x)",
        "assert f(1) in (2, 3)",
        "assert f(1) == 2 or f(1) == 3",
        "assert f(1) > 0",
        "assert f(1) != 0",
        "assert f(1) == g(1)",
        "assert (f(x) == y).mean() > 0.9",
        "assert f(1)(7) == 2",
        "assert f(1).count('hidden') == 2",
        "r = f(1)\ntidy(r)\nassert r == [1]",
        "code = g('text')\nassert f(code) == 'text'",
        "assert_not_equal(f(1), 2)",
    ],
)
def test_a_test_that_may_accept_other_values_than_the_models_is_no_comparison(test):
    assert ways(test) == []


@pytest.mark.parametrize(
    ("test", "check"),
    [
        ("assert is_path(f(x), x), 'no'", "x, = expected\nassert is_path(got, x)"),
        (
            "v, w = f(1, a=m)\nassert_equal(m @ w, v * w)",
            "_, m, = expected\nassert_equal(m @ got[1], got[0] * got[1])",
        ),
        ("r = f(9)\nassert r == sorted(r)", "_, = expected\nassert got == sorted(got)"),
        ("assert f(1) > 0", None),
        ("assert f(x) == x", None),
        ("assert f(x) + g(x) > x", None),
        ("r = f(x)\ntidy(r)\nassert r in x", None),
    ],
)
def test_a_property_holds_one_call_against_its_arguments_or_itself(test, check):
    reading = assertions.read(ast.parse(test), frozenset({"f", "g"}))
    assert [each.check for each in reading.properties] == ([check] if check else [])


def test_only_fixed_strings_are_messages():
    test = """
assert a, "one"
assert a, f"for {x}"
assert a, "for %s" % x
assert_equal(f(1), "a value")
assert_equal(f(1), 2, "two")
assert_allclose(a, b, err_msg="three")
raise ValueError("four")
"""
    assert sorted(assertions.messages(ast.parse(test))) == ["four", "one", "three", "two"]


def close(got, expected):
    return np.shape(got) == np.shape(expected) and np.allclose(got, expected, atol=0.1)


@pytest.mark.parametrize(
    ("got", "expected", "accepts", "said"),
    [
        (None, [1], operator.eq, "is None, where a list is expected"),
        (None, np.ones(2), np.array_equal, "is None, where an array is expected"),
        ((1,), [1], operator.eq, "is a tuple, where a list is expected"),
        ((1, 5), [1, 2], close, "first goes wrong at position [1]"),
        ([2, 1], [1, 2], operator.eq, "has the right items in the wrong order"),
        (
            [[1], [2]],
            [[1], [2, 3]],
            operator.eq,
            "first goes wrong at position [1], which is too short",
        ),
        ("a b", "A b", operator.eq, "differs only in capitals"),
        ({"a": 1}, {"a": 1, "b": 2}, operator.eq, "lacks a key or an item"),
        (0.1 + 0.2, 0.3, operator.eq, "is off only by rounding, which this test does not allow"),
        (np.ones((2, 3)), np.ones((3, 2)), close, "has its axes in the wrong order"),
        (np.ones((2, 3)), np.ones((2, 4)), close, "is too short along axis 1"),
        (np.array([[1.01, 2]]), np.ones((1, 2)), close, "first goes wrong at position [0, 1]"),
        (np.array([1, 0]), 1, lambda a, b: np.all(a == b), "first goes wrong at position [1]"),
        (pd.DataFrame({"a": [1]}), pd.DataFrame({"b": [1]}), close, "has the wrong columns"),
        (pd.Series([1], ["x"]), pd.Series([1]), close, "has the wrong index"),
    ],
)
def test_a_difference_is_told_without_a_value(got, expected, accepts, said):
    assert sentence("It", difference(got, expected, accepts)) == f"It {said}."
