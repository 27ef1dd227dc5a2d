"""Read a policy, in any form that users write one, as a table over a model's pairs."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from bellmark.base.arrays import Counts, Flags, Floats, copy_floats
from bellmark.base.errors import ModelError
from bellmark.models.gymnasium.numbering import in_terms_of
from bellmark.models.labels import Label
from bellmark.models.pairs import Pairs
from bellmark.models.policies.plan import AnyPlan
from bellmark.models.policies.tabular import NO_PAIR, FixedPolicy, RandomPolicy, TabularPolicy
from bellmark.models.transitions import SUM_TOLERANCE

if TYPE_CHECKING:
    from bellmark.models.mdp import MDP

PolicyLike = Callable[..., Any] | Mapping[Any, Any] | Sequence[Any] | ArrayLike


def horizon_of(policy: PolicyLike, horizon: int | None = None) -> int | None:
    """A plan is judged over its own horizon, unless another is given."""
    return policy.horizon if horizon is None and isinstance(policy, AnyPlan) else horizon


def read_steps(mdp: "MDP", policy: Any, horizon: int | None) -> list[TabularPolicy]:
    """Read one policy for all steps or, with a horizon, perhaps one for each."""
    steps: Sequence[Any]
    if isinstance(policy, AnyPlan):
        steps = policy.choices
    elif horizon and isinstance(policy, list | tuple) and _are_policies(policy):
        steps = policy
    else:
        return [_completed(mdp, tabulate(mdp.pairs, policy))]
    if horizon is None or len(steps) < horizon:
        raise ModelError(f"the policy covers {len(steps):,} steps, but the horizon is {horizon}")
    read: dict[int, TabularPolicy] = {}  # Long runs of steps share one policy.
    for step, each in enumerate(steps := list(steps[:horizon])):
        if id(each) not in read:
            table = tabulate(mdp.pairs, policy.at(step) if isinstance(policy, AnyPlan) else each)
            read[id(each)] = _completed(mdp, table)
    return [read[id(each)] for each in steps]


def _completed(mdp: "MDP", policy: TabularPolicy) -> TabularPolicy:
    """Where a policy is silent and the choice cannot matter, it takes the first action."""
    pairs, is_fixed = mdp.pairs, isinstance(policy, FixedPolicy)
    silent = policy.array == NO_PAIR if is_fixed else pairs.by_state(policy.array) == 0
    if not (silent := silent & ~pairs.terminal).any():
        return policy
    own = np.flatnonzero(silent[pairs.state])
    first, reward = pairs.first[pairs.state[own]], mdp.transitions.reward
    moves = mdp.transitions.matrix(len(pairs.states))
    differs = (abs(moves[own] - moves[first]).sum(axis=1) > 0) | (reward[own] != reward[first])
    silent[pairs.state[own[differs]]] = False
    if not silent.any():
        return policy
    array, taken = policy.array.copy(), pairs.first[:-1][silent]
    array[silent if is_fixed else taken] = taken if is_fixed else 1
    return (FixedPolicy if is_fixed else RandomPolicy)(pairs, array)


def _by_label(frame: Any) -> dict[Label, Any]:
    """A pandas series of actions, or a frame of probabilities with a column for each action."""
    if frame.index.has_duplicates:
        twice = frame.index[frame.index.duplicated()][0]
        raise ModelError(f"the policy's index holds {twice!r} twice; it must hold the states")
    if frame.ndim == 1:
        return dict(frame.dropna().items())
    if {"state", "action"} & {str(name).lower() for name in frame.columns}:
        raise ModelError("a table with a column of states or actions is read by read_policy")
    return {state: dict(row.dropna().items()) for state, row in frame.iterrows()}


def _are_policies(items: Sequence[Any]) -> bool:
    return all(isinstance(item, Mapping) or callable(item) for item in items)


def tabulate(pairs: Pairs, policy: Any) -> TabularPolicy:
    """Read any form of policy. States that it is silent about get no pair, unless they have one."""
    policy = in_terms_of(pairs, _by_label(policy) if hasattr(policy, "iloc") else policy)
    if isinstance(policy, TabularPolicy) and policy.pairs is pairs:
        return policy
    if isinstance(policy, TabularPolicy) and _fits(pairs, policy):
        return (FixedPolicy if isinstance(policy, FixedPolicy) else RandomPolicy)(
            pairs, policy.array
        )
    if isinstance(policy, Mapping):
        return _from_choices(pairs, _mapped(pairs, policy))
    if callable(policy):
        return _from_choices(pairs, ((at, policy(state)) for at, state in pairs.acting()))
    if hasattr(policy, "toarray"):
        policy = policy.toarray()
    if isinstance(policy, str) or not (isinstance(policy, Sequence) or np.ndim(policy)):
        raise ModelError(
            "a policy is a dict or a function of the state, a list of actions, or a "
            f"states-by-actions matrix, not {type(policy).__name__}"
            + "; pass its .policy"
            * hasattr(policy, "policy")
        )
    rows = policy if isinstance(policy, Sequence) else np.asarray(policy)
    if len(rows) != len(pairs.states):
        count = len(pairs.states)
        raise ModelError(f"the policy has {len(rows):,} rows, but there are {count:,} states")
    if any(isinstance(row, list | np.ndarray) for row in rows[:1]):
        return _from_matrix(pairs, rows)
    return _from_choices(pairs, enumerate(rows.tolist() if isinstance(rows, np.ndarray) else rows))


def _fits(pairs: Pairs, policy: TabularPolicy) -> bool:
    """Whether its array will do as it is, as for a model that was built again."""
    return not hasattr(policy, "__missing__") and pairs.is_like(policy.pairs)


def _mapped(pairs: Pairs, policy: Mapping[Label, Any]) -> Iterator[tuple[int, Any]]:
    if hasattr(policy, "__missing__"):  # A defaultdict knows more than it lists.
        yield from ((at, policy[state]) for at, state in pairs.acting())
        return
    for at, (state, choice) in zip(
        pairs.states.find_all(policy).tolist(), policy.items(), strict=True
    ):
        if at >= 0:
            yield at, choice
        elif not isinstance(policy, TabularPolicy):  # Another model may well have more states.
            known = f"states look like {pairs.states!r}"
            raise ModelError(f"the policy names {state!r}, which is not a state; {known}")


def _from_choices(pairs: Pairs, choices: Any) -> TabularPolicy:
    """Read each state's position with its action, or with its ``{action: probability}``."""
    states, actions, chances, mixed = [], [], [], []
    for at, choice in choices:
        if not pairs.terminal[at]:
            mixture = choice.items() if isinstance(choice, Mapping) else [(choice, 1.0)]
            if isinstance(choice, Mapping) and any(choice.values()):
                mixed.append(at)
            for action, chance in mixture:
                if chance != 0:
                    states.append(at)
                    actions.append(action)
                    chances.append(chance)
    taken = _find_pairs(pairs, np.array(states, np.int64), actions)
    only = np.where(np.diff(pairs.first) == 1, pairs.first[:-1].astype(np.int64), NO_PAIR)
    if not mixed:
        only[states] = taken
        return FixedPolicy(pairs, only)
    weights = FixedPolicy(pairs, only).chances
    weights[taken] = copy_floats("a policy's probabilities", chances)
    acts = only != NO_PAIR
    acts[states + mixed] = True
    return _normalised(pairs, weights, acts)


def _find_pairs(pairs: Pairs, states: Counts, actions: list[Label]) -> Counts:
    found = pairs.find_all(states, pairs.actions.find_all(actions))
    if (illegal := np.flatnonzero(found == NO_PAIR)).size:
        raise pairs.illegal(int(states[illegal[0]]), actions[illegal[0]])
    return found


def _from_matrix(pairs: Pairs, rows: Any) -> RandomPolicy:
    matrix = copy_floats("a policy's probabilities", rows)
    shape = len(pairs.states), len(pairs.actions)
    if matrix.shape != shape:
        raise ModelError(f"the policy has shape {matrix.shape}, not states by actions, {shape}")
    weights = matrix[pairs.state, pairs.action]
    matrix[pairs.state, pairs.action] = matrix[pairs.terminal] = 0
    for at, action in np.argwhere(np.abs(matrix) > 0)[:1].tolist():
        raise pairs.illegal(at, pairs.actions[action])
    return _normalised(pairs, weights, pairs.by_state(np.abs(weights)) != 0)


def _normalised(pairs: Pairs, weights: Floats, acts: Flags) -> RandomPolicy:
    for pair in np.flatnonzero(~(weights >= 0))[:1].tolist():
        raise ModelError(f"{pairs.describe(pair)}: the policy's probability is {weights[pair]:g}")
    totals = pairs.by_state(weights)
    for at in np.flatnonzero(acts & (np.abs(totals - 1) > SUM_TOLERANCE))[:1].tolist():
        fault = f"the policy's probabilities sum to {totals[at]:.7g}, not 1"
        raise ModelError(f"state {pairs.states[at]!r}: {fault}")
    return RandomPolicy(pairs, weights / np.where(acts, totals, 1)[pairs.state])
