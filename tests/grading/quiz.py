"""Four exercises, plain and judged in turn, worth 1, 2, 4 and 8: a score names those passed."""

import csv
import io

from tests.support import (
    answer,
    cell,
    fill,
    glkit,
    graded,
    load,
    make_course,
    notebook,
    save,
    written,
)

RIGHT = {
    "double": "def double(x):\n    return np.multiply(x, 2)",
    "degrees": "def degrees(g):\n    return np.array([g.degree(v) for v in list(g)])",
    "half": "def half(x):\n    return x / 2",
    "order": "def order(g):\n    return len(g)",
}
MODEL_MARK = "as the model has it"
HIDDEN_MARK = "31415"


def _exercise(name, test, points):
    solution = f"### BEGIN SOLUTION\n{RIGHT[name]}  # {MODEL_MARK}\n### END SOLUTION"
    return answer(name, solution), graded(f"{name}_test", test, points)


def _plain(name, factor, points):
    check = f"assert np.allclose({name}({HIDDEN_MARK}), {HIDDEN_MARK} * {factor})"
    return _exercise(name, f"### BEGIN HIDDEN TESTS\n{check}\n### END HIDDEN TESTS", points)


def _judged(name, oracle, points):
    test = f"""from gl import checks

@checks.exercise("{name}", points={points})
def test(t):
    oracle = lambda g: {oracle}
    t.example(nx.path_graph(2), expect=oracle(nx.path_graph(2)))
    ### BEGIN HIDDEN TESTS
    t.matches("stars", oracle, [nx.star_graph(n) for n in (3, {HIDDEN_MARK} % 10)])
    ### END HIDDEN TESTS"""
    return _exercise(name, test, points)


SOURCE = notebook(
    cell("import networkx as nx\nimport numpy as np"),
    *_plain("double", 2, 1),
    *_judged("degrees", "[len(g[v]) for v in g]", 2),
    *_plain("half", 0.5, 4),
    *_judged("order", "g.number_of_nodes()", 8),
    written("why", "Because.", 0),
)


def course(root, config=""):
    """The course, and the notebook that its students get."""
    make_course(root, {"quiz": SOURCE}, config=config)
    glkit("release", "ps1", cwd=root)
    return load(root / "release" / "ps1" / "quiz.ipynb")


def hand_in(root, student, released, **answers):
    nb = fill(released, **RIGHT | answers)
    return save(root / "submitted" / student / "ps1" / "quiz.ipynb", nb)


def grade(root):
    """Grade everyone with the real command; the export's rows by student."""
    glkit("grade", "ps1", cwd=root, expect=None)
    sheet = glkit("export", "ps1", cwd=root, expect=None).stdout
    return {row["student_id"]: row for row in csv.DictReader(io.StringIO(sheet))}


def graded_text(root, student):
    return (root / "autograded" / student / "ps1" / "quiz.ipynb").read_text(encoding="utf-8")
