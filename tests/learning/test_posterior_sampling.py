"""Posterior sampling."""

import numpy as np
import pytest

import bellmark as bm
from bellmark.counting.empirical import EmpiricalModel
from bellmark.learning.learners.posterior_sampling import _drawn
from benchmarks.agents import deep_sea, river_swim


def learned(mdp, steps, seed=0):
    return bm.learn(mdp, bm.PosteriorSampling(), steps=steps, seed=seed, checkpoints=1)


@pytest.mark.compiled
def test_its_regret_on_river_swim_is_small():
    runs = [learned(river_swim(), 10_000, seed) for seed in range(5)]
    assert np.mean([run.regret for run in runs]) < 100
    assert all(run.grade.gap < 1e-9 for run in runs)


@pytest.mark.compiled
def test_it_dives_a_deep_sea_in_far_fewer_episodes_than_chance_would():
    run = learned(deep_sea(15), 15 * 400)  # Chance takes 2**15.
    assert run.grade.gap < 1e-9
    assert run.returns["return"][-100:].mean() > 0.8


@pytest.mark.compiled
@pytest.mark.parametrize("discount", [0.9, 1])
def test_the_rewards_unit_and_offset_change_no_step(discount):
    plain = learned(river_swim(discount=discount), 500)
    assert set(plain.policy.values()) == {"right"}
    for unit, offset in (1e-6, 0), (0.37, 1e4), (1, -5):
        assert learned(river_swim(6, discount, unit, offset), 500).visits == plain.visits


def test_draws_follow_the_dirichlet_posterior():
    """Of 4,000 like pairs, each went one way 6 times in 8, and has a weight of 2 on the unseen."""
    n = 4000
    outcomes = np.arange(n + 1) * 2, np.tile([0, 1], n), np.tile([0.75, 0.25], n), np.zeros(2 * n)
    model = EmpiricalModel(
        np.arange(n), np.zeros(n), np.full(n, 8.0), np.full(n, 2.0), *outcomes, 2, 1
    )
    drawn, prior = _drawn(model, np.full(n, 2.0), np.random.default_rng(0))
    chance = drawn.probability[::2] * 8 / (8 + prior)
    assert (chance.mean(), chance.var()) == pytest.approx((0.6, 0.24 / 11), rel=0.06)
    assert drawn.reward.std() == pytest.approx(0.5, rel=0.05)


@pytest.mark.uncompiled
def test_it_is_saved_and_resumed(tmp_path):
    eggs = bm.problems.egg_drop(floors=3)
    learned(eggs, 10).save(tmp_path / "run.bellmark")
    longer = bm.load(tmp_path / "run.bellmark").resume(steps=30, checkpoints=1)
    assert longer.q == learned(eggs, 40).q
