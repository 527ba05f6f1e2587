"""Runs a job. One file is run at once, without loading what many files need."""

import os
from collections.abc import Callable, Generator
from typing import TYPE_CHECKING

from ldisr.batch.job import Job
from ldisr.batch.paths import identity, landmarks_for, split_name
from ldisr.batch.task import Item, Result, cause_of
from ldisr.errors import InputError
from ldisr.files.atomic import named_errors
from ldisr.kernels.workers import worker_count
from ldisr.video.relighting import OnProgress

if TYPE_CHECKING:
    from concurrent.futures import Executor


def run_job(
    job: Job,
    workers: int | None = None,
    executor: "Executor | None" = None,
    counted: Callable[[int], object] | None = None,
    on_frame: OnProgress | None = None,
) -> Generator[Result, None, None]:
    """A result for each input, in the order of their paths, after `counted` has their number.

    A bad input gives a result with an error. What stops the whole job raises `Error`.
    `on_frame` follows the videos that this process itself works on.
    """
    job.task.loaded_model()
    if job.landmarks is not None:
        with named_errors(job.landmarks):
            os.stat(job.landmarks)
    if source := job.only_file():
        yield _run_file(job, source, workers, on_frame)
    else:
        from ldisr.batch.tree import run_tree

        yield from run_tree(job, workers, executor, counted, on_frame)


def _run_file(job: Job, source: str, workers: int | None, on_frame: OnProgress | None) -> Result:
    name = os.path.basename(source)
    outputs = tuple(o.path if o.is_file else o.name(*split_name(name)) for o in job.outputs)
    item = Item(source, source, name, outputs, threads=worker_count(workers), on_frame=on_frame)
    try:
        landmarks = landmarks_for(name, job.landmarks)
        read = {identity(path) for path in (source, landmarks, *job.read_files()) if path}
        for output, path in zip(job.outputs, outputs, strict=True):
            if identity(path) in read - {None}:
                raise InputError(f"its output {path} is an input; expected another name")
            with named_errors(output.path):
                if not output.is_file:
                    os.makedirs(output.path, exist_ok=True)
                os.stat(os.path.dirname(path) or ".")
        if len(set(map(os.path.realpath, outputs))) < len(outputs):
            raise InputError("two of its outputs have one name")
        item = item._replace(landmarks=landmarks)
        return Result(source, outputs, tuple(job.task.run(item)))
    except Exception as error:
        return Result(source, error=cause_of(error, item))
