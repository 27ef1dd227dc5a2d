"""The conveniences that models and results share."""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl


class Saveable:
    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a table if the path ends in .csv, .tsv, .parquet or .xlsx; else all, for `load`."""
        from bellmark.files.saving import save

        save(self, path)

    def to_frame(self) -> "pl.DataFrame":
        """The same table as a Polars data frame."""
        from bellmark.files.writing.frames import to_frame

        return to_frame(self)
