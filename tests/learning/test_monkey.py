"""The learner of Athiwaratkun's 2014 write-up, assembled from general parts."""

import numpy as np
import pytest

from benchmarks.games import PUBLISHED, write_up_scores


@pytest.mark.compiled
@pytest.mark.parametrize("variant", PUBLISHED, ids=str)
def test_the_write_ups_scores(variant):
    scores = write_up_scores(*variant, games=1000, seeds=40)
    for games, (mean, error) in zip((100, 1000), PUBLISHED[variant], strict=False):
        means = scores[:, :games].mean(axis=1)
        noise = np.hypot(error, means.std() / np.sqrt(len(means)))
        assert means.mean() == pytest.approx(mean, abs=3 * noise + 0.05)
