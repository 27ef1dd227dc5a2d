"""Tell the compiler which way a branch seldom goes, so that the usual way gets the registers."""

from typing import Any

from numba.extending import lower_builtin, type_callable

from bellmark.compile.internals import cgutils, llvm, types


def rarely(condition: Any) -> Any:
    """The condition itself. Only compiled code gains anything."""
    return condition


type_callable(rarely)(lambda context: lambda condition: types.boolean)


@lower_builtin(rarely, types.Boolean)  # type: ignore[untyped-decorator]
def _expect_false(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    bit = llvm.IntType(1)
    kind = llvm.FunctionType(bit, [bit, bit])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.expect.i1")
    return builder.call(function, [values[0], bit(0)])
