"""JSON: records, in a list or one a line; or an object of columns, or by state. It is only read."""

import json
from typing import Any

from bellmark.base.errors import ModelError
from bellmark.formats.kinds.format import InputFile
from bellmark.formats.reading.frames import from_frame
from bellmark.formats.reading.headers import Wanted
from bellmark.formats.reading.table import InputTable


def read(file: InputFile, wanted: Wanted) -> InputTable:
    data = file.contents()
    try:
        try:
            table = json.loads(data)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
            table = [json.loads(line) for line in data.splitlines() if line.strip()]
    except (ValueError, RecursionError) as error:
        raise ModelError(f"{file.path} is not readable JSON: {error}") from None
    if isinstance(table, dict):
        table = _unwrapped(table, wanted)
    return from_frame(table, wanted, str(file.path))


def _unwrapped(table: dict[str, Any], wanted: Wanted) -> Any:
    """The rows within an object, or else the object itself."""
    lists = [part for part in table.values() if isinstance(part, list | dict)]
    if not (lists or wanted.missing(wanted.find([list(table)]))):
        return [table]
    if isinstance(table.get("data"), list) and "columns" in table:
        return [table["columns"], *table["data"]]
    return lists[0] if len(lists) == 1 and isinstance(lists[0], list) else table
