"""Shows a figure after drawing it once, where IPython would go over it four times.

A kernel draws each new figure when its cell ends. To show it, it then lays it out, measures it and
draws it again on a canvas of the measured size. Cutting that size out of the first drawing gives
the same picture.
"""

import base64
import functools
import io
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

_QUICK_COMPRESSION = 3  # of zlib's 9
_due: list[Any] = []  # the figures that pyplot draws as this cell ends


def prepare(pylabtools: Any) -> None:
    """Put the short way before IPython's `print_figure`."""
    usual: Callable[..., Any] = pylabtools.print_figure

    @functools.wraps(usual)
    def print_figure(fig: Any, fmt: str = "png", **options: Any) -> Any:
        is_default = fmt == "png" and options == {"bbox_inches": "tight", "base64": True}
        png = _cut_out(fig) if is_default and _is_plain(fig) else None
        return base64.b64encode(png).decode() if png else usual(fig, fmt, **options)

    pylabtools.print_figure = print_figure


@contextmanager
def cell_ending() -> Iterator[None]:
    """Inside, no code of the notebook's comes between pyplot's drawing and the showing."""
    if helpers := sys.modules.get("matplotlib._pylab_helpers"):
        figures = (manager.canvas.figure for manager in helpers.Gcf.get_all_fig_managers())
        _due[:] = [figure for figure in figures if figure.stale]
    try:
        yield
    finally:
        _due.clear()


def _is_plain(figure: Any) -> bool:
    """Whether saving the figure would draw what its canvas does."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.layout_engine import PlaceHolderLayoutEngine

    parts = (part for axes in (figure, *figure.axes) for part in axes.get_children())
    return (
        bool(figure.axes)
        and type(figure.canvas) is FigureCanvasAgg
        and isinstance(figure.get_layout_engine(), PlaceHolderLayoutEngine | None)
        and not any(part.get_animated() for part in parts)
    )


def _cut_out(figure: Any) -> bytes | None:
    """The figure as a PNG with the usual margin. None if a part of it lies off the canvas."""
    import numpy as np
    from matplotlib import rcParams
    from PIL import Image

    if figure.stale or figure not in _due:
        figure.canvas.draw()
    box, whole = figure.get_tightbbox(), figure.bbox_inches
    margin = rcParams["savefig.pad_inches"]
    if isinstance(margin, str) or not (whole.contains(*box.min) and whole.contains(*box.max)):
        return None
    left, bottom, width, height = (inches * figure.dpi for inches in box.padded(margin).bounds)
    drawn = Image.fromarray(np.asarray(figure.canvas.buffer_rgba()))
    paper = tuple(round(255 * part) for part in figure.get_facecolor())
    picture = Image.new("RGBA", (int(width), int(height)), paper)
    picture.paste(drawn, (-round(left), round(bottom) + picture.height - drawn.height))
    file = io.BytesIO()
    picture.save(file, "png", compress_level=_QUICK_COMPRESSION)
    return file.getvalue()
