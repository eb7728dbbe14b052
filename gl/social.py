"""Social networks for the project: a synthetic one with known labels, and the student's own."""

import csv
import unicodedata
from pathlib import Path

import networkx as nx
import numpy as np

ROLES = ("friend", "amplifier", "drifter")
_COMMUNITIES = 4
_ACCOUNTS_PER_ROLE = 24  # in each community


def platform(seed: int) -> tuple[nx.Graph, dict[int, str], dict[int, int]]:
    """A synthetic network of 288 accounts, with the role and the community of each.

    Each of four communities has 24 accounts of each role. Friends form cliques of four, amplifiers
    form complete bipartite groups of three and three, and drifters have three random ties among
    themselves. Every account has further random ties, mostly inside its community, so all roles
    have the same expected degree. Names and the order of nodes and edges are random.

    >>> g, roles, communities = platform(seed=0)
    >>> len(g), len(set(roles.values())), len(set(communities.values()))
    (288, 3, 4)
    """
    rng = np.random.default_rng(seed)
    size = len(ROLES) * _ACCOUNTS_PER_ROLE
    n = _COMMUNITIES * size
    groups = []
    for _ in range(_COMMUNITIES):
        groups += [nx.complete_graph(4)] * (_ACCOUNTS_PER_ROLE // 4)
        groups += [nx.complete_bipartite_graph(3, 3)] * (_ACCOUNTS_PER_ROLE // 6)
        groups.append(nx.random_regular_graph(3, _ACCOUNTS_PER_ROLE, seed=rng))
    edges = list(nx.disjoint_union_all(groups).edges)
    for account in range(n):
        stranger = rng.integers(size) + account // size * size
        edges.append((account, rng.integers(n) if rng.random() < 0.25 else stranger))

    # The order of construction would give the labels away.
    names = rng.permutation(n)
    g = nx.empty_graph(n)
    g.add_edges_from(sorted(sorted(pair) for pair in names[edges].tolist() if pair[0] != pair[1]))
    place = np.argsort(names).tolist()
    roles = {v: ROLES[place[v] % size // _ACCOUNTS_PER_ROLE] for v in g}
    return g, roles, {v: place[v] // size for v in g}


def read_edges(path: str | Path, columns: tuple[str, str] | None = None) -> nx.Graph:
    """The simple undirected graph of a UTF-8 text file with one tie on each line.

    Cells are separated by tabs, semicolons, commas or spaces. `columns` names the two columns to
    read, in any letter case, from a file with a header; lines above the header are skipped.
    Without it, every line is a tie between its first two cells. Names stay text, and their
    letter case counts. Direction, repeats, self-loops, empty lines and comments that start with
    "# " or "% " are dropped.
    """
    try:
        text = unicodedata.normalize("NFKC", Path(path).read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8'.") from error
    lines = ["" if line.startswith(("# ", "% ")) else line for line in text.split("\n")]
    start, delimiter, places = _layout(lines, columns, path)
    g = nx.Graph()
    rows = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
    for row in rows:
        if not "".join(row).strip():
            continue
        ends = [row[place].strip() if place < len(row) else "" for place in places]
        if not all(ends):
            raise ValueError(f"Line {start + rows.line_num} of {path} lacks one end of its tie.")
        g.add_edge(*ends)
    g.remove_edges_from(list(nx.selfloop_edges(g)))
    if not g.edges:
        raise ValueError(f"{path} holds no ties; write two different names on each line.")
    return g


def _layout(
    lines: list[str], columns: tuple[str, str] | None, path: str | Path
) -> tuple[int, str, list[int]]:
    """The first line of ties, the delimiter, and the positions of the two ends."""
    wanted = [name.casefold() for name in columns or ()]
    for number, line in enumerate(lines):
        for delimiter in "\t;, ":
            row = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            cells = [cell.strip().casefold() for cell in row]
            if columns is None and len(cells) > 1 and any(cells):
                return number, delimiter, [0, 1]
            if wanted and set(wanted) <= set(cells):
                return number + 1, delimiter, [cells.index(name) for name in wanted]
    if columns:
        raise ValueError(
            f"No line of {path} names the columns {columns[0]!r} and {columns[1]!r}; "
            "give the names in its header, or columns=None if it has no header."
        )
    return len(lines), ",", []
