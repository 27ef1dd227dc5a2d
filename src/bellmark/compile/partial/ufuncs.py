"""Call NumPy's own loop for a function such as ``np.log``, whose last bit may differ from C's."""

import ctypes
import functools
from typing import Any, NamedTuple

import numpy as np
from numba.extending import intrinsic, overload

from bellmark.base.arrays import Counts
from bellmark.compile.internals import cgutils, llvm, types
from bellmark.compile.jit import inlined

_ADDRESSES = 3
_WORK = 8  # Where in the key the loop's own arrays go, clear of its addresses and arguments.


class Loop(NamedTuple):
    addresses: tuple[int, ...]  # Of its code, its context and its data.
    owner: object


@functools.cache
def loop_of(ufunc: Any) -> Loop | None:
    """The loop from floats to a float, if the function has one that runs without Python."""
    floats = (np.dtype(float),) * ufunc.nin
    if (
        ufunc.nin > 3
        or ufunc.nout > 1
        or ufunc.signature
        or "d" * ufunc.nin + "->d" not in ufunc.types
    ):
        return None
    _, capsule = ufunc._resolve_dtypes_and_context((*floats, None))
    ufunc._get_strided_loop(capsule)
    read = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    address = read(("PyCapsule_GetPointer", ctypes.pythonapi))(
        capsule, b"numpy_1.24_ufunc_call_info"
    )
    words = (ctypes.c_size_t * _ADDRESSES).from_address(address)
    needs_python = ctypes.c_bool.from_address(address + ctypes.sizeof(words)).value
    return None if needs_python else Loop(tuple(words), capsule)


@inlined
def call_loop(key: Counts, count: int) -> int:
    """Given the bits of a loop's addresses and then of its arguments, those of its result."""
    base, operands = np.int64(key.ctypes.data), count - _ADDRESSES + 1
    for at in range(operands):
        key[_WORK + at], key[_WORK + 4 + at] = base + 8 * (_ADDRESSES + at), 0  # As for scalars.
    key[_WORK + 8] = 1
    arrays = base + 8 * _WORK
    code, context, data = _address(key[0]), _address(key[1]), _address(key[2])
    _call(code, context, arrays, arrays + 8 * 8, arrays + 8 * 4, data)
    return key[count]


@inlined
def _address(bits: int) -> int:
    return int(np.int64(bits).view(np.float64))


def _call(code: int, context: Any, arrays: Any, size: Any, strides: Any, data: int) -> None:
    loop = ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_void_p] * 5)(code)
    loop(*map(int, (context, arrays, size, strides, data)))


@intrinsic  # type: ignore[untyped-decorator]
def _call_address(_: Any, code: Any, arguments: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        kind = llvm.FunctionType(llvm.IntType(32), [llvm.IntType(64)] * len(arguments))
        function = builder.inttoptr(values[0], kind.as_pointer())
        builder.call(function, cgutils.unpack_tuple(builder, values[1]))

    return types.void(code, arguments), generate


@overload(_call)
def _compiled_call(code, context, arrays, size, strides, data):  # type: ignore[no-untyped-def]
    return lambda code, context, arrays, size, strides, data: _call_address(
        code, (context, arrays, size, strides, data)
    )
