import itertools

import gymnasium as gym
import numpy as np
import pytest

import bellmark as bm
from bellmark import problems


def values(mdp, *states):
    best = bm.solve(mdp)
    return [best.values[state] for state in states]


@pytest.mark.parametrize(
    ("build", "states", "expected", "within"),
    [
        (problems.jump_gridworld, [(0, c) for c in range(5)], [22, 24.4, 22, 19.4, 17.5], 0.05),
        (problems.gambler, [25, 50, 75], [0.16, 0.4, 0.64], 1e-8),
        (problems.windy_gridworld, [(3, 0)], [-15], 1e-8),
        (problems.cliff_walk, [(3, 0)], [-13], 1e-8),
        (problems.dyna_maze, [(2, 0)], [0.95**13], 1e-8),
        (problems.maximisation_bias, ["A", "B"], [0, -0.1], 1e-8),
        (problems.forest, [0, 1, 2], [26.244, 29.484, 33.484], 1e-6),
        (problems.river_swim, [0], [56687.648917], 1e-4),
        (problems.random_walk, [1, 2, 3, 4, 5], np.arange(1, 6) / 6, 1e-8),
        (lambda: problems.random_walk(19, left_reward=-1), [1, 10], [-0.9, 0], 1e-8),
    ],
)
def test_published_values(build, states, expected, within):
    assert values(build(), *states) == pytest.approx(expected, abs=within)


@pytest.mark.compiled
def test_car_rental():
    assert values(problems.car_rental(), (0, 0), (20, 20)) == pytest.approx(
        [421.414, 636.99], abs=5e-4
    )


@pytest.mark.compiled
def test_the_inventorys_average_cost():
    best = bm.solve(problems.inventory(), criterion="average")
    assert best.value == pytest.approx(-4.3953, abs=5e-5)


def test_a_days_trade():
    shop = problems.inventory(demand=0, capacity=8, largest_order=5)
    assert shop.outcomes((5, 5), 2) == [(1, (8, 2), -5)]


def test_the_gambles_are_as_noisy_as_a_standard_normal():
    chance, _, reward = zip(*problems.maximisation_bias().outcomes("B", 0), strict=True)
    assert np.dot(chance, (np.array(reward) + 0.1) ** 2) == pytest.approx(1)


def test_blackjack_example_5_4():
    sticking_on_20 = bm.evaluate(problems.blackjack(), lambda state: int(state[0] < 20))
    assert sticking_on_20.values[13, 2, 1] == pytest.approx(-0.277, abs=5e-4)


@pytest.mark.compiled
@pytest.mark.parametrize(("natural", "sab"), list(itertools.product([False, True], repeat=2)))
def test_blackjack_allows_all_that_gymnasium_does(natural, sab):
    mdp = problems.blackjack(natural, sab)
    env = gym.make("Blackjack-v1", natural=natural, sab=sab).unwrapped
    env.reset(seed=0)
    surprise = variance = 0
    for _ in range(3_000):
        state, is_over = env.reset()[0], False
        state = (21, state[1], 2) if state[0] == 21 and (natural or sab) else state
        assert mdp.start[mdp.states.index(state)] > 0
        while not is_over:
            action = int(state[0] < 17)
            after, reward, is_over, *_ = env.step(action)
            chances, successors, rewards = zip(*mdp.outcomes(state, action), strict=True)
            state = "over" if is_over else after
            assert (state, reward) in zip(successors, rewards, strict=True)
            surprise += reward - (mean := np.dot(chances, rewards))
            variance += np.dot(chances, np.square(rewards)) - mean**2
    assert abs(surprise) < 3 * variance**0.5


def test_a_map_has_walls_holes_cliffs_and_cells_of_its_own():
    world = problems.gridworld("S$G/C#H", slip=0.2, rewards={"$": 3, "G": 10}, discount=0.9)
    assert world.outcomes((0, 0), "right") == [
        (0.8, (0, 1), 3),
        (0.1, (0, 0), -100),
        (0.1, (0, 0), -1),
    ]
    assert world.outcomes((0, 1), "right")[0] == (0.8, (0, 2), 10)
    assert (world.actions((0, 2)), (1, 1) in world.states) == ([], False)


def test_a_map_can_be_frozen_lake():
    rows = ["SFFF", "FHFH", "FFFH", "HFFG"]
    lake = problems.gridworld(rows, slip=2 / 3, step_reward=0, rewards={"G": 1, "H": 0})
    assert bm.solve(lake).value == pytest.approx(14 / 17)


@pytest.mark.parametrize(
    ("layout", "fault"),
    [
        ("S.?", "row 0 .* has '\\?'"),
        ("S./.", "row 1"),
        ("..G", "needs a start"),
        (3, "rows of text"),
    ],
)
def test_a_faulty_map_is_refused(layout, fault):
    with pytest.raises(bm.SettingError, match=fault):
        problems.gridworld(layout)


@pytest.mark.parametrize("size", [{"floors": 10_000}, {"floors": 1_000, "absolute": True}])
def test_an_egg_drop_beyond_the_limit_is_refused_at_once(size):
    with pytest.raises(bm.SettingError, match="the limit is 25,000,000"):
        problems.egg_drop(**size)
