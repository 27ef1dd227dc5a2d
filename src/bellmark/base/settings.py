"""Checks on the numbers and words that users pass as settings."""

import math
import numbers
from collections.abc import Collection
from typing import Any

from bellmark.base.errors import SettingError


def number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """A finite number within bounds."""
    if not (_is_finite(value) and low <= value <= high):
        raise SettingError(f"{name} must be a finite number{_between(low, high)}, not {value!r}")
    return float(value)


def whole(name: str, value: Any, low: int = 0, high: float = math.inf) -> int:
    """A whole number within bounds. Floats such as 1e6 pass."""
    if not (_is_finite(value) and value % 1 == 0 and low <= value <= high):
        raise SettingError(f"{name} must be a whole number{_between(low, high)}, not {value!r}")
    return int(value)


def one_of(name: str, value: Any, choices: Collection[Any]) -> None:
    if value not in list(choices):
        raise SettingError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def _is_finite(value: Any) -> bool:
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    return is_number and abs(value) < math.inf


def _between(low: float, high: float) -> str:
    if high < math.inf:
        return f" from {low:,} to {high:,}"
    return f" of at least {low:,}" if low > -math.inf else ""
