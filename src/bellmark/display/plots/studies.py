"""A study's final results, by variant and by setting."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm

from bellmark.base import settings
from bellmark.base.errors import SettingError
from bellmark.display import words
from bellmark.display.plots import style, switches
from bellmark.display.plots.layout import Layout, Scale
from bellmark.display.plots.maps import Map
from bellmark.display.plots.style import Look
from bellmark.evaluation.sensitivity import Sensitivity
from bellmark.studies.study import COSTS, EXACT, Study

MOST_RANKED, MOST_DOTS, MOST_LINES = 10, 150, 6


def ranking(study: Study, ax: Axes | None = None, *, metric: str | None = None) -> Axes:
    """The best variants' final results: a dot for each run, and the mean with its interval.

    Args:
        study: From `sweep`.
        ax: Where to draw. By default, a new figure.
        metric: A column of the study's table. By default, the one that ranks its variants.

    Returns:
        The axes.

    Examples:
        >>> grid = {"step_size": [0.1, 0.5]}
        >>> study = bm.sweep(bm.problems.forest(), bm.QLearning(), grid=grid, seeds=3, steps=100)
        >>> ax = bm.plots.ranking(study)
    """
    study = _require_study(study)
    summary = study.summary(metric := metric or study.metric).drop_nulls(metric)
    title = f"Final {words.column(metric)}" + f" of the best {MOST_RANKED}" * (
        len(summary) > MOST_RANKED
    )
    ax = style.prepare(ax, title, words.column(metric))
    if summary.is_empty():
        return style.remark(ax, "No run finished.")
    summary, drawn = summary.head(MOST_RANKED), []
    for row, (name, mean, low, high) in enumerate(summary["variant", metric, "low", "high"].rows()):
        runs = study.table.filter(pl.col("variant") == name)[metric].drop_nulls().sort().to_numpy()
        drawn.append(runs := runs[style.thinned(len(runs), MOST_DOTS)])
        jitter = np.random.default_rng(row).uniform(-0.22, 0.22, len(runs))
        colour = style.colour(row)
        ax.scatter(runs, row + jitter, 12, colour, alpha=0.4, linewidths=0)
        ax.plot([low, high], [row, row], color=style.INK, linewidth=1.5)
        ax.plot(mean, row, "o", color=colour, markeredgecolor=style.INK, markersize=7)
        if endless := np.isinf(runs).mean():
            look: Look = {"transform": ax.get_yaxis_transform(), "ha": "right", "va": "center"}
            ax.text(1, row, f"{endless:.0%} infinite", fontsize=8, color=style.WRONG, **look)
    ax.set_yticks(
        range(len(summary)), [style.wrapped(name, len(summary)) for name in summary["variant"]]
    )
    ax.tick_params(axis="y", labelsize=8.5, labelcolor=style.INK)
    ax.set_ylim(len(summary) - 0.5, -0.5)
    ax.grid(visible=False, axis="y")
    is_spread = summary[metric].to_numpy().any()  # Or else the dots differ only by rounding.
    style.fit_scale(ax, np.concatenate(drawn) * is_spread, from_zero=metric in EXACT, axis="x")
    return ax


def sensitivity(
    study: Study | Sensitivity,
    setting: str | None = None,
    second: str | None = None,
    ax: Axes | None = None,
    *,
    metric: str | None = None,
) -> Axes:
    """The mean final result against a setting of the grid, or the optimum against an argument.

    Args:
        study: From `sweep`, or what `bm.sensitivity` found.
        setting: By default the grid's first. The best six choices of the rest each get a line.
        second: Another setting, for a heat map whose cells show the best choice of the rest.
        ax: Where to draw. By default, a new figure.
        metric: A column of the study's table. By default, the one that ranks its variants.

    Returns:
        The axes.

    Examples:
        >>> grid = {"step_size": [0.1, 0.5]}
        >>> study = bm.sweep(bm.problems.forest(), bm.QLearning(), grid=grid, seeds=3, steps=100)
        >>> ax = bm.plots.sensitivity(study)
    """
    if isinstance(study, Sensitivity):
        return switches.optima(study, ax)
    if not _require_study(study).settings:
        raise SettingError("this study has no grid, so it varies no setting")
    metric, setting = metric or study.metric, setting or study.settings[0]
    axes = [setting] if second is None else [setting, second]
    for at, name in enumerate(axes):
        settings.one_of("the setting", name, [s for s in study.settings if s not in axes[:at]])
    name = f"mean {words.column(metric)}"
    ax = style.prepare(ax, f"Sensitivity to {' and '.join(axes)}", setting, name)
    summary = study.summary(metric).drop_nulls([metric, *axes])
    if summary.is_empty():
        return style.remark(ax, "No run finished.")
    if second is None:
        rest = [
            s for s in ("learner", *study.settings) if s != setting and summary[s].n_unique() > 1
        ]
        _draw_lines(ax, study, summary, setting, rest, metric)
    else:
        _draw_map(ax, study, summary.unique(axes, keep="first"), axes, metric)
    return ax


def _draw_lines(
    ax: Axes, study: Study, summary: pl.DataFrame, setting: str, rest: list[str], metric: str
) -> None:
    scale, entries = _scale(study, summary, setting), []
    summary = summary.with_columns(_place=scale.places)
    lines = (summary.partition_by(rest) if rest else [summary])[:MOST_LINES]
    names = [variant.name for variant in study.variants]  # So colours agree from plot to plot.
    lines.sort(key=lambda line: min(map(names.index, line["variant"])))
    for index, line in enumerate(lines):
        points = line.sort("_place").select("_place", metric, "low", "high").cast(pl.Float64)
        (x, mean, low, high), colour = points.to_numpy().T, style.colour(index)
        look: Look = {"color": colour, "markersize": 4.5, "linewidth": 1.8}
        if scale.is_numeric:
            ax.fill_between(x, low, high, color=colour, alpha=0.16, linewidth=0)
        else:
            x = x + 0.06 * (index - (len(lines) - 1) / 2)
            ax.vlines(x, low, high, color=colour)
        (drawn,) = ax.plot(x, mean, "o-" if scale.is_numeric else "o", **look)
        chosen = [(name, line[name][0]) for name in rest if line[name][0] is not None]
        parts = (v if k == "learner" else f"{k.removeprefix('given_')}={v}" for k, v in chosen)
        entries.append((drawn, ", ".join(parts)))
    if scale.is_numeric and scale.levels[0] > 0 and 3 * np.median(scale.levels) < scale.levels[-1]:
        ax.set_xscale("log")
        style.plain_ticks(ax.xaxis)
    else:
        scale.mark(ax.xaxis)
        ax.margins(x=0.05 if scale.is_numeric else 0.5 / len(scale.levels))
    style.fit_scale(ax, summary[metric].to_numpy(), from_zero=metric in EXACT)
    style.legend(ax, entries if rest else [])


def _draw_map(ax: Axes, study: Study, best: pl.DataFrame, axes: list[str], metric: str) -> None:
    across, down = (_scale(study, best, setting) for setting in axes)
    cells = Map(Layout(np.arange(len(best)), across, down), down)
    means = cells.mean(best[metric].to_numpy())
    positive = means[means > 0]
    is_wide = len(positive) and np.nanmin(means) >= 0 and positive.max() > 50 * positive.min()
    norm = LogNorm(positive.min(), positive.max(), clip=True) if is_wide else None
    shades = style.SHADES if metric in COSTS else style.SHADES.reversed()
    image = cells.paint(ax, means, is_walk=False, cmap=shades, norm=norm)
    style.plain_ticks(style.colour_bar(ax, image, f"mean {words.column(metric)} (paler is better)"))
    cells.write(ax, image, means)


def _scale(study: Study, rows: pl.DataFrame, setting: str) -> Scale:
    """Settings that are words keep the grid's order."""
    scale = Scale.of(setting, rows[setting].to_list())
    if scale.is_numeric:
        return scale
    given = study.table[setting].drop_nulls().unique(maintain_order=True).to_list()
    return Scale(setting, np.array([given.index(level) for level in rows[setting]]), given)


def _require_study(study: object) -> Study:
    if not isinstance(study, Study):
        raise SettingError(f"expected a study from bm.sweep, not {type(study).__name__}")
    return study
