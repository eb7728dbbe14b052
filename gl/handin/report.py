"""Find the notebooks to check, and print what is found in each."""

from pathlib import Path

from gl.handin import clean_run, release, saved
from gl.handin.findings import Checklist, findings
from gl.intake.notebooks import BadNotebook


def check_all(paths: list[Path]) -> bool:
    """Print what `check` does for each notebook, and return whether all are ready."""
    if not paths and (opened := saved.in_colab()):
        return _report("This notebook", review(opened, Path("notebook.ipynb")))
    paths = paths or saved.calling_notebook() or sorted(Path.cwd().glob("*.ipynb"))
    if not paths:
        print(f"There is no notebook in {Path.cwd()}; give the path of yours.")
    ready = bool(paths)
    for path in paths:
        try:
            ready &= _report(f"{path.name}, as last saved,", review(path.read_bytes(), path))
        except (OSError, BadNotebook) as error:
            print(f"{path} cannot be read as a notebook ({error}); save it as .ipynb again.")
            ready = False
    return ready


def review(notebook: bytes, path: Path) -> Checklist:
    """What grading will find in a notebook that has this content and lies at `path`."""
    found = release.line_up(path.name, notebook)
    return findings(found, clean_run.run(found.cells, path.parent))


def _report(name: str, found: Checklist) -> bool:
    if found.problems:
        print(f"{name} is not finished:", *found.problems, sep="\n- ")
    else:
        print(f"{name} is ready: all is answered, and passes its checks from a clean start.")
    if found.notes:
        print("Grading copes with these by itself:", *found.notes, sep="\n- ")
    return not found.problems
