"""What a policy earned where there is no table of states."""

import numpy as np
from matplotlib.axes import Axes

from bellmark.display import words
from bellmark.display.plots import style
from bellmark.evaluation.performance import Performance, Rollouts

MOST_BINS = 40


def games(played: Rollouts, ax: Axes | None = None) -> Axes:
    """How the games' scores, or else their returns, are spread."""
    columns, terms = played.to_frame(), played.terms
    name = "score" if "score" in columns else words.quantity(terms, "return")
    earned = columns["score"] if "score" in columns else words.shown(terms, columns["return"])
    ax = style.prepare(ax, f"{name.capitalize()} of each game", name, "games")
    ax.hist(earned, min(MOST_BINS, len(np.unique(earned))) or 1, color=style.colour(0))
    style.short_ticks(ax.xaxis)
    return ax


def worth(played: Performance, ax: Axes | None = None) -> Axes:
    """The value with its interval, beside the optimum if that is known."""
    sign = 1 if played.mean_score is not None else words.shown(played.terms, 1)
    name = words.quantity(played.terms, played.quantity)
    ax = style.prepare(ax, f"Mean {name}", name)
    values = {"this policy": played.value, "the optimum": played.optimal_value}
    known = {whose: sign * value for whose, value in values.items() if value is not None}
    ax.barh(range(len(known)), list(known.values()), 0.5, color=[style.colour(0), style.MUTED])
    ax.set_yticks(range(len(known)), [f"{who}\n{words.figure(v)}" for who, v in known.items()])
    ax.plot([sign * end for end in played.interval], [0, 0], "|-", color=style.INK)
    ax.margins(y=0.5)
    ax.invert_yaxis()
    style.short_ticks(ax.xaxis)
    return ax
