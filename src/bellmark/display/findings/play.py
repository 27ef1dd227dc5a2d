"""What was found of a policy for a problem that has no table."""

import math

from bellmark.base.interval import Interval
from bellmark.display import words
from bellmark.display.findings.finding import Figure, Finding
from bellmark.evaluation.performance import ExactScore, Performance, Rollouts
from bellmark.models.terms import Terms


def describe_performance(played: Performance) -> Finding:
    name, is_solved = played.terms.source, getattr(played, "policy", None) is not None
    title = f"Solving {name}" if is_solved else f"Grading a policy for {name}"
    finding = Finding(title, settings={"problem": name})
    add_performance(finding, played, "best" if is_solved else "given")
    finding.headline = words.sentence(finding.headline)
    if played.error_bound is not None:
        finding.figures.append(Figure("error bound", words.figure(played.error_bound, 2)))
        finding.data["error_bound"] = played.error_bound
    if isinstance(played, ExactScore):
        for figure, number in played.figures.items():
            finding.figures.append(Figure(figure.replace("_", " "), words.figure(number)))
        finding.data |= played.figures
    return finding


def add_performance(finding: Finding, played: Performance, whose: str) -> None:
    terms = played.terms
    rollouts = played if isinstance(played, Rollouts) else None
    remark = _interval(rollouts.interval) if rollouts else "exact"
    finding.data |= {"value": played.value, "is_exact": rollouts is None}
    if played.mean_score is not None:
        bound = _bound(rollouts.interval) if rollouts else ""
        score = bound + words.figure(played.mean_score)
        earned = f"{score} {terms.unit}" if terms.unit else f"a score of {score}"
        finding.headline = f"the {whose} policy averages {earned} a game"
        finding.figures.append(
            Figure("mean score", score, "too few games ended" if bound else remark)
        )
        finding.data["mean_score"] = played.mean_score
    elif rollouts:
        earned = words.amount(terms, rollouts.mean_return)
        finding.headline = f"the {whose} policy averages {earned} an episode"
        name = f"mean {words.quantity(terms, 'return')}"
        finding.figures.append(
            _estimate(name, terms, rollouts.mean_return, rollouts.return_interval)
        )
        if rollouts.discount < 1:
            finding.figures.append(
                _estimate("discounted", terms, rollouts.value, rollouts.interval)
            )
    if played.optimal_value is not None:
        if played.mean_score is not None:  # Otherwise the headline's figure is not discounted.
            finding.headline += f", against {words.figure(played.optimal_value)} at best"
        finding.figures.append(
            Figure(f"optimal {played.quantity}", words.figure(played.optimal_value), "exact")
        )
        finding.data |= {"optimal_value": played.optimal_value, "gap": played.gap}
    finding.headline += "."
    if rollouts:
        _add_games(finding, rollouts)


def _add_games(finding: Finding, rollouts: Rollouts) -> None:
    cut_off = f"{rollouts.cut_off:,} cut off at {rollouts.step_limit:,} steps"
    finding.figures.append(Figure("test episodes", f"{rollouts.episodes:,}", cut_off))
    finding.cautions += [words.sentence(rollouts.note)] * bool(rollouts.note)
    finding.data |= {
        "interval": list(rollouts.interval),
        "mean_return": rollouts.mean_return,
        "test_episodes": rollouts.episodes,
        "cut_off": rollouts.cut_off,
    }


def _estimate(name: str, terms: Terms, mean: float, interval: Interval) -> Figure:
    ends = sorted(words.shown(terms, end) for end in interval)
    return Figure(name, words.figure(words.shown(terms, mean)), _interval(Interval(*ends)))


def _interval(interval: Interval) -> str:
    return f"95% interval {words.figure(interval.low)} to {words.figure(interval.high)}"


def _bound(interval: Interval) -> str:
    """With one end of its interval infinite, a score is only a bound."""
    if math.isinf(interval.low) == math.isinf(interval.high):
        return ""
    return "at least " if math.isinf(interval.high) else "at most "
