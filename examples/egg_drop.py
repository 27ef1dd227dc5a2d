"""Declan Oller's egg drop study, judged by his measure and by the exact gap to the optimum."""

import functools
import math
from dataclasses import replace

import polars as pl
from common import parser, picture, show

import bellmark as bm

GREEDY = bm.Sarsa(step_size=0.9, exploration=bm.Greedy(), ties="first")
EXPLORING = bm.EpsilonGreedy(0.05)
from_any_floor = functools.partial(bm.problems.egg_drop, random_start=True)


def distance_from_root(policy):
    """The post's measure, which takes the square root of the floors left for the best drop."""
    misses = [floor - math.sqrt(left) for (eggs, left), floor in policy.items() if eggs == 2]
    return sum(miss**2 for miss in misses) / len(misses)


def true_average(q, step, memory):
    """The post's faulty rule. It averages errors in place of targets, over the whole table."""
    counts = memory[0]
    error = step.reward + step.discount * q[step.next_pair] - q[step.pair]
    for pair in range(len(q)):
        value = (counts[pair] * q[pair] + error * (pair == step.pair)) / (counts[pair] + 1)
        q[pair] = value if abs(value) > 1e-300 else 0.0  # Smaller numbers are very slow.
    counts[step.pair] += 1


class EggStudy:
    def __init__(self, out, quick):
        self.out, self.seeds = out, 2 if quick else 20
        self.lengths = [20, 50, 200] if quick else [2_000, 20_000, 200_000]
        self.short, self.medium, self.long = self.lengths

    def sweep(self, title, learners, problem=from_any_floor, *, post=True, **options):
        measures = {"post": lambda run: distance_from_root(run.policy)} if post else {}
        options = {"seeds": self.seeds, "episodes": self.medium, **options}
        study = bm.sweep(problem, learners, measures=measures, **options)
        means = study.table.group_by("variant", maintain_order=True).agg(
            *(pl.mean(name) for name in (*measures, "gap")), median_gap=pl.median("gap")
        )
        show(title, means)
        return study

    def traces_and_exploration(self):
        fading = bm.EpsilonGreedy(bm.Geometric(0.05, 0.999, over="episodes"))
        first = replace(GREEDY, trace_decay=0.99, discount=0.99, exploration=fading)
        study = self.sweep("1. Traces and fading exploration", first, bm.problems.egg_drop)
        print(bm.diagnose(study.run()))

    def greedy_learning(self):
        grid = {"random_start": [False, True], "episodes": [self.medium, self.long]}
        study = self.sweep("2. No traces, no exploration", GREEDY, bm.problems.egg_drop, grid=grid)
        run = study.run(study.variants[-1].name)
        with picture(self.out / "egg-drop-greedy.png", 3) as (left, middle, right):
            bm.plots.policy(run, left)
            bm.plots.q(run, (2, 22), middle)
            bm.plots.visits(run, right)

    def one_state(self):
        cases = (0.9, self.medium), (0.1, self.long), (1.1, self.long)
        rows = []
        with picture(self.out / "egg-drop-one-state.png", 3) as axes:
            for ax, (size, episodes) in zip(axes, cases, strict=True):
                learner = replace(GREEDY, step_size=size)
                run = bm.learn(from_any_floor(), learner, episodes=episodes, seed=0)
                more = [run.resume(episodes=self.medium // n, start=(2, 22)) for n in (20, 2)]
                rows.append((size, episodes, *(each.policy[2, 22] for each in (run, *more))))
                bm.plots.watched(more[-1], ax).set_title(f"step size {size}", loc="right")
        columns = [
            "step_size",
            "episodes",
            "floor",
            *(f"{self.medium // n:,} more" for n in (20, 2)),
        ]
        show("3. State (2, 22), where floor 6 is best", pl.DataFrame(rows, columns, orient="row"))

    def step_sizes(self):
        sizes = [0.05, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0, 1.1, 1.2, 1.3, 1.4]
        study = self.sweep(
            "4. Step sizes", GREEDY, grid={"episodes": self.lengths, "step_size": sizes}
        )
        study = study.only(
            *study.table.filter(pl.col("episodes") > self.short)["variant"].unique(
                maintain_order=True
            )
        )
        with picture(self.out / "egg-drop-step-sizes.png", 2) as axes:
            for ax, metric in zip(axes, ("post", "gap"), strict=True):
                bm.plots.sensitivity(study, "step_size", ax=ax, metric=metric)
            axes[0].set_ylabel("mean of (floor − √f)²")
            axes[0].set_title("the post's measure", loc="right")
            axes[1].set_title("the exact gap", loc="right")

    def averages(self):
        rule = bm.Rule(
            true_average, on_policy=True, memory=1, exploration=bm.Greedy(), ties="first"
        )
        learners = {
            "1/(n+1)": replace(GREEDY, step_size=bm.Power(1)),
            "1/sqrt(n+1)": replace(GREEDY, step_size=bm.Power(0.5)),
            "'true average'": rule,
        }
        self.sweep(
            "5. Averages", learners, grid={"episodes": self.lengths}, seeds=min(self.seeds, 5)
        )

    def hundred_floors(self):
        tall, grid = from_any_floor(floors=100), {"episodes": [self.long, 10 * self.long]}
        study = self.sweep("6. A hundred floors", GREEDY, tall, grid=grid)
        print(
            f"An optimal policy scores {distance_from_root(bm.solve(tall).policy):.2f} as 'post'."
        )
        run = study.run(study.variants[-1].name)
        print(bm.diagnose(run, tolerance=0))
        with picture(self.out / "egg-drop-hundred.png", 2) as (left, right):
            bm.plots.policy(run, left).set_ylim(0, 20)
            bm.plots.visits(run, right)

    def open_questions(self):
        learners = {
            "greedy": GREEDY,
            "traces": replace(GREEDY, trace_decay=0.9),
            "exploring": replace(GREEDY, exploration=EXPLORING),
            "Q-learning, exploring": bm.QLearning(step_size=0.9, exploration=EXPLORING),
        }
        gentle = {name: replace(learner, step_size=0.1) for name, learner in learners.items()}
        grid, options = {"penalty": [30, 100, 1000, 9000]}, {"episodes": self.long}
        penalties = self.sweep("A. The penalty, at step size 0.1", gentle, grid=grid, **options)
        print(f"From the top floor, risking the last egg pays below {break_even_penalty():.3f}.")
        grid = {"initial_value": [-20, -10, -6, -3, 0, 3, 10, 30]}
        starts = self.sweep("B. Initial values", gentle["greedy"], grid=grid, **options)
        grid = {"absolute": [False, True]}
        forms = self.sweep("C. Absolute floors", gentle["greedy"], grid=grid, post=False, **options)
        with picture(self.out / "egg-drop-questions.png", 3) as (left, middle, right):
            bm.plots.sensitivity(penalties, ax=left)
            bm.plots.sensitivity(starts, ax=middle)
            bm.plots.gap(forms, right, statistic="median")


def break_even_penalty():
    safe, low, high = bm.solve(bm.problems.egg_drop()).value, 0, 64
    while high - low > 1e-4:
        middle = (low + high) / 2
        pays = bm.solve(bm.problems.egg_drop(penalty=middle)).value > safe + 1e-9
        low, high = (middle, high) if pays else (low, middle)
    return high


def main(out, quick):
    study = EggStudy(out, quick)
    study.traces_and_exploration()
    study.greedy_learning()
    study.one_state()
    study.step_sizes()
    study.averages()
    study.hundred_floors()
    study.open_questions()


if __name__ == "__main__":
    main(**vars(parser.parse_args()))
