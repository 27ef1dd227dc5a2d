"""Where batches run: on threads, in local processes, on a Dask cluster or any other executor."""

import functools
import multiprocessing
import os
import signal
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from threading import Event, Thread
from typing import Any

from bellmark.base.errors import SettingError
from bellmark.base.extras import require
from bellmark.studies.running.parcels import STOP, Entry, WorkersError, pack
from bellmark.studies.running.trial import Batch, Trial

CONNECT_SECONDS = 10
ANSWER_SECONDS = 120  # A scheduler that is silent for this long is lost.
CLOSING_SECONDS = 2  # For stopped runs to close their environments.


class Crew:
    """Workers that take batches."""

    width: int  # How many batches can run at once.
    batch_seconds = 0.5  # Long enough to hide the cost of handing a batch over.

    def submit(self, trial: Trial, seeds: Sequence[int]) -> Future[Batch | str]:
        raise NotImplementedError

    def check(self) -> None:
        """Raise `WorkersError` if no more work can be done."""

    def stop(self) -> None:
        """Ask the runs under way to end."""

    def close(self) -> None:
        """Let the workers go."""


class Threads(Crew):
    batch_seconds = 0.2

    def __init__(self, width: int) -> None:
        self.width, self._pool, self._stop = width, ThreadPoolExecutor(width), Event()

    def submit(self, trial: Trial, seeds: Sequence[int]) -> Future[Batch | str]:
        return self._pool.submit(trial.run, seeds, self._stop)

    def stop(self) -> None:
        self._stop.set()

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)  # One may be busy compiling.


class Borrowed(Crew):
    """The user's own executor, which stays open."""

    def __init__(self, executor: Executor, width: int) -> None:
        self.width, self._executor = width, executor
        self._parcel, self._entry = functools.cache(pack), Entry()

    def submit(self, trial: Trial, seeds: Sequence[int]) -> Future[Batch | str]:
        return self._executor.submit(self._entry, self._parcel(trial), seeds)


class Processes(Borrowed):
    """For worlds written in Python, which threads would only take turns at."""

    def __init__(self, width: int) -> None:
        import loky

        listener, self._bell = multiprocessing.Pipe(duplex=False)
        self._new_pool = functools.partial(
            loky.ProcessPoolExecutor, width, initializer=_serve, initargs=(os.getpid(), listener)
        )
        super().__init__(self._new_pool(), width)

    def submit(self, trial: Trial, seeds: Sequence[int]) -> Future[Batch | str]:
        try:
            return super().submit(trial, seeds)
        except BrokenExecutor:  # A worker died, and took the pool with it.
            self._executor = self._new_pool()
            return super().submit(trial, seeds)

    def stop(self) -> None:
        self._bell.send(None)  # No worker takes it out of the pipe, so all of them see it.

    def close(self) -> None:
        self._executor.shutdown(kill_workers=True)  # type: ignore[call-arg]


def _serve(parent: int, listener: Any) -> None:
    """A worker leaves signals to its parent, stops when it is told to, and does not outlive it."""

    def watch() -> None:
        with suppress(OSError):
            while not listener.poll(1) and (os.name != "posix" or os.getppid() == parent):
                pass
        STOP.set()
        time.sleep(2 * CLOSING_SECONDS)
        os._exit(1)

    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda *_: None)  # SIG_IGN would pass to an environment's children.
    Thread(target=watch, daemon=True).start()


class Cluster(Crew):
    """Dask, which itself moves a lost worker's batches to others."""

    def __init__(self, client: Any) -> None:
        self._client, self._address = client, getattr(client.scheduler, "address", None)
        with self._in_touch():
            self._executor, self._entry = client.get_executor(pure=False), Entry()
        # Sent once, as a task and not as scattered data, so that it outlives any worker.
        self._parcel = functools.cache(lambda trial: client.submit(bytes, pack(trial), pure=False))
        self._threads = functools.lru_cache(1)(
            lambda second: sum(client.nthreads(callback_timeout=ANSWER_SECONDS).values())
        )

    @property
    def width(self) -> int:  # type: ignore[override]
        with self._in_touch():
            return max(1, self._threads(int(time.monotonic())))  # Workers come and go.

    def submit(self, trial: Trial, seeds: Sequence[int]) -> Future[Batch | str]:
        with self._in_touch():
            return self._executor.submit(self._entry, self._parcel(trial), list(seeds))

    def check(self) -> None:
        _ = self.width

    @contextmanager
    def _in_touch(self) -> Iterator[None]:
        where = f"at {self._address}" if self._address else "(the client is closed)"
        lost = WorkersError(f"lost the connection to the Dask scheduler {where}")
        if self._client.status != "running":
            raise lost
        try:
            yield
        except Exception as fault:
            if isinstance(fault, OSError) or self._client.status != "running":
                raise lost from None
            raise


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
