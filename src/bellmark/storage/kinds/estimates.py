"""Models that were counted from logs and simulators."""

import numpy as np

from bellmark.estimation.intervals import SampleStatistics
from bellmark.estimation.model import Estimate
from bellmark.estimation.simulators import Check, SampledEstimate
from bellmark.storage.kind import Kind, is_array
from bellmark.storage.kinds.models import MODEL, is_sound_model


def _is_sound(model: Estimate) -> bool:
    (counts, variance, _), pairs = model.evidence, len(model.pairs)
    fits = is_array(counts, np.int64, pairs) and is_array(variance, np.float64, pairs)
    return fits and is_sound_model(model)


KINDS = [
    Kind("sample-statistics", SampleStatistics, "counts reward_variance reward_range"),
    Kind("estimate", Estimate, f"{MODEL} evidence", check=_is_sound),
    Kind("model-check", Check, "predicted measured agrees rollouts"),
    Kind(
        "sampled-estimate", SampledEstimate, f"{MODEL} evidence policy check rows", check=_is_sound
    ),
]
