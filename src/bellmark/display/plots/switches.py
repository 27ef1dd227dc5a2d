"""The optimum and the best actions over a range of one argument."""

import itertools

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from bellmark.display import words
from bellmark.display.plots import style
from bellmark.display.plots.style import Entries, Look
from bellmark.evaluation.sensitivity import Sensitivity
from bellmark.evaluation.switches import Switch
from bellmark.models.labels import Label

MOST_MARKED, MOST_ROWS = 4, 16


def optima(found: Sensitivity, ax: Axes | None = None) -> Axes:
    """The optimum from the start, with a dot wherever a best action changes."""
    terms, argument = found.terms, words.column(found.name)
    name = words.quantity(terms)
    ax = style.prepare(ax, f"Optimal {name} by {argument}", argument, name)
    values = words.shown(terms, found.values)
    ax.plot(found.points, values, color=style.colour(0), linewidth=1.8)
    places = sorted({change.at for change in found.changes})
    heights = values[np.searchsorted(found.points, places)]
    size = 6 if len(places) <= 30 else 3
    (dots,) = ax.plot(places, heights, "o", color=style.colour(1), markersize=size)
    for at, height in zip(places, heights, strict=True) if len(places) <= MOST_MARKED else ():
        look: Look = {"textcoords": "offset points", "size": 8.5, "color": style.INK}
        is_rising = values[-1] > values[0]
        side = "right" if is_rising else "left"
        ax.annotate(words.figure(at, 6), (at, height), (0, 6), ha=side, **look)
    ax.locator_params(axis="x", nbins=6)
    ax.margins(y=0.1)
    style.legend(ax, [(dots, "a best action changes")] * bool(places))
    return ax


def actions(found: Sensitivity, ax: Axes | None = None) -> Axes:
    """A band for each state whose best action changes, coloured by that action."""
    terms, by_state = found.terms, dict[Label, list[Switch]]()
    argument = words.column(found.name)
    for change in found.changes:
        by_state.setdefault(change.state, []).append(change)
    states = sorted(by_state, key=words.order)
    states = [states[at] for at in style.thinned(len(states), MOST_ROWS)]
    some = f", in {len(states)} of {len(by_state):,} states" * (len(states) < len(by_state))
    title = f"Best {terms.action} by {argument}{some}"
    ax = style.prepare(ax, title, argument, words.state_name(terms))
    if not states:
        return style.remark(ax, "No best action changes.")
    taken = (a for state in states for c in by_state[state] for a in (c.before, c.after))
    known = sorted(dict.fromkeys(taken), key=words.order)
    colours = dict(zip(known, style.palette(known), strict=True))
    for row, changes in enumerate(map(by_state.__getitem__, states)):
        edges = found.points[0], *(change.at for change in changes), found.points[-1]
        best = changes[0].before, *(change.after for change in changes)
        for action, (left, right) in zip(best, itertools.pairwise(edges), strict=True):
            ax.barh(row, right - left, 0.7, left, color=colours[action], edgecolor="white")
    ax.set_yticks(range(len(states)), [style.text(words.state(terms, s), 24) for s in states])
    margin = 0.5 + max(4 - len(states), 0) / 2
    ax.set(xlim=found.points[[0, -1]], ylim=(len(states) - 1 + margin, -margin))
    ax.locator_params(axis="x", nbins=6)
    ax.grid(visible=False, axis="y")
    listed = [known[at] for at in style.thinned(len(known), 12)]
    entries: Entries = [(Patch(color=colours[a]), words.action(terms, a)) for a in listed]
    style.legend(ax, entries)
    return ax
