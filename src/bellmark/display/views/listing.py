"""The two ends of a table by state: a policy, a plan, values or Q values."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from bellmark.display import words
from bellmark.display.views.description import Description, TextTable
from bellmark.models.pairs import NO_PAIR, Pairs
from bellmark.models.policies.plan import AnyPlan
from bellmark.models.policies.tabular import FixedPolicy, TabularPolicy
from bellmark.models.values import ActionValues, Amounts, ByState, StateValues

MOST_COLUMNS, MOST_ACTIONS = 8, 6
GAP = "…"
AS_REWARDS = "Looked up by state, these are rewards, and so have a minus sign."


def ends(count: int, most: int) -> list[int | None]:
    """Every position, or else the first and the last few with None between them."""
    if count <= most:
        return list(range(count))
    return [*range(most // 2), None, *range(count - most // 2, count)]


def abridged(
    header: list[str], text_columns: int, count: int, most: int, row: Callable[[int], list[str]]
) -> TextTable:
    """A table of so many rows. If they are over twice the `most`, only its ends are made."""
    shown = ends(count, most if count > 2 * most else count)
    cells = [[GAP] * len(header) if at is None else row(at) for at in shown]
    return TextTable("", header, cells, text_columns)


def describe(table: ByState, rows: int) -> Description:
    pairs, size = table.pairs, words.count(len(table.pairs.states), "state")
    if isinstance(table, AnyPlan):
        title = f"A policy for {words.count(table.horizon, 'step')} and {size}"
        steps = ends(table.horizon, MOST_COLUMNS)
        header = [GAP if step is None else f"step {step:,}" for step in steps]
        policies = [None if step is None else table.at(step) for step in steps]
        return Description(title, tables=[_actions(pairs, header, policies, rows)])
    if isinstance(table, TabularPolicy):
        listed = _actions(pairs, ["action"], [table], rows)
        return Description(f"A policy for {size}", tables=[listed])
    assert isinstance(table, StateValues | ActionValues)
    noun = "Costs" if table.as_costs else "Values"
    if isinstance(table, StateValues):
        title, listed = f"{noun} for {size}", _by_state(table, rows)
    else:
        title = f"{noun} for {words.count(len(pairs), 'state-action pair')}"
        listed = (_by_action if len(pairs.actions) <= MOST_COLUMNS else _by_pair)(table, rows)
    return Description(title, tables=[listed._replace(remark=AS_REWARDS * table.as_costs)])


def chosen(policy: TabularPolicy, at: int, name: Callable[[int], str]) -> str:
    """A state's actions, the likeliest first. `name` gives a pair's."""
    if isinstance(policy, FixedPolicy):
        return "" if policy.array[at] == NO_PAIR else name(policy.array[at])
    own = policy.pairs.of(at)
    chances = policy.array[own.start : own.stop]
    taken = np.argsort(-chances, kind="stable")[: np.count_nonzero(chances)]
    names = [
        name(own[one]) + f" ({words.percent(chances[one])})" * (len(taken) > 1)
        for one in taken[:MOST_ACTIONS]
    ]
    rest = len(taken) - len(names)
    return ", ".join(names + [f"and {rest:,} more"] * (rest > 0))


def as_table(facts: Mapping[str, Any]) -> TextTable:
    cells = [[words.label(name), words.label(fact, 400)] for name, fact in facts.items()]
    return TextTable("", [], cells, 2)


def _actions(
    pairs: Pairs, header: list[str], policies: list[TabularPolicy | None], rows: int
) -> TextTable:
    def name(pair: int) -> str:
        return words.label(pairs.action_of(pair))

    def row(at: int) -> list[str]:
        cells = (GAP if each is None else chosen(each, at, name) for each in policies)
        return [words.label(pairs.states[at]), *cells]

    return abridged(["state", *header], 1 + len(header), len(pairs.states), rows, row)


def _by_state(values: StateValues, rows: int) -> TextTable:
    def row(at: int) -> list[str]:
        return [words.label(values.pairs.states[at]), _number(values, at)]

    return abridged(["state", _heading(values)], 1, len(values), rows, row)


def _by_action(q: ActionValues, rows: int) -> TextTable:
    """A column for each action, which is empty where that is not legal."""
    pairs = q.pairs

    def row(at: int) -> list[str]:
        legal = {pairs.action.item(pair): _number(q, pair) for pair in pairs.of(at)}
        cells = (legal.get(action, "") for action in range(len(pairs.actions)))
        return [words.label(pairs.states[at]), *cells]

    return abridged(["state", *map(words.label, pairs.actions)], 1, len(q), rows, row)


def _by_pair(q: ActionValues, rows: int) -> TextTable:
    def row(pair: int) -> list[str]:
        labels = q.pairs.state_of(pair), q.pairs.action_of(pair)
        return [*map(words.label, labels), _number(q, pair)]

    return abridged(["state", "action", _heading(q)], 2, len(q.pairs), rows, row)


def _heading(table: Amounts) -> str:
    return "cost" if table.as_costs else "value"


def _number(table: Amounts, at: int) -> str:
    number = table.array.item(at)
    return words.figure(-number if table.as_costs else number, 7)
