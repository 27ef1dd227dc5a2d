"""Parquet."""

import polars as pl

from bellmark.base.errors import ModelError
from bellmark.formats.kinds.format import Format, InputFile
from bellmark.formats.reading.frames import from_frame
from bellmark.formats.reading.headers import Wanted
from bellmark.formats.reading.table import InputTable


def read(file: InputFile, wanted: Wanted) -> InputTable:
    try:
        return from_frame(pl.scan_parquet(file.path.resolve(), glob=False), wanted, str(file.path))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise ModelError(f"{file.path} is not a readable Parquet file: {error}") from None


PARQUET = Format(read, pl.DataFrame.write_parquet, signature=b"PAR1")
