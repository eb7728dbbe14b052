"""Starts and ends the supervisor, and with it the warm parent."""

import importlib.util
import os
import shutil
import site
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Self

import msgspec

from gl.errors import Refusal
from gl.sandbox.paths import OWN_LIBRARIES
from gl.sandbox.wire import Settings

# It picks this very copy of gl, without making its neighbours importable. Another environment
# borrows the libraries that the sandbox needs, if it has none of its own.
_BOOT = """import json, sys
from importlib.machinery import PathFinder
homes = json.loads(sys.argv[1])
class Borrowed:
    def find_spec(name, path, target=None):
        return PathFinder.find_spec(name, [homes[name]]) if name in homes else None
sys.meta_path.append(Borrowed)
sys.path.insert(0, homes["gl"]); import gl; del sys.path[0]
"""
_SUPERVISE = "from gl.sandbox.supervisor import main; main(*sys.argv[2:])"
_TRY_IMPORTS = """assert sys.version_info >= (3, 11), "it is older than Python 3.11"
import ipykernel, gl.sandbox.supervisor"""
# These choose a library's routines: a mistake is named only if it rounds as in the judge.
_ARITHMETIC = (
    "ATEN_CPU_CAPABILITY",
    "MKL_CBWR",
    "MKL_ENABLE_INSTRUCTIONS",
    "NPY_DISABLE_CPU_FEATURES",
    "OPENBLAS_CORETYPE",
    "OPENBLAS_L2_SIZE",
)
ONE_THREAD = {
    **{f"{library}_NUM_THREADS": "1" for library in ("OMP", "MKL", "OPENBLAS", "NUMEXPR", "NUMBA")},
    "VECLIB_MAXIMUM_THREADS": "1",
}
_LONGEST_TMP = 40  # a socket's whole path must fit in about 100 bytes


def require_confinement(user: str | None = None) -> None:
    """Refuse unless this machine can confine student code. With `user`, Landlock is optional."""
    if reason := _obstacle(user):
        raise Refusal(
            f"Student code cannot be confined here: {reason}. Grade on Linux 5.13 or later "
            "(WSL2 on Windows, a Linux container on macOS), or pass --unconfined if you trust "
            "every submission."
        )


def _obstacle(user: str | None) -> str:
    if sys.platform != "linux":
        return "this is not Linux"
    try:
        from gl.sandbox import guards
    except RuntimeError:
        return "libseccomp is not installed (the package libseccomp2 on Debian and Ubuntu)"
    if not guards.has_seccomp():
        return "the kernel has no seccomp filters"
    if not guards.landlock_abi() and not (user and os.geteuid() == 0):
        return "Landlock is missing from the kernel, switched off, or blocked by the container"
    return ""


class WarmParent:
    """A fresh interpreter that imports `modules` once and forks a child for each notebook.

    The `private` folders stay unreadable, apart from a Python installation or gl inside them.
    If this process is root, children run as `user`. `python` is the interpreter of another
    environment, such as the one of a notebook's kernel.
    """

    def __init__(
        self,
        modules: Iterable[str],
        *,
        confined: bool = True,
        private: Iterable[str | Path] = (),
        user: str | None = None,
        python: str | None = None,
    ) -> None:
        if sys.platform == "win32":
            raise Refusal("Windows cannot run the grader, even unconfined; grade in WSL2.")
        if confined:
            require_confinement(user)
        if python and python != sys.executable:
            _require_usable(python)
        python = python or sys.executable
        short = len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_TMP
        folder = os.path.realpath(tempfile.mkdtemp(prefix="glkit-", dir=None if short else "/tmp"))
        hidden = tuple(map(os.path.realpath, private))
        user = user if confined and os.geteuid() == 0 else None
        settings = Settings(folder, os.getpid(), tuple(modules), confined, hidden, user)
        self.address = f"{folder}/socket"
        with socket.socket(socket.AF_UNIX) as listener, open(f"{folder}/log", "wb") as log:
            listener.bind(self.address)
            os.chmod(self.address, 0o600)
            listener.listen(socket.SOMAXCONN)
            arguments = [msgspec.json.encode(settings).decode(), str(listener.fileno())]
            self._supervisor = subprocess.Popen(
                [python, "-P", "-c", _BOOT + _SUPERVISE, _homes(), *arguments],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                cwd=folder,
                env=_environment(folder, python),
                pass_fds=[listener.fileno()],
                start_new_session=True,  # it must survive Ctrl-C to clean up
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """End every child and remove what they wrote."""
        if self._supervisor.returncode is None:
            self._supervisor.communicate(b"end")
            shutil.rmtree(Path(self.address).parent, ignore_errors=True)  # if it was killed


def _homes() -> str:
    """The folder from which gl, and each library that the sandbox needs, is imported, as JSON."""
    homes = {}
    for name in ("gl", *OWN_LIBRARIES):
        if (spec := importlib.util.find_spec(name)) and spec.origin:
            homes[name] = str(Path(spec.origin).parents[bool(spec.submodule_search_locations)])
    return msgspec.json.encode(homes).decode()


def _require_usable(python: str) -> None:
    command = [python, "-c", _BOOT + _TRY_IMPORTS, _homes()]
    try:
        tried = subprocess.run(
            command, capture_output=True, text=True, errors="replace", cwd="/", timeout=300
        )
        problem = tried.returncode and (tried.stderr.strip() or "it failed").splitlines()[-1]
    except (OSError, subprocess.TimeoutExpired) as error:
        problem = str(error)
    if problem:
        raise Refusal(
            f"Notebooks cannot be graded with {python} ({problem}). It must be Python 3.11 or "
            f"later, with two packages: run `{python} -m pip install ipykernel msgspec`."
        )


def _environment(folder: str, python: str) -> dict[str, str]:
    searched = {
        name: os.pathsep.join(map(os.path.abspath, os.environ[name].split(os.pathsep)))
        for name in ("PYTHONPATH", "LD_LIBRARY_PATH")
        if os.environ.get(name)
    }
    return {
        **searched,
        **{name: os.environ[name] for name in _ARITHMETIC if name in os.environ},
        **ONE_THREAD,
        "PATH": f"{Path(python).parent}:/usr/local/bin:/usr/bin:/bin",
        "HOME": folder,
        "TMPDIR": folder,
        # Only the warm parent can use this: it saves matplotlib a search for fonts.
        "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"),
        "LANG": "C.UTF-8",
        "PYTHONUTF8": "1",
        "PYTHONHASHSEED": "0",
        "PYTHONUSERBASE": site.getuserbase(),
        "NBGRADER_EXECUTION": "autograde",
        "MPLBACKEND": "module://matplotlib_inline.backend_inline",
        "CUDA_VISIBLE_DEVICES": "",
        "PIP_NO_INDEX": "1",
        "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",  # large pages, which are quicker to fork
        "OBJC_DISABLE_INITIALIZE_FORK_SAFETY": "YES",  # or macOS aborts forked children
    }
