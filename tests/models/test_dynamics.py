import dataclasses
import math
from typing import NamedTuple

import numpy as np
import pytest

import bellmark as bm
from bellmark.base import jit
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
