"""How the optimum depends on one argument of the function that builds a model."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from bellmark.base import settings
from bellmark.base.arrays import Floats
from bellmark.base.errors import ModelError, SettingError, keyword
from bellmark.base.progress import Progress
from bellmark.evaluation import calls
from bellmark.evaluation.amounts import StateAmounts
from bellmark.evaluation.solving import solution_of
from bellmark.evaluation.switches import Point, Switch, follow
from bellmark.exact.answer import Request
from bellmark.models.columns import Columns, LabelColumn
from bellmark.models.conveniences import Reportable, Saveable, Tabulated
from bellmark.models.labels import Label, Labels
from bellmark.models.mdp import MDP
from bellmark.models.pairs import NO_PAIR
from bellmark.models.problem import Source, as_problem, is_problem
from bellmark.models.sets import States, select
from bellmark.models.summary import Summarised
from bellmark.models.terms import Terms

if TYPE_CHECKING:
    import polars as pl

MOST_POINTS, MOST_PLACES = 10_000, 2_000


@dataclass(frozen=True, eq=False, repr=False)
class Sensitivity(Saveable, Reportable, Summarised):
    """The optimum over a range of one argument.

    Attributes:
        name: The argument's.
        table: The optimal ``value`` from the start, at evenly spaced points and at each switch.
        switches: A row for each change of a best action: where, in which ``state``, the action
            ``before`` and ``after``, and the ``value`` there. Models of costs also get ``cost``.
        solves: How many models were solved.

    Examples:
        >>> found = bm.sensitivity(bm.problems.forest, "discount", 0.1, 0.9)
        >>> found.switches.columns
        ['discount', 'state', 'before', 'after', 'value']
    """

    name: str
    points: Floats
    values: Floats
    changes: tuple[Switch, ...]
    solves: int
    criterion: str  # In words.
    terms: Terms
    assumptions: list[str]  # Those made in reading the last model from a table.

    @functools.cached_property
    def table(self) -> "pl.DataFrame":
        return self.to_frame()

    @functools.cached_property
    def switches(self) -> "pl.DataFrame":
        at, states, before, after, values = (
            zip(*self.changes, strict=True) if self.changes else [()] * 5
        )
        actions = Labels(list(dict.fromkeys(before + after)))
        labelled: Columns = {
            "state": _labelled(Labels(list(dict.fromkeys(states))), states),
            "before": _labelled(actions, before),
            "after": _labelled(actions, after),
        }
        columns = self._columns(np.array(at, self.points.dtype), labelled, np.array(values, float))
        return _Table(columns).to_frame()

    def columns(self) -> Columns:
        return self._columns(self.points, {}, self.values)

    def _columns(self, points: Floats, middle: Columns, values: Floats) -> Columns:
        """The argument keeps its name, and a column that would share it gives way."""
        rest = middle | {"value": values} | ({"cost": 0 - values} if self.terms.is_cost else {})
        renamed = {"optimal_" * (name == self.name) + name: each for name, each in rest.items()}
        return {self.name: points, **renamed}

    def _facts(self) -> dict[str, Any]:
        span = f"{self.points[0]:.9g} to {self.points[-1]:.9g}"
        facts = {self.name: f"{span} ({self.criterion})"}
        facts["optimal value"] = f"{self.values[0]:.9g} to {self.values[-1]:.9g}"
        facts["best actions"] = f"{len(self.changes):,} switch{'es' * (len(self.changes) != 1)}"
        for at, state, before, after, _ in self.changes[:5]:
            facts[f"at {at:.7g} in state {state!r}"] = f"from {before!r} to {after!r}"
        return facts

    def _remarks(self) -> dict[str, str]:
        return {"assumed": " ".join(self.assumptions)} if self.assumptions else {}


@dataclass(frozen=True)
class _Table(Tabulated):
    listed: Columns

    def columns(self) -> Columns:
        return self.listed


def _labelled(labels: Labels, column: tuple[Label, ...]) -> LabelColumn:
    return LabelColumn(labels, labels.find_all(column))


def sensitivity(
    make_model: "Callable[..., Source] | Source",
    name: str,
    low: float,
    high: float,
    *,
    points: int = 21,
    whole: bool = False,
    states: States | None = None,
    horizon: int | None = None,
    criterion: str = "total",
    target: States | None = None,
    avoid: States | None = None,
    minimise: bool = False,
    terminal_values: StateAmounts | None = None,
    discount: float | None = None,
) -> Sensitivity:
    """Solve a model over a range of one argument, and find where the best actions change.

    Args:
        make_model: A function that takes the argument by name and gives a model. Fix its other
            arguments with ``functools.partial``. To vary the discount, the model itself will do.
        name: The argument to vary, or "discount".
        low: Where its range begins.
        high: Where it ends.
        points: How many evenly spaced values to begin with. A change that is undone again
            between two of them can be missed, unless only rewards depend on it, linearly.
        whole: The argument takes only whole numbers. A switch is then the first with a new action.
        states: Look for changes only in these: a collection, or a function of the state.
        horizon: As for `solve`. The actions are then those of the first step.
        criterion: As for `solve`.
        target: As for `solve`.
        avoid: As for `solve`.
        minimise: As for `solve`.
        terminal_values: As for `solve`.
        discount: In place of each model's own.

    Returns:
        A `Sensitivity`, with a `table` of optima and its `switches`, each found to six digits.

    Examples:
        >>> def machine(price):
        ...     step = lambda wear, job: [(1, 0, -price)] if job == "renew" else [(1, 1, -wear)]
        ...     return bm.MDP.from_function(step, start=0, actions=["run", "renew"], discount=0.9)
        >>> bm.sensitivity(machine, "price", 1, 10).switches.drop("value").rows()
        [(1.9, 1, 'renew', 'run')]
    """
    grid = _grid(low, high, points, whole)
    build = _builder(make_model, name, discount)
    solves = places = 0

    def solve_at(at: float, last: Point | None) -> Point:
        nonlocal solves
        solves += 1
        try:
            mdp = build(at)
            same = last if last and last.pairs is mdp.pairs else None  # Its sets hold.
            goal = same.best.goal if same else calls.goal_for(mdp, target, avoid, minimise)
            aim = calls.criterion_for(mdp, criterion, horizon, goal, terminal_values)
            with calls.in_users_words(mdp, "the best"):
                best, accuracy = solution_of(mdp, aim, Request(), _effort(mdp, last))
        except (ModelError, SettingError) as error:
            kind = ModelError if isinstance(error, ModelError) else SettingError
            is_count = "whole number" in str(error) and not whole
            advice = f". To try only those, pass {keyword('whole', 'True')}" * is_count
            raise kind(f"with {name}={at:.9g}: {error}{advice}") from None
        accuracy.warn()
        if same:
            return Point(at, best, same.watched)
        if states is None:
            return Point(at, best, np.ones(len(mdp.states), np.bool_))
        return Point(at, best, select("states", states, mdp.states, mdp.sets).flags)

    def expect(more: int) -> None:
        nonlocal places
        if (places := places + more) > MOST_PLACES:
            fault = f"best actions change at more than {MOST_PLACES:,} values of {name}"
            advice = f"narrow the range, or name the states that matter with {keyword('states')}"
            raise SettingError(f"{fault}; {advice}")

    values, changes = dict[float, float](), []
    with Progress(f"Varying {name}") as progress:
        for found in follow(solve_at, grid, whole, expect):
            if isinstance(found, Switch):
                changes.append(found)
                values.setdefault(found.at, found.value)
            else:
                values[found.at], best = found.best.value, found.best
            progress.update((found.at - grid[0]) / (grid[-1] - grid[0]), f"{solves:,} solves")
    in_order = tuple(sorted(changes, key=lambda change: change.at))
    at, optima = (np.array(each) for each in zip(*sorted(values.items()), strict=True))
    source = best.terms.source if is_problem(make_model) else _name_of(make_model)
    terms = replace(best.terms, source=source)
    words = str(best._criterion), terms, best.mdp.assumptions
    return Sensitivity(name, at, optima, in_order, solves, *words)


def _effort(mdp: MDP, last: Point | None) -> Request:
    """Go as far as rounding allows, so that few actions seem to tie, from the last policy."""
    if last is None:
        return Request(tolerance=0.0)
    taken = np.append(mdp.pairs.matching(last.pairs), NO_PAIR)[last.best.policy.array]
    policy, taken = mdp.pairs.chosen(0), taken[taken != NO_PAIR]
    policy[mdp.pairs.state[taken]] = taken
    return Request(tolerance=0.0, first_policy=policy)


def _grid(low: float, high: float, points: int, whole: bool) -> list[float]:
    settings.one_of("whole", whole, (True, False))
    low, high = settings.number("low", low), settings.number("high", high)
    if not low < high:
        raise SettingError(f"low must be below high, but they are {low:g} and {high:g}")
    grid = np.linspace(low, high, settings.whole("points", points, 2, MOST_POINTS))
    if whole and (low % 1 or high % 1):
        raise SettingError(f"low and high must be whole numbers too, not {low:g} and {high:g}")
    inner = (round(at) if whole else float(f"{at:.14g}") for at in grid[1:-1].tolist())
    return sorted({int(low), *inner, int(high)} if whole else {low, *inner, high})


def _builder(make_model: Any, name: str, discount: float | None) -> Callable[[float], MDP]:
    if not (isinstance(name, str) and (is_problem(make_model) or callable(make_model))):
        raise SettingError(
            "sensitivity takes a function that makes a model, and an argument's name"
        )
    parameters = {} if is_problem(make_model) else inspect.signature(make_model).parameters
    is_open = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    is_passed = name in parameters or (is_open and name != "discount")
    if not is_passed and name != "discount":
        known = ", ".join(dict.fromkeys([*parameters, "discount"]))
        owner = "a model that is built already" if is_problem(make_model) else _name_of(make_model)
        raise SettingError(f"{owner} has no argument {name!r} to vary; there are: {known}")
    if name == "discount" and discount is not None:
        raise SettingError("the discount cannot be both varied and given")

    def model(made: Any, discount: float | None) -> MDP:
        problem = as_problem(made, discount)
        if discount is None and problem.own_discount is None:
            raise SettingError(f"an environment has no discount; pass {keyword('discount')}")
        return problem.model()

    if is_passed:
        return lambda at: model(make_model(**{name: at}), discount)
    fixed = model(make_model if is_problem(make_model) else make_model(), 0.0)
    return lambda at: model(fixed, at)


def _name_of(function: Any) -> str:
    name = getattr(getattr(function, "func", function), "__name__", "")
    return name if name.isidentifier() else "the model"
