"""Put Ctrl-C off until work has reached a point where it can stop whole."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

# Seconds. A hasty second press must not land in a kernel's return, where Numba can crash on it.
GRACE = 1.0


@contextmanager
def deferred_interrupt() -> Iterator[threading.Event]:
    """Yield an event that Ctrl-C sets. If work goes on regardless, another press interrupts it."""
    pressed = threading.Event()
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield pressed
        return

    insists_after = math.inf

    def note(*_: object) -> None:
        nonlocal insists_after
        if time.monotonic() > insists_after:
            raise KeyboardInterrupt
        pressed.set()
        insists_after = min(insists_after, time.monotonic() + GRACE)

    signal.signal(signal.SIGINT, note)
    try:
        yield pressed
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
