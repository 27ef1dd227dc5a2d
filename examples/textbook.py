"""Sutton and Barto's figures 5.3, 8.4 and 8.5: importance sampling, and mazes that change."""

import warnings

import numpy as np
import polars as pl
from common import parser, picture, show

import bellmark as bm

HAND = 13, 2, 1  # A soft 13 against a deuce.


def stick_on_20(hand):
    return int(hand[0] < 20)


def squared_errors(sampling, marks, seeds):
    """Of one hand's value under the policy, learned from random play."""
    game, errors = bm.problems.blackjack(), np.zeros((seeds, len(marks)))
    truth = bm.evaluate(game, stick_on_20)
    learner = bm.MonteCarloPrediction(
        truth.policy, behaviour="uniform", importance_sampling=sampling
    )
    for seed, at in np.ndindex(errors.shape):
        run = bm.learn(game, learner, episodes=marks[at], start=HAND, seed=seed, checkpoints=1)
        errors[seed, at] = run.values[HAND] - truth.values[HAND]
    return np.mean(errors**2, axis=0)


def cumulative_reward(maze, learner, change, steps, seeds):
    """Each episode pays 1 at its end, but for the one that the change cuts off."""
    totals = np.zeros(steps + 1)
    for seed in range(seeds):
        run = bm.learn(maze(), learner, steps=change, seed=seed, checkpoints=1)
        episodes = run.resume(problem=maze(changed=True), steps=steps - change).returns
        totals[episodes["length"].cum_sum().cast(int)] += episodes["return"].to_numpy()
    return totals.cumsum() / seeds


def importance_sampling(ax, quick):
    marks = [1, 100] if quick else np.unique(np.geomspace(1, 10_000, 25).round()).tolist()
    errors = {s: squared_errors(s, marks, 2 if quick else 100) for s in ("ordinary", "weighted")}
    table = pl.DataFrame({"episodes": marks, **errors})
    show("Mean square error", table.filter(pl.col("episodes").log10().round(6) % 1 == 0))
    for (name, curve), colour in zip(errors.items(), ("C2", "C3"), strict=True):
        ax.semilogx(marks, curve, color=colour, label=name)
    ax.set(xlabel="episodes", ylabel="mean square error", ylim=(-0.1, 5))
    ax.set_title("Importance sampling in blackjack", loc="left")


def changing_maze(ax, maze, change, steps, quick):
    shared = {"planning_steps": 50, "step_size": 1}
    learners = {
        "Dyna-Q+": bm.DynaQPlus(**shared),
        "Dyna-Q": bm.DynaQ(recall="latest", **shared),
    }
    title, seeds = f"The {maze.__name__.replace('_', ' ')}", 1 if quick else 100
    totals = {
        name: cumulative_reward(maze, each, change, steps, seeds) for name, each in learners.items()
    }
    show(title, pl.DataFrame({"steps": range(steps + 1), **totals})[[change, steps]])
    for (name, curve), colour in zip(totals.items(), ("C3", "C0"), strict=True):
        ax.plot(curve, color=colour, label=name)
    ax.axvline(change, color="0.6", linestyle="--", linewidth=1)
    ax.set(xlabel="steps", ylabel="cumulative reward")
    ax.set_title(title, loc="left")


def main(out, quick):
    warnings.filterwarnings("ignore", ".*never saw a reward")
    with picture(out / "textbook.png", 3) as axes:
        importance_sampling(axes[0], quick)
        changing_maze(axes[1], bm.problems.blocking_maze, 1000, 3000, quick)
        changing_maze(axes[2], bm.problems.shortcut_maze, 3000, 6000, quick)
        for ax in axes:
            ax.spines[["top", "right"]].set_visible(False)
            ax.legend(frameon=False)


if __name__ == "__main__":
    main(**vars(parser.parse_args()))
