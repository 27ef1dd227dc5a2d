"""A problem, made ready for learning."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from bellmark.base.errors import SettingError
from bellmark.compile.streams import new_stream
from bellmark.learning.engine.spec import Approximation, TaskSpec
from bellmark.learning.engine.state import Arrays
from bellmark.learning.engine.table import QTable
from bellmark.learning.policies import GreedyPolicy, RandomObservationPolicy
from bellmark.learning.representations.feature_map import FeatureMap, Mask
from bellmark.learning.representations.representation import Observations, Representation
from bellmark.models.mdp import MDP
from bellmark.models.pairs import Pairs
from bellmark.models.policies.tabular import TabularPolicy


class Task:
    """What a run needs of a table, a simulator or an environment. See ``worlds/`` for each.

    A world is a record with a `step_limit` and these methods, where `rng` is its random source:
    ``reset(rng) -> env_state``, ``step(env_state, pair, action, rng) -> (env_state, reward,
    terminated, truncated)``, ``show(env_state, agent) -> state`` to find the agent's row for what
    it can see, and ``score(env_state, episode_return)``. ``report(env_state, viewer)`` hands
    the observation to ``viewer.remember``; a table can do so only after a termination.
    """

    problem: Any
    world: Any
    representation: Representation
    observations: Observations
    approximation: Approximation | None = None
    discount: float  # The one to learn with.
    options: dict[str, Any]  # The keywords of `learn` that would make this task again.
    stated_step_limit: int | None  # The problem's own.
    state_count = pair_count = 0  # Where they are known beforehand.
    may_have_model = False
    lists_states = True  # Whether `rows` has their labels before learning begins.
    feature_map: FeatureMap  # Where there is a representation.
    label: Any = None  # Makes a state of an observation that is kept `Unchanged`, if need be.
    first_action = 0  # Its number.
    continues_episodes = True  # Whether the world is still as a run left it when it resumes.

    @property
    def has_score(self) -> bool:
        return False

    @property
    def mask(self) -> Mask:
        """How a policy can tell the legal actions, where the rows do not."""
        return None

    @property
    def step_limit(self) -> int:
        return self.world.step_limit

    @property
    def spec(self) -> TaskSpec:
        """What a learner gets in place of the task, so that it cannot reach the problem."""
        return TaskSpec(*(getattr(self, name) for name in TaskSpec._fields))

    def cut_off_at(self, step_limit: int) -> None:
        self.world = self.world._replace(step_limit=step_limit)

    def rows(self, reach: int) -> Pairs:
        """The table's layout, for a learner whose updates reach this many steps back."""
        raise NotImplementedError

    def labelled(self, rows: Pairs) -> Pairs:
        """The leading rows that stand for the problem's states, under their labels."""
        return rows

    def saved(self) -> Arrays:
        """What `restore` needs that `learn`'s settings do not give."""
        return {}

    def restore(self, arrays: Arrays, policy: Any) -> None:
        """Take up what a loaded run, which learned this policy, had found out or been told."""

    def policy(self, rows: Pairs, greedy: GreedyPolicy) -> Any:
        raise NotImplementedError

    def random_policy(self, rows: Pairs, greedy: GreedyPolicy) -> Any:
        """The same where the table holds preferences, and the policy is their softmax."""
        return RandomObservationPolicy(**vars(self.policy(rows, greedy)))

    def answering(self, table: TabularPolicy) -> Any:
        """The policy that makes these choices, where there may be a model."""
        return table

    def observer(self, latest: Any) -> Callable[[], Any]:
        """What gives the state, where observations are kept `Unchanged` in `latest`."""
        raise NotImplementedError

    def model(self) -> MDP | None:
        """The exact model to grade checkpoints by, if there is one. Learners never see it."""
        return None

    def starting_at(self, start: Any) -> "Task":
        raise SettingError("start= needs an MDP: other problems choose their own first state")

    def new_rng(self, seed: np.random.SeedSequence) -> Any:
        return new_stream(seed)

    def any_env_state(self) -> Any:
        """Any state of the world, so that the loop can be compiled for its type."""
        return 0

    def try_out(self) -> None:
        """Raise now what would stop every run at its first step."""

    def mark_legal(self, q: QTable) -> None:
        """Tell a new table which actions are legal, as far as that is known beforehand."""

    def begin(self, rng: Any) -> AbstractContextManager[Any]:
        """The context for a stretch of learning."""
        return nullcontext()

    def running(self) -> AbstractContextManager[Any]:
        """The context to run the loop in."""
        return nullcontext()
