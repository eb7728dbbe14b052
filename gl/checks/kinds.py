"""The types that cross the wire by being taken apart, and put together on the other side.

To add a type, add a `Kind`. Its parts may be anything that crosses. `build` gets them from a
process that is not trusted, so it must need no more time or memory than their size suggests.
"""

import importlib
import sys
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timezone
from fractions import Fraction
from functools import lru_cache
from operator import attrgetter, index
from typing import Any

import networkx as nx
import numpy as np

MAX_ITEMS = 1 << 20  # of a container, or edges of a graph
GRAPHS = {kind.__name__: kind for kind in (nx.MultiDiGraph, nx.MultiGraph, nx.DiGraph, nx.Graph)}
FACTORIES = {
    kind.__name__: kind for kind in (bool, int, float, str, list, tuple, set, dict, Counter)
}


@dataclass(frozen=True)
class Kind:
    module: str
    name: str
    parts: Callable[[Any], Sequence[Any]]
    build: Callable[..., Any] | None = None  # from the parts; by default, the class itself
    is_wrapper: bool = False  # as a result, it arrives as a list

    @property
    def tag(self) -> str:
        return f"{self.module}.{self.name}"

    @property
    def is_layer(self) -> bool:
        return self.module == "torch.nn"

    def covers(self, kind: type) -> bool:
        """A subclass counts, except of a layer, whose behaviour it would change."""
        own: Any = getattr(sys.modules.get(self.module), self.name, ())
        return kind is own if self.is_layer else issubclass(kind, own)

    def made_from(self, parts: Sequence[Any]) -> Any:
        return (self.build or getattr(importlib.import_module(self.module), self.name))(*parts)


def is_a(value: object, module: str, name: str) -> bool:
    """isinstance, without importing a library that nobody has used."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def linear(weight: Any, bias: Any = None) -> Any:
    """A `torch.nn.Linear` with these parameters."""
    import torch

    floats = torch.get_default_dtype()
    layer = torch.nn.Linear(1, 1, bias=bias is not None)
    layer.weight = torch.nn.Parameter(torch.as_tensor(weight, dtype=floats))
    layer.out_features, layer.in_features = layer.weight.shape
    if bias is not None:
        layer.bias = torch.nn.Parameter(torch.as_tensor(bias, dtype=floats))
    return layer


def _dropout(p: float, training: bool) -> Any:
    import torch

    return torch.nn.Dropout(p).train(training)


def _graph_parts(g: Any) -> Sequence[Any]:
    """Each node's neighbours are listed in their own order, which no list of edges would keep."""
    position = {node: i for i, node in enumerate(g)}
    arrows = [
        (position[u], position[v], data) for u, near in g.adjacency() for v, data in near.items()
    ]
    ends = np.array([arrow[:2] for arrow in arrows], np.int32).reshape(-1, 2)
    directed = g.is_directed()
    edge_data = {i: d for i, (u, v, d) in enumerate(arrows) if d and (directed or u <= v)}
    node_data = {i: data for i, (_, data) in enumerate(g.nodes(data=True)) if data}
    sources = [[position[u] for u in g.pred[v]] for v in g] if directed else []
    name = next(name for name, kind in GRAPHS.items() if isinstance(g, kind))
    return name, g.graph, tuple(g), node_data, ends, edge_data, tuple(map(tuple, sources))


def _graph(
    name: str, data: Any, nodes: Any, node_data: Any, ends: Any, edge_data: Any, sources: Any
) -> Any:
    g = GRAPHS[name]()
    g.graph.update(data)
    g.add_nodes_from(nodes)
    for i, attributes in node_data.items():
        g.nodes[nodes[i]].update(attributes)
    if len(ends) > 2 * MAX_ITEMS:
        raise ValueError("too large a graph")
    # networkx has no public way to set the order of neighbours; `_adj` is what subclasses fill.
    near = [g._adj[node] for node in nodes]
    directed, multiple = g.is_directed(), g.is_multigraph()
    for i, (u, v) in enumerate(ends.tolist()):
        if not directed and v < u:
            near[u][nodes[v]] = near[v][nodes[u]]  # both ends share one dict
        elif multiple:
            near[u][nodes[v]] = {key: dict(data) for key, data in edge_data[i].items()}
        else:
            near[u][nodes[v]] = dict(edge_data.get(i, ()))
    for v, before in zip(nodes, sources, strict=False) if directed else ():
        g._pred[v].update((nodes[u], near[u][v]) for u in before)
    reverse = g._pred if directed else g._adj
    if not all(u in reverse[v] for u, others in g.adjacency() for v in others):
        raise ValueError("an edge is known at one end only")
    return g


def _sparse_parts(matrix: Any) -> Sequence[Any]:
    coo = matrix.tocoo()
    return coo.shape, coo.data, np.array(coo.coords)


def _sparse(shape: Any, entries: Any, places: Any) -> Any:
    from scipy.sparse import coo_array

    if max(shape) > MAX_ITEMS:
        raise ValueError("too large a matrix")
    return coo_array((entries, tuple(places)), shape=tuple(shape)).tocsr()


def _data(fields: Any) -> Any:
    from torch_geometric.data import Data

    return Data(**{name: value for name, value in fields.items() if name[0] != "_"})


def _numpy_generator(state: Any) -> Any:
    names = ("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64")
    bits = {name: getattr(np.random, name) for name in names}[state["bit_generator"]](0)
    if not 0 <= state["state"].get("pos", 0) <= 624 or not 0 <= state.get("buffer_pos", 0) <= 4:
        raise ValueError("numpy would read outside the state")
    bits.state = state
    return np.random.Generator(bits)


def _torch_generator(state: Any) -> Any:
    import torch

    return torch.Generator().set_state(state)


def _defaultdict_parts(value: Any) -> Sequence[Any]:
    """A factory that is not a built-in type is code, and stays behind."""
    name = next((name for name, kind in FACTORIES.items() if kind is value.default_factory), "")
    return name, dict(value)


def _clock_parts(value: Any) -> Sequence[Any]:
    """A time zone crosses as its offset, which keeps the moment that is meant."""
    day = (value.year, value.month, value.day) if hasattr(value, "year") else ()
    zone = None if value.utcoffset() is None else timezone(value.utcoffset())
    return *day, value.hour, value.minute, value.second, value.microsecond, zone


def _as_text(value: Any) -> Sequence[Any]:
    return (str(value),)


def _as_dict(value: Any) -> Sequence[Any]:
    return (dict(value),)


# A subclass stands above its base.
DATA = (
    Kind("networkx", "Graph", _graph_parts, _graph),
    Kind("builtins", "complex", attrgetter("real", "imag")),
    Kind("builtins", "slice", attrgetter("start", "stop", "step")),
    Kind("builtins", "bytearray", lambda b: (bytes(b),), lambda b: bytearray(memoryview(b))),
    Kind("decimal", "Decimal", _as_text),
    Kind(
        "fractions",
        "Fraction",
        attrgetter("numerator", "denominator"),
        lambda top, bottom: Fraction(top, index(bottom)),
    ),
    Kind("datetime", "datetime", _clock_parts),
    Kind("datetime", "time", _clock_parts),
    Kind("datetime", "date", attrgetter("year", "month", "day")),
    Kind("datetime", "timedelta", attrgetter("days", "seconds", "microseconds")),
    Kind("datetime", "timezone", lambda zone: (zone.utcoffset(None),)),
    Kind("pathlib", "Path", _as_text),
    Kind("uuid", "UUID", _as_text),
    Kind("collections", "Counter", _as_dict, lambda counts: Counter({**counts})),
    Kind("collections", "OrderedDict", _as_dict, lambda items: OrderedDict({**items})),
    Kind(
        "collections",
        "defaultdict",
        _defaultdict_parts,
        lambda name, items: defaultdict(FACTORIES.get(name), {**items}),
    ),
    Kind("collections", "deque", lambda q: (tuple(q), q.maxlen), deque, is_wrapper=True),
    Kind("numpy.ma", "MaskedArray", lambda a: (a.data, np.ma.getmaskarray(a))),
    Kind("numpy.random", "Generator", lambda rng: (rng.bit_generator.state,), _numpy_generator),
    Kind("scipy.sparse", "sparray", _sparse_parts, _sparse),
    Kind("scipy.sparse", "spmatrix", _sparse_parts, _sparse),
    Kind("torch", "Generator", lambda generator: (generator.get_state(),), _torch_generator),
    Kind("torch_geometric.data", "Data", lambda data: (data.to_dict(),), _data),
)
# A test can pass these. A student's own modules stay where they are, behind a handle.
LAYERS = (
    Kind("torch.nn", "Linear", attrgetter("weight", "bias"), linear),
    Kind("torch.nn", "Sequential", tuple),
    Kind("torch.nn", "Dropout", attrgetter("p", "training"), _dropout),
    *(Kind("torch.nn", name, lambda _: ()) for name in ("Identity", "ReLU", "Sigmoid", "Tanh")),
)
KINDS = {kind.tag: kind for kind in (*DATA, *LAYERS)}


def kind_of(value: object) -> Kind | None:
    its_class: Any = type(value)
    return _kind_of_class(its_class)


@lru_cache(maxsize=256)
def _kind_of_class(kind: Any) -> Kind | None:
    return next((known for known in KINDS.values() if known.covers(kind)), None)
