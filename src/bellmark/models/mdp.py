"""The finite Markov decision process."""

import numbers
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from bellmark.base.arrays import Floats, Indices
from bellmark.base.errors import ModelError
from bellmark.models.assumptions import Reading
from bellmark.models.builders import discovery, functions, steps
from bellmark.models.builders.limits import Limits
from bellmark.models.columns import Columns, LabelColumn
from bellmark.models.conveniences import Saveable
from bellmark.models.doubts import Doubt, gravest
from bellmark.models.labels import Label, Labels
from bellmark.models.pairs import Pairs
from bellmark.models.sets import StateSet, select
from bellmark.models.shared import SharedTransitions
from bellmark.models.start import Start, start_distribution
from bellmark.models.terms import Terms
from bellmark.models.transitions import RawTransitions, Transitions

if TYPE_CHECKING:
    from gymnasium import Env
    from scipy.sparse import sparray

Matrix: TypeAlias = "ArrayLike | sparray | Sequence[sparray]"


@dataclass(frozen=True, eq=False, repr=False)
class MDP(Saveable):
    """A finite decision problem. Build one with a ``from_*`` method, and do not change its arrays.

    Attributes:
        states: Every state's label, in the order that arrays of results follow.
        start: Each state's chance of beginning an episode.
        discount: From 0 to 1.
        step_limit: Where learners' episodes are cut off. Solving ignores it.
        terms: The words in which results are shown.
        sets: Sets of states by name, such as a UMB file's labels. Any can be a `target`.

    Examples:
        >>> eggs = bm.problems.egg_drop(floors=3)
        >>> eggs.actions((2, 3))
        [1, 2, 3]
    """

    pairs: Pairs
    stored: Transitions | SharedTransitions
    start: Floats
    discount: float
    step_limit: int | None = None
    terms: Terms = field(default_factory=Terms, kw_only=True)
    doubt: Doubt | None = field(default=None, kw_only=True)
    sets: Mapping[str, StateSet] = field(default_factory=dict, kw_only=True)
    reading: Reading | None = field(default=None, kw_only=True)
    is_estimated: ClassVar[bool] = False

    def __post_init__(self) -> None:
        sets = {name: select(name, each, self.states, {}) for name, each in self.sets.items()}
        object.__setattr__(self, "sets", sets)
        object.__setattr__(self, "discount", checked_discount(self.discount))
        if self.doubt:
            self.doubt.check(self.discount)

    @classmethod
    def from_function(
        cls,
        outcomes: functions.Outcomes,
        *,
        start: Start = discovery.NO_START,
        actions: functions.Actions,
        discount: float,
        states: Iterable[Label] | None = None,
        compiled: discovery.Compiled = "auto",
        max_states: int | None = None,
        max_transitions: int | None = None,
    ) -> Self:
        """Discover a model by following every outcome from the start.

        Args:
            outcomes: Gives ``(probability, next_state, reward)`` triples for a state and action.
            start: A state, or ``{state: probability}``. States are any hashable values.
            actions: Gives a state's legal actions. A state with none is terminal. A plain
                collection is legal everywhere.
            discount: From 0 to 1.
            states: Every state, in the order that arrays should follow. `start` may then be left
                out, to start evenly over those that are not terminal.
            compiled: "auto" compiles the functions where that saves time, True always tries to,
                and False never does. The model is the same.
            max_states: Refuse a model with more states than this. By default, memory decides.
            max_transitions: Refuse a model with more outcomes in all than this. Likewise.

        Returns:
            The model of `states`, or else of every state that can be reached.

        Examples:
            >>> def outcomes(wear, action):
            ...     return [(1, 0, -4)] if action == "renew" else [(1, min(wear + 1, 3), -wear)]
            >>> bm.MDP.from_function(outcomes, start=0, actions=["run", "renew"], discount=0.9)
            MDP(4 states, 8 state-action pairs, 8 transitions, discount 0.9)
        """
        checked_discount(discount)  # Before the long part.
        limits = Limits(max_states, max_transitions)
        found = discovery.discover(outcomes, actions, start, states, compiled, limits)
        return cls(found.pairs, found.rows, found.start, discount, doubt=found.doubt)

    @staticmethod
    def from_step(
        step: steps.Step,
        *,
        start: Start = discovery.NO_START,
        actions: functions.Actions,
        discount: float,
        states: Iterable[Label] | None = None,
        compiled: discovery.Compiled = "auto",
        tail: float = steps.TAIL,
        max_draws: int = steps.MAX_DRAWS,
        max_paths: int = steps.MAX_PATHS,
        max_states: int | None = None,
        max_transitions: int | None = None,
    ) -> "EnumeratedMDP":
        """Discover a model from one step of a simulation, by following every way it can go.

        Args:
            step: ``step(state, action, draw)`` gives ``(next_state, reward)``. It takes all its
                randomness from ``draw({value: probability})``, which also accepts a sequence of
                equally likely values or one of SciPy's discrete distributions.
            start: A state, or ``{state: probability}``. States are any hashable values.
            actions: Gives a state's legal actions, or is a collection that is legal everywhere.
            discount: From 0 to 1.
            states: Every state, in the order that arrays should follow. `start` may then be left
                out, to start evenly over those that are not terminal.
            compiled: "auto" compiles the functions where that saves time, True always tries to,
                and False never does. The model is the same.
            tail: The most probability to cut from a distribution with no end. It goes to the
                last value kept, and the model's `tail_cut` says how much that was.
            max_draws: Refuse a step that draws more often than this.
            max_paths: Refuse a step whose draws can fall in more ways than this.
            max_states: Refuse a model with more states than this. By default, memory decides.
            max_transitions: Refuse a model with more outcomes in all than this. Likewise.

        Returns:
            The model of `states`, or else of every state that can be reached.

        Examples:
            >>> def day(stock, order, draw):
            ...     sold = min(draw({0: 0.5, 1: 0.5}), stock + order)
            ...     return stock + order - sold, 3 * sold - order
            >>> orders = lambda stock: range(3 - stock)
            >>> len(bm.MDP.from_step(day, start=0, actions=orders, discount=0.9).states)
            3
        """
        outcomes = steps.Enumeration(step, tail, max_draws, max_paths)
        checked_discount(discount)  # Before the long part.
        limits = Limits(max_states, max_transitions)
        found = discovery.discover(outcomes, actions, start, states, compiled, limits)
        doubt = gravest(found.doubt, outcomes.doubt)
        return EnumeratedMDP(
            found.pairs, found.rows, found.start, discount, doubt=doubt, tail_cut=outcomes.tail_cut
        )

    @classmethod
    def from_pairs(
        cls,
        transitions: Matrix,
        rewards: Matrix,
        states: ArrayLike,
        *,
        discount: float,
        actions: Iterable[Label] | None = None,
        start: Start = None,
        terminal: Iterable[int] | None = None,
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

        Returns:
            A model whose states are 0, 1, 2, ...

        Examples:
            >>> rows = [[1, 0], [0, 1], [0, 1]]
            >>> bm.MDP.from_pairs(rows, [0, 1, 2], [0, 0, 1], discount=0.5).actions(0)
            [0, 1]
        """
        from bellmark.models.builders import labelled, pair_rows

        arrays, states = labelled.aligned_rows(transitions, rewards, states, terminal)
        pairs, raw = pair_rows.gather(transitions, arrays.rewards, states, actions, arrays.terminal)
        mdp = cls.assemble(arrays.relabelled(pairs), raw, start, discount)
        pair_rows.check_listed(mdp.pairs, states, arrays.terminal)
        return mdp

    @classmethod
    def from_arrays(
        cls,
        transitions: Matrix,
        rewards: Matrix,
        layout: str,
        *,
        discount: float,
        start: Start = None,
        terminal: Iterable[int] | None = None,
    ) -> Self:
        """Copy a model from arrays with an axis each for state, action and next state.

        Unavailable actions are as in `from_pairs`. The index and columns of pandas frames are the
        states' labels, which `start` and `terminal` then use too.

        Args:
            transitions: A dense or sparse array, a list of matrices along its first axis, or
                those matrices stacked into one sparse matrix.
            rewards: By state, by state and action, or shaped like `transitions`.
            layout: The order of the axes: "sas" (QuantEcon), "ass" (pymdptoolbox) or "ssa" (R
                and MATLAB).
            discount: From 0 to 1.
            start: An index, ``{index: probability}`` or a vector. By default it is uniform over
                the states that are not terminal.
            terminal: The indices of states where episodes end. Their rows are ignored.

        Returns:
            A model whose states and actions are 0, 1, 2, ...

        Examples:
            >>> moves = np.full((2, 3, 2), 0.5)
            >>> bm.MDP.from_arrays(moves, np.ones((2, 3)), "sas", discount=0.5)
            MDP(2 states, 6 state-action pairs, 12 transitions, discount 0.5)
        """
        from bellmark.models.builders import labelled, layouts

        arrays = labelled.aligned(transitions, rewards, layout, terminal)
        pairs, raw = layouts.gather(arrays.transitions, arrays.rewards, layout, arrays.terminal)
        return cls.assemble(arrays.relabelled(pairs), raw, start, discount)

    @classmethod
    def from_gymnasium(
        cls, env: "Env[Any, Any] | Mapping[Any, Any]", *, discount: float, start: Start = None
    ) -> Self:
        """Read the table ``P`` of an environment such as Taxi or FrozenLake.

        Its time limit becomes `step_limit`, which cuts learners' episodes off. Solving ignores
        it unless you pass it as the horizon.

        Args:
            env: Wrappers that might change rewards, actions or observations are refused. It may
                also be the table ``P`` alone.
            discount: From 0 to 1.
            start: Replaces the environment's own start.

        Returns:
            A model whose states and actions are the environment's numbers.

        Examples:
            >>> import gymnasium
            >>> bm.MDP.from_gymnasium(gymnasium.make("FrozenLake-v1"), discount=1).step_limit
            100
        """
        from bellmark.models.gymnasium import tables as environments
        from bellmark.models.gymnasium.terms import terms_of

        if isinstance(env, Mapping):
            return cls.assemble(*environments.gather_table(env, start), discount)
        pairs, raw, start = environments.gather(env, start)
        mdp = cls.assemble(pairs, raw, start, discount, environments.step_limit(env))
        environments.check_by_playing(env)
        return replace(mdp, terms=terms_of(env))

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

    @property
    def transitions(self) -> Transitions:
        """Each pair's outcomes. A large model that shares them writes them out once asked."""
        return self.stored.listed

    @property
    def assumptions(self) -> list[str]:
        """What was assumed, or left out, in reading this model from a table."""
        if self.reading is None:
            return []
        return self.reading.sentences(self.states, self.start, self.terms.is_cost)

    @property
    def has_costs(self) -> bool:
        """Whether it was read from a table of costs, so that its own tables hold costs too."""
        return self.reading is not None and self.terms.is_cost

    def actions(self, state: Label) -> list[Label]:
        """The legal actions in a state; none if it is terminal."""
        return self.pairs.actions_at(self.pairs.locate(state))

    def outcomes(self, state: Label, action: Label) -> list[tuple[float, Label, float]]:
        """The ``(probability, next_state, reward)`` triples that follow an action."""
        if (pair := self.pairs.find(self.pairs.locate(state), action)) is None:
            raise KeyError(f"action {action!r} is not legal in state {state!r}")
        return [(p, self.states[s], r) for p, s, r in self.stored.of(pair)]

    def to_arrays(self, layout: str, *, sparse: bool = False) -> tuple[Matrix, Floats]:
        """The model as arrays, for `from_arrays` or another library.

        A terminal state loops for 0, and an unavailable action for -inf.

        Args:
            layout: The order of the axes, which follow `states` and ``pairs.actions``: "sas",
                "ass" or "ssa".
            sparse: Give a list of sparse matrices for "ass", or one stacked matrix for "sas".

        Returns:
            The transitions, and the expected rewards by state and action.

        Examples:
            >>> transitions, rewards = bm.problems.forest().to_arrays("ass")
            >>> transitions.shape, rewards.shape
            ((2, 3, 3), (3, 2))
        """
        from bellmark.models.builders import layouts

        return layouts.to_arrays(self.pairs, self.transitions, layout, sparse)

    def to_pairs(self) -> "tuple[sparray, Floats, Indices, Indices]":
        """The model with one row for each pair. A terminal state gets one, which loops for 0.

        Returns:
            Sparse transitions, rewards, state indices and action indices.

        Examples:
            >>> transitions, rewards, states, actions = bm.problems.forest().to_pairs()
            >>> states.tolist()
            [0, 0, 1, 1, 2, 2]
        """
        from bellmark.models.builders import layouts

        return layouts.to_pairs(self.pairs, self.transitions)

    def columns(self) -> Columns:
        first, next_state, probability, *_ = self.transitions
        pair = np.repeat(np.arange(len(self.pairs), dtype=np.uint32), np.diff(first))
        paid = self.transitions.payments()
        return self.pairs.columns(pair) | {
            "next_state": LabelColumn(self.states, next_state),
            "probability": probability,
            **({"cost": 0 - paid} if self.has_costs else {"reward": paid}),
        }

    def __repr__(self) -> str:
        return (
            f"MDP({len(self.states):,} states, {len(self.pairs):,} state-action pairs, "
            f"{self.stored.outcome_count:,} transitions, discount {self.discount:g})"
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
