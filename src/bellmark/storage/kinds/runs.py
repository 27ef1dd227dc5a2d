"""Runs, and the policies that they learn. What resuming needs is declared beside each learner."""

import functools
import itertools
import math
from typing import Any

import numpy as np

from bellmark.evaluation.grading import Grade
from bellmark.learning.agents.asking import AgentPolicy, CellLabeller
from bellmark.learning.engine.checkpoints import Checkpoint, QSnapshot
from bellmark.learning.engine.state import SavedState, arrays_of, fill, is_sound
from bellmark.learning.engine.table import QTable, new_table
from bellmark.learning.learned_table import LearnedTable
from bellmark.learning.policies import (
    EnvironmentPolicy,
    GreedyPolicy,
    ObservationPolicy,
    RandomEnvironmentPolicy,
    RandomObservationPolicy,
)
from bellmark.learning.representations.feature_map import FeatureMap, InfoMask
from bellmark.learning.representations.grid import CellLabels, EdgedCells, EvenCells
from bellmark.learning.representations.network import Neural, new_neural
from bellmark.learning.representations.representation import Tabular, full_rows
from bellmark.learning.representations.tiles import TileCoded
from bellmark.learning.run import Run, Suspended
from bellmark.learning.world_model.actor import ROWS, Actor, Weights, new_actor, new_weights
from bellmark.learning.world_model.coach import lags_for
from bellmark.learning.world_model.insight import Insight
from bellmark.models.gymnasium.labeller import Labeller
from bellmark.models.labels import Labels
from bellmark.models.policies.policy import ObservingPolicy
from bellmark.models.policies.tabular import TabularPolicy
from bellmark.storage.kind import Kind, attributes, is_array
from bellmark.storage.kinds.models import is_sound_policy

_RUN = (
    "problem learner representation action_mask criterion discount learning_discount step_limit "
    "seed steps episodes best_score saw_reward interrupted looks_ahead policy watched_state "
    "table=_table average_reward=_average_reward checkpoints=_checkpoints returns=_returns "
    "watched=_snapshots insight predictor=_predictor"
)


def _run(state: SavedState, returns: Any, **parts: Any) -> Run:
    fields = {attributes(_RUN)[name]: part for name, part in parts.items()}
    run = Run(**fields, _training=Suspended(state))
    vars(run)["_returns"] = returns
    return run


def _is_sound_run(run: Run) -> bool:
    checkpoints, grades = run._checkpoints, vars(run).get("_grades")
    numbers = np.array([(0, 0, 0, 0), *(each[:4] for each in checkpoints)])
    return bool(
        all(type(each) is Checkpoint for each in checkpoints)
        and numbers.dtype != object
        and np.all(np.diff([int(len(each.choices) > 0) for each in checkpoints]) >= 0)
        and np.all(np.diff(numbers[:, 0]) >= 0)
        and all(_fits(each, run) for each in checkpoints)
        and (grades is None or is_array(grades, np.float64, len(checkpoints), 2))
        and all(column.shape == (len(run._returns["episode"]),) for column in run._returns.values())
        and all(isinstance(name, str) for name in run._returns)
        and isinstance(run.policy, TabularPolicy | ObservingPolicy)
        and isinstance(run._predictor, ObservationPolicy | None)
        and isinstance(run.insight, Insight | None)
        and isinstance(vars(run).get("grade"), Grade | None)
    )


def _fits(checkpoint: Checkpoint, run: Run) -> bool:
    choices, visits, values = checkpoint.choices, checkpoint.visits, checkpoint.values
    if not len(choices):
        return not len(visits) + len(values)
    pairs = run.visits.pairs
    widths = np.maximum(np.diff(pairs.first), 1)
    if choices.dtype.kind == "u":
        is_policy = choices.shape == widths.shape and np.all(choices < widths)
    else:
        is_policy = is_array(choices, np.float64, len(pairs)) and np.all(choices >= 0)
    return bool(
        is_policy
        and (not len(visits) or (visits.dtype.kind in "iu" and visits.shape == (len(pairs),)))
        and (not len(values) or is_array(values, np.float64, len(widths)))
    )


def _q_table(rows: int, values: Any, visits: Any, legal: Any) -> QTable:
    """A policy's table has the same actions in every row, and one more pair for the end."""
    pairs = full_rows(Labels(range(rows)), Labels(range((len(values) - 1) // rows)))
    q = new_table(pairs, 0.0, random_ties=False)
    fill(q[1:4], arrays_of((values, visits, legal)))
    return q


def _holds_functions(held: FeatureMap) -> bool:
    return all(part is None or callable(part) for part in (held.features, held.action_mask))


def _is_sound_environment_policy(policy: EnvironmentPolicy) -> bool:
    shape = len(policy.pairs.states), len(policy.pairs.actions)
    return is_sound_policy(policy) and (policy.mask is None or np.shape(policy.ranks) == shape)


def _is_sound_random_environment_policy(policy: RandomEnvironmentPolicy) -> bool:
    shape = len(policy.pairs.states), len(policy.pairs.actions)
    has_preferences = policy.mask is None or is_array(policy.preferences, np.float64, *shape)
    return has_preferences and is_array(policy.array, np.float64, len(policy.pairs))


def _is_sound_observation_policy(policy: ObservationPolicy) -> bool:
    """Whether any observation of the right size leads to a row of the table."""
    (held, q, _), features, actions = (
        policy.greedy,
        policy.feature_map.size,
        policy.feature_map.actions,
    )

    def are_per_feature(*arrays: Any) -> bool:
        return all(is_array(array, np.float64, features) for array in arrays)

    def cells_in(shape: Any, extra: int = 0) -> int:
        is_shape = is_array(shape, np.int64, features) and shape.min() > 0
        return math.prod(size + extra for size in shape.tolist()) if is_shape else -1

    match held:
        case Tabular(EvenCells(shape, low, scale, last)):
            fits = are_per_feature(low, scale, last) and np.array_equal(last, shape - 1)
            fits &= cells_in(shape) == q.end
        case Tabular(EdgedCells(shape, edges)):
            fits = is_array(edges, np.float64, features, edges.shape[1])
            fits &= cells_in(shape) == q.end and shape.max() - 1 <= edges.shape[1]
        case TileCoded(counts, low, scale, shifts, weights, active, latest):
            fits = (
                are_per_feature(low, scale)
                and is_array(shifts, np.float64, len(shifts), features)
                and bool(np.all((shifts >= 0) & (shifts < 1)))
                and is_array(weights, np.float64, len(shifts) * cells_in(counts, 1), actions)
                and is_array(active, np.uint32, q.end, len(shifts))
                and is_array(latest, np.uint32, 1)
            )
        case Neural(centre, scale, layers):
            sizes = [features, *(layer.shape[1] for layer in layers[:-1]), actions]
            shapes = [(inputs + 1, outputs) for inputs, outputs in itertools.pairwise(sizes)]
            fits = (
                are_per_feature(centre, scale)
                and all(is_array(a, np.float64, *s) for a, s in zip(layers, shapes, strict=True))
                and is_array(held.latest, np.uint32, 1)
                and held.rows == q.end
            )
        case Actor(weights):
            blank = new_actor(new_weights(features, lags_for(features), actions))
            arrays: Any = zip((*weights, *held[1:]), (*blank.weights, *blank[1:]), strict=True)
            fits = q.end == ROWS and all(is_array(a, b.dtype, *b.shape) for a, b in arrays)
        case _:
            fits = False
    return fits and q.first[1] == actions and is_sound((held, q), None)


KINDS = [
    Kind(
        "run",
        Run,
        f"{_RUN} state=_training.state",
        derived="grade grades=_grades",
        optional="performance",
        build=_run,
        check=_is_sound_run,
    ),
    Kind(
        "learned-table",
        LearnedTable,
        "greedy q values visits",
        check=lambda table: all(part is None or part.pairs is table.visits.pairs for part in table),
    ),
    Kind(
        "checkpoint",
        Checkpoint,
        "steps episodes earlier_returns total_reward choices "
        "seconds visits values regret value_error value gap regret_offset",
    ),
    Kind("q-snapshot", QSnapshot, "steps episodes values greedy"),
    Kind("state", SavedState, "versions arrays env_state"),
    Kind("cell-labels", CellLabels, "shape"),
    Kind("labeller", Labeller, "is_array parts keys"),
    Kind("info-mask", InfoMask, "seen"),
    Kind(
        "environment-policy",
        EnvironmentPolicy,
        "pairs array label mask ranks",
        check=_is_sound_environment_policy,
    ),
    Kind(
        "observation-policy",
        ObservationPolicy,
        "feature_map greedy first_action actions example",
        check=_is_sound_observation_policy,
    ),
    Kind(
        "random-environment-policy",
        RandomEnvironmentPolicy,
        "pairs array label mask preferences",
        check=_is_sound_random_environment_policy,
    ),
    Kind(
        "random-observation-policy",
        RandomObservationPolicy,
        "feature_map greedy first_action actions example",
        check=_is_sound_observation_policy,
    ),
    Kind(
        "agent-policy",
        AgentPolicy,
        "memory=saved_memory label mask actions first_action",
        build=functools.partial(AgentPolicy, given=None),
    ),
    Kind("cell-labeller", CellLabeller, "feature_map cells"),
    Kind("feature-map", FeatureMap, "features action_mask size actions", check=_holds_functions),
    Kind("greedy-policy", GreedyPolicy, "representation q trust_untried"),
    Kind("q-table", QTable, "rows=end values visits legal", build=_q_table),
    Kind("grid", Tabular, "cells"),
    Kind("even-cells", EvenCells, "shape low scale last"),
    Kind("edged-cells", EdgedCells, "shape edges"),
    Kind("tiles", TileCoded, "counts low scale shifts weights active latest"),
    Kind("network", Neural, "centre scale layers rows latest", build=new_neural),
    Kind("actor", Actor, "weights", build=new_actor),
    Kind("actor-weights", Weights, "centre spread first second last level memory"),
    Kind(
        "insight",
        Insight,
        "importance accuracy memory from_model",
        check=lambda found: (
            is_array(found.accuracy, np.float64, len(found.importance) + 1)
            and is_array(found.importance, np.float64, len(found.importance))
        ),
    ),
]
