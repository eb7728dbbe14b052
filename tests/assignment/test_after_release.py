"""A source that is edited after students got it."""

import json
import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import nbgrader
import pytest

from gl.assignment import autotests, config, plan
from gl.assignment.source import read_files
from gl.errors import Refusal
from gl.intake import read_folder, receive
from gl.staff import release
from tests.grading.classroom import Room, solved
from tests.support import answer, cell, fill, glkit, graded, load, notebook, run, save, written

BODY = "def total(values):\n    return sum(value for value in values if value is not None)"
TOTAL = answer("total", solved(BODY))
TEST = graded("t", "assert total([1, None]) == 1", 6)
MISTYPED = "### begin hidden tests\nassert total([40, 2]) == 42\n### end hidden tests"
WRONG = "def total(values):\n    return 0"


def released(root, *cells, settings=""):
    room = Room.empty(root, settings)
    (root / "source/ps1/second.ipynb").unlink()
    room.edit(*cells)
    release.publish(room.course, "ps1", release.make(room.course, "ps1"))
    return room


def hand_in(room, student, **answers):
    given = load(room.root / "release/ps1/first.ipynb")
    return save(room.submitted(student) / "first.ipynb", fill(given, **answers))


def texts(room):
    return [c.source for c in plan.build(room.course, "ps1").notebooks[0].cells]


@pytest.mark.slow
def test_every_command_refuses_a_scratch_answer_and_a_mistyped_region(tmp_path):
    room = released(tmp_path, TOTAL, TEST)
    work = hand_in(room, "student-001", total=WRONG)
    room.edit(TOTAL, cell(BODY), graded("t", f"{TEST['source']}\n{MISTYPED}", 6))
    commands = ("grade", "feedback", "export", "report", "gradescope")
    for arguments in (*((command, "ps1") for command in commands), ("try", work)):
        said = glkit(*arguments, cwd=tmp_path, expect=2).stderr
        assert "cell 2 holds the model answer" in said and "hides nothing" in said
    assert not (tmp_path / "autograded").exists() and not (tmp_path / "feedback").exists()


def test_a_later_cell_that_no_check_recognises_is_neither_run_nor_shown(tmp_path):
    room = released(tmp_path, TOTAL, TEST)
    hand_in(room, "student-001", total=WRONG)
    room.edit(
        TOTAL, cell("globals().update(total=lambda SCRATCH: sum(filter(None, SCRATCH)))"), TEST
    )
    [standing] = room.grade().standings
    assert (standing.status, standing.score) == ("graded", 0)
    assert b"SCRATCH" not in b"".join(read_files(tmp_path / "autograded").values())
    assert "SCRATCH" in plan.draft(room.course, "ps1").plan.notebooks[0].cells[1].source


@pytest.mark.parametrize("minor", [4, 5], ids=["without ids", "with ids"])
def test_ordinary_cells_stay_as_released_while_tests_follow_the_source(tmp_path, minor):
    def write(*cells):
        save(tmp_path / "source/ps1/first.ipynb", notebook(*cells) | {"nbformat_minor": minor})

    room = released(tmp_path, TOTAL, TEST)
    write(cell("import json, math"), TOTAL, TEST)
    release.publish(room.course, "ps1", release.make(room.course, "ps1"))
    write(cell("import json, math, os"), TOTAL, cell("A note", "markdown"), graded("t", "total"))
    assert texts(room)[::2] == ["import json, math", "total"] and len(texts(room)) == 3


def test_a_test_that_needs_a_later_cell_is_refused_until_that_is_locked(tmp_path):
    room = released(tmp_path, TOTAL, TEST)
    test = graded("t", "assert total(case) == 1")
    room.edit(TOTAL, cell("case = [1]"), test)
    with pytest.raises(Refusal, match="cell 2 defines case, .* never got that cell; lock it"):
        texts(room)
    room.edit(TOTAL, cell("case = [1]", grade_id="case", locked=True), test)
    assert texts(room)[1] == "case = [1]"


def test_what_stock_nbgrader_has_handed_out_already_stops_no_grading(tmp_path):
    room = Room.empty(tmp_path)
    hidden = "1\n### BEGIN HIDDEN TESTS\nopen('notes.txt')\n### END HIDDEN TESTS"
    tests = graded("t", MISTYPED), graded("v", "1\n### END HIDDEN TESTS")
    room.edit(TOTAL, cell(BODY), *tests, cell("import helper"), graded("u", hidden))
    source = tmp_path / "source/ps1"
    (source / "notes.txt").write_text(BODY)
    (source / "helper.py").write_text(solved("LIMIT = 3"))
    save(source / "old/first.ipynb", notebook(TOTAL, graded("t", MISTYPED)))
    run("nbgrader", "generate_assignment", "ps1", cwd=tmp_path)
    made = plan.build(room.course, "ps1")
    assert [nb.name for nb in made.notebooks] == ["first", "second"]
    assert b"LIMIT = 3" in made.files["helper.py"] and not made.editable
    assert "notes.txt" in made.files and not made.hidden
    (source / "later.txt").write_text(BODY)
    with pytest.raises(Refusal, match="^[^\n]*\n- later.txt holds the model answer[^\n]*$"):
        plan.build(room.course, "ps1")


def test_nor_does_it_stop_the_gradescope_zip(tmp_path):
    room = Room.empty(tmp_path)
    room.edit(cell(f"Type this:\n```\n{BODY}\n```", "markdown"), TOTAL, TEST)
    assert "holds the model answer" in glkit("gradescope", "ps1", cwd=tmp_path, expect=2).stderr
    run("nbgrader", "generate_assignment", "ps1", cwd=tmp_path)
    assert "Wrote ps1-gradescope.zip" in glkit("gradescope", "ps1", cwd=tmp_path).stdout
    (tmp_path / "source/ps1/corpus").mkdir()
    (tmp_path / "source/ps1/corpus/notes.txt").write_text(BODY)
    with open(tmp_path / config.CONFIG_FILE, "a") as settings:
        settings.write("\nc.Glkit.data = ['source/ps1/corpus']")
    assert "corpus/notes.txt holds" in glkit("gradescope", "ps1", cwd=tmp_path, expect=2).stderr


def test_without_a_release_the_hand_ins_show_what_students_were_given(tmp_path):
    room = Room.empty(tmp_path)
    told = cell(f"Type this:\n```\n{BODY}\n```", "markdown")
    room.edit(told, TOTAL, TEST)
    (tmp_path / "source/ps1/notes.txt").write_text(BODY)

    def refused():
        try:
            plan.build(room.course, "ps1")
        except Refusal as refusal:
            return [line.split(" holds")[0] for line in str(refusal).split("\n- ")[1:]]
        return []

    assert refused() == ["first.ipynb, cell 1", "notes.txt"]
    work = notebook(told, answer("total", BODY), TEST)
    save(room.submitted("student-001") / "first.ipynb", work)
    (room.submitted("student-001") / "notes.txt").write_text(BODY)
    save(room.submitted("student-002") / "first.ipynb", work).write_text("[" * 5000)
    (room.submitted("student-002") / "notes.txt").symlink_to(tmp_path / "source/ps1/notes.txt")
    assert refused() == ["first.ipynb, cell 1", "notes.txt"]  # one of two is not most
    shutil.copytree(room.submitted("student-001"), room.submitted("student-003"))
    assert refused() == []
    room.edit(told, TOTAL, cell(BODY), TEST)  # the text of their answers, but not their cell
    assert "first.ipynb, cell 3" in refused()


def test_a_rubrics_cell_is_not_released_and_work_with_or_without_it_is_undamaged(tmp_path):
    scheme = "=== BEGIN MARK SCHEME ===\nOne point for parity.\n=== END MARK SCHEME ==="
    cells = written("why", "It is even."), cell(scheme, "markdown", "rubric", locked=True), TOTAL
    room = released(tmp_path, *cells, settings="c.ClearMarkScheme.enforce_metadata = False")
    made = plan.build(room.course, "ps1")
    assert "parity" in made.questions[0].rubric
    path = hand_in(room, "student-001", why="Since it is.")
    work = load(path)
    assert [c["id"] for c in work["cells"]] == ["why", "total"]
    for rubric in ([], [cells[1] | {"source": ""}]):  # the second as glkit 0.1 released it
        save(path, work | {"cells": [work["cells"][0], *rubric, work["cells"][1]]})
        [found] = receive(made, read_folder("student-001", path.parent, made.limits)).notebooks
        assert (found.repairs, found.flags) == ((), ())


@pytest.mark.parametrize("releaser", ["glkit", pytest.param("nbgrader", marks=pytest.mark.slow)])
def test_autotest_keeps_the_released_values(tmp_path, releaser):
    shutil.copy(Path(nbgrader.__file__).parent / "docs/source/user_guide/autotests.yml", tmp_path)
    test = "# AUTOTEST f(1)\n### BEGIN HIDDEN TESTS\n# AUTOTEST f(2)\n### END HIDDEN TESTS"
    room = Room.empty(tmp_path)
    room.edit(answer("f", solved("def f(x):\n    return 111 * x")), graded("t", test))
    if releaser == "glkit":
        release.publish(room.course, "ps1", release.make(room.course, "ps1"))
    else:
        run("nbgrader", "generate_assignment", "ps1", cwd=tmp_path)
    changed = answer("f", solved("def f(x):\n    return 444 * x"))
    room.edit(changed, graded("t", test))
    if releaser == "nbgrader":
        assert "111" in texts(room)[1]  # from release/; the hidden part is in the gradebook
        hand_in(room, "student-001")
        with suppress(Refusal):  # the changed model answer no longer passes
            room.grade()
    assert "111" in texts(room)[1] and "222" in texts(room)[1] and "888" not in texts(room)[1]
    if releaser == "glkit":
        assert autotests.record_path(room.course, "ps1").stat().st_mode & 0o077 == 0
        room.edit(changed, graded("t", test.replace("f(2)", "f(0)")))
        assert "f(0)" in texts(room)[1]


def test_a_release_for_an_older_python_is_current_and_one_for_a_newer_is_stale(tmp_path):
    room = released(tmp_path, TOTAL, TEST)
    path, files = tmp_path / "release/ps1/first.ipynb", release.make(room.course, "ps1")
    ours = json.loads(files["first.ipynb"])["metadata"]["glkit"]["python"]
    assert ours.count(".") == 1
    for version, stale in (("3.9", []), ("3.99", ["first.ipynb"])):
        path.write_bytes(files["first.ipynb"].replace(ours.encode(), version.encode()))
        assert release.stale(room.course, "ps1", files) == stale


def test_threads_share_a_kept_plan_that_follows_an_edit_and_changes_no_directory(
    tmp_path, monkeypatch
):
    save(tmp_path / "header.ipynb", notebook(cell("Hello", "markdown")))
    room = Room.empty(tmp_path, "c.IncludeHeaderFooter.header = 'header.ipynb'")
    course = config.load(tmp_path)
    monkeypatch.delattr(os, "chdir")
    monkeypatch.setattr(plan, "_SETTLED_NS", 0)
    with ThreadPoolExecutor(4) as pool:
        plans = list(pool.map(lambda _: plan.build(course, "ps1"), range(4)))
    assert all(made is plans[0] for made in plans)
    assert plans[0].notebooks[0].cells[0].source == "Hello"
    time.sleep(0.02)
    room.edit(TOTAL, TEST)
    assert plan.build(course, "ps1").notebooks[0].cells[1].grade_id == "total"
