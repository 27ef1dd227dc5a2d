"""Give a model the states and actions of an earlier one, which a learner still remembers."""

import itertools

import numpy as np

from bellmark.base.arrays import Index
from bellmark.base.errors import ModelError
from bellmark.models.labels import Labels
from bellmark.models.mdp import MDP
from bellmark.models.pairs import NO_PAIR, Pairs
from bellmark.models.transitions import Transitions


def widened(mdp: MDP, earlier: Pairs) -> MDP:
    """The same problem, with every earlier state and pair. It is `mdp` itself if none is gone.

    A pair that is gone loops for no reward, which marks an end. So its state must be gone too, and
    then nothing leads there, or else be terminal now.
    """
    own = mdp.pairs
    states, actions = _joined(own.states, earlier.states), _joined(own.actions, earlier.actions)
    kept = Pairs.of_sorted(states, actions, own.state, own.action)
    gone = np.flatnonzero(kept.matching(earlier) == NO_PAIR)
    if not len(gone) and states is own.states:
        return mdp
    loops = states.find_all(earlier.states)[earlier.state[gone]]
    for pair in gone[~kept.terminal[loops]][:1].tolist():
        fault = "the changed problem lacks this action; it may add actions, but not take any away"
        raise ModelError(f"{earlier.describe(pair)}: {fault}")

    state = np.concatenate([own.state, loops])
    action = np.concatenate([own.action, actions.find_all(earlier.actions)[earlier.action[gone]]])
    order, rows = np.argsort(state, kind="stable"), mdp.transitions
    sizes = np.concatenate([np.diff(rows.first), np.ones(len(gone), Index)])
    by_state = np.argsort(np.repeat(state, sizes), kind="stable")
    transitions = Transitions(
        first=np.append(0, np.cumsum(sizes[order])).astype(Index),
        next_state=np.append(rows.next_state, loops).astype(Index)[by_state],
        probability=np.append(rows.probability, np.ones(len(gone)))[by_state],
        reward=np.append(rows.reward, np.zeros(len(gone)))[order],
        outcome_reward=np.append(rows.payments(), np.zeros(len(gone)))[by_state],
    )
    pairs = Pairs.of_sorted(states, actions, state[order], action[order])
    start = np.append(mdp.start, np.zeros(len(states) - len(own.states)))
    return MDP(pairs, transitions, start, mdp.discount, mdp.step_limit, terms=mdp.terms)


def _joined(labels: Labels, others: Labels) -> Labels:
    missing = list(itertools.compress(others, labels.find_all(others) < 0))
    return Labels([*labels, *missing]) if missing else labels
