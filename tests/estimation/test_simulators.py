import gymnasium as gym
import pytest

import bellmark as bm

POLE = {"low": [-2.4, -3, -0.21, -3.5], "high": [2.4, 3, 0.21, 3.5]}


@pytest.mark.compiled
def test_a_gridded_model_balances_the_real_cart_pole(tmp_path):
    grid = bm.Grid(counts=(6, 6, 12, 12), **POLE)
    model = bm.estimate(bm.problems.cart_pole(), discount=0.99, grid=grid, steps=1_000_000)
    assert model.check.agrees
    policy = model.on_observations(bm.solve(model, method="value-iteration").policy)
    assert bm.evaluate(gym.make("CartPole-v1"), policy, episodes=20).mean_return >= 475

    model.save(path := tmp_path / "pole.bellmark")
    again = bm.evaluate(bm.problems.cart_pole(), bm.load(path).policy, episodes=20)
    assert again.value == bm.evaluate(bm.problems.cart_pole(), model.policy, episodes=20).value


class PaidToAlternate(gym.Wrapper):
    """Without the last action in its state, a model expects too much of repeating either."""

    last = None

    def step(self, action):
        observation, _, *rest = self.env.step(action)
        reward, self.last = float(action != self.last), action
        return observation, reward, *rest


@pytest.mark.uncompiled
def test_a_grid_too_coarse_to_tell_states_apart_is_reported():
    env = PaidToAlternate(gym.make("CartPole-v1"))
    grid = bm.Grid(counts=1, **POLE)
    with (
        pytest.warns(UserWarning, match="but in the simulator it earned"),
        pytest.warns(UserWarning, match=r"every observation fell in \(0, 0, 0, 0\)"),
    ):
        model = bm.estimate(env, discount=0.99, grid=grid, steps=1_300)
    assert "DISAGREES" in repr(model)
    assert model.on_observations({(0, 0, 0, 0): 1})([1, 0, 0, 0]) == 1


def test_a_wrapped_environment_is_estimated_in_its_own_states():
    def make():
        lake = gym.make("FrozenLake-v1", is_slippery=False)
        return gym.wrappers.TransformReward(lake, lambda reward: 10 * reward - 1)

    model = bm.estimate(make(), discount=0.9, steps=5_000, seed=1)
    assert model.outcomes(14, 2) == [(1, "terminated", 9)]
    assert bm.solve(model).value == pytest.approx(model.check.measured)
    assert model.check.measured == pytest.approx(10 * 0.9**5 - (1 - 0.9**6) / 0.1)
    again = bm.estimate(make(), discount=0.9, steps=5_000, seed=1)
    assert again.to_frame().equals(model.to_frame())


def test_what_does_not_apply_is_refused():
    with pytest.raises(bm.SettingError, match=r"grid=bm\.Grid"):
        bm.estimate(gym.make("CartPole-v1"), discount=0.99)
    with pytest.raises(bm.SettingError, match="start= does not apply"):
        bm.estimate(bm.problems.cart_pole(), discount=0.99, start=0)
    with pytest.raises(bm.ModelError, match="a model already"):
        bm.estimate(bm.problems.forest(), discount=0.99)
