"""The one place that sets compilation options.

With ``NUMBA_DISABLE_JIT=1`` all of these leave plain Python that gives the same results.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import types
from numba.core.typing.templates import infer_getattr, make_overload_method_template
from numba.extending import overload, register_jitable

from bellmark.base.cache import KernelCache

F = TypeVar("F", bound=Callable[..., Any])
C = TypeVar("C", bound=type)

ENABLED: bool = not numba.config.DISABLE_JIT
# Floats stay strict (no fastmath): error bounds and repeatable runs depend on it.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
_INLINE = {**_OPTIONS, "forceinline": True}

_methods: dict[str, dict[type, Callable[..., Any]]] = {}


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


def as_argument(function: F) -> F:
    """Prepare a function to be passed to a kernel, which is then compiled around it."""
    return cast(F, numba.njit(**_INLINE, _nrt=True)(function))


def record(cls: C) -> C:
    """Let kernels call a NamedTuple's methods, which are picked at compile time and inlined.

    Methods that share a name must share their parameters' names too, and the class needs at least
    one field.
    """
    for name, method in vars(cls).items():
        if inspect.isfunction(method) and not name.startswith("_"):
            if name not in _methods:
                _declare_method(name, method)
            _methods[name][cls] = method
    return cls


def _declare_method(name: str, example: Callable[..., Any]) -> None:
    by_class = _methods[name] = {}

    @functools.wraps(example)
    def choose(self: Any, *_: Any, **__: Any) -> Callable[..., Any]:
        return by_class[self.instance_class]

    # As numba's overload_method does, except that other NamedTuples keep a field of this name.
    every_tuple = make_overload_method_template(types.BaseNamedTuple, name, choose, inline="never")

    class RecordsOnly(every_tuple):  # type: ignore[misc, valid-type]
        def _resolve(self, owner: Any, attribute: str) -> Any:
            return super()._resolve(owner, attribute) if owner.instance_class in by_class else None

    infer_getattr(RecordsOnly)
    overload(choose, jit_options=_INLINE, strict=False)(choose)


def _cached(function: F, **options: bool) -> F:
    dispatcher = numba.njit(**_OPTIONS, **options, nogil=True)(function)
    if ENABLED:
        dispatcher._cache = KernelCache(function)
    return cast(F, dispatcher)
