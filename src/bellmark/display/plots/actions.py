"""The Q values of one state."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from bellmark.base.errors import SettingError
from bellmark.display import words
from bellmark.display.outlook import deciding_state
from bellmark.display.plots import style
from bellmark.display.plots.curves import require_run
from bellmark.display.plots.layout import Scale
from bellmark.display.plots.style import Entries, Look
from bellmark.display.plots.subject import subject_of
from bellmark.display.runs import grade_of, reward_terms
from bellmark.evaluation.solution import Solution
from bellmark.learning.run import Run
from bellmark.models.labels import Label

MOST_ACTIONS = 400
MOST_COLOURED = 5


def q(result: Solution | Run, state: Label = None, ax: Axes | None = None) -> Axes:
    """Each action's Q value in one state: a solution's, or a run's beside the optimal ones.

    Args:
        result: A solution or a run.
        state: By default, that of a run's costliest mistake, or else the start. If that is
            spread out or has no choice, the busiest state that has.
        ax: Where to draw. By default, a new figure.

    Returns:
        The axes.

    Examples:
        >>> best = bm.solve(bm.problems.forest())
        >>> ax = bm.plots.q(best)
    """
    subject = subject_of(result)
    best, terms = subject.best, subject.terms
    state = _default_state(result) if state is None else state
    if (at := subject.pairs.states.find(state)) is None or subject.pairs.terminal[at]:
        raise SettingError(
            f"{state!r} is not a state with actions; states look like {subject.pairs.states!r}"
        )
    what = "Q values" if isinstance(result, Run) else f"Each {terms.action}"
    title = f"{what} at {words.label(words.state_in_full(terms, state), 32)}"
    ax = style.prepare(ax, title, terms.action, words.quantity(terms))
    legal = subject.pairs.of(at)
    actions = [subject.pairs.action_of(legal[i]) for i in style.thinned(len(legal), MOST_ACTIONS)]
    scale, drawn = Scale.worded(terms, terms.action, actions), []
    entries: Entries = []
    order = np.argsort(scale.places)

    def draw(
        name: str, by_action: dict[Label, float], which: ArrayLike = True, **look: Any
    ) -> None:
        numbers = words.shown(terms, np.array([by_action[action] for action in actions]))
        drawn.append(numbers := np.where(which, numbers, np.nan))
        if np.isfinite(numbers).any():
            look = {"linestyle": "none", "marker": "o", "markersize": size, **look}
            entries.append((ax.plot(scale.places[order], numbers[order], **look)[0], name))

    size = 6 if len(actions) <= 30 else 3
    if best:
        joined: Look = (
            {"linestyle": "-", "marker": ""} if scale.is_numeric and len(actions) > 5 else {}
        )
        look: Look = {"marker": "_", "markersize": 13, "markeredgewidth": 2, **joined}
        draw(
            "optimal Q" if isinstance(result, Run) else "with best play after it",
            best.q[state],
            color=style.MUTED,
            **look,
        )
        optimal = best.optimal_actions(state)
        is_best = [action in optimal for action in actions]
        draw("best", best.q[state], is_best, color=style.colour(2), alpha=0.4, markersize=size + 6)
    if isinstance(result, Run) and not result.has_q and not best:
        return style.remark(ax, "This learner has no Q values to show.")
    if isinstance(result, Run):
        is_chosen = [action == subject.pairs.action_of(subject.chosen[at]) for action in actions]
        learned, tries = (
            (best if best and not result.has_q else result).q[state],
            result.visits[state],
        )
        tried = np.array([tries[action] > 0 for action in actions])
        draw("learned" if result.has_q else "tried", learned, tried, color=style.colour(0))
        draw("never tried", learned, ~tried, color=style.colour(0), markerfacecolor="white")
        draw("chosen", learned, is_chosen, color=style.colour(1), marker="D", markersize=6)
    scale.mark(ax.xaxis)
    ax.margins(x=0.05 + 0.4 / len(actions))
    style.fit_scale(ax, np.concatenate(drawn))
    style.legend(ax, entries)
    return ax


def watched(run: Run, ax: Axes | None = None) -> Axes:
    """The Q values over time of the state given as ``watch=``, thick where they were greedy.

    Args:
        run: From `learn`.
        ax: Where to draw. By default, a new figure.

    Returns:
        The axes.

    Examples:
        >>> run = bm.learn(bm.problems.forest(), bm.QLearning(), steps=1000, seed=0, watch=0)
        >>> ax = bm.plots.watched(run)
    """
    table, terms = require_run(run).watched, reward_terms(run.problem)
    pairs = run.q.pairs
    at = pairs.locate(run.watched_state)
    actions = pairs.actions_at(at)
    steps, numbers, greedy = (
        table[column].to_numpy().reshape(-1, len(actions)) for column in ("steps", "q", "greedy")
    )
    title = f"Q over time at {words.label(words.state_in_full(terms, pairs.states[at]), 32)}"
    ax = style.prepare(ax, title, "steps", words.quantity(terms))
    numbers = words.shown(terms, numbers)
    by_use = np.argsort(-(greedy.sum(axis=0) + len(greedy) * greedy[-1]), kind="stable")
    leading, rest = np.sort(by_use[:MOST_COLOURED]), by_use[MOST_COLOURED:30]
    entries = []
    for index, action in enumerate(leading):
        colour, curve = style.colour(index), numbers[:, action]
        (line,) = ax.plot(steps[:, 0], curve, color=colour, linewidth=1)
        ax.plot(steps[:, 0], np.where(greedy[:, action], curve, np.nan), color=colour, linewidth=3)
        entries.append(
            (line, f"{terms.action} {words.label(words.action(terms, actions[action]), 20)}")
        )
    style.fit_scale(ax, numbers[:, leading])
    ax.set_ylim(ax.get_ylim())  # The rest may be far worse, and are only context.
    if len(rest):
        look: Look = {"color": "#c9ced4", "linewidth": 0.6, "zorder": 1, "rasterized": True}
        entries.append((ax.plot(steps[:, 0], numbers[:, rest], **look)[0], "others"))
    entries.append((ax.plot([], color=style.INK, linewidth=3)[0], "greedy"))
    style.short_ticks(ax.xaxis)
    style.legend(ax, entries)
    return ax


def _default_state(result: Solution | Run) -> Label:
    if not isinstance(result, Run):
        return result.mdp.states[deciding_state(result)]
    if grade := grade_of(result):
        mistakes = grade.costliest(1)
        return mistakes[0].state if mistakes else _default_state(grade.optimum)
    pairs = result.visits.pairs
    return pairs.states[int(np.argmax(pairs.by_state(result.visits.array)))]
