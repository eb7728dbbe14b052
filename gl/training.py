"""Full-batch training and evaluation of classifiers.

A model is called as `model(x, edge_index)`, or as `model(x, edge_index, batch)` when the data is
a PyG `Batch`. It returns a row of class scores for each entry of `data.y`.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from numbers import Integral

import networkx as nx
import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn
from torch_geometric.data import Data
from torch_geometric.utils import from_networkx

from gl import graphs
from gl.models import GIN


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Make torch's random numbers repeatable inside the block, and leave them alone outside."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        yield


def as_data(g: nx.Graph, x: ArrayLike | None = None) -> Data:
    """`g` for PyG, with features `x` (a column of ones by default) and its classes, if any, as `y`.

    >>> as_data(graphs.quadrant_grid(2))
    Data(x=[4, 1], edge_index=[2, 8], y=[4])
    """
    features = torch.tensor(np.ones((len(g), 1)) if x is None else np.asarray(x).copy())
    if features.ndim != 2 or len(features) != len(g):
        raise ValueError(
            f"Features need one row for each of the {len(g)} nodes, "
            f"but their shape is {tuple(features.shape)}."
        )
    bare = g.__class__()  # PyG would try to make a tensor of every attribute
    bare.add_nodes_from(g)
    bare.add_edges_from(g.edges)
    data = Data(x=features.float(), edge_index=from_networkx(bare).edge_index)
    if all(isinstance(label, Integral) for _, label in g.nodes(data="label")):
        data.y = torch.from_numpy(graphs.labels(g))
    return data


def random_half(n: int, seed: int = 0) -> Tensor:
    """A mask that selects n // 2 of n rows.

    >>> int(random_half(64).sum())
    32
    """
    return torch.from_numpy(np.random.RandomState(seed).permutation(n) < n // 2)


def train(
    model: nn.Module,
    data: Data,
    *,
    epochs: int = 300,
    rate: float = 0.01,
    mask: Tensor | None = None,
    augment: Callable[[Tensor], Tensor] | None = None,
) -> list[float]:
    """Minimise cross-entropy on the rows in `mask` with Adam, and return each epoch's loss.

    `augment`, if given, is applied afresh to the features in every epoch.
    """
    rows = slice(None) if mask is None else mask
    optimiser = torch.optim.Adam(model.parameters(), lr=rate, fused=True)
    model.train()
    losses = []
    for _ in range(epochs):
        x = augment(data.x) if augment else data.x
        loss = nn.functional.cross_entropy(_scores(model, x, data)[rows], data.y[rows])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    return losses


def trained_gin(
    data: Data,
    *,
    seed: int = 0,
    layers: int = 3,
    width: int = 32,
    epochs: int = 300,
    rate: float = 0.01,
    mask: Tensor | None = None,
    augment: Callable[[Tensor], Tensor] | None = None,
) -> GIN:
    """A new GIN, trained to classify the nodes of `data`."""
    with seeded(seed):
        model = GIN(data.num_features, int(data.y.max()) + 1, width, layers)
        train(model, data, epochs=epochs, rate=rate, mask=mask, augment=augment)
    return model


def predict(model: nn.Module, data: Data) -> Tensor:
    """The class with the highest score, for each row."""
    model.eval()
    with torch.no_grad():
        return _scores(model, data.x, data).argmax(dim=1)


def accuracy(model: nn.Module, data: Data, mask: Tensor | None = None) -> float:
    """The share of the rows in `mask` (all by default) that are classified rightly."""
    right = (predict(model, data) == data.y).double()
    return float((right if mask is None else right[mask]).mean())


def _scores(model: nn.Module, x: Tensor, data: Data) -> Tensor:
    if data.batch is None:
        return model(x, data.edge_index)
    return model(x, data.edge_index, data.batch)
