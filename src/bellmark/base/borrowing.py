"""Spare a user's function the atomic reference counts on a Generator that its caller holds."""

from typing import Any

import numpy as np
from numba.core import cgutils
from numba.extending import intrinsic, overload


def borrowed(rng: np.random.Generator) -> np.random.Generator:
    """The same Generator. In compiled code it has no owner, so it must not reach Python."""
    return rng


@intrinsic  # type: ignore[untyped-decorator]
def _disowned(_: Any, rng: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        fields = cgutils.create_struct_proxy(rng)(context, builder, value=arguments[0])
        fields.meminfo = cgutils.get_null_value(fields.meminfo.type)
        return fields._getvalue()

    return rng(rng), generate


overload(borrowed, strict=False, jit_options={"forceinline": True})(
    lambda rng: lambda rng: _disowned(rng)
)
