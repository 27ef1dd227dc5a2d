"""Models as applied work has them, each slow to mix in its own way."""

import itertools

import numpy as np
from scipy import stats

import bellmark as bm
from benchmarks.families import _model
from benchmarks.measure import show, side_by_side


def main(quick):
    models = [growth, reservoir] if quick else MODELS
    show("Applied models", ["Model", "Transitions", "Time", "Converged"], map(timed, models))


def timed(build):
    model, criterion = build()
    mdp = model.mdp()

    def solve():
        return bm.solve(mdp, criterion=criterion)

    (seconds,) = side_by_side(solve, repeats=3)
    return build.__name__, f"{model.transitions.nnz:,}", f"{seconds:.2g} s", solve().converged


def _grid(*shape):
    """Each state's coordinates, and a function from coordinates, clipped, to states."""
    return np.indices(shape).reshape(len(shape), -1), lambda *x: np.ravel_multi_index(
        x, shape, "clip"
    )


def _stacked(successors, chances, rewards, discount=1, criterion="total"):
    """A model and its criterion, from successors by action and outcome, over the states."""
    successors = np.transpose(successors, (2, 0, 1))
    states, actions, _ = successors.shape
    rewards = np.broadcast_to(rewards, (states, actions)).astype(float)
    return _model(successors, chances, rewards, [actions] * states, discount), criterion


def routing(size=35):
    """Send each arrival to one of three servers of unequal speed."""
    x, at = _grid(size, size, size)
    units = np.eye(3, dtype=int)[:, :, None]
    served = [at(*(x - unit)) for unit in units]
    successors = [[at(*(x + unit)), *served] for unit in units]
    lost = 200 * (x == size - 1).T
    chances = np.array([5.6, 1, 2, 3]) / 11.6
    return _stacked(successors, chances, -x.sum(0)[:, None] - lost, criterion="average")


def maintenance(levels=12, parts=4):
    """Parts wear slowly. Renewing several at once shares the cost of a visit."""
    x, at = _grid(*[levels] * parts)
    units, choices = (
        np.eye(parts, dtype=int)[:, :, None],
        list(itertools.product((1, 0), repeat=parts)),
    )
    kept = [x * np.array(choice)[:, None] for choice in choices]
    successors = [[at(*y), *(at(*(y + unit)) for unit in units)] for y in kept]
    wear = 0.01 * np.arange(1, parts + 1)
    renewed = parts - np.sum(choices, axis=1)
    costs = 50 * (x == levels - 1).any(0)[:, None] + 30 * (renewed > 0) + 10 * renewed
    return _stacked(successors, np.r_[1 - wear.sum(), wear], -costs, 0.9999)


def growth(points=600, shocks=31, reach=7):
    """Capital moves a few grid points at a time, under a persistent shock."""
    (capital, shock), at = _grid(points, shocks)
    moves, level = np.arange(-reach, reach + 1), np.linspace(1, 12, points)
    successors = [[at(capital + move, shock + step) for step in (-1, 0, 1)] for move in moves]
    output = np.exp(0.02 * (shock - shocks // 2)) * level[capital] ** 0.36 + 0.95 * level[capital]
    eaten = output[:, None] - level[np.clip(capital[:, None] + moves, 0, points - 1)]
    return _stacked(successors, [0.1, 0.8, 0.1], np.log(eaten), 0.995)


def reservoir(levels=400, weeks=52, releases=8):
    """Release water week by week, against seasonal inflow and prices."""
    (water, week), at = _grid(levels, weeks)
    inflow = np.rint(3 + 3 * np.sin(2 * np.pi * week / weeks)).astype(int)
    released = np.minimum(np.arange(releases)[:, None], water)
    successors = [
        [at(water - out + inflow + luck, (week + 1) % weeks) for luck in range(-2, 3)]
        for out in released
    ]
    price = 2 + np.cos(2 * np.pi * week / weeks)
    rewards = (price * np.sqrt(released * (1 + water / levels))).T
    return _stacked(successors, stats.binom(4, 0.5).pmf(range(5)), rewards, 0.9999)


def admission(size=200):
    """Admit or turn away each of two classes of customer, who share a processor."""
    (a, b), at = _grid(size, size)
    choices = list(itertools.product((0, 1), repeat=2))
    successors = [[at(a + i, b), at(a, b + j), at(a - 1, b), at(a, b - 1)] for i, j in choices]
    fees = np.array(choices) @ [0.26 * 90, 0.25 * 60]
    rewards = fees - 0.01 * (a + b)[:, None]
    return _stacked(successors, [0.26, 0.25, 0.25, 0.24], rewards, criterion="average")


def treatment(levels=150):
    """Two markers drift with noise until either is fatal. A drug trades one against the other."""
    (a, b), at = _grid(levels, levels)
    is_over = np.maximum(a, b) == levels - 1
    steps = [[(1, 0), (-1, 0), (0, 1), (0, -1), drift] for drift in ((1, 0), (0, 1), (0, 0))]
    successors = [[np.where(is_over, at(a, b), at(a + i, b + j)) for i, j in row] for row in steps]
    quality = ~is_over[:, None] * np.array([1, 0.98, 0.5])
    return _stacked(successors, [0.24, 0.24, 0.24, 0.24, 0.04], quality)


MODELS = [routing, maintenance, growth, reservoir, admission, treatment]
