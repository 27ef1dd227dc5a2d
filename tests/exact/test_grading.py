import contextlib
import dataclasses
import math
import random

import pytest

import bellmark as bm
from benchmarks import oracle

ROAD = {
    "a": {"good": ("b", 0), "bad": ("b", -1), "trap": ("trap", 0)},
    "b": {"good": ("end", 5), "bad": ("end", 2), "wait": ("b", 0)},
    "trap": {"loop": ("trap", -1)},
}


def test_the_costliest_states_come_first(model):
    grade = bm.grade(model(ROAD), {"a": "bad", "b": "bad"})
    assert (grade.value, grade.optimal_value, grade.gap) == (1, 5, 4)
    assert grade.costliest() == [("b", "bad", "good", 1, 3), ("a", "bad", "good", 1, 1)]
    assert "loses 3 by action 'bad'" in repr(grade)


def test_an_optimal_policy_has_no_mistakes():
    darts = bm.problems.lawn_darts(target=20)
    best = bm.solve(darts)
    grade = bm.grade(darts, best.policy, optimum=best)
    assert 0 <= grade.gap <= best.error_bound
    assert grade.costliest() == []


def test_waiting_for_ever_loses_what_was_to_be_had(model):
    grade = bm.grade(model(ROAD), {"a": "good", "b": "wait"})
    assert grade.costliest() == [("b", "wait", "good", math.inf, 5)]


def test_a_trap_is_blamed_on_the_step_into_it(model):
    grade = bm.grade(model(ROAD), {"a": "trap", "b": "good"})
    assert grade.gap == math.inf
    assert [(lost.state, lost.loss) for lost in grade.costliest()] == [("a", math.inf)]
    assert bm.grade(model(ROAD, start="trap"), {}).gap == 0


def test_an_optimum_must_be_of_the_same_problem(model):
    road, policy = model(ROAD), {"a": "bad", "b": "bad"}
    best = bm.solve(road, horizon=1)
    assert bm.grade(road, policy, optimum=best).gap == 1
    with pytest.raises(bm.SettingError, match="over 1 step, not"):
        bm.grade(road, policy, optimum=best, horizon=2)
    with pytest.raises(bm.SettingError, match="same model"):
        bm.grade(dataclasses.replace(road, discount=0.5), policy, optimum=best)


@pytest.mark.compiled
@pytest.mark.parametrize("horizon", [None, 4])
@pytest.mark.parametrize("criterion", ["total", "worst-case", "average"])
@pytest.mark.filterwarnings("ignore::bellmark.ConvergenceWarning")
def test_losses_add_up_to_the_gap(criterion, horizon):
    graded = 0
    for seed in range(40):
        mdp, draw = oracle.awkward_model(seed, [1, 0.9][seed % 2]), random.Random(seed)
        policy = {
            state: {action: 1 / len(some) for action in some}
            for state in mdp.states
            if (some := mdp.actions(state)[draw.choice([0, -1]) :])
        }
        with contextlib.suppress(bm.ModelError, bm.SettingError):
            grade = bm.grade(mdp, policy, criterion=criterion, horizon=horizon)
            noise = 1e-7 * abs(mdp.transitions.outcome_reward).max()
            noise += 1e-14 * abs(grade.optimal_value) if grade.optimal_value > -math.inf else 0
            assert sum(grade.losses.values()) == pytest.approx(grade.gap, abs=noise), seed
            graded += 1
    assert graded > 25 or (criterion, horizon) == ("average", 4)
