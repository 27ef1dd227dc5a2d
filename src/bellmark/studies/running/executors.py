"""Where batches run: on threads, in local processes, on a Dask cluster or any other executor."""

import functools
import multiprocessing
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from multiprocessing.connection import Connection
from threading import Event, Thread
from typing import TYPE_CHECKING, Any, TypeAlias

from bellmark.base.errors import SettingError
from bellmark.base.extras import require
from bellmark.studies.running.remote import STOP, Entry, WorkersError, pack
from bellmark.studies.running.trial import Batch, Trial

if TYPE_CHECKING:
    import distributed

ExecutorLike: TypeAlias = "Executor | distributed.Client | str | None"

CONNECT_SECONDS = 10
ANSWER_SECONDS = 120  # A scheduler that is silent for this long is lost.
CLOSING_SECONDS = 2  # For stopped runs to close their environments.


class Workers:
    """Any executor, which stays open. It can run `width` batches at once."""

    batch_seconds = 0.5  # Long enough to hide the cost of handing a batch over.

    def __init__(self, executor: Executor, width: int) -> None:
        self.width, self._executor = width, executor
        self._packed: Callable[[Trial], Any] = functools.cache(pack)

    def submit(self, trial: Trial, seeds: Sequence[int]) -> Future[Batch | str]:
        return self._executor.submit(Entry(), self._packed(trial), list(seeds))

    def check(self) -> None:
        """Raise `WorkersError` if no more work can be done."""

    def stop(self) -> None:
        """Ask the runs under way to end."""

    def close(self) -> None:
        """Let the workers go."""


class Threads(Workers):
    batch_seconds = 0.2

    def __init__(self, width: int) -> None:
        super().__init__(ThreadPoolExecutor(width), width)
        self._stop = Event()

    def submit(self, trial: Trial, seeds: Sequence[int]) -> Future[Batch | str]:
        return self._executor.submit(trial.run, seeds, self._stop)

    def stop(self) -> None:
        self._stop.set()

    def close(self) -> None:
        self._executor.shutdown(wait=False, cancel_futures=True)  # One may be busy compiling.


class Processes(Workers):
    """For problems written in Python, which threads would only take turns at."""

    def __init__(self, width: int) -> None:
        import loky

        listener, self._stopper = multiprocessing.Pipe(duplex=False)
        self._new_pool = functools.partial(
            loky.ProcessPoolExecutor, width, initializer=_serve, initargs=(os.getpid(), listener)
        )
        super().__init__(self._new_pool(), width)

    def submit(self, trial: Trial, seeds: Sequence[int]) -> Future[Batch | str]:
        with suppress(BrokenExecutor):
            return super().submit(trial, seeds)
        self._executor = self._new_pool()  # A worker died, and took the pool with it.
        return super().submit(trial, seeds)

    def stop(self) -> None:
        self._stopper.send(None)  # No worker takes it out of the pipe, so all of them see it.

    def close(self) -> None:
        self._executor.shutdown(kill_workers=True)  # type: ignore[call-arg]


def _serve(parent: int, listener: Connection) -> None:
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


class Cluster(Workers):
    """Dask, which itself moves a lost worker's batches to others."""

    def __init__(self, client: Any) -> None:
        self._client, self._address = client, getattr(client.scheduler, "address", None)
        self._due = 0.0
        self.check()
        self._executor = client.get_executor(pure=False)
        # Sent once, as a task and not as scattered data, so that it outlives any worker.
        self._packed = functools.cache(lambda trial: client.submit(bytes, pack(trial), pure=False))

    def submit(self, trial: Trial, seeds: Sequence[int]) -> Future[Batch | str]:
        with self._in_touch():
            return super().submit(trial, seeds)

    def check(self) -> None:
        with self._in_touch():
            if time.monotonic() >= self._due:  # Workers come and go.
                threads = self._client.nthreads(callback_timeout=ANSWER_SECONDS)
                self.width, self._due = max(1, sum(threads.values())), time.monotonic() + 1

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
def started(executor: ExecutorLike, width: int, *, in_processes: bool) -> Iterator[Workers]:
    if executor is None:
        with closing((Processes if in_processes else Threads)(width)) as workers:
            yield workers
    elif isinstance(executor, Executor):
        yield Workers(executor, width)
    elif isinstance(executor, str):
        with _connected(executor) as client:
            yield Cluster(client)
    elif "distributed" in sys.modules and isinstance(executor, sys.modules["distributed"].Client):
        yield Cluster(executor)
    else:
        raise SettingError(
            "executor must be a Dask client, a scheduler's address or a "
            f"concurrent.futures.Executor, not {executor!r}"
        )


def _connected(address: str) -> Any:
    distributed = require("distributed", "dask")
    try:
        # A client that is given a faulty address hangs when it is cleared away.
        distributed.comm.resolve_address(address)
        return distributed.Client(address, set_as_default=False, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as fault:
        raise SettingError(f"cannot reach a Dask scheduler at {address!r}: {fault}") from None
