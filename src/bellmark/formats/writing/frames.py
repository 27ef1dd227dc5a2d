"""Models and results as tables, under the user's own labels."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bellmark.base.errors import ModelError
from bellmark.formats.spelling import spell_label
from bellmark.models.columns import Columns, LabelColumn
from bellmark.models.conveniences import Tabulated, no_table
from bellmark.models.labels import Label, Labels, unwrapped

Speller = Callable[[Label], str]
Tabular = Tabulated | Mapping[Label, Any]


def to_frame(thing: Tabular, spell: Speller | None = None) -> pl.DataFrame:
    """A model, result, study, policy or table of values as a Polars data frame.

    Labels that are all whole numbers, all floats or all strings stay as they are. Others become
    text, such as ``(2, 100)``.

    Args:
        thing: What to tabulate.
        spell: Turns a label into text. Files pass one, so that their text reads back unchanged.

    Returns:
        A row for each outcome of a model, each state of a result or policy, or each game played.

    Examples:
        >>> bm.to_frame(bm.problems.forest()).columns
        ['state', 'action', 'next_state', 'probability', 'reward']
    """
    if isinstance(thing, Tabulated):
        columns = thing.columns()
    elif isinstance(thing, Mapping):
        columns = _choices(thing)
    else:
        raise no_table(thing)
    spelled: dict[int, pl.Series] = {}

    def series(column: LabelColumn | NDArray[Any] | pl.Series) -> pl.Series:
        if not isinstance(column, LabelColumn):
            return _spelled(pl.Series(column), spell)
        if id(column.labels) not in spelled:
            spelled[id(column.labels)] = label_series(column.labels, spell)
        positions = pl.Series(column.positions).cast(pl.UInt32, strict=False)
        return spelled[id(column.labels)].gather(positions)

    return pl.DataFrame({name: series(column) for name, column in columns.items()})


def _choices(policy: Mapping[Label, Any]) -> Columns:
    """A dict of actions, or of ``{action: probability}``."""
    rows = [
        (position, action, chance)
        for position, choice in enumerate(policy.values())
        for action, chance in (choice if isinstance(choice, Mapping) else {choice: 1}).items()
    ]
    actions = Labels(list(dict.fromkeys(action for _, action, _ in rows)))
    columns: Columns = {
        "state": LabelColumn(Labels(list(policy)), np.array([row[0] for row in rows], int)),
        "action": LabelColumn(actions, np.array([actions.find(row[1]) for row in rows], int)),
    }
    if any(isinstance(choice, Mapping) for choice in policy.values()):
        columns["probability"] = np.array([row[2] for row in rows], float)
    return columns


def _spelled(column: pl.Series, spell: Speller | None) -> pl.Series:
    """Text is spelled as labels are, so that a spreadsheet takes none for a formula."""
    if spell is None or column.dtype != pl.String:
        return column
    return column.replace({text: spell(text) for text in column.drop_nulls().unique()})


def label_series(labels: Labels, spell: Speller | None) -> pl.Series:
    if isinstance(whole := labels[:], range):
        return pl.int_range(whole.start, whole.stop, whole.step, eager=True)
    plain = list(map(unwrapped, labels))
    kinds = set(map(type, plain))
    if kinds == {int} and max(map(abs, plain)) < 2**63:
        return pl.Series(plain, dtype=pl.Int64)
    if spell is None and kinds in ({float}, {str}):
        return pl.Series(plain)
    text = pl.Series(list(map(spell or spell_label, plain)), dtype=pl.String)
    if (clash := text.is_duplicated()).any():
        first, second, *_ = (text == text.filter(clash)[0]).arg_true()
        raise ModelError(f"the labels {labels[first]!r} and {labels[second]!r} are written alike")
    return text
