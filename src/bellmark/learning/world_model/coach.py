"""Who plays next, how much it practises first, and which policy is kept.

Three critics take turns in the real world. The dreamer practises in the model. The realist learns
from real steps alone, and takes the lead if it earns more, which it does where the model misleads.
The explorer seeks what is new. Turns and practice grow with the logarithm of the steps taken.

The realist's traces are long while its values are rough, since a small error in those can pay it
for ever to stay where it is. They shorten as the steps of older and worse policies pile up. Its
loss is Huber's, so that rare jolts do not drown small differences between actions. That underrates
rare gains and losses, so the dreamer's is squared, also where there are too many features for a
model and it too learns from real steps.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bellmark.base.arrays import Floats
from bellmark.learning.engine.agent import AgentState
from bellmark.learning.engine.state import Saved, copy_into, is_sound
from bellmark.learning.engine.trials import Form, Stretch, new_form, new_stretch
from bellmark.learning.learner import NEVER
from bellmark.learning.world_model import practice
from bellmark.learning.world_model.actor import Weights, new_weights
from bellmark.learning.world_model.critic import Critic, new_critic
from bellmark.learning.world_model.dense import Dense, Loss
from bellmark.learning.world_model.endings import Endings, new_ending_network
from bellmark.learning.world_model.novelty import Novelty
from bellmark.learning.world_model.replay import Reservoir
from bellmark.learning.world_model.scaling import Scaling, new_scaling
from bellmark.learning.world_model.steps import steps_in
from bellmark.learning.world_model.world import World, needed_memory

DREAMER, REALIST, EXPLORER = range(3)
LEADER, RIVAL = "leader", "rival"
# Who plays a turn, and the rate of its random bursts. A turn without any is a trial.
TRIAL, BURSTS, SEARCH, CHALLENGE = (LEADER, 0.0), (LEADER, 0.05), (EXPLORER, 0.02), (RIVAL, 0.0)
# By how the leader learns: the round of turns, and the share that each adds to steps or episodes.
# The realist learns only from what it has played, so it needs more and shorter turns.
ROUNDS = {
    DREAMER: (TRIAL, BURSTS, TRIAL, SEARCH, TRIAL, CHALLENGE),
    REALIST: (*(TRIAL, BURSTS) * 4, SEARCH, *(TRIAL, BURSTS) * 4, CHALLENGE),
}
GROWTH = {DREAMER: 0.05, REALIST: 0.005}
ONLINE_GROWTH = 0.002  # Outside trials, it also practises this often in the middle of an episode.
SHORTEST_TURN = 100  # Steps.
RESCALE_GROWTH = 0.015
FEWEST_SWEEPS, LONGEST_WAIT, SESSION_GROWTH = 8, 3000, 1 / 120  # Sweeps, and sweeps a step.
REAL_STEPS_A_SWEEP = 12  # At the least, or the realist would learn them by heart.
KEPT_STEPS_A_SWEEP = 8000  # At the most, in a session.
SLICE = 200  # Sweeps, after which Ctrl-C is heard.
EARLY_STEPS = 1000  # Until about here, practice grows in proportion to the steps.
RIVAL_SHARE, EXPLORER_SHARE = 0.3, 0.15  # Of the leader's practice.
EXPLORER_DISCOUNT = 0.97
ROBUST = Loss(limit=0.3)
LONG_TRACES, SHORT_TRACES, SHORTENING = 0.92, 0.7, (25_000, 60_000)  # Decays, and between steps.
MOST_MODELLED, WIDEST_STATE, MOST_LAGS = 16, 24, 3  # Features, numbers and observations.

_AGENDA = np.dtype(
    [
        ("turn", np.int64),
        ("player", np.int64),
        ("sweeps", np.int64),  # In the player's session of practice before its turn,
        ("sweeps_left", np.int64),  # and those still to make.
        ("practise_at", np.int64),  # The step at which it breaks off its turn to practise.
        ("kept", np.int64),  # Whose policy is.
        ("rescale_at", np.int64),  # The step from which to fit the scales again,
        ("review_at", np.int64),  # and to test the memory.
    ]
)


class Knowledge(NamedTuple):
    """All that lasts from one turn to the next. The trees are grown afresh."""

    scaling: Scaling
    plain_scaling: Scaling  # The realist's, which differs only in that it does not decorrelate.
    ending_network: Dense
    critics: tuple[Critic, ...]
    practised: Floats  # By critic: the leader's sweeps so far, as of its last practice.
    forms: tuple[Form, Form]
    stretch: Stretch
    agenda: Any  # One record of _AGENDA.
    kept: Weights
    accuracy: Floats  # By feature, and then for the reward. NaN if unknown.

    @property
    def has_model(self) -> bool:
        return self.scaling.features <= MOST_MODELLED

    def scaling_of(self, player: int) -> Scaling:
        return self.plain_scaling if player == REALIST else self.scaling

    def saved(self) -> Saved:
        return self._asdict()

    def is_sound(self, agent: AgentState) -> bool:
        _, player, sweeps, left, *_ = self.agenda.item()
        is_planned = 0 <= player <= EXPLORER and 0 <= left <= sweeps < 10**8
        return is_planned and is_sound(tuple(self), agent)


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
        new_scaling(features, lags),
        new_ending_network(features * lags, actions, rng),
        tuple(new_critic(features * lags, actions, rng) for _ in range(3)),
        np.zeros(3),
        (new_form(), new_form()),
        stretch,
        np.array([(-1, EXPLORER, 0, 0, NEVER, EXPLORER, 0, 0)], _AGENDA).view(np.recarray)[0],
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

    def work(self) -> None:
        """Do what is due. While sweeps are left, call it again before the next step."""
        known, agenda, clock = self.known, self.known.agenda, self.agent.clock
        if not agenda.sweeps_left:
            if known.stretch.is_due(clock) and known.stretch.is_over(clock):
                self._end_turn()
                self._plan_turn()
            elif clock.steps < agenda.practise_at:
                return
            self._plan_practice()
        if agenda.sweeps_left:
            first = int(agenda.sweeps - agenda.sweeps_left)
            sweeps = range(first, min(first + SLICE, int(agenda.sweeps)))
            self._practise(int(agenda.player), sweeps)
            agenda.sweeps_left -= len(sweeps)
        if not agenda.sweeps_left:
            critic, scaling = known.critics[agenda.player], known.scaling_of(agenda.player)
            self.agent.representation.weights.adopt(critic, scaling)

    def _end_turn(self) -> None:
        known, player = self.known, int(self.known.agenda.player)
        if self._is_trial and player != EXPLORER:
            known.forms[player].add(*known.stretch.result(self.agent.clock))
            if player == self._leader and known.forms[player].holds_up(*known.forms):
                copy_into(known.kept, self.agent.representation.weights)
                known.agenda.kept = player

    def _plan_turn(self) -> None:
        known, agenda, leader = self.known, self.known.agenda, self._leader
        agenda.turn += 1
        turns = (SEARCH,) if self._is_blind else ROUNDS[self._way_of(leader)]
        role, self.agent.exploration.rate[0] = turns[agenda.turn % len(turns)]
        rival = DREAMER + REALIST - leader
        agenda.player = {LEADER: leader, RIVAL: rival, EXPLORER: EXPLORER}[role]
        clock, growth = self.agent.clock, GROWTH[self._way_of(leader)]
        # Exploring cuts episodes short, so it may take more of them.
        episodes = 1 + int(growth * clock.episodes * (1 if self._is_trial else 2))
        known.stretch.begin(clock, max(SHORTEST_TURN, int(growth * clock.steps)), episodes)

    def _plan_practice(self) -> None:
        known, agenda, leader = self.known, self.known.agenda, self._leader
        player, rival = int(agenda.player), DREAMER + REALIST - leader
        steps = int(self.agent.clock.steps)
        due, way = _sweeps_by(steps), self._way_of(player)
        due = min(due, steps / REAL_STEPS_A_SWEEP) if way == REALIST else due
        is_online = way == REALIST and player == leader and not self._is_trial
        wait = max(SHORTEST_TURN, int(ONLINE_GROWTH * steps))
        agenda.practise_at = steps + wait if is_online else NEVER
        share = {rival: RIVAL_SHARE, EXPLORER: EXPLORER_SHARE * (1 + self._is_blind), leader: 1}
        sweeps, fewest = share[player] * (due - known.practised[player]), 0.0
        if player == way == DREAMER:  # One long session ends better than many short.
            fewest = min(steps * SESSION_GROWTH, LONGEST_WAIT) if self._is_trial else math.inf
            fewest *= share[player]
        elif player == leader:  # Each session begins by going over all the steps that are kept.
            fewest = self.steps.size / KEPT_STEPS_A_SWEEP
        if sweeps >= max(fewest, FEWEST_SWEEPS):
            known.practised[player] = due
            agenda.sweeps = agenda.sweeps_left = math.ceil(self.effort * sweeps)

    @property
    def _is_trial(self) -> bool:
        return not self.agent.exploration.rate[0]

    def _way_of(self, player: int) -> int:
        """DREAMER if it practises in the model, and REALIST if on real steps."""
        if not self.known.has_model:
            return REALIST
        return self._leader if player == EXPLORER else player

    @property
    def _leader(self) -> int:
        dreamer, realist = self.known.forms
        return REALIST if realist.beats(dreamer) else DREAMER

    @property
    def _is_blind(self) -> bool:
        """Whether nothing seen so far makes one policy better than another."""
        rewards = self.steps.rewards[: self.steps.size]
        return not (np.ptp(rewards) or (rewards[0] and self.endings.size))

    def _practise(self, player: int, sweeps: range) -> None:
        known, rng = self.known, np.random.default_rng(self.agent.stream.words)
        if not sweeps.start and self.agent.clock.steps >= known.agenda.rescale_at:
            self._rescale(rng)
        real = steps_in(self.steps, scaling := known.scaling_of(player))
        session = practice.Session(
            known.critics[player], self.agent.discount, sweeps, int(known.agenda.sweeps), rng
        )
        if player == EXPLORER:
            novelty = Novelty(real.states[:, : scaling.features], rng)
            session = session._replace(discount=EXPLORER_DISCOUNT, bonus=novelty)
        if self._way_of(player) == REALIST:
            decay = np.interp(self.agent.clock.steps, SHORTENING, (LONG_TRACES, SHORT_TRACES))
            how = (float(decay), ROBUST) if player == REALIST else (SHORT_TRACES, Loss())
            practice.replay(session, scaling, real, *how)
            return

        endings = Endings(known.ending_network, scaling, steps_in(self.endings, scaling))
        if not sweeps.start:
            rate = self.endings.offered[0] / self.steps.offered[0]
            endings.learn(real, rate, 16 * min(session.total, 4 * SLICE), rng)
        world = World(real, endings, int(self.steps.offered[0]))
        practice.rehearse(session, world)
        if player == DREAMER and sweeps.stop == session.total:
            session.critic.caution[0] = practice.best_caution(session, world)

    def _rescale(self, rng: np.random.Generator) -> None:
        """Follow the observations, and each time that the steps have doubled, review the memory."""
        known, scaling, steps = self.known, self.known.scaling, self.steps
        known.agenda.rescale_at = int(self.agent.clock.steps * (1 + RESCALE_GROWTH))
        some = steps.observations[rng.permutation(steps.size)[:8192], : len(scaling.whitening)]
        rewards, memory = steps.rewards[: steps.size], int(scaling.memory[0])
        if known.has_model and self.agent.clock.steps >= known.agenda.review_at:
            known.agenda.review_at = 2 * self.agent.clock.steps
            widest = scaling.refitted(some, rewards, lags_for(scaling.features) - 1)
            memory, known.accuracy[:] = needed_memory(steps_in(steps, widest), widest.features, rng)
        dreamer, realist, explorer = (critic.network for critic in known.critics)
        whitened, plain = (scaling.refitted(some, rewards, memory, each) for each in (True, False))
        scaling.become(whitened, [known.ending_network, dreamer, explorer], some[:1024])
        known.plain_scaling.become(plain, [realist], some[:1024])


def _sweeps_by(steps: int) -> float:
    """How many the leader has made, in all, by this step. Past a million they come more slowly."""
    age = math.log1p(steps / EARLY_STEPS)
    age = min(age, 7 + (age - 7) / 3)
    return 600 * age + 130 * age**2
