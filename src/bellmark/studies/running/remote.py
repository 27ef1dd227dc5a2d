"""Send a trial to another process, with whatever of the user's it needs, and run it there."""

import functools
import hashlib
import os
import pickle
import sys
import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from threading import Event, Lock
from typing import Any
from weakref import WeakValueDictionary

import cloudpickle

import bellmark
from bellmark.base.errors import SettingError
from bellmark.base.ownership import is_users_module
from bellmark.studies.running.pickling import dumps, users_modules_by_value
from bellmark.studies.running.trial import Batch, Trial

STOP = Event()  # Set in a local worker when its study has stopped.

# Runs in Python may share global variables and random streams, so a process does one at a time.
_TURN = Lock()
# An executor of threads gets the trial itself: unpickling here would rewrite the user's classes.
_SENT: WeakValueDictionary[tuple[int, str], Trial] = WeakValueDictionary()
_CHECKED: set[str] = set()


class WorkersError(SettingError):
    """The workers cannot do this study, or can no longer be reached."""


def pack(trial: Trial) -> bytes:
    """The trial, with Gymnasium's registry and how a run begins here, for `run_packed`."""
    with users_modules_by_value():
        try:
            pickled = dumps((trial, {} if trial.is_compiled else _registry()))
        except Exception as fault:
            raise WorkersError(
                f"{trial.variant.name!r} cannot be sent to another process: {fault}"
            ) from None
    _SENT[os.getpid(), name := uuid.uuid4().hex] = trial
    opening = None if trial.is_compiled else trial.variant.opening()
    return pickle.dumps((name, pickled, trial.is_compiled, opening))


def run_packed(packed: bytes, seeds: Sequence[int]) -> Batch | str:
    """The runs, or why this process cannot do them."""
    name, pickled, is_compiled, opening = pickle.loads(packed)
    trial = _SENT.get((os.getpid(), name))
    if is_compiled:
        return (trial or _unpack_once(pickled)).run(seeds, STOP)
    with _TURN:
        trial = trial or _unpack(pickled)
        if opening and name not in _CHECKED and (difference := trial.variant.departure(opening)):
            return (
                f"{trial.variant.name!r} is not the same problem on a worker: {difference}. "
                "It may read a file or a module that differs there"
            )
        _CHECKED.add(name)
        return trial.run(seeds, STOP)


@functools.cache
def build() -> str:
    """The version, and a digest that tells apart two copies that claim the same one."""
    paths = sorted(Path(bellmark.__file__).parent.rglob("*.py"), key=Path.as_posix)
    sources = b"".join(path.read_bytes().replace(b"\r\n", b"\n") for path in paths)
    return f"{bellmark.__version__} ({hashlib.sha256(sources).hexdigest()[:8]})"


class Entry:
    """`run_packed`, for a worker whose bellmark may be another one, or missing."""

    __call__ = staticmethod(run_packed)

    def __reduce__(self) -> tuple[Any, ...]:
        ours = build()

        def enter(packed: bytes, seeds: Sequence[int]) -> object:  # It travels by value.
            theirs = "no bellmark"
            with suppress(ImportError):
                import bellmark

                theirs = f"bellmark {bellmark.__version__}"
                from bellmark.studies.running.remote import build, run_packed

                theirs = f"bellmark {build()}"
            if theirs == f"bellmark {ours}":
                return run_packed(packed, seeds)
            return (
                f"a worker has {theirs}, which is different from this bellmark {ours}; "
                "install the same version on every machine, and restart the workers"
            )

        return pickle.loads, (cloudpickle.dumps(enter),)


def _registry() -> dict[str, Any]:
    """Gymnasium's entries that can travel. One that names a user's class brings the class."""
    from gymnasium.envs.registration import load_env_creator, registry

    entries = {}
    for name, spec in registry.items():
        module = spec.entry_point.partition(":")[0] if isinstance(spec.entry_point, str) else ""
        with suppress(Exception):  # If the study needs it, the worker's first steps will show.
            if module in sys.modules and is_users_module(module):
                creator: Any = load_env_creator(str(spec.entry_point))
                spec = replace(spec, entry_point=creator)
            dumps(spec)
            entries[name] = spec
    return entries


def _unpack(pickled: bytes) -> Trial:
    trial, entries = pickle.loads(pickled)
    if entries:
        from gymnasium import registry

        registry.update(entries)
    return trial


_unpack_once = functools.lru_cache(8)(_unpack)  # So that what was compiled for it is kept.
