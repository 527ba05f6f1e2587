"""Decides, for each input of a job, where it goes and whether it is still to do.

The lists live in a temporary database, so memory does not grow with the number of files.

A worker writes its outputs to a staging folder, appends a receipt to a log of its own, and only
then moves them into place. A receipt counts while the very files that it describes are there. So
no output is ever unrecorded or partial, wherever a run stops, and workers on shared storage need
no locks.
"""

import errno
import hashlib
import itertools
import json
import os
import shutil
import sqlite3
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache, lru_cache
from typing import Any, NamedTuple

from ldisr.batch.paths import Output, identity, is_within, landmarks_for, split_name, walk
from ldisr.batch.task import Item, Record, Result, Task
from ldisr.errors import Error, FileError, InputError
from ldisr.files.atomic import Staged, atomic_path, mode_like, named_errors
from ldisr.video.formats import is_video

FOLDER = ".ldisr"
MISSING_GUARD = (
    "the worker processes cannot start; as each imports the main script, call the job under "
    '`if __name__ == "__main__":`, or pass workers=1'
)
#: Long enough for the workers of a killed run to notice and let go of the lock.
_LOCK_SECONDS = 2
_TABLES = """
    PRAGMA journal_mode = OFF;
    CREATE TABLE inputs (place BLOB PRIMARY KEY, source BLOB, error TEXT) WITHOUT ROWID;
    CREATE TABLE protected (identity TEXT PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE claimed (path BLOB PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE earlier (path BLOB PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE written (path BLOB PRIMARY KEY, stamp, key, input BLOB, input_stamp) WITHOUT ROWID;
    CREATE TABLE done (key TEXT PRIMARY KEY, records TEXT);
    CREATE TABLE manifest (output BLOB PRIMARY KEY, source BLOB, row TEXT) WITHOUT ROWID;
"""


class OccupiedError(FileError):
    """Somebody else's file has an output's name."""

    def __init__(self, path: str) -> None:
        super().__init__(
            f"{path} exists, and is one of your own files or another input's output; "
            "to replace it, pass --overwrite (overwrite=True)"
        )


class Receipt(NamedTuple):
    """What one input has left in one output folder."""

    key: str
    #: The stamp of each file, by its place in the folder.
    files: dict[str, str]
    records: list[Record]
    #: The input: as the user named it, its full path, and its stamp.
    source: str = ""
    path: str = ""
    stamp: str | None = None


def stamp(path: str) -> str | None:
    """Tells one file from any that replaces it: inode, size and time."""
    try:
        status = os.lstat(path)
    except OSError:
        return None
    return f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}"


def _is_unchanged(path: str, then: str, parts: slice = slice(1, 3)) -> bool:
    """Whatever the inode, which memory cards and network shares make up when they are mounted."""
    return (stamp(path) or "").split(":")[parts] == then.split(":")[parts] != []


class Journal(NamedTuple):
    """One run's hold on the folder of each of its outputs. Workers get a copy."""

    roots: tuple[str, ...]
    run: str
    overwrite: bool = False

    def staged(self, number: int, name: str) -> str:
        """A fresh temporary path, with the extension of `name`, for the output `number`."""
        unique = os.urandom(8).hex() + os.path.splitext(name)[1]
        return Staged(os.path.join(self.roots[number], FOLDER, self.run, unique))

    def commit(self, item: Item, staged: Sequence[str], records: list[Record]) -> None:
        for temporary, path, ours in zip(staged, item.outputs, item.replaces, strict=True):
            if not (self.overwrite or stamp(path) in (None, ours) or _begins(temporary, path)):
                raise OccupiedError(path)
        self._record(item, staged, records)
        for number, (temporary, path) in enumerate(zip(staged, item.outputs, strict=True)):
            with named_errors(path):
                if not os.path.isdir(os.path.dirname(path)):
                    os.makedirs(os.path.dirname(path), exist_ok=True)
                try:
                    os.replace(temporary, path)
                except OSError as error:
                    if error.errno != errno.EXDEV:
                        raise
                    with atomic_path(path, limit=mode_like(temporary)) as copy:
                        shutil.copyfile(temporary, copy)
                        now = [*item.outputs[:number], str(copy), *staged[number + 1 :]]
                        self._record(item, now, records)
                    os.unlink(temporary)

    def _record(self, item: Item, files: Sequence[str], records: list[Record]) -> None:
        for root in dict.fromkeys(self.roots):
            stamps = {
                path[len(root) :].lstrip("/"): stamp(file) or ""
                for own, path, file in zip(self.roots, item.outputs, files, strict=True)
                if own == root
            }
            receipt = Receipt(item.key, stamps, records, item.source, item.path, stamp(item.path))
            log = os.path.join(root, FOLDER, f"{_process_name(os.getpid())}.jsonl")
            # The line end comes first, to close whatever a full disk has cut short.
            with named_errors(log), open(log, "ab") as file:
                file.write(b"\n" + json.dumps(receipt).encode())

    def files(self, root: str) -> Iterator[tuple[str, int, Receipt]]:
        """Each file that is as a run left it, and its number among its receipt's.

        Merges the logs into one as it goes, without the receipts that no longer count.
        """
        if not (logs := _logs(root)):
            return
        name = os.path.join(root, FOLDER, f"merged-{os.urandom(8).hex()}.jsonl")
        with atomic_path(name) as temporary, temporary.open("wb") as merged:
            for line, receipt in _receipts(logs):
                left = [
                    (place, number, receipt)
                    for number, (place, then) in enumerate(receipt.files.items())
                    if _is_unchanged(os.path.join(root, place), then)
                ]
                if left:
                    merged.write(line.rstrip() + b"\n")
                yield from left
        for log in logs:
            os.unlink(log)


def _begins(new: str, old: str) -> bool:
    """Whether `old` is all or the start of `new`, so that replacing it loses nothing."""
    with suppress(OSError):
        if stat.S_ISREG(os.lstat(old).st_mode):
            with open(new, "rb") as whole, open(old, "rb") as part:
                return all(whole.read(len(b)) == b for b in iter(lambda: part.read(1 << 20), b""))
    return False


@contextmanager
def open_journal(folders: Sequence[str], overwrite: bool = False) -> Iterator[Journal]:
    """Make and lock the output folders, and clear away what a killed run has left."""
    from filelock import FileLock, Timeout

    run = f"run-{os.urandom(8).hex()}"
    journal = Journal(tuple(map(os.path.realpath, folders)), run, overwrite)
    with ExitStack() as stack:
        for root in dict.fromkeys(journal.roots):
            folder = os.path.join(root, FOLDER)
            with named_errors(root):
                os.makedirs(folder, exist_ok=True)
                try:
                    stack.enter_context(FileLock(os.path.join(folder, "lock"), _LOCK_SECONDS))
                except Timeout:
                    raise _busy(root) from None
                _sweep(folder)
                stack.callback(_sweep, folder)
                os.mkdir(os.path.join(folder, journal.run))
        yield journal


def _busy(root: str) -> Error:
    import multiprocessing

    # The flag by which multiprocessing knows that a new process is importing the main script.
    if getattr(multiprocessing.current_process(), "_inheriting", False):
        return InputError(MISSING_GUARD)
    return FileError(f"{root}: another job is writing to this folder")


def _sweep(folder: str) -> None:
    with suppress(OSError):
        for entry in list(os.scandir(folder)):
            if entry.name.endswith(".part"):
                os.unlink(entry)
            elif entry.name.startswith("run-") and entry.is_dir():
                shutil.rmtree(entry, ignore_errors=True)


def _logs(root: str) -> list[str]:
    try:
        return [e.path for e in os.scandir(os.path.join(root, FOLDER)) if e.name.endswith(".jsonl")]
    except OSError:
        return []


def _receipts(logs: list[str]) -> Iterator[tuple[bytes, Receipt]]:
    """A damaged line costs only its work."""
    for log in logs:
        with suppress(OSError), open(log, "rb") as file:
            for line in file:
                with suppress(ValueError, TypeError, AttributeError):
                    receipt = Receipt(*json.loads(line))
                    "".join((receipt.key, receipt.source, receipt.path, *receipt.files.values()))
                    yield line, receipt


@cache
def _process_name(pid: int) -> str:
    """Unlike a pid, differs between machines."""
    return f"worker-{os.urandom(8).hex()}"


class Plan:
    def __init__(self, task: Task, outputs: Sequence[Output], landmarks: str | None) -> None:
        self.task, self.outputs = task, outputs
        self.landmarks = landmarks and os.path.realpath(landmarks)
        #: The inputs, and the files left out because an earlier job wrote them.
        self.total = self.passed_over = 0
        self._root = ""
        self._here = os.getcwd()
        self._real_folder = lru_cache(maxsize=64)(os.path.realpath)
        self._ignores_case = self._has_earlier = False
        self._tables = sqlite3.connect("")
        self._tables.executescript(_TABLES)

    def close(self) -> None:
        self._tables.close()

    def protect(self, path: str) -> None:
        """Never let an output replace this file."""
        self._add("protected", str(identity(path)))

    def is_protected(self, path: str) -> bool:
        found = identity(path)
        return found is not None and bool(self._find("protected", "identity", str(found)))

    def add(self, source: str) -> None:
        """Take a file, or every input under a folder. The mirrored tree starts above them all."""
        place = os.path.normpath(os.path.join(self._here, source))
        found: Iterable[tuple[str, str | None]] = [(source, None)]
        if os.path.isdir(source):
            barred = {identity(output.path) for output in self.outputs if output.is_photo} - {None}
            if identity(source) in barred:
                raise InputError(f"{source}: is both input and output; expected another folder")
            self._tables.execute("DELETE FROM earlier")
            found = walk(source, self._accepts, frozenset(barred), self._note_outputs)
        else:
            place = os.path.dirname(place)
        if not (self._root and is_within(place, self._root)):
            self._root = os.path.commonpath([self._root or place, place])
        for path, error in found:
            place = os.path.normpath(os.path.join(self._here, path))
            self.total += self._add("inputs", os.fsencode(place), os.fsencode(path), error)
            if self.outputs:
                self.protect(path)

    def _note_outputs(self, folder: str) -> None:
        """By place and size, which a copied tree keeps. The user's own photos there are inputs."""
        for _, receipt in _receipts(_logs(folder)):
            for place, then in receipt.files.items():
                if _is_unchanged(path := os.path.join(folder, place), then, slice(1, 2)):
                    self._has_earlier = True
                    self._add("earlier", os.fsencode(path))

    def _accepts(self, path: str) -> bool:
        if not self.task.accepts(path):
            return False
        earlier = self._has_earlier and bool(self._find("earlier", "path", os.fsencode(path)))
        self.passed_over += earlier
        return not earlier

    def steps(self, journal: Journal | None, settings: str) -> Iterator[Item | Result]:
        """In the order of their paths: an item to run, or the result if there is nothing to run."""
        outputs: list[Output] = []
        if journal:
            outputs = [o._replace(path=r) for o, r in zip(self.outputs, journal.roots, strict=True)]
            self._ignores_case = os.path.exists(os.path.join(journal.roots[0], FOLDER.upper()))
            for root in dict.fromkeys(journal.roots):
                for place, _, receipt in journal.files(root):
                    path = os.path.normpath(os.path.join(root, place))
                    now, origin = stamp(path), (os.fsencode(receipt.path), str(receipt.stamp))
                    # Where times are coarse two receipts may fit, and then the inode decides.
                    row = os.fsencode(path), now, receipt.key, *origin
                    self._add("written", *row, replace=now == receipt.files[place])
                    self._add("done", receipt.key, json.dumps(receipt.records))
        start = len(os.path.join(self._root, ""))
        for place, given, error in self._tables.execute("SELECT * FROM inputs ORDER BY place"):
            source, name = os.fsdecode(given), os.fsdecode(place)[start:]
            item = Item(source, os.path.join(self._here, source), name, self._claim(name, outputs))
            try:
                if error:
                    raise FileError(error)
                item = item._replace(landmarks=landmarks_for(name, self.landmarks))
                yield self._checked(item, settings, journal.overwrite) if journal else item
            except (Error, OSError, ValueError) as failure:
                cause = getattr(failure, "strerror", None) or str(failure)
                yield Result(source, error=cause)

    def discard(self, result: Result) -> None:
        """Remove what an earlier run made of an input that has now failed."""
        for path in result.outputs:
            if self._made(path, os.path.join(self._here, result.source)):
                with suppress(OSError):
                    os.unlink(path)

    def list_output(self, source: str, output: str, values: Sequence[object]) -> None:
        """A row for the manifest, instead of any that `output` had."""
        row = json.dumps([source, output, *values])
        self._add("manifest", os.fsencode(output), os.fsencode(source), row, replace=True)

    def listed_outputs(self) -> Iterator[list[Any]]:
        query = "SELECT row FROM manifest ORDER BY source, length(output), output"
        return (json.loads(row) for (row,) in self._tables.execute(query))

    def _claim(self, name: str, outputs: list[Output]) -> tuple[str, ...]:
        """Paths that no other input has: `a.pts` for `a.jpg`, and then `a.png.pts` for `a.png`."""
        stem, suffix = split_name(name)
        stems = itertools.chain((stem, name), (f"{name}~{n}" for n in itertools.count(2)))
        while True:
            stem = next(stems)
            paths = tuple(output.name(stem, suffix) for output in outputs)
            real = list(map(self._real, paths))
            if not any(self._find("claimed", "path", path) for path in real):
                for path in real:
                    self._add("claimed", path)
                return paths

    def _real(self, path: str) -> bytes:
        folder, name = os.path.split(path)
        real = os.path.join(self._real_folder(folder), name)
        return os.fsencode(real.casefold() if self._ignores_case else real)

    def _checked(self, item: Item, settings: str, overwrite: bool) -> Item | Result:
        read = [os.stat(path) for path in (item.path, item.landmarks) if path]
        # The change time catches an edit that has put the modification time back.
        versions = [(s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in read]
        facts = ascii((settings, item.name, item.outputs, versions))
        key = hashlib.blake2b(facts.encode(), digest_size=16).hexdigest()
        if item.landmarks:
            self.protect(item.landmarks)
        made = [self._made(path, item.path) for path in item.outputs]
        if all(found and found[1] == key for found in made):
            records = json.loads(self._find("done", "key", key)[1])
            return Result(item.source, item.outputs, tuple(records), skipped=True)
        for path, ours in zip(item.outputs, made, strict=True):
            if self.is_protected(path):
                raise InputError(f"its output {path} is an input; expected another output folder")
            # A photo is compared with what is in its way; a video takes too long for that.
            if is_video(path) and not (ours or overwrite) and _has_content(path):
                raise OccupiedError(path)
        return item._replace(key=key, replaces=tuple(ours and ours[0] for ours in made))

    def _made(self, path: str, source: str) -> tuple[str, str] | None:
        """The stamp and key of the file at `path`, if a job made it of this very input."""
        if not (found := self._find("written", "path", os.fsencode(path))):
            return None
        _, then, key, origin, origin_stamp = found
        same = os.fsdecode(origin) in ("", source) or origin_stamp == stamp(source)
        same = same or os.path.realpath(os.fsdecode(origin)) == os.path.realpath(source)
        return (then, key) if same and stamp(path) == then and not self.is_protected(path) else None

    def _add(self, table: str, *row: object, replace: bool = False) -> int:
        insert, marks = "REPLACE" if replace else "INSERT OR IGNORE", ", ".join("?" * len(row))
        return self._tables.execute(f"{insert} INTO {table} VALUES ({marks})", row).rowcount

    def _find(self, table: str, column: str, value: object) -> Any:
        query = f"SELECT * FROM {table} WHERE {column} = ?"
        return self._tables.execute(query, (value,)).fetchone()


def _has_content(path: str) -> bool:
    return os.path.exists(path) and os.path.getsize(path) > 0


@contextmanager
def open_plan(task: Task, outputs: Sequence[Output], landmarks: str | None) -> Iterator[Plan]:
    try:
        with closing(Plan(task, outputs, landmarks)) as plan:
            yield plan
    except sqlite3.OperationalError as error:
        raise FileError(f"the job's list of files, in the temporary folder: {error}") from error
