"""Rates that change as a run goes on. Wherever a schedule fits, so does a plain number."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from bellmark.base import settings
from bellmark.base.errors import SettingError
from bellmark.compile.jit import record
from bellmark.learning.approximations import Spline, fit_cubics
from bellmark.learning.engine.clock import Clock
from bellmark.learning.engine.table import Index, QTable

COUNTS = ("steps", "episodes", "visits", "state_visits", "best_score")
STEPS, EPISODES, VISITS, STATE_VISITS, BEST_SCORE = range(len(COUNTS))


@dataclass(frozen=True, repr=False)
class Schedule(settings.Settings):
    """A rate as a function of a count n, which starts at 0. Call it to see its values.

    Args:
        over: What n counts: "steps", "episodes", the earlier "visits" of the state-action pair,
            the earlier "state_visits", or the "best_score" of any episode so far.
    """

    over: str = field(default="steps", kw_only=True)

    def __post_init__(self) -> None:
        settings.one_of("over", self.over, COUNTS)
        self.curve()

    def __call__(self, n: float) -> float:
        """The rate at this count."""
        return self.curve().at(n)

    def curve(self) -> Any:
        """The formula, as a record with the method ``at(n)``."""
        raise NotImplementedError

    def quick_curve(self) -> Any:
        """The same to nine digits or more, for kernels."""
        return self.curve()


Rate = float | Schedule


@dataclass(frozen=True, repr=False)
class Constant(Schedule):
    """``value``, always.

    Args:
        value: The rate.
        over: Makes no difference here.

    Examples:
        >>> bm.Constant(0.1)(1000)
        0.1
    """

    value: float

    def curve(self) -> "_Ramp":
        return _Ramp(settings.number("value", self.value, 0), float(self.value), 1.0)


@dataclass(frozen=True, repr=False)
class Geometric(Schedule):
    """``start * ratio**n``, down to `floor`.

    Args:
        start: The rate at n = 0.
        ratio: What each count multiplies it by, above 0 and at most 1.
        floor: The rate never falls below this.
        over: What n counts, from 0: "steps", "episodes", the pair's earlier "visits", the earlier
            "state_visits", or the "best_score" of any episode so far.

    Examples:
        >>> rate = bm.Geometric(1, 0.5, floor=0.1, over="episodes")
        >>> round(rate(2), 6), rate(10)
        (0.25, 0.1)
    """

    start: float
    ratio: float
    floor: float = 0.0

    def curve(self) -> "_Decay":
        speed = -math.log(settings.number("ratio", self.ratio, 1e-300, 1))
        return _Decay(*_limits(self.start, self.floor), speed)


@dataclass(frozen=True, repr=False)
class Exponential(Schedule):
    """``start * exp(-n / scale)``, down to `floor`.

    Args:
        start: The rate at n = 0.
        scale: The count over which it falls by a factor of e.
        floor: The rate never falls below this.
        over: What n counts, from 0: "steps", "episodes", the pair's earlier "visits", the earlier
            "state_visits", or the "best_score" of any episode so far.

    Examples:
        >>> round(bm.Exponential(1, 1000)(1000), 3)
        0.368
    """

    start: float
    scale: float
    floor: float = 0.0

    def curve(self) -> "_Decay":
        return _Decay(*_limits(self.start, self.floor), 1 / settings.positive("scale", self.scale))


@dataclass(frozen=True, repr=False)
class Linear(Schedule):
    """From `start` to `end` as n goes from 0 to `duration`, and `end` from then on.

    Args:
        start: The rate at n = 0.
        end: The last rate.
        duration: The count at which that is reached.
        over: What n counts, from 0: "steps", "episodes", the pair's earlier "visits", the earlier
            "state_visits", or the "best_score" of any episode so far.

    Examples:
        >>> rate = bm.Linear(1, 0, 100)
        >>> rate(25), rate(200)
        (0.75, 0.0)
    """

    start: float
    end: float
    duration: float

    def curve(self) -> "_Ramp":
        ends = settings.number("start", self.start, 0), settings.number("end", self.end, 0)
        return _Ramp(*ends, settings.positive("duration", self.duration))


@dataclass(frozen=True, repr=False)
class Power(Schedule):
    """``start / (1 + n / scale)**power``, down to `floor`.

    It counts "visits" unless told otherwise, so ``Power(1)`` takes a plain average.

    Args:
        power: How fast it falls. Step sizes converge for powers above 0.5 and up to 1.
        start: The rate at n = 0.
        scale: Stretches the count, so that the rate falls later.
        floor: The rate never falls below this.
        over: What n counts, from 0: "steps", "episodes", the pair's earlier "visits", the earlier
            "state_visits", or the "best_score" of any episode so far.

    Examples:
        >>> [bm.Power(1)(n) for n in (0, 1, 3)]
        [1.0, 0.5, 0.25]
    """

    power: float
    start: float = 1.0
    scale: float = 1.0
    floor: float = 0.0
    over: str = field(default="visits", kw_only=True)

    def curve(self) -> "_PowerLaw":
        power, scale = (
            settings.number("power", self.power, 0),
            settings.positive("scale", self.scale),
        )
        return _PowerLaw(*_limits(self.start, self.floor), power, 1 / scale)

    def quick_curve(self) -> "_PowerLaw | _Harmonic | Spline":
        start, floor, power, speed = law = self.curve()
        if power == 1:
            return _Harmonic(start, floor, speed)
        is_tame = power < 1 and self.over != "best_score"
        return Spline(_power_cubics(start, power, speed), floor) if is_tame else law


@dataclass(frozen=True, repr=False)
class Formula(Schedule):
    """Your own ``function(n)``, which is compiled.

    Args:
        function: Gives a rate of 0 or more for a count.
        over: What n counts, from 0: "steps", "episodes", the pair's earlier "visits", the earlier
            "state_visits", or the "best_score" of any episode so far.

    Examples:
        >>> bm.Formula(lambda n: 5 / (5 + n), over="visits")(15)
        0.25
    """

    function: Callable[[float], float]

    def curve(self) -> "_Formula":
        from bellmark.compile.user_code import compile_function

        return _Formula(compile_function(self.function, 0.0, role="schedule"))


def _limits(start: float, floor: float) -> tuple[float, float]:
    return settings.number("start", start, 0), settings.number("floor", floor, 0, start)


@functools.lru_cache(32)
def _power_cubics(start: float, power: float, speed: float) -> Any:
    return fit_cubics(lambda n: start * np.float_power(1 + speed * n, -power))


@record
class _Decay(NamedTuple):
    start: float
    floor: float
    speed: float

    def at(self, n: float) -> float:
        # Short of underflow, which is slow.
        return max(self.start * math.exp(max(-self.speed * n, -500.0)), self.floor)


@record
class _Ramp(NamedTuple):
    start: float
    end: float
    duration: float

    def at(self, n: float) -> float:
        return (
            self.start + (self.end - self.start) * (n / self.duration)
            if n < self.duration
            else self.end
        )


@record
class _PowerLaw(NamedTuple):
    start: float
    floor: float
    power: float
    speed: float

    def at(self, n: float) -> float:
        return max(self.start * (1 + self.speed * n) ** -self.power, self.floor)


@record
class _Harmonic(NamedTuple):
    start: float
    floor: float
    speed: float

    def at(self, n: float) -> float:
        return max(self.start / (1 + self.speed * n), self.floor)


@record
class _Formula(NamedTuple):
    function: Callable[[float], float]

    def at(self, n: float) -> float:
        rate = self.function(n)
        if not rate >= 0:
            raise SettingError("a Formula schedule gave a rate that is negative or NaN")
        return rate


@record
class FixedRate(NamedTuple):
    value: float

    def now(self, clock: Clock, q: QTable, state: Index, visits: int) -> float:
        """The rate in a state, for a pair with this many earlier visits."""
        return self.value

    def is_timeless(self) -> bool:
        """Whether those visits are all that it can depend on."""
        return True


@record
class VisitRate(NamedTuple):
    curve: Any

    def now(self, clock: Clock, q: QTable, state: Index, visits: int) -> float:
        return self.curve.at(float(visits))

    def is_timeless(self) -> bool:
        return True


@record
class ScheduledRate(NamedTuple):
    curve: Any
    over: int

    def is_timeless(self) -> bool:
        return False

    def now(self, clock: Clock, q: QTable, state: Index, visits: int) -> float:
        if self.over == STATE_VISITS:
            n = float(q.state_visits(state))
        elif self.over == BEST_SCORE:
            n = clock.best_score
        else:
            n = float(clock.steps if self.over == STEPS else clock.episodes)
        return self.curve.at(n)


def check_rate(name: str, rate: Rate, high: float = math.inf) -> None:
    if not isinstance(rate, Schedule):
        if callable(rate):
            raise SettingError(f"to use a function as {name}, pass bm.Formula(function, over=...)")
        settings.number(name, rate, 0, high)
    elif not isinstance(rate, Formula):  # The others are monotone, so their ends bound them.
        settings.number(f"the largest {name}", max(rate(0), rate(1e300)), 0, high)


def compile_rate(rate: Rate, *, by_state: bool = False) -> FixedRate | VisitRate | ScheduledRate:
    """A rate for kernels. One that belongs to a state has no pair, so counts the state's visits."""
    if not isinstance(rate, Schedule):
        return FixedRate(float(rate))
    if isinstance(rate, Constant):
        return FixedRate(float(rate.value))
    curve, over = rate.quick_curve(), COUNTS.index(rate.over)
    if over != VISITS:
        return ScheduledRate(curve, over)
    return ScheduledRate(curve, STATE_VISITS) if by_state else VisitRate(curve)


def counts_visits(rate: object) -> bool:
    return isinstance(rate, Schedule) and rate.over in ("visits", "state_visits")
