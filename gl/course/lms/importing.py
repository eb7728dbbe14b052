"""Bring a bulk download into submitted/, and account for every file in it."""

import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from gl.course.lms import MOODLE, Outcome, attempts, classlist, download, unzip, worksheet
from gl.course.lms.download import Download, Upload
from gl.course.lms.people import Register
from gl.errors import Refusal
from gl.grading import deadlines, store, submitted, times
from gl.grading.config import Course
from gl.grading.receipt import Receipt, read_receipt

Watch = Callable[[Sequence[Upload]], Iterable[Upload]]


def receipts(course: Course, assignment: str) -> dict[str, Receipt]:
    """By student, for the work that came from an LMS."""
    return {
        student: receipt
        for student in submitted.students(course, assignment)
        if (receipt := read_receipt(course.folder("submitted", assignment, student)))
    }


def take_in(
    course: Course,
    assignment: str,
    path: Path,
    *,
    sheet: Path | None = None,
    matches: Mapping[str, str] | None = None,
    force: bool = False,
    watch: Watch = iter,
) -> Outcome:
    """`matches` names the student for an id of the LMS; `force` takes even an older attempt."""
    assignment = course.require(assignment)
    with unzip.open_zip(path) as archive, store.lock(course), course.gradebook() as gradebook:
        register = Register(gradebook)
        found = _sort_out(course, assignment, path, archive, register)
        if not force:
            _require_same_assignment(course, assignment, path.name, found)
        run = _Run(course, assignment, archive, found, force)
        uploads: Sequence[Upload] = found.uploads
        if sheet and found.lms != MOODLE:
            raise Refusal(f"--sheet is for Moodle, and {path.name} comes from {found.lms}.")
        if sheet:
            uploads, run.notes = worksheet.complete(found.uploads, classlist.read(sheet))
        students = run.identify(register, uploads, matches or {})
        register.save()
        for upload in watch(uploads):
            run.take(upload, students.get(upload.key))
    return run.outcome(path.name)


def _sort_out(
    course: Course, assignment: str, path: Path, archive: zipfile.ZipFile, register: Register
) -> Download:
    def peek(info: zipfile.ZipInfo) -> str:
        try:
            return unzip.read_member(archive, info, 1000).decode(errors="replace")
        except unzip.Unreadable:
            return ""

    members = [info for info in archive.filelist if info.filename[-1:] not in "/\\"]
    expected = {file.name for file in course.folder("source", assignment).iterdir()}
    return download.sort_out(path.name, members, peek, expected, set(register.holders))


def _require_same_assignment(course: Course, assignment: str, file: str, found: Download) -> None:
    uploaded = Counter(PurePosixPath(name).name for u in found.uploads for name, _ in u.files)
    fitting = {
        name: sum(uploaded[nb.name] for nb in course.folder("source", name).glob("*.ipynb"))
        for name in course.assignments()
    }
    best = max(fitting, key=fitting.__getitem__)
    if fitting[best] > max(2 * fitting[assignment], len(found.uploads) // 2):
        raise Refusal(
            f"The notebooks in {file} are named like those of {best}, not {assignment}; "
            "add --force if that is as it should be."
        )


class _Run:
    """One import, and the account that it keeps."""

    def __init__(
        self,
        course: Course,
        assignment: str,
        archive: zipfile.ZipFile,
        found: Download,
        force: bool,
    ) -> None:
        self.course, self.assignment, self.archive = course, assignment, archive
        self.found, self.force, self.limits = found, force, course.limits
        self.zone = deadlines.read_policy(course.config).zone
        self.now = times.now()
        self.results = Counter[str]()
        self.files = Counter[str]()
        self.lines: list[str] = []
        self.notes: list[str] = []
        self.late: list[str] = []
        self.undated: list[str] = []

    def folder(self, student: str) -> Path:
        return self.course.folder("submitted", self.assignment, student)

    def identify(
        self, register: Register, uploads: Sequence[Upload], given: Mapping[str, str]
    ) -> dict[str, str]:
        """The student for each upload's key, but for uploads that two students could have made."""
        held = {
            receipt.key: student
            for student, receipt in receipts(self.course, self.assignment).items()
            if receipt.lms == self.found.lms and student in register.students
        }
        if unknown := given.keys() - {upload.key for upload in uploads}:
            raise Refusal(f"Nobody in this download has the id {min(unknown)}, given in --match.")
        # An earlier import's choice stands, unless a worksheet now tells more.
        chosen = {u.key: held[u.key] for u in uploads if u.key in held and len(u.person.ids) == 1}
        chosen |= {key: register.find(typed) for key, typed in given.items()}
        for student, count in Counter(chosen.values()).most_common(1):
            if count > 1:
                raise Refusal(f"--match would give {student} the work of two people.")
        matches = register.match(
            (upload.person for upload in uploads),
            pinned={u.person: chosen[u.key] for u in uploads if u.key in chosen},
            taken=set(held.values()),
        )
        had_class, students, added = bool(register.students), {}, []
        for upload in uploads:
            person = upload.person
            if person in matches.unsure:
                remedy = "--sheet WORKSHEET or " if self.found.lms == MOODLE else ""
                self.notes.append(
                    f"{person} was not imported: it may be {' or '.join(matches.unsure[person])}. "
                    f"Import again with {remedy}--match {upload.key}=STUDENT."
                )
                continue
            if student := matches.found.get(person, ""):
                register.learn(student, person)
            else:
                student = register.add(person)
                added.append(student)
            students[upload.key] = student
            if held.get(upload.key, student) != student:
                kept = attempts.set_aside(self.folder(held[upload.key]))
                self.notes.append(
                    f"The work of {person} now counts for {student}; the copy that "
                    f"{held[upload.key]} had is in {kept}, and its manual marks did not move."
                )
        if added and had_class:
            self.notes.append(
                f"Not on the roster, and added: {', '.join(added)}. If one of them is on it under "
                "another name, import again with --match ID=STUDENT."
            )
        return students

    def take(self, upload: Upload, student: str | None) -> None:
        links = [info for _, info in upload.files if unzip.is_link(info)]
        self.notes += [f"{info.filename!r} is a link, and was left." for info in links]
        self.files["links"] += len(links)
        upload = replace(upload, files=tuple(f for f in upload.files if not unzip.is_link(f[1])))
        self.files["earlier attempts"] += len(upload.earlier)
        self.files["receipts"] += len(upload.receipts)
        try:
            result = self._place(upload, student) if student else "held back"
        except unzip.Unreadable as error:
            self.notes.append(f"The work of {student} was not imported: {error}.")
            result = "held back"
        self.results[result] += 1
        kinds = {"held back": "held back", "older": "earlier attempts"}
        self.files[kinds.get(result, "in submitted/")] += len(upload.files)
        self.lines += [f"{student}: {i.filename} is an earlier attempt." for i in upload.earlier]

    def _place(self, upload: Upload, student: str) -> str:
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
        )
        if upload.clock:
            readings = {
                times.to_utc(upload.clock.replace(tzinfo=self.zone or UTC, fold=fold))
                for fold in (0, 1)
            }
            receipt = replace(receipt, time=min(readings), zone_assumed=self.zone is None)
            if len(readings) > 1:
                self.lines.append(
                    f"{student}: the clocks changed at {upload.clock}; took the earlier."
                )
        folder = self.folder(student)
        notebooks = attempts.notebooks_in(folder)
        result = attempts.place(self.course, folder, files, receipt, self.force)
        if result == "older":
            self.lines.append(f"{student}: kept the later attempt that was here (see --force).")
            return result
        if result == "replaced":
            kept = attempts.earlier(folder)[-1]
            self.lines.append(f"{student}: new attempt; the one before is in {kept}.")
            if sum(map(download.is_notebook, files)) < notebooks:
                self.notes.append(f"The new attempt of {student} has fewer notebooks than {kept}.")
        if upload.late:
            self.late.append(student)
        if upload.late is not False and not deadlines.read_timestamp(self.course, folder):
            self.undated.append(student)
        return result

    def outcome(self, file: str) -> Outcome:
        found = self.found
        self.files["system clutter"] = len(found.clutter)
        self.files["nobody's"] = len(found.strays)
        self.notes += [
            f"{i.filename!r} is named after no student, and was left." for i in found.strays
        ]
        lines = [
            f"{file} ({found.lms}) has the work of {len(found.uploads)} students: "
            f"{_tally(self.results)}.",
            f"Its {self.files.total()} files: {_tally(self.files)}.",
            *self.lines,
        ]
        if self.late:
            lines.append(f"Marked late by {found.lms}: {', '.join(self.late)}.")
        if any(upload.clock for upload in found.uploads):
            lines.append(f"Its times were read in {self.zone or 'UTC: the course sets no zone'}.")
        if self.undated and deadlines.penalises(self.course):
            remedy = "import again with --sheet WORKSHEET, or " if found.lms == MOODLE else ""
            self.notes.append(
                f"A late penalty needs a time, and {found.lms} gives none for "
                f"{', '.join(self.undated)}: {remedy}use `glkit received {self.assignment} "
                "STUDENT TIME`."
            )
        return Outcome("\n".join(lines), tuple(self.notes))


def _tally(counts: Counter[str]) -> str:
    return ", ".join(f"{count} {what}" for what, count in counts.most_common() if count)
