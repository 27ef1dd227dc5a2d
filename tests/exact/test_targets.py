"""The chance of reaching a target, and the total until it."""

import dataclasses
import math
import random

import numpy as np
import pytest

import bellmark as bm
from bellmark.exact.total import topological
from benchmarks import oracle

INF = math.inf
# Resting is free, the road is safe, and the gamble is cheap but may end in a ditch.
TRIP = {
    "home": {
        "rest": ("home", 0),
        "road": ("inn", -3),
        "gamble": [(0.9, "town", -1), (0.1, "ditch", -1)],
    },
    "inn": {"on": [(0.5, "town", -2), (0.5, "inn", -2)], "back": ("home", 0)},
    "town": {"leave": ("home", 100)},
}


@pytest.fixture
def trip(model):
    return model(TRIP)


def test_the_four_questions(trip, method):
    def answer(**keywords):
        best = bm.solve(trip, method, target={"town"}, **keywords)
        assert bm.evaluate(trip, best.policy, target={"town"}, **keywords).value == best.value
        return best.value, best.policy["home"]

    assert answer(criterion="reach") == (1, "road")
    assert answer(criterion="reach", avoid={"inn"}) == (0.9, "gamble")
    assert answer(criterion="reach", minimise=True)[0] == 0
    assert answer() == (-7, "road")
    assert answer(avoid={"inn"})[0] == answer(minimise=True)[0] == -INF


def test_the_worst_total_where_every_policy_arrives(model):
    mdp = model({0: {"quick": ("end", -1), "slow": [(0.75, 0, -1), (0.25, "end", -1)]}})
    worst = bm.solve(mdp, target=["end"], minimise=True)
    assert (worst.value, worst.q[0], worst.optimal_actions(0)) == (
        -4,
        {"quick": -1, "slow": -4},
        {"slow"},
    )
    assert bm.grade(mdp, {0: "quick"}, optimum=worst).gap == 3


@pytest.mark.parametrize("minimise", [False, True])
def test_a_tiny_chance_keeps_its_digits(model, minimise):
    def ladder(up):
        return lambda rung: [(up, rung + 1, 5), (0.5, rung, 5), (0.5 - up, "off", 5)]

    table = {rung: {"a": ladder(0.005)(rung), "b": ladder(0.05)(rung)} for rung in range(20)}
    table[0]["a"] = table[0]["b"] = [(0.5, 1, 0), (0.5, "round", 0)]
    mdp = model(table | {"round": {"a": (0, 0)}}, discount=0.5)
    best = bm.solve(mdp, criterion="reach", target=lambda state: state == 20, minimise=minimise)
    assert best.value == pytest.approx(1e-38 if minimise else 1e-19, rel=1e-12, abs=0)
    assert best.error_bounds[0] < 1e-9 * best.value


def test_a_walk_between_two_ends_within_a_horizon(model):
    mdp = model({at: {"step": [(0.5, at - 1, 0), (0.5, at + 1, 0)]} for at in (1, 2, 3)}, start=2)
    for steps, chance in (1, 0), (2, 1 / 4), (4, 3 / 8):
        assert bm.solve(mdp, criterion="reach", target={4}, horizon=steps).value == chance
    played = bm.evaluate(mdp, {}, criterion="reach", target={3}, avoid={1})
    assert (played.value, played.episode_length) == (0.5, 1)


def test_a_policy_need_not_act_at_or_beyond_the_target(trip):
    played = bm.evaluate(trip, {"home": "road"}, target={"inn"})
    assert (played.value, played.visits["inn"], played.episode_length) == (-3, 1, 1)
    with pytest.raises(bm.ModelError, match="no action for state 'inn'"):
        bm.evaluate(trip, {"home": "road"}, target={"town"})


def test_a_loop_that_pays_for_putting_the_target_off_is_refused(model):
    with pytest.raises(bm.ModelError, match="unbounded: state 0"):
        bm.solve(model({0: {"stay": (0, 1), "go": (1, 0)}}), target={1})
    with pytest.raises(bm.ModelError, match="discount rewards delay"):
        bm.solve(model({0: {"stay": (0, 0), "go": (1, -1)}}, 0.9), target={1})
    level = model({0: {"stay": (0, -1), "go": (1, -2)}}, 0.5)
    assert bm.solve(level, target={1}).policy[0] == "go"
    swinging = model({0: {"up": (1, 5), "go": (2, -9)}, 1: {"down": (0, -5)}})
    assert bm.solve(swinging, target={2}).value == -9


@pytest.mark.parametrize(("criterion", "horizon"), [("reach", None), ("total", None), ("reach", 3)])
def test_grades_against_exact_arithmetic(criterion, horizon):
    for seed in range(60):
        mdp, draw = oracle.awkward_model(seed), random.Random(seed)
        goal, policy = oracle.awkward_goal(mdp, seed), draw.choice(list(oracle.policies(mdp)))
        if horizon:
            earned = oracle.bounded_chances(mdp, horizon, goal, lambda s, _, p=policy: p[s])
        else:
            earned = oracle.target_values(mdp, policy, criterion, goal)
            truth = oracle.optimal_target_values(mdp, criterion, goal)
            may_postpone = criterion == "total" and not goal["minimise"]
            if may_postpone and oracle.pays_to_postpone(mdp, goal, truth):
                continue
        found = bm.grade(mdp, policy, criterion=criterion, horizon=horizon, **goal)
        errors, best = oracle.errors(found.values, earned), found.optimum
        assert np.all(errors <= found.evaluation.error_bounds.array + 1e-280)
        scale = max(abs(v) for v in [*earned, *best.values.values(), 0] if v > -INF)
        assert found.gap >= 0
        assert sum(found.losses.values()) == pytest.approx(found.gap, abs=1e-6 * scale)
        for state in policy:
            assert best.policy[state] in best.optimal_actions(state)
            extreme = (min if goal["minimise"] else max)(best.q[state].values())
            assert extreme == pytest.approx(best.values[state], abs=1e-9 * scale)


def test_a_random_policy_is_graded(trip):
    policy = {"home": {"road": 0.5, "gamble": 0.5}, "inn": "on"}
    found = bm.grade(trip, policy, criterion="reach", target=(state for state in ["town"]))
    assert found.gap == pytest.approx(0.05)
    assert [lost.state for lost in found.costliest()] == ["home"]
    assert bm.grade(trip, policy, target={"town"}).losses["home"] == INF


@pytest.mark.parametrize(
    ("keywords", "complaint"),
    [
        ({"criterion": "reach"}, "needs a target"),
        ({"minimise": True}, "minimise needs a target"),
        ({"avoid": {"inn"}}, "avoid needs a target"),
        ({"target": {"twon"}}, "no state 'twon'"),
        ({"target": {"inn"}, "avoid": {"inn"}}, "both target and avoid"),
        ({"target": {"inn"}, "criterion": "average"}, "'reach' or 'total'"),
        ({"target": {"inn"}, "horizon": 3}, "horizon only"),
        ({"target": np.array([True, False, False, False])}, "the states themselves"),
    ],
)
def test_what_makes_no_sense_is_refused(trip, keywords, complaint):
    with pytest.raises(bm.SettingError, match=complaint):
        bm.solve(trip, **keywords)


def test_a_tuple_is_one_state_unless_it_could_be_several(model):
    assert bm.solve(model({(0, 0): {"go": ((0, 1), -1)}}), target=(0, 1)).value == -1
    with pytest.raises(bm.SettingError, match="one state or several"):
        bm.solve(model({0: {"go": (1, 0)}, 1: {"go": ((0, 1), 0)}}), target=(0, 1))


def test_an_optimum_for_another_target_is_refused(trip):
    best = bm.solve(trip, target={"town"})
    for other in {"target": {"inn"}}, {"minimise": True}, {"criterion": "reach"}:
        with pytest.raises(bm.SettingError, match="optimum is for"):
            bm.grade(trip, best.policy, optimum=best, **other)


@pytest.mark.parametrize("horizon", [None, 3])
def test_sets_and_targets_are_saved(trip, tmp_path, horizon):
    trip = dataclasses.replace(trip, sets={"goal": ["town"], "beds": lambda state: state == "inn"})
    keywords = {"criterion": "reach", "target": "goal", "avoid": "beds", "horizon": horizon}
    found = bm.grade(dataclasses.replace(trip, discount=0.5), {"home": "rest"}, **keywords)
    found.save(tmp_path / "grade.bellmark")
    again = bm.load(tmp_path / "grade.bellmark")
    assert again.mdp.sets == {"goal": {"town"}, "beds": {"inn"}}
    assert (again.quantity, again.target, again.gap) == ("chance", {"town"}, 0.9)
    assert bm.grade(again.mdp, {"home": "road"}, optimum=again.optimum).gap == 0.9


def test_a_chance_is_not_shown_as_a_cost(tmp_path):
    eggs = bm.problems.egg_drop(floors=4)
    best = bm.solve(eggs, criterion="reach", target=lambda state: state == (1, 1), history=True)
    assert "chance" in str(best)
    assert bm.plots.values(best).get_title(loc="left") == "Optimal chance by state"
    best.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert f"reaches the target with a chance of {best.value:.7g}" in page
    assert "drops" not in page


def test_a_chance_is_proven_though_episodes_last_for_ages(model):
    """Haddad and Monmege's chain: either end takes 60 heads in a row, or it starts again."""
    table = {0: {"toss": [(0.7, 1, 0), (0.3, -1, 0)]}}
    for at in range(1, 60):
        table |= {s * at: {"toss": [(0.5, s * (at + 1), 0), (0.5, 0, 0)]} for s in (1, -1)}
    best = bm.solve(model(table), criterion="reach", target={60})
    assert abs(best.value - 0.7) <= best.error_bound < 1e-9


@pytest.mark.parametrize("criterion", ["reach", "total"])
@pytest.mark.parametrize("minimise", [False, True])
def test_solving_by_components_agrees_with_solving_whole(model, monkeypatch, criterion, minimise):
    monkeypatch.setattr(topological, "BATCH", 4)
    draw, table = random.Random(1), {}
    for at in range(60):  # Rings of three states, with a stretch that has no cycle.
        beside = at + 1 if 20 <= at < 40 else at - at % 3 + (at + 1) % 3
        table[at] = {
            action: [
                (0.6, beside, -draw.randrange(3)),
                (0.3, min(at + draw.randint(3, 5), 60), -1),
                (0.1, draw.choice([at, at, "out"]), 0),
            ]
            for action in "ab"
        }
    mdp = model(table, start=dict.fromkeys(table, 1 / 60))
    keywords = {"target": {60} if criterion == "reach" else {60, "out"}, "minimise": minimise}
    best, whole = (bm.solve(mdp, how, criterion=criterion, **keywords) for how in ("auto", "pi"))
    assert "component by component" in best.method
    assert best.converged
    earned = bm.evaluate(mdp, best.policy, criterion=criterion, **keywords)
    for other in whole, earned:
        bounds = best.error_bounds.array + other.error_bounds.array
        assert np.all(np.abs(best.values.array - other.values.array) <= bounds)


@pytest.mark.parametrize("width", [2, 9])
def test_a_long_row_of_free_loops(model, width):
    """Gambler's ruin, where the gambler may also walk round the table for ever."""
    table = {
        (cash, seat): {
            "walk": ((cash, (seat + 1) % width), 0),
            "bet": [(0.5, (cash - 1, 0), 0), (0.5, (cash + 1, 0), 0)],
        }
        for cash in range(1, 40)
        for seat in range(width)
    }
    table[30, 1]["leave"] = ((40, 0), 0)
    best = bm.solve(model(table), criterion="reach", target={(40, 0)})
    assert [best.values[cash, 1] for cash in (3, 29)] == pytest.approx([3 / 30, 29 / 30])
    assert [best.values[cash, 0] for cash in (30, 35)] == [1, 1]
    assert best.policy[30, 0] == "walk"
