"""Learning the games: the monkey's write-up, and the representations."""

import dataclasses
import itertools
import math
import time

import numpy as np

import bellmark as bm
from benchmarks.measure import show

GAME = bm.problems.swingy_monkey()

# Mean scores over the first 100, 1,000 and 5,000 games, from an independent simulation of the
# write-up with the decaying step size, the mask and 40 seeds.
PUBLISHED = {100: 14.9, 1000: 43.7, 5000: 48.4}


def distance_and_headroom(observation):
    distance, gap_top, monkey_top, _ = observation
    return distance, gap_top - monkey_top


def no_jump_above_the_gap(observation):
    _, gap_top, monkey_top, _ = observation
    return True, monkey_top <= gap_top


def write_up_scores(decaying, masked, games, seeds):
    """Each seed's score in each game."""
    learner = bm.QLearning(
        step_size=bm.Exponential(1 / math.e, 15, over="best_score") if decaying else 0.2,
        exploration=bm.EpsilonGreedy(
            bm.Exponential(0.5, 500), weights=[0.92, 0.08], explore_unknown=True
        ),
        discount=0.8,
        ties="first",
    )
    cells = bm.Grid(
        widths=(50, 25),
        low=(-150, -200),
        high=(500, 300),
        features=distance_and_headroom,
        keep_best=False,
    )
    options = {
        "representation": cells,
        "action_mask": masked and no_jump_above_the_gap,
        "checkpoints": 1,
    }
    runs = (bm.learn(GAME, learner, episodes=games, seed=seed, **options) for seed in range(seeds))
    return np.array([run.returns["score"] for run in runs])


def main(quick):
    write_up(seeds=5 if quick else 40)
    representations(seeds=2 if quick else 10)


def with_error(samples):
    return f"{np.mean(samples):,.1f} ± {np.std(samples, ddof=1) / math.sqrt(len(samples)):.2f}"


def write_up(seeds):
    rows = []
    for decaying, masked in itertools.product((False, True), repeat=2):
        scores = write_up_scores(decaying, masked, 5000, seeds)
        cells = (with_error(scores[:, :games].mean(axis=1)) for games in PUBLISHED)
        rows.append((("decaying" if decaying else "step 0.2") + ", mask" * masked, *cells))
    rows.append(("the last, simulated independently", *PUBLISHED.values()))
    show("The write-up's mean score", ["", "100 games", "1,000", "5,000"], rows)


def representations(seeds):
    cart, bounds = (
        bm.problems.cart_pole(),
        {"low": (-2.4, -3, -0.21, -3.5), "high": (2.4, 3, 0.21, 3.5)},
    )
    contests = [
        (cart, bm.Grid((6, 6, 12, 12), **bounds), 10**7),
        (cart, bm.Tiles(6, **bounds), 10**6),
        (cart, bm.Network(**bounds), 10**5),
    ]
    rows = []
    for problem, representation, steps in contests:
        learner = bm.QLearning()
        if not representation.is_table:  # It has no visit counts for the step size to fall with.
            learner = dataclasses.replace(
                learner, step_size=bm.Linear(representation.step_size, 0, steps)
            )
        began, scores = time.perf_counter(), []
        for seed in range(seeds):
            run = bm.learn(
                problem,
                learner,
                representation=representation,
                steps=steps,
                seed=seed,
                progress=False,
            )
            scores.append(mean_points(problem, run.policy))
        quartiles = " / ".join(f"{score:,.0f}" for score in np.quantile(scores, [0.25, 0.5, 0.75]))
        solved = f"{sum(score >= 475 for score in scores)} of {seeds}"
        each = f"{(time.perf_counter() - began) / seeds:.1f}"
        rows.append(
            (problem.name, type(representation).__name__, f"{steps:,}", quartiles, solved, each)
        )
    show(
        "Mean score of the learned policy",
        ["", "", "steps", "quartiles", "reach 475", "seconds a seed"],
        rows,
    )


def mean_points(problem, policy):
    return bm.evaluate(dataclasses.replace(problem, discount=1), policy, episodes=100, seed=0).value
