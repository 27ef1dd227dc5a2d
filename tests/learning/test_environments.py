"""Learning on Gymnasium environments."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import bellmark as bm
from bellmark.models.gymnasium import observed_states

LEARNER = bm.QLearning(step_size=0.5, exploration=bm.EpsilonGreedy(0.5))


class Quiz(gymnasium.Env):
    """Shows one of a few observations, and pays for the action of the same rank."""

    action_space = spaces.Discrete(3, start=-1)

    def __init__(self, space, questions, reward=1.0):
        self.observation_space, self.questions, self.reward = space, questions, reward

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.rank = int(self.np_random.integers(len(self.questions)))
        return self.questions[self.rank], {}

    def step(self, action):
        assert action in self.action_space
        return self.questions[0], self.reward if action + 1 == self.rank else 0, True, False, {}


PAIR = spaces.MultiDiscrete([2, 3], start=[0, 5])
QUIZZES = [
    (spaces.Discrete(3, start=-1), [0, np.int64(-1), np.array(1)]),
    (spaces.Tuple([spaces.Discrete(2), PAIR]), [(i % 2, np.array([1, 5 + i])) for i in range(3)]),
    (PAIR, [np.array([i % 2, 7 - i]) for i in range(3)]),
    (spaces.MultiBinary((2, 2)), [np.eye(2, k=i, dtype=np.int8) for i in (-1, 0, 1)]),
    (
        spaces.Dict(b=spaces.Discrete(3), a=PAIR),
        [{"a": np.array([0, 6]), "b": i} for i in range(3)],
    ),
]


@pytest.mark.parametrize("most_listed", [1000, 0], ids=["listed", "discovered"])
@pytest.mark.parametrize(("space", "questions"), QUIZZES, ids=lambda part: type(part).__name__)
def test_discrete_observations_are_taken_as_they_are(space, questions, most_listed, monkeypatch):
    monkeypatch.setattr(observed_states, "MAX_LISTED", most_listed)
    run = bm.learn(Quiz(space, questions), LEARNER, episodes=150, seed=0)
    assert [run.policy(question) for question in questions] == [-1, 0, 1]
    assert np.asarray(run.visits).sum() == 150


@pytest.mark.parametrize(("space", "questions"), QUIZZES, ids=lambda part: type(part).__name__)
def test_a_saved_policy_takes_the_same_observations(space, questions, tmp_path):
    bm.learn(Quiz(space, questions), LEARNER, episodes=150, seed=0).policy.save(tmp_path / "policy")
    assert list(map(bm.load(tmp_path / "policy"), questions)) == [-1, 0, 1]


def test_a_vast_space_costs_only_what_is_seen(monkeypatch):
    monkeypatch.setattr(observed_states, "MAX_STATES", 3)
    monkeypatch.setattr(observed_states, "MAX_LISTED", 2)
    space, questions = spaces.MultiDiscrete([10] * 30), [np.full(30, i) for i in range(4)]
    run = bm.learn(Quiz(space, questions[:3]), episodes=100, seed=0)
    assert [run.policy(question) for question in questions] == [-1, 0, 1, -1]
    with pytest.raises(bm.ModelError, match="over 3 states"):
        bm.learn(Quiz(space, questions), LEARNER, episodes=100, seed=0)


def test_the_same_seed_twice_on_blackjack():
    first, second = (
        bm.learn(gymnasium.make("Blackjack-v1"), LEARNER, episodes=200, seed=4).resume(episodes=50)
        for _ in range(2)
    )
    assert first.q == second.q
    assert first.policy[20, 10, 0] == 0


@pytest.mark.compiled
def test_a_policy_learned_on_blackjack_is_graded_by_its_exact_model():
    run = bm.learn(gymnasium.make("Blackjack-v1"), episodes=3000, seed=0, discount=1)
    assert 0 < bm.grade(bm.problems.blackjack(), run.policy).gap < 0.15


def test_a_table_behind_an_environment_grades_the_history():
    env = gymnasium.make("FrozenLake-v1", is_slippery=False)
    run = bm.learn(env, steps=1500, seed=0, discount=0.9)
    assert run.history["value"][-1] == pytest.approx(0.9**5)
    assert run.history["gap"][0] > run.history["gap"][-1] == pytest.approx(0)


def test_an_environment_with_no_limit_is_cut_off():
    stuck = bm.QLearning(step_size=0, exploration=bm.Greedy(), ties="first")
    run = bm.learn(gymnasium.make("CliffWalking-v1"), stuck, episodes=1, seed=0)
    assert (run.steps, run.returns["cut_off"].item()) == (10_000, 1)


def test_a_masked_action_is_never_taken_nor_in_a_target():
    learner = bm.QLearning(step_size=1, initial_value=lambda state, action: 100 * (action == 1))
    env = gymnasium.make("CliffWalking-v1")
    run = bm.learn(env, learner, steps=500, seed=0, action_mask=lambda state: [1, 0, 1, 1])
    assert not np.asarray(run.visits)[:, 1].any()
    assert np.asarray(run.q)[:, [0, 2, 3]].max() <= 0
    assert run.policy[36] != 1


BOX, CELLS = spaces.Box(0, 3, (2,)), bm.Grid(3)


@pytest.mark.parametrize(
    ("space", "representation", "questions"),
    [
        (BOX, CELLS, [np.array([i + 0.5, 1]) for i in range(3)]),
        (BOX, bm.Grid(edges=[[2, 4]], features=sum), [[i + 0.5, i] for i in range(3)]),
        (spaces.Dict(x=BOX), CELLS, [{"x": np.array([1, i + 0.5])} for i in range(3)]),
    ],
)
def test_continuous_observations(space, representation, questions):
    run = bm.learn(
        Quiz(space, questions), LEARNER, episodes=150, seed=0, representation=representation
    )
    assert [run.policy(question) for question in questions] == [-1, 0, 1]


@pytest.mark.parametrize(
    ("env", "keywords", "message"),
    [
        (Quiz(BOX, [np.array([np.nan, 0])]), {"representation": CELLS}, "NaN"),
        (Quiz(BOX, [np.zeros(1)]), {"representation": CELLS}, "of 2 numbers, not array"),
        (Quiz(spaces.Discrete(2), [5]), {}, "5 is not in its space"),
        (Quiz(PAIR, [np.array([0.5, 5])]), {}, "not in its space"),
        (Quiz(spaces.Discrete(2), [0], reward=np.nan), {}, "reward that is NaN"),
        (Quiz(spaces.Discrete(2), [0]), {"action_mask": True}, "no 'action_mask'"),
        (Quiz(spaces.Discrete(2), [0]), {"action_mask": lambda state: [1]}, "each of 3 actions"),
        (Quiz(spaces.Discrete(2), [0]), {"action_mask": lambda state: [0] * 3}, "allows no action"),
        (gymnasium.make("Pendulum-v1"), {}, "Discrete actions"),
    ],
)
def test_faults_are_named(env, keywords, message):
    with pytest.raises((bm.ModelError, bm.SettingError), match=message):
        bm.learn(env, LEARNER, episodes=50, seed=0, **keywords)


def test_an_environments_exception_surfaces_with_its_own_line():
    class Broken(Quiz):
        def step(self, action):
            raise LookupError("lost my place")

    with pytest.raises(LookupError, match="lost my place") as caught:
        bm.learn(Broken(spaces.Discrete(1), [0]), LEARNER, steps=5, seed=0)
    assert caught.traceback[-1].name == "step"


@pytest.mark.parametrize(
    "space",
    [
        spaces.Box(0, np.inf, (1,), np.int64),
        spaces.Box(-np.inf, 5, (1,), np.int8),
        spaces.Box(0, np.iinfo(np.int32).max, (1,), np.int64),
        spaces.Box(0, np.finfo(np.float32).max, (1,)),
        spaces.Dict(count=spaces.Box(0, np.inf, (1,), np.int16)),
    ],
    ids=str,
)
def test_a_types_extreme_is_no_bound(space):
    seen = [np.array([i]) for i in range(3)]
    questions = [{"count": part} for part in seen] if isinstance(space, spaces.Dict) else seen
    with pytest.raises(bm.SettingError, match="feature 0 has no bounds"):
        bm.learn(Quiz(space, questions), representation=bm.Grid(widths=1), steps=5)
    grid = bm.Grid(3, low=0, high=3)
    run = bm.learn(Quiz(space, questions), LEARNER, representation=grid, steps=150, seed=0)
    assert [run.policy(question) for question in questions] == [-1, 0, 1]


def test_the_range_of_a_byte_is_a_bound():
    questions = [np.array([100 * i]) for i in range(3)]
    env = Quiz(spaces.Box(0, 255, (1,), np.uint8), questions)
    run = bm.learn(env, LEARNER, representation=CELLS, steps=150, seed=0)
    assert [run.policy(question) for question in questions] == [-1, 0, 1]
