"""Read the names in a bulk download: which LMS made it, and who handed in each file."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from pathlib import PurePosixPath
from zipfile import ZipInfo

from msgspec import Struct

from gl.errors import Refusal
from gl.lms import BLACKBOARD, CANVAS, MOODLE, names
from gl.lms.people import ListedPerson

# From the most to the least particular, since a name can fit more than one.
PATTERNS = {
    MOODLE: re.compile(
        r"(?:[^/]*/)*?(?P<prefix>(?P<name>[^/]*?)_(?P<key>[0-9]{1,18}))"
        r"_assignsubmission_[a-z]+(?:_?/|_)(?P<file>.+)"
    ),
    BLACKBOARD: re.compile(
        r"(?:.*/)?(?P<key>[^/]+?_[^/]+?)_attempt_(?P<time>\d{4}(?:-\d\d){5})"
        r"(?:\.txt|_?(?P<file>[^/]+))"
    ),
    CANVAS: re.compile(
        # A quiz's files carry the question's id, the same for everyone, where the user's belongs.
        r"(?:.*/)?(?![^/_]*(?:_\d+)?_question_\d+_\d+_)"
        r"(?P<prefix>(?:(?P<name>[^/]*?)_(?!anon_))??(?P<late>LATE_|(?<=_)late_)?"
        r"(?P<key>anon_[A-Za-z0-9]{5}|(?<=_)[0-9]{1,18})_"
        r"(?:(?P<attachment>[0-9]{1,18})_|(?=(?:text|link)\.html$)))(?P<file>[^/]+)"
    ),
}
KINDS = {CANVAS: "canvas", MOODLE: "moodle", BLACKBOARD: "login"}
_LONGEST_NAME = 1024
# What Canvas or a browser adds to a name that comes again.
_REPEAT = re.compile(r"(?:-[0-9a-f]{8}-[0-9a-f-]{27}|-\d+| ?\(\d+\))(?=\.\w+$)")

Member = tuple[ZipInfo, re.Match[str]]
Peek = Callable[[ZipInfo], str]  # the start of a file's text


class LatestUpload(Struct, frozen=True):
    """One student's latest attempt."""

    key: str
    person: ListedPerson
    files: tuple[tuple[str, ZipInfo], ...]  # with the names that the student gave them
    attempt: int
    prefix: str  # how the LMS wants the names of returned files to start
    late: bool | None = None
    clock: datetime | None = None  # in the LMS's zone
    earlier: tuple[ZipInfo, ...] = ()
    receipts: tuple[ZipInfo, ...] = ()
    prefixes: dict[str, str] = {}  # by file, where each upload has a prefix of its own
    deadline: datetime | None = None  # the student's own, in the LMS's zone
    flags: tuple[str, ...] | None = None  # None without a worksheet
    by_group: bool = False  # these two are as in a Receipt
    mates: dict[str, str] = {}


class Download(Struct, frozen=True):
    lms: str
    uploads: tuple[LatestUpload, ...]
    clutter: tuple[ZipInfo, ...]  # what an operating system added
    strays: tuple[ZipInfo, ...]  # named after no student


def sort_out(
    file: str,
    members: Sequence[ZipInfo],
    peek: Peek,
    expected: Collection[str],
    known: Collection[str],
    assignment: str,
) -> Download:
    """`expected` are the assignment's file names, and `known` the ids of the class."""
    clutter = tuple(info for info in members if _is_clutter(info.filename))
    rest = [info for info in members if not _is_clutter(info.filename)]
    fits = {
        lms: [
            (info, match)
            for info in rest
            if len(info.filename) <= _LONGEST_NAME
            and (match := pattern.fullmatch(info.filename.replace("\\", "/")))
        ]
        for lms, pattern in PATTERNS.items()
    }
    lms = max(fits, key=lambda lms: len(fits[lms]))
    if not fits[lms]:
        example = f"its first file is {rest[0].filename!r}" if rest else "it is empty"
        raise Refusal(f"{file} is no bulk download of Canvas, Moodle or Blackboard: {example}.")
    groups = defaultdict(list)
    for info, match in fits[lms]:
        groups[match["key"]].append((info, match))
    if lms == CANVAS:
        uploads = [_canvas(group, expected) for group in groups.values()]
    elif lms == MOODLE:
        # Anonymous marking calls everyone "Participant", in the site's language.
        called = {match["name"] for _, match in fits[lms]}
        anonymous = called == {"Participant"} or (len(called) == 1 and len(groups) > 2)
        uploads = [_moodle(group, anonymous) for group in groups.values()]
    else:
        uploads = _blackboard(groups, peek, known, assignment)
    placed = {info for u in uploads for info in (*(i for _, i in u.files), *u.earlier, *u.receipts)}
    return Download(lms, tuple(uploads), clutter, tuple(i for i in rest if i not in placed))


def _is_clutter(name: str) -> bool:
    parts = name.split("/")
    return "__MACOSX" in parts or parts[-1] in (".DS_Store", "Thumbs.db", "desktop.ini")


def _canvas(group: list[Member], expected: Collection[str]) -> LatestUpload:
    """Canvas numbers attachments as they arrive, so the last one of each name is the latest."""
    group = sorted(group, key=lambda member: int(member[1]["attachment"] or 0))
    newest = group[-1][1]
    ours = {name.casefold(): name for name in expected}
    theirs = {match["file"].casefold(): match["file"] for _, match in group}
    # With one notebook to hand in, a late one replaces a punctual one whatever their names.
    replacing = sum(map(is_notebook, expected)) == 1 and any(
        match["late"] and is_notebook(match["file"]) for _, match in group
    )
    # Notebooks in different folders may share a name, and Canvas then numbers them.
    namesakes = {name.casefold() for name, count in Counter(expected).items() if count > 1}
    latest, prefixes = {}, {}
    for info, match in group:
        if replacing and is_notebook(match["file"]) and not match["late"]:
            continue
        originals = _originals(match["file"].casefold())
        fitting = [ours[name] for name in reversed(originals) if name in ours]
        fitting += [theirs[name] for name in originals if name in theirs]
        name = fitting[0] if namesakes.isdisjoint(originals) else match["file"]
        latest[name], prefixes[name] = info, match["prefix"]
    taken = set(latest.values())
    return LatestUpload(
        newest["key"],
        ListedPerson((("canvas", newest["key"]),), last=newest["name"] or ""),
        tuple(latest.items()),
        attempt=int(newest["attachment"] or 0),
        prefix=newest["prefix"],
        prefixes=prefixes,
        late=bool(newest["late"]),
        earlier=tuple(info for info, _ in group if info not in taken),
    )


def _originals(name: str) -> list[str]:
    """What the file may have been called at first.

    >>> _originals("ps-2 (1)-3.ipynb")
    ['ps.ipynb', 'ps-2.ipynb', 'ps-2 (1).ipynb', 'ps-2 (1)-3.ipynb']
    """
    found = [name]
    while (shorter := _REPEAT.sub("", found[0])) != found[0]:
        found.insert(0, shorter)
    return found


def _moodle(group: list[Member], anonymous: bool) -> LatestUpload:
    """Moodle dates the files by the download, which at least puts two downloads in order."""
    first = group[0][1]
    downloaded = max(info.date_time for info, _ in group)
    return LatestUpload(
        first["key"],
        ListedPerson((("moodle", first["key"]),), *names.split("" if anonymous else first["name"])),
        tuple((match["file"], info) for info, match in group),
        attempt=int("".join(f"{part:02}" for part in downloaded)),
        prefix=moodle_prefix(first["name"], first["key"]),
    )


def moodle_prefix(name: str, key: str) -> str:
    return f"{re.sub('[_/]', ' ', name)}_{key}_assignsubmission_file_/"


def _blackboard(
    groups: dict[str, list[Member]], peek: Peek, known: Collection[str], assignment: str
) -> list[LatestUpload]:
    """A name starts `title_user`, and both may hold underscores; receipts tell where it splits."""
    full_names, titles = {}, Counter[str]()
    for head, group in groups.items():
        receipt = next((peek(info) for info, match in group if not match["file"]), "")
        named = re.match(r"[^:\n]*: *(.*) \((.+)\)\s", receipt)
        if named and head.endswith(f"_{named[2]}"):
            full_names[head] = named[1]
            titles[head.removesuffix(named[2])] += 1
    if not titles:
        common = os.path.commonprefix(list(groups))
        for title in reversed([common[: mark.end()] for mark in re.finditer("_", common)] or [""]):
            titles[title] = sum(names.comparable(head[len(title) :]) in known for head in groups)
    title = max(titles, key=lambda t: (titles[t], names.squash(t) == names.squash(assignment)))
    uploads = []
    for head, group in groups.items():
        dated = [(info, match, time) for info, match in group if (time := _time(match["time"]))]
        if not dated or not head.startswith(title) or head == title:
            continue
        # A receipt stands in for the work only if no attempt has a file.
        work = [member for member in dated if member[1]["file"]] or dated
        clock = max(time for _, _, time in work)
        user = head.removeprefix(title)
        upload = LatestUpload(
            user,
            ListedPerson((("login", user),), *names.split(full_names.get(head, ""))),
            tuple((m["file"] or "receipt.txt", info) for info, m, time in work if time == clock),
            attempt=int(f"{clock:%Y%m%d%H%M%S}"),
            prefix=f"{user}/",
            clock=clock,
            earlier=tuple(info for info, _, time in work if time != clock),
            receipts=tuple(member[0] for member in dated if member not in work),
        )
        uploads.append(upload)
    return uploads


def _time(text: str) -> datetime | None:
    try:
        clock = datetime.strptime(text, "%Y-%m-%d-%H-%M-%S")
    except ValueError:
        return None
    return clock if 1970 <= clock.year < 3000 else None


def is_notebook(name: str) -> bool:
    return PurePosixPath(name).suffix.lower() == ".ipynb"
