"""Seven seeded families of models, each hard for solvers in its own way, as plain SciPy arrays.

Each takes a `scale`, which multiplies its number of transitions.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, stats

import bellmark as bm


@dataclass
class Model:
    """One row for each state-action pair, sorted by state. An end is a free self-loop."""

    transitions: sparse.csr_matrix
    rewards: np.ndarray
    states: np.ndarray
    discount: float

    @property
    def first_pair(self):
        return np.searchsorted(self.states, np.arange(self.transitions.shape[1] + 1))

    @property
    def actions(self):
        return np.arange(len(self.states)) - self.first_pair[self.states]

    def mdp(self):
        return bm.MDP.from_pairs(
            self.transitions, self.rewards, self.states, discount=self.discount
        )

    def shuffled(self):
        """The same model with its states numbered at random."""
        old_number = np.random.default_rng(1).permutation(self.transitions.shape[1])
        states = np.argsort(old_number)[self.states]
        rows = np.argsort(states, kind="stable")
        transitions = self.transitions[rows][:, old_number].sorted_indices()
        return Model(transitions, self.rewards[rows], states[rows], self.discount)


def garnet(scale=1, actions=8, branching=10):
    """Random successors: no structure at all."""
    size, random = round(100_000 * scale), np.random.default_rng(0)
    successors = random.integers(size, size=(size * actions, branching))
    chances = random.dirichlet(np.ones(branching), size * actions)
    return _model(successors, chances, random.random(size * actions), [actions] * size, 0.99)


def grid(scale=1, slip=0.2):
    """Cross a square of random step costs to its last corner, slipping sideways."""
    side = round(300 * scale**0.5)
    row, column = np.divmod(np.arange(side * side), side)
    moved = [
        np.clip(row + down, 0, side - 1) * side + np.clip(column + right, 0, side - 1)
        for down, right in ((-1, 0), (0, 1), (1, 0), (0, -1))
    ]
    successors = np.stack(moved, 1)[:, (np.arange(4)[:, None] + [0, 1, 3]) % 4]
    rewards = -np.random.default_rng(0).uniform(0.5, 1.5, side * side).repeat(4)
    successors[-1], rewards[-4:] = side * side - 1, 0
    return _model(successors, [1 - slip, slip / 2, slip / 2], rewards, [4] * side**2, 0.999)


def forest(scale=1, fire=0.1):
    """Let a forest age, or cut it. Either way it may return to age 0."""
    size = round(100_000 * scale)
    successors, rewards = np.zeros((size, 2, 2), int), np.zeros((size, 2))
    successors[:, 0, 1] = np.minimum(np.arange(size) + 1, size - 1)
    rewards[1:, 1] = 1
    rewards[-1] = 4, 2
    return _model(successors, [[fire, 1 - fire], [1, 0]], rewards, [2] * size, 0.96)


def inventory(scale=1, largest_order=99):
    """Order stock against Poisson demand, and lose the sales that it cannot meet."""
    size, demand = round(1000 * scale), np.arange(61)
    chances = stats.poisson(20).pmf(demand) / stats.poisson(20).cdf(demand[-1])
    choices = np.minimum(largest_order + 1, size - np.arange(size))
    stock, order = _numbered(choices)
    left = np.maximum((stock + order)[:, None] - demand, 0)
    held = left @ chances
    rewards = 5 * (stock + order - held) - 2 * order - 20 * (order > 0) - 0.1 * held
    return _model(left, chances, rewards, choices, 0.99)


def queue(scale=1, arrival=0.4):
    """Choose the speed of a single server."""
    size, speed = round(50_000 * scale), np.array([0.2, 0.35, 0.45, 0.6])
    length = np.arange(size)[:, None]
    successors = np.clip(length + np.array([-1, 0, 1]), 0, size - 1)[:, None].repeat(4, 1)
    chances = np.stack([speed, np.maximum(1 - arrival - speed, 0), np.full(4, arrival)], 1)
    return _model(successors, chances, -(3e-3 * length + 2 * speed**2), [4] * size, 0.999)


def eggdrop(scale=1):
    """State 0 is the end; then come the counts of untested floors with one egg, and with two."""
    floors = round(1000 * scale**0.5)
    choices = np.r_[np.ones(floors + 1, int), np.arange(1, floors + 1)]
    state, below = _numbered(choices)
    offset = floors * (state > floors)
    above = state - offset - below - 1
    successors = np.stack([below, np.where(above > 0, above + offset, 0)], 1)
    breaks = (below + 1) / (state - offset + 1)
    return _model(successors, np.stack([breaks, 1 - breaks], 1), -1.0 * (state > 0), choices, 1)


def dense(scale=1, actions=10):
    """Every state may follow every other."""
    size, random = round(200 * scale**0.5), np.random.default_rng(0)
    chances = random.dirichlet(np.ones(size), size * actions)
    successors = np.tile(np.arange(size), (size * actions, 1))
    return _model(successors, chances, random.random(size * actions), [actions] * size, 0.99)


FAMILIES = {
    family.__name__: family for family in (garnet, grid, forest, inventory, queue, eggdrop, dense)
}


def _numbered(choices):
    """Each pair's state, and its place among that state's pairs."""
    states = np.repeat(np.arange(len(choices)), choices)
    return states, np.arange(len(states)) - np.searchsorted(states, states)


def _model(successors, chances, rewards, choices, discount):
    first = np.arange(rewards.size + 1) * successors.shape[-1]
    chances = np.broadcast_to(chances, successors.shape).astype(float).ravel()
    rows = chances, successors.ravel().astype(np.int32), first
    transitions = sparse.csr_matrix(rows, shape=(rewards.size, len(choices)))
    transitions.sum_duplicates()
    transitions.eliminate_zeros()
    return Model(transitions, rewards.ravel(), _numbered(choices)[0], discount)
