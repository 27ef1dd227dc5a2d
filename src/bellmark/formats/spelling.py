"""How a label is written in a cell, so that it reads back unchanged.

``7``, ``2.5`` and ``(2, 100)`` are numbers and tuples. All other text is itself, ``007``, ``NA``
and ``None`` included. Text that would pass for something else is quoted, as in ``'7'``, and None
and the booleans are bracketed, as in ``(None)``.
"""

import ast
import re
import unicodedata
from contextlib import suppress

from bellmark.models.labels import Label, unwrapped

WHOLE = "0|-?[1-9][0-9]{0,99}"

_NUMBER = re.compile(rf"({WHOLE})(\.0)?|(-?[0-9]+(\.[0-9]+)?(e[+-][0-9]+)?)")
_WHOLE_TUPLE = re.compile(rf"\((?:{WHOLE})(?:, ?(?:{WHOLE}))+\)")
_FORMULA = "=", "+", "-", "@"


def parse_label(text: str) -> Label:
    """The label that a cell, or a word on the command line, stands for."""
    text = text.strip()
    if text[:1].isalpha():
        return unicodedata.normalize("NFC", text)  # Programs differ in how they store an accent.
    if number := _NUMBER.fullmatch(text):
        if number[1]:
            return int(number[1])
        return float(text) if repr(float(text)) == text else text
    if _WHOLE_TUPLE.fullmatch(text):  # The usual kind, at a fifth of the cost.
        return tuple(map(int, text[1:-1].split(",")))
    if text[:1] + text[-1:] in ("()", "''", '""'):
        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            label = ast.literal_eval(text)
            if is_plain(label) and type(label) not in (int, float):
                return label
    return unicodedata.normalize("NFC", text)


def spell_label(label: Label, *, guard: bool = False) -> str:
    """The reverse. With `guard`, text that a spreadsheet would run as a formula is quoted too."""
    label = unwrapped(label)
    if label is None or isinstance(label, bool):
        return f"({label})"
    if not isinstance(label, str):
        if is_plain(label):
            return repr(label)
        label = str(label)
    is_safe = label.isprintable() and not (guard and label.startswith(_FORMULA))
    return label if label and is_safe and parse_label(label) == label else repr(label)


def is_plain(label: object) -> bool:
    """Whether this is a number, a string, None, or nested tuples of those."""
    if isinstance(label, tuple):
        return all(map(is_plain, label))
    return label is None or isinstance(label, int | float | str)
