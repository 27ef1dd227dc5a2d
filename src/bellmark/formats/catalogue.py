"""The formats, by file ending. To `save`, any other ending means bellmark's own.

To add a format of table, define a `Format` in `kinds`, and list it and its ending here.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bellmark.formats.kinds.format import Format

TABLES = ".csv", ".tsv", ".parquet", ".xlsx"
PICTURES = ".png", ".svg", ".pdf", ".jpg", ".jpeg", ".webp"


def table_formats() -> "dict[str, Format]":
    """Imported only now, so that checking an ending does not load Polars."""
    from bellmark.formats.kinds import delimited, parquet, workbooks

    formats = delimited.CSV, delimited.TSV, parquet.PARQUET, workbooks.XLSX
    return dict(zip(TABLES, formats, strict=True))
