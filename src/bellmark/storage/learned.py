"""Check that a loaded run or learned policy holds together."""

from typing import Any

import numpy as np

from bellmark.learning.engine.agent import Agent
from bellmark.learning.engine.checkpoints import Checkpoint
from bellmark.learning.engine.loop import NO_EPISODE, Cursor
from bellmark.learning.engine.table import Table
from bellmark.learning.policies import MaskedPolicy, ObservationPolicy
from bellmark.models.alias import SLOT
from bellmark.models.pairs import Pairs
from bellmark.storage import working
from bellmark.storage.runs import SavedRun
from bellmark.storage.soundness import is_array


def check_learned(thing: Any) -> None:
    """Raise a ValueError unless kernels can trust a loaded run or learned policy."""
    is_sound = True
    if isinstance(thing, Table):
        is_sound = working.is_sound_table(thing)
    elif isinstance(thing, ObservationPolicy):
        lens, (held, q, _) = thing.lens, thing.judge
        is_sound = type(q) is Table
        is_sound &= working.is_sound_representation(held, q, lens.size, lens.actions)
    elif isinstance(thing, MaskedPolicy):
        is_sound = thing.ranks.shape == (len(thing.pairs.states), len(thing.pairs.actions))
    elif isinstance(thing, SavedRun):
        is_sound = _is_sound_run(thing, **thing.state)
    if not is_sound:
        raise ValueError(f"the arrays of its {type(thing).__name__} do not fit each other")


def _is_sound_run(
    saved: SavedRun, agent: Agent, rule: Any, log: Any, cursor: Cursor, rows: Pairs, **rest: Any
) -> bool:
    q, widths, checkpoints = agent.q, np.diff(rows.first), rest["checkpoints"]
    choices = [checkpoint.choices for checkpoint in checkpoints]
    return bool(
        type(q) is Table
        and np.array_equal(q.first[:-1], rows.first)
        and np.array_equal(saved.labelled.first, rows.first[: len(saved.labelled.first)])
        and working.is_sound_agent(agent, log)
        and working.is_sound_rule(rule, agent)
        and (cursor.state == NO_EPISODE or working.are_own_pairs(q, cursor.state, cursor.pair))
        and np.all(np.diff([0, *(checkpoint.steps for checkpoint in checkpoints)]) >= 0)
        and all(type(c) is Checkpoint and c.steps <= agent.clock.steps for c in checkpoints)
        and np.array([checkpoint[:4] for checkpoint in checkpoints]).dtype != object
        and all(np.all(taken < np.maximum(widths, 1)) for taken in choices if len(taken))
        and all(taken.dtype.kind == "u" for taken in choices)
        and (
            saved.starts is None
            or (
                is_array(saved.starts, SLOT, len(saved.starts) or 1)
                and widths[saved.starts.next_state].all()
                and widths[saved.starts.alias_state].all()
            )
        )
        and (
            not isinstance(saved.policy, ObservationPolicy)
            or working.is_sound_representation(
                agent.representation, q, saved.policy.lens.size, saved.policy.lens.actions
            )
        )
    )
