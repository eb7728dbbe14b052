"""Why the model answers do not work here: the first real cause, and its remedy."""

import json
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from gl.assignment.records import CONFIG_FILE, Plan, SourceCell
from gl.errors import Refusal, short_list
from gl.grading import owners, scoring
from gl.grading.execute import Ran
from gl.grading.records import RehearsedNotebook
from gl.grading.rehearsal.performance import Performance

if TYPE_CHECKING:  # workers load this file, and nbgrader takes seconds to import
    from gl.assignment.config import Course

NO_MODEL = "no-model-answer"  # a tag that excuses a question, as the setting does
_LIMITS = "If it needs more, raise that limit of c.Glkit, or tag the cell `seconds:120`."


def excused(course: "Course") -> dict[str, list[str]]:
    """By assignment, the grade ids of the questions that knowingly lack a working model answer."""
    try:
        return msgspec.convert(course.setting("no_model_answer", {}, "Glkit"), dict[str, list[str]])
    except msgspec.ValidationError:
        form = '{"assignment": ["grade id"]}'
        raise Refusal(
            f"{CONFIG_FILE} must set c.Glkit.no_model_answer in the form {form}."
        ) from None


def found_in(
    plan: Plan, model: Performance, learnt: RehearsedNotebook, known: list[str]
) -> RehearsedNotebook:
    """The record, with each first cause for which nobody can be graded. `known` are excused."""
    costs: dict[int, list[str]] = {}
    for position, cell, ran in model.cells():
        if cell.grade_id in known or NO_MODEL in cell.metadata.get("tags", ()):
            continue
        if cell.is_test and _score(plan, cell, ran, learnt) < cell.points:
            costs.setdefault(_first_cause(plan, model, position), []).append(cell.grade_id)
        elif cell.is_manual and ran.error:
            # Markers would see this error in every answer, through no fault of the students.
            cause = _first_cause(plan, model, position)
            if _obstacle(plan, model, cause):
                costs.setdefault(cause, []).append(cell.grade_id)
    sentences = (
        f"{_trouble(plan, model, cause)} The model answer fails {short_list(failing)}."
        for cause, failing in costs.items()
    )
    failing = tuple(grade_id for each in costs.values() for grade_id in each)
    return replace(learnt, problems=tuple(sentences), failing=failing)


def _score(plan: Plan, test: SourceCell, ran: Ran, learnt: RehearsedNotebook) -> float:
    if test.judged:
        return ran.score or 0
    return scoring.score(ran.outputs, test.points, learnt.tests[test.grade_id], plan.ignored_stderr)


def _obstacle(plan: Plan, model: Performance, position: int) -> owners.Obstacle | None:
    cell, ran = model.found.cells[position], model.results[position]
    return owners.obstacle_in(plan, cell, ran, plan.files)


def _first_cause(plan: Plan, model: Performance, test: int) -> int:
    """The first cell that the test relies on and that failed or met an obstacle."""
    suspects = owners.suspects(model.found, model.results, test)
    hindered = [i for i in suspects if _obstacle(plan, model, i)]
    failed = [i for i in suspects if model.results[i].error]
    error, cells = model.results[test].error, model.found.cells
    answers = [i for i in model.results if i < test and (c := cells[i].origin) and c.solution]
    if failed == [test] and error and error["ename"] == "NameError":
        # A stub that only raises defines nothing that the test could rely on.
        failed = [*(i for i in answers[-1:] if model.results[i].error), test]
    return [*(i for i in hindered if i in failed), *hindered, *failed, test][0]


def _trouble(plan: Plan, model: Performance, position: int) -> str:
    cell, ran = model.found.cells[position], model.results[position]
    number = (
        next(n for n, each in enumerate(model.found.source.cells, 1) if each is cell.origin)
        if cell.origin
        else position + 1
    )
    grade_id = f" ({cell.origin.grade_id})" if cell.origin and cell.origin.grade_id else ""
    where = f"{model.found.source.name}.ipynb, cell {number}{grade_id}"
    if obstacle := _obstacle(plan, model, position):
        return f"{where}: {obstacle.sentence()}. {_remedy(obstacle)}"
    if ran.stop:
        return f"{where}: {ran.stop} {_LIMITS}"
    if ran.verdict:
        failures = (f"{r.name}: {r.failure.reason}" for r in ran.verdict.results if r.failure)
        return f"{where}: {next(failures, f'`{ran.verdict.answer}` is not answered.')}"
    if ran.error:
        message = ran.error["evalue"].strip().partition("\n")[0]
        return f"{where} raises {ran.error['ename']}: {message:.200}".rstrip(".: ") + "."
    if said := "".join(o["text"] for o in ran.outputs if o.get("name") == "stderr").strip():
        last = said.splitlines()[-1]  # where a traceback and unittest both sum up
        return f"{where} reports a failure on standard error: {last:.200}".rstrip(".: ") + "."
    return (
        f"{where} ends with the value {scoring.last_value(ran.outputs)}, which counts as its "
        "points. If it is not meant to, end the line with a semicolon."
    )


def _remedy(obstacle: owners.Obstacle) -> str:
    if obstacle.kind in ("library", "version"):
        return "Install it where glkit grades."
    if obstacle.kind == "python":
        return "Install glkit in a newer Python."
    verb, _, path = obstacle.detail.partition(" ")
    if verb == "reading":
        return (
            f"To allow that, set c.Glkit.data = [{path!r}], or its folder, in nbgrader_config.py."
        )
    if verb == "writing":
        return "Write beside the notebook instead."
    if "memory" in obstacle.detail:
        return _LIMITS
    return "Put what it needs beside the notebook, or in a folder that c.Glkit.data lists."


def refusal(course: "Course", plan: Plan, notebooks: dict[str, RehearsedNotebook]) -> Refusal:
    listed = "".join(f"\n- {problem}" for nb in notebooks.values() for problem in nb.problems)
    setting = excused(course)
    failing = [grade_id for nb in notebooks.values() for grade_id in nb.failing]
    setting[plan.assignment] = list(dict.fromkeys([*setting.get(plan.assignment, ()), *failing]))
    return Refusal(
        f"The model answers of {plan.assignment} do not work here, so a right answer could lose "
        f"points too:{listed}\nMend that. Or, if you know that they have no working model answer "
        f"and want them graded all the same, add this line to {CONFIG_FILE}:\n"
        f"c.Glkit.no_model_answer = {json.dumps(setting, ensure_ascii=False)}"
    )
