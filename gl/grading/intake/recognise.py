"""Decide which file is which notebook. Content decides; the name only breaks ties."""

import re
import unicodedata
from dataclasses import dataclass, field
from functools import lru_cache

from gl.grading.intake import notebooks
from gl.grading.intake.archives import Entry
from gl.grading.intake.guide import Guide, guide_to, lines
from gl.grading.intake.notebooks import Handed
from gl.grading.records import Plan

DOCUMENTS = {".html", ".htm", ".pdf", ".docx", ".doc", ".odt", ".rtf", ".url", ".webloc"}
SCRIPTS = {".py", ".md", ".txt", ".tex", ".json", ""}
BINDING = re.compile(r"(?:def |class )?(\w+) ?[=(:]")
CLEAR = 0.3  # a file with this share of the questions' lines is that notebook


@dataclass(frozen=True)
class Copy:
    entry: Entry
    cells: list[Handed]
    doubtful: bool = False


@dataclass
class Pile:
    """The files that have to do with one source notebook. Each string is a sentence."""

    guide: Guide
    copies: list[Copy] = field(default_factory=list)
    broken: list[tuple[Entry, str]] = field(default_factory=list)  # the notebook, unreadable
    others: list[tuple[Entry, str]] = field(default_factory=list)  # perhaps handed in in its place


def sort_files(plan: Plan, entries: list[Entry]) -> tuple[list[Pile], list[Entry]]:
    """A pile for each notebook, and the files that are no notebook of this assignment."""
    piles = [Pile(guide_to(source)) for source in plan.notebooks]
    rest, nameless = [], []
    for entry in entries:
        given = plan.files.get(str(entry.path)) == entry.data
        try:
            cells = None if given or entry.archive else notebooks.read(entry, plan.limits)
            problem = entry.problem
        except notebooks.Unreadable as error:
            cells, problem = None, f"{entry.name} {error}."
        if cells and _file_copy(piles, entry, cells):
            continue
        rest.append(entry)
        if entry.path.name.startswith("._") or str(entry.path) in plan.files:
            continue
        if cells:
            if pile := _named(piles, entry):
                pile.others.append((entry, f"{entry.name} is not a notebook of this assignment."))
        elif problem or entry.path.suffix.lower() in DOCUMENTS | SCRIPTS:
            note = entry, problem or f"{entry.name} was handed in, but not the .ipynb file."
            if pile := _named(piles, entry) or _quoted(piles, entry):
                (pile.broken if problem else pile.others).append(note)
            elif not entry.is_backup:
                nameless.append(note)
    nothing = not any(pile.copies or pile.broken or pile.others for pile in piles)
    for pile in piles:
        # Beside a notebook, a script is just the student's helper.
        pile.others += [n for n in nameless if nothing or n[0].path.suffix.lower() not in SCRIPTS]
    return piles, rest


def _file_copy(piles: list[Pile], entry: Entry, cells: list[Handed]) -> bool:
    """Put a notebook on its pile, and on those of other notebooks that were pasted into it."""
    typed = {line for cell in cells for line in lines(cell.source)}
    grade_ids = {cell.grade_id for cell in cells} - {""}
    named = _named(piles, entry)
    asked = [pile.guide.question_lines for pile in piles]
    shares = [len(typed & questions) / (len(questions) or 1) for questions in asked]
    certain = bool(grade_ids) and max(shares, default=0) > 0.9
    fits = []
    for pile, share in zip(piles, shares, strict=True):
        guide = pile.guide
        if (
            share >= CLEAR
            or not certain
            and _resembles(guide, typed, share, grade_ids, pile is named)
        ):
            same_ids = len(grade_ids & guide.by_grade_id.keys())
            rank = len(typed & guide.telling_lines), same_ids, pile is named, share
            fits.append((rank, pile, share < CLEAR and bool(grade_ids and guide.question_lines)))
    if not fits:
        return False
    _, best, doubtful = max(fits, key=lambda fit: fit[0])
    best.copies.append(Copy(entry, cells, doubtful))
    for pile in (pile for _, pile, _ in fits if pile is not best):
        its_lines = pile.guide.question_lines - best.guide.telling_lines
        its_names = set() if grade_ids else pile.guide.owners.keys() - best.guide.names
        if _most(its_lines, typed) or its_names and _most(its_names, _bound(typed)):
            pile.copies.append(Copy(entry, cells))
    return True


def _most(wanted: set[str], found: set[str]) -> bool:
    return len(wanted & found) > 0.6 * len(wanted)


def _bound(typed: set[str]) -> set[str]:
    return {match[1] for line in typed if (match := BINDING.match(line))}


def _resembles(guide: Guide, typed: set[str], share: float, ids: set[str], named: bool) -> bool:
    """Whether a file with little of the release's text still answers its questions."""
    same_ids = not ids.isdisjoint(guide.by_grade_id)
    answered = len(_bound(typed) & guide.owners.keys()) / (len(guide.owners) or 1)
    if not guide.owners or not guide.question_lines:
        return named and (same_ids or not ids) or answered > 0
    if ids:  # some release: ids such as q1 recur in other assignments, so they are not enough
        return answered > 0 and (named or same_ids and answered >= 0.5)
    return answered >= 0.5 or answered > 0 and (named or share > 0)


@lru_cache(maxsize=256)
def _folded(name: str) -> str:
    return re.sub(r"[\W_]+", " ", unicodedata.normalize("NFKC", name).casefold()).strip()


def _named(piles: list[Pile], entry: Entry) -> Pile | None:
    """The notebook whose name the file's name holds, as `Copy of Problem_1 (2).ipynb` does."""
    name = f" {_folded(entry.path.name)} "
    holding = [pile for pile in piles if f" {_folded(pile.guide.source.name)} " in name]
    return max(holding, key=lambda pile: len(pile.guide.source.name), default=None)


def _quoted(piles: list[Pile], entry: Entry) -> Pile | None:
    """The notebook of which a script, or the remains of a notebook, has many lines."""
    text = entry.data[:200_000].decode(errors="replace")
    typed = {line.strip('#", ').removesuffix("\\n").replace('\\"', '"') for line in lines(text)}
    best = max(piles, key=lambda pile: len(typed & pile.guide.telling_lines), default=None)
    asked = best.guide.question_lines if best else set()
    return best if len(typed & asked) > max(2, CLEAR * len(asked)) else None
