"""Small real courses for tests, and the real command to run in them."""

import copy
import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

REPO = Path(__file__).parent.parent
BIN = Path(sys.executable).parent


def cell(source, cell_type="code", grade_id=None, tags=(), **nbgrader):
    made = {"cell_type": cell_type, "metadata": {}, "source": source}
    if cell_type == "code":
        made |= {"outputs": [], "execution_count": None}
    if tags:
        made["metadata"]["tags"] = list(tags)
    if grade_id:
        flags = {"grade": False, "solution": False, "locked": False, "task": False}
        made["id"] = grade_id
        made["metadata"]["nbgrader"] = (
            flags | nbgrader | {"grade_id": grade_id, "schema_version": 3}
        )
    return made


def answer(grade_id, source):
    return cell(source, grade_id=grade_id, solution=True)


def graded(grade_id, source, points=1):
    return cell(source, grade_id=grade_id, grade=True, locked=True, points=points)


def written(grade_id, source, points=1):
    return cell(source, "markdown", grade_id, grade=True, solution=True, points=points)


def notebook(*cells):
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    cells = [{"id": f"cell-{i}"} | copy.deepcopy(c) for i, c in enumerate(cells)]
    return {"cells": cells, "metadata": {"kernelspec": kernel}, "nbformat": 4, "nbformat_minor": 5}


def save(path, nb):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(nb, indent=1), encoding="utf-8")
    return path


def load(path):
    return json.loads(path.read_text(encoding="utf-8"))


def fill(nb, **answers):
    """A copy of `nb` with these texts in the cells of these grade ids."""
    nb = copy.deepcopy(nb)
    by_id = {c["metadata"].get("nbgrader", {}).get("grade_id"): c for c in nb["cells"]}
    for grade_id, source in answers.items():
        by_id[grade_id]["source"] = source
    return nb


def make_course(root, notebooks, assignment="ps1", config=""):
    """A course with a bare config, plus `config`, and `notebooks` by name as its source."""
    root.mkdir(parents=True, exist_ok=True)
    (root / "nbgrader_config.py").write_text(f"c = get_config()\n{config}\n")
    for name, nb in notebooks.items():
        save(root / "source" / assignment / f"{name}.ipynb", nb)
    return root


def run(program, *args, cwd, expect=0):
    """Run a program of this environment. `expect=None` accepts any exit status."""
    done = subprocess.run(
        [BIN / program, *map(str, args)], cwd=cwd, capture_output=True, text=True, timeout=600
    )
    assert expect in (None, done.returncode), f"{done.returncode}\n{done.stdout}\n{done.stderr}"
    return done


def glkit(*args, cwd, expect=0):
    return run("glkit", *args, cwd=cwd, expect=expect)


def grade_jobs(course, plan, jobs):
    """The reports of a Grader that is started for these jobs."""
    from gl.grading.grader import Grader

    with Grader(course, processes=1) as grader:
        return list(grader.grade_all(plan, jobs))


def names_in(notebook, lessons=()):
    """Run the setup and model answers of source/`notebook`.ipynb here, with these lesson cells."""
    names = {}
    for c in load(REPO / "source" / f"{notebook}.ipynb")["cells"]:
        skipped = "lesson" in c["metadata"].get("tags", ()) and c["id"] not in lessons
        is_test = c["metadata"].get("nbgrader", {}).get("grade")
        if c["cell_type"] == "code" and not skipped and not is_test:
            exec("".join(c["source"]), names)
    return names


def points_in(assignment):
    """The points of each question of a source assignment, by cell type: code is automatic."""
    points = {"code": [], "markdown": []}
    for path in (REPO / "source" / assignment).glob("*.ipynb"):
        for c in load(path)["cells"]:
            if c["metadata"].get("nbgrader", {}).get("grade"):
                points[c["cell_type"]].append(c["metadata"]["nbgrader"]["points"])
    return points


@contextmanager
def serving(root, *options):
    """`glkit serve`. Gives its process and the sign-in link that it prints."""
    command = [BIN / "glkit", "serve", "--port", "0", *options]
    with subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server, server.stdout.readline().split()[-1]
        finally:
            server.kill()
