"""Timing and printing, shared by the benchmarks."""

import os
import statistics
import time
import tracemalloc

from rich import box
from rich.console import Console
from rich.table import Table


def side_by_side(*jobs, repeats=5):
    """Each job's median seconds. They take turns, after one untimed call that compiles."""
    seconds = [[] for _ in jobs]
    for _ in range(repeats + 1):
        for job, times in zip(jobs, seconds, strict=True):
            began = time.perf_counter()
            job()
            times.append(time.perf_counter() - began)
    return [statistics.median(times[1:]) for times in seconds]


def peak_bytes(job):
    """The most that a job has allocated at once, whether or not it touched all of that."""
    tracemalloc.start()
    job()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def model_bytes(mdp):
    arrays = *mdp.transitions, mdp.pairs.first, mdp.pairs.action, mdp.start
    return sum(array.nbytes for array in arrays)


def show(title, header, rows):
    table = Table(*header, title=title, title_justify="left", box=box.MARKDOWN)
    for row in rows:
        table.add_row(*map(str, row))
    Console(width=120).print(table)


def pin_to_one_core():
    """Call before importing a peer that starts threads. Only Linux can pin."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
