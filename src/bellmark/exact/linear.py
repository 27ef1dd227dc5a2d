"""A chain's values, where elimination within a small budget is not to be had."""

from typing import Any

import numpy as np

from bellmark.base.arrays import Floats
from bellmark.exact import backups
from bellmark.exact.elimination import MOST_WORK, eliminate
from bellmark.exact.system import EPSILON, TINY, System, magnitude

RESTARTS, STEPS = 12, 60
ILL_CONDITIONED = 1e-10  # The share by which refining may change values that can be trusted.


class SparseSolver:
    """Uses a Krylov method, which suits chains that mix well, and sparse LU once that fails.

    The two cover each other: it is local moves that mix slowly, and those fill in little.
    """

    def __init__(self) -> None:
        self.is_used = self.factorises = False

    def __str__(self) -> str:
        return "sparse LU" if self.factorises else "BiCGSTAB" if self.is_used else "elimination"

    def solve(self, chain: System, guess: Floats) -> Floats:
        """The values of a chain that is discounted, or sure to end."""
        self.is_used = True
        if not self.factorises and (values := _iterate(chain, guess)) is not None:
            return values
        self.factorises = True
        return _factorise(chain)


def _factorise(chain: System) -> Floats:
    from scipy.sparse import csr_array, eye_array, linalg

    moves, rewards = chain.matrix(), chain.by_state(chain.reward)
    rows = moves.data, moves.indices, moves.indptr[chain.first_pair]
    equations = eye_array(chain.size) - chain.discount * csr_array(rows, (chain.size,) * 2)
    # The diagonal dominates, so no pivoting is needed. A nudge keeps rounding from cancelling it.
    nudged = (equations + EPSILON * eye_array(chain.size)).tocsc()
    factors = linalg.splu(nudged, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})
    values = factors.solve(rewards)
    refinement = factors.solve(rewards - equations @ values)
    if np.any(np.abs(refinement) > ILL_CONDITIONED * factors.solve(np.abs(rewards)) + TINY):
        exact = eliminate(chain, MOST_WORK)  # Slower, but it never subtracts.
        return values + refinement if exact is None else exact
    return values + refinement


def _iterate(chain: System, values: Floats) -> Floats | None:
    """Restart BiCGSTAB until only rounding is left, unless it makes too little headway.

    Each restart leaves out the states that are right to their own rounding, which would
    otherwise drown the residuals of states with smaller values.
    """
    equations, rewards, before = _Equations(chain), chain.by_state(chain.reward), np.inf
    precision = chain.precision()
    for _ in range(RESTARTS):
        residual = rewards - equations.times(values)
        rounding = precision * backups.stakes(chain, equations.own_pair, values) + TINY
        is_open = ~(np.abs(residual) <= rounding)
        size = magnitude(residual := residual * is_open)
        if size == 0 or not size < before / 10:
            break
        enough = rounding[is_open].min() / size / 2
        values, before = values + size * _bicgstab(equations, residual / size, enough), size
    return values if np.all(np.abs(residual) <= 100 * rounding) else None


class _Equations:
    """The matrix I - discount P."""

    def __init__(self, chain: System) -> None:
        self._chain = chain.paying(np.zeros(len(chain.reward)))
        self.own_pair = chain.best_pairs(chain.reward)

    def times(self, vector: Floats) -> Floats:
        onward = np.empty(len(vector))
        backups.follow(self._chain, self.own_pair, vector, onward, 0, len(vector))
        return np.subtract(vector, onward, out=onward)


def _bicgstab(equations: _Equations, residual: Floats, enough: float) -> Floats:
    """Van der Vorst's method. SciPy's calls threaded BLAS, which crawls when cores are busy."""

    def dot(one: Floats, other: Floats) -> Any:
        return np.einsum("i,i", one, other)

    shadow = np.random.default_rng(0).random(len(residual))  # Sparse rewards would break it down.
    solution, direction, overlap = np.zeros(len(residual)), residual, dot(shadow, residual)
    for _ in range(STEPS):
        image = equations.times(direction)
        stride = overlap / dot(shadow, image)
        halfway = residual - stride * image
        turned = equations.times(halfway)
        damping = dot(turned, halfway) / dot(turned, turned) if halfway.any() else 0.0
        solution += stride * direction + damping * halfway
        residual = halfway - damping * turned
        if not magnitude(residual) > max(enough / 2, 1e-13):
            break
        overlap, before = dot(shadow, residual), overlap
        direction = residual + overlap / before * stride / damping * (direction - damping * image)
    return solution
