"""Each rule against a plain reference, written from the textbook, on the same experience."""

from collections import Counter, defaultdict

import numpy as np
import pytest

import bellmark as bm
from bellmark.compile.streams import new_stream
from tests.learning.experience import ACTIONS, STATES, Diary

DISCOUNT = 0.9


def learn(learner, env, episodes=60):
    return bm.learn(env, learner, episodes=episodes, seed=3, discount=DISCOUNT, action_mask=True)


def blank():
    return np.zeros((STATES, ACTIONS))


def best(q, env, step):
    return 0 if step.terminated else q[step.next_state][env.legal[step.next_state]].max()


def with_traces(env, target, decay, replacing, cutoff, step_size, watkins=False):
    q, visits = blank(), blank()
    for episode in env.episodes():
        traces = blank()
        for step, following in zip(episode, [*episode[1:], None], strict=True):
            pair = step.state, step.action
            error = step.reward + DISCOUNT * target(q, step, following) - q[pair]
            if watkins and q[pair] < q[step.state][env.legal[step.state]].max():
                traces[:] = 0
            traces[pair] = 1 if replacing else traces[pair] + 1
            visits[pair] += 1
            q += step_size(np.maximum(visits, 1)) * error * traces
            traces *= DISCOUNT * decay
            traces[traces <= cutoff] = 0
    return q


TRACES = [(0, False, 0), (0.8, False, 0), (0.8, True, 0), (1, False, 0.3)]


def trace_settings(decay, replacing, cutoff):
    kind = "replacing" if replacing else "accumulating"
    return {"trace_decay": decay, "traces": kind, "trace_cutoff": cutoff}


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("traces", TRACES)
def test_q_learning(traces, masked):
    env = Diary(masked=masked)
    run = learn(
        bm.QLearning(
            step_size=bm.Power(1), exploration=bm.EpsilonGreedy(0.3), **trace_settings(*traces)
        ),
        env,
    )
    expected = with_traces(
        env, lambda q, step, _: best(q, env, step), *traces, lambda n: 1 / n, watkins=True
    )
    np.testing.assert_allclose(run.q, expected, atol=1e-12)
    assert all(env.legal[step.state, step.action] for step in env.steps)


@pytest.mark.parametrize("traces", TRACES)
def test_sarsa(traces):
    env = Diary(limit=None)
    run = learn(bm.Sarsa(step_size=bm.Power(0.5, start=1.1), **trace_settings(*traces)), env)

    def target(q, step, following):
        return 0 if step.terminated else q[following.state, following.action]

    np.testing.assert_allclose(
        run.q, with_traces(env, target, *traces, lambda n: 1.1 / n**0.5), atol=1e-12
    )


def epsilon_greedy(row, weights=(1, 1, 1)):
    return 0.7 * row.max() + 0.3 * np.average(row, weights=weights[: len(row)])


@pytest.mark.parametrize(
    ("exploration", "expectation", "masked"),
    [
        (bm.EpsilonGreedy(0.3), epsilon_greedy, True),
        (
            bm.EpsilonGreedy(0.3, weights=[1, 0, 5]),
            lambda row: epsilon_greedy(row, (1, 0, 5)),
            False,
        ),
        (bm.Softmax(0.5), lambda row: np.average(row, weights=np.exp(row / 0.5)), True),
    ],
)
def test_expected_sarsa(exploration, expectation, masked):
    env = Diary(masked=masked)
    run = learn(bm.ExpectedSarsa(step_size=0.2, exploration=exploration), env)

    def target(q, step, _):
        return 0 if step.terminated else expectation(q[step.next_state][env.legal[step.next_state]])

    np.testing.assert_allclose(
        run.q, with_traces(env, target, 0, False, 0, lambda n: 0.2), atol=1e-12
    )


def discounted(steps):
    return sum(DISCOUNT**age * step.reward for age, step in enumerate(steps))


@pytest.mark.parametrize("n", [1, 3, 50])
def test_n_step_sarsa(n):
    env, q = Diary(limit=None), blank()
    run = learn(bm.NStepSarsa(n=n, step_size=0.3), env)
    for episode in env.episodes():
        for at, step in enumerate(episode):
            target = discounted(episode[at : at + n])
            if at + n < len(episode):
                target += DISCOUNT**n * q[episode[at + n][:2]]
            q[step[:2]] += 0.3 * (target - q[step[:2]])
    np.testing.assert_allclose(run.q, q, atol=1e-12)


def returns_by(key, env, first_visit):
    returns = defaultdict(list)
    for episode in env.episodes():
        keys = [key(step) for step in episode]
        for at in range(len(episode)):
            if not (first_visit and keys[at] in keys[:at]):
                returns[keys[at]].append(discounted(episode[at:]))
    return {key: np.mean(values) for key, values in returns.items()}


@pytest.mark.parametrize("first_visit", [True, False])
def test_monte_carlo_averages_returns(first_visit):
    env = Diary(limit=None)
    run = learn(bm.MonteCarlo(first_visit=first_visit), env)
    expected = returns_by(lambda step: step[:2], env, first_visit)
    assert {pair: run.q[pair] for pair in expected} == pytest.approx(expected)


@pytest.mark.parametrize("first_visit", [True, False])
def test_monte_carlo_prediction_averages_returns(first_visit):
    env = Diary(limit=None)
    run = learn(bm.MonteCarloPrediction(lambda state: state % 2, first_visit=first_visit), env)
    assert dict(run.values) == pytest.approx(returns_by(lambda step: step.state, env, first_visit))
    assert all(step.action == step.state % 2 for step in env.steps)


def test_td_prediction():
    env, values = Diary(), np.full(STATES, 0.5)
    learner = bm.TDPrediction(step_size=0.1, trace_decay=0.7, trace_cutoff=0, initial_value=0.5)
    run = learn(learner, env)
    for episode in env.episodes():
        traces = np.zeros(STATES)
        for step in episode:
            ahead = 0 if step.terminated else values[step.next_state]
            traces[step.state] += 1
            values += 0.1 * (step.reward + DISCOUNT * ahead - values[step.state]) * traces
            traces *= DISCOUNT * 0.7
    np.testing.assert_allclose(run.values, values, atol=1e-12)


def test_differential_q_learning():
    env, q, average = Diary(ending=0), blank(), 0.0
    run = learn(bm.DifferentialQLearning(step_size=0.2, average_step=0.5), env)
    for step in env.steps:
        error = step.reward - average + best(q, env, step) - q[step[:2]]
        q[step[:2]] += 0.2 * error
        average += 0.5 * 0.2 * error
    np.testing.assert_allclose(run.q, q, atol=1e-12)
    assert run.average_reward == pytest.approx(average)


def agents_stream():
    """The learner's own random numbers. With greedy choices and no random ties, one goes a step."""
    return new_stream(np.random.SeedSequence(3).spawn(2)[1])


FIRST_GREEDY = {"exploration": bm.Greedy(), "ties": "first", "initial_value": 3}


@np.errstate(over="ignore")
def test_double_q_learning():
    env, halves, stream = Diary(), [blank() + 3, blank() + 3], agents_stream()
    run = learn(bm.DoubleQLearning(step_size=0.4, **FIRST_GREEDY), env)
    for step in env.steps:
        stream.bits()
        assert step.action == np.argmax(sum(halves)[step.state])
        chooser, judge = halves[:: -1 if stream.below(2) else 1]
        ahead = judge[step.next_state, np.argmax(chooser[step.next_state])] * (not step.terminated)
        chooser[step[:2]] += 0.4 * (step.reward + DISCOUNT * ahead - chooser[step[:2]])
    np.testing.assert_allclose(run.q, sum(halves) / 2, atol=1e-12)


class Counted:
    """Rewards seen, by pair and then by next state, which is None after a termination."""

    def __init__(self):
        self.rewards = defaultdict(lambda: defaultdict(list))

    def add(self, step):
        self.rewards[step[:2]][None if step.terminated else step.next_state].append(step.reward)

    def targets(self, q, pair):
        return [
            np.mean(rewards) + (0 if after is None else DISCOUNT * q[after].max())
            for after, rewards in self.rewards[pair].items()
            for _ in rewards
        ]


@np.errstate(over="ignore")
def test_dyna_q():
    env, q, stream, model = Diary(), blank() + 3, agents_stream(), Counted()
    run = learn(bm.DynaQ(planning_steps=2, step_size=0.4, **FIRST_GREEDY), env, episodes=20)
    for step in env.steps:
        stream.bits()
        q[step[:2]] += 0.4 * (step.reward + DISCOUNT * best(q, env, step) - q[step[:2]])
        model.add(step)
        for _ in range(2):
            pair = list(model.rewards)[stream.below(len(model.rewards))]
            targets = model.targets(q, pair)
            q[pair] += 0.4 * (targets[int(stream.uniform() * len(targets))] - q[pair])
    np.testing.assert_allclose(run.q, q, atol=1e-12)


def test_prioritised_sweeping():
    env, q, model, visits, priority = Diary(), blank(), Counted(), Counter(), Counter()
    run = learn(bm.PrioritisedSweeping(planning_steps=400, threshold=1e-11), env, episodes=4)
    for step in env.steps:
        model.add(step)
        pair = step[:2]
        for _ in range(401):
            priority[pair], before = 0, q[pair[0]].max()
            q[pair] = np.mean(model.targets(q, pair))
            for earlier, outcomes in model.rewards.items():
                times = len(outcomes.get(pair[0], []))
                chance = times / max(visits[earlier], times, 1)
                priority[earlier] += chance * DISCOUNT * abs(q[pair[0]].max() - before)
            pair, urgency = priority.most_common(1)[0]
            if urgency <= 1e-11:
                break
        visits[step[:2]] += 1
    np.testing.assert_allclose(run.q, q, atol=1e-8)


def shrinking_q_learning(q, step, memory):
    q[:] *= step.parameters
    target = step.reward + step.discount * step.best_next_value
    q[step.pair] += step.step_size * (target - q[step.pair])
    memory[0, step.pair] += 1
    q[0] = memory[0, 0] % 3


def test_a_users_rule_may_write_anywhere():
    env, q, first_pair = Diary(), blank(), 0
    settings = {"exploration": bm.Greedy(), "ties": "first"}
    run = learn(
        bm.Rule(shrinking_q_learning, step_size=0.3, memory=1, parameters=0.99, **settings), env
    )
    for step in env.steps:
        assert step.action == np.argmax(q[step.state])
        target = step.reward + DISCOUNT * best(q, env, step)
        q *= 0.99
        q[step[:2]] += 0.3 * (target - q[step[:2]])
        first_pair += step[:2] == (0, 0)
        q[0, 0] = first_pair % 3
    np.testing.assert_allclose(run.q, q, atol=1e-12)
