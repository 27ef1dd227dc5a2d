"""Send a trial to another process, with whatever of the user's it needs, and run it there."""

import functools
import hashlib
import io
import os
import pickle
import sys
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from threading import Event, Lock
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import cloudpickle

import bellmark
from bellmark.base.errors import SettingError
from bellmark.models.problem import as_problem, is_problem
from bellmark.studies.running.pickling import WholePickler
from bellmark.studies.running.references import is_users
from bellmark.studies.running.trial import Batch, Trial
from bellmark.studies.variant import Totals

STOP = Event()  # Set in a local worker when its study has stopped.

# Runs in Python may share global variables and random streams, so a process does one at a time.
_TURN = Lock()
# An executor of threads gets the trial itself: unpickling here would rewrite the user's classes.
_SENT: WeakValueDictionary[str, Trial] = WeakValueDictionary()
_CHECKED: set[str] = set()


class WorkersError(SettingError):
    """The workers cannot do this study, or can no longer be reached."""


class Parcel(NamedTuple):
    name: str
    trial: bytes  # With Gymnasium's registry.
    is_compiled: bool
    opening: Totals | None  # How a run begins where the study was made, if that is repeatable.


def pack(trial: Trial) -> bytes:
    compiled, file = (
        (is_problem(trial.variant.problem) and as_problem(trial.variant.problem).is_compiled),
        io.BytesIO(),
    )
    with _users_modules_by_value():
        try:
            WholePickler(file).dump((trial, {} if compiled else _registry()))
        except Exception as fault:
            raise WorkersError(
                f"{trial.variant.name!r} cannot be sent to another process: {fault}"
            ) from None
    _SENT[name := f"{os.getpid()} {uuid.uuid4()}"] = trial
    opening = None if compiled else trial.variant.opening()
    return pickle.dumps(Parcel(name, file.getvalue(), compiled, opening))


def run_parcel(packed: bytes, seeds: Sequence[int]) -> Batch | str:
    """The runs, or why this process cannot do them."""
    parcel = pickle.loads(packed)
    trial = _SENT.get(parcel.name) if parcel.name.startswith(f"{os.getpid()} ") else None
    if parcel.is_compiled:
        return (trial or _unpack_once(parcel.trial)).run(seeds, STOP)
    with _TURN:
        trial = trial or _unpack(parcel.trial)
        if parcel.opening and parcel.name not in _CHECKED:
            if difference := trial.variant.departure(parcel.opening):
                return (
                    f"{trial.variant.name!r} is not the same problem on a worker: {difference}. "
                    "It may read a file or a module that differs there"
                )
            _CHECKED.add(parcel.name)
        return trial.run(seeds, STOP)


@functools.cache
def build() -> str:
    """The version, and a digest that tells apart two copies that claim the same one."""
    paths = sorted(Path(bellmark.__file__).parent.rglob("*.py"), key=Path.as_posix)
    sources = b"".join(path.read_bytes().replace(b"\r\n", b"\n") for path in paths)
    return f"{bellmark.__version__} ({hashlib.sha256(sources).hexdigest()[:8]})"


class Entry:
    """`run_parcel`, for a worker whose bellmark may be another one, or missing."""

    def __init__(self) -> None:
        ours = build()

        def enter(packed: bytes, seeds: Sequence[int]) -> Batch | str:  # It travels by value.
            theirs = "no bellmark"
            try:
                import bellmark

                theirs = f"bellmark {bellmark.__version__}"
                from bellmark.studies.running.parcels import build, run_parcel

                theirs = f"bellmark {build()}"
            except ImportError:
                pass
            if theirs == f"bellmark {ours}":
                return run_parcel(packed, seeds)
            return (
                f"a worker has {theirs}, which is different from this bellmark {ours}; "
                "install the same version on every machine, and restart the workers"
            )

        enter.__annotations__ = {}
        self._enter: Callable[..., Batch | str] = enter
        self._pickled = cloudpickle.dumps(enter)

    def __call__(self, packed: bytes, seeds: Sequence[int]) -> Batch | str:
        return self._enter(packed, seeds)

    def __reduce__(self) -> tuple[Any, ...]:
        return pickle.loads, (self._pickled,)


@contextmanager
def _users_modules_by_value() -> Iterator[None]:
    """A script's or a notebook's code travels anyway. So does that of the modules beside it."""
    registered = {"__main__", *cloudpickle.list_registry_pickle_by_value()}
    modules = [
        module
        for name, module in list(sys.modules.items())
        if name not in registered and is_users(name) and getattr(module, "__name__", "") == name
    ]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def _registry() -> dict[str, Any]:
    """Gymnasium's entries that can travel. One that names a user's class brings the class."""
    from gymnasium.envs.registration import load_env_creator, registry

    entries = {}
    for name, spec in registry.items():
        module = spec.entry_point.partition(":")[0] if isinstance(spec.entry_point, str) else ""
        try:
            if module in sys.modules and is_users(module):
                creator: Any = load_env_creator(str(spec.entry_point))
                spec = replace(spec, entry_point=creator)
            WholePickler(io.BytesIO()).dump(spec)
        except Exception:  # If the study needs this one, the worker's first steps will show it.
            continue
        entries[name] = spec
    return entries


def _unpack(pickled: bytes) -> Trial:
    trial, entries = pickle.loads(pickled)
    if entries:
        from gymnasium import registry

        registry.update(entries)
    return trial


_unpack_once = functools.lru_cache(8)(_unpack)  # So that what was compiled for it is kept.
