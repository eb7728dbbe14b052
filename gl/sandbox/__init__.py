"""Runs students' cells where they can do no harm. docs/sandbox.md states the guarantees.

The files, by the process that they run in:

    the grader       parent, client, connection, fork, folder, clock, outputs, doctor
    the supervisor   supervisor, usage, calls, refusals: small; enforces limits and cleans up
    the warm parent  warm: holds the imported libraries and forks a child for each notebook
    a child          guards, paths, syscalls, private_tmp, then cells, shell, sender,
                     standins, figures
"""

from gl.sandbox.client import Child, Sandbox
from gl.sandbox.errors import SandboxFault, Stopped
from gl.sandbox.parent import WarmParent, require_confinement
from gl.sandbox.wire import Place

__all__ = [
    "Child",
    "Place",
    "Sandbox",
    "SandboxFault",
    "Stopped",
    "WarmParent",
    "require_confinement",
]
