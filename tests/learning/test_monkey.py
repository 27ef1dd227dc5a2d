"""The learner of Athiwaratkun's 2014 write-up, assembled from general parts."""

import numpy as np
import pytest

from benchmarks.games import PUBLISHED, write_up_scores


@pytest.mark.compiled
def test_the_write_ups_scores():
    scores = write_up_scores(decaying=True, masked=True, games=1000, seeds=40)
    for games in 100, 1000:
        means = scores[:, :games].mean(axis=1)
        noise = np.sqrt(2) * means.std() / np.sqrt(len(means))  # Both figures have as much.
        assert means.mean() == pytest.approx(PUBLISHED[games], abs=3 * noise)
