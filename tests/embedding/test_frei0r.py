"""The frei0r plug-in: through its own calls, and in FFmpeg and GStreamer."""

import ctypes as c
import json
import os
import re
import subprocess
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import ldisr
from ldisr.cli import main
from tests.programs import PATIENCE, program

AZIMUTH, ELEVATION, STRENGTH, COLOR, AMBIENT, SOFT, ENHANCE, LAMP = range(8)
RATE = 25


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A host's own folder, with a link into a copy of what the package has for C."""
    root = tmp_path_factory.mktemp("installed")
    for name in ("_core/libldisr.so", "_core/frei0r-1/ldisr.so", "data/default.npz"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(files("ldisr").joinpath(name).read_bytes())
    (root / "host").mkdir()
    (root / "host" / "ldisr.so").symlink_to(root / "_core/frei0r-1/ldisr.so")
    return root / "host"


@pytest.fixture(scope="module")
def frames(astronaut):
    """RGBA, with an alpha that must survive."""
    head = np.dstack([astronaut[:256, 100:356] // 2, np.full((256, 256), 200, np.uint8)])
    return np.array([np.roll(head, n, axis=1) for n in range(12)])


def expected(frames, azimuth=30, elevation=15, ambient=0.4, soft=True, color=None, **options):
    light = ldisr.Light.from_direction(azimuth, elevation, ambient, soft, color)
    relighter = ldisr.Relighter(**{"light": light, "enhance": True} | options)
    return np.array([relighter.update(frame, n / RATE) for n, frame in enumerate(frames)])


def assert_alike(found, wanted, frames):
    assert abs(found.astype(int) - wanted).max() <= 1
    assert abs(wanted[-1].astype(int) - frames[-1]).max() > 10


@contextmanager
def instance(folder, width=256, height=256):
    library = c.CDLL(folder / "ldisr.so")
    library.f0r_construct.restype = c.c_void_p
    assert library.f0r_init()
    handle = c.c_void_p(library.f0r_construct(width, height))
    yield library, handle
    library.f0r_destruct(handle), library.f0r_deinit()


def filtered(library, handle, frames, times):
    results = np.zeros_like(frames)
    for frame, time, out in zip(frames, times, results, strict=True):
        library.f0r_update(handle, c.c_double(time), frame.ctypes, out.ctypes)
    return results


def test_info_says_where_it_is_and_it_needs_no_python():
    facts = json.loads(CliRunner().invoke(main, "info --json").stdout)
    listing = subprocess.check_output(["nm", "-D", facts["frei0r_path"] + "/ldisr.so"], text=True)
    assert "f0r_update" in listing and "Py" not in listing


@pytest.mark.parametrize(
    ("unit", "values", "options"),
    [
        (1000, {}, {}),
        (1, {LAMP: 0}, {"light": None}),
        (
            1,
            {AZIMUTH: -3, ELEVATION: np.nan, STRENGTH: 0.75, AMBIENT: 0.125, SOFT: 0, ENHANCE: 0.4},
            {"azimuth": -90, "strength": 0.75, "ambient": 0.125, "soft": False, "enhance": False},
        ),
    ],
)
def test_it_gives_a_relighters_pixels_in_seconds_or_milliseconds(
    folder, frames, values, options, unit
):
    with instance(folder) as (library, handle):
        for index, value in values.items():
            library.f0r_set_param_value(handle, c.byref(own := c.c_double(value)), index)
            library.f0r_get_param_value(handle, c.byref(own), index)
            assert 0 <= own.value <= 1
        found = filtered(library, handle, frames, 7 + np.arange(len(frames)) * unit / RATE)
    assert_alike(found, expected(frames, **options), frames)


def test_a_frame_that_is_refused_passes_through_with_one_message(folder, capfd):
    wide = np.random.default_rng(0).integers(256, size=(2, 1, 70_000, 4), dtype=np.uint8)
    with instance(folder, 70_000, 1) as (library, handle):
        assert np.array_equal(filtered(library, handle, wide, [0, np.nan]), wide)
    assert capfd.readouterr().err.count("ldisr: ") == 1


def test_a_copy_away_from_the_library_says_so(folder, tmp_path, capfd):
    (tmp_path / "ldisr.so").write_bytes((folder / "ldisr.so").read_bytes())
    with instance(tmp_path) as (_, handle):
        assert not handle
    assert "do not copy it" in capfd.readouterr().err


def through(command, frames, **variables):
    environment = {"PATH": os.environ["PATH"], **variables}
    done = subprocess.run(
        command, input=frames.tobytes(), env=environment, capture_output=True, timeout=PATIENCE
    )
    assert done.returncode == 0, done.stderr.decode()
    return np.frombuffer(done.stdout, np.uint8).reshape(frames.shape)


def test_the_plug_in_in_ffmpeg_takes_commands_while_it_runs(folder, frames):
    raw = "-f", "rawvideo", "-pix_fmt", "rgba"
    filters = r"sendcmd=0.3 frei0r filter_params 0.25|0.5|0,frei0r=ldisr:0.25|0.5|1|1/0.5/0.25"
    source = *raw, "-s", "256x256", "-r", str(RATE), "-i", "-"
    command = [program("ffmpeg"), "-v", "error", *source, "-vf", filters, *raw, "-"]
    found = through(command, frames, FREI0R_PATH=folder)
    color = np.array([1, 0.5, 0.25]) ** 2.2
    assert_alike(found[:8], expected(frames[:8], -45, 0, color=color), frames[:8])
    assert np.array_equal(found[8:], frames[8:])


def test_the_plug_in_serves_any_width_with_the_manuals_padding(folder, frames):
    page = (Path(__file__).parents[2] / "docs" / "plug-in.md").read_text("utf-8")
    filters, raw = re.search("'(split.*)'", page)[1], ("-f", "rawvideo", "-pix_fmt", "rgba")
    frames = frames[:, :, :250] | np.uint8([0, 0, 0, 255])
    source = *raw, "-s", "250x256", "-r", str(RATE), "-i", "-"
    command = [program("ffmpeg"), "-v", "error", *source, "-vf", filters, *raw, "-"]
    found, wanted = through(command, frames, FREI0R_PATH=folder), expected(frames).astype(int)
    assert abs(found - wanted).mean() < 0.3 * abs(frames - wanted).mean()


def test_the_plug_in_in_gstreamer(folder, frames, tmp_path):
    pipeline = (
        f"fdsrc ! rawvideoparse format=rgba width=256 height=256 framerate={RATE}/1 "
        "! frei0r-filter-ldisr azimuth=0.25 enhance=false ! fdsink"
    )
    command = [program("gst-launch-1.0"), "-q", *pipeline.split()]
    found = through(command, frames, FREI0R_PATH=folder, GST_REGISTRY=tmp_path / "registry")
    assert_alike(found, expected(frames, -45, enhance=False), frames)
