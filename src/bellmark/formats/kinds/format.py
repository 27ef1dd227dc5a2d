"""What a format of table must provide."""

from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO, NamedTuple, Self

import polars as pl

from bellmark.formats.reading.headers import Wanted
from bellmark.formats.reading.table import InputTable

HEAD = 1 << 23  # bytes


class InputFile(NamedTuple):
    """A file, with the user's keywords for reading it."""

    path: Path
    head: bytes  # The lines that begin within the first `HEAD` bytes.
    is_whole: bool  # Whether there are no more.
    encoding: str | None
    decimal: str | None
    sheet: str | None

    @classmethod
    def at(cls, path: Path, encoding: str | None, decimal: str | None, sheet: str | None) -> Self:
        with path.open("rb") as stream:  # A pipe cannot be read twice, so it is read whole.
            head = stream.read(HEAD if path.is_file() else -1) + stream.readline()
            return cls(path, head, not stream.peek(), encoding, decimal, sheet)

    def contents(self) -> bytes:
        return self.head if self.is_whole else self.path.read_bytes()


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
