"""Reading a whole file within a limit, and writing one so that it is either whole or absent."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

from ldisr.errors import Error, FileError, FormatError, InputError, InputTypeError, MissingFileError

PathLike: TypeAlias = str | os.PathLike[str]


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


def read_bytes(path: PathLike, limit: int, *, head: int | None = None) -> bytes:
    """The contents of a regular file of at most `limit` bytes, or its first `head` bytes."""
    with named_errors(path):
        size = regular_file(path, os.stat(path)).st_size
        if not 0 < size <= limit:
            found = f"has {size:,} bytes; expected at most {limit:,}" if size else "is empty"
            raise FormatError(f"{path}: the file {found}")
        with open(path, "rb") as file:
            return file.read(min(head or size, size))


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """A temporary path beside `path`, which replaces it if the block ends without an error."""
    target = Path(checked_path(path))
    with named_errors(path):
        if target.is_symlink():
            target = Path(os.path.realpath(target))
        mode = regular_file(path, target.stat()).st_mode if target.exists() else None
        temporary = target.with_name(f".ldisr-{os.urandom(8).hex()}.part")
        try:
            yield temporary
            if mode is not None:
                temporary.chmod(mode)
            temporary.replace(target)
        except BaseException:
            with suppress(OSError):
                temporary.unlink()
            raise


def write_bytes(path: PathLike, *parts: bytes | memoryview) -> None:
    """Write `parts`, one after another, atomically."""
    with atomic_path(path) as temporary, temporary.open("xb") as file:
        file.writelines(parts)


def regular_file(path: PathLike, status: os.stat_result) -> os.stat_result:
    """Reading a pipe may never end, and replacing a device would destroy it."""
    if not stat.S_ISREG(status.st_mode):
        found = "a folder" if stat.S_ISDIR(status.st_mode) else "a pipe or a device"
        raise FileError(f"{path}: is {found}; expected a file")
    return status
