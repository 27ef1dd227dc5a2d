import numpy as np
import pytest

import bellmark as bm
from bellmark.compile.streams import new_stream
from bellmark.models.alias import alias_slots


@np.errstate(over="ignore")
def test_the_stream_is_numpys_sfc64():
    stream = new_stream(np.random.SeedSequence(7))
    assert [stream.bits() for _ in range(50)] == np.random.SFC64(7).random_raw(50).tolist()


def test_alias_slots_give_each_outcome_its_probability():
    rng = np.random.default_rng(0)
    rows = [
        rng.dirichlet(np.full(size, rng.choice([0.05, 1, 100])))
        for size in rng.integers(1, 30, 200)
    ]
    rows += [np.full(3, 1 / 3), np.array([0, 1.0, 0]), np.array([1e-7, 1 - 1e-7])]
    sizes, probability = list(map(len, rows)), np.concatenate(rows)
    first, outcomes = (
        np.cumsum([0, *sizes]).astype(np.uint32),
        np.arange(len(probability), dtype=np.uint32),
    )
    slots = alias_slots(first, probability, outcomes, probability)
    keep, share = np.minimum(slots.keep / 2**32, 1), 1 / np.repeat(sizes, sizes)
    implied = keep * share + np.bincount(slots.alias_state, (1 - keep) * share, len(keep))
    np.testing.assert_allclose(implied, probability, atol=1e-9, rtol=0)
    assert not implied[probability == 0].any()


@pytest.mark.compiled
@pytest.mark.parametrize("idle_actions", [0, 10_000], ids=["even rows", "ragged rows"])
def test_one_successor_keeps_both_its_rewards(idle_actions):
    def outcomes(state, action):
        return [(0.25, "end", 8), (0.75, "end", -1)] if action == 0 else [(1, "end", 0)]

    mdp = bm.MDP.from_function(
        outcomes, start=0, actions=lambda s: range(1 + idle_actions) if s == 0 else [], discount=1
    )
    learner = bm.QLearning(step_size=0, exploration=bm.Greedy(), initial_value=lambda s, a: a == 0)
    returns = bm.learn(mdp, learner, episodes=3000, seed=0).returns["return"]
    assert set(returns) == {8, -1}
    assert (returns == 8).mean() == pytest.approx(0.25, abs=0.025)
