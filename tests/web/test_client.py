"""`gl.handin`'s client against the real server, which is also killed."""

import random
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from gl import handin
from gl.gradebook import schedule
from gl.handin import client
from gl.handin.link import Link, parse
from gl.intake import times
from gl.staff.handins import attempts
from tests import support
from tests.web.term import STUDENTS


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))


def test_the_link_is_asked_for_once_and_a_late_attempt_asks_first(
    term, tmp_path, monkeypatch, capsys
):
    notebook = tmp_path / "plain.ipynb"
    notebook.write_bytes(term.notebook("plain", double="from helper import double"))
    (tmp_path / "helper.py").write_text("def double(x):\n    return x + x")
    (tmp_path / "diary.py").write_text("private = True")
    with term.serving() as (_, address):
        typed = [f"{address}/in/{term.link('ada')}"]
        monkeypatch.setattr("getpass.getpass", lambda _: typed.pop())
        handin.submit(notebook)
        said = capsys.readouterr().out
        assert "Handed in ps1 for ada" in said
        assert "double_test: passes" in said
        assert "/in/" not in said
        assert sorted(term.submitted("ada")) == ["helper.py", "plain.ipynb", "timestamp.txt"]
        assert (tmp_path / "config/glkit/links.json").stat().st_mode & 0o077 == 0

        with term.book.writing() as db:
            schedule.set_deadline(db, "small", "ps1", times.now() - timedelta(days=1, hours=1))
        notebook.write_bytes(term.notebook("plain"))
        (term.root / "submitted/ada/ps1/timestamp.txt").write_text("2001-01-01 00:00:00 UTC")
        monkeypatch.setattr("builtins.input", lambda question: print(question) or "n")
        handin.submit(notebook)
        assert "costs 20% of your score" in capsys.readouterr().out
        assert len(attempts.listed(term.course, "ps1", ["ada"])) == 1
        command = ("-m", "gl.handin", "--submit", "-", notebook, "--late")
        assert "after the deadline" in support.run("python", *command, cwd=tmp_path).stdout


def test_a_link_does_not_travel_over_plain_http_to_another_machine():
    for site in ("http://course.example", "http://localhost.example", "http://localhost@a.example"):
        with pytest.raises(ValueError, match="plain HTTP"):
            parse(f"{site}/in/secret")
    assert parse(" https://course.example/gl/in/s-1\n") == Link("https://course.example/gl", "s-1")


def test_a_site_that_is_down_is_named_and_the_work_is_untouched(tmp_path, capsys):
    notebook = tmp_path / "a.ipynb"
    notebook.write_text("{}")
    with socket.socket() as silent:  # ours, and it does not listen
        silent.bind(("127.0.0.1", 0))
        assert not client.submit([notebook], f"http://127.0.0.1:{silent.getsockname()[1]}/in/s")
    assert "does not answer" in capsys.readouterr().out
    assert (list(tmp_path.iterdir()), notebook.read_text()) == ([notebook], "{}")


@pytest.mark.parametrize("kills", [2, pytest.param(12, marks=pytest.mark.slow)])
def test_no_acknowledged_attempt_is_lost_when_the_server_is_killed_in_a_rush(term, kills):
    secrets = {student: term.link(student) for student in STUDENTS}
    receipts = {student: {} for student in STUDENTS}  # the number of each acknowledged attempt
    numbers = {student: iter(range(attempts.MOST_A_DAY - 1)) for student in STUDENTS}
    rng = random.Random(kills)

    def rush(student, address, acknowledged):
        for number in numbers[student]:
            body = client.pack({"plain.ipynb": term.notebook("plain", why=f"Number {number}.")})
            try:
                taken = client.call(Link(address, secrets[student]), "/hand-in", body)
            except client.SendingError as problem:
                assert "does not answer" in str(problem)
                return
            receipts[student][taken["receipt"]] = number
            acknowledged.release()

    for _ in range(kills):
        acknowledged = threading.Semaphore(0)
        with ThreadPoolExecutor(len(STUDENTS)) as pool, term.serving() as (_, address):
            senders = [pool.submit(rush, student, address, acknowledged) for student in STUDENTS]
            for _ in range(rng.randint(4, 12)):
                assert acknowledged.acquire(timeout=120)
            time.sleep(rng.uniform(0, 0.1))
        for sender in senders:
            sender.result()

    term.office.resume()
    for student, own in receipts.items():
        kept = {a.receipt: a for a in attempts.listed(term.course, "ps1", [student])}
        for receipt, number in own.items():
            assert f"Number {number}.".encode() in kept[receipt].files["plain.ipynb"]
        if own:
            counting = term.submitted(student)["plain.ipynb"].decode()
            assert int(counting.partition("Number ")[2].partition(".")[0]) >= max(own.values())
            assert term.standing(student).score == 2


def test_a_verdict_arrives_while_a_later_exercise_is_still_running(term):
    slow = "import time\ntime.sleep(2)\ncount = 4321"
    address = term.send("ada", "graphs", count=slow).json["practice"]
    seen = set()
    for _ in range(6000):
        feedback = term.call("ada", address).json
        seen.add((len(feedback["findings"]), feedback["done"]))
        if feedback["done"]:
            break
        time.sleep(0.05)
    assert {(1, False), (4, True)} <= seen


def test_the_commands_serve_a_student_behind_a_proxy_that_keeps_a_prefix(term):
    url = "https://course.test/gl"
    listed = support.glkit("invite", "ada", "--url", url, cwd=term.root).stdout
    site = parse(listed.split(",")[-1])
    assert site.site == url
    support.glkit("open", "ps1", "--practice", "1", cwd=term.root)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    behind = Link(f"http://127.0.0.1:{port}/gl", site.secret)
    work = client.pack({"plain.ipynb": term.notebook("plain")})
    with term.serving("--url", url, "--port", str(port)) as (_, address):
        assert address == url
        assert "done" in client.call(behind, client.call(behind, "/hand-in", work)["practice"])
        support.glkit("open", "ps1", "--close", cwd=term.root)
        with pytest.raises(client.SendingError, match="closed"):
            client.call(behind, "/hand-in", work)
