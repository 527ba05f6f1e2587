"""The record, in an output folder, of which files are done.

A worker writes its outputs to a staging folder, appends a receipt to a log of its own, and only
then moves them into place. A receipt counts while the very files that it describes are there. So
no output is ever unrecorded or partial, wherever a run stops, and workers on shared storage need
no locks.
"""

import json
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from typing import NamedTuple

from ldisr.batch.task import Item, Record
from ldisr.errors import FileError
from ldisr.files.atomic import atomic_path, named_errors

FOLDER = ".ldisr"
#: Long enough for the workers of a killed run to notice and let go of the lock.
_LOCK_SECONDS = 2


def stamp(path: str) -> str | None:
    """Tells one file from any that replaces it."""
    try:
        status = os.lstat(path)
    except OSError:
        return None
    return f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}"


class Journal(NamedTuple):
    """One run's hold on the folder of each of its outputs. Workers get a copy."""

    roots: tuple[str, ...]
    run: str

    def staged(self, number: int, name: str) -> str:
        """A fresh temporary path, with the extension of `name`, for the output `number`."""
        unique = os.urandom(8).hex() + os.path.splitext(name)[1]
        return os.path.join(self.roots[number], FOLDER, self.run, unique)

    def commit(self, item: Item, staged: Sequence[str], records: list[Record]) -> None:
        places = [
            os.path.relpath(path, self.roots[0]) if root != self.roots[0] else path[len(root) + 1 :]
            for root, path in zip(self.roots, item.outputs, strict=True)
        ]
        receipt = [item.key, dict(zip(places, map(stamp, staged), strict=True)), records]
        log = os.path.join(self.roots[0], FOLDER, f"{_process_name(os.getpid())}.jsonl")
        # The line end comes first, to close whatever a full disk has cut short.
        with named_errors(log), open(log, "ab") as file:
            file.write(b"\n" + json.dumps(receipt).encode())
        for temporary, path in zip(staged, item.outputs, strict=True):
            with named_errors(path):
                try:
                    os.replace(temporary, path)
                except FileNotFoundError:
                    os.makedirs(os.path.dirname(path), exist_ok=True)
                    os.replace(temporary, path)

    def receipts(self) -> Iterator[tuple[str | None, list[str], list[Record]]]:
        """(key, stamps, records) of what earlier runs left; the key is None if some is gone.

        Merges the logs into one as it goes, without the receipts that no longer count.
        """
        folder = os.path.join(self.roots[0], FOLDER)
        logs = [entry.path for entry in os.scandir(folder) if entry.name.endswith(".jsonl")]
        if not logs:
            return
        with (
            atomic_path(f"{folder}/{self.run}.jsonl") as temporary,
            open(temporary, "wb") as merged,
        ):
            for line in _lines(logs):
                with suppress(ValueError, TypeError, AttributeError):
                    key, files, records = json.loads(line)
                    left = [s for p, s in files.items() if stamp(f"{self.roots[0]}/{p}") == s]
                    if left:
                        merged.write(line.rstrip() + b"\n")
                        yield key if len(left) == len(files) else None, left, records
        for log in logs:
            os.unlink(log)


@contextmanager
def open_journal(folders: Sequence[str]) -> Iterator[Journal]:
    """Make and lock the output folders, and clear away what a killed run has left."""
    from filelock import FileLock, Timeout

    journal = Journal(tuple(map(os.path.realpath, folders)), f"run-{os.urandom(8).hex()}")
    with ExitStack() as stack:
        for root in dict.fromkeys(journal.roots):
            folder = os.path.join(root, FOLDER)
            with named_errors(root):
                os.makedirs(folder, exist_ok=True)
                try:
                    stack.enter_context(FileLock(os.path.join(folder, "lock"), _LOCK_SECONDS))
                except Timeout:
                    raise FileError(f"{root}: another job is writing to this folder") from None
                _sweep(folder)
                stack.callback(_sweep, folder)
                os.mkdir(os.path.join(folder, journal.run))
        yield journal


def _sweep(folder: str) -> None:
    with suppress(OSError):
        for entry in list(os.scandir(folder)):
            if entry.name.endswith(".part"):
                os.unlink(entry)
            elif entry.name.startswith("run-") and entry.is_dir():
                shutil.rmtree(entry, ignore_errors=True)


def _lines(paths: list[str]) -> Iterator[bytes]:
    for path in paths:
        with open(path, "rb") as file:
            yield from file


@cache
def _process_name(pid: int) -> str:
    """Unlike a pid, differs between machines."""
    return f"worker-{os.urandom(8).hex()}"
