import networkx as nx
import numpy as np
import pytest
import torch

from gl import checks
from gl.checks.probes import Probes
from tests.checks.judging import failures, verdict

PROBES = Probes(0)
ON_EDGES = [(PROBES.features(len(g), 2), checks.edge_index(g)) for g in PROBES.random(2)]
ON_GRAPHS = [(g, PROBES.features(len(g), 2).numpy()) for g in PROBES.labelled()]


def gather(x, edges):
    return torch.zeros_like(x).index_add(0, edges[1], x[edges[0]])


def spread(g, x):
    return nx.to_numpy_array(g) @ x


def grow(g, x):
    g.add_node("new")


@pytest.mark.parametrize(
    ("law", "cases", "right", "wrong"),
    [
        (checks.equivariant, ON_EDGES, gather, lambda x, e: x.cumsum(0)),
        (checks.equivariant, ON_GRAPHS, spread, lambda g, x: np.sort(spread(g, x), 0)),
        (checks.invariant, ON_EDGES, lambda x, e: gather(x, e).sum(0), lambda x, e: x[0]),
        (checks.sign_invariant, ON_EDGES, lambda x, e: x.abs(), lambda x, e: x.prod(1)),
        (checks.local(1), ON_EDGES, gather, lambda x, e: gather(gather(x, e), e)),
        (checks.local(1), ON_GRAPHS, spread, lambda g, x: x - x.mean(0)),
        (checks.batch_independent, ON_EDGES, gather, lambda x, e: x - x.mean(0)),
        (checks.batch_independent, ON_GRAPHS, spread, lambda g, x: x / len(g)),
        (checks.gradients_flow, ON_EDGES, gather, lambda x, e: gather(x, e).detach()),
        (checks.gradients_flow, ON_EDGES, lambda x, e: x.softmax(1), lambda x, e: x.sign()),
        (checks.inputs_unchanged, ON_EDGES, gather, lambda x, e: x.mul_(2)),
        (checks.inputs_unchanged, ON_GRAPHS, spread, grow),
        (checks.inputs_unchanged, [(ON_EDGES,)], len, lambda pairs: pairs[0][1].add_(1)),
    ],
)
def test_a_law_tells_right_from_wrong(law, cases, right, wrong):
    def test(t):
        t.obeys("law", law, cases)

    assert verdict(test, right).score == 10
    reason = failures(verdict(test, wrong))["law"].reason
    assert "raised" not in reason
    assert "not in the form" not in reason


def test_a_law_earns_nothing_beside_no_right_result():
    def test(t):
        t.matches("values", gather, ON_EDGES)
        t.obeys("law", checks.equivariant, ON_EDGES)

    assert verdict(test, lambda x, e: 0 * x).score == 0
