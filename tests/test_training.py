import networkx as nx
import numpy as np
import pytest
import torch
from torch_geometric.data import Batch

from gl import graphs, models, training


def test_rows_follow_the_nodes_whatever_they_carry():
    g = nx.Graph([("c", (0, 1), {"weight": 3}), ((0, 1), 7)])
    g.nodes["c"]["club"] = "x"
    data = training.as_data(g, [[1], [2], [3]])
    assert sorted(data.edge_index.T.tolist()) == [[0, 1], [1, 0], [1, 2], [2, 1]]
    assert data.x.dtype == torch.float32
    assert data.y is None


def test_labels_that_are_names_are_not_taken_for_classes():
    g = nx.path_graph(2)
    nx.set_node_attributes(g, {0: "carbon", 1: "oxygen"}, "label")
    assert training.as_data(g).y is None


def test_features_of_the_wrong_shape_are_refused():
    with pytest.raises(ValueError, match=r"3 nodes, but their shape is \(2, 3\)"):
        training.as_data(nx.path_graph(3), np.ones((2, 3)))


def test_a_seed_fixes_the_model_and_leaves_the_global_generator_alone():
    data, before = training.as_data(graphs.ring_of_cycles(5)), torch.get_rng_state()
    first, again, other = (training.trained_gin(data, seed=s, epochs=3) for s in (1, 1, 2))
    assert torch.equal(first.head.weight, again.head.weight)
    assert not torch.equal(first.head.weight, other.head.weight)
    assert torch.equal(torch.get_rng_state(), before)


def test_labels_outside_the_mask_are_never_learnt_from():
    data = training.as_data(graphs.quadrant_grid(4), np.eye(16))
    mask = training.random_half(16)
    other = data.clone()
    other.y[~mask] = 3 - other.y[~mask]
    first, second = (training.trained_gin(d, mask=mask, epochs=60) for d in (data, other))
    assert torch.equal(first.head.weight, second.head.weight)
    assert training.accuracy(first, data, mask) == 1


def test_augmentation_starts_from_the_original_features_in_every_epoch():
    data, seen = training.as_data(graphs.quadrant_grid(2)), []
    training.trained_gin(data, epochs=3, augment=lambda x: seen.append(x.sum().item()) or -x)
    assert seen == [4, 4, 4]


def test_a_batch_is_classified_graph_by_graph():
    batch = Batch.from_data_list([training.as_data(f(5)) for f in (nx.path_graph, nx.cycle_graph)])
    batch.y = torch.tensor([0, 1])
    with training.seeded(0):
        model = models.GraphGIN(1, 2, layers=1)
    training.train(model, batch, epochs=100)
    assert training.predict(model, batch).tolist() == [0, 1]
