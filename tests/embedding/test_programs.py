"""Programs that are compiled against the installed header and .pxd."""

import subprocess

import cv2
import numpy as np
import pytest

import ldisr
from ldisr import embedding
from tests.embedding.building import build, load
from tests.embedding.frames import nv12

LIGHT = ldisr.Light.from_direction(45, 20)


@pytest.mark.parametrize(("compiler", "standard"), [("cc", "c99"), ("c++", "c++11")])
def test_the_header_is_clean_without_python(compiler, standard):
    strict = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Werror"]
    options = [f"-std={standard}", "-x", standard[:-2], "-I", ldisr.get_include(), *strict]
    source = b"#include <ldisr.h>\n#include <ldisr.h>\n"
    subprocess.run([compiler, *options, "-fsyntax-only", "-"], input=source, check=True)


def test_a_program_of_a_later_version_is_refused():
    with pytest.raises(ImportError, match=r"version 2 .* at most 1"):
        embedding.function_table(2)


def test_the_c_host_gives_pythons_pixels(astronaut, tmp_path):
    pair = cv2.hconcat([astronaut[:256, 100:356], astronaut[:256, 356:100:-1]])
    clips = [
        [nv12(np.roll(picture, 2 * n, axis=1)) for n in range(8)]
        for picture in (astronaut[:256], pair)
    ]
    arguments = []
    for i, clip in enumerate(clips):
        np.array(clip).tofile(tmp_path / f"{i}.nv12")
        arguments += [tmp_path / f"{i}.nv12", tmp_path / f"{i}-lit.nv12"]
    program = build("examples/c_host", tmp_path / "build") / "relight_streams"
    subprocess.run([program, "512", "256", *arguments], check=True, timeout=120)

    for faces, clip, path in zip((1, 2), clips, arguments[1::2], strict=True):
        tracker, expected = ldisr.Tracker(4, channel_order="nv12"), np.array(clip)
        for n, frame in enumerate(expected):
            tracks = tracker.update(frame, n / 30)
            assert len(tracks) == faces
            for track in tracks:
                ldisr.relight(frame, LIGHT, track, track.light, out=frame, channel_order="nv12")
        assert not np.array_equal(expected, clip)
        assert np.array_equal(np.fromfile(path, np.uint8), expected.ravel())


def test_the_cython_extension_gives_pythons_pixels(astronaut, tmp_path):
    burst = load(build("examples/cython_extension", tmp_path), "burst")
    photos = np.array([astronaut, np.zeros_like(astronaut), astronaut[:, ::-1]])
    light = LIGHT + 0.3 * ldisr.Light.from_direction(-80, 0, soft=True)
    expected = [ldisr.relight(photos[0], light), photos[1].copy(), ldisr.relight(photos[2], light)]
    assert burst.relight_burst(photos, light) == 2
    assert np.array_equal(photos, expected)
    with pytest.raises(ValueError, match="expected a Light"):
        burst.relight_burst(photos, "left")


def test_a_cpp_host_needs_the_gil_only_where_the_header_says(astronaut, tmp_path):
    program = build("tests/embedding/cpp_host", tmp_path) / "host"
    done = subprocess.run([program], input=astronaut.tobytes(), capture_output=True, timeout=120)
    assert (done.returncode, done.stdout) == (0, b"done\n"), done.stderr.decode()
