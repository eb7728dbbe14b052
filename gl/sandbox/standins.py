"""Stand-ins that let honest code run the same way every time, without what the guards refuse.

None of this protects anything: student code that undoes it meets the kernel's refusal.
"""

import ctypes
import functools
import importlib.util
import inspect
import mmap
import os
import random
import re
import socket
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from operator import attrgetter
from types import ModuleType
from typing import Any

from gl.sandbox import figures, linux, wire

# At the left margin only: an import inside `try` or `if` asks whether this is Colab, and it is not.
_NEEDS_COLAB = re.compile(r"^(from|import) [^#\n]*\bgoogle\b.*\bcolab\b", re.MULTILINE)
_COLAB_MODULES = ("", ".drive", ".files", ".output", ".auth", ".patches", ".data_table")
_SEMAPHORE_BYTES = 64
_COMMON_LAYERS = ("GCNConv", "SAGEConv", "GATConv", "GINConv")

_confined = False
preloaded: set[str] = set()  # the modules of the warm parent


def install(confined: bool, watched: bool, own_tmp: bool) -> None:
    """Set up the warm parent. The last two say what this machine can do: see guards.abilities."""
    global _confined
    _confined = confined
    sys.meta_path.insert(0, _AfterImport())
    if confined:
        os.environ["JOBLIB_MULTIPROCESSING"] = "0"  # a process for each core would pass the limit
    if confined and not watched:
        for name in ("chmod", "utime", "chown"):
            setattr(os, name, _excused_in_scratch(getattr(os, name)))
    if confined and not own_tmp:
        _do_without_dev_shm()


def limit_cores(processes: int) -> None:
    """Report so few cores that a pool with a process for each stays within the limit."""
    cores = max(min(os.cpu_count() or 1, processes // 4), 1)
    for name in ("cpu_count", "process_cpu_count"):
        if hasattr(os, name):
            setattr(os, name, lambda: cores)


def provide_colab(source: str) -> None:
    """Give a cell that imports google.colab one that does nothing."""
    if "colab" not in source or "google.colab" in sys.modules or not _NEEDS_COLAB.search(source):
        return
    from unittest.mock import MagicMock

    if not importlib.util.find_spec("google"):
        sys.modules["google"] = importlib.util.module_from_spec(ModuleSpec("google", None))
    colab = vars(importlib.import_module("google"))["colab"] = MagicMock(name="colab")
    sys.modules.update({f"google.colab{name}": colab for name in _COLAB_MODULES})
    chdir = os.chdir
    os.chdir = lambda path: None if str(path).startswith(("/content", "drive/")) else chdir(path)


def relay_signals(supervisor: socket.socket) -> None:
    """Let code end its own subprocesses on a kernel where it may signal only itself."""
    kill = os.kill

    def relay(pid: int, number: int, /) -> None:
        try:
            kill(pid, number)
        except PermissionError:
            if pid <= 0 or os.getpgid(pid) != os.getpgrp():
                raise
            supervisor.sendall(wire.SIGNAL.pack(pid, number))

    os.kill = relay


def _excused_in_scratch(change: Callable[..., None]) -> Callable[..., None]:
    """shutil.copy2 must not fail because a date or an owner cannot be set."""

    @functools.wraps(change)
    def attempt(path: Any, *args: Any, **options: Any) -> None:
        try:
            change(path, *args, **options)
        except OSError:
            name = f"/proc/self/fd/{path}" if isinstance(path, int) else os.fsdecode(path)
            if not (
                os.path.lexists(name) and os.path.realpath(name).startswith(os.environ["TMPDIR"])
            ):
                raise

    return attempt


def _do_without_dev_shm() -> None:
    """Keep multiprocessing's locks and memory out of /dev/shm, which all users share."""
    import _multiprocessing
    import _posixshmem
    import multiprocessing.heap
    import multiprocessing.synchronize

    rebuild = _multiprocessing.SemLock._rebuild
    pages = []

    def semaphore(kind: int, value: int, maximum: int, name: str, unlink: bool) -> object:
        pages.append(page := mmap.mmap(-1, _SEMAPHORE_BYTES))
        address = ctypes.addressof(ctypes.c_char.from_buffer(page))
        linux.checked(linux.libc.sem_init(ctypes.c_void_p(address), 1, value))
        return rebuild(address, kind, maximum, None)

    vars(_multiprocessing)["SemLock"] = semaphore
    multiprocessing.heap.Arena._dir_candidates = []  # type: ignore[attr-defined]
    contexts: Any = multiprocessing.context
    fork = contexts._default_context._default_context = multiprocessing.get_context("fork")
    contexts._concrete_contexts.update(spawn=fork, forkserver=fork)
    vars(_posixshmem).update(
        shm_open=lambda name, flags, mode=0o600: os.open(_in_scratch(name), flags, mode),
        shm_unlink=lambda name: os.unlink(_in_scratch(name)),
    )
    from multiprocessing import resource_tracker

    # It would look for the memory in /dev/shm; the scratch folder is removed anyway.
    vars(resource_tracker).update(register=lambda *_: None, unregister=lambda *_: None)


def _in_scratch(shared_memory: str) -> str:
    return f"{os.environ['TMPDIR']}/shm-{shared_memory.lstrip('/')}"


def _prepare_numpy(module: Any) -> None:
    module.seed(0)
    module.bit_generator.randbits = random.Random(0).getrandbits  # for default_rng() with no seed


def _prepare_torch(torch: Any) -> None:
    torch.default_generator.manual_seed(0)
    if _confined:
        # Shared tensors would count as files: load batches in this process, and send copies.
        from multiprocessing.reduction import ForkingPickler

        loader = torch.utils.data.DataLoader
        loader.__iter__ = _without_workers(loader.__iter__)
        reducers = ForkingPickler._extra_reducers  # type: ignore[attr-defined]
        for kind in [kind for kind in reducers if kind.__module__.startswith("torch")]:
            del reducers[kind]


def _without_workers(iterate: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def iterate_here(loader: Any) -> Any:
        asked, loader.num_workers = loader.num_workers, 0
        try:
            return iterate(loader)
        finally:
            loader.num_workers = asked

    return iterate_here


def _prepare_templates(module: Any) -> None:
    """Compile PyG's message-passing templates once, not for each kind of layer in each child.

    That takes 30 ms a kind, which is as long as all the rest of a small notebook.
    """
    loader = module.FileSystemLoader(os.path.join(os.path.dirname(module.__file__), "nn", "conv"))
    shared, environment = module.Environment(loader=loader), module.Environment
    for name in shared.list_templates(["jinja"]):
        shared.get_template(name)
    module.Environment = lambda loader: (
        shared if loader.searchpath == shared.loader.searchpath else environment(loader=loader)
    )


def _prepare_layers(conv: Any) -> None:
    """Read the source of the commonest layers once. PyG would in each child, for 10 ms a kind."""
    known = {layer: inspect.getsource(layer) for layer in attrgetter(*_COMMON_LAYERS)(conv)}
    inspector = sys.modules["torch_geometric.inspector"].Inspector
    read = inspector.get_source
    inspector.get_source = lambda self, cls=None: known.get(cls) or read(self, cls)


def _prepare_tqdm(module: Any) -> None:
    module.tqdm.monitor_interval = 0  # its thread would keep the notebook from being forked


class _OwnModules(Mapping[str, ModuleType]):
    """`sys.modules`, listing only what the notebook has added."""

    def __getitem__(self, name: str) -> ModuleType:
        return sys.modules[name]

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(sys.modules.keys() - preloaded))

    def __len__(self) -> int:
        return len(sys.modules.keys() - preloaded)


class _WithoutLibraries:
    """`sys` for %autoreload, which would look at thousands of read-only files before each cell."""

    modules = _OwnModules()

    def __getattr__(self, name: str) -> object:
        return getattr(sys, name)


def _prepare_autoreload(module: Any) -> None:
    module.sys = _WithoutLibraries()


_LIBRARIES = {
    "IPython.core.pylabtools": figures.prepare,
    "IPython.extensions.autoreload": _prepare_autoreload,
    "IPython.extensions.deduperreload.deduperreload": _prepare_autoreload,
    "tqdm.std": _prepare_tqdm,
    "numpy.random": _prepare_numpy,
    "torch": _prepare_torch,
    "torch_geometric.nn.conv": _prepare_layers,
    "torch_geometric.template": _prepare_templates,
}


class _AfterImport:
    """Prepares a library, whether the warm parent or a student's cell is the first to import it."""

    def find_spec(self, name: str, path: Any, target: object = None) -> ModuleSpec | None:
        if name not in _LIBRARIES or not (spec := PathFinder.find_spec(name, path)):
            return None
        loader: Any = spec.loader
        if loader is None:
            return None
        execute = loader.exec_module

        def execute_and_prepare(module: ModuleType) -> None:
            execute(module)
            with suppress(AttributeError):  # another version must still import
                _LIBRARIES[name](module)

        loader.exec_module = execute_and_prepare
        return spec
