"""The criteria by name."""

from bellmark.base import settings
from bellmark.base.arrays import Floats
from bellmark.base.errors import SettingError, keyword
from bellmark.exact.objectives.average import Average
from bellmark.exact.objectives.base import Criterion, Goal, Sum
from bellmark.exact.objectives.horizon import MAX_HORIZON, FiniteHorizon
from bellmark.exact.objectives.reach import BoundedReach, Reach
from bellmark.exact.objectives.soft import Soft, SoftHorizon
from bellmark.exact.objectives.total import Total
from bellmark.exact.objectives.until import Until
from bellmark.exact.objectives.worst_case import WorstCase

CRITERIA: dict[str, Criterion] = {each.name: each for each in (Total(), Average(), WorstCase())}
BY_NAME: dict[str, Criterion | type[Criterion]] = {**CRITERIA, Reach.name: Reach}
OTHER_NAMES = {"discounted": "total", "mean": "average", "minimax": "worst-case"}


def read_criterion(
    criterion: str,
    horizon: int | None,
    goal: Goal | None = None,
    final: Floats | None = None,
    temperature: float | None = None,
) -> Criterion:
    name = settings.name("criterion", criterion, BY_NAME, OTHER_NAMES)
    if horizon is not None:
        horizon = settings.whole("horizon", horizon, 1, MAX_HORIZON)
    if final is not None and (horizon is None or goal is not None):
        raise SettingError("terminal_values are paid at the end of a horizon, and take no target")
    if temperature is not None:
        temperature = settings.positive("temperature", temperature)
        if name != Soft.name or goal is not None:
            raise SettingError("a temperature goes with the criterion 'total', and takes no target")
        return Soft(temperature) if horizon is None else SoftHorizon(temperature, horizon, final)
    if goal is not None:
        return _with_target(name, horizon, goal)
    if name == Reach.name:
        raise SettingError(f"the criterion 'reach' needs a target; give {keyword('target')}")
    endless = CRITERIA[name]
    if horizon is None:
        return endless
    if not isinstance(endless, Sum):
        asked = keyword("criterion", repr(criterion))
        raise SettingError(f"{asked} is about the long run, and takes no horizon")
    return FiniteHorizon(endless, horizon, final)


def _with_target(name: str, horizon: int | None, goal: Goal) -> Criterion:
    if name == Reach.name:
        return Reach(goal) if horizon is None else BoundedReach(goal, horizon)
    if name != Until.name:
        raise SettingError(f"a target goes with the criterion 'reach' or 'total', not {name!r}")
    if horizon is not None:
        raise SettingError("a target takes a horizon only with the criterion 'reach'")
    return Until(goal)
