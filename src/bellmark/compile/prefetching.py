"""Ask for a place in memory some time before it is read."""

from typing import Any

from numba.extending import intrinsic, overload

from bellmark.compile.internals import cgutils, llvm, types


def prefetch(array: Any, at: int) -> None:
    """Only compiled code gains anything."""


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(_: Any, array: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        data, whole = context.make_array(array)(context, builder, values[0]).data, llvm.IntType(32)
        kind = llvm.FunctionType(llvm.VoidType(), [data.type, whole, whole, whole])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.gep(data, values[1:]), whole(0), whole(3), whole(1)])

    return types.void(array, at), generate


@overload(prefetch, jit_options={"forceinline": True})
def _compiled_prefetch(array, at):  # type: ignore[no-untyped-def]
    return lambda array, at: _prefetch(array, at)
