"""The greatest expected total reward from each state."""

from contextlib import suppress

import numpy as np

from bellmark.exact import backups
from bellmark.exact.answer import Answer, EndlessError, Request, Snapshot
from bellmark.exact.structure.components import acyclic_order, crossings
from bellmark.exact.structure.graph import Graph
from bellmark.exact.structure.merging import Merger
from bellmark.exact.system import EPSILON, System, magnitude
from bellmark.exact.total.certificate import certify
from bellmark.exact.total.iteration import iterate
from bellmark.exact.total.reduction import Reduction
from bellmark.models.policy import NO_PAIR

PLATEAUS = 1e-11, 1e-13, 3e-10  # Shares of the values' size within which they may count as level.


def optimise(system: System, request: Request) -> Answer:
    if request.method == "auto" and (answer := _in_one_sweep(system, request)):
        return answer
    if system.discount < 1:
        return _with_progress(system, iterate(system, request))
    reduction = Reduction(system)
    answer = iterate(reduction.system, request)
    enough = max(request.tolerance_for(answer.values), Request().tolerance_for(answer.values))
    if answer.error_bound > enough and answer.iterations < request.max_iterations:
        answer = answer._replace(error_bound=_bound_on_plateaus(reduction.system, answer, enough))
    return reduction.restored(answer)


def _with_progress(system: System, answer: Answer) -> Answer:
    """Where nothing is at stake any more, make for an end. Elsewhere discounting sees to that."""
    if answer.values.all() or (live := system.live).all() or answer.values[live].all():
        return answer
    graph, is_nil = Graph(system), answer.values == 0
    free = is_nil[graph.owner] & (system.reward == 0) & ~crossings(system, is_nil.astype(np.uint32))
    walk = graph.heading_for(~live, free)
    return answer._replace(policy=np.where(walk == NO_PAIR, answer.policy, walk))


def _bound_on_plateaus(system: System, answer: Answer, enough: float) -> float:
    """A second proof, for when tied policies could wander for ages among states of one value.

    Merging states can only help a policy, so the merged optimum is above the true one; and a
    merged plateau leaves nowhere to wander. The policy's own chain gives the bound below.
    """
    values, chain = answer.values, system.following(answer.policy)
    below = certify(chain, values, chain.best_pairs(chain.reward), 0.0)
    graph, none, bound = Graph(system), np.zeros(len(system.reward), np.bool_), answer.error_bound
    for share in PLATEAUS:
        level = np.floor((values.max() - values) / (share * magnitude(values) or 1))
        _, label = np.unique(np.where(system.live, level, -1), return_inverse=True)
        merger = Merger(graph, none, label.astype(np.uint32), ~none, stops=none)
        with suppress(EndlessError):
            reduction = Reduction(merger.merged(system))
            above = reduction.restored(iterate(reduction.system, Request(tolerance=0.0)))
            excess = (above.values[label] - values).max() + above.error_bound
            bound = min(bound, max(below, excess) * (1 + EPSILON))
        if bound <= enough:
            break
    return bound


def _in_one_sweep(system: System, request: Request) -> Answer | None:
    if (order := acyclic_order(system)) is None:
        return None
    values, policy = np.zeros(system.size), np.full(system.size, NO_PAIR)
    backups.sweep(system, order, values, values, policy)
    if not np.isfinite(values).all():
        return None
    bound = certify(system, values, policy, request.tolerance_for(values), order)
    history = (Snapshot(values, policy, 0.0, bound),) if request.history else ()
    return Answer(values, policy, bound, "one sweep in acyclic order", 1, history)
