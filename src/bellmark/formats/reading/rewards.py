"""Rewards or costs that are given apart from the transitions."""

import numbers
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from bellmark.base.arrays import Floats
from bellmark.base.errors import SettingError
from bellmark.formats.reading import meanings, wide
from bellmark.formats.reading.headers import Wanted
from bellmark.formats.reading.sources import read_table
from bellmark.formats.reading.table import InputTable
from bellmark.models.assumptions import left_out_sentence
from bellmark.models.builders.outcome_rows import OutcomeRows
from bellmark.models.labels import Labels

KEYS = "state", "action", "next_state"


class Rewards(NamedTuple):
    reward: Floats  # For each outcome.
    is_cost: bool
    notes: tuple[str, ...] = ()


def rewards_from(
    rewards: Any,
    costs: Any,
    rows: OutcomeRows,
    states: Labels,
    actions: Labels,
    named: Wanted,
    **options: str | None,
) -> Rewards:
    """Match a second table to the outcomes, by whichever of state, action and next state it has."""
    if rewards is not None and costs is not None:
        raise SettingError("give either rewards or costs, not both")
    source, role = (rewards, "reward") if costs is None else (costs, "cost")
    if isinstance(source, numbers.Real):
        amount = float(source) if role == "reward" else -float(source)
        return Rewards(np.full(len(rows.state), amount), role == "cost")
    given = {} if named.is_by_position else named.given
    wanted = Wanted(("state", "reward"), (*KEYS[1:], "cost"), given, is_lenient=True)
    table = read_table(source, wanted, **options)
    if not table.keys("reward", "cost") and "action" not in table:
        headings = {c: wide.heading(title, actions) for c, title in table.unexplained.items()}
        if headings := {column: label for column, label in headings.items() if label in actions}:
            table = wide.lengthened(table, headings, "action", "reward", -np.inf)
    table.require("reward")
    amounts, is_cost = meanings.rewards_of(table)
    if role == "cost" and not is_cost:
        amounts, is_cost = -amounts, True
    return _matched(table, amounts, rows, states, actions)._replace(is_cost=is_cost)


def _matched(
    table: InputTable, amounts: Floats, rows: OutcomeRows, states: Labels, actions: Labels
) -> Rewards:
    roles = [role for role in KEYS if role in table]
    keys = {role: table.among(role, actions if role == "action" else states) for role in roles}
    listed = pl.DataFrame(keys).cast(pl.Int64)
    is_first = listed.select(pl.struct(roles).is_first_distinct()).to_series().to_numpy()
    if not is_first.all():
        fault = f"an earlier row has the same {' and '.join(roles)}"
        raise table.fault(is_first.argmin(), roles[0], fault)
    if "state" in keys and (unpaid := ~np.isin(keys["state"], rows.state) & (amounts != 0)).any():
        fault = f"{states[keys['state'][unpaid][0]]!r} has no transitions, so this is never paid"
        way = "To pay on arrival, call the column next_state"
        raise table.fault(unpaid.argmax(), "state", f"{fault}. {way}")
    outcomes = pl.DataFrame({role: getattr(rows, role) for role in roles}).cast(pl.Int64)
    paid = outcomes.join(
        listed.with_columns(paid=amounts), on=roles, how="left", maintain_order="left"
    )["paid"]
    notes = left_out_sentence(meanings.left_out(table), f"Columns of {table.source}")
    if unlisted := paid.null_count():
        notes.append(f"Outcomes that pay 0, since {table.source} lacks them: {unlisted:,}.")
    return Rewards(paid.fill_null(0).to_numpy(), False, (*table.notes, *notes))
