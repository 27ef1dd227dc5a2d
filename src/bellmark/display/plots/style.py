"""The look of every plot. It is set on each Axes, so users' own settings are left alone."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from matplotlib import ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.colors import LinearSegmentedColormap, to_rgb
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.typing import ColorType

from bellmark.base.arrays import Counts, Floats
from bellmark.display import words
from bellmark.models.labels import Label

Look = dict[str, Any]  # Keywords for Matplotlib.
Entries = list[tuple[Artist, str]]  # Of a legend.

SIZE = 5.6, 3.7  # inches
INK, MUTED, FAINT, WRONG = "#1f2933", "#66727f", "#e6e9ed", "#d1362f"
BLANK = "#d9dde2"
COLOURS = (
    *("#1f66b3", "#e58a1f", "#1a936f", "#8e5bb5", "#c9527c"),
    *("#3fb0d1", "#8a6a3f", "#9aa62b", "#5b6672", "#0f2f57"),
)
TITLE: Look = {"fontsize": 11, "fontweight": "bold", "color": INK}
SHADES = LinearSegmentedColormap.from_list(
    "bellmark", ["#f7f5e6", "#bfe0c6", "#62b5bd", "#2c79b8", "#1b3a73"]
)


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def tint(index: int) -> tuple[float, float, float]:
    """A colour made pale enough to fill an area."""
    return tuple(0.4 + 0.6 * np.array(to_rgb(colour(index))))


def palette(labels: Sequence[Label]) -> list[ColorType]:
    """Tints that tell a few labels apart, or shades that show the order of many."""
    are_numbers = all(isinstance(label, int | float) for label in labels)
    if len(labels) <= (4 if are_numbers else len(COLOURS)):
        return list(map(tint, range(len(labels))))
    return [SHADES(float(at)) for at in np.linspace(0.1, 1, len(labels))]


def key(marker: str, **look: Any) -> Line2D:
    """A marker for a legend."""
    return Line2D([], [], marker=marker, linestyle="none", **look)


def text(thing: Label, width: int = 40) -> str:
    """A label that Matplotlib shows as it is, and does not take for mathematics."""
    return words.label(thing, width).replace("$", r"\$")


def wrapped(name: str, among: int) -> str:
    """A long name for one of so many rows, on as many lines as there is room for."""
    lines = textwrap.wrap(
        words.label(words.variant(name), 200), 30, max_lines=max(1, 20 // among), placeholder="…"
    )
    return "\n".join(map(text, lines[:4]))


def prepare(ax: Axes | None, title: str, across: str = "", up: str = "") -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=SIZE, layout="constrained")[1]
    ax.set_title(text(title, 56), loc="left", pad=10, **TITLE)
    ax.set_xlabel(text(across, 70), color=MUTED, fontsize=9.5)
    ax.set_ylabel(text(up), color=MUTED, fontsize=9.5)
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.spines["bottom"].set_color(MUTED)
    ax.tick_params(which="both", colors=MUTED, labelsize=9, length=0, pad=5)
    ax.grid(color=FAINT, linewidth=0.8)
    ax.set_axisbelow(True)
    for axis in ax.xaxis, ax.yaxis:
        plain_ticks(axis)
    return ax


def legend(ax: Axes, entries: Sequence[tuple[Artist, str]]) -> None:
    """Under the plot, where it hides nothing."""
    if not entries:
        return
    # Matplotlib leaves out a name that begins with an underscore.
    names = [f"\N{ZERO WIDTH SPACE}{text(words.variant(name), 64)}" for _, name in entries[:12]]
    slanted = [len(tick.get_text()) for tick in ax.get_xticklabels() if tick.get_rotation()]
    ax.legend(
        [handle for handle, _ in entries[:12]],
        names,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        borderaxespad=4.2 + max(slanted, default=0) / 3,
        ncols=_columns([len(name) + 6 for name in names]),
        frameon=False,
        fontsize=8.5,
        labelcolor=INK,
        handlelength=1.4,
        handletextpad=0.5,
        columnspacing=1.3,
    )


def _columns(widths: list[int]) -> int:
    """As many as fit across a plot."""
    for columns in range(len(widths), 1, -1):
        if sum(column.max() for column in np.array_split(widths, columns)) <= 78:
            return columns
    return 1


def colour_bar(ax: Axes, image: AxesImage, name: str) -> Axis:
    bar = ax.figure.colorbar(image, cax=ax.inset_axes((1.025, 0, 0.03, 1)))
    bar.set_label(text(name), color=MUTED, fontsize=9.5)
    bar.ax.tick_params(which="both", colors=MUTED, labelsize=9, length=0)
    bar.ax.spines[:].set_visible(False)
    return bar.ax.yaxis


def remark(ax: Axes, message: str) -> Axes:
    """Say why there is nothing to draw."""
    ax.text(0.5, 0.5, message, ha="center", color=MUTED, transform=ax.transAxes)
    ax.set(xticks=[], yticks=[])
    return ax


def name_ticks(axis: Axis, places: range | Floats, names: Sequence[Label], most: int = 16) -> None:
    """Name some of the places, slanted if they would run into each other."""
    stride = math.ceil(len(names) / most)
    texts = [text(name, 18) for name in names[::stride]]
    is_crowded = isinstance(axis, XAxis) and (max(map(len, texts)) + 1) * len(texts) > 62
    slant: Look = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    axis.set_ticks(places[::stride], texts, **slant)


def whole_ticks(axis: Axis, most: int | Literal["auto"] = "auto") -> None:
    axis.set_major_locator(
        ticker.MaxNLocator(most, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1)
    )


def short_ticks(axis: Axis) -> None:
    """Counts as 10k and 2M."""
    axis.set_major_formatter(ticker.EngFormatter(sep=""))
    axis.set_minor_formatter(ticker.NullFormatter())


def plain_ticks(axis: Axis) -> None:
    """Whole figures, with no offset or factor for the reader to apply."""

    def spell(number: float, _: float) -> str:
        is_zero = axis.get_scale() == "linear" and abs(number) < 1e-9 * np.ptp(
            axis.get_view_interval()
        )
        return words.figure(0 if is_zero else number, 9).replace("-", "−")

    axis.set_major_formatter(spell)
    axis.set_minor_formatter(ticker.NullFormatter())


def fit_scale(
    ax: Axes, numbers: Floats, *, from_zero: bool = False, axis: Literal["x", "y"] = "y"
) -> None:
    """Make an axis logarithmic, but for a band round 0, if the numbers' sizes differ greatly."""
    sizes = np.abs(numbers[np.isfinite(numbers)])
    sizes = sizes[sizes > 1e-12 * sizes.max(initial=0)]  # The rest are rounding.
    line = ax.xaxis if axis == "x" else ax.yaxis
    set_scale = ax.set_xscale if axis == "x" else ax.set_yscale
    set_limits = ax.set_xlim if axis == "x" else ax.set_ylim
    if len(sizes) and sizes.max() > 50 * (small := np.quantile(sizes, 0 if from_zero else 0.25)):
        least, most = math.floor(math.log10(small)), math.ceil(math.log10(sizes.max()))
        band, stride = 10.0**least, math.ceil((most - least) / (7 if axis == "y" else 4))
        set_scale("symlog", linthresh=band, linscale=0.7 * stride)
        decades = 10.0 ** np.arange(least, most + 1, stride)
        line.set_major_locator(ticker.FixedLocator([*-decades, 0, *decades]))
        plain_ticks(line)
        ax.autoscale(axis=axis)
        if from_zero:
            set_limits(-0.15 * band, None)
    elif from_zero:
        top = max(line.get_data_interval()[1], sizes.max()) if len(sizes) else 1
        set_limits(-0.03 * top, 1.06 * top)


def thinned(size: int, most: int) -> Counts:
    """Evenly spaced positions, with the first and the last."""
    return np.linspace(0, size - 1, min(size, most)).astype(int)
