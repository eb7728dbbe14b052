"""Recognising a copy of a secret in other text, however it is indented, wrapped or escaped."""

import html
import io
import logging
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby, islice

LARGEST_TEXT = 8 * 2**20  # a larger file is data, and is only searched for delimiters
LARGEST_MEMBERS = 256 * 2**20  # of one archive, unpacked
MOST_PAGES = 100  # of one PDF; a longer one is a book

# In characters that are not spaces. Exercises share idioms with lessons, so a copy is most of a
# secret, or a long unbroken stretch of it.
_LINE, _SHORT, _TELLING, _STRETCH = 5, 14, 25, 160
_MOST = 0.7
_BOILERPLATE = re.compile(r"\s*(import\s|from\s+\S+\s+import\s|@|#|(else|try|finally):)")
_HEAD = re.compile(r"(def|class)\w+.*:$")  # squeezed; a copy may have another name
_COMMENT = re.compile(r"\s+#[^'\"]*$")
_BASE64 = re.compile(r"(?<=base64,)[\w+/=\s]+|(?<=\")[\w+/=]{1000,}")
_CONTROL = re.compile(r"[\x01-\x08\x0e-\x1f]")
_NOISE = str.maketrans("", "", " \t\r\n\xa0\\'\"#>*`")  # spacing, quoting, escaping and emphasis


def could_hold_a_copy(text: str) -> bool:
    """Whether it is text, rather than a picture or other data."""
    head = text[:4000]
    return len(text) <= LARGEST_TEXT and len(_CONTROL.findall(head)) <= len(head) / 10


def squeeze(text: str) -> str:
    return re.sub(r"\\[nrt]", "", text).translate(_NOISE)


@dataclass(frozen=True)
class Secret:
    """One region of the source."""

    holds: str  # model answer, hidden test or rubric
    where: str
    lines: tuple[str, ...]  # squeezed
    whole: tuple[str, ...] = ()  # a short answer with the lines that name what it answers
    choice: str = ""  # how every option begins, if the answer is one of several: `answer=`

    def is_in(self, text: str, squeezed: str, *, may_resemble: bool = False) -> bool:
        """In a text that `may_resemble` the secret, only all of it is a copy."""
        if self.choice and squeezed.count(self.choice) > squeezed.count(self.whole[0]):
            return False  # it stands among other options
        if any(whole in squeezed and _stands_out(whole, text) for whole in self.whole):
            return True
        found = [len(line) * (line in squeezed) for line in self.lines]
        if may_resemble and not all(line in squeezed or _HEAD.match(line) for line in self.lines):
            return False
        runs = [list(run) for is_found, run in groupby(found, bool) if is_found]
        return sum(found) >= max(_TELLING, _MOST * sum(map(len, self.lines))) or any(
            len(run) >= 4 and sum(run) >= _STRETCH for run in runs
        )


def _stands_out(whole: str, text: str) -> bool:
    """`answer = "B"` in a sentence or a comment only shows the form that is wanted."""
    lines = (line for line in text.split("\n") if not line.lstrip().startswith("#"))
    return len(whole) >= _SHORT or whole in map(squeeze, lines)


def telling_lines(lines: Iterable[str], is_code: bool, public: str = "") -> tuple[str, ...]:
    """The lines by which a region can be recognised, leaving out those in `public`."""
    if is_code:
        lines = (_COMMENT.sub("", line) for line in lines if not _BOILERPLATE.match(line))
    squeezed = dict.fromkeys(map(squeeze, lines))
    return tuple(line for line in squeezed if len(line) >= _LINE and line not in public)


def texts(path: str, data: bytes) -> Iterator[tuple[str, str]]:
    """What can be read in a file, by name: the file, and each member if it is an archive."""
    for name, content in ((path, data), *_members(path, data)):
        text = content.replace(b"\0", b"").decode(errors="ignore")  # UTF-16 and swap files too
        if content.startswith(b"%PDF-"):
            yield name, _pdf_text(content)
        elif len(text) > LARGEST_TEXT:  # an export can be that large through its pictures
            text = _BASE64.sub("", text)
        if name.lower().endswith((".html", ".htm", ".xml", ".svg")):
            text = html.unescape(re.sub(r"<[^<>]*>", "", text))
        yield name, text


def _pdf_text(data: bytes) -> str:
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # it reports every flaw of a file
    pages = []
    with suppress(Exception):  # a damaged file gives the pages that can be read
        for page in islice(pypdf.PdfReader(io.BytesIO(data)).pages, MOST_PAGES):
            pages.append(page.extract_text())
    return unicodedata.normalize("NFKC", "\n".join(pages))  # undoes ligatures


def _members(path: str, data: bytes) -> Iterator[tuple[str, bytes]]:
    left = LARGEST_MEMBERS
    # A damaged or encrypted archive is as unreadable to a student.
    with suppress(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
        if data.startswith(b"PK\3\4"):
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                for entry in archive.infolist():
                    if entry.file_size <= left:
                        left -= entry.file_size
                        yield f"{path}/{entry.filename}", archive.read(entry)
        elif data.startswith(b"\x1f\x8b"):
            yield path, zlib.decompressobj(wbits=31).decompress(data, left)
