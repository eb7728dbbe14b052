"""Run a notebook's cells in a new Python that skips the lessons, as grading does."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import msgspec

import gl
from gl.handin import CHECKING
from gl.intake.records import Cell

SECONDS = 600
_START = "import sys; sys.path.append(sys.argv[1]); import gl.handin.clean_run as c; c.serve()"


class CellEnding(msgspec.Struct, frozen=True):
    """How one cell ended."""

    error: str = ""  # the kind of exception
    message: str = ""
    state: str = ""  # of the verdict that it showed, if any
    shortcut: str = ""  # the library function that the verdict objects to
    stop: str = ""  # why it did not end


def run(cells: Sequence[Cell], folder: Path) -> dict[int, CellEnding]:
    """The outcome of each cell that was reached, by its place in `cells`."""
    todo = {place: cell.source for place, cell in enumerate(cells) if is_run(cell)}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        log = Path(scratch, "log")
        log.touch()
        stop = "stops Python itself"
        try:
            subprocess.run(
                [sys.executable, "-c", _START, Path(gl.__file__).resolve().parent.parent, log],
                input=msgspec.json.encode(list(todo.values())),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd=folder,
                env=os.environ | {CHECKING: "validate", "MPLBACKEND": "agg", "PYTHONUTF8": "1"},
                timeout=SECONDS,
            )
        except subprocess.TimeoutExpired:
            stop = f"is still running after {SECONDS} seconds"
        ended = msgspec.json.Decoder(CellEnding).decode_lines(log.read_bytes())
    return dict(zip(todo, [*ended, CellEnding(stop=stop)], strict=False))


def is_run(cell: Cell) -> bool:
    return cell.origin.is_run if cell.origin else cell.cell_type == "code"


def serve() -> None:
    """In the new Python: run the cells on standard input, and log a line as each one ends."""
    from IPython.core.interactiveshell import InteractiveShell
    from IPython.utils.capture import capture_output
    from traitlets.config import Config

    from gl.checks.render import STATE

    class Shell(InteractiveShell):
        def enable_gui(self, gui: str | None = None) -> None:
            """`%matplotlib inline` asks for an event loop, and needs none."""

    log = sys.argv.pop()
    shell = Shell.instance(config=Config(HistoryManager={"enabled": False}))
    for code in msgspec.json.decode(sys.stdin.buffer.read()):
        with capture_output(stdout=False, stderr=False) as shown:
            result = shell.run_cell(code)
        error = result.error_before_exec or result.error_in_exec
        verdicts = [output.data[STATE] for output in shown.outputs if STATE in output.data]
        verdict = verdicts[0] if verdicts else {}
        outcome = CellEnding(
            error=type(error).__name__ if error else "",
            message=" ".join(str(error or "").split())[:200].encode(errors="replace").decode(),
            state=verdict.get("state", ""),
            shortcut=verdict.get("shortcut", ""),
        )
        with open(log, "ab") as lines:
            lines.write(msgspec.json.encode(outcome) + b"\n")
