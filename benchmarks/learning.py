"""Updates a second on one core, through ``bm.learn`` with its default recording."""

import dataclasses
import math
import tracemalloc

import gymnasium
import numpy as np

import bellmark as bm
from benchmarks.measure import pin_to_one_core, show, side_by_side

TABLES = "FrozenLake8x8-v1", "Taxi-v4", "CliffWalking-v1"
SETTINGS = {"step_size": 0.1, "exploration": bm.EpsilonGreedy(0.1)}
Q_LEARNING = bm.QLearning(**SETTINGS)
CART_BOUNDS = np.array([2.4, 3.0, 0.2095, 3.5])
CART_GRID = bm.Grid((3, 3, 8, 12), low=-CART_BOUNDS, high=CART_BOUNDS)


def main(quick):
    pin_to_one_core()
    steps, repeats = (2**21, 1) if quick else (2**24, 5)
    against_jax(steps, repeats)
    every_learner(steps // 8, repeats)
    users_simulator(steps, repeats)
    python_environments(steps // 256, repeats)
    long_runs(repeats)


def table(name):
    return bm.MDP.from_gymnasium(gymnasium.make(name), discount=0.99)


def learning(problem, learner, steps, **keywords):
    return lambda: bm.learn(problem, learner, steps=steps, seed=0, progress=False, **keywords)


def millions(count, seconds):
    return f"{count / seconds / 1e6:.3g}M"


def against_jax(steps, repeats):
    from benchmarks import jax_peer as jax

    def row(name, ours, theirs):
        seconds = side_by_side(ours, lambda: ours().history, theirs, repeats=repeats)
        ratios = (f"{seconds[2] / seconds[at]:.2f}x" for at in (0, 1))
        return name, *(millions(steps, time) for time in seconds), *ratios

    rows = [
        row(
            f"Q-learning, {name}",
            learning(table(name), Q_LEARNING, steps),
            jax.job(jax.table_world(name), jax.q_learning, steps),
        )
        for name in TABLES
    ]
    cart = learning(
        bm.problems.cart_pole(), Q_LEARNING, steps, representation=CART_GRID, discount=0.99
    )
    rows.append(
        row("Q-learning, CartPole", cart, jax.job(jax.cart_pole_world(), jax.q_learning, steps))
    )
    sarsa = learning(table("Taxi-v4"), bm.Sarsa(trace_decay=0.9, **SETTINGS), steps)
    batch = jax.job(jax.table_world("Taxi-v4"), jax.sarsa_with_traces, steps // 64, seeds=64)
    rows.append(row("SARSA(0.9), Taxi-v4; JAX 64 seeds", sarsa, batch))
    show(
        "Updates a second", ["", "bellmark", "with history graded", "JAX", "ratio", "graded"], rows
    )


def every_learner(steps, repeats):
    learners = [
        bm.QLearning(),
        bm.QLearning(trace_decay=0.9),
        bm.QLearning(exploration=bm.Softmax()),
        bm.QLearning(exploration=bm.UpperConfidence()),
        bm.Sarsa(),
        bm.Sarsa(trace_decay=0.9),
        bm.ExpectedSarsa(),
        bm.DoubleQLearning(),
        bm.NStepSarsa(),
        bm.MonteCarlo(),
        bm.DynaQ(),
        bm.DynaQPlus(),
        bm.PrioritisedSweeping(),
        bm.DifferentialQLearning(),
        bm.TDPrediction(),
        bm.MonteCarloPrediction(),
        bm.TDPrediction(behaviour="uniform"),
        bm.MonteCarloPrediction(behaviour="uniform"),
        bm.Reinforce(),
        bm.ActorCritic(),
        bm.Rule(own_q_learning),
    ]
    taxi, inventory, rows = table("Taxi-v4"), bm.problems.inventory(), []
    for learner in learners:
        problem = inventory if learner.criterion == "average" else taxi
        both = learner, dataclasses.replace(learner, step_size=0.1)
        default, constant = side_by_side(
            *(learning(problem, each, steps) for each in both), repeats=repeats
        )
        speeds = millions(steps, default), millions(steps, constant)
        rows.append((repr(learner), *speeds, f"{default / constant:.2f}x"))
    (seconds,) = side_by_side(learning(taxi, bm.Planner(), steps), repeats=repeats)
    show(
        "Steps a second on Taxi-v4, or for the average reward on the inventory",
        ["", "default step size", "0.1", "time, default over 0.1"],
        [*rows, ("Planner()", millions(steps, seconds), "", "")],
    )


def own_q_learning(q, step, memory):
    target = step.reward + step.discount * step.best_next_value
    q[step.pair] += step.step_size * (target - q[step.pair])


def users_simulator(steps, repeats):
    """CartPole as someone would type it in from the paper."""

    def reset(rng):
        return (
            rng.uniform(-0.05, 0.05),
            rng.uniform(-0.05, 0.05),
            rng.uniform(-0.05, 0.05),
            rng.uniform(-0.05, 0.05),
        )

    def step(state, action, rng):
        x, speed, angle, spin = state
        cos, sin = math.cos(angle), math.sin(angle)
        push = ((10.0 if action == 1 else -10.0) + 0.05 * spin**2 * sin) / 1.1
        turn = (9.8 * sin - cos * push) / (0.5 * (4 / 3 - 0.1 * cos**2 / 1.1))
        pull = push - 0.05 * turn * cos / 1.1
        after = x + 0.02 * speed, speed + 0.02 * pull, angle + 0.02 * spin, spin + 0.02 * turn
        return after, 1.0, abs(after[0]) > 2.4 or abs(after[2]) > 0.20944

    own = bm.Simulator(reset, step, actions=2, discount=0.99, step_limit=500)
    jobs = (
        learning(cart, Q_LEARNING, steps, representation=CART_GRID)
        for cart in (bm.problems.cart_pole(), own)
    )
    built_in, users = side_by_side(*jobs, repeats=repeats)
    row = millions(steps, built_in), millions(steps, users), f"{users / built_in:.2f}x"
    show("A user's own CartPole", ["built in", "own", "time"], [row])


def python_environments(steps, repeats):
    def bare(env):
        env.reset(seed=0)
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    rows, actions = [], np.random.default_rng(0).integers(2, size=steps).tolist()
    random_play = bm.QLearning(step_size=0.1, exploration=bm.EpsilonGreedy(1))  # As many resets.
    for name, representation in (
        ("CliffWalking-v1", None),
        ("Blackjack-v1", None),
        ("CartPole-v1", CART_GRID),
    ):
        env = gymnasium.make(name)
        ours = learning(env, random_play, steps, representation=representation)
        seconds = side_by_side(ours, lambda env=env: bare(env), repeats=repeats)
        rows.append(
            (
                name,
                *(f"{time / steps * 1e6:.2f}" for time in seconds),
                f"{seconds[0] / seconds[1]:.2f}x",
            )
        )
    show("Microseconds a step on Python environments", ["", "learning", "bare", "time"], rows)


def long_runs(repeats):
    mdp, rows = bm.problems.egg_drop(floors=100), []
    learner = bm.Sarsa(step_size=0.9, exploration=bm.EpsilonGreedy(0.05))
    for episodes in 200_000, 2_000_000, 20_000_000:

        def job(episodes=episodes):
            return bm.learn(mdp, learner, episodes=episodes, seed=0, progress=False).history

        (seconds,) = side_by_side(job, repeats=min(repeats, 3))
        tracemalloc.start()
        job()
        rows.append(
            (f"{episodes:,}", f"{seconds:.2f}", f"{tracemalloc.get_traced_memory()[1] / 1e6:.2f}")
        )
        tracemalloc.stop()
    show(
        "SARSA on the 100-floor egg drop, history graded", ["episodes", "seconds", "peak MB"], rows
    )
