"""Decides, for each input of a job, where it goes and whether it is still to do.

The lists live in a temporary database, so memory does not grow with the number of files.
"""

import hashlib
import itertools
import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache

from ldisr.batch.journal import FOLDER, Journal, stamp
from ldisr.batch.paths import Output, identity, is_within, landmarks_for, split_name, walk
from ldisr.batch.task import Item, Result, Task
from ldisr.errors import Error, FileError, InputError

_TABLES = """
    PRAGMA journal_mode = OFF;
    CREATE TABLE inputs (place BLOB PRIMARY KEY, source BLOB, error TEXT) WITHOUT ROWID;
    CREATE TABLE protected (identity TEXT PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE claimed (path BLOB PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE written (stamp TEXT PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE done (key TEXT PRIMARY KEY, records TEXT);
"""


class Plan:
    def __init__(self, task: Task, outputs: Sequence[Output], landmarks: str | None) -> None:
        self.task, self.outputs = task, outputs
        self.landmarks = landmarks and os.path.realpath(landmarks)
        self.total = 0
        self._root = ""
        self._folders: set[str] = set()
        self._here = os.getcwd()
        self._real_folder = lru_cache(maxsize=64)(os.path.realpath)
        self._ignores_case = False
        self._tables = sqlite3.connect("")
        self._tables.executescript(_TABLES)

    def close(self) -> None:
        self._tables.close()

    def protect(self, path: str) -> None:
        """Never let an output replace this file."""
        self._add("protected", str(identity(path)))

    def is_protected(self, path: str) -> bool:
        found = identity(path)
        return found is not None and self._has("protected", "identity", str(found))

    def add(self, source: str) -> None:
        """Take a file, or every input under a folder. The mirrored tree starts above them all."""
        place = os.path.normpath(os.path.join(self._here, source))
        found: Iterable[tuple[str, str | None]] = [(source, None)]
        if os.path.isdir(source):
            barred = {identity(output.path) for output in self.outputs if output.is_photo} - {None}
            if identity(source) in barred:
                raise InputError(f"{source}: is both input and output; expected another folder")
            self._folders.add(os.path.realpath(source))
            found = walk(source, self.task.accepts, frozenset(barred))
        else:
            place = os.path.dirname(place)
        if not (self._root and is_within(place, self._root)):
            self._root = os.path.commonpath([self._root or place, place])
        for path, error in found:
            place = os.path.normpath(os.path.join(self._here, path))
            self.total += self._add("inputs", os.fsencode(place), os.fsencode(path), error)
            if self.outputs:
                self.protect(path)

    def steps(self, journal: Journal | None, settings: str) -> Iterator[Item | Result]:
        """In the order of their paths: an item to run, or the result if there is nothing to run."""
        outputs: list[Output] = []
        if journal:
            outputs = [o._replace(path=r) for o, r in zip(self.outputs, journal.roots, strict=True)]
            self._ignores_case = os.path.exists(os.path.join(journal.roots[0], FOLDER.upper()))
            for key, stamps, records in journal.receipts():
                for written in stamps:
                    self._add("written", written)
                self._add("done", key, json.dumps(records))
        start = len(os.path.join(self._root, ""))
        for place, given, error in self._tables.execute("SELECT * FROM inputs ORDER BY place"):
            source, name = os.fsdecode(given), os.fsdecode(place)[start:]
            item = Item(source, os.path.join(self._here, source), name, self._claim(name, outputs))
            try:
                if error:
                    raise FileError(error)
                item = item._replace(landmarks=landmarks_for(name, self.landmarks))
                yield self._checked(item, settings) if journal else item
            except (Error, OSError, ValueError) as failure:
                cause = getattr(failure, "strerror", None) or str(failure)
                yield Result(source, error=cause)

    def discard(self, outputs: Sequence[str]) -> None:
        """Remove what an earlier run made of an input that has now failed."""
        for path in outputs:
            if self._has("written", "stamp", stamp(path)) and not self.is_protected(path):
                with suppress(OSError):
                    os.unlink(path)

    def _claim(self, name: str, outputs: list[Output]) -> tuple[str, ...]:
        """Paths that no other input has: `a.pts` for `a.jpg`, and then `a.png.pts` for `a.png`."""
        stem, suffix = split_name(name)
        stems = itertools.chain((stem, name), (f"{name}~{n}" for n in itertools.count(2)))
        while True:
            stem = next(stems)
            paths = tuple(output.name(stem, suffix) for output in outputs)
            real = list(map(self._real, paths))
            if not any(self._has("claimed", "path", path) for path in real):
                for path in real:
                    self._add("claimed", path)
                return paths

    def _real(self, path: str) -> bytes:
        folder, name = os.path.split(path)
        real = os.path.join(self._real_folder(folder), name)
        return os.fsencode(real.casefold() if self._ignores_case else real)

    def _checked(self, item: Item, settings: str) -> Item | Result:
        read = [os.stat(path) for path in (item.path, item.landmarks) if path]
        # The change time catches an edit that has put the modification time back.
        versions = [(s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in read]
        facts = ascii((settings, item.name, item.outputs, versions))
        key = hashlib.blake2b(facts.encode(), digest_size=16).hexdigest()
        stamps = list(map(stamp, item.outputs))
        if item.landmarks:
            self.protect(item.landmarks)
        done = self._tables.execute("SELECT records FROM done WHERE key = ?", (key,)).fetchone()
        ours = [found is not None and self._has("written", "stamp", found) for found in stamps]
        if done and all(ours):
            return Result(item.source, item.outputs, tuple(json.loads(done[0])), skipped=True)
        for path, found, is_ours in zip(item.outputs, stamps, ours, strict=True):
            if found and self.is_protected(path):
                raise InputError(f"its output {path} is an input; expected another output folder")
            if found and not is_ours and self._is_among_inputs(path, item):
                raise InputError(f"its output {path} is one of your own files among the inputs")
        return item._replace(key=key)

    def _is_among_inputs(self, path: str, item: Item) -> bool:
        folder = self._real_folder(os.path.dirname(path))
        beside = folder == self._real_folder(os.path.dirname(item.path))
        return beside or any(is_within(folder, given) for given in self._folders)

    def _add(self, table: str, *row: object) -> int:
        marks = ", ".join("?" * len(row))
        return self._tables.execute(f"INSERT OR IGNORE INTO {table} VALUES ({marks})", row).rowcount

    def _has(self, table: str, column: str, value: object) -> bool:
        found = self._tables.execute(f"SELECT 1 FROM {table} WHERE {column} = ?", (value,))
        return found.fetchone() is not None
