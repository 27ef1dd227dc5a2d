"""Write a table in the format that its file's ending names."""

import functools
import os
from pathlib import Path

from bellmark.base.errors import SettingError
from bellmark.formats.catalogue import TABLES, table_formats
from bellmark.formats.kinds.format import Format
from bellmark.formats.spelling import spell_label
from bellmark.formats.writing.atomic import replacing
from bellmark.formats.writing.frames import Tabular, label_series, to_frame
from bellmark.models.labels import Labels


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
    kind = _format_of(path)
    frame = to_frame(thing, functools.partial(spell_label, guard=kind.quotes_formulas))
    if kind.check:
        kind.check(frame.height, frame)
    with replacing(path) as file:
        kind.write(frame, file)


def check_table(path: Path, rows: int, *columns: Labels) -> None:
    """Raise what writing so many rows, with these labels, would."""
    kind = _format_of(path)
    spell = functools.partial(spell_label, guard=kind.quotes_formulas)
    for labels in columns or [Labels([])]:
        cells = label_series(labels, spell).to_frame()
        if kind.check:
            kind.check(rows, cells)


def _format_of(path: str | os.PathLike[str]) -> Format:
    if (suffix := Path(path).suffix.lower()) not in TABLES:
        raise SettingError(f"a table's file must end in one of {', '.join(TABLES)}, unlike {path}")
    return table_formats()[suffix]
