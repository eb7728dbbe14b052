import matplotlib.pyplot as plt
import nbformat
import pytest
from nbclient import NotebookClient

from gl import lesson, plots
from tests.support import cell, notebook


def test_an_unanswered_exercise_leaves_a_note_and_no_half_drawn_figure(capsys):
    before = plt.get_fignums()
    with lesson.once_answered("closed_walks"):
        plots.panels(2)
        raise NotImplementedError
    assert "your `closed_walks`" in capsys.readouterr().out
    assert plt.get_fignums() == before


def test_the_error_of_a_wrong_answer_is_not_hidden():
    with pytest.raises(ZeroDivisionError), lesson.once_answered():
        _ = 1 / 0


def test_a_missing_name_is_named(capsys):
    with lesson.once_answered():
        eval("ex1_c5")
    assert "'ex1_c5' is not defined" in capsys.readouterr().out


def test_widgets_leave_a_plain_picture_that_follows_their_controls():
    sources = [
        "from gl import lesson\nlesson.graph_picker()",
        "lesson.graph_picker()",
        "lesson.anchor_slider()",
        "lesson.anchor_slider()",
        "lesson.table({'|x|': [1, 0.126]}, ['name', 'a', 'b'])",
        "from ipywidgets import Dropdown, IntSlider, Widget\n"
        "newest = {type(widget): widget for widget in Widget.widgets.values()}\n"
        "newest[Dropdown].value, newest[IntSlider].value = 'P6', 1",
    ]
    nb = NotebookClient(nbformat.from_dict(notebook(*map(cell, sources)))).execute()
    pictures = [
        [o.data["image/png"] for o in c.outputs if "image/png" in o.get("data", {})]
        for c in nb.cells
    ]
    (picker,), (picked,), (slider,), (slid,), _, others = pictures
    assert picker != picked
    assert slider != slid
    assert not others
    assert nb.cells[4].outputs[0].data["text/markdown"].endswith(r"| \|x\| | 1 | 0.13 |")
