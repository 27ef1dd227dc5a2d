"""What `solve`, `evaluate` and `grade` share: reading their settings, and wording their faults."""

import math
import warnings
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from bellmark.base import settings
from bellmark.base.arrays import Floats
from bellmark.base.errors import ConvergenceWarning, ModelError, SettingError
from bellmark.exact.answer import RELATIVE_TOLERANCE, EndlessError
from bellmark.exact.criteria.average import Average
from bellmark.exact.criteria.base import Criterion, Sum
from bellmark.exact.criteria.horizon import MAX_HORIZON, FiniteHorizon
from bellmark.exact.criteria.total import Total
from bellmark.exact.criteria.worst_case import WorstCase
from bellmark.exact.system import System
from bellmark.models.mdp import MDP

CRITERIA: dict[str, Criterion] = {each.name: each for each in (Total(), Average(), WorstCase())}
OTHER_CRITERION_NAMES = {"discounted": "total", "mean": "average", "minimax": "worst-case"}


def require_model(caller: str, mdp: Any) -> None:
    if not isinstance(mdp, MDP):
        raise ModelError(
            f"{caller} needs a bm.MDP, not {type(mdp).__name__}; build one with "
            "bm.MDP.from_function, from_arrays or from_gymnasium"
        )


def read_name(setting: str, name: Any, names: Collection[str], others: Mapping[str, str]) -> str:
    """One of the names, however it is capitalised, joined or shortened."""
    if isinstance(name, str) and name in names:
        return name
    spelled = str(name).strip().lower().replace("_", "-").replace(" ", "-")
    spelled = others.get(spelled, spelled)
    if spelled not in names:
        settings.one_of(setting, name, names)
    return spelled


def read_criterion(criterion: str, horizon: int | None) -> Criterion:
    endless = CRITERIA[read_name("criterion", criterion, CRITERIA, OTHER_CRITERION_NAMES)]
    if horizon is None:
        return endless
    if not isinstance(endless, Sum):
        raise SettingError(f"criterion={criterion!r} is about the long run, and takes no horizon")
    return FiniteHorizon(endless, settings.whole("horizon", horizon, 1, MAX_HORIZON))


def check_doubt(mdp: MDP, aim: Criterion) -> None:
    """The average ignores the discount, and so cannot rest on it to make a doubt harmless."""
    if mdp.doubt and isinstance(aim, Average):
        mdp.doubt.check(1, "in the long run")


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
    if math.isfinite(mean := np.einsum("i,i", mdp.start, values)):
        return float(mean)
    begins = mdp.start > 0
    return float((mdp.start[begins] * values[begins]).sum())


def tolerance_for_stakes(system: System, q: Floats) -> float:
    """The default tolerance, were it set by the best pairs' rewards. Values may cancel to 0."""
    if not len(q):
        return 0.0
    stakes = np.add.reduceat(
        system.probability * np.abs(system.payments()), system.first_outcome[:-1]
    )
    tolerance, best = RELATIVE_TOLERANCE * stakes, q[system.best_pairs(q)[system.owners()]]
    return float(tolerance.max(where=np.isfinite(q) & (q + tolerance >= best), initial=0))


def warn_unproven(bound: float, tolerance: float, cause: str) -> None:
    message = f"the values are proven only to within {bound:.2g}, not {tolerance:.2g}: {cause}"
    warnings.warn(message, ConvergenceWarning, stacklevel=4)
