"""The servers that start before the plan is made are used if they suit it, and else replaced."""

import os

import pytest

from gl.assignment import config, plan
from gl.files import write_files
from gl.grading.grader import Grader
from gl.grading.head_start import head_start
from gl.grading.pool import Needs
from gl.intake.records import Job
from tests.grading.stage import exercise
from tests.support import REPO, make_course


@pytest.fixture
def root(tmp_path):
    make_course(tmp_path, {"lab": exercise("import decimal\nf = abs", "assert f(-1) == 1")})
    (tmp_path / "submitted/s/ps1").mkdir(parents=True)
    return tmp_path


@pytest.mark.parametrize("assignment", ["foundations", "encoders", "networks", "project"])
def test_the_guess_is_right_for_the_course(tmp_path, assignment):
    (tmp_path / "source").symlink_to(REPO / "source")
    (tmp_path / "submitted/s" / assignment).mkdir(parents=True)
    with head_start(tmp_path, assignment, force=False) as started:
        assert started.needs == Needs.of_plan(plan.build(config.load(REPO), assignment))


@pytest.mark.parametrize("elsewhere", [False, True])
def test_servers_that_would_leave_a_folder_open_are_not_used(root, tmp_path_factory, elsewhere):
    course = config.load(root)
    source = plan.read(course, "ps1")
    private = [tmp_path_factory.mktemp("exchange")] * elsewhere
    with (
        head_start(root, "ps1", force=False) as started,
        Grader(course, private=private, started=started) as grader,
    ):
        [report] = grader.grade(source.plan, Job("s", source.model)).notebooks
        assert report.grades[0].score == 2
        assert os.path.exists(started.parent.address) != elsewhere


def test_nothing_is_started_for_a_rerun_or_a_broken_source(root):
    (root / "autograded/s/ps1").mkdir(parents=True)
    with head_start(root, "ps1", force=False) as started:
        assert started is None
    write_files(root / "source/ps1", {"lab.ipynb": b"{"})
    with head_start(root, "ps1", force=True) as started:
        assert started is None
