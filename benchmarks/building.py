"""Building, reading and saving models, each beside the least that the job could cost."""

import functools
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import scipy.sparse

import bellmark as bm
from benchmarks.measure import show, side_by_side


def random_rows(states, actions, successors):
    rng, pairs = np.random.default_rng(0), states * actions
    probability = rng.dirichlet(np.ones(successors), pairs).ravel()
    columns = rng.integers(states, size=pairs * successors, dtype=np.int32)
    first = np.arange(pairs + 1, dtype=np.int32) * successors
    matrix = scipy.sparse.csr_array((probability, columns, first), shape=(pairs, states))
    return matrix, rng.random(pairs).round(3), np.repeat(np.arange(states), actions)


def arrays(quick):
    sizes = [(100_000, 8, 10), (1_000, 100, 60), (100_000, 2, 2), (1_250_000, 8, 10)]
    rows = []
    for size in sizes[: 3 if quick else 4]:
        matrix, *rest = random_rows(*size)
        product, build = side_by_side(
            functools.partial(matrix.dot, np.ones(size[0])),
            functools.partial(bm.MDP.from_pairs, matrix, *rest, discount=0.99),
            repeats=3,
        )
        rows.append([" x ".join(f"{n:,}" for n in size), f"{build:.3f}", f"{build / product:.1f}"])
    show("from_pairs", ["states x actions x successors", "seconds", "matrix-vector products"], rows)


def walks(side, slips):
    """Functions for a grid whose states are tuples."""
    moves = {"up": (-1, 0), "right": (0, 1), "down": (1, 0), "left": (0, -1)}

    def outcomes(state, action):
        (row, column), (down, right) = state, moves[action]
        for slip in range(slips):
            yield 1 / slips, ((row + down + slip) % side, (column + right) % side), -1.0

    return outcomes, lambda state: moves


def functions(quick):
    side, rows = 150 if quick else 400, []
    for slips in 1, 3:
        outcomes, actions = walks(side, slips)

        def bare(outcomes=outcomes, actions=actions):
            for state in np.ndindex(side, side):
                for action in actions(state):
                    for _ in outcomes(state, action):
                        pass

        build = functools.partial(
            bm.MDP.from_function, outcomes, start=(0, 0), actions=actions, discount=0.9
        )
        theirs, whole = side_by_side(bare, functools.partial(build, compiled=False), repeats=3)
        added = (whole - theirs) / (side * side * 4 * slips)
        rows.append([f"{side * side:,}", slips, f"{whole:.2f}", f"{added * 1e6:.2f}"])
    show(
        "from_function, not compiled",
        ["states", "outcomes a pair", "seconds", "added us a transition"],
        rows,
    )


def tables(count):
    """A name, a reader and a frame for each kind of file."""
    model = bm.MDP.from_pairs(*random_rows(count // 40, 4, 10), discount=0.9).to_frame()
    yield "model", bm.read_model, model
    yield "model, short numbers", bm.read_model, model.with_columns(probability=0.1, reward=1)
    yield "model, rows shuffled", bm.read_model, model.sample(fraction=1, shuffle=True, seed=0)
    words = (pl.format("s{}", name).alias(name) for name in ("state", "action", "next_state"))
    yield "model, words for labels", bm.read_model, model.with_columns(words)
    rng = np.random.default_rng(0)
    state, action, jump, reward = rng.integers([500, 9, 9, 100], size=(count, 4)).T
    log = {"s": 600 * state, "a": action, "r": reward, "sp": 600 * ((state + jump) % 500)}
    yield "log", bm.estimate, pl.DataFrame(log)
    episode, step = np.divmod(np.arange(count), 50)
    log = {"episode": episode, "step": step, "s": np.cumsum(jump) % 500, "a": action, "r": reward}
    yield "log, no next state", bm.estimate, pl.DataFrame(log | {"done": step == 49})


def files(quick):
    count, rows = 1_000_000 if quick else 10_000_000, []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for name, read, frame in tables(count):
            frame.write_csv(path)
            bare, ours = side_by_side(
                lambda: pl.read_csv(path), functools.partial(read, path, discount=0.9), repeats=3
            )
            rows.append([name, f"{bare:.2f}", f"{ours:.2f}", f"{ours / bare:.1f}"])
    show(f"Reading {count:,} rows of CSV", ["file", "Polars, s", "bellmark, s", "ratio"], rows)


def main(quick):
    arrays(quick)
    functions(quick)
    files(quick)
