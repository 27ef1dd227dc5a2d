"""Read a policy from a table with one row for each state."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from bellmark.base.arrays import Flags, Floats
from bellmark.base.errors import ModelError
from bellmark.formats.reading import meanings, wide
from bellmark.formats.reading.headers import WIDE, ColumnNames, Wanted
from bellmark.formats.reading.numbering import Codes
from bellmark.formats.reading.sources import TableSource, read_table
from bellmark.formats.reading.table import InputTable
from bellmark.formats.reading.titles import key
from bellmark.formats.spelling import spell_label
from bellmark.models.assumptions import left_out_sentence
from bellmark.models.labels import Label, Labels
from bellmark.models.mdp import MDP
from bellmark.models.pairs import Pairs
from bellmark.models.policies.plan import AnyPlan, Plan, RandomPlan
from bellmark.models.policies.reading import tabulate
from bellmark.models.policies.tabular import NO_PAIR, FixedPolicy
from bellmark.models.terms import Terms

_QUANTITIES = "value", "cost", "probability"

COLUMNS = Wanted(("state", "action"), ("probability", "step", "value", "cost"))


class PolicyDict(dict[Label, Any]):
    """Each state's action, or its ``{action: probability}``."""

    assumptions: Sequence[str] = ()


class _Rows(NamedTuple):
    """Each row's state and action, by its position among these labels."""

    states: Labels
    actions: Labels
    state: Codes
    action: Codes


def read_policy(
    path: TableSource,
    mdp: MDP | None = None,
    *,
    columns: ColumnNames | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
) -> FixedPolicy | RandomPlan | PolicyDict:
    """Read a table of ``state, action``, for `evaluate` or `grade`.

    Rows with no action are skipped. With a ``probability`` column, each state gets
    ``{action: probability}``. With a ``step`` column, the result has a policy for each step.
    A Q table, with a row for each pair or a column for each action, gives its greedy policy.

    Args:
        path: A CSV, TSV, Parquet, xlsx or JSON file; a data frame; rows; or a dict by state.
            Given the model, also an array of floats, states by actions.
        mdp: If given, the rows are checked against it and matched to its own labels, whatever
            their type. Otherwise the result is a dict.
        columns: Each role's column or columns, as for `read_model`. Where each action has a
            column, list those under "value", "cost" or "probability".
        encoding: For text that is not UTF-8, UTF-16 or Windows-1252.
        decimal: "." or ",", for a file that leaves the meaning of ``1.234`` open.
        sheet: The worksheet, if several hold a table.

    Returns:
        A mapping from states to actions; with a ``step`` column, a `Plan`. Its `assumptions` say
        which columns were left out, and how a column for each action was read.

    Examples:
        >>> bm.read_policy({"state": ["low", "high"], "action": ["buy", "sell"]})
        {'low': 'buy', 'high': 'sell'}
    """
    if not isinstance(mdp, MDP | None):
        raise ModelError(f"a policy is checked against an MDP, not {mdp!r}")
    if mdp and isinstance(path, np.ndarray) and path.dtype.kind == "f" and columns is None:
        path = _labelled(path, mdp.pairs)
    wanted = (replace(COLUMNS, aliases=_printed(mdp.terms)) if mdp else COLUMNS).named(columns)
    table = read_table(path, wanted, encoding=encoding, decimal=decimal, sheet=sheet)
    if "action" not in table or any(len(table.keys(role)) > 1 for role in _QUANTITIES):
        table = _by_action(table, mdp)
    listed = table.wanted.advice({"value": list(table.unexplained.values())})
    as_q = f". If each action has a column of values, pass {listed}"
    table.require("state", "action", aside=as_q * (len(table.unexplained) > 1))
    if not len(table := table.keeping(table.labels("action", optional="action")[1][0] >= 0)):
        raise ModelError(f"{table.source} names no action")
    pairs = mdp.pairs if mdp else None
    policy = _plan(table, pairs) if "step" in table else _policy(table, pairs, _rows(table, pairs))
    unread = left_out_sentence(meanings.left_out(table), "Columns of the policy")
    policy.assumptions = [*unread, *table.notes]
    return policy


def _labelled(matrix: Floats, pairs: Pairs) -> dict[str, Any]:
    if matrix.shape != (shape := (len(pairs.states), len(pairs.actions))):
        raise ModelError(f"the policy has shape {matrix.shape}, not states by actions, {shape}")
    titles = (f"action {spell_label(action)}" for action in pairs.actions)
    return {"state": list(pairs.states), **dict(zip(titles, matrix.T, strict=True))}


def _printed(terms: Terms) -> dict[str, str]:
    """The headers under which this model's policies are shown, with their roles."""
    names = {key(f"{whose} {terms.action}"): "action" for whose in ("best", "chosen")}
    return names | {key("".join(terms.state)): "state"}


def _plan(table: InputTable, pairs: Pairs | None) -> AnyPlan:
    if pairs is None:
        raise ModelError(f"{table.source} has steps, so it needs the model")
    steps, (step,) = table.labels("step")
    if set(steps) not in ({*range(len(steps))}, {*range(1, len(steps) + 1)}):
        raise ModelError(f"{table.source}: the steps must count up from 0 or 1, not {steps!r}")
    rows, choices = _rows(table, pairs), []
    by_step = np.split(np.argsort(step, kind="stable"), np.bincount(step).cumsum()[:-1])
    for number in sorted(steps):
        own = by_step[steps.index(number)]
        some = rows._replace(state=rows.state[own], action=rows.action[own])
        policy = tabulate(pairs, _policy(table.taking(pl.Series(own)), pairs, some))
        if (silent := (pairs.by_state(policy.chances) == 0) & ~pairs.terminal).any():
            state = pairs.states[int(silent.argmax())]
            raise ModelError(f"{table.source} has no action for state {state!r} at step {number}")
        if "probability" in table:
            choices.append(policy.chances)
        else:
            choices.append(np.where(pairs.terminal, 0, policy.array - pairs.first[:-1]))
    return (RandomPlan if "probability" in table else Plan)(pairs, choices)


def _rows(table: InputTable, pairs: Pairs | None) -> _Rows:
    if pairs is not None:
        state, action = table.among("state", pairs.states), table.among("action", pairs.actions)
        return _Rows(pairs.states, pairs.actions, state, action)
    (states, (state,)), (actions, (action,)) = table.labels("state"), table.labels("action")
    return _Rows(states, actions, state, action)


def _policy(table: InputTable, pairs: Pairs | None, rows: _Rows) -> FixedPolicy | PolicyDict:
    states, actions, state, action = rows
    is_mixed = "probability" in table
    is_q = not is_mixed and bool(table.keys("value", "cost")) and np.bincount(state).max() > 1
    is_q &= WIDE in table.header.roles or not table.unexplained  # Another column may be the cause.
    entry = state.astype(np.int64) * len(actions) + action if is_mixed or is_q else state
    _refuse_repeats(table, entry, states, state)
    if is_q:
        is_legal = pairs.find_all(state, action) != NO_PAIR if pairs else np.ones(len(state), bool)
        is_kept = _greedy(table, state, is_legal)
        table, state, action = table.keeping(is_kept), state[is_kept], action[is_kept]
    if pairs is not None:
        is_taken = table.numbers("probability") != 0 if is_mixed else np.ones(len(state), bool)
        chosen = _legal_pairs(table.keeping(is_taken), pairs, state[is_taken], action[is_taken])
        if not is_mixed:
            return FixedPolicy(pairs, chosen)

    choices = zip(states.take(state), actions.take(action), strict=True)
    if not is_mixed:
        return PolicyDict(choices)
    mixed, chances = PolicyDict(), meanings.probabilities_of(table).tolist()
    for (where, choice), chance in zip(choices, chances, strict=True):
        mixed.setdefault(where, {})[choice] = chance
    return mixed


def _greedy(table: InputTable, state: Codes, is_legal: Flags) -> Flags:
    """Each state's row with the highest value, or the lowest cost; the first, if several tie."""
    loss = -table.numbers("value") if "value" in table else table.numbers("cost")
    order = np.lexsort((loss, ~is_legal, state))
    return np.isin(np.arange(len(state)), order[np.unique(state[order], return_index=True)[1]])


def _by_action(table: InputTable, mdp: MDP | None) -> InputTable:
    """The long form of a table of Q values or probabilities, with a column for each action."""
    actions = mdp.pairs.actions if mdp else None
    stated = [role for role in _QUANTITIES if len(table.keys(role)) > 1]
    titles = {c: table.titles[c] for c in table.keys(*stated)} or table.unexplained
    headings = {column: wide.heading(title, actions) for column, title in titles.items()}
    if stated == ["probability"]:
        return wide.of_chances(table, headings, "action")
    if stated:
        return wide.lengthened(table, headings, "action", stated[0], -np.inf)
    headings = {
        column: label
        for column, label in headings.items()
        if wide.is_numbered(titles[column]) or label in (actions or ())
    }
    if len(headings) < 2:
        return table
    numbers = np.column_stack([table.numbers_or(column, -np.inf) for column in headings])
    says_q = any(titles[c][0] in "qQ" and titles[c] not in (actions or ()) for c in headings)
    if not says_q and _are_chances(numbers):
        table = table.noting("The policy's rows add up, so they are read as probabilities.")
        return wide.of_chances(table, headings, "action")
    if mdp and mdp.terms.is_cost and np.nanmax(numbers) > 0:
        listed = [titles[column] for column in headings]
        ways = ("If the least is best", {"cost": listed}), ("if the most", {"value": listed})
        raise table.doubt("the model has costs, so these may be costs or values", *ways)
    table = table.noting("The policy takes the action with the highest number in each row.")
    return wide.lengthened(table, headings, "action", "value", -np.inf)


def _are_chances(numbers: Floats) -> bool:
    """Whether all rows sum to 1, or all to 100. A row of zeros says nothing."""
    numbers = np.where(np.isfinite(numbers), numbers, 0)
    sums = numbers.sum(axis=1)[numbers.any(axis=1)]
    is_percent = len(sums) > 1 and np.allclose(sums, 100, atol=0.02)
    return len(sums) > 0 and numbers.min() >= 0 and (is_percent or np.allclose(sums, 1, atol=0.02))


def _refuse_repeats(table: InputTable, entry: Codes, states: Labels, state: Codes) -> None:
    repeated = np.ones(len(entry), dtype=bool)
    repeated[np.unique(entry, return_index=True)[1]] = False
    if repeated.any():
        row = int(repeated.argmax())
        earlier = table.place(int(np.argmax(entry == entry[row])))
        fault = f"state {states[state[row]]!r} is also on {earlier}"
        if others := list(table.unexplained.values()):
            parts = [*(table.titles[column] for column in table.keys("state")), others[0]]
            way = table.wanted.advice({"state": parts})
            fault += f"; {table.header.found}. If several make the state, pass {way}"
            if table.keys("value", "cost"):
                fault += f"; for a Q table, {table.wanted.advice(dict.fromkeys(others))}"
        raise table.fault(row, "state", fault)


def _legal_pairs(table: InputTable, pairs: Pairs, state: Codes, action: Codes) -> Codes:
    """Each state's chosen pair. What the table says of terminal states is ignored."""
    found = pairs.find_all(state, action)
    if (illegal := (found == NO_PAIR) & ~pairs.terminal[state]).any():
        row = int(illegal.argmax())
        fault = f"{pairs.actions[action[row]]!r} is not legal in state {pairs.states[state[row]]!r}"
        raise table.fault(row, "action", fault)
    chosen = np.full(len(pairs.states), NO_PAIR)
    chosen[state] = found
    return chosen
