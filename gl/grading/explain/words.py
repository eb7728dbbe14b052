"""An explanation as text and as HTML. Much of it comes from a student, so all is escaped."""

import re
from html import escape
from textwrap import indent

from gl.checks.verdict import Failure
from gl.grading.explain.records import Explanation, Outcome

LEAD = "Your code and the model answer differ on this call:"


def text(explanation: Explanation) -> str:
    lines = [f"The test says: {explanation.message}"] * bool(explanation.message)
    for title, body in _blocks(explanation):
        lines += [title, indent(body, "    ")] if body else [title]
    lines += [explanation.difference] * bool(explanation.difference)
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", "\n".join(lines))  # a terminal obeys these


def html(explanation: Explanation) -> str:
    parts = []
    if explanation.message:
        parts.append(f"<p>The test says: <q>{escape(explanation.message)}</q></p>")
    for number, (title, body) in enumerate(_blocks(explanation)):
        parts.append(f"<p>{title}</p>")
        if body:
            parts.append(f'<pre class="{"output" if number else "call"}">{escape(body)}</pre>')
    if explanation.difference:
        said = re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(explanation.difference))
        parts.append(f"<p>{said}</p>")
    return f'<div class="explanation">{"".join(parts)}</div>'


def with_call(failure: Failure, explanation: Explanation) -> Failure:
    """A practice verdict's failure, with the call of an explanation that has one."""
    assert explanation.theirs and explanation.model
    reason = f"{failure.reason.rstrip('.')}. On the call below, yours and the model answer differ."
    got, expected = _as_value(explanation.theirs), _as_value(explanation.model)
    return Failure(f"{reason} {explanation.difference}".strip(), got, expected, explanation.call)


def _as_value(outcome: Outcome) -> str:
    if outcome.kind == "raises":
        return f"raises {outcome.text}" + f"\nin the line: {outcome.line}" * bool(outcome.line)
    return outcome.text if outcome.kind == "gives" else "does not end"


def symptom(explanation: Explanation) -> str:
    """One line for staff, equal for those who fail alike. Empty if there is no call."""
    theirs, model = explanation.theirs, explanation.model
    # A name is missing because of an earlier error, by which such students are better grouped.
    if not (theirs and model) or (theirs.kind == "raises" and theirs.text.startswith("NameError")):
        return ""
    lines = (line for line in explanation.call.split("\n") if not line.startswith("import "))
    call = "; ".join(lines)
    if theirs.kind == "hangs":
        return f"{call} does not end"
    if theirs.kind == "raises":  # the message names the student's own variables
        return f"{call} raises {theirs.text.partition(':')[0]}"
    instead = f"raising {model.text}" if model.kind == "raises" else _one_line(model)
    return f"{call} gives {_one_line(theirs)} instead of {instead}"


def _one_line(outcome: Outcome) -> str:
    return " ".join(outcome.text.split())[:200]


def _blocks(explanation: Explanation) -> list[tuple[str, str]]:
    theirs, model = explanation.theirs, explanation.model
    if not (theirs and model):
        return []
    blocks = [(LEAD, explanation.call)]
    if theirs.kind == "hangs":
        blocks.append(("Yours was still running long after the model answer had finished.", ""))
    else:
        blocks.append((f"Yours {theirs.kind}", theirs.text))
    if theirs.line:
        blocks.append(("in the line", theirs.line))
    return [*blocks, (f"The model answer {model.kind}", model.text)]
