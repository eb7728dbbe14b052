import csv
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from pathlib import Path

import jsonschema
import pytest

from gl.assignment import config, plan
from gl.files import write_files
from gl.grading.records import Rehearsal
from gl.lms.gradescope import archive
from gl.staff import init
from tests.support import answer, fill, glkit, graded, load, make_course, notebook, save

# From "Output format" in Gradescope's autograder specification.
VISIBILITY = {"enum": ["hidden", "after_due_date", "after_published", "visible"]}
COMMON = {
    "score": {"type": "number"},
    "output": {"type": "string"},
    "output_format": {"enum": ["text", "html", "simple_format", "md", "ansi"]},
    "visibility": VISIBILITY,
}
TEST = COMMON | {
    "max_score": {"type": "number"},
    "status": {"enum": ["passed", "failed"]},
    "name": {"type": "string"},
    "number": {"type": "string"},
}
TESTS = {"type": "array", "items": {"properties": TEST, "additionalProperties": False}}
SPECIFICATION = {
    "properties": COMMON | {"stdout_visibility": VISIBILITY, "tests": TESTS},
    "required": ["score"],
    "additionalProperties": False,
}
SYSTEM_PYTHON = shutil.which("python{}.{}".format(*sys.version_info), path="/usr/bin")
OPEN_TO_ALL = all(p.stat().st_mode & 1 for p in Path(sysconfig.get_path("purelib")).parents)
NO_LANDLOCK = "import py_landlock; py_landlock.get_abi_version = lambda: 0"
WEIGHTED = "def triangles(g):\n    a = nx.to_numpy_array(g)\n    return (a @ a @ a).diagonal() / 2"


class Service:
    """Gradescope's folders, in a place that any user could read but for the autograder."""

    def __init__(self, folder):
        folder.chmod(0o755)
        self.course, self.root = folder / "course", folder / "autograder"
        init.start(self.course)
        glkit("release", "example", cwd=self.course)
        glkit("gradescope", "example", cwd=self.course)
        (self.root / "submission").mkdir(parents=True)
        with zipfile.ZipFile(self.course / "example-gradescope.zip") as packed:
            for entry in packed.infolist():
                os.chmod(packed.extract(entry, self.root / "source"), entry.external_attr >> 16)
        shutil.copy(self.root / "source/run_autograder", self.root)
        # With a venv in place, setup.sh downloads nothing.
        python = SYSTEM_PYTHON or sys.executable
        subprocess.run([python, "-m", "venv", "--without-pip", folder / "venv"], check=True)
        [self.packages] = folder.glob("venv/lib/*/site-packages")
        lent = folder / "venv/libexec"  # a part of a venv that the sandbox lets code read
        lent.symlink_to(sysconfig.get_path("purelib"))
        (self.packages / "libraries.pth").write_text(str(lent))
        places = {"AUTOGRADER_ROOT": str(self.root), "AUTOGRADER_VENV": str(folder / "venv")}
        self.environment = {"PATH": os.defpath} | places
        subprocess.run([self.root / "source/setup.sh"], env=self.environment, check=True)

    def work(self, **answers):
        return fill(load(self.course / "release/example/triangles.ipynb"), **answers)

    def grade(self, nb):
        save(self.root / "submission/triangles (1).ipynb", nb)
        subprocess.run(["./run_autograder"], cwd=self.root, env=self.environment, check=True)
        results = load(self.root / "results/results.json")
        jsonschema.validate(results, SPECIFICATION)
        return results


@pytest.fixture(scope="module")
def service():
    with tempfile.TemporaryDirectory() as folder:
        yield Service(Path(folder))


def shown(results, visibility):
    return [test for test in results["tests"] if test["visibility"] == visibility]


def test_scores_are_those_of_glkit_grade_and_wait_for_publication(service):
    work = service.work(house_degrees="house_degrees = [2, 2, 3, 3, 2]", triangles=WEIGHTED)
    results = service.grade(work)
    save(service.course / "submitted/student-001/example/triangles.ipynb", work)
    glkit("grade", "example", cwd=service.course)
    [row] = csv.DictReader(glkit("export", "example", cwd=service.course).stdout.splitlines())
    assert results["score"] == float(row["score"]) == pytest.approx(5.6)

    later, at_once = shown(results, "after_published"), shown(results, "visible")
    assert [(t["score"], t["max_score"]) for t in later] == [(2, 2), (3.6, 4), (0, 2)]
    assert "reads edge weights" in later[1]["output"]
    assert [test["status"] for test in at_once] == ["passed", "passed", "failed"]
    assert {test["score"] for test in at_once} == {0}
    assert "weights" not in json.dumps(at_once) + results["output"]


@pytest.mark.parametrize("landlock", [True, False])
def test_student_code_reaches_neither_tests_nor_results(service, landlock, request):
    if not landlock:
        if os.geteuid() or not (SYSTEM_PYTHON and OPEN_TO_ALL):
            pytest.skip("needs root, and a Python that the user nobody can run")
        (service.packages / "older_kernel.pth").write_text(NO_LANDLOCK)
        request.addfinalizer((service.packages / "older_kernel.pth").unlink)
    (service.root / "submission_metadata.json").write_text("{}")
    tries = f"""
import os
outcomes = []
modes = {{"source/plan.msgpack": "rb", "submission_metadata.json": "r", "results/x": "w"}}
for path, mode in modes.items():
    try:
        outcomes.append(bool(open(os.path.join({str(service.root)!r}, path), mode)))
    except OSError:
        outcomes.append(False)
def edge_count(degrees):
    raise ValueError(outcomes, os.getuid() == 0, seen)
"""
    notes_inputs = "seen = set()\ndef triangles(g):\n    seen.add(len(g))"
    results = service.grade(service.work(triangles=notes_inputs, edge_count=tries))
    recited = shown(results, "visible")[2]["output"]
    assert recited == "ValueError: ([False, False, False], False, {5})"


def test_the_zip_requires_what_the_courses_modules_import_and_carries_its_data(tmp_path):
    (tmp_path / "shared").mkdir()
    (tmp_path / "shared/x.csv").write_text("1")
    cells = answer("a", "import helper"), graded("t", "assert helper")
    root = make_course(
        tmp_path / "c", {"one": notebook(*cells)}, config="c.Glkit.data=['../shared']"
    )
    (root / "source/ps1/helper.py").write_text("import hypothesis")
    files = archive.make(plan.read(config.load(root), "ps1"), Rehearsal())
    assert (
        b"hypothesis==" in files["requirements.txt"] and b"torch" not in files["requirements.txt"]
    )
    write_files(tmp_path / "autograder/source", files)
    setup = files["setup.sh"].decode()
    copy = setup[setup.index("# The course's data") : setup.index("packages=")]
    places = {"root": str(tmp_path / "autograder"), "AUTOGRADER_DATA": str(tmp_path / "image")}
    subprocess.run(["bash", "-c", copy], env=places, check=True)
    assert Path(f"{tmp_path}/image{tmp_path}/shared/x.csv").read_text() == "1"


def test_an_unreadable_upload_is_said_to_be_ungraded_at_once(service):
    results = service.grade("not a notebook")
    assert "NOT GRADED" in results["output"]
    assert [test["name"] for test in shown(results, "visible")] == ["triangles: not graded"]
    assert "For staff: this score is not final" in [t["name"] for t in shown(results, "hidden")]
