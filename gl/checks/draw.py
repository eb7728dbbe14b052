"""A small graph as inline SVG."""

from functools import lru_cache
from html import escape

import networkx as nx
import numpy as np

from gl.checks.verdict import Picture

EDGE = 62  # pixels
MARGIN = 22
WIDEST = 460


@lru_cache(maxsize=1024)
def svg(picture: Picture) -> str:
    radii = [max(12, 4 + 3.1 * len(label[:8])) for label in picture.nodes]
    margin = np.array([max(radii) + 6, MARGIN])
    points = _layout(picture) * (max(1, max(radii) / 18), 1) + margin
    width, height = points.max(axis=0) + margin
    shapes = []
    for u, v in picture.edges:
        if u == v:
            x, y = points[u]
            shapes.append(f'<circle cx="{x:.0f}" cy="{y - 13:.0f}" r="8" fill="none"/>')
            continue
        unit = (points[v] - points[u]) / (np.linalg.norm(points[v] - points[u]) or 1)
        tip = points[v] - unit / (np.linalg.norm(unit / (radii[v], 12)) or 1)
        shapes.append(f'<polyline points="{_pairs(points[u], tip)}"/>')
        if picture.directed:
            back, side = tip - 9 * unit, 4 * unit[::-1] * (1, -1)
            shapes.append(
                f'<polygon points="{_pairs(tip, back + side, back - side)}" fill="#778"/>'
            )
    for (u, v), weight in zip(picture.edges, picture.weights, strict=False):
        x, y = (points[u] + points[v]) / 2
        shapes.append(
            f'<text x="{x:.0f}" y="{y + 4:.0f}" fill="#123" stroke="#fff" stroke-width="5" '
            f'paint-order="stroke">{escape(weight[:6])}</text>'
        )
    for i, ((x, y), label) in enumerate(zip(points, picture.nodes, strict=True)):
        fill, ink = ("#c62828", "#fff") if i in picture.marked else ("#e8eef7", "#123")
        shapes.append(
            f'<ellipse cx="{x:.0f}" cy="{y:.0f}" rx="{radii[i]:.0f}" ry="12" fill="{fill}"/>'
            f'<text x="{x:.0f}" y="{y + 4:.0f}" fill="{ink}" stroke="none">'
            f"{escape(label[:8])}</text>"
        )
    marked = ", ".join(picture.nodes[i] for i in picture.marked)
    title = f"A graph with {len(points)} nodes" + (f"; marked: {marked}" if marked else "")
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" aria-label="{escape(title)}" '
        f'viewBox="0 0 {width:.0f} {height:.0f}" width="{min(width, WIDEST):.0f}" '
        'stroke="#778" stroke-width="1.5" text-anchor="middle" font-size="12" '
        f'font-family="sans-serif">{"".join(shapes)}</svg>'
    )


def _pairs(*points: np.ndarray) -> str:
    return " ".join(f"{x:.0f},{y:.0f}" for x, y in points)


def _layout(picture: Picture) -> np.ndarray:
    """Components side by side, each lying along its longer axis."""
    g = nx.empty_graph(len(picture.nodes))
    g.add_edges_from((u, v) for u, v in picture.edges if u != v)
    points = np.zeros((len(g), 2))
    left = 0.0
    for component in nx.connected_components(g):
        nodes = sorted(component)
        part = np.zeros((len(nodes), 2))
        if len(nodes) > 1:
            found = nx.kamada_kawai_layout(g.subgraph(nodes))
            lengths = [np.linalg.norm(found[u] - found[v]) for u, v in g.edges(nodes)]
            part = np.array([found[node] for node in nodes]) * EDGE / np.median(lengths)
            part -= part.mean(axis=0)
            part = part @ np.linalg.svd(part)[2].T
            part[:, 0] *= -1 if part[0, 0] > 0 else 1
        part[:, 0] += left - part[:, 0].min()
        points[nodes] = part
        left = part[:, 0].max() + 0.8 * EDGE
    return points - points.min(axis=0)
