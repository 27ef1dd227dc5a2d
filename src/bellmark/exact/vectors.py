"""Arithmetic on whole vectors, for kernels."""

from bellmark.base.arrays import Floats
from bellmark.compile.jit import summing


@summing
def dot(one: Floats, other: Floats) -> float:
    total = 0.0
    for at in range(len(one)):
        total += one[at] * other[at]
    return total


@summing
def add_multiple(target: Floats, times: float, source: Floats) -> None:
    for at in range(len(target)):
        target[at] += times * source[at]
