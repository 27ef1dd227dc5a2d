"""Lawn darts: the exact value and the best aim at every total, and how close learners come."""

import polars as pl
from common import parser, picture, show

import bellmark as bm


def main(out, quick):
    darts = bm.problems.lawn_darts()
    best = bm.solve(darts)
    print(best)
    rows = [(total, best.policy[total], (1 + best.values[total]) / 2) for total in (0, 85, 90, 100)]
    show("The best play", pl.DataFrame(rows, ["total", "aim", "chance to win"], orient="row"))
    with picture(out / "lawn-darts-optimum.png", 2) as (left, right):
        bm.plots.values(best, left)
        bm.plots.policy(best, right)

    learners = {"default": None, "Q-learning": bm.QLearning(), "SARSA": bm.Sarsa()}
    study = bm.sweep(darts, learners, seeds=2 if quick else 20, steps=5_000 if quick else 10**6)
    show("The gap at the end", study.summary().select("learner", "gap", "low", "high"))
    with picture(out / "lawn-darts-learning.png", 2) as (left, right):
        bm.plots.gap(study, left)
        bm.plots.policy(study.run("default"), right)


if __name__ == "__main__":
    main(**vars(parser.parse_args()))
