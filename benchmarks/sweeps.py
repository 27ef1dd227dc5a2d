"""Sweeps through ``bm.sweep`` with its default checkpoints, every one graded exactly."""

import statistics
import timeit
import warnings

import bellmark as bm
from bellmark.learning.learn import prepare
from bellmark.learning.learner import NEVER
from benchmarks.learning import Q_LEARNING, TABLES, millions, table
from benchmarks.measure import pin_to_one_core, show, side_by_side

STEPS = 2**20
JAX_BATCHES = 256, 512  # Seeds in lock step. The faster batch counts.


def main(quick):
    warnings.filterwarnings("ignore", ".*never saw a reward")
    two_workers(quick)
    pin_to_one_core()
    overhead(quick)
    against_jax(quick)


def sweeping(mdp, seeds, steps, workers=1):
    options = {"seeds": seeds, "steps": steps, "workers": workers, "progress": False}
    return lambda: bm.sweep(mdp, Q_LEARNING, **options).table


def two_workers(quick):
    rows = []
    for name in TABLES:
        for seeds, steps in (64, STEPS), (400, 100_000):
            jobs = (sweeping(table(name), seeds // (4 if quick else 1), steps, n) for n in (1, 2))
            one, two = side_by_side(*jobs, repeats=1 if quick else 3)
            rows.append((name, f"{steps:,}", f"{one:.2f}", f"{two:.2f}", f"{one / two:.2f}x"))
    show("Seconds on one worker and on two", ["", "steps a run", "one", "two", "gain"], rows)


def overhead(quick, tables=TABLES):
    """Everything but the compiled loop is overhead, setting a run up and grading included."""
    rows, seeds, steps = [], 500 if quick else 10_000, 100_000
    for name in tables:
        mdp, sample = table(name), 200
        runs = [prepare(mdp, Q_LEARNING, seed=seed) for seed in range(2 * sample)]

        def bare(runs=runs, sample=sample):
            for _ in range(sample):
                runs.pop()._advance(steps, NEVER)

        _, loop = side_by_side(sweeping(mdp, 1, steps), bare, repeats=1)
        whole = timeit.timeit(sweeping(mdp, seeds, steps), number=1)
        rows.append((name, f"{whole:.2f}", f"{1 - loop * seeds / sample / whole:.0%}"))
    show(f"{seeds:,} runs of {steps:,} steps on one core", ["", "seconds", "overhead"], rows)


def against_jax(quick):
    from benchmarks import jax_peer as jax

    rows, ratios, seeds = [], [], 16 if quick else 64
    for name in TABLES:
        world = jax.table_world(name)
        batches = (jax.job(world, jax.q_learning, seeds * STEPS // n, n) for n in JAX_BATCHES)
        ours, *theirs = side_by_side(
            sweeping(table(name), seeds, STEPS), *batches, repeats=1 if quick else 3
        )
        ratios.append(min(theirs) / ours)
        speeds = (millions(seeds * STEPS, seconds) for seconds in (ours, min(theirs)))
        rows.append((name, *speeds, f"{ratios[-1]:.2f}x"))
    rows.append(("geometric mean", "", "", f"{statistics.geometric_mean(ratios):.2f}x"))
    show("Updates a second on one core", ["", "bellmark", "JAX's best batch", "ratio"], rows)
