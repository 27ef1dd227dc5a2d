"""The file itself. Zip's checksums catch damage, and nothing in it is ever unpickled."""

import json
import os
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bellmark.base.errors import ModelError
from bellmark.formats.writing.atomic import replacing

FORMAT, VERSION = "bellmark", 2
MANIFEST = "bellmark.json"


class ForeignFileError(ModelError):
    """A file that is whole, for all we know, but not for this bellmark to read."""


def write(path: str | os.PathLike[str], contents: Any, arrays: list[NDArray[Any]]) -> None:
    manifest = json.dumps({"format": FORMAT, "version": VERSION, "contents": contents})
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(MANIFEST), manifest)
        for number, array in enumerate(arrays):
            with archive.open(f"{number}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def read(path: Path) -> tuple[int, Any, list[NDArray[Any]]]:
    """The format's version, the contents and the arrays."""
    with path.open("rb") as file:
        if MANIFEST.encode() not in file.read(64):
            raise ForeignFileError(
                f"{path} was not saved by bellmark. To read a table, use read_model or read_policy"
            )
        with zipfile.ZipFile(file) as archive:
            if any(member.compress_type != zipfile.ZIP_STORED for member in archive.infolist()):
                raise ValueError("it has been compressed")  # And so could unpack to any size.
            manifest = json.loads(archive.read(MANIFEST))
            if manifest["format"] != FORMAT or manifest["version"] not in (1, VERSION):
                raise ForeignFileError(
                    f"{path} is in version {manifest['version']!r} of the saved format, and this "
                    f"bellmark reads up to version {VERSION}; upgrade it"
                )
            arrays = [_array(archive, f"{n}.npy") for n in range(len(archive.infolist()) - 1)]
            return manifest["version"], manifest["contents"], arrays


def _array(archive: zipfile.ZipFile, name: str) -> NDArray[Any]:
    with archive.open(name) as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
        if member.read(1):  # Only reading to the end tests the checksum.
            raise ValueError(f"{name} is too long")
    return array
