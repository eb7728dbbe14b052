"""Check a notebook before it is handed in. It needs IPython, and neither nbgrader nor a server."""

import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

Cell = dict[str, Any]

SECONDS = 600
_CHECKING = "NBGRADER_EXECUTION"  # set while a notebook is run by nbgrader, or by this module
_STUB = re.compile(r"# YOUR CODE HERE\s*raise NotImplementedError\(\)\s*$|^YOUR ANSWER HERE\s*$")


def check(notebook: str | os.PathLike | None = None) -> None:
    """Say what is unanswered in a saved notebook, and whether it runs from a clean start.

    Without a path it checks the notebook that calls it, or else every notebook in the folder.
    """
    if _CHECKING not in os.environ:
        _check_all([Path(notebook)] if notebook else [])


def _check_all(paths: list[Path]) -> bool:
    if not paths and "google.colab" in sys.modules:
        # Colab keeps the open notebook in the browser; the file in the folder is the untouched one.
        from google.colab import _message

        cells = _message.blocking_request("get_ipynb", timeout_sec=60)["ipynb"]["cells"]
        return _report("This notebook", review(cells, Path.cwd()))
    paths = paths or _calling_notebook() or sorted(Path.cwd().glob("*.ipynb"))
    if not paths:
        print(f"There is no notebook in {Path.cwd()}; give the path of yours.")
    ready = bool(paths)
    for path in paths:
        try:
            cells = json.loads(path.read_text(encoding="utf-8-sig"))["cells"]
        except (OSError, ValueError, KeyError, TypeError) as error:
            print(f"{path} cannot be read as a notebook ({error}); save it as .ipynb again.")
            ready = False
        else:
            ready &= _report(f"{path.name}, as last saved,", review(cells, path.parent))
    return ready


def _calling_notebook() -> list[Path]:
    in_vs_code = getattr(sys.modules["__main__"], "__vsc_ipynb_file__", "")
    path = Path(in_vs_code or os.environ.get("JPY_SESSION_NAME", ""))
    return [place for place in (path, Path(path.name)) if place.is_file()][:1]


def _report(name: str, problems: list[str]) -> bool:
    if problems:
        print(f"{name} is not finished:", *problems, sep="\n- ")
    else:
        print(f"{name} is ready: all is answered, runs from a clean start and passes its checks.")
    return not problems


def review(cells: list[Cell], folder: Path) -> list[str]:
    """One sentence for each thing that is left to do, in the order of the notebook."""
    failures = _clean_run(cells, folder)
    problems = []
    waiting = False  # whether the latest answer cell is unanswered
    for index, cell in enumerate(cells):
        meta = _nbgrader(cell)
        where = f"Cell {index + 1}" + (f" ({meta['grade_id']})" if meta.get("grade_id") else "")
        failure = failures.get(index, "")
        if _is_unanswered(cell) or (meta.get("solution") and "NotImplementedError" in failure):
            problems.append(f"{where} is not answered.")
            waiting = waiting or cell["cell_type"] == "code"
            continue
        waiting = waiting and not meta.get("solution")
        if failure and not (waiting and (meta.get("grade") or "NotImplementedError" in failure)):
            problems.append(f"{where} {failure}")
    return problems


def _nbgrader(cell: Cell) -> dict[str, Any]:
    return cell.get("metadata", {}).get("nbgrader", {})


def _text(cell: Cell) -> str:
    return "".join(cell.get("source", "")).replace("\r\n", "\n")


def _is_unanswered(cell: Cell) -> bool:
    meta, text = _nbgrader(cell), _text(cell)
    if _STUB.search(text):
        return True
    if not meta.get("solution"):
        return False
    # nbgrader's checksum of the cell as released, which knows any stub that the course may use.
    parts = [text, cell["cell_type"], bool(meta.get("grade")), True, False, meta.get("grade_id")]
    parts += [float(meta.get("points", 0))] if meta.get("grade") else []
    checksum = hashlib.md5("".join(map(str, parts)).encode(), usedforsecurity=False).hexdigest()
    return not text.strip() or checksum == meta.get("checksum")


def _clean_run(cells: list[Cell], folder: Path) -> dict[int, str]:
    """How each cell fails in a new Python that skips the lesson's cells, as grading does."""
    todo = [
        (index, _text(cell))
        for index, cell in enumerate(cells)
        if cell["cell_type"] == "code" and "lesson" not in cell.get("metadata", {}).get("tags", ())
    ]
    start = "import sys; sys.path.append(sys.argv[1]); import gl.handin as h; h._run(sys.argv[2])"
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        log = Path(scratch, "log")
        log.touch()
        stop = "stops Python itself"
        try:
            subprocess.run(
                [sys.executable, "-c", start, Path(__file__).resolve().parent.parent, log],
                input=json.dumps(todo).encode(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd=folder,
                env=os.environ | {_CHECKING: "validate", "MPLBACKEND": "agg", "PYTHONUTF8": "1"},
                timeout=SECONDS,
            )
        except subprocess.TimeoutExpired:
            stop = f"is still running after {SECONDS} seconds"
        results = [json.loads(line) for line in log.read_text(encoding="utf-8").splitlines()]
    failures = {index: result for (index, _), result in zip(todo, results, strict=False)}
    with suppress(IndexError):
        failures[todo[len(results)][0]] = f"{stop}, so the cells after it were not run."
    return failures


def _run(log: str) -> None:
    """In the new Python: run the cells on standard input, and log a line as each one ends."""
    from IPython.core.interactiveshell import InteractiveShell
    from IPython.utils.capture import capture_output
    from traitlets.config import Config

    class Shell(InteractiveShell):
        def enable_gui(self, gui: str | None = None) -> None:
            """`%matplotlib inline` asks for an event loop, and needs none."""

    shell = Shell.instance(config=Config(HistoryManager={"enabled": False}))
    for _, code in json.load(sys.stdin):
        with capture_output(stdout=False, stderr=False) as shown:
            result = shell.run_cell(code)
        failure = _failure(result.error_before_exec or result.error_in_exec, shown.outputs)
        with open(log, "a", encoding="utf-8") as lines:
            print(json.dumps(failure), file=lines)


def _failure(error: BaseException | None, outputs: list[Any]) -> str:
    if error:
        reason = " ".join(str(error).split())[:200]
        return f"raises {type(error).__name__}{': ' * bool(reason)}{reason}"
    for output in outputs:
        verdict = output.data.get("text/plain", "").partition("\n")[0]
        if verdict.endswith((": not yet", ": not attempted")):
            return f'says "{verdict}"; run it to see why.'
    return ""


if __name__ == "__main__":
    sys.exit(0 if _check_all([Path(name) for name in sys.argv[1:]]) else 1)
