"""The processes in which the recipe's steps run."""

import multiprocessing
import operator
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cv2
import torch

from ldisr.model import model
from ldisr.recognition import matching
from recipe.data import SEED, TrainingData

MODEL, VERIFIER = model.DEFAULT_PATH.name, matching.VERIFIER_FILE.name
#: By default glibc hands large tensors back at once, and paging them in takes a third of a fit.
_MALLOC = {"mmap_threshold": 1 << 28, "trim_threshold": 1 << 31, "hugetlb": 1}


def side_by_side(data: TrainingData, *tasks: Callable[[], object]) -> list[object]:
    """Each in a new process, so that its result does not depend on what ran before it."""
    os.environ["GLIBC_TUNABLES"] = ":".join(f"glibc.malloc.{k}={v}" for k, v in _MALLOC.items())
    with ProcessPoolExecutor(data.jobs, None, _start, (data.work,), max_tasks_per_child=1) as pool:
        return list(pool.map(operator.call, tasks))


def _start(work: Path) -> None:
    # A worker that dies breaks the pool, whereas one that raises would go on to the next task.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    # Steps use the public calls, which must see the model so far and not the installed one.
    model.DEFAULT_PATH, matching.VERIFIER_FILE = work / MODEL, work / VERIFIER
    # Sums over threads come out differently with their number.
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    torch.manual_seed(SEED)


def _end_with_parent() -> None:
    multiprocessing.parent_process().join()
    os._exit(1)
