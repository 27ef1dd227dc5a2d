"""The default learner for vectors: its parts against closed forms, and the whole on small cases."""

import gymnasium as gym
import numpy as np
import pytest

import bellmark as bm
from bellmark.compile.streams import new_stream
from bellmark.learning.world_model import coach, dense, practice
from bellmark.learning.world_model.critic import Iteration, Method, new_critic
from bellmark.learning.world_model.dynamics import fit_dynamics
from bellmark.learning.world_model.replay import _reservoir
from bellmark.learning.world_model.scaling import new_scaling
from bellmark.learning.world_model.steps import Steps
from bellmark.learning.world_model.world import needed_memory

f32, RNG = np.float32, np.random.default_rng
POLE = bm.problems.cart_pole(step_limit=200)


def steps_of(states, next_states, rewards=0, ending=0):
    count = len(states)
    rewards, ending = (np.full(count, column, f32) for column in (rewards, ending))
    moves = f32(states), np.zeros(count, int), f32(next_states)
    return Steps(*moves, np.ones((count, 1), bool), ending, rewards, rewards)


def test_the_gradient_is_that_of_the_loss():
    rng, network = RNG(0), dense.new_dense([2, 3, 4], RNG(0))
    network.weights[:], network.moments[:] = rng.normal(0, 0.5, len(network.weights)), 0
    examples = dense.Examples(*(rng.random((64, width), f32) for width in (2, 4, 4)))

    def loss(weights):
        first, last = weights[:9].reshape(3, 3), weights[9:].reshape(4, 6)
        units = np.maximum(examples.inputs @ first[:-1] + first[-1], 0) @ last[:-1] + last[-1]
        outputs, targets = units[:, :4] / 4 + units[:, [4, 4, 5, 5]], examples.targets
        entropy = np.logaddexp(0, outputs) - targets * outputs
        return (examples.shares * np.c_[(outputs - targets)[:, :2] ** 2 / 2, entropy[:, 2:]]).sum()

    nudges = 1e-6 * np.eye(len(weights := network.weights.astype(float)))
    slopes = [(loss(weights + nudge) - loss(weights - nudge)) / 2e-6 for nudge in nudges]
    dense.fit(network, examples, np.zeros(1), dense.Loss())
    assert network.moments[0] / (1 - dense.MEAN_DECAY) == pytest.approx(slopes, abs=1e-3)


def test_trees_find_a_jump_and_keep_the_noise():
    states, noise = RNG(0).integers(20, size=(200, 1)).astype(f32), RNG(1).choice([-1, 3], 200)
    change = np.where(states[:, 0] < 15, 0.5 * states[:, 0], -10)
    model = fit_dynamics(states, np.zeros(200, int), f32(np.c_[change, noise]), 1)
    predicted = model.predict(f32([[3], [14], [15]]), np.zeros(3, int))
    assert predicted[:, 0] == pytest.approx([1.5, 7, -10], abs=0.01)
    assert np.ptp(model.errors[:, 1]) == pytest.approx(4, abs=1.5)


@pytest.mark.parametrize("momentum", [0, 0.95])
def test_memory_is_used_only_where_it_helps(momentum):
    speeds = [0.0]
    for push in RNG(0).normal(size=130):
        speeds.append(momentum * speeds[-1] + push)
    places = np.lib.stride_tricks.sliding_window_view(np.cumsum(speeds), 4)[:, ::-1]
    real = steps_of(places[:, 1:].copy(), places[:, :3].copy())
    assert needed_memory(real, 1, RNG(0))[0] == (momentum > 0)


def test_targets_follow_a_worked_example():
    """The networks give 0, so each value is 2 and each risk a half."""
    critic, scaling = new_critic(1, 1, RNG(0)), new_scaling(1, 1)
    critic.level[:] = 2, 1
    steps = steps_of([[0], [1], [5]], [[1], [2], [6]], rewards=[1, -3, 4], ending=[0, 1, 1])
    values, risks = Iteration(critic, scaling, 0.9, Method(0.5, 1, dense.Loss()))._targets(steps)
    assert values == pytest.approx([1 + 0.9 * (0.5 * 2 + 0.5 * -3), -3, 4])
    assert risks == pytest.approx([0.45, 1, 0], abs=1e-6)


def test_units_do_not_matter_and_rescaling_keeps_what_was_learned():
    seen = RNG(0).normal(size=(64, 4)) @ RNG(1).normal(size=(4, 4))
    odd = seen * np.tile([-1e-6, 1e7], 2) + np.tile([5, 1e9], 2)
    scalings = [new_scaling(2, 2).refitted(each, np.ones(1), 1) for each in (seen, odd)]
    inputs = [s.inputs(s.standardised(each)) for s, each in zip(scalings, (seen, odd), strict=True)]
    assert inputs[1] == pytest.approx(inputs[0] * [-1, 1, -1, 1], abs=1e-4)

    scaling, network = scalings[0], dense.new_dense([4, 3, 2], RNG(0))
    network.layers()[-1][:] = 1
    before = dense.predict(network, inputs[0])
    scaling.become(scaling.refitted(1.3 * seen + 0.2, np.ones(1), 1), [network], seen)
    after = dense.predict(network, scaling.inputs(scaling.standardised(seen)))
    assert after == pytest.approx(before, abs=0.05)


def test_a_feature_that_changes_steadily_stays_in_scale():
    clock = RNG(0).integers(50, size=(64, 1)) - np.arange(2.0)
    scaling = new_scaling(1, 2).refitted(clock, np.ones(1), 1)
    assert abs(scaling.inputs(scaling.standardised(clock))).max() < 5


def test_the_reservoir_is_an_even_sample_in_runs():
    reservoir, stream = _reservoir(400, 1, 1, run=2), new_stream(np.random.SeedSequence(0))
    with np.errstate(over="ignore"):
        for step in range(4000):
            reservoir.offer(np.zeros(1), 0, step, False, np.ones(1, bool), stream)
    assert reservoir.rewards.mean() == pytest.approx(2000, abs=250)
    assert (np.diff(reservoir.rewards)[::2] == 1).all()


@pytest.mark.compiled
def test_it_balances_the_pole_and_resumes_bit_for_bit(tmp_path):
    learner = bm.WorldModel(effort=0.3)
    bm.learn(POLE, learner, steps=1111, seed=0).save(tmp_path / "run")
    resumed = bm.load(tmp_path / "run").resume(steps=889)
    whole = bm.learn(POLE, learner, steps=2000, seed=0, checkpoints=7)
    assert resumed.returns.equals(whole.returns)
    assert np.array_equal(resumed.policy.q((0, 0, 0.1, 0)), whole.policy.q((0, 0, 0.1, 0)))
    assert bm.evaluate(POLE, whole.policy, episodes=20).mean_return > 180
    assert whole.insight.accuracy.min() > 0.9
    place, _, angle, spin = whole.insight.importance
    assert angle + spin > 2 * place


@pytest.mark.compiled
def test_the_realist_practises_within_episodes_and_resumes_bit_for_bit(tmp_path, monkeypatch):
    monkeypatch.setattr(coach.Coach, "_leader", coach.REALIST)
    monkeypatch.setattr(coach, "SHORTEST_TURN", 20)
    monkeypatch.setattr(coach, "REAL_STEPS_A_SWEEP", 2)
    practise, ages = coach.Coach._practise, []

    def noting_the_age(self, player, sweeps):
        ages.append(self.agent.clock.steps - self.agent.clock.episode_began)
        practise(self, player, sweeps)

    monkeypatch.setattr(coach.Coach, "_practise", noting_the_age)
    learner = bm.WorldModel(effort=0.1)
    bm.learn(POLE, learner, steps=377, seed=0).save(tmp_path / "run")
    resumed = bm.load(tmp_path / "run").resume(steps=223)
    whole = bm.learn(POLE, learner, steps=600, seed=0)
    assert resumed.returns.equals(whole.returns)
    assert np.array_equal(resumed.policy.q((0, 0, 0.1, 0)), whole.policy.q((0, 0, 0.1, 0)))
    assert max(ages) > 0
    assert not whole.insight.from_model


class Drift(gym.Env):
    """Its speed is hidden, one action is never legal, and its last observation is not valid."""

    observation_space, action_space = gym.spaces.Box(-np.inf, np.inf, (1,)), gym.spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.speed = 0.0, self.np_random.choice([-1.0, 1.0])
        return np.zeros(1, f32), {"action_mask": [1, 0, 1]}

    def step(self, action):
        assert action != 1
        self.place += self.speed
        ended = abs(self.place) > 9
        return (
            f32([np.nan if ended else self.place]),
            action,
            ended,
            False,
            {"action_mask": [1, 0, 1]},
        )


@pytest.mark.uncompiled
def test_the_whole_learner_on_an_environment(tmp_path, monkeypatch):
    for name, value in {"SWEEP": 64, "TRIES": 2, "LONGEST_TRY": 2}.items():
        monkeypatch.setattr(practice, name, value)
    monkeypatch.setattr(coach, "needed_memory", lambda *_: (1, np.ones(2)))
    run = bm.learn(Drift(), bm.WorldModel(effort=0.02), episodes=15, seed=0, action_mask=True)
    run.save(tmp_path / "run")
    loaded = bm.load(tmp_path / "run", Drift())
    assert (loaded.policy.memory, loaded.insight.memory, loaded.resume(steps=5).steps) == (
        1,
        1,
        155,
    )
    assert "in the model" in repr(loaded.insight)

    policy, first = loaded.policy, loaded.policy.q([3])
    policy([-3])
    assert not np.array_equal(policy.q([3]), first)
    policy.reset()
    assert np.array_equal(policy.q([3]), first)
    bm.evaluate(Drift(), policy, episodes=1)  # It resets the environment once more at the end.
    assert np.array_equal(policy.q([3]), first)


def test_what_it_cannot_take_is_refused():
    with pytest.raises(bm.SettingError, match="vectors of numbers"):
        bm.learn(bm.problems.forest(), bm.WorldModel(), steps=1)
    with pytest.raises(bm.SettingError, match="not Tiles"):
        bm.learn(POLE, bm.WorldModel(), representation=bm.Tiles(), steps=1)
    with pytest.raises(bm.SettingError, match="effort"):
        bm.WorldModel(effort=0)
