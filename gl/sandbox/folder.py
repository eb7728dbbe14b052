"""A notebook's scratch folder: where things lie in it, and how it is filled and put back.

    scratch/                          HOME and TMPDIR
    scratch/tmp, scratch/shm          what the notebook sees as /tmp and /dev/shm
    scratch/work/course/source/ps1    the working folder of an assignment in /course/source/ps1
    scratch/work/course/data          a link to the data folder /course/data

Since work/ mirrors the real paths, a relative path leads where it does for the instructor.
"""

import os
import shutil
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gl.assignment.records import Files
from gl.sandbox.wire import Order

PRIVATE = {"/tmp": "tmp", "/dev/shm": "shm"}
_COARSE_CLOCK = 5  # the clock that dates files, which moves every few milliseconds


def is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def mirror(order: Order) -> str:
    """The folder that stands for the root of the real file system."""
    return f"{order.scratch}/work"


def location(order: Order, name: str) -> Path:
    """Where the file goes that is called `name` from the assignment's folder."""
    path = os.path.normpath(os.path.join(mirror(order) + order.place.home, name))
    if not is_within(path, mirror(order)):
        raise OSError(f"the file {name!r} would lie outside its folder")
    return Path(path)


def write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    if data.startswith(b"#!"):
        path.chmod(0o755)


def fill(order: Order, files: Files) -> None:
    """Write `files` and link the data. No student code has run yet, so no link is in the way."""
    for name, data in files.items():
        write(location(order, name), data)
    owner = os.stat(order.scratch)
    if owner.st_uid != os.geteuid():
        for entry, _ in entries(order.scratch):
            os.chown(entry, owner.st_uid, owner.st_gid)
    for name, real in order.place.links:
        _link(Path(real), location(order, name), location(order, ""))
    for real in sorted(order.place.data):
        _link(Path(real), Path(mirror(order) + real), location(order, ""))


def _link(real: Path, place: Path, home: Path) -> None:
    """Link to `real`; to its parts if a folder is already there. Given files stay as they are."""
    if any(parent.is_symlink() for parent in place.parents):
        return  # it lies in data that is linked already
    if not os.path.lexists(place):
        place.parent.mkdir(parents=True, exist_ok=True)
        place.symlink_to(real)
    elif real.is_dir() and place.is_dir() and not place.is_symlink():
        for part in real.iterdir():
            if place / part.name != home:
                _link(part, place / part.name, home)


def contents(order: Order) -> Files:
    """The files in the assignment's folder, by their names from there. No link is followed."""
    home, owner = str(location(order, "")), os.stat(order.scratch).st_uid
    found, used = {}, 0
    for path, _, names, parent in os.fwalk(order.scratch):
        for name in names if is_within(path, home) and "__pycache__" not in path else ():
            with suppress(OSError):
                flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
                with open(os.open(name, flags, dir_fd=parent), "rb") as file:
                    about = os.fstat(file.fileno())
                    fits = used + about.st_size <= order.disk_bytes  # a sparse file may not
                    if stat.S_ISREG(about.st_mode) and about.st_uid == owner and fits:
                        found[f"{path}/{name}"[len(home) + 1 :]] = file.read(about.st_size)
                        used += about.st_size
    return found


def entries(top: str) -> Iterator[tuple[str, os.stat_result]]:
    """Everything in a folder that may be changing, each folder before its contents."""
    folders = [top]
    while folders:
        with suppress(FileNotFoundError, NotADirectoryError), os.scandir(folders.pop()) as found:
            for entry in found:
                with suppress(FileNotFoundError):
                    yield entry.path, entry.stat(follow_symlinks=False)
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)


class FolderSnapshot:
    """What a folder holds. No process may write there while one is taken or restored."""

    def __init__(self, top: str) -> None:
        self._top = top
        self._before = self._scan()
        # A file that is changed in the same tick of the clock would keep its date.
        dates = (file.st_ctime_ns for file in self._before.values() if stat.S_ISREG(file.st_mode))
        if max(dates, default=0) >= time.clock_gettime_ns(_COARSE_CLOCK):
            time.sleep(time.clock_getres(_COARSE_CLOCK))

    def restore(self) -> bool:
        """Remove what is new. False if something older was changed, which cannot be undone."""
        now = self._scan()
        for path, old in self._before.items():
            if path not in now or _identity(now[path]) != _identity(old):
                return False
        for path, file in now.items():
            if path not in self._before and os.path.dirname(path) in self._before:
                shutil.rmtree(path) if stat.S_ISDIR(file.st_mode) else os.unlink(path)
        for path, old in self._before.items():
            if now[path].st_ctime_ns != old.st_ctime_ns:
                os.utime(path, ns=(old.st_atime_ns, old.st_mtime_ns))
        return True

    def _scan(self) -> dict[str, os.stat_result]:
        return {self._top: os.stat(self._top), **dict(entries(self._top))}


def _identity(file: os.stat_result) -> tuple[int, ...]:
    if stat.S_ISDIR(file.st_mode):
        return file.st_ino, file.st_mode
    return file.st_ino, file.st_size, file.st_ctime_ns
