"""The criteria by name."""

from bellmark.base import settings
from bellmark.base.errors import SettingError, keyword
from bellmark.exact.objectives.average import Average
from bellmark.exact.objectives.base import Criterion, Sum
from bellmark.exact.objectives.horizon import MAX_HORIZON, FiniteHorizon
from bellmark.exact.objectives.total import Total
from bellmark.exact.objectives.worst_case import WorstCase

CRITERIA: dict[str, Criterion] = {each.name: each for each in (Total(), Average(), WorstCase())}
OTHER_NAMES = {"discounted": "total", "mean": "average", "minimax": "worst-case"}


def read_criterion(criterion: str, horizon: int | None) -> Criterion:
    endless = CRITERIA[settings.name("criterion", criterion, CRITERIA, OTHER_NAMES)]
    if horizon is None:
        return endless
    if not isinstance(endless, Sum):
        asked = keyword("criterion", repr(criterion))
        raise SettingError(f"{asked} is about the long run, and takes no horizon")
    return FiniteHorizon(endless, settings.whole("horizon", horizon, 1, MAX_HORIZON))
