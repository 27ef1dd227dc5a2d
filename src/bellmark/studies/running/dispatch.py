"""Deal runs out in batches, sized by how long earlier ones took."""

from collections import deque
from collections.abc import Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait

from bellmark.base.interrupts import deferred_interrupt
from bellmark.base.progress import Progress
from bellmark.studies.running.buffer import ResultBuffer
from bellmark.studies.running.executors import CLOSING_SECONDS, Workers
from bellmark.studies.running.remote import WorkersError
from bellmark.studies.running.trial import Batch, Row, Trial, failure

HEARTBEAT = 0.1  # seconds

Job = tuple[Trial, Sequence[int]]  # With its seeds.


class Dispatcher:
    def __init__(self, workers: Workers, wanted: Mapping[Trial, Sequence[int]]) -> None:
        self._workers, self._waiting = workers, deque(wanted.items())
        self._left = sum(map(len, wanted.values()))
        self._sizes = dict.fromkeys(wanted, 1)
        self._running: dict[Future[Batch | str], Job] = {}
        self._suspects: deque[Job] = deque()  # Runs that were under way when a worker died.
        self._is_retrying = False

    def run(self, results: ResultBuffer, progress: bool) -> None:
        """Add rows to the results until all are done, or Ctrl-C is pressed."""
        total = results.count + self._left
        with deferred_interrupt() as pressed, Progress("Sweeping", enabled=progress) as bar:
            try:
                while (self._waiting or self._running or self._suspects) and not pressed.is_set():
                    self._top_up()
                    done, _ = wait(self._running, HEARTBEAT, FIRST_COMPLETED)
                    self._workers.check()  # Before any run is blamed.
                    results.add([])  # Rows that are due get written.
                    for future in done:
                        results.add(self._collect(future))
                    failed = f", {results.failed:,} failed" if results.failed else ""
                    bar.update(
                        results.count / total, f"{results.count:,} of {total:,} runs{failed}"
                    )
            finally:
                results.add(self._abandon())
                results.flush()

    def _abandon(self) -> list[Row]:
        """Stop, and give the rows that were finished meanwhile."""
        begun = [future for future in self._running if not future.cancel()]
        self._workers.stop()
        done, _ = wait(begun, CLOSING_SECONDS)
        ended = (f.result() for f in done if not f.cancelled() and not f.exception())
        return [row for batch in ended if isinstance(batch, Batch) for row in batch.rows]

    def _top_up(self) -> None:
        """Keep a batch ready behind each that runs. Suspects go last, and one at a time."""
        while self._waiting and len(self._running) < (most := 2 * self._workers.width):
            trial, seeds = self._waiting.popleft()
            # Batches shrink towards the end, so that all workers finish together.
            size = max(1, min(self._sizes[trial], self._left // most, len(seeds)))
            if rest := seeds[size:]:
                self._waiting.append((trial, rest))
            self._left -= size
            self._running[self._workers.submit(trial, seeds[:size])] = trial, seeds[:size]
        if self._suspects and not self._running:
            self._is_retrying, job = True, self._suspects.popleft()
            self._running[self._workers.submit(*job)] = job

    def _collect(self, future: Future[Batch | str]) -> list[Row]:
        trial, seeds = self._running.pop(future)
        try:
            batch = future.result()
        except Exception as fault:  # The worker itself was lost, perhaps to one of these runs.
            if self._is_retrying:
                return [failure(trial.variant, seed, fault) for seed in seeds]
            self._suspects.extend((trial, [seed]) for seed in seeds)
            return []
        if isinstance(batch, str):
            raise WorkersError(batch)
        fitting = int(len(seeds) * self._workers.batch_seconds / max(batch.seconds, 1e-6))
        self._sizes[trial] = max(1, min(fitting, 16 * len(seeds)))
        return batch.rows
