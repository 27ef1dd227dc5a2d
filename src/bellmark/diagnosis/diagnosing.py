"""The front door of diagnosis."""

import math
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from bellmark.base import settings
from bellmark.base.errors import ModelError, SettingError
from bellmark.diagnosis import playing, symptoms
from bellmark.diagnosis.blame import blame
from bellmark.diagnosis.causes import MOST_STATES, describe
from bellmark.diagnosis.evidence import Evidence
from bellmark.diagnosis.findings import Diagnosis, Explanation
from bellmark.evaluation.evaluating import evaluate
from bellmark.evaluation.grading import Grade
from bellmark.learning.run import Run
from bellmark.models.labels import Label
from bellmark.models.policies.tabular import RandomPolicy
from bellmark.models.problem import as_problem

OF_OPTIMUM, OF_HEADROOM = 0.01, 0.05  # The gap that passes as healthy.
LEAST_SHARE = 0.15  # Of the gap, for a cause to be worth naming.


def diagnose(run: Run, *, tolerance: float | None = None) -> Diagnosis:
    """Say where a run's policy loses, and why.

    Where the problem has no table, the policy is played beside random actions, and compared with
    what the run earned as it learned.

    Args:
        run: From `learn` or `Study.run`.
        tolerance: A gap that needs no explaining. By default 1% of the optimal value, or 5% of
            the way down to a random policy's value if that is less.

    Returns:
        A `Diagnosis`, which prints as sentences and holds their figures.

    Examples:
        >>> run = bm.learn(bm.problems.egg_drop(floors=20), bm.QLearning(), steps=20, seed=0)
        >>> bm.diagnose(run).causes[0].kind
        'rarely-visited'
    """
    if not isinstance(run, Run):
        raise SettingError(f"diagnose needs a run from bm.learn, not {type(run).__name__}")
    if tolerance is not None:
        tolerance = settings.number("tolerance", tolerance, 0)
    try:
        graded = run.grade
    except ModelError as fault:
        return _from_symptoms(run, f"The run cannot be graded ({fault}). ")
    if graded is None:
        return _from_symptoms(run)
    with np.errstate(all="ignore"):  # Values may be infinite.
        return _from_model(Evidence(run, graded), tolerance)


def _from_symptoms(run: Run, preface: str = "") -> Diagnosis:
    can_play = not run.lacking and as_problem(run.problem).own_model is None
    findings = (
        *symptoms.no_reward(run),
        *(playing.findings(run) if can_play else ()),
        *symptoms.thin_coverage(run),
        *symptoms.trend(run),
    )
    sources = "The policy's play and the run's records" if can_play else "The run's records"
    shown = "room to improve" if any(each.is_cause for each in findings) else "no fault"
    return Diagnosis(f"{preface}{sources} show {shown}.", findings, None)


def _from_model(seen: Evidence, tolerance: float | None) -> Diagnosis:
    graded, ties = seen.grade, tuple(_ties(seen))
    gap, best = graded.gap, graded.optimal_value
    if not graded.costliest(1):
        return Diagnosis(f"The policy is optimal, with a value of {best:.6g}.", ties, gap)
    short = f"The policy is worth {graded.value:.6g}, {gap:.3g} short of the optimal {best:.6g}"
    if gap <= (_tolerance(graded) if tolerance is None else tolerance):
        return Diagnosis(f"{short}: too little to need explaining.", ties, gap)

    found = blame(seen)
    shares = {kind: float(amounts.sum()) for kind, amounts in found.items()}
    total, ranked = sum(shares.values()) or 1, sorted(shares, key=lambda kind: -shares[kind])
    causes = [
        describe(kind, seen, found[kind], shares[kind] / total)
        for kind in ranked
        if kind == ranked[0] or shares[kind] >= LEAST_SHARE * total
    ]
    if math.isinf(gap):
        short = f"The policy may lose for ever, where the optimum is {best:.6g}"
    findings = _loss(seen), *symptoms.no_reward(seen.run), *causes, *ties
    return Diagnosis(f"{short}.", findings, gap)


def _tolerance(graded: Grade) -> float:
    """Adding a constant to all rewards can make any gap look small beside the optimum."""
    best = graded.optimal_value
    return min(OF_OPTIMUM * abs(best), OF_HEADROOM * (best - _random_value(graded)))


def _random_value(graded: Grade) -> float:
    mdp = graded.optimum.mdp
    evenly = RandomPolicy.uniform(mdp.pairs)
    with suppress(ModelError):
        return evaluate(mdp, evenly, criterion=graded.optimum.criterion).value
    return -math.inf


def _loss(seen: Evidence) -> Explanation:
    mistakes, gap = seen.grade.costliest(MOST_STATES), seen.grade.gap
    noun, shown = seen.mdp.terms.action, mistakes[:3]
    cases = "; ".join(
        f"{lost.state!r} loses {lost.loss:.3g} by {noun} {_in_brief(seen, lost.action)} where "
        f"{seen.named(lost.best_action)} is best"
        for lost in shown
    )
    share = 1.0 if math.isinf(gap) else min(sum(lost.loss for lost in shown) / gap, 1.0)
    carriers = "One state carries" if len(shown) == 1 else f"{len(shown)} states carry"
    states = tuple(lost.state for lost in mistakes)
    text = f"{carriers} {share:.0%} of the loss: {cases}."
    return Explanation("loss", text, states=states, figures={"share": share})


def _in_brief(seen: Evidence, action: Label) -> str:
    if not isinstance(action, dict):
        return seen.named(action)
    likeliest = max(action, key=action.__getitem__)
    return f"{seen.named(likeliest)} with a chance of {action[likeliest]:.3g}, and others,"


def _ties(seen: Evidence) -> Iterator[Explanation]:
    solvers = seen.grade.optimum.policy.array
    is_tie = seen.is_right & (seen.chosen != solvers)
    is_tie &= np.isfinite(seen.grade.optimum.values.array)
    doubt = 4 * seen.grade.optimum.error_bounds.array + 1e-6 * seen.grade.gap
    is_tie &= seen.grade.losses.array <= doubt
    if not (count := int(is_tie.sum())):
        return
    tied = np.flatnonzero(is_tie)
    tied = tied[np.argsort(-seen.state_visits[tied], kind="stable")[:MOST_STATES]].tolist()
    pairs, at = seen.pairs, tied[0]
    ours, theirs = (seen.named(pairs.action_of(each[at])) for each in (seen.chosen, solvers))
    yield Explanation(
        "ties",
        f"In {count:,} state{'s' * (count > 1)} the policy differs from the solver's by a mere "
        f"tie, which costs nothing: in {pairs.states[at]!r}, {seen.mdp.terms.action} "
        f"{ours} is as good as {theirs}.",
        states=tuple(pairs.states[at] for at in tied),
        figures={"states": count},
    )
