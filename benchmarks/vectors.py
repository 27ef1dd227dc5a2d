"""The default learner for vectors, with no settings. LunarLander needs the package box2d."""

import dataclasses
import importlib.util
import time

import gymnasium as gym
import numpy as np

import bellmark as bm
from benchmarks import unseen
from benchmarks.measure import show

CLASSICS = {"CartPole-v1": 10_000, "MountainCar-v0": 30_000, "Acrobot-v1": 25_000}
if importlib.util.find_spec("Box2D"):
    CLASSICS["LunarLander-v3"] = 100_000
FRAMES = 10**5, 10**6, 10**7, 2 * 10**8
UNSEEN_STEPS = 20_000
FIRST_SEED = 10  # Earlier ones have been used to find faults.
GAMES = {"episodes": 100, "step_limit": 1000}


def mean_return(env, policy):
    return bm.evaluate(env, policy, episodes=50, seed=12345).mean_return


def with_gravity(game, gravity):
    return dataclasses.replace(game, parameters=game.parameters._replace(gravities=(gravity,) * 2))


def rows_for(name, problem, length, measures, seeds):
    """A row for each measure of a run, with its value on each seed and the time to learn."""
    figures, seconds = [], []
    for seed in range(FIRST_SEED, FIRST_SEED + seeds):
        began = time.process_time()
        run = bm.learn(problem, seed=seed, progress=False, **length)
        seconds.append(time.process_time() - began)
        figures.append([measure(run) for measure in measures.values()])
    budget = ", ".join(f"{key}={count:,}" for key, count in length.items())
    for measure, values in zip(measures, np.transpose(figures), strict=True):
        spread = (f"{each:,.6g}" for each in np.quantile(values, [0, 0.5, 1]))
        yield name, budget, measure, *spread, f"{np.median(seconds):.0f}"


def contests(quick):
    """For each, its name, the problem, how long to learn, and what to measure."""
    monkey, hidden = bm.problems.swingy_monkey(), bm.problems.swingy_monkey(rules=2018)
    for length in [GAMES, *({"steps": n} for n in FRAMES if not quick)]:
        yield "Swingy Monkey", monkey, length, {"exact score": lambda run: run.value}

    def score_at(gravity):
        game = with_gravity(hidden, gravity)
        return lambda run: bm.evaluate(game, run.policy, steps=2_000_000).value

    scores = {"best game": lambda run: run.best_score} | {
        f"gravity {g}": score_at(g) for g in (1, 4)
    }
    yield "2018 rules", hidden, {"episodes": 100, "step_limit": 2000}, scores

    earned = {"return": lambda run: mean_return(run.problem, run.policy)}
    for name, steps in CLASSICS.items():
        yield name, gym.make(name), {"steps": steps}, earned
    for kind in unseen.ENVIRONMENTS:
        by_hand = mean_return(kind.make(), kind.by_hand)
        yield (
            f"{kind.__name__} (by hand {by_hand:.4g})",
            kind.make(),
            {"steps": UNSEEN_STEPS},
            earned,
        )


def main(quick):
    rows = [row for each in contests(quick) for row in rows_for(*each, seeds=1 if quick else 10)]
    header = ["problem", "learning", "measure", "lowest", "median", "highest", "seconds"]
    show("The default learner, over seeds", header, rows)
