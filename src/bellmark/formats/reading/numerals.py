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
