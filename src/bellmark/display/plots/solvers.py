"""How a solver closed in on the optimum."""

from collections.abc import Iterable, Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from bellmark.base.arrays import Floats
from bellmark.base.errors import SettingError
from bellmark.display.plots import style
from bellmark.evaluation.solution import Solution

MOST_ITERATIONS = 500


def convergence(
    solutions: Solution | Iterable[Solution] | Mapping[str, Solution], ax: Axes | None = None
) -> Axes:
    """How far each iteration's values were from the final ones.

    The dashed line leaves out the error that all states share, which changes no policy and which
    a method can remove.

    Args:
        solutions: From ``solve(..., history=True)``: one, a list, or a dict that names them.
        ax: Where to draw. By default, a new figure.

    Returns:
        The axes.

    Examples:
        >>> best = bm.solve(bm.problems.forest(), "vi", history=True)
        >>> ax = bm.plots.convergence(best)
    """
    names = list(solutions) if isinstance(solutions, Mapping) else None
    solutions = solutions.values() if isinstance(solutions, Mapping) else solutions
    solutions = list(solutions) if isinstance(solutions, Iterable) else [solutions]
    if not all(isinstance(best, Solution) and best.history for best in solutions):
        raise SettingError("convergence needs solutions from bm.solve(..., history=True)")
    ax = style.prepare(ax, "Convergence", "iteration", "largest error of a value")
    entries, heights = [], []
    for index, best in enumerate(solutions):
        kept = [best.history[at] for at in style.thinned(len(best.history), MOST_ITERATIONS)]
        numbers, colour = [one.number for one in kept], style.colour(index)
        whole, apart = np.array([_errors(one.values.array, best.values.array) for one in kept]).T
        (line,) = ax.plot(numbers, whole, "o-" if len(kept) < 15 else "-", color=colour, ms=3.5)
        ax.plot(numbers, apart, "--", color=colour, linewidth=1)
        entries.append((line, str(names[index]) if names else best.method))
        heights += [whole, apart]
    style.whole_ticks(ax.xaxis, 7)
    style.fit_scale(ax, np.concatenate(heights), from_zero=True)
    dashes = Line2D([], [], color=style.MUTED, linestyle="--", linewidth=1)
    style.legend(ax, [*entries, (dashes, "less the error that all states share")])
    return ax


def _errors(values: Floats, final: Floats) -> tuple[float, float]:
    is_finite = np.isfinite(values) & np.isfinite(final)
    errors = values[is_finite] - final[is_finite]
    return (np.abs(errors).max(), np.ptp(errors) / 2) if len(errors) else (0, 0)
