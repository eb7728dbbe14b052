"""From a lined-up notebook and its clean run to sentences for the student."""

from typing import NamedTuple

from IPython.core.inputtransformer2 import TransformerManager

from gl.assignment import python
from gl.handin.clean_run import CellEnding, is_run
from gl.handin.release import STUBS
from gl.handin.syntax import too_new
from gl.intake.outputs import mapping
from gl.intake.records import Cell, Found


class Checklist(NamedTuple):
    problems: list[str]  # what loses points or is flagged, in the order of the notebook
    notes: list[str]  # what grading repairs or passes over


def findings(found: Found, outcomes: dict[int, CellEnding]) -> Checklist:
    checked = _visible_results(found, outcomes)
    # With no test to tell what matters, as when an editor has dropped the metadata, all of it does.
    has_tests = any(cell.is_test for cell in found.source.cells)
    version = mapping(found.source.metadata.get("glkit")).get("python")
    problems: list[str] = []
    notes: list[str] = []
    waiting = False  # whether the latest code answer is missing, so that its tests must fail
    for place, cell in enumerate(found.cells):
        outcome, origin, where = outcomes.get(place, CellEnding()), cell.origin, _where(cell)
        passes = checked.get(origin.key) if origin else None
        is_answer = origin.solution if origin else not has_tests
        missing = is_answer and _is_missing(cell, outcome, passes)
        if is_answer and cell.cell_type == "code":
            waiting = missing
        needs_answer = outcome.error == "NotImplementedError" or bool(origin and origin.is_test)

        if missing:
            problems.append(f"{where} is not answered.")
        elif outcome.stop:
            problems.append(f"{where} {outcome.stop}, so the cells after it were not run.")
        elif (failure := _failure(outcome)) and not (waiting and needs_answer):
            is_harmless = passes or (has_tests and origin is None)
            (notes if is_harmless else problems).append(f"{where} {failure}")
        if outcome.shortcut:
            problems.append(
                f"{where} finds that your answer calls `{outcome.shortcut}`, which you are to "
                "write yourself. Handed in like this, it is flagged for the instructor."
            )
        if version and is_run(cell) and (fault := _unreadable(cell.source, version)):
            problems.append(f"{where} is too new for the grader's Python {version}, in {fault}.")
    problems += [f"This is flagged for the instructor: {flag}" for flag in found.flags]
    return Checklist(problems, [*notes, *found.repairs])


def _visible_results(found: Found, outcomes: dict[int, CellEnding]) -> dict[str, bool]:
    """For the key of each answer cell that has visible checks, whether it passes them all."""
    places = {cell.origin.key: place for place, cell in enumerate(found.cells) if cell.origin}
    results: dict[str, bool] = {}
    for question in found.source.questions:
        if python.statements(question.public_test):
            outcome = outcomes.get(places[question.cell.key])
            passes = outcome is not None and not (outcome.stop or _failure(outcome))
            for stub in question.stubs:
                results[stub.key] = results.get(stub.key, True) and passes
    return results


def _is_missing(cell: Cell, outcome: CellEnding, passes: bool | None) -> bool:
    """Whether an answer is unwritten. `passes` is None if no visible check can tell."""
    words = " ".join(cell.source.split())
    if cell.untouched or (cell.origin and not words):
        return True
    if cell.cell_type != "code":
        return words == STUBS["markdown"]
    ends_in_stub = words.endswith(" ".join(STUBS["code"].split()))
    gave_up = outcome.error == "NotImplementedError"
    return (gave_up and not passes) or (ends_in_stub and passes is None)


def _failure(outcome: CellEnding) -> str:
    if outcome.error:
        return f"raises {outcome.error}{': ' * bool(outcome.message)}{outcome.message}"
    if outcome.state == "unanswered":
        return "finds no answer, or one that is not finished."
    if outcome.state == "fails":
        return "does not pass yet; run it to see why."
    return ""


def _unreadable(source: str, version: str) -> str:
    code = TransformerManager().transform_cell(source)
    return too_new(code, tuple(map(int, version.split("."))))


def _where(cell: Cell) -> str:
    name = f"Cell {cell.number}" if cell.number else "A cell that grading puts in"
    return f"{name} ({cell.origin.grade_id})" if cell.origin and cell.origin.grade_id else name
