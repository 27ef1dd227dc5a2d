import dataclasses

import numpy as np
import pytest

import bellmark as bm
from bellmark.problems.monkey import lattice, optimum, survival

MONKEY = bm.problems.swingy_monkey()


def stay_above_the_gap_bottom(observation):
    _, gap_top, top, velocity = observation
    return top - 56 + velocity < gap_top - 200


def also_brake(observation):
    _, gap_top, top, velocity = observation
    return "jump" if top - 56 + velocity < gap_top - 195 or velocity > 22 else "swing"


@pytest.mark.compiled
@pytest.mark.parametrize(
    ("policy", "mean_score", "death_chance"),
    [(stay_above_the_gap_bottom, 428.7, 2.326e-3), (also_brake, 3284, 3.044e-4)],
)
def test_simple_policies_have_their_known_scores(policy, mean_score, death_chance):
    result = bm.evaluate(MONKEY, policy)
    assert result.mean_score == pytest.approx(mean_score, rel=2e-4)
    assert result.death_chance == pytest.approx(death_chance, rel=2e-4)
    assert "(exact)" in repr(result)


@pytest.mark.compiled
def test_the_best_policy_earns_the_optimum():
    best = bm.solve(MONKEY)
    assert best.mean_score == pytest.approx(1.137e8, rel=5e-4)
    assert best.error_bound < 1e-5 * best.value
    grade = bm.grade(MONKEY, best.policy)
    assert abs(grade.value - best.value) <= best.error_bound
    assert 0 <= grade.gap <= best.error_bound
    assert best.policy(np.array([110.0, 300, 60, -20])) == 1


def test_the_forward_and_the_backward_pass_agree_on_one_tree():
    jumps, start, first_tree = lattice.no_bits()[:1], lattice.empty_layer(), np.eye(lattice.AGES)[0]
    start[lattice.row_of(0), lattice.RULES.starting_top] = 1
    chances, gap_top = (lattice.jump_chances(), first_tree), lattice.GAP_TOPS[0]
    risk = optimum._plan_tree(gap_top, lattice.empty_layer(), *chances, jumps[0], start.copy())
    answers = survival.PolicyCache(*lattice.no_bits()[:2])
    _, died = survival._pass_tree(
        lattice.JumpTable(jumps),
        gap_top,
        answers,
        start,
        *chances,
        0.0,
        start.copy(),
        survival.workspace(),
    )
    assert died == pytest.approx(risk, rel=1e-6, abs=0)


def test_a_changed_game_is_not_solved_as_the_original():
    for other in dataclasses.replace(MONKEY, observe=None), bm.problems.swingy_monkey(rules=2018):
        with pytest.raises(bm.ModelError, match=r"bm\.learn"):
            bm.solve(other)


@pytest.mark.compiled
def test_a_learned_policy_scores_in_play_what_it_is_graded():
    grid = bm.Grid(widths=(50, 40, 25, 20))
    policy = bm.learn(MONKEY, bm.QLearning(), representation=grid, steps=10**6, seed=0).policy
    low, high = bm.evaluate(MONKEY, policy, episodes=20_000).interval
    assert 0.5 < low < bm.grade(MONKEY, policy).mean_score < high
