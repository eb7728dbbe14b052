import networkx as nx
import numpy as np
import pytest
import torch

from gl import checks
from gl.checks.compare import Wrong

THIRDS = np.array([[1 / 3, 0], [2 / 3, 1]])
TURN = np.array([[0.6, -0.8], [0.8, 0.6]])
PLANE = np.eye(3)[:, :2]
EDGES = torch.tensor([[0, 1, 1], [1, 0, 2]])


@pytest.mark.parametrize(
    ("same", "got", "expected"),
    [
        (checks.close, THIRDS.tolist(), THIRDS),
        (checks.close, torch.tensor(THIRDS, dtype=torch.float16), THIRDS),
        (checks.close, torch.tensor(THIRDS).float().tolist(), THIRDS),
        (checks.close, [torch.tensor(row) for row in THIRDS], THIRDS),
        (checks.close, THIRDS + 1e-12j, THIRDS),
        (checks.close, THIRDS.round(6), THIRDS),
        (checks.close, np.array([2.0000000001]), [2]),
        (checks.close, np.True_, True),
        (checks.close, [], np.zeros((0, 3))),
        (checks.close, np.array([[1, 2], [3, 4]]), ([1, 2], [3, 4])),
        (checks.close, [np.int64(2), 1], {1, 2}),
        (checks.close, " Sum", "sum"),
        (checks.close, {"a": [1.0]}, {"a": np.ones(1)}),
        (checks.within(0.1), 1.05, 1),
        (checks.same_values, [2, -2, 0], [-2, 0, 2]),
        (checks.up_to_sign, THIRDS * [-1, 1], THIRDS),
        (checks.same_span, PLANE @ TURN, PLANE),
        (checks.same_partition, torch.tensor([7, 3, 7]), ["x", "y", "x"]),
        (checks.same_partition, {"b": (1, 2), "a": 0}, {"a": 5, "b": 6}),
        (checks.same_edges, EDGES.flip(1).tolist(), EDGES),
        (checks.same_edges, [[], []], torch.zeros(2, 0)),
        (checks.close, nx.path_graph([2, 1, 0]), nx.path_graph(3)),
    ],
)
def test_right(same, got, expected):
    assert same(got, expected) is None


@pytest.mark.parametrize(
    ("same", "got", "expected", "reason"),
    [
        (checks.close, None, THIRDS, "is a `return` missing"),
        (checks.close, {"a": 1}, THIRDS, "of type dict"),
        (checks.close, [[1], [2, 3]], THIRDS, "rows differ"),
        (checks.close, [[1], [1]], [1, 1], r"shape \(2, 1\); expected shape \(2,\)"),
        (checks.close, 1, [1, 1], "shape"),
        (checks.close, THIRDS + 1e-3, THIRDS, "Row 0, column 0"),
        (checks.close, [10**9 + 1], [10**9], "Entry 0"),
        (checks.close, [0, np.nan], [0, 0], "Entry 1 is nan"),
        (checks.close, [1e300], [np.inf], "Entry 0"),
        (checks.close, [1j], [0], "complex"),
        (checks.close, "yes", True, "of type str"),
        (checks.close, ([1], [3]), ([1], [2]), "In part 2, entry 0 is 3"),
        (checks.same_values, [2, 2, 0], [2, 0, 0], "Entry 1"),
        (checks.up_to_sign, THIRDS * [[-1], [1]], THIRDS, "Row 0"),
        (checks.same_span, 2 * PLANE, PLANE, "not orthonormal"),
        (checks.same_span, np.eye(3)[:, 1:], PLANE, "another space"),
        (checks.same_partition, [0, 0, 0], [0, 1, 0], "share a colour but should not"),
        (checks.same_partition, [0, 1, 2], [0, 1, 0], "should share a colour"),
        (checks.same_edges, EDGES.flip(0), EDGES, r"\(1, 2\) is missing"),
        (checks.same_edges, EDGES[:, [0, 0, 1, 2]], EDGES, r"\(0, 1\) is repeated"),
    ],
)
def test_wrong(same, got, expected, reason):
    with pytest.raises(Wrong, match=reason):
        same(got, expected)


def test_the_rows_at_fault_are_named():
    with pytest.raises(Wrong) as wrong:
        checks.close([[1, 1], [1, 0], [1, 1], [0, 1]], np.ones((4, 2)))
    assert wrong.value.rows == (1, 3)
