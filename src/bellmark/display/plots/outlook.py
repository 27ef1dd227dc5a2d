"""What lies ahead under a policy: where it spends its time, and how its return is spread."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from bellmark.base.arrays import Counts, Floats
from bellmark.display import words
from bellmark.display.outlook import Alternative, require_table, spread_of, time_spent
from bellmark.display.plots import style
from bellmark.display.plots.layout import Layout, Place
from bellmark.display.plots.style import Entries
from bellmark.display.plots.subject import subject_of
from bellmark.evaluation.solution import Solution
from bellmark.models.result import Result

MOST_BARS, BINS = 60, 50
TAIL = 0.05
UNSEEN = 1e-4  # Of the largest. A large map is cut down to the states above this.


def shares(result: Result, ax: Axes | None = None, *, place: Place | None = None) -> Axes:
    """Where a policy spends its time: in the long run, or during a run that ends.

    Args:
        result: A solution, an evaluation or a grade.
        ax: Where to draw. By default, a new figure.
        place: Gives the label to place a state by, such as ``lambda state: divmod(state, 8)``.

    Returns:
        The axes.

    Examples:
        >>> best = bm.solve(bm.problems.forest())
        >>> ax = bm.plots.shares(best)
    """
    subject, time = subject_of(result), time_spent(require_table(result))
    title = "Time in each state, in the long run" if time.is_share else "Visits during one run"
    ax = style.prepare(ax, title, up=time.name)
    amounts = time.amounts * (100 if time.is_share else 1)
    if not amounts.any():
        return style.remark(ax, "Every run is over at once.")
    is_large = len(amounts) > 2_500
    shown = amounts > UNSEEN * amounts.max() if is_large else subject.known | (amounts > 0)
    layout, cells, arrows = subject.place(place, shown)
    if cells is None:
        style.legend(ax, _as_bars(ax, layout, amounts[layout.states]))
        return ax
    totals = cells.total(amounts[layout.states])
    shades = style.SHADES.with_extremes(bad=style.BLANK if arrows is not None else "white")
    totals = np.where(totals > 0, totals, np.nan)
    image = cells.paint(ax, totals, is_walk=arrows is not None, cmap=shades, vmin=0)
    style.plain_ticks(style.colour_bar(ax, image, time.name))
    return ax


def spread(result: Result, ax: Axes | None = None) -> Axes:
    """The distribution of the return from the start, with its mean and its worst twentieth.

    With the average criterion, it is that of one step's reward in the long run.

    Args:
        result: A solution, an evaluation or a grade.
        ax: Where to draw. By default, a new figure.

    Returns:
        The axes.

    Examples:
        >>> best = bm.solve(bm.problems.forest(), horizon=10)
        >>> ax = bm.plots.spread(best)
    """
    found, mean, _, noun = spread_of(result := require_table(result))
    terms = result.terms
    name = words.quantity(terms, "return" if noun == "run" else "reward")
    ax = style.prepare(ax, f"Spread of one {noun}'s {name}", name, "chance (%)")
    is_finite = np.isfinite(found.values)
    values, chances = found.values[is_finite], found.chances[is_finite]
    if not len(values):
        return style.remark(ax, "No run has a finite return.")
    # Each value's part of the worst twentieth.
    worst = np.diff(np.minimum(np.cumsum(found.chances), TAIL), prepend=0)[is_finite]
    middles, width, which = _binned(values, chances)
    for heights, colour in (chances, style.tint(0)), (worst, style.colour(1)):
        heights = 100 * np.bincount(which, heights, len(middles) + 1)[: len(middles)]
        ax.bar(words.shown(terms, middles), heights, 0.9 * width, color=colour)
    entries: Entries = [(Patch(color=style.colour(1)), "the worst 1 in 20")]
    if np.isfinite(mean):
        line = ax.axvline(words.shown(terms, mean), color=style.INK, linewidth=1.2)
        entries.insert(0, (line, f"mean {words.figure(words.shown(terms, mean), 5)}"))
    ax.locator_params(axis="x", nbins=6)
    if len(middles) == 1:
        ax.set_xticks(words.shown(terms, middles))
        ax.margins(x=4)
    ax.grid(visible=False, axis="x")
    style.legend(ax, entries)
    return ax


def losses(alternatives: list[Alternative], best: Solution, ax: Axes | None = None) -> Axes:
    """A bar for what each of some alternatives would lose."""
    terms, pairs = best.terms, best.mdp.pairs
    ax = style.prepare(ax, "Loss by each alternative", words.quantity(terms))
    sizes = np.array([each.loss for each in alternatives])
    longest = sizes.max(where=np.isfinite(sizes), initial=0) or 1
    bars = ax.barh(range(len(sizes)), np.minimum(sizes, 1.2 * longest), 0.6, color=style.tint(1))
    ax.bar_label(bars, list(map(words.figure, sizes)), padding=4, size=8.5, color=style.INK)
    names = [
        style.text(words.action(terms, pairs.action_of(pair)), 18)
        + f" at {style.text(words.state(terms, words.parts(terms, pairs.states[at])), 26)}"
        for at, _, pair, _ in alternatives
    ]
    ax.set_yticks(range(len(names)), names)
    margin = 0.5 + max(5 - len(names), 0) / 2
    ax.set(xlim=(0, 1.4 * longest), ylim=(len(names) - 1 + margin, -margin))
    ax.locator_params(axis="x", nbins=4)
    ax.grid(visible=False, axis="y")
    return ax


def _binned(values: Floats, chances: Floats) -> tuple[Floats, float, Counts]:
    """The bars' middles, their width, and each value's bar. Far tails get one past the last."""
    below = np.cumsum(chances) / chances.sum()
    first, last = np.searchsorted(below, [1e-4, 1 - 1e-4])
    low, high, gaps = values[first], values[last], np.diff(values[first : last + 1])
    width = (high - low) / BINS or 1.0
    if len(gaps) and gaps.min() > width / 20:  # Each bar must hold equally many of a lattice.
        width = gaps.min() * np.ceil(width / gaps.min())
        low += (width - gaps.min()) / 2
    middles = low + width * np.arange(np.rint((high - low) / width) + 1)
    which = np.rint((values - low) / width)
    return (
        middles,
        width,
        np.where((which < 0) | (which > len(middles)), len(middles), which).astype(int),
    )


def _as_bars(ax: Axes, layout: Layout, amounts: Floats) -> Entries:
    """Groups are stacked. Past `MOST_BARS`, neighbouring states share a bar."""
    across, entries = layout.across, []
    places, width = across.places, across.spacing
    each = np.ceil((np.ptp(places) / width + 1) / MOST_BARS)
    if len(across.levels) <= 12:
        middles, bars, each = np.unique(places), across.ranks, 1
    else:
        bars = ((places - places.min()) / width + 0.5).astype(int) // int(each)
        middles = places.min() + width * (each * np.arange(bars.max() + 1) + (each - 1) / 2)
    below = np.zeros(len(middles))
    for index, (name, members) in enumerate(layout.each_group()):
        heights = np.bincount(bars, amounts * members)
        drawn = ax.bar(middles, heights, 0.8 * each * width, below, color=style.tint(index))
        entries.append((drawn[0], name))
        below = below + heights
    if len(across.levels) <= 12:
        totals = [words.figure(round(total, 6), 3) for total in below]
        ax.bar_label(drawn, totals, padding=2, size=8.5, color=style.INK)
        ax.margins(y=0.1)
    ax.set_xlabel(style.text(across.name + " (neighbours added up)" * bool(each > 1), 66))
    across.mark(ax.xaxis)
    ax.grid(visible=False, axis="x")
    return list(entries) if layout.groups else []
