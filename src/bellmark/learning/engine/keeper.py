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
    notes: Floats  # The lowest mean return of any stretch, and the step at which this one began.
    on_trial: Snapshot | None = None
    kept: Snapshot | None = None

    @classmethod
    def of(cls, clock: Clock, pairs: int) -> "Keeper":
        keeper = cls(new_stretch(), new_form(), np.array([np.inf, 0]))
        keeper._learn_for(clock, max(FIRST_TRIAL, pairs))
        return keeper

    def turn(self, clock: Clock, snapshot: Callable[[], Snapshot]) -> None:
        """Begin a trial or end one, once the stretch is over."""
        (mean, episodes), steps = self.stretch.result(clock), int(clock.steps)
        taken, self.notes[:] = steps - int(self.notes[1]), (min(self.notes[0], mean), steps)
        if self.on_trial is None:
            self.on_trial = copy.deepcopy(snapshot())
            self.stretch.begin(clock, 1 + int(TRIAL * steps), 1 + int(TRIAL * clock.episodes))
            return
        self.form.add(mean, episodes)
        if self.form.holds_up():
            self.kept = self.on_trial
        self.on_trial = None
        self._learn_for(clock, max(int(GROWTH * steps), LEAST_WAIT * taken))

    def choice(self, clock: Clock) -> Snapshot | None:
        """None for the learner's own policy, if that has more to gain than to lose by now."""
        if self.on_trial is None:
            (mean, episodes), rating = self.stretch.result(clock), self.form.ratings[1]
            if episodes >= FEWEST_EPISODES and mean - rating > rating - self.notes[0]:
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
