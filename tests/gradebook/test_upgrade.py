"""A course that glkit 0.1.0 graded, marked and extended opens whole.

course-0.1.0.json.gz holds its files, its gradebook as SQL, and the export that 0.1.0 gave.
Each synthetic student is named after what happened to them.
"""

import csv
import gzip
import json
import os
import signal
import sqlite3
from contextlib import closing
from itertools import count
from pathlib import Path

import pytest
import sqlalchemy as sql

from gl.errors import Refusal
from gl.feedback import batch as feedback
from gl.files import write_files
from gl.gradebook import Gradebook
from gl.staff import export
from tests import support
from tests.grading.classroom import MARKING, RIGHT, Room

SAVED = json.loads(gzip.decompress(Path(__file__).with_name("course-0.1.0.json.gz").read_bytes()))


def old_course(root):
    write_files(root, {name: text.encode() for name, text in SAVED["files"].items()})
    with closing(sqlite3.connect(root / "gradebook.db")) as db:
        db.executescript("\n".join(SAVED["gradebook"]))
    return Room(root)


@pytest.fixture
def room(tmp_path):
    return old_course(tmp_path)


def rows(table):
    return list(csv.DictReader(table.splitlines()))


def assert_as_exported(room):
    standings = Gradebook(room.course).standings(room.plan)
    assert rows(export.table(standings)) == rows(SAVED["export"])


def test_reading_gives_the_old_export_and_writes_nothing(room):
    before = (room.root / "gradebook.db").read_bytes()
    assert_as_exported(room)
    assert room.held("held")[:2] == (2, 0.5)
    assert room.notebooks("marked")["first"].answers == RIGHT
    assert (room.root / "gradebook.db").read_bytes() == before


def test_a_regrade_moves_nothing_and_feedback_needs_none(room):
    feedback.write(room.course, "ps1")
    page = (room.root / "feedback/overridden/ps1/first.html").read_text()
    assert "Say why." in page and "It is a sum." in page and "AssertionError" in page
    assert "86421" not in page
    assert room.grade().moved == {}
    assert_as_exported(room)
    assert room.marking("marked") == room.marking("resolved") == MARKING
    assert room.marking("held") == (None, None, "Say why.", True)


def test_a_resubmission_holds_only_the_marks_on_what_it_changes(room):
    for student, changes in {
        "marked": {"double": "double = lambda x: 2 * x"},
        "late": {"why": "No."},
    }.items():
        path = room.submitted(student) / "first.ipynb"
        support.save(path, support.fill(support.load(path), **changes))
    room.hand_in("put-away", RIGHT | {"why": "Second thoughts."})
    room.grade("marked", "late", "put-away")
    assert room.result("marked") == ("graded", 5.5)
    assert room.held("late").answer.text == RIGHT["why"]
    assert room.result("put-away") == ("needs-marking", 3)
    assert room.held("put-away")[:2] == (2, 0.5)


@pytest.mark.parametrize("name", ["first.ipynb", "data.csv"])
def test_a_test_or_its_data_that_changed_since_is_noticed(room, name):
    path = room.root / "source/ps1" / name
    path.write_text(path.read_text().replace("172842", "172843").replace("1,2", "1,3"))
    assert room.result("marked") == ("needs-attention", 5.5)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_an_upgrade_killed_at_any_change_loses_nothing(room):
    def dump():
        with closing(sqlite3.connect(room.root / "gradebook.db")) as db:
            return tuple(db.iterdump())

    def die_at(number):
        changes = count()

        def before(connection, cursor, statement, *_):
            if not statement.startswith(("PRAGMA", "SELECT")) and next(changes) == number:
                os.kill(os.getpid(), signal.SIGKILL)

        sql.event.listen(sql.Engine, "before_cursor_execute", before)

    before, book = dump(), Gradebook(room.course)
    states = set()
    for number in range(100):
        if (child := os.fork()) == 0:
            try:
                die_at(number)
                with book.writing():
                    pass
            finally:
                os._exit(0)
        if os.waitpid(child, 0)[1] == 0:
            break
        states.add(dump())
    assert 5 < number < 99
    assert before in states and states <= {before, dump()} and dump() != before
    assert_as_exported(room)


def test_an_older_nbgraders_gradebook_is_left_for_its_own_upgrade(room):
    with closing(sqlite3.connect(room.root / "gradebook.db")) as db:
        db.execute("ALTER TABLE student DROP COLUMN lms_user_id")
    before = (room.root / "gradebook.db").read_bytes()
    for use in (Gradebook(room.course).standings, Gradebook(room.course).sync):
        with pytest.raises(Refusal, match="run `nbgrader db upgrade`"):
            use(room.plan)
    assert (room.root / "gradebook.db").read_bytes() == before
