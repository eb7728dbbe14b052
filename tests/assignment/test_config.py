"""Which course a command means."""

import pytest

from gl.assignment import config
from gl.errors import Refusal
from tests.grading.classroom import Room


@pytest.fixture
def shared(tmp_path, monkeypatch):
    """The config in Jupyter's own folder."""
    monkeypatch.setenv("JUPYTER_CONFIG_DIR", str(tmp_path / "jupyter"))
    (tmp_path / "jupyter").mkdir()
    return tmp_path / "jupyter" / config.CONFIG_FILE


def test_a_sub_folder_means_its_course_and_a_students_config_is_never_run(tmp_path, monkeypatch):
    room = Room.empty(tmp_path, "c.CourseDirectory.db_url = 'sqlite:///marks.db'")
    (room.hand_in("right") / config.CONFIG_FILE).write_text("raise RuntimeError")
    for folder in (tmp_path / "source/ps1", room.submitted("right")):
        monkeypatch.chdir(folder)
        course = config.load()
        assert (course.root, course.dirs.db_url) == (tmp_path, f"sqlite:///{tmp_path}/marks.db")


def test_jupyters_config_lies_under_the_courses_own(tmp_path, monkeypatch, shared):
    room = Room.empty(tmp_path / "course", "c.Glkit.cells = 7")
    shared.write_text("c.Glkit.cells = 5\nc.Glkit.files = 9")
    monkeypatch.chdir(room.root)
    assert (config.load().limits.cells, config.load().limits.files) == (7, 9)
    assert config.load(room.root).limits.files != 9  # as for the demo's scratch course


def test_jupyters_config_can_name_the_course(tmp_path, monkeypatch, shared):
    room = Room.empty(tmp_path / "course", "c.Glkit.cells = 7")
    monkeypatch.chdir(tmp_path)
    shared.write_text("c.Glkit.cells = 5")
    with pytest.raises(Refusal, match="There is no nbgrader_config.py"):
        config.load()
    shared.write_text(f"c.CourseDirectory.root = {str(room.root)!r}")
    assert (config.load().root, config.load().limits.cells) == (room.root, 7)


def test_a_config_may_import_a_module_beside_it_and_print(tmp_path, capsys):
    (tmp_path / "course_limits.py").write_text("print('loaded')\nCELLS = 7")
    room = Room.empty(tmp_path, "import course_limits\nc.Glkit.cells = course_limits.CELLS")
    assert room.course.limits.cells == 7
    assert capsys.readouterr() == ("", "loaded\n")  # standard output may be the grade sheet
