"""Make a user's plain function fit to be called from a lean kernel."""

import linecache
import re
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np

from bellmark.base.errors import CompileError, ModelError
from bellmark.compile import jit, packing
from bellmark.compile.cache import PACKAGE, is_ours
from bellmark.compile.internals import errors, global_compiler_lock, types
from bellmark.compile.snapshot import snapshot

Function = Callable[..., Any]

RUN_UNCOMPILED = "To run it as plain Python, which is slower, pass compiled=False."
# For what users most often meet, by a pattern in Numba's message.
_HINTS = {
    r"'integers'\) for NumPyRandom": "Give both bounds, as in rng.integers(0, n).",
    r"attribute 'choice' of type NumPyRandom": "Use options[rng.integers(0, len(options))].",
    r"function clip": "For one number, use min(max(x, low), high).",
    r"getitem\(Tuple": "A tuple that is indexed by a variable must be all ints or all floats.",
    r"<class 'dict'>": "Use a NamedTuple or an array in place of a dict.",
    r"<class '(functools.partial|method)'>": "Use a plain function; it may be a closure.",
}
_PREAMBLE = "mode pipeline|Resolution failure"
MAX_NUMBERS = 256  # In a state or a result. Compile time grows quickly beyond this.


def compile_function(
    function: Function, *example_arguments: Any, role: str, remedy: str = RUN_UNCOMPILED
) -> Function:
    """Prepare a function, and the helpers that it calls, to be passed to a kernel.

    An array, a list or a mixed tuple that it returns reaches the kernel as a flat tuple of one
    type. The package's own functions are taken on trust and left as they are, so that kernels
    around them stay cached.

    Args:
        function: A plain or a jitted function.
        example_arguments: Values of the types that the kernel will pass. The function is called
            with them only if the length of its result is not otherwise known.
        role: What the function is to the user, such as "the action mask", for messages.
        remedy: What to advise if it cannot be compiled.
    """
    if not callable(function):
        raise ModelError(f"{role} must be a function, not {function!r}")
    if not jit.ENABLED:
        return lambda *arguments: _flat(function(*arguments))
    compiled = snapshot(function)
    if is_ours(compiled.py_func):
        return compiled
    result = result_type(compiled, *example_arguments, role=role, remedy=remedy)
    if _is_flat(result):
        return compiled
    example = compiled(*example_arguments)
    if not packing.is_numeric(example) or isinstance(result, types.Optional):
        raise ModelError(f"{role} must always return numbers, but returns {result}")
    check_size(example, f"the result of {role}", remedy)
    pack = packing.packer(example, f"the result of {role}", type(_flat([example])[0]))
    packed = snapshot(lambda *arguments: pack(compiled(*arguments)))
    result_type(packed, *example_arguments, role=role, remedy=remedy)
    return packed


def result_type(compiled: Any, *arguments: Any, role: str, remedy: str = RUN_UNCOMPILED) -> Any:
    """Compile a snapshot for arguments like these, and give the Numba type that it returns."""
    try:
        # Warning filters are global, so threads take turns, as they do to compile.
        with (
            global_compiler_lock,
            warnings.catch_warnings(action="ignore", category=errors.NumbaWarning),
        ):
            given = tuple(map(numba.typeof, arguments))
            return compiled.typingctx.resolve_function_type(
                numba.typeof(compiled), given, {}
            ).return_type
    except Exception as error:  # Numba refuses code with errors of many classes.
        raise CompileError(_refusal(error, compiled.py_func, role, remedy)) from None


def check_size(example: Any, what: str, remedy: str = RUN_UNCOMPILED) -> None:
    if not 0 < (size := len(packing.flatten(example))) <= MAX_NUMBERS:
        raise CompileError(
            f"{what} holds {size:,} numbers, but compiled code takes 1 to {MAX_NUMBERS}. {remedy}"
        )


def _is_flat(result: Any) -> bool:
    if isinstance(result, types.UniTuple | types.NamedUniTuple):
        result = result.dtype
    return isinstance(result, types.Number | types.Boolean | types.NoneType)


def _flat(result: Any) -> Any:
    if not isinstance(result, tuple | list | np.ndarray):
        return result
    return tuple(np.array(packing.flatten(result)).tolist())


def _refusal(error: Exception, function: Any, role: str, remedy: str) -> str:
    """Boil Numba's pages down to their first reason and the user's own line."""
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    reasons = [
        line for line in text.splitlines() if line.strip() and not re.search(_PREAMBLE, line)
    ]
    reason = (
        reasons[0].partition(" Raised from")[0].strip(" :.") if reasons else type(error).__name__
    )
    if unknown := re.match(
        r"No implementation of function Function\(<(.*?)( at 0x\w+)?>\)", reason
    ):
        reason = f"it cannot apply the {unknown[1]} to these arguments"

    places = re.findall(r'File "(.+?)", line (\d+)', text)
    places += re.findall(r"Raised from (.+) \((\d+)\)", text)
    places.append((function.__code__.co_filename, function.__code__.co_firstlineno))
    internal = PACKAGE, Path(numba.__file__).parent
    where = [
        f'  File "{name}", line {line}\n    {linecache.getline(name, int(line)).strip()}'.rstrip()
        for name, line in places
        if not any(map(Path(name).resolve().is_relative_to, internal))
    ]
    hints = [hint for pattern, hint in _HINTS.items() if re.search(pattern, text)]
    lines = f"Numba cannot compile {role}: {reason[:200]}.", *where[:1], *hints[:1], remedy
    return "\n".join(lines).strip()
