"""A page for the person who decides: what to do, what else would cost, and what to expect."""

import functools
import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from bellmark.base.errors import ModelError
from bellmark.base.interval import Interval
from bellmark.display import plots, words
from bellmark.display.outlook import Alternative, alternatives, spread_of, time_spent
from bellmark.display.plots.outlook import losses
from bellmark.display.views.description import Description, KeyFigure, Section, TextTable
from bellmark.evaluation.solution import Solution
from bellmark.evaluation.table_result import TableResult
from bellmark.exact.system import first_best
from bellmark.models.terms import Terms

FEW_CHOICES, MOST_ROWS = 4, 8
LEVELS = {"worst 1 in 100": 0.01, "worst 1 in 20": 0.05, "median": 0.5, "best 1 in 20": 0.95}


def add_outlook(description: Description, result: TableResult) -> None:
    """Where the policy spends its time, and how its outcomes are spread."""
    with _unless_out_of_reach(description):
        description.sections.append(_time(result))
    if result.quantity != "chance":
        with _unless_out_of_reach(description):
            _add_spread(description, result)


def add_decision(description: Description, best: Solution) -> None:
    """Lead with the best action, and go on to what each alternative would lose."""
    choices = np.flatnonzero(np.diff(best._run.system.first_pair) > 1).tolist()
    if choices:
        with _unless_out_of_reach(description):
            _add_decision(description, best, choices, alternatives(best, MOST_ROWS))


def _add_decision(
    description: Description, best: Solution, choices: list[int], others: list[Alternative]
) -> None:
    pairs, terms, nearest = best.mdp.pairs, best.terms, others[0]
    chosen = first_best(pairs.first, best.policy.chances)
    which = "likeliest" if best.quantity == "soft value" else "best"
    noun = f"{which} {'first ' * bool(best.horizon)}{terms.action}"

    def action(pair: int) -> str:
        return words.action(terms, pairs.action_of(pair))

    def where(at: int) -> str:
        return f"at {words.state_in_full(terms, pairs.states[at])}"

    named = choices if len(choices) <= FEW_CHOICES else [nearest.state]
    rules = words.joined(f"{action(chosen[at])} {where(at)}" for at in named)
    description.decision = f"The {noun} is {rules}."
    description.figures.insert(0, KeyFigure(noun, action(nearest.best), where(nearest.state)))
    is_amount = isinstance(pairs.actions[0], int | float) and terms.action not in terms.names
    runner_up = f"{terms.action} " * is_amount + f"{action(nearest.pair)}, taken once there"
    description.add("the next best loses", words.figure(nearest.loss), runner_up)

    rows = [
        [words.state(terms, pairs.states[at]), action(own), action(other), words.figure(loss)]
        for at, own, other, loss in others
    ]
    table = TextTable("", [words.state_heading(terms), which, "alternative", "loses"], rows, 3)
    draw = (
        plots.q
        if is_amount and len(pairs.of(nearest.state)) > 5
        else functools.partial(losses, others)
    )
    panel = draw, "If it is taken once, with best play from then on."
    description.sections.append(Section("What each alternative would lose", [panel], [table]))


def _time(result: TableResult) -> Section:
    time, terms, states = time_spent(result), result.terms, result.mdp.states
    busiest = np.argsort(-time.amounts, kind="stable")[:MOST_ROWS]
    amounts = time.amounts * (100 if time.is_share else 1)
    rows = [
        [words.state(terms, states[at]), words.figure(amounts[at], 3)]
        for at in busiest[amounts[busiest] > 0].tolist()
    ]
    count = int(np.count_nonzero(amounts))
    remark = f"The busiest {len(rows)} of {count:,} states that are visited." * (len(rows) < count)
    table = TextTable("", [words.state_heading(terms), time.name], rows, 1, remark)
    length = f"A run takes {words.figure(amounts.sum())} steps on average."
    caption = "From the start, and not discounted." if time.is_share else length
    return Section("Where the process spends its time", [(plots.shares, caption)], [table])


def _add_spread(description: Description, result: TableResult) -> None:
    (found, _, std, noun), terms = spread_of(result), result.terms
    if std == 0:
        description.add("spread", "none", f"every {noun} comes to the same")
        return
    name = words.quantity(terms, "return" if noun == "run" else "reward")
    rows = [_row(title, found.quantile(level), terms) for title, level in LEVELS.items()]
    rows.insert(2, _row("mean of the worst 1 in 20", found.tail_mean(0.05, std), terms))
    description.add(f"in a bad {noun}", rows[1][1], "1 in 20 is as bad as this, or worse")
    rows.append(["standard deviation", words.figure(std, 5), "exact"])
    sure = "Margins hold with 95% confidence." if found.samples else "Margins are proven."
    table = TextTable("", ["outcome", name, "margin"], rows, 1, f"Found by {found.method}. {sure}")
    is_discounted = noun == "run" and result.mdp.discount < 1
    caption = (
        "In the long run." if noun == "step" else f"From the start{', discounted' * is_discounted}."
    )
    description.sections.append(
        Section("The spread of outcomes", [(plots.spread, caption)], [table])
    )


def _row(title: str, found: Interval, terms: Terms) -> list[str]:
    margin = max(found.high - found.value, found.value - found.low)
    is_exact = math.isinf(found.value) or margin <= 5e-6 * abs(found.value)
    value = words.figure(words.shown(terms, found.value), 5)
    return [title, value, "exact" if is_exact else f"±{words.figure(margin, 2)}"]


@contextmanager
def _unless_out_of_reach(description: Description) -> Iterator[None]:
    try:
        yield
    except ModelError as error:
        if (caution := words.sentence(str(error))) not in description.cautions:
            description.cautions.append(caution)
