"""How a label is written in a cell, so that it reads back unchanged.

``7``, ``7.0``, ``2.5``, ``(2, 100)`` and ``[2 100]`` are numbers and tuples. All other text is
itself, ``007`` and ``None`` included. Text that would pass for something else is quoted, as in
``'7'``, and None and the booleans are bracketed, as in ``(None)``.
"""

import ast
import math
import re
import unicodedata
from contextlib import suppress

from bellmark.models.labels import Label, unwrapped

WHOLE = "0|-?[1-9][0-9]{0,99}"

# What programs write for a missing value. Those of the second kind are sometimes names.
MISSING = {"", "NaN", "<NA>", "NaT", "\\N", "#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?"}
MISSING |= {"#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#ERROR!", "#NV", "#WERT!", "#BEZUG!"}
OFTEN_MISSING = {"NA", "N/A", "n/a", "nan", "null", "NULL", "None"}

_NUMBER = re.compile(
    rf"({WHOLE})(\.0*)?|-?(0|[1-9][0-9]*)(\.[0-9]+([eE][+-]?[0-9]+)?|[eE][+-][0-9]+)"
)
_PART = re.compile(rf"{WHOLE}|'[\w .-]*'")
_FLAT_TUPLE = re.compile(rf"\((?:{_PART.pattern})(?:, ?(?:{_PART.pattern}))+\)")
_NUMPY_SCALAR = re.compile(r"\bnp\.(?:(?:u?int|float)[0-9]+|str_)(\([^()]*\))|\bnp\.(True|False)_")
_NUMPY_ARRAY = re.compile(r"\[[-+.0-9e\s]+\]")
_FORMULA = "=", "+", "-", "@"


def parse_label(text: str) -> Label:
    """The label that a cell, or a word on the command line, stands for."""
    text = text.strip()
    if text[:1].isalpha() and not text.startswith("np."):
        return unicodedata.normalize("NFC", text)  # Programs differ in how they store an accent.
    if number := _NUMBER.fullmatch(text):
        if number[1]:
            return int(number[1])
        return tidied(float(text)) if math.isfinite(float(text)) else text
    if _FLAT_TUPLE.fullmatch(text):  # The usual kind, at a fifth of the cost.
        return tuple([part[1:-1] if part[0] == "'" else int(part) for part in _PART.findall(text)])
    code = text if text[:1] in "'\"" else _NUMPY_SCALAR.sub(lambda s: s[1] or f"({s[2]})", text)
    if _NUMPY_ARRAY.fullmatch(code):
        code = f"[{','.join(code[1:-1].split())}]"
    if code[:1] + code[-1:] in ("()", "[]", "''", '""'):
        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            label = tidied(unwrapped(ast.literal_eval(code)))
            if is_plain(label) and (type(label) not in (int, float) or code != text):
                return label
    return unicodedata.normalize("NFC", text)


def tidied(label: Label) -> Label:
    """An equal label, with whole numbers as integers."""
    if isinstance(label, tuple):
        return tuple(map(tidied, label))
    return int(label) if type(label) is float and abs(label) < 2**53 and label % 1 == 0 else label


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
    is_safe &= label not in MISSING and label not in OFTEN_MISSING - {"None"}
    return label if is_safe and parse_label(label) == label else repr(label)


def is_plain(label: object) -> bool:
    """Whether this is a number, a string, None, or nested tuples of those."""
    if isinstance(label, tuple):
        return all(map(is_plain, label))
    return label is None or isinstance(label, int | float | str)
