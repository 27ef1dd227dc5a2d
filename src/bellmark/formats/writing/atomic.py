"""Replace a file all at once, or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from bellmark.base.errors import WriteError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a draft beside the path, which takes its place only once it is whole and on disk."""
    target, draft = _target_and_draft(path)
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


def check_writable(path: str | os.PathLike[str]) -> None:
    """Find out now whether `replacing` could begin, and leave the path as it is."""
    try:
        _, draft = _target_and_draft(path)
        draft.touch(exist_ok=False)
        draft.unlink()
    except (OSError, RuntimeError) as error:  # The latter for a loop of links, or an unknown ~user.
        raise WriteError(path, getattr(error, "strerror", error)) from None


def _target_and_draft(path: str | os.PathLike[str]) -> tuple[Path, Path]:
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise WriteError(path, f"there is no folder {target.parent}")
    if target.exists() and not target.is_file():
        raise WriteError(path, "it is a folder or a device")
    if target.exists() and not os.access(target, os.W_OK):
        raise WriteError(path, "it is read-only")
    return target, target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.draft")
