import gymnasium
import numpy as np
import pytest

import bellmark as bm
from bellmark.models.dynamics import dynamics


@pytest.mark.parametrize(
    ("problem", "name", "policy"),
    [
        (bm.problems.cart_pole, "CartPole-v1", lambda seen, rng: rng.integers(2)),
        (bm.problems.cart_pole, "CartPole-v1", lambda seen, rng: int(seen[2] + seen[3] > 0)),
        (bm.problems.mountain_car, "MountainCar-v0", lambda seen, rng: rng.integers(3)),
        (bm.problems.mountain_car, "MountainCar-v0", lambda seen, rng: 2 * int(seen[1] >= 0)),
    ],
)
def test_every_step_follows_gymnasium(problem, name, policy):
    env, world = gymnasium.make(name), dynamics(problem())
    assert problem().step_limit == env.spec.max_episode_steps
    for seed in range(8):
        env.reset(seed=seed)
        rng = np.random.default_rng(seed)
        np.testing.assert_allclose(world.reset(rng), env.unwrapped.state, rtol=0, atol=1e-16)
        terminated = truncated = False
        while not (terminated or truncated):
            state = tuple(map(float, env.unwrapped.state))
            action = int(policy(state, rng))
            _, reward, terminated, truncated, _ = env.step(action)
            after, *outcome = world.step(state, action, rng)
            assert after == pytest.approx(tuple(env.unwrapped.state), rel=0, abs=2e-15)
            assert outcome == [reward, terminated]
