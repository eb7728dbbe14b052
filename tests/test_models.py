import networkx as nx
import pytest
import torch
from torch_geometric.data import Batch

from gl import models, training


@pytest.mark.parametrize("layers", [1, 3])
def test_a_gin_sees_as_many_hops_as_it_has_layers(layers):
    data = training.as_data(nx.path_graph(6))
    with training.seeded(0):
        model = models.GIN(1, 2, layers=layers)
    model(data.x.requires_grad_(), data.edge_index)[0].sum().backward()
    assert data.x.grad.flatten().nonzero().flatten().tolist() == list(range(layers + 1))


def test_a_graph_gin_scores_each_graph_of_a_batch_as_it_would_alone():
    parts = [training.as_data(g) for g in (nx.path_graph(3), nx.star_graph(4))]
    batch, model = Batch.from_data_list(parts), models.GraphGIN(1, 3)
    alone = torch.cat([model(data.x, data.edge_index) for data in parts])
    torch.testing.assert_close(model(batch.x, batch.edge_index, batch.batch), alone)


def test_a_gin_without_layers_is_refused():
    with pytest.raises(ValueError, match="at least one layer"):
        models.GIN(1, 2, layers=0)
