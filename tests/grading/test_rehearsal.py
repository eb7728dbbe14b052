"""Nobody is graded unless the model answers work on this machine."""

import re

import pytest

from gl.assignment import config, plan
from gl.errors import Refusal
from gl.grading.grader import Grader
from gl.staff import batch
from tests.grading.stage import exercise, given, model, staged
from tests.support import cell, fill, glkit, graded, make_course, notebook, save

RIGHT, TEST = "def f(x): return 2 * x", "assert f(2) == 4"
BROKEN_JUDGED = """from gl import checks

@checks.exercise("f", points=2)
def test(t):
    t.matches("numbers", lambda x: ORACLE, [1, 2])"""
FAILING = {
    "wrong": (exercise("def f(x): return x", TEST), r"cell 3 \(t\) raises AssertionError"),
    "stub": (exercise("raise NotImplementedError", TEST), r"cell 2 \(a\) raises NotImplemented"),
    "library": (
        exercise("f = absent_library.f", TEST, "import absent_library"),
        r"cell 2 \(given\): the grader lacks the module absent_library. Install",
    ),
    "first-cause": (
        notebook(
            cell("1 / 0"), cell("k = {}['k']"), model("f = lambda x: k * x"), graded("t", TEST)
        ),
        "cell 3 raises KeyError",
    ),
    "slow": (exercise(f"import time; time.sleep(9)\n{RIGHT}", TEST), "1 seconds.*`seconds:120`"),
    "value": (exercise(RIGHT, "f(0.25)"), "ends with the value 0.5.*semicolon"),
    "complaint": (
        exercise(
            RIGHT,
            "import traceback\ntry:\n    f(2)[7]\nexcept TypeError:\n    traceback.print_exc()",
        ),
        "on standard error: TypeError: 'int' object",
    ),
    "judged": (exercise(RIGHT, BROKEN_JUDGED.replace("ORACLE", "x")), r"\(t\): numbers: "),
    "marked": (
        notebook(
            given("import absent_library"),
            cell("absent_library.plot()", grade_id="m", grade=True, solution=True, points=1),
        ),
        "lacks the module absent_library.*fails m",
    ),
}
HARMLESS = notebook(
    cell("print(undefined)"),
    cell("def ("),
    cell("import absent_library"),
    model(f"{RIGHT}\nf(None)"),
    graded("t", TEST),
    graded("for-nothing", "assert False", 0),
    cell("assert False", grade_id="u", grade=True, locked=True, points=1, tags=["no-model-answer"]),
)


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    notebooks = {name: nb for name, (nb, _) in FAILING.items()} | {"harmless": HARMLESS}
    with staged(tmp_path_factory.mktemp("course"), notebooks, "c.Glkit.cell_seconds = 1") as made:
        yield made


@pytest.fixture(scope="module")
def refusal(stage):
    with pytest.raises(Refusal) as caught:
        stage.grader.rehearse(stage.plan)
    return str(caught.value)


@pytest.mark.parametrize("row", FAILING)
def test_a_failing_model_is_refused_with_its_first_cause(refusal, row):
    assert re.search(f"- {row}.ipynb, .*{FAILING[row][1]}", refusal)


def test_a_broken_test_is_refused(tmp_path):
    broken = exercise(RIGHT, BROKEN_JUDGED.replace("ORACLE", "1 / 0"))
    with staged(tmp_path, {"nb": broken}) as stage, pytest.raises(Refusal, match="the oracle of"):
        stage.grade("nb")


def test_cells_that_fail_at_no_cost_stop_nothing(stage):
    assert stage.result("harmless", a=RIGHT) == (1, False)


def hand_in(root, nb, code=RIGHT):
    save(root / "submitted/s/ps1/nb.ipynb", fill(nb, a=code))


def test_a_shared_data_folder_is_refused_by_name_until_it_is_allowed(tmp_path):
    (tmp_path / "shared").mkdir()
    (tmp_path / "shared/k.txt").write_text("2")
    nb = exercise("f = lambda x: k * x", TEST, "k = int(open('../../../shared/k.txt').read())")
    root = make_course(tmp_path / "course", {"nb": nb})
    hand_in(root, nb, "f = lambda x: x * k")
    said = glkit("release", "ps1", cwd=root, expect=2).stderr
    assert f"c.Glkit.data = ['{tmp_path}/shared/k.txt']" in said
    with pytest.raises(Refusal, match="shared/k.txt"):
        batch.grade(config.load(root), "ps1")
    assert not (root / "release").exists() and not (root / "autograded").exists()

    make_course(root, {}, config=f"c.Glkit.data = ['{tmp_path}/shared']")
    (root / "source/ps1/linked").symlink_to(tmp_path / "shared")
    hand_in(root, nb, "f = lambda x: x * k * int(open('linked/k.txt').read()) / 2")
    [standing] = batch.grade(config.load(root), "ps1").standings
    assert (standing.status, standing.score) == ("graded", 2)


def test_the_line_that_the_refusal_prints_makes_the_question_gradable(tmp_path):
    nb = exercise("raise NotImplementedError", TEST)
    hand_in(make_course(tmp_path, {"nb": nb}), nb)
    with pytest.raises(Refusal) as caught:
        batch.grade(config.load(tmp_path), "ps1")
    make_course(tmp_path, {}, config=str(caught.value).splitlines()[-1])
    [standing] = batch.grade(config.load(tmp_path), "ps1").standings
    assert (standing.status, standing.score) == ("graded", 2)


def test_it_runs_once_until_the_model_or_a_package_changes(tmp_path, monkeypatch):
    def rehearse():
        course = config.load(tmp_path)
        with Grader(course) as grader:
            return grader.rehearse(plan.build(course, "ps1"))

    make_course(tmp_path, {"nb": exercise(RIGHT, TEST)})
    first = rehearse()
    monkeypatch.setattr("gl.grading.grader.Pool", None)  # to start one is now a TypeError
    assert rehearse() == first
    with monkeypatch.context() as patch, pytest.raises(TypeError):
        patch.setattr("gl.grading.rehearsal.software", lambda python: "another")
        rehearse()
    make_course(tmp_path, {"nb": exercise("f = lambda x: x", TEST)})
    with pytest.raises(TypeError):
        rehearse()
