"""How often intervals from logs hold the true value, and how a gridded CartPole model plays."""

import dataclasses

import gymnasium as gym
import numpy as np

import bellmark as bm
from benchmarks.measure import show


def draw_log(mdp, steps, rng, *, noise=0.0):
    """Steps from pairs picked at random, with normal noise added to their rewards."""
    first, next_state, probability, reward, outcome_reward = mdp.transitions
    pair = rng.integers(len(mdp.pairs), size=steps)
    outcome = np.searchsorted(np.cumsum(probability), pair + rng.random(steps))
    outcome = outcome.clip(first[pair], first[pair + 1] - 1)
    paid = outcome_reward[outcome] if len(outcome_reward) else reward[pair]
    return {
        "state": mdp.pairs.state[pair],
        "action": mdp.pairs.action[pair],
        "reward": paid + noise * rng.normal(size=steps),
        "next_state": next_state[outcome],
        "terminated": mdp.pairs.terminal[next_state[outcome]],
    }


def trial(mdp, steps, rng, *, noise=0.0, confidence=0.95):
    """The interval for the policy that one log suggests, and that policy's true value."""
    model = bm.estimate(draw_log(mdp, steps, rng, noise=noise), discount=mdp.discount)
    start = {s: mdp.start[s] for s in model.states if s != "terminated" and mdp.start[s]}
    start = {state: chance / sum(start.values()) for state, chance in start.items()}
    model = dataclasses.replace(model, start=np.array([start.get(s, 0.0) for s in model.states]))
    policy = bm.solve(model).policy

    def deployed(state):
        choice = policy.get(mdp.states.index(state))
        return mdp.actions(state)[0] if choice is None else mdp.pairs.actions[choice]

    values = np.asarray(bm.evaluate(mdp, deployed).values)
    truth = sum(chance * values[state] for state, chance in start.items())
    return model.interval(policy, confidence=confidence), truth


def random_model(rng, states=20, actions=4, reward_scale=1.0):
    """With a reward scale of 0 all policies tie, so the best-looking one is merely the luckiest."""
    transitions = rng.dirichlet(np.full(states, 0.2), (states, actions))
    rewards = reward_scale * rng.random((states, actions))
    return bm.MDP.from_arrays(transitions, rewards, "sas", discount=0.9)


def hidden_risks(rng, arms=50):
    """Every arm has a small chance of disaster, and the chosen one has seldom shown it."""
    risks = rng.uniform(0.05, 0.15, arms)
    return bm.MDP.from_function(
        lambda state, arm: [(risks[arm], "end", -100), (1 - risks[arm], "end", 1)],
        start="begin",
        actions=lambda state: range(arms * (state == "begin")),
        discount=1,
    )


def intervals(quick):
    lake = bm.MDP.from_gymnasium(gym.make("FrozenLake-v1"), discount=0.95)
    families = {  # How to build one, and the noise on its rewards.
        "random": (random_model, 0.5),
        "all policies tie": (lambda rng: random_model(rng, reward_scale=0), 1),
        "hidden risks": (hidden_risks, 0),
        "FrozenLake": (lambda _: lake, 0),
        "RiverSwim": (lambda _: bm.problems.river_swim(), 0),
        "egg drop, 10 floors": (lambda _: bm.problems.egg_drop(10), 0),
    }
    rng, logs, rows = np.random.default_rng(0), 20 if quick else 200, []
    for name, (build, noise) in families.items():
        for tries in 10, 1000:
            models = (build(rng) for _ in range(logs))
            trials = [trial(mdp, tries * len(mdp.pairs), rng, noise=noise) for mdp in models]
            low, value, truth, high = np.array([(i.low, i.value, t, i.high) for i, t in trials]).T
            medians = (f"{np.median(column):.5g}" for column in (low, value, truth, high))
            rows.append([name, tries, f"{np.mean((low <= truth) & (truth <= high)):.1%}", *medians])
    header = ["model", "tries a pair", "covered", "low", "estimate", "true", "high"]
    show(f"95% intervals on {logs} logs each, with medians", header, rows)


def cart_pole(quick):
    bounds = {"low": [-2.4, -3, -0.21, -3.5], "high": [2.4, 3, 0.21, 3.5]}
    seeds, rows = range(1 if quick else 5), []
    for counts in (6, 6, 12, 12), (10, 10, 10, 12):
        lengths = []
        for seed in seeds:
            grid = bm.Grid(counts=counts, **bounds)
            model = bm.estimate(bm.problems.cart_pole(), discount=0.99, grid=grid, seed=seed)
            policy = model.on_observations(bm.solve(model, method="value-iteration").policy)
            lengths.append(bm.evaluate(gym.make("CartPole-v1"), policy, episodes=100).mean_return)
        rows.append([counts, ", ".join(f"{length:.1f}" for length in lengths)])
    show("Value iteration on an estimated model, in CartPole-v1", ["grid", "mean steps"], rows)


def main(quick):
    intervals(quick)
    cart_pole(quick)
