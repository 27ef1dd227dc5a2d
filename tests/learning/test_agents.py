"""Users' own agents."""

import collections
import dataclasses
import enum
import functools
import json
import pickle
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import numpy as np
import pytest

import bellmark as bm
from bellmark.learning.agents.encoding import decoded

pytestmark = pytest.mark.filterwarnings("ignore:.*never saw a reward")

EGGS = bm.problems.egg_drop(floors=5)
CORRIDOR = bm.problems.short_corridor(step_limit=50)


class Q(bm.Agent):
    discount = 1.0

    def __init__(self, step_size=0.5, epsilon=0.2):
        self.alpha, self.epsilon = step_size, epsilon

    def begin(self, rng):
        self.rng = rng
        self.q = collections.defaultdict(lambda: 1e-6 * self.rng.random())

    def act(self, state, actions):
        if self.rng.random() < self.epsilon:
            return random.choice(actions)
        return self.policy(state, actions)

    def update(self, step):
        rest = max((self.q[step.next_state, a] for a in step.next_actions), default=0)
        error = step.reward + self.discount * rest - self.q[step.state, step.action]
        self.q[step.state, step.action] += self.alpha * error

    def policy(self, state, actions):
        return max(actions, key=lambda action: self.q[state, action])


class Diarist(bm.Agent):
    """Takes the last action, and keeps every step."""

    def __init__(self):
        self.steps = []

    def act(self, state, actions):
        return actions[-1]

    def update(self, step):
        self.steps.append(step)


@dataclasses.dataclass
class Answering(bm.Agent):
    answer: object

    def act(self, state, actions):
        return self.answer


def errand():
    moves = {"walk": [(1, "shop", -1)], "wait": [(1, "shop", -2)], "buy": [(1, "done", 5)]}
    actions = {"home": ["walk"], "shop": ["wait", "buy"], "done": []}
    return bm.MDP.from_function(
        lambda s, a: moves[a], start="home", actions=actions.get, discount=1
    )


def test_steps_come_in_the_models_own_labels():
    given = Diarist()
    run = bm.learn(errand(), given, episodes=1)
    assert run.agent.steps == [
        ("home", "walk", -1, "shop", ("wait", "buy"), False, False),
        ("shop", "buy", 5, "done", (), True, False),
    ]
    assert (run.learner is given, given.steps) == (True, [])
    assert (dict(run.policy), run.value, run.regret) == ({"home": "walk", "shop": "buy"}, 4, 0)
    (cut,) = bm.learn(errand(), given, steps=1, step_limit=1).agent.steps
    assert cut[3:] == ("shop", ("wait", "buy"), False, True)


@pytest.mark.uncompiled
@pytest.mark.parametrize("compiled", [True, False])
def test_a_simulator_shows_its_observation_and_its_actions_names(compiled):
    corridor = dataclasses.replace(CORRIDOR, compiled=compiled)
    run = bm.learn(corridor, Diarist(), steps=2)
    assert run.agent.steps[1] == ((0.0,), "right", -1, (0.0,), ("left", "right"), False, False)
    assert run.policy((0.0,)) == 1


@pytest.mark.uncompiled
def test_an_environment_shows_what_it_observes_or_a_grids_cell():
    pole = gymnasium.make("CartPole-v1")
    steps = bm.learn(pole, Diarist(), episodes=1, seed=0).agent.steps
    assert steps[0].next_state is steps[1].state
    assert steps[-1].terminated
    assert abs(steps[-1].next_state[2]) > 0.2 > abs(steps[0].state[2])
    run = bm.learn(pole, Diarist(), episodes=1, seed=0, representation=bm.Grid(2, low=-1, high=1))
    assert run.agent.steps[-1].next_state == (1, 1, 0, 0)
    assert run.policy(steps[0].state) == 1
    (hand, *_) = bm.learn(gymnasium.make("Blackjack-v1"), Diarist(), steps=1).agent.steps
    assert (type(hand.state), len(hand.state)) == (tuple, 3)


@pytest.mark.uncompiled
def test_a_mask_narrows_the_actions():
    taxi = gymnasium.make("Taxi-v4")
    run = bm.learn(taxi, Diarist(), steps=5, seed=0, action_mask=True, checkpoints=1)
    for step in run.agent.steps:
        assert step.next_actions == tuple(np.flatnonzero(taxi.unwrapped.action_mask(step[3])))
    assert run.policy(step.state) == step.action
    assert run.history["regret"][-1] > 0
    run = bm.learn(CORRIDOR, Diarist(), steps=1, action_mask=lambda seen: (True, False))
    assert (run.agent.steps[0].action, run.policy((0.0,))) == ("left", 0)


@pytest.mark.compiled
def test_q_learning_as_an_agent_matches_the_built_in_one():
    learners = {
        "own": Q(),
        "built in": bm.QLearning(step_size=0.5, exploration=bm.EpsilonGreedy(0.2)),
    }
    study = bm.sweep(EGGS, learners, seeds=40, steps=300, checkpoints=1)
    assert study.compare(metric="regret", confidence=0.999).winner is None


def test_a_seed_fixes_a_run_whatever_the_checkpoints_and_pauses(tmp_path):
    outside = random.getstate()
    whole = bm.learn(EGGS, Q(), steps=80, seed=1, checkpoints=1)
    assert random.getstate() == outside
    assert bm.learn(EGGS, Q(), steps=80, seed=1, checkpoints=8).agent.q == whole.agent.q
    assert bm.learn(EGGS, Q(), steps=80, seed=2, checkpoints=1).agent.q != whole.agent.q
    half = bm.learn(EGGS, Q(), steps=9, seed=1, checkpoints=1)
    half.save(tmp_path / "run.bellmark")
    for run in half, half, bm.load(tmp_path / "run.bellmark", learner=Q()):
        assert run.resume(steps=71, checkpoints=1).agent.q == whole.agent.q


@pytest.mark.uncompiled
def test_a_run_can_be_pickled():
    run = pickle.loads(pickle.dumps(bm.learn(EGGS, Diarist(), steps=2, checkpoints=1)))
    assert len(run.resume(steps=1).agent.steps) == 3


@pytest.mark.uncompiled
def test_a_random_policy_is_graded_as_such():
    class Mixed(Diarist):
        def policy(self, state, actions):
            return {"wait": 0.25, "buy": 0.75}

    run = bm.learn(errand(), Mixed(), steps=2)
    assert run.policy["shop"] == {"wait": 0.25, "buy": 0.75}
    assert run.history["value"][-1] == run.value == pytest.approx(4 - 2 / 3)
    played = bm.learn(CORRIDOR, Answering({"left": 0.4, "right": 0.6}), episodes=100, seed=0)
    assert played.policy((0.0,)) == {0: 0.4, 1: 0.6}
    assert played.returns["return"].mean() == pytest.approx(-11.7, abs=3)


@pytest.mark.uncompiled
def test_without_a_policy_it_is_graded_by_how_it_acts():
    class Coin(bm.Agent):
        def act(self, state, actions):
            return actions[np.random.randint(len(actions))]

    run = bm.learn(errand(), Coin(), steps=100, seed=0, checkpoints=1)
    assert run.policy["shop"]["buy"] == pytest.approx(0.5, abs=0.06)
    assert bm.diagnose(run).causes[0].kind in ("undecided", "misjudged")


@pytest.mark.uncompiled
def test_play_is_fixed_by_its_own_seed():
    class Coin(Q):
        def policy(self, state, actions):
            return actions[self.rng.integers(2)]

    policy = bm.learn(CORRIDOR, Coin(), steps=2, seed=0).policy
    first, again, other = (bm.evaluate(CORRIDOR, policy, episodes=5, seed=s) for s in (0, 0, 1))
    assert first.steps == again.steps != other.steps


@pytest.mark.parametrize(
    ("answer", "complaint"),
    [
        ("fly", r"Answering.act chose the action 'fly' in state 'home'.*\['walk'\]"),
        ("buy", "action 'buy' in state 'home'"),
        (None, "action None"),
        (["walk"], r"action \['walk'\]"),
        ({"walk": 0.5}, "sum to 1"),
        ({"walk": "all"}, "sum to 1"),
    ],
)
def test_an_illegal_answer_is_named(answer, complaint):
    with pytest.raises(bm.ModelError, match=complaint):
        bm.learn(errand(), Answering(answer), steps=1)


@pytest.mark.parametrize("method", ["act", "update", "policy"])
def test_its_exception_arrives_with_its_place(method):
    broken = type("Broken", (Diarist,), {method: lambda *_: 1 / 0})
    with pytest.raises(ZeroDivisionError) as caught:
        bm.learn(errand(), broken(), steps=5)
    (note,) = caught.value.__notes__
    assert f"Broken.{method}" in note
    assert "'shop'" in note or "'home'" in note


@pytest.mark.uncompiled
def test_what_cannot_work_is_refused():
    locked = Diarist()
    locked.lock = threading.Lock()
    for learner, keywords, complaint in [
        (Q, {}, r"pass Q\(\)"),
        (bm.Agent(), {}, "needs a method act"),
        (locked, {}, "is copied for each run"),
        (Q(), {"representation": bm.Tiles()}, "a Grid or no representation"),
        (Q(), {"watch": "home"}, "keeps its own"),
    ]:
        with pytest.raises(bm.SettingError, match=complaint):
            bm.learn(errand(), learner, steps=1, **keywords)
    with pytest.raises(bm.SettingError, match=r"run\.agent"):
        bm.learn(errand(), Q(), steps=1).q  # noqa: B018


@pytest.mark.uncompiled
def test_a_study_varies_arguments_and_attributes(tmp_path):
    given, grid = Q(), {"step_size": [0.1, 1], "learner.discount": [0.5]}
    given.epsilon = 0.3
    how = {"grid": grid, "seeds": 2, "steps": 30, "checkpoints": 1}
    study = bm.sweep(EGGS, given, **how, directory=tmp_path)
    agent = study.run("step_size=0.1, learner.discount=0.5").agent
    assert (agent.alpha, agent.epsilon, agent.discount) == (0.1, 0.3, 0.5)
    with ThreadPoolExecutor(1) as threads:
        assert bm.sweep(EGGS, given, **how, executor=threads).table.equals(study.table)
    assert bm.sweep(EGGS, given, **how, directory=tmp_path).table.equals(study.table)
    with pytest.raises(bm.SettingError, match="different study"):
        bm.sweep(EGGS, Q(), **how, directory=tmp_path)
    with pytest.raises(bm.SettingError, match="there are step_size, epsilon"):
        bm.sweep(EGGS, given, grid={"rate": [1]}, steps=1)


@pytest.mark.uncompiled
def test_a_loaded_run_shows_all_but_needs_its_agent_to_go_on(tmp_path):
    run = bm.learn(EGGS, Q(0.1), steps=30, seed=0, checkpoints=2)
    run.save(path := tmp_path / "run.bellmark")
    loaded = bm.load(path)
    assert (loaded.policy, loaded.lacking) == (run.policy, ("learner",))
    assert loaded.history.equals(run.history)
    assert loaded.to_frame().columns == ["state", "action"]
    assert "Q, step_size=0.1" in loaded.report(tmp_path / "run.html").read_text()
    with pytest.raises(bm.SettingError, match="learner="):
        loaded.resume(steps=1)
    for other in Q(), Diarist():
        with pytest.raises(bm.SettingError, match="differs"):
            bm.load(path, learner=other)
    assert bm.load(path, learner=Q(step_size=0.1, epsilon=0.2)).agent.q == run.agent.q


@pytest.mark.uncompiled
def test_a_policy_that_is_the_agent_itself_is_saved_too(tmp_path):
    run = bm.learn(CORRIDOR, Q(), steps=30, seed=0)
    run.policy.save(path := tmp_path / "policy.bellmark")
    assert bm.load(path, learner=Q())((0.0,)) == run.policy[(0.0,)]
    with pytest.raises(bm.SettingError, match="learner="):
        bm.load(path)((0.0,))
    run.save(path)
    assert bm.load(path, learner=Q()).resume(steps=9).agent.q == run.resume(steps=9).agent.q


class Mood(enum.Enum):
    CALM = 1


@dataclasses.dataclass(slots=True)
class Node:
    children: list
    parent: object = None


class Hoarder(Diarist):
    def __init__(self, schedule, model):
        super().__init__()
        self.schedule, self.model = schedule, model

    def begin(self, rng):
        width = 3
        self.tables = collections.defaultdict(lambda: collections.defaultdict(lambda: width))
        self.rows = collections.defaultdict(functools.partial(np.zeros, 2))
        self.draw, self.python = rng.random, random.Random(1)
        self.root = Node([])

    def update(self, step):
        super().update(step)
        self.tables[step.state][step.action] += 1
        self.rows[step.state] += self.draw()
        self.root.children.append(Node([], self.root))
        self.odds = {np.float32(1.5), b"\0", 2j, range(3), Mood.CALM, float("inf"), 10**30}
        self.queue = collections.deque([collections.Counter("aab")], maxlen=2)


@pytest.mark.uncompiled
def test_ordinary_data_and_closures_survive_saving(tmp_path):
    def hoarder():
        return Hoarder(lambda n: 2 * n, model)

    model = errand()
    run = bm.learn(model, hoarder(), steps=3, seed=0, checkpoints=1)
    run.save(tmp_path / "run.bellmark")
    ours, theirs = run.agent, bm.load(tmp_path / "run.bellmark", learner=hoarder()).agent
    for name in "steps", "tables", "odds", "queue", "model":
        assert getattr(ours, name) == getattr(theirs, name)
    assert (theirs.tables["new"]["new"], theirs.schedule(2), theirs.queue.maxlen) == (3, 4, 2)
    assert theirs.rows["home"].tolist() == ours.rows["home"].tolist() != theirs.rows["new"].tolist()
    assert (theirs.draw(), theirs.python.random()) == (ours.draw(), ours.python.random())
    assert theirs.root.children[2].parent is theirs.root


@pytest.mark.uncompiled
def test_what_is_not_data_costs_only_resuming_from_a_file(tmp_path):
    class Odd(Diarist):
        def begin(self, rng):
            self.best = bm.solve(EGGS)

    run = bm.learn(errand(), Odd(), steps=2)
    assert len(run.resume(steps=1, problem=errand()).agent.steps) == 3
    with pytest.warns(UserWarning, match="cannot be resumed: it holds a Solution"):
        run.save(tmp_path / "run.bellmark")
    loaded = bm.load(tmp_path / "run.bellmark", learner=Odd())
    assert loaded.value == 4
    with pytest.raises(bm.ModelError, match="could not be saved"):
        loaded.resume(steps=1)


@pytest.mark.parametrize(
    "data",
    [
        ["known", "builtins.print"],
        ["object", ["known", "Q.act"], ["tuple"], None, ["tuple"], ["tuple"]],
        ["method", ["known", "Q.act"], "__globals__"],
        ["method", ["number", "<f8", 1.0], "tofile"],
        ["known", "builtins.eval"],
        ["known", "numpy.save"],
    ],
)
def test_reading_calls_none_of_the_agents_code_and_finds_no_other(data):
    class Thorough(Q):
        def report(self, path):
            np.save(path, self.network.eval())

    with pytest.raises(ValueError, match="its agent holds"):
        decoded({"memory": np.frombuffer(json.dumps(data).encode(), np.uint8)}, Thorough())
