"""A verdict as text and as HTML. Everything in it may come from a student, so all is escaped."""

import re
from html import escape
from textwrap import indent

from gl.checks.verdict import Failure, Result, Verdict

GREEN, AMBER, RED, GREY = "#2e7d32", "#b26a00", "#c62828", "#78808a"
PRE = "margin:2px 0;padding:6px 8px;background:#8881;border:0;font-size:12px;line-height:1.35"


def bundle(verdict: Verdict) -> dict[str, str]:
    return {"text/plain": text(verdict), "text/html": html(verdict)}


def headline(verdict: Verdict) -> str:
    if not verdict.attempted:
        return "not attempted"
    if any(result.points for result in verdict.results):
        return f"{verdict.score:g} of {verdict.points:g} point{'s' * (verdict.points != 1)}"
    return "not yet" if verdict.fingerprint else "passes the visible checks"


def text(verdict: Verdict) -> str:
    lines = [f"{verdict.answer}: {headline(verdict)}", *(f"  {n}" for n in _notes(verdict))]
    for result, failure, _ in _rows(verdict):
        lines.append(f"  {'FAIL' if result.failure else 'ok  '} {_label(result)}")
        if failure:
            lines.append(indent(failure.reason, " " * 7))
            for title, body in [*_values(failure), ("To reproduce", failure.reproduce)]:
                if body:
                    lines.append(f"       {title}:\n{indent(body, ' ' * 9)}")
    return "\n".join(lines)


def html(verdict: Verdict) -> str:
    colour = GREEN if not verdict.fingerprint else AMBER if verdict.score else RED
    parts = [f"<div><b><code>{escape(verdict.answer)}</code>: {headline(verdict)}</b></div>"]
    parts += [f'<div style="margin:4px 0">{_prose(note)}</div>' for note in _notes(verdict)]
    for result, failure, first in _rows(verdict):
        mark, ink = ("✗", RED) if result.failure else ("✓", GREEN)
        line = f'<span style="color:{ink}">{mark}</span> {_prose(_label(result))}'
        if failure:
            summary = f'<summary style="display:list-item;cursor:pointer">{line}</summary>'
            parts.append(f"<details{' open' * first}>{summary}{_failure(failure)}</details>")
        else:
            parts.append(f'<div style="padding-left:1.06em">{line}</div>')
    return (
        '<div class="gl-verdict tex2jax_ignore mathjax_ignore" style="padding:6px 12px;'
        f'line-height:1.5;border-left:4px solid {colour if verdict.attempted else GREY}">'
        f"{''.join(parts)}</div>"
    )


def _notes(verdict: Verdict) -> list[str]:
    notes = []
    if not verdict.attempted:
        notes.append("It has no answer yet, or its cell has not run to the end.")
    if verdict.diagnosis:
        notes.append(f"Likely mistake: {verdict.diagnosis.name}. {verdict.diagnosis.advice}")
    if verdict.shortcut:
        notes.append(
            f"Your answer calls `{verdict.shortcut}`, which you are to write yourself here. "
            "Handed in like this, it is flagged for the instructor."
        )
    return notes


def _rows(verdict: Verdict) -> list[tuple[Result, Failure | None, bool]]:
    """Each result to list, its failure, and whether that is the first one."""
    listed = [result for result in verdict.results if result.points]
    if not any(result.failure for result in listed):
        listed = [result for result in verdict.results if result.points or result.failure]
    first = next((result for result in listed if result.failure), None)
    return [(result, result.failure, result is first) for result in listed]


def _label(result: Result) -> str:
    if not result.points:
        return result.name
    worth = f"{round(result.points, 2):g}"
    return f"{result.name} ({0 if result.failure else worth} of {worth})"


def _values(failure: Failure) -> list[tuple[str, str]]:
    return [("Yours", failure.got), ("Expected", failure.expected)]


def _failure(failure: Failure) -> str:
    columns = []
    if failure.pictures:
        from gl.checks.draw import svg  # numpy and networkx, which a right answer can do without

        columns += [f"<div>{svg(picture)}</div>" for picture in failure.pictures]
    columns += [
        f'<div style="max-width:100%"><small>{title}</small>'
        f'<pre style="{PRE};white-space:pre;overflow:auto">{escape(body)}</pre></div>'
        for title, body in _values(failure)
        if body
    ]
    paste = failure.reproduce and (
        f'<small>To reproduce</small><pre style="{PRE};white-space:pre-wrap;user-select:all">'
        f"{escape(failure.reproduce)}</pre>"
    )
    return (
        f'<div style="margin:2px 0 8px 2em"><div>{_prose(failure.reason)}</div>'
        '<div style="display:flex;flex-wrap:wrap;gap:4px 18px;align-items:center">'
        f"{''.join(columns)}</div>{paste}</div>"
    )


def _prose(sentence: str) -> str:
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(sentence))
