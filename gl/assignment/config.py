"""A course as its nbgrader_config.py describes it."""

import contextlib
import difflib
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from jupyter_core.paths import jupyter_config_path
from nbgrader.coursedir import CourseDirectory
from traitlets import TraitError
from traitlets.config import Config
from traitlets.config.loader import LazyConfigValue, PyFileConfigLoader

from gl.assignment.records import CONFIG_FILE, Limits
from gl.errors import Refusal
from gl.files import share_with_group

# The sections that configure how nbgrader runs a notebook. An earlier one wins.
EXECUTE = ("Execute", "ExecutePreprocessor", "NotebookClient")
_LISTS = ("data", "hidden_files", "no_model_answer")  # the settings of c.Glkit that are no limits
_AN_HOUR = 3600
STEPS = ("source", "source_with_tests", "solution", "submitted", "autograded", "feedback")
_CONVERTERS = {
    "release": ("GenerateAssignment", 644),
    "autograded": ("Autograde", 444),
    "feedback": ("GenerateFeedback", 644),
}


@dataclass(frozen=True)
class Course:
    config: Config
    dirs: CourseDirectory

    def __post_init__(self) -> None:
        if self.dirs.groupshared:
            share_with_group(self.private)

    @property
    def root(self) -> Path:
        return Path(self.dirs.root)

    @property
    def course_id(self) -> str:
        return self.dirs.course_id or "default_course"

    def file_mode(self, step: str) -> int:
        """The mode that nbgrader gives the files in release/, autograded/ or feedback/."""
        converter, mode = _CONVERTERS[step]
        if self.dirs.groupshared:
            mode = 664
        for section in ("BaseConverter", converter):
            mode = self.config[section].get("permissions", mode)
        return int(str(mode), 8)

    @property
    def secret_mode(self) -> int:
        """The mode of a file that holds model answers or hidden tests."""
        return 0o660 if self.dirs.groupshared else 0o600

    @property
    def private(self) -> list[Path]:
        """The root, and whatever else of the course is configured to lie outside it."""
        places = [self.root / getattr(self.dirs, f"{step}_directory") for step in STEPS]
        places += [
            self.root / p for key in ("root", "cache") if (p := self.config.Exchange.get(key))
        ]
        if database := _sqlite_file(self.dirs.db_url):
            places.append(database)
        root = self.root.resolve()
        return [root, *(p for p in map(Path.resolve, places) if not p.is_relative_to(root))]

    @property
    def limits(self) -> Limits:
        own = dict(self.config.get("Glkit", {}))
        known = (*Limits.__struct_fields__, *_LISTS)
        if unknown := sorted(own.keys() - set(known)):
            raise Refusal(
                f"{CONFIG_FILE} sets c.Glkit.{unknown[0]}, but the settings are {', '.join(known)}."
            )
        timeout = self.setting("timeout", Limits().cell_seconds, *EXECUTE)
        if not isinstance(timeout, int | float | None):
            raise Refusal(f"{CONFIG_FILE} sets c.Execute.timeout to {timeout!r}; give a number.")
        if timeout is None or timeout <= 0:  # no limit on a cell, but a class must come to an end
            timeout = own.setdefault("notebook_seconds", _AN_HOUR)
        own.setdefault("notebook_seconds", max(Limits().notebook_seconds, 2 * timeout))
        own.setdefault("cell_seconds", timeout)
        try:
            return msgspec.convert(own, Limits)
        except msgspec.ValidationError as error:
            raise Refusal(f"{CONFIG_FILE} sets a wrong c.Glkit limit: {error}.") from error

    def setting(self, name: str, default: Any, *sections: str) -> Any:
        """A config value from the first of `sections` that has it."""
        for section in sections:
            if name in self.config.get(section, ()):
                value = self.config[section][name]
                return value.get_value(default) if isinstance(value, LazyConfigValue) else value
        return default

    def paths(self, name: str) -> list[str]:
        """The paths that `c.Glkit.<name>` lists."""
        value = self.setting(name, [], "Glkit")
        if not isinstance(value, list | tuple) or not all(isinstance(p, str | Path) for p in value):
            raise Refusal(f"{CONFIG_FILE} sets c.Glkit.{name} to {value!r}; give a list of paths.")
        return [str(path) for path in value]

    def folder(self, step: str, assignment: str, student: str = ".") -> Path:
        """Where nbgrader keeps `step`: source, release, submitted, autograded or feedback."""
        directory = getattr(self.dirs, f"{step}_directory")
        return Path(self.dirs.format_path(directory, student, assignment))

    def assignments(self) -> list[str]:
        """Their names. One that has only sub-folders counts once released: it may be drafts."""
        return sorted(
            folder.name
            for folder in self.folder("source", ".").glob("[!.]*/")
            if any(folder.glob("*.ipynb"))
            or (self.folder("release", folder.name).is_dir() and _has_notebook(folder))
        )

    def require(self, assignment: str) -> str:
        """The assignment's name, as it may be typed after tab completion too."""
        name = Path(assignment).name
        if name[:1] not in ("", ".") and _has_notebook(self.folder("source", name)):
            return name
        known = self.assignments()
        close = difflib.get_close_matches(name.lower(), known, n=1)
        hint = f"did you mean {close[0]!r}?" if close else f"it has {', '.join(known) or 'none'}."
        raise Refusal(f"This course has no assignment {assignment!r}; {hint}")


def load(folder: Path | None = None) -> Course:
    """The course that `folder`'s config alone describes, or else the one that the user is in.

    That one also has the settings in Jupyter's config folders, as it has for nbgrader.
    A config runs in its own folder, so load it before any thread starts.
    """
    shared = [] if folder else [Path(path) for path in reversed(jupyter_config_path())]
    folder = folder.resolve() if folder else _enclosing(Path.cwd())
    config = _read([*shared, folder])
    root = folder / config.CourseDirectory.get("root", "")
    if root.resolve() != folder:
        config.merge(_read([root]))
    elsewhere = any(map(_has_config, shared)) and (root / "source").is_dir()
    if not (_has_config(folder) or _has_config(root) or elsewhere):
        raise Refusal(
            f"There is no {CONFIG_FILE} in {folder}; run glkit in a course folder, "
            "or start one with `glkit init DIR`."
        )
    config.CourseDirectory.root = str(root)
    if database := _sqlite_file(config.CourseDirectory.get("db_url", "")):
        config.CourseDirectory.db_url = f"sqlite:///{folder / database}"
    try:
        return Course(config, CourseDirectory(config=config))
    except TraitError as error:
        raise Refusal(f"{CONFIG_FILE} has a wrong setting: {error}") from error


def _enclosing(here: Path) -> Path:
    """The nearest course folder at or above `here`, or else `here`.

    A config is code, so one that a student handed in, or another user left above, is passed over.
    """
    owner = here.stat().st_uid
    above = [p for p in here.parents if _has_config(p) and (p / CONFIG_FILE).stat().st_uid == owner]
    for root in reversed(above):
        if here.relative_to(root).parts[0] in STEPS:
            return root
    return here if _has_config(here) or not above else above[0]


def _has_notebook(folder: Path) -> bool:
    inside = (path.relative_to(folder) for path in folder.rglob("*.ipynb"))
    return any(not any(part.startswith(".") for part in path.parts) for path in inside)


def _has_config(folder: Path) -> bool:
    return os.path.isfile(folder / CONFIG_FILE)


def _read(folders: list[Path]) -> Config:
    """A later folder's settings win."""
    config = Config()
    for folder in filter(_has_config, folders):
        try:
            with _running_in(folders[-1]):
                config.merge(PyFileConfigLoader(CONFIG_FILE, path=str(folder)).load_config())
        except Exception as error:
            name = os.path.relpath(folder / CONFIG_FILE)
            raise Refusal(f"{name} does not load: {type(error).__name__}: {error}.") from error
    return config


@contextlib.contextmanager
def _running_in(folder: Path) -> Iterator[None]:
    """A config may import a module beside it, as under nbgrader. What it prints is no result."""
    sys.path.append(str(folder))
    try:
        with contextlib.chdir(folder), contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        sys.path.remove(str(folder))


def _sqlite_file(url: str) -> Path | None:
    return Path(url.removeprefix("sqlite:///")) if url.startswith("sqlite:///") else None
