from collections import defaultdict

import numpy as np
import pytest

from bellmark.counting.counts import count_steps, new_counts
from bellmark.counting.empirical import EmpiricalModel

STATES, OWNER = 7, np.repeat(np.arange(6, dtype=np.uint32), 3)


def step_by_step(owner, states, *steps):
    counts = new_counts(owner, states, room=len(owner) * states)
    for pair, next_state, reward in zip(*steps, strict=True):
        counts.add(np.uint32(pair), next_state, reward)
    return counts


@pytest.mark.parametrize("count", [count_steps, step_by_step])
@pytest.mark.parametrize("offset", [0, 1e10])
def test_counts_give_the_frequencies_means_and_variances_of_the_steps(count, offset):
    rng = np.random.default_rng(0)
    pair, next_state = rng.integers(1, 17, 500), rng.integers(STATES, size=500, dtype=np.uint32)
    noise, seen = rng.normal(size=500), defaultdict(lambda: defaultdict(list))
    for at in range(500):
        seen[pair[at]][next_state[at]].append(noise[at])

    model = EmpiricalModel.of(count(OWNER, STATES, pair, next_state, offset + noise), 0.9)
    assert model.pairs.tolist() == sorted(seen)
    for row, outcomes in enumerate(map(seen.get, model.pairs)):
        listed, times = slice(*model.first[row : row + 2]), sum(map(len, outcomes.values()))
        assert model.next_state[listed].tolist() == list(outcomes)
        assert model.probability[listed].tolist() == [len(r) / times for r in outcomes.values()]
        means = [np.mean(rewards) for rewards in outcomes.values()]
        assert model.reward[listed] - offset == pytest.approx(means, abs=1e-4)
        variance = sum(len(rewards) * np.var(rewards) for rewards in outcomes.values()) / times
        assert model.reward_variance[row] == pytest.approx(variance, abs=1e-4)
