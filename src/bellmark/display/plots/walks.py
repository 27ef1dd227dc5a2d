"""A policy on a map whose cells are places: arrows, walls, the start and the ends."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

from bellmark.base.arrays import Counts, Flags, Floats
from bellmark.display import words
from bellmark.display.plots import style
from bellmark.display.plots.maps import Map
from bellmark.display.plots.style import Entries, Look
from bellmark.display.plots.subject import Subject
from bellmark.exact.chains.moves import Moves, reachable
from bellmark.exact.system import System, first_best
from bellmark.models.mdp import MDP

GOAL, REACHED, OTHER = "#7cc9a9", "#cfe1f5", "#9fb4c9"
MARKERS = "osD^vP"


def draw(
    ax: Axes, subject: Subject, cells: Map, arrows: Counts, ties: tuple[Counts, Counts]
) -> Entries:
    """`ties` holds optimal pairs, each after its state's place in the layout."""
    assert subject.mdp
    mdp, pairs, states = subject.mdp, subject.pairs, cells.layout.states
    ends = mdp.transitions.ends(pairs)
    is_open = reachable(Moves.of(System.of(mdp)), mdp.start > 0)[states]
    is_end, is_goal = ends[states], _goals(mdp, ends)[states]
    live = subject.known[states] & is_open & ~is_end
    reached = live & (False if subject.reached is None else subject.reached[states])
    floor = ListedColormap([style.INK, GOAL, "#eef1f5", REACHED]).with_extremes(bad="#aab3bd")
    kinds = np.select([is_goal, is_end, reached, is_open], [1, 0, 3, 2], np.nan)
    cells.paint(ax, cells.mean(kinds), is_walk=True, cmap=floor, vmin=0, vmax=3)

    def point(at: Counts, pair: Counts, colour: str, length: float, **look: Any) -> None:
        is_drawn = live[at] & arrows[pairs.action[pair]].any(axis=1)
        down, right = length * arrows[pairs.action[pair[is_drawn]]].T
        ax.quiver(
            cells.column[at[is_drawn]], cells.row[at[is_drawn]], right, down,
            color=colour, angles="xy", scale_units="xy", scale=1, units="x",
            headwidth=3.8, headlength=3, headaxislength=2.8, zorder=3, **look,
        )  # fmt: skip

    chosen = subject.chosen[states]
    entries: Entries = [(style.key(">", color=style.colour(0)), "chosen")]
    if (live[ties[0]] & (chosen[ties[0]] != ties[1])).any():
        is_other = chosen[ties[0]] != ties[1]
        point(ties[0][is_other], ties[1][is_other], OTHER, 0.46, width=0.06)
        entries.append(
            (style.key(">", color=OTHER), "also optimal" if subject.reached is None else "optimal")
        )
    point(np.arange(len(states)), chosen, style.colour(0), 0.7, width=0.1, pivot="middle")
    for marker, action in zip(MARKERS, np.flatnonzero(~arrows.any(axis=1)), strict=False):
        if (stays := live & (pairs.action[chosen] == action)).any():
            cells.dot(ax, stays, 0.4, marker=marker, color=style.colour(0))
            name = words.action(subject.terms, pairs.actions[action])
            entries.append((style.key(marker, color=style.colour(0)), name))
    if 0 < np.count_nonzero(starts := mdp.start[states] > 0) <= 4:
        look: Look = {"facecolors": "none", "edgecolors": style.colour(1), "linewidths": 1.6}
        cells.dot(ax, starts, 0.9, marker="s", **look)
        entries.append((style.key("s", color=style.colour(1), markerfacecolor="none"), "start"))
    ax.add_collection(LineCollection(_walls(mdp, cells, arrows, live), colors=style.INK, zorder=4))
    other = "other end" if is_goal.any() else "end"
    areas = (
        (REACHED, "reached", reached),
        (GOAL, "goal", is_goal),
        (style.INK, other, is_end & ~is_goal),
    )
    return entries + [(Patch(color=colour), name) for colour, name, where in areas if where.any()]


def _goals(mdp: MDP, ends: Flags) -> Flags:
    """The ends that pay most to enter, unless several all pay alike."""
    rows = mdp.transitions
    enters = ends[rows.next_state] & ~np.repeat(ends[mdp.pairs.state], np.diff(rows.first))
    size, entered = len(ends), rows.next_state[enters]
    counts = np.bincount(entered, minlength=size)
    paid = np.bincount(entered, rows.payments()[enters], size) / np.maximum(counts, 1)
    best = (counts > 0) & np.isclose(paid, paid.max(where=counts > 0, initial=-np.inf))
    return best & (best.sum() == 1 or best.sum() < np.count_nonzero(counts))


def _walls(mdp: MDP, cells: Map, arrows: Counts, live: Flags) -> list[Floats]:
    """Between neighbours that each stay put, most likely, when they step towards the other."""
    pairs, rows = mdp.pairs, mdp.transitions
    cell = np.full(len(mdp.states), -1)
    cell[cells.layout.states[live]] = cells.cell[live]
    likeliest = first_best(rows.first, rows.probability)
    stays = (rows.next_state[likeliest] == pairs.state) & (rows.probability[likeliest] > 0.5)
    stuck = np.flatnonzero(stays & (cell[pairs.state] >= 0))
    row, column = np.divmod(cell[pairs.state[stuck]], cells.shape[1])
    steps = arrows[pairs.action[stuck]]
    is_straight = np.abs(steps).sum(axis=1) == 1
    middles = np.unique(np.c_[column, row, steps[:, ::-1]][is_straight], axis=0)
    middles, counts = np.unique(middles[:, :2] + middles[:, 2:] / 2, axis=0, return_counts=True)
    middles = middles[counts == 2]
    along = np.where(middles % 1 == 0, 0.5, 0)
    return list(np.stack([middles - along, middles + along], axis=1))
