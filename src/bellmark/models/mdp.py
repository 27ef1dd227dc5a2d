"""The finite Markov decision process."""

import numbers
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bellmark.base.arrays import Floats
from bellmark.base.errors import ModelError
from bellmark.models.builders import functions
from bellmark.models.labels import Label, Labels
from bellmark.models.pairs import Pairs
from bellmark.models.start import start_distribution
from bellmark.models.transitions import RawTransitions, Transitions


@dataclass(frozen=True, eq=False, repr=False)
class MDP:
    """A finite decision problem. Build one with a ``from_*`` method, and leave its arrays be."""

    pairs: Pairs
    transitions: Transitions
    start: Floats  # Each state's chance of beginning an episode.
    discount: float
    step_limit: int | None = None  # Where learners' episodes are cut off. Solving ignores it.

    def __post_init__(self) -> None:
        if not (isinstance(self.discount, numbers.Real) and 0 <= self.discount <= 1):
            raise ModelError(f"the discount must be a number from 0 to 1, not {self.discount!r}")
        object.__setattr__(self, "discount", float(self.discount))

    @classmethod
    def from_function(
        cls,
        outcomes: functions.Outcomes,
        *,
        start: Any,
        actions: functions.Actions,
        discount: float,
        max_states: int = functions.MAX_STATES,
        max_transitions: int = functions.MAX_TRANSITIONS,
    ) -> Self:
        """Discover a model by following every outcome from the start.

        Args:
            outcomes: Gives ``(probability, next_state, reward)`` triples for a state and action.
            start: A state, or ``{state: probability}``. States are any hashable values.
            actions: Gives a state's legal actions. A state with none is terminal.
            discount: From 0 to 1.
            max_states: Refuse a model with more states than this.
            max_transitions: Refuse a model with more outcomes in all than this.
        """
        pairs, raw = functions.discover(outcomes, start, actions, max_states, max_transitions)
        return cls.assemble(pairs, raw, start, discount)

    @classmethod
    def from_pairs(
        cls,
        transitions: Any,
        rewards: Any,
        states: Any,
        *,
        discount: float,
        actions: Any = None,
        start: Any = None,
        terminal: Any = None,
    ) -> Self:
        """Copy a model from a matrix with one row for each state-action pair, in any order.

        A row that is all zero, or whose reward is -inf, is an action that is unavailable.

        Args:
            transitions: Sparse or dense, with a column for each state.
            rewards: One for each row, or a matrix shaped like `transitions`.
            states: Each row's state, as an index.
            discount: From 0 to 1.
            actions: Each row's action. By default a state's rows are its actions 0, 1, 2, ...
            start: An index, ``{index: probability}`` or a vector. By default it is uniform over
                the states that are not terminal.
            terminal: The indices of states where episodes end. Their rows are ignored.
        """
        from bellmark.models.builders import pair_rows

        pairs, raw = pair_rows.gather(transitions, rewards, states, actions, terminal)
        return cls.assemble(pairs, raw, start, discount)

    @classmethod
    def from_gymnasium(cls, env: Any, *, discount: float, start: Any = None) -> Self:
        """Read the table ``P`` of an environment such as Taxi or FrozenLake.

        Its time limit becomes `step_limit`, which cuts learners' episodes off. Solving ignores
        it unless you pass it as the horizon.

        Args:
            env: Wrappers that might change rewards, actions or observations are refused.
            discount: From 0 to 1.
            start: Replaces the environment's own start.
        """
        from bellmark.models.builders import environments

        pairs, raw, start = environments.gather(env, start)
        mdp = cls.assemble(pairs, raw, start, discount, environments.step_limit(env))
        environments.check_by_playing(env)
        return mdp

    @classmethod
    def assemble(
        cls,
        pairs: Pairs,
        raw: RawTransitions,
        start: Any,
        discount: float,
        step_limit: int | None = None,
    ) -> Self:
        """Validate what a builder gathered."""
        transitions = raw.checked(pairs)
        return cls(pairs, transitions, start_distribution(pairs, start), discount, step_limit)

    @property
    def states(self) -> Labels:
        """Every state, terminal ones too, in the order that arrays of results follow."""
        return self.pairs.states

    def actions(self, state: Label) -> list[Label]:
        """The legal actions in a state; none if it is terminal."""
        return [self.pairs.action_of(pair) for pair in self.pairs.of(self.pairs.locate(state))]

    def outcomes(self, state: Label, action: Label) -> list[tuple[float, Label, float]]:
        """The ``(probability, next_state, reward)`` triples that follow an action."""
        if (pair := self.pairs.find(self.pairs.locate(state), action)) is None:
            raise KeyError(f"action {action!r} is not legal in state {state!r}")
        first, next_state, probability, reward, outcome_reward = self.transitions
        row = slice(first[pair], first[pair + 1])
        paid = outcome_reward[row] if len(outcome_reward) else reward[pair]
        return [
            (float(p), self.states[s], float(r))
            for p, s, r in np.broadcast(probability[row], next_state[row], paid)
        ]

    def __repr__(self) -> str:
        return (
            f"MDP({len(self.states):,} states, {len(self.pairs):,} state-action pairs, "
            f"{len(self.transitions.next_state):,} transitions, discount {self.discount:g})"
        )
