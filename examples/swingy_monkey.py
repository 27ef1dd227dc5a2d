"""Praphruetpong Athiwaratkun's Swingy Monkey learner, and what each of its choices is worth."""

import math
from dataclasses import replace

import polars as pl
from common import parser, picture, show

import bellmark as bm


def features(observation):
    distance, gap_top, top, velocity = observation
    return distance, gap_top - top, velocity, top


def no_jumping_above_the_gap(observation):
    _, gap_top, top, _ = observation
    return True, top <= gap_top


BOUNDS = {"features": features, "low": (-150, -200, -40, 0), "high": (500, 300, 40, 400)}
WHOLE = 1000  # A cell this wide leaves its feature out.
CELLS = bm.Grid(widths=(50, 25, WHOLE, WHOLE), keep_best=False, **BOUNDS)
EXPLORATION = bm.EpsilonGreedy(bm.Exponential(0.5, 500), weights=(0.92, 0.08), explore_unknown=True)
STEADY = bm.QLearning(step_size=0.2, discount=0.8, exploration=EXPLORATION, ties="first")
DECAYING = replace(STEADY, step_size=bm.Exponential(1 / math.e, 15, over="best_score"))
STARTER = {
    "learner": bm.QLearning(step_size=0.1, discount=0.9, exploration=bm.Greedy(), ties="first"),
    "representation": replace(CELLS, widths=(200, 100, WHOLE, WHOLE), low=(-200, -200, -40, 0)),
}


def on_cells(distance=50, rise=25, velocity=WHOLE, height=WHOLE):
    cells = replace(CELLS, widths=(distance, rise, velocity, height))
    return {"learner": DECAYING, "representation": cells}


def first_games(out, quick):
    """Three learners, and the exact mean score of the policy that each has after 100 games."""
    write_up = {**on_cells(), "action_mask": no_jumping_above_the_gap}
    default = bm.WorldModel(effort=0.01) if quick else bm.WorldModel()
    study = bm.sweep(
        bm.problems.swingy_monkey(),
        {"the default": default, "the write-up": write_up, "the course's starter": STARTER},
        seeds=1 if quick else 10,
        episodes=10 if quick else 100,
        step_limit=1000,
        games=0 if quick else 10,
        measures={"exact_score": lambda run: run.best_score if quick else run.value},
    )
    show(
        "After 100 games", study.table["variant", "seed", "steps", "training_score", "exact_score"]
    )
    with picture(out / "swingy-monkey-study.png", 2) as (left, right):
        bm.plots.returns(study, left)
        bm.plots.ranking(study, right, metric="exact_score")
        right.set_xlabel("trees a game, by the policy learned in 100 games")


def main(out, quick):
    first_games(out, quick)
    choices(out, quick)


def choices(out, quick):
    seeds, early, late = (2, 20, 50) if quick else (40, 200, 1_000)

    def sweep(title, learners, **options):
        """Scores are those of the games played while learning, as in the write-up."""
        usual = {"representation": CELLS, "action_mask": no_jumping_above_the_gap, "games": 0}
        options = {"seeds": seeds, "episodes": late, **usual, **options}
        study = bm.sweep(bm.problems.swingy_monkey(), learners, **options)
        scores = study.table.group_by("variant", maintain_order=True).agg(
            mean_score=pl.mean("training_score"),
            median_best=pl.median("best_score"),
            share_past_400=(pl.col("best_score") > 400).mean(),
        )
        show(title, scores)
        return study

    masks = {"off": False, "on": no_jumping_above_the_gap}
    learners = {"steady": STEADY, "decaying": DECAYING}
    grid = {"action_mask": masks, "episodes": [early, late]}
    variants = sweep("The write-up's four variants", learners, grid=grid)
    step_sizes = [0.02, 0.05, 0.1, 0.2, 0.4, 0.8]
    sizes = sweep("Step sizes", STEADY, grid={"step_size": step_sizes})
    with picture(out / "swingy-monkey-study-learner.png", 2) as (left, right):
        bm.plots.scores(variants.run(variants.variants[-1].name), left)
        bm.plots.sensitivity(sizes, ax=right, metric="training_score").set_xticks(step_sizes)

    shapes = {f"{x} by {y}": on_cells(x, y) for x in (25, 50, 100) for y in (12, 25, 50)}
    cells = sweep("Cell sizes", shapes)
    seen = {
        "neither": on_cells(),
        "velocity": on_cells(velocity=10),
        "height": on_cells(height=100),
        "both": on_cells(velocity=10, height=100),
    }
    extras = sweep("With and without velocity and height", seen)
    with picture(out / "swingy-monkey-study-cells.png", 2) as axes:
        for ax, study, title in zip(
            axes, (cells, extras), ("cell sizes", "added features"), strict=True
        ):
            bm.plots.ranking(study, ax, metric="training_score").set_title(title, loc="right")

    network = {
        "learner": replace(STEADY, step_size=None),
        "representation": bm.Network(hidden=(32, 32), update_every=8, keep_best=False, **BOUNDS),
    }
    rivals = {"grid": DECAYING, "grid with velocity": seen["velocity"], "network": network}
    sweep("A network on all four features", rivals, episodes=early, seeds=min(seeds, 10))


if __name__ == "__main__":
    main(**vars(parser.parse_args()))
