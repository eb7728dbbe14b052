"""Put one student's attempt in submitted/, whole or not at all, and keep the one before it."""

import hashlib
import itertools
import os
import shutil
import stat
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import Literal

from msgspec.structs import replace

from gl.course.lms import MOODLE
from gl.course.lms.download import is_notebook
from gl.grading import deadlines
from gl.grading.config import Course
from gl.grading.intake.archives import inside
from gl.grading.intake.folder import Allowance, PastLimit
from gl.grading.receipt import (
    RECEIPT_FILE,
    TIMESTAMP_FILE,
    Receipt,
    read_receipt,
    write_receipt,
    write_timestamp,
)
from gl.grading.records import Files, Limits

EARLIER = ".earlier"
Result = Literal["new", "replaced", "updated", "unchanged", "older"]


class Unreadable(Exception):
    """A file of the download cannot be taken; the message is the cause."""


def is_link(info: zipfile.ZipInfo) -> bool:
    return stat.S_ISLNK(info.external_attr >> 16)


def read_member(archive: zipfile.ZipFile, info: zipfile.ZipInfo, size: int | None = None) -> bytes:
    # zipfile puts no bound on what one read of the other methods expands to.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or info.flag_bits & 1:
        raise Unreadable("it is encrypted, or compressed as no LMS does it")
    try:
        with archive.open(info) as member:
            return member.read(size or info.file_size + 1)
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError) as error:
        raise Unreadable("it is damaged; download the zip again") from error


def read_files(
    archive: zipfile.ZipFile, members: Iterable[tuple[str, zipfile.ZipInfo]], limits: Limits
) -> Files:
    """The files under paths that stay inside a folder and clash on no file system."""
    members, allowance = list(members), Allowance(limits, "the upload")
    try:
        allowance.spend(sum(info.file_size for _, info in members), len(members))
    except PastLimit as error:
        raise Unreadable(str(error).rstrip(".")) from error
    paths = [_short(inside(name)) for name, _ in members]
    # An upload must not pass for the time of hand-in or for our receipt.
    ours = {TIMESTAMP_FILE, RECEIPT_FILE, f".{TIMESTAMP_FILE}.part", f".{RECEIPT_FILE}.part"}
    paths = [PurePosixPath(f"uploaded-{p}") if p.parts[0].casefold() in ours else p for p in paths]
    used = {str(parent).casefold() for path in paths for parent in path.parents}
    files = {}
    for path, (_, info) in zip(paths, members, strict=True):
        others = (path.with_stem(f"{path.stem} ({n})") for n in itertools.count(2))
        free = next(
            str(p) for p in itertools.chain([path], others) if str(p).casefold() not in used
        )
        used.add(free.casefold())
        try:
            files[free] = read_member(archive, info)
        except Unreadable as error:
            raise Unreadable(f"{path} cannot be taken, as {error}") from error
    return files


def _short(path: PurePosixPath) -> PurePosixPath:
    return PurePosixPath(*(part.encode()[-200:].decode(errors="ignore") for part in path.parts))


def digest(files: Files) -> str:
    parts = sorted((name, hashlib.sha256(data).hexdigest()) for name, data in files.items())
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def place(course: Course, folder: Path, files: Files, new: Receipt, force: bool) -> Result:
    old = read_receipt(folder)
    if not force and _is_older(course, folder, new, old):
        return "older"
    if old and old.digest == new.digest and old.key == new.key and not force:
        return _update(folder, old, new)
    draft = folder.with_name(f".{folder.name}.part")
    shutil.rmtree(draft, ignore_errors=True)
    for name, data in files.items():
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        (draft / name).write_bytes(data)
    if new.time:
        write_timestamp(draft, new.time)
    write_receipt(draft, new)
    replaced = os.path.lexists(folder)
    if replaced:
        set_aside(folder)
    draft.rename(folder)
    return "replaced" if replaced else "new"


def earlier(folder: Path) -> list[Path]:
    """The attempts that `folder` held before, the oldest first."""
    kept = folder.parent / EARLIER / folder.name
    return sorted(kept.iterdir()) if kept.is_dir() else []


def set_aside(folder: Path) -> Path:
    count = max((int(path.name) for path in earlier(folder) if path.name.isdecimal()), default=0)
    target = folder.parent / EARLIER / folder.name / f"{count + 1:03}"
    target.parent.mkdir(parents=True, exist_ok=True)
    return folder.rename(target)


def notebooks_in(folder: Path) -> int:
    return sum(map(is_notebook, os.listdir(folder))) if folder.is_dir() else 0


def _is_older(course: Course, folder: Path, new: Receipt, old: Receipt | None) -> bool:
    if old is None or old.lms != new.lms:
        handed_in = deadlines.read_timestamp(course, folder)
        return bool(handed_in and new.time and new.time < handed_in)
    if new.lms != MOODLE:
        return new.attempt < old.attempt
    if new.digest == old.digest:
        return False
    if new.time and old.time and new.time != old.time:
        return new.time < old.time
    seen = {receipt.digest for path in earlier(folder) if (receipt := read_receipt(path))}
    return new.attempt < old.attempt or (new.attempt == old.attempt and new.digest in seen)


def _update(folder: Path, old: Receipt, new: Receipt) -> Result:
    """The same files again. A time that the instructor entered stays, unless the LMS's changed."""
    if new.lms == MOODLE:
        new = replace(new, attempt=old.attempt)
    if new.attempt == old.attempt:
        new = replace(new, imported=old.imported)
        if new.time is None:
            new = replace(new, time=old.time, zone_assumed=old.zone_assumed)
        elif new.time == old.time:
            new = replace(new, zone_assumed=new.zone_assumed and old.zone_assumed)
    if new == old:
        return "unchanged"
    if new.time and new.time != old.time:
        write_timestamp(folder, new.time)
    elif new.attempt != old.attempt:
        (folder / TIMESTAMP_FILE).unlink(missing_ok=True)
    write_receipt(folder, new)
    return "updated"
