"""What the plots of states need of a solution, a grade or a run, in one form."""

from dataclasses import dataclass, replace

import numpy as np

from bellmark.base.arrays import Counts, Flags, Floats
from bellmark.base.errors import SettingError
from bellmark.display.plots.layout import Layout, Place, lay_out
from bellmark.display.plots.maps import Map, moves
from bellmark.display.runs import grade_of, reward_terms
from bellmark.evaluation.budgets import BudgetedSolution
from bellmark.evaluation.grading import Grade
from bellmark.evaluation.solution import Solution
from bellmark.evaluation.table_result import TableResult
from bellmark.exact.system import first_best
from bellmark.learning.representations.grid import Grid
from bellmark.learning.run import Run
from bellmark.models.mdp import MDP
from bellmark.models.pairs import Pairs
from bellmark.models.result import Result
from bellmark.models.terms import Terms


@dataclass(frozen=True)
class Subject:
    """A policy and its values, beside the optimum if that is known."""

    pairs: Pairs
    terms: Terms
    known: Flags  # The states that there is something to say of.
    chosen: Counts  # Each state's pair.
    values: Floats
    whose: str = "Learned"  # For titles.
    mdp: MDP | None = None
    best: Solution | None = None
    reached: Flags | None = None  # Where a policy that is being graded goes.
    is_random: bool = False  # If so, `chosen` holds the likeliest pairs.

    def place(self, place: Place | None) -> tuple[Layout, Map | None, Counts | None]:
        """The layout, its map if it needs one, and the actions' arrows if it is a walk."""
        layout = lay_out(self.pairs, self.terms, self.known, self.chosen, place)
        arrows = moves(self.mdp, layout)
        if arrows is None:
            layout = layout.as_lines()
        return layout, Map(layout, layout.down) if layout.down else None, arrows


def subject_of(result: Result) -> Subject:
    if isinstance(result, Solution):
        return replace(_of_table(result, "Optimal"), best=result)
    if isinstance(result, Grade):
        return _graded(result, "Given")
    if isinstance(result, TableResult):
        return _of_table(result, "Budgeted" if isinstance(result, BudgetedSolution) else "Given")
    if not isinstance(result, Run):
        raise SettingError(f"expected a result with states, not {type(result).__name__}")
    grade = grade_of(result)
    return _graded(grade, "Learned") if grade else _estimated(result)


def _of_table(result: TableResult, whose: str) -> Subject:
    mdp, chances = result.mdp, result.policy.chances
    chosen, acts = first_best(mdp.pairs.first, chances), mdp.pairs.by_state(chances) > 0
    subject = Subject(mdp.pairs, result.terms, acts, chosen, result.values.array, whose, mdp)
    return replace(subject, is_random=bool((chances % 1).any()))


def _graded(grade: Grade, whose: str) -> Subject:
    reached = grade.evaluation.visits.array > 0
    return replace(_of_table(grade, whose), best=grade.optimum, reached=reached)


def _estimated(run: Run) -> Subject:
    """With no model to go by, the learner's own estimates for the states that it has seen."""
    pairs = run.q.pairs
    seen = pairs.by_state(run.visits.array) > 0
    chosen = run.greedy.array
    values = np.where(seen, run.q.array[chosen], np.nan)
    terms, representation = reward_terms(run.problem), run.representation
    if isinstance(representation, Grid):  # Its states are bins, perhaps of other features.
        parts = range(len(pairs.states[0]))
        is_named = isinstance(terms.state, tuple) and not representation.features
        names = terms.state if is_named else [f"feature {part}" for part in parts]
        terms = replace(terms, state=tuple(f"{name} bin" for name in names))
    return Subject(pairs, terms, seen, chosen, values)
