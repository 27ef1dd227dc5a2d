import numpy as np
import polars as pl
import pytest

import bellmark as bm
from benchmarks import estimating as logs

NAMES = ["state", "action", "reward", "next_state", "done", "truncated"]


def estimate(*rows, discount=0.9, **options):
    columns = dict(zip(NAMES, zip(*rows, strict=True), strict=False))
    return bm.estimate(columns, discount=discount, **options)


def test_frequencies_and_mean_rewards_are_counted(tmp_path):
    (path := tmp_path / "log.csv").write_text(
        "s,a,r,sp\n10,1,1,302020\n302020,2,5,10\n10,1,3,302020\n10,1,0,10\n10,2,-1,10\n"
    )
    model = bm.estimate(path, discount=0.9)
    assert model.outcomes(10, 1) == [(1 / 3, 10, 0), (2 / 3, 302020, 2)]
    assert (model.actions(302020), model.counts[10]) == ([2], {1: 3, 2: 1})
    coverage = model.coverage
    assert (coverage.steps, coverage.tried_pairs, coverage.rare_pairs) == (5, 3, 3)
    assert "3 of 4 (75.0%)" in repr(model)
    assert bm.estimate(pl.read_csv(path), discount=0.9).to_frame().equals(model.to_frame())


def test_an_untried_action_is_not_taken_for_a_free_one():
    best = bm.solve(estimate(("a", "pay", -1, "b"), ("b", "wait", -1, "a")))
    assert dict(best.policy) == {"a": "pay", "b": "wait"}
    assert best.value == pytest.approx(-10)


def test_an_unseen_state_is_no_free_exit():
    rows = ("a", "stay", -1, "a"), ("a", "leave", -2, "void")
    best = bm.solve(model := estimate(*rows))
    assert (best.policy["a"], best.policy["void"]) == ("stay", None)
    assert (best.value, best.values["void"]) == pytest.approx((-10, -20))
    assert model.coverage.unseen_states == ("void",)
    assert bm.solve(estimate(*rows, terminal=["void"])).value == pytest.approx(-2)
    assert bm.solve(estimate(*rows, unseen_value=10)).value == pytest.approx(7)


def test_without_a_discount_an_unseen_state_costs_a_whole_bad_episode():
    rows = (0, "on", -1, 1, 0, 0), (1, "on", -1, 2, 1, 0), (0, "off", -1, 9, 1, 1)
    best = bm.solve(estimate(*rows, discount=1, start=0))
    assert (best.policy[0], best.value, best.values[9]) == ("on", -2, -3)


def test_a_restart_or_a_truncation_ends_nothing_but_a_termination_does():
    assert bm.solve(estimate((0, 0, 1, 0, True, True))).value == pytest.approx(10)
    assert bm.solve(estimate((0, 0, 1, 0, True, False))).value == 1
    assert bm.solve(estimate((0, 0, 1, None, "yes", ""), (1, 0, 0, 0, "no", ""))).values[1] == 0.9
    assert bm.solve(estimate((0, 0, 1, 1), (0, 0, 1, 1), (1, 0, 1, 0))).value == pytest.approx(10)


def test_a_state_entered_both_ways_plays_on_only_without_the_flag():
    model = estimate((0, 0, 0, 1, 1), (0, 0, 0, 1, 0), (1, 0, 4, 2, 1), discount=1)
    assert bm.solve(model).values[0] == 2


def test_an_estimate_is_saved_with_its_evidence(tmp_path):
    model = estimate(("a", "stay", -1, "a"), ("a", "leave", -2, "void"))
    model.save(path := tmp_path / "model.bellmark")
    assert (bm.load(path).coverage, bm.load(path).interval()) == (model.coverage, model.interval())


@pytest.mark.parametrize(
    ("row", "options", "fault"),
    [
        ((0, 0, "much", 0), {}, "column 'reward': 'much'"),
        ((0, 0, 1, 0, "maybe"), {}, "column 'done': 'maybe'"),
        ((0, 0, 1, None, False), {}, "column 'next_state': the cell is empty"),
        ((0, 0, 1, 0), {"terminal": [7]}, "terminal 7 is not in the log"),
        ((0, 0, 1, 0), {"terminal": 0}, "every step"),
        ((0, 0, 1, 0), {"steps": 7}, "steps= does not apply to a log"),
    ],
)
def test_faults_are_refused_by_name(row, options, fault):
    with pytest.raises(ValueError, match=fault):
        estimate(row, **options)


@pytest.mark.compiled
@pytest.mark.parametrize(
    ("build", "tries", "noise"),
    [
        (logs.random_model, 200, 0.5),
        (lambda rng: logs.random_model(rng, reward_scale=0), 200, 1),
        (logs.hidden_risks, 10, 0),
    ],
    ids=["random", "ties", "hidden risks"],
)
def test_intervals_cover_the_true_value_of_a_policy_chosen_on_the_same_data(build, tries, noise):
    rng, misses, optimism = np.random.default_rng(0), 0, 0
    for _ in range(20):
        mdp = build(rng)
        interval, truth = logs.trial(mdp, tries * len(mdp.pairs), rng, noise=noise)
        misses += not interval.low <= truth <= interval.high
        optimism += interval.value - truth
    assert misses <= 1
    assert optimism > 0


@pytest.mark.compiled
def test_an_interval_narrows_with_data_and_widens_with_doubt():
    rng = np.random.default_rng(0)
    mdp = logs.random_model(rng, states=5, actions=2)
    few, many = (bm.estimate(logs.draw_log(mdp, n, rng), discount=0.9) for n in (1_000, 100_000))

    def width(model, **options):
        interval = model.interval(**options)
        return interval.high - interval.low

    assert width(many) < min(width(few) / 8, 0.02 * many.interval().value)
    assert width(many, confidence=0.5) < width(many) < width(many, reward_range=(-50, 50))
    assert many.interval(lambda state: 0).value == bm.evaluate(many, lambda state: 0).value
    assert "95% interval" in str(many.interval())


def test_an_offset_in_the_rewards_moves_the_interval_and_keeps_its_width():
    noise = np.random.default_rng(0).normal(size=1000)
    log = {"state": [0] * 1000, "action": [0] * 1000, "next_state": [0] * 1000}
    plain, moved = (
        bm.estimate({**log, "reward": offset + noise}, discount=0).interval() for offset in (0, 1e9)
    )
    assert [end - 1e9 for end in moved] == pytest.approx(list(plain), abs=1e-4)


def test_an_avoided_disaster_lowers_only_the_low_end():
    """The log cannot rule out that the safe action also meets it, once in ten thousand tries."""
    log = {"state": [0] * 2000, "action": ["safe", "rash"] * 1000, "next_state": [0] * 2000}
    mild, grave = (
        bm.estimate({**log, "reward": [1, 2, 1, penalty] * 500}, discount=0).interval()
        for penalty in (-10, -1e10)
    )
    assert (grave.value, grave.high) == (mild.value, mild.high)
    assert grave.low < 1 - 1e10 / 10_000
