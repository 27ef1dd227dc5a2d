"""Read a policy from a table with one row for each state."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bellmark.base.errors import ModelError
from bellmark.formats.reading.headers import Wanted
from bellmark.formats.reading.numbering import Codes
from bellmark.formats.reading.sources import TableSource, read_table
from bellmark.formats.reading.table import InputTable
from bellmark.formats.spelling import parse_label, spell_label
from bellmark.models.labels import Label, Labels
from bellmark.models.mdp import MDP
from bellmark.models.pairs import Pairs
from bellmark.models.policies.plan import Plan
from bellmark.models.policies.tabular import NO_PAIR, FixedPolicy

COLUMNS = Wanted(("state", "action"), ("probability", "step"))


def read_policy(
    path: TableSource,
    mdp: MDP | None = None,
    *,
    encoding: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
) -> Mapping[Label, Any] | list[Mapping[Label, Any]]:
    """Read a table of ``state, action``, for `evaluate` or `grade`.

    Rows with no action are skipped. With a ``probability`` column, each state gets
    ``{action: probability}``. With a ``step`` column, the result has a policy for each step.

    Args:
        path: A CSV, TSV, Parquet or xlsx file, or a data frame.
        mdp: If given, the rows are checked against it and matched to its own labels, whatever
            their type. Otherwise the result is a dict.
        encoding: For text that is not UTF-8, UTF-16 or Windows-1252.
        decimal: "." or ",", for a file that leaves the meaning of ``1.234`` open.
        sheet: The worksheet, if several hold a table.

    Returns:
        A mapping from states to actions; with a ``step`` column, a `Plan` or a list of those.

    Examples:
        >>> bm.read_policy({"state": ["low", "high"], "action": ["buy", "sell"]})
        {'low': 'buy', 'high': 'sell'}
    """
    table = read_table(path, COLUMNS, encoding=encoding, decimal=decimal, sheet=sheet)
    table = table.keeping(table.cells["action"].is_not_null())
    if not len(table):
        raise ModelError(f"{table.source} names no action")
    if not isinstance(mdp, MDP | None):
        raise ModelError(f"a policy is checked against an MDP, not {mdp!r}")
    pairs = mdp.pairs if mdp else None
    return _plan(table, pairs) if "step" in table else _policy(table, pairs)


def _plan(table: InputTable, pairs: Pairs | None) -> Plan:
    if pairs is None or "probability" in table:
        raise ModelError(
            f"{table.source} has steps, so it needs the model, and no probability column"
        )
    steps, (step,) = table.labels("step")
    if steps != range(len(steps)):
        raise ModelError(f"{table.source}: the steps must be 0, 1, 2, ..., not {steps!r}")
    choices = []
    for number in steps:
        chosen = _policy(table.keeping(step == number), pairs).array
        if (silent := (chosen == NO_PAIR) & ~pairs.terminal).any():
            state = pairs.states[int(silent.argmax())]
            raise ModelError(f"{table.source} has no action for state {state!r} at step {number}")
        choices.append(np.where(pairs.terminal, 0, chosen - pairs.first[:-1]))
    return Plan(pairs, choices)


def _policy(table: InputTable, pairs: Pairs | None) -> Any:
    states, (state,) = table.labels("state")
    actions, (action,) = table.labels("action")
    is_mixed = "probability" in table
    key = state.astype(np.int64) * len(actions) + action if is_mixed else state
    _refuse_repeats(table, key, states, state)
    if pairs is not None:
        state = _matched(table, "state", states, state, pairs.states)
        action = _matched(table, "action", actions, action, pairs.actions)
        states, actions = pairs.states, pairs.actions
        chosen = _legal_pairs(table, pairs, state, action)
        if not is_mixed:
            return FixedPolicy(pairs, chosen)

    rows = [(states[s], actions[a]) for s, a in zip(state.tolist(), action.tolist(), strict=True)]
    if not is_mixed:
        return dict(rows)
    mixed: dict[Label, dict[Label, float]] = {}
    for (where, choice), chance in zip(rows, table.numbers("probability").tolist(), strict=True):
        mixed.setdefault(where, {})[choice] = chance
    return mixed


def _refuse_repeats(table: InputTable, key: Codes, states: Labels, state: Codes) -> None:
    repeated = np.ones(len(key), dtype=bool)
    repeated[np.unique(key, return_index=True)[1]] = False
    if repeated.any():
        row = int(repeated.argmax())
        earlier = table.place(int(np.argmax(key == key[row])))
        raise table.fault(row, "state", f"state {states[state[row]]!r} is also on {earlier}")


def _matched(table: InputTable, role: str, found: Labels, codes: Codes, known: Labels) -> Codes:
    """Each row's position among the model's labels: one that is equal, or spelled the same."""
    positions = [known.find(label) for label in found]
    if None in positions:
        by_text = {parse_label(spell_label(label)): at for at, label in enumerate(known)}
        for code, label in enumerate(found):
            if positions[code] is None:
                as_read = parse_label(label) if isinstance(label, str) else label
                positions[code] = by_text.get(as_read, known.find(str(label)))
            if positions[code] is None:
                fault = f"the model has no {role} {label!r}; its {role}s look like {known!r}"
                raise table.fault(int(np.argmax(codes == code)), role, fault)
    return np.array(positions)[codes]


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
