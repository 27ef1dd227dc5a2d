"""Prediction from another policy's steps, and with a representation."""

from collections import defaultdict

import gymnasium
import numpy as np
import pytest

import bellmark as bm
from tests.learning.experience import ACTIONS, STATES, Diary

pytestmark = pytest.mark.uncompiled

DISCOUNT = 0.9
TARGET = np.array([[0.7, 0.3, 0], [0, 1, 0], [0.2, 0.3, 0.5], [0.5, 0.1, 0.4], [0.1, 0.1, 0.8]])
BEHAVIOUR = np.tile([0.25, 0.35, 0.4], (STATES, 1))


def off_policy(kind, env, discount=DISCOUNT, **settings):
    """The run, and the two policies as the mask leaves them."""
    learner = kind(TARGET, behaviour=BEHAVIOUR, **settings)
    run = bm.learn(env, learner, episodes=25, seed=3, discount=discount, action_mask=True)
    target, behaviour = TARGET * env.legal, BEHAVIOUR * env.legal
    return run, target / target.sum(1)[:, None], behaviour / behaviour.sum(1)[:, None]


@pytest.mark.parametrize(("first_visit", "discount"), [(True, 1), (False, 0.9)])
@pytest.mark.parametrize("sampling", ["ordinary", "weighted"])
def test_monte_carlo_gives_the_books_two_averages(sampling, first_visit, discount):
    """Equations 5.9 and 5.10, which at discount 1 are 5.5 and 5.6."""
    env = Diary(ending=0.3, limit=1000)
    run, target, behaviour = off_policy(
        bm.MonteCarloPrediction,
        env,
        discount,
        importance_sampling=sampling,
        first_visit=first_visit,
    )
    samples = defaultdict(list)
    for episode in env.episodes():
        ratios = [target[step[:2]] / behaviour[step[:2]] for step in episode]
        for at, step in enumerate(episode):
            earned = np.cumsum([later.reward for later in episode[at:]])
            ends = -np.diff(discount ** np.arange(len(earned)), append=0)
            for width in 1, 2:
                if not (first_visit and step[:width] in [each[:width] for each in episode[:at]]):
                    weights = ends * np.cumprod(
                        [ratios[at] if width == 1 else 1, *ratios[at + 1 :]]
                    )
                    samples[step[:width]].append((weights.sum(), weights @ earned))
    for key, seen in samples.items():
        weights, totals = np.transpose(seen)
        divisor = len(seen) if sampling == "ordinary" else weights.sum() or 1
        learned = run.q[key] if len(key) == 2 else run.values[key[0]]
        assert learned == pytest.approx(totals.sum() / divisor)


def test_monte_carlo_learns_off_policy_where_episodes_never_end():
    stay = bm.MDP.from_function(lambda _, a: [(1, 0, a)], start=0, actions=[0, 1], discount=0.3)
    learner = bm.MonteCarloPrediction({0: 1}, behaviour="uniform", first_visit=False)
    run = bm.learn(stay, learner, steps=500, step_limit=500, seed=0, checkpoints=1)
    assert run.q[0] == pytest.approx({0: 0.3 / 0.7, 1: 1 / 0.7}, abs=0.15)


@pytest.mark.parametrize(
    ("sampling", "decay"), [("ordinary", 0), ("ordinary", 0.7), ("weighted", 0.7)]
)
def test_td_scales_errors_and_traces(sampling, decay):
    env = Diary()
    env.legal[2:, 1] = False
    settings = {"step_size": 0.4, "trace_decay": decay, "trace_cutoff": 0}
    run, target, behaviour = off_policy(
        bm.TDPrediction, env, importance_sampling=sampling, **settings
    )
    values, q, ratios = np.zeros(STATES), np.zeros((STATES, ACTIONS)), defaultdict(list)
    for episode in env.episodes():
        by_state, by_pair = np.zeros_like(values), np.zeros_like(q)
        for state, action, reward, after, terminated, _ in episode:
            ratios[state].append(ratio := target[state, action] / behaviour[state, action])
            if sampling == "weighted" and ratio:
                ratio = min(ratio / np.mean(ratios[state]), 1 / 0.4)
            by_state = ratio * (DISCOUNT * decay * by_state + (np.arange(STATES) == state))
            by_pair *= ratio * DISCOUNT * decay
            by_pair[state, action] += 1
            ahead = DISCOUNT * (not terminated)
            values += 0.4 * (reward + ahead * values[after] - values[state]) * by_state
            q += 0.4 * (reward + ahead * target[after] @ q[after] - q[state, action]) * by_pair
    np.testing.assert_allclose(run.values, values, atol=1e-12)
    np.testing.assert_allclose(run.q, q, atol=1e-12)


def test_a_behaviour_must_cover_the_policy():
    forest, waiting = bm.problems.forest(), ["wait"] * 3
    with pytest.raises(bm.SettingError, match=r"'cut'.*must sometimes take it"):
        bm.learn(forest, bm.TDPrediction(behaviour=waiting), steps=10)
    with pytest.raises(bm.ModelError, match="names no legal action"):
        bm.learn(forest, bm.TDPrediction({0: "cut"}, behaviour="uniform"), steps=100, seed=0)
    with pytest.raises(bm.SettingError, match="'uniform'"):
        bm.TDPrediction(behaviour="random")


def test_a_plan_is_refused():
    forest = bm.problems.forest()
    with pytest.raises(bm.SettingError, match=r"plan\.at"):
        bm.learn(forest, bm.TDPrediction(bm.solve(forest, horizon=2).policy), steps=10)


def test_the_error_is_from_the_policy_as_the_mask_leaves_it():
    lake, legal = gymnasium.make("FrozenLake-v1"), [0, 1, 1, 0]
    how = {"steps": 5, "action_mask": lambda _: legal, "discount": 0.9}
    learner = bm.TDPrediction(initial_value=1, step_size=0)
    truth = bm.evaluate(lake, lambda _: {1: 0.5, 2: 0.5}, discount=0.9).values
    errors = [1 - truth[cell] for cell in range(16) if cell not in (5, 7, 11, 12, 15)]
    with pytest.warns(match="never saw a reward"):
        run = bm.learn(lake, learner, seed=0, checkpoints=1, **how)
    assert run.history["value_error"][-1] == pytest.approx(np.mean(np.square(errors)) ** 0.5)


LINE = bm.MDP.from_function(
    lambda place, _: [(1, place + 1, 1)],
    start=0,
    actions=lambda place: ["on"] * (place < 4),
    discount=1,
)


def test_a_study_of_predictions_is_ranked_by_their_error():
    grid = {"step_size": [0.1, 1]}
    study = bm.sweep(LINE, bm.MonteCarloPrediction(), grid=grid, seeds=2, episodes=1)
    assert study.summary()["step_size", "value_error"].row(0) == (1, 0)
    assert "value_error" in study.bands().columns


def test_aggregated_states_share_the_mean_of_their_returns():
    learner = bm.MonteCarloPrediction(first_visit=False)
    run = bm.learn(LINE, learner, representation=bm.Grid(2), episodes=2, seed=0)
    assert list(np.asarray(run.values)) == [3.5, 3.5, 1.5, 1.5, 0]
    assert (run.predict(1), run.value_error) == (3.5, 0.5)
    assert "predicted values are off by 0.5," in run._repr_html_()


def test_shared_weights_learn_from_every_visit():
    loop = bm.MDP.from_function(lambda *_: [(1, 0, 1)], start=0, actions=["on"], discount=0)
    learner = bm.MonteCarloPrediction(step_size=0.5)
    run = bm.learn(loop, learner, representation=bm.Tiles(1, 2), episodes=1, step_limit=3, seed=0)
    assert run.values[0] == 1 - 0.5**3


def test_tiles_over_states_take_semi_gradient_steps():
    """The first tiling parts the states as 01|23, and the second as 0|12|3."""
    tiles = bm.Tiles(2, tilings=2, low=0, high=4)
    run = bm.learn(LINE, bm.TDPrediction(step_size=0.5), representation=tiles, episodes=3, seed=0)
    features = np.array(
        [[1, 0, 1, 0, 0], [1, 0, 0, 1, 0], [0, 1, 0, 1, 0], [0, 1, 0, 0, 1], [0] * 5]
    )
    weights = np.zeros(5)
    for state in [0, 1, 2, 3] * 3:
        error = 1 + (features[state + 1] - features[state]) @ weights
        weights += 0.5 / 2 * error * features[state]
    np.testing.assert_allclose(run.values, features @ weights)


def start(rng):
    return 0.0


def paid_by_action(place, action, rng):
    return place + 1, float(action), place == 1


TWO_STEPS = bm.Simulator(start, paid_by_action, actions=2, discount=0.5, bounds=([0], [1]))
GRID, TILES, NETWORK = bm.Grid(2), bm.Tiles(1, 2), bm.Network(4, update_every=1)


@pytest.mark.parametrize(
    ("learner", "representation", "values"),
    [
        (bm.TDPrediction(lambda seen: 1, trace_decay=0.5, traces="replacing"), TILES, [1.5, 1]),
        (bm.TDPrediction(lambda seen: int(seen[0]), step_size=0.03), NETWORK, [0.5, 1]),
        (bm.MonteCarloPrediction(lambda seen: {0: 0.1, 1: 0.9}), GRID, [1.35, 0.9]),
        (bm.MonteCarloPrediction(), GRID, [0.75, 0.5]),
    ],
    ids=["tiles", "network", "random", "uniform"],
)
def test_a_policy_on_observations_is_followed_and_valued(learner, representation, values):
    run = bm.learn(TWO_STEPS, learner, representation=representation, episodes=200, seed=0)
    assert [run.predict([0]), run.predict([1])] == pytest.approx(values, abs=0.08)


def test_an_environments_policy_is_asked_in_its_own_terms():
    cart, learner = gymnasium.make("CartPole-v1"), bm.MonteCarloPrediction(lambda seen: 1)
    run = bm.learn(cart, learner, representation=bm.Grid(1, low=-9, high=9), episodes=3, discount=1)
    assert run.predict(np.zeros(4)) == pytest.approx(run.returns["length"].mean())
    assert list(run.visits[0, 0, 0, 0].values()) == [0, run.steps]


@pytest.mark.parametrize(
    ("problem", "learner", "representation", "observation"),
    [
        (bm.problems.forest(), bm.TDPrediction([*["wait"] * 3], behaviour="uniform"), None, 1),
        (bm.problems.gambler(goal=6), bm.MonteCarloPrediction(behaviour="uniform"), None, 3),
        (bm.problems.random_walk(), bm.TDPrediction(trace_decay=0.5), NETWORK, 3),
        (bm.problems.cart_pole(), bm.TDPrediction(), bm.Tiles(2, 2), (0, 0, 0, 0)),
    ],
    ids=["td", "monte carlo", "network", "tiles"],
)
def test_a_saved_prediction_goes_on_as_one_long_run(
    problem, learner, representation, observation, tmp_path
):
    how = {"representation": representation, "seed": 0}
    run = bm.learn(problem, learner, steps=151, **how)
    run.save(tmp_path / "run")
    loaded, long = bm.load(tmp_path / "run"), bm.learn(problem, learner, steps=180, **how)
    assert loaded.predict(observation) == run.predict(observation) != long.predict(observation)
    assert loaded.resume(steps=29).predict(observation) == long.predict(observation)
