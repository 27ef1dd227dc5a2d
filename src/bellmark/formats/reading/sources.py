"""Open whatever holds a table: a text file, Parquet, a workbook or a data frame."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import polars as pl

from bellmark.base import settings
from bellmark.base.errors import ModelError
from bellmark.formats.catalogue import RECORDS, table_formats
from bellmark.formats.kinds import records
from bellmark.formats.kinds.format import InputFile
from bellmark.formats.reading.frames import from_frame
from bellmark.formats.reading.headers import Wanted
from bellmark.formats.reading.rows import data_rows
from bellmark.formats.reading.table import InputTable

TableSource: TypeAlias = (
    "str | os.PathLike[str] | pl.DataFrame | pl.LazyFrame | Mapping[str, Any] | Iterable[Any]"
)


def read_table(
    source: TableSource,
    wanted: Wanted,
    *,
    encoding: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
) -> InputTable:
    """The wanted columns of a table that has at least one row."""
    settings.one_of("decimal", decimal, (".", ",", None))
    if isinstance(source, str | os.PathLike):
        try:
            file = InputFile.at(Path(source).expanduser(), encoding, decimal, sheet)
            table = _reader_of(file)(file, wanted)
        except OSError as error:
            raise ModelError(f"cannot read {source}: {error.strerror or error}") from None
    else:
        table = replace(from_frame(source, wanted, "the data frame"), verbatim=True)
    return data_rows(replace(table, decimal=decimal))


def _reader_of(file: InputFile) -> Callable[[InputFile, Wanted], InputTable]:
    """The contents count for more than the name. What nothing else claims is read as CSV."""
    if file.head.startswith(b"\xd0\xcf\x11\xe0"):
        raise ModelError(f"{file.path} is an old or encrypted Excel file; save it as .xlsx or .csv")
    formats = table_formats()
    for kind in formats.values():
        if kind.signature and file.head.startswith(kind.signature):
            return kind.read
    if file.path.suffix.lower() in RECORDS:
        return records.read
    named = formats.get(file.path.suffix.lower())
    return (named if named and not named.signature else formats[".csv"]).read
