"""Numbers as people read them."""

import math


def figure(number: float | None, digits: int = 4) -> str:
    """A number to about this many digits, though never rounded above the units."""
    if number is None or math.isnan(number):
        return "n/a"
    if 10 ** (digits - 1) <= abs(number) < 1e12:
        return f"{number:,.0f}"
    return f"{number + 0.0:,.{digits}g}"
