"""Practice on every judged exercise of the course, in this process."""

import contextlib
import functools

import pytest

from gl.assignment import config, judged, plan
from gl.checks.assess import assess
from gl.checks.serve import respond
from gl.grading.practice import cases
from gl.grading.practice.exercise import PractisedQuestion
from gl.grading.practice.verdicts import judge
from tests import support

NOTEBOOKS = sorted(support.REPO.glob("source/*/*.ipynb"))
RUNS = 2


class InProcess:
    """Stands in for a student's session."""

    def __init__(self, names):
        self.names = names

    def ask(self, request, seconds, files=None):
        return respond(self.names, request), 0

    def aside(self):
        return contextlib.nullcontext()


def remembering(function, memory, learn, skip=0):
    """It learns every call with the right result, which is more than any verdict shows."""
    if isinstance(function, type):  # a layer, which is built rightly and then looks results up
        forward = remembering(function.forward, memory, learn, skip=1)
        return type(function.__name__, (function,), {"forward": forward})

    def answer(*args):
        key = cases.identity(args[skip:])
        if learn:
            memory[key] = function(*args)
        return memory[key]

    return answer


@pytest.mark.slow
@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_the_model_passes_and_hard_coding_all_that_practice_shows_gains_nothing(path):
    made = plan.draft(config.load(support.REPO), path.parent.name).plan
    model = support.names_in(f"{path.parent.name}/{path.stem}")
    for question in made.questions:
        if question.notebook != path.stem or not question.cell.judged:
            continue
        source = question.cell.source
        graded = judged.load(source, 0)
        name, right = graded.answer, model[graded.answer]
        finding = judge(PractisedQuestion(question, InProcess(model), 60, "", {}), 1000)
        assert finding.verdict.state in ("passes", "form-only"), (name, finding)
        if not callable(right):  # a verdict on a by-hand answer never holds the right value
            for mistake in graded.mistakes:
                wrong = InProcess({name: mistake.answer})
                verdict = judge(PractisedQuestion(question, wrong, 60, "", {}), 1000).verdict
                assert not [r for r in verdict.results if r.failure and r.failure.expected], name
            continue

        def score(memory, graded=graded, name=name, right=right):
            miner = {name: remembering(right, memory, learn=False)}
            return assess(graded, functools.partial(respond, miner), 10).score

        memory = {}
        learner = functools.partial(respond, {name: remembering(right, memory, learn=True)})
        for criterion in cases.visible_part(graded).criteria:
            criterion.trials(graded.connect(learner))
        before = score(dict(memory))
        for seed in range(2000, 2000 + RUNS):
            check = cases.fresh(source, graded, seed)
            for criterion in (*check.criteria, *check.steps):
                trials = criterion.trials(check.connect(learner))
                assert not [t.problem for t in trials if t.problem], (name, criterion.name)
        assert score(memory) <= before, name
