"""Damaged and outsized files give our errors, quietly; seeded fuzzing of our own readers."""

import os
import random
import struct
import tracemalloc
import zlib

import numpy as np
import pytest

import ldisr
from ldisr import read_image, read_landmarks, write_image, write_landmarks
from ldisr.files.atomic import atomic_path, write_bytes

IMAGE_SUFFIXES = ["jpg", "png", "tif", "webp", "avif", "gif", "bmp", "ppm"]


def mutations(data, count):
    generator = random.Random(len(data))
    for _ in range(count):
        changed = bytearray(data)
        for _ in range(generator.randint(1, 3)):
            # Headers sit at either end.
            at = generator.randrange(min(len(changed), generator.choice([40, 200, 1 << 20])))
            at = generator.choice([at, at, len(changed) - 1 - at])
            patch = generator.choice(
                [generator.randbytes(1), *(bytes([c]) for c in b'\0\xff,\n"[}9')]
            )
            changed[at : at + generator.choice([0, 1, 1, 1, 4])] = patch
        yield changed


@pytest.mark.parametrize("suffix", IMAGE_SUFFIXES)
def test_a_truncated_image_is_an_error(tmp_path, astronaut, capfd, suffix):
    path = tmp_path / f"cut.{suffix}"
    write_image(path, astronaut[:96, :96])
    whole = path.read_bytes()
    for size in (0, 3, 20, 100, len(whole) // 2, len(whole) - 30):
        path.write_bytes(whole[:size])
        with pytest.raises(ldisr.FormatError, match="cut"):
            read_image(path)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("suffix", ["jpg", "png"])
def test_a_hole_in_the_middle_is_an_error(tmp_path, astronaut, capfd, suffix):
    path = tmp_path / f"a.{suffix}"
    write_image(path, astronaut)
    whole = path.read_bytes()
    path.write_bytes(whole[:30_000] + whole[60_000:])
    with pytest.raises(ldisr.FormatError, match="damaged"):
        read_image(path)
    assert capfd.readouterr().err == ""


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("suffix", IMAGE_SUFFIXES)
def test_fuzzed_images(tmp_path, astronaut, capfd, suffix):
    path, refused = tmp_path / f"a.{suffix}", 0
    write_image(path, astronaut[:24, :16])
    for changed in mutations(path.read_bytes(), 200):
        path.write_bytes(changed)
        try:
            assert read_image(path).ndim in (2, 3)
        except ldisr.FormatError as error:
            assert "\n" not in str(error)
            refused += 1
    assert refused
    # libtiff and dav1d report corrupt compressed data themselves, and Pillow offers no switch.
    assert suffix in ("tif", "avif") or capfd.readouterr().err == ""


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("suffix", ["pts", "ljson", "csv", "json", "npy"])
def test_fuzzed_landmarks(tmp_path, suffix):
    path, refused = tmp_path / f"a.{suffix}", 0
    write_landmarks(path, np.random.default_rng(0).uniform(0, 500, (2, 5, 2)))
    for changed in mutations(path.read_bytes(), 500):
        path.write_bytes(changed)
        try:
            assert read_landmarks(path).shape[-1] == 2
        except ldisr.FormatError as error:
            assert str(error).startswith(str(path)) and "\n" not in str(error)
            refused += 1
    assert refused


def huge_claims(folder):
    for suffix in ("jpg", "png", "bmp"):
        write_image(folder / f"a.{suffix}", np.zeros((8, 8, 3), np.uint8))
    jpeg, png, bmp = ((folder / f"a.{suffix}").read_bytes() for suffix in ("jpg", "png", "bmp"))
    yield jpeg.replace(b"\x08\0\x08\0\x08\x03", b"\x08" + b"\xf0\0" * 2 + b"\x03")
    header = b"IHDR" + struct.pack(">II", 60_000, 60_000) + png[24:29]
    yield png[:12] + header + zlib.crc32(header).to_bytes(4) + png[33:]
    yield bmp[:18] + struct.pack("<II", 60_000, 60_000) + bmp[26:]
    yield b"P6 60000 60000 255 "
    yield b"II*\0\x08\0\0\0\x02\0" + b"".join(
        struct.pack("<HHII", t, 4, 1, 60_000) for t in (256, 257)
    )


def test_limits_are_refused_before_anything_is_allocated(tmp_path):
    path, claims = tmp_path / "huge", list(huge_claims(tmp_path))
    tracemalloc.start()
    for claim in claims:
        path.write_bytes(claim)
        with pytest.raises(ldisr.FormatError, match="268,435,456"):
            read_image(path)
    for read, size in ((read_image, 1 << 31), (read_landmarks, (1 << 23) + 1)):
        os.truncate(path, size)
        with pytest.raises(ldisr.FormatError, match="expected at most"):
            read(path)
    with path.open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**9, 2)}
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(ldisr.FormatError):
        read_landmarks(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 << 20


@pytest.mark.parametrize("read", [read_image, read_landmarks])
def test_what_is_no_file(tmp_path, read):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(FileNotFoundError, match="missing"):
        read(tmp_path / "missing")
    with pytest.raises(ldisr.FileError, match="is a folder"):
        read(tmp_path)
    with pytest.raises(ldisr.FileError, match="is a pipe"):
        read(tmp_path / "pipe")


def test_a_failed_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "a"
    path.write_text("old")
    path.chmod(0o600)
    with pytest.raises(KeyboardInterrupt), atomic_path(path) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"
    write_bytes(path, b"new")
    assert path.read_text() == "new" and path.stat().st_mode & 0o777 == 0o600


def test_a_pipe_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(ldisr.FileError, match="is a pipe"):
        write_bytes(tmp_path / "pipe", b"x")
    assert (tmp_path / "pipe").is_fifo()


PATH_CALLS = {
    "read_image": read_image,
    "read_landmarks": read_landmarks,
    "write_image": lambda path: write_image(path, np.zeros((2, 2), np.uint8)),
    "write_landmarks": lambda path: write_landmarks(path, np.ones((68, 2))),
    "Model.load": ldisr.Model.load,
    "Model.save": lambda path: ldisr.Model.default().save(path),
    "Gallery.load": ldisr.Gallery.load,
    "Gallery.save": lambda path: ldisr.Gallery().save(path),
}


@pytest.mark.parametrize("call", PATH_CALLS)
@pytest.mark.parametrize(("path", "kind"), [(None, TypeError), (0, TypeError), ("a\0", ValueError)])
def test_what_is_no_path_is_named(call, path, kind):
    with pytest.raises(kind, match="expected a file's name") as caught:
        PATH_CALLS[call](path)
    assert isinstance(caught.value, ldisr.Error)


@pytest.mark.parametrize("load", [ldisr.Model.load, ldisr.Gallery.load])
def test_an_archive_is_never_awaited_from_a_pipe(tmp_path, load):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(ldisr.FileError, match="is a pipe"):
        load(tmp_path / "pipe")
