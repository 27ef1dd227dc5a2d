"""Judge a line of policies by what each earns when it is played, so as to keep a good one."""

from typing import Any, NamedTuple

import numpy as np

from bellmark.base.arrays import Floats
from bellmark.learning.engine.clock import Clock
from bellmark.learning.engine.state import Saved, fields_of

PATIENCE = 1000  # Steps that a stretch waits, at the least, for its last episode to end.
KEPT, LATELY = 9, 4  # Trials.
PRIOR = 1.5  # The trials before count as this many episodes of the latest policy.

_STRETCH = np.dtype(
    [
        ("first_episode", np.int64),
        ("earned_before", np.float64),
        ("enough_steps", np.int64),
        ("enough_episodes", np.int64),
        ("last_step", np.int64),
    ]
)


class Stretch(NamedTuple):
    """Play that lasts for some steps or episodes, and then to the end of the episode under way."""

    marks: Any  # One record of _STRETCH.

    def begin(self, clock: Clock, steps: int, episodes: int, patience: int = PATIENCE) -> None:
        marks = self.marks
        marks.first_episode, marks.earned_before = clock.episodes, _earned(clock)
        marks.enough_steps, marks.enough_episodes = clock.steps + steps, clock.episodes + episodes
        marks.last_step = clock.steps + steps + max(steps, patience)

    @property
    def due_at(self) -> tuple[int, int]:
        """A step and an episode."""
        return int(self.marks["enough_steps"]), int(self.marks["enough_episodes"])

    def is_due(self, clock: Clock) -> bool:
        step, episode = self.due_at
        return bool(clock["steps"] >= step or clock["episodes"] >= episode)

    def is_over(self, clock: Clock) -> bool:
        """Ask once it is due. If it is not over, it is next due when it will be."""
        marks = self.marks
        if clock.episode_began == clock.steps or clock.steps >= marks.last_step:
            return True
        marks.enough_steps, marks.enough_episodes = marks.last_step, clock.episodes + 1
        return False

    def result(self, clock: Clock) -> tuple[float, int]:
        """The mean return, and over how many episodes. One that is under way counts."""
        episodes = int(clock.episodes - self.marks.first_episode)
        episodes += bool(clock.episode_began < clock.steps)
        return (_earned(clock) - float(self.marks.earned_before)) / max(episodes, 1), episodes

    def saved(self) -> Saved:
        return fields_of(self.marks)


def new_stretch() -> Stretch:
    return Stretch(np.zeros(1, _STRETCH).view(np.recarray)[0])


def _earned(clock: Clock) -> float:
    return float(clock.earlier_returns + clock.episode_return)


class Form(NamedTuple):
    """How a line of policies has done. A policy is much like the one before, so both count."""

    means: Floats  # Of the latest trials, latest first, or NaN.
    ratings: Floats  # The latest policy's, and the bar: the highest so far, less its noise.

    def add(self, mean: float, episodes: int) -> None:
        before = mean if np.isnan(self.ratings[0]) else self.ratings[0]
        rating = (episodes * mean + PRIOR * before) / (episodes + PRIOR)
        self.means[:] = mean, *self.means[:-1]
        if np.count_nonzero(~np.isnan(self.means)) == LATELY:  # Only now is the noise known.
            self.ratings[1] -= self.noise
        self.ratings[:] = rating, np.fmax(rating - self.noise, self.ratings[1])

    @property
    def noise(self) -> float:
        """About a trial's standard error, from the smaller changes. The larger may be real."""
        changes = abs(np.diff(self.means[~np.isnan(self.means)]))
        return 2 * float(np.sort(changes)[len(changes) // 4]) if len(changes) >= LATELY - 1 else 0.0

    def holds_up(self, *others: "Form") -> bool:
        """Whether the latest policy is as good as any, as far as noise lets one tell."""
        bar = np.nanmax([form.ratings[1] for form in (self, *others)])
        return bool(min(self.means[0] + self.noise, self.ratings[0] + self.noise / 2) >= bar)

    def beats(self, other: "Form") -> bool:
        """Whether this line's latest trials are better by more than their standard error."""
        ours, theirs = (form.means[:LATELY] for form in (self, other))
        return bool(ours.mean() - theirs.mean() > np.hypot(ours.std(), theirs.std()) / 2)

    def saved(self) -> Saved:
        return self._asdict()


def new_form() -> Form:
    return Form(np.full(KEPT, np.nan), np.full(2, np.nan))
