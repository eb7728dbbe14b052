"""A graded class with every kind of question that is marked by hand, and people to mark it."""

import base64
import functools
import json
import shutil

from bs4 import BeautifulSoup

from gl.assignment import config, plan
from gl.gradebook import Gradebook, links, people
from gl.gradebook.marks import QuestionMarks
from gl.staff import batch
from gl.web import app
from tests import support
from tests.support import answer, cell, graded, written

CONFIG = """
from gl.nbgrader_defaults import set_defaults
set_defaults(c, __file__)
c.CourseDirectory.course_id = "small"
c.Deadlines.percent_per_day = 10
"""
SCHEME = """=== BEGIN MARK SCHEME ===
- 1 point: each edge has two ends.
- 2 points: so the sum is $2m$, which is even.

Be generous with wording.
=== END MARK SCHEME ==="""
DOUBLE = "def double(x):\n    ### BEGIN SOLUTION\n    return 2 * x\n    ### END SOLUTION"
TABLE = "### BEGIN SOLUTION\nprint('model table')\n### END SOLUTION"
SOURCE = support.notebook(
    answer("double", DOUBLE),
    graded("double_test", "assert double(2) == 4", 2),
    cell("## Parity\nWhy is $\\sum_v d_v$ even?", "markdown"),
    written("why", "=== BEGIN SOLUTION ===\nThe model's words.\n=== END SOLUTION ===", 3),
    cell(SCHEME, "markdown", "why_rubric", locked=True),
    cell("Print a table.", "markdown"),
    cell(TABLE, grade_id="table", grade=True, solution=True, points=1),
    cell("Keep the notebook tidy.", "markdown", "tidy", task=True, locked=True, points=1),
)
DOT = '<svg xmlns="http://www.w3.org/2000/svg" width="40" height="40"><circle r="30"/></svg>'
HOSTILE = '<script>document.title = "ran"</script><img src=x onerror="document.title=`ran`">Hello'
DISTINCT = [f"s{number:02}" for number in range(17)]
WHY = {name: f"Answer {n}: the sum is $2m + {n}$." for n, name in enumerate(DISTINCT)} | {
    "twin-a": "Because of handshakes.",
    "twin-b": "Because of handshakes.  \n",
    "drawer": "![my proof](proof.svg)",
    "007": HOSTILE,
}
BASE = "/assignments/ps1"


def hand_in(root, student, **answers):
    answers = {"double": "def double(x):\n    return x + x", "table": "print(6 * 7)"} | answers
    nb = support.fill(support.load(root / "release/ps1/p1.ipynb"), **answers)
    return support.save(root / "submitted" / student / "ps1/p1.ipynb", nb)


@functools.cache
def _graded(base):
    root = support.make_course(base / "school", {"p1": SOURCE}, config=CONFIG)
    support.glkit("release", "ps1", cwd=root)
    for student, why in WHY.items():
        hand_in(root, student, why=why)
    hand_in(root, "blank")
    (root / "submitted/drawer/ps1/proof.svg").write_text(DOT)
    (root / "submitted/s00/ps1/timestamp.txt").write_text("2026-03-02 12:00:00.000000 UTC")
    (root / "submitted/s00/ps1/submission_secret.txt").write_text("from the exchange")
    course = config.load(root)
    roster = [people.Student(s, "Synthetic", s, section="AB"[s in DISTINCT[:3]]) for s in WHY]
    with Gradebook(course).writing() as db:
        people.save(db, roster)
    batch.grade(course, "ps1", processes=1)
    return root


class School:
    """A fresh copy of the class, which is graded only once in a run of the tests."""

    def __init__(self, tmp_path_factory):
        self.root = tmp_path_factory.mktemp("school") / "course"
        shutil.copytree(_graded(tmp_path_factory.getbasetemp()), self.root)
        self.course = config.load(self.root)
        self.book = Gradebook(self.course)
        self.app = app.create(self.course)
        self.app.testing = True

    @property
    def plan(self):
        return plan.build(self.course, "ps1")

    def link(self, name, role="marker"):
        with self.book.writing() as db:
            return links.issue(db, links.Person(role, name))

    def person(self, name, role="marker"):
        return Browser(self, self.link(name, role))

    def marked(self, student, grade_id="why"):
        (question,) = (q for q in self.plan.questions if q.grade_id == grade_id)
        with self.book.reading() as db:
            return QuestionMarks(db, "ps1", question).of(student)

    def score(self, student, grade_id="why"):
        """As nbgrader itself reads it."""
        with self.book.nbgrader_api() as gradebook:
            return gradebook.find_grade(grade_id, "p1", "ps1", student).manual_score

    def in_formgrader(self, student, score):
        with self.book.nbgrader_api() as gradebook:
            grade = gradebook.find_grade("why", "p1", "ps1", student)
            grade.manual_score, grade.needs_manual_grade = score, False
            gradebook.db.commit()

    def resubmit(self, student, **answers):
        hand_in(self.root, student, **answers)
        batch.grade(self.course, "ps1", students=[student], processes=1)

    def feedback(self, student):
        return soup((self.root / "feedback" / student / "ps1/p1.html").read_text(encoding="utf-8"))

    def serving(self):
        return support.serving(self.root)


def soup(html):
    return BeautifulSoup(html, "html.parser")


def picture(page):
    return base64.b64decode(page.img["src"].partition(",")[2]).decode()


class Browser:
    """Sends what the pages and the desk's script send."""

    def __init__(self, school, secret):
        self.school, self.client = school, school.app.test_client()
        home = self.client.get(f"/in/{secret}", follow_redirects=True)
        self.token = soup(home.text).find(attrs={"name": "token"})["value"]

    def get(self, path):
        response = self.client.get(path)
        assert response.status_code == 200, response.text
        return soup(response.text)

    def submit(self, page, button, **fields):
        """Press a button of a form, and give the page that follows."""
        pressed = next(b for b in page.select("form button") if b.text.strip() == button)
        form = pressed.find_parent("form")
        hidden = {i["name"]: i.get("value", "") for i in form.select("input[type=hidden]")}
        response = self.client.post(form["action"], data=hidden | fields, follow_redirects=True)
        assert response.status_code == 200, response.text
        return soup(response.text)

    def finish_job(self):
        assert self.school.app.extensions["glkit"].jobs.latest.finished.wait(300)
        return self.get("/job").pre.text

    def send(self, verb, body, question="why", query=""):
        address = f"{BASE}/{verb}/p1/{question}{query}"
        return self.client.post(address, json=body, headers={"X-Form-Token": self.token})

    def open(self, student, question="why"):
        handle = self.school.marked(student, question).handle
        return Desk(self, self.send("open", {"to": "same", "handle": handle}, question), question)

    def next(self, query=""):
        response = self.send("open", {}, query=query)
        return None if "leave" in response.json else Desk(self, response, "why")


class Desk:
    def __init__(self, browser, response, question):
        assert response.status_code == 200, response.json
        self.browser, self.question = browser, question
        self.page = soup(response.json["html"])
        self.state = json.loads(self.page.find(id="answer")["data-state"])

    def save(self, *numbers, **fields):
        items = [self.state["rubric"][number - 1]["id"] for number in numbers]
        seen = {name: self.state[name] for name in ("handle", "digest", "version")}
        response = self.browser.send("save", seen | {"items": items} | fields, self.question)
        self.state["version"] = response.json.get("version", self.state["version"])
        return response

    def item(self, number, **fields):
        seen = self.state["rubric"][number - 1] if number else None
        body = {"handle": self.state["handle"], "seen": seen} | fields
        return self.browser.send("rubric", body, self.question)

    def undo(self):
        return self.browser.send("undo", {"handle": self.state["handle"]}, self.question)
