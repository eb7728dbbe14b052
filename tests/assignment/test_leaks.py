import gzip
import io
import json
import shutil
import zipfile
from pathlib import Path

import nbgrader
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gl.assignment import config, plan
from gl.assignment.leaks import copies
from tests.support import answer, cell, graded, make_course, notebook, written

BODY = """    counts = [len(list(g.neighbors(v))) for v in g]
    return sum(counts) / max(len(counts), 1)"""
BARE = f"def mean_degree(g):\n{BODY}"
ANSWER = f"def mean_degree(g):\n    ### BEGIN SOLUTION\n{BODY}\n    ### END SOLUTION"
HIDDEN = "assert mean_degree(nx.star_graph(3)) == 1.5\nassert mean_degree(nx.Graph()) == 0"
TEST = f"assert mean_degree(c5) == 2\n### BEGIN HIDDEN TESTS\n{HIDDEN}\n### END HIDDEN TESTS"
PROSE = "Every edge has two ends, so the degrees add up to *twice* the number of edges."
RUBRIC = "One point for counting each edge at both of its ends."
SCHEME = f"=== BEGIN MARK SCHEME ===\n{RUBRIC}\n=== END MARK SCHEME ==="
CLEAN = (
    answer("mean", ANSWER),
    graded("mean_test", TEST),
    written("why", PROSE),
    cell(SCHEME, "markdown", "why_rubric", locked=True),
)


def find(root, *cells, files=None, settings=""):
    settings += "\nc.ClearMarkScheme.enforce_metadata = False"
    make_course(root, {"one": notebook(*cells)}, config=settings)
    for name, data in (files or {}).items():
        (root / "source/ps1" / name).parent.mkdir(exist_ok=True)
        (root / "source/ps1" / name).write_bytes(data.encode() if isinstance(data, str) else data)
    return list(plan.draft(config.load(root), "ps1").problems)


def zipped(text):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("old.py", text)
    return packed.getvalue()


def test_ordinary_material_raises_no_alarm(tmp_path):
    ordinary = [
        cell("## Solution\nWrite it below.\n\n### Hidden tests\nThere are some.", "markdown"),
        cell("# begin solution here\nx = 1"),
        cell("counts = [len(list(g.neighbors(v))) for v in g]  # an idiom that the answer shares"),
        answer("short", "def one():\n    ### BEGIN SOLUTION\n    return 1\n    ### END SOLUTION"),
        cell("def unit():\n    return 1"),
        graded("again", f"{HIDDEN}\n### BEGIN HIDDEN TESTS\n{HIDDEN}\n### END HIDDEN TESTS"),
        answer("unsolved", "# YOUR CODE HERE\nraise NotImplementedError()"),
        cell(BARE.replace("mean_degree", "given"), tags=["public-copy"]),
        cell('Give a letter, as in `choice = "B"`.', "markdown"),
        answer("choice", 'choice = "B"'),
        answer("saved", "open('out.txt', 'w').write('done')"),
        graded("on_disk", "assert unit() and open('out.txt').read()"),
    ]
    files = {"data.csv": "1,2\n", "one.py": "import json", "broken.zip": b"PK\3\4"}
    assert find(tmp_path, *CLEAN, *ordinary, files=files) == []


@pytest.mark.parametrize("assignment", ["ps1", "ps1_autotest"])
def test_nbgraders_example_raises_no_alarm(tmp_path, assignment):
    guide = Path(nbgrader.__file__).parent / "docs/source/user_guide"
    shutil.copytree(guide / "source", tmp_path / "source")
    shutil.copy(guide / "autotests.yml", tmp_path)
    assert plan.draft(config.load(make_course(tmp_path, {})), assignment).problems == ()


@pytest.mark.parametrize(
    ("begin", "end"),
    [
        ("### BEGIN HIDDEN TEST", "### END HIDDEN TEST"),
        ("# begin hidden tests", "# end hidden tests"),
        ("### BEGIN  HIDEN TESTS", "### END  HIDEN TESTS"),
        ("### BEGIN_HIDDEN_TESTS (2 points)", "### END_HIDDEN_TESTS"),
        ("### HIDDEN TESTS START", "### HIDDEN TESTS END"),
        ("### BEGIN HIDDEN", "### END HIDDEN"),
        ("### BEGIN SOLUTOIN", "### END SOLUTOIN"),
        ("### BEGIN\N{NO-BREAK SPACE}SOLUTION", "### END\N{NO-BREAK SPACE}SOLUTION"),
        ("# === BEGIN MARKING SCHEME ===", "# === END MARKING SCHEME ==="),
    ],
)
def test_mistyped_delimiters(tmp_path, begin, end):
    [leak] = find(tmp_path, answer("mean", ANSWER), graded("t", f"{begin}\n{HIDDEN}\n{end}"))
    assert "cell 2 (t)" in leak and "hides nothing" in leak


@pytest.mark.parametrize(
    ("copy", "holds"),
    [
        (cell(BARE.replace("mean_degree", "scratch").replace("    ", "\t")), "model answer"),
        (cell("\n".join(f"# {line}" for line in BARE.split("\n"))), "model answer"),
        (cell(f"Hint:\n```python\n{BARE}\n```", "markdown"), "model answer"),
        (cell("<!-- " + PROSE.replace(", so", ",\nso") + " -->", "markdown"), "model answer"),
        (cell("pass") | {"metadata": {"note": BARE}}, "model answer"),
        (cell(HIDDEN), "hidden test"),
        (cell(RUBRIC, "raw"), "rubric"),
    ],
)
def test_a_copy_in_another_cell(tmp_path, copy, holds):
    [leak] = find(tmp_path, *CLEAN, copy)
    assert leak.startswith(f"one.ipynb, cell 5 holds the {holds} of one.ipynb, cell")


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("one.py", f"# %%\n{ANSWER}"),
        ("one.ipynb.bak", json.dumps(notebook(answer("mean", BARE)))),
        (".one.ipynb.swp", b"b0VIM\0\0" + ANSWER.encode()),
        ("notes/answers.txt", BARE.replace("\n", "\r\n").encode("utf-16")),
        ("one.html", "<pre>" + BARE.replace("len", "<b>len</b>") + "</pre>"),
        ("backup.zip", zipped(BARE)),
        ("backup.gz", gzip.compress(HIDDEN.encode())),
        (".git/HEAD", "ref"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_a_copy_in_a_file(tmp_path, name, data):
    [leak] = find(tmp_path, *CLEAN, files={name: data})
    assert name.split("/")[0] in leak and "c.CourseDirectory.ignore" in leak
    ignore = f"c.CourseDirectory.ignore = [{name.split('/')[0]!r}]"
    assert find(tmp_path, *CLEAN, settings=ignore) == []


@pytest.mark.parametrize(
    ("model", "copy"),
    [
        (BARE, BARE),
        ("### BEGIN SOLUTION\nc5 = [1, 0, 2]\n### END SOLUTION", "c5 = [1,0,2]"),
        (
            'def f(a):\n    "Twice."\n    # BEGIN SOLUTION\n    return 2 * a\n    # END SOLUTION',
            "def f(a):\n    return 2*a",
        ),
    ],
)
def test_a_copy_of_an_answer_that_is_short_or_has_no_region(tmp_path, model, copy):
    assert find(tmp_path, answer("a", model)) == []
    [leak] = find(tmp_path, answer("a", model), cell(copy))
    assert "cell 2 holds the model answer" in leak


@pytest.mark.parametrize(
    "test", [TEST, '@checks.exercise("mean_degree", points=1)\ndef test(t):\n    pass']
)
def test_an_answer_in_an_unmarked_cell(tmp_path, test):
    [leak] = find(tmp_path, answer("a", "x = 1"), cell(BARE), graded("t", test))
    assert leak.startswith("one.ipynb, cell 2 defines mean_degree, which t tests")


def test_an_answer_beside_its_region(tmp_path):
    beside = f"def mean_degree(g):\n    ### BEGIN SOLUTION\n    ### END SOLUTION\n{BODY}"
    [leak] = find(tmp_path, answer("a", beside))
    assert "empty solution region" in leak


def test_outputs_and_regions_that_the_config_keeps(tmp_path):
    printed = [{"output_type": "stream", "name": "stdout", "text": "2.0"}]
    ran = answer("mean", ANSWER) | {"outputs": printed}
    assert find(tmp_path, ran) == []
    assert "printed" in find(tmp_path, ran, settings="c.ClearOutput.enabled = False")[0]
    assert "hidden test" in find(tmp_path, *CLEAN, settings="c.ClearHiddenTests.enabled = False")[0]


def test_a_picture_that_only_the_answer_shows(tmp_path):
    drawn = written("why", "![](proof.png)")
    [leak] = find(tmp_path, drawn, files={"proof.png": b"\x89PNG"})
    assert leak.startswith("proof.png is part of the model answer")
    assert find(tmp_path, cell("![](proof.png)", "markdown"), drawn) == []


@given(st.data())
def test_a_copy_is_found_however_it_is_spaced(data):
    gaps = st.sampled_from([" ", "  ", "\t", "\r\n", "\n> ", "\\n"])
    copy = "".join(word + data.draw(gaps) for word in BODY.split())
    secret = copies.Secret("answer", "", copies.telling_lines(BODY.split("\n"), is_code=True))
    text = data.draw(st.text()) + " " + copy
    assert secret.is_in(text, copies.squeeze(text))


@pytest.mark.parametrize(
    "marked",
    [
        cell("x = 6 * 7 # SOLUTION"),
        cell("def f():\n    y = 1  # SOLUTION NO PROMPT"),
        cell("# HIDDEN TEST\nassert x == 42"),
        cell("**SOLUTION:** It is even.", "markdown"),
        graded("t", "# HIDDEN\nassert mean_degree(g)"),
    ],
)
def test_otters_marks(tmp_path, marked):
    [leak] = find(tmp_path, *CLEAN, marked)
    assert "cell 5" in leak and "otter-grader's" in leak


def test_a_heading_above_a_real_region_is_no_mark_of_otters(tmp_path):
    test = graded("t", f"# HIDDEN TEST\n{TEST}")
    assert find(tmp_path, answer("mean", f"# SOLUTION\n{ANSWER}"), test) == []


def test_a_notebook_with_no_graded_cell_is_released_only_as_a_lecture(tmp_path):
    [leak] = find(tmp_path, cell(BARE))
    assert leak.startswith("one.ipynb has no graded cell")
    assert find(tmp_path, cell(BARE, tags=["public-copy"])) == []
    lecture = [cell("def area(r):\n    return 3 * r * r"), cell("area(2)")]
    for sign in (None, cell("assert area(1) == 3"), cell("Write area. (2 points)", "markdown")):
        files = {"two.ipynb": json.dumps(notebook(*lecture, *filter(None, [sign])))}
        assert len(find(tmp_path, *CLEAN, files=files)) == bool(sign)


@pytest.mark.parametrize("value", ["B", "the second of the two graphs"])
def test_options_are_no_copy_but_the_right_one_alone_is(tmp_path, value):
    choice = answer("a", f"### BEGIN SOLUTION\nanswer = {value!r}\n### END SOLUTION")
    options = f"Pick one:\n```\nanswer = 'A'\nanswer = {value!r}\n```"
    assert find(tmp_path, cell(options, "markdown"), choice) == []
    assert find(tmp_path, choice, cell(f"answer = {value!r}"))


def test_prose_about_solutions_is_no_delimiter(tmp_path):
    assert find(tmp_path, *CLEAN, cell("Solutions are\n$$x = 1$$", "markdown")) == []


def test_a_reworded_scratch_cell_that_replaces_the_answer(tmp_path):
    scratch = cell("def mean_degree(g):\n    return 2 * g.size() / len(g)")
    [leak] = find(tmp_path, CLEAN[0], scratch, CLEAN[1])
    assert "cell 2 replaces the answer's mean_degree, so mean_test" in leak
    assert find(tmp_path, CLEAN[0], cell("mean_degree = cache(mean_degree)"), CLEAN[1]) == []


def test_an_export_as_a_pdf_or_with_large_pictures(tmp_path):
    from matplotlib.figure import Figure

    figure, pdf = Figure(), io.BytesIO()
    figure.text(0, 0.5, BARE)
    figure.savefig(pdf, format="pdf")
    page = f"![](data:image/png;base64,{'A' * copies.LARGEST_TEXT})\n{BARE}"
    files = {"one.pdf": pdf.getvalue(), "one.md": page, "cut.pdf": pdf.getvalue()[:200]}
    found = find(tmp_path, *CLEAN, files=files)
    assert [leak.split(" of ")[0] for leak in found] == [
        "one.md holds the model answer",
        "one.pdf holds the model answer",
    ]


def test_a_locked_example_may_resemble_an_answer_but_not_hold_it(tmp_path):
    steps = ["heights = np.empty(steps + 1)", "heights[0] = start", "for k in range(steps):"]
    forward = "\n".join([*steps, "    heights[k + 1] = 2 * heights[k]"])
    backward = forward.replace("2 * heights[k]", "heights[k] / 2")
    model = answer("back", backward)
    assert find(tmp_path, cell(forward, grade_id="example", locked=True), model) == []
    assert find(tmp_path, cell(forward), model)
    assert find(tmp_path, cell(backward, grade_id="example", locked=True), model)
    assert find(tmp_path, model, graded("t", forward))
    renamed = cell(BARE.replace("mean_degree", "reference"), grade_id="example", locked=True)
    assert find(tmp_path, renamed, answer("mean", BARE))
    test = graded("t", f"heights\n### BEGIN HIDDEN TESTS\n{backward}\n### END HIDDEN TESTS")
    assert find(tmp_path, cell(forward, grade_id="example", locked=True), test)


def test_a_doubled_end_is_harmless_but_one_after_more_code_is_not(tmp_path):
    assert find(tmp_path, answer("mean", f"{ANSWER}\n\n### END SOLUTION")) == []
    [leak] = find(tmp_path, answer("mean", f"{ANSWER}\nspare = 1\n### END SOLUTION"))
    assert "no matching BEGIN SOLUTION" in leak
