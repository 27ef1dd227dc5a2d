import threading

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.toy_text import FrozenLakeEnv

import bellmark as bm


def read(name, discount=0.99, **options):
    return bm.MDP.from_gymnasium(gym.make(name, **options), discount=discount)


class Corridor(gym.Env):
    """States -1, 0 and 1. Action 5 walks right, and action 6 stops on the spot."""

    observation_space = gym.spaces.Discrete(3, start=-1)
    action_space = gym.spaces.Discrete(2, start=5)

    def __init__(self):
        self.P = {
            s: {5: [(1.0, min(s + 1, 1), 1.0, s >= 0)], 6: [(1.0, s, 0.5, True)]}
            for s in (-1, 0, 1)
        }

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = -1
        return self.state, {}

    def step(self, action):
        [(_, self.state, reward, terminated)] = self.P[self.state][action]
        return self.state, reward, terminated, False, {}


def test_taxi_keeps_its_states_and_its_limit():
    taxi = read("Taxi-v4")
    assert (len(taxi.states), taxi.pairs.terminal.sum(), taxi.step_limit) == (500, 4, 200)
    assert np.count_nonzero(taxi.start) == 300


def test_holes_and_the_goal_are_terminal():
    lake = read("FrozenLake-v1")
    assert np.flatnonzero(lake.pairs.terminal).tolist() == [5, 7, 11, 12, 15]
    assert read("CliffWalking-v1").step_limit is None


def test_offsets_are_kept_and_a_state_entered_both_ways_gets_an_end():
    corridor = bm.MDP.from_gymnasium(Corridor(), discount=1)
    assert list(corridor.states) == [-1, 0, 1, "terminated"]
    assert corridor.start.tolist() == [1, 0, 0, 0]
    assert [corridor.actions(state) for state in (-1, 1)] == [[5, 6], []]
    assert corridor.outcomes(-1, 5) == [(1, 0, 1)]
    assert corridor.outcomes(0, 6) == [(1, "terminated", 0.5)]


def test_wrappers_that_change_nothing_are_looked_through():
    class Named(gym.Wrapper):
        name = "mine"

    env = Named(gym.wrappers.RecordEpisodeStatistics(gym.make("FrozenLake-v1")))
    assert bm.MDP.from_gymnasium(gym.wrappers.TimeLimit(env, 7), discount=1).step_limit == 7


@pytest.mark.parametrize(
    "wrap",
    [
        lambda env: gym.wrappers.TransformReward(env, lambda reward: 2 * reward),
        lambda env: gym.wrappers.TransformAction(env, lambda a: 3 - a, env.action_space),
        lambda env: gym.wrappers.StickyAction(env, 0.5),
        gym.wrappers.FlattenObservation,
    ],
)
def test_wrappers_that_change_something_are_refused(wrap):
    with pytest.raises(bm.ModelError, match=r"wrapper .*bm\.learn.*bm\.estimate"):
        bm.MDP.from_gymnasium(wrap(gym.make("FrozenLake-v1")), discount=1)


def test_the_fickle_passenger_is_refused():
    with pytest.raises(bm.ModelError, match="fickle"):
        read("Taxi-v4", fickle_passenger=True)


def test_a_step_that_contradicts_the_table_is_refused():
    class Shaped(FrozenLakeEnv):
        def step(self, action):
            state, reward, *rest = super().step(action)
            return state, reward - 0.01, *rest

    with pytest.raises(bm.ModelError, match=r"reward -0\.01.*rules out"):
        bm.MDP.from_gymnasium(Shaped(), discount=1)


def test_blackjack_points_to_the_exact_model():
    with pytest.raises(bm.ModelError, match=r"bm\.problems\.blackjack"):
        read("Blackjack-v1")


def test_the_users_environment_is_left_as_it_was():
    env = gym.make("Taxi-v4")
    state, _ = env.reset(seed=3)
    stream = env.unwrapped.np_random.bit_generator.state
    bm.MDP.from_gymnasium(env, discount=1)
    assert (env.unwrapped.s, env.unwrapped.np_random.bit_generator.state) == (state, stream)


@pytest.mark.parametrize(
    ("outcomes", "fault"),
    [
        ([(1.0, 9, 0, False)], "9 is not among"),
        ([(1.0, 0, 0)], "must list"),
        ([(0.5, 0, 0, False)], "sum to 0.5"),
        ([(0.0, 0, 0, False)], "sum to 0"),
    ],
)
def test_a_faulty_table_is_refused_by_name(outcomes, fault):
    env = Corridor()
    env.P[-1][5] = outcomes
    with pytest.raises(bm.ModelError, match=f"state -1, action 5: .*{fault}"):
        bm.MDP.from_gymnasium(env, discount=1)


def test_an_unstated_random_start_must_be_given():
    class Scattered(Corridor):
        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            self.state = int(self.np_random.integers(-1, 1))
            return self.state, {}

    with pytest.raises(bm.ModelError, match="pass start="):
        bm.MDP.from_gymnasium(Scattered(), discount=1)
    assert bm.MDP.from_gymnasium(Scattered(), discount=1, start=0).start[1] == 1


class Drawn(Corridor, gym.utils.EzPickle):
    """Starts by `chances`, whatever it states."""

    def __init__(self, stated=(1, 0, 0)):
        Corridor.__init__(self)
        gym.utils.EzPickle.__init__(self)
        self.initial_state_distrib = self.chances = stated
        self.lock = threading.Lock()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = int(np.searchsorted(np.cumsum(self.chances), self.np_random.random())) - 1
        return self.state, {}


@pytest.mark.parametrize(
    ("stated", "real", "start"),
    [
        ((0.3, 0.7, 0), (0.3, 0.7, 0), [0.3, 0.7]),
        ((1, 0, 0), (0, 1, 0), [0, 1]),
        ((0.5, 0.5, 0), (1, 0, 0), [1, 0]),
        ((1, 0, 0), (0.998, 0.002, 0), None),
        ((0.5, 0.5, 0), (0.55, 0.45, 0), None),
    ],
)
def test_the_start_is_where_reset_really_leads(stated, real, start):
    env = gym.wrappers.TimeLimit(Drawn(stated), 9)
    env.unwrapped.chances = real
    if start:
        assert bm.MDP.from_gymnasium(env, discount=1).start[:2].tolist() == start
        return
    with pytest.raises(bm.ModelError, match="not as its initial_state_distrib says; pass start="):
        bm.MDP.from_gymnasium(env, discount=1)
    assert "starts at random" in bm.evaluate(env, lambda state: 6).note


@pytest.mark.parametrize(
    ("name", "discount", "horizon", "value"),
    [
        ("Taxi-v4", 0.99, None, 6.327464),
        ("CliffWalking-v1", 0.99, None, -12.247898),
        ("FrozenLake-v1", 1, None, 0.823529),
        ("FrozenLake-v1", 1, 100, 0.744190),
    ],
)
def test_optimal_values(name, discount, horizon, value):
    assert bm.solve(read(name, discount), horizon=horizon).value == pytest.approx(value, abs=1e-6)


def test_every_call_returns_for_a_policy_that_never_ends():
    env, cliff = gym.make("CliffWalking-v1"), read("CliffWalking-v1", 1)
    assert bm.evaluate(cliff, lambda state: 0).value == -np.inf
    assert bm.grade(cliff, lambda state: 0).gap == np.inf
    assert bm.evaluate(env, lambda state: 0, steps=500).cut_off > 0
