"""The only classes and functions that a saved file may name. All other code is left out.

A file holds no module path, so moving a class changes only its line in this table. Its name and
its fields are part of the format.
"""

import importlib
from dataclasses import dataclass
from typing import Any, NoReturn

from bellmark.base.errors import SettingError

_HOMES = {
    "compile.streams": "Stream",
    "models.doubts": "Doubt",
    "models.labeller": "Labeller",
    "models.numbering": "ActionNumbers ObservedLabels",
    "models.mdp": "MDP EnumeratedMDP",
    "models.pairs": "Pairs",
    "models.policy": "Policy",
    "models.simulator": "Simulator",
    "models.terms": "Terms",
    "models.transitions": "Transitions",
    "models.values": "StateValues ActionValues",
    "exact.answer": "Answer Snapshot",
    "exact.budgets": "BudgetedSolution RandomPolicy",
    "exact.criteria.average": "Average",
    "exact.criteria.horizon": "FiniteHorizon",
    "exact.criteria.total": "Total",
    "exact.criteria.worst_case": "WorstCase",
    "exact.plan": "Plan",
    "exact.played.results": "Interval Rollouts",
    "exact.solution": "Solution Iteration",
    "learning.agent": "Agent",
    "learning.checkpoints": "Checkpoint Glance",
    "learning.episodes": "EpisodeLog",
    "learning.exploration": "Greedy EpsilonGreedy Softmax UpperConfidence "
    "_EpsilonGreedy _GuidedEpsilonGreedy _Softmax _UpperConfidence",
    "learning.lens": "Lens InfoMask CompiledLens Masked Unmasked",
    "learning.loop": "Cursor",
    "learning.policies": "EnvironmentPolicy MaskedPolicy ObservationPolicy SimulatorPolicy Judge",
    "learning.queue": "Queue",
    "learning.representations.grid": "Grid Gridded EvenCells EdgedCells CellLabels _Tuples",
    "learning.representations.network": "Network Neural Replay",
    "learning.representations.perceptron": "Adam",
    "learning.representations.representation": "Discrete Numbered",
    "learning.representations.tiles": "Tiles TileCoded",
    "learning.rules.custom": "Rule CustomRule Rescanning",
    "learning.rules.differential_q_learning": "DifferentialQLearning DifferentialQRule",
    "learning.rules.double_q_learning": "DoubleQLearning DoubleQRule",
    "learning.rules.dyna_q": "DynaQ DynaQRule",
    "learning.rules.expected_sarsa": "ExpectedSarsa ExpectedSarsaRule",
    "learning.rules.monte_carlo": "MonteCarlo MonteCarloRule",
    "learning.rules.n_step_sarsa": "NStepSarsa NStepSarsaRule",
    "learning.rules.planner": "Planner PlannerRule",
    "learning.rules.prediction": "TDPrediction MonteCarloPrediction PredictionRule Following",
    "learning.rules.prioritised_sweeping": "PrioritisedSweeping SweepingRule",
    "learning.rules.q_learning": "QLearning QLearningRule",
    "learning.rules.sarsa": "Sarsa SarsaRule",
    "learning.schedules": "Constant Geometric Exponential Linear Power Formula "
    "FixedRate ScheduledRate _Decay _Ramp _PowerLaw _Formula",
    "learning.table": "Table",
    "learning.tally": "Tally",
    "learning.traces": "LastStep Traces",
    "learning.trajectory": "Trajectory",
    "problems.car": "reset step",
    "problems.monkey.learning": "features",
    "problems.monkey.rules": "Rules",
    "problems.monkey.simulator": "State Tree reset step observe score",
    "problems.monkey.solver": "Solver",
    "problems.pole": "reset step",
    "estimation.intervals": "Evidence",
    "estimation.model": "Estimate Coverage",
    "estimation.simulators": "SampledEstimate Check",
    "files.archive.names": "LeftOut",
    "files.archive.own_learners": "LeftOutLearner",
    "files.archive.runs": "SavedRun Code",
}

# What files put before the names in these modules, since each problem has its own.
_PREFIXES = {
    "problems.car": "mountain-car.",
    "problems.pole": "cart-pole.",
    **{home: "swingy-monkey." for home in _HOMES if home.startswith("problems.monkey")},
}

PLACES = {
    _PREFIXES.get(home, "") + attribute: (f"bellmark.{home}", attribute)
    for home, attributes in _HOMES.items()
    for attribute in attributes.split()
}
_NAMES = {place: name for name, place in PLACES.items()}


@dataclass(frozen=True, repr=False)
class LeftOut:
    """Stands where a user's function or object was."""

    name: str

    def __call__(self, *_: Any) -> NoReturn:
        raise SettingError(f"{self.name} was not saved, since it is code; pass it to bm.load again")

    def __repr__(self) -> str:
        return f"<{self.name}, not saved>"

    @classmethod
    def of(cls, thing: Any) -> "LeftOut":
        return cls(getattr(thing, "__name__", type(thing).__name__))


def name_of(definition: Any) -> str | None:
    """What a file calls this class or function, or None if it may not name it."""
    place = getattr(definition, "__module__", ""), getattr(definition, "__qualname__", "")
    return _NAMES.get(place)


def find(name: str) -> Any:
    """The reverse of `name_of`."""
    if name not in PLACES:
        raise ValueError(f"it names {name!r}, which saved files may not")
    module, attribute = PLACES[name]
    return getattr(importlib.import_module(module), attribute)
