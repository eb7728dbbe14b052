"""From a check and an answer to a verdict."""

import hashlib
import warnings
from functools import partial

from gl.checks.answer import Answer, Ask, Failed
from gl.checks.check import Check, Mistake
from gl.checks.criterion import Criterion, Trial, symptom
from gl.checks.serve import UNDEFINED, respond
from gl.checks.verdict import Diagnosis, Failure, Result, Verdict

Trials = dict[str, list[Trial]]  # by criterion
BLANK = (UNDEFINED, "NotImplementedError")


def assess(check: Check, ask: Ask, points: float) -> Verdict:
    trials: Trials = {}
    shortcut = ""
    with warnings.catch_warnings(action="ignore"):
        for criterion in check.criteria:
            answer = Answer(check.answer, ask, check.seed, check.library * criterion.visible)
            trials[criterion.name] = criterion.trials(answer)
            shortcut = shortcut or answer.shortcut
            if all(symptom(trial) == UNDEFINED for trial in trials[criterion.name]):
                break
        if all(symptom(trial) in BLANK for found in trials.values() for trial in found):
            return Verdict(check.answer, points, 0.0, attempted=False)
        results = _results(check, trials, points)
        if not any(result.failure for result in results):
            return Verdict(check.answer, points, points, results=results, shortcut=shortcut)
        mistake = next((m for m in check.mistakes if _behaves_like(m, check, trials)), None)
    lost = sum(result.points for result in results if result.failure)
    return Verdict(
        check.answer,
        points,
        max(0.0, round(points - lost, 2)) if any(c.weight for c in check.criteria) else 0.0,
        results=results,
        diagnosis=Diagnosis(mistake.name, mistake.advice) if mistake else None,
        shortcut=shortcut,
        fingerprint=_fingerprint(trials, results),
    )


def earns_everything(check: Check, ask: Ask) -> bool:
    """Quicker than a verdict, since it ends at the first lost point."""
    scoring = [c for c in check.criteria if c.weight] or check.criteria
    with warnings.catch_warnings(action="ignore"):
        found = (c.trials(Answer(check.answer, ask, check.seed)) for c in scoring)
        return not any(trial.problem for trials in found for trial in trials)


def _results(check: Check, trials: Trials, points: float) -> tuple[Result, ...]:
    gone = [Trial(problem=Failed(UNDEFINED, f"`{check.answer}` is no longer defined."))]
    found = {c.name: trials.setdefault(c.name, gone * len(c.cases)) for c in check.criteria}
    failures = {c.name: c.failure(found[c.name]) for c in check.criteria}
    standing = [c for c in check.criteria if c.alone and c.weight]
    if standing and all(failures[c.name] for c in standing):
        idle = Failure("This holds, but earns its points only once some results are right.")
        failures |= {c.name: failures[c.name] or idle for c in check.criteria if not c.alone}
    total = sum(c.weight for c in check.criteria) or 1
    return tuple(
        Result(c.name, points * c.weight / total, c.visible, failures[c.name], _margin(c, found))
        for c in check.criteria
    )


def _margin(criterion: Criterion, trials: Trials) -> float | None:
    trial = trials[criterion.name][0]
    return criterion.margin(trial.got) if criterion.margin and not trial.problem else None


def _behaves_like(mistake: Mistake, check: Check, trials: Trials) -> bool:
    """Whether the answer does what the mistake does on every probe.

    A mistake runs in this process, so never on a heavy criterion. One that passes all the others
    stands for running out of memory there.
    """
    ask = partial(respond, {check.answer: mistake.answer})
    light = [criterion for criterion in check.criteria if not criterion.heavy]
    for criterion in light:
        if criterion.name not in mistake.trials:
            answer = Answer(check.answer, ask, check.seed)
            mistake.trials[criterion.name] = criterion.trials(answer)
        if not all(map(criterion.agree, trials[criterion.name], mistake.trials[criterion.name])):
            return False
    if any(trial.problem for criterion in light for trial in trials[criterion.name]):
        return True
    return any(symptom(trial) == "MemoryError" for found in trials.values() for trial in found)


def _fingerprint(trials: Trials, results: tuple[Result, ...]) -> str:
    symptoms = [[symptom(trial) for trial in found] for found in trials.values()]
    outputs = [result.failure.got for result in results if result.failure]
    return hashlib.sha256(ascii((symptoms, outputs)).encode()).hexdigest()[:12]
