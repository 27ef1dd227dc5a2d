"""Sutton and Barto's figure 6.3: three learners on the cliff, by step size."""

from common import parser, picture, show

import bellmark as bm

LEARNERS = {"Expected SARSA": bm.ExpectedSarsa(), "SARSA": bm.Sarsa(), "Q-learning": bm.QLearning()}


def mean_returns(episodes, seeds):
    """Each learner explores one step in ten, as by default."""
    study = bm.sweep(
        bm.problems.cliff_walk(),
        LEARNERS,
        grid={"step_size": [tenths / 10 for tenths in range(1, 11)]},
        episodes=episodes,
        seeds=seeds,
        checkpoints=1,
    )
    means = study.table.pivot(
        "learner", index="step_size", values="mean_return", aggregate_function="mean"
    )
    show(f"The mean return over {episodes:,} episodes and {seeds:,} seeds", means)
    return means


def main(out, quick):
    interim = mean_returns(*(5, 2) if quick else (100, 2_000))
    asymptotic = mean_returns(*(10, 2) if quick else (100_000, 10))
    with picture(out / "cliff-walk-step-sizes.png", 1) as ax:
        for name, colour in zip(LEARNERS, ("C3", "C0", "0.2"), strict=True):
            ax.plot(asymptotic["step_size"], asymptotic[name], "o-", color=colour, label=name)
            ax.plot(interim["step_size"], interim[name], "o:", color=colour, mfc="white")
        ax.set(xlabel="step size", ylabel="return per episode", ylim=(-160, 0))
        ax.set_title("In the long run (solid) and in the first episodes (dotted)", loc="left")
        ax.spines[["top", "right"]].set_visible(False)
        ax.legend(frameon=False, loc="lower center", ncols=3)


if __name__ == "__main__":
    main(**vars(parser.parse_args()))
