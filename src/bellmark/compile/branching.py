"""Tell the compiler which way a branch seldom goes, so that the usual way gets the registers."""

from typing import Any

from numba.extending import intrinsic, overload

from bellmark.compile.internals import cgutils, llvm, types


def rarely(condition: Any) -> Any:
    """The condition itself. Only compiled code gains anything."""
    return condition


@intrinsic  # type: ignore[untyped-decorator]
def _expect_false(_: Any, condition: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bit = llvm.IntType(1)
        kind = llvm.FunctionType(bit, [bit, bit])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.expect.i1")
        return builder.call(function, [values[0], bit(0)])

    return types.boolean(types.boolean), generate


@overload(rarely, inline="always")
def _compiled_rarely(condition):  # type: ignore[no-untyped-def]
    return lambda condition: _expect_false(condition)
