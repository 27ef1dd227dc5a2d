"""CSV and its kin.

Python's own parser is forgiving and knows line numbers, so it defines what a file means. Large
files go through Polars first, and come back here only if Polars cannot make sense of them.
"""

import codecs
import csv
import functools
import io
import itertools
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import polars as pl

from bellmark.base.errors import ModelError, SettingError, keyword
from bellmark.formats.kinds.format import HEAD, Format, InputFile
from bellmark.formats.reading.headers import HEADER_DEPTH, LABELS, NUMBERS, Header, Wanted
from bellmark.formats.reading.table import InputTable

if TYPE_CHECKING:
    from _csv import Reader

SEPARATORS = ",;\t|"
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
CHUNK = 100_000  # rows

_COUNTING_NUMBER = re.compile("0|[1-9][0-9]{0,8}")
_FLOAT = re.compile(r"-?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?")


def read(file: InputFile, wanted: Wanted) -> InputTable:
    path, head, encoding, decimal, _ = file
    is_large = len(head) == HEAD
    if is_large and encoding is None and _is_ascii(head.removeprefix(codecs.BOM_UTF8)):
        with suppress(pl.exceptions.PolarsError):  # Polars itself checks that the rest is UTF-8.
            return _Text(path, head.decode("utf-8-sig"), wanted).by_polars(path, decimal)
    text = _decode(path, path.read_bytes() if is_large else head, encoding)
    sheet = _Text(path, text[:HEAD], wanted, text)
    if is_large:
        with suppress(pl.exceptions.PolarsError):
            return sheet.by_polars(text.encode(), decimal)
    return sheet.by_python()


def write(frame: pl.DataFrame, file: BinaryIO, separator: str = ",") -> None:
    # Without a byte-order mark, Excel garbles all but ASCII.
    has_accents = pl.any_horizontal(False, pl.col(pl.String).str.contains("[^ -~]").any())
    frame.write_csv(file, separator=separator, include_bom=frame.select(has_accents).item())


CSV = Format(read, write, quotes_formulas=True)
TSV = CSV._replace(write=functools.partial(write, separator="\t"))


def _is_ascii(data: bytes) -> bool:
    return data.isascii() and b"\0" not in data


def _decode(path: Path, data: bytes, encoding: str | None) -> str:
    if encoding is not None:
        try:
            text = data.decode(encoding)
        except LookupError:
            raise SettingError(f"there is no text encoding {encoding!r}") from None
        except UnicodeError as error:
            raise ModelError(f"{path} is not {encoding} text: {error}") from None
    else:
        from charset_normalizer import from_bytes

        # The strictest that fits is right. The library's own ranking misjudges short files.
        if not (fits := from_bytes(data, cp_isolation=ENCODINGS, threshold=1)):
            advice = f"pass {keyword('encoding')}"
            raise ModelError(f"{path} is not UTF-8, UTF-16 or Windows text; {advice}")
        text = str(min(fits, key=lambda fit: ENCODINGS.index(fit.encoding)))
    return text.removeprefix("\ufeff").rstrip("\x1a")


class _Text:
    """A file's separator and header, as its first lines show them."""

    def __init__(self, path: Path, head: str, wanted: Wanted, text: str | None = None) -> None:
        self.path, self.head, self.text, self.wanted = path, head, text, wanted
        found = {mark: wanted.find(_first_rows(head, mark)) for mark in SEPARATORS}
        self.separator = max(found, key=lambda mark: wanted.likelihood(found[mark]))
        self.header: Header = wanted.check(found[self.separator], str(path))

    def by_python(self) -> InputTable:
        schema = dict.fromkeys(self.header.positions, pl.String)
        rows, chunks = self._wanted_cells(), [pl.DataFrame(schema=schema)]
        while chunk := list(itertools.islice(rows, CHUNK)):
            chunks.append(pl.DataFrame(chunk, schema=schema, orient="row"))
        return self._table(pl.concat(chunks))

    def by_polars(self, source: Path | bytes, decimal: str | None) -> InputTable:
        if re.search('[,;\t|] +"|\r[^\n]', self.head):
            raise pl.exceptions.ComputeError("Polars would misread these quotes or line ends")
        with suppress(pl.exceptions.PolarsError):
            return self._table(self._scan(source, *self._plain_columns(decimal)))
        return self._table(self._scan(source, [], []))

    def _plain_columns(self, decimal: str | None) -> tuple[list[str], list[str]]:
        """The columns that begin with nothing but counting numbers, and with nothing but floats."""
        rows = _first_rows(self.head, self.separator, 10 * HEADER_DEPTH)[self.header.row + 1 : -1]

        def matching(roles: tuple[str, ...], pattern: re.Pattern[str]) -> list[str]:
            return [
                role
                for role, at in self.header.positions.items()
                if role in roles and all(pattern.fullmatch(r[at]) for r in rows if len(r) > at)
            ]

        floats = matching(NUMBERS, _FLOAT)
        has_point = decimal == "." or (decimal is None and self.separator != ";")
        is_plain = has_point and set(floats) == {*NUMBERS} & {*self.header.roles}
        return matching(LABELS, _COUNTING_NUMBER), floats if is_plain else []

    def _scan(self, source: Path | bytes, counting: list[str], floats: list[str]) -> pl.DataFrame:
        names = sorted(positions := self.header.positions, key=positions.__getitem__)
        if len(names) > len(self.header.names):
            raise pl.exceptions.ComputeError("a column has two roles")
        lines = _reader(self.head, self.separator)
        list(itertools.islice(lines, self.header.row + 1))
        scan = pl.scan_csv(
            source.resolve() if isinstance(source, Path) else source,
            has_header=False,
            separator=self.separator,
            skip_lines=lines.line_num,
            schema={name: pl.Float64 if name in floats else pl.String for name in names},
            glob=False,
        )
        # Text that sorts before "1", such as "007" or "+7", is not the number that it casts to.
        odd = pl.any_horizontal(False, *((pl.col(c) < "1") & (pl.col(c) != "0") for c in counting))
        # Every column is read, or a row with too many cells would pass unnoticed.
        cells = scan.with_columns(pl.col(counting).cast(pl.Int32), odd=odd).collect(
            engine="streaming"
        )
        if cells["odd"].any():
            raise pl.exceptions.ComputeError("the ids are not all counting numbers")
        return cells.select(*self.header.positions).rechunk()

    def _wanted_cells(self) -> Iterator[list[str | None]]:
        width, positions = len(self.header.names), self.header.positions.values()
        for line, cells in self._body():
            if any(map(str.strip, cells[width:])):
                raise ModelError(
                    f"{self.path}, line {line}: the row has {len(cells)} cells, but the header has "
                    f"{width}. A cell that holds {self.separator!r} needs double quotes around it"
                )
            yield [cells[at].strip() or None if at < len(cells) else None for at in positions]

    def _body(self) -> Iterator[tuple[int, list[str]]]:
        """The rows below the header, each with the line that it starts on."""
        text = self.text or self.path.read_bytes().decode("utf-8-sig")
        # The empty row added at the end comes out as one, unless an open quote swallows it.
        rows, line, began = _reader(f"{text}\n\n", self.separator), 1, 1
        cells: list[str] = []
        try:
            for number, cells in enumerate(rows):
                if number > self.header.row:
                    yield line, cells
                began, line = line, rows.line_num + 1
        except csv.Error as error:
            raise ModelError(f"{self.path}, line {line}: {error}; is a quote open?") from None
        if cells:
            raise ModelError(f"{self.path}, line {began}: a quote is opened and never closed")

    def _table(self, cells: pl.DataFrame) -> InputTable:
        def place(row: int) -> str:
            return f"line {next(itertools.islice(self._body(), row, None))[0]}"

        usual = None if self.separator == ";" else "."  # Semicolons go with decimal commas.
        return InputTable(
            str(self.path), cells, self.header, self.wanted, place, usual_decimal=usual
        )


def _reader(text: str, separator: str) -> "Reader":
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)


def _first_rows(text: str, separator: str, count: int = HEADER_DEPTH) -> list[list[str]]:
    rows: list[list[str]] = []
    with suppress(csv.Error):
        rows.extend(itertools.islice(_reader(text, separator), count))
    return rows
