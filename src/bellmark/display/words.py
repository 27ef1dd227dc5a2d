"""Numbers and labels as short text."""

import math
import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from bellmark.base.figures import figure as figure
from bellmark.models.labels import Label
from bellmark.models.terms import Terms, word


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


def parts(terms: Terms, state: Label) -> Label:
    """A state's number as its place in the problem's grid, and any other state as it is."""
    if terms.shape and isinstance(state, int | np.integer) and 0 <= state < math.prod(terms.shape):
        return tuple(map(int, np.unravel_index(state, terms.shape)))
    return state


def action(terms: Terms, taken: Label) -> str:
    return label(word(terms, terms.action, taken) or taken)


def state(terms: Terms, thing: Label) -> str:
    """For a table. A state's number stays beside its parts, as the policy goes by that."""
    if not (named := _named_parts(terms, thing)):
        return label(thing)
    text = label(tuple(word(terms, name, part) or part for name, part in named), 80)
    return text if isinstance(thing, tuple) else f"{thing} {text}"


def state_in_full(terms: Terms, thing: Label) -> str:
    """Such as "wear 3", "stock 5, on order 2" or "Major wear"."""
    if named := _named_parts(terms, thing):
        return ", ".join(label(word(terms, n, part) or f"{n} {label(part)}") for n, part in named)
    if isinstance(thing, str):
        return label(thing)
    return label(word(terms, state_name(terms), thing) or f"{state_name(terms)} {label(thing)}")


def _named_parts(terms: Terms, thing: Label) -> list[tuple[str, Label]]:
    thing, names = parts(terms, thing), terms.state
    fits = isinstance(thing, tuple) and isinstance(names, tuple) and len(thing) == len(names)
    return list(zip(names, thing, strict=True)) if fits else []


def joined(texts: Iterable[str]) -> str:
    *most, last = list(texts) or [""]
    return f"{', '.join(most)} and {last}" if most else last


def state_heading(terms: Terms) -> str:
    return "state " * bool(terms.shape) + state_name(terms)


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
    return name.removeprefix("mean_").removeprefix("final_").replace("_", " ")


def sentence(remark: str) -> str:
    return f"{remark[:1].upper()}{remark[1:].rstrip('.')}."


def code(setting: object) -> str:
    """A setting as it would be typed."""
    return getattr(setting, "__name__", None) or repr(setting)
