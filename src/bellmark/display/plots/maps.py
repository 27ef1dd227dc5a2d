"""States as the cells of an image."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.image import AxesImage
from numpy.typing import NDArray

from bellmark.base.arrays import Counts, Flags, Floats
from bellmark.display import words
from bellmark.display.plots import style
from bellmark.display.plots.layout import Layout, Scale
from bellmark.display.plots.style import Look
from bellmark.models.labels import Label
from bellmark.models.mdp import MDP

MOST_CELLS = 240  # Along a side. Past this, neighbouring states share a cell.
MOST_MOVES = 9


class Map:
    """A layout's cells, with each group's panel beside the last."""

    def __init__(self, layout: Layout, down: Scale) -> None:
        self.layout, self._down = layout, down
        self.height, self.width = (min(len(s.levels), MOST_CELLS) for s in (down, layout.across))
        self.row = down.ranks * self.height // len(down.levels)
        self.column = layout.across.ranks * self.width // len(layout.across.levels)
        self._stride = self.width + 1 + self.width // 12
        self._panels = len(layout.groups.levels) if layout.groups else 1
        if layout.groups:
            self.column += layout.groups.ranks * self._stride
        self.shape = self.height, (self._panels - 1) * self._stride + self.width
        self.cell = self.row * self.shape[1] + self.column

    def total(self, numbers: Floats | Flags) -> NDArray[Any]:
        """Given a number for each state of the layout, their sum in each cell."""
        return np.bincount(self.cell, numbers, self.shape[0] * self.shape[1]).reshape(self.shape)

    def mean(self, numbers: Floats) -> Floats:
        """The same for the mean of those that are finite; NaN if none is."""
        finite = np.isfinite(numbers)
        with np.errstate(invalid="ignore"):
            return self.total(np.where(finite, numbers, 0)) / self.total(finite)

    def paint(self, ax: Axes, cells: Floats, *, is_walk: bool, **colouring: Any) -> AxesImage:
        """A walk is seen from above, so has square cells and its first row on top."""
        image = ax.imshow(
            cells,
            origin="upper" if is_walk else "lower",
            aspect="equal" if is_walk and self.shape[1] < 5 * self.height else "auto",
            interpolation="none",
            **colouring,
        )
        ax.grid(visible=False)
        ax.spines["bottom"].set_visible(False)
        if max(self.shape) <= 40:
            rows, columns = (np.arange(size + 1) - 0.5 for size in self.shape)
            ax.hlines(rows, columns[0], columns[-1], color="white", linewidth=0.8)
            ax.vlines(columns, rows[0], rows[-1], color="white", linewidth=0.8)
        self._label(ax)
        return image

    def _label(self, ax: Axes) -> None:
        across, hidden = self.layout.across, self.layout.hidden
        merged = f" (merged: {', '.join(hidden)})" if hidden else ""
        ax.set_xlabel(style.text(across.name + merged, 66))
        ax.set_ylabel(style.text(self._down.name))
        style.name_ticks(ax.yaxis, *_ticks(self._down, self.height, 12))
        places, names = _ticks(across, self.width, 12 // self._panels)
        offsets = self._stride * np.arange(self._panels)
        style.name_ticks(ax.xaxis, (offsets[:, None] + places).ravel(), names * self._panels)
        if self.layout.groups:
            ax.set_title(ax.get_title("left"), loc="left", pad=22, **style.TITLE)
            for offset, (name, _) in zip(offsets, self.layout.each_group(), strict=True):
                middle, top = offset + (self.width - 1) / 2, ax.get_xaxis_transform()
                look: Look = {"ha": "center", "fontsize": 8.5, "color": style.INK}
                ax.text(middle, 1.02, style.text(name, 72 // self._panels), transform=top, **look)

    def write(self, ax: Axes, image: AxesImage, cells: Floats) -> None:
        """Write each cell's number on its paint, if there is room."""
        if max(self.shape) > 12:
            return
        is_roomy = max(self.shape) <= 7
        for row, column in np.argwhere(np.isfinite(cells)):
            number = cells[row, column]
            is_dark = np.mean(image.to_rgba(number)[:3]) < 0.55
            text = words.figure(number, 3 if is_roomy or abs(number) >= 10 else 2)
            look: Look = {
                "color": "white" if is_dark else style.INK,
                "size": 8 if is_roomy else 6.5,
            }
            ax.text(column, row, text, ha="center", va="center", **look)

    def dot(self, ax: Axes, which: Flags, size: float = 1, **look: Any) -> None:
        """Put a marker, sized to a cell, on some states."""
        rows, columns = np.divmod(np.unique(self.cell[which]), self.shape[1])
        side = min(300 / self.shape[1], 190 / self.height, 34)
        ax.scatter(columns, rows, max(3, (size * side) ** 2), zorder=3, **look)


def moves(mdp: MDP, layout: Layout) -> Counts | None:
    """Each action's step as (rows, columns), if the actions are steps to neighbouring cells."""
    if layout.down is None:
        return None
    where = np.full((len(mdp.states), 2), np.nan)
    where[layout.states] = np.column_stack([layout.down.ranks, layout.across.ranks])
    first, next_state, probability, *_ = mdp.transitions
    sample = np.random.default_rng(0).choice(
        len(next_state), min(len(next_state), 20_000), replace=False
    )
    pair = np.searchsorted(first, sample, side="right") - 1
    step, chance = where[next_state[sample]] - where[mdp.pairs.state[pair]], probability[sample]
    is_near = np.abs(step).max(axis=1) <= 2
    if chance[is_near].sum() < 0.7 * chance.sum():
        return None
    drift = np.zeros((len(mdp.pairs.actions), 2))
    np.add.at(drift, mdp.pairs.action[pair[is_near]], step[is_near] * chance[is_near, None])
    size = np.abs(drift)
    is_main = (size == size.max(axis=1, keepdims=True)) & (size > 0.1 * size.max())
    steps = (np.sign(drift) * is_main).astype(int)
    moving = steps[steps.any(axis=1)]  # Beside four ways to go, there may be other things to do.
    distinct = moving if len(moving) >= 4 else steps
    is_distinct = len(np.unique(distinct, axis=0)) == len(distinct)
    return steps if is_distinct and steps.any(axis=0).all() else None


def grid_shape(mdp: MDP) -> tuple[int, int] | None:
    """The rows and columns that numbered states may count through, by their commonest jump."""
    first, next_state, *_ = mdp.transitions
    size, pairs = len(mdp.states), min(len(mdp.pairs), 20_000)
    if len(mdp.pairs.actions) < 4 or not all(
        mdp.states[at] == at for at in (0, size // 2, size - 1)
    ):
        return None
    source = mdp.pairs.state[:pairs].repeat(np.diff(first[: pairs + 1])).astype(np.int64)
    jumps = np.abs(next_state[: len(source)] - source)
    width = int(np.argmax(np.bincount(jumps, jumps > 1)))
    return (size // width, width) if width > 1 and size % width <= 1 else None


def _ticks(scale: Scale, cells: int, most: int) -> tuple[Floats, list[Label]]:
    """Some levels at a round stride, and the cells where they lie."""
    size = len(scale.levels)
    stride = next(n * 10**e for e in range(12) for n in (1, 2, 5) if size <= most * n * 10**e)
    start = int(-scale.levels[0] % stride) if scale.is_numeric and scale.spacing == 1 else 0
    ranks = np.arange(start, size, stride)
    names = [scale.levels[rank] for rank in ranks]
    if scale.is_numeric and len(set(short := [f"{name:.4g}" for name in names])) == len(names):
        names = [name if name % 1 == 0 else text for name, text in zip(names, short, strict=True)]
    return (ranks + 0.5) * cells / size - 0.5, names
