"""What the plots of states need of a solution, a grade or a run, in one form."""

from dataclasses import dataclass, replace

import numpy as np

from bellmark.base.arrays import Counts, Flags, Floats
from bellmark.base.errors import SettingError
from bellmark.display.plots.layout import MOST_GROUPS, Layout, Place, Scale, lay_out, scales_of
from bellmark.display.plots.maps import MOST_MOVES, Map, grid_shape, moves
from bellmark.display.runs import grade_of, reward_terms
from bellmark.evaluation.budgets import BudgetedSolution
from bellmark.evaluation.grading import Grade
from bellmark.evaluation.solution import Solution
from bellmark.evaluation.table_result import TableResult
from bellmark.exact.system import first_best
from bellmark.learning.learner import Learner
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

    def place(
        self, place: Place | None, wanted: Flags | None = None
    ) -> tuple[Layout, Map | None, Counts | None]:
        """The layout, its map if it needs one, and the actions' arrows if it is a walk."""
        layout, arrows = self._as_walk(place) or (None, None)
        if layout is None:
            wanted = self.known if wanted is None else wanted
            layout = lay_out(self.pairs, self.terms, wanted, self.chosen, place).as_lines()
        return layout, Map(layout, layout.down) if layout.down else None, arrows

    def _as_walk(self, place: Place | None) -> tuple[Layout, Counts] | None:
        if (mdp := self.mdp) is None or len(mdp.pairs.actions) > MOST_MOVES:
            return None
        terms, known = self.terms, self.known
        if place is None and not terms.shape and (shape := grid_shape(mdp)):
            terms = replace(terms, state=("row", "column"), shape=shape)
        layout = lay_out(self.pairs, terms, known, self.chosen, place)
        if not layout.hidden:
            return None if (arrows := moves(mdp, layout)) is None else (layout, arrows)
        states, (down, across, *rest) = scales_of(self.pairs, terms, known, place)
        if (arrows := moves(mdp, Layout(states, across, down))) is None:
            return None
        return self._stages(mdp, states, down, across, rest), arrows

    def _stages(
        self, mdp: MDP, states: Counts, down: Scale, across: Scale, rest: list[Scale]
    ) -> Layout:
        """A map for each setting of the other parts that the likeliest run goes through."""
        stage = np.full(len(mdp.states), -1)
        stage[states] = np.unique([part.ranks for part in rest], axis=1, return_inverse=True)[1]
        rows, at, path = mdp.transitions, int(np.argmax(mdp.start)), dict[int, None]()
        while at not in path and self.known[at]:
            path[at], (begin, end) = None, rows.first[self.chosen[at] :][:2]
            leaves = rows.probability[begin:end] * (rows.next_state[begin:end] != at)
            at = int(rows.next_state[begin + np.argmax(leaves)])
        shown = list(dict.fromkeys(s for s in stage[list(path)].tolist() if s >= 0))[:MOST_GROUPS]
        matches = stage[states, None] == (shown or [0])
        kept = matches.any(axis=1)
        names = [", ".join(p.title(p.ranks[one]) for p in rest) for one in matches.argmax(axis=0)]
        across, down = (each._replace(ranks=each.ranks[kept]) for each in (across, down))
        groups = Scale("", matches[kept].argmax(axis=1), names, is_worded=True)
        return Layout(states[kept], across, down, groups)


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
    pairs = run.visits.pairs
    seen = pairs.by_state(run.visits.array) > 0
    chosen = run.greedy.array
    is_agents = not isinstance(run.learner, Learner) and not run.has_q
    values = np.where(seen, np.nan if is_agents else run.values.array, np.nan)
    terms, representation = reward_terms(run.problem), run.representation
    if isinstance(representation, Grid):  # Its states are bins, perhaps of other features.
        parts = range(len(pairs.states[0]))
        is_named = isinstance(terms.state, tuple) and not representation.features
        names = terms.state if is_named else [f"feature {part}" for part in parts]
        terms = replace(terms, state=tuple(f"{name} bin" for name in names))
    return Subject(pairs, terms, seen, chosen, values, is_random=not (run.has_q or is_agents))
