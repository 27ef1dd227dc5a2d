import math

import numpy as np
import pytest

import bellmark as bm
from bellmark.studies.statistics import compare, estimate


def test_averages_by_hand():
    samples = np.array([0, 1, 2, 3, 4, 6, 8, 1000.0])
    centres = [estimate(samples, how).centre for how in ("mean", "iqm", "median")]
    assert centres == [128, 3.75, 3.5]
    assert estimate(samples[:1]) == (0, None, None)
    assert str(estimate(samples[:0])) == "none"


def test_intervals_cover_the_mean_even_with_few_seeds():
    draws = np.random.default_rng(0).normal(size=(300, 8))
    covered = [low < 0 < high for _, low, high in map(estimate, draws)]
    assert 0.91 < np.mean(covered) < 0.99


def test_an_infinite_gap_spoils_the_mean_but_not_the_middle():
    samples = np.array([*range(19), math.inf])
    mean = estimate(samples)
    assert (mean.centre, mean.high) == (math.inf, math.inf)
    assert mean.low < 9
    assert estimate(samples, "iqm").high < 19


def test_pairing_finds_a_small_steady_lead():
    luck = np.random.default_rng(0).normal(0, 100, 10)
    samples = {"a": luck, "b": luck + np.linspace(1, 2, 10)}
    result = compare(samples, "gap", lower_is_better=True, confidence=0.95)
    assert (result.winner, result.wins, result.losses) == ("a", 10, 0)
    assert result.difference == pytest.approx(-1.5)
    assert result.p_value == pytest.approx(2 / 2**10)
    assert repr(result).startswith("'a' is better")
    assert compare(samples, "value", lower_is_better=False, confidence=0.95).winner == "b"


def test_two_infinite_gaps_tie():
    samples = {"a": np.array([math.inf, 1, 2]), "b": np.array([math.inf, 2, 1])}
    result = compare(samples, "gap", lower_is_better=True, confidence=0.95)
    assert (result.winner, result.ties, result.difference) == (None, 1, 0)


@pytest.fixture(scope="module")
def study():
    learners = {
        "stuck": bm.QLearning(step_size=0.5, exploration=bm.Greedy(), initial_value=-1e6),
        "keen": bm.QLearning(step_size=0.2, exploration=bm.EpsilonGreedy(0.5)),
    }
    return bm.sweep(bm.problems.egg_drop(floors=5), learners, seeds=10, steps=2000, checkpoints=8)


def test_a_study_ranks_and_compares(study):
    gaps = study.table.filter(variant="stuck")["gap"]
    assert study.summary()["variant"].to_list() == ["keen", "stuck"]
    assert study.summary("value")["variant"].to_list() == ["keen", "stuck"]
    assert study.summary()["gap"][1] == pytest.approx(gaps.mean())
    assert study.compare().winner == study.compare("stuck").winner == "keen"
    bands = study.bands(statistic="median").filter(variant="stuck")
    assert bands["steps"].to_list() == list(range(250, 2001, 250))
    assert bands["gap"][-1] == gaps.median()


def test_steps_to_a_gap_count_only_runs_that_stay_within_it(study):
    for row in study.steps_to(0.1).iter_rows(named=True):
        settled = []
        for seed in study.seeds:
            curve, steps = study.curves.filter(variant=row["variant"], seed=seed), math.inf
            for step, gap in curve.select("steps", "gap").rows():
                steps = min(steps, step) if gap <= 0.1 else math.inf
            settled.append(steps)
        assert (row["steps"], row["reached"]) == (np.median(settled), np.isfinite(settled).mean())


@pytest.mark.parametrize(
    "ask",
    [
        lambda study: study.summary("gaps"),
        lambda study: study.summary(statistic="mode"),
        lambda study: study.summary(confidence=95),
        lambda study: study.compare("keen", "keen"),
        lambda study: study.run("nobody"),
    ],
)
def test_bad_questions_are_refused(study, ask):
    with pytest.raises(bm.SettingError):
        ask(study)
