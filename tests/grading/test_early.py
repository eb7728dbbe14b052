import shutil

import pytest

from gl.grading import early, plan
from tests.grading.classroom import DOUBLE, DOUBLE_TEST, WHY, Room
from tests.support import REPO, cell


@pytest.fixture
def room(tmp_path):
    room = Room.empty(tmp_path)
    room.edit(
        cell("import fractions"),
        cell("import csv", tags=["skip-execution"]),
        DOUBLE,
        DOUBLE_TEST,
        WHY,
    )
    room.hand_in("right")
    return room


def test_a_first_run_grades_on_the_early_parent_and_a_rerun_starts_none(room, monkeypatch):
    monkeypatch.setattr("gl.grading.run.pool.WarmParent", None)
    with early.head_start(room.root, "ps1", force=False) as started:
        room.grade(head_start=started)
    assert room.result("right") == ("needs-marking", 3)
    with early.head_start(room.root, "ps1", force=False) as started:
        assert started is None


def test_a_wrong_guess_is_thrown_away(room):
    with early.head_start(room.root, "ps1", force=False) as started:
        assert started.take(["fractions"], [room.root, room.root.parent / "elsewhere"]) is None
        assert started.take(["fractions", "csv"], [room.root]) is None


def test_the_guess_is_right_for_our_own_course(tmp_path):
    shutil.copytree(REPO / "source/encoders", tmp_path / "source/encoders")
    shutil.copy(REPO / "nbgrader_config.py", tmp_path)
    course = Room(tmp_path).course
    assert (
        early.guess_modules(tmp_path / "source/encoders") == plan.build(course, "encoders").modules
    )


def test_a_damaged_source_is_left_for_the_plan_to_explain(room):
    (room.root / "source/ps1/first.ipynb").write_text("[1]")
    with early.head_start(room.root, "ps1", force=False) as started:
        assert started is None
