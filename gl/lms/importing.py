"""Bring a bulk download into submitted/, and account for every file in it."""

import os
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from gl.assignment.config import Course
from gl.errors import Refusal, headcount, short_list
from gl.gradebook import Gradebook, people, schedule, teams
from gl.grading import deadlines
from gl.intake import submitted, times, zips
from gl.intake.receipt import Receipt
from gl.lms import (
    FEEDBACK_COMMENT,
    MOODLE,
    Account,
    attempts,
    classlist,
    download,
    groups,
    senders,
    unzip,
    worksheet,
)
from gl.lms.download import Download, LatestUpload
from gl.lms.people import Register

Watch = Callable[[Sequence[LatestUpload]], Iterable[LatestUpload]]


def take_in(
    course: Course,
    assignment: str,
    path: Path,
    *,
    sheet: Path | None = None,
    matches: Mapping[str, str] | None = None,
    force: bool = False,
    watch: Watch = iter,
) -> Account:
    """`matches` names the student for an id of the LMS; `force` takes even an older attempt."""
    assignment = course.require(assignment)
    book = Gradebook(course)
    with unzip.open_zip(path) as archive, book.lock():
        with book.reading() as db:
            register, due = Register(people.roster(db)), schedule.deadline(db, assignment)
            grouped = teams.groups(db, assignment)
        found = _sort_out(course, assignment, path, archive, register)
        if not force:
            _require_same_assignment(course, assignment, path.name, found)
        run = _Import(course, assignment, archive, found, force, due)
        if sheet and found.lms != MOODLE:
            raise Refusal(f"--sheet is for Moodle, and {path.name} comes from {found.lms}.")
        rows = classlist.read(sheet) if sheet else None
        listed = groups.listed_in(rows, register) if rows and grouped else {}
        uploads, given = groups.to_members(found.uploads, grouped, listed)
        if rows:
            uploads, run.notes = worksheet.complete(uploads, rows)
            uploads = groups.with_mates(uploads, grouped, listed, rows)
        with book.writing() as db:
            students, notes = senders.identify(
                db, course, assignment, found.lms, uploads, register, {**given, **(matches or {})}
            )
            people.save(db, register.records())
        run.notes += notes
        for upload in watch(uploads):
            run.take(upload, students.get(upload.key))
    return run.account(path.name)


def _sort_out(
    course: Course, assignment: str, path: Path, archive: zipfile.ZipFile, register: Register
) -> Download:
    def peek(info: zipfile.ZipInfo) -> str:
        if info.file_size > 1 << 20:  # no receipt is that long
            return ""
        try:
            return unzip.read_member(archive, info)[:1000].decode(errors="replace")
        except unzip.BadUpload:
            return ""

    if archive.comment == FEEDBACK_COMMENT:
        raise Refusal(f"{path.name} is the feedback that `glkit pack` wrote, not a download.")
    members = zips.files_in(archive)
    expected = _file_names(course, assignment)
    return download.sort_out(path.name, members, peek, expected, set(register.holders), assignment)


def _file_names(course: Course, assignment: str) -> list[str]:
    """Without their folders, which most uploads lose."""
    paths = course.folder("source", assignment).rglob("*")
    return [path.name for path in paths if not path.parent.name.startswith(".")]


def _require_same_assignment(course: Course, assignment: str, file: str, found: Download) -> None:
    uploaded = Counter(PurePosixPath(name).name for u in found.uploads for name, _ in u.files)
    fitting = {
        name: sum(uploaded[own] for own in _file_names(course, name) if download.is_notebook(own))
        for name in {assignment, *course.assignments()}
    }
    best = max(fitting, key=fitting.__getitem__)
    if fitting[best] > max(2 * fitting[assignment], len(found.uploads) // 2):
        raise Refusal(
            f"The notebooks in {file} are named like those of {best}, not {assignment}; "
            "add --force if that is as it should be."
        )


class _Import:
    """One import, and the account that it keeps."""

    def __init__(
        self,
        course: Course,
        assignment: str,
        archive: zipfile.ZipFile,
        found: Download,
        force: bool,
        due: datetime | None,
    ) -> None:
        self.course, self.assignment, self.archive = course, assignment, archive
        self.found, self.force, self.limits = found, force, course.limits
        self.zone = deadlines.read_policy(course.config).zone
        self.now, self.due = times.now(), due
        self.results = Counter[str]()
        self.files = Counter[str]()
        self.lines: list[str] = []
        self.notes: list[str] = []
        self.without_worksheet = False
        self.late: list[str] = []
        self.own_deadlines: dict[datetime, list[str]] = {}
        self.undated: list[str] = []

    def take(self, upload: LatestUpload, student: str | None) -> None:
        links = [info for _, info in upload.files if zips.is_link(info)]
        self.notes += [f"{info.filename!r} is a link, and was left." for info in links]
        self.files["left as a link"] += len(links)
        upload = replace(upload, files=tuple(f for f in upload.files if not zips.is_link(f[1])))
        self.files["superseded"] += len(upload.earlier)
        self.files["read as a receipt"] += len(upload.receipts)
        try:
            result = self._place(upload, student) if student else "held back"
        except unzip.BadUpload as error:
            self.notes.append(f"The work of {student} was not imported: {error}.")
            result = "held back"
        self.results[result] += 1
        kinds = {"held back": "held back", "older": "superseded"}
        self.files[kinds.get(result, "in submitted/")] += len(upload.files)
        self.lines += [f"{student}: {i.filename} is an earlier attempt." for i in upload.earlier]

    def _place(self, upload: LatestUpload, student: str) -> str:
        files = unzip.read_files(self.archive, upload.files, self.limits)
        receipt = Receipt(
            self.found.lms,
            upload.key,
            upload.person.name,
            imported=self.now,
            digest=attempts.digest(files),
            attempt=upload.attempt,
            late=upload.late,
            prefix=upload.prefix,
            prefixes=upload.prefixes,
            flags=upload.flags,
            by_group=upload.by_group,
            mates=upload.mates,
        )
        if upload.deadline:
            receipt = replace(receipt, deadline=max(times.readings(upload.deadline, self.zone)))
        if upload.clock:
            readings = times.readings(upload.clock, self.zone)
            receipt = replace(receipt, time=min(readings), zone_assumed=self.zone is None)
            if len(readings) > 1:
                self.lines.append(
                    f"{student}: the clocks changed at {upload.clock}; took the earlier."
                )
        folder = self.course.folder("submitted", self.assignment, student)
        notebooks = attempts.notebooks_in(folder)
        result = attempts.place(self.course, folder, files, receipt, self.force)
        if result == "older":
            self.lines.append(f"{student}: kept the later attempt that was here (see --force).")
            return result
        if result == "replaced":
            kept = os.path.relpath(attempts.earlier(folder)[-1])
            self.lines.append(f"{student}: new attempt; the one before is in {kept}.")
            if sum(map(download.is_notebook, files)) < notebooks:
                self.notes.append(f"The new attempt of {student} has fewer notebooks than {kept}.")
        if receipt.deadline and receipt.deadline != self.due:
            self.own_deadlines.setdefault(receipt.deadline, []).append(student)
        self.without_worksheet |= upload.flags is None
        if upload.late:
            self.late.append(student)
        if upload.late is not False and not submitted.readable_timestamp(self.course, folder):
            self.undated.append(student)
        return result

    def account(self, file: str) -> Account:
        found = self.found
        self.files["system clutter"] = len(found.clutter)
        self.files["unclaimed"] = len(found.strays)
        self.notes += [
            f"{i.filename!r} is named after no student, and was left." for i in found.strays
        ]
        total = self.files.total()
        lines = [
            f"{file} ({found.lms}) has the work of {headcount(len(found.uploads))}: "
            f"{_tally(self.results)}.",
            f"Its {total} file{'s' * (total != 1)}: {_tally(self.files)}.",
            *self.lines,
        ]
        for deadline, students in sorted(self.own_deadlines.items()):
            given = (
                f"{found.lms} gives {short_list(students)} until {times.show(deadline, self.zone)}"
            )
            if self.due is None:
                lines.append(f"{given}; no work is late until you run `glkit due`.")
            elif deadline < self.due:
                self.notes.append(f"{given}, but the later deadline of `glkit due` counts.")
            else:
                lines.append(f"{given}, and that counts.")
        if self.late:
            lines.append(f"Marked late by {found.lms}: {', '.join(self.late)}.")
        if any(upload.clock for upload in found.uploads):
            lines.append(f"Its times were read in {self.zone or 'UTC: the course sets no zone'}.")
        if found.lms == MOODLE and self.without_worksheet:
            lines.append("Moodle's download has drafts too; add --sheet WORKSHEET to flag them.")
        if self.undated and deadlines.penalises(self.course):
            remedy = "import again with --sheet WORKSHEET, or " if found.lms == MOODLE else ""
            self.notes.append(
                f"A late penalty needs a time, and {found.lms} gives none for "
                f"{', '.join(self.undated)}: {remedy}use `glkit received {self.assignment} "
                "STUDENT TIME`."
            )
        return Account("\n".join(lines), tuple(self.notes))


def _tally(counts: Counter[str]) -> str:
    return ", ".join(f"{count} {what}" for what, count in counts.most_common() if count)
