"""The Grader: one long-lived object that turns (plan, job) into a report."""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar
from weakref import WeakValueDictionary

import psutil
from msgspec import structs

from gl.assignment import plan as plans
from gl.assignment.config import Course
from gl.assignment.records import Assignment, Plan
from gl.errors import Refusal
from gl.grading.explain.explainer import Explainer
from gl.grading.explain.records import Table
from gl.grading.explain.table import is_explained
from gl.grading.pool import Backend, Confinement, Needs, Pool, Servers, WorkerLost
from gl.grading.records import Rehearsal, Report
from gl.grading.rehearsal import Records, problems, rehearse
from gl.grading.student import fault, grade_student
from gl.intake.records import Job
from gl.sandbox import SandboxFault, require_confinement

T = TypeVar("T")

TRIES = 3  # of a job whose worker dies
WARM_PLANS = 3  # each holds its libraries in memory
JOBS_PER_CORE = 4  # that threads may run at once, so that an endless loop holds up no queue
MOST_ON_A_CLUSTER = 1024
_BREAKDOWNS = (SandboxFault.__name__, WorkerLost.__name__)


@dataclass(eq=False)
class _WarmPlan:
    """A plan with the processes and the rehearsals that are kept for its next job."""

    plan: Plan
    explainer: Explainer
    backend: Any = None  # a Backend, once one is needed
    rehearsed: dict[str, Records] = field(default_factory=dict)  # by notebook; "" for all of them
    rehearsing: Any = field(default_factory=threading.Lock)
    users: int = 0
    broken: bool = False  # its processes have failed, so the next job gets new ones

    def close(self) -> None:
        if self.backend:
            self.backend.close()


class Grader:
    """Grades any job of any plan, until it is closed.

    - Threads may share it. Jobs of different students run side by side, up to four for each core,
      and those of one student in turn.
    - It changes nothing in the calling process, and touches no gradebook. Tests run in worker
      processes, and students' code in the sandbox, where it cannot read `course` or `private`.
    - Every job gives a report. If the grader fails, the report says `fault`, never zero.
    - It rehearses a plan before it grades by it. A Refusal means that nobody can be graded:
      the model answers fail, or nothing can be confined here.

    Without a `course` it has no model answers, and grades by the `rehearsal` that it is given.
    `processes` is the number of cores that a class uses. `scheduler` is the address of a Dask
    cluster to work on. If this process is root, students' code runs as `user`.
    Servers that are `started` already are used for the first plan, if they suit it.
    """

    def __init__(
        self,
        course: Course | None,
        *,
        processes: int | None = None,
        scheduler: str | None = None,
        confined: bool = True,
        private: Iterable[Path] = (),
        user: str | None = None,
        rehearsal: Rehearsal | None = None,
        started: Servers | None = None,
    ) -> None:
        hidden = (*(course.private if course else ()), *private)
        self._course, self._scheduler, self._started = course, scheduler, started
        self._given = rehearsal or Rehearsal()
        self._confinement = Confinement(confined, tuple(map(str, hidden)), user)
        self._cores = processes or _cores()
        most = MOST_ON_A_CLUSTER if scheduler else JOBS_PER_CORE * self._cores
        self._places = threading.Semaphore(most)
        self._turns: WeakValueDictionary[str, Any] = WeakValueDictionary()  # a lock by student
        self._warm: list[_WarmPlan] = []  # the one used last is last
        self._lock = threading.Lock()
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """End every process, also in the middle of a job."""
        with self._lock:
            self._closed = True
            while self._warm:
                self._warm.pop().close()

    def warm_up(self, plan: Plan) -> None:
        """Start to import the plan's libraries, and return while that goes on."""
        with self._using(plan):
            pass

    def rehearse(
        self, plan: Plan, only: str = "", source: Assignment | None = None, *, strict: bool = True
    ) -> Rehearsal:
        """What the model answers show about the plan, or about its notebook `only`.

        They come from `source`, or else from the course. The result is kept in the course folder,
        so they run once for each plan, machine and set of packages. Unless `strict`, what is wrong
        is listed in the record's `problems` instead of being refused.
        """
        if not (course := self._course):
            return self._given
        home = self._home(plan)
        with self._using(plan, start=False) as warm, warm.rehearsing:
            names = [nb.name for nb in plan.notebooks if only in ("", nb.name)]
            if not (records := warm.rehearsed.get("") or warm.rehearsed.get(only)):
                source = structs.replace(source or plans.read(course, plan.assignment), plan=plan)
                conditions = (self._confinement.confined, self._scheduler)
                with self._threads() as threads:
                    run: Callable[..., Any] = self.run
                    start = partial(threads.submit, run, plan)
                    records = rehearse(course, source, only, conditions, start)
            rehearsed = {name: records[name] for name in names}
            failed = any(record.problems for record in rehearsed.values())
            if not failed:  # or else the machine may be mended by the next time
                warm.rehearsed[only] = records
        if failed and strict:
            raise problems.refusal(course, plan, rehearsed)
        return Rehearsal(home, rehearsed)

    def grade(
        self, plan: Plan, job: Job, *, only: str = "", rehearsal: Rehearsal | None = None
    ) -> Report:
        """Grade one job, or its notebook `only`, and wait for the report."""
        rehearsal = rehearsal or self.rehearse(plan, only)
        with self._lock:
            turn = self._turns.setdefault(job.student, threading.Lock())
        with turn, self._using(plan) as warm:
            try:
                report = self.run(plan, grade_student, job, rehearsal, only)
            except WorkerLost as error:
                report = fault(plan, job.student, error)
            warm.broken |= any(nb.reason.startswith(_BREAKDOWNS) for nb in report.notebooks)
            return warm.explainer.explained(report, job, rehearsal, partial(self.run, plan))

    def small_calls(self, plan: Plan, names: Iterable[str]) -> dict[str, Table]:
        """By notebook, for those with plain tests, the calls that can explain a failure."""
        rehearsal, run = self.rehearse(plan), partial(self.run, plan)
        plain = {nb.name for nb in plan.notebooks if any(map(is_explained, nb.cells))}
        with self._using(plan) as warm:
            return {name: warm.explainer.table(name, rehearsal, run) for name in plain & {*names}}

    def grade_all(self, plan: Plan, jobs: Iterable[Job]) -> Iterator[Report]:
        """A report for each job, in any order. Only a few jobs are held at a time."""
        jobs, rehearsal = iter(jobs), self.rehearse(plan)
        running: set[Future[Report]] = set()
        with self._using(plan) as warm, self._threads() as threads:
            while True:
                while len(running) < 2 * warm.backend.slots and (job := next(jobs, None)):
                    running.add(threads.submit(self.grade, plan, job, rehearsal=rehearsal))
                if not running:
                    return
                done, running = wait(running, return_when=FIRST_COMPLETED)
                yield from (future.result() for future in done)

    def run(self, plan: Plan, task: Callable[..., T], *arguments: object) -> T:
        """Call `task(sandbox, plan, *arguments)` in a worker. It must be a module's function."""
        with self._places:
            for tried in range(1, TRIES):
                with self._using(plan) as warm:
                    try:
                        return warm.backend.run(task, *arguments)
                    except WorkerLost:
                        warm.broken |= tried > 1  # twice is more than one worker's accident
            with self._using(plan) as warm:
                return warm.backend.run(task, *arguments)

    @contextmanager
    def _threads(self) -> Iterator[ThreadPoolExecutor]:
        threads = ThreadPoolExecutor(MOST_ON_A_CLUSTER if self._scheduler else self._cores)
        try:
            yield threads
        finally:
            threads.shutdown(wait=False, cancel_futures=True)  # Ctrl-C must not wait for a job

    @contextmanager
    def _using(self, plan: Plan, *, start: bool = True) -> Iterator[_WarmPlan]:
        """Borrow the plan's processes, and end those of idle plans that are old or broken."""
        with self._lock:
            if self._closed:
                raise RuntimeError("the grader is closed")
            known = (w for w in self._warm if not w.broken and (w.plan is plan or w.plan == plan))
            warm = next(known, None) or _WarmPlan(plan, Explainer(self._course, plan))
            if start and not warm.backend:
                warm.backend = self._start(plan)
            warm.users += 1
            self._warm = [*(other for other in self._warm if other is not warm), warm]
            for age, old in enumerate(self._warm[::-1]):
                if not old.users and (old.broken or age >= WARM_PLANS):
                    self._warm.remove(old)
                    old.close()
        try:
            yield warm
        finally:
            with self._lock:
                warm.users -= 1

    def _home(self, plan: Plan) -> str:
        """The assignment's source folder, from which relative paths are taken."""
        if not self._course:
            return self._given.home
        return str(self._course.folder("source", plan.assignment).resolve())

    def _start(self, plan: Plan) -> Backend:
        if not self._scheduler:
            return Pool(plan, self._home(plan), self._servers(Needs.of_plan(plan)), self._cores)
        from gl.grading.cluster import Cluster  # Dask is optional

        return Cluster(plan, self._home(plan), self._confinement, self._scheduler)

    def _servers(self, needs: Needs) -> Servers:
        started, self._started = self._started, None
        if started and (started.needs, started.confinement) == (needs, self._confinement):
            return started
        if started:
            started.close()
        return Servers(needs, self._confinement)


def rehearse_anywhere(course: Course, source: Assignment) -> Rehearsal:
    """Rehearse on a machine that need not be able to grade. Only the instructor's code runs."""
    if sys.platform == "win32":
        return Rehearsal()
    try:
        require_confinement()
        confined = True
    except Refusal:
        confined = False
    with Grader(course, confined=confined) as grader:
        return grader.rehearse(source.plan, source=source)


def _cores() -> int:
    me = psutil.Process()
    return len(me.cpu_affinity()) if hasattr(me, "cpu_affinity") else os.cpu_count() or 1
