"""Read a table in memory: a data frame, columns, rows, episodes or a dict by state."""

import dataclasses
import itertools
import reprlib
from collections.abc import Iterable, Mapping, Sequence, Sized
from typing import Any

import numpy as np
import polars as pl

from bellmark.base.errors import ModelError
from bellmark.formats.reading.headers import LABELS, OTHER, Wanted
from bellmark.formats.reading.table import InputTable
from bellmark.formats.spelling import spell_label

NamedColumns = list[tuple[Any, Any]]

_EPISODE = {"action": "actions", "reward": "rewards"}
_EPISODE |= {"terminated": "terminations", "truncated": "truncations"}


def from_frame(frame: Any, wanted: Wanted, source: str) -> InputTable:
    notes: tuple[str, ...] = ()
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        frame = frame.lazy().collect()
        frame = frame.cast({pl.selectors.categorical() | pl.selectors.enum(): pl.String})
        columns = [(column.name, column) for column in frame]
    elif hasattr(frame, "iloc"):
        columns = _of_pandas(frame, wanted)
    elif isinstance(frame, Mapping) and _is_by_state(frame, wanted):
        columns = _of_states(frame, wanted)
    elif hasattr(frame, "keys"):
        columns = [(name, frame[name]) for name in frame.keys()]  # noqa: SIM118
    else:
        columns, notes = _of_rows(_rows(frame), wanted)
    header = wanted.check(wanted.find([[name for name, _ in columns]]), source)
    given = {key: columns[at][1] for key, at in header.positions.items()}
    for key, each in given.items():  # Replay buffers hold numbers and flags as columns, n by 1.
        if key.split()[0] not in LABELS and getattr(each, "shape", ())[1:] == (1,):
            given[key] = np.ravel(each)
    cells = {key: _column(each) for key, each in given.items() if not key.startswith(OTHER)}
    if len(lengths := set(map(len, cells.values()))) > 1:
        raise ModelError(f"the columns of {source} differ in length")
    for key in given.keys() - cells.keys():  # These may hold anything, such as a title.
        fits = _is_many(each := given[key]) and isinstance(each, Sized) and len(each) in lengths
        cells[key] = _column(each if fits else [None] * max(lengths))
    table = pl.DataFrame({key: cells[key] for key in given})
    return InputTable(source, table, header, wanted, lambda row: f"row {row} (from 0)", notes)


def _of_pandas(frame: Any, wanted: Wanted) -> NamedColumns:
    """The index holds labels, so it is a column too."""
    columns = list(frame.items()) if frame.ndim == 2 else [(wanted.usual[-1], frame)]
    names, index = [name for name, _ in columns], frame.index
    if wanted.is_by_position:
        return columns
    if not any(index.names):
        return [("" if frame.ndim == 2 else "state", index.to_flat_index().to_series()), *columns]
    levels = [(name, index.get_level_values(at)) for at, name in enumerate(index.names)]
    return [(name, level.to_series()) for name, level in levels if name not in names] + columns


def _is_by_state(given: Mapping[Any, Any], wanted: Wanted) -> bool:
    """Whether a dict's keys are states, and not the titles of columns."""
    is_nested = all(isinstance(each, Mapping) for each in given.values())
    if "probability" in wanted.usual:
        lists = (outcomes for each in given.values() for outcomes in each.values())
        return bool(given) and is_nested and all(map(_are_outcomes, lists))
    if "next_state" in wanted.usual:
        return False
    if is_nested:
        return "state" not in wanted.find([list(given)]).roles
    return not any(map(_is_many, given.values()))


def _is_many(cells: Any) -> bool:
    return np.iterable(cells) and not isinstance(cells, str)


def _are_outcomes(given: Any) -> bool:
    return isinstance(given, list) and all(_is_many(row) and len(row) == 4 for row in given)


def _of_states(given: Mapping[Any, Any], wanted: Wanted) -> NamedColumns:
    """Each state has one cell, a cell for each action, or outcomes as Gymnasium's `P` has them."""
    if "next_state" in wanted.usual:
        names = "state", "action", "probability", "next_state", "reward", "terminated"
        rows = [(s, a, *row) for s in given for a in given[s] for row in given[s][a]]
        acting = {
            s for s, _, _, to, reward, ends in rows if str(to) != str(s) or reward or not ends
        }
        rows = [row for row in rows if row[0] in acting]  # The rest only say that they are ends.
        return [(name, [row[at] for row in rows]) for at, name in enumerate(names)]
    if not all(isinstance(each, Mapping) for each in given.values()):
        return [("state", list(given)), (wanted.usual[-1], list(given.values()))]
    actions = dict.fromkeys(itertools.chain(*given.values()))
    cells = {f"action {spell_label(a)}": [each.get(a) for each in given.values()] for a in actions}
    return [("state", list(given)), *cells.items()]


def _rows(given: Any) -> list[Any]:
    if hasattr(given, "iterate_episodes"):  # A Minari data set.
        given = given.iterate_episodes()
    if isinstance(given, np.ndarray) and given.dtype.names:
        return [dict(zip(given.dtype.names, row, strict=True)) for row in given.tolist()]
    rows = list(map(_record, given)) if np.iterable(given) else []
    if not rows or not all(isinstance(r, Mapping | tuple | list | np.ndarray) for r in rows):
        raise ModelError(f"expected a file's path, a data frame or rows, not {reprlib.repr(given)}")
    return rows


def _record(row: Any) -> Any:
    if hasattr(row, "_asdict"):
        return row._asdict()
    if dataclasses.is_dataclass(row):
        return {field.name: getattr(row, field.name) for field in dataclasses.fields(row)}
    return vars(row) if hasattr(row, "observations") else row


def _of_rows(rows: list[Any], wanted: Wanted) -> tuple[NamedColumns, tuple[str, ...]]:
    if all(isinstance(row, Mapping) for row in rows):
        if "observations" in rows[0] and np.ndim(rows[0].get("rewards")):
            rows = [step for each in enumerate(rows) for step in _steps(*each)]
        names = dict.fromkeys(itertools.chain(*rows))
        return [(name, [row.get(name) for row in rows]) for name in names], ()
    if len(widths := set(map(len, rows))) > 1 or any(isinstance(row, Mapping) for row in rows):
        raise ModelError(f"the rows are not alike: they hold {sorted(widths)} cells")
    is_named = all(isinstance(cell, str) for cell in rows[0]) and not wanted.is_by_position
    if is_named and (wanted.given or wanted.likelihood(wanted.find(rows[:1]))[0]):
        return [(name, cells) for name, *cells in zip(*rows, strict=True)], ()
    width = widths.pop()
    flags = ["terminated", "truncated"] if "terminated" in wanted.optional else []
    order: list[Any] = [*wanted.usual, *flags][:width]
    if wanted.is_by_position or width > len(order):
        return list(enumerate(zip(*rows, strict=True))), ()
    note = f"Each row is read as ({', '.join(order)})."
    return list(zip(order, zip(*rows, strict=True), strict=True)), (note,)


def _steps(number: int, episode: Mapping[str, Any]) -> Iterable[dict[str, Any]]:
    """An episode as Minari holds it, with one more observation than it has actions."""
    seen = _by_step(episode["observations"])
    parts = {role: _by_step(episode[name]) for role, name in _EPISODE.items() if name in episode}
    if any(len(part) != len(seen) - 1 for part in parts.values()):
        raise ModelError(f"episode {number} must have one more observation than it has steps")
    for step, (state, next_state) in enumerate(itertools.pairwise(seen)):
        own = {role: part[step] for role, part in parts.items()}
        yield {"episode": number, "state": state, "next_state": next_state, **own}


def _by_step(values: Any) -> Sequence[Any]:
    """Dict and Tuple spaces are stored part by part."""
    parts = tuple(values.values()) if isinstance(values, Mapping) else values
    if isinstance(parts, tuple) and all(map(np.iterable, parts)):
        return list(zip(*map(_by_step, parts), strict=True))
    return values.tolist() if isinstance(values, np.ndarray) else list(values)


def _column(cells: Any) -> pl.Series:
    if isinstance(cells, pl.Series):
        return cells
    if hasattr(cells, "isna"):  # pandas, which has several ways to leave a cell empty.
        if cells.hasnans and cells.to_numpy().dtype.kind != "f":
            cells = cells.astype(object).where(cells.notna(), None)
        cells = cells.to_numpy()
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "biufU" and cells.ndim < 3:
        return pl.Series(cells, nan_to_null=True)
    if not _is_many(cells):
        raise ModelError(f"a column must hold a cell for each row, not just {cells!r}")
    cells = list(cells.values() if isinstance(cells, Mapping) else cells)
    kinds = set(map(type, cells)) - {type(None)}
    is_uniform = kinds in ({str}, {float}, {bool}) or (
        kinds == {int} and max(abs(cell or 0) for cell in cells) < 2**63
    )
    return pl.Series(cells, dtype=None if is_uniform else pl.Object)
