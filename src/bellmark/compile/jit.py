"""The one place that sets compilation options.

With ``NUMBA_DISABLE_JIT=1`` all of these leave plain Python that gives the same results.
"""

import functools
import inspect
import os
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import overload, register_jitable

from bellmark.compile.cache import KernelCache, is_ours
from bellmark.compile.internals import (
    ffi,
    global_compiler_lock,
    infer_getattr,
    make_overload_method_template,
    types,
)

F = TypeVar("F", bound=Callable[..., Any])
C = TypeVar("C", bound=type)

ENABLED: bool = not numba.config.DISABLE_JIT
# Floats stay strict (no fastmath): error bounds and repeatable runs depend on it.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
_INLINE = {**_OPTIONS, "forceinline": True}

# A fork waits for other threads to finish compiling, as it would find LLVM half changed.
# The lock that is registered last is taken first.
for _lock in (ffi.lib._lock, global_compiler_lock) if hasattr(os, "register_at_fork") else ():
    _release = functools.partial(_lock.__exit__, None, None, None)
    os.register_at_fork(before=_lock.__enter__, after_in_parent=_release, after_in_child=_release)


def kernel(function: F) -> F:
    """Compile a function that Python calls: on first use, cached on disk, without the GIL."""
    return _cached(function)


def lean_kernel(function: F) -> F:
    """A kernel that allocates nothing, and so is spared counting references to its arrays."""
    return _cached(function, _nrt=False)


def inlined(function: F) -> F:
    """Let kernels call a function, at no cost. Python still calls it uncompiled."""
    return cast(F, register_jitable(**_INLINE)(function))


def outlined(function: F) -> F:
    """Let kernels call a function that is too long, or too rarely run, to be worth inlining."""
    return cast(F, register_jitable(**_OPTIONS, forceinline=False)(function))


def summing(function: F) -> F:
    """Like `inlined`, but free to add in any order and so to use vector instructions.

    Its results may differ by rounding from those of plain Python.
    """
    return cast(F, register_jitable(**_INLINE, fastmath={"reassoc", "contract"})(function))


def as_argument(function: F) -> F:
    """Prepare a function to be passed to a kernel, which is then compiled around it."""
    dispatcher = numba.njit(**_INLINE, _nrt=True)(function)
    if ENABLED and is_ours(function):
        dispatcher._cache = KernelCache(function)
    return cast(F, dispatcher)


def as_guarded_argument(function: F, **own_options: Any) -> F:
    """The same for a user's function, in which a bad index or a zero divisor raises."""
    options = {**_INLINE, "error_model": "python", "boundscheck": True, **own_options}
    return cast(F, numba.njit(**options, _nrt=True)(function))


def readiness(function: Any) -> str:
    """Whether a kernel is "loaded", is "stored" on disk, or is "new" and must be compiled."""
    if not ENABLED or function.signatures:
        return "loaded"
    return "stored" if function._cache.has_files() else "new"


def wrapping() -> AbstractContextManager[Any]:
    """Within this, arithmetic overflows as quietly uncompiled as it does compiled."""
    return nullcontext() if ENABLED else np.errstate(all="ignore")


def record(cls: C) -> C:
    """Let kernels call a NamedTuple's methods, which are picked at compile time and inlined.

    The class needs at least one field.
    """
    for name, method in vars(cls).items():
        if inspect.isfunction(method) and not name.startswith("_"):
            _declare_method(cls, name, method)
    return cls


def _declare_method(cls: type, name: str, method: Callable[..., Any]) -> None:
    """Do as Numba's overload_method does, but for one class of NamedTuple and not for all."""
    implement = functools.wraps(method)(lambda *_, **__: method)
    full_name = f"{cls.__module__}.{method.__qualname__}"
    template = make_overload_method_template(types.BaseNamedTuple, full_name, implement, "never")

    class Method(template):  # type: ignore[misc, valid-type]
        def _resolve(self, owner: Any, attribute: str) -> Any:
            is_this = owner.instance_class is cls and attribute == name
            return super()._resolve(owner, full_name) if is_this else None

    infer_getattr(Method)
    overload(implement, jit_options=_INLINE, strict=False)(implement)


def _cached(function: F, **options: bool) -> F:
    dispatcher = numba.njit(**_OPTIONS, **options, nogil=True)(function)
    if ENABLED:
        dispatcher._cache = KernelCache(function)
    return cast(F, dispatcher)
