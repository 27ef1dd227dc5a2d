"""Put Ctrl-C off until work has reached a point where it can stop whole."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

# Seconds. A hasty second press must not land in a kernel's return, where Numba can crash on it.
GRACE = 1.0


@contextmanager
def deferred_interrupt() -> Iterator[threading.Event]:
    """Yield an event that Ctrl-C sets. If work goes on regardless, another press interrupts it."""
    pressed, insists_after = threading.Event(), math.inf

    def note(*_: object) -> None:
        nonlocal insists_after
        if time.monotonic() > insists_after:
            raise KeyboardInterrupt
        pressed.set()
        insists_after = min(insists_after, time.monotonic() + GRACE)

    with _replacing(signal.default_int_handler, note, signal.SIGINT, signal.SIGTERM):
        yield pressed


@contextmanager
def sigterm_as_interrupt() -> Iterator[None]:
    """Take SIGTERM, with which `timeout`, Slurm and Docker stop a program, for Ctrl-C."""
    with _replacing(signal.SIG_DFL, signal.default_int_handler, signal.SIGTERM):
        yield


@contextmanager
def _replacing(
    usual: Callable[..., object] | signal.Handlers, handler: Callable[..., object], *signals: int
) -> Iterator[None]:
    """Handle those signals that have their usual handler. Only the main thread can."""
    is_main = threading.current_thread() is threading.main_thread()
    with ExitStack() as stack:
        for number in signals:
            if is_main and signal.getsignal(number) is usual:
                stack.callback(signal.signal, number, signal.signal(number, handler))
        yield
