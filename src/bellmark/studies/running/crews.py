"""Where batches run: on threads, in local processes, on a Dask cluster or any other executor."""

import functools
import os
import signal
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event, Thread
from typing import Any

from bellmark.base.errors import SettingError
from bellmark.base.extras import require
from bellmark.studies.running.parcels import pack, run_parcel
from bellmark.studies.running.trial import Batch, Trial

CONNECT_SECONDS = 10


class Crew:
    """Workers that take batches."""

    width: int  # How many batches can run at once.
    batch_seconds = 0.5  # Long enough to hide the cost of handing a batch over.

    def submit(self, trial: Trial, seeds: Sequence[int]) -> Future[Batch]:
        raise NotImplementedError

    def close(self) -> None:
        """Stop all work."""


class Threads(Crew):
    batch_seconds = 0.2

    def __init__(self, width: int) -> None:
        self.width, self._pool, self._stop = width, ThreadPoolExecutor(width), Event()

    def submit(self, trial: Trial, seeds: Sequence[int]) -> Future[Batch]:
        return self._pool.submit(trial.run, seeds, self._stop)

    def close(self) -> None:
        self._stop.set()
        self._pool.shutdown(wait=False, cancel_futures=True)  # One may be busy compiling.


class Borrowed(Crew):
    """The user's own executor, which stays open."""

    def __init__(self, executor: Executor, width: int) -> None:
        self.width, self._executor = width, executor
        self._parcel = functools.cache(pack)

    def submit(self, trial: Trial, seeds: Sequence[int]) -> Future[Batch]:
        return self._executor.submit(run_parcel, self._parcel(trial), seeds)


class Processes(Borrowed):
    """For worlds written in Python, which threads would only take turns at."""

    def __init__(self, width: int) -> None:
        import loky

        self._new_pool = functools.partial(
            loky.ProcessPoolExecutor, width, initializer=_serve, initargs=(os.getpid(),)
        )
        super().__init__(self._new_pool(), width)

    def submit(self, trial: Trial, seeds: Sequence[int]) -> Future[Batch]:
        try:
            return super().submit(trial, seeds)
        except BrokenExecutor:  # A worker died, and took the pool with it.
            self._executor = self._new_pool()
            return super().submit(trial, seeds)

    def close(self) -> None:
        self._executor.shutdown(kill_workers=True)  # type: ignore[call-arg]


def _serve(parent: int) -> None:
    """A worker leaves Ctrl-C to its parent, and does not outlive it."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        Thread(target=watch, daemon=True).start()


class Cluster(Crew):
    """Dask, which itself moves a lost worker's batches to others."""

    def __init__(self, client: Any) -> None:
        self._executor = client.get_executor(pure=False)
        # Sent once, as a task and not as scattered data, so that it outlives any worker.
        self._parcel = functools.cache(lambda trial: client.submit(bytes, pack(trial), pure=False))
        self._threads = functools.lru_cache(1)(lambda second: sum(client.nthreads().values()))

    @property
    def width(self) -> int:  # type: ignore[override]
        return max(1, self._threads(int(time.monotonic())))  # Workers come and go.

    def submit(self, trial: Trial, seeds: Sequence[int]) -> Future[Batch]:
        return self._executor.submit(run_parcel, self._parcel(trial), list(seeds))


@contextmanager
def hired(executor: Any, workers: int, *, in_processes: bool) -> Iterator[Crew]:
    if isinstance(executor, str):
        with _connected(executor) as client:
            yield Cluster(client)
        return
    crew: Crew
    if executor is None:
        crew = Processes(workers) if in_processes else Threads(workers)
    elif isinstance(executor, Executor):
        crew = Borrowed(executor, workers)
    elif "distributed" in sys.modules and isinstance(executor, sys.modules["distributed"].Client):
        crew = Cluster(executor)
    else:
        raise SettingError(
            "executor must be a Dask client, a scheduler's address or a "
            f"concurrent.futures.Executor, not {executor!r}"
        )
    try:
        yield crew
    finally:
        crew.close()


def _connected(address: str) -> Any:
    distributed = require("distributed", "dask")
    try:
        # A client that is given a faulty address hangs when it is cleared away.
        distributed.comm.resolve_address(address)
        return distributed.Client(address, set_as_default=False, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as fault:
        raise SettingError(f"cannot reach a Dask scheduler at {address!r}: {fault}") from None
