"""What a lesson cell shows besides plain figures: tables, widgets and notes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import ipywidgets
import matplotlib.pyplot as plt
import numpy as np
from IPython.display import Markdown, display

from gl import graphs, plots, shipped


@contextmanager
def once_answered(exercise: str = "") -> Iterator[None]:
    """Run a block that uses the student's answer, or say gently that it is still waiting for it.

    An unanswered function raises NotImplementedError, and an unanswered value NameError. Other
    errors are the answer's own, and their tracebacks are worth seeing.

    >>> with once_answered("my_rwpe"):
    ...     raise NotImplementedError
    This cell uses your `my_rwpe`. Run it again once you have answered that.
    """
    before = set(plt.get_fignums())
    try:
        yield
    except (NotImplementedError, NameError) as error:
        for unfinished in set(plt.get_fignums()) - before:
            plt.close(unfinished)
        needed = f"your `{exercise}`" if exercise else "an answer above"
        cause = f" ({error})" if isinstance(error, NameError) else ""
        print(f"This cell uses {needed}{cause}. Run it again once you have answered that.")


def table(rows: Mapping[str, Sequence[object]], header: Sequence[str]) -> None:
    """Show named rows as a table. `header` names the column of names, then the others."""
    lines = [header, [":--"] + ["--:"] * (len(header) - 1)]
    for name, row in rows.items():
        lines.append([name, *(f"{x:.2f}" if isinstance(x, float) else str(x) for x in row)])
    escaped = ([entry.replace("|", r"\|") for entry in line] for line in lines)
    display(Markdown("\n".join(f"| {' | '.join(line)} |" for line in escaped)))


def explore(draw: Callable[..., None], **controls: ipywidgets.ValueWidget) -> None:
    """Show `controls` above the figure that `draw(**their values)` makes, and keep it up to date.

    The figure is an ordinary output, not part of a widget, so it is still there when the notebook
    is read without a kernel.
    """

    def picture() -> plt.Figure:
        draw(**{name: control.value for name, control in controls.items()})
        figure = plt.gcf()
        plt.close(figure)
        return figure

    box = ipywidgets.HBox(list(controls.values()))._repr_mimebundle_()
    display(box | {"text/plain": "Run this cell to get the controls for its figure."}, raw=True)
    shown = display(picture(), display_id=True)
    for control in controls.values():
        control.observe(lambda _: shown.update(picture()), names="value")


def graph_picker() -> None:
    """Two menus of small graphs, each drawn above its visible spectrum."""
    choices = graphs.small_graphs()

    def compare(left: str, right: str) -> None:
        axes = plots.panels(4, columns=2, size=(4.0, 2.3))
        for column, name in enumerate((left, right)):
            plots.draw(choices[name], title=name, ax=axes[column])
            plots.spectrum(*shipped.features("visible spectrum", name), ax=axes[column + 2])

    explore(
        compare,
        left=ipywidgets.Dropdown(options=list(choices), value="C6", description="left"),
        right=ipywidgets.Dropdown(
            options=list(choices), value="two triangles", description="right"
        ),
    )


def anchor_slider() -> None:
    """A slider for c, the number of anchor sets at each level, over a picture of the sets."""
    grid = graphs.quadrant_grid()

    def show(c: int) -> None:
        sets, features, _ = shipped.grid_anchors(c, draw=5)  # one in which c = 1 falls short
        axes = plots.panels(6 * c, columns=6, size=(1.6, 1.65))
        for place, ax in enumerate(axes):
            copy, level = divmod(place, 6)
            column = level * c + copy
            ax.imshow(features[:, column].reshape(8, 8), cmap="Blues", vmin=0, vmax=1.2)
            rows, columns = np.transpose(sets[column])
            ax.scatter(columns, rows, s=16, color=plots.PALETTE[1])
            ax.set_title(f"p = 1/{2 ** (level + 1)}" if copy == 0 else "", fontsize=10)
            ax.set_axis_off()
        codes = len(np.unique(features, axis=0))
        plt.suptitle(f"c = {c}: {len(sets)} sets give the {len(grid)} nodes {codes} distinct codes")

    slider = ipywidgets.IntSlider(
        2, min=1, max=shipped.ANCHOR_COPIES, description="c", continuous_update=False
    )
    explore(show, c=slider)
