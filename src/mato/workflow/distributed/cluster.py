"""Start or join a Dask cluster, and map and reduce on it."""

import logging
import os
import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import reduce
from importlib import metadata
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from mato.core import threads
from mato.core.errors import MatoError
from mato.core.messages import message
from mato.core.rows import add

type Future = Any  # a value that lives on a worker

LOOPBACK = "127.0.0.1"
PATIENCE = 60  # seconds for which a cluster may have no worker that is able to work
_FAN_IN = 8
_LARGE_MESSAGE = 1 << 16


@dataclass(frozen=True)
class Cluster:
    """Every value on the workers comes from tasks alone, so Dask can make a lost one again."""

    client: Any

    def submit(self, task: Callable[..., Any], *arguments: Any) -> Future:
        """The leading arguments may be futures or lists of them. The rest go as they are."""
        import distributed

        firsts = (each[0] if type(each) is list and each else each for each in arguments)
        held = sum(isinstance(first, distributed.Future) for first in firsts)
        shared = pickle.dumps(arguments[held:], protocol=5)
        return self.client.submit(_Task(task), *arguments[:held], shared=shared, pure=False)

    def run(self, task: Callable[..., Any], *arguments: Any) -> Any:
        return self.result(self.submit(task, *arguments))

    def map(
        self, task: Callable[..., Any], *columns: Sequence[Any], shared: tuple[Any, ...] = ()
    ) -> list[Future]:
        """`task(*items, *shared)` for the items at each position of the columns."""
        message: Any = pickle.dumps(shared, protocol=5)
        if len(message) > _LARGE_MESSAGE:  # then it travels once to a worker, not once a task
            message = self.submit(bytes, message)
        return self.client.map(_Task(task), *columns, shared=message, pure=False)

    def merged(self, partials: list[Future], merge: Callable[[Any, Any], Any] = add) -> Future:
        """Merge in a tree whose shape depends on nothing but the number of partials."""
        while len(partials) > 1:
            groups = [partials[span] for span in threads.spans(len(partials), _FAN_IN)]
            partials = self.map(_merge_all, groups, shared=(merge,))
        return partials[0]

    def reduce(
        self,
        summarise: Callable[..., Any],
        items: Sequence[Any],
        *shared: Any,
        merge: Callable[[Any, Any], Any] = add,
    ) -> Any:
        return self.result(self.merged(self.map(summarise, items, shared=shared), merge))

    def result(self, future: Future) -> Any:
        """Dask would wait for ever on workers that are all gone, or all out of memory."""
        stalled = 0
        while stalled < PATIENCE:
            try:
                return future.result(timeout=1)
            except TimeoutError:
                if future.done():
                    return future.result()
            is_able = any(each["status"] == "running" for each in self.workers().values())
            stalled = 0 if is_able else stalled + 1
        raise MatoError(
            t"For {PATIENCE} seconds the cluster has had no worker, or none with memory to spare. "
            t"Nothing was written. Start more or larger workers, and run again."
        )

    def workers(self) -> dict[str, Any]:
        return self.client.sync(self.client.scheduler.identity)["workers"]


@dataclass(frozen=True)
class _Task:
    """Dask runs a task on each of a worker's threads, so a task keeps to one."""

    function: Callable[..., Any]

    def __getattr__(self, name: str) -> Any:
        if name != "__name__":  # by which Dask lists a task and learns how long it takes
            raise AttributeError(name)
        return getattr(self.function, name, "task").strip("_")

    def __call__(self, *arguments: Any, shared: bytes | None = None) -> Any:
        with threads.limit(1), threads.single_blas():
            return self.function(*arguments, *(pickle.loads(shared) if shared else ()))


def _merge_all(partials: list[Any], merge: Callable[[Any, Any], Any]) -> Any:
    return reduce(merge, partials)


def is_on_network(address: str) -> bool:
    """Whether other machines can reach a worker at this address.

    >>> is_on_network("tcp://10.0.0.5:4000"), is_on_network("tcp://127.0.0.1:4000")
    (True, False)
    """
    parts = urlsplit(address)
    host = (parts.hostname or "localhost").rstrip(".")
    if parts.scheme in ("inproc", "unix") or host.rpartition(".")[2] == "localhost":
        return False
    try:
        number = ip_address(host)
    except ValueError:  # a machine's name
        return True
    return not (getattr(number, "ipv4_mapped", None) or number).is_loopback


def is_dask_frame(data: Any) -> bool:
    return hasattr(type(data), "to_delayed") and hasattr(type(data), "columns")


def is_wanted(data: Any, scheduler: str | None, client: Any) -> bool:
    return scheduler is not None or client is not None or is_dask_frame(data)


@contextmanager
def connect(scheduler: str | None, client: Any = None) -> Iterator[Cluster]:
    """The given client, the scheduler at an address, or "local". With neither, the program's
    default client if it has one. Only what is started here is shut down."""
    try:
        import distributed
        from distributed.client import FutureCancelledError
        from distributed.comm.core import CommClosedError
    except ImportError:
        raise MatoError(
            "--scheduler needs Dask: pip install 'dask[dataframe,distributed]'."
        ) from None
    if scheduler is not None and client is not None:
        raise MatoError("Give either scheduler or client, not both.")
    if scheduler is None and client is None:
        try:
            client = distributed.default_client()  # type: ignore[no-untyped-call]
        except ValueError:
            scheduler = "local"
    with ExitStack() as started:
        if scheduler == "local":
            client = started.enter_context(local_client())
        elif scheduler is not None:
            client = started.enter_context(_join(scheduler))
        try:
            _check_installed(client)
            yield Cluster(client)
        except distributed.KilledWorker as error:
            raise MatoError(
                "Workers kept dying on the same task, most likely for want of memory. Nothing "
                "was written. Give each more memory or fewer threads, and run again."
            ) from error
        except (FutureCancelledError, CommClosedError) as error:
            raise MatoError("The scheduler was lost. Nothing was written; run again.") from error


@contextmanager
def local_client(workers: int | None = None, memory_limit: int | None = None) -> Iterator[Any]:
    """Worker processes that share the cores, on loopback and with no dashboard.

    The kernels release the GIL, so two processes can use any number of cores.
    """
    import dask
    import distributed
    from distributed.system import MEMORY_LIMIT

    workers = workers or min(2, threads.count())
    no_pages: Any = {f"distributed.{node}.http.routes": [] for node in ("scheduler", "worker")}
    # Dask sets these in this process, for its workers to inherit, and leaves them set.
    before = {n: os.environ.get(n) for n in dask.config.get("distributed.nanny.pre-spawn-environ")}
    try:
        with (
            dask.config.set(no_pages),
            distributed.LocalCluster(  # type: ignore[no-untyped-call]
                n_workers=workers,
                threads_per_worker=max(1, threads.count() // workers),
                memory_limit=memory_limit or MEMORY_LIMIT * 3 // (4 * workers),
                processes=True,
                host=LOOPBACK,
                dashboard_address=None,
                scheduler_kwargs={"dashboard_address": f"{LOOPBACK}:0"},  # else it claims 8787
                silence_logs=logging.CRITICAL,
            ) as local,
            distributed.Client(local, set_as_default=False) as client,  # type: ignore[no-untyped-call]
        ):
            yield client
    finally:
        for name, value in before.items():
            os.environ.pop(name, None)
            os.environ.update({} if value is None else {name: value})


def _join(address: str) -> Any:
    import distributed

    remedy = message("--scheduler takes local, or an address such as tcp://10.0.0.5:8786.")
    if not address.rpartition(":")[2].isdigit() or ":" not in address:
        raise MatoError(t"{address!r} names no port. {remedy}")
    try:
        return distributed.Client(address, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise MatoError(t"Cannot reach a scheduler at {address}: {error}. {remedy}") from error


def _check_installed(client: Any) -> None:
    own = metadata.version("mato")
    try:
        found = {client.run_on_scheduler(metadata.version, "mato")}
        found.update(client.run(metadata.version, "mato").values())
    except metadata.PackageNotFoundError:
        found = {"none"}
    if others := sorted(found - {own}):
        raise MatoError(
            t"The scheduler and every worker need mato {own}, but some have {', '.join(others)}."
        )
