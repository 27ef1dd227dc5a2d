"""What was found of one policy on a table: a given one, or the best within budgets."""

import functools
from collections.abc import Callable, Iterator

import numpy as np

from bellmark.display import plots, words
from bellmark.display.views import listing
from bellmark.display.views.description import Description, KeyFigure, Panel, TextTable
from bellmark.evaluation.budgets import BudgetedSolution
from bellmark.evaluation.evaluating import Evaluation
from bellmark.evaluation.table_result import TableResult
from bellmark.exact.objectives.catalogue import BY_NAME
from bellmark.models.problem import as_problem
from bellmark.models.terms import word


def describe(result: Evaluation | BudgetedSolution, rows: int) -> Description:
    terms, is_best = result.terms, isinstance(result, BudgetedSolution)
    whose = "best policy within the budgets" if is_best else "given policy"

    description = outline("Solving" if is_best else "Evaluating a policy for", result)
    description.headline = f"The {whose} {promise(result, result.value, digits=7)}."
    value, doubt = words.shown(terms, result.value), result.interval.high - result.value
    description.add(words.quantity(terms), words.figure(value, 7), scope(result))
    description.proof.append(KeyFigure("error bound", words.figure(doubt, 2), "proven"))
    description.tables = policy_table(result, rows, "chosen", functools.partial(chosen, result))
    description.cautions = step_limit_caution(result)
    description.data = {"value": result.value, "error_bound": result.error_bound}
    if isinstance(result, BudgetedSolution):
        for name, cost in result.costs.items():
            price = f"one more unit would earn {words.figure(result.prices[name])}"
            description.add(f"budget {words.label(name)}", words.figure(cost), price)
    return description


def panels(result: TableResult) -> Iterator[Panel]:
    yield plots.values, "What the policy earns from each state."
    yield plots.policy, "The action that the policy is likeliest to take in each state."


def coded(result: TableResult, pair: int) -> str:
    """A pair's action. Its number stays beside the word for it, as the policy goes by that."""
    action = result.mdp.pairs.action_of(pair)
    name = word(result.terms, result.terms.action, action)
    return words.label(action if name is None else f"{action} ({name})")


def chosen(result: TableResult, at: int) -> str:
    """A state's actions, the likeliest first."""
    return listing.chosen(result.policy, at, functools.partial(coded, result))


def outline(doing: str, result: TableResult) -> Description:
    """The model, and what was asked of it."""
    description = Description.of(doing, as_problem(result.mdp))
    description.settings["criterion"] = result.criterion + ", minimised" * result.minimise
    if result.target is not None:
        description.settings["target"] = words.count(len(result.target), "state")
    if result.avoid:
        description.settings["avoid"] = words.count(len(result.avoid), "state")
    if result.horizon is not None:
        description.settings["horizon"] = f"{result.horizon:,}"
    if result.terminal_values is not None:
        description.settings["terminal values"] = "given"
    if BY_NAME[result.criterion].discounts:
        description.settings["discount"] = f"{result.mdp.discount:.12g}"
    return description


def promise(best: TableResult, value: float, digits: int = 4) -> str:
    """A value under a solution's criterion, such as "expects 10.3 drops"."""
    span = "" if best.horizon is None else f" in {words.count(best.horizon, 'step')}"
    if best.quantity == "chance":
        return f"reaches the target{span} with a chance of {words.figure(value, digits)}"
    span += " until the target" * bool(best.goal)
    return BY_NAME[best.criterion].promise.format(words.amount(best.terms, value, digits)) + span


def scope(result: TableResult) -> str:
    return "a step, in the long run" if result.criterion == "average" else "from the start"


def step_limit_caution(best: TableResult) -> list[str]:
    if (limit := best.mdp.step_limit) is None or best.horizon is not None:
        return []
    return [f"Values are for play with no step limit, though episodes are cut off at {limit:,}."]


def policy_table(
    best: TableResult, rows: int, whose: str, actions: Callable[[int], str]
) -> list[TextTable]:
    """Evenly spaced states, with the likeliest start among them."""
    if not rows:
        return []
    mdp, terms = best.mdp, best.terms
    live = np.flatnonzero(~mdp.pairs.terminal)
    start = int(np.argmax(mdp.start))
    # Sorting every label of a large model would cost more than solving it.
    candidates = {*live[:: max(1, len(live) // (50 * rows))].tolist(), start}
    in_order = sorted(sorted(candidates), key=lambda at: words.order(mdp.states[at]))
    picks = np.linspace(0, len(in_order) - 1, min(rows, len(in_order))).round().astype(int)
    picks[np.argmin(np.abs(picks - in_order.index(start)))] = in_order.index(start)
    cells = [
        [
            words.state(terms, mdp.states[at]),
            actions(at),
            words.figure(words.shown(terms, best.values.array[at]), 7),
        ]
        for at in (in_order[pick] for pick in picks)
    ]
    title = "Policy" if best.horizon is None else "Policy at the first step"
    header = [words.state_heading(terms), f"{whose} {terms.action}", words.quantity(terms)]
    remark = f"{rows:,} of {len(live):,} states." * (rows < len(live))
    return [TextTable(title, header, cells, 2, remark)]
