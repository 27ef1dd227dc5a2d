"""A simulator in the form that kernels take."""

import copy
import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numba
import numpy as np

from bellmark.base.errors import CompileError, ModelError
from bellmark.compile import jit, packing
from bellmark.compile.borrowing import borrowed
from bellmark.compile.cache import is_ours
from bellmark.compile.internals import types
from bellmark.compile.snapshot import is_unjitted, snapshot
from bellmark.compile.user_code import RUN_UNCOMPILED, Function, check_size, result_type
from bellmark.models.simulator import Simulator

State = Any
Observation = tuple[float, ...]

_TRIAL_STEPS = 50
_tried: set[tuple[Function, ...]] = set()


@jit.record
class Dynamics(NamedTuple):
    """A simulator's functions. Its states have one type and own no memory; treat them as opaque."""

    reset_function: Function
    step_function: Function
    observe_function: Function
    score_function: Function
    parameters: tuple[Any, ...]  # Empty, or the one last argument of `reset` and `step`.

    def reset(self, rng: np.random.Generator) -> State:
        return self.reset_function(rng, *self.parameters)

    def step(
        self, state: State, action: int, rng: np.random.Generator
    ) -> tuple[State, float, bool]:
        return self.step_function(state, np.int64(action), borrowed(rng), *self.parameters)

    def observe(self, state: State) -> Observation:
        return self.observe_function(state)

    def score(self, state: State) -> float:
        """0 if the game has no score."""
        return self.score_function(state)


def dynamics(simulator: Simulator) -> Dynamics:
    """Check a simulator, and compile it unless it asks not to be."""
    if not (simulator.compiled and jit.ENABLED):
        return plain_dynamics(simulator)
    functions = [snapshot(function) for function in _functions(simulator)]
    if all(is_ours(function.py_func) for function in functions):
        return Dynamics(*functions, simulator.arguments)  # type: ignore[call-arg]
    return _packed(simulator, *functions)


def plain_dynamics(simulator: Simulator) -> Dynamics:
    """The same for Python to call, uncompiled. Its states are the user's own."""
    reset, step, observe, score = _functions(simulator)
    size = len(_checked_observation(observe(reset(_probe(), *simulator.arguments))))
    return Dynamics(
        reset,
        lambda state, action, *rest: _checked_outcome(step(state, int(action), *rest)),
        lambda state: _checked_observation(observe(state), size),
        lambda state: _checked_number(score(state), "score must return a number"),
        simulator.arguments,
    )


def _functions(simulator: Simulator) -> tuple[Function, Function, Function, Function]:
    observe, score = simulator.observe or _whole_state, simulator.score or _no_score
    return simulator.reset, simulator.step, observe, score


def _whole_state(state: State) -> State:
    return state


def _no_score(state: State) -> float:
    return 0.0


def _probe() -> np.random.Generator:
    return np.random.default_rng(0)


def _packed(simulator: Simulator, reset: Any, step: Any, observe: Any, score: Any) -> Dynamics:
    """Wrap a user's functions so that kernels see flat tuples, whatever the functions trade in."""
    example = _settled_state(simulator, reset, step)
    for function, role in (observe, "observe"), (score, "score"):
        result_type(function, example, role=f"the simulator's {role}")
    pack, unpack = packing.packer(example, "the state"), packing.unpacker(example)
    state = pack(example)
    # Unpacking may allocate, and the default observation can do without it.
    shown = unpack if simulator.observe else _whole_state
    check_size(seen := observe(shown(state)), "the observation")
    pack_observation = packing.packer(seen, "the observation", float)

    def packed_reset(rng: Any, *parameters: Any) -> State:
        return pack(reset(rng, *parameters))

    def packed_step(state: State, action: int, rng: Any, *parameters: Any) -> Any:
        after, reward, terminated = step(unpack(state), action, rng, *parameters)
        if not math.isfinite(float(reward)):
            raise ModelError("step returned a reward that is NaN or infinite")
        if terminated != 0 and terminated != 1:
            raise ModelError("step returned a `terminated` that is neither True nor False")
        return pack(after), float(reward), bool(terminated)

    def packed_observe(state: State) -> Observation:
        observation = pack_observation(observe(shown(state)))
        for number in observation:
            if math.isnan(number):
                raise ModelError("the simulator gave an observation that holds NaN")
        return observation

    def packed_score(state: State) -> float:
        points = float(score(unpack(state)))
        if not math.isfinite(points):
            raise ModelError("score returned NaN or infinity")
        return points

    rest = _probe(), *simulator.arguments
    packed = Dynamics(
        _compiled(packed_reset, *rest, role="reset"),
        _compiled(packed_step, state, 0, *rest, role="step"),
        _compiled(packed_observe, state, role="observe"),
        _compiled(packed_score, state, role="score") if simulator.score else score,
        simulator.arguments,
    )
    if packed[:4] not in _tried and all(map(is_unjitted, (reset, step, observe, score))):
        _compare(simulator, packed, pack)
        _tried.add(packed[:4])
    return packed


def _compare(simulator: Simulator, packed: Dynamics, pack: Function) -> None:
    """Play a little both ways, since nothing checks Numba's copies of NumPy's functions."""
    results: list[tuple[str, Any, Any]] = []
    # A fault is left for the run to raise, which may never take these actions.
    with suppress(Exception), np.errstate(all="ignore"):
        results.extend(_played_both_ways(simulator, packed, pack))
    for role, expected, got in results:
        numbers = packing.flatten(got), packing.flatten(expected)
        if not np.allclose(*numbers, rtol=1e-6, atol=1e-6, equal_nan=True):
            raise CompileError(
                f"Compiled, the simulator's {role} gives {got} where Python gives {expected}. "
                + RUN_UNCOMPILED
            )


def _played_both_ways(
    simulator: Simulator, packed: Dynamics, pack: Function
) -> Iterator[tuple[str, Any, Any]]:
    """Each step starts from Python's state, so that differences of rounding cannot grow."""
    plain, compiled = (
        each._replace(parameters=copy.deepcopy(simulator.arguments))
        for each in (plain_dynamics(simulator), packed)
    )
    rng, compiled_rng, is_over = _probe(), _probe(), True
    for action in _probe().integers(len(simulator.action_names), size=_TRIAL_STEPS).tolist():
        if is_over:
            state = copy.deepcopy(plain.reset(rng))
            yield "reset", pack(state), compiled.reset(compiled_rng)
        before = pack(state)
        yield "observe", plain.observe(state), compiled.observe(before)
        state, reward, is_over = plain.step(state, action, rng)
        yield "step", (pack(state), reward, is_over), compiled.step(before, action, compiled_rng)


def _compiled(function: Function, *arguments: Any, role: str) -> Function:
    compiled = snapshot(function)
    result_type(compiled, *arguments, role=f"what the simulator's {role} returns")
    return compiled


def _settled_state(simulator: Simulator, reset: Any, step: Any) -> State:
    """An example state whose numbers are wide enough for all that `reset` and `step` return."""
    example, rest = _tried_state(simulator), (_probe(), *simulator.arguments)
    example = packing.widened(example, result_type(reset, *rest, role="the simulator's reset"))
    while True:
        outcome = result_type(step, example, 0, *rest, role="the simulator's step")
        if not isinstance(outcome, types.BaseTuple):
            raise ModelError(f"{_OUTCOME} on every path, but it returns {outcome}")
        wider = packing.widened(example, outcome[0])
        if numba.typeof(wider) == numba.typeof(example):
            return example
        example = wider


def _tried_state(simulator: Simulator) -> State:
    """Take one step in Python, where faults are easiest to explain, and give the first state."""
    plain, rng = plain_dynamics(simulator), _probe()
    first = plain.reset(rng)
    if not packing.is_numeric(first):
        raise ModelError(
            f"a compiled simulator's state must be made of numbers, but reset returned {first!r}. "
            "For other states, pass compiled=False."
        )
    check_size(first, "the state")
    after, _, _ = plain.step(copy.deepcopy(first), 0, rng)
    if not packing.is_numeric(after) or _outline(after) != _outline(first):
        raise ModelError(f"reset returned the state {first!r}, but step one unlike it: {after!r}")
    plain.observe(after)
    plain.score(after)
    return first


def _outline(state: State) -> Any:
    return [_outline(member) for member in state] if np.iterable(state) else None


_OUTCOME = "step must return (next_state, reward, terminated)"


def _checked_outcome(outcome: Any) -> tuple[State, float, bool]:
    if not (isinstance(outcome, tuple) and len(outcome) == 3):
        raise ModelError(f"{_OUTCOME}, not {outcome!r}")
    state, reward, terminated = outcome
    if np.iterable(terminated) or terminated not in (True, False):
        raise ModelError(f"{_OUTCOME}, where terminated is True or False, not {terminated!r}")
    return state, _checked_number(reward, "step's reward must be a finite number"), bool(terminated)


def _checked_number(value: Any, rule: str) -> float:
    if not (packing.is_numeric(value) and not np.iterable(value) and math.isfinite(value)):
        raise ModelError(f"{rule}, not {value!r}")
    return float(value)


def _checked_observation(seen: Any, size: int | None = None) -> Observation:
    if not packing.is_numeric(seen):
        raise ModelError(
            f"an observation must be made of numbers, not {seen!r}; see the simulator's observe="
        )
    observation = tuple(map(float, packing.flatten(seen)))
    if size not in (None, len(observation)):
        raise ModelError(f"the observation changed its size from {size} numbers to {seen!r}")
    if any(map(math.isnan, observation)):
        raise ModelError(f"the simulator gave an observation that holds NaN: {seen!r}")
    return observation
