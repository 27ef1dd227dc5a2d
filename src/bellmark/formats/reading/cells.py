"""The one reading of cells as labels, whatever held them."""

import decimal
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from bellmark.base.errors import ModelError
from bellmark.formats.spelling import MISSING, OFTEN_MISSING, parse_label, tidied
from bellmark.models.labels import Label, Labels, unwrapped

GAP = object()  # In place of the label of a cell that holds none.


def read_labels(cells: Sequence[Any], verbatim: bool) -> list[Label]:
    """The label in each of some distinct cells.

    Text that is `verbatim` stays text, unless two cells turn out to spell one label.
    """
    texts = [cell for cell in cells if isinstance(cell, str)]
    if not texts:
        return list(map(_of_value, cells))
    spellings: dict[str, str] = {}
    read: dict[str, Label] = {}
    for text in texts:
        label = GAP if text.strip() in MISSING else parse_label(text)
        if isinstance(label, str) and label[:1] in "([":  # Such as "(0, dry)" and "(0,dry)".
            label = spellings.setdefault(re.sub(r",\s+", ",", label), label)
        read[text] = label
    for text in texts:  # After 1.1 and 1.9, the section 1.10 is no number.
        section = text.endswith("0") and re.fullmatch(r"(\d+)\.([1-9]\d*0)", text)
        if section and {f"{section[1]}.{int(section[2]) - 1}", text.rstrip("0")} <= read.keys():
            read[text] = text
    labels = [read[cell] if isinstance(cell, str) else _of_value(cell) for cell in cells]

    # Among numbers or tuples, "NA" is no name.
    doubtful = {text for text in OFTEN_MISSING - {"None"} if text in read}
    if doubtful:
        others = [x for x in labels if x is not GAP and x not in doubtful]
        if others and not any(isinstance(label, str) for label in others):
            read |= dict.fromkeys(doubtful, GAP)
    named = [label for label in read.values() if label is not GAP]
    if verbatim and len(set(named)) == len(named):
        read = {text: GAP if label is GAP else str(text) for text, label in read.items()}
    return [read[c] if isinstance(c, str) else x for c, x in zip(cells, labels, strict=True)]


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
