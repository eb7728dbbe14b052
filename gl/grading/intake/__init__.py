"""Intake: from whatever a student handed in to notebooks that are lined up with the source."""

from gl.grading.intake import archives, notebooks
from gl.grading.intake.folder import PastLimit, read_folder
from gl.grading.records import Cell, Found, Job, NotFound, Plan, Submission

__all__ = ["read_folder", "receive"]


def receive(plan: Plan, job: Job) -> Submission:
    """Find each notebook of the assignment in `job`."""
    try:
        if job.refusal:
            raise PastLimit(job.refusal)
        entries, _ = archives.unpack(job.files, plan.files, plan.limits)
    except PastLimit as error:
        return Submission(tuple(NotFound(s, "unreadable", str(error)) for s in plan.notebooks), {})
    results: list[Found | NotFound] = []
    for source in plan.notebooks:
        entry = next((e for e in entries if e.path.name == f"{source.name}.ipynb"), None)
        if entry is None:
            results.append(NotFound(source, "absent", f"{source.name} was not handed in."))
            continue
        try:
            handed = notebooks.read(entry.name, entry.data, plan.limits) or []
        except notebooks.Unreadable as error:
            results.append(NotFound(source, "unreadable", f"{entry.name} {error}."))
            continue
        answers = {h.grade_id: h.source for h in handed}
        cells = tuple(
            Cell(c, c.cell_type, answers.get(c.grade_id, c.released) if c.solution else c.source)
            for c in source.cells
        )
        results.append(Found(source, entry.name, cells))
    own = {str(e.path): e.data for e in entries if e.path.suffix != ".ipynb"}
    return Submission(tuple(results), own | plan.files)
