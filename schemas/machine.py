"""The cores and the memory that this process may use."""

import os
from functools import cache

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def keep_freed_memory() -> None:
    """Stops glibc from handing memory back after each block, only to fault it in again.

    It sets that threshold by the largest allocation that it has freed, up to 32 MiB.
    """
    bytes(31 << 20)
