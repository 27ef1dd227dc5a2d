"""What the default learner found out about a problem's features."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from bellmark.base.errors import SettingError
from bellmark.display.plots import style
from bellmark.display.plots.curves import require_run
from bellmark.display.runs import feature_names
from bellmark.learning.run import Run

MOST_SHOWN = 12


def features(run: Run, ax: Axes | None = None) -> Axes:
    """How much each feature matters to a `WorldModel`'s policy, and how well it is predicted.

    Args:
        run: From `learn`, with that learner.
        ax: Where to draw. By default, a new figure.

    Returns:
        The axes.

    Examples:
        >>> run = bm.learn(bm.problems.cart_pole(), bm.WorldModel(effort=0.1), steps=500, seed=0)
        >>> ax = bm.plots.features(run)
    """
    if (found := require_run(run).insight) is None:
        raise SettingError(f"only a WorldModel finds its own features, and not {run.learner!r}")
    ax = style.prepare(ax, "What was learned of each feature", "share")
    shown, names = np.argsort(-found.importance, kind="stable")[:MOST_SHOWN], feature_names(run)
    rows, entries = np.arange(len(shown)), []
    bars = {"importance to the policy": found.importance, "change predicted": found.accuracy}
    for index, (name, shares) in enumerate(bars.items()):
        if not np.isnan(shares).all():
            drawn = ax.barh(
                rows + 0.36 * index - 0.18, shares[shown], 0.32, color=style.colour(index)
            )
            entries.append((drawn[0], name))
    ax.set_yticks(rows, [style.text(names[feature], 24) for feature in shown])
    ax.tick_params(axis="y", labelcolor=style.INK)
    ax.set(xlim=(0, 1), ylim=(len(shown) - 0.4, -0.6))
    ax.grid(visible=False, axis="y")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    style.legend(ax, entries)
    return ax
