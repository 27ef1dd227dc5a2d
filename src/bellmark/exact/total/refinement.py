"""Tighter proofs, for episodes so long that the rounding of each step adds up to too much."""

from contextlib import suppress

import numpy as np

from bellmark.base.arrays import Floats, Indices
from bellmark.exact import backups
from bellmark.exact.answer import Answer, Bounds, EndlessError, Request, is_within, largest
from bellmark.exact.linear.elimination import eliminate
from bellmark.exact.linear.solver import SparseSolver
from bellmark.exact.structure.graph import Graph
from bellmark.exact.structure.quotient import Quotient
from bellmark.exact.system import EPSILON, TINY, System
from bellmark.exact.total.certificate import certify
from bellmark.exact.total.iteration import iterate
from bellmark.exact.total.reduction import Reduction

PLATEAUS = 1e-11, 1e-13, 3e-10  # Shares of their size within which values may count as level.
MOST_CORRECTIONS = 300
BUDGETS = 1e3, 1e4, 1e5, 4e5  # Multiplications whose roundings still add up to under 1e-9.


def in_full(system: System, answer: Answer, enough: Bounds) -> Answer:
    """The usual proof, carried through however wide it comes out."""
    if largest(answer.error_bound) <= largest(enough):
        return answer
    bound = certify(system, answer.values, answer.policy, enough)
    return answer._replace(error_bound=np.minimum(answer.error_bound, bound))


def corrected(system: System, answer: Answer, enough: Bounds, solver: SparseSolver) -> Answer:
    """Iterative refinement: solve for what the values lack, and prove that.

    Paying each pair its advantage leaves the best policies as they are (Ng, Harada and Russell,
    1999). The correction is tiny, and so is its rounding.
    """
    shaped = system.paying(*backups.advantages(system, answer.values))
    # With choices, the proof itself needs the ties to be broken as finely as they can be.
    least = np.broadcast_to(enough, system.size).min(where=answer.stakes > 0, initial=np.inf)
    request = Request(
        tolerance=least / 2 if system.is_chain else 0.0, max_iterations=MOST_CORRECTIONS
    )
    correction = iterate(shaped, request, answer.policy, solver)
    values = answer.values + correction.values
    bound = correction.error_bound + EPSILON * np.abs(values)
    if system.is_chain:  # Each state may then keep whichever value is known better.
        values = np.where(bound < answer.error_bound, values, answer.values)
        return answer._replace(values=values, error_bound=np.fmin(bound, answer.error_bound))
    # Ties broken this finely can lead to a policy that all but never ends, and to any values.
    if not (np.isfinite(bound).all() and is_within(bound, np.maximum(answer.error_bound, enough))):
        return answer
    stakes = backups.stakes(system, correction.policy, values)
    return answer._replace(
        values=values, policy=correction.policy, error_bound=bound, stakes=stakes
    )


def by_elimination(system: System, answer: Answer, enough: Bounds) -> Answer:
    """A proof for a small chain with rewards of one sign, however long its episodes are.

    Its values are ratios of sums of products that take one entry from each row. Elimination never
    subtracts, so each rounding moves them by twice its own share at most (O'Cinneide, 1993).
    """
    if (
        system.discount < 1
        or len(system.reward_error)
        or not (system.is_chain and system.has_one_sign())
    ):
        return answer
    least = np.minimum.reduceat(system.probability, system.first_outcome[:-1]).prod()
    if least * np.abs(system.reward).min(where=system.reward != 0, initial=1) < TINY:
        return answer  # A product could underflow.
    for budget in BUDGETS:
        if (values := eliminate(system, budget)) is not None:
            share = 8 * EPSILON * (budget + len(system.next_state)) + system.precision()
            if is_within(bound := share * np.abs(values), np.maximum(answer.error_bound, enough)):
                return answer._replace(values=values, error_bound=bound)
            break
    return answer


def with_plateaus_merged(system: System, answer: Answer, enough: Bounds) -> Answer:
    """A second proof, for when tied policies could wander for ages among states of one value.

    Merging states can only help a policy, so the merged optimum is above the true one; and a
    merged plateau leaves nowhere to wander. The policy's own chain gives the bound below.
    """
    if system.discount < 1 or system.is_chain:
        return answer
    values, chain = answer.values, system.following(answer.policy)
    below = certify(chain, values, chain.first_choices, enough)
    graph, none, bound = Graph(system), np.zeros(len(system.reward), np.bool_), answer.error_bound
    for share in PLATEAUS:
        if is_within(bound, np.maximum(below, enough)):
            break
        level = np.sign(values) * np.rint(np.log(np.abs(values) / TINY + 1) / share)
        label = _plateaus(system, np.where(system.live, level, 0.5))
        quotient = Quotient(graph, none, label, ~none, stops=none)
        with suppress(EndlessError):
            reduction = Reduction(quotient.merged(system))
            above = reduction.restored(iterate(reduction.system, Request(tolerance=0.0)))
            excess = (above.values + above.error_bound)[label] - values + EPSILON * np.abs(values)
            bound = np.minimum(bound, np.maximum(below, excess) * (1 + EPSILON))
    return answer._replace(error_bound=bound)


def _plateaus(system: System, level: Floats) -> Indices:
    """A label for each connected stretch of one level."""
    from scipy.sparse import coo_array, csgraph

    source, target = system.owners().repeat(system.row_lengths), system.unshared().next_state
    is_flat = level[source] == level[target]
    moves = coo_array((is_flat[is_flat], (source[is_flat], target[is_flat])), (system.size,) * 2)
    return csgraph.connected_components(moves, directed=False)[1].astype(np.uint32)
