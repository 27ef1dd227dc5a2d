"""Learners' progress over time."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from bellmark.base.arrays import Floats
from bellmark.base.errors import SettingError
from bellmark.display import words
from bellmark.display.plots import style
from bellmark.display.plots.style import Entries, Look
from bellmark.display.runs import reward_terms
from bellmark.learning.run import Run
from bellmark.models.terms import Terms
from bellmark.studies.study import Study

FEW_DOTS, MOST_DOTS, MOST_CURVES = 200, 1500, 6


class Curve(NamedTuple):
    name: str
    times: Floats
    heights: Floats  # One row, or three with the ends of an interval.


def gap(result: Run | Study, ax: Axes | None = None, *, statistic: str = "mean") -> Axes:
    """The exact gap to the optimum over time, of a run or of a study's best variants.

    Args:
        result: A run or a study.
        ax: Where to draw. By default, a new figure.
        statistic: A study's curves show the "mean", "median" or "iqm" of its seeds.

    Returns:
        The axes.

    Examples:
        >>> run = bm.learn(bm.problems.forest(), bm.QLearning(), steps=1000, seed=0)
        >>> ax = bm.plots.gap(run)
    """
    return _exact(result, ax, "Gap to the optimum", "gap", statistic)


def regret(result: Run | Study, ax: Axes | None = None, *, statistic: str = "mean") -> Axes:
    """What the actions taken while learning have lost so far. It levels off as they become right.

    Args:
        result: A run or a study.
        ax: Where to draw. By default, a new figure.
        statistic: A study's curves show the "mean", "median" or "iqm" of its seeds.

    Returns:
        The axes.

    Examples:
        >>> run = bm.learn(bm.problems.forest(), bm.QLearning(), steps=1000, seed=0)
        >>> ax = bm.plots.regret(run)
    """
    return _exact(result, ax, "Regret while learning", "regret", statistic)


def value_error(result: Run | Study, ax: Axes | None = None, *, statistic: str = "mean") -> Axes:
    """The root mean square error of the learned values over time.

    Args:
        result: A run or a study.
        ax: Where to draw. By default, a new figure.
        statistic: A study's curves show the "mean", "median" or "iqm" of its seeds.

    Returns:
        The axes.

    Examples:
        >>> run = bm.learn(bm.problems.random_walk(), bm.TDPrediction(), episodes=100, seed=0)
        >>> ax = bm.plots.value_error(run)
    """
    return _exact(result, ax, "Error of the learned values", "value_error", statistic)


def returns(result: Run | Study, ax: Axes | None = None, *, statistic: str = "mean") -> Axes:
    """What episodes earned while learning, without discounting.

    Args:
        result: A run or a study.
        ax: Where to draw. By default, a new figure.
        statistic: A study's curves show the "mean", "median" or "iqm" of its seeds.

    Returns:
        The axes.

    Examples:
        >>> run = bm.learn(bm.problems.forest(), bm.QLearning(), steps=1000, seed=0)
        >>> ax = bm.plots.returns(run)
    """
    terms, unit = _terms_and_unit(result)
    name = words.quantity(terms, "return")
    ax = style.prepare(ax, f"{name.capitalize()} while learning", unit, f"{name} per episode")
    curves = _curves(result, "mean_return", statistic)
    if np.isfinite(_all_of(curves)).sum() < 3 * len(curves):  # Hardly an episode has ended.
        curves = _curves(result, "mean_reward", statistic)
        ax.set_ylabel(style.text(f"{words.quantity(terms, 'reward')} per step"))
    curves = [curve._replace(heights=words.shown(terms, curve.heights)) for curve in curves]
    _draw(ax, curves)
    style.fit_scale(ax, _all_of(curves))
    return ax


def scores(run: Run, ax: Axes | None = None) -> Axes:
    """The score of each game of a run, or else each episode's return, with a running mean.

    Args:
        run: From `learn`.
        ax: Where to draw. By default, a new figure.

    Returns:
        The axes.

    Examples:
        >>> run = bm.learn(bm.problems.forest(), bm.QLearning(), steps=1000, seed=0)
        >>> ax = bm.plots.scores(run)
    """
    games, terms = require_run(run).returns, reward_terms(run.problem)
    has_score = "score" in games.columns
    name, game = ("score", "game") if has_score else (words.quantity(terms, "return"), "episode")
    ax = style.prepare(ax, f"{name.capitalize()} per {game}", game, name)
    if games.is_empty():
        return style.remark(ax, f"No {game} has ended.")
    earned = games["score"] if has_score else words.shown(terms, games["return"])
    window = max(len(games) // 25, round(len(games) ** 0.5))
    means = earned.rolling_mean(window, min_samples=1, center=True).to_numpy()
    at = style.thinned(len(games), MOST_DOTS)
    x, y = games["episode"].to_numpy()[at], earned.to_numpy()[at]
    group, colour = int(games["count"][0]), style.colour(0)
    size, alpha = (18, 0.6) if len(x) <= FEW_DOTS else (7, 0.3)
    dots = ax.scatter(x, y, size, colour, alpha=alpha, linewidths=0, rasterized=True)
    (line,) = ax.plot(x, means[at], color=style.INK, linewidth=1.5)
    style.fit_scale(ax, y, from_zero=has_score and y.min() >= 0)
    style.short_ticks(ax.xaxis)
    each = f"one {game}" if group == 1 else f"mean of {group:,} {game}s"
    style.legend(ax, [(dots, each), (line, "running mean")])
    return ax


def require_run(run: object) -> Run:
    if not isinstance(run, Run):
        raise SettingError(f"expected a run from bm.learn, not {type(run).__name__}")
    return run


def _exact(result: Run | Study, ax: Axes | None, title: str, column: str, statistic: str) -> Axes:
    """A column of the history that needs the optimum, and is never negative."""
    (terms, unit), name = _terms_and_unit(result), words.column(column)
    ax = style.prepare(ax, title, unit, f"{name}, in {terms.unit}" if terms.unit else name)
    curves = _curves(result, column, statistic)
    heights = _all_of(curves)
    if np.isnan(heights).all():
        lack = "exact optimum" + " or no values" * (column == "value_error")
        return style.remark(ax, f"With no {lack}, there is no {name} to show.")
    rounding = 1e-10 * np.max(heights, where=np.isfinite(heights), initial=1e-2)
    curves = [c._replace(heights=np.where(c.heights < rounding, 0, c.heights)) for c in curves]
    _draw(ax, curves)
    style.fit_scale(ax, _all_of(curves), from_zero=True)
    return ax


def _terms_and_unit(result: object) -> tuple[Terms, str]:
    if isinstance(result, Run):
        return reward_terms(result.problem), "steps"
    if not isinstance(result, Study):
        raise SettingError(f"expected a run or a study, not {type(result).__name__}")
    return reward_terms(result.variants[0].problem), result.unit


def _curves(result: Run | Study, column: str, statistic: str) -> list[Curve]:
    if isinstance(result, Run):
        history = result.history
        return [Curve("", history["steps"].to_numpy(), history[column].to_numpy()[None])]
    best = result.summary()["variant"].head(MOST_CURVES).to_list()
    bands = result.only(*best).bands(column, statistic).partition_by("variant", as_dict=True)
    return [
        Curve(name, band[result.unit].to_numpy(), band[column, "low", "high"].to_numpy().T)
        for name in best
        if (band := bands.get((name,))) is not None
    ]


def _all_of(curves: list[Curve]) -> Floats:
    return np.concatenate([[], *(curve.heights[0] for curve in curves)])


def _draw(ax: Axes, curves: list[Curve]) -> None:
    entries: Entries = []
    endless = None
    for index, (name, times, (middle, *band)) in enumerate(curves):
        colour, known = style.colour(index), ~np.isnan(middle)
        is_sparse = known.sum() < 15 or np.isinf(middle).any()  # Infinities break the line.
        look: Look = {"marker": "o", "markersize": 3.5, "markevery": 1 if is_sparse else [-1]}
        (line,) = ax.plot(times[known], middle[known], color=colour, linewidth=1.8, **look)
        entries += [(line, name)] * bool(name)
        if band:
            ax.fill_between(
                times, *band, color=colour, alpha=0.16 if len(curves) < 4 else 0.08, linewidth=0
            )
        if len(lost := times[np.isinf(middle)]):
            top: Look = {"transform": ax.get_xaxis_transform(), "clip_on": False, "markersize": 4}
            (endless,) = ax.plot(lost, np.ones(len(lost)), "^", color=colour, **top)
    ax.set_xscale("log")
    style.short_ticks(ax.xaxis)
    style.legend(ax, [*entries, (endless, "infinite")] if endless else entries)
