"""The processes of a Pool: a server that imports the judge's libraries once, and its forks."""

import gc
import importlib
import os
import signal
import socket
import sys
import tempfile
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

from gl.assignment.records import Plan
from gl.files import write_files
from gl.sandbox import Sandbox

# What workers run. None may import nbgrader, which takes longer than grading a student does.
TASKS = ("gl.grading.student", "gl.grading.rehearsal.performance")


def main(orders_fd: str, *modules: str) -> None:
    """Fork a worker for each connection that arrives, until the Pool closes or its process ends."""
    orders = socket.socket(fileno=int(orders_fd))
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # the dead are reaped at once
    try:
        gc.disable()  # imports leave little garbage, and looking for it takes a fifth of their time
        for name in (*TASKS, *modules):
            with suppress(Exception):  # the test that needs it will show the error
                importlib.import_module(name)
        gc.freeze()
        gc.enable()
        while descriptors := socket.recv_fds(orders, 1, 1)[1]:
            if os.fork() == 0:
                try:
                    orders.close()
                    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                    _work(Connection(descriptors[0]))
                finally:
                    os._exit(0)
            os.close(descriptors[0])
    finally:
        os.killpg(0, signal.SIGKILL)


def _work(pool: Connection) -> None:
    address, plan, home = pool.recv()
    if any(cell.judged for notebook in plan.notebooks for cell in notebook.cells):
        _move_beside_files(plan, home, Path(address).parent)
    while True:
        task, arguments = pool.recv()
        try:
            pool.send((task(Sandbox(address), plan, *arguments), None))
        except Exception as error:
            error.add_note(traceback.format_exc())
            pool.send((None, error))


def _move_beside_files(plan: Plan, home: str, sandbox_folder: Path) -> None:
    """Let judged tests open the assignment's files and import its modules.

    The sandbox's folder is closed to students' code, and removed however the grader ends.
    """
    root = Path(tempfile.mkdtemp(dir=sandbox_folder))
    folder = root / home.lstrip("/")  # so that a relative path to a data folder holds
    write_files(folder, plan.files | {file.path: file.data for file in plan.hidden})
    for notebook in plan.notebooks:
        (folder / notebook.name).parent.mkdir(parents=True, exist_ok=True)
    for data in plan.data:
        for link in (root / data.path.lstrip("/"), folder / data.link):
            if not link.exists():
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(data.path)
    os.chdir(folder)
    sys.path.append("")
