"""The greatest expected total reward from each state."""

from functools import partial
from typing import Literal

import numpy as np

from bellmark.base.arrays import Counts
from bellmark.exact import backups
from bellmark.exact.answer import Answer, Bounds, Request, Snapshot, is_within
from bellmark.exact.linear.solver import SparseSolver
from bellmark.exact.structure.components import acyclic_order, crossings
from bellmark.exact.structure.graph import Graph
from bellmark.exact.structure.sharing import with_shared_rows
from bellmark.exact.system import System
from bellmark.exact.total.certificate import Hints, certify
from bellmark.exact.total.iteration import iterate
from bellmark.exact.total.reduction import Reduction
from bellmark.exact.total.refinement import by_elimination, corrected, in_full, with_plateaus_merged
from bellmark.models.pairs import NO_PAIR

ONE_SWEEP = "one sweep in acyclic order"
# Whether an undiscounted policy may go on for ever, is not allowed to, or is known not to.
Ending = Literal["optional", "required", "certain"]


def optimise(
    system: System, request: Request, ending: Ending = "optional", policy: Counts | None = None
) -> Answer:
    must_end = ending == "required"
    if request.method == "auto" and (answer := _in_one_sweep(system, request, must_end)):
        return answer
    if system.discount < 1:
        system = with_shared_rows(system)
        return _with_progress(system, _proven(system, request, policy))
    if ending == "certain":
        return _proven(system, request)
    reduction = Reduction(system, must_end=must_end)
    return reduction.restored(_proven(reduction.system, request))


def _proven(system: System, request: Request, policy: Counts | None = None) -> Answer:
    """Iterate, and work on the proof if rounding has left it too wide."""
    solver = SparseSolver(system)
    answer = iterate(system, request._replace(can_refine=True), policy, solver)
    if not len(answer.stakes):
        return answer
    enough, is_capped = _enough(request, answer), answer.iterations == request.max_iterations
    refinements = partial(corrected, solver=solver), with_plateaus_merged, by_elimination
    for refine in (*(() if is_capped else refinements), in_full):
        if not is_within(answer.error_bound, enough):
            answer = refine(system, answer, enough)
    return answer


def _enough(request: Request, answer: Answer) -> Bounds:
    """A tolerance of 0 asks for all that iteration can do, and no more than usual of the proof."""
    return request.tolerance or request._replace(tolerance=None).tolerance_for(answer.stakes)


def _with_progress(system: System, answer: Answer) -> Answer:
    """Where nothing is at stake any more, make for an end. Elsewhere discounting sees to that."""
    if answer.values.all() or (live := system.live).all() or answer.values[live].all():
        return answer
    graph, is_nil = Graph(system), answer.values == 0
    free = is_nil[graph.owner] & (system.reward == 0) & ~crossings(system, is_nil.astype(np.uint32))
    walk = graph.heading_for(~live, free)
    return answer._replace(policy=np.where(walk == NO_PAIR, answer.policy, walk))


def _in_one_sweep(system: System, request: Request, must_end: bool) -> Answer | None:
    if (order := acyclic_order(system)) is None:
        return None
    values, policy = np.zeros(system.size), np.full(system.size, NO_PAIR)
    backups.sweep(system, order, values, values, policy)
    if not np.isfinite(values).all():
        return None
    if must_end and not Graph(system).moves[policy[policy != NO_PAIR]].all():
        return None
    stakes = backups.stakes(system, policy, values)
    answer = Answer(values, policy, np.inf, ONE_SWEEP, stakes=stakes)
    enough = _enough(request, answer)
    answer = answer._replace(error_bound=certify(system, values, policy, enough, Hints(order)))
    if not is_within(answer.error_bound, enough):
        return None
    history = (Snapshot(values, policy, 0.0, answer.error_bound),) * request.history
    return answer._replace(history=history)
