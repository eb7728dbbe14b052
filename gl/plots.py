"""Figures for the lessons, in one style.

A function that takes `ax` draws there, or on a new figure without it. None returns a figure, so
a call on a cell's last line shows it once.
"""

from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize, to_rgb, to_rgba_array
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

# Okabe and Ito's colours, which stay apart for colour-blind readers.
PALETTE = ("#56B4E9", "#E69F00", "#009E73", "#CC79A7", "#0072B2", "#D55E00", "#F0E442", "#999999")
INK = "#2B3440"
FAINT = "#A9B1BC"


def panels(
    count: int = 1, *, columns: int = 4, size: tuple[float, float] = (3.2, 2.8)
) -> list[Axes]:
    """The axes of a new figure, in reading order. `size` is that of one panel, in inches."""
    columns = min(count, columns)
    rows = -(-count // columns)
    figure = plt.figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
    axes = [figure.add_subplot(rows, columns, i + 1) for i in range(count)]
    for ax in axes:
        ax.spines[["top", "right"]].set_visible(False)
        ax.spines[["left", "bottom"]].set_color(FAINT)
        ax.tick_params(color=FAINT, labelsize=9)
    return axes


def draw(
    g: nx.Graph,
    *,
    classes: ArrayLike | None = None,
    values: ArrayLike | None = None,
    text: Sequence[object] | None = None,
    marked: Collection[Hashable] = (),
    pos: Mapping[Hashable, Any] | None = None,
    limits: tuple[float, float] | None = None,
    title: str = "",
    ax: Axes | None = None,
) -> None:
    """Draw a graph. `classes`, `values` and `text` have one entry per node, in node order.

    Nodes are coloured by `classes` (whole numbers from 0) or else by `values` (a scale between
    `limits`: blue to red through zero if it has negative numbers, else pale to dark). `marked`
    nodes get a heavy ring. Small graphs show their nodes' names unless `text` is given.
    """
    ax = ax or panels(size=(3.2, 2.8) if len(g) <= 20 else (4.6, 4.4))[0]
    pos = pos or nx.get_node_attributes(g, "pos") or _layout(g)
    area = float(np.clip(400 * (12 / max(len(g), 1)) ** 1.25, 10, 400))
    colours = _node_colours(len(g), classes, values, limits)
    nx.draw_networkx_edges(g, pos, ax=ax, edge_color=FAINT, width=0.6 + area / 400, node_size=area)
    nx.draw_networkx_nodes(
        g,
        pos,
        ax=ax,
        node_color=colours,
        node_size=area,
        edgecolors=INK,
        linewidths=[2.2 if node in marked else 0.5 for node in g],
    )
    if text is None and len(g) <= 12:
        text = list(g)
    if text is not None:
        for node, entry, colour in zip(g, text, colours, strict=True):
            _write(ax, pos[node], entry, colour)
    ax.set_title(title, fontsize=11, color=INK)
    ax.margins(0.14 if len(g) <= 20 else 0.03)
    ax.set_aspect("equal", adjustable="datalim")
    ax.set_axis_off()


def gallery(graphs: Mapping[str, nx.Graph], *, columns: int = 4, **options: Any) -> None:
    """Draw graphs side by side under their names. `options` are those of `draw`."""
    for ax, (name, g) in zip(panels(len(graphs), columns=columns), graphs.items(), strict=True):
        draw(g, title=name, ax=ax, **options)


def matrix(
    values: ArrayLike,
    *,
    rows: Sequence[object] | None = None,
    columns: Sequence[object] | None = None,
    title: str = "",
    ax: Axes | None = None,
) -> None:
    """Draw a matrix as coloured squares, with its entries written in if it is small."""
    values = np.asarray(values, dtype=float)
    ax = ax or panels(size=(3.6, 3.2))[0]
    colours = _scale(values)
    ax.imshow(colours)
    if max(values.shape) <= 12:
        for (i, j), value in np.ndenumerate(values):
            _write(ax, (j, i), round(value, 2), colours[i, j])
        rows = range(values.shape[0]) if rows is None else rows
        columns = range(values.shape[1]) if columns is None else columns
    for axis, names in ((ax.yaxis, rows), (ax.xaxis, columns)):
        if names is not None:
            axis.set_ticks(range(len(names)), [str(name) for name in names])
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    ax.set_title(title, fontsize=11, color=INK)


def curves(
    series: Mapping[str, Sequence[float]],
    *,
    x: Sequence[float] | None = None,
    xlabel: str = "",
    ylabel: str = "",
    log: bool = False,
    title: str = "",
    ax: Axes | None = None,
) -> None:
    """Draw one named line for each series."""
    ax = ax or panels(size=(5.6, 3.2))[0]
    ax.set_prop_cycle(color=PALETTE)
    for name, y in series.items():
        ax.plot(range(len(y)) if x is None else x, y, "o-" if len(y) <= 20 else "-", label=name)
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    ax.set(xlabel=xlabel, ylabel=ylabel, yscale="log" if log else "linear")
    ax.set_title(title, fontsize=11, color=INK)
    ax.legend(frameon=False, fontsize=9)


def accuracies(
    runs: Mapping[str, Sequence[float]],
    *,
    chance: float | None = None,
    title: str = "",
    ax: Axes | None = None,
) -> None:
    """Draw a bar for each method's median accuracy, and a dot for each of its runs."""
    ax = ax or panels(size=(6.6, 1.1 + 0.42 * len(runs)))[0]
    for row, scores in enumerate(runs.values()):
        median = float(np.median(scores))
        ax.barh(row, median, height=0.6, color=PALETTE[0])
        heights = row + np.linspace(-0.3, 0.3, len(scores) + 2)[1:-1]  # so that equal runs all show
        ax.plot(scores, heights, "o", color=INK, markersize=3.5, alpha=0.7)
        ax.text(1.03, row, f"{median:.2f}", va="center", fontsize=10, color=INK)
    if chance is not None:
        ax.axvline(chance, color=PALETTE[5], linestyle="--", linewidth=1.2)
    ax.set_yticks(range(len(runs)), list(runs), fontsize=10)
    key = "bar: median; dots: runs" + ("" if chance is None else "; dashes: chance")
    ax.set(xlim=(0, 1.02), ylim=(len(runs) - 0.4, -0.6), xlabel=f"accuracy ({key})")
    ax.set_title(title, fontsize=11, color=INK)


def spectrum(
    eigenvalues: ArrayLike, weights: ArrayLike, *, title: str = "", ax: Axes | None = None
) -> None:
    """Draw a stem for each eigenvalue that has weight, and a hollow dot for each that has none."""
    ax = ax or panels(size=(4.2, 2.8))[0]
    eigenvalues, weights = np.asarray(eigenvalues), np.asarray(weights)
    for value, weight in zip(eigenvalues, weights, strict=True):
        seen = weight > 1e-9
        ax.vlines(value, 0, weight, color=PALETTE[4], linewidth=2)
        ax.plot(value, weight, "o", color=PALETTE[4], mfc=None if seen else "white", clip_on=False)
        if seen:
            above = {"xytext": (0, 6), "textcoords": "offset points", "ha": "center"}
            ax.annotate(f"{weight:.3g}", (value, weight), fontsize=9, **above)  # type: ignore[arg-type]
    reach = max(2.6, 1.15 * np.abs(eigenvalues).max())
    ax.set(xlim=(-reach, reach), ylim=(0, 1.2 * weights.sum()))
    ax.set(xlabel="eigenvalue", ylabel="weight")
    ax.set_title(title, fontsize=11, color=INK)


def _layout(g: nx.Graph) -> dict[Hashable, np.ndarray]:
    if 0 < len(g) <= 100 and nx.is_connected(g.to_undirected()):
        start = nx.spring_layout(g, weight=None, seed=0)  # from a circle, edges often stay crossed
        return nx.kamada_kawai_layout(g.to_undirected(), pos=start, weight=None)
    return nx.circular_layout(g) if len(g) <= 12 else nx.spring_layout(g, weight=None, seed=0)


def _node_colours(
    n: int, classes: ArrayLike | None, values: ArrayLike | None, limits: tuple[float, float] | None
) -> np.ndarray:
    if classes is not None:
        choices = to_rgba_array([*PALETTE, *plt.get_cmap("tab20b")(range(20))])
        return choices[np.asarray(classes, dtype=int) % len(choices)]
    if values is not None:
        return _scale(np.asarray(values, dtype=float), limits)
    return to_rgba_array(["#DCEBF7"] * n)


def _scale(values: np.ndarray, limits: tuple[float, float] | None = None) -> np.ndarray:
    reach = np.abs(values).max(initial=0) or 1
    low, high = limits or (-reach if values.min(initial=0) < 0 else 0, reach)
    return plt.get_cmap("RdBu_r" if low < 0 else "Blues")(Normalize(low, high)(values))


def _write(ax: Axes, place: Any, entry: object, background: np.ndarray) -> None:
    if isinstance(entry, float | np.floating):
        entry = f"{entry:z.0f}" if abs(float(entry)) >= 100 else f"{entry:z.3g}"
    dark = np.dot(to_rgb(tuple(background)), (0.3, 0.59, 0.11)) < 0.5
    ax.text(
        place[0],
        place[1],
        str(entry),
        ha="center",
        va="center",
        fontsize=9,
        color="white" if dark else INK,
    )
