"""Numbers as people type them: ``0,25``, ``1/3``, ``25%``, ``$1,200.50``, ``(40)``."""

import math
import re

import polars as pl

# One mark before exactly three digits: 1.234 is about one in London, and over a thousand in Berlin.
AMBIGUOUS = r"^[^0-9.,]*[1-9][0-9]{0,2}[.,][0-9]{3}[^0-9.,]*$"

# Full-width characters, and dashes that stand for a minus.
_ASCII = {code + 0xFEE0: code for code in range(33, 127)} | dict.fromkeys([0x2212, 0x2013], 45)
_CURRENCY = re.compile(r"\s?[$€£¥₹]\s?")
_NUMBER = re.compile(
    r"(?P<sign>[+-]?)(?P<whole>[1-9]\d{0,2}(?P<gap>[.,'\u2019\s])\d{3}((?P=gap)\d{3})*|\d*)"
    r"(?:(?P<mark>[.,])(?P<part>\d*))?(?P<power>[eE][+-]?\d+)?"
)


def with_plain_numbers(text: pl.DataFrame, amounts: list[str]) -> pl.DataFrame:
    """Turn columns of text into numbers where that cannot change their meaning, for speed.

    The `amounts` become floats, but only together: one odd cell may show that a point in another
    column parts thousands. Other columns become integers if they hold just 0, 1, 2, ...
    """
    kinds = {name: pl.Float64 if name in amounts else pl.Int32 for name in text.columns}
    for rows in text.head(1000), text:  # Columns of words drop out early.
        cast = rows.lazy().select(pl.col(c).cast(kinds[c], strict=False) for c in kinds)
        # Text that sorts before "1", such as "007" or "+7", is not the integer that it casts to.
        ids = pl.col(kinds.keys() - amounts)
        is_odd = rows.lazy().select(((ids < "1") & (ids != "0")).any())
        numbers, odd = pl.collect_all([cast, is_odd])
        unfit = {c.name for c in numbers if c.null_count() > rows[c.name].null_count()}
        unfit |= {column.name for column in odd if column.item()}
        unfit |= set(amounts) if unfit & set(amounts) else set()
        kinds = {name: kind for name, kind in kinds.items() if name not in unfit}
    numbers = numbers.rechunk()
    return pl.DataFrame([(numbers if name in kinds else text)[name] for name in text.columns])


def decimal_marks(cells: pl.Series) -> set[str]:
    """The marks that some cell can only be using as its decimal point."""
    clear = cells.filter(~cells.str.contains(AMBIGUOUS))
    return {
        mark
        for mark in ".,"
        if clear.str.contains(rf"^[^{mark}]*[{mark}][0-9]+([^.,]*)$").any()  # Once, and last.
    }


def parse_number(text: str, decimal: str) -> float:
    """The number in a cell, or NaN. The decimal mark settles only what is ambiguous."""
    text = _CURRENCY.sub("", text).strip().translate(_ASCII)
    if text[:1] + text[-1:] == "()":
        return -_ratio(text[1:-1], decimal)
    if text.endswith("-"):
        return -_ratio(text[:-1], decimal)
    return _ratio(text, decimal)


def _ratio(text: str, decimal: str) -> float:
    top, slash, bottom = (f"{text[:-1]}/100" if text.endswith("%") else text).partition("/")
    divisor = _plain(bottom, decimal) if slash else 1
    return _plain(top, decimal) / divisor if divisor else math.nan


def _plain(text: str, decimal: str) -> float:
    number = _NUMBER.fullmatch(text.strip())
    if not (number and (number["whole"] or number["part"])):
        return math.nan
    if number["gap"] and number["gap"] == number["mark"]:
        return math.nan
    is_decimal = number["gap"] == decimal or (number["gap"] in (".", ",") and number["power"])
    if is_decimal and number["whole"].count(number["gap"]) == 1 and not number["mark"]:
        return float(text.replace(",", "."))
    digits = re.sub(r"\D", "", number["whole"])
    return float(f"{number['sign']}{digits}.{number['part'] or 0}{number['power'] or ''}")
