import gymnasium
import numpy as np
import pytest

import bellmark as bm

pytestmark = pytest.mark.filterwarnings("ignore:the run never saw a reward")


def random_model(seed, states=20, actions=3):
    """Rewards are of any scale and sign, and actions differ by less than their luck does."""
    rng = np.random.default_rng(seed)
    transitions = rng.dirichlet(np.full(states, 0.2), (states, actions))
    rewards = (rng.normal(size=transitions.shape) + rng.normal()) * 10 ** rng.uniform(-3, 3)
    return bm.MDP.from_arrays(transitions, rewards, "sas", discount=0.8)


def q_learning(step_size, rate, **more):
    """Always on schedules, so that one compiled loop serves every case."""
    steady = lambda given: given if isinstance(given, bm.Power) else bm.Power(0, start=given)  # noqa: E731
    return bm.QLearning(
        step_size=steady(step_size), exploration=bm.EpsilonGreedy(steady(rate)), **more
    )


DECAYING = bm.Power(0.7)
FAULTS = {
    "never-tried": lambda size: (q_learning(0.1, 0, initial_value=-100 * size), 100_000),
    "abandoned": lambda size: (q_learning(0.7, 0, initial_value=10 * size), 100_000),
    "noise": lambda size: (q_learning(0.9, 0.5), 100_000),
    "rarely-visited": lambda size: (q_learning(DECAYING, 0.5), 150),
    "unsettled": lambda size: (q_learning(1e-4, 1, initial_value=10 * size), 20_000),
}


@pytest.mark.compiled
@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("fault", FAULTS)
def test_a_broken_run_gets_its_true_cause(fault, seed):
    mdp = random_model(seed)
    learner, steps = FAULTS[fault](np.abs(bm.solve(mdp).q.array).max())
    run = bm.learn(mdp, learner, steps=steps, seed=seed)
    diagnosis = bm.diagnose(run)
    assert diagnosis.causes[0].kind == fault
    assert diagnosis.causes[0].share > 0.5
    assert diagnosis.findings[0].states[0] == bm.grade(mdp, run.policy).costliest()[0].state


@pytest.mark.compiled
@pytest.mark.parametrize("seed", range(8))
def test_a_healthy_run_gets_no_cause(seed):
    run = bm.learn(random_model(seed), q_learning(DECAYING, 0.5), steps=2_000_000, seed=seed)
    assert bm.diagnose(run).findings == ()


def model(table, discount=1):
    return bm.MDP.from_function(
        lambda state, action: table[state][action],
        start=next(iter(table)),
        actions=lambda state: list(table.get(state, ())),
        discount=discount,
    )


def diagnose(problem, learner, steps=2000, **keywords):
    return bm.diagnose(bm.learn(problem, learner, steps=steps, seed=0, **keywords))


FORK = {
    "home": {"stay": [(1, "end", 1)], "leave": [(1, "road", 0)]},
    "road": {"stop": [(1, "end", 0)], "go": [(1, "end", 3)]},
}


def test_the_sentences_carry_the_runs_own_figures():
    diagnosis = diagnose(model(FORK), q_learning(0.5, 0, ties="first"), steps=1234)
    (cause,) = diagnosis.causes
    assert (cause.kind, cause.states) == ("never-tried", ("home",))
    assert cause.figures == {"visits": 1234, "action_gap": 2}
    assert "In 1,234 visits to state 'home' the learner never took action 'leave'" in str(cause)
    assert repr(diagnosis).startswith("The policy is worth 1, 2 short of the optimal 3.\n- ")
    assert [finding.kind for finding in diagnosis] == ["loss", "never-tried"]


def test_the_cause_may_lie_beyond_the_state_that_loses():
    hall = {at: {"quit": [(1, "end", 0.1)], "on": [(1, at + 1, 0)]} for at in range(9)}
    hall[9] = {"take": [(1, "end", 5)]}
    loss, cause = diagnose(model(hall), q_learning(0.5, 0.3))
    assert cause.kind == "rarely-visited"
    assert cause.states[0] > loss.states[0]


def test_actions_go_by_the_problems_words():
    text = str(
        bm.diagnose(
            bm.learn(
                gymnasium.make("CliffWalking-v1"), bm.QLearning(), steps=20, seed=0, checkpoints=1
            )
        )
    )
    assert "'right'" in text
    assert "move 1" not in text


def test_a_short_sighted_learner():
    (cause,) = diagnose(model(FORK), q_learning(0.5, 0.5, discount=0.2)).causes
    assert cause.kind == "discount"


def test_sarsa_pays_for_its_exploration():
    ledge = FORK | {"road": {"slip": [(1, "end", -20)], "go": [(1, "end", 3)]}}
    sarsa = bm.Sarsa(step_size=0.01, exploration=bm.EpsilonGreedy(0.5))
    assert diagnose(model(ledge), sarsa, steps=10_000).causes[0].kind == "exploration-cost"


def test_a_tie_is_no_fault_unless_it_goes_round_for_ever():
    twins = model({"s": {"a": [(1, "end", 1)], "b": [(1, "end", 1)]}})
    other = "a" if bm.solve(twins).policy["s"] == "b" else "b"
    diagnosis = diagnose(twins, q_learning(0.5, 0, initial_value=lambda s, a: a == other))
    assert diagnosis.healthy
    assert [(finding.kind, finding.states) for finding in diagnosis] == [("ties", ("s",))]

    dawdle = model({"s": {"wait": [(1, "s", 0)], "go": [(1, "end", 1)]}})
    diagnosis = diagnose(dawdle, q_learning(1, 0.2, ties="first"))
    assert [finding.kind for finding in diagnosis] == ["loss", "loop"]


def test_a_policy_that_never_ends():
    diagnosis = diagnose(bm.problems.cliff_walk(), q_learning(0.01, 0.5), steps=300)
    assert diagnosis.gap == np.inf
    assert "may lose for ever" in diagnosis.verdict
    assert diagnosis.causes[0].kind in ("unsettled", "rarely-visited")


def test_the_tolerance_decides_what_needs_explaining():
    run = bm.learn(model(FORK), q_learning(0.5, 0, ties="first"), steps=100, seed=0)
    assert bm.diagnose(run, tolerance=2.5).healthy
    padded = {"s": {"poor": [(1, "end", 1000)], "good": [(1, "end", 1001)]}}
    assert not diagnose(model(padded), q_learning(0.5, 0, ties="first")).healthy
    with pytest.raises(bm.SettingError, match="needs a run"):
        bm.diagnose(run.policy)


def test_an_environment_is_checked_against_its_table():
    learner = bm.QLearning(step_size=0.5, exploration=bm.Greedy(), ties="first")
    causes = diagnose(gymnasium.make("FrozenLake-v1"), learner).causes
    assert [cause.kind for cause in causes] == ["no-reward", "never-tried"]


class Drifting(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Discrete(999), gymnasium.spaces.Discrete(2)

    def __init__(self, drift, states=1):
        self.drift, self.states, self.pay = drift, states, 1.0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return int(self.np_random.integers(self.states)), {}

    def step(self, action):
        self.pay += self.drift
        return 0, self.pay + 3 * action + self.np_random.normal(), True, False, {}


@pytest.mark.parametrize(
    ("env", "kinds"),
    [
        (Drifting(0), []),
        (Drifting(0.01), ["unsettled"]),
        (Drifting(-0.01), ["worse-than-learning", "relapse"]),
        (Drifting(0, states=999), ["no-better-than-chance", "rarely-visited"]),
    ],
)
def test_with_no_model_the_records_are_read(env, kinds):
    diagnosis = diagnose(env, bm.QLearning(step_size=0.5), steps=1000)
    assert ([cause.kind for cause in diagnosis.causes], diagnosis.gap) == (kinds, None)


class Track(gymnasium.Env):
    """Action 1 moves on, and action 0 ends the episode if that is fatal. Each step pays alike."""

    observation_space, action_space = gymnasium.spaces.Discrete(1), gymnasium.spaces.Discrete(2)

    def __init__(self, reward, is_fatal):
        self.reward, self.is_fatal = reward, is_fatal

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 0, self.reward, self.is_fatal and action == 0, False, {}


@pytest.mark.parametrize(
    ("env", "step_size", "kinds"),
    [
        (Track(1, is_fatal=True), 0.5, []),
        (
            Track(1, is_fatal=True),
            0,
            ["always-fails", "no-better-than-chance", "worse-than-learning"],
        ),
        (Track(-1, is_fatal=False), 0.5, ["never-finishes", "no-better-than-chance"]),
    ],
)
def test_with_no_model_the_policy_is_played(env, step_size, kinds):
    learner = bm.QLearning(step_size=step_size, exploration=bm.EpsilonGreedy(1))
    diagnosis = diagnose(env, learner, steps=60, step_limit=8)
    assert [cause.kind for cause in diagnosis.causes] == kinds
