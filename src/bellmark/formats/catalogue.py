"""The formats, by file ending. To `save`, any other ending means bellmark's own.

To add a format of table, define a `Format` in `kinds`, and list it and its ending here, in the same
position of both lists.
"""

from pathlib import PurePath
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bellmark.formats.kinds.format import Format

TABLES = ".csv", ".tsv", ".parquet", ".xlsx"
RECORDS = ".json", ".jsonl", ".ndjson"  # Tables that are read, but not written.
PICTURES = ".png", ".svg", ".pdf", ".jpg", ".jpeg", ".webp"


def is_umb(path: str | PurePath) -> bool:
    """Whether a file is named as a model from PRISM or Storm."""
    return str(path).lower().endswith((".umb", ".umb.gz", ".umb.xz"))


def table_formats() -> "dict[str, Format]":
    """Imported only now, so that checking an ending does not load Polars."""
    from bellmark.formats.kinds import delimited, parquet, workbooks

    formats = delimited.CSV, delimited.TSV, parquet.PARQUET, workbooks.XLSX
    return dict(zip(TABLES, formats, strict=True))
