"""Checks on the numbers and words that users pass as settings."""

import dataclasses
import math
import numbers
from collections.abc import Collection, Mapping
from typing import Any

from bellmark.base.errors import SettingError, keyword


@dataclasses.dataclass(frozen=True, repr=False)
class Settings:
    """A record of settings that prints as the shortest call that makes it."""

    def __repr__(self) -> str:
        shown = []
        for field in sorted(dataclasses.fields(self), key=lambda field: field.kw_only is True):
            value = getattr(self, field.name)
            if field.default is dataclasses.MISSING or repr(value) != repr(field.default):
                shown.append(f"{field.name}={getattr(value, '__name__', None) or repr(value)}")
        return f"{type(self).__name__}({', '.join(shown)})"


def number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """A finite number within bounds."""
    if not (_is_finite(value) and low <= value <= high):
        raise SettingError(f"{name} must be a finite number{_between(low, high)}, not {value!r}")
    return float(value)


def positive(name: str, value: Any) -> float:
    if not (_is_finite(value) and value > 0):
        raise SettingError(f"{name} must be a finite number above 0, not {value!r}")
    return float(value)


def whole(name: str, value: Any, low: int = 0, high: float = math.inf) -> int:
    """A whole number within bounds. Floats such as 1e6 pass."""
    if not (_is_finite(value) and value % 1 == 0 and low <= value <= high):
        raise SettingError(f"{name} must be a whole number{_between(low, high)}, not {value!r}")
    return int(value)


def one_of(name: str, value: Any, choices: Collection[Any]) -> None:
    if value not in list(choices):
        raise SettingError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def unused(where: str, **keywords: object) -> None:
    """Refuse any of these that was given, so that none is dropped in silence."""
    for name, value in keywords.items():
        if value is not None:
            raise SettingError(f"{keyword(name)} does not apply to {where}")


def name(setting: str, given: Any, names: Collection[str], others: Mapping[str, str]) -> str:
    """One of the names, however it is capitalised, joined or shortened."""
    if isinstance(given, str) and given in names:
        return given
    spelled = str(given).strip().lower().replace("_", "-").replace(" ", "-")
    spelled = others.get(spelled, spelled)
    if spelled not in names:
        one_of(setting, given, names)
    return spelled


def _is_finite(value: Any) -> bool:
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    return is_number and abs(value) < math.inf


def _between(low: float, high: float) -> str:
    if high < math.inf:
        return f" from {low:,} to {high:,}"
    return f" of at least {low:,}" if low > -math.inf else ""
