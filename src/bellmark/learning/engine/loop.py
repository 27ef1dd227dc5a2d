"""The learning loop. It is compiled for each combination of parts, with all of them inlined."""

from typing import Any, NamedTuple

from bellmark.compile.branching import rarely
from bellmark.compile.jit import inlined, lean_kernel
from bellmark.learning.engine.agent import AgentState, Experience
from bellmark.learning.engine.checkpoints import CheckpointBuffer
from bellmark.learning.engine.episodes import EpisodeLog
from bellmark.learning.engine.table import Index

NO_EPISODE = Index(2**32 - 1)


class Cursor(NamedTuple):
    """Where a run stands between two steps."""

    env_state: Any  # The world's own state, which the learner never sees.
    state: Index  # The table's row for it, or NO_EPISODE.
    pair: Index  # What the learner will do there.


@lean_kernel
def advance(
    world: Any,
    rng: Any,
    agent: AgentState,
    rule: Any,
    log: EpisodeLog,
    buffer: CheckpointBuffer,
    cursor: Cursor,
    last_step: int,
    last_episode: int,
) -> Cursor:
    """Act and learn until the clock shows the last step or the last episode."""
    clock = agent.clock
    while clock.steps < last_step and clock.episodes < last_episode:
        step, episode = buffer.next_stop(last_step, last_episode)
        while clock.steps < step and clock.episodes < episode:
            cursor = play_episode(world, rng, agent, rule, log, cursor, step)
        buffer.take_if_due(agent.q, clock)
    return cursor


@inlined
def play_episode(
    world: Any,
    rng: Any,
    agent: AgentState,
    rule: Any,
    log: EpisodeLog,
    cursor: Cursor,
    last_step: int,
) -> Cursor:
    """Begin an episode or go on with one, until it ends or the clock shows the last step."""
    q, clock = agent.q, agent.clock
    env_state, state, pair = cursor
    if state == NO_EPISODE:
        env_state = world.reset(rng)
        state = world.show(env_state, agent)
        pair = agent.choose(state)

    steps, earned = clock.steps, clock.episode_return
    cut_off_at = max(clock.episode_began + world.step_limit, steps + 1)
    stop = min(last_step, cut_off_at)
    while steps < stop:
        steps += 1
        action = pair - q.first[state]
        env_state, reward, terminated, truncated = world.step(env_state, pair, action, rng)
        is_last = terminated or truncated or steps >= cut_off_at
        if rarely(terminated):
            next_state = q.end
            agent.representation.see_ending(world, env_state)
        else:
            next_state = world.show(env_state, agent)
        next_pair = q.first[next_state]
        if rule.looks_ahead() and not terminated:
            next_pair = agent.choose(next_state)

        rule.update(agent, Experience(state, pair, reward, next_state, next_pair, is_last))
        q.visits[pair] += 1
        earned += reward
        clock.steps, clock.episode_return = steps, earned
        if rarely(not clock.saw_reward):
            clock.saw_reward = reward != 0

        # One test for every reason to stop, with `is_last` asked afresh, is a tenth faster.
        if rarely(terminated or truncated or steps >= stop):
            if terminated or truncated or steps >= cut_off_at:
                end_episode(agent, log, world.score(env_state, earned), not terminated)
                state = NO_EPISODE
            else:
                state, pair = move_on(agent, rule, next_state, next_pair)
            break
        state, pair = move_on(agent, rule, next_state, next_pair)
    return Cursor(env_state, state, pair)


@inlined
def move_on(agent: AgentState, rule: Any, state: Index, foreseen: Index) -> tuple[Index, Index]:
    agent.representation.refresh(agent.q, state)
    return state, foreseen if rule.looks_ahead() else agent.choose(state)


@inlined
def end_episode(agent: AgentState, log: EpisodeLog, score: float, cut_off: bool) -> None:
    clock = agent.clock
    log.add(clock.episodes, clock.episode_return, clock.steps - clock.episode_began, score, cut_off)
    clock.best_score = max(clock.best_score, score)
    clock.earlier_returns += clock.episode_return
    clock.episodes += 1
    clock.episode_began, clock.episode_return = clock.steps, 0.0
