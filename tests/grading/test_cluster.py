"""A real Dask scheduler and worker processes on loopback."""

import json
import os
import shutil
import subprocess
import time
from contextlib import ExitStack, contextmanager

import psutil
import pytest

from gl.assignment import config, plan
from gl.grading.grader import Grader
from gl.handin import client
from gl.intake import submitted
from gl.staff import init, synthetic
from tests.support import BIN, REPO, glkit, grade_jobs
from tests.web.term import Term


@contextmanager
def dask(folder, *arguments, **environment):
    folder.mkdir()
    command = [BIN / "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
    command += ["--dashboard-address", "127.0.0.1:0"]
    with open(folder / "log", "w") as log:
        env = os.environ | environment
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log, env=env)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def worker(folder, address, **environment):
    return dask(folder, "worker", address, "--nthreads", "1", "--no-nanny", **environment)


@pytest.fixture
def scheduler(tmp_path):
    found = tmp_path / "scheduler.json"
    with dask(tmp_path / "scheduler", "scheduler", "--port", "0", "--scheduler-file", found):
        for _ in range(600):
            if found.exists() and found.read_text().endswith("}"):
                break
            time.sleep(0.1)
        yield json.loads(found.read_text())["address"]


@pytest.fixture
def course(tmp_path):
    init.start(tmp_path / "course")
    loaded = config.load(tmp_path / "course")
    synthetic.make_class(loaded, init.EXAMPLE, 24, mistakes=0.5)
    return loaded


@pytest.mark.slow
def test_grades_equal_the_local_ones_also_when_a_worker_is_killed(tmp_path, scheduler, course):
    the_plan = plan.build(course, init.EXAMPLE)
    students = submitted.students(course, init.EXAMPLE)
    jobs = [submitted.read(course, the_plan, student).job for student in students]

    def grades(reports):
        return {report.student: report.notebooks[0].grades for report in reports}

    local = grades(grade_jobs(course, the_plan, jobs))
    assert len({sum(g.score or 0 for g in found) for found in local.values()}) > 2
    with ExitStack() as running:
        first = running.enter_context(worker(tmp_path / "first", scheduler))
        grader = running.enter_context(Grader(course, scheduler=scheduler))
        reports = grader.grade_all(the_plan, jobs)
        early = [next(reports) for _ in range(5)]
        running.enter_context(worker(tmp_path / "second", scheduler))
        first.kill()
        assert grades([*early, *reports]) == local

        glkit("grade", init.EXAMPLE, "--scheduler", scheduler, cwd=course.root)
    remote = glkit("export", init.EXAMPLE, cwd=course.root).stdout
    glkit("grade", init.EXAMPLE, "--force", cwd=course.root)
    assert glkit("export", init.EXAMPLE, cwd=course.root).stdout == remote


def test_a_worker_with_other_code_is_refused(tmp_path, scheduler, course):
    shutil.copytree(REPO / "gl", tmp_path / "other" / "gl")
    (tmp_path / "other" / "gl" / "newer.py").write_text("")
    with worker(tmp_path / "worker", scheduler, PYTHONPATH=str(tmp_path / "other")):
        done = glkit("grade", init.EXAMPLE, "--scheduler", scheduler, cwd=course.root, expect=2)
    assert "has glkit" in done.stderr
    assert not (course.root / "autograded" / "student-001").exists()


@pytest.mark.slow
def test_the_site_gives_verdicts_from_a_cluster(tmp_path_factory, tmp_path, scheduler, capsys):
    term = Term(tmp_path_factory)
    (notebook := tmp_path / "plain.ipynb").write_bytes(term.notebook("plain"))
    with (
        pytest.MonkeyPatch.context() as patch,
        worker(tmp_path / "worker", scheduler),
        term.serving("--scheduler", scheduler) as (server, address),
    ):
        patch.setenv("XDG_CONFIG_HOME", str(tmp_path))
        assert client.submit([notebook], f"{address}/in/{term.link('ada')}")
        assert psutil.Process(server.pid).children() == []
    assert "double_test: passes" in capsys.readouterr().out
