"""The finite Markov decision process."""

import numbers
from dataclasses import dataclass, field, replace
from typing import Any, Self

from bellmark.base.arrays import Floats
from bellmark.base.errors import ModelError
from bellmark.models.builders import functions, steps
from bellmark.models.conveniences import Saveable
from bellmark.models.doubts import Doubt, gravest
from bellmark.models.labels import Label, Labels
from bellmark.models.pairs import Pairs
from bellmark.models.start import start_distribution
from bellmark.models.terms import Terms
from bellmark.models.transitions import RawTransitions, Transitions


@dataclass(frozen=True, eq=False, repr=False)
class MDP(Saveable):
    """A finite decision problem. Build one with a ``from_*`` method, and leave its arrays be."""

    pairs: Pairs
    transitions: Transitions
    start: Floats  # Each state's chance of beginning an episode.
    discount: float
    step_limit: int | None = None  # Where learners' episodes are cut off. Solving ignores it.
    terms: Terms = field(default_factory=Terms, kw_only=True)
    doubt: Doubt | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        object.__setattr__(self, "discount", checked_discount(self.discount))
        if self.doubt:
            self.doubt.check(self.discount)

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
            actions: Gives a state's legal actions. A state with none is terminal. A plain
                collection is legal everywhere.
            discount: From 0 to 1.
            max_states: Refuse a model with more states than this.
            max_transitions: Refuse a model with more outcomes in all than this.
        """
        checked_discount(discount)  # Before the long part.
        pairs, raw = functions.Discovery(outcomes, actions, max_states, max_transitions).run(start)
        return cls.assemble(pairs, raw, start, discount)

    @staticmethod
    def from_step(
        step: steps.Step,
        *,
        start: Any,
        actions: functions.Actions,
        discount: float,
        tail: float = steps.TAIL,
        max_draws: int = steps.MAX_DRAWS,
        max_paths: int = steps.MAX_PATHS,
        max_states: int = steps.MAX_STATES,
        max_transitions: int = functions.MAX_TRANSITIONS,
    ) -> "EnumeratedMDP":
        """Discover a model from one step of a simulation, by following every way it can go.

        The other arguments are those of `from_function`.

        Args:
            step: ``step(state, action, draw)`` gives ``(next_state, reward)``. It takes all its
                randomness from ``draw({value: probability})``, which also accepts a sequence of
                equally likely values or one of SciPy's discrete distributions.
            tail: The most probability to cut from a distribution with no end. It goes to the
                last value kept, and the model's `tail_cut` says how much that was.
            max_draws: Refuse a step that draws more often than this.
            max_paths: Refuse a step whose draws can fall in more ways than this.
        """
        outcomes = steps.Enumeration(step, tail, max_draws, max_paths)
        mdp = EnumeratedMDP.from_function(
            outcomes,
            start=start,
            actions=actions,
            discount=discount,
            max_states=max_states,
            max_transitions=max_transitions,
        )
        return replace(mdp, tail_cut=outcomes.tail_cut, doubt=gravest(mdp.doubt, outcomes.doubt))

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

        A row that is all zero, or whose reward is -inf, is an action that is unavailable. An
        all-zero row with a reward that could be worth collecting is refused.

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
    def from_arrays(
        cls,
        transitions: Any,
        rewards: Any,
        layout: str,
        *,
        discount: float,
        start: Any = None,
        terminal: Any = None,
    ) -> Self:
        """Copy a model from arrays with an axis each for state, action and next state.

        The other arguments, and unavailable actions, are as in `from_pairs`.

        Args:
            transitions: A dense or sparse array, a list of matrices along its first axis, or
                those matrices stacked into one sparse matrix.
            rewards: By state, by state and action, or shaped like `transitions`.
            layout: The order of the axes: "sas" (QuantEcon), "ass" (pymdptoolbox) or "ssa" (R
                and MATLAB).
        """
        from bellmark.models.builders import layouts

        return cls.assemble(
            *layouts.gather(transitions, rewards, layout, terminal), start, discount
        )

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
        from bellmark.models.gymnasium import tables as environments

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
        transitions, doubt = raw.checked(pairs)
        start = start_distribution(pairs, start)
        return cls(pairs, transitions, start, discount, step_limit, doubt=doubt)

    @property
    def states(self) -> Labels:
        """Every state, terminal ones too, in the order that arrays of results follow."""
        return self.pairs.states

    def actions(self, state: Label) -> list[Label]:
        """The legal actions in a state; none if it is terminal."""
        return self.pairs.actions_at(self.pairs.locate(state))

    def outcomes(self, state: Label, action: Label) -> list[tuple[float, Label, float]]:
        """The ``(probability, next_state, reward)`` triples that follow an action."""
        if (pair := self.pairs.find(self.pairs.locate(state), action)) is None:
            raise KeyError(f"action {action!r} is not legal in state {state!r}")
        return [(p, self.states[s], r) for p, s, r in self.transitions.of(pair)]

    def to_arrays(self, layout: str, *, sparse: bool = False) -> tuple[Any, Floats]:
        """The transitions, and the expected rewards by state and action, for `from_arrays`.

        Axes follow `states` and ``pairs.actions``. A terminal state loops for 0, and an
        unavailable action for -inf. Sparse "ass" is a list, and sparse "sas" one stacked matrix.
        """
        from bellmark.models.builders import layouts

        return layouts.to_arrays(self.pairs, self.transitions, layout, sparse)

    def to_pairs(self) -> tuple[Any, Floats, Any, Any]:
        """Sparse transitions, rewards, state indices and action indices, one row a pair.

        A terminal state gets one row, which loops for 0.
        """
        from bellmark.models.builders import layouts

        return layouts.to_pairs(self.pairs, self.transitions)

    def __repr__(self) -> str:
        return (
            f"MDP({len(self.states):,} states, {len(self.pairs):,} state-action pairs, "
            f"{len(self.transitions.next_state):,} transitions, discount {self.discount:g})"
        )


@dataclass(frozen=True, eq=False, repr=False)
class EnumeratedMDP(MDP):
    """A model from `MDP.from_step`."""

    tail_cut: float = 0.0  # The greatest chance that a step draws a value which was cut off.

    def __repr__(self) -> str:
        cut = f", tail of {self.tail_cut:.1e} cut" if self.tail_cut else ""
        return f"{super().__repr__()[:-1]}{cut})"


def checked_discount(discount: Any) -> float:
    if not (isinstance(discount, numbers.Real) and 0 <= float(discount) <= 1):
        raise ModelError(f"the discount must be a number from 0 to 1, not {discount!r}")
    return float(discount)
