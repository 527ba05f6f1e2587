"""The gallery's file, and the lock that lets several processes change it."""

import os
import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from ldisr._core.recognition import MAX_VECTOR_SIZE, SUMMARY_SIZE
from ldisr.arrays import Array
from ldisr.errors import FileError, FormatError, InputError, MissingFileError
from ldisr.files.archive import read_archive, write_archive
from ldisr.files.atomic import PathLike, named_errors
from ldisr.recognition.crops import SHAPE
from ldisr.recognition.embeddings import Source
from ldisr.recognition.matching import encoder_checksum
from ldisr.recognition.people import (
    MAX_NAME_LENGTH,
    MAX_PHOTOS,
    MAX_PHOTOS_EACH,
    People,
    Template,
    check_room,
    checked_name,
)

FORMAT_VERSION = 2
MAX_BYTES = 1_300_000_000
LOCK_SECONDS = 300
#: Each array's name, size and CRC. It is empty for what is no archive.
Stamp: TypeAlias = tuple[tuple[str, int, int], ...]


class Contents(NamedTuple):
    people: People
    embedding: Source | None = None


def read_gallery(path: PathLike, *, missing_ok: bool = False) -> Contents:
    """Templates lack their summary if the file is of format 1, or of another encoder."""
    try:
        _, arrays = read_archive(path, "gallery", FORMAT_VERSION, MAX_BYTES)
        return _contents_of(arrays)
    except MissingFileError:
        if missing_ok:
            return Contents({})
        raise
    except (InputError, UnicodeDecodeError) as error:
        raise FormatError(f"{path}: inconsistent gallery: {error}") from error


def stamp_of(path: PathLike) -> Stamp:
    """Tells whether a file has changed, without reading it all or trusting its times."""
    with suppress(Exception):  # Reading it will say what is wrong.
        if os.path.isfile(path):
            with zipfile.ZipFile(path) as archive:
                return tuple((each.filename, each.file_size, each.CRC) for each in archive.filelist)
    return ()


def write_gallery(path: PathLike, contents: Contents) -> None:
    people, embedding = contents
    templates = [template for own in people.values() for template in own]
    check_room(len(templates))
    crops, summaries, vectors = (_joined(t[field] for t in templates) for field in range(3))
    arrays: dict[str, Array] = {}
    if all(template.summary for template in templates):
        arrays["encoder"] = encoder_checksum()
        arrays["summaries"] = summaries.reshape(-1, SUMMARY_SIZE)
    if embedding:
        arrays["embedding"] = np.frombuffer(os.fsencode(embedding.sha256 + embedding.name), "u1")
        shape = (len(templates), -1) if templates else (0, 0)
        arrays["vectors"] = vectors.view(np.float32).reshape(shape)
    # Damage to a zip's directory can hide its last members, so those must be the required ones.
    arrays |= {
        "names": np.frombuffer("".join(f"{name}\n" for name in people).encode(), np.uint8),
        "counts": np.array([len(own) for own in people.values()], np.uint8),
        "crops": crops.reshape(-1, *SHAPE),
    }
    write_archive(path, "gallery", FORMAT_VERSION, arrays, private=True)


def _joined(parts: Iterable[bytes]) -> Array:
    """NumPy asks for huge pages, and so is several times as fast as `bytes.join`."""
    return np.concatenate([np.frombuffer(part, np.uint8) for part in (b"", *parts)])


@contextmanager
def locked(path: PathLike) -> Iterator[None]:
    """Keeps other writers out. Readers need no lock, as the file is replaced in one step."""
    import filelock

    target = Path(os.path.realpath(path))
    lock = target.parent / f".{target.name}.lock"
    with named_errors(path):
        # The lock would make a missing folder, and so hide a mistyped path.
        target.parent.stat()
        try:
            with filelock.FileLock(lock, LOCK_SECONDS):
                try:
                    yield
                finally:
                    # Safe while it is held: filelock starts again if it has won a deleted file.
                    with suppress(OSError):
                        lock.unlink()
        except filelock.Timeout as error:
            raise FileError(f"{path}: still locked by a writer after {LOCK_SECONDS} s") from error


def _contents_of(arrays: dict[str, Array]) -> Contents:
    for key, tail in (("names", ()), ("counts", ()), ("crops", SHAPE)):
        array = arrays.get(key)
        if array is None or array.dtype != np.uint8 or not array.ndim or array.shape[1:] != tail:
            raise InputError(f"expected {key} as uint8 of shape {('N', *tail)}")
    text, counts, crops = arrays["names"], arrays["counts"], arrays["crops"]
    if not len(counts) <= len(crops) <= MAX_PHOTOS or counts.sum() != len(crops):
        raise InputError(
            f"{len(crops):,} crops for {len(counts):,} people; expected the sum of their counts, "
            f"and at most {MAX_PHOTOS:,}"
        )
    if not np.all((counts >= 1) & (counts <= MAX_PHOTOS_EACH)):
        raise InputError(f"expected 1 to {MAX_PHOTOS_EACH} crops for each person")
    if len(text) > len(counts) * (4 * MAX_NAME_LENGTH + 1):
        raise InputError(f"{len(text):,} bytes are too many for {len(counts):,} names")
    *names, rest = text.tobytes().decode().split("\n", len(counts))
    if rest or len(set(names)) != len(counts):
        raise InputError(f"expected {len(counts):,} different names, each ending a line")
    embedding, vectors = _embedding_of(arrays, len(crops))
    rows = zip(crops, _summaries_of(arrays, len(crops)), vectors, strict=True)
    templates = (Template(*(part.tobytes() for part in row)) for row in rows)
    people = {
        checked_name(name): tuple(islice(templates, count))
        for name, count in zip(names, counts.tolist(), strict=True)
    }
    return Contents(people, embedding)


def _summaries_of(arrays: dict[str, Array], photos: int) -> Array:
    """They can be made again, so any that will not do are passed over."""
    encoder, summaries = arrays.get("encoder"), arrays.get("summaries")
    if (
        encoder is not None
        and summaries is not None
        and encoder.dtype == summaries.dtype == np.uint8
        and np.array_equal(encoder, encoder_checksum())
        and summaries.shape == (photos, SUMMARY_SIZE)
    ):
        return summaries
    return np.empty((photos, 0))


def _embedding_of(arrays: dict[str, Array], photos: int) -> tuple[Source | None, Array]:
    text, vectors = arrays.get("embedding"), arrays.get("vectors")
    if text is None and vectors is None:
        return None, np.empty((photos, 0))
    found = text is not None and re.fullmatch(rb"([0-9a-f]{64})([^\0]{1,4096})", text.tobytes())
    if not found:
        raise InputError("expected the embedding's checksum and name")
    if not (
        vectors is not None
        and vectors.dtype == np.float32
        and vectors.ndim == 2
        and len(vectors) == photos
        and min(photos, 1) <= vectors.shape[1] <= MAX_VECTOR_SIZE
        and np.all(abs(vectors) <= 1)
        and np.all(np.linalg.norm(vectors, axis=1) < 1.001)
    ):
        raise InputError(f"expected {photos:,} vectors of float32, each of length 1")
    return Source(os.fsdecode(found[2]), found[1].decode()), vectors
