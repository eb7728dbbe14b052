"""Nothing that has touched a hidden input reaches the student, who still sees their own outputs."""

import json

import pytest

from gl.grading.answers import without_addresses
from gl.grading.grader import Grader
from gl.grading.practice.records import PracticeOrder
from gl.grading.practice.run import practise
from gl.intake.records import Job
from gl.lms.gradescope import results
from tests.grading.stage import exercise, hidden, model, staged
from tests.support import cell, fill, glkit, graded, notebook, save

SECRET = "31415"
JUDGED = f"""from gl import checks

@checks.exercise("f", points=2)
def test(t):
    t.example(1, expect=2)
    ### BEGIN HIDDEN TESTS
    t.matches("kept back", lambda x: 2 * x, [{SECRET}], secret=True)
    t.matches("shown", lambda x: 2 * x, [7])
    ### END HIDDEN TESTS"""
TESTS = {
    "plain": "assert f(1) == 2\n" + hidden(f"limit = 9\nassert f({SECRET}) == 2 * {SECRET}"),
    "judged": JUDGED,
    "data": hidden("n, twice = json.load(open('expected.json'))\nassert f(n) == twice"),
}
FIGURE = "import matplotlib.pyplot as plt\nplt.plot([f(1), 3])"
STORES = "seen = []\ndef f(x):\n    seen.append(x)\n    open('log', 'a').write(f'{x} ')\n    "
TELLS = "print('mine', seen, os.path.exists('log') and open('log').read())"
LEAKS = {
    "later-print": {"a": STORES + "return 2 * x", "b": f"y = 1\n{TELLS}"},
    "raises": {"a": "def f(x):\n    if x > 1: raise ValueError(x)\n    return 2"},
    "names-a-class": {
        "a": "def f(x):\n    if x > 1: raise type(f'E{x}', (Exception,), {})\n    return 2"
    },
    "recites": {"a": STORES + "return 2 if x == 1 else str(seen)"},
    "later-test": {
        "a": STORES + "return 2 * x",
        "b": "class Y:\n    __repr__ = lambda _: str(seen)\ny = Y()",
    },
    "in-a-path": {"a": "def f(x):\n    if x > 1: open(f'/etc/{x}', 'w')\n    return 2"},
}


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    notebooks = {
        name: notebook(
            cell("import json, os"),
            model("def f(x): return 2 * x"),
            graded("t", test, 2),
            model("y = 1", "b"),
            graded("u", "assert y == 1, y\nprint('well done')"),
        )
        for name, test in TESTS.items()
    }
    notebooks["plain"]["cells"].append(graded("v", hidden("assert limit == 9"), 4) | {"id": "v"})
    notebooks["figure"] = exercise("def f(x): return 2 * x", TESTS["plain"])
    notebooks["figure"]["cells"].append(model(FIGURE, "b"))
    files = {"expected.json": f"[{SECRET}, {2 * int(SECRET)}]"}
    with staged(tmp_path_factory.mktemp("course"), notebooks, files=files) as made:
        yield made


@pytest.mark.parametrize("leak", LEAKS)
@pytest.mark.parametrize("name", TESTS)
def test_no_hidden_input_is_on_the_page_or_in_a_flag(stage, name, leak):
    report = stage.grade(name, **LEAKS[leak])
    assert SECRET not in stage.page(report) + repr((report.flags, report.stops))


@pytest.mark.parametrize("name", TESTS)
def test_later_outputs_are_shown_as_they_are_without_hidden_tests(stage, name):
    report = stage.grade(name, **LEAKS["later-print"])
    assert all(grade.score == grade.points for grade in report.grades)
    assert SECRET in report.ipynb.decode().split('"mine ')[1].split("\\n")[0]
    page = stage.page(report)
    assert ("mine [1] 1" if name == "plain" else "mine [] False") in page
    assert "well done" in [o["text"].strip() for o in report.pieces[5].outputs]


def test_a_failing_visible_part_is_shown_in_full(stage):
    assert "ValueError: my own words" in stage.page(
        stage.grade("plain", a="def f(x): raise ValueError('my own' + ' words')")
    )


def test_which_cells_print_spells_out_nothing(stage):
    saved = [{"output_type": "stream", "name": "stdout", "text": "x\n"}]
    bits = [cell(f"if max(seen) >> {k} & 1: print('x')") | {"outputs": saved} for k in range(1, 6)]
    report = stage.grade("plain", *bits, a=STORES + "return 2 * x", b="y = 1")
    assert [piece.outputs for piece in report.pieces if not piece.origin] == [()] * 5


def test_outputs_that_are_the_models_but_for_an_address_need_no_second_run(stage):
    def save_a_picture(nb):
        shown = {"data": {"image/png": "AAAA"}, "metadata": {}, "output_type": "display_data"}
        nb["cells"][-1]["outputs"] = [shown]

    def last_value(**answers):
        report = stage.grade("figure", a=STORES + "return 2 * x", **answers)
        return report.pieces[-1].outputs[0]["data"]["text/plain"]

    assert last_value(b=FIGURE, edit=save_a_picture) == "[<matplotlib.lines.Line2D>]"
    assert last_value(b=FIGURE.replace("3", "4")).count(" at 0x") == 1
    text = "f'[<matplotlib.lines.Line2D at 0x{seen[-1]}>]'"
    disguised = f"type('A', (), dict(__repr__=lambda _: {text}))()"
    assert SECRET not in last_value(b=f"{FIGURE}\n{disguised}")


def test_a_printed_number_is_no_address():
    [kept] = without_addresses([{"text": "<A at 0x7f3a> has a byte at 0x1f"}])
    assert kept["text"] == "<A> has a byte at 0x1f"


def test_hidden_data_is_there_for_its_test_alone(stage):
    looks = "found = os.path.exists('expected.json')"
    answers = {"a": f"{looks}\nf = lambda x: 2 * x + found", "b": f"{looks}\ny = 1 + found"}
    assert stage.result("data", **answers) == (3, False)
    reads = "f = lambda x: json.load(open('expected.json'))[1]"
    assert stage.result("data", a=reads, b="y = 1") == (3, True)


def test_a_later_notebook_finds_an_earlier_ones_files_but_shows_none_of_their_secrets(tmp_path):
    first = exercise(STORES + "return 2 * x\nf(5)", TESTS["plain"])
    second = exercise("log = open('log').read()", "assert log.startswith('5')")
    with staged(tmp_path, {"first": first, "second": second}) as stage:
        earlier = json.dumps(fill(stage.released("first"), a=STORES + "return 2 * x\nf(5)"))
        files = {"first.ipynb": earlier.encode()}
        report = stage.grade("second", a="log = open('log').read()\nprint(log)", files=files)
        assert (report.grades[0].score, report.flags) == (2, ())
        assert report.pieces[1].outputs[0]["text"] == "5 1 \n" and SECRET in report.ipynb.decode()


def test_practice_and_explanations_find_those_files_too(tmp_path):
    writes = STORES + "return 2 * x\nf(5)"
    reads = "log = open('log').read()\ndef g(n):\n    return n + int(log[0])"
    second = exercise(reads, "assert g(1) == 6\n" + hidden("assert g(40) == 45"))
    with staged(tmp_path, {"first": exercise(writes, TESTS["plain"]), "second": second}) as stage:

        def job(answer):
            filled = {"first": writes, "second": answer}.items()
            texts = {f"{n}.ipynb": json.dumps(fill(stage.released(n), a=a)) for n, a in filled}
            return Job("s", {name: text.encode() for name, text in texts.items()})

        rehearsal = stage.grader.rehearse(stage.plan)
        order = PracticeOrder(notebooks=("second",), seed=1, spent={})
        [finding] = stage.grader.run(stage.plan, practise, job(reads), rehearsal, order)
        assert finding.verdict.results and not any(r.failure for r in finding.verdict.results)
        report = stage.grader.grade(stage.plan, job(reads.replace("n + int(log[0])", "log")))
        assert report.notebooks[1].grades[0].explanation.theirs.text == "'5 1 '"


def test_try_shows_no_hidden_input(stage, tmp_path):
    mine = save(tmp_path / "plain.ipynb", fill(stage.released("plain"), **LEAKS["later-print"]))
    said = glkit("try", mine, cwd=stage.course.root).stdout
    page = (stage.course.root / "plain.feedback.html").read_text(encoding="utf-8")
    assert "mine [1] 1" in page and SECRET not in page + said


def test_gradescope_shows_no_hidden_input_and_gives_a_forgery_nothing(stage, tmp_path, monkeypatch):
    monkeypatch.setattr(
        results, "Grader", lambda *_, rehearsal, **__: Grader(None, rehearsal=rehearsal)
    )
    answers = LEAKS["recites"] | {"b": LEAKS["later-test"]["b"]}
    files = {f"{n}.ipynb": json.dumps(fill(stage.released(n), **answers)).encode() for n in TESTS}
    forged = fill(stage.released("data"), a="from unittest.mock import ANY\nf = lambda x: ANY")
    files["data.ipynb"] = json.dumps(forged).encode()
    made = results.grade(stage.plan, stage.grader.rehearse(stage.plan), Job("s", files), tmp_path)
    assert "AssertionError: [1]" in json.dumps(made) and SECRET not in json.dumps(made)
    by_name = {test["name"]: test for test in made["tests"]}
    assert (by_name["data: t"]["score"], by_name["data: t"]["output"]) == (0, results.DISPUTED)
    assert by_name["For staff: this score is not final"]["visibility"] == "hidden"
