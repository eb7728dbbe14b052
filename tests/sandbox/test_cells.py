import importlib.util
import json

import pytest

from gl.assignment.records import Limits
from gl.sandbox import Place, Sandbox, WarmParent
from tests.sandbox.reading import error, printed, validate, value


def test_outputs_come_in_order_as_valid_nbformat(child):
    outputs = child.run(
        "import sys\nfrom IPython.display import HTML, JSON, clear_output\n"
        "print('gone'); clear_output(); print('é', end=''); print('!')\n"
        "print('careful', file=sys.stderr); display(HTML('<b>x</b>'), JSON({'a': [1]}))\n1.5",
        30,
    )
    validate(outputs)
    assert [o.get("text") for o in outputs[:2]] == ["é!\n", "careful\n"]
    assert outputs[2]["data"]["text/html"] == "<b>x</b>"
    assert outputs[3]["data"]["application/json"] == {"a": [1]}
    assert outputs[4]["data"] == {"text/plain": "1.5"}


@pytest.mark.parametrize(
    "source, expected",
    [
        ("import asyncio\nawait asyncio.sleep(0, 3)", 3),
        ("%%time\n4", 4),
        ("runs = []\n%timeit -r2 runs.append(0)\n2 < len(runs) < 10_000", True),
        ("runs = []\n%timeit -n3 -r2 runs.append(0)\nlen(runs)", 6),
        ("def f(n):\n    t = %timeit -o -r3 n + 1\n    return t\nf(1).repeat", 3),
        ("x = !echo hi\nlist(x)", ["hi"]),
        ("for i in [1]:\n    %env A=b\nimport os\nos.environ['A']", "b"),
        ("  x = 5\n  x", 5),
        ("\n\n  x = 5\n  x", 5),
        ("%autosave 60\n%clear\nimport sys\nsys.stdout.name", "stdout"),
        (">>> x = 6\n>>> x", 6),
        ("x = (7\n     % 4)\nx", 3),
        ("import os\nos.environ['NBGRADER_EXECUTION']", "autograde"),
        ("def f(): pass\nimport inspect\ninspect.getsource(f)", "def f(): pass\n"),
        ("class A: pass\nimport pickle\ntype(pickle.loads(pickle.dumps(A()))) is A", True),
        ("print('\\ud800'); display({'text/plain': 1, 'a/b': {2}}, raw=True)\n8", 8),
    ],
)
def test_cells_run_as_in_jupyter(child, source, expected):
    assert value(child, source) == expected


def test_a_semicolon_hides_the_result_and_underscore_recalls_one(child):
    assert child.run("x = 1\nx;  # quiet", 30) == ()
    child.run("41", 30)
    assert value(child, "_ + 1") == 42


def test_history_holds_the_answers_and_a_blank_for_each_test(child):
    child.run("x = 1", 30)
    child.run("seen = In[-2], _i", 30, secret=True)
    assert value(child, "seen, In[:-1]") == (("x = 1", "x = 1"), ["", "x = 1", ""])


def test_what_other_processes_print_is_shown(child):
    assert printed(child.run("import os\nos.system('echo out; echo err >&2');", 30)) == "out\nerr\n"


def test_given_files_are_there_and_do_not_hide_the_standard_library(sandbox):
    files = {
        "data/a.txt": b"1",
        "helper.py": b"x = 2",
        "wave.py": b"1/0",
        "go": b"#!/bin/sh\necho 3",
    }
    with sandbox.start(files, Limits()) as child:
        source = "import helper, wave\nout = !./go\nopen('data/a.txt').read(), helper.x, out[0]"
        assert value(child, source) == ("1", 2, "3")


@pytest.mark.parametrize(
    "line",
    [
        "%pip install torch",
        "!pip install -q torch",
        "!{sys.executable} -m pip install torch",
        "%conda install numpy",
        "!ls",
        "!no_such_program",
        "!sleep 5 &",
        "%cd /content/drive/MyDrive",
        "%load_ext autoreload\n%autoreload 2",
        "from google.colab import drive; drive.mount('/content/drive')",
        "import os, google.colab.drive\nos.chdir('/content/drive/MyDrive/course')",
        "try:\n    import google.colab\n    1 / 0\nexcept ImportError:\n    pass",
    ],
)
def test_set_up_lines_cost_nothing(child, line):
    assert value(child, f"{line}\nanswer = 42\nanswer") == 42


@pytest.mark.parametrize(
    "source, name",
    [
        ("input()", "EOFError"),
        ("exit()", "SystemExit"),
        ("quit()", "SystemExit"),
        ("import sys; sys.exit(0)", "SystemExit"),
        ("breakpoint()", "RuntimeError"),
        ("import pdb\npdb.set_trace()\nx = 1", "BdbQuit"),
        ("raise KeyboardInterrupt", "KeyboardInterrupt"),
        ("def f(:", "SyntaxError"),
        ("if 1:\n        a = 1\n    b = 2  # why?", "IndentationError"),
        ("%no_such_magic", "UsageError"),
        ("def f(): f()\nf()", "RecursionError"),
        ("raise ExceptionGroup('both', [ValueError()])", "ExceptionGroup"),
        ("class Odd(Exception):\n    __str__ = None\nraise Odd", "Odd"),
        ("class A:\n    def __repr__(self): 1 / 0\nA()", "ZeroDivisionError"),
    ],
)
def test_an_error_fails_only_its_cell(child, source, name):
    child.run("kept = 1", 30)
    assert error(child.run(source, 30)) == name
    assert value(child, "kept") == 1


@pytest.mark.parametrize(
    "damage",
    [
        "list = len = isinstance = type = None",
        "import builtins; builtins.len = builtins.isinstance = builtins.str = None",
        "import builtins; del builtins.getattr",
        "import sys; sys.stdout = sys.stderr = None",
        "import sys; sys.stdout.close()",
        "import sys\nwith open('log', 'w') as sys.stdout: pass",
        "import sys; sys.displayhook = sys.excepthook = None",
        "import sys; sys.setrecursionlimit(40)",
        "import os; os.close(1); os.close(2)",
        "import os; os.fork()",
        "%reset -f",
    ],
)
def test_later_cells_survive_damage_to_the_interpreter(child, damage):
    child.run(damage, 30)
    assert printed(child.run("print('fine')", 30)) == "fine\n"
    assert value(child, "0.5") == 0.5
    assert error(child.run("assert False", 30)) == "AssertionError"


@pytest.mark.parametrize(
    "test",
    [
        "assert 1 == 271828",
        "271828 +* 1",
        "import warnings; warnings.warn('x' or 271828)",
        "%%time\ndef check(): assert 1 == 271828\ncheck()",
        "try: assert 1 == 271828\nexcept Exception: import traceback; traceback.print_exc()",
    ],
)
def test_a_secret_cell_is_neither_quoted_nor_kept(child, test):
    search = """
import gc, linecache, sys
holders = [*gc.get_objects(), vars(get_ipython()), vars(sys), linecache.cache, In, Out, globals()]
texts = [x for h in holders for x in gc.get_referents(h) if type(x) in (str, bytes)]
frame = sys._getframe()
while frame := frame.f_back:
    texts += frame.f_locals.values()
any(str(271800 + 28) in str(text) for text in texts)"""
    assert "271828" not in json.dumps(child.run(test, 30, secret=True))
    assert value(child, search) is False
    child.run(test, 30)
    assert value(child, search) is True


def test_a_running_test_can_read_its_own_functions(child):
    test = "import inspect\ndef f(): pass\ninspect.getsource(f)"
    assert value(child, test, secret=True) == "def f(): pass\n"
    assert error(child.run("inspect.getsource(f)", 30)) == "OSError"


def test_a_later_cell_updates_a_display_unless_a_test_ran_between(child):
    [shown] = child.run("handle = display(1, display_id=True)", 30)
    child.run("handle.update(2)", 30)
    child.run("handle.update(3)", 30, secret=True)
    child.run("handle.update(4)", 30)
    assert shown["data"] == {"text/plain": "2"}


def test_numba_can_cache_a_cells_function(child):
    if not importlib.util.find_spec("numba"):
        pytest.skip("numba is not installed")
    source = "from numba import njit\n@njit(cache=True)\ndef f(x): return x + 1\nf(1)"
    assert value(child, source) == 2
    assert child.take_refusals() == ()


def test_only_a_tests_own_text_stays_on_standard_error(sandbox):
    say = "import sys\ndef say(): print('theirs', file=sys.stderr)"
    test = """import mine, os, sys, traceback, warnings
say(); mine.say(); warnings.warn('careful'); os.system('echo raw >&2')
print('x' * (2 << 20))
try: assert False
except AssertionError: traceback.print_exc()
print('y' * (2 << 20), file=sys.stderr)"""
    place = Place(students_files=("mine.py",))
    with sandbox.start({"mine.py": say.encode()}, Limits(output_mb=1), place) as child:
        child.run(say, 30, students=True)
        outputs = child.run(test, 30, secret=True)
    stderr = printed(output for output in outputs if output["name"] == "stderr")
    assert stderr.startswith("Traceback (most recent call last)")
    assert printed(outputs).count("theirs") == 2


def test_a_library_that_only_the_student_imports_is_seeded_too(sandbox):
    source = (
        "import random, numpy as np\n"
        "random.random(), np.random.rand(), np.random.default_rng().random(), hash('a')"
    )
    with sandbox.start({}, Limits()) as one, sandbox.start({}, Limits()) as other:
        assert value(one, source) == value(other, source)


class TestWithTorch:
    @pytest.fixture(scope="class")
    @classmethod
    def sandbox(cls):
        with WarmParent(["torch_geometric", "matplotlib.pyplot", "gl.checks"]) as parent:
            yield Sandbox(parent.address)

    def test_a_figure_is_shown_inline_whatever_backend_is_asked_for(self, child):
        source = "%matplotlib widget\nimport matplotlib.pyplot as plt\nplt.plot([1, 2]);"
        [figure] = child.run(source, 30)
        assert figure["data"]["image/png"].startswith("iVBOR")

    def test_a_figure_stays_open_under_an_interactive_backend(self, child):
        child.run("%matplotlib notebook\nimport matplotlib.pyplot as plt\nplt.plot([1, 2]);", 30)
        assert value(child, "len(plt.gca().lines)") == 1
        assert child.take_refusals() == ()

    def test_a_model_trains_in_a_fork(self, child):
        step = "w.sum().backward(); w.grad.item()"
        assert value(child, f"import torch\nw = torch.ones(1, requires_grad=True)\n{step}") == 1
        assert child.fork() and value(child, step) == 2 and child.drop_fork()
        assert value(child, "w.grad.item()") == 1

    def test_every_child_draws_the_same_numbers(self, sandbox):
        drawn = set()
        for _ in range(10):
            with sandbox.start({}, Limits()) as child:
                drawn.add(value(child, "import torch\ntorch.rand(1).item()"))
        assert len(drawn) == 1

    def test_a_layer_of_the_students_own_trains_from_a_loader_with_workers(self, child):
        source = """
import torch, torch_geometric as pyg
class Sum(pyg.nn.MessagePassing):
    def forward(self, x, edges):
        return self.propagate(edges, x=x)
graph = pyg.data.Data(torch.ones(2, 1), torch.tensor([[0, 1], [1, 0]]))
[batch] = pyg.loader.DataLoader([graph] * 2, 2, num_workers=2, persistent_workers=True)
layer = pyg.nn.GCNConv(1, 1)
layer(batch.x, batch.edge_index).sum().backward()
torch.optim.Adam(layer.parameters()).step()
Sum()(batch.x, batch.edge_index).sum().item()"""
        assert value(child, source) == 4
        assert value(child, "pyg.loader.DataLoader([graph], num_workers=2).num_workers") == 2
        assert child.take_refusals() == ()

    def test_tensors_pass_through_a_pool(self, child):
        source = """
import multiprocessing, torch
def double(x): return 2 * x
with multiprocessing.Pool(2) as pool:
    out = pool.map(double, [torch.ones(1)])
out[0].item()"""
        assert value(child, source) == 2
