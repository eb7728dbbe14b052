import re

import pytest

from gl.staff.handins import opening
from tests.web.term import ALL_ONES, Term

SPY = """seen = []
def degrees(g):
    seen.append(len(g))
    if len(g) > 2 and {}:
        raise ValueError(f"saw {{max(seen)}} nodes")
    return [len(g[v]) for v in g]"""


@pytest.fixture(scope="module")
def term(tmp_path_factory):
    made = Term(tmp_path_factory)
    made.office.backlog.add = lambda *_: None  # grading has its own tests
    yield made
    made.office.close()


def test_a_mistake_is_named_on_a_fresh_case_without_points_and_the_instructor_sees_it(term):
    first, second = (term.practise("ada", "graphs", degrees=ALL_ONES) for _ in range(2))
    assert "Likely mistake: all ones" in first["degrees"]
    assert "FAIL small graphs" in first["degrees"]
    assert "Expected" in first["degrees"]
    assert "point" not in first["degrees"]
    assert first["degrees"] != second["degrees"]
    assert second["note"] == "Practice runs left today: 8."
    assert "1 all ones" in term.person("Ida", "instructor").get("/assignments/ps1/live").text
    assert "passes what practice checks" in term.practise("ada", "graphs")["degrees"]


def test_a_deciding_case_gives_a_bare_failure_and_a_secret_one_is_never_run(term):
    found = term.practise("bo", "graphs", degrees=SPY.format("len(g) == 41"))["degrees"]
    assert "FAIL a large star" in found
    assert "verdict 1 of the 3" in found
    assert "saw" not in found
    found = term.practise("bo", "graphs", degrees=SPY.format("77 in seen"))["degrees"]
    assert "passes what practice checks" in found
    assert 'Checked only at grading: "held out"' in found


def test_a_by_hand_answer_gets_three_verdicts_and_a_choice_none(term):
    runs = [term.practise("cy", "graphs", count=f"count = {n}") for n in ("[]", 1, 1, 2, 3, 4321)]
    said = [run["count"] for run in runs]
    assert "should be a number" in said[0]
    assert "verdict 1 of" in said[1]
    assert "the same answer" in said[2]
    assert "verdict 3 of" in said[4]
    assert "You have had your 3 verdicts" in said[5]
    assert "passes" not in said[5]
    assert "4321" not in str(runs)
    wrong = term.practise("cy", "graphs", kind='kind = "cycle"', option="option = 1")
    for name in ("kind", "option"):
        assert "gets no verdict" in wrong[name]
        assert wrong[name] == runs[0][name]


def test_a_plain_hidden_test_tells_nothing_of_its_case_and_fails_three_times_at_most(term):
    spy = "def double(x):\n    print(x)\n    assert x == 1, x  # {}\n    return 2"
    said = [term.practise("di", "plain", double=spy.format(n))["double_test"] for n in range(4)]
    assert all("FAIL the hidden test" in text for text in said[:3])
    assert "You have had your 3 verdicts" in said[3]
    assert not [word for word in ("8675309", "17350618", "SECRET") if word in str(said)]


def test_an_endless_loop_holds_up_nobody_else(term):
    loop = term.send("bo", double="def double(x):\n    while True:\n        pass").json
    other = term.send("ada").json
    assert term.office.coach.lanes.wait(300)
    assert "less time than grading" in term.call("bo", loop["practice"]).text
    assert "passes" in term.call("ada", other["practice"]).text
    with term.book.reading() as db:
        order = db.exec_driver_sql("SELECT receipt FROM glkit_practice_run ORDER BY rowid").all()
    assert [row.receipt for row in order[-2:]] == [other["receipt"], loop["receipt"]]


def test_past_the_runs_of_a_day_and_in_an_exam_work_is_taken_without_feedback(term):
    term.practise("di", "plain")
    opening.open_assignment(term.course, "ps1", practice=1)
    assert list(term.practise("di", "plain", why="Later.")) == ["note"]
    assert b"Later." in term.submitted("di")["plain.ipynb"]
    opening.open_assignment(term.course, "ps1", practice=0)
    assert term.send("ada").json["practice"] == ""
    opening.open_assignment(term.course, "ps1", practice=10)


@pytest.mark.parametrize(("code", "part"), [("x * x + 1", "the hidden test"), ("x", "the test")])
def test_a_failed_plain_test_is_explained_by_a_small_call_that_no_hidden_test_makes(
    term, code, part
):
    said = term.practise("cy", "plain", double=f"def double(x):\n    return {code}")["double_test"]
    yours, expected, x = map(int, re.findall(r"(?m)^ +(?:double\()?(\d+)\)?$", said))
    assert f"FAIL {part}" in said and x < 100
    assert eval(code) == yours != expected == 2 * x
