"""Read a model from a table with one row for each outcome."""

import itertools
import os
import re
import warnings
from pathlib import Path

import numpy as np

from bellmark.base.arrays import Flags
from bellmark.base.errors import ModelError, SettingError, keyword
from bellmark.formats.catalogue import is_umb
from bellmark.formats.reading.headers import Wanted
from bellmark.formats.reading.sources import TableSource, read_table
from bellmark.formats.reading.table import TYPED_BY_HAND, InputTable
from bellmark.formats.umb.reading import read_umb
from bellmark.models.builders.outcome_rows import OutcomeRows
from bellmark.models.labels import Label
from bellmark.models.mdp import MDP
from bellmark.models.pairs import Pairs
from bellmark.models.start import Start

COLUMNS = Wanted(
    ("state", "action", "next_state", "probability", "reward"), ("idoutcome", "terminated", "done")
)


def read_model(
    path: TableSource,
    *,
    discount: float,
    start: Start | None = None,
    rewards: str | float | None = None,
    costs: str | float | None = None,
    outcome: Label = None,
    encoding: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
) -> MDP:
    """Read a table of ``state, action, next_state, probability, reward``, or a UMB file.

    A state with no rows is terminal. A UMB file, from PRISM or Storm, has the states 0, 1, 2, ...
    and its labels become the model's `sets`.

    Args:
        path: A CSV, TSV, Parquet, xlsx or UMB file, or a data frame.
        discount: From 0 to 1.
        start: A state or ``{state: probability}``; by default, any that is not terminal, or any of
            a UMB file's initial states.
        rewards: Which of a UMB file's reward structures to take, if it has several; or a number,
            which every step is paid.
        costs: The same, but negated, so that the best policy keeps them low.
        outcome: Which model to read, if an ``idoutcome`` column packs several into the file.
        encoding: For text that is not UTF-8, UTF-16 or Windows-1252.
        decimal: "." or ",", for a file that leaves the meaning of ``1.234`` open.
        sheet: The worksheet, if several hold a table.

    Returns:
        The model, with the table's own labels.

    Examples:
        >>> rows = [dict(state="on", action="run", next_state="on", probability=1, reward=2)]
        >>> bm.read_model(rows, discount=0.5).outcomes("on", "run")
        [(1.0, 'on', 2.0)]
    """
    if isinstance(path, str | os.PathLike) and is_umb(Path(path)):
        _refuse("a UMB file", outcome=outcome, encoding=encoding, decimal=decimal, sheet=sheet)
        return read_umb(Path(path).expanduser(), discount, start, rewards, costs)
    _refuse("a table", rewards=rewards, costs=costs)
    table = read_table(path, COLUMNS, encoding=encoding, decimal=decimal, sheet=sheet)
    table = _one_model(table, outcome)
    states, (state, next_state) = table.labels("state", "next_state")
    actions, (action,) = table.labels("action")
    probability = table.numbers("probability")
    if probability.min() < 0:
        row = int(np.argmax(probability < 0))
        pair = f"state {states[state[row]]!r}, action {actions[action[row]]!r}"
        raise table.fault(row, "probability", f"{pair} has the probability {probability[row]:g}")

    rows = OutcomeRows(state, action, next_state, probability, table.numbers("reward"))
    if "terminated" in table or "done" in table:
        rows, states = rows.ending(terminations(table), states)
    try:
        mdp = MDP.assemble(*rows.grouped(states, actions), start, discount)
    except ModelError as error:
        raise ModelError(f"{table.source}: {error}") from None
    if len(states) <= TYPED_BY_HAND:
        _warn_of_false_ends(mdp.pairs, table.source)
    return mdp


def _refuse(source: str, **keywords: object) -> None:
    for name, value in keywords.items():
        if value is not None:
            raise SettingError(f"{keyword(name, repr(value))} does not apply to {source}")


def _warn_of_false_ends(pairs: Pairs, source: str) -> None:
    """A mistyped next state has no rows, so it would quietly count as an end that is worth 0."""
    ends = set(itertools.compress(pairs.states, pairs.terminal))
    for state in itertools.compress(pairs.states, ~pairs.terminal):
        is_word = isinstance(state, str) and re.fullmatch(r"[^\W\d][a-zß-ÿ _]{3,40}", state)
        if ends and is_word and (slips := ends & _slips(state)):
            slip = f"{min(slips)!r} has no rows, so it is terminal; is it a slip for {state!r}?"
            warnings.warn(f"{source}: {slip}", stacklevel=3)
            return


def _slips(word: str) -> set[str]:
    """The word with an inner letter lost or doubled, or swapped with the next."""
    return {
        word[:at] + typed + word[at + 2 :]
        for at, (letter, following) in enumerate(itertools.pairwise(word[1:]), 1)
        for typed in (following, letter * 2 + following, following + letter)
    }


def terminations(table: InputTable) -> Flags:
    """Which rows end the return. An episode that is only cut off is `done` too."""
    if "terminated" in table:
        return table.flags("terminated")
    return table.flags("done") & ~table.flags("truncated")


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
