"""Version 1's runs. They hold a learner's working records, from which the result is read here."""

import functools
import json
from collections.abc import Iterator
from operator import getitem
from typing import Any

import numpy as np

from bellmark.storage.graph import Node
from bellmark.storage.kind import attributes
from bellmark.storage.version_1.planner import planned_q

# What each record's arrays are called in version 2, as new=old. In any other, they go by position.
_STATE = {
    "Agent": "q representation exploration clock rng=stream.words",
    "Table": "values visits legal argmax=leader runner_up=rival",
    "EpisodeLog": "totals doublings",
    "tiles": "weights active latest",
    "Neural": "layers target_layers adam step_size inputs latest",
    "Adam": "gradient mean square updates",
    "Replay": "inner=rule replay=steps",
    "Traces": "eligibility live size",
    "Trajectory": "steps=entries bounds",
    "MonteCarloRule": "episode returns updated_at=taught_at",
    "NStepSarsaRule": "recent",
    "DifferentialQRule": "average_reward",
    "DoubleQRule": "a=heads b=tails",
    "CustomRule": "memory",
    "PredictionRule": "by_pair by_state critic=critic.q",
    "Tally": "outcomes used arrivals",
    "Queue": "priority heap place",
    "DynaQRule": "counts=tally tried size",
    "SweepingRule": "counts=tally queue",
    "PlannerRule": "counts=tally outlook noise nominal_q=sober_q nominal_values=sober_values",
    **dict.fromkeys(["QLearningRule", "SarsaRule", "ExpectedSarsaRule"], "traces=credit"),
    **dict.fromkeys(["grid", "_GuidedEpsilonGreedy", "_Softmax", "Following"], ""),
}
_LOOK_AHEAD = "SarsaRule", "NStepSarsaRule", "MonteCarloRule", "PredictionRule"


def run(saved: Node) -> Node:
    code, old = saved["code"].parts, saved["state"]
    agent, rule, clock = old["agent"], old["rule"], old["agent"]["clock"]
    is_own = (learner := code["learner"]).kind == "LeftOutLearner"
    is_average = learner["criterion"] == "average" if is_own else rule.kind == "DifferentialQRule"
    policy, states = saved["policy"], saved["labelled"]["states"]
    is_table = policy.kind != "observation-policy" or agent["representation"].kind == "grid"
    parts = {
        **code,
        "learner": Node("left-out", {"name": learner["name"]}) if is_own else learner,
        "criterion": "average" if is_average else "total",
        "learning_discount": agent["discount"],
        "looks_ahead": _looks_ahead(rule),
        "table": _table(saved) if is_table else None,
        "average_reward": float(rule["average_reward"][0]) if is_average else None,
        "returns": _returns(old["log"], int(clock["episodes"]), saved["has_score"]),
        "watched_state": None if old["watched"] is None else _label(states, old["watched"]),
        "watched": old["glances"],
        "state": _state(saved),
        **{name: saved[name] for name in ("discount", "step_limit", "policy")},
        **{name: old[name] for name in ("seed", "interrupted", "checkpoints")},
        **{name: clock[name].item() for name in ("steps", "episodes", "best_score", "saw_reward")},
    }
    return Node("run", parts)


def _looks_ahead(rule: Any) -> bool:
    if not isinstance(rule, Node):
        return False  # The user's own record.
    if rule.kind == "Replay":
        return _looks_ahead(rule["rule"])
    return rule.kind in _LOOK_AHEAD or rule.parts.get("on_policy", False)


def _table(saved: Node) -> Node:
    pairs, greedy, learner = saved["labelled"], saved["policy"], saved["code"]["learner"]
    agent, rule = saved["state"]["agent"], saved["state"]["rule"]
    states, count, q = len(pairs["first"]) - 1, len(pairs["action"]), agent["q"]["values"]
    if greedy.kind == "observation-policy":
        q, chosen = greedy["greedy"]["q"]["values"], _best_pairs(greedy["greedy"], states)
        greedy = Node("fixed-policy", {"pairs": pairs, "array": chosen})
    elif learner.kind == "LeftOutLearner":
        q = learner["table"]["values"]
    elif rule.kind == "PlannerRule":
        q = planned_q(rule, agent, greedy["array"])
    greedy.parts["pairs"] = pairs  # An equal layout, if not the same one.

    values = np.where(greedy["array"] < 0, 0.0, q[greedy["array"]])
    if learner.kind == "LeftOutLearner":
        values = learner["values"][:states]
    elif rule.kind == "PredictionRule":
        values = np.where(greedy["array"] < 0, 0.0, rule["critic"]["q"]["values"][:states])
    tables = {
        "q": Node("action-values", {"pairs": pairs, "array": q[:count]}),
        "values": Node("state-values", {"pairs": pairs, "array": values}),
        "visits": Node("action-values", {"pairs": pairs, "array": agent["q"]["visits"][:count]}),
    }
    return Node("learned-table", {"greedy": greedy, **tables})


def _best_pairs(greedy: Node, cells: int) -> Any:
    """Each cell's best legal pair among those tried. A tie goes to the most tried."""
    values, visits, legal = (
        greedy["q"][name][:-1].reshape(cells, -1) for name in ("values", "visits", "legal")
    )
    pairs = np.arange(values.size).reshape(cells, -1)
    order = np.lexsort((-pairs, visits, values, (visits > 0) | greedy["trust_untried"], legal))
    return pairs[:, 0] + order[:, -1]


def _returns(log: Node, episodes: int, has_score: bool) -> dict[str, Any]:
    group = 1 << int(log["doublings"][0])
    earlier = np.arange(0, min(episodes, group * len(log["totals"])), group)
    count = np.minimum(group, episodes - earlier)
    earned, length, score, cut_off = log["totals"][: len(earlier)].T
    means = {"return": earned / count, "length": length / count}
    means |= {"score": score / count} if has_score else {}
    return {
        "episode": earlier + count,
        "count": count,
        **means,
        "cut_off": cut_off.astype(np.int64),
    }


def _label(labels: Node, position: int) -> Any:
    def as_tuples(label: Any) -> Any:
        return tuple(map(as_tuples, label)) if isinstance(label, list) else label

    if labels.kind == "cell-labels":
        return tuple(map(int, np.unravel_index(position, labels["shape"])))
    listed = labels["listed"]
    return as_tuples((listed if isinstance(listed, range) else json.loads(listed))[position])


def _state(saved: Node) -> Node:
    old, starts = saved["state"], saved["starts"]
    env_state, *place = old["cursor"].parts.values()
    parts = {
        "world_rng": old["luck"],
        "agent": old["agent"],
        "rule": old["rule"],
        "log": old["log"],
    }
    parts |= {"cursor": np.array(place, np.uint32), "has_score": np.array(saved["has_score"])}
    if starts is not None:
        names = attributes("keep state=next_state alias=alias_state")
        parts["start"] = {new: starts[column] for new, column in names.items()}
    versions = dict.fromkeys(["loop", "learner", "representation", "exploration"], 1)
    arrays = dict(_arrays(parts))
    return Node("state", {"versions": versions, "arrays": arrays, "env_state": _numbers(env_state)})


def _arrays(part: Any, *path: str) -> Iterator[tuple[str, Any]]:
    if isinstance(part, Node) and part.kind == "generator":
        part = np.array(json.dumps(part["content"], default=np.ndarray.tolist))
    elif isinstance(part, Node) and part.kind in _STATE:
        names = attributes(_STATE[part.kind]).items()
        part = {new: functools.reduce(getitem, old.split("."), part) for new, old in names}
    elif isinstance(part, Node | tuple):
        part = dict(enumerate(part.parts.values() if isinstance(part, Node) else part))
    elif isinstance(part, np.ndarray) and part.dtype.names:
        part = {"bonus" if name == "hope" else name: part[name] for name in part.dtype.names}
    if isinstance(part, dict):
        for name, member in part.items():
            yield from _arrays(member, *path, str(name))
    elif isinstance(part, np.ndarray):
        yield ".".join(path), part


def _numbers(state: Any) -> tuple[Any, ...]:
    if isinstance(state, tuple | list):
        return tuple(number for member in state for number in _numbers(member))
    return tuple(np.ravel(state).tolist())
