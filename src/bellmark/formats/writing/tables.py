"""Write a table as CSV, TSV, Parquet or xlsx."""

import functools
import os
from pathlib import Path

import polars as pl

from bellmark.base.errors import SettingError
from bellmark.formats import workbooks
from bellmark.formats.spelling import spell_label
from bellmark.formats.suffixes import SEPARATORS, TABLES
from bellmark.formats.writing.atomic import replacing
from bellmark.formats.writing.frames import Speller, Tabular, label_series, to_frame
from bellmark.models.pairs import Pairs


def write_table(thing: Tabular, path: str | os.PathLike[str]) -> None:
    """Write the table that `to_frame` gives. `read_model` and `read_policy` read it back.

    Args:
        thing: A model, result, study, policy or table of values. A model's table holds no
            discount or start.
        path: Ends in .csv, .tsv, .parquet or .xlsx, which picks the format.

    Examples:
        >>> bm.write_table(bm.solve(bm.problems.forest()).policy, "policy.csv")
        >>> len(bm.read_policy("policy.csv"))
        3
    """
    if (suffix := Path(path).suffix.lower()) not in TABLES:
        raise SettingError(f"a table's file must end in one of {', '.join(TABLES)}, unlike {path}")
    frame = to_frame(thing, _speller(path))
    with replacing(path) as file:
        if suffix == ".parquet":
            frame.write_parquet(file)
        elif suffix == ".xlsx":
            workbooks.write(frame, file)
        else:
            # Without a byte-order mark, Excel garbles all but ASCII.
            accents = pl.any_horizontal(False, pl.col(pl.String).str.contains("[^ -~]").any())
            mark = frame.select(accents).item()
            frame.write_csv(file, separator=SEPARATORS[suffix], include_bom=mark)


def check_policy_table(pairs: Pairs, horizon: int | None, path: Path) -> None:
    """Raise what writing a policy with these states and actions would."""
    check_height(int((~pairs.terminal).sum()) * horizon if horizon else len(pairs.states), path)
    for labels in pairs.states, pairs.actions:
        column = label_series(labels, _speller(path))
        if path.suffix.lower() == ".xlsx":
            workbooks.check_cells(column.to_frame())


def check_height(rows: int, path: Path) -> None:
    if path.suffix.lower() == ".xlsx":
        workbooks.check_height(rows)


def _speller(path: str | os.PathLike[str]) -> Speller:
    return functools.partial(spell_label, guard=Path(path).suffix.lower() in SEPARATORS)
