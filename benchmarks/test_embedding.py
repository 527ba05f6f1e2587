"""The C interface beside the Python calls and their peers.

The C calls go through ctypes, whose microsecond counts against them. Only the Kalman step is too
short for that, and runs in a C loop.
"""

import ctypes
import itertools
import subprocess
from contextlib import closing
from functools import partial
from importlib.resources import files

import cv2
import dlib
import numpy as np
import pytest
from scipy.spatial import Delaunay

import ldisr
from benchmarks import peers
from benchmarks.test_lighting import LIGHTS, frames_like, fresh, relighting_calls, scene
from ldisr import kernels
from tests.embedding import table
from tests.embedding.table import image_of, matrix_of
from tests.embedding.test_frei0r import instance

KALMAN_LOOP = b"""
int repeat(int (*update)(void *, void *, const double *, double, double, double *), void *context,
           void *bank, const double *rows, int count, int length, double *positions) {
    int status = 0;
    for (int i = 0; i < count; i++)
        status |= update(context, bank, rows + i * length, 1, 1, positions);
    return status;
}
"""


@pytest.fixture(scope="module")
def host():
    with closing(table.Host()) as made:
        yield made


@pytest.fixture(params=["Python", "the peer"])
def compare(request, race):
    """Both interfaces run one core, so beside Python the aim is only to lose nothing."""

    def run(job, through_c, python, peer, per=1):
        other, target = (python, 0.9) if request.param == "Python" else (peer, 1)
        race(f"C, {job}, against {request.param}", through_c, other, target, per)

    return run


def bound(host, name, *arguments):
    """A call whose arguments are converted once. Their arrays may be refilled."""
    getattr(host, name)(*arguments)
    call = partial(getattr(host.table, name), host.context, *map(table.raw, arguments))
    call.kept = arguments
    return call


def in_turn(calls):
    cycle = itertools.cycle(list(calls))
    return lambda: next(cycle)()


@pytest.mark.parametrize("direction", ["to_reference", "from_reference"])
@pytest.mark.parametrize("side", [64, 256, 1024])
def test_warp(compare, host, astronaut, direction, side):
    image, points = scene(astronaut, 0.8 * side, (side, side))
    mesh = points, Delaunay(points).simplices, (side, side)
    warp, peer = kernels.PiecewiseAffine(*mesh), peers.Warp(*mesh)
    handle, shapes, out = host.warp(warp), list(itertools.islice(fresh(points), 64)), image * 0
    through_c = in_turn(
        bound(host, f"warp_{direction}", handle, image_of(image), shape, image_of(out))
        for shape in shapes
    )
    python, other = (
        in_turn(partial(getattr(each, direction), image, shape, out) for shape in shapes)
        for each in (warp, peer)
    )
    assert np.array_equal(out, getattr(warp, direction)(image, shapes[-1], out.copy()))
    compare(f"warp {direction.replace('_', ' ')}, {side}² RGB", through_c, python, other)


@pytest.mark.parametrize(("width", "height"), [(64, 64), (1920, 1080)])
def test_ratio(compare, host, astronaut, width, height):
    image = cv2.resize(astronaut, (width, height))
    gains, out = np.random.default_rng(0).random((height, width), np.float32) * 2, image * 0
    through_c = bound(host, "apply_ratio", *map(image_of, (image, gains, out)))
    assert np.array_equal(out, kernels.apply_ratio(image, gains))
    python, peer = (partial(each.apply_ratio, image, gains, out) for each in (kernels, peers))
    compare(f"ratio multiply, {width}×{height} RGB", through_c, python, peer)


@pytest.mark.parametrize("count", [1, 1000])
def test_solve(compare, host, count):
    rng = np.random.default_rng(0)
    basis, images = rng.random((10_000, 9)), rng.integers(256, size=(count, 10_000), dtype="u1")
    solver, out = host.new("solver_new", basis, *basis.shape), np.empty((count, 9))
    through_c = bound(host, "solve", solver, matrix_of(images), None, None, None, out)
    python = partial(kernels.NormalEquations(basis).solve, images)
    assert np.array_equal(out, python())
    peer = partial(peers.LeastSquares(basis).plain, images)
    compare(f"{count:,} plain solves", through_c, python, peer)


def test_kalman(compare, host, tmp_path):
    library = tmp_path / "loop.so"
    subprocess.run(
        ["cc", "-O2", "-shared", "-fPIC", "-xc", "-", "-o", library], input=KALMAN_LOOP, check=True
    )
    settings = np.int32([0, 1]).repeat(30), np.full(60, 0.01), np.full(60, 0.5)
    rows, positions = np.random.default_rng(0).normal(size=(256, 60)), np.empty(60)
    through_c = partial(
        ctypes.CDLL(str(library)).repeat, host.table.kalman_update, ctypes.c_void_p(host.context),
        host.new("kalman_new", 60, *settings), rows.ctypes, *rows.shape, positions.ctypes,
    )  # fmt: skip
    banks = kernels.KalmanBank(*settings), peers.Kalman(settings[0], 0.01, 0.5, rows[0])
    python, peer = (partial(lambda bank: [bank.update(row) for row in rows], b) for b in banks)
    assert through_c() == table.OK
    assert np.array_equal(positions, python()[-1])
    compare("Kalman step, 30 + 30 parameters", through_c, python, peer, len(rows))


@pytest.mark.parametrize(("size", "shape"), [(40, (64, 64)), (400, (1080, 1920))])
def test_relight(compare, host, astronaut, size, shape):
    frame, points = scene(astronaut, size, shape)
    frames = frames_like(frame, points)
    image = image_of(next(frames))
    calls = in_turn(
        bound(host, "relight", host.model, image, host.light(light), face, None, None, image)
        for light, face in zip(LIGHTS * 32, fresh(points), strict=False)
    )
    python, peer = relighting_calls(frame, points)
    compare(f"relight, {size} px face, in place", lambda: (next(frames), calls()), python, peer)


def test_tracker(compare, host, astronaut, dlib_predictor):
    still, points = scene(astronaut, 150, (480, 640))
    frames = [np.roll(still, round(6 * np.sin(n * np.pi / 8)), axis=1) for n in range(16)]
    handle, tracker = host.new("tracker_new", host.model, None), ldisr.Tracker()
    tracks, count = ctypes.POINTER(table.Track)(), ctypes.c_int32()
    results = ctypes.byref(tracks), ctypes.byref(count)
    through_c = in_turn(
        bound(host, "tracker_update", handle, image_of(frame), np.nan, *results) for frame in frames
    )
    (track,) = [tracker.update(frame) for frame in frames][-1]
    assert np.array_equal(table.landmarks_of(tracks[0].face), track.landmarks)
    box = dlib.rectangle(*map(int, (*points.min(0), *points.max(0))))
    python = in_turn(partial(tracker.update, frame) for frame in frames)
    peer = in_turn(partial(dlib_predictor, frame, box) for frame in frames)
    compare("tracking one face in 640×480", through_c, python, peer)


@pytest.mark.parametrize(("size", "shape"), [(80, (240, 320)), (800, (2160, 3840))])
def test_relighter(cost, host, astronaut, size, shape):
    """All three enhance, with the plug-in's default lamp."""
    still = cv2.cvtColor(scene(astronaut // 2, size, shape)[0], cv2.COLOR_RGB2RGBA)
    frames = [np.roll(still, abs(n - 4), axis=1) for n in range(9)]
    light, out = ldisr.Light.from_direction(30, 15, 0.4, soft=True), np.empty_like(still)
    relighter, handle = (
        ldisr.Relighter(light, enhance=True),
        host.new("relighter_new", host.model, None),
    )
    look, times = table.Look(ctypes.pointer(host.light(light)), None, 1, 0, True), itertools.count()
    with instance(files("ldisr").joinpath("_core/frei0r-1/ldisr.so").parent, *shape[::-1]) as (
        library,
        own,
    ):
        calls = {
            "Relighter.update": lambda frame: relighter.update(frame, out=out),
            "C, relighter_update": lambda frame: host.relighter_update(
                handle, image_of(frame), np.nan, look, image_of(out), None
            ),
            "frei0r": lambda frame: library.f0r_update(
                own, ctypes.c_double(next(times) / 30), frame.ctypes, out.ctypes
            ),
        }
        for name, call in calls.items():
            cost(
                f"{name}, enhancing {shape[1]}×{shape[0]} RGBA",
                lambda call=call: list(map(call, frames)),
                lambda: [np.copyto(out, frame) for frame in frames],
                "a copy",
                len(frames),
            )
            assert cv2.absdiff(out, frames[-1]).max() > 20
