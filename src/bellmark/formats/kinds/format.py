"""What a format of table must provide."""

from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO, NamedTuple

import polars as pl

from bellmark.formats.reading.headers import Wanted
from bellmark.formats.reading.table import InputTable

HEAD = 1 << 18  # bytes


class InputFile(NamedTuple):
    """A file, with the user's keywords for reading it."""

    path: Path
    head: bytes  # The first `HEAD` bytes; or all of a pipe, which cannot be read twice.
    encoding: str | None
    decimal: str | None
    sheet: str | None


class Format(NamedTuple):
    """`read` can load a data frame, and pass that to `reading.frames.from_frame`.

    For text, replace the resulting table's `place`, so that messages give line numbers. Keywords
    that mean nothing in the format, such as `sheet`, are ignored.
    """

    read: Callable[[InputFile, Wanted], InputTable]
    write: Callable[[pl.DataFrame, BinaryIO], object]
    signature: bytes = b""  # How its files begin. With none, they are known by their ending.
    quotes_formulas: bool = False  # Whether a spreadsheet would run a cell such as "=1+1".
    check: Callable[[int, pl.DataFrame], None] | None = None  # Refuses so many rows, or such cells.
