"""The methods that models and results share. Only these import a higher layer, when called."""

import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import polars as pl


class Saveable:
    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a table if the path ends in .csv, .tsv, .parquet or .xlsx; else all, for `load`."""
        from bellmark.storage.saving import save

        save(self, path)

    def to_frame(self) -> "pl.DataFrame":
        """The same table as a Polars data frame."""
        from bellmark.formats.writing.frames import to_frame

        return to_frame(self)


class Reportable:
    def plot(self, path: Any = None, ax: Any = None) -> Any:
        """Draw the two chief plots, and save the picture if given a path. See `bm.plots`."""
        from bellmark.display.plots.overview import plot

        return plot(self, path, ax)

    def report(self, path: Any) -> Any:
        """Write a self-contained HTML page, and return its path."""
        from bellmark.display.reports.page import report

        return report(self, path)
