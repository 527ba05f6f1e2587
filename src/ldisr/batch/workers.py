"""Where a job's items run: in this process, in local worker processes, or on a Dask cluster."""

import errno
import gc
import multiprocessing.connection
import os
import pickle
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import (
    BrokenExecutor,
    CancelledError,
    Executor,
    Future,
    ProcessPoolExecutor,
    wait,
)
from contextlib import contextmanager, suppress
from functools import lru_cache
from multiprocessing.connection import Connection
from types import FrameType
from typing import Any, TypeAlias

from ldisr.batch.plan import MISSING_GUARD, Journal
from ldisr.batch.task import Item, Result, Task, cause_of
from ldisr.errors import DamagedVideoError, Error, FileError, InputError, MissingExtraError

Outcome: TypeAlias = tuple[list[Result], float]
Work: TypeAlias = Callable[[list[Item]], Outcome]

#: Long enough to hide the cost of a submission, short enough for steady progress.
_CHUNK_SECONDS = 0.15
_MAX_CHUNK = 128
_CHUNKS_PER_WORKER = 4
_FULL_DISK = (errno.ENOSPC, errno.EDQUOT)
_CONNECT_SECONDS = 10
_interrupted = threading.Event()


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
        # Our own pool cancels as it shuts down. Python 3.11's prints a traceback if a worker dies
        # while it holds a cancelled future.
        for _, _, future in running:
            if future and not isinstance(executor, LocalProcesses):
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
            records = task.run_privately(item._replace(outputs=staged))
        except DamagedVideoError:
            # What could be decoded is kept, without the key that would pass it off as done.
            if journal and all(map(os.path.exists, staged)):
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
        # A failure's earlier outputs are removed, unless they may be all that is left of it.
        stale = () if isinstance(error, FileError | MissingExtraError) else item.outputs
        return Result(item.source, stale, error=cause)
    return Result(item.source, item.outputs, tuple(records))


class InProcess(Executor):
    """Runs each call as it is submitted."""

    def submit(self, call: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(call(*args, **kwargs))
        return future


class LocalProcesses(Executor):
    """A process pool that outlives a crashed worker, and whose workers never outlive it."""

    def __init__(self, workers: int) -> None:
        # A fork starts at once and needs no guard in the main script. It is safe without threads.
        usual = "fork" if sys.platform == "linux" and threading.active_count() == 1 else "spawn"
        method = multiprocessing.get_start_method(allow_none=True) or usual
        self._workers, self._context = workers, multiprocessing.get_context(method)
        self._stopped, self._stop = self._context.Pipe(duplex=False)
        try:
            self._start_pool().result()
        except (BrokenExecutor, ConnectionError, EOFError) as error:
            self.shutdown()
            raise InputError(MISSING_GUARD) from error

    def _start_pool(self) -> Future[int]:
        self._pool = ProcessPoolExecutor(
            self._workers, self._context, _start_worker, (self._stopped,)
        )
        # A fork that collected our garbage, such as a codec, would wait forever for its threads.
        collecting = gc.isenabled()
        gc.disable()
        try:
            return self._pool.submit(int)
        finally:
            if collecting:
                gc.enable()

    def submit(self, call: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        try:
            return self._pool.submit(_interruptibly, call, *args, **kwargs)
        except BrokenExecutor:
            self._pool.shutdown()
            self._start_pool()
            return self._pool.submit(_interruptibly, call, *args, **kwargs)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        """Interrupts what is still running, since a signal may have reached this process alone."""
        with self._stop, self._stopped:
            self._stop.send_bytes(b"")
            self._pool.shutdown(wait, cancel_futures=cancel_futures)


def _start_worker(stopped: Connection) -> None:
    gc.freeze()
    gc.enable()
    signal.signal(signal.SIGINT, lambda *_: _interrupted.set())
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    threading.Thread(target=_follow_parent, args=(stopped,), daemon=True).start()


def _follow_parent(stopped: Connection) -> None:
    if parent := multiprocessing.parent_process():
        multiprocessing.connection.wait([parent.sentinel, stopped])
        signal.raise_signal(signal.SIGINT)
        parent.join()
        os._exit(1)


def _interruptibly(call: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Ctrl-C ends this call and the queued ones, but gets no traceback from an idle worker."""
    idle = signal.signal(signal.SIGINT, _interrupt)
    try:
        if _interrupted.is_set():
            raise KeyboardInterrupt
        return call(*args, **kwargs)
    finally:
        signal.signal(signal.SIGINT, idle)


def _interrupt(number: int, frame: FrameType | None) -> None:
    _interrupted.set()
    raise KeyboardInterrupt


@contextmanager
def dask_cluster(address: str) -> Iterator[tuple[Executor, int]]:
    """An executor on the scheduler at `address`, and the number of threads that it has now."""
    try:
        import distributed
    except ImportError as error:
        raise MissingExtraError("a cluster needs Dask: pip install 'ldisr[dask]'") from error
    connect: Callable[..., Any] = distributed.Client
    try:
        client = connect(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise FileError(f"{address}: no Dask scheduler answers ({error})") from error
    with client:
        yield client.get_executor(pure=False), sum(client.nthreads().values())
