"""Published learning results from Sutton and Barto, second edition."""

import numpy as np
import pytest

import bellmark as bm

pytestmark = pytest.mark.compiled


def mean_by_episode(column, problem, learner, episodes, seeds):
    runs = (
        bm.learn(problem, learner, episodes=episodes, seed=seed, checkpoints=1)
        for seed in range(seeds)
    )
    return np.mean([run.returns[column].to_numpy() for run in runs], axis=0)


@pytest.mark.parametrize(
    ("kind", "published"), [(bm.Sarsa, -27), (bm.QLearning, -51), (bm.ExpectedSarsa, -22)]
)
def test_cliff_walk(kind, published):
    returns = mean_by_episode("return", bm.problems.cliff_walk(), kind(step_size=0.5), 500, 100)
    assert returns[100:].mean() == pytest.approx(published, abs=2)


def test_windy_gridworld():
    mdp = bm.problems.windy_gridworld()
    runs = [bm.learn(mdp, bm.Sarsa(step_size=0.1), episodes=3000, seed=seed) for seed in range(5)]
    assert np.mean([run.returns["length"][-500:].median() for run in runs]) == pytest.approx(
        17, abs=1
    )
    assert bm.evaluate(mdp, runs[0].policy).value == -15


def test_maximisation_bias():
    mdp = bm.problems.maximisation_bias()
    single, double = (
        mean_by_episode("length", mdp, kind(step_size=0.1), 300, 1000)
        - 1  # The share that goes left.
        for kind in (bm.QLearning, bm.DoubleQLearning)
    )
    assert single.max() > 0.85
    assert single[-50:].mean() > 0.1
    assert 0.05 < double[-50:].mean() < 0.08


@pytest.mark.parametrize(("planning_steps", "published"), [(0, 25), (5, 5), (50, 3)])
def test_dyna_maze(planning_steps, published):
    learner = bm.DynaQ(step_size=0.1, planning_steps=planning_steps)
    lengths = mean_by_episode("length", bm.problems.dyna_maze(), learner, 50, 100)
    assert 1 + np.argmax(lengths < 30) == pytest.approx(published, rel=0.25)


def test_blackjack_prediction():
    learner = bm.MonteCarloPrediction(lambda hand: int(hand[0] < 20))
    run = bm.learn(bm.problems.blackjack(), learner, episodes=500_000, start=(13, 2, 1), seed=0)
    assert run.values[13, 2, 1] == pytest.approx(-0.277, abs=0.005)


@pytest.mark.filterwarnings("ignore:.*never saw a reward")
def test_weighted_importance_sampling_errs_less_at_first_and_both_converge():
    """Example 5.4 and figure 5.3."""
    game, hand, errors = bm.problems.blackjack(), (13, 2, 1), {}
    policy = bm.evaluate(game, lambda hand: int(hand[0] < 20)).policy
    for sampling in "ordinary", "weighted":
        learner = bm.MonteCarloPrediction(policy, behaviour="uniform", importance_sampling=sampling)
        for episodes, seeds in (2, 60), (1_000_000, 1):
            how = {"episodes": episodes, "start": hand, "checkpoints": 1}
            runs = (bm.learn(game, learner, seed=seed, **how) for seed in range(seeds))
            errors[sampling, episodes] = np.mean([(r.values[hand] + 0.27726) ** 2 for r in runs])
        assert errors[sampling, 1_000_000] < 0.01**2
    assert errors["weighted", 2] < 0.6 < 1.5 < errors["ordinary", 2]


@pytest.mark.filterwarnings("ignore:.*never saw a reward")
def test_dyna_q_plus_gets_round_the_block_and_alone_finds_the_shortcut():
    """Figures 8.4 and 8.5."""

    def runs(maze, learner, change, steps):
        begun = (bm.learn(maze(), learner, steps=change, seed=s, checkpoints=1) for s in range(9))
        after = maze(changed=True)
        return [run.resume(problem=after, steps=steps, checkpoints=1).returns for run in begun]

    shared = {"planning_steps": 50, "step_size": 1}
    plus, plain = bm.DynaQPlus(**shared), bm.DynaQ(recall="latest", **shared)
    earned, shortest = [], []
    for learner in plus, plain:
        blocked = runs(bm.problems.blocking_maze, learner, 1000, 2000)
        opened = runs(bm.problems.shortcut_maze, learner, 3000, 3000)
        earned.append(np.mean([episodes["return"].sum() for episodes in blocked]))
        shortest.append(np.median([episodes["length"][-20:].min() for episodes in opened]))
    assert earned[0] == pytest.approx(150, rel=0.15)
    assert earned[1] < 0.8 * earned[0]
    assert shortest == [10, 16]


@pytest.mark.parametrize(
    "learner", [bm.TDPrediction(trace_decay=0.5), bm.MonteCarloPrediction()], ids=repr
)
def test_random_walk(learner):
    mdp = bm.problems.random_walk()
    values = np.asarray(bm.learn(mdp, learner, episodes=200_000, seed=0).values)
    assert sorted(values[values > 0]) == pytest.approx(np.arange(1, 6) / 6, abs=0.02)


def test_inventory_average_cost():
    run = bm.learn(
        bm.problems.inventory(), bm.DifferentialQLearning(), steps=2e7, seed=0, checkpoints=1
    )
    assert run.history["value"][-1] == pytest.approx(-4.3953, rel=0.03)
    assert run.average_reward == pytest.approx(-4.3953, rel=0.1)
