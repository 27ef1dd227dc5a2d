"""What was found of a policy for a problem that has no table."""

import math
from collections.abc import Iterator

from bellmark.base.interval import Interval
from bellmark.display import words
from bellmark.display.views.description import Description, Panel
from bellmark.evaluation.performance import ExactScore, Performance, Rollouts
from bellmark.models.terms import Terms


def describe(played: Performance, rows: int) -> Description:
    name, is_solved = played.terms.source, isinstance(played, ExactScore) and bool(played.policy)
    title = f"Solving {name}" if is_solved else f"Grading a policy for {name}"
    description = Description(title, settings={"problem": name})
    add_performance(description, played, "best" if is_solved else "given")
    description.headline = words.sentence(description.headline)
    if played.error_bound is not None:
        description.add("error bound", words.figure(played.error_bound, 2))
        description.data["error_bound"] = played.error_bound
    if isinstance(played, ExactScore):
        for figure, number in played.figures.items():
            description.add(figure.replace("_", " "), words.figure(number))
        description.data |= played.figures
    return description


def panels(played: Performance) -> Iterator[Panel]:
    from bellmark.display.plots import performance

    if isinstance(played, Rollouts):
        yield performance.games, "Within the step limit, and not discounted."
    yield performance.worth, "The line is the interval that holds the true value."


def add_performance(description: Description, played: Performance, whose: str) -> None:
    terms = played.terms
    rollouts = played if isinstance(played, Rollouts) else None
    remark = _interval(rollouts.interval) if rollouts else "exact"
    description.data |= {"value": played.value, "is_exact": rollouts is None}
    if played.mean_score is not None:
        bound = _bound(rollouts.interval) if rollouts else ""
        score = bound + words.figure(played.mean_score)
        earned = f"{score} {terms.unit}" if terms.unit else f"a score of {score}"
        description.headline = f"the {whose} policy averages {earned} a game"
        description.add("mean score", score, "too few games ended" if bound else remark)
        description.data["mean_score"] = played.mean_score
    elif rollouts:
        earned = words.amount(terms, rollouts.mean_return)
        description.headline = f"the {whose} policy averages {earned} an episode"
        name = f"mean {words.quantity(terms, 'return')}"
        description.add(name, *_estimate(terms, rollouts.mean_return, rollouts.return_interval))
        if rollouts.discount < 1:
            description.add("discounted", *_estimate(terms, rollouts.value, rollouts.interval))
    if played.optimal_value is not None:
        if played.mean_score is not None:  # Otherwise the headline's figure is not discounted.
            description.headline += f", against {words.figure(played.optimal_value)} at best"
        description.add(f"optimal {played.quantity}", words.figure(played.optimal_value), "exact")
        description.data |= {"optimal_value": played.optimal_value, "gap": played.gap}
    description.headline += "."
    if rollouts:
        _add_games(description, rollouts)


def _add_games(description: Description, rollouts: Rollouts) -> None:
    cut_off = f"{rollouts.cut_off:,} cut off at {rollouts.step_limit:,} steps"
    description.add("test episodes", f"{rollouts.episodes:,}", cut_off)
    description.cautions += [words.sentence(rollouts.note)] * bool(rollouts.note)
    description.data |= {
        "interval": list(rollouts.interval),
        "mean_return": rollouts.mean_return,
        "test_episodes": rollouts.episodes,
        "cut_off": rollouts.cut_off,
    }


def _estimate(terms: Terms, mean: float, interval: Interval) -> tuple[str, str]:
    ends = sorted(words.shown(terms, end) for end in interval)
    return words.figure(words.shown(terms, mean)), _interval(Interval(*ends))


def _interval(interval: Interval) -> str:
    return f"95% interval {words.figure(interval.low)} to {words.figure(interval.high)}"


def _bound(interval: Interval) -> str:
    """With one end of its interval infinite, a score is only a bound."""
    if math.isinf(interval.low) == math.isinf(interval.high):
        return ""
    return "at least " if math.isinf(interval.high) else "at most "
