"""Spare a user's function the atomic reference counts on what its caller holds."""

from typing import Any, TypeVar

from numba.extending import intrinsic, overload

from bellmark.compile.internals import cgutils

V = TypeVar("V")


def borrowed(value: V) -> V:
    """The same array or Generator. Compiled, it has no owner, so it must not reach Python."""
    return value


@intrinsic  # type: ignore[untyped-decorator]
def _disowned(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        fields = cgutils.create_struct_proxy(value)(context, builder, value=arguments[0])
        fields.meminfo = cgutils.get_null_value(fields.meminfo.type)
        return fields._getvalue()

    return value(value), generate


overload(borrowed, strict=False, jit_options={"forceinline": True, "_nrt": True})(
    lambda value: lambda value: _disowned(value)
)
