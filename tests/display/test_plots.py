import io

import matplotlib
import numpy as np
import pytest
from matplotlib.collections import PathCollection, PolyCollection
from matplotlib.quiver import Quiver

import bellmark as bm


def drawn(ax, kind):
    return [artist for artist in ax.collections if type(artist) is kind]


def legend(ax):
    return [text.get_text()[1:] for text in ax.get_legend().get_texts()]


def test_the_gap_curve_is_the_runs_history(eggs, ax):
    assert bm.plots.gap(eggs, ax) is ax
    expected = eggs.history["steps", "gap"].to_numpy()
    assert ax.lines[0].get_xydata() == pytest.approx(expected, abs=1e-6)


def test_learned_floors_lie_over_the_optimal_ones(eggs, ax):
    bm.plots.policy(eggs, ax)
    best, floors = bm.solve(eggs.problem), range(1, 13)
    boxes = {tuple(p.vertices[:4].mean(axis=0)) for p in drawn(ax, PolyCollection)[1].get_paths()}
    assert boxes == {(f, a) for f in floors for a in best.optimal_actions((2, f))}
    dots = {tuple(xy) for dots in drawn(ax, PathCollection)[3:] for xy in dots.get_offsets()}
    assert dots == {(f, eggs.policy[2, f]) for f in floors}
    assert (ax.get_xlabel(), legend(ax)[:2]) == ("floors left", ["eggs: 1", "eggs: 2"])


def test_costs_are_shown_as_positive(ax):
    bm.plots.values(bm.solve(bm.problems.egg_drop()), ax)
    assert ax.lines[1].get_xydata()[-1] == pytest.approx([25, 5.44])


def test_arrows_come_from_the_model_and_not_from_the_actions_names(ax):
    def walk(cell, action):
        row, column = np.clip(np.add(divmod(cell, 3), [(0, 1), (1, 0), (0, -1)][action]), 0, 2)
        return [(1, int(3 * row + column), -1 - 5 * (action == 1 and column < 2))]

    mdp = bm.MDP.from_function(walk, start=0, actions=lambda s: range(3 * (s != 8)), discount=1)
    bm.plots.policy(bm.solve(mdp), ax, place=lambda cell: divmod(cell, 3))
    chosen = drawn(ax, Quiver)[-1]
    assert np.array_equal(chosen.V > 0, chosen.X == 2)
    assert np.array_equal(chosen.U > 0, chosen.X < 2)


def test_a_heat_map_holds_each_states_value(ax):
    best = bm.solve(bm.problems.jump_gridworld())
    cells = bm.plots.values(best, ax).images[0].get_array()
    assert cells[0].round(1).tolist() == [22.0, 24.4, 22.0, 19.4, 17.5]


def test_a_third_part_with_few_values_gets_panels(ax):
    bm.plots.policy(bm.solve(bm.problems.blackjack(sab=False)), ax)
    assert [text.get_text() for text in ax.texts] == ["no usable ace", "usable ace"]
    assert legend(ax) == ["stick", "hit"]


def test_visits_add_up_to_the_steps(eggs, ax):
    assert sum(line.get_ydata().sum() for line in bm.plots.visits(eggs, ax).lines) == eggs.steps


def test_q_by_action_and_over_time_end_at_the_runs_values(eggs, ax):
    learned = -np.array(list(eggs.q[2, 12].values()))
    lines = bm.plots.q(eggs, (2, 12), ax).lines
    assert any(np.allclose(line.get_ydata(), learned) for line in lines)
    ax.clear()
    assert bm.plots.watched(eggs, ax).lines[0].get_ydata()[-1] in learned


def test_scores_show_each_episode(eggs, ax):
    (dots,) = bm.plots.scores(eggs, ax).collections
    assert dots.get_offsets()[:, 1].tolist() == (-eggs.returns["return"]).to_list()


def test_convergence_has_a_line_for_each_method(ax):
    solutions = [bm.solve(bm.problems.forest(), m, history=True) for m in ("vi", "pi")]
    assert legend(bm.plots.convergence(solutions, ax))[:2] == [best.method for best in solutions]
    assert ax.lines[2].get_ydata()[-1] == pytest.approx(0, abs=1e-8)


@pytest.mark.compiled
def test_a_studys_curves_have_bands_and_end_at_its_means(study, ax):
    best = study.summary().row(0, named=True)
    bm.plots.gap(study, ax)
    assert ax.lines[0].get_ydata()[-1] == pytest.approx(best["gap"], abs=1e-9)
    assert len(ax.collections) == len(legend(ax)) == 6


def test_sensitivity_to_one_setting_and_to_two(study, ax):
    assert len(bm.plots.sensitivity(study, "step_size", ax=ax).lines) == 4
    cells = bm.plots.sensitivity(study, "step_size", "ties", ax.figure.subplots()).images[0]
    rows = study.table.filter(step_size=0.1, ties="first")
    assert cells.get_array()[1, 1] == pytest.approx(rows["gap"].mean())


@pytest.mark.compiled
def test_a_large_model_is_thinned(ax):
    best = bm.solve(bm.problems.forest(20_000))
    assert len(bm.plots.values(best, ax).lines[0].get_xdata()) <= 600
    assert all(len(c.get_offsets()) <= 600 for c in bm.plots.policy(best, ax).collections)


@pytest.mark.parametrize("plot", [bm.plots.policy, bm.plots.values, bm.plots.q, bm.plots.visits])
def test_users_text_is_never_mathematics(odd, ax, plot):
    plot(bm.learn(odd, bm.QLearning(), steps=50, seed=0), ax=ax)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(drawing := io.StringIO(), format="svg")
    assert ">$x_{<" in drawing.getvalue()
    assert ">_a $b$<" in drawing.getvalue()


@pytest.mark.uncompiled
@pytest.mark.parametrize(
    "labels",
    [
        [0],
        [(), (1,)],
        [(1,), (2,)],
        [None, 2.5, "a", (1, 2), True],
        [("a", 1), ("b", 1), ("a", 2)],
        [(a, b, c, d) for a in (0, 1) for b in (0, 1) for c in "xy" for d in ((), (1,))],
        [frozenset([1]), frozenset()],
        [float("inf"), 1.0, 10**400],
    ],
)
def test_any_labels_can_be_drawn(labels, tmp_path):
    start = dict.fromkeys(labels, 1 / len(labels))
    mdp = bm.MDP.from_function(lambda s, a: [(1, a, 1)], start=start, actions=labels, discount=0.5)
    assert len(bm.solve(mdp).plot(tmp_path / "odd.svg").axes) == 2


def test_mistaken_calls_are_refused(eggs, study, ax):
    for call, complaint in [
        (lambda: bm.plots.gap(eggs.problem, ax), "run or a study"),
        (lambda: bm.plots.q(eggs, "solved", ax), "not a state with actions"),
        (lambda: bm.plots.convergence(bm.solve(eggs.problem), ax), "history=True"),
        (lambda: bm.plots.sensitivity(study, "colour", ax=ax), "step_size"),
        (lambda: eggs.plot("eggs.doc"), ".png"),
    ]:
        with pytest.raises(bm.SettingError, match=complaint):
            call()


def test_rounding_is_not_magnified(ax):
    swap = bm.MDP.from_function(
        lambda s, a: [(1, 1 - s, 1 + 2 * s)], start=0, actions=[0], discount=1
    )
    (line,) = bm.plots.values(bm.solve(swap, criterion="average"), ax).lines
    assert np.diff(line.get_ydata()) == 0


def test_each_whole_return_gets_a_bar_of_its_own(ax):
    played = bm.evaluate(bm.problems.egg_drop(floors=5), lambda state: 1, episodes=50, seed=0)
    drops, counts = np.unique(-played.to_frame()["return"], return_counts=True)
    assert [(bar.get_center()[0], bar.get_height()) for bar in played.plot(ax).patches] == list(
        zip(drops, counts, strict=True)
    )
