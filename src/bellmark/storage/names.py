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
    "models.gymnasium.labeller": "Labeller",
    "models.gymnasium.numbering": "ActionNumbers ObservedLabels",
    "models.mdp": "MDP EnumeratedMDP",
    "models.pairs": "Pairs",
    "models.policies.tabular": "FixedPolicy RandomPolicy",
    "base.interval": "Interval",
    "models.simulator": "Simulator",
    "models.terms": "Terms",
    "models.transitions": "Transitions",
    "models.values": "StateValues ActionValues",
    "exact.answer": "Answer Snapshot",
    "evaluation.budgets": "BudgetedSolution",
    "exact.objectives.average": "Average",
    "exact.objectives.horizon": "FiniteHorizon",
    "exact.objectives.total": "Total",
    "exact.objectives.worst_case": "WorstCase",
    "models.policies.plan": "Plan",
    "evaluation.performance": "Rollouts",
    "evaluation.solution": "Solution Iteration",
    "learning.engine.agent": "Agent",
    "learning.engine.checkpoints": "Checkpoint Glance",
    "learning.engine.episodes": "EpisodeLog",
    "learning.exploration": "Greedy EpsilonGreedy Softmax UpperConfidence "
    "_EpsilonGreedy _GuidedEpsilonGreedy _Softmax _UpperConfidence",
    "learning.representations.feature_map": "Lens InfoMask CompiledLens Masked Unmasked",
    "learning.engine.loop": "Cursor",
    "learning.policies": "EnvironmentPolicy MaskedPolicy ObservationPolicy SimulatorPolicy Judge",
    "learning.learners.queue": "Queue",
    "learning.representations.grid": "Grid Gridded EvenCells EdgedCells CellLabels _Tuples",
    "learning.representations.network": "Network Neural Replay",
    "learning.representations.perceptron": "Adam",
    "learning.representations.representation": "Discrete Numbered",
    "learning.representations.tiles": "Tiles TileCoded",
    "learning.learners.custom": "Rule CustomRule Rescanning",
    "learning.learners.differential_q_learning": "DifferentialQLearning DifferentialQRule",
    "learning.learners.double_q_learning": "DoubleQLearning DoubleQRule",
    "learning.learners.dyna_q": "DynaQ DynaQRule",
    "learning.learners.expected_sarsa": "ExpectedSarsa ExpectedSarsaRule",
    "learning.learners.monte_carlo": "MonteCarlo MonteCarloRule",
    "learning.learners.n_step_sarsa": "NStepSarsa NStepSarsaRule",
    "learning.learners.planner": "Planner PlannerRule",
    "learning.learners.prediction": "TDPrediction MonteCarloPrediction PredictionRule Following",
    "learning.learners.prioritised_sweeping": "PrioritisedSweeping SweepingRule",
    "learning.learners.q_learning": "QLearning QLearningRule",
    "learning.learners.sarsa": "Sarsa SarsaRule",
    "learning.schedules": "Constant Geometric Exponential Linear Power Formula "
    "FixedRate ScheduledRate _Decay _Ramp _PowerLaw _Formula",
    "learning.engine.table": "Table",
    "counting.counts": "TransitionCounts",
    "learning.learners.traces": "LastStep Traces",
    "learning.learners.trajectory": "Trajectory",
    "problems.car": "reset step",
    "problems.monkey.learning": "features",
    "problems.monkey.rules": "Rules",
    "problems.monkey.simulator": "GameState Tree reset step observe score",
    "problems.monkey.solver": "SurvivalSolver",
    "problems.pole": "reset step",
    "estimation.intervals": "SampleStatistics",
    "estimation.model": "Estimate Coverage",
    "estimation.simulators": "SampledEstimate Check",
    "storage.names": "LeftOut",
    "storage.own_learners": "LeftOutLearner",
    "storage.runs": "SavedRun Code",
}

# What files put before the names in these modules, since each problem has its own.
_PREFIXES = {
    "problems.car": "mountain-car.",
    "problems.pole": "cart-pole.",
    **{home: "swingy-monkey." for home in _HOMES if home.startswith("problems.monkey")},
}

# The names that classes and fields have now, by those that version 0.1.0 saved them under.
RENAMED = {
    "Tally": "TransitionCounts",
    "Evidence": "SampleStatistics",
    "swingy-monkey.State": "swingy-monkey.GameState",
    "swingy-monkey.Solver": "swingy-monkey.SurvivalSolver",
    "tally": "counts",
    "sober_q": "nominal_q",
    "sober_values": "nominal_values",
    "hope": "bonus",
}

PLACES = {
    _PREFIXES.get(home, "") + attribute: (f"bellmark.{home}", attribute)
    for home, attributes in _HOMES.items()
    for attribute in attributes.split()
}
PLACES["Policy"] = PLACES.pop("FixedPolicy")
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
    if (name := RENAMED.get(name, name)) not in PLACES:
        raise ValueError(f"it names {name!r}, which saved files may not")
    module, attribute = PLACES[name]
    return getattr(importlib.import_module(module), attribute)
