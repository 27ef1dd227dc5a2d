"""A disk cache for kernels that never serves stale or damaged code.

Numba's own cache watches only the file that defines a kernel, so it misses an edit to a callee.
It also keeps one index of numbered files for all signatures, which processes that compile at
once can cross. Here each signature has its own file, sealed with a digest of its contents and of
all that the kernel was compiled from. A file whose seal does not fit is compiled anew.
"""

import functools
import hashlib
import pickle
import sys
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np

from bellmark.compile.internals import caching, serialize, types

PACKAGE = Path(__file__).parents[1]
SEAL = hashlib.sha256().digest_size


def is_ours(definition: Any) -> bool:
    """Whether the digest covers everything that this class or function depends on."""
    is_inside = str(definition.__module__).startswith("bellmark.")
    return is_inside and "<" not in definition.__qualname__


class KernelCache(caching.NullCache):
    """Stands in for a dispatcher's cache. Code that involves a user's function is never stored."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        if (path := self._path(signature, context.codegen())) is None:
            return None
        try:
            stored = path.read_bytes()
        except OSError:
            return None
        if stored[:SEAL] != self._seal(signature, stored[SEAL:]):
            return None
        context.refresh()
        result = self._storage.rebuild(context, pickle.loads(stored[SEAL:]))
        # Unpickled function types are copies, which would match no later call.
        return result._replace(signature=result.signature.replace(args=tuple(signature)))

    def save_overload(self, signature: Any, result: Any) -> None:
        path = self._path(signature, result.codegen)
        if path is None or result.library.has_dynamic_globals:
            return
        code = serialize.dumps(self._storage.reduce(result))
        draft = path.with_suffix(f".{uuid.uuid4().hex}")
        with suppress(OSError):  # A full disk costs only the next process's time.
            draft.write_bytes(self._seal(signature, code) + code)
            draft.replace(path)
        with suppress(OSError):
            draft.unlink()

    def has_files(self) -> bool:
        """Whether some version has been stored, so that loading will probably do."""
        folder = self._storage and Path(self._storage.locator.get_cache_path())
        return bool(folder and any(folder.glob(f"{self._storage.filename_base}.*.nbc")))

    def _seal(self, signature: Any, code: bytes) -> bytes:
        roots = [self._function, *(part for argument in signature for part in _parts(argument))]
        sources = {_file_digest(f"{__package__}.jit"), numba.__version__, np.__version__}
        sources.update(*(_sources(root) for root in roots if not isinstance(root, str)))
        return hashlib.sha256(repr(sorted(sources)).encode() + code).digest()

    @functools.cached_property
    def _storage(self) -> Any:
        with suppress(RuntimeError):  # Numba found no folder to write to.
            return caching.CompileResultCacheImpl(self._function)
        return None

    def _path(self, signature: Any, codegen: Any) -> Path | None:
        parts = [part for argument in signature for part in _parts(argument)]
        if not all(isinstance(part, str) or is_ours(part) for part in parts) or not self._storage:
            return None
        names = [p if isinstance(p, str) else f"{p.__module__}.{p.__qualname__}" for p in parts]
        key = repr((names, codegen.magic_tuple(), numba.config.BOUNDSCHECK))
        name = f"{self._storage.filename_base}.{hashlib.sha256(key.encode()).hexdigest()[:16]}.nbc"
        return Path(self._storage.locator.get_cache_path(), name)


def _parts(numba_type: Any) -> Iterator[Any]:
    """Spell a type out as the names, classes and functions that make it up."""
    if isinstance(numba_type, types.Dispatcher):
        yield numba_type.dispatcher.py_func
    elif isinstance(numba_type, types.BaseTuple):
        yield getattr(numba_type, "instance_class", "tuple")
        for member in numba_type:
            yield from _parts(member)
        yield "end"
    else:
        yield str(numba_type)


@functools.cache
def _sources(root: Any) -> frozenset[str]:
    """Digests of the files whose code a function or a record can reach, and its constants."""
    found, seen, waiting = set(), set(), [("", root)]
    while waiting:
        name, value = waiting.pop()
        value = getattr(value, "py_func", value)
        if isinstance(value, FunctionType | type):
            if is_ours(value) and value not in seen:
                seen.add(value)
                found.add(_file_digest(value.__module__))
                waiting += _referred_to(value)
        elif isinstance(value, tuple):
            waiting += [(f"{name}[{at}]", member) for at, member in enumerate(value)]
        elif isinstance(value, np.ndarray):
            found.add(f"{name} = {value.dtype} {value.tolist()}")
        elif isinstance(value, int | float | str | np.generic):
            found.add(f"{name} = {value!r}")
    return frozenset(found)


def _referred_to(definition: Any) -> list[tuple[str, Any]]:
    """A class's methods, or the globals that a function reads, directly or from a module."""
    if isinstance(definition, type):
        return [item for item in vars(definition).items() if isinstance(item[1], FunctionType)]
    names, scopes = set(_names(definition.__code__)), [definition.__globals__]
    modules = (value for value in map(scopes[0].get, names) if isinstance(value, ModuleType))
    scopes += [vars(module) for module in modules if module.__name__.startswith("bellmark.")]
    return [
        (f"{scope['__name__']}.{name}", scope[name])
        for scope in scopes
        for name in names & scope.keys()
    ]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


@functools.cache
def _file_digest(module: str) -> str:
    return hashlib.sha256(Path(str(sys.modules[module].__file__)).read_bytes()).hexdigest()
