"""Flaws in a model's input that are harmless at a low discount, and refused at a higher one."""

from typing import NamedTuple

from bellmark.base.errors import ModelError

MOST_LOST = 1e-3  # How much probability may go astray over 1 / (1 - discount) steps.


class Doubt(NamedTuple):
    """A model keeps its gravest doubt, since its discount may be replaced after it is built."""

    safe_discount: float  # The highest at which it cannot matter.
    fault: str
    advice: str

    def check(self, discount: float, use: str = "") -> None:
        """Refuse a discount at which it could matter."""
        if discount > self.safe_discount:
            use = use or f"at discount {discount:.12g}"
            raise ModelError(f"{self.fault}, which could matter {use}. {self.advice}")


def wrong_sum(whose: str, total: float) -> Doubt:
    """The doubt about probabilities that miss 1 by a little, and not through rounding."""
    return Doubt(
        1 - abs(total - 1) / MOST_LOST,
        f"{whose} probabilities sum to {total:.14g}, not 1",
        "List every outcome, or divide the probabilities by their sum",
    )


def gravest(*doubts: Doubt | None) -> Doubt | None:
    return min(filter(None, doubts), default=None)
