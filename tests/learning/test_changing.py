"""Going on with a run on a changed problem, and the learner that is made for that."""

import math

import gymnasium
import numpy as np
import pytest

import bellmark as bm
from bellmark.compile.streams import new_stream
from tests.learning.experience import ACTIONS, STATES, Diary

pytestmark = pytest.mark.uncompiled

BEFORE, AFTER = (
    bm.problems.gridworld(layout, slip=0.2, discount=0.9) for layout in ("S#G/...", "G../#.S")
)


class First(bm.Agent):
    steps = 0

    def act(self, state, actions):
        return actions[self.steps % 3]

    def update(self, step):
        self.steps += 1


@pytest.mark.parametrize(
    "learner",
    [
        bm.Sarsa(trace_decay=0.9),
        bm.DoubleQLearning(),
        bm.MonteCarlo(),
        bm.DynaQ(planning_steps=2),
        bm.DynaQPlus(planning_steps=2),
        bm.TDPrediction(behaviour="uniform"),
        bm.ActorCritic(),
    ],
    ids=repr,
)
def test_numbering_the_states_anew_changes_nothing(learner):
    def outcomes(cell, move):
        pair = BEFORE.pairs.find(BEFORE.states.index(cell), move) if cell != "new" else 0
        return [(p, BEFORE.states[after], r) for p, after, r in BEFORE.transitions.of(pair)]

    def actions(cell):
        return ["wait"] if cell == "new" else BEFORE.actions(cell)

    states = ["new", *reversed(list(BEFORE.states))]
    same = bm.MDP.from_function(
        outcomes, start=(0, 0), actions=actions, states=states, discount=0.9
    )
    run = bm.learn(BEFORE, learner, episodes=3, seed=0, checkpoints=1)
    moved, stayed = (run.resume(problem=p, steps=40, checkpoints=1) for p in (same, None))
    for state in BEFORE.states:
        assert (moved.q[state], moved.values[state]) == (stayed.q[state], stayed.values[state])
    assert moved.regret == pytest.approx(stayed.regret)


@pytest.mark.parametrize("learner", [bm.DynaQ(recall="latest"), bm.Planner(), First()], ids=repr)
def test_each_stretch_is_graded_on_its_own_problem(learner):
    run = bm.learn(BEFORE, learner, steps=16, seed=0, checkpoints=2)
    longer = run.resume(problem=AFTER, steps=20, checkpoints=2)
    assert longer.history.head(2).equals(run.history)
    assert longer.history["gap"][-1] == pytest.approx(bm.grade(AFTER, longer.policy).gap)

    best, lost = bm.solve(AFTER), 0
    for state in best.policy:
        for action, visits in longer.visits[state].items():
            earlier = run.visits[state].get(action, 0) if state in BEFORE.states else 0
            lost += (visits - earlier) * (best.values[state] - best.q[state, action])
    assert longer.regret == pytest.approx(run.regret + lost)
    assert longer.visits[1, 0] == run.visits[1, 0]  # It is a wall now.


@pytest.mark.parametrize("kind", [bm.DynaQPlus, bm.PrioritisedSweeping])
def test_a_changed_run_is_saved_and_goes_on(kind, tmp_path):
    run = bm.learn(BEFORE, kind(planning_steps=1), steps=20, seed=0, checkpoints=1)
    run.resume(problem=AFTER, steps=10, checkpoints=1).save(tmp_path / "run")
    longer = bm.load(tmp_path / "run").resume(steps=10, checkpoints=1)
    whole = run.resume(problem=AFTER, steps=20, checkpoints=2)
    assert longer.q == whole.q
    assert longer.history.equals(whole.history)


def test_a_policy_kept_before_the_change_is_not_returned_after_it(monkeypatch):
    def paying(best):
        def step(place, action, rng):
            return place, float(action == best), True

        return bm.Simulator(lambda rng: 0.0, step, actions=2, discount=1, bounds=([0], [1]))

    monkeypatch.setattr("bellmark.learning.engine.keeper.FIRST_TRIAL", 50)
    run = bm.learn(
        paying(1), bm.QLearning(step_size=1), representation=bm.Grid(1), steps=80, seed=0
    )
    assert (run.policy([0]), run.resume(problem=paying(0), steps=40).policy([0])) == (1, 0)


def test_a_policy_by_position_does_not_follow_states_that_move():
    run = bm.learn(bm.problems.forest(), bm.TDPrediction(["wait"] * 3), steps=20, seed=0)
    with pytest.raises(bm.SettingError, match="a dict or a function"):
        run.resume(problem=bm.problems.forest(4), steps=1)


def test_an_environment_can_change():
    lake, open_lake = (
        gymnasium.make("FrozenLake-v1", desc=desc, is_slippery=False)
        for desc in (["SG", "FF"], ["SH", "GF"])
    )
    run = bm.learn(lake, bm.QLearning(step_size=1), episodes=10, seed=0)
    longer = run.resume(problem=open_lake, episodes=30)
    assert (run.policy[0], longer.policy[0], longer.grade.gap) == (2, 1, 0)


@pytest.mark.parametrize(
    ("problem", "message"),
    [
        (bm.problems.cart_pole(), "cannot change into each other"),
        (bm.problems.gambler(goal=4), "run's discount, 0.9"),
        (
            bm.MDP.from_function(lambda *_: [(1, 0, 1)], start=0, actions=["cut"], discount=0.9),
            "'wait'.*not take any away",
        ),
    ],
)
def test_what_cannot_follow_is_refused(problem, message):
    run = bm.learn(bm.problems.forest(), bm.QLearning(), steps=50, seed=0)
    with pytest.raises((bm.SettingError, bm.ModelError), match=message):
        run.resume(problem=problem, steps=1)


def test_dyna_q_plus_adds_a_bonus_to_the_latest_outcome():
    env, settings = Diary(), {"exploration": bm.Greedy(), "ties": "first"}
    learner = bm.DynaQPlus(planning_steps=2, bonus=0.1, step_size=0.4, discount=0.9, **settings)
    run = bm.learn(env, learner, episodes=10, seed=3)
    stream = new_stream(np.random.SeedSequence(3).spawn(2)[1])
    (q, plain), model, tried = np.zeros((2, STATES + 1, ACTIONS)), {}, set()

    def update(q, pair, reward, after):
        q[pair] += 0.4 * (reward + 0.9 * q[after].max() - q[pair])

    with np.errstate(over="ignore"):
        for now, (state, action, reward, after, terminated, _) in enumerate(env.steps):
            stream.bits()  # Went on choosing the action.
            assert action == q[state].argmax()
            after = STATES if terminated else after
            for table in q, plain:
                update(table, (state, action), reward, after)
            for other in range(ACTIONS):
                model.setdefault((state, other), (0, state, 0))
            model[state, action] = reward, after, now
            for _ in range(2):
                pair, (reward, after, then) = list(model.items())[stream.below(len(model))]
                update(q, pair, reward + 0.1 * math.sqrt(now - then), after)
                if pair in tried:
                    update(plain, pair, reward, after)
            tried.add((state, action))
    np.testing.assert_allclose(run.q, plain[:-1])
