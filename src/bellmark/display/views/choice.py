"""The only place that picks a view by the result's class."""

from collections.abc import Iterator
from typing import Any, Protocol

import bellmark as bm
from bellmark.display.views.description import Description, Panel
from bellmark.models.conveniences import Displayable, Reportable
from bellmark.models.summary import Summarised
from bellmark.models.values import ByState


class View(Protocol):
    def describe(self, result: Any, rows: int, /) -> Description:
        """Tables get at most this many rows."""

    def panels(self, result: Any, /) -> Iterator[Panel]:
        """The most telling first."""


def view_of(result: Reportable) -> View:
    """Only the result's own layer is imported."""
    from bellmark.display.views import grade, play, policy, solution

    if isinstance(result, bm.Solution):
        return solution
    if isinstance(result, bm.Grade):
        return grade
    if isinstance(result, bm.Evaluation | bm.BudgetedSolution):
        return policy
    if isinstance(result, bm.Performance):
        return play
    if isinstance(result, bm.Sensitivity):
        from bellmark.display.views import sensitivity

        return sensitivity
    from bellmark.display.views import run

    if isinstance(result, bm.Run):
        return run
    from bellmark.display.views import study

    return study


def describe(result: Reportable, rows: int) -> Description:
    return view_of(result).describe(result, rows)


def preview(thing: Displayable, rows: int) -> Description:
    """For a notebook, which asks unbidden: nothing is played, and nothing large is solved."""
    from bellmark.display.views import listing, problem

    if isinstance(thing, bm.MDP):
        return problem.describe_model(thing, rows)
    if isinstance(thing, bm.Simulator):
        return problem.describe_simulator(thing)
    if isinstance(thing, ByState):
        return listing.describe(thing, rows)
    if isinstance(thing, Reportable):
        view = view_of(thing)
        return getattr(view, "preview", view.describe)(thing, rows)
    title = type(thing).__name__
    if isinstance(thing, Summarised):
        return Description(title, tables=[listing.as_table(thing.facts())])
    if isinstance(thing, bm.Diagnosis):
        return Description(title, thing.verdict, diagnosis=list(map(str, thing)))
    return Description(title, diagnosis=[repr(thing)])


def describe_in_full(result: Reportable, rows: int) -> Description:
    """With what takes longer to find, and only a page has room for."""
    from bellmark.display.views import decision

    description = describe(result, rows)
    if isinstance(result, bm.Solution):
        decision.add_decision(description, result)
    if isinstance(result, bm.Solution | bm.Evaluation | bm.BudgetedSolution):
        decision.add_outlook(description, result)
    return description
