"""Run the notebooks of an attempt for practice. `practise` is a task for `Grader.run`."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import chdir

import msgspec
from msgspec import structs

from gl.assignment.records import Files, Plan, Question, SourceCell
from gl.checks.verdict import Failure, Result, Verdict
from gl.files import digest
from gl.grading import owners
from gl.grading.execute import Ran, Setting, execute, seconds_for
from gl.grading.explain import failures, words
from gl.grading.explain.replay import Pause
from gl.grading.practice.exercise import AT_GRADING, NOT_SHOWN, PractisedQuestion
from gl.grading.practice.records import Finding, PracticeOrder
from gl.grading.records import Rehearsal, RehearsedTest
from gl.grading.run import NotebookRun
from gl.grading.session import Session
from gl.grading.student import runs
from gl.intake import receive
from gl.intake.records import Cell, Job, NotFound
from gl.sandbox import Sandbox

# An endless loop must soon give its place to somebody else, so practice is less patient.
PATIENCE = 10  # times what the model answers took
CELL_SECONDS = 3  # on top of that, for a cell
NOTEBOOK_SECONDS = 10  # and for a notebook
_TAKES_ARGUMENTS = re.compile(r"^\s*(def \w+\(\s*[^\s)]|class \w)", re.MULTILINE)


def practise(
    sandbox: Sandbox, plan: Plan, job: Job, rehearsal: Rehearsal, order: PracticeOrder
) -> list[Finding]:
    submission = receive(plan, job)
    findings = [
        Finding(notebook.source.name, note=notebook.reason)
        for notebook in submission.notebooks
        if isinstance(notebook, NotFound) and notebook.source.name in order.notebooks
    ]
    due = (nb.name for nb in reversed(plan.notebooks) if nb.name in order.notebooks)
    last = next(due, "")
    for run in runs(sandbox, _hurried(plan, rehearsal), rehearsal, submission, last=last):
        is_due = run.found.source.name in order.notebooks
        for finding in _Practice(run, order, submission.files).findings() if is_due else ():
            findings.append(finding)
            # A rationed verdict waits until it is stored, or a crash would make it a free one.
            if order.journal and not finding.spends:
                with open(order.journal, "ab") as journal:
                    journal.write(msgspec.json.encode(finding) + b"\n")
        run.hand_on_public_files()
    return findings


def _hurried(plan: Plan, rehearsal: Rehearsal) -> Plan:
    usual = max(sum(notebook.seconds.values()) for notebook in rehearsal.notebooks.values())
    seconds = min(plan.limits.notebook_seconds, round(NOTEBOOK_SECONDS + PATIENCE * usual))
    return structs.replace(plan, limits=structs.replace(plan.limits, notebook_seconds=seconds))


class _Practice:
    """One notebook. Its `session` runs the release's text, and never sees a deciding case."""

    def __init__(self, run: NotebookRun, order: PracticeOrder, files: Files) -> None:
        self.run, self.order, self.session = run, order, run.scored
        self.edited = [files.get(path) for path in run.plan.editable]  # answers may lie there too
        self.name = run.found.source.name
        self.questions = {q.cell.key: q for q in run.found.source.questions if q.kind == "test"}
        self.own = {cell.origin.key: cell for cell in run.found.cells if cell.origin}
        self.waiting: dict[int, PractisedQuestion] = {}  # plain tests whose hidden part is to run
        self.before: dict[int, Session] = {}  # each plain test; one costs nothing until it is used

    def findings(self) -> Iterator[Finding]:
        found = self.run.found
        yield from (Finding(self.name, note=f"Repaired: {repair}") for repair in found.repairs)
        yield from (Finding(self.name, note=f"A person must look: {flag}") for flag in found.flags)
        with self.session.copy() as hidden:
            with self.session:
                for position, cell in self.run.cells.items():
                    yield from self._publicly(position, cell)
            yield from self._hidden_tests(hidden)
        if self.session.out_of_time:
            yield Finding(self.name, note="Practice ran out of time. Grading allows more.")
        written = (q for q in found.source.questions if q.kind == "written")
        for question in written:
            if self.own[question.cell.key].untouched:
                yield Finding(self.name, note=f"{question.grade_id} has no answer yet.")

    def _publicly(self, position: int, cell: Cell) -> Iterator[Finding]:
        origin = cell.origin
        if origin and origin.key in self.questions:
            exercise = self._exercise(self.questions[origin.key])
            if origin.judged:
                yield self._judged(exercise)
            elif finding := self._plain(position, exercise):
                yield finding
            return
        source = origin.released if origin and origin.is_hidden else cell.source
        ran = execute(self.session, origin, source, setting=self._setting(origin))
        if ran.error and not (origin and origin.solution and cell.untouched):
            where = owners.cell_name(cell, position)
            yield Finding(self.name, note=f"{where} stopped. {_problem(ran)}")

    def _exercise(self, question: Question) -> PractisedQuestion:
        text = digest([[self.own[stub.key].source for stub in question.stubs], self.edited])
        spent = self.order.spent.get(question.key, {})
        return PractisedQuestion(question, self.session, self._seconds(question.cell), text, spent)

    def _judged(self, exercise: PractisedQuestion) -> Finding:
        from gl.grading.practice.verdicts import judge  # numpy, which a plain course never needs

        if self._has_hidden_files(exercise.question):
            return Finding(*exercise.question.key, note=AT_GRADING, partial=True)
        with chdir(posixpath.dirname(self.name) or "."):
            return judge(exercise, self.order.seed)

    def _plain(self, position: int, exercise: PractisedQuestion) -> Finding | None:
        """None if the test's hidden part will give the verdict."""
        question, test = exercise.question, exercise.question.cell
        self.before[position] = self.session.copy()
        ran = execute(self.session, test, test.released, setting=self._setting(test))
        fails = ran.error or (not test.is_hidden and (ran.score or 0) < test.points)
        untouched = [self.own[stub.key].untouched for stub in question.stubs]
        if untouched and all(untouched) and not self.run.plan.editable:
            return exercise.finding(Verdict(test.grade_id, 0, 0, attempted=False))
        failure = Failure(_problem(ran)) if fails else None
        if failure and not ran.stop:
            failure = self._with_small_call(failure, position, test)
        verdict = Verdict(test.grade_id, 0, 0, results=(Result("the test", 0, True, failure),))
        if fails or not test.is_hidden:
            return exercise.finding(verdict)
        # Without a function to write, the answer may be a choice, which three verdicts would find.
        asks_for_code = any(_TAKES_ARGUMENTS.search(stub.released) for stub in question.stubs)
        if not asks_for_code or self._has_hidden_files(question):
            note = "Its hidden test runs only at grading."
            return exercise.finding(verdict, note, partial=True)
        if not (instead := exercise.rationed(exercise.text, verdict)):
            self.waiting[position] = exercise
        return instead

    def _hidden_tests(self, session: Session) -> Iterator[Finding]:
        """Run the notebook again with its plain hidden tests, since one may build on another."""
        last = max(self.waiting, default=-1)
        for position, cell in self.run.cells.items():
            origin = cell.origin
            if position > last or (origin and origin.judged):
                continue
            ran = execute(session, origin, cell.source, setting=self._setting(origin))
            if exercise := self.waiting.get(position):
                test = exercise.question.cell
                failure = None
                if ran.error or (ran.score or 0) < test.points:
                    failure = self._with_small_call(Failure(NOT_SHOWN), position, test)
                result = Result("the hidden test", 0, failure=failure)
                yield exercise.decided(Verdict(test.grade_id, 0, 0, results=(result,)))

    def _with_small_call(self, failure: Failure, position: int, test: SourceCell) -> Failure:
        """The search starts from before the test, and is told nothing of how that failed."""
        families = self.order.small_calls.get(self.name, {}).get(test.grade_id, ())
        with self.before[position] as session:
            found = failures.small_call(
                self.run.cells, Pause(session, test, position), families, ""
            )
        return words.with_call(failure, found) if found else failure

    def _has_hidden_files(self, question: Question) -> bool:
        return any(question.key in file.tests for file in self.run.plan.hidden)

    def _seconds(self, origin: SourceCell | None) -> float:
        usual = self.run.rehearsed.seconds.get(origin.key if origin else "", 0)
        return min(seconds_for(self.session, origin), round(CELL_SECONDS + PATIENCE * usual))

    def _setting(self, origin: SourceCell | None) -> Setting:
        test = self.run.rehearsed.tests.get(origin.grade_id if origin else "", RehearsedTest())
        return Setting(self._seconds(origin), test, self.run.plan.ignored_stderr)


def _problem(ran: Ran) -> str:
    if ran.stop:
        return f"{ran.stop} Practice allows less time than grading does."
    if error := ran.error:
        return f"{error['ename']:.100}: {error['evalue']:.500}".rstrip(": ")
    return "It reports a failure; run it in your notebook to see why."
