"""The one reading of cells as labels, whatever held them."""

import decimal
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from bellmark.base.errors import ModelError
from bellmark.formats.spelling import MISSING, OFTEN_MISSING, parse_label, tidied
from bellmark.models.labels import Label, Labels, unwrapped

_DOUBTFUL = OFTEN_MISSING - {"None"}
GAP = object()  # In place of the label of a cell that holds none.


def read_labels(cells: list[Any], verbatim: bool) -> list[Label]:
    """The label in each of some distinct cells.

    Text that is `verbatim` stays text, unless two cells turn out to spell one label.
    """
    if _are_plain_words(cells):
        return cells
    texts = [cell for cell in cells if isinstance(cell, str)]
    labels = [GAP if text.strip() in MISSING else parse_label(text) for text in texts]
    _settle_by_context(texts, labels, cells)
    if verbatim and len({*labels, GAP}) - 1 == len(labels) - labels.count(GAP):
        labels = [GAP if label is GAP else str(t) for t, label in zip(texts, labels, strict=True)]
    if len(texts) == len(cells):
        return labels
    of_texts = iter(labels)
    return [next(of_texts) if isinstance(cell, str) else _of_value(cell) for cell in cells]


def _are_plain_words(cells: list[Any]) -> bool:
    """A quick check for the usual case, where each cell is its own label."""
    if {*map(type, cells)} != {str} or not (MISSING | _DOUBTFUL).isdisjoint(cells):
        return False
    return all(map(str.isidentifier, cells)) and all(map(str.isascii, cells))


def _settle_by_context(texts: list[str], labels: list[Label], cells: Sequence[Any]) -> None:
    """Mend the few readings that depend on the other cells."""
    known = set(texts) if "." in "".join(texts) else set()
    spellings: dict[str, str] = {}
    for at in (at for at, text in enumerate(texts) if not text[:1].isalpha()):
        text, label = texts[at], labels[at]
        if isinstance(label, str) and label[:1] in "([":  # Such as "(0, dry)" and "(0,dry)".
            labels[at] = spellings.setdefault(re.sub(r",\s+", ",", label), label)
        elif known and (section := re.fullmatch(r"(\d+)\.([1-9]\d*0)", text)):
            before = f"{section[1]}.{int(section[2]) - 1}"  # After 1.1 and 1.9, 1.10 is a name.
            labels[at] = text if {before, text.rstrip("0")} <= known else label
    names = (text for text, label in zip(texts, labels, strict=True) if isinstance(label, str))
    if all(text in _DOUBTFUL for text in names):  # Among numbers or tuples, NA is no name.
        doubtful = [at for at, text in enumerate(texts) if text in _DOUBTFUL]
        for at in doubtful if len(doubtful) < len(cells) else ():
            labels[at] = GAP


def as_known(given: Any, known: Labels) -> Any:
    """A label that the user typed, read as a cell is if that makes it one of these."""
    if isinstance(given, Mapping):
        return {as_known(label, known): each for label, each in given.items()}
    if isinstance(given, str) and given not in known and parse_label(given) in known:
        return parse_label(given)
    return given


def terminal_positions(terminal: Any, states: Labels, kind: str) -> list[int]:
    """Where the states of ``terminal=`` are. It may be just one."""
    if terminal is None:
        return []
    is_one = terminal in states or isinstance(terminal, str) or not isinstance(terminal, Iterable)
    labels = [as_known(label, states) for label in ([terminal] if is_one else terminal)]
    for label in labels:
        if label not in states:
            known = f"states look like {states!r}"
            raise ModelError(f"terminal {label!r} is not in the {kind}; {known}")
    return [states.index(label) for label in labels]


def _of_value(cell: Any) -> Label:
    label = tidied(unwrapped(float(cell) if isinstance(cell, decimal.Decimal) else cell))
    parts = label if isinstance(label, tuple) else [label]
    return GAP if any(isinstance(part, float) and part != part for part in parts) else label
