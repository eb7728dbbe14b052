"""The same jobs on a Dask cluster. Workers get all that they need by message."""

import sys
import uuid
from collections.abc import Callable
from concurrent.futures import CancelledError
from importlib import metadata
from typing import Any, TypeVar

from gl.assignment.records import Plan
from gl.errors import Refusal
from gl.grading import software
from gl.grading.pool import Confinement, Needs, Pool, Servers, WorkerLost

try:
    import distributed
except ModuleNotFoundError as error:
    raise Refusal("--scheduler needs Dask; install glkit with its [cluster] extra.") from error

T = TypeVar("T")

WAIT_SECONDS = 600  # for a first worker, which a batch queue may take a while to start


class _Call:
    """A task and its arguments, in a wrapping that Dask does not search for tasks of its own."""

    def __init__(self, task: Callable, arguments: tuple[object, ...]) -> None:
        self.task, self.arguments = task, arguments


class Cluster:
    """Runs each task on the Pool of one of Dask's workers."""

    def __init__(self, plan: Plan, home: str, confinement: Confinement, address: str) -> None:
        try:
            self._client = distributed.Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise Refusal(f"No Dask scheduler answers at {address}; is it running?") from error
        self._name = f"glkit-{uuid.uuid4().hex}"
        try:
            self._client.wait_for_workers(1, timeout=WAIT_SECONDS)
            self._client.register_plugin(_PoolPlugin(plan, home, confinement), name=self._name)
        except Exception as error:
            self.close()
            raise Refusal(f"The cluster at {address} cannot grade: {error}") from error

    @property
    def slots(self) -> int:
        return max(1, self._client.scheduler_info()["total_threads"])

    def run(self, task: Callable[..., T], *arguments: object) -> T:
        try:
            return self._client.submit(
                _run, self._name, _Call(task, arguments), pure=False
            ).result()
        except (distributed.KilledWorker, CancelledError) as error:
            raise WorkerLost(str(error)) from error

    def close(self) -> None:
        with self._client:
            if self._client.status == "running":
                self._client.unregister_worker_plugin(self._name)


class _PoolPlugin(distributed.WorkerPlugin):
    """Lives on each worker, also on one that joins later, with a Pool of its own."""

    def __init__(self, plan: Plan, home: str, confinement: Confinement) -> None:
        self.plan, self.home, self.confinement = plan, home, confinement
        self.expected = versions(plan)
        self.pool: Pool | None = None

    def setup(self, worker: distributed.Worker) -> None:
        found = versions(self.plan)
        if differing := [name for name in self.expected if found.get(name) != self.expected[name]]:
            listed = (f"{n} {found.get(n, 'missing')} for {self.expected[n]}" for n in differing)
            raise Refusal(f"worker {worker.address} has {', '.join(listed)}; install the same.")
        servers = Servers(Needs.of_plan(self.plan), self.confinement)
        self.pool = Pool(self.plan, self.home, servers, worker.state.nthreads)

    def teardown(self, worker: distributed.Worker) -> None:
        if self.pool:
            self.pool.close()


def versions(plan: Plan) -> dict[str, str]:
    """Of Python, of gl's code, and of the libraries that the notebooks and the judge use."""
    providers = metadata.packages_distributions()
    modules = {
        "IPython",
        "networkx",
        "numpy",
        "scipy",
        *(m.partition(".")[0] for m in plan.modules),
    }
    names = {name for module in modules - {"gl"} for name in providers.get(module, ())}
    found = {name: metadata.version(name) for name in sorted(names)}
    return {"Python": "{}.{}".format(*sys.version_info), "glkit": software.code(), **found}


def _run(name: str, call: _Call) -> Any:
    plugin = distributed.get_worker().plugins.get(name)
    if not isinstance(plugin, _PoolPlugin) or not plugin.pool:
        raise WorkerLost("a worker that joined later has other versions, or cannot confine")
    return plugin.pool.run(call.task, *call.arguments)
