"""What a policy earned where there is no table of states."""

import numpy as np
from matplotlib.axes import Axes

from bellmark.base.arrays import Floats
from bellmark.display import words
from bellmark.display.plots import style
from bellmark.evaluation.performance import Performance, Rollouts

MOST_BINS = 40


def games(played: Rollouts, ax: Axes | None = None) -> Axes:
    """How the games' scores, or else their returns, are spread."""
    table, terms, has_score = played.to_frame(), played.terms, played.mean_score is not None
    name, game = ("score", "game") if has_score else (words.quantity(terms, "return"), "episode")
    earned = (table["score"] if has_score else words.shown(terms, table["return"])).to_numpy()
    ax = style.prepare(ax, f"{name.capitalize()} per {game}", name, f"{game}s")
    ax.hist(earned, _bins(earned), color=style.colour(0), edgecolor="white")
    style.whole_ticks(ax.yaxis)
    if not (earned % 1).any():
        style.whole_ticks(ax.xaxis)
    return ax


def worth(played: Performance, ax: Axes | None = None) -> Axes:
    """The value with its interval, beside the optimum if that is known."""
    sign = 1 if played.mean_score is not None else words.shown(played.terms, 1)
    name = words.quantity(played.terms, played.quantity)
    ax = style.prepare(ax, f"Mean {name}", name)
    values = {"this policy": played.value, "the optimum": played.optimal_value}
    known = {whose: sign * value for whose, value in values.items() if value is not None}
    ax.barh(range(len(known)), list(known.values()), 0.3, color=[style.tint(0), style.FAINT])
    ax.set_yticks(range(len(known)), [f"{who}\n{words.figure(v)}" for who, v in known.items()])
    ax.plot([sign * end for end in played.interval], [0, 0], "|-", color=style.INK, markersize=10)
    ax.set_ylim(len(known), -1)
    ax.grid(visible=False, axis="y")
    if max(map(abs, known.values())) >= 1e5:
        style.short_ticks(ax.xaxis)
    return ax


def _bins(earned: Floats) -> int | list[float]:
    """Whole numbers get bins that are centred on them, and that hold equally many."""
    if not len(earned) or (earned % 1).any() or np.abs(earned).max() > 1e15:
        return MOST_BINS
    width = np.ptp(earned) // MOST_BINS + 1
    return np.arange(earned.min() - 0.5, earned.max() + width, width).tolist()
