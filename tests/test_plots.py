import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pytest

from gl import plots


@pytest.fixture
def ax():
    yield plots.panels()[0]
    plt.close("all")


def texts(ax):
    return [text.get_text() for text in ax.texts]


def test_classes_text_and_marks_follow_the_order_of_the_nodes(ax):
    g = nx.path_graph(["b", (0, 1), 7])
    plots.draw(g, classes=[1, 0, 1], text=[0.5, -0.0, "x"], marked=[7], ax=ax)
    nodes = ax.collections[-1]
    first, second, third = map(tuple, nodes.get_facecolors())
    assert first == third != second
    assert np.argmax(nodes.get_linewidths()) == 2
    assert texts(ax) == ["0.5", "0", "x"]


@pytest.mark.parametrize("g", [nx.empty_graph(1), nx.empty_graph(30), nx.DiGraph([(0, 1)])])
def test_awkward_graphs_get_a_place_for_every_node(g, ax):
    plots.draw(g, values=np.zeros(len(g)), ax=ax)
    assert len(np.unique(np.asarray(ax.collections[-1].get_offsets()), axis=0)) == len(g)


def test_a_small_matrix_shows_its_entries_exactly(ax):
    plots.matrix([[1, 0.126], [-0.001, 12345]], ax=ax)
    assert texts(ax) == ["1", "0.13", "0", "12345"]


def test_an_accuracy_bar_is_the_median(ax):
    plots.accuracies({"a": [0.1, 0.2, 0.9], "b": [1.0]}, ax=ax)
    assert [bar.get_width() for bar in ax.patches] == [0.2, 1.0]


def test_only_visible_eigenvalues_are_labelled(ax):
    plots.spectrum([-2, 0, 2], [0.5, 1e-30, 4.5], ax=ax)
    assert texts(ax) == ["0.5", "4.5"]
