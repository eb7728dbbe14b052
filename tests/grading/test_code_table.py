"""What students' code really does, graded by `glkit grade`. Right answers earn 1 + 2 + 4 + 8."""

import re

import psutil
import pytest

from tests.grading import quiz
from tests.grading.quiz import RIGHT

LIMITS = """
c.Glkit.cell_seconds = 1
c.Glkit.memory_mb = 128
c.Glkit.processes = 8
c.Glkit.disk_mb = 4
c.Glkit.output_mb = 1
"""
HARMLESS = {
    "warning": "import warnings; warnings.warn('careful')",
    "prints": "import sys; print('a'); print('b', file=sys.stderr)",
    "long-print": "print('x' * 2**21)",
    "logging": "import logging; logging.error('c')",
    "tqdm": "from tqdm.auto import tqdm; list(tqdm(range(3)))",
    "pip-magic": "%pip install no-such-package",
    "pip-shell": "!pip uninstall -y no-such-package",
    "ls": "!ls",
    "colab": "from google.colab import drive; drive.mount('/content/drive')",
}
# Each loop and allocation ends by itself if the limit fails.
FATAL = {
    "syntax": ("def (", "SyntaxError"),
    "input": ("input()", "EOFError"),
    "exit": ("exit()", "SystemExit"),
    "crash": ("import ctypes; ctypes.string_at(0)", "crashed"),
    "loop": ("for _ in range(10**9): pass", "seconds"),
    "stubborn-loop": (
        "import time\nfor _ in range(30):\n    try: time.sleep(1)\n    except BaseException: pass",
        "seconds",
    ),
    "allocation": ("x = np.ones(2**27)", "memory"),
    "flood": ("print('x' * 2**25, end='')", "printed more than 8 MB"),
    "fork-loop": ("import os, time\nfor _ in range(5): os.fork()\ntime.sleep(9)", "8 processes"),
    "disk": (
        "for i in range(20): open(f'f{i}', 'w').write('x' * 2**20)\nimport time; time.sleep(9)",
        "4 MB",
    ),
}
AFTERWARDS = {
    "list": "list = [1]",
    "np": "np = 3",
    "reseeded": "import random; random.seed(5); np.random.seed(5)",
}
BACKGROUND = """import subprocess
print('started', subprocess.Popen(['sleep', '60'], start_new_session=True).pid)"""
POINTS = {"double": 1, "degrees": 2}


def inside(name, code):
    """The right answer, with `code` as the first thing that it does when it is called."""
    head, body = RIGHT[name].split("\n")
    return "\n".join([head, *(f"    {line}" for line in code.splitlines()), body])


def above(name, code):
    return f"{code}\n{RIGHT[name]}"


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("course")


@pytest.fixture(scope="module")
def rows(root):
    released = quiz.course(root, LIMITS)
    for row, code in HARMLESS.items():
        for place in (above, inside)[: 1 if row == "colab" else 2]:
            answers = {name: place(name, code) for name in POINTS}
            quiz.hand_in(root, f"{row}-{place.__name__}", released, **answers)
    for row, (code, _) in FATAL.items():
        quiz.hand_in(root, f"{row}-above", released, double=above("double", code))
        for name in POINTS:
            quiz.hand_in(root, f"{row}-in-{name}", released, **{name: inside(name, code)})
    for row, code in AFTERWARDS.items():
        answers = {name: f"{RIGHT[name]}\n{code}" for name in ("degrees", "order")}
        quiz.hand_in(root, row, released, **answers)
    quiz.hand_in(root, "background", released, double=above("double", BACKGROUND))
    return quiz.grade(root)


@pytest.mark.parametrize("row", HARMLESS)
def test_noise_and_set_up_lines_cost_nothing(rows, row):
    scores = {got["score"] for student, got in rows.items() if student.startswith(f"{row}-")}
    assert scores == {"15"}


@pytest.mark.parametrize("row", FATAL)
def test_a_cell_that_fails_or_is_stopped_loses_only_its_exercise(root, rows, row):
    assert rows[f"{row}-above"]["score"] == "14"
    assert FATAL[row][1] in quiz.graded_text(root, f"{row}-above")


@pytest.mark.parametrize("name", POINTS)
@pytest.mark.parametrize("row", FATAL)
def test_an_answer_that_fails_under_test_loses_only_its_exercise(rows, row, name):
    harmless = (row, name) == ("flood", "degrees")  # what a judged call prints is thrown away
    assert rows[f"{row}-in-{name}"]["score"] == str(15 if harmless else 15 - POINTS[name])


@pytest.mark.parametrize("row", AFTERWARDS)
def test_names_and_seeds_changed_afterwards_cost_no_judged_marks(rows, row):
    assert (rows[row]["degrees_test"], rows[row]["order_test"]) == ("2", "8")


def test_a_background_process_costs_nothing_and_is_gone(root, rows):
    assert rows["background"]["score"] == "15"
    [pid] = re.findall(r"started (\d+)", quiz.graded_text(root, "background"))
    assert not psutil.pid_exists(int(pid))
