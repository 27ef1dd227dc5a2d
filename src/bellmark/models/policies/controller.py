"""How a policy on observations reaches kernels, and how Python asks it.

A controller is a record with the method ``act(observation) -> int``. A policy object offers its
own as the attribute `compiled`; a plain function of the observation is wrapped in one here.
"""

import random
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any, NamedTuple, Protocol

import numpy as np

from bellmark.base.errors import CompileError, ModelError
from bellmark.compile import jit
from bellmark.compile.internals import types
from bellmark.compile.snapshot import snapshot
from bellmark.compile.user_code import Function, result_type
from bellmark.models.dynamics import Observation
from bellmark.models.labels import Label, Labels, unwrapped
from bellmark.models.policies.policy import ObservingPolicy
from bellmark.models.policies.tabular import FixedPolicy
from bellmark.models.transitions import SUM_TOLERANCE
from bellmark.models.values import ByState


class Controller(Protocol):
    def act(self, observation: Observation) -> int: ...


@jit.record
class FunctionController(NamedTuple):
    function: Function

    def act(self, observation: Observation) -> int:
        return self.function(observation)


@jit.record
class CheckedController(NamedTuple):
    inner: Controller
    actions: int

    def act(self, observation: Observation) -> int:
        action = self.inner.act(observation)
        if not (0 <= action < self.actions and action == int(action)):
            raise ModelError("the policy chose an action that the problem does not have")
        return np.int64(action)  # type: ignore[return-value]


def controller(
    policy: Any, actions: Labels, example: Observation, labels: bool | None = None
) -> Controller:
    """The policy for a kernel. Raises `CompileError` if only Python can run it."""
    codes = action_codes(policy, actions, labels)
    ask = state_chooser(policy, codes)
    if (own := getattr(policy, "compiled", None)) is not None:
        ask(example)  # A policy made for another problem can say so here, but not in a kernel.
        return CheckedController(own, len(actions))
    if isinstance(policy, Mapping):
        raise CompileError("A mapping cannot be compiled.")
    if isinstance(policy, ObservingPolicy):
        raise CompileError("The policy has no compiled form.")
    function = _compiled(policy, codes, len(actions), example) if jit.ENABLED else ask
    return CheckedController(FunctionController(function), len(actions))


def action_chooser(policy: Any, actions: Labels, labels: bool | None = None) -> Callable[..., int]:
    """The policy for Python: from a simulator's observation to an action's number."""
    return state_chooser(policy, action_codes(policy, actions, labels))


def action_codes(
    policy: Any, actions: Labels, labels: bool | None, *, prefers_labels: bool = True
) -> dict[Label, int]:
    """The action's number for each answer that a policy may give: a name, or the number itself.

    Where a name is another action's number, only one kind counts, and `labels` says which.
    """
    numbers = {number: number for number in range(len(actions))}
    names = {name: number for number, name in enumerate(actions)}
    if isinstance(policy, ObservingPolicy) or hasattr(policy, "compiled"):
        return numbers
    if labels is not None:
        return names if labels else numbers
    if all(numbers.get(name, number) == number for name, number in names.items()):
        return names | numbers
    if prefers_labels:
        return names
    raise ModelError(
        f"the policy's answers could be the actions' names, {actions!r}, or their numbers; "
        "pass labels=True or labels=False"
    )


def state_chooser(
    policy: Any, codes: dict[Label, int], label: Callable[[Any], Label] = unwrapped
) -> Callable[..., int]:
    """Ask a function, or a mapping from the observation's `label`, and look its answer up.

    An answer of ``{action: probability}`` is drawn from the global stream, which play seeds.
    """
    if not (callable(policy) or isinstance(policy, Mapping)):
        raise ModelError(f"a policy must be a function or a mapping, not {policy!r}")
    is_table = not callable(policy) or (
        isinstance(policy, ByState) and not isinstance(policy, ObservingPolicy)
    )
    ask = (lambda observation: _look_up(policy, label(observation))) if is_table else policy

    def choose(observation: Any, *info: Any) -> int:
        action = ask(observation, *info)
        if isinstance(action, dict):
            action = _drawn(action)
        try:
            return codes[action.item() if isinstance(action, np.ndarray) else action]
        except (KeyError, TypeError, ValueError):
            raise ModelError(
                f"for the observation {observation!r} the policy chose an action that the problem "
                f"does not have: {action!r}; the actions are {Labels(list(codes))!r}"
            ) from None

    return choose


def _drawn(chances: dict[Label, float]) -> Label:
    weights = list(chances.values())
    if not (abs(sum(weights) - 1) <= SUM_TOLERANCE and min(weights) >= 0):
        raise ModelError(f"a policy's probabilities must be from 0 up and sum to 1, not {chances}")
    return random.choices(list(chances), weights)[0]


def _compiled(
    policy: Function, codes: dict[Label, int], count: int, example: Observation
) -> Function:
    choose = snapshot(policy)
    result = types.unliteral(result_type(choose, example, role="the policy", remedy=""))
    is_number = isinstance(result, types.Number | types.Boolean)
    if not (is_number or result == types.unicode_type):
        raise CompileError(f"The policy returns {result}, where compiled code needs an action.")
    known = {a: n for a, n in codes.items() if isinstance(a, Real if is_number else str)}
    if is_number and known == {number: number for number in range(count)}:
        return choose
    answers = np.array(list(known), float if is_number else str)
    numbers = np.array(list(known.values()), np.int64)

    def numbered(observation: Observation) -> int:
        answer = choose(observation)
        for at in range(len(numbers)):
            if answers[at] == answer:
                return numbers[at]
        return -1

    return snapshot(numbered)


def _look_up(policy: Mapping[Any, Any], key: Label) -> Any:
    if key not in policy and isinstance(key, tuple) and len(key) == 1:
        key = key[0]
    try:
        return policy[key]
    except KeyError:
        advice = ". If its states are a grid's cells, pass model.on_observations(policy)"
        raise ModelError(
            f"the policy has no action for the observation {key!r}"
            + advice * isinstance(policy, FixedPolicy)
        ) from None
