import itertools
from fractions import Fraction

import msgspec
import networkx as nx
import numpy as np
import pytest
import scipy.sparse
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from torch_geometric.data import Data

from gl.checks import describe
from gl.checks.assess import assess
from gl.checks.check import Check
from gl.checks.protocol import REPLY_BYTES, Reply
from gl.checks.wire import DTYPES, Garbled, Packet, linear, pack, unpack

atoms = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
keys = st.recursive(atoms | st.binary(), lambda k: st.tuples(k, k) | st.frozensets(k), max_leaves=4)
values = st.recursive(
    keys | st.complex_numbers(allow_nan=False) | st.integers(2**63, 2**200),
    lambda v: st.lists(v) | st.tuples(v, v) | st.sets(keys) | st.dictionaries(keys, v),
    max_leaves=12,
)
any_array = arrays.arrays(
    st.sampled_from(sorted(DTYPES)), arrays.array_shapes(min_dims=0, min_side=0)
)
TAGS = "array tensor graph dict list tuple set scalar int sparse data kept layer rng Graph float64"
nonsense = st.recursive(
    st.sampled_from([*TAGS.split(), None, 0, 1, -1, 2**62, 0.5]), st.lists, max_leaves=20
)


def crossed(value):
    return unpack(msgspec.msgpack.decode(msgspec.msgpack.encode(pack(value)), type=Packet))


def judged_on(reply):
    check = Check("f")
    check.matches("double", lambda x: 2 * x, [21])
    check.mistake("triples", "", lambda x: 3 * x)
    return assess(check, lambda request: reply, 1)


@given(values)
def test_plain_values_keep_value_and_type(value):
    assert crossed(value) == value
    assert type(crossed(value)) is type(value)


@given(any_array)
def test_arrays_and_their_transposes_survive(array):
    for original in (array, array.T, array.astype(array.dtype.newbyteorder())):
        back = crossed(original)
        np.testing.assert_array_equal(back, original, strict=False)
        assert (back.shape, back.dtype) == (original.shape, array.dtype)
        assert back.flags.writeable


@given(st.lists(st.integers() | st.text() | st.tuples(st.integers()), unique=True), st.randoms())
def test_graphs_keep_labels_order_and_weights(labels, rng):
    g = rng.choice([nx.Graph, nx.DiGraph])()
    g.add_nodes_from(labels)
    pairs = [pair for pair in itertools.permutations(labels[:6], 2) if rng.random() < 0.3]
    g.add_weighted_edges_from((u, v, rng.random()) for u, v in pairs)
    for back in (crossed(g), eval(describe.code(g))):
        assert list(back) == labels
        assert type(back) is type(g)
        assert nx.utils.graphs_equal(back, g)


def test_library_objects_survive():
    x = torch.arange(6.0, requires_grad=True).reshape(2, 3).T
    assert torch.equal(crossed(x), x)
    data = crossed(Data(x=x, edge_index=torch.tensor([[0], [1]])))
    assert (data.num_nodes, data.edge_index.tolist()) == (3, [[0], [1]])
    for sparse in (scipy.sparse.eye_array(3), torch.eye(3).to_sparse_csr()):
        assert crossed(sparse).toarray().tolist() == np.eye(3).tolist()
    net = torch.nn.Sequential(linear([[1, 2, 3], [4, 5, 6]], [1, -99]), torch.nn.ReLU())
    assert crossed(net)(torch.ones(3)).tolist() == [7, 0]
    assert crossed(np.random.default_rng(3)).random() == np.random.default_rng(3).random()


def test_views_generators_and_other_numbers_become_plain():
    g = nx.path_graph("abc")
    assert crossed([g.nodes, g.edges, range(2), (n for n in g), Fraction(1, 4)]) == [
        ["a", "b", "c"],
        [("a", "b"), ("b", "c")],
        [0, 1],
        ["a", "b", "c"],
        0.25,
    ]
    with pytest.raises(ValueError, match="too long"):
        pack(range(2**21))


@pytest.mark.parametrize(
    "structure",
    [
        ["array", "object", [1], 0],
        ["array", "float64", [2**40, 0], 0],
        ["array", "float64", [-1], 0],
        ["list", [["array", "float64", [1], 0]] * 2],
        ["sparse", [2**40, 2**40], ["array", "float64", [1], 0], ["array", "int32", [2, 1], 1]],
        ["layer", "Module", []],
    ],
)
def test_a_packet_cannot_ask_for_more_than_it_carries(structure):
    with pytest.raises(Garbled):
        unpack(Packet(msgspec.msgpack.encode(structure), (bytes(8), bytes(8))))


def test_the_control_reply_earns_the_point():
    assert judged_on(msgspec.msgpack.encode(Reply((pack(42),)))).score == 1


@given(st.binary(max_size=200))
def test_random_bytes_get_a_verdict(reply):
    assert judged_on(reply).score == 0


@settings(max_examples=400)
@given(nonsense, st.lists(st.binary(max_size=16), max_size=2))
def test_malformed_structures_get_a_verdict(structure, buffers):
    packet = Packet(msgspec.msgpack.encode(structure), tuple(buffers))
    assert judged_on(msgspec.msgpack.encode(Reply((packet,)))).score == 0


@pytest.mark.parametrize(
    "outcomes",
    [
        lambda: (),
        lambda: (pack(42), pack(42)),
        lambda: (Packet(b"\x91" * 100_000 + b"\x01"),),
        lambda: (Packet(pack(42).structure, (bytes(REPLY_BYTES),)),),
    ],
    ids=["too few", "too many", "too deep", "too large"],
)
def test_oversized_replies_get_a_verdict(outcomes):
    (result,) = judged_on(msgspec.msgpack.encode(Reply(outcomes()))).results
    assert "could not be read" in result.failure.reason
