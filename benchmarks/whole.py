"""Every public function and command: on a small input, a large one, and ten times that.

Each call is timed once, in processor time over all threads, which other jobs disturb little. Its
memory is how far the process grew at its peak, which only Linux tells.
"""

import ctypes
import gc
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections import defaultdict
from contextlib import chdir
from pathlib import Path

from benchmarks.measure import show

SIZES = 200, 10_000, 100_000  # states
STATUS = Path("/proc/self/status")
COMMAND = """
import atexit, sys
from bellmark.cli import main
if sys.platform == "linux":
    atexit.register(lambda: open("status", "w").write(open("/proc/self/status").read()))
main()
"""


class Stopwatch:
    """Keeps each call's seconds and megabytes, in the order of the sizes."""

    def __init__(self):
        self.readings = defaultdict(list)

    def __call__(self, name, function, *arguments, **keywords):
        gc.collect()
        before = _reset_peak()
        began = _seconds()
        result = function(*arguments, **keywords)
        seconds = _seconds() - began
        self.readings[name].append((seconds, _megabytes("VmHWM") - before))
        return result

    def command(self, line):
        """In a process of its own, all of whose memory counts."""
        began, words = _seconds(), line.split()
        subprocess.run([sys.executable, "-c", COMMAND, *words], capture_output=True, check=True)
        reading = _seconds() - began, _megabytes("VmHWM", Path("status"))
        self.readings[f"bellmark {line}"].append(reading)


def _seconds():
    finished = os.times()
    return time.process_time() + finished.children_user + finished.children_system


def _megabytes(field, status=STATUS):
    if not status.exists():
        return float("nan")
    return int(status.read_text().partition(f"{field}:")[2].split()[0]) / 1000


def _reset_peak():
    if STATUS.exists():
        ctypes.CDLL(None).malloc_trim(0)  # Or memory freed earlier would hide what a call needs.
        STATUS.with_name("clear_refs").write_text("5")
    return _megabytes("VmRSS")


def main(quick: bool) -> None:
    sizes, stopwatch = SIZES[:2] if quick else SIZES, Stopwatch()
    warnings.simplefilter("ignore")  # Short runs draw remarks.
    with tempfile.TemporaryDirectory() as folder:
        if not quick:
            os.environ["NUMBA_CACHE_DIR"] = folder  # So that first calls compile.
        from benchmarks.calls import PARTS

        with chdir(folder):
            for size in sizes[0], *sizes:
                for part in PARTS:
                    part(stopwatch, size)
                gc.freeze()  # Compiling leaves many objects, which would slow every collection.
    header = ["call", "first call", *(f"{size:,}" for size in sizes), "peak MB"]
    rows = [
        (name, *(f"{seconds:.3f}" for seconds, _ in readings), f"{readings[-1][1]:.0f}")
        for name, readings in stopwatch.readings.items()
    ]
    show("Processor seconds, by the size of the input", header, rows)
