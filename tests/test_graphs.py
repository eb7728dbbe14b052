import subprocess
import sys
from itertools import combinations

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gl import graphs


def on_a_triangle(g):
    return [int(count > 0) for count in nx.triangles(g).values()]


@given(st.integers(4, 30), st.integers(0, 1000))
def test_a_ring_labels_exactly_the_nodes_on_triangles(components, seed):
    g = graphs.ring_of_cycles(components, seed)
    assert graphs.labels(g).tolist() == on_a_triangle(g)
    assert nx.is_connected(g)
    assert sorted(d for _, d in g.degree) == [2] * (len(g) - components) + [4] * components


def test_a_ring_depends_on_its_seed_alone():
    first, again, other = (graphs.ring_of_cycles(seed=seed) for seed in (5, 5, 6))
    assert nx.utils.graphs_equal(first, again)
    assert not nx.utils.graphs_equal(first, other)


@given(st.integers(0, 9), st.integers(1, 9))
def test_disjoint_cycles_label_exactly_the_nodes_on_triangles(triangles, squares):
    g = graphs.disjoint_cycles(triangles, squares)
    assert graphs.labels(g).tolist() == on_a_triangle(g)
    assert sorted(map(len, nx.connected_components(g))) == [3] * triangles + [4] * squares


def test_the_grid_is_labelled_by_quadrant():
    rows = graphs.labels(graphs.quadrant_grid(4)).reshape(4, 4).tolist()
    assert rows == [[0, 0, 1, 1], [0, 0, 1, 1], [2, 2, 3, 3], [2, 2, 3, 3]]


@pytest.mark.parametrize(
    ("generator", "arguments", "cause"),
    [
        (graphs.ring_of_cycles, [3], "itself a triangle"),
        (graphs.ring_of_cycles, [0], "at least 4"),
        (graphs.disjoint_cycles, [-1, 4], "-1 triangles"),
        (graphs.disjoint_cycles, [0, 0], "0 squares"),
        (graphs.quadrant_grid, [7], "even side"),
        (graphs.quadrant_grid, [0], "at least 2"),
        (graphs.csl, [1], "at least 2"),
        (graphs.csl, [5, 10], "less than 10 / 2"),
    ],
)
def test_generators_refuse_what_they_cannot_make_rightly(generator, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        generator(*arguments)


@pytest.mark.parametrize("g", [graphs.rook(), graphs.shrikhande()])
def test_rook_and_shrikhande_are_strongly_regular_alike(g):
    assert [d for _, d in g.degree] == [6] * 16
    assert {len(nx.common_neighbors(g, u, v)) for u, v in combinations(g, 2)} == {2}


def test_rook_and_shrikhande_differ():
    assert not nx.is_isomorphic(graphs.rook(), graphs.shrikhande())


def test_the_molecules_have_their_rings():
    assert sorted(map(len, nx.simple_cycles(graphs.decalin()))) == [6, 6, 10]
    assert sorted(map(len, nx.simple_cycles(graphs.bicyclopentyl()))) == [5, 5]
    assert nx.is_connected(graphs.bicyclopentyl())


def test_every_node_has_a_place_of_its_own():
    named = [graphs.rook(), graphs.shrikhande(), graphs.decalin(), graphs.bicyclopentyl()]
    made = [
        graphs.ring_of_cycles(),
        graphs.disjoint_cycles(),
        graphs.quadrant_grid(),
        graphs.csl(2),
    ]
    for g in [*named, *made, *graphs.small_graphs().values()]:
        assert len(set(nx.get_node_attributes(g, "pos").values())) == len(g)


def test_the_generators_import_neither_torch_nor_matplotlib():
    code = "import sys, gl.graphs; sys.exit(bool({'torch', 'matplotlib'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
