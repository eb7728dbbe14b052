"""The practice verdict on one judged test."""

from collections.abc import Callable
from typing import Any

from msgspec import structs

from gl.assignment import judged
from gl.checks.answer import Ask, Failed, Handle
from gl.checks.assess import assess
from gl.checks.check import Check
from gl.checks.compare import Wrong
from gl.checks.criterion import Criterion
from gl.checks.verdict import Failure, Result, Verdict
from gl.errors import short_list
from gl.files import digest
from gl.grading.execute import Line
from gl.grading.practice import cases
from gl.grading.practice.exercise import AT_GRADING, NOT_SHOWN, PractisedQuestion
from gl.grading.practice.records import Finding

FEW_OPTIONS = 6  # a form that takes no more values than this is a choice from a list


def judge(exercise: PractisedQuestion, seed: int) -> Finding:
    source = exercise.question.cell.source
    graded = judged.load(source, 0)
    ask = Line(exercise.session, exercise.seconds).ask
    if _is_by_hand(graded):
        return _by_hand(exercise, graded, ask)
    check = cases.fresh(source, graded, seed)
    verdict = assess(check, ask, 1) if check.criteria else Verdict(graded.answer, 0, 0)
    if verdict.state in ("unanswered", "fails"):
        return exercise.finding(verdict)
    secret = short_list(f'"{c.name}"' for c in graded.criteria if c.secret and not c.visible)
    note = secret and f"Checked only at grading: {secret}."
    if not (deciding := list(filter(cases.is_open, graded.criteria))):
        return exercise.finding(verdict, note, partial=bool(secret))
    if instead := exercise.rationed(exercise.text, verdict):
        return instead
    with exercise.session.aside():
        ask = Line(exercise.session, exercise.seconds).ask
        results = tuple(_bare_result(criterion, graded, ask) for criterion in deciding)
    return exercise.decided(structs.replace(verdict, results=results, form_only=False), note)


def _bare_result(criterion: Criterion, check: Check, ask: Ask) -> Result:
    fails = any(trial.problem for trial in criterion.trials(check.connect(ask)))
    failure = Failure(f"{NOT_SHOWN} {criterion.advice}".strip()) if fails else None
    return Result(criterion.name, 0, failure=failure)


def _is_by_hand(check: Check) -> bool:
    has_value = any(c.form or (c.secret and c.oracle) for c in check.criteria)
    return has_value and not any(any(c.cases) or c.margin for c in check.criteria)


def _by_hand(exercise: PractisedQuestion, graded: Check, ask: Ask) -> Finding:
    """The value is fetched once, so that it cannot show each criterion another face."""
    replies: list[bytes] = []

    def ask_once(request: bytes) -> bytes:
        if not replies:
            replies.append(ask(request))
        return replies[0]

    visible = cases.visible_part(graded)
    try:
        value = graded.connect(ask_once).value()
    except Failed:
        return exercise.finding(Verdict(graded.answer, 0, 0, attempted=False))
    form = Verdict(graded.answer, 0, 0, attempted=value is not ..., form_only=True)
    if visible.criteria:
        form = assess(visible, ask_once, 1)
    if form.state in ("unanswered", "fails") or len(visible.criteria) == len(graded.criteria):
        return exercise.finding(form)
    if any(isinstance(leaf, Handle) for leaf in _leaves(value)):
        return exercise.finding(form, AT_GRADING, partial=True)
    if _is_choice(graded, value):
        return exercise.finding(form, "A choice from a list gets no verdict.", partial=True)
    answer = digest(replies[0])
    return exercise.rationed(answer, form) or exercise.finding(
        assess(graded, ask_once, 1), exercise.count(), spends=answer
    )


def _is_choice(check: Check, value: Any) -> bool:
    """Words and truth values are choices, and so is a number if the form leaves few to try."""
    expected = [c.expected[0] for c in check.criteria if c.oracle]
    if any(isinstance(leaf, str | bool) for leaf in _leaves([value, expected])):
        return True
    forms = [c.predicate for c in check.criteria if c.form and c.predicate]
    others: list[Any] = list(range(-10, 40))
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple) and value and not isinstance(value[0], list | tuple):
        others = [type(value)([other, *value[1:]]) for other in others]
    elif not isinstance(value, int | float):
        return False
    options = sum(all(_accepts(form, other) for form in forms) for other in others)
    return 0 < options <= FEW_OPTIONS


def _accepts(form: Callable[[Any], Any], value: Any) -> bool:
    try:
        return form(value) is not False
    except (Wrong, TypeError, ValueError):
        return False


def _leaves(value: Any) -> list[Any]:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple | set | frozenset):
        return [leaf for part in value for leaf in _leaves(part)]
    return [value]
