"""A disk cache for kernels that never serves stale code.

Numba's own cache watches only the file that defines a kernel, so it misses an edit to a callee.
It also keeps one index of numbered files for all signatures, which processes that compile at
once can cross. Here each signature has its own file, stamped with a digest of the whole package.
"""

import functools
import hashlib
import pickle
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, serialize, types

PACKAGE = Path(__file__).parents[1]


@functools.cache
def source_digest() -> bytes:
    sources = (path.read_bytes() for path in sorted(PACKAGE.rglob("*.py")))
    return hashlib.sha256(b"".join([numba.__version__.encode(), *sources])).digest()


def is_ours(definition: Any) -> bool:
    """Whether the digest covers everything that this class or function depends on."""
    is_inside = str(definition.__module__).startswith("bellmark.")
    return is_inside and "<" not in definition.__qualname__


class KernelCache(caching.NullCache):
    """Stands in for a dispatcher's cache. Code that involves a user's function is never stored."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        path = self._path(signature, context.codegen())
        if path is None or not path.exists():
            return None
        stored = path.read_bytes()
        if not stored.startswith(source_digest()):
            return None
        context.refresh()
        result = self._storage.rebuild(context, pickle.loads(stored[len(source_digest()) :]))
        # Unpickled function types are copies, which would match no later call.
        return result._replace(signature=result.signature.replace(args=tuple(signature)))

    def save_overload(self, signature: Any, result: Any) -> None:
        path = self._path(signature, result.codegen)
        if path is None or result.library.has_dynamic_globals:
            return
        draft = path.with_suffix(f".{uuid.uuid4().hex}")
        with suppress(OSError):  # A full disk costs only the next process's time.
            draft.write_bytes(source_digest() + serialize.dumps(self._storage.reduce(result)))
            draft.replace(path)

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
