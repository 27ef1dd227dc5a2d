"""A number for each state: its value, or how often it was visited."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.lines import Line2D

from bellmark.base.arrays import Floats
from bellmark.display import words
from bellmark.display.plots import style
from bellmark.display.plots.curves import require_run
from bellmark.display.plots.layout import Layout, Place
from bellmark.display.plots.style import Entries, Look
from bellmark.display.plots.subject import subject_of
from bellmark.learning.run import Run
from bellmark.models.result import Result

MOST_POINTS = 600


def values(result: Result, ax: Axes | None = None, *, place: Place | None = None) -> Axes:
    """Each state's value, as lines or a heat map.

    A run shows what its policy really earns, or with no model to tell that, its own estimates.

    Args:
        result: A solution, an evaluation, a grade or a run.
        ax: Where to draw. By default, a new figure.
        place: Gives the label to place a state by, such as ``lambda state: divmod(state, 8)``.

    Returns:
        The axes.

    Examples:
        >>> best = bm.solve(bm.problems.forest())
        >>> ax = bm.plots.values(best)
    """
    subject = subject_of(result)
    terms, best, name = subject.terms, subject.best, words.quantity(subject.terms)
    whose = "Optimal" if best is result else f"{subject.whose} policy's"
    whose = whose if subject.mdp else "Estimated"
    ax = style.prepare(ax, f"{whose} {name} by state", up=name)
    numbers = words.shown(terms, np.where(subject.known, subject.values, np.nan))
    if not np.isfinite(numbers).any():
        return style.remark(ax, "No state has a finite value.")
    if np.allclose(numbers[subject.known], first := numbers[subject.known][0], rtol=1e-10, atol=0):
        numbers[subject.known] = first  # Or the axis would magnify their rounding.
    layout, cells, arrows = subject.place(place)
    if cells:
        means = cells.mean(numbers[layout.states])
        shades = style.SHADES.with_extremes(bad=style.BLANK if arrows is not None else "white")
        image = cells.paint(ax, means, is_walk=arrows is not None, cmap=shades)
        style.colour_bar(ax, image, name)
        cells.write(ax, image, means)
        return ax

    entries = _draw_lines(ax, layout, numbers)
    if best and best is not result:
        optimal = words.shown(terms, np.where(subject.known, best.values.array, np.nan))
        _draw_lines(ax, layout, optimal, is_backdrop=True)
        entries = entries if layout.groups else [(entries[0][0], subject.whose.lower())]
        entries.append((Line2D([], [], color=style.MUTED, linewidth=5, alpha=0.3), "optimal"))
    if terms.is_cost or (numbers[np.isfinite(numbers)] < 0).all():  # Penalties dwarf the rest.
        style.fit_scale(ax, numbers)
    style.legend(ax, entries if len(entries) > 1 else [])
    return ax


def visits(run: Run, ax: Axes | None = None, *, place: Place | None = None) -> Axes:
    """How often a run was in each state while it learned.

    Args:
        run: From `learn`.
        ax: Where to draw. By default, a new figure.
        place: Gives the label to place a state by, such as ``lambda state: divmod(state, 8)``.

    Returns:
        The axes.

    Examples:
        >>> run = bm.learn(bm.problems.forest(), bm.QLearning(), steps=1000, seed=0)
        >>> ax = bm.plots.visits(run)
    """
    subject = subject_of(require_run(run))
    ax = style.prepare(ax, "Visits while learning", up="visits")
    counts = subject.pairs.by_state(run.visits.array[run.visits.pairs.matching(subject.pairs)])
    if not counts.any():
        return style.remark(ax, "No state was visited.")
    layout, cells, arrows = subject.place(place)
    if cells is None:
        entries = _draw_lines(ax, layout, np.where(subject.known, counts, np.nan))
        style.fit_scale(ax, counts, from_zero=True)
        style.short_ticks(ax.yaxis)
        style.legend(ax, entries if layout.groups else [])
        return ax
    totals = cells.total(counts[layout.states])
    look = {
        "cmap": style.SHADES.with_extremes(bad=style.BLANK),
        "norm": LogNorm(1, totals.max() + 9),
    }
    image = cells.paint(ax, np.where(totals, totals, np.nan), is_walk=arrows is not None, **look)
    style.short_ticks(style.colour_bar(ax, image, "visits (grey: none)"))
    return ax


def _draw_lines(ax: Axes, layout: Layout, numbers: Floats, is_backdrop: bool = False) -> Entries:
    """A line for each group. Past `MOST_POINTS`, the means and ranges of neighbouring states."""
    entries: Entries = []
    across, places, numbers = layout.across, layout.across.places, numbers[layout.states]
    for index, (name, members) in enumerate(layout.each_group()):
        at = np.flatnonzero(members & np.isfinite(numbers))
        at, colour = at[np.argsort(places[at])], style.colour(index)
        x, y = places[at], numbers[at]
        if len(at) > MOST_POINTS:
            firsts = style.thinned(len(at), MOST_POINTS + 1)[:-1]
            x, low, high = x[firsts], np.minimum.reduceat(y, firsts), np.maximum.reduceat(y, firsts)
            y = np.add.reduceat(y, firsts) / np.diff(firsts, append=len(at))
            if not is_backdrop:
                ax.fill_between(x, low, high, color=colour, alpha=0.25, linewidth=0.8)
        is_few = len(at) <= 60
        # Neighbours whose values are unrelated would draw only a scribble.
        is_joined = across.is_numeric if is_few else np.abs(np.diff(y)).mean() <= 0.15 * np.ptp(y)
        marker = "o" if is_few else "" if is_joined else "."
        look: Look = {"marker": marker, "markersize": 4, "linewidth": 1.6}
        if is_backdrop:
            look = {
                "marker": "" if is_joined else "s",
                "markersize": 10 if is_few else 4,
                "linewidth": 5,
                "alpha": 0.25,
            }
        lines = ax.plot(x, y, color=colour, linestyle="-" if is_joined else "none", **look)
        entries.append((lines[0], name))
    ax.set_xlabel(style.text(across.name))
    across.mark(ax.xaxis)
    return entries
