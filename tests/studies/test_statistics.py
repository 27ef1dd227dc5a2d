import math

import numpy as np
import pytest
from scipy import stats

import bellmark as bm
from bellmark.base.interval import Interval
from bellmark.studies.statistics import compare, estimate, in_words


def test_averages_by_hand():
    samples = np.array([0, 1, 2, 3, 4, 6, 8, 1000.0])
    centres = [estimate(samples, how).value for how in ("mean", "iqm", "median")]
    assert centres == [128, 3.75, 3.5]
    assert np.isnan([*estimate(samples[:1])]).all()
    assert in_words(estimate(samples[:1])) == "0"
    assert in_words(estimate(samples[:0])) == "none"


# By shape: how to draw from it, and its mean, interquartile mean and median.
SHAPES = {
    "normal": (lambda rng, size: rng.normal(size=size), 0, 0, 0),
    "exponential": (
        lambda rng, size: rng.exponential(size=size),
        1,
        1 + 1.5 * math.log(4 / 3) - 0.5 * math.log(4),
        math.log(2),
    ),
    "two-valued": (lambda rng, size: np.where(rng.random(size) < 0.3, 7.0, 2.0), 3.5, 2.5, 2),
    "flag": (lambda rng, size: 1.0 * (rng.random(size) < 0.1), 0.1, 0, 0),
}


@pytest.mark.compiled
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("seeds", [2, 3, 5, 10, 30, 200])
def test_intervals_cover_every_statistic_from_two_seeds_up(shape, seeds):
    draw, *truths = SHAPES[shape]
    draws = draw(np.random.default_rng(0), (150, seeds))
    for statistic, truth in zip(("mean", "iqm", "median"), truths, strict=True):
        intervals = [estimate(samples, statistic) for samples in draws]
        covered = sum(low - 1e-9 <= truth <= high + 1e-9 for low, high in intervals)
        assert covered >= stats.binom.ppf(0.001, len(draws), 0.95)


@pytest.mark.parametrize("seeds", [2, 5, 30, 200])
def test_intervals_for_normal_samples_are_not_much_wider_than_students(seeds):
    samples = stats.norm.ppf((np.arange(seeds) + 0.5) / seeds)
    student = stats.ttest_1samp(samples, 0).confidence_interval()
    assert 0.999 < estimate(samples).high / student.high < 1.2


def test_a_share_gets_the_exact_binomial_interval():
    exact = stats.binomtest(3, 10).proportion_ci()
    assert [*estimate(np.repeat([1.0, 0.0], [3, 7]))] == pytest.approx([*exact])


def test_runs_that_agree_do_not_bound_the_mean():
    assert estimate(np.full(10, 4.0)) == Interval(-math.inf, math.inf, 4)
    assert estimate(np.full(10, 4.0), "median") == Interval(4, 4, 4)
    assert in_words(estimate(np.zeros(3), least=0)) == "0 on every seed"


def test_runs_that_all_end_optimal_may_hide_one_as_bad_as_the_last_laggard():
    study = bm.sweep(bm.problems.egg_drop(floors=4), bm.Planner(), seeds=4, steps=300)
    unseen = stats.binomtest(0, 4).proportion_ci().high
    _, laggard = max(
        (steps, gap) for steps, gap in study.curves["steps", "gap"].rows() if gap > 1e-9
    )
    expected = 0, 0, unseen * laggard
    assert study.summary().select("gap", "low", "high").row(0) == pytest.approx(expected)
    assert expected[2] > 0


def against_zero(leads, **more):
    samples = {"a": leads, "b": 0 * leads}
    return compare(samples, "score", lower_is_better=False, confidence=0.95, **more)


def test_no_winner_is_named_against_the_test():
    result = against_zero(np.r_[np.linspace(-1, -0.1, 160), np.linspace(10, 20, 40)])
    assert result.low > 0
    assert result.p_value < 0.05
    assert result.winner is None


def test_the_same_lead_on_every_seed_wins_unless_it_was_picked_from_many():
    assert against_zero(np.ones(8)).winner == "a"
    assert against_zero(np.ones(8), candidates=50).winner is None


def test_an_infinite_gap_spoils_the_mean_but_not_the_middle():
    samples = np.array([*range(19), math.inf])
    mean = estimate(samples)
    assert (mean.value, mean.high) == (math.inf, math.inf)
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


def test_a_measure_of_which_less_is_better_can_say_so():
    measures = {"size": lambda run: run.learner.step_size}
    options = {"grid": {"step_size": [0.9, 0.1, 0.5]}, "seeds": 8, "steps": 20}
    study = bm.sweep(bm.problems.egg_drop(floors=4), bm.QLearning(), measures=measures, **options)
    assert study.summary("size")["step_size"].to_list() == [0.9, 0.5, 0.1]
    assert study.summary("size", minimise=True)["step_size"].to_list() == [0.1, 0.5, 0.9]
    assert study.compare(metric="size").winner == "step_size=0.9"
    least = study.compare(metric="size", minimise=True)
    assert (least.winner, least.second, least.wins) == ("step_size=0.1", "step_size=0.5", 8)
