"""Feeds items to an executor, a bounded number at a time, and returns their results in order."""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import CancelledError, Executor, Future, wait
from typing import TypeAlias

from ldisr.batch.task import Item, Result
from ldisr.errors import Error, FileError

Outcome: TypeAlias = tuple[list[Result], float]
Work: TypeAlias = Callable[[list[Item]], Outcome]

#: Long enough to hide the cost of a submission, short enough for steady progress.
_CHUNK_SECONDS = 0.15
_MAX_CHUNK = 128
_CHUNKS_PER_WORKER = 4


def dispatch(
    work: Work, steps: Iterator[Item | Result], total: int, executor: Executor, workers: int
) -> Generator[Result, None, None]:
    """Steps that are already results pass through in their place."""
    running: deque[tuple[list[Item | Result], list[Item], Future[Outcome] | None]] = deque()
    size, left = 1, total
    try:
        while True:
            while len(running) < workers * _CHUNKS_PER_WORKER:
                # Chunks shrink towards the end, so that all workers finish together.
                chunk, items = _take(steps, min(size, left // (2 * workers) + 1))
                if not chunk:
                    break
                left -= len(chunk)
                running.append((chunk, items, executor.submit(work, items) if items else None))
                if (first := running[0][2]) is None or first.done():
                    break
            if not running:
                return
            chunk, items, future = running.popleft()
            outcome = _outcome(future) if future else ([], 0.0)
            if isinstance(outcome, Exception):
                # A worker has died. Once the others are quiet, each suspect is tried alone.
                wait([other for _, _, other in running if other])
                results = [_alone(work, item, executor) for item in items]
            else:
                results, seconds = outcome
                if seconds:
                    size = min(2 * size, _MAX_CHUNK, int(_CHUNK_SECONDS * len(items) / seconds) + 1)
            fresh = iter(results)
            yield from (step if isinstance(step, Result) else next(fresh) for step in chunk)
    finally:
        for _, _, future in running:
            if future:
                future.cancel()


def _take(steps: Iterator[Item | Result], size: int) -> tuple[list[Item | Result], list[Item]]:
    chunk, items = [], []
    for step in steps:
        chunk.append(step)
        if isinstance(step, Item):
            items.append(step)
        if len(items) >= size or len(chunk) >= _MAX_CHUNK:
            break
    return chunk, items


def _outcome(future: Future[Outcome]) -> Outcome | Exception:
    try:
        return future.result()
    except Error:
        raise
    except CancelledError:
        raise FileError("the executor has cancelled the job; run it again to finish it") from None
    except Exception as error:
        return error


def _alone(work: Work, item: Item, executor: Executor) -> Result:
    outcome = _outcome(executor.submit(work, [item]))
    if isinstance(outcome, Exception):
        cause = " ".join(f"{type(outcome).__name__}: {outcome}".split())[:200]
        return Result(item.source, item.outputs, error=f"its worker failed twice ({cause})")
    return outcome[0][0]
