"""What `solve`, `evaluate` and `grade` share: reading their settings, and wording their faults."""

import warnings
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from bellmark.base import settings
from bellmark.base.arrays import Floats
from bellmark.base.errors import ConvergenceWarning, ModelError, SettingError
from bellmark.exact.answer import EndlessError
from bellmark.exact.criteria.base import Criterion
from bellmark.exact.criteria.total import Total
from bellmark.models.mdp import MDP

CRITERIA: dict[str, Criterion] = {"total": Total()}
OTHER_CRITERION_NAMES = {"discounted": "total", "mean": "average", "minimax": "worst-case"}


def require_model(caller: str, mdp: Any) -> None:
    if not isinstance(mdp, MDP):
        raise ModelError(
            f"{caller} needs a bm.MDP, not {type(mdp).__name__}; build one with "
            "bm.MDP.from_function, from_arrays or from_gymnasium"
        )


def read_name(setting: str, name: Any, names: Collection[str], others: Mapping[str, str]) -> str:
    """One of the names, however it is capitalised, joined or shortened."""
    spelled = str(name).strip().lower().replace("_", "-").replace(" ", "-")
    spelled = others.get(spelled, spelled)
    if spelled not in names:
        settings.one_of(setting, name, names)
    return spelled


def read_criterion(criterion: str, horizon: int | None) -> Criterion:
    endless = CRITERIA[read_name("criterion", criterion, CRITERIA, OTHER_CRITERION_NAMES)]
    if horizon is None:
        return endless
    raise SettingError("horizon is not supported yet")


@contextmanager
def in_users_words(mdp: MDP, earner: str) -> Iterator[None]:
    """Name the state that a solver complains of. Infinities are expected, so NumPy is hushed."""
    try:
        with np.errstate(all="ignore"):
            yield
    except EndlessError as error:
        cycle = f"state {mdp.states[int(error.states[0])]!r} lies on a cycle"
        fault = (
            f"is unbounded: {cycle} that gains for ever"
            if error.unbounded
            else f"has no limit: {cycle} whose gains and losses cancel, and leaving is no better"
        )
        advice = 'Use a discount below 1, a horizon, or criterion="average"'
        raise ModelError(f"{earner} total reward {fault}. {advice}") from None


def from_start(mdp: MDP, values: Floats) -> float:
    """The mean over the start distribution, which ignores what lies outside it."""
    begins = mdp.start > 0
    return float((mdp.start[begins] * values[begins]).sum())


def warn_unproven(bound: float, tolerance: float, cause: str) -> None:
    message = f"the values are proven only to within {bound:.2g}, not {tolerance:.2g}: {cause}"
    warnings.warn(message, ConvergenceWarning, stacklevel=4)
