import re
import shutil
import sqlite3
from pathlib import Path

import msgspec
import nbgrader
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nbgrader.preprocessors import ClearHiddenTests

from gl.assignment import config, imports, plan, source
from gl.errors import Refusal
from tests.support import answer, cell, graded, load, make_course, notebook, run, save, written

ANSWER = "def double(x):\n    ### BEGIN SOLUTION\n    return x + x\n    ### END SOLUTION"
TEST = "assert double(1) == 2\n### BEGIN HIDDEN TESTS\nassert double(4) == 8\n### END HIDDEN TESTS"
JUDGED = 'from gl import checks\n@checks.exercise("double", points=1)\ndef test(t):\n    pass'
CACHE = ".glkit/converted/ps1.msgpack"


def build(root, *cells, settings=""):
    make_course(root, {"one": notebook(*cells)}, config=settings)
    return plan.build(config.load(root), "ps1")


def test_plan_keeps_hidden_tests_and_no_answer(tmp_path):
    made = build(
        tmp_path, answer("double", ANSWER), graded("t", TEST, 2), written("why", "Since x+x=2x.")
    )
    code, test, text = made.notebooks[0].cells
    assert code.source == code.released and "NotImplementedError" in code.source
    assert (test.source, test.released, test.points) == (TEST, "assert double(1) == 2", 2)
    assert test.is_test and test.locked and not test.judged and text.is_manual
    sent = msgspec.json.encode(made)
    assert b"x + x" not in sent and b"x+x" not in sent
    assert (tmp_path / CACHE).stat().st_mode & 0o077 == 0  # it has the worked cells


def test_plan_agrees_with_generate_assignment_on_nbgraders_example(tmp_path):
    shutil.copytree(
        Path(nbgrader.__file__).parent / "docs/source/user_guide/source", tmp_path / "source"
    )
    make_course(tmp_path, {}, config="c.IncludeHeaderFooter.header = 'source/header.ipynb'")
    made = plan.build(config.load(tmp_path), "ps1")
    run("nbgrader", "generate_assignment", "ps1", cwd=tmp_path)
    assert list(made.files) == ["jupyter.png"]
    for nb in made.notebooks:
        stock = load(tmp_path / f"release/ps1/{nb.name}.ipynb")["cells"]
        assert [c.released for c in nb.cells] == ["".join(c["source"]) for c in stock]
    rows = sqlite3.connect(tmp_path / "gradebook.db").execute(
        "select name, source, checksum from source_cell"
    )
    assert set(rows) == {
        (c.grade_id, c.source, c.metadata["nbgrader"].get("checksum"))
        for nb in made.notebooks
        for c in nb.cells
        if c.grade_id and (c.grade or c.solution or c.locked)
    }


def test_the_courses_settings_count(tmp_path):
    settings = """
c.ClearSolutions.begin_solution_delimeter = "ANSWER {"
c.ClearSolutions.end_solution_delimeter = "ANSWER }"
c.ClearSolutions.code_stub = {"python": "..."}
c.CourseDirectory.ignore.append("*.log")
c.Autograde.exclude_overwriting = {"ps1": ["./mine.py"]}
c.Execute.skip_cells_with_tag = "lesson"
"""
    (tmp_path / "source/ps1").mkdir(parents=True)
    for name in ("a.log", "mine.py"):
        (tmp_path / "source/ps1" / name).touch()
    made = build(
        tmp_path,
        answer("a", "x = 0\n# ANSWER {\nx = 1\n# ANSWER }"),
        cell("import wave", tags=["lesson"]),
        cell("import json, mine", tags=["skip-execution", "seconds:120"]),
        settings=settings,
    )
    first, lesson, slow = made.notebooks[0].cells
    assert first.released == "x = 0\n..."
    assert (lesson.skipped, slow.skipped, slow.seconds) == (True, False, 120)
    assert (list(made.files), made.editable, made.modules) == (["mine.py"], ("mine.py",), ("json",))


def test_modules(tmp_path):
    code = """%matplotlib inline
import no_such_library, this
from torch_geometric import (
    nn,
    seed_everything,
)
import gl
gl.graphs.anything()
"""
    made = build(tmp_path, cell(code), answer("double", ANSWER), graded("t", JUDGED))
    assert made.notebooks[0].cells[2].judged
    assert set(made.modules) == {
        *("gl", "gl.checks", "gl.graphs"),
        *("torch_geometric", "torch_geometric.nn"),
    }


def test_a_twin_with_answers_stays_out_of_the_students_folder(tmp_path):
    (tmp_path / "source/ps1").mkdir(parents=True)
    for name, text in {"one.py": ANSWER, "one.ipynb~": ANSWER, "one.csv": "1,2"}.items():
        (tmp_path / "source/ps1" / name).write_text(text)
    assert list(build(tmp_path, answer("double", ANSWER)).files) == ["one.csv"]


def test_a_rerun_gives_the_same_plan_and_follows_every_change(tmp_path):
    settings = "c.IncludeHeaderFooter.footer = 'footer.ipynb'"
    save(tmp_path / "footer.ipynb", notebook(cell("Bye", "markdown")))
    first = build(tmp_path, graded("t", TEST), settings=settings)
    assert build(tmp_path, graded("t", TEST), settings=settings) == first
    assert build(tmp_path, graded("t", "1"), settings=settings).notebooks[0].cells[0].source == "1"
    save(tmp_path / "footer.ipynb", notebook(cell("Ciao", "markdown")))
    last = build(tmp_path, graded("t", "1"), settings=settings)
    assert last.notebooks[0].cells[1].source == "Ciao"
    (tmp_path / CACHE).write_text("{")
    assert plan.build(config.load(tmp_path), "ps1") == last


OLD = graded("t", "pass")
OLD["metadata"]["nbgrader"]["schema_version"] = 1


@pytest.mark.parametrize(
    ("broken", "message"),
    [
        (graded("double", "pass") | {"id": "x"}, "same grade id as cell 1"),
        (OLD, "nbgrader update"),
        (graded("t", TEST.replace("END HIDDEN", "END HIDEN")), "no matching END HIDDEN TESTS"),
        (graded("t", TEST.replace("BEGIN", "BEGN")), "no matching BEGIN HIDDEN TESTS"),
        (cell(ANSWER), "non-solution cell"),
        (cell(TEST), "non-grade cell"),
        (cell("pass", tags=["seconds:soon"]), "seconds:120"),
    ],
)
def test_a_broken_source_is_refused_by_cell(tmp_path, broken, message):
    with pytest.raises(Refusal, match=f"one.ipynb, cell 2.*{message}"):
        build(tmp_path, answer("double", ANSWER), broken)


@pytest.mark.parametrize("text", ["", "{", "[]", "{}", '{"nbformat": 4, "cells": [{}]}'])
def test_an_unreadable_source_is_refused(tmp_path, text):
    make_course(tmp_path, {"one": notebook()})
    (tmp_path / "source/ps1/one.ipynb").write_text(text)
    with pytest.raises(Refusal, match="one.ipynb is not a readable notebook"):
        plan.build(config.load(tmp_path), "ps1")


@given(st.lists(st.sampled_from(["# BEGIN HIDDEN TESTS", "# END HIDDEN TESTS", "a", "", " b"])))
def test_regions_are_read_as_nbgrader_reads_them(lines):
    text = "\n".join(lines)
    region = source.Region("test", "BEGIN HIDDEN TESTS", "END HIDDEN TESTS")
    stock = source.nbformat.v4.new_code_cell(text)
    try:
        ClearHiddenTests(enforce_metadata=False).preprocess_cell(stock, {}, 0)
    except RuntimeError:
        with pytest.raises(ValueError, match="no matching"):
            region.split(text)
    else:
        assert "\n".join(region.split(text)[0]) == stock.source
        once = re.sub(r"(\n*# END HIDDEN TESTS)+", "\n# END HIDDEN TESTS", text).split("\n")
        marks = [line for line in once if "HIDDEN" in line]
        is_paired = marks == ["# BEGIN HIDDEN TESTS", "# END HIDDEN TESTS"] * (len(marks) // 2)
        assert bool(region.stray_end(text)) != is_paired


@given(st.lists(st.sampled_from(["import ", "from ", "os", ".", "(", ")", "\n", ",", "*", "\0"])))
def test_any_text_gives_only_real_modules(pieces):
    assert set(imports.installed(imports.named("".join(pieces)), [])) <= {"os"}
