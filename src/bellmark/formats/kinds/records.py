"""JSON: a list of records, one record a line, or an object of columns. It is only read."""

import json
from typing import Any

from bellmark.base.errors import ModelError
from bellmark.formats.kinds.format import InputFile
from bellmark.formats.reading.frames import from_frame
from bellmark.formats.reading.headers import Wanted
from bellmark.formats.reading.table import InputTable


def read(file: InputFile, wanted: Wanted) -> InputTable:
    data = file.path.read_bytes()
    try:
        try:
            table = json.loads(data)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
            table = [json.loads(line) for line in data.splitlines() if line.strip()]
    except (ValueError, RecursionError) as error:
        raise ModelError(f"{file.path} is not readable JSON: {error}") from None
    return from_frame(
        _unwrapped(table) if isinstance(table, dict) else table, wanted, str(file.path)
    )


def _unwrapped(table: dict[str, Any]) -> Any:
    """The rows within an object, or else the object's own columns."""
    lists = [part for part in table.values() if isinstance(part, list | dict)]
    if not lists:
        return [table]
    if isinstance(table.get("data"), list) and "columns" in table:
        return [table["columns"], *table["data"]]
    return lists[0] if len(lists) == 1 and isinstance(lists[0], list) else table
