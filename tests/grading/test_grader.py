"""The Grader's contract: several plans, several threads, and processes that die."""

import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from gl.assignment import config, plan
from gl.grading.grader import Grader
from gl.intake.records import Job
from tests.grading.classroom import solved
from tests.support import answer, fill, graded, make_course, notebook

READS_BESIDE = """from gl import checks

@checks.exercise("f", points=2)
def test(t):
    import oracles
    t.example(1, expect=2)
    t.matches("listed", oracles.double, [int(line) for line in open("cases.txt")])"""
DOUBLE = "def f(x): return 2 * x"
SOURCES = {
    "plain": notebook(answer("f", solved(DOUBLE)), graded("f_test", "assert f(2) == 4")),
    "judged": notebook(answer("f", solved(DOUBLE)), graded("f_test", READS_BESIDE, 2)),
}


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    root = tmp_path_factory.mktemp("course")
    for name, source in SOURCES.items():
        make_course(root, {"nb": source}, name)
    (root / "source/judged/oracles.py").write_text("def double(n):\n    return n + n\n")
    (root / "source/judged/cases.txt").write_text("3\n7\n")
    return config.load(root)


@pytest.fixture(scope="module")
def grader(course):
    with Grader(course, processes=1) as started:
        yield started


def job(assignment, code=DOUBLE, student="s"):
    return Job(student, {"nb.ipynb": json.dumps(fill(SOURCES[assignment], f=code)).encode()})


def score(report):
    [notebook] = report.notebooks
    return notebook.grades[0].score if notebook.grades else notebook.reason


def test_threads_share_it_across_assignments_and_the_process_is_left_alone(course, grader):
    def process():
        return os.getcwd(), dict(os.environ), sys.modules["__main__"], list(sys.path)

    def grade(case):
        return score(grader.grade(plans[case[0]], job(*case))), process()

    plans, before = {name: plan.build(course, name) for name in SOURCES}, process()
    codes = {"right": DOUBLE, "wrong": "def f(x): return 2"}
    cases = [(name, code, f"{kind}-{name}") for name in SOURCES for kind, code in codes.items()]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(grade, cases)) == [(points, before) for points in (1, 0, 2, 0)]


def test_one_students_slow_jobs_hold_up_nobody_else_and_end_with_the_grader(course):
    plain = plan.build(course, "plain")
    slow = job("plain", "import time; time.sleep(25)", "slow")
    before = set(psutil.Process().children(recursive=True))
    with ThreadPoolExecutor(6) as threads, Grader(course, processes=1) as grader:
        grader.grade(plain, job("plain"))
        waiting = [threads.submit(grader.grade, plain, slow) for _ in range(6)]
        time.sleep(0.2)
        assert score(grader.grade(plain, job("plain"))) == 1
        assert not any(future.done() for future in waiting)
        started = set(psutil.Process().children(recursive=True)) - before
    _, alive = psutil.wait_procs(started, timeout=10)
    assert [process for process in alive if process.status() != "zombie"] == []


def test_a_killed_worker_costs_nobody_a_grade(course, grader):
    plain = plan.build(course, "plain")
    reports = grader.grade_all(plain, (job("plain", student=f"s{i}") for i in range(8)))
    found = [next(reports)]
    for worker in [w for server in _servers() for w in server.children()]:
        worker.kill()
    assert {r.student: score(r) for r in [*found, *reports]} == {f"s{i}": 1 for i in range(8)}


def test_after_its_processes_have_died_it_starts_new_ones(course, grader):
    plain = plan.build(course, "plain")
    grader.grade(plain, job("plain"))
    for server in _servers():
        os.killpg(server.pid, 9)
        server.wait()
    assert score(grader.grade(plain, job("plain"))) == 1


def _servers():
    ours = psutil.Process().children()
    return [child for child in ours if "gl.grading.worker" in " ".join(child.cmdline())]
