"""JSON: a list of records, one record a line, or an object of columns. It is only read."""

import json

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
    if isinstance(table, dict) and not any(isinstance(c, list | dict) for c in table.values()):
        table = [table]
    return from_frame(table, wanted, str(file.path))
