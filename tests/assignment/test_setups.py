"""Courses with data, modules, sub-folders, other kernels and other settings."""

import json
import sys

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gl.assignment import config, judged, mentions, plan
from gl.assignment.records import HiddenFile
from gl.errors import Refusal
from gl.files import digest, write_files
from gl.staff import handout, release, solutions
from tests.grading.classroom import DOUBLE, DOUBLE_TEST, solved
from tests.support import answer, cell, graded, make_course, notebook


def course_of(root, *cells, files=None, settings="", kernel=None, **notebooks):
    first = notebook(*(cells or (DOUBLE, DOUBLE_TEST)))
    first["metadata"]["kernelspec"] |= kernel or {}
    make_course(root, {"one": first, **notebooks}, config=settings)
    write_files(root / "source/ps1", {path: text.encode() for path, text in (files or {}).items()})
    return config.load(root)


def hiding(code):
    return graded("t", f"double\n### BEGIN HIDDEN TESTS\n{code}\n### END HIDDEN TESTS")


@pytest.mark.parametrize(
    ("above", "imports", "decorator"),
    [
        ("", "from gl import checks as ck", "ck.exercise"),
        ("import gl.checks as ck", "", "ck.exercise"),
        ("import gl as g", "", "g.checks.exercise"),
        ("from gl.checks import exercise", "", "exercise"),
        ("", "from gl.checks import (close,\n  exercise as ex)", "ex"),
        ("import os; from gl.checks import *", "", "exercise"),
    ],
)
def test_every_spelling_of_the_decorator_is_judged(tmp_path, above, imports, decorator):
    test = graded("t", f'{imports}\n@{decorator}("double", points=1)\ndef test(t):\n    pass')
    made = plan.build(course_of(tmp_path, cell(above), DOUBLE, test), "ps1")
    assert made.notebooks[0].cells[2].judged


@pytest.mark.parametrize("above", ["", "from gl import checks as ck"])
def test_a_judged_test_can_use_those_spellings_inside(above, capsys):
    imports = "from gl.checks import array as table" + "\nimport gl.checks as ck" * (not above)
    test = f"""{imports}
@ck.exercise("x", points=1)
def test(t):
    assert ck.close and table
    t.equals("value", 2)
"""
    assert judged.load(test, 0).criteria
    exec(f"{above}\nx = 2\n{test}", {})
    assert "1 of 1 point" in capsys.readouterr().out


def test_another_librarys_decorator_is_not_judged():
    assert not judged.is_judged("import gl\nfrom tutor import exercise\n@exercise()\ndef f(): 1")
    assert not judged.is_judged("@checks.exercise()\ndef f(): 1", ["from tutor import checks"])


def test_a_file_for_hidden_tests_reaches_no_student(tmp_path):
    files = {"expected.json": "[31337]", "input.csv": "1"}
    test = hiding("open('expected.json'), open('input.csv')")
    course = course_of(tmp_path, cell("open('input.csv')"), DOUBLE, test, files=files)
    made = plan.build(course, "ps1")
    assert made.hidden == (HiddenFile("expected.json", b"[31337]", (("one", "t"),)),)
    assert list(made.files) == ["input.csv"]
    zipped, _ = handout.pack(course, "ps1", release.make(course, "ps1"))
    assert "ps1/input.csv" in zipped and b"[31337]" not in b"".join(zipped.values())


@pytest.mark.parametrize(
    ("public", "hidden", "kept_back"),
    [
        (cell("1"), "open(f'data/{n}.json')", ["data/key.json"]),
        (cell("1"), "os.listdir('data')", ["data/a.csv", "data/key.json"]),
        (cell("1"), "import oracle", ["data/key.json", "oracle.py"]),
        (cell("os.path.join('data', 'a.csv')"), "Path('data') / 'key.json'", ["data/key.json"]),
        (
            cell("glob('data/*.csv')"),
            "open('data/a.csv'), open('data/key.json')",
            ["data/key.json"],
        ),
        (cell("os.listdir('data')"), "open('data/key.json')", []),
        (cell("import oracle"), "open('data/key.json')", []),
        (cell("Use key.json.", "markdown"), "open('data/key.json')", []),
        (answer("a", solved("open('data/key.json')")), "open('data/key.json')", []),
    ],
)
def test_which_files_are_kept_back(tmp_path, public, hidden, kept_back):
    files = {"data/a.csv": "1", "data/key.json": "2", "oracle.py": "open('data/key.json')"}
    made = plan.build(course_of(tmp_path, public, DOUBLE, hiding(hidden), files=files), "ps1")
    assert [file.path for file in made.hidden] == kept_back


def test_a_listed_file_is_kept_back_whatever_names_it(tmp_path):
    course = course_of(tmp_path, files={"k/1": "2"}, settings="c.Glkit.hidden_files = ['k/*']")
    assert plan.build(course, "ps1").hidden == (HiddenFile("k/1", b"2", (("one", "double_test"),)),)


@given(st.lists(st.sampled_from([*"'/*[]{}()+f\n\0", "data", "a.csv", "Path", "%s"])).map("".join))
def test_any_code_names_only_files_that_it_spells_a_part_of(code):
    assert mentions.in_code(code, ["data/a.csv", "zzz"]) <= {"data/a.csv", "zzz"}
    assert "data/a.csv" in mentions.in_code(f"{code} a.csv", ["data/a.csv"])


def test_an_imported_module_is_stubbed_and_the_students_copy_counts(tmp_path):
    body = "return sorted(set(values), reverse=True)[:3]"
    module = f"def top(values):\n    ### BEGIN SOLUTION\n    {body}\n    ### END SOLUTION\n"
    files = {
        "tools/__init__.py": "from .ranks import top",
        "tools/ranks.py": module.replace("\n", "\r\n"),
    }
    cells = cell("import tools", grade_id="i", locked=True), graded("t", "tools.top([])")
    course = course_of(tmp_path, *cells, files=files)
    release.publish(course, "ps1", release.make(course, "ps1"))
    stub = b"def top(values):\n    # YOUR CODE HERE\n    raise NotImplementedError()\n"
    made = plan.read(course, "ps1")
    assert (tmp_path / "release/ps1/tools/ranks.py").read_bytes() == stub
    assert made.plan.editable == ("tools/ranks.py",) and made.blank["tools/ranks.py"] == stub
    assert made.model["tools/ranks.py"].decode() == f"def top(values):\n    {body}\n"
    assert body.encode() not in msgspec.msgpack.encode(made.plan)
    with pytest.raises(Refusal, match="cell 3 holds the model answer of tools/ranks.py"):
        plan.build(course_of(tmp_path, *cells, cell(body)), "ps1")


def test_data_is_named_not_copied_and_a_change_in_it_changes_the_plan(tmp_path):
    write_files(tmp_path / "shared", {"x.csv": b"1"})
    settings = "c.Glkit.data = ['../shared', 'source/ps1/big']"
    course = course_of(tmp_path / "c", files={"big/y.csv": "2"}, settings=settings)
    (tmp_path / "c/source/ps1/linked").symlink_to(tmp_path / "shared")
    made = plan.build(course, "ps1")
    assert not made.files
    assert {(place.link, place.path) for place in made.data} >= {
        ("", str(tmp_path / "shared")),
        ("linked", str(tmp_path / "shared")),
        ("big", str(tmp_path / "c/source/ps1/big")),
    }
    assert sorted(release.make(course, "ps1")) == ["big/y.csv", "one.ipynb"]
    assert digest(plan.build(course, "ps1")) == digest(made)
    (tmp_path / "shared/x.csv").write_text("11")
    assert digest(plan.build(course, "ps1")) != digest(made)


@pytest.mark.parametrize("data", ["['.']", "['..']", "['source/ps1']", "['submitted/a']"])
def test_data_that_would_expose_the_course_is_refused(tmp_path, data):
    (tmp_path / "submitted/a").mkdir(parents=True)
    with pytest.raises(Refusal, match="c.Glkit.data names .* student code could read"):
        plan.build(course_of(tmp_path, settings=f"c.Glkit.data = {data}"), "ps1")


def test_a_notebook_in_a_sub_folder_is_released_and_runs_there(tmp_path):
    inner = notebook(cell("print(open('n.txt').read())"), answer("a", "1"), graded("b", "1"))
    course = course_of(tmp_path, files={"part/n.txt": "seven"}, **{"part/two": inner})
    (tmp_path / "source/ps1/one.ipynb").unlink()
    release.publish(course, "ps1", release.make(course, "ps1"))
    assert [nb.name for nb in plan.build(course, "ps1").notebooks] == ["part/two"]
    assert course.assignments() == ["ps1"]
    assert (
        "ps1/part/gl/handin/__init__.py"
        in handout.pack(course, "ps1", release.make(course, "ps1"))[0]
    )
    files, errors = solutions.make(course, "ps1")
    assert b"seven" in files["part/two.ipynb"] and not errors


@pytest.fixture
def kernels(tmp_path, monkeypatch):
    """Installs some kernels, and gives the Python of the one called `other`."""
    other = tmp_path / "env/bin/python"
    other.parent.mkdir(parents=True)
    other.symlink_to(sys.executable)
    programs = {"other": other, "same": sys.executable, "script": "bash", "ir": "R"}
    for name, program in programs.items():
        argv = [str(program), "-m", "ipykernel_launcher"]
        spec = {"argv": argv, "display_name": name, "language": "R" if name == "ir" else "python"}
        write_files(tmp_path / "kernels" / name, {"kernel.json": json.dumps(spec).encode()})
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    return str(other)


@pytest.mark.parametrize(
    ("name", "chosen", "is_other"),
    [
        ("other", "", True),
        ("same", "", False),
        ("python2", "", False),
        ("conda-env-x-py", "", False),
        ("not-here", "other", True),
        ("other", "python3", False),
    ],
)
def test_the_plan_names_the_kernels_python(tmp_path, kernels, name, chosen, is_other):
    settings = f"c.ExecutePreprocessor.kernel_name = {chosen!r}"
    course = course_of(tmp_path / "c", kernel={"name": name}, settings=settings)
    assert plan.build(course, "ps1").python == (kernels if is_other else "")
    assert plan.draft(course, "ps1").plan.python == (kernels if is_other else "")  # to rehearse


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        ({"name": "ir", "language": "R"}, "runs R; glkit grades only Python"),
        ({"name": "octave", "language": "octave"}, "runs octave"),
        ({"name": "script"}, "does not start an installed Python"),
        ({"name": "geo"}, "'geo', which is not installed, .* lacks no_such_library"),
    ],
)
def test_a_kernel_that_cannot_be_used_is_refused(tmp_path, kernels, kernel, message):
    cells = cell("import no_such_library"), DOUBLE, DOUBLE_TEST
    course = course_of(tmp_path / "c", *cells, kernel=kernel)
    for read in (plan.build, plan.draft) if "language" in kernel else (plan.build,):
        with pytest.raises(Refusal, match=message):
            read(course, "ps1")


@pytest.mark.parametrize(
    ("settings", "seconds"),
    [
        ("", (30, 600)),
        ("c.Execute.timeout = -1", (3600, 3600)),
        ("c.ExecutePreprocessor.timeout = None\nc.Glkit.notebook_seconds = 9000", (9000, 9000)),
        ("c.NotebookClient.timeout = 5\nc.Execute.timeout = 900", (900, 1800)),
    ],
)
def test_nbgraders_timeout_is_honoured(tmp_path, settings, seconds):
    limits = course_of(tmp_path, settings=settings).limits
    assert (limits.cell_seconds, limits.notebook_seconds) == seconds


@pytest.mark.parametrize(
    "setting",
    [
        "c.Autograde.sanitize_preprocessors.append('ours.BanImports')",
        "c.Autograde.sanitize_preprocessors = ['nbgrader.preprocessors.ClearOutput']",
        "c.Autograde.autograde_preprocessors.prepend(['ours.Bonus'])",
        "c.Autograde.post_convert_hook = print",
        "c.Execute.timeout_func = len",
        "c.Execute.extra_arguments = ['--pylab=inline']",
        "c.OverwriteCells.enabled = False",
        "c.Glkit.data = 'shared'",
        "c.Glkit.data = ['missing']",
    ],
)
def test_a_setting_that_cannot_be_honoured_is_refused_by_name(tmp_path, setting):
    name = ".".join(setting.split()[0].split(".")[:3])
    with pytest.raises(Refusal, match=name):
        plan.build(course_of(tmp_path, settings=setting), "ps1")


def test_settings_that_change_no_score_or_are_followed_pass(tmp_path):
    settings = """
from nbgrader.converters import Autograde
c.Autograde.sanitize_preprocessors = Autograde.sanitize_preprocessors.default()[1:]
c.Execute.execute_retries = 2
c.IgnorePattern.enabled = True
c.IgnorePattern.pattern = "cuda"
"""
    assert plan.build(course_of(tmp_path, settings=settings), "ps1").ignored_stderr == "cuda"
