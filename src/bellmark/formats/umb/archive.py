"""The container: a tar, perhaps compressed, of an index and flat arrays. It is read in memory."""

import gzip
import json
import lzma
import tarfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bellmark.base.errors import ModelError
from bellmark.base.memory import total_memory

CHUNK = 1 << 24  # The most bytes to read at once, and so the most in an index or a header.
OPENERS = {b"\x1f\x8b": gzip.open, b"\xfd7": lzma.open}


class DamagedError(ModelError):
    """A file that breaks the format's rules."""

    def __str__(self) -> str:
        return f"it is damaged, or not a UMB file: {self.args[0]}"


def read_index(path: Path) -> Any:
    with _opened(path) as (archive, _):
        for name, member in _files(archive):
            if name == "index.json" and member.size <= CHUNK:
                return json.loads(_contents(archive, member))
    raise DamagedError("it has no index.json of a sensible size")


def read_files(path: Path, sizes: Mapping[str, int | None]) -> dict[str, bytearray]:
    """Those of these files that are there. Each must have its size, or with None a small one."""
    if (needed := 3 * sum(size or 0 for size in sizes.values())) > total_memory():
        raise ModelError(f"its model needs about {needed / 1e9:,.0f} GB, more than there is here")
    found = {}
    with _opened(path) as (archive, stream):
        for name, member in _files(archive):
            if name not in sizes:
                continue
            if name in found:
                raise DamagedError(f"it holds {name} twice")
            if member.size > CHUNK if sizes[name] is None else member.size != sizes[name]:
                raise DamagedError(f"{name} has {member.size:,} bytes, which its index rules out")
            found[name] = _contents(archive, member)
        while stream.read(CHUNK):  # A compressed file's checksum is at its end.
            pass
    return found


class _Metered:
    """A stream that refuses the long reads by which a false header would fill the memory."""

    def __init__(self, stream: Any) -> None:
        self._stream, self.seek, self.tell = stream, stream.seek, stream.tell

    def read(self, size: int) -> bytes:
        if not 0 <= size <= CHUNK:
            raise tarfile.ReadError("a header is too long")
        return bytes(self._stream.read(size))

    def seekable(self) -> bool:
        return True


@contextmanager
def _opened(path: Path) -> Iterator[tuple[tarfile.TarFile, _Metered]]:
    with path.open("rb") as file:
        opener: Any = OPENERS.get(file.peek(2)[:2])
        try:
            stream: Any = _Metered(opener(file) if opener else file)
            with tarfile.open(fileobj=stream, mode="r:") as archive:
                yield archive, stream
        except ModelError:
            raise
        except (tarfile.TarError, lzma.LZMAError, zlib.error, EOFError, OSError) as error:
            raise DamagedError(str(error)) from None


def _files(archive: tarfile.TarFile) -> Iterator[tuple[str, tarfile.TarInfo]]:
    """Links are never followed."""
    for member in archive:
        if member.size < 0:
            raise DamagedError(f"{member.name} has a negative size")
        if member.isfile() and not member.issparse():
            yield member.name.removeprefix(".").lstrip("/"), member
        elif not member.isdir():
            raise DamagedError(f"{member.name} is not a plain file")


def _contents(archive: tarfile.TarFile, member: tarfile.TarInfo) -> bytearray:
    """Memory is taken only as the bytes arrive."""
    contents, file = bytearray(), archive.extractfile(member)
    while file and (chunk := file.read(CHUNK // 4)):
        contents += chunk
    return contents
