"""Users' own agents, random policies and regret: the figures, and what each call costs."""

import collections
import functools
import math
import tempfile
import time
import warnings
from pathlib import Path

import gymnasium
import numpy as np

import bellmark as bm
from benchmarks.measure import show


class QLearner(bm.Agent):
    """Epsilon-greedy Q-learning, as a user would write it."""

    def __init__(self, discount, step_size=0.1, epsilon=0.1):
        self.discount, self.step_size, self.epsilon = discount, step_size, epsilon

    def begin(self, rng):
        self.rng, self.q = rng, collections.defaultdict(float)

    def act(self, state, actions):
        if self.rng.random() >= self.epsilon:
            best = max(self.q[state, action] for action in actions)
            actions = [action for action in actions if self.q[state, action] == best]
        return actions[int(self.rng.random() * len(actions))]

    def update(self, step):
        rest = max((self.q[step.next_state, action] for action in step.next_actions), default=0)
        error = step.reward + self.discount * rest - self.q[step.state, step.action]
        self.q[step.state, step.action] += self.step_size * error

    def policy(self, state, actions):
        return max(actions, key=lambda action: self.q[state, action])


class Idler(bm.Agent):
    """Its own code takes next to no time, so all that is timed is bellmark's."""

    def begin(self, rng):
        self.turn = 0

    def act(self, state, actions):
        self.turn += 7919
        return actions[self.turn % 10007 % len(actions)]

    def policy(self, state, actions):
        return actions[0]


def river_swim(states=6, discount=0.99, unit=1, offset=0):
    """That of Osband, Russo and Van Roy (2013)."""

    def swim(place, direction):
        if direction == "left":
            return [(1, max(place - 1, 0), 0.005 * (place == 0))]
        if place == 0:
            return [(0.4, 0, 0), (0.6, 1, 0)]
        if place == states - 1:
            return [(0.6, place, 1), (0.4, place - 1, 0)]
        return [(0.35, place + 1, 0), (0.6, place, 0), (0.05, place - 1, 0)]

    def outcomes(place, direction):
        return [(p, to, unit * reward + offset) for p, to, reward in swim(place, direction)]

    return bm.MDP.from_function(outcomes, start=0, actions=["left", "right"], discount=discount)


def deep_sea(size):
    """Only going right at every depth pays, and each cell has its own action for that."""
    right = np.random.default_rng(0).integers(2, size=(size, size)).tolist()

    def dive(cell, action):
        depth, column = cell
        if action != right[depth][column]:
            return [(1, (depth + 1, max(column - 1, 0)), 0)]
        return [(1, (depth + 1, column + 1), (column == size - 1) - 0.01 / size)]

    return bm.MDP.from_function(
        dive, start=(0, 0), actions=lambda cell: [0, 1] * (cell[0] < size), discount=1
    )


def bandit(arms, is_gaussian=False):
    means = np.random.default_rng(0).random(arms).tolist()
    noise, weights = np.polynomial.hermite_e.hermegauss(9)

    def pull(state, arm):
        if is_gaussian:
            return [
                (w / weights.sum(), 0, means[arm] + z) for z, w in zip(noise, weights, strict=True)
            ]
        return [(means[arm], 0, 1), (1 - means[arm], 0, 0)]

    return bm.MDP.from_function(pull, start=0, actions=range(arms), discount=0.9)


def tangle(states):
    """Each of four actions leads to three random states."""
    rng = np.random.default_rng(0)
    leads, pays = (
        rng.integers(states, size=(states, 4, 3)).tolist(),
        rng.random((states, 4)).tolist(),
    )

    def outcomes(state, action):
        return [(1 / 3, to, pays[state][action]) for to in leads[state][action]]

    return bm.MDP.from_function(outcomes, start=0, actions=range(4), discount=0.95)


def table(name):
    return bm.MDP.from_gymnasium(gymnasium.make(name), discount=0.99)


def mean_and_error(samples):
    return f"{np.mean(samples):,.4g} ± {np.std(samples, ddof=1) / math.sqrt(len(samples)):,.2g}"


def processor_seconds(job):
    job()
    began = time.process_time()
    job()
    return time.process_time() - began


def agent_beside_built_in(seeds):
    rows = []
    for mdp in bm.problems.cliff_walk(), bm.problems.egg_drop(floors=10), table("FrozenLake-v1"):
        learners = {"agent": QLearner(mdp.discount), "built in": bm.QLearning(step_size=0.1)}
        study = bm.sweep(mdp, learners, seeds=seeds, steps=5000, checkpoints=1, workers=1)
        regrets = (study.only(name).table["regret"].to_numpy() for name in learners)
        p_value = study.compare(metric="regret").p_value
        rows.append((f"{len(mdp.states)} states", *map(mean_and_error, regrets), f"{p_value:.2f}"))
    show(f"Q-learning's regret in 5,000 steps, {seeds} seeds", ["", *learners, "p"], rows)


def agent_overhead(steps):
    problems = {
        "cliff walk": bm.problems.cliff_walk(),
        "5,000 states": tangle(5000),
        "100,000 states": tangle(100_000),
        "mountain car": bm.problems.mountain_car(),
    }
    rows = []
    for name, problem in problems.items():
        job = functools.partial(bm.learn, problem, Idler(), steps=steps, seed=0, progress=False)
        rows.append((name, f"{1e6 * processor_seconds(job) / steps:.2f}"))
    show(f"An idle agent for {steps:,} steps, with its checkpoints", ["", "µs a step"], rows)


def short_corridor(seeds):
    """Sutton and Barto's figures 13.1 and 13.2, whose runs begin by seldom going right."""
    book = functools.partial(bm.Reinforce, initial_policy={"left": 0.95, "right": 0.05})
    learners = {
        **{f"no baseline, 2^{n}": book(baseline=False, step_size=2.0**n) for n in (-12, -13, -14)},
        "baseline, 2^-9 and 2^-6": book(step_size=2**-9, value_step_size=2**-6),
        "default step sizes": book(),
        "Reinforce()": bm.Reinforce(),
    }
    corridor, rows = bm.problems.short_corridor(), []
    for name, learner in learners.items():
        runs = [bm.learn(corridor, learner, episodes=1000, seed=seed) for seed in range(seeds)]
        returns = np.mean([run.returns["return"] for run in runs], axis=0)
        right = np.array([run.policy((0,)).get(1, 0) for run in runs])
        values = (2 * right - 4) / (right * (1 - right))
        stretches = (f"{returns[at : at + 20].mean():.1f}" for at in (0, 190, 980))
        rows.append((name, *stretches, f"{right.mean():.3f}", f"{values.mean():.2f}"))
    header = ["", "episodes 1-20", "191-210", "981-1,000", "chance of right", "exact value"]
    show(f"The short corridor, {seeds} seeds. The best is -11.66, at 0.586", header, rows)


def river(seeds):
    mdp, rows = river_swim(), []
    best = bm.solve(mdp, criterion="average")
    losses = best.values.array[mdp.pairs.state] - best.q.array
    for learner in bm.PosteriorSampling(), bm.Planner():
        how = {"steps": 10_000, "step_limit": 10_000, "checkpoints": 1}
        runs = [bm.learn(mdp, learner, seed=seed, **how) for seed in range(seeds)]
        average = [losses @ run.visits.array for run in runs]
        figures = mean_and_error([run.regret for run in runs]), mean_and_error(average)
        rows.append((learner, *figures, f"{max(average):,.0f}"))
    header = ["", "regret", "against the best gain", "at worst"]
    show(f"Osband's RiverSwim, 10,000 steps with no resets, {seeds} seeds", header, rows)


def other_regrets(seeds):
    problems = {
        "deep sea, 20 deep": (deep_sea(20), 40_000),
        "deep sea, 60 deep": (deep_sea(60), 1_000_000),
        "10 Bernoulli arms": (bandit(10), 10_000),
        "50 Gaussian arms": (bandit(50, is_gaussian=True), 10_000),
        "FrozenLake8x8": (table("FrozenLake8x8-v1"), 100_000),
        "Taxi": (table("Taxi-v4"), 100_000),
        "inventory": (bm.problems.inventory(), 200_000),
        "car rental": (bm.problems.car_rental(), 200_000),
        "forest, 50 ages": (bm.problems.forest(states=50), 20_000),
        "5,000 random states": (tangle(5000), 1_000_000),
    }
    learners, rows = [bm.PosteriorSampling(), bm.Planner(), bm.QLearning()], []
    for name, (mdp, steps) in problems.items():
        study = bm.sweep(mdp, learners, seeds=seeds, steps=steps, checkpoints=1, workers=1)
        tables = (study.only(variant.name).table for variant in study.variants)
        cells = [f"{t['regret'].mean():,.4g} / {t['gap'].mean():.2g}" for t in tables]
        rows.append((name, f"{steps:,}", *cells))
    show(f"Mean regret / final gap, {seeds} seeds", ["", "steps", *map(repr, learners)], rows)


def calls(sizes, steps):
    rows = collections.defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "run.bellmark"
        for mdp in map(tangle, sizes):

            def learned(learner, steps=steps, mdp=mdp):
                return bm.learn(mdp, learner, steps=steps, seed=0, progress=False)

            agent = QLearner(mdp.discount)
            own = learned(agent, steps // 10)
            jobs = {
                "QLearning": lambda: learned(bm.QLearning()),
                "QLearning, then its regret": lambda: learned(bm.QLearning()).regret,
                "QLearning, then its history": lambda: learned(bm.QLearning()).history,
                "Reinforce": lambda: learned(bm.Reinforce()),
                "ActorCritic": lambda: learned(bm.ActorCritic()),
                "ActorCritic, then its history": lambda: learned(bm.ActorCritic()).history,
                "PosteriorSampling": lambda: learned(bm.PosteriorSampling()),
                "an Agent, for a tenth of the steps": lambda agent=agent: learned(
                    agent, steps // 10
                ),
                "saving that": lambda own=own: own.save(path),
                "loading it": lambda agent=agent: bm.load(path, learner=agent),
            }
            for name, job in jobs.items():
                rows[name].append(f"{processor_seconds(job):.3f}")
    header = ["", *(f"{size:,} states" for size in sizes)]
    show(f"Processor seconds for {steps:,} steps", header, [(k, *v) for k, v in rows.items()])


def main(quick):
    warnings.simplefilter("ignore")
    agent_beside_built_in(10 if quick else 100)
    agent_overhead(10**5 if quick else 10**6)
    short_corridor(10 if quick else 100)
    river(10 if quick else 200)
    other_regrets(2 if quick else 5)
    calls([100, 5000] if quick else [100, 5000, 100_000], 10**5 if quick else 10**6)
