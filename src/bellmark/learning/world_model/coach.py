"""Who plays next, how much it practises first, and which policy is kept.

Three critics take turns in the real world. The dreamer practises in the model. The realist learns
from real steps alone, and takes the lead if it earns more, which it does where the model misleads.
The explorer seeks what is new. Turns and practice grow with the logarithm of the steps taken.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bellmark.base.arrays import Floats
from bellmark.learning.engine.agent import AgentState
from bellmark.learning.engine.state import Saved, copy_into, is_sound
from bellmark.learning.engine.trials import Form, Stretch, new_form, new_stretch
from bellmark.learning.world_model import practice
from bellmark.learning.world_model.actor import Weights, new_weights
from bellmark.learning.world_model.critic import Critic, new_critic
from bellmark.learning.world_model.dense import Dense
from bellmark.learning.world_model.endings import Endings, new_ending_network
from bellmark.learning.world_model.novelty import Novelty
from bellmark.learning.world_model.replay import Reservoir
from bellmark.learning.world_model.scaling import Scaling, new_scaling
from bellmark.learning.world_model.steps import steps_in
from bellmark.learning.world_model.world import World, needed_memory

DREAMER, REALIST, EXPLORER = range(3)
NOBODY = -1
LEADER, RIVAL = "leader", "rival"
# Who plays each turn, and the rate of its random bursts. A turn without any is a trial.
TURNS = (LEADER, 0), (LEADER, 0.05), (LEADER, 0), (EXPLORER, 0.02), (LEADER, 0), (RIVAL, 0)
GROWTH, SHORTEST_TURN = 0.05, 100  # A turn adds this share to the steps or to the episodes.
SWEEPS, FEWEST_SWEEPS = 800, 8  # The leader's, each time that the steps grow e-fold.
EARLY_STEPS = 1000  # Until about here, practice grows in proportion to the steps.
RIVAL_SHARE, EXPLORER_SHARE = 0.3, 0.15  # Of the leader's practice.
EXPLORER_DISCOUNT = 0.97
MOST_MODELLED, WIDEST_STATE, MOST_LAGS = 16, 24, 3  # Features, numbers and observations.

_AGENDA = np.dtype(
    [("turn", np.int64), ("on_trial", np.int64), ("kept", np.int64), ("review_at", np.int64)]
)


class Knowledge(NamedTuple):
    """All that lasts from one turn to the next. The trees are grown afresh."""

    scaling: Scaling
    ending_network: Dense
    critics: tuple[Critic, ...]
    practised: Floats  # By critic: the leader's sweeps so far, as of its last practice.
    forms: tuple[Form, Form]
    stretch: Stretch
    agenda: Any  # One record of _AGENDA.
    kept: Weights
    accuracy: Floats  # By feature, and then for the reward. NaN if unknown.

    def saved(self) -> Saved:
        return self._asdict()

    def is_sound(self, agent: AgentState) -> bool:
        players = self.agenda.on_trial, self.agenda.kept
        return set(players) <= {NOBODY, DREAMER, REALIST} and is_sound(tuple(self), agent)


def lags_for(features: int) -> int:
    """How many observations a state has room for."""
    return min(max(WIDEST_STATE // features, 1), MOST_LAGS)


def new_knowledge(features: int, actions: int, agent: AgentState) -> Knowledge:
    rng, lags, stretch = (
        np.random.default_rng(agent.stream.words),
        lags_for(features),
        new_stretch(),
    )
    stretch.begin(agent.clock, 2 * SHORTEST_TURN, episodes=8)
    return Knowledge(
        new_scaling(features, lags),
        new_ending_network(features * lags, actions, rng),
        tuple(new_critic(features * lags, actions, rng) for _ in range(3)),
        np.zeros(3),
        (new_form(), new_form()),
        stretch,
        np.array([(-1, NOBODY, NOBODY, 0)], _AGENDA).view(np.recarray)[0],
        new_weights(features, lags, actions),
        np.full(features + 1, np.nan),
    )


@dataclass(frozen=True)
class Coach:
    known: Knowledge
    steps: Reservoir
    endings: Reservoir
    agent: AgentState
    effort: float

    def end_turn(self) -> None:
        known, tried = self.known, int(self.known.agenda.on_trial)
        if tried != NOBODY:
            known.forms[tried].add(*known.stretch.result(self.agent.clock))
            if tried == self._leader and known.forms[tried].holds_up():
                copy_into(known.kept, self.agent.representation.weights)
                known.agenda.kept = tried

    def begin_turn(self) -> None:
        known, clock, leader = self.known, self.agent.clock, self._leader
        known.agenda.turn += 1
        role, rate = (EXPLORER, 0.02) if self._is_blind else TURNS[known.agenda.turn % len(TURNS)]
        rival = DREAMER + REALIST - leader if self._has_model else leader
        player = {LEADER: leader, RIVAL: rival, EXPLORER: EXPLORER}[role]

        due = SWEEPS * self.effort * math.log1p(clock.steps / EARLY_STEPS)
        share = {rival: RIVAL_SHARE, EXPLORER: EXPLORER_SHARE * (1 + self._is_blind), leader: 1}
        sweeps = int(share[player] * (due - known.practised[player]))
        is_due = sweeps >= FEWEST_SWEEPS * min(self.effort, 1) and (player == EXPLORER or not rate)
        if sweeps and is_due:
            known.practised[player] = due
            self._practise(player, sweeps)

        self.agent.representation.weights.adopt(known.critics[player], known.scaling)
        self.agent.exploration.rate[0], known.agenda.on_trial = rate, NOBODY if rate else player
        steps = max(SHORTEST_TURN, int(GROWTH * clock.steps))
        known.stretch.begin(clock, steps, 1 + int(GROWTH * clock.episodes * (2 if rate else 1)))

    @property
    def _has_model(self) -> bool:
        return self.known.scaling.features <= MOST_MODELLED

    @property
    def _leader(self) -> int:
        dreamer, realist = self.known.forms
        return DREAMER if self._has_model and not realist.beats(dreamer) else REALIST

    @property
    def _is_blind(self) -> bool:
        """Whether nothing seen so far makes one policy better than another."""
        rewards = self.steps.rewards[: self.steps.size]
        return not (np.ptp(rewards) or (rewards[0] and self.endings.size))

    def _practise(self, player: int, sweeps: int) -> None:
        known, rng = self.known, np.random.default_rng(self.agent.stream.words)
        self._rescale(rng)
        scaling, real = known.scaling, steps_in(self.steps, known.scaling)
        session = practice.Session(known.critics[player], self.agent.discount, sweeps, rng)
        if player == EXPLORER:
            novelty = Novelty(real.states[:, : scaling.features], rng)
            session = session._replace(discount=EXPLORER_DISCOUNT, bonus=novelty)
        if (self._leader if player == EXPLORER else player) == REALIST:
            practice.replay(session, scaling, real)
            return

        endings = Endings(known.ending_network, scaling, steps_in(self.endings, scaling))
        endings.learn(real, self.endings.offered[0] / self.steps.offered[0], 16 * sweeps, rng)
        world = World(real, endings)
        practice.rehearse(session, world)
        if player == DREAMER and self.endings.size:
            session.critic.caution[0] = practice.best_caution(session, world)

    def _rescale(self, rng: np.random.Generator) -> None:
        """Follow the observations, and each time that the steps have doubled, review the memory."""
        known, scaling, steps = self.known, self.known.scaling, self.steps
        some = steps.observations[rng.permutation(steps.size)[:8192], : len(scaling.whitening)]
        rewards, memory = steps.rewards[: steps.size], int(scaling.memory[0])
        if self._has_model and self.agent.clock.steps >= known.agenda.review_at:
            known.agenda.review_at = 2 * self.agent.clock.steps
            widest = scaling.refitted(some, rewards, lags_for(scaling.features) - 1)
            memory, known.accuracy[:] = needed_memory(steps_in(steps, widest), widest.features, rng)
        networks = [known.ending_network, *(critic.network for critic in known.critics)]
        scaling.become(scaling.refitted(some, rewards, memory), networks, some[:1024])
