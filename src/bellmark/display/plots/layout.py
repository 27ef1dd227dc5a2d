"""Where each state goes in a plot, judged by the shape of its label alone."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from matplotlib.axis import Axis

from bellmark.base.arrays import Counts, Flags, Floats
from bellmark.display import words
from bellmark.display.plots import style
from bellmark.models.labels import Label
from bellmark.models.pairs import Pairs
from bellmark.models.terms import Terms, word

Place = Callable[[Label], Label]
MOST_GROUPS = 4


class Scale(NamedTuple):
    """One part of some labels, as ranks among its distinct `levels`."""

    name: str
    ranks: Counts
    levels: Any  # An array if they are numbers, and otherwise a list.
    is_worded: bool = False  # Whether the levels say what they are without the name.

    @classmethod
    def of(cls, name: str, labels: Sequence[Label]) -> Self:
        kinds = set(map(type, labels))
        if all(issubclass(kind, int | float | np.number) and kind is not bool for kind in kinds):
            numbers = np.array(labels)
            if numbers.dtype.kind in "iuf" and np.isfinite(numbers).all():
                levels, ranks = np.unique(numbers.astype(float), return_inverse=True)
                return cls(name, ranks, levels)
        names = list(dict.fromkeys(labels))
        if len(names) < 10_000:
            names.sort(key=words.order)
        rank_of = {name: rank for rank, name in enumerate(names)}
        return cls(name, np.array([rank_of[label] for label in labels], int), names)

    @classmethod
    def worded(cls, terms: Terms, name: str, labels: Sequence[Label]) -> Self:
        """With the problem's words in place of numbers, if it has one for each."""
        scale = cls.of(name, labels)
        if name in terms.names and scale.is_numeric:
            known = [word(terms, name, int(at) if at % 1 == 0 else at) for at in scale.levels]
            return cls(name, scale.ranks, known, is_worded=True) if all(known) else scale
        return scale

    def title(self, rank: int) -> str:
        """One level, named in full."""
        level = self.levels[rank]
        is_flag = isinstance(level, bool | np.bool_)
        if self.is_worded or (isinstance(level, str) and self.name.startswith("part ")):
            return words.label(level)
        return f"{self.name}: {('yes' if level else 'no') if is_flag else words.label(level, 16)}"

    @property
    def is_numeric(self) -> bool:
        return isinstance(self.levels, np.ndarray)

    @property
    def places(self) -> Floats:
        """Where each label lies along an axis."""
        return self.levels[self.ranks] if self.is_numeric else self.ranks.astype(float)

    @property
    def spacing(self) -> float:
        has_steps = self.is_numeric and len(self.levels) > 1
        return float(np.median(np.diff(self.levels))) if has_steps else 1.0

    def mark(self, axis: Axis) -> None:
        if not self.is_numeric:
            style.name_ticks(axis, range(len(self.levels)), self.levels)
        elif not (self.levels % 1).any():
            style.whole_ticks(axis)


@dataclass(frozen=True)
class Layout:
    """States along a line, or on a map if there is a `down`. Groups get a line or a map each."""

    states: Counts  # Positions in the model of those that have a place.
    across: Scale
    down: Scale | None = None
    groups: Scale | None = None
    hidden: tuple[str, ...] = ()  # Parts with no axis, so that their states share a cell.

    def each_group(self) -> list[tuple[str, Flags]]:
        if (groups := self.groups) is None:
            return [("", np.ones(len(self.states), bool))]
        return [(groups.title(rank), groups.ranks == rank) for rank in range(len(groups.levels))]

    def as_lines(self) -> "Layout":
        """A map of a few long rows reads better as a line for each."""
        if self.down is None or self.groups or self.hidden:
            return self
        few, many = sorted((self.down, self.across), key=lambda scale: len(scale.levels))
        is_narrow = len(few.levels) <= MOST_GROUPS and len(many.levels) > 2 * len(few.levels)
        return Layout(self.states, many, groups=few) if is_narrow else self


def lay_out(
    pairs: Pairs, terms: Terms, wanted: Flags, chosen: Counts, place: Place | None
) -> Layout:
    """Place the wanted states. On a map, terminal states whose labels fit get a cell too."""
    positions, scales = scales_of(pairs, terms, wanted, place)
    actions = np.append(pairs.action, 0)[chosen[positions]]
    return _arrange(positions, scales, actions)


def scales_of(
    pairs: Pairs, terms: Terms, wanted: Flags, place: Place | None
) -> tuple[Counts, list[Scale]]:
    """The states that have a place, and a scale for each part of their labels."""
    is_own, place = place is None, place or (partial(words.parts, terms) if terms.shape else None)
    positions = np.flatnonzero(wanted)
    labels = _labels(pairs, positions, place)
    width, fitting = Counter(map(_width, labels)).most_common(1)[0]
    if width == 0 or fitting < 0.9 * len(labels):
        return positions, [Scale.worded(terms, words.state_name(terms), labels)]

    ends = np.flatnonzero(pairs.terminal & ~wanted)
    positions, labels = np.r_[positions, ends], labels + _labels(pairs, ends, place)
    fits = [_width(label) == width for label in labels]
    columns = zip(*(label for label, fit in zip(labels, fits, strict=True) if fit), strict=True)
    is_named = isinstance(terms.state, tuple) and len(terms.state) == width and is_own
    names = terms.state if is_named else [f"part {part + 1} of the state" for part in range(width)]
    return positions[fits], [
        Scale.worded(terms, *each) for each in zip(names, columns, strict=True)
    ]


def _arrange(states: Counts, scales: list[Scale], actions: Counts) -> Layout:
    """Give the axes to the two parts that vary most, in the order (row, column).

    If others must then be merged, the axes go to the parts that best explain the actions.
    """
    by_variety = sorted(range(len(scales)), key=lambda part: -len(scales[part].levels))
    parts = [part for part in by_variety if len(scales[part].levels) > 1] or [0]
    if len(parts) == 1:
        return Layout(states, scales[parts[0]])
    has_groups = len(parts) == 3 and len(scales[parts[2]].levels) <= MOST_GROUPS
    if not has_groups:
        parts.sort(key=lambda part: -_explained(actions, scales[part].ranks))
    down, across = (scales[part] for part in sorted(parts[:2]))
    if has_groups:
        return Layout(states, across, down, groups=scales[parts[2]])
    return Layout(states, across, down, hidden=tuple(scales[part].name for part in parts[2:]))


def _explained(numbers: Counts, ranks: Counts) -> float:
    """The sum of squares between ranks, but for a constant."""
    return float(np.sum(np.bincount(ranks, numbers) ** 2 / np.bincount(ranks)))


def _labels(pairs: Pairs, positions: Counts, place: Place | None) -> list[Label]:
    labels = pairs.states.take(positions)
    return list(map(place, labels)) if place else labels


def _width(label: Label) -> int:
    return len(label) if isinstance(label, tuple) else 0
