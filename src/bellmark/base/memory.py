"""How much memory the machine has, from which the limits on a model's size follow."""

import functools
from contextlib import suppress
from pathlib import Path

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


@functools.cache
def total_memory() -> int:
    """In bytes."""
    import psutil

    total: int = psutil.virtual_memory().total
    with suppress(OSError, ValueError):  # There is no container, or it has no limit.
        total = min(total, int(_CONTAINER_LIMIT.read_text()))
    return total
