"""Arithmetic on whole vectors."""

import numpy as np

from bellmark.base.arrays import Floats
from bellmark.compile.jit import lean_kernel, summing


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


@lean_kernel
def norm(vector: Floats) -> float:
    return np.sqrt(dot(vector, vector))
