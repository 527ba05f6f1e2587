"""The `workers=` argument, and running calls that release the GIL on that many threads."""

import os
from collections.abc import Callable
from typing import TypeVar

from ldisr.kernels.arguments import whole_number

T = TypeVar("T")


def worker_count(workers: int | None) -> int:
    """None means every core that this process may use."""
    if workers is None:
        affinity = getattr(os, "sched_getaffinity", None)
        return len(affinity(0)) if affinity else os.cpu_count() or 1
    return whole_number(workers, "workers", 1)


def map_indices(call: Callable[[int], T], count: int, workers: int | None) -> list[T]:
    """`call(index)` for every index below `count`, in order."""

    def run(indices: range) -> list[T]:
        return list(map(call, indices))

    workers = min(worker_count(workers), count)
    if workers <= 1:
        return run(range(count))
    from concurrent.futures import ThreadPoolExecutor

    size = count // (16 * workers) + 1
    chunks = (range(start, min(start + size, count)) for start in range(0, count, size))
    with ThreadPoolExecutor(workers) as pool:
        return [result for chunk in pool.map(run, chunks) for result in chunk]
