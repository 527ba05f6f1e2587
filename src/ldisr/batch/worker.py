"""What a worker does with a few items, on this machine or another."""

import errno
import os
import pickle
import time
from contextlib import suppress
from functools import lru_cache

from ldisr.batch.journal import Journal
from ldisr.batch.task import Item, Result, Task, cause_of
from ldisr.errors import DamagedVideoError, FileError, InputError

_FULL_DISK = (errno.ENOSPC, errno.EDQUOT)


def run_items(
    packed: bytes, settings: str, journal: Journal | None, items: list[Item]
) -> tuple[list[Result], float]:
    """The results and the seconds that they took. Raises `Error` if the whole job must stop."""
    task = _unpacked(packed)
    if task.digest() != settings:
        raise InputError("a worker has another release of ldisr, or another model, than the job")
    start = time.perf_counter()
    return [_run(task, journal, item) for item in items], time.perf_counter() - start


@lru_cache(maxsize=2)
def _unpacked(packed: bytes) -> Task:
    """The job pickles its task once, and a worker unpickles it once, with any model inside."""
    task: Task = pickle.loads(packed)
    return task


def _run(task: Task, journal: Journal | None, item: Item) -> Result:
    staged = tuple(journal.staged(*output) for output in enumerate(item.outputs)) if journal else ()
    try:
        try:
            records = task.run(item._replace(outputs=staged))
        except DamagedVideoError:
            # What could be decoded is kept, without the key that would pass it off as done.
            if journal:
                journal.commit(item._replace(key=""), staged, [])
            raise
        if journal:
            journal.commit(item, staged, records)
    except Exception as error:
        cause = cause_of(error, item)
        for temporary, path in zip(staged, item.outputs, strict=True):
            cause = cause.replace(temporary, path)
            with suppress(OSError):
                os.unlink(temporary)
        if isinstance(error, OSError) and error.errno in _FULL_DISK:
            raise FileError(f"{cause}; make room and run the job again to finish it") from None
        return Result(item.source, item.outputs, error=cause)
    return Result(item.source, item.outputs, tuple(records))
