"""Learning on Gymnasium environments, with their own states or through a representation."""

import copy
import functools
from contextlib import AbstractContextManager, suppress
from typing import Any

import numpy as np
from gymnasium import spaces

from bellmark.base.errors import ModelError, SettingError
from bellmark.base.streams import Stream
from bellmark.learning.lens import Function, Lens
from bellmark.learning.policies import EnvironmentPolicy, Judge, ObservationPolicy
from bellmark.learning.representations.representation import (
    Discrete,
    Observations,
    Representation,
    full_rows,
)
from bellmark.learning.table import best_pairs
from bellmark.learning.task import Task
from bellmark.learning.worlds import observed_states
from bellmark.learning.worlds.callback import Server
from bellmark.models.builders import environments
from bellmark.models.kinds import (
    is_table_environment,
)
from bellmark.models.labels import Labels
from bellmark.models.mdp import MDP
from bellmark.models.pairs import Pairs


class EnvironmentTask(Task):
    continues_episodes = False

    def __init__(self, env: Any, discount: float, action_mask: Function | bool) -> None:
        if not isinstance(space := env.action_space, spaces.Discrete):
            raise ModelError(f"learning needs Discrete actions, not {space}")
        self.problem, self.discount = env, discount
        self.stated_step_limit = environments.step_limit(env)
        self._actions = range(space.start, space.start + space.n)
        self._server = Server(env, self._actions, action_mask)

    @property
    def has_score(self) -> bool:
        return self._server.saw_score

    def recall(self, labelled: Pairs, has_score: bool) -> None:
        self._server.saw_score = has_score

    def begin(self, luck: Stream) -> None:
        with np.errstate(over="ignore"):
            self._server.seed = int(luck.bits())

    def running(self) -> AbstractContextManager[Any]:
        return self._server.raising_failures()


class DiscreteEnvironmentTask(EnvironmentTask):
    representation = Discrete()
    observations = Observations.unbounded(1)

    def __init__(self, env: Any, discount: float, action_mask: Function | bool) -> None:
        super().__init__(env, discount, action_mask)
        if not observed_states.count(space := env.observation_space):
            raise SettingError(
                f"observations in {space} need representation=: a Grid, Tiles or a Network"
            )
        self._states = states = observed_states.ObservedStates(space)
        self._graded_discount, self.lists_states = discount, states.is_listed
        self.may_have_model = is_table_environment(env) and states.is_listed
        if states.is_listed:
            self.state_count = states.capacity
            self.pair_count = states.capacity * len(self._actions)
        seen = np.zeros(1)
        slot, rows = seen.data, states.rows

        def show(observation: Any) -> None:
            try:
                slot[0] = rows[observation]
            except (KeyError, TypeError):
                slot[0] = states.row(observation)

        self.world = self._server.world(seen, show)

    def rows(self, reach: int) -> Pairs:
        states = self._states
        labels = states.labels() if states.is_listed else Labels(range(states.capacity))
        return full_rows(labels, Labels(self._actions))

    def labelled(self, rows: Pairs) -> Pairs:
        return rows if self._states.is_listed else full_rows(self._states.labels(), rows.actions)

    def recall(self, labelled: Pairs, has_score: bool) -> None:
        super().recall(labelled, has_score)
        self._states.rows.update((label, row) for row, label in enumerate(labelled.states))

    def policy(self, rows: Pairs, judge: Judge) -> EnvironmentPolicy:
        pairs, chosen = self.labelled(rows), best_pairs(judge.q, judge.trust_untried)
        return EnvironmentPolicy(pairs, chosen[: len(pairs.states)], self._states.label)

    def model(self) -> MDP | None:
        if self.may_have_model:
            with suppress(ModelError):  # Its table does not tell the whole story.
                return MDP.from_gymnasium(self.problem, discount=self._graded_discount)
        return None


class RepresentedEnvironmentTask(EnvironmentTask):
    def __init__(
        self,
        env: Any,
        discount: float,
        action_mask: Function | bool,
        representation: Representation,
    ) -> None:
        super().__init__(env, discount, action_mask)
        self.representation = representation
        space, mask = env.observation_space, action_mask if callable(action_mask) else None
        if representation.features:
            lens = Lens.fitted(
                representation.features, mask, env.reset(seed=0)[0], len(self._actions)
            )
            self.observations = Observations.unbounded(lens.size)
        else:
            box: Any = spaces.flatten_space(space)
            flatten = (
                None if isinstance(space, spaces.Box) else functools.partial(spaces.flatten, space)
            )
            lens = Lens(flatten, mask, len(box.low), len(self._actions))
            self.observations = Observations.stated(box.low, box.high, lens.size)
        self._lens, seen = lens, np.zeros(lens.size)

        def show(observation: Any) -> None:
            is_ready = not lens.features and getattr(observation, "shape", None) == seen.shape
            seen[...] = observation if is_ready else lens.see(observation)

        self.world = self._server.world(seen, show)

    def rows(self, reach: int) -> Pairs:
        return self.representation.rows(self.observations, Labels(self._actions), reach)

    def policy(self, rows: Pairs, judge: Judge) -> ObservationPolicy:
        return ObservationPolicy(self._lens, copy.deepcopy(judge), self._actions.start)
