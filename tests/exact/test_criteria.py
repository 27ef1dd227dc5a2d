import math

import gymnasium
import numpy as np
import pytest

import bellmark as bm
from benchmarks import families

SWAP = {"A": {"go": ("B", 1)}, "B": {"go": ("A", 3)}}
# Growing pays off only if there is a step left in which to harvest.
FARM = {"bare": {"beg": ("bare", 1), "grow": ("ripe", 0)}, "ripe": {"harvest": ("bare", 5)}}


def test_a_plan_changes_with_the_steps_left(model):
    farm = model(FARM)
    best = bm.solve(farm, horizon=3, history=True)
    assert (best.value, [step.value for step in best.history]) == (6, [1, 5, 6])
    assert (best.policy("bare", 1), best.policy.at(2)["bare"]) == ("grow", "beg")
    assert best.optimal_actions("bare") == {"beg", "grow"}
    assert bm.evaluate(farm, best.policy).value == 6
    assert bm.grade(farm, best.policy).gap == 0
    with pytest.raises(bm.ModelError, match="covers 3 steps, but the horizon is 4"):
        bm.evaluate(farm, best.policy, horizon=4)


def test_a_list_of_policies_is_a_plan(model):
    steps = [{"bare": "beg"}, lambda state: "grow" if state == "bare" else "harvest"]
    played = bm.evaluate(model(FARM), steps, horizon=2)
    assert (played.value, played.episode_length) == (1, 2)
    with pytest.raises(bm.ModelError, match="state 'bare' at step 1"):
        bm.evaluate(model(FARM), [steps[0], {}], horizon=2)


def test_the_lake_with_and_without_its_step_limit():
    lake = bm.MDP.from_gymnasium(gymnasium.make("FrozenLake-v1"), discount=1)
    assert bm.solve(lake).value == pytest.approx(14 / 17)
    assert bm.solve(lake, horizon=100).value == pytest.approx(0.744190, abs=1e-6)


def test_a_horizon_too_long_for_the_states_is_refused():
    forest = families.forest(0.01).mdp()
    with pytest.raises(bm.SettingError, match="decisions"):
        bm.solve(forest, horizon=10**7)
    with pytest.raises(bm.SettingError, match="decisions"):
        bm.evaluate(forest, lambda _: 0, horizon=10**7)


@pytest.mark.compiled
def test_the_average_of_a_periodic_model(model, method):
    best = bm.solve(model(SWAP), method, criterion="average")
    assert np.asarray(best.values) == pytest.approx([2, 2], abs=best.error_bound)


def test_the_average_of_a_multichain_model(model):
    choice = {"gamble": [(0.5, "A", 0), (0.5, "end", 0)], "safe": ("low", 100)}
    mdp = model({0: choice, "low": {"stay": ("low", 0.9), "idle": ("low", 0)}} | SWAP, 0.5)
    best = bm.solve(mdp, criterion="average")
    assert dict(best.values) == pytest.approx({0: 1, "A": 2, "B": 2, "end": 0, "low": 0.9})
    assert (best.optimal_actions(0), best.optimal_actions("low")) == ({"gamble"}, {"stay"})
    grade = bm.grade(mdp, {0: "safe", "low": "idle"}, criterion="average")
    assert [lost.state for lost in grade.costliest()] == ["low", 0]
    assert [lost.loss for lost in grade.costliest()] == pytest.approx([0.9, 0.1])


@pytest.mark.compiled
@pytest.mark.parametrize("name", ["queue", "inventory", "forest"])
def test_the_average_is_the_limit_of_discounting(name):
    model = families.FAMILIES[name](0.1 if name == "inventory" else 0.01)
    model.discount = 1 - 1e-6
    mdp = model.mdp()
    nearly = bm.solve(mdp, tolerance=1).values[0] * 1e-6
    assert bm.solve(mdp, criterion="average").value == pytest.approx(nearly, rel=1e-3)


@pytest.mark.compiled
@pytest.mark.parametrize(("floors", "drops"), [(25, 7), (100, 14)])
def test_the_worst_case_of_the_egg_drop(floors, drops):
    eggs = bm.problems.egg_drop(floors)
    best = bm.solve(eggs, criterion="worst-case")
    assert (best.value, best.converged) == (-drops, True)
    assert drops in best.optimal_actions((2, floors))
    assert bm.evaluate(eggs, best.policy, criterion="worst-case").value == -drops
    assert bm.grade(eggs, lambda _: 1, criterion="worst-case").gap == floors - 1 - drops


def test_an_adversary_may_keep_play_going_for_ever(model):
    def retry(cost):
        return [(0.99, "end", 10), (0.01, 0, -cost)]

    for table, value in [
        ({"retry": retry(1)}, -math.inf),
        ({"retry": retry(0)}, 0),
        ({"retry": retry(1), "quit": ("end", -1e11)}, -1e11),
    ]:
        assert bm.solve(model({0: table}), criterion="worst-case").value == value
    with pytest.raises(bm.ModelError, match="unbounded"):
        bm.solve(model(SWAP), criterion="worst-case")


def test_the_worst_case_within_a_horizon(model):
    table = {0: {"safe": (0, 1), "risky": [(0.9, 0, 10), (0.1, 0, 0)]}}
    assert bm.solve(model(table, 0.5), horizon=3, criterion="worst-case").value == 1.75
