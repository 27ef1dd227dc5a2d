"""Tabular learning in tuned JAX, the fastest peer.

It takes every liberty that speed allows: float32, 16-bit random numbers from a counter hash,
outcomes packed into one word, no legal actions, no visit counts and no history.
"""

import os

os.environ["XLA_FLAGS"] = (
    "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=2000000000"
)

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

STEP_SIZE, DISCOUNT, EPSILON, TRACE_DECAY = 0.1, 0.99, 0.1, 0.9
TRACE_LENGTH = 64
CHUNK = 2048  # Steps whose random numbers are drawn together.
CART_BINS, CART_BOUNDS = (3, 3, 8, 12), (2.4, 3.0, 0.2095, 3.5)


class World(NamedTuple):
    states: int
    actions: int
    reset: Callable  # bits -> position, state. A position ends with the episode's age.
    step: Callable  # position, action, bits -> position, state, reward, terminated, is_last


def table_world(name):
    """A toy-text environment whose outcomes are equally likely."""
    env = gymnasium.make(name)
    table, limit = env.unwrapped.P, env.spec.max_episode_steps or 2**30
    states, actions = len(table), len(table[0])
    width = max(len(row) for rows in table.values() for row in rows.values())
    packed = jnp.int32(
        [
            int(reward) << 16 | int(after) << 1 | int(ends)
            for state in range(states)
            for action in range(actions)
            for _, after, reward, ends in (table[state][action] * width)[:width]
        ]
    )
    starts = jnp.int32(np.flatnonzero(env.unwrapped.initial_state_distrib))

    def reset(bits):
        state = _at(starts, _below(bits >> 16, len(starts)))
        return (state, jnp.int32(0)), state

    def step(position, action, bits):
        state, age = position
        word = _at(packed, (state * actions + action) * width + _below(bits, width))
        after, ends = (word & 0xFFFF) >> 1, (word & 1) == 1
        return (after, age + 1), after, jnp.float32(word >> 16), ends, ends | (age + 1 >= limit)

    return World(states, actions, reset, step)


def cart_pole_world():
    def cell(observation):
        state = 0
        for value, bins, bound in zip(observation, CART_BINS, CART_BOUNDS, strict=True):
            place = jnp.int32((value + bound) * (bins / (2 * bound)))
            state = state * bins + jnp.clip(place, 0, bins - 1)
        return state

    def reset(bits):
        seen = [jnp.float32((bits >> at) & 255) * (0.1 / 255) - 0.05 for at in (0, 8, 16, 24)]
        return (*seen, jnp.int32(0)), cell(seen)

    def step(position, action, bits):
        x, speed, angle, spin, age = position
        cos, sin = jnp.cos(angle), jnp.sin(angle)
        push = (20.0 * action - 10 + 0.05 * spin * spin * sin) / 1.1
        turn = (9.8 * sin - cos * push) / (0.5 * (4 / 3 - 0.1 * cos * cos / 1.1))
        pull = push - 0.05 * turn * cos / 1.1
        seen = x + 0.02 * speed, speed + 0.02 * pull, angle + 0.02 * spin, spin + 0.02 * turn
        ends = (abs(seen[0]) > 2.4) | (abs(seen[2]) > 0.20944)
        return (*seen, age + 1), cell(seen), jnp.float32(1), ends, ends | (age + 1 >= 500)

    return World(int(np.prod(CART_BINS)), 2, reset, step)


def q_learning(world):
    """The first carry, given a table and a start, and the function that takes one step."""

    def begin(q, position, state):
        return q, position, state, jnp.int32(0), jnp.float32(0)

    def step(carry, bits):
        # Each write waits for the next step, so that XLA makes it in place.
        q, position, state, pair, value = carry
        q = lax.dynamic_update_slice(q, value[None], (jnp.uint32(pair),))
        action = _choose(world, q, state, bits[0])
        position, after, reward, ends, is_last = world.step(position, action, bits[1])
        pair = state * world.actions + action
        ahead = jnp.where(ends, 0.0, DISCOUNT * reduce(jnp.maximum, _row(world, q, after)))
        value = _at(q, pair) + STEP_SIZE * (reward + ahead - _at(q, pair))
        return (q, *_restarted(world, is_last, bits[1], position, after), pair, value), None

    return begin, step


def sarsa_with_traces(world):
    """Accumulating traces, cut to the latest steps."""

    def begin(q, position, state):
        traces = jnp.zeros(TRACE_LENGTH, jnp.int32), jnp.zeros(TRACE_LENGTH), jnp.int32(0)
        return q, position, state, jnp.int32(0), traces, jnp.float32(0)

    def step(carry, bits):
        q, position, state, action, (pairs, eligibility, slot), error = carry
        q = q.at[pairs].add(STEP_SIZE * error * eligibility, mode="promise_in_bounds")
        decay = jnp.where(position[-1] > 0, DISCOUNT * TRACE_DECAY, 0.0)
        position, after, reward, ends, is_last = world.step(position, action, bits[1])
        pair, action = state * world.actions + action, _choose(world, q, after, bits[0])
        ahead = jnp.where(ends, 0.0, DISCOUNT * _at(q, after * world.actions + action))
        error = reward + ahead - _at(q, pair)

        is_new = jnp.arange(TRACE_LENGTH) == slot
        pairs, eligibility = (
            jnp.where(is_new, pair, pairs),
            jnp.where(is_new, 1.0, eligibility * decay),
        )
        position, after = _restarted(world, is_last, bits[1], position, after)
        action = jnp.where(is_last, _choose(world, q, after, bits[0]), action)
        traces = pairs, eligibility, (slot + 1) & (TRACE_LENGTH - 1)
        return (q, position, after, action, traces, error), None

    return begin, step


def job(world, learner, steps, seeds=1, lock_step=True):
    """A function that learns this many steps for each seed, in lock step or in turn.

    `steps` must be a multiple of CHUNK. The function returns the Q tables.
    """
    begin, step = learner(world)

    def run(seed, chunks):
        key = _mix(seed + jnp.uint32(0x9E3779B9))

        def chunk(number, carry):
            counter = jnp.arange(2 * CHUNK, dtype=jnp.uint32) + jnp.uint32(number) * (2 * CHUNK)
            return lax.scan(step, carry, _mix(_mix(counter) ^ key).reshape(CHUNK, 2))[0]

        q = jnp.zeros(world.states * world.actions, jnp.float32)
        return lax.fori_loop(0, chunks, chunk, begin(q, *world.reset(_mix(key))))[0]

    @jax.jit
    def run_all(keys, chunks):
        if seeds == 1:
            return run(keys[0], chunks)
        if lock_step:
            return jax.vmap(run, (0, None))(keys, chunks)
        return lax.map(lambda key: run(key, chunks), keys)

    keys = jnp.arange(seeds, dtype=jnp.uint32)
    return lambda: run_all(keys, steps // CHUNK).block_until_ready()


def _mix(bits):
    bits = (bits ^ (bits >> 16)) * jnp.uint32(0x7FEB352D)
    bits = (bits ^ (bits >> 15)) * jnp.uint32(0x846CA68B)
    return bits ^ (bits >> 16)


def _below(bits, count):
    return jnp.int32(((bits & 0xFFFF) * jnp.uint32(count)) >> 16)


def _at(array, index):
    return lax.dynamic_index_in_dim(array, jnp.uint32(index), keepdims=False)


def _row(world, q, state):
    row = lax.dynamic_slice(q, (jnp.uint32(state * world.actions),), (world.actions,))
    return [row[action] for action in range(world.actions)]


def _choose(world, q, state, bits):
    """Epsilon-greedy with random ties, without a branch."""
    row, explores = _row(world, q, state), (bits >> 16) < int(EPSILON * 65536)
    best = reduce(jnp.maximum, row)
    allowed = [jnp.int32((value == best) | explores) for value in row]
    pick = (jnp.int32(bits & 0xFFFF) * sum(allowed)) >> 16
    action, passed = jnp.int32(0), jnp.int32(0)
    for flag in allowed[:-1]:
        passed += flag
        action += passed <= pick
    return action


def _restarted(world, is_last, bits, position, state):
    return jax.tree.map(
        lambda new, old: jnp.where(is_last, new, old), world.reset(bits), (position, state)
    )
