"""Many labels as arrays: a group for each form, with a column for each of its leaves."""

import functools
import operator
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bellmark.base.arrays import Counts
from bellmark.compile.partial.instructions import MOST_WHOLE
from bellmark.compile.partial.values import (
    NUMBERS,
    WHOLES,
    Flattened,
    Form,
    Instance,
    is_tuple,
    kinds_in,
    opened,
)


class Column(NamedTuple):
    kind: type
    numbers: NDArray[Any]  # Of the narrowest type that holds them.
    objects: Sequence[Any] = ()  # Unless the kind is a number, `numbers` are positions in these.

    @classmethod
    def of(cls, kind: type, leaves: Sequence[Any]) -> Self:
        if kind in NUMBERS:
            return cls.of_numbers(kind, np.array(leaves, kind))
        keys = leaves if kind is str else list(map(id, leaves))
        distinct = dict(zip(keys, leaves, strict=True))
        places = {key: place for place, key in enumerate(distinct)}
        return cls.of_numbers(kind, np.array([places[key] for key in keys]), [*distinct.values()])

    @classmethod
    def of_numbers(cls, kind: type, numbers: NDArray[Any], objects: Sequence[Any] = ()) -> Self:
        if kind in NUMBERS - WHOLES:
            return cls(kind, np.array(numbers))
        widest = -max(int(numbers.max()) + 1, -int(numbers.min()))
        return cls(kind, numbers.astype(np.min_scalar_type(widest)), objects)

    def leaves(self, rows: slice) -> Sequence[Any]:
        if self.kind not in NUMBERS:
            return [self.objects[place] for place in self.numbers[rows].tolist()]
        numbers: NDArray[Any] = self.numbers[rows].astype(self.kind)
        return list(numbers) if issubclass(self.kind, np.generic) else numbers.tolist()

    def leaf(self, row: int) -> Any:
        number = self.numbers.item(row)
        return self.kind(number) if self.kind in NUMBERS else self.objects[number]


class Group(NamedTuple):
    form: Form
    positions: Counts  # Of its labels among all, in order.
    columns: list[Column]


def grouped(labels: Sequence[Any]) -> list[Group]:
    return [
        Group(form, positions, list(map(Column.of, kinds_in(form), leaves)))
        for form, positions, leaves in _split(labels, np.arange(len(labels)), (type, _size, _form))
    ]


def assembled(form: Form, leaves: Iterator[Sequence[Any]], count: int) -> Sequence[Any]:
    """Labels from a sequence for each leaf."""
    if isinstance(form, type):
        return next(leaves)
    kind, tag, *members = form
    rows = list(zip(*[assembled(member, leaves, count) for member in members], strict=True))
    if kind is tuple:
        return rows or [()] * count
    make = Instance(tag, ()).real if kind is Instance else functools.partial(tuple.__new__, kind)
    return list(map(make, rows or [()] * count))  # type: ignore[arg-type]


def _split(labels: Sequence[Any], positions: Counts, tests: Sequence[Any]) -> Iterator[Any]:
    """Sort labels by ever finer tests, until each lot has one form."""
    if (leaves := _leaves(form := _form(labels[0]), labels)) is not None:
        yield form, positions, leaves
        return
    lots = defaultdict(list)
    for place, key in enumerate(map(tests[0], labels)):
        lots[key].append(place)
    for places in lots.values():
        yield from _split([labels[place] for place in places], positions[places], tests[1:])


def _size(label: Any) -> int:
    return len(label) if is_tuple(label) else 0


def _form(label: Any) -> Form:
    return Flattened(label, is_label=True).form


def _leaves(form: Form, labels: Sequence[Any]) -> list[Sequence[Any]] | None:
    """A sequence for each leaf, or None if the labels do not all have this form."""
    if isinstance(form, type):
        if form in (int, np.int64) and set(map(type, labels)) == {form}:
            return [labels] if min(labels) > -MOST_WHOLE and max(labels) < MOST_WHOLE else None
        is_plain = form in NUMBERS or form is str
        return [labels] if set(map(type if is_plain else _form, labels)) == {form} else None
    kind, tag, *members = form
    if set(map(type, labels)) != {tag[0] if kind is Instance else kind}:
        return None
    if kind is Instance:
        labels = [getattr(opened(label), "parts", ()) for label in labels]
    if set(map(len, labels)) != {len(members)}:
        return None
    leaves = []
    for at, member in enumerate(members):
        if (inner := _leaves(member, list(map(operator.itemgetter(at), labels)))) is None:
            return None
        leaves += inner
    return leaves
