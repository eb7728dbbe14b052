"""The records that pass between the stages of grading, in the order in which they are made."""

from typing import Any, Literal

from msgspec import Struct

from gl.checks.verdict import Verdict

Json = dict[str, Any]
Files = dict[str, bytes]  # by relative path, with forward slashes


class Limits(Struct, frozen=True):
    """What one submission may use. Each field can be set as `c.Glkit.<field>`."""

    cell_seconds: float = 30
    notebook_seconds: float = 600
    memory_mb: int = 2048
    processes: int = 32
    output_mb: int = 8
    disk_mb: int = 256
    submission_mb: int = 256
    files: int = 2000
    cells: int = 5000
    nesting: int = 64


class SourceCell(Struct, frozen=True):
    """A cell of the instructor's notebook, with the model answer taken out."""

    id: str  # nbformat's cell id; empty before nbformat 4.5
    cell_type: str
    source: str  # with its hidden tests and rubric
    released: str  # as students got it
    metadata: Json  # as nbgrader records it before hiding anything, checksum included
    attachments: Json = {}
    grade_id: str = ""
    solution: bool = False
    grade: bool = False
    task: bool = False
    locked: bool = False
    points: float = 0
    skipped: bool = False  # a lesson cell, which grading does not rerun
    judged: bool = False  # a test that runs outside the student's process
    seconds: float | None = None  # this cell's own time limit

    @property
    def is_test(self) -> bool:
        return self.grade and not self.solution and self.cell_type == "code"

    @property
    def is_run(self) -> bool:
        """A test runs whatever its tags say, since a skipped one would pass."""
        return self.cell_type == "code" and (self.is_test or not self.skipped)

    @property
    def is_manual(self) -> bool:
        return self.task or (self.grade and not self.is_test)


class SourceNotebook(Struct, frozen=True):
    name: str  # without .ipynb
    cells: tuple[SourceCell, ...]
    metadata: Json


class Plan(Struct, frozen=True):
    """Everything that a worker needs to grade any submission of one assignment."""

    assignment: str
    notebooks: tuple[SourceNotebook, ...]
    files: Files  # the data and modules beside the source notebooks
    editable: tuple[str, ...]  # those of `files` for which the student's copy counts
    modules: tuple[str, ...]  # the installed libraries that the source notebooks import
    limits: Limits


class Job(Struct, frozen=True):
    """What one student handed in."""

    student: str
    files: Files
    refusal: str = ""  # why the folder was not read, if it is past a limit
    notes: tuple[str, ...] = ()  # what was left out while reading it, such as links


class Cell(Struct, frozen=True):
    """A cell of a submission once it is lined up with the source."""

    origin: SourceCell | None  # None for a cell that the student added
    cell_type: str
    source: str  # what is run or marked: for a locked cell, the instructor's text
    outputs: tuple[Json, ...] = ()  # as the student saved them, in valid nbformat
    attachments: Json = {}

    @property
    def untouched(self) -> bool:
        return self.origin is not None and self.source.split() == self.origin.released.split()


class Found(Struct, frozen=True):
    """A notebook ready to run: every source cell once and in order, among the student's own."""

    source: SourceNotebook
    file: str
    cells: tuple[Cell, ...]
    repairs: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()  # what a person must decide


class NotFound(Struct, frozen=True):
    source: SourceNotebook
    state: Literal["absent", "unreadable"]
    reason: str


class Submission(Struct, frozen=True):
    """What intake makes of a job."""

    notebooks: tuple[Found | NotFound, ...]  # one for each source notebook
    files: Files  # what lies beside the notebooks while they run


class Grade(Struct, frozen=True, omit_defaults=True):
    grade_id: str
    points: float
    score: float | None  # None where a person must mark
    verdict: Verdict | None = None  # of a judged test


class NotebookReport(Struct, frozen=True, omit_defaults=True):
    """One notebook's result. A `fault` is the grader's own: it is never cached and never a zero."""

    name: str
    state: Literal["graded", "absent", "unreadable", "fault"]
    reason: str = ""
    file: str = ""
    repairs: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    stops: tuple[str, ...] = ()  # cells that crashed or ran into a limit
    grades: tuple[Grade, ...] = ()
    answers: dict[str, str] = {}  # the text of each answer cell that was touched, by grade id
    ipynb: bytes = b""  # the graded notebook; it is stored in autograded/, not with the report


class Report(Struct, frozen=True):
    student: str
    notebooks: tuple[NotebookReport, ...]


Status = Literal["graded", "needs-marking", "needs-attention", "not-graded", "missing"]


class Mark(Struct, frozen=True):
    """One question as the gradebook has it now, manual marks included."""

    notebook: str
    grade_id: str
    points: float
    score: float | None  # None while it is not graded or not marked


class Standing(Struct, frozen=True):
    """Where one student stands on one assignment."""

    student: str
    status: Status
    reason: str
    score: float | None  # after the late penalty; None for not-graded and missing
    max_score: float
    penalty: float = 0
    marks: tuple[Mark, ...] = ()  # one for each question, in the order of the source
    first_name: str = ""
    last_name: str = ""
    email: str = ""
    lms_user_id: str = ""
    next_step: str = ""
    notes: tuple[str, ...] = ()  # repairs, stopped cells and accepted flags
