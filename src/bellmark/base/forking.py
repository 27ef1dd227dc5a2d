"""Keep a forked child from waiting for threads that only its parent has.

A fork copies locks as they stand, and no thread but the caller. Locks can be put right. Polars'
thread pool cannot be started again, so what would wait on it is refused.
"""

import functools
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from bellmark.base.errors import SettingError

ADVICE = (
    "this needs Polars, which would hang in a process that was forked after Polars was used. "
    'Start processes with multiprocessing.get_context("spawn") or "forkserver", or use bm.sweep'
)
POOL_THREADS = ("polars-0", "async-executor", "tokio-")
# These need no threads. They are enough to build a result's tables and to plot them.
FRAME_CALLS = {"__init__", "__getitem__", "__len__", "int_range", "is_empty", "row", "rows"}
SERIES_CALLS = {"any", "cast", "gather", "is_duplicated", "rolling_mean", "to_list", "to_numpy"}

_forking = threading.local()  # What the thread that forks found beforehand.


def guard_forks() -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=_before, after_in_child=_in_child)
    # The fork may have come before this import.
    processes = sys.modules.get("multiprocessing")
    if processes and processes.parent_process() and "polars" in sys.modules:
        threads = _thread_names()
        # Polars starts a thread when it is imported, so it was imported elsewhere if that is gone.
        if threads and not any(name.startswith("polars") for name in threads):
            _refuse_polars()


def _before() -> None:
    _forking.has_pool = "polars" in sys.modules and _has_pool()


def _in_child() -> None:
    _renew_locks()
    if _forking.has_pool:
        _refuse_polars()


def _has_pool() -> bool:
    threads = _thread_names()
    return not threads or any(name.startswith(POOL_THREADS) for name in threads)


def _thread_names() -> list[str]:
    """None at all, on a system that does not tell."""
    names = []
    for path in Path("/proc/self/task").glob("*/comm"):
        with suppress(OSError):
            names.append(path.read_text())
    return names


def _renew_locks() -> None:
    """The package's own, and those that `cached_property` has up to Python 3.11."""
    modules = [module for name, module in list(sys.modules.items()) if name.startswith("bellmark.")]
    for scope in map(vars, modules):
        for name, value in list(scope.items()):
            if type(value) is type(threading.Lock()):
                scope[name] = threading.Lock()
            for member in vars(value).values() if isinstance(value, type) else ():
                if isinstance(member, functools.cached_property):
                    member.lock = threading.RLock()  # type: ignore[attr-defined]


@functools.cache
def _refuse_polars() -> None:
    """Only this package's calls are refused. The user's own go through as they did."""
    polars = sys.modules["polars"]
    owners: list[ModuleType | type] = [polars, polars.DataFrame, polars.LazyFrame, polars.Series]
    for owner in owners:
        harmless = FRAME_CALLS | (SERIES_CALLS if owner is polars.Series else set())
        for name, function in list(vars(owner).items()):
            is_public = not name.startswith("_") or name.endswith("__")
            if isinstance(function, FunctionType) and is_public and name not in harmless:
                setattr(owner, name, _refusing(function))


def _refusing(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def guarded(*arguments: Any, **keywords: Any) -> Any:
        if sys._getframe(1).f_globals.get("__name__", "").startswith("bellmark."):
            raise SettingError(ADVICE)
        return function(*arguments, **keywords)

    return guarded
