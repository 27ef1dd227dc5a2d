"""The columns in which a model, a policy or a result gives its table."""

from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from numpy.typing import NDArray

from bellmark.models.labels import Labels

if TYPE_CHECKING:
    import polars as pl


class LabelColumn(NamedTuple):
    """Labels by their positions. A negative position is an empty cell."""

    labels: Labels
    positions: NDArray[Any]


Columns: TypeAlias = "dict[str, LabelColumn | NDArray[Any] | pl.Series]"
