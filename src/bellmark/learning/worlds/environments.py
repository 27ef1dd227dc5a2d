"""Learning on Gymnasium environments, with their own states or through a representation."""

import collections
import copy
import dataclasses
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import Any

import numpy as np
from gymnasium import spaces

from bellmark.base.arrays import Counts
from bellmark.base.errors import ModelError
from bellmark.compile.streams import Stream
from bellmark.learning.engine.state import Arrays
from bellmark.learning.engine.table import QTable, best_pairs
from bellmark.learning.engine.task import Task
from bellmark.learning.policies import (
    EnvironmentPolicy,
    GreedyPolicy,
    ObservationPolicy,
    RandomEnvironmentPolicy,
)
from bellmark.learning.representations.feature_map import (
    FeatureMap,
    Function,
    InfoMask,
    Mask,
    checked_mask,
)
from bellmark.learning.representations.representation import (
    Discrete,
    Observations,
    Representation,
    full_rows,
)
from bellmark.learning.representations.unchanged import Unchanged
from bellmark.learning.softmax import all_chances
from bellmark.learning.worlds.callback import Server
from bellmark.models.gymnasium import observed_states
from bellmark.models.gymnasium.bounds import Flattener, flat_bounds, require_numbers
from bellmark.models.gymnasium.labeller import Labeller
from bellmark.models.gymnasium.tables import stated_mask
from bellmark.models.kinds.environment import EnvironmentProblem
from bellmark.models.labels import Labels
from bellmark.models.mdp import MDP
from bellmark.models.pairs import Pairs
from bellmark.models.policies.reading import PolicyLike
from bellmark.models.policies.tabular import FixedPolicy, TabularPolicy


class EnvironmentTask(Task):
    continues_episodes = False

    def __init__(self, problem: EnvironmentProblem, action_mask: Function | bool) -> None:
        self._adapter = adapter = problem.adapter
        self._sampler = problem.sampler
        self.problem, self.discount = problem.source, problem.discount
        self.stated_step_limit = problem.step_limit
        self._actions, self._server = adapter.actions, Server(adapter, action_mask)
        self.first_action = adapter.actions.start

    @property
    def mask(self) -> Mask:
        return self._server.mask

    @property
    def has_score(self) -> bool:
        return self._server.saw_score

    def saved(self) -> Arrays:
        return {"has_score": np.array(self.has_score)}

    def restore(self, arrays: Arrays, policy: Any) -> None:
        self._server.saw_score = bool(arrays["has_score"])
        if isinstance(policy.mask, InfoMask):
            self._server.masks.update(policy.mask.seen)

    def ask_at_each_step(self, policy: PolicyLike) -> Counts:
        """Gives one number, which from now on is the position of the policy's latest answer."""
        act: Any = self._sampler(policy).controller.act
        answer = np.zeros(1, np.int64)

        def ask(observation: Any, info: dict[str, Any]) -> None:
            answer[0] = act((observation, info, 0)) - self.first_action

        self._server.onlooker = ask
        return answer

    def try_out(self) -> None:
        self._adapter.check_api()

    def begin(self, rng: Stream) -> AbstractContextManager[Any]:
        with np.errstate(over="ignore"):
            return self._adapter.seeded(int(rng.bits()))

    def running(self) -> AbstractContextManager[Any]:
        return self._server.failures.raised()


class DiscreteEnvironmentTask(EnvironmentTask):
    representation = Discrete()
    observations = Observations.unbounded(1)

    def __init__(self, problem: EnvironmentProblem, action_mask: Function | bool) -> None:
        super().__init__(problem, action_mask)
        self._states = states = observed_states.ObservedStates(problem.source.observation_space)
        self._model, self.lists_states = problem.model, states.is_listed
        self.may_have_model = problem.has_table and states.is_listed
        if isinstance(self._server.mask, InfoMask):  # A table may not show what is legal.
            self.may_have_model &= stated_mask(self._adapter) is not None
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
        return full_rows(labels, self._adapter.action_labels())

    def mark_legal(self, q: QTable) -> None:
        """So the policy keeps to the mask where the run never comes."""
        mask = self._server.mask
        if isinstance(mask, InfoMask):
            mask = stated_mask(self._adapter)
        if not (callable(mask) and isinstance(self._states.space, spaces.Discrete)):
            return
        for state, row in self._states.rows.items():
            with suppress(Exception):  # It need not answer for a state that cannot occur.
                if (legal := checked_mask(mask(state), len(self._actions))).any():
                    q.legal[q.first[row] : q.first[row + 1]] = legal
                    q.argmax[row] = q.first[row] + legal.argmax()

    def labelled(self, rows: Pairs) -> Pairs:
        return rows if self._states.is_listed else full_rows(self._states.labels(), rows.actions)

    def restore(self, arrays: Arrays, policy: Any) -> None:
        super().restore(arrays, policy)
        if not self.lists_states:
            self._states.rows.update((label, row) for row, label in enumerate(policy.pairs.states))

    def policy(self, rows: Pairs, greedy: GreedyPolicy) -> EnvironmentPolicy:
        pairs, chosen = self.labelled(rows), best_pairs(greedy.q, greedy.trust_untried)
        count, mask = len(pairs.states), self._server.mask
        ranks = None if mask is None else greedy.ranks(count, len(pairs.actions))
        return EnvironmentPolicy(pairs, chosen[:count], self._states.label, mask, ranks)

    def random_policy(self, rows: Pairs, greedy: GreedyPolicy) -> RandomEnvironmentPolicy:
        pairs, mask = self.labelled(rows), self._server.mask
        chances, preferences = all_chances(greedy.q)[: len(pairs)], greedy.q.values[: len(pairs)]
        kept = None if mask is None else preferences.reshape(len(pairs.states), -1).copy()
        return RandomEnvironmentPolicy(pairs, chances, self._states.label, mask, kept)

    def answering(self, table: TabularPolicy) -> EnvironmentPolicy | RandomEnvironmentPolicy:
        kind = EnvironmentPolicy if isinstance(table, FixedPolicy) else RandomEnvironmentPolicy
        return kind(table.pairs, table.array, self._states.label)

    def model(self) -> MDP | None:
        if self.may_have_model:
            with suppress(ModelError):  # Its table does not tell the whole story.
                return self._model()
        return None


class UnchangedEnvironmentTask(EnvironmentTask):
    """Observations of any space stay in Python. Discrete ones become labels."""

    representation = Unchanged()
    observations = Observations.unbounded(0)

    def __init__(self, problem: EnvironmentProblem, action_mask: Function | bool) -> None:
        super().__init__(problem, action_mask)
        if observed_states.count(space := problem.source.observation_space):
            self.label = Labeller.of(space)
        self._latest: collections.deque[Any] = collections.deque(maxlen=1)
        self.world = self._server.world(np.zeros(0), self._latest.append)

    def rows(self, reach: int) -> Pairs:
        return self.representation.rows(self.observations, Labels(self._actions), reach)

    def observer(self, latest: Any) -> Callable[[], Any]:
        label, seen = self.label or _own_copy, self._latest
        return lambda: label(seen[0])


def _own_copy(observation: Any) -> Any:
    """An environment may write the next observation into the same arrays."""
    return observation.copy() if isinstance(observation, np.ndarray) else copy.deepcopy(observation)


class RepresentedEnvironmentTask(EnvironmentTask):
    def __init__(
        self,
        problem: EnvironmentProblem,
        action_mask: Function | bool,
        representation: Representation,
    ) -> None:
        super().__init__(problem, action_mask)
        self.representation = representation
        space, mask = (
            problem.source.observation_space,
            action_mask if callable(action_mask) else None,
        )
        if representation.features:
            example, _ = self._adapter.example()
            feature_map = FeatureMap.fitted(
                representation.features, mask, example, len(self._actions)
            )
            self.observations = Observations.unbounded(feature_map.size)
        else:
            require_numbers(space)
            low, high = flat_bounds(space)
            flatten = None if isinstance(space, spaces.Box) else Flattener(space)
            feature_map = FeatureMap(flatten, mask, len(low), len(self._actions))
            self.observations = Observations.stated(low, high, feature_map.size)
        self.pair_count = representation.cell_count(self.observations) * len(self._actions)
        self.feature_map, seen = feature_map, np.zeros(feature_map.size)

        def show(observation: Any) -> None:
            is_ready = (
                not feature_map.features and getattr(observation, "shape", None) == seen.shape
            )
            seen[...] = observation if is_ready else feature_map.see(observation)

        self.world = self._server.world(seen, show)

    def rows(self, reach: int) -> Pairs:
        return self.representation.rows(self.observations, Labels(self._actions), reach)

    def policy(self, rows: Pairs, greedy: GreedyPolicy) -> ObservationPolicy:
        feature_map = dataclasses.replace(self.feature_map, action_mask=self._server.mask)
        actions = self._adapter.action_labels()
        return ObservationPolicy(feature_map, copy.deepcopy(greedy), self._actions.start, actions)
