"""Learn so that a kill, or an insistent Ctrl-C, loses little."""

import time
import warnings
from collections.abc import Callable

from bellmark.base.errors import SettingError
from bellmark.base.interrupts import deferred_interrupt
from bellmark.cli.delivery import Files
from bellmark.learning.engine.training import Training
from bellmark.learning.run import Run, train

INTERVAL = 60.0  # seconds
MOST_TIME = 0.05  # The share of a run's time that saving may take.


def train_and_keep(
    training: Training, steps: int | None, episodes: int | None, files: Files
) -> Run:
    """Train, and write the file of ``--save`` now and then. Saving leaves the run unchanged."""
    latest: Callable[[], Training] | None = None
    due = time.monotonic() + INTERVAL

    def keep(so_far: Callable[[], Training]) -> None:
        nonlocal latest, due
        latest = so_far
        if "save" in files.paths and (began := time.monotonic()) >= due:
            run = Run.of(so_far())
            try:
                files.write(run, "save")
            except SettingError as error:
                warnings.warn(f"{error}; learning goes on", stacklevel=1)
            due = began + max(INTERVAL, (time.monotonic() - began) / MOST_TIME)

    try:
        return train(training, steps, episodes, None, None, True, keep)
    except KeyboardInterrupt:
        if latest is None:
            raise
        with deferred_interrupt():
            return Run.of(latest())
