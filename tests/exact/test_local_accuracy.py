"""Each state is solved to its own scale, whatever the numbers elsewhere in the model."""

import math
import random
from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse

import bellmark as bm
from benchmarks import families, oracle

SETTINGS = [
    *({"method": method} for method in ("auto", "vi", "gs", "pi", "mpi", "lp")),
    {"criterion": "average"},
    {"criterion": "worst-case"},
    {"horizon": 5},
    {"horizon": 5, "criterion": "worst-case"},
]


def plain_model(seed):
    """Small whole rewards of both signs, so that ties are common and near ties are not."""
    draw = random.Random(seed)
    size, discount = draw.randint(2, 6), draw.choice([0.5, 0.9, 1])
    menu = draw.choice([[0, 0, 0, 1], [0, -1], [-2, -1, 0, 1, 2]])

    def row():
        successors = [draw.randrange(size + 1) for _ in range(draw.choice([1, 2]))]
        successors += [size] * (discount == 1)
        return [(1 / len(successors), after, draw.choice(menu)) for after in successors]

    table = [[row() for _ in range(draw.randint(1, 3))] for _ in range(size)] + [[]]
    return bm.MDP.from_function(
        lambda state, action: table[state][action],
        start=dict.fromkeys(range(size + 1), 1 / (size + 1)),
        actions=lambda state: range(len(table[state])),
        discount=discount,
    )


def check_an_outlier_changes_nothing(seed, settings):
    plain = plain_model(seed)
    if settings == {"criterion": "worst-case"} and plain.discount == 1:
        return False  # The adversary may keep play going for ever.
    marred = oracle.with_outlier(plain, seed)
    if "horizon" in settings and any(  # On the last step, entering is free.
        "enter" in marred.actions(state) and not marred.outcomes(state, "enter")[0][2]
        for state in plain.states
    ):
        return False
    aim = {name: value for name, value in settings.items() if name != "method"}
    expected, found = bm.solve(plain, **settings), bm.solve(marred, **settings)
    for state in plain.states:
        assert found.values[state] == pytest.approx(expected.values[state], rel=3e-9, abs=3e-8)
        assert found.error_bounds[state] <= 3e-8
        # A loss that is paid once does not change the average.
        harmless = {"enter"} if aim.get("criterion") == "average" else set()
        assert found.optimal_actions(state) - harmless == expected.optimal_actions(state)
    gaps = [
        bm.grade(mdp, lambda _: 0, optimum=best, **aim).gap
        for mdp, best in ((plain, expected), (marred, found))
    ]
    assert gaps[1] == pytest.approx(gaps[0], abs=1e-7)
    return True


@pytest.mark.compiled
@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_an_avoided_or_unreachable_state_changes_no_other(settings):
    assert sum(check_an_outlier_changes_nothing(seed, settings) for seed in range(12)) >= 5


def savings(penalty, most=30):
    """Keeping nothing risks ruin, which is penalised for ever."""

    def outcomes(wealth, kept):
        if wealth == "ruin":
            return [(1, "ruin", penalty)]
        joy = math.log(wealth - kept)
        if kept == 0 and wealth > 1:
            return [(0.5, "ruin", joy), (0.5, 3, joy)]
        return [(0.2, min(most, kept + income), joy) for income in range(1, 6)]

    return bm.MDP.from_function(
        outcomes, start=20, actions=lambda w: [0] if w == "ruin" else range(w), discount=0.95
    )


@pytest.mark.parametrize("penalty", [-1e10, -1e15])
def test_the_size_of_a_penalty_that_is_never_paid_does_not_matter(penalty):
    mild, harsh = savings(-1e3), savings(penalty)
    expected, found = bm.solve(mild), bm.solve(harsh)
    assert found.value == pytest.approx(expected.value, rel=1e-9)
    assert dict(found.policy) == dict(expected.policy)
    assert found.error_bounds[20] < 1e-7 < found.error_bounds["ruin"] == found.error_bound

    def spendthrift(wealth):
        return 0 if wealth in ("ruin", 1) else 1

    grades = [bm.grade(mdp, spendthrift) for mdp in (mild, harsh)]
    assert grades[1].gap == pytest.approx(grades[0].gap)
    assert grades[1].error_bound < 1e-6 < grades[1].gap
    assert [lost[:3] for lost in grades[1].costliest()] == [m[:3] for m in grades[0].costliest()]


@pytest.mark.compiled
def test_values_that_fade_with_distance_keep_their_digits(method):
    def walk(place, step):
        after = max(place + step, 0)
        return [(0.5, after, float(after == 60)), (0.5, place, 0)]

    corridor = bm.MDP.from_function(
        walk, start=0, actions=lambda place: [-1, 1] if place < 60 else [], discount=0.5
    )
    best = bm.solve(corridor, method)
    assert best.value == pytest.approx(2 * 3.0**-60, rel=1e-9, abs=0)
    assert all(best.optimal_actions(place) == {1} for place in range(60))


@pytest.mark.parametrize("rare", [1e-9, 1e-12])
def test_the_time_to_a_rare_failure_is_proven(model, rare):
    """A spare fails while the first unit is being mended."""
    table = {
        "both": {"run": [(0.75, "both", 1), (0.25, "one", 1)]},
        "one": {
            "mend": [(1 - rare, "both", 1), (rare, "none", 1)],
            "rush": [(1 - 2 * rare, "both", 1), (2 * rare, "none", 1)],
        },
    }
    best = bm.solve(mdp := model(table))
    (back, *_), (fails, *_) = mdp.outcomes("one", "mend")
    steps = 5 * (Fraction(back) + Fraction(fails)) / Fraction(fails)
    assert abs(best.value - steps) <= best.error_bounds["both"] <= 1e-9 * steps
    assert best.policy["one"] == "mend"
    assert bm.evaluate(mdp, best.policy).episode_length == pytest.approx(float(steps), rel=1e-9)

    thrifty = bm.solve(mdp, budgets=bm.Budget({("one", "mend"): 1}, 0.5 / rare))
    assert thrifty.value == pytest.approx(3.75 / rare, rel=1e-8)


def test_the_average_cost_of_a_rare_disaster(model):
    def run(chance, cost):
        return [(1 - chance, "up", -cost), (chance, "down", -cost)]

    table = {"up": {"skimp": run(3e-9, 0), "care": run(1e-9, 1)}, "down": {"mend": ("up", -1e9)}}
    best = bm.solve(model(table), criterion="average")
    assert best.value == pytest.approx(-2 / (1 + 1e-9), rel=1e-9)
    assert best.optimal_actions("up") == {"care"}


def test_the_average_where_the_better_place_costs_a_fortune_to_reach(model):
    table = {
        "poor": {"stay": ("poor", 0.5), "move": ("rich", -1e15)},
        "rich": {"stay": ("rich", 1), "move": ("poor", -1e15)},
    }
    best = bm.solve(model(table), criterion="average")
    assert dict(best.values) == pytest.approx({"poor": 1, "rich": 1}, rel=1e-9)
    assert dict(best.policy) == {"poor": "move", "rich": "stay"}


@pytest.mark.compiled
@pytest.mark.parametrize("criterion", ["total", "average"])
@pytest.mark.parametrize("name", ["garnet", "grid", "queue", "inventory"])
def test_a_ruinous_action_in_every_state_of_a_large_model(name, criterion):
    plain = families.FAMILIES[name](0.1 if name == "inventory" else 0.03)
    size = plain.transitions.shape[1]
    ruin = sparse.csr_array((np.ones(size + 1), ([*range(size + 1)], [size] * (size + 1))))
    rows = sparse.vstack(
        [sparse.hstack([plain.transitions, np.zeros((len(plain.states), 1))]), ruin]
    )
    rewards = np.r_[plain.rewards, np.zeros(size), -1e15]
    marred = bm.MDP.from_pairs(
        rows, rewards, np.r_[plain.states, 0 : size + 1], discount=plain.discount
    )
    expected, found = (bm.solve(mdp, criterion=criterion) for mdp in (plain.mdp(), marred))
    assert found.values.array[:-1] == pytest.approx(expected.values.array, rel=3e-9)
    played = bm.evaluate(marred, found.policy, criterion=criterion)
    assert played.values.array == pytest.approx(found.values.array, rel=3e-9)
