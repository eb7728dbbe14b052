"""The one place where a notebook's cells are run.

The *scored run* takes the cells in order, hidden tests included, as a kernel would. From the first
hidden test on it is *tainted*: the student's code has seen hidden inputs, so nothing that it
produces may be shown. What the student sees of those cells comes from the *public run*, which
leaves hidden tests out. That costs time, so it is made only as far as someone needs it.
"""

import posixpath
import re
from contextlib import ExitStack, chdir
from dataclasses import dataclass, replace
from functools import partial

from gl.assignment import imports, python
from gl.assignment.records import Files, Json, Plan, SourceCell
from gl.files import digest
from gl.grading import scoring
from gl.grading.answers import without_addresses
from gl.grading.execute import Line, Ran, Setting, execute, seconds_for
from gl.grading.judging import harmless, judge, tricks
from gl.grading.judging.judge import Judge
from gl.grading.judging.records import Brief, JudgeOrder, Ruling
from gl.grading.records import Rehearsal, RehearsedNotebook, RehearsedTest
from gl.grading.session import Session, Step
from gl.grading.sharing.cells import Sharing
from gl.intake.outputs import text
from gl.intake.records import Cell, Found
from gl.sandbox import Place, Sandbox

PATIENCE = 10  # times the model's seconds, for the judge's first attempt at a test
HURRIED_SECONDS = 1  # in the public run, for a cell that the scored run had to stop
_BY_NUMBER = re.compile(r"\b(Out|In|_oh|_ih)\[\d|\b_i?\d+\b")


@dataclass(frozen=True)
class WorkingFolder:
    """The files around a notebook. As under nbgrader, those of one hand-in share them."""

    files: Files
    public: Files | None = None  # as they would be without hidden tests, if that differs


class NotebookRun:
    """`results()` runs one notebook of a submission in `folder`.

    `hands_on` says that another notebook follows; `folder` then becomes the files left for it.
    When `rehearsing`, each plain test that may suit the judge is tried there once, and the results
    of the instructor's slow cells are kept in `sharing`.
    """

    def __init__(
        self,
        sandbox: Sandbox,
        plan: Plan,
        rehearsal: Rehearsal,
        found: Found,
        folder: WorkingFolder,
        *,
        hands_on: bool = False,
        rehearsing: bool = False,
    ) -> None:
        self.plan, self.found, self._rehearsing = plan, found, rehearsing
        self.rehearsed = rehearsal.notebooks.get(found.source.name, RehearsedNotebook())
        self.cells = {i: cell for i, cell in enumerate(found.cells) if _is_run(cell)}
        self._is_numbered = any(_BY_NUMBER.search(cell.source) for cell in self.cells.values())
        self.sharing = Sharing(self.rehearsed.shared, [*self.cells.values()], learning=rehearsing)
        self.folder, self._hands_on = folder, hands_on
        place = place_of(plan, rehearsal, found.source.name, folder.files)
        self._new_session = partial(Session, sandbox, limits=plan.limits, place=place)
        self.scored = self._new_session(folder.files)
        self._own_modules = {path: folder.files[path] for path in place.students_files}
        self._judge = Judge(sandbox, plan, place)
        self.ran: dict[int, Ran] = {}  # in the scored run, by position in the notebook
        self._public: Session | None = None  # from the first hidden test on
        self._publicly: dict[int, Ran] = {}  # the tainted cells, as they ran there
        self._sessions = ExitStack()
        if folder.public is not None:  # an earlier notebook's hidden tests taint all of this one
            self._public = self._sessions.enter_context(self._new_session(folder.public))

    def results(self) -> dict[int, Ran]:
        """Run the cells, and return what happened in each, by its position in the notebook."""
        with self._sessions:
            self._sessions.enter_context(self.scored)
            self._sessions.enter_context(self._judge)
            for position, cell in self.cells.items():
                if not self._public and cell.origin and cell.origin.is_hidden:
                    self._public = self._sessions.enter_context(self.scored.copy())
                self._keep_numbers(self.scored, position)
                score = partial(self._score, position, cell)
                ran = self.sharing.run(self.scored, cell, score, tainted=bool(self._public))
                self.ran[position] = replace(ran, tainted=bool(self._public))
            results = self.ran | self._with_public_outputs()
            if self._hands_on:
                self.folder = self._folder_left()
            return results

    def hand_on_public_files(self) -> None:
        """In place of `results()`: leave the next notebook its files, with no hidden test run."""
        if self._hands_on and self.rehearsed.leaves_files:
            with self._new_session(self.folder.files) as session:
                for cell in self.cells.values():
                    self.sharing.run(session, cell, partial(_run_publicly, session, cell, Ran()))
                self.folder = WorkingFolder(_without_caches(session.files()))

    def _folder_left(self) -> WorkingFolder:
        """The files for the next notebook: after the scored run, and after the public run."""
        files = _without_caches(self.scored.files())
        if not self._public or (files == self.folder.files and self.folder.public is None):
            return WorkingFolder(files)
        public = _without_caches(self.public_session(len(self.found.cells)).files())
        return WorkingFolder(files, None if public == files else public)

    def public_session(self, position: int) -> Session:
        """The public run, brought to just before a tainted cell. Ask in rising order."""
        assert self._public
        for earlier, ran in self.ran.items():
            if ran.tainted and earlier < position and earlier not in self._publicly:
                self._keep_numbers(self._public, earlier)
                cell = self.cells[earlier]
                run = partial(_run_publicly, self._public, cell, ran)
                self._publicly[earlier] = self.sharing.run(self._public, cell, run)
        return self._public

    def _keep_numbers(self, session: Session, position: int) -> None:
        """Count the code cells above that were not run here, if `Out[7]` or the like needs it."""
        if self._is_numbered:
            above = self.found.cells[:position]
            code = [cell for cell in above if cell.cell_type == "code" and cell.source.strip()]
            counted = [step for step in session.history if step.source.strip()]
            session.history += [Step("pass", 1)] * (len(code) - len(counted))

    def _score(self, position: int, cell: Cell) -> Ran:
        """Run one cell in the scored run, in the way that its kind calls for."""
        if not (origin := cell.origin):
            return execute(self.scored, None, cell.source)
        setting = setting_of(self.plan, self.rehearsed, self.found.source.name, origin)
        if origin.judged:
            return self._judged_test(position, origin, setting)
        if origin.is_test:
            return self._plain_test(position, origin, setting)
        return execute(self.scored, origin, cell.source, setting=setting)

    def _plain_test(self, position: int, test: SourceCell, setting: Setting) -> Ran:
        above = [cell for earlier, cell in self.cells.items() if earlier < position]
        brief = setting.rehearsed.brief
        if brief and self._rehearsing:
            ran = self._tried_test(test, setting, brief)
        elif brief and test.points and not self._is_harmless(above, test, brief):
            ran = self._confirmed_test(test, setting, brief)
        else:
            ran = execute(self.scored, test, self.cells[position].source, setting=setting)
        if self._rehearsing or (setting.rehearsed.not_judged and ran.score):
            code = "\n".join([*(cell.source for cell in above), test.source])
            used = imports.reached(code, self.found.source.name, self._own_modules)
            modules = (imports.text(self._own_modules[path]) for path in used)
            found = tricks.found(above, modules, test.source)
            return replace(ran, tricks=found - setting.rehearsed.tricks)
        return ran

    def _is_harmless(self, above: list[Cell], test: SourceCell, brief: Brief) -> bool:
        return not self._own_modules and harmless.cannot_sway(above, test.source, brief)

    def _tried_test(self, test: SourceCell, setting: Setting, brief: Brief) -> Ran:
        """In the rehearsal, a plain test runs in the judge first, also with a forged answer."""
        limit, forged = seconds_for(self.scored, test), None
        with self.scored.aside():
            ruling = self._judge.run(JudgeOrder(test.source, brief), self.scored, limit)
            if brief.answers and not ruling.problem:
                order = JudgeOrder(test.source, brief, forged=brief.answers)
                forged = self._judge.run(order, self.scored, limit)
        self.scored.take_refusals()
        ran = execute(self.scored, test, test.source, setting=setting)
        return replace(ran, ruling=ruling, forged=forged)

    def _confirmed_test(self, test: SourceCell, setting: Setting, brief: Brief) -> Ran:
        """A plain test, run first in the judge, before the student's process has seen its text."""
        limit = seconds_for(self.scored, test)

        def in_judge(session: Session, seconds: float, *, flatten: bool = False) -> Ruling:
            with session.aside():
                return self._judge.run(JudgeOrder(test.source, brief, flatten), session, seconds)

        def confirms(ruling: Ruling, ran: Ran) -> bool:
            outputs, ignored = judge.outputs(ruling), setting.ignored_stderr
            score = scoring.score(outputs, test.points, setting.rehearsed, ignored)
            return score >= (ran.score or 0) - scoring.ROUNDING

        ruling = in_judge(self.scored, min(limit, 0.5 + PATIENCE * brief.seconds))
        self.scored.take_refusals()
        with self.scored.copy() as before:
            ran = execute(self.scored, test, test.source, setting=setting)
            # That attempt was hurried, and took each object for what it is. An honest answer may
            # need more time, or to be taken for the data that it amounts to.
            for flatten in (True,) if ruling.lied else (True, False):
                if confirms(ruling, ran):
                    break
                again = in_judge(before, 2 * limit, flatten=flatten)
                if confirms(again, ran) or not ruling.lied:  # a lie is the better reason to give
                    ruling = again
        return replace(ran, ruling=ruling, disputed=not confirms(ruling, ran))

    def _judged_test(self, position: int, origin: SourceCell, setting: Setting) -> Ran:
        """A `gl.checks` test. A case that feedback shows is run `afresh`, in the public run."""
        # This is a worker process, in a folder with the assignment's files.
        with chdir(posixpath.dirname(self.found.source.name) or "."), ExitStack() as aside:
            lines: list[Line] = []

            def afresh(request: bytes) -> bytes:
                if not lines:
                    public = self.public_session(position)
                    aside.enter_context(public.aside())
                    lines.append(Line(public, seconds_for(public, origin)))
                return lines[0].ask(request)

            setting = replace(setting, afresh=afresh if self._public else None)
            return execute(self.scored, origin, origin.source, setting=setting)

    def _with_public_outputs(self) -> dict[int, Ran]:
        """The tainted cells that show something, each with what the student may see.

        Outputs that were known beforehand reveal nothing, so if all are `_foreseen`, no public run
        is needed. It is all or nothing, since a choice for each cell would let an answer spell out
        a hidden input.
        """
        showing = {i: ran for i, ran in self.ran.items() if _shows(self.cells[i], ran)}
        foreseen = {i: self._foreseen(self.cells[i], ran) for i, ran in showing.items()}
        if None not in foreseen.values():
            return {i: replace(ran, shown=foreseen[i] or ()) for i, ran in showing.items()}
        self.public_session(max(showing) + 1)
        return {i: replace(ran, shown=self._publicly[i].outputs) for i, ran in showing.items()}

    def _foreseen(self, cell: Cell, ran: Ran) -> tuple[Json, ...] | None:
        """The outputs, if they are those that the student saved or else those of the model.

        Which of the two is settled beforehand, so that an answer cannot choose. A saved picture
        never equals ours byte for byte, so there it is the model's.
        """
        origin = cell.origin
        if origin and origin.is_hidden:
            return None
        outputs = without_addresses(ran.outputs)
        if cell.outputs and (origin is None or origin.solution) and not _has_picture(cell.outputs):
            is_saved = _content(without_addresses(cell.outputs)) == _content(outputs)
            return cell.outputs if is_saved else None
        expected = self.rehearsed.outputs.get(origin.key if origin else "", "")
        return outputs if outputs_digest(outputs) == expected else None


def setting_of(plan: Plan, rehearsed: RehearsedNotebook, name: str, cell: SourceCell) -> Setting:
    """What a cell of the notebook `name` is run and scored with."""
    return Setting(
        rehearsed=rehearsed.tests.get(cell.grade_id, RehearsedTest()),
        ignored_stderr=plan.ignored_stderr,
        hidden_files={f.path: f.data for f in plan.hidden if (name, cell.grade_id) in f.tests},
    )


def place_of(plan: Plan, rehearsal: Rehearsal, name: str, files: Files) -> Place:
    """Where the notebook `name` runs."""
    return Place(
        home=rehearsal.home,
        cwd=posixpath.dirname(name),
        data=tuple(folder.path for folder in plan.data),
        links=tuple((folder.link, folder.path) for folder in plan.data if folder.link),
        students_files=tuple(
            path for path in files if path.endswith(".py") and files[path] != plan.files.get(path)
        ),
    )


def _without_caches(files: Files) -> Files:
    return {path: data for path, data in files.items() if "__pycache__/" not in path}


def outputs_digest(outputs: tuple[Json, ...]) -> str:
    uncounted = [output | {"execution_count": None} for output in without_addresses(outputs)]
    return digest(uncounted) if outputs else ""


def _content(outputs: tuple[Json, ...]) -> list[object]:
    """Outputs for comparing: those that are only text lose their counts and metadata."""
    return [
        {kind: text(value) for kind, value in output["data"].items() if kind.startswith("text/")}
        if "data" in output and all(kind.startswith("text/") for kind in output["data"])
        else text(output.get("text", "")) or output
        for output in outputs
    ]


def _has_picture(outputs: tuple[Json, ...]) -> bool:
    return any("image/png" in output.get("data", ()) for output in outputs)


def _is_run(cell: Cell) -> bool:
    return cell.origin.is_run if cell.origin else cell.cell_type == "code"


def _shows(cell: Cell, ran: Ran) -> bool:
    """Whether a cell needs public outputs. A hidden test does if an attempt lost points."""
    origin = cell.origin
    if not ran.tainted or (origin and origin.judged):
        return False
    if origin and origin.is_test and ran.stop:
        return False
    if origin and origin.is_test and origin.is_hidden:
        is_attempt = (ran.error or {}).get("ename") != "NotImplementedError"
        lost = (ran.score or 0) < origin.points
        return lost and is_attempt and bool(python.statements(origin.released))
    return True


def _run_publicly(session: Session, cell: Cell, scored: Ran) -> Ran:
    """Run a cell without its hidden part. `scored` is what it did in the scored run."""
    origin = cell.origin
    if origin and (origin.judged or (origin.is_test and scored.stop)):
        return Ran()
    source = origin.released if origin and origin.is_hidden else cell.source
    hurried = Setting(seconds=HURRIED_SECONDS if scored.stop else None)
    ran = execute(session, origin, source, setting=hurried)
    if ran.stop and scored.stop:  # say which limit it really met
        return replace(ran, outputs=(*ran.outputs[:-1], scored.outputs[-1]))
    return ran
