"""ipykernel's shell, changed to send its outputs to the grader and to keep no test's text."""

import builtins
import fnmatch
import inspect
import linecache
import math
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from types import FrameType, SimpleNamespace
from typing import Any, NoReturn

from comm import get_comm_manager
from ipykernel import zmqshell
from IPython.core.compilerop import CachingCompiler
from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher
from IPython.core.interactiveshell import ExecutionResult
from IPython.core.magic import needs_local_scope, no_var_expand
from IPython.core.magics.execution import ExecutionMagics
from traitlets import Type
from traitlets.config import Config

from gl.assignment.records import Json

# This file keeps a copy of its own, whatever a notebook does to the real ones.
globals()["__builtins__"] = dict(vars(builtins))

CELL_PREFIX = "<ipython-input-"  # by which numba and others know a notebook's code
_INSTALLERS = ("pip", "conda", "mamba", "micromamba", "uv")
_SCREEN_MAGICS = ("clear", "less", "man", "more")
_FILE_BACKENDS = ("agg", "cairo", "pdf", "pgf", "ps", "svg", "template")
# The most that each run of %timeit takes, where a kernel allows 2. A kept result must be steadier.
_PRINTED_SECONDS, _KEPT_SECONDS = 0.005, 0.2
_INSTALLING = re.compile(
    rf"\b({'|'.join(_INSTALLERS)}|apt|apt-get)[\d.]*\s+(-\S+\s+)*(install|uninstall|update|add)\b"
)
# Escapes, help, pasted prompts or a leading indent: what makes a cell more than plain Python.
_SPECIAL = re.compile(r"^\s*([%!?,;/]|>>>|\.\.\.:|In \[)|=[\s\\]*[%!]|\?|\A\s*^[^\S\n]", re.M)


class NotebookBuiltins:
    """A notebook's changes to `builtins`, such as a ban, which hold only while its code runs."""

    def __init__(self) -> None:
        self._names = vars(builtins)
        # IPython sets and removes these itself.
        self._originals = {
            name: value
            for name, value in self._names.items()
            if name not in ("exit", "quit", "get_ipython")
        }
        self._changed: dict[str, object] = {}
        self._applied = False

    def apply(self, wanted: bool) -> bool:
        """Put the changes in force, or the originals back. Returns the state before."""
        names, before = self._names, self._applied
        if wanted and not before:
            names.update(self._changed)
            for name in [name for name, value in self._changed.items() if value is self]:
                del names[name]
        elif before and not wanted and self._originals.items() <= names.items():
            self._changed = {}
        elif before and not wanted:
            now = ((name, names.get(name, self)) for name in self._originals)  # self: deleted
            self._changed = {name: new for name, new in now if new is not self._originals[name]}
            names.update(self._originals)
        self._applied = wanted
        return before


class _Notes(dict[str, Any]):
    """What %cd and %store remember. IPython's own store lies outside a child's folder."""

    def keys(self, pattern: str = "*") -> Any:
        return fnmatch.filter(self, pattern)


class _Results(DisplayHook):
    shell: Any

    @property
    def prompt_count(self) -> int:
        return self.shell.number

    def quiet(self) -> bool:
        return ";" in self.shell.source and self.semicolon_at_end_of_expression(self.shell.source)

    def __call__(self, result: object = None) -> None:
        if result is None:
            return
        before = self.shell.builtins.apply(False)
        try:
            if not self.quiet():
                self._show(result)
        finally:
            self.shell.builtins.apply(before)

    def _show(self, result: object) -> None:
        self.check_for_underscore()
        data, metadata = self.compute_format_data(result)
        self.fill_exec_result(result)
        if not self.shell.secret:
            self.update_user_ns(result)
        if data:
            self.shell.show({"output_type": "execute_result", "data": data, "metadata": metadata})


class _Displays(DisplayPublisher):
    shell: Any

    def publish(self, data: Json, metadata: Json | None = None, *args: Any, **options: Any) -> None:
        kind = "update_display_data" if options.get("update") else "display_data"
        name = (options.get("transient") or {}).get("display_id")
        self.shell.show({"output_type": kind, "data": data, "metadata": metadata, "id": name})

    def clear_output(self, wait: bool = False) -> None:
        self.shell.show({"output_type": "clear_output", "wait": bool(wait)})


class _Compiler(CachingCompiler):
    shell: "ZMQInteractiveShell"

    def get_code_name(self, raw_code: str, transformed_code: str, number: int) -> str:
        self.shell.compiled += 1
        return f"{CELL_PREFIX}{self.shell.compiled}>"

    def cache(self, transformed_code: str, number: int = 0, raw_code: str | None = None) -> str:
        name = super().cache(transformed_code, number, raw_code)
        if self.shell.secret or self.shell.students:
            self.shell.authors[name] = "test" if self.shell.secret else "student"
        if self.shell.secret:  # tracebacks and warnings quote whatever linecache holds
            self.shell.secret_lines[name] = linecache.cache.pop(name)
        return name


class ZMQInteractiveShell(zmqshell.ZMQInteractiveShell):
    """It keeps its parent's name, by which notebooks tell Jupyter from a terminal."""

    displayhook_class = Type(_Results)  # type: ignore[assignment]
    display_pub_class = Type(_Displays)  # type: ignore[assignment]

    source = ""  # of the cell that is running
    secret = students = skipped_install = False
    number = 0  # the cell's place in `In`
    compiled = 0
    show: Callable[[Json], None]
    errors: list[BaseException]
    builtins: NotebookBuiltins
    authors: dict[str, str]  # "test" or "student", by the file name that their code bears
    secret_lines: dict[str, Any]

    @classmethod
    def create(cls) -> "ZMQInteractiveShell":
        config = Config()
        config.HistoryManager.enabled = False
        config.IPKernelApp.name = "ipython-kernel"  # libraries look for this section
        shell = cls.instance(
            config=config,
            compiler_class=_Compiler,
            colors="nocolor",
        )
        _Compiler.shell = shell
        shell.kernel = SimpleNamespace(
            shell=shell, get_parent=lambda channel=None: {}, comm_manager=get_comm_manager()
        )
        shell.errors, shell.secret_lines, shell.builtins = [], {}, NotebookBuiltins()
        shell.db = _Notes()
        shell.run_line_magic("load_ext", "storemagic")
        for name in _INSTALLERS:
            shell.register_magic_function(shell.skip_install, magic_name=name)
        for name in _SCREEN_MAGICS:
            shell.register_magic_function(lambda line: None, magic_name=name)
        shell.register_magic_function(_briefly(ExecutionMagics(shell)), "line_cell")
        vars(shell.inspector)["pinfo"] = lambda *args, **options: None  # help goes to no output
        sys.breakpointhook = _refuse_debugger
        vars(inspect)["getsourcelines"] = shell._with_secret_lines(inspect.getsourcelines)
        return shell

    def begin_cell(self, source: str, secret: bool, students: bool) -> str:
        """Enter a cell in the history, a test as a blank, and return it as plain Python."""
        self.source, self.secret, self.students = source, secret, students
        code = source
        try:
            code = self.transform_cell(source)
        finally:
            if source.strip():
                history: Any = self.history_manager
                self.number = len(history.input_hist_parsed)
                self.execution_count = self.number + 1
                history.store_inputs(self.number, *(("", "") if secret else (code, source)))
        return code

    def stderr_is_borrowed(self) -> bool:
        """Whether a test is running, and it is a warning or the student's code that is writing."""
        if not self.secret:
            return False
        authors = set()
        frame: FrameType | None = sys._getframe()
        while frame:
            if frame.f_globals.get("__name__") in ("warnings", "_py_warnings"):
                return True
            authors.add(self.authors.get(frame.f_code.co_filename))
            frame = frame.f_back
        return "student" in authors or "test" not in authors

    def forget_cell(self) -> None:
        self.source = self._last_input_line = ""
        self.secret, self.last_execution_result = False, ExecutionResult(None)
        self.secret_lines.clear()

    def transform_cell(self, raw_cell: str) -> str:
        # IPython's tokenising takes longer than most cells do. One line may be a magic without %.
        if "\n" in raw_cell.strip() and not _SPECIAL.search(raw_cell):
            return raw_cell
        return super().transform_cell(raw_cell)

    async def run_code(self, *args: Any, **options: Any) -> Any:
        before = self.builtins.apply(True)
        try:
            return await super().run_code(*args, **options)
        finally:
            self.builtins.apply(before)

    def showtraceback(self, exc_tuple: Any = None, *args: Any, **options: Any) -> None:
        if error := exc_tuple[1] if exc_tuple else sys.exception():
            self.errors.append(error)
            if not self.secret:
                sys.last_type, sys.last_value = type(error), error
                sys.last_traceback = error.__traceback__

    def showsyntaxerror(self, *args: Any, **options: Any) -> None:
        self.showtraceback()

    def ask_exit(self) -> NoReturn:
        raise SystemExit("exit() ends only this cell when a notebook is graded")

    def enable_gui(self, gui: str | None = None) -> None:
        pass

    def enable_matplotlib(self, gui: str | None = None) -> Any:
        """Draw inline in place of a window or a widget, and keep figures open as those do."""
        from matplotlib_inline.config import InlineBackend

        gui = (gui or "inline").lower()
        InlineBackend.instance().close_figures = gui in ("inline", "auto")
        return super().enable_matplotlib(gui if gui in _FILE_BACKENDS else "inline")

    def system(self, cmd: str) -> None:
        """Run a `!command`. IPython would do so on a terminal device, which is out of reach."""
        if _INSTALLING.search(cmd):
            self.skip_install(cmd)
            return
        with tempfile.TemporaryFile("w+", errors="replace") as output:
            self.user_ns["_exit_code"] = subprocess.call(
                self.var_expand(cmd, depth=1),
                shell=True,
                executable="/bin/bash" if os.path.exists("/bin/bash") else None,
                stdout=output,
                stderr=output,
            )
            output.seek(0)
            sys.stdout.write(output.read())

    def skip_install(self, line: str) -> None:
        self.skipped_install = True
        sys.stdout.write("Skipped: nothing is installed or removed while a notebook is graded.\n")

    def _with_secret_lines(self, read: Callable[[Any], Any]) -> Callable[[Any], Any]:
        """Let `inspect.getsource` find a function that the running test defines."""

        def getsourcelines(target: Any) -> Any:
            linecache.cache.update(self.secret_lines)
            try:
                return read(target)
            finally:
                for name in self.secret_lines:
                    linecache.cache.pop(name, None)

        return getsourcelines


def _briefly(magics: ExecutionMagics) -> Callable[..., Any]:
    """`%timeit` with fewer loops, unless it is told how many."""

    @no_var_expand
    @needs_local_scope
    def timeit(line: str = "", cell: str | None = None, local_ns: Any = None) -> Any:
        options, statement = magics.parse_options(
            line, "n:r:tcp:qov:", posix=False, strict=False, preserve_non_opts=True
        )
        if "n" not in options and (statement or cell):
            most = _KEPT_SECONDS if options.keys() & {"o", "v"} else _PRINTED_SECONDS
            once = magics.timeit(f"-q -o -n1 -r1 {statement}", cell, local_ns).best
            line = f"-n{10 ** max(int(math.log10(most / max(once, 1e-6))), 0)} {line}"
        return magics.timeit(line, cell, local_ns)

    return timeit


def _refuse_debugger(*args: object, **options: object) -> NoReturn:
    raise RuntimeError("breakpoint() cannot be used when a notebook is graded")
