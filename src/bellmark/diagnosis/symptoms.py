"""What can be told of a run from its own records, with no model to check it against."""

from collections.abc import Iterator

import numpy as np

from bellmark.diagnosis.findings import Explanation
from bellmark.learning.run import Run

STRETCHES = 5
FEWEST_ROWS = 10  # In a stretch.
SURE = 4  # Standard errors.
NOTABLE = 0.1  # Of the whole range that returns have covered.


def no_reward(run: Run) -> Iterator[Explanation]:
    if not run.saw_reward:
        yield Explanation(
            "no-reward",
            f"The run never saw a reward in {run.steps:,} steps, so its policy is arbitrary.",
            "Learn for longer, explore more, or raise initial_value.",
            figures={"steps": run.steps},
        )


def trend(run: Run) -> Iterator[Explanation]:
    """Compare the last fifth of the episodes with each fifth before it."""
    if run.insight:  # Its turns at exploring would pass for trends, and it keeps its best.
        return
    if len(returns := run.returns["return"].to_numpy()) < STRETCHES * FEWEST_ROWS:
        return
    stretches = np.array_split(returns, STRETCHES)
    means = np.array([stretch.mean() for stretch in stretches])
    errors = np.array([stretch.std(ddof=1) / len(stretch) ** 0.5 for stretch in stretches])
    peak = int(np.argmax(means[:-1]))
    change, last = means[-1] - means[peak], float(means[-1])
    is_sure = abs(change) > SURE * np.hypot(errors[-1], errors[peak])
    if not is_sure or abs(change) < NOTABLE * max(np.ptp(means), abs(last)):
        return
    figures = {"last_return": last, "earlier_return": float(means[peak])}
    facts = (
        f"The last fifth of episodes averaged {last:.4g}, the best fifth before {means[peak]:.4g}."
    )
    if change > 0:
        yield Explanation(
            "unsettled", f"Returns are still rising. {facts}", "Learn for longer.", figures=figures
        )
    else:
        advice = "Lower the step size, or let it decay."
        yield Explanation("relapse", f"The learner has got worse. {facts}", advice, figures=figures)


def thin_coverage(run: Run) -> Iterator[Explanation]:
    """By Good and Turing, the share of steps on pairs seen once is the chance of a new one."""
    if not run.has_table:
        return
    novelty = np.count_nonzero(run.visits.array == 1) / run.steps
    length = run.steps / max(run.episodes, 1)
    if novelty > 0.01 and novelty * length > 0.1:
        yield Explanation(
            "rarely-visited",
            f"States are visited too rarely. About {novelty:.0%} of steps still take an action "
            "in a state where it was never taken before.",
            "Learn for longer, or use fewer, larger cells.",
            figures={"novelty": float(novelty)},
        )
