"""Find each code answer, wherever it was typed, and keep stubs from undoing it."""

from collections import defaultdict
from collections.abc import Iterable

from gl.grading.intake import python
from gl.grading.intake.draft import Draft, Spare
from gl.grading.intake.guide import Guide, words
from gl.grading.intake.notebooks import Handed
from gl.grading.intake.python import Names, Statement


def settle_code(draft: Draft) -> None:
    guide = draft.guide
    anchors = draft.anchors()
    for index in draft.copies.keys() & guide.tasks.keys():
        _choose_copy(draft, index, anchors)
    offers = _Offers(draft, anchors)
    for index in guide.tasks:
        _recover(draft, index, offers)
    _remove_stubs(draft)
    for index in guide.tasks:
        position = draft.positions.get(index)
        if position is not None and draft.cells[position].cell_type != "code":
            text = draft.cells[position].source
            draft.edit(
                position, source=text if python.parses(text) else python.unfenced(text) or text
            )
            draft.repair(f"{guide.label(index)} was made a code cell again.")


def _work(guide: Guide, parts: Iterable[Statement]) -> list[Statement]:
    return [part for part in parts if guide.is_work(part)]


def _blank(draft: Draft, index: int, position: int | None) -> bool:
    if position is None or draft.unchanged(index, position):
        return True
    return python.parses(draft.cells[position].source) and not _work(
        draft.guide, draft.code(position)
    )


def _versions(guide: Guide, parts: Iterable[Statement], names: Names) -> dict[str, list[str]]:
    """How `parts` set each of `names`, leaving out those that they only build on."""
    versions: dict[str, list[str]] = {}
    for part in _work(guide, parts):
        for name in part.binds & names:
            if name in versions or part.defines or name not in part.needs:
                versions.setdefault(name, []).append(part.key)
    return versions


def _choose_copy(draft: Draft, index: int, anchors: list[int]) -> None:
    """Of the cells with one answer's id, pair the one that counts when all are run in order."""
    guide, task = draft.guide, draft.guide.tasks[index]
    worked: dict[str, int] = {}
    for position in draft.copies[index]:
        if _blank(draft, index, position):
            continue
        if worked.setdefault(words(draft.cells[position].source), position) != position:
            draft.dropped.add(position)
            draft.repair(f"{draft.name(position)} repeated {guide.label(index)}, and was not run.")
    if not worked:
        return
    versions = {p: _versions(guide, draft.code(p), task.names) for p in worked.values()}
    chosen = max(
        versions,
        key=lambda p: (
            bool(versions[p]),
            draft.cells[p].cell_type == "code",
            p if anchors[p] < task.tests_from else -p,
        ),
    )
    draft.pair(index, chosen)
    for position, version in versions.items():
        if any(versions[chosen].get(name, keys) != keys for name, keys in version.items()):
            _flag_rival(draft, index, position)
            if position > chosen:
                draft.switch_off(position)
        elif position != chosen:
            draft.repair(
                f"{draft.name(position)} had the id of {guide.label(index)} too, "
                "and was kept as the student's own cell."
            )


def _flag_rival(draft: Draft, index: int, rival: int) -> None:
    draft.flag(
        f"{draft.guide.label(index)} has two versions: {draft.name(draft.positions[index])}, "
        f"which was graded, and {draft.name(rival)}."
    )


class _Offers:
    """Where the student has set each name that an answer owes."""

    def __init__(self, draft: Draft, anchors: list[int]) -> None:
        guide = draft.guide
        self.draft, self.anchors = draft, anchors
        self.spare = {s.position: s.parts for s in draft.spare if s.position is not None}
        self.rivals = {p for positions in draft.copies.values() for p in positions}
        self.places: dict[tuple[str, int], list[int]] = defaultdict(list)
        self.homes: dict[int, list[int]] = defaultdict(list)
        for index, task in guide.tasks.items():
            for anchor in task.region if any(len(guide.owners[n]) > 1 for n in task.names) else ():
                self.homes[anchor].append(index)
        for position in range(len(draft.cells)):
            for name in python.bound(self.work(position)) & guide.owners.keys():
                owners = guide.owners[name]
                # A name that several questions use belongs to the one beside which it stands.
                for index in owners if len(owners) == 1 else self.homes[anchors[position]]:
                    self.places[name, index].append(position)

    def work(self, position: int) -> list[Statement]:
        draft, guide = self.draft, self.draft.guide
        if position in self.spare:
            return _work(guide, self.spare[position])
        index = draft.indices.get(position)
        if position in draft.dropped or index is not None and draft.unchanged(index, position):
            return []
        if index is None or guide.cells[index].solution:
            return _work(guide, draft.code(position))
        given = {part.key for part in guide.code.get(index, ())}
        return [part for part in _work(guide, draft.code(position)) if part.key not in given]

    def of(self, index: int, names: Iterable[str]) -> list[int]:
        """The other cells that set one of `names` for this answer."""
        draft, found = self.draft, set()
        for name in names:
            for position in self.places.get((name, index), ()):
                other = draft.guide.tasks.get(draft.indices.get(position, -1))
                if other is None or name not in other.names:
                    found.add(position)
        return sorted(found)

    def runs_as_own(self, position: int) -> bool:
        return self.draft.is_own(position) and position not in self.spare


def _recover(draft: Draft, index: int, offers: _Offers) -> None:
    guide, task = draft.guide, draft.guide.tasks[index]
    position = draft.positions.get(index)
    work = [] if position is None else offers.work(position)
    others = offers.of(index, task.names)
    done = python.changed(work)
    if position is not None and draft.cells[position].cell_type != "code":
        # A version that was switched off gives way to one that runs.
        if any(offers.runs_as_own(p) for p in others):
            done = frozenset()
    if position is not None and (done & task.names or python.ANYTHING in done):
        _check_worked(draft, index, position, offers)
        return
    blank = _blank(draft, index, position)
    own = [p for p in others if offers.runs_as_own(p)]
    if not others and blank and position is not None:
        own = _continuations(draft, index, position)[:1]
    if own:
        chosen = max(own, key=lambda p: p if offers.anchors[p] < task.tests_from else -p)
        draft.pair(index, chosen)
        draft.repair(f"{guide.label(index)} was taken from {draft.name(chosen)}, a new cell.")
        if position is not None and blank:
            _retire_stub(draft, index, position)
        elif position is None:
            draft.spare.append(Spare(guide.label(index), _given(guide, index)))
        _check_worked(draft, index, chosen, offers)
    elif others and (blank or position is not None and python.parses(draft.cells[position].source)):
        _borrow(draft, index, others, offers)


def _continuations(draft: Draft, index: int, position: int) -> list[int]:
    """New cells right below a stub that work on its names, or on any if it has none."""
    guide, names = draft.guide, draft.guide.tasks[index].names
    found = []
    for below in draft.own_run(position):
        work = _work(guide, draft.code(below)) if draft.cells[below].cell_type == "code" else []
        changes = python.changed(work)
        if changes & names or work and not names and not changes & guide.owners.keys():
            found.append(below)
    return found


def _borrow(draft: Draft, index: int, others: list[int], offers: _Offers) -> None:
    """Fill an answer from statements that stand in a test, another answer or a text cell."""
    guide, task = draft.guide, draft.guide.tasks[index]
    position = draft.positions.get(index)
    for other in sorted(others, key=lambda p: draft.cells[p].cell_type != "code"):
        work = offers.work(other)
        parts = [part for part in work if part.changes & task.names]
        if other in offers.spare:
            parts = python.making(work, task.names, guide.owners)
        host = draft.indices.get(other, -1)
        text = python.joined(parts)
        if other not in offers.spare and not all(part.defines for part in parts):
            # Elsewhere it may be a passing use of the name, and running it twice may do harm.
            if host < index and not any(part.gives_up for part in draft.code(other)):
                text = f"# This answer is in {guide.label(host)}."
            elif host in guide.tasks and python.changed(work) & guide.tasks[host].names:
                if position is not None:
                    continue
        if other not in offers.spare:
            draft.spare.append(Spare(draft.name(other), tuple(work), other))
        if position is not None and not _blank(draft, index, position):
            text = f"{draft.cells[position].source}\n\n{text}"
        draft.spare.append(Spare(guide.label(index), _given(guide, index)))
        draft.recovered[index] = Handed(draft.cells[other].number, "code", text)
        draft.repair(
            f"{guide.label(index)} was taken from {draft.name(other)}, where it was typed."
        )
        return


def _check_worked(draft: Draft, index: int, position: int, offers: _Offers) -> None:
    """Take out stubs that would undo work, and flag a second version that was not graded."""
    guide, task = draft.guide, draft.guide.tasks[index]
    parts = draft.code(position)
    mine = _versions(guide, (part for part in parts if part.defines), task.names)
    for other in offers.of(index, mine):
        ignored = other in offers.spare or offers.anchors[other] >= task.tests_from
        if ignored and other not in offers.rivals and draft.cells[other].cell_type == "code":
            theirs = _versions(guide, (p for p in offers.work(other) if p.defines), task.names)
            in_use = draft.indices.get(other) in guide.tasks
            if not in_use and any(mine.get(name, keys) != keys for name, keys in theirs.items()):
                _flag_rival(draft, index, other)
    kept, defined = [], set()
    for part in parts:
        if guide.is_work(part):
            defined |= part.binds if part.defines else set()
        elif part.binds & task.names and _is_gap(part):
            work = _work(guide, parts)
            in_use = not part.defines and any(part.binds & (p.changes | p.uses) for p in work)
            if part.binds & defined or not in_use and offers.of(index, part.binds):
                continue
        kept.append(part)
    if len(kept) < len(parts):
        draft.edit(position, source=python.joined(kept))
        draft.repair(f"a stub that would have undone work was taken out of {guide.label(index)}.")


def _is_gap(part: Statement) -> bool:
    return part.hollow or part.defines and "NotImplemented" in part.plain


def _given(guide: Guide, index: int) -> tuple[Statement, ...]:
    return tuple(p for p in guide.tasks[index].stub if not (_is_gap(p) or p.gives_up))


def _retire_stub(draft: Draft, index: int, position: int) -> None:
    """A stub above the answer may set things up for it; one below must not run at all."""
    lead = []
    if position < draft.positions.get(index, -1):
        for part in draft.code(position):
            if part.gives_up or part.defines and _is_gap(part):
                break
            lead.append(part)
    if lead:
        draft.edit(position, source=python.joined(lead), outputs=())
    else:
        draft.dropped.add(position)
    draft.spare.append(Spare(draft.guide.label(index), _given(draft.guide, index)))


def _remove_stubs(draft: Draft) -> None:
    """Keep copies of stubs among the student's own cells from running."""
    guide = draft.guide
    for position in draft.own():
        cell = draft.cells[position]
        if cell.cell_type != "code" or not (parts := draft.code(position)):
            continue
        gaps = [p for p in parts if p.defines and _is_gap(p) and not guide.is_work(p)]
        gaps = [p for p in gaps if p.binds & guide.stub_names]
        homes = [i for i in guide.by_words.get(words(cell.source), ()) if i in guide.tasks]
        if all(part.gives_up for part in parts):
            draft.dropped.add(position)
        elif homes:
            _retire_stub(draft, homes[0], position)
        elif gaps:
            draft.edit(position, source=python.joined(p for p in parts if p not in gaps))
        else:
            continue
        draft.repair(f"{draft.name(position)} held a leftover stub, which was not run.")
