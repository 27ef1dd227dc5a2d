"""A policy means the same on a problem as on its environment."""

import dataclasses

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces, wrappers

import bellmark as bm


def countdown(actions=lambda left: [a for a in (2, 1, 0) if a <= left] if left else [], start=3):
    """States and actions are numbers, but not their positions. Taking 1 at a time earns 3."""

    def take(left, amount):
        return [(1, max(left - max(amount, 1), 0), {0: -5, 1: 1, 2: 0.5}[amount])]

    return bm.MDP.from_function(take, start=start, actions=actions, discount=1)


MDP = countdown()
BEST = bm.solve(MDP).policy
CELLS = bm.Grid(5, low=0, high=5, features=float)
WRAPPERS = {
    "bare": lambda env: env,
    "limited": lambda env: wrappers.TimeLimit(env, 10),
    "rewards": lambda env: wrappers.TransformReward(env, float),
}
POLICIES = {
    "policy": BEST,
    "plan": bm.solve(MDP, horizon=2).policy,
    "dict": {3: 2, 2: 2, 1: 0},
    "function": lambda left: {3: 2, 2: 2, 1: 0}[left],
    "mixed": {3: {1: 0.5, 2: 0.5}, 2: 1, 1: 1},
    "random": bm.solve(MDP, budgets=bm.Budget(lambda left, amount: amount == 1, 2)).policy,
}


@pytest.mark.parametrize("wrap", WRAPPERS)
@pytest.mark.parametrize("kind", POLICIES)
def test_a_labelled_policy_keeps_its_value_on_the_environment(kind, wrap):
    env, policy = WRAPPERS[wrap](bm.to_gymnasium(MDP)), POLICIES[kind]
    value = bm.evaluate(MDP, policy).value
    low, high = bm.evaluate(env, policy, discount=1, episodes=200).interval
    assert low - 1e-9 <= value <= high + 1e-9
    if wrap != "rewards":
        assert bm.grade(env, policy, discount=1).value == pytest.approx(value)


def test_a_wrapper_may_change_the_observations_but_not_the_actions():
    env = bm.to_gymnasium(MDP)
    assert bm.evaluate(wrappers.FlattenObservation(env), BEST, discount=1, episodes=2).value == 3
    with pytest.raises(bm.ModelError, match="changes the actions"):
        bm.evaluate(wrappers.TransformAction(env, lambda a: 2 - a, env.action_space), BEST)


def test_a_policy_that_could_mean_either_needs_the_keyword():
    env = bm.to_gymnasium(countdown(lambda left: [2, 1, 0] if left else []))
    with pytest.raises(bm.ModelError, match="labels=True or labels=False"):
        bm.evaluate(env, lambda state: 0)
    for effort in {}, {"episodes": 2}:
        as_label, as_number = (
            bm.evaluate(env, lambda state: 0, discount=1, labels=labels, **effort).value
            for labels in (True, False)
        )
        assert (as_label, as_number) == (-15, 1)


def test_an_illegal_label_is_refused_as_on_the_model():
    with pytest.raises(bm.ModelError, match="action 2 in state 1, where the legal"):
        bm.evaluate(bm.to_gymnasium(MDP), lambda left: 2, labels=True, episodes=1)


@pytest.mark.parametrize(
    "make",
    [
        lambda env: bm.learn(env, steps=500, seed=0, discount=1).policy,
        lambda env: bm.learn(env, steps=500, seed=0, discount=1, action_mask=True).policy,
        lambda env: bm.learn(env, representation=CELLS, steps=500, seed=0, discount=1).policy,
        lambda env: bm.solve(env, discount=1).policy,
        lambda env: bm.solve(env, discount=1, horizon=3).policy,
        lambda env: bm.estimate(env, discount=1, steps=500).policy,
        lambda env: bm.solve(bm.estimate(env, discount=1, steps=500)).policy,
    ],
)
def test_a_policy_from_the_environment_is_graded_on_the_model(make, tmp_path):
    def take(left, amount):
        return [(1, left - amount, 1 if amount == 1 + left % 2 else -1)]

    def legal(left):
        return [amount for amount in (2, 1) if amount <= left]

    def made(start):
        return bm.MDP.from_function(take, start=start, actions=legal, discount=1)

    mdp, reordered = made(4), made({1: 0, 2: 0, 4: 1})
    make(env := bm.to_gymnasium(mdp)).save(path := tmp_path / "policy")
    policy, best = bm.load(path, representation=CELLS), bm.solve(mdp).value
    for problem in mdp, reordered:
        assert bm.grade(problem, policy).value == best == 1
    for problem in env, bm.to_gymnasium(reordered):
        assert bm.evaluate(problem, policy, discount=1).value == best
        assert bm.evaluate(problem, policy, discount=1, episodes=2).value == best


def test_a_run_is_saved_even_if_the_models_labels_cannot_be(tmp_path):
    mdp = bm.MDP.from_function(lambda s, a: [(1, s, a)], start=frozenset(), actions=[1], discount=0)
    bm.learn(bm.to_gymnasium(mdp), steps=5, seed=0).save(tmp_path / "run")
    assert bm.load(tmp_path / "run").policy[0] == 0


def pay_the_number(state, action, rng):
    return state, float(action), True


def simulator(actions, compiled=True):
    made = bm.Simulator(lambda rng: 0.0, pay_the_number, actions=actions, discount=1)
    return dataclasses.replace(made, compiled=compiled)


@pytest.mark.uncompiled
@pytest.mark.parametrize("compiled", [True, False])
def test_a_simulators_numeric_names_are_names(compiled):
    def chosen(actions, **keywords):
        return bm.evaluate(simulator(actions, compiled), lambda s: 1, episodes=1, **keywords).value

    assert [chosen([-1, 0, 1]), chosen([-1, 0, 1], labels=False), chosen([10, 20])] == [2, 1, 1]
    assert bm.evaluate(simulator([10, 20], compiled), lambda seen: 20, episodes=1).value == 1


@pytest.mark.uncompiled
def test_a_learned_policy_gives_numbers_whatever_the_names():
    game = simulator([2, 1, 0])
    grid = bm.Grid(1, low=0, high=1)
    policy = bm.learn(game, representation=grid, steps=200, seed=0).policy
    for problem in game, bm.to_gymnasium(game):
        assert bm.evaluate(problem, policy, episodes=1).value == 2
    with pytest.raises(bm.ModelError, match="labels=True or labels=False"):
        bm.evaluate(bm.to_gymnasium(game), lambda seen: 0)


def test_names_and_random_choices_play_an_exported_simulator():
    env = bm.to_gymnasium(simulator(["off", "on"]))
    results = [bm.evaluate(env, lambda seen: {"off": 0.75, "on": 0.25}) for _ in range(2)]
    assert results[0].interval == results[1].interval
    assert results[0].interval.low < 0.25 < results[0].interval.high


class Echo(gym.Env):
    action_space = spaces.Discrete(2)
    observation_space = spaces.Dict([("y", spaces.MultiBinary((1, 1))), ("x", spaces.Discrete(2))])

    def reset(self, *, seed=None, options=None):
        self.seen = self.observation_space.sample()
        return self.seen, {}

    def step(self, action):
        return self.seen, float(action == self.seen["x"]), True, False, {}


def test_a_dict_observation_has_its_spaces_order_everywhere(tmp_path):
    learned = bm.learn(Echo(), steps=200, seed=0).policy
    learned.save(path := tmp_path / "policy.csv")
    solved = bm.solve(bm.estimate(Echo(), discount=0.9, steps=300)).policy
    written = {((y,), x): x for y in (0, 1) for x in (0, 1)}
    for policy in learned, bm.read_policy(path), solved, written:
        assert bm.evaluate(Echo(), policy, episodes=30).value == 1


@pytest.mark.parametrize("limit", [17, 22])
def test_a_dict_of_blackjacks_observations_is_graded_by_its_model(limit, tmp_path):
    policy = {seen: int(seen[0] < limit) for seen in np.ndindex(32, 11, 2)}
    bm.problems.blackjack().save(path := tmp_path / "blackjack")
    expected = bm.evaluate(bm.problems.blackjack(), lambda state: int(state[0] < limit)).value
    assert bm.evaluate(bm.load(path), policy).value == expected


def test_a_function_that_samples_the_action_space_gives_numbers():
    def actions(state):
        return [a for a in (2, 1, 0) if a or state % 2]

    mdp = bm.MDP.from_function(
        lambda s, a: [(1, (s + 1) % 50, a)], start=7, actions=actions, discount=1
    )
    env = bm.to_gymnasium(mdp)
    env.action_space.seed(0)
    played = bm.evaluate(env, lambda s: env.action_space.sample(), episodes=50, step_limit=2)
    assert played.return_interval.low < 1 + 5 / 3 < played.return_interval.high


def test_one_answer_that_is_also_a_label_is_not_taken_for_it():
    with pytest.raises(bm.ModelError, match="labels=True or labels=False"):
        bm.evaluate(bm.to_gymnasium(bm.problems.egg_drop(floors=4)), lambda position: 1)


@pytest.mark.parametrize("kind", ["policy", "dict", "function"])
def test_a_prediction_follows_a_labelled_policy_on_the_environment(kind):
    run = bm.learn(bm.to_gymnasium(MDP), bm.TDPrediction(POLICIES[kind]), episodes=1, seed=0)
    assert run.returns["return"].item() == bm.evaluate(MDP, POLICIES[kind]).value


@pytest.mark.compiled
def test_a_table_of_numbers_may_hold_illegal_actions(tmp_path):
    env = bm.to_gymnasium(bm.problems.inventory())
    run = bm.learn(env, bm.QLearning(), steps=1000, seed=0)
    run.policy.save(path := tmp_path / "policy.csv")
    assert bm.evaluate(env, bm.read_policy(path)).value == run.grade.value
