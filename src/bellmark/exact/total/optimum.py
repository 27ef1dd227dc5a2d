"""Run a method until its values are proven good enough."""

import math
from contextlib import suppress

import numpy as np

from bellmark.base.errors import ModelError
from bellmark.base.progress import Progress
from bellmark.exact import backups
from bellmark.exact.answer import Answer, EndlessError, Request, Snapshot
from bellmark.exact.structure.components import acyclic_order, crossings
from bellmark.exact.structure.graph import Graph
from bellmark.exact.structure.merging import Merger
from bellmark.exact.system import EPSILON, System, magnitude
from bellmark.exact.total.certificate import certify
from bellmark.exact.total.methods import METHODS
from bellmark.exact.total.reduction import Reduction
from bellmark.exact.total.search import Search
from bellmark.models.policy import NO_PAIR

PLATEAUS = 1e-11, 1e-13, 3e-10  # Shares of the values' size within which they may count as level.
NOISE = 1000  # A residual within this many roundings may never shrink again.


def optimise(system: System, request: Request) -> Answer:
    """The greatest expected total reward from each state."""
    if request.method == "auto" and (answer := _in_one_sweep(system, request)):
        return answer
    if system.discount < 1:
        return _with_progress(system, _iterate(system, request))
    reduction = Reduction(system)
    answer = _iterate(reduction.system, request)
    is_wanting = answer.error_bound > max(
        request.tolerance_for(answer.values), Request().tolerance_for(answer.values)
    )
    if is_wanting and request.levels_plateaus and answer.iterations < request.max_iterations:
        bound = _bound_on_plateaus(reduction.system, answer)
        answer = answer._replace(error_bound=min(bound, answer.error_bound))
    values = reduction.values(answer.values)
    return answer._replace(
        values=values,
        policy=reduction.policy(answer.policy),
        error_bound=reduction.error_bound(values, answer.error_bound),
        history=tuple(
            past._replace(
                values=reduction.values(past.values), policy=reduction.policy(past.policy)
            )
            for past in answer.history
        ),
    )


def _with_progress(system: System, answer: Answer) -> Answer:
    """Where nothing is at stake any more, make for an end. Elsewhere discounting sees to that."""
    if answer.values.all() or (live := system.live).all() or answer.values[live].all():
        return answer
    graph, is_nil = Graph(system), answer.values == 0
    free = is_nil[graph.owner] & (system.reward == 0) & ~crossings(system, is_nil.astype(np.uint32))
    walk = graph.heading_for(~live, free)
    return answer._replace(policy=np.where(walk == NO_PAIR, answer.policy, walk))


def _bound_on_plateaus(system: System, answer: Answer) -> float:
    """A second proof, for when tied policies could wander for ages among states of one value.

    Merging states can only help a policy, so the merged optimum is above the true one; and a
    merged plateau leaves nowhere to wander. The policy's own chain gives the bound below.
    """
    values, chain = answer.values, system.following(answer.policy)
    below = certify(chain, values, chain.best_pairs(chain.reward), 0.0)
    graph, none, bound = Graph(system), np.zeros(len(system.reward), np.bool_), math.inf
    for share in PLATEAUS:
        level = np.floor((values.max() - values) / (share * magnitude(values) or 1))
        label = np.unique(np.where(system.live, level, -1), return_inverse=True)[1].astype(
            np.uint32
        )
        merged = Merger(graph, none, label, ~none, stops=none).merged(system)
        with suppress(EndlessError):
            above = optimise(merged, Request(tolerance=0.0, levels_plateaus=False))
            excess = (above.values[label] - values).max() + above.error_bound
            bound = min(bound, max(below, excess) * (1 + EPSILON))
        if bound <= Request().tolerance_for(values):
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


def _iterate(system: System, request: Request) -> Answer:
    search = Search(system)
    steps: dict[str, None] = {}
    history: list[Snapshot] = []
    least, least_at = math.inf, 0
    reach = 10.0  # A guess at how many residuals make an error, to say when a proof is worth a try.
    with Progress("Solving") as progress:
        for iteration, step in enumerate(METHODS[request.method](search), 1):
            steps[step] = None
            search.improve()
            (values, bound), policy = search.estimate(), search.policy.copy()
            residual, tolerance = search.residual, request.tolerance_for(values)
            search.aim = 1.8 * tolerance * (1 - system.discount)
            if not math.isfinite(search.rounding):
                raise ModelError("the values are too large for floating point; scale the rewards")
            if residual < least:
                least, least_at = residual, iteration
            is_stalled = iteration > 1.25 * least_at + 1 and least <= NOISE * search.rounding
            is_last = is_stalled or iteration == request.max_iterations
            if bound > tolerance and (is_last or _is_promising(search, reach, tolerance)):
                bound = min(bound, certify(system, values, policy, tolerance))
                reach = 2 * bound / residual if residual and bound < math.inf else 100 * reach
            if request.history:
                history.append(Snapshot(values, policy, residual, bound))
            if bound <= tolerance or is_last:
                break
            progress.update(None, f"{step}, residual {residual:.1e}")
        else:  # The method has nothing more to try, and leaves the last policy that it trusts.
            if (last := certify(system, values, search.policy, tolerance)) <= bound:
                policy, bound = search.policy, last
    return Answer(values, policy, bound, ", then ".join(steps), iteration, tuple(history))


def _is_promising(search: Search, reach: float, tolerance: float) -> bool:
    """Whether a proof might succeed where discounting alone has not."""
    is_discounting_weak = search.rounding >= tolerance * (1 - search.system.discount) / 2
    return is_discounting_weak and search.residual * reach <= tolerance
