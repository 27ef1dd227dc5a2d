"""Every name that the package takes from Numba's internals, which may change in any release."""

from llvmlite import ir as llvm
from llvmlite.binding import ffi
from numba.core import caching, cgutils, errors, event, ir, ir_utils, serialize, types
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_lock import global_compiler_lock
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.lowering import Lower
from numba.core.registry import cpu_target
from numba.core.typed_passes import NativeLowering, NopythonTypeInference
from numba.core.typing.templates import infer_getattr, make_overload_method_template
from numba.core.untyped_passes import MakeFunctionToJitFunction

__all__ = [
    "CompilerBase",
    "DefaultPassBuilder",
    "FunctionPass",
    "Lower",
    "MakeFunctionToJitFunction",
    "NativeLowering",
    "NopythonTypeInference",
    "caching",
    "cgutils",
    "cpu_target",
    "errors",
    "event",
    "ffi",
    "global_compiler_lock",
    "infer_getattr",
    "ir",
    "ir_utils",
    "llvm",
    "make_overload_method_template",
    "register_pass",
    "serialize",
    "types",
]
