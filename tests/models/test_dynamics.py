import dataclasses
import math
from typing import NamedTuple

import numpy as np
import pytest

import bellmark as bm
from bellmark.compile import jit
from bellmark.models.dynamics import dynamics, plain_dynamics


@jit.lean_kernel
def advance(world, state, rng, steps):
    total = 0.0
    for count in range(steps):
        state, reward, terminated = world.step(state, count % 2, rng)
        total += reward + world.observe(state)[0] + world.score(state)
        if terminated:
            state = world.reset(rng)
    return state, total


def plain_total(simulator, steps):
    world, rng = plain_dynamics(simulator), np.random.default_rng(1)
    return getattr(advance, "py_func", advance)(world, world.reset(rng), rng, steps)[1]


def simulator(reset=lambda rng: 0, step=lambda state, action, rng: (state, 0, False), **more):
    return bm.Simulator(reset, step, actions=2, discount=0.9, **more)


class Cart(NamedTuple):
    wheels: np.ndarray
    age: int


def roll(cart, action, rng, pace):
    cart.wheels[action, 0] += pace * rng.random()
    return Cart(cart.wheels, cart.age + 1), cart.age, cart.age > 5


SIMULATORS = {
    "ints that become floats": simulator(
        lambda rng: (0, 0), lambda s, a, rng: ((s[1], s[0] + rng.random()), a, s[0] > 3)
    ),
    "a flag": simulator(lambda rng: (0, False), lambda s, a, rng: ((s[0] + 1, not s[1]), s[1], 0)),
    "a list": simulator(lambda rng: [0, 0], lambda s, a, rng: ([s[0] + 0.5, 1.0], 1, s[0] > 3)),
    "an array in a named tuple": simulator(
        lambda rng, pace: Cart(np.zeros((2, 2)), 0), roll, parameters=2.0, score=lambda c: c.age
    ),
    "cart pole": bm.problems.cart_pole(),
    "mountain car": bm.problems.mountain_car(),
    "monkey": bm.problems.swingy_monkey(),
}


@pytest.mark.parametrize("name", SIMULATORS)
def test_a_kernel_in_chunks_plays_as_python_does(name):
    world, rng = dynamics(SIMULATORS[name]), np.random.default_rng(1)
    state, first = advance(world, world.reset(rng), rng, 100)
    compilations = len(getattr(advance, "signatures", ()))
    _, second = advance(dynamics(SIMULATORS[name]), state, rng, 100)
    assert len(getattr(advance, "signatures", ())) == compilations
    assert first + second == pytest.approx(plain_total(SIMULATORS[name], 200))


def broken(state, action, rng):
    if state > 2:
        raise KeyError(f"lost at {state}")
    return state + 1, 0.0, False


@pytest.mark.parametrize("compiled", [True, False])
@pytest.mark.parametrize(
    ("faulty", "error", "message"),
    [
        (simulator(step=lambda s, a, rng: (s, 1.0)), bm.ModelError, "must return"),
        (simulator(step=lambda s, a, rng: (s, "1", False)), bm.ModelError, "reward"),
        (simulator(step=lambda s, a, rng: (s, False, -1.5)), bm.ModelError, "True or False"),
        (simulator(step=lambda s, a, rng: ((s, s), 0, False)), bm.ModelError, "unlike|size"),
        (simulator(reset=lambda rng: "start"), bm.ModelError, "made of numbers"),
        (
            simulator(step=lambda s, a, rng: (math.nan if s > 2 else s + 1, 0, False)),
            bm.ModelError,
            "NaN",
        ),
        (simulator(step=broken), KeyError, "lost at 3"),
    ],
)
def test_faults_are_explained(faulty, error, message, compiled):
    def play():
        if not compiled:
            return plain_total(dataclasses.replace(faulty, compiled=False), 10)
        world, rng = dynamics(faulty), np.random.default_rng(0)
        return advance(world, world.reset(rng), rng, 10)

    with pytest.raises(error, match=message):
        play()


def test_a_function_with_the_wrong_arguments_is_refused():
    with pytest.raises(bm.ModelError, match=r"step\(state, action, rng\)"):
        simulator(step=lambda state, action: (state, 0, False))


@pytest.mark.compiled
@pytest.mark.parametrize(
    ("reset", "advice"),
    [
        (lambda rng: rng.integers(5), "both bounds"),
        (lambda rng: rng.choice([1, 2]), "options"),
        (lambda rng: np.random.randint(5), "draw from `rng`"),
    ],
)
def test_common_slips_get_advice(reset, advice):
    with pytest.raises(bm.ModelError, match=advice):
        dynamics(simulator(reset))


def rewards_both_ways(reset, step):
    simulators = (
        bm.Simulator(reset, step, actions=1, discount=1, step_limit=10, compiled=compiled)
        for compiled in (False, True)
    )
    return [bm.evaluate(each, lambda seen: 0, episodes=3, seed=0).value for each in simulators]


def test_a_negative_power_is_a_fraction():
    assert rewards_both_ways(lambda rng: 0, lambda k, a, rng: (k + 1, 2**-k, k == 3)) == [1.875] * 2


@pytest.mark.parametrize("narrow", [np.float32, np.int8])
def test_a_narrow_first_state_does_not_narrow_the_later_ones(narrow):
    growth = np.array([1000.1 if narrow is np.float32 else 1000])

    def step(state, action, rng):
        return growth.copy(), float(state[0]), False

    plain, compiled = rewards_both_ways(lambda rng: np.zeros(1, narrow), step)
    assert plain == compiled == pytest.approx(9 * growth[0], rel=1e-12)


@pytest.mark.compiled
def test_an_overflow_deep_in_an_episode_is_refused():
    doubling = bm.Simulator(
        lambda rng: 1, lambda size, a, rng: (2 * size, 1.0, False), actions=1, discount=0.9
    )
    with pytest.raises(bm.ModelError, match=r"test_dynamics.py, line \d+.*64 bits.*compiled=False"):
        bm.evaluate(doubling, lambda seen: 0, episodes=1, step_limit=100)


@pytest.mark.compiled
def test_a_difference_that_no_check_foresees_is_found_by_a_trial():
    def step(stock, action, rng):  # In Python `stock` is NumPy's, whose flags add up to True.
        return rng.integers(1, 5), (stock > 0) + (stock < 9), False

    with pytest.raises(bm.ModelError, match=r"step gives .* where Python gives .*compiled=False"):
        rewards_both_ways(lambda rng: 1, step)
