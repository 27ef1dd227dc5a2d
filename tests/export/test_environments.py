import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import bellmark as bm
import bellmark.export


# CartPole's velocities are unbounded, here as in Gymnasium.
@pytest.mark.filterwarnings("ignore:.*Box observation space m..imum value is")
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
