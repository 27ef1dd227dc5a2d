"""Cast a file's plainest columns from text to numbers, all at once and in parallel."""

import polars as pl

from bellmark.formats.reading.numerals import decimal_marks


def with_plain_numbers(text: pl.DataFrame, amounts: list[str], decimal: str | None) -> pl.DataFrame:
    """Turn columns of text into numbers where that cannot change their meaning, for speed.

    The `amounts` become floats, but only together, as one odd cell may show what a mark in another
    column means. Other columns become integers if they hold just 0, 1, 2, ...
    """
    top = text.head(1000)
    if decimal is None:
        marks = decimal_marks(pl.concat([pl.Series(dtype=pl.String), *top.select(amounts)]))
        decimal, amounts = (marks.pop(), amounts) if len(marks) == 1 else (".", [])
    ways = {name: _float(name, decimal) if name in amounts else _id(name) for name in text.columns}
    for rows in top, text:  # Columns of words drop out early.
        numbers, odd = pl.collect_all(
            rows.lazy().select(way[part] for way in ways.values()) for part in (0, 1)
        )
        unfit = {c.name for c in numbers if c.null_count() > rows[c.name].null_count()}
        unfit |= {column.name for column in odd if column.item()}
        unfit |= set(amounts) if unfit & set(amounts) else set()
        ways = {name: way for name, way in ways.items() if name not in unfit}
    return pl.DataFrame([(numbers if name in ways else text)[name] for name in text.columns])


def _float(name: str, decimal: str) -> tuple[pl.Expr, pl.Expr]:
    """A column as numbers, and whether some cell means another number than it is cast to."""
    text = pl.col(name)
    if decimal == ".":
        return text.cast(pl.Float64, strict=False), pl.lit(False).alias(name)
    pointed = text.str.replace(",", ".", literal=True)
    return pointed.cast(pl.Float64, strict=False), text.str.contains(".", literal=True).any()


def _id(name: str) -> tuple[pl.Expr, pl.Expr]:
    """The same. Text that sorts before "1", such as "007" or "+7", is not an integer."""
    text = pl.col(name)
    return text.cast(pl.Int32, strict=False), ((text < "1") & (text != "0")).any()
