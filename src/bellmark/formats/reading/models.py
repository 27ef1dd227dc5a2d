"""Read a model from a table with one row for each outcome."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from bellmark.base import settings
from bellmark.base.arrays import Flags
from bellmark.base.errors import ModelError, SettingError, keyword
from bellmark.formats.catalogue import is_umb
from bellmark.formats.reading import meanings, typos, wide
from bellmark.formats.reading.cells import as_known, terminal_positions
from bellmark.formats.reading.headers import ColumnNames, Wanted
from bellmark.formats.reading.rewards import rewards_from
from bellmark.formats.reading.sources import TableSource, read_table
from bellmark.formats.reading.table import TYPED_BY_HAND, InputTable
from bellmark.formats.umb.reading import read_umb
from bellmark.models.assumptions import Reading
from bellmark.models.builders.outcome_rows import OutcomeRows
from bellmark.models.labels import Label, Labels
from bellmark.models.mdp import MDP
from bellmark.models.start import Start
from bellmark.models.terms import Terms

_NAME = str | int | float | None

COLUMNS = Wanted(
    ("state", "action", "next_state", "probability", "reward"),
    ("cost", "idoutcome", *meanings.FLAGS),
)


def read_model(
    path: TableSource,
    *,
    discount: float = 1,
    start: Start | None = None,
    columns: ColumnNames | None = None,
    rewards: "TableSource | float | None" = None,
    costs: "TableSource | float | None" = None,
    terminal: Iterable[Label] | None = None,
    outcome: Label = None,
    encoding: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
) -> MDP:
    """Read a table of ``state, action, next_state, probability, reward``, or a UMB file.

    A table may have a ``cost`` in place of the reward, and a column for each next state. A state
    with no rows is terminal. A UMB file, from PRISM or Storm, has the states 0, 1, 2, ... and
    its labels become the model's `sets`.

    Args:
        path: A CSV, TSV, Parquet, xlsx, JSON or UMB file; a data frame; rows; or Gymnasium's `P`.
        discount: From 0 to 1. By default there is none, as suits the average criterion.
        start: A state or ``{state: probability}``; by default, any that is not terminal, or any of
            a UMB file's initial states.
        columns: Each role's column or columns, as in ``{"state": ["stock", "season"]}``. None
            leaves a role or a column out. For a table with no header, a list of the roles.
        rewards: A second table, of rewards by state and perhaps by action and next state. For a
            UMB file, the name of a reward structure. Or a number, which every step is paid.
        costs: The same, but negated, so that the best policy keeps them low.
        terminal: The states where the process ends. Any other state must then have rows.
        outcome: Which model to read, if an ``idoutcome`` column packs several into the file.
        encoding: For text that is not UTF-8, UTF-16 or Windows-1252.
        decimal: "." or ",", for a file that leaves the meaning of ``1.234`` open.
        sheet: The worksheet, if several hold a table.

    Returns:
        The model, with the table's own labels. Its `assumptions` say what the table left open.

    Examples:
        >>> rows = [dict(state="on", action="run", next_state="on", probability=1, reward=2)]
        >>> bm.read_model(rows, discount=0.5).outcomes("on", "run")
        [(1.0, 'on', 2.0)]
    """
    options = {"encoding": encoding, "decimal": decimal}
    if isinstance(path, str | os.PathLike) and is_umb(Path(path)):
        unused = {"columns": columns, "terminal": terminal, "outcome": outcome, "sheet": sheet}
        settings.unused("a UMB file", **unused, **options)
        if not (isinstance(rewards, _NAME) and isinstance(costs, _NAME)):
            raise SettingError("a UMB file's rewards or costs are given by name, or as a number")
        return read_umb(Path(path).expanduser(), discount, start, rewards, costs)
    wanted, is_apart = COLUMNS.named(columns), rewards is not None or costs is not None
    own = wanted.without("reward", "cost") if is_apart else wanted
    table = _long_form(read_table(path, own, sheet=sheet, **options), is_apart)
    table, said_ends = _without_end_rows(_one_model(table, outcome))
    states, (state, next_state) = table.labels("state", "next_state")
    actions, (action,) = table.labels("action")
    probability = meanings.probabilities_of(table)
    if (least := probability.min()) < 0:
        row = int(np.argmax(probability < 0))
        pair = f"state {states[state[row]]!r}, action {actions[action[row]]!r}"
        raise table.fault(row, "probability", f"{pair} has the probability {probability[row]:g}")

    rows = OutcomeRows(state, action, next_state, probability, probability)  # No rewards yet.
    if is_apart:
        paid = rewards_from(rewards, costs, rows, states, actions, wanted, **options)
        reward, is_cost, table = paid.reward, paid.is_cost, table.noting(*paid.notes)
    else:
        reward, is_cost = meanings.rewards_of(table)
    rows = rows._replace(reward=reward)
    declared = terminal_positions(terminal, states, "table")
    declared += [states.index(end) for end in said_ends if end in states]
    ends = meanings.terminations(table)
    if least == 0 or terminal is not None:
        kept = ~(np.isin(state, declared) | _is_unavailable(rows, len(actions)))
        rows, ends = rows.take(kept), ends[kept]
    if ends.any():
        rows, states = rows.ending(ends, states)
    try:
        pairs, raw = rows.grouped(states, actions)
        mdp = MDP.assemble(pairs, raw.rescaled(), as_known(start, states), discount)
        rowless = pairs.terminal.copy()
        rowless[declared] = rowless[rows.next_state[ends]] = False
        reading = Reading(rowless, start is None, meanings.left_out(table), table.notes)
        if terminal is not None:
            reading.refuse_rowless(states, "which terminal does not list")
    except ModelError as error:
        raise ModelError(f"{table.source}: {error}") from None
    if len(states) <= TYPED_BY_HAND:
        typos.warn_of_false_ends(mdp.pairs, table.source)
    parts = tuple(str(table.titles[column]) for column in table.keys("state"))
    return replace(
        mdp, reading=reading, terms=Terms(state=parts if parts[1:] else "state", is_cost=is_cost)
    )


def _long_form(table: InputTable, has_other_rewards: bool) -> InputTable:
    if (
        "state" in table
        and "action" in table
        and not {"next_state", "probability"} <= {*table.header.roles}
    ):
        table = wide.by_next_state(table)
    table.require("state", "action", "next_state", "probability")
    if not has_other_rewards:
        table.require("reward", aside=f". If they are in another table, pass {keyword('rewards')}")
    elif own := table.keys("reward", "cost"):
        title = table.titles[own[0]]
        way = "To use only the rewards or costs that are given apart", {title: None}
        raise table.doubt(f"it has its own column {title!r}", way)
    meanings.check_states(table)
    meanings.check_flags(table, by_title=True)
    return table


def _without_end_rows(table: InputTable) -> tuple[InputTable, Labels]:
    """A row with no action, no reward and no way out only says that its state is an end."""
    if not any(table.cells[column].has_nulls() for column in table.keys("action")):
        return table, Labels([])
    idle = table.keeping(is_idle := table.is_blank("action"))
    states, (state, next_state) = idle.labels("state", "next_state", optional="next_state")
    is_end = (next_state < 0) | (next_state == state)
    for column in idle.keys("reward", "cost"):
        is_end &= idle.numbers_or(column, 0) == 0
    if is_idle.all() or not is_end.all():
        raise idle.gap(is_end.argmin(), "action")
    return table.keeping(~is_idle), states


def _is_unavailable(rows: OutcomeRows, actions: int) -> Flags:
    """The rows of pairs that hold nothing but zeros."""
    pair = rows.state.astype(np.int64) * actions + rows.action
    is_zero = (rows.probability == 0) & (rows.reward == 0)
    return ~np.isin(pair, pair[~is_zero])


def _one_model(table: InputTable, outcome: Label) -> InputTable:
    if "idoutcome" not in table:
        if outcome is not None:
            raise ModelError(f"{table.source} has no idoutcome column to pick {outcome!r} from")
        return table
    models, (model,) = table.labels("idoutcome")
    if outcome is None and len(models) == 1:
        return table
    if outcome not in models:
        raise ModelError(
            f"{table.source} holds {len(models):,} models, by its column "
            f"{table.titles['idoutcome']!r}; pick one of {models!r} with {keyword('outcome')}"
        )
    return table.keeping(model == models.index(outcome))
