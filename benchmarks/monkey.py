"""Solving Swingy Monkey and grading its policies exactly."""

import tracemalloc

import bellmark as bm
from bellmark.problems.monkey.optimum import find_optimum
from benchmarks.measure import show, side_by_side


def stay_above(observation):
    _, gap_top, top, velocity = observation
    return top - 56 + velocity < gap_top - 200


def also_brake(observation):
    _, gap_top, top, velocity = observation
    return top - 56 + velocity < gap_top - 195 or velocity > 22


def main(quick):
    monkey = bm.problems.swingy_monkey()
    grid = bm.Grid(widths=(25, 20, 10, 6))
    learned = bm.learn(monkey, bm.QLearning(), representation=grid, steps=10**7, seed=0).policy
    jobs = {
        "find the optimum": find_optimum,  # bm.solve would remember it.
        "grade the optimal policy": lambda: bm.evaluate(monkey, bm.solve(monkey).policy),
        "grade 'stay above the gap's bottom'": lambda: bm.evaluate(monkey, stay_above),
        "grade 'also brake'": lambda: bm.evaluate(monkey, also_brake),
        "grade a policy learned on a grid": lambda: bm.evaluate(monkey, learned),
    }
    seconds = side_by_side(*jobs.values(), repeats=1 if quick else 3)
    rows = []
    for (name, job), time in zip(jobs.items(), seconds, strict=True):
        tracemalloc.start()
        score = job().mean_score
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        rows.append((name, f"{score:,.1f}", f"{time:.2f} s", f"{peak / 1e6:.0f} MB"))
    show("Swingy Monkey, exactly", ["job", "mean score", "time", "memory"], rows)
