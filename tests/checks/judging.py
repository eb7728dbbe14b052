from functools import partial

from gl.checks.assess import assess
from gl.checks.check import Check
from gl.checks.serve import respond


def verdict(describe, answer, names=None):
    """Judge `answer`, through the wire, by the test that `describe(t)` sets up."""
    check = Check("f")
    describe(check)
    names = names or {}
    names["f"] = answer
    return assess(check, partial(respond, names), 10)


def failures(found):
    return {result.name: result.failure for result in found.results if result.failure}
