import csv
from collections import Counter

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gl import social

COLUMNS = ("source", "target")
TIES = {frozenset(["Zoë", "007"]), frozenset(["007", "#gnn"])}


def read(folder, text, columns=COLUMNS):
    (folder / "ties.csv").write_bytes(text.encode() if isinstance(text, str) else text)
    return social.read_edges(folder / "ties.csv", columns)


def test_a_seed_fixes_the_platform():
    first, again, other = (social.platform(seed) for seed in (1, 1, 2))
    assert nx.utils.graphs_equal(first[0], again[0]) and first[1:] == again[1:]
    assert first[1] != other[1] and first[2] != other[2]


def test_every_community_has_the_same_mix_of_roles():
    g, roles, communities = social.platform(0)
    assert Counter((roles[v], communities[v]) for v in g) == {
        (role, community): 24 for role in social.ROLES for community in range(4)
    }


def test_roles_show_in_short_cycles_and_not_in_degrees():
    g, roles, _ = social.platform(0)
    members = {role: [v for v in g if roles[v] == role] for role in social.ROLES}
    assert np.ptp([nx.volume(g, nodes) / len(nodes) for nodes in members.values()]) < 0.5
    assert min(nx.triangles(g, members["friend"]).values()) >= 3
    squares = Counter(v for ring in nx.simple_cycles(g, 4) if len(ring) == 4 for v in ring)
    assert min(squares[v] for v in members["amplifier"]) >= 6
    assert np.median([squares[v] for v in members["drifter"]]) < 3


def test_neither_names_nor_order_give_a_label_away():
    g, roles, communities = social.platform(0)
    assert list(g) == list(roles) == list(communities) == list(range(288))
    assert all(list(g[v]) == sorted(g[v]) for v in g)
    assert np.mean([communities[v] == communities[v + 1] for v in range(287)]) < 0.35
    assert np.mean([roles[v] == roles[v + 1] for v in range(287)]) < 0.45


@pytest.mark.parametrize(
    "text",
    [
        "source,target\nZoë,007\n#gnn,007\n",
        "source,target\nZoe\u0308,007\n#gnn,007\n",
        "\ufeffSource;Target\r\nZoë;007\r\n;\r\n#gnn;007",
        'Retweets, March\n\nwhen\t TARGET \tsource\n1\t"Zoë"\t007\n2\t#gnn\t 007\n',
        "source, target\nZoë, 007\n007, Zoë\nZoë, Zoë\n# a comment\n#gnn, 007\n",
    ],
)
def test_a_file_with_a_header_reads_however_it_was_saved(tmp_path, text):
    assert set(map(frozenset, read(tmp_path, text).edges)) == TIES


@pytest.mark.parametrize("gap", ["\t", ";", ",", "   "])
def test_a_file_without_a_header_gives_its_first_two_columns(tmp_path, gap):
    text = "# from, to\n% more\nZoë|007|5\n#gnn|007|1\n".replace("|", gap)
    assert set(map(frozenset, read(tmp_path, text, None).edges)) == TIES


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        ("from,to\na,b\n", COLUMNS, "names the columns 'source' and 'target'"),
        ("source,target\na,b\n\nc,\n", COLUMNS, "Line 4 .* lacks one end"),
        ("source,target\nZoë,b\n".encode("cp1252"), COLUMNS, "not UTF-8"),
        ("source,target\n", COLUMNS, "holds no ties"),
        ("", None, "holds no ties"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, text, columns, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, text, columns)


names = st.text('ab é,;"', min_size=1).filter(lambda name: name == name.strip())


@settings(max_examples=40)
@given(st.lists(st.sets(names, min_size=2, max_size=2), min_size=1), st.sampled_from("\t;,"))
def test_whatever_the_csv_module_writes_is_read_back(tmp_path_factory, ties, delimiter):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([COLUMNS, *ties])
    assert set(map(frozenset, social.read_edges(path, COLUMNS).edges)) == set(map(frozenset, ties))
