"""Models and results as tables, under the user's own labels."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bellmark.base.errors import ModelError, SettingError
from bellmark.formats.spelling import spell_label
from bellmark.models.labels import Label, Labels, unwrapped
from bellmark.models.mdp import MDP
from bellmark.models.pairs import Pairs
from bellmark.models.policies.plan import Plan
from bellmark.models.policies.tabular import NO_PAIR, FixedPolicy, RandomPolicy
from bellmark.models.result import Result
from bellmark.models.values import ActionValues, StateValues

if TYPE_CHECKING:
    from bellmark.models.conveniences import Saveable
    from bellmark.studies.study import Study

Speller = Callable[[Label], str]
Tabular: TypeAlias = "Saveable | Mapping[Label, Any] | Study"


class Labelled(NamedTuple):
    """A column of labels, by position. A negative position is an empty cell."""

    labels: Labels
    positions: NDArray[Any]


Columns = dict[str, Labelled | NDArray[Any]]


def to_frame(thing: Tabular, spell: Speller | None = None) -> pl.DataFrame:
    """A model, result, study, policy or table of values as a Polars data frame.

    Labels that are all whole numbers, all floats or all strings stay as they are. Others become
    text, such as ``(2, 100)``.

    Args:
        thing: What to tabulate.
        spell: Turns a label into text. Files pass one, so that their text reads back unchanged.

    Returns:
        A row for each outcome of a model, each state of a result or policy, or each game played.

    Examples:
        >>> bm.to_frame(bm.problems.forest()).columns
        ['state', 'action', 'next_state', 'probability', 'reward']
    """
    spelled: dict[int, pl.Series] = {}

    def series(column: Labelled | NDArray[Any]) -> pl.Series:
        if not isinstance(column, Labelled):
            return pl.Series(column)
        if id(column.labels) not in spelled:
            spelled[id(column.labels)] = label_series(column.labels, spell)
        positions = pl.Series(column.positions).cast(pl.UInt32, strict=False)
        return spelled[id(column.labels)].gather(positions)

    return pl.DataFrame({name: series(column) for name, column in _columns(thing).items()})


def _columns(thing: Any) -> Columns:
    if isinstance(thing, MDP):
        return _outcomes(thing)
    if isinstance(thing, Plan):
        return _steps(thing)
    if isinstance(thing, RandomPolicy):
        return {**_pairs(thing.pairs, thing.array > 0), "probability": thing.array[thing.array > 0]}
    if isinstance(thing, ActionValues):
        return {**_pairs(thing.pairs, slice(None)), "value": thing.array}
    if isinstance(thing, StateValues):
        return {"state": _every(thing.pairs.states), "value": thing.array}
    if isinstance(thing, FixedPolicy):
        return _pairs(thing.pairs, thing.array[thing.array != NO_PAIR])
    if isinstance(table := getattr(thing, "table", None), pl.DataFrame):  # A study.
        return {column.name: _plain_column(column) for column in table}
    if isinstance(thing, Result) and hasattr(thing, "columns"):
        return thing.columns()
    if isinstance(thing, Mapping):
        return _choices(thing)
    if isinstance(values := getattr(thing, "values", None), StateValues):
        return _advice(thing, values)
    raise SettingError(
        f"a {type(thing).__name__} makes no table; pass a model, solution, run, policy or Q table"
    )


def _outcomes(mdp: MDP) -> Columns:
    first, next_state, probability, *_ = mdp.transitions
    pair = np.repeat(np.arange(len(mdp.pairs), dtype=np.uint32), np.diff(first))
    return {
        **_pairs(mdp.pairs, pair),
        "next_state": Labelled(mdp.states, next_state),
        "probability": probability,
        "reward": mdp.transitions.payments(),
    }


def _advice(result: Any, values: StateValues) -> Columns:
    """Each state's value, beside its action if the result has a policy."""
    pairs, policy = values.pairs, getattr(result, "policy", None)
    if policy is None:
        return _columns(values)
    if isinstance(policy, Plan | RandomPolicy):
        return _columns(policy)
    chosen = (policy if isinstance(policy, FixedPolicy) else result.greedy).array
    action = np.append(pairs.action.astype(np.int64), -1)[chosen]
    return {
        "state": _every(pairs.states),
        "action": Labelled(pairs.actions, action),
        "value": values.array,
        **({"loss": result.losses.array} if hasattr(result, "losses") else {}),
    }


def _steps(plan: Plan) -> Columns:
    acts = ~plan.pairs.terminal
    chosen = np.concatenate([plan.at(step).array[acts] for step in range(plan.horizon)])
    return {"step": np.repeat(np.arange(plan.horizon), acts.sum()), **_pairs(plan.pairs, chosen)}


def _choices(policy: Mapping[Label, Any]) -> Columns:
    """A dict of actions, or of ``{action: probability}``."""
    rows = [
        (position, action, chance)
        for position, choice in enumerate(policy.values())
        for action, chance in (choice if isinstance(choice, Mapping) else {choice: 1}).items()
    ]
    actions = Labels(list(dict.fromkeys(action for _, action, _ in rows)))
    columns: Columns = {
        "state": Labelled(Labels(list(policy)), np.array([row[0] for row in rows], int)),
        "action": Labelled(actions, np.array([actions.find(row[1]) for row in rows], int)),
    }
    if any(isinstance(choice, Mapping) for choice in policy.values()):
        columns["probability"] = np.array([row[2] for row in rows], float)
    return columns


def _plain_column(column: pl.Series) -> Any:
    """Text is spelled as labels are, so that a spreadsheet takes none for a formula."""
    if column.dtype != pl.String:
        return column
    levels = column.drop_nulls().unique().sort()
    return Labelled(
        Labels(levels.to_list()), (column.rank("dense") - 1).cast(int).fill_null(-1).to_numpy()
    )


def _pairs(pairs: Pairs, which: Any) -> Columns:
    return {
        "state": Labelled(pairs.states, pairs.state[which]),
        "action": Labelled(pairs.actions, pairs.action[which]),
    }


def _every(labels: Labels) -> Labelled:
    return Labelled(labels, np.arange(len(labels)))


def label_series(labels: Labels, spell: Speller | None) -> pl.Series:
    if isinstance(whole := labels[:], range):
        return pl.int_range(whole.start, whole.stop, whole.step, eager=True)
    plain = list(map(unwrapped, labels))
    kinds = set(map(type, plain))
    if kinds == {int} and max(map(abs, plain)) < 2**63:
        return pl.Series(plain, dtype=pl.Int64)
    if spell is None and kinds in ({float}, {str}):
        return pl.Series(plain)
    text = pl.Series(list(map(spell or spell_label, plain)), dtype=pl.String)
    if (clash := text.is_duplicated()).any():
        first, second, *_ = (text == text.filter(clash)[0]).arg_true()
        raise ModelError(f"the labels {labels[first]!r} and {labels[second]!r} are written alike")
    return text
