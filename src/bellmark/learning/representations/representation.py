"""What all representations share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from bellmark.base import settings
from bellmark.base.arrays import Floats, Indices
from bellmark.base.errors import SettingError
from bellmark.compile.jit import inlined, record
from bellmark.compile.streams import Stream
from bellmark.learning.engine.state import Saved
from bellmark.learning.engine.table import Index, QTable
from bellmark.learning.schedules import Power, Rate
from bellmark.models.labels import Labels
from bellmark.models.pairs import Pairs

MAX_VALUES = 100_000_000  # Q values or weights.
UNBOUNDED = 1e30  # Gymnasium also writes "no bound" as the largest float32.
EXTREMES = 2.0 ** np.array([31, 32, 63, 64])  # And people write it as the largest integer.

PerFeature = float | Sequence[float]  # One number stands for the same in every feature.


class Observations(NamedTuple):
    """What a problem says about its observations' bounds. They are infinite where unknown."""

    low: Floats
    high: Floats

    @classmethod
    def stated(cls, low: Any, high: Any, size: int) -> "Observations":
        bounds = np.array([per_feature("bounds", side, size) for side in (low, high)])
        is_extreme = np.isclose(abs(bounds)[..., None], EXTREMES, rtol=1e-7).any(axis=-1)
        return cls(*np.where(is_extreme, np.copysign(np.inf, bounds), bounds))

    @classmethod
    def unbounded(cls, size: int) -> "Observations":
        return cls.stated(-np.inf, np.inf, size)


@dataclass(frozen=True, kw_only=True, repr=False)
class Representation(settings.Settings):
    """A way to hold Q values for observations that are vectors of numbers.

    Args:
        features: ``features(observation)`` gives the numbers to use in its place.
        low: Each feature's lowest value. By default, what the problem states or the run sees.
        high: Each feature's highest value.
        keep_best: Try the greedy policy now and then, and return one that did well.
    """

    features: Callable[[Any], Any] | None = None
    low: PerFeature | None = None
    high: PerFeature | None = None
    keep_best: bool = True

    state_version: ClassVar[int] = 1  # Raise it when the saved arrays change meaning.
    is_table: ClassVar[bool] = True  # Each row is one state, and shares nothing with others.
    has_cells: ClassVar[bool] = True
    is_managed: ClassVar[bool] = True  # Whether the run sees to its bounds and its best policy.
    step_size: ClassVar[Rate] = Power(0.6)  # For a learner that names none.

    @property
    def title(self) -> str:
        """What messages call it."""
        return type(self).__name__

    @property
    def finds_bounds(self) -> bool:
        """Whether a run may take them from its observations."""
        return self.low is None and self.high is None

    def cell_count(self, observations: Observations) -> int:
        """0 if it has no cells."""
        return 0

    def rows(self, observations: Observations, actions: Labels, reach: int) -> Pairs:
        raise NotImplementedError

    def compile(self, observations: Observations, q: QTable, stream: Stream) -> Any:
        """A record that can ``locate`` an observation's row, ``refresh`` it and ``adjust`` it.

        Its ``see_ending`` may ask the world for the observation that came with a termination.
        """
        raise NotImplementedError

    def around(self, rule: Any, agent: Any) -> Any:
        """The rule to run in place of a learner's own."""
        return rule

    def bounds(self, observations: Observations, *, finite: bool = True) -> Observations:
        low, high = (
            stated if given is None else per_feature(name, given, len(stated))
            for name, given, stated in zip(
                ("low", "high"), (self.low, self.high), observations, strict=True
            )
        )
        if finite and not np.all(known := np.maximum(abs(low), abs(high)) < UNBOUNDED):
            name, feature = type(self).__name__, np.argmin(known)
            raise SettingError(f"feature {feature} has no bounds; give {name} low= and high=")
        if not np.all(low < high):
            raise SettingError(f"low must be below high, but they are {low} and {high}")
        return Observations(low, high)


def per_feature(name: str, given: Any, size: int) -> Floats:
    try:
        return np.broadcast_to(np.array(given, dtype=float), size).copy()
    except (TypeError, ValueError):
        raise SettingError(
            f"{name} needs one number, or one for each of the {size} features, not {given!r}"
        ) from None


def full_rows(states: Labels, actions: Labels) -> Pairs:
    """Every action in every state."""
    first = np.arange(len(states) + 1, dtype=Index) * len(actions)
    return Pairs(states, actions, first, np.tile(np.arange(len(actions), dtype=Index), len(states)))


def recent_rows(representation: Representation, count: int, actions: Labels) -> Pairs:
    """Where weights are shared, the table holds the Q values of the latest observations only.

    So exploration, traces and update rules need not know that there is no state behind a row.
    """
    check_size(representation, count * len(actions))
    return full_rows(Labels(range(count)), actions)


@inlined
def take_row(q: QTable, latest: Indices) -> Index:
    """Reuse the oldest of the recent rows."""
    latest[0] = latest[0] + 1 if latest[0] + 1 < q.end else 0
    return latest[0]


def check_size(representation: Representation, values: float) -> None:
    if values > MAX_VALUES:
        raise SettingError(
            f"{representation!r} needs {values:,.0f} values or more; the limit is {MAX_VALUES:,}"
        )


@dataclass(frozen=True, repr=False)
class Discrete(Representation):
    """For a world that numbers its own states."""

    is_managed: ClassVar[bool] = False

    def compile(self, observations: Observations, q: QTable, stream: Stream) -> "Tabular":
        return Tabular(Numbered())

    def __repr__(self) -> str:
        return "a table"


@record
class Numbered(NamedTuple):
    unused: bool = False

    def cell(self, observation: Any) -> Index:
        return Index(observation[0])


@record
class Tabular(NamedTuple):
    """Q values that are the table's own, with a row for each cell."""

    cells: Any

    def locate(self, q: QTable, observation: Any) -> Index:
        return self.cells.cell(observation)

    def refresh(self, q: QTable, state: Index) -> None:
        pass

    def see_ending(self, world: Any, env_state: Any) -> None:
        pass

    def adjust(self, q: QTable, state: Index, pair: Index, step_size: float, error: float) -> None:
        q.write(state, pair, q.values[pair] + step_size * error)

    def saved(self) -> Saved:
        return {}
