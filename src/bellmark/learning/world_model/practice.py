"""Improve a critic on real steps, or on steps imagined from where they were taken."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bellmark.base.arrays import Floats
from bellmark.learning.world_model.critic import Critic, Iteration, Method, preferences
from bellmark.learning.world_model.dense import BATCH, Loss, Singles, f32, predict
from bellmark.learning.world_model.novelty import Novelty
from bellmark.learning.world_model.scaling import Scaling
from bellmark.learning.world_model.steps import Steps, draw
from bellmark.learning.world_model.world import World

SWEEP = 32 * BATCH  # States that share one set of targets.
STEP_SIZE = 2e-3
RUN = 32  # Real steps in a row, over which traces reach.
REAL_SHARE = 1 / 8  # Of the states in a rehearsal.
MOST_ACTIONS = 4  # That are imagined in one state.
RESTART, STRAY = 0.06, 0.2  # The chances that a walk begins anew, and takes a random action.
TAILS = 2.0  # Large errors are drawn more often by this power, and weighted less.
DOUBT = 100  # Over the real steps so far, this is the risk in a state like none of them.
CAUTIONS = np.array([0, 0.003, 0.03, 0.3, 3])
TRIES, LONGEST_TRY = 128, 200  # Imagined episodes for each caution, and their steps.


class Session(NamedTuple):
    critic: Critic
    discount: float
    sweeps: range  # Those to make now, out of
    total: int  # this many, over which the step size falls.
    rng: np.random.Generator
    bonus: Callable[[Singles], Singles] | None = None  # To seek in place of rewards.

    def step_sizes(self) -> Floats:
        """By sweep and batch."""
        falling = np.linspace(STEP_SIZE, STEP_SIZE / 50, self.total * SWEEP // BATCH)
        return falling.reshape(self.total, -1)[self.sweeps]

    def paid(self, steps: Steps) -> Steps:
        if self.bonus is None:
            return steps
        return steps._replace(rewards=self.bonus(steps.next_states), last_rewards=0 * steps.ending)


def replay(session: Session, scaling: Scaling, real: Steps, trace_decay: float, loss: Loss) -> None:
    method = Method(trace_decay, risk_share=0.0, loss=loss, is_double=True)
    iteration = Iteration(session.critic, scaling, session.discount, method)
    order = session.rng.permutation(SWEEP)
    rows = order.argsort()
    for step_sizes in session.step_sizes():
        firsts = session.rng.integers(real.size, size=(SWEEP // RUN, 1))
        steps = session.paid(real.at((firsts + np.arange(RUN)).ravel() % real.size))
        iteration.sweep(steps.states.take(order, axis=0), rows, steps, np.ones(SWEEP), step_sizes)


def rehearse(session: Session, world: World) -> None:
    """Take short walks in the model, and imagine each action with the same noise at each step.

    The walks begin at real states, and most often at unusual ones.
    """
    critic, rng, real, tried = session.critic, session.rng, world.real, world.tried
    novelty = Novelty(real.states[:, : world.scaling.features], rng)

    def hazard(states: Singles) -> Singles:
        """The model may know of no ending in a place only because no real step came near it."""
        most = f32(min(DOUBT / world.experience, 0.1))
        return most * np.square(np.square(novelty(states)))

    # Risk takes room in the network from value, so it is learned only as far as it is used.
    share = (1.0 if critic.caution[0] > 0.01 else 0.1) if _can_fail(session, world) else 0.0
    method = Method(0.0, share, Loss(is_relative=True), hazard if share else None)
    iteration = Iteration(critic, world.scaling, session.discount, method)
    is_real = np.arange(SWEEP) % BATCH < REAL_SHARE * BATCH
    recalls, walkers = np.flatnonzero(is_real), np.flatnonzero(~is_real)
    walks, choices = len(walkers), min(len(tried), MOST_ACTIONS)
    rows = np.concatenate([*[walkers] * choices, recalls])
    order = np.concatenate([walkers, recalls]).argsort()
    starts = real.states.take(draw(novelty(real.states), 32 * SWEEP, rng), axis=0)
    places = starts[:walks]
    for step_sizes in session.step_sizes():
        turns = np.arange(choices)[:, None] + rng.integers(len(tried), size=walks)
        actions, draws = tried.take(turns, mode="wrap"), np.tile(rng.random(walks), choices)
        imagined = world.imagine(np.tile(places, (choices, 1)), actions.ravel(), draws**TAILS)
        weights = np.concatenate([TAILS * draws ** (TAILS - 1), np.ones(len(recalls))])
        recalled = real.at(rng.integers(real.size, size=len(recalls)))
        states = np.concatenate([places, recalled.states]).take(order, axis=0)
        steps = session.paid(imagined.joined(recalled))
        outputs = iteration.sweep(states, rows, steps, weights, step_sizes)

        liked = preferences(outputs, critic.caution)[walkers, actions].argmax(axis=0)
        taken = np.arange(walks) + walks * np.where(rng.random(walks) < STRAY, 0, liked)
        places = imagined.next_states.take(taken, axis=0)
        over = np.flatnonzero(rng.random(walks) < RESTART + imagined.ending[taken])
        places[over] = starts.take(rng.integers(len(starts), size=len(over)), axis=0)


def best_caution(session: Session, world: World) -> float:
    """The most caution that costs nothing that imagined episodes can detect."""
    if not _can_fail(session, world):
        return 0.0
    critic, rng, count = session.critic, session.rng, len(CAUTIONS)
    steps = world.real.at(np.tile(draw(1.001 - world.real.ending, TRIES, rng), count))
    cautions = np.repeat(CAUTIONS, TRIES)[:, None]
    returns, weights = np.zeros(count * TRIES), np.ones(count * TRIES)
    for _ in range(LONGEST_TRY):
        outputs = predict(critic.network, world.scaling.inputs(steps.next_states))
        liking = np.where(steps.legal, preferences(outputs, cautions), f32(-np.inf))
        actions = world.tried[liking[:, world.tried].argmax(axis=1)]
        steps = world.imagine(steps.next_states, actions, np.tile(rng.random(TRIES), count))
        returns += weights * (steps.rewards + steps.ending * (steps.last_rewards - steps.rewards))
        weights *= session.discount * (1 - steps.ending)
        if weights.max() < 0.1:
            break
    by_caution = returns.reshape(count, TRIES)
    losses = by_caution[by_caution.mean(axis=1).argmax()] - by_caution
    doubt = 2 * losses.std(axis=1) / TRIES**0.5 + 0.005 * critic.level[1]
    return float(CAUTIONS[losses.mean(axis=1) <= doubt].max())


def _can_fail(session: Session, world: World) -> bool:
    is_bad = world.endings.last.rewards < session.critic.level[0]
    return session.bonus is None and bool(is_bad.any())
