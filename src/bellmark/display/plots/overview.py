"""Which plots suit a result, and one picture of the chief ones."""

import functools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bellmark.base.errors import SettingError
from bellmark.display.plots import (
    actions,
    curves,
    performance,
    policies,
    solvers,
    states,
    studies,
    style,
)
from bellmark.display.verdict import grade_of
from bellmark.evaluation.performance import Performance, Rollouts
from bellmark.evaluation.solution import Solution
from bellmark.evaluation.table_result import TableResult
from bellmark.formats.catalogue import PICTURES
from bellmark.formats.writing.atomic import replacing
from bellmark.learning.run import Run
from bellmark.studies.study import Study


class Panel(NamedTuple):
    draw: Callable[..., Axes]  # Takes only ``ax``.
    caption: str


def panels(result: Any) -> list[Panel]:
    """The most telling first."""
    kinds: dict[type, Any] = {
        Solution: _of_solution,
        TableResult: _of_policy,
        Performance: _of_performance,
        Run: _of_run,
        Study: _of_study,
    }
    plots = next(of(result) for kind, of in kinds.items() if isinstance(result, kind))
    return [Panel(functools.partial(plot, result), caption) for plot, caption in plots]


def plot(result: Any, path: str | Path | Axes | None = None, ax: Axes | None = None) -> Any:
    """Draw a result's two chief plots and return the figure; or only the first, into `ax`."""
    if isinstance(path, Axes):
        path, ax = None, path
    if path is not None and Path(path).suffix.lower() not in PICTURES:
        raise SettingError(f"a picture's name must end in {', '.join(PICTURES)}, not {str(path)!r}")
    chief = panels(result)[:2]
    if ax is None:
        figure = _new_figure(len(chief), is_for_screen=path is None)
        for panel, axes in zip(chief, figure.axes.copy(), strict=True):
            panel.draw(ax=axes)
    else:
        figure = chief[0].draw(ax=ax).figure.figure  # The whole, if the axes are in a subfigure.
    if path is not None:
        with replacing(path) as file:
            figure.savefig(file, format=Path(path).suffix[1:].lower(), dpi=160)
    return figure if ax is None else ax


def _new_figure(columns: int, is_for_screen: bool) -> Any:
    make: Any = _screen_figure if is_for_screen else Figure
    figure = make(figsize=(columns * style.SIZE[0], style.SIZE[1] + 0.3), layout="constrained")
    figure.get_layout_engine().set(w_pad=0.15, h_pad=0.1)
    figure.subplots(1, columns)
    return figure


def _screen_figure(**options: Any) -> Any:
    from matplotlib import pyplot

    figure: Any = pyplot.figure(**options)
    if "inline" in pyplot.get_backend():
        # A notebook shows a cell's result and then its open figures, which would be this twice.
        figure._repr_mimebundle_ = lambda **_: pyplot.close(figure)
    return figure


Plots = Iterator[tuple[Callable[..., Axes], str]]


def _of_solution(best: Solution) -> Plots:
    if best.criterion != "average" or not np.allclose(best.values.array, best.value):
        yield states.values, "What each state is worth under the best policy."
    yield policies.policy, "The action that the solution takes in each state."
    if len(best.mdp.pairs):
        yield actions.q, "What each first action is worth at the start, with best play after it."
    if len(best.history) > 1:
        yield solvers.convergence, "How quickly the values settled."


def _of_policy(result: TableResult) -> Plots:
    yield states.values, "What the policy earns from each state."
    yield policies.policy, "The action that the policy is likeliest to take in each state."


def _of_performance(played: Performance) -> Plots:
    if isinstance(played, Rollouts):
        yield performance.games, "Within the step limit, and not discounted."
    yield performance.worth, "The line is the interval that holds the true value."


def _of_run(run: Run) -> Plots:
    is_table = run.has_table
    if grade_of(run):
        yield curves.gap, "How much worse than optimal the policy was, over time."
        yield policies.policy, "Only a mistake in a state that the policy reaches costs anything."
        yield states.values, "What the learned policy really earns from each state."
        yield curves.returns, "What the learner earned as it went, exploration included."
    else:
        yield curves.scores, "Each episode while learning, exploration included."
        yield curves.returns, "What the learner earned between one checkpoint and the next."
        if is_table:
            yield policies.policy, "The action with the highest Q value in each state visited."
            yield states.values, "What the learner believes each state is worth."
    if is_table:
        yield states.visits, "Where the learner's experience comes from."
        yield actions.q, "What the learner believes of each action in one state that matters."
    if run.watched_state is not None:
        yield actions.watched, "How its beliefs about the watched state changed."


def _of_study(study: Study) -> Plots:
    among = f" of the best {curves.MOST_CURVES} variants" * (
        len(study.variants) > curves.MOST_CURVES
    )
    means = f"Means over seeds{among}, with 95% intervals."
    if study.metric == "gap":
        yield curves.gap, f"How much worse than optimal the policy was at each checkpoint. {means}"
    yield studies.ranking, "A dot for each run, and the mean with its 95% interval."
    yield curves.returns, f"What learners earned as they went, exploration included. {means}"
    varied = [setting for setting in study.settings if study.table[setting].n_unique() > 1]
    for setting in varied:
        sensitivity = functools.partial(studies.sensitivity, setting=setting)
        yield sensitivity, "Final results with 95% intervals, for at most the six best lines."
    if len(varied) > 1:
        sensitivity = functools.partial(studies.sensitivity, setting=varied[0], second=varied[1])
        yield sensitivity, "Final results, for the best choice of any other settings."
