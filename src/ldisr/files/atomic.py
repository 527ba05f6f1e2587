"""Writing a file so that it is either whole or absent."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

from ldisr.errors import Error, FileError, MissingFileError

PathLike: TypeAlias = str | os.PathLike[str]


@contextmanager
def named_errors(path: PathLike) -> Iterator[None]:
    """Turn the system's errors into ours, with the file's name in front."""
    try:
        yield
    except Error:
        raise
    except OSError as error:
        kind = MissingFileError if isinstance(error, FileNotFoundError) else FileError
        raise kind(f"{path}: {error.strerror or error}") from error


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """A temporary path beside `path`, which replaces it if the block ends without an error."""
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".ldisr-{os.urandom(8).hex()}.part")
    try:
        with named_errors(path):
            yield temporary
            with suppress(FileNotFoundError):
                temporary.chmod(target.stat().st_mode)
            temporary.replace(target)
    finally:
        with suppress(OSError):
            temporary.unlink()
