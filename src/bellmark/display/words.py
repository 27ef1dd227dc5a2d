"""Numbers and labels as short text."""

import math
import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from bellmark.models.labels import Label
from bellmark.models.terms import Terms


def figure(number: float | None, digits: int = 4) -> str:
    """A number to about this many digits, though never rounded above the units."""
    if number is None or math.isnan(number):
        return "n/a"
    if 10 ** (digits - 1) <= abs(number) < 1e12:
        return f"{number:,.0f}"
    return f"{number + 0.0:,.{digits}g}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def percent(share: float) -> str:
    return f"{figure(100 * share, 2)}%"


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    return re.sub(r"[^ -~\n]", lambda c: c[0] if c[0].isprintable() else ascii(c[0])[1:-1], text)


def label(thing: Label, width: int = 60) -> str:
    """A state, action or setting on one line."""
    if isinstance(thing, tuple):
        text = f"({', '.join(map(label, thing))})"
    elif isinstance(thing, float | np.floating):
        text = f"{thing:.10g}"
    else:
        text = printable(str(thing)[: width + 1]).replace("\n", "\\n")
    return text if len(text) <= width else f"{text[: width - 1]}…"


def listing(things: Iterable[Label], most: int = 6) -> str:
    labels = [label(thing) for thing in things]
    rest = [f"and {len(labels) - most:,} more"] * (len(labels) > most)
    return ", ".join(labels[:most] + rest)


def shown(terms: Terms, value: Any) -> Any:
    """Values as the problem's people think of them: costs are positive."""
    return -value if terms.is_cost and value is not None else value


def quantity(terms: Terms, otherwise: str = "value") -> str:
    """What to head a column or an axis of values with."""
    return terms.unit or ("cost" if terms.is_cost else otherwise)


def amount(terms: Terms, value: float, digits: int = 4) -> str:
    """Such as "10.3 drops" or "a return of 0.92"."""
    number = figure(shown(terms, value), digits)
    return f"{number} {terms.unit}" if terms.unit else f"a {quantity(terms, 'return')} of {number}"


def state_name(terms: Terms) -> str:
    return terms.state if isinstance(terms.state, str) else label(terms.state)


def order(thing: Label) -> tuple[Any, ...]:
    """A key that sorts numbers by size and tuples by part, and leaves the rest as they stand."""
    if isinstance(thing, tuple):
        return 1, tuple(map(order, thing))
    return (0, thing) if isinstance(thing, int | float | np.number) else (2,)


def variant(name: str) -> str:
    """A variant's name without the long decimals that a computed grid leaves in it."""
    return re.sub(r"(?<==)-?\d+\.\d{9,}", lambda found: f"{float(found[0]):.5g}", name)


def column(name: str) -> str:
    """What to call the mean of a study's column."""
    return name.removeprefix("mean_").replace("_", " ")


def sentence(remark: str) -> str:
    return f"{remark[:1].upper()}{remark[1:].rstrip('.')}."


def code(setting: object) -> str:
    """A setting as it would be typed."""
    return getattr(setting, "__name__", None) or repr(setting)
