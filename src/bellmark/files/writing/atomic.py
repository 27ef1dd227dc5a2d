"""Replace a file all at once, or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from bellmark.base.errors import SettingError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a draft beside the path, which takes its place only once it is whole and on disk."""
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise SettingError(f"cannot write {path}: there is no folder {target.parent}")
    if target.exists() and not target.is_file():
        raise SettingError(f"cannot write {path}: it is a folder or a device")
    if target.exists() and not os.access(target, os.W_OK):
        raise SettingError(f"cannot write {path}: it is read-only")
    draft = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.draft")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
