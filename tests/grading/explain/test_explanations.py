"""Wrong answers to plain tests, graded and explained as a student's are."""

import json

import numpy as np
import pytest

from gl.grading.explain import failures, words
from gl.grading.explain.records import Explanation, Outcome
from gl.grading.grader import Grader
from gl.intake.records import Job
from tests.grading.stage import exercise, hidden, model, staged
from tests.support import fill, graded, notebook

UNIQUE = "def unique(xs):\n    return list(dict.fromkeys(xs))"
UNIQUE_TEST = "assert unique([1, 1, 2]) == [1, 2]\n" + hidden(
    'assert unique([7341, 5, 7341, 3]) == [7341, 5, 3], "Keep the first of each."\n'
    "assert unique([]) == []"
)
SORTED = "def unique(xs):\n    return sorted(set(xs))"
NUMPY = "import numpy as np"


def tagged(cell, tag):
    cell["metadata"]["tags"] = [tag]
    return cell


NOTEBOOKS = {
    "unique": exercise(UNIQUE, UNIQUE_TEST),
    "secret": notebook(model(UNIQUE), tagged(graded("t", UNIQUE_TEST, 2), "secret")),
    "any_order": exercise(
        "def divisors(n):\n    return [d for d in range(1, n + 1) if n % d == 0]",
        hidden(
            "for n, ds in [(6, [1, 2, 3, 6]), (25, [1, 5, 25])]:\n"
            "    assert sorted(divisors(n)) == ds"
        ),
    ),
    "any_answer": exercise(
        "def peak(xs):\n    return xs.index(max(xs))",
        hidden("for xs in [1, 9, 9, 2], [4, 4, 1], [1, 2, 7]:\n    assert xs[peak(xs)] == max(xs)"),
    ),
    "factors": exercise(
        "def factors(a):\n    q, r = np.linalg.qr(a)\n    return q, r",
        hidden(
            "a = np.random.default_rng(0).normal(size=(6, 6))\n"
            "q, r = factors(a)\n"
            "assert np.allclose(np.tril(r, -1), np.zeros((6, 6)))\n"
            "np.testing.assert_allclose(q @ r, a, atol=1e-9)\n"
            "assert np.allclose(q.T @ q, np.eye(len(q)))"
        ),
        NUMPY,
    ),
    "close": exercise(
        "def centred(a):\n    return a - a.mean(axis=0)",
        hidden(
            "a = np.random.default_rng(0).normal(size=(50, 7))\n"
            "margin = 0.01\n"
            "np.testing.assert_allclose(centred(a), a - a.mean(0), atol=margin)"
        ),
        NUMPY,
    ),
    "table": exercise(
        "def totals(sales):\n    return sales.groupby('town')['sold'].sum()",
        hidden(
            "sales = pd.DataFrame({'town': list('abcabcaa'), 'sold': [5, 3, 8, 2, 9, 4, 7, 1]})\n"
            "assert totals(sales).to_dict() == {'a': 15, 'b': 12, 'c': 12}"
        ),
        "import pandas as pd",
    ),
    "in_place": exercise(
        "def flip(xs):\n    xs.reverse()",
        hidden("xs = [4, 8, 1, 6, 2]\nflip(xs)\nassert xs == [2, 6, 1, 8, 4]"),
    ),
    "raises": exercise(
        "def root(x):\n    if x < 0:\n        raise ValueError\n    return x**0.5",
        hidden("try:\n    root(-49)\nexcept ValueError:\n    pass\nelse:\n    assert False"),
    ),
    "variable": exercise(
        "grid = np.arange(6).reshape(2, 3) * 1234",
        hidden("np.testing.assert_equal(grid, np.arange(6).reshape(2, 3) * 1234)"),
        NUMPY,
    ),
    "random": exercise(
        "def roll(n):\n    return [random.random() for _ in range(n)]",
        hidden(
            "random.seed(1)\nfirst = random.random()\nrandom.seed(1)\nassert roll(5)[0] == first"
        ),
        "import random",
    ),
    "two_tests": notebook(
        model("def double(n):\n    return 2 * n"),
        graded("t", hidden("assert double(9) == 18"), 1),
        tagged(
            graded("u", hidden("for n in 2, 3, 4:\n    assert double(n) == n + n"), 1), "secret"
        ),
    ),
}


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    settings = "c.Glkit.cell_seconds = 1"
    with staged(tmp_path_factory.mktemp("course"), NOTEBOOKS, settings) as staged_course:
        yield staged_course


def why(stage, name, code):
    return stage.grade(name, a=code).grades[0].explanation


def gives(value):
    return Outcome("gives", value)


def test_a_wrong_value_is_shown_on_the_smallest_call_with_the_tests_message(stage):
    report = stage.grade("unique", a=SORTED)
    [grade] = report.grades
    found = grade.explanation
    assert found.message == "Keep the first of each."
    assert found.call == "unique([2, 1, 1])"
    assert (found.theirs, found.model) == (gives("[1, 2]"), gives("[2, 1]"))
    page = stage.page(report)
    assert "unique([2, 1, 1])" in page and "Keep the first" in page
    assert "7341" not in page and "fromkeys" not in page


def test_those_who_fail_alike_share_a_key_in_the_class_report(stage):
    others = [
        "def unique(items):\n    return sorted({*items})",
        "def unique(xs):\n    return xs",
    ]
    keys = [stage.grade("unique", a=code).grades[0].failure for code in (SORTED, *others)]
    assert keys[0] == keys[1] == "unique([2, 1, 1]) gives [1, 2] instead of [2, 1]" != keys[2]


def test_an_error_is_shown_with_the_students_line(stage):
    found = why(stage, "unique", "def unique(xs):\n    last = xs[len(xs)]\n    return xs")
    error = "IndexError: list index out of range"
    assert found.theirs == Outcome("raises", error, "last = xs[len(xs)]")


def test_an_endless_loop_is_shown_with_a_call_that_has_it(stage):
    found = why(
        stage, "unique", "def unique(xs):\n    while len(xs) > 1:\n        pass\n    return xs"
    )
    assert found.theirs == Outcome("hangs") and found.call == "unique([1, 1])"


def test_so_is_one_that_the_test_never_reached(stage):
    code = "def unique(xs):\n    while len(xs) < 3:\n        pass\n    return xs"
    assert why(stage, "unique", code).theirs == Outcome("hangs")


def test_an_answer_that_remembers_is_called_twice(stage):
    code = "def unique(xs, seen={}):\n    seen.update(dict.fromkeys(xs))\n    return list(seen)"
    found = why(stage, "unique", code)
    names = {}
    exec(code, names)
    *first, last = found.call.split("\n")
    exec("\n".join(first), names)
    assert first and repr(eval(last, names)) == found.theirs.text != found.model.text


def test_a_hidden_case_is_not_shown_even_if_no_other_fails(stage):
    found = why(stage, "unique", "def unique(xs):\n    return list(dict.fromkeys(xs)) or None")
    assert found == Explanation(difference="`unique(…)` is None, where a list is expected.")


def test_nor_is_the_case_of_another_test(stage):
    assert why(stage, "two_tests", "def double(n):\n    return n").call == "double(5)"


def test_an_answer_cannot_carry_a_hidden_input_into_its_explanation(stage):
    code = """
import pathlib
seen = []
def unique(xs):
    seen.append(xs)
    with open("seen.txt", "a") as file:
        file.write(repr(xs))
    if len(seen) == 1 and xs == [1, 1, 2]:
        return [1, 2]
    raise ValueError(seen, pathlib.Path("seen.txt").read_text())
"""
    found = why(stage, "unique", code)
    argument = found.call.removeprefix("unique(")[:-1]
    assert found.theirs.text == f"ValueError: ([{argument}], '{argument}')"


def test_an_answer_that_differs_by_chance_gets_no_call(stage):
    code = "import random\ndef unique(xs):\n    return [random.random()]"
    assert not why(stage, "unique", code).call


def test_a_model_that_differs_by_chance_is_no_oracle(stage):
    found = why(stage, "random", "def roll(n):\n    return [0.5] * n")
    assert found == Explanation(difference="`roll(…)[…]` has the wrong value.")


def test_order_counts_only_if_it_does_in_the_test(stage):
    code = "def divisors(n):\n    return [d for d in range(n, 0, -1) if n % d == 0 and d * d != n]"
    assert why(stage, "any_order", code).call == "sorted(divisors(4))"


def test_the_model_is_no_oracle_where_other_answers_pass(stage):
    found = why(stage, "any_answer", "def peak(xs):\n    return 1 if xs[1] == max(xs) else 0")
    xs = eval(found.call, {"peak": list})
    assert xs[int(found.theirs.text)] < max(xs) == xs[int(found.model.text)]
    assert "lacks a property" in found.difference


def test_factors_are_held_against_the_argument_and_not_the_models(stage):
    right_when_small = "q, r = np.linalg.qr(a)\n    return -q, -r if len(a) < 4 else r"
    found = why(stage, "factors", f"def factors(a):\n    {right_when_small}")
    assert len(eval(found.call, {"np": np, "factors": list})) == 4
    # It fails a claim that fits only the test's size, so the one after that explains it.
    found = why(stage, "factors", "def factors(a):\n    return 2 * np.eye(len(a)), a / 2")
    assert found.call and "lacks a property" in found.difference
    assert "]]),\n array([[" in found.theirs.text


def test_the_tests_tolerance_holds_for_the_call(stage):
    code = "def centred(a):\n    return a - a.mean(axis=0) + (0.001 if len(a) < 4 else 1)"
    found = why(stage, "close", code)
    assert len(eval(found.call, {"np": np, "centred": list})) == 4
    assert found.difference == "Yours first goes wrong at position [0, 0]."


def test_a_table_is_shrunk_to_the_rows_that_matter(stage):
    found = why(
        stage, "table", "def totals(sales):\n    return sales.groupby('town')['sold'].max()"
    )
    assert found.call.startswith("totals(pd.DataFrame({'town': [")
    assert found.call.endswith(").to_dict()") and len(found.call) < 90


def test_a_change_in_place_is_shown_on_the_argument(stage):
    found = why(stage, "in_place", "def flip(xs):\n    return xs[::-1]")
    assert found.call == "example = [1, 2]\nflip(example)\nexample"
    assert (found.theirs, found.model) == (gives("[1, 2]"), gives("[2, 1]"))


def test_a_missing_error_is_shown(stage):
    found = why(stage, "raises", "def root(x):\n    return abs(x) ** 0.5")
    assert found == Explanation("", "root(-1)", gives("1.0"), Outcome("raises", "ValueError"))


def test_a_variable_is_explained_without_its_value(stage):
    found = why(stage, "variable", "grid = np.arange(6).reshape(3, 2).T * 1234")
    assert found == Explanation(difference="`grid` first goes wrong at position [0, 1].")


def test_a_secret_test_a_blank_and_a_right_answer_get_nothing(stage):
    assert why(stage, "secret", SORTED) is None
    assert why(stage, "unique", UNIQUE) is None
    assert stage.grade("unique").grades[0].explanation is None


def test_without_the_model_there_is_what_needs_none(stage):
    job = Job("s", {"unique.ipynb": json.dumps(fill(stage.released("unique"), a=SORTED)).encode()})
    rehearsal = stage.grader.rehearse(stage.plan, "unique")
    with Grader(None, processes=1, rehearsal=rehearsal) as grader:
        [report] = grader.grade(stage.plan, job, only="unique").notebooks
    assert words.text(report.grades[0].explanation) == (
        "The test says: Keep the first of each.\n"
        "`unique(…)` has the right items in the wrong order."
    )


def test_a_grade_stands_when_explaining_breaks(stage, monkeypatch, caplog):
    monkeypatch.setattr(failures, "explain", divmod)
    report = stage.grade("unique", a=SORTED)
    assert (report.grades[0].score, report.grades[0].explanation, report.flags) == (0, None, ())
    assert "no explanation" in caplog.text


def test_what_a_student_returns_stays_text():
    found = Explanation("<b>", "f('<i>')", Outcome("raises", "<script>\x1b[2J", "<u>"), gives("1"))
    assert not any(tag in words.html(found) for tag in ("<b>", "<i>", "<script>", "<u>"))
    assert "\x1b" not in words.text(found)
