"""Reading a whole file within a limit, and writing one so that it is either whole or absent."""

import fcntl
import itertools
import os
import stat
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TypeAlias

from ldisr.errors import Error, FileError, FormatError, InputError, InputTypeError, MissingFileError

PathLike: TypeAlias = str | os.PathLike[str]
_PLAIN = os.O_NOFOLLOW | os.O_NONBLOCK


class Staged(str):
    """A fresh path whose owner will move it into place or remove it, so it is written directly."""


def checked_path(path: PathLike) -> str:
    """A number would be taken for an open file, so only names pass."""
    try:
        name = os.fsdecode(path)
    except TypeError:
        raise InputTypeError(f"path is a {type(path).__name__}; expected a file's name") from None
    if "\0" in name:
        raise InputError(f"path is {name[:80]!r}; expected a file's name without NUL")
    return name


@contextmanager
def named_errors(path: PathLike) -> Iterator[None]:
    """Turn the system's errors into ours, with the file's name in front."""
    name = checked_path(path)
    try:
        yield
    except Error:
        raise
    except OSError as error:
        kind = MissingFileError if isinstance(error, FileNotFoundError) else FileError
        named = kind(f"{name}: {error.strerror or error}")
        named.errno = error.errno
        raise named from error


@contextmanager
def parsing(path: PathLike, problem: str = "{}") -> Iterator[None]:
    """Parsers and codecs raise nearly every kind of error. Each becomes a line after the name."""
    try:
        yield
    except Error as error:
        raise type(error)(f"{path}: {error}") from error
    except Exception as error:
        cause = f"lacks the key {error}" if isinstance(error, KeyError) else str(error)
        cause = " ".join(cause.split())[:200] or type(error).__name__
        raise FormatError(f"{path}: {problem.format(cause)}") from error


def read_bytes(path: PathLike, limit: int, *, head: int | None = None) -> bytes:
    """The contents of a regular file of at most `limit` bytes, or its first `head` bytes."""
    with named_errors(path):
        size = regular_file(path, os.stat(path)).st_size
        if not 0 < size <= limit:
            found = f"has {size:,} bytes; expected at most {limit:,}" if size else "is empty"
            raise FormatError(f"{path}: the file {found}")
        with open(path, "rb") as file:
            return file.read(min(head or size, size))


def mode_like(source: PathLike) -> int:
    """The widest mode for a file made from `source`: whoever cannot read that gets nothing."""
    with named_errors(source):
        readers = os.stat(source).st_mode & 0o044
    return 0o700 | readers | readers >> 1 | readers >> 2


@contextmanager
def atomic_path(
    path: PathLike, *, limit: int = 0o777, private: bool = False, durable: bool = False
) -> Iterator[Path]:
    """An empty file beside `path`, which replaces it if the block ends without an error.

    It has the mode of the file that it replaces, or else 0600 if `private`, and no bit outside
    `limit` (see `mode_like`). A `durable` file survives a power cut.
    """
    target = checked_path(path)
    with named_errors(path):
        target = os.path.realpath(target) if os.path.islink(target) else target
        old = regular_file(path, os.stat(target)) if os.access(target, os.F_OK) else None
        temporary, descriptor = _claim(target, 0o600 if old or private else 0o666 & limit)
        try:
            yield Path(temporary)
            if old:
                os.fchmod(descriptor, old.st_mode & limit)
            if durable:
                os.fsync(descriptor)
            os.replace(temporary, target)
        except BaseException:
            with suppress(OSError):
                os.unlink(temporary)
            raise
        finally:
            os.close(descriptor)
        if durable:
            with suppress(OSError), ExitStack() as stack:  # Not every folder can be synced.
                stack.callback(os.close, folder := os.open(os.path.dirname(target) or ".", 0))
                os.fsync(folder)


def _claim(target: str, mode: int) -> tuple[str, int]:
    """A new, locked file. Its name follows from `target`, so a rerun finds what a kill has left."""
    folder, name = os.path.split(target)
    for number in itertools.count(zlib.crc32(os.fsencode(name))):
        path = os.path.join(folder, f".ldisr-{number:08x}.part")
        if os.access(path, os.F_OK):
            with suppress(OSError), open(os.open(path, os.O_WRONLY | _PLAIN), "wb") as left:
                fcntl.flock(left, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if os.path.samestat(os.fstat(left.fileno()), os.lstat(path)):
                    os.unlink(path)
        with suppress(FileExistsError):
            descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
            with suppress(OSError):  # Where there are no locks, nobody takes it for a leftover.
                fcntl.flock(descriptor, fcntl.LOCK_EX)
            if os.fstat(descriptor).st_nlink:  # Another writer may have, just before the lock.
                break
            os.close(descriptor)
    return path, descriptor


def write_bytes(path: PathLike, *parts: bytes | memoryview, limit: int = 0o777) -> None:
    """Write `parts`, one after another, atomically."""
    if isinstance(path, Staged):
        opener = partial(os.open, mode=0o666 & limit)
        with named_errors(path), open(path, "xb", opener=opener) as staged:
            staged.writelines(parts)
        return
    with atomic_path(path, limit=limit) as temporary, temporary.open("r+b") as file:
        file.writelines(parts)


def regular_file(path: PathLike, status: os.stat_result) -> os.stat_result:
    """Reading a pipe may never end, and replacing a device would destroy it."""
    if not stat.S_ISREG(status.st_mode):
        found = "a folder" if stat.S_ISDIR(status.st_mode) else "a pipe or a device"
        raise FileError(f"{path}: is {found}; expected a file")
    return status
