"""Grid worlds are drawn as maps, in their own words."""

import gymnasium
import numpy as np
import pytest
from matplotlib.collections import LineCollection
from matplotlib.quiver import Quiver

import bellmark as bm


def arrows(ax):
    chosen = [each for each in ax.collections if isinstance(each, Quiver)][-1]
    steps = zip(np.sign(chosen.V), np.sign(chosen.U), strict=True)
    return dict(zip(zip(chosen.Y, chosen.X, strict=True), steps, strict=True))


def legend(ax):
    return [text.get_text()[1:] for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize("as_arrays", [False, True])
def test_a_lake_is_a_map_even_when_it_comes_as_bare_arrays(ax, as_arrays):
    env = gymnasium.make("FrozenLake-v1", desc=["SFF", "HHF", "GFF"], is_slippery=False)
    lake = bm.MDP.from_gymnasium(env, discount=0.9)
    if as_arrays:
        lake = bm.MDP.from_arrays(*lake.to_arrays("sas"), "sas", discount=0.9, start=0)
    bm.plots.policy(bm.solve(lake), ax)
    right, down, left = (0, 1), (1, 0), (0, -1)
    assert arrows(ax) == {
        (0, 0): right, (0, 1): right, (0, 2): down, (1, 2): down, (2, 2): left, (2, 1): left
    }  # fmt: skip
    assert legend(ax) == ["chosen", "start", "goal", "other end"]


@pytest.mark.compiled
def test_a_taxi_gets_a_map_with_walls_for_each_leg_of_a_trip(ax):
    bm.plots.policy(bm.solve(gymnasium.make("Taxi-v4"), discount=0.9), ax)
    assert [text.get_text() for text in ax.texts] == [
        "passenger at red, bound for green",
        "passenger aboard, bound for green",
    ]
    assert {"pick up", "drop off"} <= set(legend(ax))
    walls = [each for each in ax.collections if isinstance(each, LineCollection)][-1]
    assert len(walls.get_segments()) == 2 * 6


def test_bars_of_time_add_up_however_far_apart_the_states_lie(ax):
    ring = lambda state, _: [(1, (round(state**0.5) + 1) ** 2 % 200**2, 1)]  # noqa: E731
    mdp = bm.MDP.from_function(ring, start=0, actions=[0], discount=0.5)
    bars = bm.plots.shares(bm.solve(mdp), ax).patches
    assert sum(bar.get_height() for bar in bars) == pytest.approx(100)
    assert min(bar.get_width() for bar in bars) > 200**2 / 100
