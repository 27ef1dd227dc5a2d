"""Deal runs out in batches, sized by how long earlier ones took."""

import concurrent.futures
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from bellmark.studies.running.crews import CLOSING_SECONDS, Crew
from bellmark.studies.running.parcels import WorkersError
from bellmark.studies.running.trial import Batch, Row, Trial, failure

HEARTBEAT = 0.1  # seconds


class Job(NamedTuple):
    trial: Trial
    seeds: Sequence[int]
    is_retry: bool = False


class Dispatcher:
    """Iterate to get rows as they finish, in lists that come at least every heartbeat."""

    def __init__(self, crew: Crew, wanted: Mapping[Trial, Sequence[int]]) -> None:
        self._crew = crew
        self._waiting = deque(Job(trial, seeds) for trial, seeds in wanted.items() if seeds)
        self._left = sum(map(len, wanted.values()))
        self._sizes = dict.fromkeys(wanted, 1)
        self._running: dict[concurrent.futures.Future[Batch | str], Job] = {}
        self._suspects: deque[Job] = deque()

    def __iter__(self) -> Iterator[list[Row]]:
        while self._waiting or self._running or self._suspects:
            self._top_up()
            done, _ = concurrent.futures.wait(
                self._running, HEARTBEAT, concurrent.futures.FIRST_COMPLETED
            )
            self._crew.check()  # Before any run is blamed.
            yield []
            for future in done:
                yield self._collect(future)

    def abandon(self) -> list[Row]:
        """Stop, and give the rows that were finished meanwhile."""
        for future in self._running:
            future.cancel()
        self._crew.stop()
        begun = [future for future in self._running if not future.cancelled()]
        done, _ = concurrent.futures.wait(begun, CLOSING_SECONDS)
        ended = (f.result() for f in done if not f.cancelled() and not f.exception())
        return [row for batch in ended if isinstance(batch, Batch) for row in batch.rows]

    def _top_up(self) -> None:
        """Keep a batch ready behind each that runs. Suspects go last, and one at a time."""
        while self._waiting and len(self._running) < 2 * self._crew.width:
            self._submit(self._next_job())
        if self._suspects and not self._running:
            self._submit(self._suspects.popleft())

    def _next_job(self) -> Job:
        trial, seeds, _ = self._waiting.popleft()
        # Batches shrink towards the end, so that all workers finish together.
        size = max(1, min(self._sizes[trial], self._left // (2 * self._crew.width)))
        if rest := seeds[size:]:
            self._waiting.append(Job(trial, rest))
        self._left -= len(seeds) - len(rest)
        return Job(trial, seeds[:size])

    def _submit(self, job: Job) -> None:
        self._running[self._crew.submit(job.trial, job.seeds)] = job

    def _collect(self, future: concurrent.futures.Future[Batch | str]) -> list[Row]:
        trial, seeds, is_retry = self._running.pop(future)
        try:
            batch = future.result()
        except Exception as fault:  # The worker itself was lost, perhaps to one of these runs.
            if is_retry:
                return [failure(trial.variant, seed, fault) for seed in seeds]
            self._suspects.extend(Job(trial, [seed], is_retry=True) for seed in seeds)
            return []
        if isinstance(batch, str):
            raise WorkersError(batch)
        rows, seconds = batch
        fitting = int(len(seeds) * self._crew.batch_seconds / max(seconds, 1e-6))
        self._sizes[trial] = max(1, min(fitting, 16 * len(seeds)))
        return rows
