"""Keep a good policy, since learning with approximation can lose one that it had.

Now and then a frozen copy of the greedy policy plays some episodes, in the run's own steps.
"""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from bellmark.base.arrays import Floats
from bellmark.compile.jit import record
from bellmark.compile.streams import Stream
from bellmark.learning.engine.agent import AgentState, Experience
from bellmark.learning.engine.clock import Clock
from bellmark.learning.engine.state import Saved, is_sound
from bellmark.learning.engine.table import Index, QTable, best_pair
from bellmark.learning.engine.trials import Form, Stretch, new_form, new_stretch
from bellmark.learning.learner import NEVER

FIRST_TRIAL = 5000  # Steps.
GROWTH = 0.125  # Of the steps, from one trial to the next.
TRIAL = 0.006  # Of the steps or the episodes so far.
LEAST_WAIT = 15  # Times as many steps as the last trial took.
FEWEST_EPISODES = 3  # To judge the learner's own play by.
HASTE = 3  # Trials come this much sooner while the learner earns far more than the kept policy.

_NOTES = np.dtype(
    [
        ("began", np.int64),  # The step at which this stretch did.
        ("lowest", np.float64),  # The mean return of the worst stretch,
        ("highest", np.float64),  # the best rating,
        ("learning", np.float64),  # and the mean returns of the latest stretch of learning
        ("kept", np.float64),  # and of the kept policy's trial.
    ]
)


class Snapshot(NamedTuple):
    representation: Any
    q: QTable
    bounds: Floats  # That the representation was made for.

    def saved(self) -> Saved:
        return self._asdict()


@dataclass
class Keeper:
    stretch: Stretch  # Of learning, or of the trial.
    form: Form
    notes: Any  # One record of _NOTES.
    on_trial: Snapshot | None = None
    kept: Snapshot | None = None

    @classmethod
    def of(cls, clock: Clock, pairs: int) -> "Keeper":
        notes = np.array([(0, np.inf, -np.inf, np.nan, np.nan)], _NOTES).view(np.recarray)[0]
        keeper = cls(new_stretch(), new_form(), notes)
        keeper._learn_for(clock, max(FIRST_TRIAL, pairs))
        return keeper

    def turn(self, clock: Clock, snapshot: Callable[[], Snapshot]) -> None:
        """Begin a trial or end one, once the stretch is over."""
        (mean, episodes), steps, notes = self.stretch.result(clock), int(clock.steps), self.notes
        taken, notes.began, notes.lowest = steps - int(notes.began), steps, min(notes.lowest, mean)
        if self.on_trial is None:
            self.on_trial, notes.learning = copy.deepcopy(snapshot()), mean
            self.stretch.begin(clock, 1 + int(TRIAL * steps), 1 + int(TRIAL * clock.episodes))
            return
        self.form.add(mean, episodes)
        notes.highest = max(notes.highest, self.form.ratings[0])
        # Policies that stall by turns look like noise, which must not excuse losing half the gain.
        if self.form.holds_up() and mean >= (notes.lowest + notes.highest) / 2:
            self.kept, notes.kept = self.on_trial, mean
        self.on_trial = None
        wait = max(int(GROWTH * steps), LEAST_WAIT * taken)
        self._learn_for(clock, wait // HASTE if self._is_far_ahead(notes.learning) else wait)

    def choice(self, clock: Clock) -> Snapshot | None:
        """None for the learner's own policy, if that has more to gain than to lose by now."""
        if self.on_trial is None:
            mean, episodes = self.stretch.result(clock)
            if episodes >= FEWEST_EPISODES and self._is_far_ahead(mean):
                return None
        return self.kept

    def frozen(self, agent: AgentState, choosing: Any) -> "tuple[AgentState, Idle]":
        """What the loop runs during a trial, where `choosing` stands in for exploration."""
        assert self.on_trial
        held, q, _ = self.on_trial
        return agent._replace(q=q, representation=held, exploration=choosing), Idle()

    def copy(self) -> "Keeper":
        """A kept snapshot never changes, so it is shared."""
        return replace(copy.deepcopy(replace(self, kept=None)), kept=self.kept)

    def saved(self) -> Saved:
        return vars(self)

    def is_sound(self, agent: AgentState) -> bool:
        return is_sound((self.on_trial, self.kept), agent)

    def _is_far_ahead(self, mean: float) -> bool:
        """Whether this lies further above the kept policy's return than that above the worst."""
        return bool(mean - self.notes.kept > self.notes.kept - self.notes.lowest)

    def _learn_for(self, clock: Clock, steps: int) -> None:
        self.stretch.begin(clock, steps, NEVER // 4, patience=NEVER // 4)


@record
class Best(NamedTuple):
    trust_untried: bool

    def choose(self, q: QTable, state: Index, clock: Clock, stream: Stream) -> Index:
        return Index(best_pair(q, state, self.trust_untried))


@record
class Idle(NamedTuple):
    unused: bool = False

    def looks_ahead(self) -> bool:
        return False

    def update(self, agent: AgentState, step: Experience) -> None:
        agent.clock.unlearned += 1
