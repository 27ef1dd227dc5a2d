"""Enumerate the outcomes of a simulator's step, by running it once for each way its draws fall."""

import reprlib
from collections import deque
from collections.abc import Callable
from typing import Any

from bellmark.base import settings
from bellmark.base.errors import ModelError
from bellmark.models.builders.draws import Choices, DrawReader
from bellmark.models.builders.functions import UNHASHABLE, is_hashable
from bellmark.models.doubts import Doubt, wrong_sum
from bellmark.models.labels import Label

Draw = Callable[[Any], Any]
Step = Callable[[Label, Label, Draw], tuple[Label, float]]

MAX_DRAWS = 1_000
MAX_PATHS = 250_000
TAIL = 1e-12
REPEATED_PAIRS = 100  # The first pairs are run twice, to catch randomness that bypasses `draw`.

_FIXED = {int, float, bool, str, type(None)}

NOT_REPEATABLE = "step gave two results for the same draws; take all randomness from draw"


class _Place(int):
    """Stands for a value that `step` may make anew, and change, each time that it is run."""

    def among(self, distribution: Any) -> Any:
        if isinstance(distribution, dict):
            distribution = [value for value, chance in distribution.items() if chance]
        if self >= len(distribution):
            raise ModelError(NOT_REPEATABLE)
        return distribution[self]


class Enumeration:
    """Turns a `step` into an `outcomes` function, searching its tree of draws depth first."""

    def __init__(self, step: Step, tail: float, max_draws: int, max_paths: int) -> None:
        if not callable(step):
            raise ModelError(f"step must be a function, not {reprlib.repr(step)}")
        self.step = step
        self.max_draws = settings.whole("max_draws", max_draws, 1)
        self.max_paths = settings.whole("max_paths", max_paths, 1)
        self.read = DrawReader(settings.number("tail", tail, 1e-15, 0.1), self.max_paths)
        self.tail_cut = 0.0  # The greatest chance, over pairs, that some draw falls in a cut tail.
        self.doubt: Doubt | None = None
        self.doubted_sum = 1.0
        self.pairs_seen = 0

        # The path being run: for each draw, the value, the chance so far, and what is left to try.
        self.values: list[Any] = []
        self.chances = [1.0]
        self.untried: list[Choices] = []
        self.depth = 0
        self.cut = 0.0

    def __call__(self, state: Label, action: Label) -> list[tuple[float, Label, float]]:
        try:
            merged = self._enumerate(state, action)
            self.pairs_seen += 1
            if self.pairs_seen <= REPEATED_PAIRS and not _same(
                merged, self._enumerate(state, action)
            ):
                raise ModelError(NOT_REPEATABLE)
        except ModelError as error:
            raise ModelError(f"state {state!r}, action {action!r}: {error}") from None
        if self.read.worst_sum != self.doubted_sum:
            self.doubted_sum = self.read.worst_sum
            whose = f"state {state!r}, action {action!r}: a draw's"
            self.doubt = wrong_sum(whose, self.read.worst_sum)
        self.tail_cut = max(self.tail_cut, self.cut)
        return [(chance, next_state, reward) for (next_state, reward), chance in merged.items()]

    def _enumerate(self, state: Label, action: Label) -> dict[tuple[Label, float], float]:
        merged: dict[tuple[Label, float], float] = {}
        step, draw, self.cut = self.step, self._draw, 0.0
        values, chances, untried = self.values, self.chances, self.untried
        del values[:], chances[1:], untried[:]  # A fault may have left some.
        for _ in range(self.max_paths):
            self.depth = 0
            result = step(state, action, draw)
            if self.depth < len(values):
                raise ModelError(NOT_REPEATABLE)
            if not isinstance(result, (tuple, list)) or len(result) != 2:
                raise ModelError(f"step must give (next_state, reward), not {reprlib.repr(result)}")
            try:
                if chance := chances[-1]:  # It may be too small for a float.
                    outcome = result[0], result[1]
                    merged[outcome] = merged.get(outcome, 0.0) + chance
            except TypeError:
                part = result[1] if is_hashable(result[0]) else result[0]
                raise ModelError(f"{reprlib.repr(part)} {UNHASHABLE}") from None
            # Change the last draw that has a value left to try, and forget those after it.
            while untried and not untried[-1]:
                del values[-1], chances[-1], untried[-1]
            if not untried:
                return merged
            values[-1], chance = untried[-1].pop()
            chances[-1] = chances[-2] * chance
        raise ModelError(
            f"its draws can fall in more than {self.max_paths:,} ways. Draw a total at once, "
            "and not piece by piece, or raise max_paths="
        )

    def _draw(self, distribution: Any) -> Any:
        depth = self.depth
        self.depth = depth + 1
        if depth == len(self.values):
            if depth == self.max_draws:
                raise ModelError(
                    f"step drew more than {depth:,} times. If it loops until a draw comes up, "
                    "draw the count from scipy.stats.geom; otherwise raise max_draws="
                )
            choices, cut = self.read(distribution)
            self.cut += cut * self.chances[-1]
            if _holds_objects(distribution):
                choices = [(_Place(at), chance) for at, (_, chance) in enumerate(choices)]
            self.untried.append(choices[:0:-1])
            self.values.append(choices[0][0])
            self.chances.append(self.chances[-1] * choices[0][1])
        value = self.values[depth]
        return value.among(distribution) if type(value) is _Place else value


def _holds_objects(distribution: Any) -> bool:
    if isinstance(distribution, (list, tuple, deque)):
        return not _FIXED.issuperset(map(type, distribution))
    kinds: set[Any] = set(map(type, distribution)) if isinstance(distribution, dict) else set()
    return any(kind.__hash__ is object.__hash__ for kind in kinds - _FIXED)


def _same(first: dict[Any, float], second: dict[Any, float]) -> bool:
    return first == second or repr(first) == repr(second)  # A NaN is refused later, by name.
