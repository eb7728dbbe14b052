import pytest
import torch
from torch_geometric.data import Batch
from torch_geometric.utils import to_dense_adj

from gl import design, training


def test_an_atoms_target_counts_the_double_bonds_at_its_neighbours():
    for molecule in design.toy_molecules(5, seed=0).to_data_list():
        bonds = to_dense_adj(molecule.edge_index)[0]
        doubles = to_dense_adj(molecule.edge_index, edge_attr=molecule.edge_attr[:, 0])[0]
        assert molecule.y.tolist() == (bonds @ doubles.sum(dim=1)).tolist()


@pytest.mark.parametrize("depth", [1, 3])
def test_a_signal_travels_one_edge_in_each_layer(depth):
    with training.seeded(0):
        model = design.GraphNet(depth, width=8)
    minus, plus = model(Batch.from_data_list(design.relay_paths(6))).reshape(2, 6)
    assert ((minus - plus).abs() > 1e-6).tolist() == [node <= depth for node in range(6)]


def test_the_global_summary_reaches_a_whole_graph_and_no_other():
    with training.seeded(0):
        model = design.GraphNet(1, 8, exchange="nodes+edges+global")
    molecules = design.toy_molecules(2, seed=0)
    before = model(molecules)
    molecules.x[0] = 5
    assert torch.equal((model(molecules) - before).abs() > 1e-6, molecules.batch == 0)


def test_a_sweep_is_repeatable_and_leaves_the_global_generator_alone():
    state = torch.get_rng_state()
    rows = design.sweep(depth=[1], width=[2, 3])
    assert [(row["depth"], row["width"]) for row in rows] == [(1, 2), (1, 3)]
    assert rows == design.sweep(depth=[1], width=[2, 3])
    assert torch.equal(state, torch.get_rng_state())
