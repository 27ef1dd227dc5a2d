import dataclasses
import math

import numpy as np
import pytest

import bellmark as bm
from bellmark.learning.representations import perceptron
from bellmark.learning.representations.representation import Observations

CART = bm.problems.cart_pole()
BOUNDS = {"low": (-2.4, -3, -0.21, -3.5), "high": (2.4, 3, 0.21, 3.5)}
STEADY = bm.QLearning(step_size=0.1)


def bins(grid, *values):
    cells = grid.cells(Observations.unbounded(1))
    return [cells.cell((value,)) for value in values]


def test_grids_by_count_width_and_edges():
    values = -math.inf, -1, 0, 2.49, 2.5, 9.99, 10, 1e300
    expected = [0, 0, 0, 0, 1, 3, 3, 3]
    assert bins(bm.Grid(4, low=0, high=10), *values) == expected
    assert bins(bm.Grid(widths=2.5, low=0, high=9), *values) == expected
    assert bins(bm.Grid(edges=[[2.5, 5, 7.5]]), *values) == expected


def test_whole_numbers_fall_in_the_bins_that_division_gives():
    for width in range(1, 120):
        values = range(-150, 1000, 7 if width % 7 == 0 else width)
        assert bins(bm.Grid(widths=width, low=-150, high=1000), *values) == [
            (value + 150) // width for value in values
        ]


def walk_reset(rng):
    return 0.0


def walk_step(place, action, rng):
    place += (0.13 if action else -0.11) + 0.05 * rng.random()
    return place, float(place > 1), abs(place) > 1


WALK = bm.Simulator(walk_reset, walk_step, actions=2, discount=0.9, bounds=([-1], [1]))


def test_a_grids_states_are_its_cells():
    run = bm.learn(WALK, STEADY, steps=3000, seed=0, representation=bm.Grid(4))
    assert list(run.q) == [(0,), (1,), (2,), (3,)]
    assert run.policy.q([0.7]).tolist() == list(run.q[(3,)].values())
    assert run.policy([0.7]) == 1
    again = bm.learn(WALK, STEADY, steps=1001, seed=0, representation=bm.Grid(4)).resume(steps=1999)
    assert again.q == run.q


def test_a_mask_binds_learning_and_the_policy():
    run = bm.learn(
        WALK,
        STEADY,
        steps=2000,
        seed=0,
        representation=bm.Grid(4),
        action_mask=lambda seen: (seen[0] < 0.2, True),
    )
    assert run.visits[(3,), 0] == 0 < run.visits[(2,), 0]
    assert run.policy([0.3]) == 1


def test_an_uncompiled_simulator_learns_too():
    run = bm.learn(
        dataclasses.replace(WALK, compiled=False),
        STEADY,
        steps=3000,
        seed=0,
        representation=bm.Grid(4),
    )
    assert bm.evaluate(WALK, run.policy).value > 0.3


def test_tiles_follow_linear_sarsa_with_traces():
    seen = []

    def step(place, action, rng):
        seen.append((place, action, *(outcome := walk_step(place, action, rng))))
        return outcome

    walk = dataclasses.replace(WALK, step=step, compiled=False)
    learner = bm.Sarsa(
        step_size=0.4,
        trace_decay=0.5,
        trace_cutoff=1e-13,
        initial_value=0.2,
        exploration=bm.EpsilonGreedy(0.8),
    )
    run = bm.learn(walk, learner, episodes=12, seed=0, representation=bm.Tiles(5, tilings=4))

    def features(place, action):
        active = np.zeros((4, 6, 2))
        active[range(4), ((place + 1) * 2.5 + np.arange(4) / 4).astype(int), action] = 1
        return active.ravel()

    weights, traces = np.full(48, 0.05), np.zeros(48)
    for (place, action, _, reward, ended), following in zip(seen, [*seen[1:], None], strict=True):
        ahead = 0 if ended else weights @ features(*following[:2])
        traces += features(place, action)
        weights += 0.4 / 4 * (reward + 0.9 * ahead - weights @ features(place, action)) * traces
        traces *= 0 if ended else 0.45
    for place in np.linspace(-0.99, 0.99, 20):
        assert run.policy.q([place]) == pytest.approx(
            [weights @ features(place, a) for a in (0, 1)]
        )


@pytest.mark.parametrize("sizes", [[3, 2], [3, 5, 2], [2, 4, 6, 3]])
def test_the_networks_gradient_matches_finite_differences(sizes):
    rng = np.random.default_rng(0)
    layers, (signals, slopes) = perceptron.random_layers(sizes, rng), np.zeros((2, len(sizes), 6))
    signals[0, : sizes[0]] = inputs = rng.normal(size=sizes[0])

    def output():
        values = inputs
        for layer in layers:
            raw = values @ layer[:-1] + layer[-1]
            values = np.maximum(raw, 0)
        return raw[1]

    gradient = perceptron.filled_like(layers, 0)
    perceptron.forward(layers, signals)
    perceptron.backward(layers, signals, slopes, gradient, 1, 2.0)
    assert signals[-1, 1] == pytest.approx(here := output())
    for layer, slope in zip(layers, gradient, strict=True):
        for at in np.ndindex(layer.shape):
            layer[at] += 1e-7
            assert slope[at] == pytest.approx(2 * (output() - here) / 1e-7, abs=1e-6)
            layer[at] -= 1e-7


def test_adams_first_steps_have_the_step_size():
    layers = (np.zeros((2, 2)),)
    adam = perceptron.new_adam(layers)
    for _ in range(3):
        adam.gradient[0][:] = [[5, -0.1], [300, 0]]
        adam.ascend(layers, 0.01)
    np.testing.assert_allclose(layers[0], [[0.03, -0.03], [0.03, 0]], rtol=1e-5)


@pytest.mark.uncompiled
@pytest.mark.parametrize("replay", [0, 50])
def test_a_network_finds_known_values(replay):
    def step(place, action, rng):
        return 1.0, float(action * place), place == 1

    two_steps = bm.Simulator(walk_reset, step, actions=2, discount=0.5, compiled=False)
    network = bm.Network(6, replay=replay, batch=2, update_every=1, target_every=5)
    learner = bm.QLearning(step_size=bm.Linear(0.03, 0, 1200), exploration=bm.EpsilonGreedy(1))
    policy = bm.learn(two_steps, learner, steps=1200, seed=0, representation=network).policy
    assert [*policy.q([0]), *policy.q([1])] == pytest.approx([0.5, 0.5, 0, 1], abs=0.03)


@pytest.mark.parametrize(
    ("learner", "representation", "message"),
    [
        (STEADY, bm.Grid(widths=3), "feature 1 has no bounds"),
        (STEADY, bm.Grid((3, 3), **BOUNDS), "each of the 4 features"),
        (STEADY, bm.Grid(1000, **BOUNDS), "the limit is"),
        (STEADY, bm.Grid(3, low=1, high=0), "low must be below high"),
        (STEADY, bm.Grid(edges=[[1, 0]] * 4), "must rise"),
        (STEADY, bm.Grid(3, low=0, high=1, features=lambda seen: seen[0] * math.nan), "NaN"),
        (bm.DynaQ(), bm.Tiles(**BOUNDS), "DynaQ needs a table"),
        (bm.Sarsa(step_size=bm.Power(1)), bm.Tiles(**BOUNDS), "counts visits"),
        (bm.Sarsa(exploration=bm.UpperConfidence()), bm.Network(), "UpperConfidence"),
        (bm.Sarsa(), bm.Network(), r"Network\(replay=0\)"),
        (bm.MonteCarlo(), bm.Network(), "single steps"),
        (bm.TDPrediction(behaviour="uniform"), bm.Grid(3, **BOUNDS), "needs a table of states"),
        (bm.TDPrediction(step_size=bm.Power(1)), bm.Tiles(), "counts visits"),
    ],
)
def test_what_makes_no_sense_is_refused_by_name(learner, representation, message):
    with pytest.raises((bm.SettingError, bm.ModelError), match=message):
        bm.learn(CART, learner, steps=10, seed=0, representation=representation)


@pytest.mark.uncompiled
def test_replacing_traces_set_each_active_weight_to_one(tmp_path):
    """Sutton and Barto's Sarsa(lambda) with binary features. The tilings part 01|23 and 0|12|3."""
    line = bm.Simulator(walk_reset, lambda at, *_: (at + 1, 1.0, at == 3), actions=1, discount=0.9)
    learner = bm.Sarsa(step_size=0.5, trace_decay=0.8, traces="replacing")
    tiles = bm.Tiles(2, tilings=2, low=0, high=4)
    bm.learn(line, learner, representation=tiles, steps=6, seed=0).save(tmp_path / "run")
    run = bm.load(tmp_path / "run", line).resume(steps=6)
    features = np.array(
        [[1, 0, 1, 0, 0], [1, 0, 0, 1, 0], [0, 1, 0, 1, 0], [0, 1, 0, 0, 1], [0] * 5]
    )
    weights = traces = np.zeros(5)
    for at in [0, 1, 2, 3] * 3:
        traces = np.maximum(0.9 * 0.8 * traces * (at > 0), features[at])
        weights = (
            weights + 0.5 / 2 * (1 + (0.9 * features[at + 1] - features[at]) @ weights) * traces
        )
    assert [run.policy.q([at])[0] for at in range(4)] == pytest.approx(features[:4] @ weights)
