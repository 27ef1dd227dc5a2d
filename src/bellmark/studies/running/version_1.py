"""Read the ``study.json`` of bellmark 0.1.0.

That version hashed its own objects by their class names, module paths and fields. Those are listed
here as plain data, so that today's classes are free to change.
"""

import itertools
import math
import random
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from types import FunctionType, ModuleType
from typing import Any

import bellmark as bm
from bellmark.base.ownership import is_users_module, package_of
from bellmark.compile.bytecode import names_in
from bellmark.learning.representations.representation import Discrete
from bellmark.models.digest import Digester
from bellmark.models.identity import changed_settings, identity
from bellmark.models.problem import Source, as_problem, is_environment
from bellmark.storage.version_1 import monkey
from bellmark.studies.variant import Variant

FORMAT = "bellmark study 1"

_VALUES = "discount step_size exploration initial_value ties"
_TRACES = "trace_decay traces trace_cutoff"
FIELDS = {
    **dict.fromkeys(("QLearning", "Sarsa", "ExpectedSarsa"), f"{_VALUES} {_TRACES}"),
    "DoubleQLearning": _VALUES,
    "DifferentialQLearning": f"{_VALUES} average_step",
    "DynaQ": f"{_VALUES} planning_steps",
    "PrioritisedSweeping": f"{_VALUES} planning_steps threshold",
    "MonteCarlo": f"{_VALUES} first_visit",
    "NStepSarsa": f"{_VALUES} n",
    "Rule": f"{_VALUES} update on_policy memory parameters",
    "MonteCarloPrediction": "discount policy step_size initial_value first_visit",
    "TDPrediction": f"discount policy step_size initial_value {_TRACES}",
    "Planner": "discount",
    "Greedy": "",
    "EpsilonGreedy": "rate weights explore_unknown",
    "Softmax": "temperature",
    "UpperConfidence": "strength",
    "Constant": "over value",
    "Linear": "over start end duration",
    "Exponential": "over start scale floor",
    "Geometric": "over start ratio floor",
    "Power": "over power start scale floor",
    "Formula": "over function",
    "Grid": "features low high counts widths edges",
    "Tiles": "features low high counts tilings",
    "Network": "features low high hidden replay batch update_every target_every",
    "Terms": "state action unit is_cost source",
    "Simulator": "reset step actions discount observe score step_limit parameters bounds "
    "recommended exact name terms compiled",
}
HOMES = {"cart-pole": "pole", "mountain-car": "car", "swingy-monkey": "monkey.simulator"}


def digest(value: object) -> str | None:
    """What 0.1.0 wrote for a value, or None if it holds an object of ours that is not listed."""
    with suppress(LookupError):
        return _OldDigester()(value)
    return None


def problem_digest(problem: Source, kept: Collection[str]) -> str | None:
    """0.1.0 told a range of labels from a list, and a file's size chose which. Take what fits."""
    if (mdp := as_problem(problem).own_model) is None:
        return digest(problem)
    pairs, rows = mdp.pairs, mdp.transitions
    outcomes = rows.first, rows.next_state, rows.probability, rows.reward, rows.outcome_reward
    held = ((each[:], list(each)) for each in (pairs.states, pairs.actions))
    for forms in itertools.product(*held):
        labels = (_instance("Labels", _labels=form) for form in forms)
        table = (pairs.first, pairs.action, *labels), _Parts(["Transitions", *outcomes])
        if (found := digest((*table, mdp.start, mdp.discount, mdp.step_limit))) in kept:
            break
    return found


def was_learned_otherwise(variant: Variant) -> bool:
    """0.1.0 had other defaults, and no trials or survey, for a learner with approximation."""
    with variant.prepared(0) as (training, _):
        return not isinstance(training.task.representation, Discrete)


def took_a_recommendation(variant: Variant) -> bool:
    """Those of the built-in simulators are gone, though a short run may play alike without."""
    problem = variant.problem
    if not isinstance(problem, bm.Simulator) or package_of(problem.step) != "bellmark":
        return False
    return not (problem.recommended or variant.keywords.get("representation"))


def can_replay(variant: Variant) -> bool:
    """0.1.0 gave other seeds to other people's environments, which matters if they use them."""
    return _wander(variant, 0) == _wander(variant, 1)


def _wander(variant: Variant, seed: int) -> str | None:
    """A hash of what an environment answers to a fixed series of actions."""
    with variant.opened() as (env, _, _), suppress(Exception):
        if not is_environment(env) or package_of(env.unwrapped) == "bellmark":
            return None
        seen, rng, space = [env.reset(seed=seed)[0]], random.Random(0), env.action_space
        for _ in range(2000):
            *answer, _ = env.step(int(space.start) + rng.randrange(space.n))
            seen.append(identity([answer, env.reset()[0] if any(answer[2:]) else None]))
        return identity(seen)
    return str(seed)  # It refuses some action, so it may well depend on the seed.


def _recommended(name: str) -> dict[str, object]:
    """What the built-in simulators came with."""
    if name == "cart-pole":
        high = 2.4, 3.0, math.radians(12), 3.5
        return {"representation": bm.Grid((6, 6, 12, 12), low=[-x for x in high], high=high)}
    if name == "mountain-car":
        step_size, exploration = (
            bm.Power(0.7, start=0.3, scale=20_000, over="steps"),
            bm.EpsilonGreedy(0.01),
        )
        learner = bm.Sarsa(
            step_size=step_size, exploration=exploration, trace_decay=0.9, trace_cutoff=0.01
        )
        return {"representation": bm.Tiles(), "learner": learner}
    bounds: Any = {"low": (-125, -151, -48, 211), "high": (500, 328, 42, 341)}
    cells = bm.Grid(widths=(25, 8, 6, 65), features=monkey.features, **bounds)
    return {"representation": cells, "learner": bm.QLearning(discount=0.78)}


@dataclass
class _Parts:
    """Stands for an object that was hashed by these parts."""

    parts: list[object]


def _instance(kind: object, /, **attributes: object) -> _Parts:
    kind = _Parts([kind]) if isinstance(kind, str) else kind
    return _Parts([kind, (kind,), attributes or None, None, None])


class _OldDigester(Digester):
    def __init__(self) -> None:
        super().__init__()
        self._names: tuple[str, ...] = ()  # The attributes that the function in hand looks up.
        self._stand_ins: dict[object, _Parts] = {}  # By id, and for a module by `_names` too.

    def digest(self, value: object) -> bytes:
        if isinstance(value, ModuleType) and is_users_module(value.__name__):
            members = {name: vars(value)[name] for name in self._names if name in vars(value)}
            parts = _Parts([value.__name__, members])
            value = self._stand_ins.setdefault((id(value), self._names), parts)
        return super().digest(self._stand_ins.get(id(value), value))

    def parts(self, value: Any) -> Iterable[object]:
        if isinstance(value, _Parts):
            return value.parts
        if isinstance(value, FunctionType):
            return self._function(value)
        ours = [kind.__name__ for kind in type(value).__mro__ if package_of(kind) == "bellmark"]
        if not ours:
            return super().parts(value)
        fields = {name: getattr(value, name) for name in FIELDS[ours[0]].split()}
        if ours[0] == "Simulator" and package_of(value.step) == "bellmark":
            self._name_built_in(value)
            fields["recommended"] = value.recommended or _recommended(value.name)
        return _instance(type(value), **fields | changed_settings(value)).parts

    def _function(self, function: FunctionType) -> Iterable[object]:
        code, scope = function.__code__, function.__globals__
        referred = [cell.cell_contents for cell in function.__closure__ or ()]
        if package_of(function) == "bellmark":
            raise LookupError(function)
        if is_users_module(function.__module__ or "__main__"):
            yield code, function.__defaults__, function.__kwdefaults__
            referred += [scope[name] for name in names_in(code, "LOAD_GLOBAL") if name in scope]
        else:
            yield function.__module__, function.__qualname__
        outer, self._names = self._names, tuple(names_in(code, "LOAD_ATTR", "LOAD_METHOD"))
        yield self.digest(referred)
        self._names = outer

    def _name_built_in(self, simulator: Any) -> None:
        def function(home: str, name: str) -> _Parts:
            return _Parts([(f"bellmark.problems.{home}", name), self.digest([])])

        roles = {role: getattr(simulator, role) for role in ("reset", "step", "observe", "score")}
        named = [(code, function(HOMES[simulator.name], role)) for role, code in roles.items()]
        if rules := simulator.parameters:  # Swingy Monkey's.
            named += [(monkey.features, function("monkey.learning", "features"))]
            named += [(rules, _Parts(["Rules", *rules]))]
            named += [(simulator.exact, _instance("Solver", game=(*roles.values(), rules)))]
        self._stand_ins |= {id(value): parts for value, parts in named if value is not None}
