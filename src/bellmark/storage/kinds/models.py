"""Models, simulators, and tables by state."""

import json
import reprlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from bellmark.base.errors import ModelError
from bellmark.formats.spelling import is_plain
from bellmark.models.assumptions import Reading
from bellmark.models.doubts import Doubt
from bellmark.models.gymnasium.numbering import ActionNumbers, ObservedLabels
from bellmark.models.labels import Label, Labels, unwrapped
from bellmark.models.mdp import MDP, EnumeratedMDP
from bellmark.models.pairs import NO_PAIR, Pairs
from bellmark.models.policies.plan import Plan, RandomPlan
from bellmark.models.policies.tabular import FixedPolicy, RandomPolicy
from bellmark.models.sets import StateSet
from bellmark.models.shared import FirstUsers, SharedTransitions
from bellmark.models.simulator import Simulator
from bellmark.models.terms import Terms
from bellmark.models.transitions import RawTransitions, Transitions
from bellmark.models.values import ActionValues, ByState, StateValues
from bellmark.storage.kind import Kind, is_array


class _ListedLabels(NamedTuple):
    listed: range | str  # JSON. No label is a list, so tuples can be written as lists.
    source: Pairs | None = None  # As for `ActionNumbers`.
    shown_as: dict[Label, Label] | None = None  # As for `ObservedLabels`.


def saveable(thing: Any) -> Any:
    """Labels as one text, since an entry for each would be slow. Anything else as it is."""
    if type(thing) not in (Labels, ActionNumbers, ObservedLabels):
        return thing
    source = getattr(thing, "source", None)
    if source is not None and not all(map(_is_plain, [*source.states, *source.actions])):
        source = None
    listed = whole if isinstance(whole := thing[:], range) else _as_json(whole)
    return _ListedLabels(listed, source, getattr(thing, "shown_as", None))


def unsaveable(label: Label) -> ModelError:
    return ModelError(
        f"cannot save {reprlib.repr(label)}, of type {type(label).__name__}: labels must be "
        "numbers, strings, None, or nested tuples of those"
    )


def _is_plain(label: Label) -> bool:
    return is_plain(unwrapped(label))


def _as_json(labels: Sequence[Label]) -> str:
    def convert(part: Any) -> Any:
        if _is_plain(part):
            return unwrapped(part)
        raise unsaveable(next(label for label in labels if not _is_plain(label)))

    return json.dumps(list(labels), default=convert, separators=(",", ":"), check_circular=False)


def _labels(listed: range | str, source: Any = None, shown_as: Any = None) -> Labels:
    labels = listed if isinstance(listed, range) else list(map(_label, json.loads(listed)))
    if source is not None:
        return ActionNumbers(labels, source)
    return Labels(labels) if shown_as is None else ObservedLabels(labels, shown_as)


def _label(listed: Any) -> Label:
    if type(listed) is not list:
        return listed
    return tuple(map(_label, listed)) if list in map(type, listed) else tuple(listed)


def _are_offsets(first: Any, rows: int, total: int) -> bool:
    return is_array(first, np.uint32, rows + 1) and bool(
        first[0] == 0 and first[-1] == total and np.all(first[:-1] <= first[1:])
    )


def _is_sound_layout(pairs: Pairs) -> bool:
    return (
        _are_offsets(pairs.first, len(pairs.states), len(pairs))
        and is_array(pairs.action, np.uint32, len(pairs))
        and bool(np.all(pairs.action < len(pairs.actions)))
    )


def _is_sound_set(members: StateSet) -> bool:
    return isinstance(members.states, Labels) and is_array(
        members.flags, np.bool_, len(members.states)
    )


def is_sound_model(mdp: MDP) -> bool:
    fits = (
        (mdp.reading is None or is_array(mdp.reading.rowless, np.bool_, len(mdp.states)))
        and is_array(mdp.start, np.float64, len(mdp.states))
        and bool(mdp.start.min() >= 0 and np.isclose(mdp.start.sum(), 1))
    )
    if isinstance(mdp.stored, SharedTransitions):
        return fits and _are_sound_shared_rows(mdp.stored, mdp.pairs)
    return fits and _are_sound_rows(mdp.stored, mdp.pairs)


def _are_sound_rows(rows: Transitions, pairs: Pairs | FirstUsers) -> bool:
    first, next_state, probability, reward, outcome_reward = rows
    fits = (
        _are_offsets(first, len(pairs), len(next_state))
        and is_array(next_state, np.uint32, len(probability))
        and is_array(probability, np.float64, len(next_state))
        and is_array(reward, np.float64, len(pairs))
        and is_array(outcome_reward, np.float64, len(outcome_reward) and len(next_state))
    )
    if fits:
        RawTransitions(first, next_state, probability, reward, False).checked(pairs)
    return fits and bool(np.isfinite(outcome_reward).all())


def _are_sound_shared_rows(shared: SharedTransitions, pairs: Pairs) -> bool:
    row, split, splits = shared.row, shared.split, shared.splits
    if not (len(pairs) and all(is_array(own, np.uint32, len(pairs)) for own in (row, split))):
        return False
    users, no_rewards = FirstUsers(pairs, row), np.zeros(len(shared.first) - 1)
    rows = Transitions(shared.first, shared.next_state, shared.probability, no_rewards, np.empty(0))
    if not (_are_sound_rows(rows, users) and _are_sound_rows(splits, FirstUsers(pairs, split))):
        return False
    last_places = np.maximum.reduceat(splits.next_state, splits.first[:-1])
    return (
        is_array(shared.reward, np.float64, len(splits.reward))
        and len(splits.outcome_reward) > 0
        and bool(np.isfinite(shared.reward).all())
        and bool(np.all(last_places[split] < np.diff(shared.first)[row]))
    )


def _is_sound_table(table: ByState) -> bool:
    rows = table.pairs if isinstance(table, ActionValues) else table.pairs.states
    return table.array.dtype.kind in "biuf" and table.array.shape == (len(rows),)


def is_sound_policy(policy: FixedPolicy) -> bool:
    chosen, first = policy.array, policy.pairs.first
    if not (_is_sound_table(policy) and chosen.dtype.kind in "iu"):
        return False
    return bool(np.all((first[:-1] <= chosen) & (chosen < first[1:]) | (chosen == NO_PAIR)))


def _is_sound_plan(plan: Plan) -> bool:
    distinct = {id(choices): step for step, choices in enumerate(plan.choices)}
    return all(is_sound_policy(plan.at(step)) for step in distinct.values())


def _is_sound_random_plan(plan: RandomPlan) -> bool:
    return all(is_array(chances, np.float64, len(plan.pairs)) for chances in plan.choices)


MODEL = "pairs transitions=stored start discount step_limit terms doubt sets reading"
KINDS = [
    Kind("labels", _ListedLabels, "listed source shown_as", build=_labels),
    Kind("pairs", Pairs, "states actions first action", check=_is_sound_layout),
    Kind("transitions", Transitions, "first next_state probability reward outcome_reward"),
    Kind(
        "shared-transitions",
        SharedTransitions,
        "first next_state probability reward splits row split",
    ),
    Kind("terms", Terms, "state action unit is_cost source shape names"),
    Kind("doubt", Doubt, "safe_discount fault advice"),
    Kind("reading", Reading, "rowless is_start_assumed left_out notes"),
    Kind("state-set", StateSet, "states flags", check=_is_sound_set),
    Kind("model", MDP, MODEL, check=is_sound_model),
    Kind("enumerated-model", EnumeratedMDP, f"{MODEL} tail_cut", check=is_sound_model),
    Kind(
        "simulator",
        Simulator,
        "reset step actions discount observe score step_limit parameters bounds recommended exact "
        "name terms compiled",
    ),
    Kind("state-values", StateValues, "pairs array as_costs", check=_is_sound_table),
    Kind("action-values", ActionValues, "pairs array as_costs", check=_is_sound_table),
    Kind("fixed-policy", FixedPolicy, "pairs array", check=is_sound_policy),
    Kind("random-policy", RandomPolicy, "pairs array", check=_is_sound_table),
    Kind("plan", Plan, "pairs choices", check=_is_sound_plan),
    Kind("random-plan", RandomPlan, "pairs choices", check=_is_sound_random_plan),
]
