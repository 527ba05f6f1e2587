"""How many cores a job uses."""

import os

from ldisr.errors import InputError


def worker_count(workers: int | None) -> int:
    """None means every core that this process may use."""
    if workers is None:
        affinity = getattr(os, "sched_getaffinity", None)
        return len(affinity(0)) if affinity else os.cpu_count() or 1
    if not hasattr(workers, "__index__") or workers < 1:
        raise InputError(f"workers is {workers!r}; expected at least 1, or None for all cores")
    return int(workers)
