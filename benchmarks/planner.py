"""The default learner: its gap, and the steps it needs beside the best-tuned Q-learning."""

import itertools
import math
import warnings

import gymnasium
import numpy as np

import bellmark as bm
from benchmarks.measure import show, side_by_side

PATIENCE = 100  # Q-learning may take this many times the budget.
STEP_SIZES = 0.02, 0.1, 0.5, 1.0, bm.Power(0.6), bm.Power(0.8)
EXPLORATION_RATES = 0, 0.05, 0.2, 0.5, 1


def problems():
    def table(name):
        return bm.MDP.from_gymnasium(gymnasium.make(name), discount=0.99)

    return {
        "egg drop, 25 floors": (bm.problems.egg_drop(floors=25), 10**5),
        "egg drop, 100 floors": (bm.problems.egg_drop(floors=100), 10**7),
        "lawn darts": (bm.problems.lawn_darts(), 10**6),
        "FrozenLake8x8": (table("FrozenLake8x8-v1"), 10**5),
        "Taxi": (table("Taxi-v4"), 10**5),
        "RiverSwim": (bm.problems.river_swim(), 10**5),
        "inventory": (bm.problems.inventory(), 150_000),
    }


def main(quick):
    seeds, rows, ratios = 3 if quick else 20, [], []
    for name, (mdp, budget) in problems().items():
        best = bm.solve(mdp)
        gaps = [
            100 * shares(mdp, best, None, budget, seed, checkpoints=1)[1][-1]
            for seed in range(seeds)
        ]
        ours = steps_needed(mdp, best, None, 10 * min(budget, 10**6), range(seeds))
        limit = min(PATIENCE * budget, 10**6 if quick else 2 * 10**7)
        rival = best_rival(mdp, best, limit)
        theirs = steps_needed(mdp, best, rival, limit, range(seeds))
        ratios.append(ours / min(theirs, limit))
        (seconds,) = side_by_side(
            lambda mdp=mdp: bm.learn(mdp, steps=10**6, seed=0, progress=False), repeats=1
        )
        gap = f"{np.median(gaps):.2f}% / {max(gaps):.2f}%"
        needs = f"{theirs:,.0f}" if theirs < math.inf else f"over {limit:,}"
        rows.append((name, f"{budget:,}", gap, f"{ours:,.0f}", needs, f"{seconds:.2f}"))
    header = [
        "",
        "steps",
        "gap, median / worst",
        "steps to 1%",
        "Q-learning's",
        "seconds for 1e6 steps",
    ]
    show(f"Planner over {seeds} seeds", header, rows)
    print(
        f"Planner's steps over Q-learning's, geometric mean: {np.exp(np.mean(np.log(ratios))):.3f}"
    )


def shares(mdp, best, learner, steps, seed, **keywords):
    """The checkpoints' steps, and their gaps as shares of the optimal value's size."""
    history = bm.learn(mdp, learner, steps=steps, seed=seed, progress=False, **keywords).history
    return history["steps"].to_numpy(), history["gap"].to_numpy() / abs(best.value)


def steps_needed(mdp, best, learner, limit, seeds):
    """The median, over seeds, of the first checkpoint within 1% of the optimum."""
    curves = (shares(mdp, best, learner, limit, seed) for seed in seeds)
    return np.median([min(steps[gaps <= 0.01], default=math.inf) for steps, gaps in curves])


def best_rival(mdp, best, limit):
    """Optimistic rivals are even told the highest true value. The search has seeds of its own."""
    winner, highest = bm.QLearning(), float(np.max(np.asarray(best.values)))
    for step_size, rate, optimism in itertools.product(
        STEP_SIZES, EXPLORATION_RATES, (True, False)
    ):
        rival = bm.QLearning(
            step_size=step_size,
            exploration=bm.EpsilonGreedy(rate),
            initial_value=highest * optimism,
        )
        with warnings.catch_warnings(action="ignore"):  # Some never see a reward.
            needed = steps_needed(mdp, best, rival, limit, range(100, 103))
        if needed < limit:
            winner, limit = rival, int(needed)
    return winner
