"""Arrays of results that answer to the user's own labels."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bellmark.models.columns import Columns, LabelColumn
from bellmark.models.conveniences import Saveable
from bellmark.models.labels import Label
from bellmark.models.pairs import Pairs


class ByState(Mapping[Label, Any], Saveable):
    """A read-only mapping from states, held as an array."""

    def __init__(self, pairs: Pairs, array: NDArray[Any]) -> None:
        self.pairs = pairs
        self.array = array.view()
        self.array.flags.writeable = False

    def __iter__(self) -> Iterator[Label]:
        return iter(self.pairs.states)

    def __len__(self) -> int:
        return len(self.pairs.states)

    def __repr__(self) -> str:
        shown = [f"{state!r}: {item!r}" for state, item in itertools.islice(self.items(), 6)]
        rest = [f"... {len(self):,} states"] if len(self) > len(shown) else []
        return f"{type(self).__name__}({{{', '.join(shown + rest)}}})"


class Amounts(ByState):
    """Numbers. With `as_costs` they are still held as rewards, but their tables hold costs."""

    def __init__(self, pairs: Pairs, array: NDArray[Any], as_costs: bool = False) -> None:
        super().__init__(pairs, array)
        self.as_costs = as_costs

    def column(self) -> dict[str, NDArray[Any]]:
        """The numbers under their title."""
        return {"cost": 0 - self.array} if self.as_costs else {"value": self.array}


class StateValues(Amounts):
    """A number for each state: ``values[state]``. As an array, it follows ``mdp.states``."""

    def __getitem__(self, state: Label) -> Any:
        return self.array.item(self.pairs.locate(state))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.array, dtype) if copy else np.asarray(self.array, dtype)

    def columns(self) -> Columns:
        return {"state": LabelColumn(self.pairs.states, np.arange(len(self))), **self.column()}


class ActionValues(Amounts):
    """A number for each legal pair: ``q[state, action]``, or ``q[state]`` for a dict by action.

    As an array it is states by actions. Illegal pairs hold NaN there, or 0 if these are counts.
    """

    def __getitem__(self, key: Any) -> Any:
        pairs = self.pairs
        if key not in pairs.states and isinstance(key, tuple) and len(key) == 2:
            state, action = key
            if state in pairs.states:
                if (pair := pairs.find(pairs.locate(state), action)) is None:
                    raise KeyError(f"action {action!r} is not legal in state {state!r}")
                return self.array.item(pair)
        return {pairs.action_of(i): self.array.item(i) for i in pairs.of(pairs.locate(key))}

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        shape = len(self.pairs.states), len(self.pairs.actions)
        blank = np.nan if self.array.dtype.kind == "f" else 0
        matrix = np.full(shape, blank, dtype or self.array.dtype)
        matrix[self.pairs.state, self.pairs.action] = self.array
        return matrix

    def columns(self) -> Columns:
        return self.pairs.columns() | self.column()
