"""What was found by solving."""

import functools
from collections.abc import Iterator
from typing import TYPE_CHECKING, cast

import numpy as np

from bellmark.display import plots, words
from bellmark.display.views.description import Description, KeyFigure, Panel
from bellmark.display.views.policy import (
    chosen,
    coded,
    outline,
    policy_table,
    promise,
    scope,
    step_limit_caution,
)
from bellmark.evaluation.solution import SoftSolution, Solution

if TYPE_CHECKING:
    from bellmark.estimation.model import Estimate

JSON_KEYS = "value", "error_bound", "converged", "method", "iterations", "criterion", "horizon"


def describe(best: Solution, rows: int) -> Description:
    mdp, terms, description = best.mdp, best.terms, outline("Solving", best)
    which = "minimising" if best.minimise else "best"
    description.headline = f"The {which} policy {promise(best, best.value, digits=7)}."
    value = words.figure(words.shown(terms, best.value), 7)
    description.add(f"optimal {words.quantity(terms)}", value, scope(best))
    bound = words.figure(best.error_bound, 2)
    description.proof.append(KeyFigure("error bound", bound, "proven, for every state"))
    description.proof.append(KeyFigure("iterations", f"{best.iterations:,}", best.method))
    description.tables = policy_table(best, rows, "best", functools.partial(_best_actions, best))
    if isinstance(best, SoftSolution):
        expects = promise(best, best.value, digits=7)
        description.headline = f"With the bonus for choosing at random, the policy {expects}."
        description.tables = policy_table(best, rows, "logit", functools.partial(chosen, best))
        description.settings["temperature"] = f"{best.temperature:.12g}"
    description.settings["tolerance"] = f"{best.tolerance:.2g}"
    description.data = {name: getattr(best, name) for name in JSON_KEYS}
    description.data |= {"discount": mdp.discount, "states": len(mdp.states)}
    description.data |= {"minimise": best.minimise} if best.goal else {}
    if best.values.as_costs:
        description.data["cost"] = 0 - best.value
    if not best.converged:
        doubt = f"Not converged: the values may be off by up to {best.error_bound:.2g}."
        description.cautions.append(doubt)
    description.cautions += step_limit_caution(best)
    if mdp.is_estimated:
        _add_evidence(description, best)
    return description


def panels(best: Solution) -> Iterator[Panel]:
    if best.criterion != "average" or not np.allclose(best.values.array, best.value):
        yield plots.values, "From each state, under the best policy."
    yield plots.policy, "What to do in each state."
    if len(best.history) > 1:
        yield plots.convergence, "How quickly the values settled."


def _add_evidence(description: Description, best: Solution) -> None:
    """An estimated model's optimum is only as good as its data."""
    estimate = cast("Estimate", best.mdp)
    seen, terms = estimate.coverage, best.terms
    description.headline = (
        f"Judging by {words.count(seen.steps, 'step')}, t{description.headline[1:]}"
    )
    description.proof[0] = description.proof[0]._replace(remark="of solving the estimated model")
    description.cautions.append(
        f"The model is estimated: {words.percent(seen.share)} of state-action pairs were tried, "
        f"{seen.rare_pairs:,} of them rarely, and "
        f"{len(seen.unseen_states):,} of the states reached were never left."
    )
    if best.quantity == "discounted return" and best.horizon is None and best.goal is None:
        truth = estimate.interval(best.policy)
        ends = sorted(words.shown(terms, end) for end in (truth.low, truth.high))
        span = " to ".join(map(words.figure, ends))
        description.figures.insert(
            1, KeyFigure(f"true {words.quantity(terms)}", span, "95% interval")
        )
        description.data["interval"] = [truth.low, truth.high]


def _best_actions(best: Solution, at: int) -> str:
    pairs = best.mdp.pairs
    return words.listing(coded(best, pair) for pair in pairs.of(at) if best.optimal_pairs[pair])
