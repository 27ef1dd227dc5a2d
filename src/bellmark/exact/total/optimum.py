"""Run a method until its values are proven good enough."""

import math

import numpy as np

from bellmark.base.errors import ModelError
from bellmark.base.progress import Progress
from bellmark.exact import backups
from bellmark.exact.answer import Answer, Request, Snapshot
from bellmark.exact.structure.components import acyclic_order
from bellmark.exact.system import System
from bellmark.exact.total.certificate import certify
from bellmark.exact.total.methods import METHODS
from bellmark.exact.total.reduction import Reduction
from bellmark.exact.total.search import Search

NOISE = 1000  # A residual within this many roundings may never shrink again.


def optimise(system: System, request: Request) -> Answer:
    """The greatest expected total reward from each state."""
    if request.method == "auto" and (answer := _in_one_sweep(system, request)):
        return answer
    if system.discount < 1:
        return _iterate(system, request)
    reduction = Reduction(system)
    answer = _iterate(reduction.system, request)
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


def _in_one_sweep(system: System, request: Request) -> Answer | None:
    if (order := acyclic_order(system)) is None:
        return None
    values, policy = np.zeros(system.size), np.empty(system.size, np.int64)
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
            values, bound = search.estimate()
            residual, tolerance = search.residual, request.tolerance_for(values)
            if not math.isfinite(search.rounding):
                raise ModelError("the values are too large for floating point; scale the rewards")
            if residual < least:
                least, least_at = residual, iteration
            is_stalled = iteration > 1.25 * least_at + 1 and least <= NOISE * search.rounding
            is_last = is_stalled or iteration == request.max_iterations
            is_proven = bound <= tolerance
            if not is_proven and (is_last or _is_promising(search, reach, tolerance)):
                bound = min(bound, certify(system, values, search.policy, tolerance))
                reach = 2 * bound / residual if residual and bound < math.inf else 100 * reach
                is_proven = True
            if request.history:
                history.append(Snapshot(values, search.policy.copy(), residual, bound))
            if bound <= tolerance or is_last:
                break
            progress.update(None, f"{step}, residual {residual:.1e}")
    if not is_proven:  # The method had nothing more to try.
        bound = min(bound, certify(system, values, search.policy, tolerance))
    return Answer(values, search.policy, bound, ", then ".join(steps), iteration, tuple(history))


def _is_promising(search: Search, reach: float, tolerance: float) -> bool:
    """Whether a proof might succeed where discounting alone has not."""
    is_discounting_weak = search.rounding >= tolerance * (1 - search.system.discount) / 2
    return is_discounting_weak and search.residual * reach <= tolerance
