"""How a policy on observations reaches kernels, and how Python asks it.

A controller is a record with the method ``act(observation) -> int``. A policy object offers its
own as the attribute `compiled`; a plain function of the observation is wrapped in one here.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np
from numba.core import types

from bellmark.base import jit
from bellmark.base.errors import CompileError, ModelError
from bellmark.base.snapshot import snapshot
from bellmark.base.user_code import Function, result_type
from bellmark.models.dynamics import Observation
from bellmark.models.labels import Label, Labels, unwrapped
from bellmark.models.policy import Policy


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


def controller(policy: Any, actions: Labels, example: Observation) -> Controller:
    """The policy for a kernel. Raises `CompileError` if only Python can run it."""
    ask = action_chooser(policy, actions)
    if (own := getattr(policy, "compiled", None)) is not None:
        ask(example)  # A policy made for another problem can say so here, but not in a kernel.
        return CheckedController(own, len(actions))
    if isinstance(policy, Mapping):
        raise CompileError("A mapping cannot be compiled.")
    function = _compiled(policy, actions, example) if jit.ENABLED else ask
    return CheckedController(FunctionController(function), len(actions))


def action_chooser(policy: Any, actions: Labels, first: int = 0) -> Callable[[Any], int]:
    """The policy for Python: from an observation to an action's number, counted from `first`.

    The policy is a function or a mapping. It gives a number, or a name that is not a number.
    """
    if not (callable(policy) or isinstance(policy, Mapping)):
        raise ModelError(f"a policy must be a function or a mapping, not {policy!r}")
    is_table = type(policy) is Policy or not callable(policy)
    ask = (lambda observation: _look_up(policy, observation)) if is_table else policy
    numbers = {number: number for number in range(first, first + len(actions))}
    known = {name: first + position for position, name in enumerate(actions)} | numbers

    def choose(observation: Any) -> int:
        action = ask(observation)
        try:
            return known[action.item() if isinstance(action, np.ndarray) else action]
        except (KeyError, TypeError, ValueError):
            raise ModelError(
                f"for the observation {observation!r} the policy chose an action that the problem "
                f"does not have: {action!r}; the actions are {actions!r}"
            ) from None

    return choose


def _compiled(policy: Function, actions: Labels, example: Observation) -> Function:
    choose, names = snapshot(policy), np.array([str(name) for name in actions])
    result = types.unliteral(result_type(choose, example, role="the policy", remedy=""))
    if isinstance(result, types.Number | types.Boolean):
        return choose
    if result != types.unicode_type:
        raise CompileError(f"The policy returns {result}, where compiled code needs an action.")

    def numbered(observation: Observation) -> int:
        name = choose(observation)
        for number in range(len(names)):
            if names[number] == name:
                return number
        return -1

    return snapshot(numbered)


def _look_up(policy: Mapping[Any, Any], observation: Any) -> Any:
    key = _hashable(observation)
    if key not in policy and isinstance(key, tuple) and len(key) == 1:
        key = key[0]
    try:
        return policy[key]
    except KeyError:
        advice = ". If its states are a grid's cells, pass model.on_observations(policy)"
        raise ModelError(
            f"the policy has no action for the observation {key!r}"
            + advice * isinstance(policy, Policy)
        ) from None


def _hashable(observation: Any) -> Label:
    """A dict counts as its values, in the order of their keys."""
    if isinstance(observation, Mapping):
        observation = [observation[key] for key in sorted(observation)]
    if isinstance(observation, tuple | list):
        return tuple(map(_hashable, observation))
    return unwrapped(observation)
