"""A model as a world."""

import copy
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from bellmark.base.arrays import Flags, Floats, Indices
from bellmark.base.errors import ModelError
from bellmark.compile.jit import record
from bellmark.compile.streams import Stream
from bellmark.learning.engine.agent import AgentState
from bellmark.learning.engine.state import Arrays, arrays_of, fill
from bellmark.learning.engine.table import Index, best_pairs
from bellmark.learning.engine.task import Task
from bellmark.learning.policies import GreedyPolicy
from bellmark.learning.representations.representation import Discrete, Observations
from bellmark.learning.softmax import all_chances
from bellmark.models.alias import SLOT, alias_slots, draw
from bellmark.models.mdp import MDP
from bellmark.models.pairs import Pairs
from bellmark.models.policies.tabular import FixedPolicy, RandomPolicy
from bellmark.models.start import start_distribution


@record
class TableWorld(NamedTuple):
    slots: Any
    first: Indices  # Pair p owns the slots first[p] to first[p + 1].
    width: Index  # How many that is, if the same for all pairs, which saves a look-up; else 0.
    is_even: bool  # All slots are also equally likely, so no alias is needed.
    starts: Any  # Slots too.
    end: Index  # A state that ends the episode is numbered this much higher.
    step_limit: int = 0

    def reset(self, rng: Stream) -> Index:
        return draw(self.starts, Index(0), Index(len(self.starts)), rng)[0]

    def step(
        self, state: Index, pair: Index, action: int, rng: Stream
    ) -> tuple[Index, float, bool, bool]:
        if self.width == 1:
            state, reward = self.slots[pair].next_state, self.slots[pair].reward
        elif self.is_even:
            slot = self.slots[Index(pair * self.width + rng.below(self.width))]
            state, reward = slot.next_state, slot.reward
        elif self.width:
            state, reward = draw(self.slots, Index(pair * self.width), self.width, rng)
        else:
            first, stop = self.first[pair], self.first[pair + 1]
            state, reward = draw(self.slots, first, Index(stop - first), rng)
        return state, reward, bool(state >= self.end), False

    def show(self, state: Index, agent: AgentState) -> Index:
        return state

    def report(self, state: Index, viewer: Any) -> None:
        viewer.remember((state - self.end,))

    def score(self, state: Index, episode_return: float) -> float:
        return episode_return


class TableTask(Task):
    problem: MDP
    may_have_model = True
    representation = Discrete()
    observations = Observations.unbounded(1)

    def __init__(self, mdp: MDP) -> None:
        self.problem, self.discount = mdp, mdp.discount
        self.stated_step_limit = mdp.step_limit
        self.state_count, self.pair_count = len(mdp.states), len(mdp.pairs)
        if mdp not in _worlds:
            _worlds[mdp] = _new_world(mdp)
        self.world = _worlds[mdp]

    def rows(self, reach: int) -> Pairs:
        return self.problem.pairs

    def policy(self, rows: Pairs, greedy: GreedyPolicy) -> FixedPolicy:
        return FixedPolicy(rows, best_pairs(greedy.q, greedy.trust_untried))

    def random_policy(self, rows: Pairs, greedy: GreedyPolicy) -> RandomPolicy:
        return RandomPolicy(rows, all_chances(greedy.q))

    def model(self) -> MDP:
        return self.problem

    def starting_at(self, start: Any) -> Task:
        task, pairs = copy.copy(self), self.problem.pairs
        task.world = self.world._replace(
            starts=_start_slots(pairs, start_distribution(pairs, start))
        )
        return task

    def saved(self) -> Arrays:
        s = self.world.starts
        start = {"keep": s["keep"], "state": s["next_state"], "alias": s["alias_state"]}
        return arrays_of({"start": start})

    def restore(self, arrays: Arrays, policy: Any) -> None:
        starts = np.zeros(len(arrays["start.keep"]) or 1, SLOT).view(type(self.world.starts))
        self.world = self.world._replace(starts=starts)
        fill(self.saved(), arrays)
        if self.problem.pairs.terminal[[starts["next_state"], starts["alias_state"]]].any():
            raise ValueError("its episodes begin in a terminal state")


_worlds: WeakKeyDictionary[MDP, TableWorld] = WeakKeyDictionary()  # Many runs share one model.


def _new_world(mdp: MDP) -> TableWorld:
    first, next_state, probability, *_ = mdp.transitions
    starts, end = _start_slots(mdp.pairs, mdp.start), Index(len(mdp.states))
    sizes, reward = np.diff(first), mdp.transitions.payments()
    next_state = np.where(mdp.transitions.ends(mdp.pairs)[next_state], end + next_state, next_state)
    columns = probability, next_state, reward

    width = int(sizes.max())
    if len(sizes) * width > max(1.5 * len(probability), 2**14):
        return TableWorld(alias_slots(first, *columns), first, Index(0), False, starts, end)
    filled = (np.arange(width) < sizes[:, None]).ravel()
    first = np.arange(len(first), dtype=Index) * width
    slots = alias_slots(first, *(_padded(column, filled) for column in columns))
    is_even = width > 1 and bool(np.all(slots.keep >= 2**32))
    return TableWorld(slots, first, Index(width), is_even, starts, end)


def _padded(column: Any, filled: Flags) -> Any:
    padded = np.zeros(len(filled), column.dtype)
    padded[filled] = column
    return padded


def _start_slots(pairs: Pairs, start: Floats) -> Any:
    states = np.flatnonzero((start > 0) & ~pairs.terminal).astype(Index)
    if not len(states):
        raise ModelError("every start state is terminal, so there is nothing to learn")
    chances = start[states] / start[states].sum()
    return alias_slots(np.array([0, len(states)], Index), chances, states, np.zeros(len(states)))
