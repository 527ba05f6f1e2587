"""The four kernels against their peers: the headline jobs, then other sizes, types and layouts."""

import itertools

import cv2
import numpy as np
import pytest
from scipy.spatial import Delaunay

import ldisr
from benchmarks import peers
from ldisr import _core, kernels
from tests.kernels.arrays import LAYOUTS, as_type

#: The headline ratios are promised for the fastest build.
HEADLINE = _core.INSTRUCTION_SET != "baseline"


def target(ratio):
    return ratio if HEADLINE else 1


def describe(side, channels, dtype, layout):
    colour = {1: "grey", 3: "RGB", 4: "RGBA"}[channels]
    return f"{side} {colour} {dtype}" + ("" if layout == "packed" else f", {layout}")


def picture(astronaut, width, height, channels, dtype, layout="packed"):
    rgb = cv2.resize(cv2.GaussianBlur(astronaut, (0, 0), 3), (width, height))
    pixels = {1: rgb[..., 1], 3: rgb, 4: np.dstack([rgb, rgb[..., 0]])}[channels]
    return LAYOUTS[layout](as_type(pixels, dtype))


def difference(a, b):
    """In grey levels."""
    return np.abs(a - b.astype(float)) * 255 / as_type(np.uint8(255), a.dtype)


@pytest.fixture(scope="module")
def face(astronaut):
    """68 points that span 0 to 1."""
    points = ldisr.find_faces(astronaut)[0].landmarks.astype(float)
    return (points - points.min(axis=0)) / np.ptp(points, axis=0)


WARPS = [(side, 1, "uint8", "packed", 0, 6) for side in (64, 128, 1024)]
WARPS += [(side, 3, "uint8", "packed", 0, 6) for side in (256, 1024, 4096)]
WARPS += [(256, 4, "uint8", "packed", 0, 6)]
WARPS += [(side, 3, "uint8", "packed", 30, 6) for side in (300, 1800)]
WARPS += [(256, c, dtype, "packed", 0, 1) for dtype in ("uint16", "float32") for c in (1, 3, 4)]
WARPS += [(256, 3, "uint8", layout, 0, 1) for layout in ("reversed channels", "planar", "mirrored")]


@pytest.mark.parametrize("direction", ["to_reference", "from_reference"])
@pytest.mark.parametrize(("side", "channels", "dtype", "layout", "roll", "ratio"), WARPS)
def test_warp(race, astronaut, face, direction, side, channels, dtype, layout, roll, ratio):
    reference = face * (side - 1)
    mesh = reference, Delaunay(reference).simplices, (side, side)
    ours, peer = kernels.PiecewiseAffine(*mesh), peers.Warp(*mesh)
    image = picture(astronaut, side, side, channels, dtype, layout)
    noise = np.random.default_rng(0).normal(0, 0.002, (256, *face.shape))
    turn = cv2.getRotationMatrix2D((0.5, 0.5), roll, 0.7 if roll else 0.94)
    shapes = list((face @ turn[:, :2].T + turn[:, 2] + noise) * side)
    points = itertools.cycle(shapes)

    def call(warp):
        method, out = getattr(warp, direction), np.zeros(image.shape, dtype)
        return method(image, shapes[0], out).copy(), lambda: method(image, next(points), out)

    (ours_result, run_ours), (peer_result, run_peer) = call(ours), call(peer)
    # They differ along the mesh's rim, where OpenCV's triangles are larger.
    assert np.mean(difference(ours_result, peer_result) > 2) < 6 / side
    job = f"Warp {direction.replace('_', ' ')}, {describe(f'{side}²', channels, dtype, layout)}"
    race(job + (f", rolled {roll}°" if roll else ""), run_ours, run_peer, target(ratio))


RATIOS = [(1920, 1080, 3, "uint8", "packed", 5), (64, 64, 3, "uint8", "packed", 1)]
RATIOS += [(64, 64, 1, "uint8", "packed", 1), (6000, 4000, 3, "uint8", "packed", 1)]
RATIOS += [(1920, 1080, c, "uint8", "packed", 1) for c in (1, 4)]
RATIOS += [(1920, 1080, c, dtype, "packed", 1) for dtype in ("uint16", "float32") for c in (1, 3)]
RATIOS += [(1920, 1080, 3, "uint8", layout, 1) for layout in LAYOUTS if layout != "packed"]


@pytest.mark.parametrize(("width", "height", "channels", "dtype", "layout", "ratio"), RATIOS)
def test_ratio(race, astronaut, width, height, channels, dtype, layout, ratio):
    image = picture(astronaut, width, height, channels, dtype, layout)
    gains = np.random.default_rng(0).random((height, width), np.float32) * 2
    out = np.empty(image.shape, dtype)
    errors = difference(kernels.apply_ratio(image, gains), peers.apply_ratio(image, gains))
    # OpenCV rounds the product twice, which now and then makes a tie.
    assert errors.max() <= 1
    assert errors.mean() < 1e-3
    race(
        f"Ratio multiply, {describe(f'{width}×{height}', channels, dtype, layout)}",
        lambda: kernels.apply_ratio(image, gains, out),
        lambda: peers.apply_ratio(image, gains, out),
        target(ratio),
    )


@pytest.mark.parametrize(("width", "height"), [(640, 480), (1920, 1080), (6000, 4000)])
def test_ratio_against_a_copy(race, astronaut, width, height):
    """The copy moves 6 bytes a pixel, and the multiply 10."""
    image = picture(astronaut, width, height, 3, "uint8")
    gains = np.random.default_rng(0).random((height, width), np.float32) * 2
    out = np.empty_like(image)
    race(
        f"Ratio multiply, {width}×{height} RGB uint8, against a memcpy",
        lambda: kernels.apply_ratio(image, gains, out),
        lambda: np.copyto(out, image),
        0.5 if HEADLINE else 0.1,
    )


SOLVES = [("plain", 1000, "uint8", 3), ("non_negative", 1000, "uint8", 3)]
SOLVES += [("weighted", 1000, "uint8", 5), ("weighted", 1000, "float32", 1)]
SOLVES += [("plain", 10_000, "uint8", 1)]
SOLVES += [(kind, 1, "uint8", 1) for kind in ("plain", "non_negative", "weighted")]
SOLVES += [("plain", 1, dtype, 1) for dtype in ("uint16", "float32", "float64")]
SOLVES += [("plain", 1000, dtype, 2) for dtype in ("uint16", "float32", "float64")]
SOLVES = [(*job, 10_000, 9) for job in SOLVES]
SOLVES += [("plain", 10_000, dtype, 1, 64, 9) for dtype in ("uint8", "float32")]
SOLVES += [("plain", 1000, "float32", 1, 10_000, 30), ("plain", 1, "float32", 1, 2_000_000, 9)]


@pytest.mark.parametrize(("kind", "count", "dtype", "ratio", "pixels", "unknowns"), SOLVES)
def test_solve(race, kind, count, dtype, ratio, pixels, unknowns):
    rng = np.random.default_rng(0)
    normals = rng.normal((0, 0, 1), 0.6, (pixels, 3))
    basis = np.maximum(normals @ rng.normal((0, 0, 1), 1, (unknowns, 3)).T, 0) / 5
    images = rng.normal(30, 40, (count, unknowns)).astype(np.float32) @ basis.T.astype(np.float32)
    images = images.clip(0, 255).astype(dtype)
    weights = rng.random(images.shape, np.float32) if kind == "weighted" else None
    bounds = (0, np.inf) if kind == "non_negative" else None
    ours, peer = kernels.NormalEquations(basis), getattr(peers.LeastSquares(basis), kind)
    arguments = (images,) if weights is None else (images, weights)
    assert np.allclose(ours.solve(images, weights, bounds), peer(*arguments), atol=0.02)
    race(
        f"Solve {count:,} × {pixels:,} {dtype} pixels × {unknowns}, {kind.replace('_', '-')}",
        lambda: ours.solve(images, weights, bounds),
        lambda: peer(*arguments),
        target(ratio),
    )


@pytest.mark.parametrize(("half", "ratio"), [(30, 8), (1, 1), (5000, 1)])
def test_kalman(race, half, ratio):
    order = np.repeat([0, 1], half)
    rows = list(np.random.default_rng(0).normal(size=(64, 2 * half)))
    ours, peer = kernels.KalmanBank(order, 0.01, 0.5), peers.Kalman(order, 0.01, 0.5, rows[0])
    ours.update(rows[0])
    assert np.allclose([ours.update(row) for row in rows], [peer.update(row) for row in rows])
    measurements = itertools.cycle(rows)
    race(
        f"Kalman step, {half:,} + {half:,} parameters",
        lambda: ours.update(next(measurements)),
        lambda: peer.update(next(measurements)),
        target(ratio),
    )
