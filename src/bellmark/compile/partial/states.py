"""Move states between Python's labels and the machine's pool of entries."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bellmark.base.errors import CompileError
from bellmark.compile.partial import instructions as op
from bellmark.compile.partial.columns import Column, Group, grouped
from bellmark.compile.partial.keys import Layout, entries_of
from bellmark.compile.partial.program import Program
from bellmark.compile.partial.values import NUMBERS, real, rebuilt
from bellmark.compile.pool import Pool


def pool_of(program: Program, labels: Sequence[Any]) -> Pool:
    tables = [(group.positions, entries_of(program, group)) for group in grouped(labels)]
    first = np.zeros(len(labels) + 1, np.int64)
    for positions, table in tables:
        first[positions + 1] = table.shape[1]
    words = np.empty(np.cumsum(first, out=first)[-1])
    for positions, table in tables:
        words[first[positions, None] + np.arange(table.shape[1])] = table
    pool, _ = including(Pool.empty(), words.view(np.int64), first)
    if pool.size != len(labels):
        raise CompileError("two of its states cannot be told apart")
    return pool


def including(pool: Pool, words: Any, first: Any) -> tuple[Pool, Any]:
    return pool.including(
        words, first, words.view(float)[first[:-1]].astype(np.int64) % op.KEY_LENGTHS
    )


def label_of(program: Program, pool: Pool, state: int) -> Any:
    entry = pool.words[pool.first[state] : pool.first[state + 1]].view(float).tolist()
    layout = Layout.of(program, form := program.forms[int(entry[-1])])
    leaves = map(program.value, layout.kinds, (entry[place] for place in layout.places()))
    return real(rebuilt(form, leaves), {})


def groups_of(program: Program, pool: Pool, begin: int) -> list[Group]:
    """The states from this one on."""
    words, first = pool.words.view(float), pool.first[begin : pool.size + 1]
    forms, groups = words[first[1:] - 1].astype(np.int32), []
    for number in np.flatnonzero(np.bincount(forms)).tolist():
        positions = np.flatnonzero(forms == number)
        layout, begins = Layout.of(program, program.forms[number]), first[positions]
        columns = [
            _column(program, kind, words[place:].take(begins))
            for place, kind in zip(layout.places(), layout.kinds, strict=True)
        ]
        groups.append(Group(program.forms[number], positions, columns))
    return groups


def _column(program: Program, kind: type, held: Any) -> Column:
    if kind in NUMBERS:
        return Column.of_numbers(kind, held)
    places = (held / op.HANDLE).astype(np.int64) - 1
    is_used = np.bincount(places) > 0
    objects = [program.objects[place] for place in np.flatnonzero(is_used).tolist()]
    return Column.of_numbers(kind, (np.cumsum(is_used) - 1)[places], objects)
