"""A small course that is open on the site, and students who hand in to it."""

import functools
import json
import shutil
from contextlib import contextmanager

from gl.assignment import config
from gl.gradebook import Gradebook, links, people
from gl.handin.client import pack
from gl.staff.handins import opening
from gl.web import app
from tests import support
from tests.support import answer, cell, graded, written
from tests.web.school import CONFIG, Browser

DEGREES = """@checks.exercise("degrees", points=4)
def test(t):
    t.example(nx.path_graph(2), expect=[1, 1])
    ### BEGIN HIDDEN TESTS
    def oracle(g):
        return [len(g[v]) for v in g]

    t.on_graphs(oracle)
    t.matches("a large star", oracle, [nx.star_graph(40)])
    t.matches("held out", oracle, [nx.path_graph(77)], secret=True)
    t.mistake("all ones", "Count every neighbour.", lambda g: [min(1, len(g[v])) for v in g])
    ### END HIDDEN TESTS"""
VALUE = """@checks.exercise("{}", points=1)
def test(t):
    t.form({})
    ### BEGIN HIDDEN TESTS
    t.equals("the value", {})
    ### END HIDDEN TESTS"""
PLAIN = """assert double(1) == 2
### BEGIN HIDDEN TESTS
assert double(8675309) == 17350618, "SECRET"
### END HIDDEN TESTS"""
RIGHT = {
    "degrees": "def degrees(g):\n    return [len(g[v]) for v in g]",
    "count": "count = 4321",
    "kind": 'kind = "tree"',
    "option": "option = 3",
    "double": "def double(x):\n    return 2 * x",
    "why": "Each edge has two ends.",
}
ALL_ONES = "def degrees(g):\n    return [min(1, len(g[v])) for v in g]"
STUDENTS = ("ada", "bo", "cy", "di")


def _solution(name):
    head, _, body = RIGHT[name].rpartition("\n")
    pad = " " * 4 * bool(head)
    text = f"{head}\n{pad}### BEGIN SOLUTION\n{body}\n{pad}### END SOLUTION"
    return answer(name, text.lstrip())


def _value(name, form, expected):
    return _solution(name), graded(f"{name}_test", VALUE.format(name, form, expected))


SOURCES = {
    "graphs": support.notebook(
        cell("import networkx as nx\nfrom gl import checks", grade_id="setup", locked=True),
        cell("List the degree of every node.", "markdown"),
        _solution("degrees"),
        graded("degrees_test", DEGREES, 4),
        *_value("count", '"a number", shape=()', 4321),
        *_value("kind", '"a word", one_of=["tree", "cycle"]', '"tree"'),
        *_value("option", '"1 to 4", accept=lambda n: n in (1, 2, 3, 4)', 3),
    ),
    "plain": support.notebook(
        cell("Double a number.", "markdown"),
        _solution("double"),
        graded("double_test", PLAIN, 2),
        cell("Why is the sum of degrees even?", "markdown"),
        written("why", "=== BEGIN SOLUTION ===\nThe model's words.\n=== END SOLUTION ===", 3),
    ),
}


@functools.cache
def _opened(base):
    course = config.load(support.make_course(base / "term", SOURCES, config=CONFIG))
    with Gradebook(course).writing() as db:
        people.save(db, [people.Student(name, email=f"{name}@example.org") for name in STUDENTS])
    opening.open_assignment(course, "ps1")
    return course.root


class Term:
    def __init__(self, tmp_path_factory):
        self.root = tmp_path_factory.mktemp("term") / "course"
        shutil.copytree(_opened(tmp_path_factory.getbasetemp()), self.root)
        self.course = config.load(self.root)
        self.book = Gradebook(self.course)
        self.app = app.create(self.course)
        self.app.testing = True
        self.office = self.app.extensions["glkit"].office

    def link(self, name, role="student"):
        with self.book.writing() as db:
            return links.issue(db, links.Person(role, name))

    def person(self, name, role="student"):
        return Browser(self, self.link(name, role))

    def notebook(self, name, **answers):
        nb = support.load(self.root / f"release/ps1/{name}.ipynb")
        own = {key: text for key, text in (RIGHT | answers).items() if f'"{key}"' in json.dumps(nb)}
        return json.dumps(support.fill(nb, **own)).encode()

    def call(self, student, path, data=None):
        headers = {"Authorization": f"Bearer {self.link(student)}", "Accept": "application/json"}
        method = "GET" if data is None else "POST"
        return self.app.test_client().open(path, method=method, data=data, headers=headers)

    def send(self, student, name="plain", query="", **answers):
        files = {f"{name}.ipynb": self.notebook(name, **answers)}
        return self.call(student, f"/hand-in?{query}", pack(files))

    def practise(self, student, name, **answers):
        """What practice says, by the name that each finding starts with."""
        taken = self.send(student, name, **answers).json
        assert self.office.coach.lanes.wait(300)
        feedback = self.call(student, taken["practice"]).json
        found = {f["text"].partition(":")[0]: f["text"] for f in feedback["findings"]}
        return found | {"note": feedback["note"]}

    def standing(self, student):
        assert self.office.backlog.lanes.wait(300)
        (standing,) = self.book.standings(self.office.plan("ps1"), student, members=True)
        return standing

    def submitted(self, student):
        folder = self.root / "submitted" / student / "ps1"
        return {path.name: path.read_bytes() for path in folder.glob("*")}

    @contextmanager
    def serving(self, *options):
        """The real command. Gives its process and its address."""
        with support.serving(self.root, *options) as (server, link):
            yield server, link.partition("/in/")[0]
