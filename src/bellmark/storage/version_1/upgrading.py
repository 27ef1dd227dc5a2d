"""Version 1's models, results and policies."""

from typing import Any

from bellmark.storage.graph import Node, replace_nodes
from bellmark.storage.kind import attributes
from bellmark.storage.version_1.runs import run

_SETTINGS = (
    "QLearning Sarsa ExpectedSarsa DoubleQLearning NStepSarsa MonteCarlo DifferentialQLearning "
    "PrioritisedSweeping Planner TDPrediction MonteCarloPrediction Rule Grid Tiles Network DynaQ "
    "Greedy EpsilonGreedy Softmax UpperConfidence Constant Geometric Exponential Linear Power "
    "Formula"
)
# Those whose parts keep their names, as new=old.
_RENAMED = {
    old: new
    for new, old in attributes(
        "pairs=Pairs transitions=Transitions terms=Terms model=MDP enumerated-model=EnumeratedMDP "
        "simulator=Simulator state-values=StateValues action-values=ActionValues "
        "fixed-policy=Policy random-policy=RandomPolicy iteration=Iteration interval=Interval "
        "rollouts=Rollouts sample-statistics=Evidence estimate=Estimate model-check=Check "
        "sampled-estimate=SampledEstimate checkpoint=Checkpoint q-snapshot=Glance "
        "labeller=Labeller feature-map=Lens grid=Gridded even-cells=EvenCells tiles=TileCoded "
        "edged-cells=EdgedCells left-out=LeftOut swingy-monkey.rules=swingy-monkey.Rules "
        "swingy-monkey.solver=swingy-monkey.Solver"
    ).items()
}
# Those that keep only some parts, as new=old.
_TRIMMED = {
    "labels": ("labels", "listed=content"),
    "definition": ("function", "name=content"),
    "CellLabels": ("cell-labels", "shape"),
    "Plan": ("plan", "pairs choices"),
    "EnvironmentPolicy": ("environment-policy", "pairs array label=_label"),
    "BudgetedSolution": (
        "budgeted-solution",
        "model=mdp value values policy costs prices error_bound tolerance converged method",
    ),
}


def upgraded(data: Any) -> Any:
    return replace_nodes(data, _upgraded)


def _upgraded(node: Node) -> Any:
    """A learner's working records stay as they are, until the run or policy takes them apart."""
    kind, parts = node.kind, node.parts
    if kind in _RENAMED:
        return Node(_RENAMED[kind], parts)
    if kind in _TRIMMED:
        return _picked(node, *_TRIMMED[kind])
    if kind in _SETTINGS.split():
        return Node("settings", {"name": kind, "values": parts})
    match kind:
        case "plain":
            return node["content"]
        case "swingy-monkey.State" | "swingy-monkey.Tree":
            return tuple(parts.values())
        case "Solution":
            kept = "model=mdp value values policy error_bound tolerance converged method iterations"
            onward = node["_answer"]["onward"]
            return _picked(node, "solution", f"{kept} history criterion horizon", onward=onward)
        case "ObservationPolicy" | "SimulatorPolicy":
            return _observation_policy(node)
        case "SavedRun":
            return run(node)
    return node


def _picked(node: Node, kind: str, names: str, **others: Any) -> Node:
    return Node(kind, {new: node[old] for new, old in attributes(names).items()} | others)


def _observation_policy(node: Node) -> Node:
    feature_map, (held, q, trust_untried) = node["lens"], node["judge"].parts.values()
    if held.kind == "Neural":
        held = _picked(held, "network", "centre scale layers latest", rows=len(held["inputs"]))
    if getattr(feature_map["features"], "parts", None) == {"name": "partial"}:
        feature_map.parts["features"] = Node("left-out", {"name": "the observation space"})
    q = _picked(q, "q-table", "rows=end values visits legal")
    greedy = Node("greedy-policy", {"representation": held, "q": q, "trust_untried": trust_untried})
    parts = {"feature_map": feature_map, "greedy": greedy, "example": node.parts.get("example")}
    return _picked(node, "observation-policy", "first_action", **parts)
