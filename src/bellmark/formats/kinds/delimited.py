"""CSV and its kin. Polars reads every cell as text, and `reading` says what each one means."""

import codecs
import csv
import functools
import io
import itertools
import re
from contextlib import suppress
from typing import BinaryIO, NamedTuple

import polars as pl
from charset_normalizer import from_bytes

from bellmark.base.errors import ModelError, SettingError, keyword
from bellmark.formats.kinds.format import Format, InputFile
from bellmark.formats.reading.headers import HEADER_DEPTH, NUMBERS, Header, Wanted
from bellmark.formats.reading.plain import with_plain_numbers
from bellmark.formats.reading.table import InputTable

SEPARATORS = ",;\t|"
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # The strictest first.

_QUOTED_CELL = rf'(?<![^{SEPARATORS}\n]) *("(?:[^"]|"")*+") *(?![^{SEPARATORS}\r\n])'
_TOP = 1 << 18  # How many letters are searched for the header.
_SURPLUS = "surplus"  # A column beyond the header's last.


class Layout(NamedTuple):
    """What the head of a file shows."""

    encoding: str
    separator: str
    header: Header
    lines_above: int  # Those before the first row of data.
    is_tidy: bool  # Whether it is UTF-8 that Polars can read where it lies.


def read(file: InputFile, wanted: Wanted) -> InputTable:
    _, separator, header, lines_above, _ = layout = _layout(file, wanted)
    text = _cells(file, layout)
    usual = None if separator == ";" else "."  # Semicolons go with decimal commas.
    cells = pl.DataFrame({column: text[str(at)] for column, at in header.positions.items()})
    cells = with_plain_numbers(cells, header.keys(*NUMBERS), file.decimal or usual)
    place = functools.partial(_line, cells, lines_above)
    if text[_SURPLUS].count() and (long := text[_SURPLUS].cast(str).str.contains(r"\S")).any():
        raise ModelError(
            f"{file.path}, {place(long.arg_true()[0])}: the row has more cells than the header's "
            f"{len(header.names)}. A cell that holds {separator!r} needs double quotes around it"
        )
    cells = pl.DataFrame(list(map(_stripped, cells)))
    return InputTable(str(file.path), cells, header, wanted, place, usual_decimal=usual)


def write(frame: pl.DataFrame, file: BinaryIO, separator: str = ",") -> None:
    # Without a byte-order mark, Excel garbles all but ASCII.
    has_accents = pl.any_horizontal(False, pl.col(pl.String).str.contains("[^ -~]").any())
    frame.write_csv(file, separator=separator, include_bom=frame.select(has_accents).item())


CSV = Format(read, write, quotes_formulas=True)
TSV = CSV._replace(write=functools.partial(write, separator="\t"))


def _layout(file: InputFile, wanted: Wanted) -> Layout:
    """The separator is the one under which some row looks most like the wanted header."""
    encoding = file.encoding or _encoding(file)
    head = _decoded(file, file.head, encoding, errors="ignore")  # It may stop within a letter.
    tops = {mark: _top_rows(head, mark) for mark in SEPARATORS}
    found = {mark: wanted.find(rows.values()) for mark, rows in tops.items()}
    separator = max(found, key=lambda mark: wanted.likelihood(found[mark]))
    header = wanted.check(found[separator], str(file.path))
    is_tidy = codecs.lookup(encoding).name.startswith("utf-8") and _tidied(head, separator) == head
    return Layout(encoding, separator, header, [0, *tops[separator]][header.row + 1], is_tidy)


def _cells(file: InputFile, layout: Layout) -> pl.DataFrame:
    """Each column's text, under its position."""
    is_in_place = layout.is_tidy and not file.is_whole
    schema = {str(at): pl.String() for at in range(len(layout.header.names))}
    try:
        return pl.read_csv(
            file.path.resolve() if is_in_place else _text(file, layout).encode("utf-8-sig"),
            has_header=False,
            separator=layout.separator,
            skip_lines=layout.lines_above,
            schema=schema | {_SURPLUS: pl.Categorical()},  # That takes the least room.
            missing_columns="insert",
            extra_columns="ignore",
            truncate_ragged_lines=True,
            glob=False,
        )
    except pl.exceptions.PolarsError as error:
        raise _unreadable(file, layout, error) from None


def _encoding(file: InputFile) -> str:
    even = file.head + b" " * (len(file.head) % 2)  # UTF-16 comes in pairs of bytes.
    fits = [fit.encoding for fit in from_bytes(even, cp_isolation=ENCODINGS, threshold=1)]
    if not fits:
        advice = f"pass {keyword('encoding')}"
        raise ModelError(f"{file.path} is not UTF-8, UTF-16 or Windows text; {advice}")
    return min(fits, key=ENCODINGS.index)


def _decoded(file: InputFile, data: bytes, encoding: str, errors: str = "strict") -> str:
    try:
        return data.decode(encoding, errors).removeprefix("\ufeff")
    except LookupError:
        raise SettingError(f"there is no text encoding {encoding!r}") from None
    except UnicodeError as error:
        advice = f"name its encoding, as in {keyword('encoding', repr('cp1252'))}"
        raise ModelError(f"{file.path} is not {encoding} text: {error}; {advice}") from None


def _text(file: InputFile, layout: Layout) -> str:
    return _tidied(_decoded(file, file.contents(), layout.encoding), layout.separator)


def _tidied(text: str, separator: str) -> str:
    """As a spreadsheet would write it: with no spaces round a quoted cell, quotes round one such
    as 5" pipe, no lone carriage return, and no end-of-file mark."""
    text, edge = re.sub("\r(?!\n)", "\n", text).rstrip("\x1a"), separator + r"\r\n"
    proper = rf'(?:[^"]*+(?<![^{edge}])"(?:[^"]++|"")*+"(?![^{edge}]))*+[^"]*+'
    if '"' not in text or re.fullmatch(proper, text):
        return text
    typed = rf'(?<![^{edge}])( *+[^"{edge}]++"[^{edge}]*+)'
    return re.sub(f"{_QUOTED_CELL}|{typed}", lambda cell: cell[1] or _quoted(cell[2]), text)


def _quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"'


def _top_rows(text: str, separator: str) -> dict[int, list[str]]:
    """The rows that may be the header, each under the number of its last line."""
    lines = io.StringIO(text[:_TOP], newline="")
    rows, top = csv.reader(lines, delimiter=separator, skipinitialspace=True), {}
    with suppress(csv.Error):
        for cells in itertools.islice(rows, HEADER_DEPTH):
            top[rows.line_num] = cells
    return top


def _stripped(column: pl.Series) -> pl.Series:
    """A cell of nothing but spaces is empty."""
    is_padded = column.dtype == pl.String and (column < "!").any()
    return column.str.strip_chars().replace("", None) if is_padded else column


def _line(cells: pl.DataFrame, above: int, row: int) -> str:
    texts = (column.head(row) for column in cells if column.dtype == pl.String)
    breaks = sum(text.str.count_matches("\n").sum() for text in texts)
    return f"line {above + 1 + row + breaks}"


def _unreadable(file: InputFile, layout: Layout, error: Exception) -> ModelError:
    """Polars names no line, so look for the quote that it stumbled on."""
    body = _text(file, layout).split("\n", layout.lines_above)[-1]
    quotes = re.finditer(f'{_QUOTED_CELL}|"', body)
    if (stray := next((quote for quote in quotes if not quote[1]), None)) is None:
        return ModelError(f"{file.path} is not a readable table: {error}")
    line = layout.lines_above + 1 + body.count("\n", 0, stray.start())
    return ModelError(
        f"{file.path}, line {line}: a quote is never closed, or stands within a cell. "
        'To keep it, double it and quote the whole cell, as in "5"" pipe"'
    )
