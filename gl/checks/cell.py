"""A test cell in an ordinary kernel: Run All, Validate, or stock `nbgrader autograde`."""

import io
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from functools import partial
from typing import Any

from IPython import get_ipython
from IPython.display import display

from gl.checks import render
from gl.checks.assess import assess
from gl.checks.check import build
from gl.checks.serve import respond


@dataclass(repr=False)
class Score:
    """nbgrader reads partial credit from the plain text of a result. People see the verdict."""

    value: float

    def __repr__(self) -> str:
        return repr(float(self.value))

    def _repr_html_(self) -> str:
        return "<span></span>"


def exercise(answer: str, *, points: float) -> Callable[[Any], Any]:
    """Decorates the test of the name `answer`, and runs it at once."""

    def run(test: Any) -> Any:
        check = build(test.__code__, answer)
        with _printing(shown=all(criterion.visible for criterion in check.criteria)):
            verdict = assess(check, partial(respond, test.__globals__), points)
        if get_ipython():
            display(render.bundle(verdict), raw=True)
            sys.displayhook(Score(verdict.score))
        else:
            print(render.text(verdict))
        return test.__globals__.get(test.__name__)  # the student may have a `test` of their own

    return run


@contextmanager
def _printing(shown: bool) -> Iterator[None]:
    """Keep standard error clear, since nbgrader fails a cell that writes to it."""
    sink = sys.stdout if shown else io.StringIO()
    level = logging.root.manager.disable
    logging.disable()
    try:
        with redirect_stdout(sink), redirect_stderr(sink):
            yield
    finally:
        logging.disable(level)
