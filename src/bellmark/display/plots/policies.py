"""A policy, drawn over the set of optimal actions."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

from bellmark.base.arrays import Counts, Flags, Floats
from bellmark.display import words
from bellmark.display.plots import style, walks
from bellmark.display.plots.layout import Layout, Place, Scale
from bellmark.display.plots.maps import Map
from bellmark.display.plots.style import Entries, Look
from bellmark.display.plots.subject import Subject, subject_of
from bellmark.models.result import Result

MOST_STATES = 600  # On a line.
MOST_BOXES = 8000
MOST_ARROWS = 45  # Along a side.


def policy(result: Result, ax: Axes | None = None, *, place: Place | None = None) -> Axes:
    """The action in each state, over all the optimal ones if those are known.

    States that are numbers or words lie along a line, and tuples on a map, with arrows if the
    actions are steps between its cells. A ring marks a mistake that the policy runs into.

    Args:
        result: A solution, an evaluation, a grade or a run.
        ax: Where to draw. By default, a new figure.
        place: Gives the label to place a state by, such as ``lambda state: divmod(state, 8)``.

    Returns:
        The axes.

    Examples:
        >>> best = bm.solve(bm.problems.forest())
        >>> ax = bm.plots.policy(best)
    """
    subject = subject_of(result)
    ax = style.prepare(ax, f"{subject.whose} policy" + "'s likeliest actions" * subject.is_random)
    if not subject.known.any():
        return style.remark(ax, "No state has an action.")
    layout, cells, arrows = subject.place(place)
    if cells is None:
        entries = _on_lines(ax, subject, layout)
    elif arrows is not None and max(cells.shape) <= MOST_ARROWS:
        entries = _as_arrows(ax, subject, cells, arrows)
    else:
        entries = _as_colours(ax, subject, cells, is_walk=arrows is not None)
    style.legend(ax, entries)
    return ax


def _on_lines(ax: Axes, subject: Subject, layout: Layout) -> Entries:
    pairs, across = subject.pairs, layout.across
    entries: Entries = []
    actions = Scale.worded(subject.terms, subject.terms.action, list(pairs.actions))
    heights, places = actions.places[pairs.action], across.places
    wrong, reached = _mistakes(subject), subject.reached
    size = float(np.clip(1800 / len(across.levels), 7, 36))
    for index, (name, members) in enumerate(layout.each_group()):
        at = np.flatnonzero(members & subject.known[layout.states])
        at = at[np.argsort(places[at])]
        stride = max(1, len(at) / MOST_STATES)
        at, colour = at[style.thinned(len(at), MOST_STATES)], style.colour(index)
        states, x = layout.states[at], places[at]
        if subject.best:
            owner, optimal = _optimal_pairs(subject, states)
            box = across.spacing * stride, actions.spacing
            _boxes(ax, x[owner], heights[optimal], *box, colour)
        y = heights[subject.chosen[states]]
        on = np.ones(len(at), bool) if reached is None else reached[states]
        ax.scatter(x[~on], y[~on], size / 2, colour, alpha=0.4, linewidths=0, zorder=2)
        dots = ax.scatter(x[on], y[on], size, colour, linewidths=0, zorder=3)
        ax.scatter(x[wrong[states]], y[wrong[states]], 3 * size, zorder=4, **_RING)
        entries.append((dots, name or "chosen"))

    ax.set(xlabel=style.text(across.name), ylabel=style.text(actions.name))
    across.mark(ax.xaxis)
    actions.mark(ax.yaxis)
    ax.autoscale()
    if subject.best:
        colour = style.MUTED if layout.groups else style.colour(0)
        entries.append((Patch(color=colour, alpha=0.22, linewidth=0), "optimal"))
    if reached is not None and (subject.known & ~reached).any():
        entries.append((style.key(".", color=style.MUTED, alpha=0.5), "not reached"))
    return entries + _ring_key(wrong)


def _as_arrows(ax: Axes, subject: Subject, cells: Map, arrows: Counts) -> Entries:
    states, wrong = cells.layout.states, _mistakes(subject)
    ties = _optimal_pairs(subject, states) if subject.best else (states[:0], states[:0])
    entries = walks.draw(ax, subject, cells, arrows, ties)
    cells.dot(ax, wrong[states], 0.8, **_RING)
    return entries + _ring_key(wrong)


def _as_colours(ax: Axes, subject: Subject, cells: Map, is_walk: bool) -> Entries:
    pairs, states = subject.pairs, cells.layout.states
    live, actions = (
        subject.known[states],
        Scale.worded(subject.terms, subject.terms.action, list(pairs.actions)),
    )
    action = pairs.action[subject.chosen[states]]
    entries: Entries = []
    if len(actions.levels) > (5 if actions.is_numeric else len(style.COLOURS)):
        means = cells.mean(np.where(live, actions.places[action], np.nan))
        image = cells.paint(ax, means, is_walk=is_walk, cmap=style.SHADES)
        actions.mark(style.colour_bar(ax, image, actions.name))
    else:
        ranks = range(len(actions.levels))
        votes = np.array([cells.total(live & (actions.ranks[action] == rank)) for rank in ranks])
        commonest = np.where(votes.any(axis=0), votes.argmax(axis=0), np.nan)
        tints = ListedColormap([style.tint(rank) for rank in ranks])
        cells.paint(ax, commonest, is_walk=is_walk, cmap=tints, vmin=-0.5, vmax=len(ranks) - 0.5)
        prefix = f"{actions.name} " * actions.is_numeric
        entries = [
            (Patch(color=style.tint(rank)), prefix + words.label(level))
            for rank, level in enumerate(actions.levels)
        ]
    wrong = _mistakes(subject)
    cells.dot(ax, wrong[states], 0.6, **_RING)
    return entries + _ring_key(wrong)


_RING: Look = {"facecolors": "none", "edgecolors": style.WRONG, "linewidths": 1.2}


def _mistakes(subject: Subject) -> Flags:
    if subject.best is None or subject.reached is None:
        return np.zeros(len(subject.known), bool)
    return subject.known & subject.reached & ~subject.best.optimal_pairs[subject.chosen]


def _optimal_pairs(subject: Subject, states: Counts) -> tuple[Counts, Counts]:
    """These states' optimal pairs, and for each its state's position among them."""
    assert subject.best
    position = np.full(len(subject.known), -1)
    position[states] = np.arange(len(states))
    owner = position[subject.pairs.state]
    optimal = np.flatnonzero(subject.best.optimal_pairs & (owner >= 0))
    optimal = optimal[style.thinned(len(optimal), MOST_BOXES)]
    return owner[optimal], optimal


def _boxes(ax: Axes, x: Floats, y: Floats, width: float, height: float, colour: str) -> None:
    corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * (width / 2, height / 2)
    boxes: Any = np.column_stack([x, y])[:, None] + corners
    look: Look = {"alpha": 0.22, "linewidths": 0, "antialiaseds": False}
    ax.add_collection(PolyCollection(boxes, facecolors=colour, rasterized=len(x) > 500, **look))


def _ring_key(wrong: Flags) -> Entries:
    return [(style.key("o", color=style.WRONG, markerfacecolor="none"), "mistake")] * bool(
        wrong.any()
    )
