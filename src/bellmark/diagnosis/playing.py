"""What playing a run's policy shows, where there is no optimum to compare it with."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from bellmark.base.arrays import Floats
from bellmark.diagnosis.findings import Explanation
from bellmark.diagnosis.symptoms import NOTABLE, STRETCHES, SURE
from bellmark.evaluation.evaluating import evaluate
from bellmark.evaluation.performance import Rollouts
from bellmark.learning.representations.feature_map import Info, Mask, legal_actions
from bellmark.learning.run import Run
from bellmark.models.policies.policy import ObservingPolicy
from bellmark.models.problem import as_problem, is_environment

COMPILED_STEPS, PYTHON_STEPS, EPISODES = 1_000_000, 20_000, 100
CLOSE = 0.9  # A correlation.
LONG_STRETCH = 20  # Episodes.


@dataclass(frozen=True)
class AtRandom(ObservingPolicy):
    """Takes any legal action. Play seeds the stream that it draws from."""

    actions: Sequence[int]
    mask: Mask

    @classmethod
    def like(cls, run: Run) -> "AtRandom":
        problem: Any = run.problem
        if is_environment(problem):
            first, count = int(problem.action_space.start), int(problem.action_space.n)
        else:
            first, count = 0, len(problem.action_names)
        return cls(range(first, first + count), getattr(run.policy, "mask", None))

    def __call__(self, observation: Any, info: Info | None = None) -> int:
        legal = legal_actions(self.mask, observation, info, len(self.actions))
        return self.actions[random.choice(np.flatnonzero(legal))]


def findings(run: Run) -> Iterator[Explanation]:
    """The first describes the policy's play. Any others are causes."""
    played = _played(run, run.policy, run.step_limit)
    chance = _played(run, random_play := AtRandom.like(run), played.step_limit)
    advice = "Learn for longer" + (", or try the default learner." if run.representation else ".")
    returns, is_cut_off = played.games[:, 2], played.games[:, 4] > 0
    figures = {"return": played.mean_return, "random_return": chance.mean_return}
    limit = f" of at most {played.step_limit:,} steps" if played.cut_off else ""
    yield Explanation(
        "play",
        f"In {played.episodes:,} episodes{limit} the policy averaged a return of "
        f"{played.mean_return:.4g}, where random actions average {chance.mean_return:.4g}.",
        figures=figures,
    )
    if is_cut_off.all() and _is_ending_better(run, played):
        yield Explanation(
            "never-finishes",
            f"Every episode was cut off after {played.step_limit:,} steps, though ending sooner "
            "would earn more.",
            "Learn for longer, or explore more.",
            figures={"step_limit": played.step_limit},
        )
    if not is_cut_off.any() and _is_lasting_better(run, played):
        yield Explanation(
            "always-fails",
            f"Every episode ended, after {played.steps / played.episodes:,.0f} steps on average, "
            "though lasting longer would earn more.",
            advice,
            figures={"length": played.steps / played.episodes},
        )
    if len(random_play.actions) > 1 and not _is_surely_above(returns, chance.games[:, 2], errors=2):
        yield Explanation(
            "no-better-than-chance",
            "The policy does no better than random actions.",
            advice,
            figures=figures,
        )
    yield from _decline(run, returns, played.step_limit if played.cut_off else np.inf)


def _played(run: Run, policy: Any, step_limit: int) -> Rollouts:
    is_quick = policy is run.policy and as_problem(run.problem).is_compiled
    steps = COMPILED_STEPS if is_quick else PYTHON_STEPS
    limit = min(step_limit, steps // 10)
    how: dict[str, Any] = {"episodes": EPISODES, "steps": steps, "step_limit": limit}
    return cast(Rollouts, evaluate(run.problem, policy, discount=run.discount, **how))


def _is_ending_better(run: Run, played: Rollouts) -> bool:
    """Whether the episodes that ended while learning earned more, or else if every step costs."""
    ended = run.returns.filter(cut_off=0)["return"].to_numpy()
    if len(ended):
        return bool(np.median(ended) > played.games[:, 2].max())
    return bool(np.ptp(played.games[:, 2]) == 0 and played.mean_return < 0)


def _is_lasting_better(run: Run, played: Rollouts) -> bool:
    """Whether most games score nothing, or else returns rise closely with length."""
    if played.mean_score is not None and np.median(played.games[:, 3]) == 0:
        return True
    episodes = np.r_[run.returns["length", "return"].to_numpy(), played.games[:, [0, 2]]]
    return bool(np.ptp(episodes, axis=0).all() and np.corrcoef(episodes.T)[0, 1] > CLOSE)


def _decline(run: Run, returns: Floats, limit: float) -> Iterator[Explanation]:
    """Compare the policy with the best stretch of learning."""
    games = run.returns.filter(run.returns["length"] <= limit)["return"].to_numpy()
    if len(games) < LONG_STRETCH:
        return
    stretches = np.array_split(games, min(len(games) // LONG_STRETCH, 2 * STRETCHES))
    best = max(stretches, key=np.mean)
    shortfall = best.mean() - returns.mean()
    if _is_surely_above(best, returns, SURE) and shortfall > NOTABLE * np.ptp([*games, *returns]):
        yield Explanation(
            "worse-than-learning",
            f"While it was learning, {len(best):,} episodes in a row averaged {best.mean():.4g}.",
            "The greedy policy may be stuck where exploring got the learner out. Let the step size "
            "and the exploration decay, or use finer features.",
            figures={"return": float(returns.mean()), "earlier_return": float(best.mean())},
        )


def _is_surely_above(ours: Floats, theirs: Floats, errors: float) -> bool:
    error = np.hypot(*(each.std() / len(each) ** 0.5 for each in (ours, theirs)))
    return bool(ours.mean() - theirs.mean() > errors * error)
