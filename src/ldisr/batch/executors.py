"""Where a job runs: in this process, in local worker processes, or on a Dask cluster."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import contextmanager
from types import FrameType
from typing import Any

from ldisr.errors import FileError, MissingExtraError

_CONNECT_SECONDS = 10
_interrupted = threading.Event()


class InProcess(Executor):
    """Runs each call as it is submitted."""

    def submit(self, call: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(call(*args, **kwargs))
        return future


class LocalProcesses(Executor):
    """A process pool that outlives a crashed worker, and whose workers never outlive it."""

    def __init__(self, workers: int) -> None:
        self._workers = workers
        self._pool = self._new_pool()

    def _new_pool(self) -> Executor:
        from concurrent.futures import ProcessPoolExecutor

        return ProcessPoolExecutor(self._workers, initializer=_start_worker)

    def submit(self, call: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        try:
            return self._pool.submit(_interruptibly, call, *args, **kwargs)
        except BrokenExecutor:
            self._pool.shutdown()
            self._pool = self._new_pool()
            return self._pool.submit(_interruptibly, call, *args, **kwargs)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        self._pool.shutdown(wait, cancel_futures=cancel_futures)


def _start_worker() -> None:
    signal.signal(signal.SIGINT, lambda *_: _interrupted.set())
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    import multiprocessing

    if parent := multiprocessing.parent_process():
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
