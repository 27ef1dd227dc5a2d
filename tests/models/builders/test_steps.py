import random

import numpy as np
import pytest
from scipy import stats

import bellmark as bm

COIN = {0: 0.5, 1: 0.5}


def once(play, **options):
    """A model of one step, whose reward is what `play` makes of its draws."""
    return bm.MDP.from_step(
        lambda state, action, draw: ("end", play(draw)),
        start="here",
        actions=lambda state: ["go"] if state == "here" else [],
        discount=1,
        **options,
    )


def chances(mdp):
    return {reward: chance for chance, _, reward in mdp.outcomes("here", "go")}


def test_two_dice_are_enumerated_and_merged():
    dice = once(lambda draw: draw(range(1, 7)) + draw(range(1, 7)))
    assert chances(dice) == pytest.approx({n: (6 - abs(n - 7)) / 36 for n in range(2, 13)})
    assert dice.tail_cut == 0


def test_later_draws_may_depend_on_earlier_ones():
    mdp = once(lambda draw: draw({5: 0.2, 6: 0.8, 7: 0}) if draw(COIN) else 0)
    assert chances(mdp) == {0: 0.5, 5: 0.1, 6: 0.4}
    assert chances(once(lambda draw: 3)) == {3: 1}


@pytest.mark.parametrize(
    "distribution",
    [
        stats.poisson(5),
        stats.poisson(10_000),
        stats.geom(0.01, loc=-3),
        stats.skellam(3, 4),
        stats.binom(7, 0.3),
        stats.randint(2, 6),
        getattr(stats, "Binomial", stats.binom)(n=8, p=0.25),  # From SciPy 1.16.
        stats.rv_discrete(values=([0.5, 10], [0.25, 0.75])),
        stats.rv_discrete(values=([0.5, 10], [0.25, 0.75]))(),
    ],
)
def test_scipy_distributions_keep_their_mean(distribution):
    mdp = once(lambda draw: draw(distribution))
    assert mdp.transitions.reward[0] == pytest.approx(distribution.mean(), abs=1e-6)
    assert mdp.tail_cut <= 1e-12


def test_the_tail_that_was_cut_is_stated():
    mdp = once(lambda draw: draw(stats.poisson(2)) if draw(COIN) else 0, tail=0.01)
    assert max(chances(mdp)) == 6
    assert mdp.tail_cut == pytest.approx(stats.poisson(2).sf(6) / 2)
    assert "tail of 2.3e-03 cut" in repr(mdp)


def flips_until_heads(draw):
    flips = 1
    while draw(COIN):
        flips += 1
    return flips


@pytest.mark.parametrize(
    ("play", "fault"),
    [
        (flips_until_heads, "more than 50 times.*max_draws="),
        (lambda draw: sum(draw(COIN) for _ in range(40)), "more than 1,000 ways.*max_paths="),
        (lambda draw: draw(stats.zipf(1.5)), "more than 1,000 values.*tail="),
        (lambda draw: draw(range(10**12)), "more than 1,000 values"),
        (lambda draw: draw({0: 0.5, 1: 0.4}), "sum to 0.9"),
        (lambda draw: draw({0: 1.5, 1: -0.5}), "gives 1 the probability -0.5"),
        (lambda draw: draw(stats.norm()), "discrete SciPy distribution"),
        (lambda draw: draw(stats.Normal()), "discrete .*distribution"),
        (lambda draw: draw(stats.poisson(-1)), "valid parameters"),
        (lambda draw: draw(stats.poisson), "one distribution"),
        (lambda draw: random.random(), "all randomness from draw"),
        (lambda draw: float("nan"), "reward is nan"),
    ],
)
def test_faulty_steps_are_refused_by_name(play, fault):
    with pytest.raises(bm.ModelError, match=f"state 'here', action 'go': .*{fault}"):
        once(play, max_draws=50, max_paths=1_000)


@pytest.mark.parametrize(("result", "fault"), [(1, "must give"), (([1], 0), "not hashable")])
def test_a_faulty_result_is_refused(result, fault):
    with pytest.raises(bm.ModelError, match=f"state 0, action 'a': .*{fault}"):
        bm.MDP.from_step(lambda *_: result, start=0, actions="a", discount=1)


def test_a_draw_takes_arrays_and_shifted_or_certain_distributions():
    means = [(np.arange(6), 2.5), (stats.poisson(3, loc=0.3), 3.3), (stats.geom(1), 1)]
    means += [(stats.binom(np.array(2), np.array(p)), 2 * p) for p in (0.26, 0.34)]
    with np.printoptions(precision=1):
        mdp = bm.MDP.from_step(
            lambda state, action, draw: (0, draw(means[action][0])),
            start=0,
            actions=range(len(means)),
            discount=0,
        )
    assert list(bm.solve(mdp).q[0].values()) == pytest.approx([mean for _, mean in means])
