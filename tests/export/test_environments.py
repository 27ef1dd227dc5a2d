import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

import bellmark as bm
import bellmark.export


# CartPole's velocities are unbounded, here as in Gymnasium.
@pytest.mark.filterwarnings("ignore:.*Box observation space m..imum value is")
@pytest.mark.compiled
@pytest.mark.parametrize("name", bm.problems.__all__)
def test_every_built_in_problem_passes_the_checker(name):
    check_env(bm.to_gymnasium(getattr(bm.problems, name)()))


def test_built_in_problems_are_registered():
    env = gymnasium.make("bellmark/EggDrop-v0", floors=7)
    assert env.reset()[1]["state"] == (2, 7)
    env = gymnasium.make("bellmark.export:bellmark/SwingyMonkey-v0", rules=2018)
    observation, info = env.reset(seed=0)
    assert (observation[2], info) == (257, {"score": 0})


def test_labels_masks_and_illegal_actions():
    env = bm.to_gymnasium(bm.problems.egg_drop(floors=3, eggs=2))
    for seed in range(20):
        env.reset(seed=seed)
        position, _, _, _, info = env.step(env.actions.index(2))
        assert info["state"] == env.states[position] in [(1, 2), (2, 1)]
        legal = [env.actions[action] for action in np.flatnonzero(info["action_mask"])]
        assert legal == env.problem.actions(info["state"])
        after = env.step(env.actions.index(3))[-1]["state"]
        assert after in [state for _, state, _ in env.problem.outcomes(info["state"], 1)]
    with pytest.raises(bm.ModelError, match="from 0 to 2"):
        env.step(3)


def test_an_exported_model_keeps_its_value_as_a_table_and_in_play():
    mdp = bm.problems.egg_drop(floors=10, random_start=True)
    env, best = bm.to_gymnasium(mdp), bm.solve(mdp)
    assert bm.solve(env, discount=1).value == pytest.approx(best.value)

    def policy(position):
        return env.actions.index(best.policy[env.states[position]])

    low, high = bm.evaluate(env, policy, episodes=2000, discount=1).interval
    assert low < best.value < high


def test_episodes_are_truncated_at_the_step_limit():
    env = bm.to_gymnasium(bm.problems.mountain_car(step_limit=3))
    env.reset(seed=0)
    assert [env.step(1)[2:4] for _ in range(3)] == [(False, False), (False, False), (False, True)]


def length(env):
    """How long a car that never pushes is let run, up to 500 steps."""
    env.reset(seed=0)
    return next((n for n in range(1, 500) if env.step(1)[3]), None)


@pytest.mark.parametrize(
    ("keywords", "limit"),
    [
        ({}, 200),
        ({"max_episode_steps": 300}, 300),
        ({"max_episode_steps": -1}, None),
        ({"step_limit": 300}, 300),
        ({"step_limit": None}, None),
        ({"step_limit": 300, "max_episode_steps": 5}, 5),
    ],
)
def test_either_keyword_sets_a_registered_problems_limit(keywords, limit):
    env = gymnasium.make("bellmark/MountainCar-v0", **keywords)
    assert length(env) == length(env.spec.make()) == env.spec.max_episode_steps == limit


def test_a_spec_makes_the_problem_again_with_any_limit():
    spec = bm.to_gymnasium(bm.problems.mountain_car(step_limit=3)).spec
    assert [length(spec.make()), length(gymnasium.make(spec, max_episode_steps=9))] == [3, 9]


def test_the_state_is_rendered_as_text_only():
    env = gymnasium.make("bellmark/EggDrop-v0", floors=7, render_mode="ansi_list")
    env.reset()
    assert env.render() == ["(2, 7)"]
    with pytest.raises(TypeError, match="render_mode"), pytest.warns(UserWarning, match="render"):
        gymnasium.make("bellmark/EggDrop-v0", render_mode="rgb_array")


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_vector_environments_keep_labels_of_any_type(mode):
    labels = [0, 0.5, "worn", (1, 2), 2**70, True]
    mdp = bm.MDP.from_function(
        lambda state, action: [(1 / 6, label, 1) for label in labels],
        start=0,
        actions=lambda state: [] if state == "worn" else ["run"],
        discount=0.9,
    )
    envs = gymnasium.make_vec(bm.to_gymnasium(mdp).spec, 3, mode)
    envs.reset(seed=0)
    steps = [envs.step([0, 0, 0]) for _ in range(30)]
    envs.close()
    for positions, *_, info in steps:
        assert list(info["state"]) == [mdp.states[at] for at in positions]


@pytest.mark.parametrize("name", ["EggDrop", "Blackjack", "CartPole", "SwingyMonkey"])
def test_a_pickled_environment_plays_on_alike(name):
    made = gymnasium.make(f"bellmark/{name}-v0")
    for env in made, bm.to_gymnasium(made.unwrapped.problem):
        env.reset(seed=0)
        twin = pickle.loads(pickle.dumps(env))
        assert data_equivalence(twin.step(1), env.step(1))
    envs = gymnasium.make_vec(f"bellmark/{name}-v0", 2)
    assert len(envs.reset(seed=0)[0]) == len(envs.step([1, 1])[1]) == 2
