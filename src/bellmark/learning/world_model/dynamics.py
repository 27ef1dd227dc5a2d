"""How observations change: a tree for each action, whose leaves are linear (Quinlan, 1992).

A leaf also keeps the errors that it made on real steps. An imagined step adds one of them, so noise
has the shape that it really has, and whatever the tree fails to explain counts as noise.
"""

import math
from typing import NamedTuple

import numpy as np

from bellmark.base.arrays import Counts, Floats
from bellmark.compile.jit import inlined, kernel
from bellmark.learning.world_model.dense import Singles, f32

BINS = 32  # A split is sought at the edges of these.
DEPTH = 8
MOST_ROWS = 12_000  # That the trees are grown on, all told. Their leaves are fitted to all.
EXACT = 1e-4  # A smaller share of an outcome's variance is not worth a split.
RIDGE = 1e-5
LEAF = -1


class Trees(NamedTuple):
    """Arrays by node. The root of each action's tree is the node with that action's number."""

    feature: Counts  # That the node splits on, or LEAF.
    threshold: Floats
    child: Counts  # The one below the threshold. The other follows it.


class Dynamics(NamedTuple):
    trees: Trees
    maps: Singles  # By node, outcome, and input, with a constant last.
    first: Counts  # By node: where its errors begin.
    errors: Singles  # A row for each real step, by leaf, and there from the largest to the least.
    sources: Counts  # Which step that was.

    def predict(self, states: Singles, actions: Counts) -> Singles:
        """The mean outcomes."""
        return _means(self, states, _leaves(self.trees, states, actions))


def fit_dynamics(states: Singles, actions: Counts, outcomes: Singles, count: int) -> Dynamics:
    """Only the actions that these steps took can be sampled."""
    width, room = states.shape[1] + 1, count * 2 ** (DEPTH + 1)
    rows = np.column_stack([states, np.ones(len(states)), outcomes])
    trees, used = Trees(np.full(room, LEAF), np.zeros(room), np.zeros(room, np.int64)), count
    units = np.empty((count, outcomes.shape[1]))
    for action in np.unique(actions):
        taken = np.flatnonzero(actions == action)
        own = rows[taken[:: 1 + len(taken) // max(MOST_ROWS // count, 1000)]]
        units[action] = own[:, width:].std(axis=0) + 1e-4
        own[:, width:] /= units[action]
        waiting = [(action, own, 0)]
        while waiting:
            node, own, depth = waiting.pop()
            feature, threshold = _best_split(own, width) if depth < DEPTH else (LEAF, 0.0)
            if feature != LEAF:
                trees.feature[node], trees.threshold[node] = feature, threshold
                trees.child[node], is_above = used, own[:, feature] > threshold
                waiting += (used, own[~is_above], depth + 1), (used + 1, own[is_above], depth + 1)
                used += 2

    leaves = _leaves(trees, states, actions)
    sources = np.argsort(leaves.astype(np.int32), kind="stable")
    first, rows = np.searchsorted(leaves[sources], np.arange(used + 1)), rows[sources]
    maps = np.zeros((used, outcomes.shape[1], width), f32)
    for leaf in np.flatnonzero(np.diff(first)):
        own = rows[first[leaf] : first[leaf + 1]]
        maps[leaf] = _linear_map(own, width, units[actions[sources[first[leaf]]]])
    model = Dynamics(trees, maps, first, np.zeros_like(outcomes), sources)
    errors = (outcomes - model.predict(states, actions))[sources]
    for leaf in np.flatnonzero(np.diff(first)):
        at = np.arange(first[leaf], first[leaf + 1])
        spreads = errors[at].std(axis=0) + 0.01 * units[actions[sources[at[0]]]]
        order = at[np.argsort(-((errors[at] / spreads) ** 2).sum(axis=1))]
        model.errors[at], sources[at] = errors[order], sources[order]
    return model


def _linear_map(rows: Floats, width: int, units: Floats) -> Floats:
    """Ridge regression, which shrinks each outcome's slopes by as much as it is noisy."""
    means = rows.mean(axis=0)
    gram = _gram(rows - means)
    inputs, crossed = gram[: width - 1, : width - 1], gram[: width - 1, width:]
    strengths, axes = np.linalg.eigh(inputs)
    strengths, along = np.maximum(strengths, 0)[:, None] + RIDGE, axes.T @ crossed
    unexplained = np.maximum(gram.diagonal()[width:] - (along**2 / strengths).sum(axis=0), 0)
    noise = unexplained / max(len(rows) - width, 1) / units**2
    slopes = (axes @ (along / (strengths + noise))).T
    return np.column_stack([slopes, means[width:] - slopes @ means[: width - 1]])


@kernel
def sample(
    model: Dynamics, states: Singles, actions: Counts, draws: Floats, low: Singles, high: Singles
) -> tuple[Singles, Counts]:
    """Each next observation and reward, within bounds, and the real step whose error was drawn."""
    leaves = _leaves(model.trees, states, actions)
    outcomes, sources = _means(model, states, leaves), np.empty(len(states), np.int64)
    for row, leaf in enumerate(leaves):
        pick = model.first[leaf] + int(draws[row] * (model.first[leaf + 1] - model.first[leaf]))
        sources[row] = model.sources[pick]
        for j in range(len(low)):
            before = states[row, j] if j < len(low) - 1 else f32(0)
            after = before + outcomes[row, j] + model.errors[pick, j]
            outcomes[row, j] = min(max(after, low[j]), high[j])
    return outcomes, sources


@kernel
def _means(model: Dynamics, states: Singles, leaves: Counts) -> Singles:
    outcomes, width = np.empty((len(states), model.maps.shape[1]), f32), states.shape[1]
    for row, leaf in enumerate(leaves):
        for j in range(outcomes.shape[1]):
            total = model.maps[leaf, j, width]
            for i in range(width):
                total += model.maps[leaf, j, i] * states[row, i]
            outcomes[row, j] = total
    return outcomes


@kernel
def _leaves(trees: Trees, states: Singles, actions: Counts) -> Counts:
    leaves = np.empty(len(states), np.int64)
    for row, node in enumerate(actions):
        while trees.feature[node] != LEAF:
            node = trees.child[node] + (states[row, trees.feature[node]] > trees.threshold[node])
        leaves[row] = node
    return leaves


@kernel
def _best_split(rows: Floats, width: int) -> tuple[int, float]:
    """The split that most raises the likelihood, if it pays for the new leaf's parameters."""
    count, size = rows.shape
    fewest, best_feature, best_threshold = 2 * width + 2, LEAF, 0.0
    if count < 2 * fewest:
        return best_feature, best_threshold
    whole, work = _gram(rows), np.empty((size, size))
    least = _cost(whole, whole, 0.0, width, work) - (size - width) * (width + 1) * math.log(count)
    for feature in range(width - 1):
        low, high = rows[:, feature].min(), rows[:, feature].max()
        if high - low < 1e-6:
            continue
        grams, scale = np.zeros((BINS, size, size)), BINS * (1 - 1e-9) / (high - low)
        lows, highs = np.full(BINS, high), np.full(BINS, low)
        for row in range(count):
            value = rows[row, feature]
            at = int((value - low) * scale)
            lows[at], highs[at] = min(lows[at], value), max(highs[at], value)
            _add_square(rows, row, grams[at])
        below, last = np.zeros((size, size)), low
        for at in range(BINS):
            if not grams[at, width - 1, width - 1]:
                continue
            if fewest <= below[width - 1, width - 1] <= count - fewest:
                cost = _cost(below, below, 0.0, width, work) + _cost(whole, below, 1.0, width, work)
                if cost < least:
                    least, best_feature, best_threshold = cost, feature, (last + lows[at]) / 2
            below += grams[at]
            last = highs[at]
    return best_feature, best_threshold


@kernel
def _cost(gram: Floats, part: Floats, less: float, width: int, work: Floats) -> float:
    """Twice the negative log likelihood of a linear fit to the rows of ``gram - less * part``."""
    size = len(gram)
    for i in range(size):
        for j in range(size):
            work[i, j] = gram[i, j] - less * part[i, j]
    count = work[width - 1, width - 1]
    for k in range(width):  # Elimination leaves each outcome's squared error on the diagonal.
        pivot = 1 / (max(work[k, k], 0.0) + RIDGE)
        for i in range(k + 1, size):
            factor = work[k, i] * pivot
            for j in range(i, size if i < width else i + 1):
                work[i, j] -= factor * work[k, j]
    product = 1.0
    for j in range(width, size):
        product *= max(work[j, j], 0.0) / (count - width) + EXACT
    return count * math.log(product)


@kernel
def _gram(rows: Floats) -> Floats:
    gram = np.zeros((rows.shape[1], rows.shape[1]))
    for row in range(len(rows)):
        _add_square(rows, row, gram)
    return gram


@inlined
def _add_square(rows: Floats, row: int, gram: Floats) -> None:
    for i in range(rows.shape[1]):
        value = rows[row, i]
        for j in range(rows.shape[1]):
            gram[i, j] += value * rows[row, j]
