"""Runs a job of many files: plans it, hands it to workers, and keeps its report and manifest."""

import os
import pickle
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial

from ldisr.batch.dispatch import dispatch
from ldisr.batch.executors import InProcess, LocalProcesses
from ldisr.batch.job import MANIFEST, REPORT, Job
from ldisr.batch.journal import Journal, open_journal
from ldisr.batch.plan import Plan
from ldisr.batch.task import Item, Result
from ldisr.batch.worker import run_items
from ldisr.errors import FileError, InputError
from ldisr.files.atomic import named_errors
from ldisr.files.tables import CsvWriter
from ldisr.kernels.workers import worker_count
from ldisr.video.relighting import OnProgress


def run_tree(
    job: Job,
    workers: int | None,
    executor: Executor | None,
    counted: Callable[[int], object] | None,
    on_frame: OnProgress | None,
) -> Iterator[Result]:
    workers, settings = worker_count(workers), job.task.digest()
    with _database_errors(), ExitStack() as stack:
        plan = stack.enter_context(closing(Plan(job.task, job.outputs, job.landmarks)))
        _fill(plan, job)
        if counted:
            counted(plan.total)
        journal = None
        if job.outputs:
            journal = stack.enter_context(open_journal([output.path for output in job.outputs]))
        note_failure = stack.enter_context(_report(job, plan))
        list_outputs = stack.enter_context(_manifest(job.manifest, journal, plan))
        steps = plan.steps(journal, settings)
        if executor is None:
            threads, workers = max(workers // plan.total, 1), min(workers, plan.total)
            if threads > 1 or workers == 1:
                steps = _with(steps, threads, on_frame if workers == 1 else None)
            executor = stack.enter_context(LocalProcesses(workers) if workers > 1 else InProcess())
        work = partial(run_items, pickle.dumps(job.task), settings, journal)
        results = dispatch(work, steps, plan.total, executor, workers)
        for result in stack.enter_context(closing(results)):
            if result.error is None:
                list_outputs(result)
                yield result
            else:
                plan.discard(result.outputs)
                note_failure(result)
                yield result._replace(outputs=())


def _with(
    steps: Iterator[Item | Result], threads: int, on_frame: OnProgress | None
) -> Iterator[Item | Result]:
    for step in steps:
        yield step._replace(threads=threads, on_frame=on_frame) if isinstance(step, Item) else step


def _fill(plan: Plan, job: Job) -> None:
    for path in job.read_files():
        plan.protect(path)
    for source in job.inputs:
        plan.add(os.fspath(source))
    if not plan.total:
        given = ", ".join(map(str, job.inputs[:3])) if isinstance(job.inputs, Sequence) else ""
        raise FileError(f"{given or 'the list of inputs'}: holds no photos")


@contextmanager
def _database_errors() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise FileError(f"the job's list of files, in the temporary folder: {error}") from error


def _clear(path: str, plan: Plan) -> None:
    """An earlier run's table would pass for this one's."""
    if plan.is_protected(path):
        raise InputError(f"{path}: is an input, and the job would write a table there")
    with named_errors(path), suppress(FileNotFoundError):
        if os.path.isfile(path):
            os.unlink(path)


@contextmanager
def _report(job: Job, plan: Plan) -> Iterator[Callable[[Result], None]]:
    """Lists failures as they come. The default file exists only if there are some."""
    path = job.report or (os.path.join(job.outputs[0].path, REPORT) if job.outputs else os.devnull)
    _clear(path, plan)
    with ExitStack() as stack:
        table = stack.enter_context(_table(path, ("file", "error"))) if job.report else None

        def note(result: Result) -> None:
            nonlocal table
            table = table or stack.enter_context(_table(path, ("file", "error")))
            table([result.source, result.error])

        yield note


@contextmanager
def _manifest(
    keys: Sequence[str], journal: Journal | None, plan: Plan
) -> Iterator[Callable[[Result], None]]:
    """Lists each output with its record. The file appears when the job has run to its end."""
    if not (keys and journal):
        yield lambda result: None
        return
    root = journal.roots[0]
    path, staged = os.path.join(root, MANIFEST), journal.staged(0, MANIFEST)
    _clear(path, plan)
    with _table(staged, ("file", "output", *keys)) as table:

        def note(result: Result) -> None:
            for output, record in zip(result.outputs, result.records, strict=True):
                table([result.source, output[len(root) + 1 :], *(record[key] for key in keys)])

        yield note
    with named_errors(path):
        os.replace(staged, path)


@contextmanager
def _table(path: str, columns: Sequence[str]) -> Iterator[Callable[[Sequence[object]], None]]:
    def write(row: Sequence[object]) -> None:
        with named_errors(path):
            writer.write(row)

    with named_errors(path):
        file = open(path, "w", 1, "utf-8", "surrogateescape", newline="")  # noqa: SIM115
    try:
        with named_errors(path):
            writer = CsvWriter(file, columns)
        yield write
    finally:
        with suppress(OSError):  # Each line has been flushed, or has raised already.
            file.close()
