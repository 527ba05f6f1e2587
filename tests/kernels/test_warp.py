import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial import Delaunay

import ldisr
from ldisr.kernels import PiecewiseAffine
from tests.kernels import oracles
from tests.kernels.arrays import LAYOUTS, TYPES, noise

pytestmark = pytest.mark.usefixtures("instruction_set")

#: Rounding, and what float32 coordinates and 14-bit weights add on pure noise.
TOLERANCE = {"uint8": 0.55, "uint16": 6, "float32": 1e-4}
SQUARE = np.array([(0, 0), (1, 0), (0, 1), (1, 1)], np.float32)
HALVES = [(0, 1, 2), (1, 2, 3)]


def random_warp(rng, shape, count=12):
    points = (rng.uniform(-0.05, 1.05, (count, 2)) * shape[::-1]).astype(np.float32)
    return PiecewiseAffine(points, Delaunay(points).simplices, shape)


def check_both_ways(rng, warp, points, size, channels, dtype, layout, out_layout):
    points = points.astype(np.float32)
    tail = () if channels is None else (channels,)
    image, texture = (LAYOUTS[layout](noise(rng, s + tail, dtype)) for s in (size, warp.shape))

    out = LAYOUTS[out_layout](noise(rng, texture.shape, dtype))
    assert warp.to_reference(image, points, out) is out
    mapped, inside, unsure = oracles.map_pixels(
        warp.reference_points, points, warp.triangles, warp.shape
    )
    assert np.array_equal(warp.mask[~unsure], inside[~unsure])
    error = np.abs(out - oracles.bilinear(image, mapped))
    assert error[inside & ~unsure].max(initial=0) <= TOLERANCE[dtype]
    assert not out[~warp.mask].any()

    before = noise(rng, image.shape, dtype)
    out = warp.from_reference(texture, points, LAYOUTS[out_layout](before))
    mapped, inside, unsure = oracles.map_pixels(points, warp.reference_points, warp.triangles, size)
    error = np.abs(out - oracles.bilinear(texture, mapped))
    assert error[inside & ~unsure].max(initial=0) <= TOLERANCE[dtype]
    assert np.array_equal(out[~inside & ~unsure], before[~inside & ~unsure])


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("channels", [None, 1, 3, 4])
def test_every_layout_agrees_with_the_oracle(dtype, channels):
    rng = np.random.default_rng(0)
    warp = random_warp(rng, (23, 300))
    for layout in LAYOUTS:
        # Folded, and partly outside the image.
        points = warp.reference_points * (1.1, 1.5) + rng.normal(0, 4, (12, 2))
        check_both_ways(rng, warp, points, (31, 290), channels, dtype, layout, "packed")
        check_both_ways(rng, warp, points, (31, 290), channels, dtype, layout, layout)


@pytest.mark.parametrize("corner", [(-20, -20), (0, 0), (301.5, 207.3), (850, 660), (950, 300)])
@pytest.mark.parametrize("channels", [1, 3])
def test_a_small_mesh_anywhere_in_a_large_image(corner, channels):
    rng = np.random.default_rng(0)
    warp, image = random_warp(rng, (50, 60)), noise(rng, (700, 900, channels), "uint8")
    points = (warp.reference_points * 1.2 + corner).astype(np.float32)
    mapped, inside, unsure = oracles.map_pixels(
        warp.reference_points, points, warp.triangles, warp.shape
    )
    for pixels in image, image[::-1]:
        error = np.abs(warp.to_reference(pixels, points) - oracles.bilinear(pixels, mapped))
        assert error[inside & ~unsure].max() <= TOLERANCE["uint8"]


sides = st.sampled_from([1, 2, 3, 8, 9, 17, 33])
layouts = st.sampled_from(list(LAYOUTS))
channel_counts = st.sampled_from([None, 3, 4])


@given(st.integers(0, 999), *[sides] * 4, channel_counts, st.sampled_from(TYPES), layouts, layouts)
def test_small_images(seed, a, b, c, d, channels, dtype, layout, out_layout):
    rng = np.random.default_rng(seed)
    points = rng.uniform(-0.5, 1.5, (12, 2)) * (d, c)
    check_both_ways(
        rng, random_warp(rng, (a, b)), points, (c, d), channels, dtype, layout, out_layout
    )


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("shape", [(40, 50), (40, 50, 3), (40, 50, 4)])
def test_the_identity_reproduces_every_pixel_to_the_corners(dtype, shape):
    image, corners = noise(np.random.default_rng(0), shape, dtype), SQUARE * (49, 39)
    warp = PiecewiseAffine(corners, HALVES, (40, 50))
    assert warp.mask.all()
    assert np.allclose(warp.to_reference(image, corners), image, rtol=0, atol=1e-6)
    assert np.allclose(warp.from_reference(image, corners, 0 * image), image, rtol=0, atol=1e-6)


@given(st.integers(0, 999), st.sampled_from([1, 2, 3, 1000]))
def test_no_cracks_even_with_edges_through_pixel_centres(seed, grid):
    rng = np.random.default_rng(seed)
    points = np.r_[SQUARE * 60, rng.integers(0, 60 * grid, (40, 2)) / grid]
    warp = PiecewiseAffine(points, Delaunay(points).simplices, (61, 61))
    assert warp.mask.all()
    out = warp.from_reference(np.ones((61, 61), np.uint8), points * 3, np.zeros((181, 181), "u1"))
    assert out.all()


wild = st.floats() | st.floats(width=32) | st.floats(-20, 40)


@given(arrays(float, (12, 2), elements=wild), channel_counts, st.sampled_from(TYPES), layouts)
def test_any_coordinates_give_only_the_images_values(points, channels, dtype, layout):
    warp = random_warp(np.random.default_rng(0), (19, 21))
    image = LAYOUTS[layout](np.ones((19, 21, channels or 1), dtype))
    assert np.isin(warp.to_reference(image, points), (0, 1)).all()
    canvas = np.zeros((23, 25, channels or 1), dtype)
    window = warp.from_reference(image, points, canvas[2:-2, 2:-2])
    assert np.isin(window, (0, 1)).all()
    assert canvas.sum() == window.sum()


@pytest.mark.parametrize("value", [np.nan, np.inf, -1e300])
def test_a_corner_that_is_not_finite_removes_only_its_triangles(value):
    warp, image = PiecewiseAffine(SQUARE * 9, HALVES, (10, 10)), np.ones((10, 10), np.uint8)
    points = SQUARE.astype(float) * 9
    points[3, 0] = value
    diagonal = np.indices((10, 10)).sum(axis=0)
    assert np.array_equal(warp.to_reference(image, points), diagonal < 9)
    assert np.array_equal(warp.from_reference(image, points, 0 * image), diagonal <= 9)


def test_a_sliver_samples_along_its_length():
    reference = np.array([(0, 0), (90, 90), (45, 45.00001)], np.float32)
    warp = PiecewiseAffine(reference, [(0, 1, 2)], (91, 91))
    ramp = np.tile(np.arange(100, dtype=np.float32), (100, 1))
    result = warp.to_reference(ramp, [(5, 0), (95, 90), (20, 70)])
    assert np.allclose(result.diagonal(), 5 + np.arange(91), atol=1e-3)


def test_input_and_output_may_overlap():
    rng = np.random.default_rng(0)
    warp, image = random_warp(rng, (40, 40)), noise(rng, (40, 40, 3), "uint8")
    points = warp.reference_points[:, ::-1]
    for method in (warp.to_reference, warp.from_reference):
        shared = image.copy()
        assert np.array_equal(method(shared, points, shared), method(image, points, image.copy()))


WARP, GREY = (SQUARE, HALVES, (4, 4)), np.zeros((4, 4), np.uint8)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: PiecewiseAffine(SQUARE, [(0, 1, 4)], (4, 4)), "expected 0 to 3"),
        (lambda: PiecewiseAffine(SQUARE, [(0, 1, -1)], (4, 4)), "expected 0 to 3"),
        (lambda: PiecewiseAffine(SQUARE, [(0, 1, 2.5)], (4, 4)), "integer indices"),
        (lambda: PiecewiseAffine(SQUARE, [0, 1, 2], (4, 4)), r"\(T, 3\)"),
        (lambda: PiecewiseAffine(SQUARE * np.nan, HALVES, (4, 4)), "finite"),
        (lambda: PiecewiseAffine(SQUARE.T, HALVES, (4, 4)), r"\(N, 2\)"),
        (lambda: PiecewiseAffine(SQUARE, HALVES, (0, 4)), "pixels a side"),
        (lambda: PiecewiseAffine(SQUARE, HALVES, (4, 4, 3)), "two integers"),
        (lambda: PiecewiseAffine(*WARP).to_reference(GREY, SQUARE[:3]), r"\(3, 2\)"),
        (lambda: PiecewiseAffine(*WARP).to_reference(GREY / 1, SQUARE), "float64"),
        (lambda: PiecewiseAffine(*WARP).to_reference(GREY, SQUARE, GREY[:3]), "out has shape"),
        (lambda: PiecewiseAffine(*WARP).from_reference(GREY[:3], SQUARE, GREY), "texture has"),
        (lambda: PiecewiseAffine(*WARP).from_reference(GREY, SQUARE, GREY / 1), "out is float64"),
        (lambda: PiecewiseAffine(*WARP).from_reference(GREY, SQUARE, None), "out is a NoneType"),
        (
            lambda: PiecewiseAffine(*WARP).from_reference(GREY, SQUARE, np.dstack([GREY] * 3)),
            "channels",
        ),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ldisr.errors.Error, match=message):
        call()
