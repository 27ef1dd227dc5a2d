"""The methods that models and results share. Only these import a higher layer, when called."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, overload

from bellmark.base.errors import SettingError

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from bellmark.models.columns import Columns


class Displayable:
    """Shows as HTML in a notebook."""

    def _repr_html_(self) -> str:
        from bellmark.display.notebook import to_html

        return to_html(self)


class Tabulated(Displayable):
    def columns(self) -> "Columns":
        """What `to_frame` holds, as arrays."""
        raise no_table(self)

    def to_frame(self) -> "pl.DataFrame":
        """The chief table, under the problem's own labels.

        Returns:
            A Polars data frame.

        Examples:
            >>> bm.solve(bm.problems.forest()).to_frame().columns
            ['state', 'action', 'value']
        """
        from bellmark.formats.writing.frames import to_frame

        return to_frame(self)


class Saveable(Tabulated):
    def save(self, path: str | os.PathLike[str]) -> None:
        """Write this to a file. An old file stays whole until the new one is.

        Args:
            path: If it ends in .csv, .tsv, .parquet or .xlsx, it gets the table of `to_frame`.
                Any other gets everything, for `bm.load`.
        """
        from bellmark.storage.saving import save

        save(self, path)


class Reportable:
    def plot(
        self, path: "str | Path | Axes | None" = None, ax: "Axes | None" = None
    ) -> "Figure | Axes":
        """Draw the two chief plots. `bm.plots` has each of them, and more.

        Args:
            path: Save the picture here, as .png, .svg, .pdf, .jpg or .webp.
            ax: Draw only the first plot, into these axes.

        Returns:
            The figure, or the axes if they were given.
        """
        from bellmark.display.plots.overview import plot

        return plot(self, path, ax)

    @overload
    def report(self, path: str | Path) -> Path: ...

    @overload
    def report(self, path: None = None) -> str: ...

    def report(self, path: str | Path | None = None) -> Path | str:
        """Make an HTML page that needs no other file. A notebook shows it inline.

        Args:
            path: Where to write it.

        Returns:
            The path, or with none the HTML.
        """
        from bellmark.display.report import report, write_report

        return report(self) if path is None else write_report(self, path)


def no_table(thing: object) -> SettingError:
    kind = type(thing).__name__
    return SettingError(f"a {kind} makes no table; pass a model, solution, run, policy or Q table")
