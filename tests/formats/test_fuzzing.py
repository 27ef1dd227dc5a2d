import pytest

import bellmark as bm
from benchmarks import fuzzing


@pytest.mark.compiled
def test_a_mutated_file_gives_a_sound_result_or_a_model_error(tmp_path):
    learners = bm.Planner(), bm.Sarsa(trace_decay=0.8), bm.Grid(3, **fuzzing.GRID)
    for name, *subject in fuzzing.subjects(learners):
        counts, faults = fuzzing.fuzz(tmp_path / name, *subject, seeds=range(25))
        assert faults == {}, name
        assert counts["refused"], name
