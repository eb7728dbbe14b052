"""A figure that is drawn once looks as IPython's own picture of it does."""

import base64
import io

import numpy as np
import pytest
from PIL import Image

from gl.assignment.records import Limits
from gl.sandbox import Sandbox, WarmParent
from tests.sandbox.reading import value

OPENING = """import io, matplotlib.pyplot as plt
fig, ax = plt.subplots(figsize=(4, 3))
line, = ax.plot([0, 1], [0, 1], lw=9, label="a line")
draws = []
fig.canvas.mpl_connect("draw_event", draws.append)
"""
SAVED = "fig.savefig(file := io.BytesIO(), bbox_inches='tight')\nfile.getvalue().hex()"
FIGURES = {
    "plain": "ax.set_title('$x^2$')",
    "shown": "plt.show()",
    "changed after a drawing": "fig.canvas.draw()\nline.set_color('red')",
    "laid out without pixels": "fig.draw_without_rendering()",
    "coloured paper": "fig.set_facecolor('green')",
    "tight": "fig.tight_layout()",
    "constrained": "fig.set_layout_engine('constrained')",
    "a legend off the canvas": "ax.legend(loc=(1.5, 0.5))",
    "animated": "line.set_animated(True)",
}


@pytest.fixture(scope="module")
def drawing():
    with WarmParent(["matplotlib.pyplot"]) as parent:
        yield Sandbox(parent.address)


def blurred(png):
    picture = Image.open(io.BytesIO(png)).convert("RGB")
    return picture.size, np.asarray(picture.reduce(8), float)


@pytest.mark.parametrize("name", FIGURES)
def test_the_picture_is_the_one_that_saving_gives(drawing, name):
    with drawing.start({}, Limits()) as child:
        [shown] = child.run(f"{OPENING}{FIGURES[name]};", 30)
        saved = bytes.fromhex(value(child, SAVED))
    (size, ours), (usual_size, usual) = (
        blurred(base64.b64decode(shown["data"]["image/png"])),
        blurred(saved),
    )
    assert size == usual_size and np.abs(ours - usual).max() < 40  # half a pixel to one side


@pytest.mark.parametrize("ending", ["ax.grid()", "plt.show()"])
def test_it_is_drawn_once(drawing, ending):
    with drawing.start({}, Limits()) as child:
        child.run(OPENING + ending, 30)
        assert value(child, "len(draws)") == 1
