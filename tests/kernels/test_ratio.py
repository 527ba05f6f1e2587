import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ldisr import _core
from ldisr.errors import Error
from ldisr.frames import Frame, YuvFrame, checked_frame
from ldisr.kernels import apply_ratio
from tests.kernels import oracles
from tests.kernels.arrays import LAYOUTS, TYPES, as_type, noise

pytestmark = pytest.mark.usefixtures("instruction_set")

layouts = st.sampled_from(list(LAYOUTS))
widths = st.sampled_from([1, 2, 31, 32, 33, 64, 65, 257, 600, 1031])


def wild_gains(rng, shape):
    gains = rng.random(shape, np.float32) * 2
    odd = rng.choice(np.float32([np.nan, np.inf, -np.inf, -1, 0, 1, 1e30]), shape)
    return np.where(rng.random(shape) < 0.1, odd, gains)


def assert_rounded(result, exact):
    rounding = 0.5 if result.dtype.kind == "u" else 0
    assert np.allclose(result, exact, rtol=2e-7, atol=rounding * 1.0001)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(
    ("channels", "gains"), [((), ()), *(((c,), g) for c in (3, 4) for g in ((), (3,)))]
)
@given(st.integers(1, 3), widths, layouts, layouts, layouts)
def test_agrees_with_the_oracle(
    dtype, channels, gains, height, width, layout, out_layout, ratio_layout
):
    rng = np.random.default_rng(width)
    image = LAYOUTS[layout](noise(rng, (height, width, *channels), dtype))
    ratio = LAYOUTS[ratio_layout](wild_gains(rng, (height, width, *gains)))
    exact = oracles.apply_ratio(image, ratio)
    assert_rounded(apply_ratio(image, ratio), exact)
    out = LAYOUTS[out_layout](np.zeros_like(image))
    assert apply_ratio(image, ratio, out) is out
    assert_rounded(out, exact)
    assert_rounded(apply_ratio(image, ratio, image), exact)


@pytest.mark.parametrize("largest", [2, 128, 300])
def test_every_byte_under_ordinary_gains(largest):
    image = np.tile(np.arange(256, dtype=np.uint8)[:, None, None], (1, 257, 3))
    ratio = np.tile(np.linspace(0, largest, 257, dtype=np.float32), (256, 1))
    assert np.array_equal(apply_ratio(image, ratio), np.rint(oracles.apply_ratio(image, ratio)))


@pytest.mark.parametrize(("dtype", "channels"), [("uint8", 3), ("uint8", 4), ("float32", 1)])
def test_a_result_too_large_for_the_cache_may_start_anywhere(dtype, channels):
    rng = np.random.default_rng(0)
    row, gains = noise(rng, (1, 1031, channels), dtype), wild_gains(rng, (1, 1031))
    height = (16 << 20) // row.nbytes + 1
    image, ratio = row.repeat(height, axis=0), gains.repeat(height, axis=0)
    for start in 1, 4:
        memory = np.zeros(image.size + 99, dtype)
        out = memory[start : start + image.size].reshape(image.shape)
        assert (apply_ratio(image, ratio, out) == apply_ratio(row, gains)).all()
        assert not memory[:start].any()
        assert not memory[start + image.size :].any()


def test_ties_round_to_even_and_alpha_stays():
    image = np.array([[[1, 3, 5, 7], [200, 0, 255, 9]]], np.uint8)
    assert apply_ratio(image, [[0.5, 2]]).tolist() == [[[0, 2, 2, 7], [255, 0, 255, 9]]]


def test_a_window_leaves_its_surroundings_alone():
    canvas = np.full((5, 50, 4), 10, np.uint8)
    window = canvas[1:4, 3:40, :3]
    apply_ratio(window, np.full((3, 37), 2, np.float32), window)
    assert (window == 20).all()
    assert (canvas == 20).sum() == window.size


def test_input_and_output_may_overlap():
    rng = np.random.default_rng(0)
    canvas, ratio = noise(rng, (9, 70), "float32"), noise(rng, (8, 69), "float32")
    for image, gains, out in [
        (canvas[:-1, :-1], ratio, canvas[1:, 1:]),
        (canvas[:-1, :-1], ratio, canvas[:-1, :-1][::-1]),
        (ratio, canvas[:-1, :-1], canvas[1:, 1:]),
    ]:
        expected = image * gains
        assert np.array_equal(apply_ratio(image, gains, out), expected)


def test_any_two_crops_of_one_canvas():
    rng = np.random.default_rng(0)
    ratio = noise(rng, (4, 5), "float32")
    for _ in range(300):
        canvas = noise(rng, (10, 14), "float32")
        image, out = (
            canvas[:: rng.choice([1, -1, 2]), :: rng.choice([1, -1])][y : y + 4, x : x + 5]
            for y, x in rng.integers((2, 10), size=(2, 2))
        )
        expected = image * ratio
        assert np.array_equal(apply_ratio(image, ratio, out), expected)


def yuv_oracle(frame, ratio):
    height, width = ratio.shape
    gains = np.pad(
        oracles.usable_gains(ratio).clip(0, 65536), [(0, height % 2), (0, width % 2)], "edge"
    )
    means = gains.reshape(len(frame.u), 2, -1, 2).mean(axis=(1, 3))
    luma = oracles.apply_ratio(frame.y, ratio, 0 if frame.full_range else 16)
    return luma, *(oracles.apply_ratio(plane, means, 128) for plane in frame[1:3])


def random_yuv(rng, height, width, layout, full_range):
    half = (height + 1) // 2, (width + 1) // 2
    planes = (LAYOUTS[layout](noise(rng, s, "uint8")) for s in ((height, width), half, half))
    return YuvFrame(*planes, full_range)


@given(st.integers(1, 5), widths, layouts, st.booleans())
def test_yuv_planes(height, width, layout, full_range):
    rng = np.random.default_rng(width)
    frame = random_yuv(rng, height, width, layout, full_range)
    ratio = LAYOUTS[layout](wild_gains(rng, (height, width)))
    expected = yuv_oracle(frame, ratio)
    for result in apply_ratio(frame, ratio), apply_ratio(frame, ratio, frame):
        assert result.full_range == full_range
        for plane, exact in zip(result[:3], expected, strict=True):
            assert_rounded(plane, exact)


@given(st.integers(1, 5), widths, layouts)
def test_yuv_by_a_gain_for_each_colour(height, width, layout):
    """Against JPEG's matrix, with a chroma sample for each pixel."""
    rng = np.random.default_rng(width)
    matrix = np.array([[1, 0, 1.402], [1, -0.344136, -0.714136], [1, 1.772, 0]])
    planes = rng.integers(0, 256, (3, height, width), np.uint8)
    ratio = rng.uniform(0, 2, (height, width, 3)).astype(np.float32)
    before = planes.transpose(1, 2, 0).astype(float)
    change = ((before - (0, 128, 128)) @ matrix.T).clip(0) * (ratio - 1)
    expected = (before + change @ np.linalg.inv(matrix).T).clip(0, 255)
    frame, ratio = YuvFrame(*map(LAYOUTS[layout], planes), True), LAYOUTS[layout](ratio)
    for result in apply_ratio(frame, ratio), apply_ratio(frame, ratio, frame):
        assert abs(np.dstack(result[:3]) - expected).max() < 0.51


@pytest.mark.parametrize("order", ["nv12", "i420"])
def test_yuv_in_one_array_even_onto_itself_a_row_down(order):
    rng = np.random.default_rng(0)
    canvas, ratio = noise(rng, (10, 1100), "uint8"), wild_gains(rng, (6, 1100))
    y, _, u, v, *_ = checked_frame(canvas[:-1], order)
    expected = yuv_oracle(YuvFrame(y, u, v), ratio)
    for out in None, canvas[1:]:
        y, _, u, v, *_ = checked_frame(
            apply_ratio(canvas[:-1], ratio, out, channel_order=order), order
        )
        for plane, exact in zip((y, u, v), expected, strict=True):
            assert_rounded(plane, exact)


@given(st.sampled_from(TYPES), st.sampled_from([1, 3, 4]), widths, layouts)
def test_brightest_channel(dtype, channels, width, layout):
    pixels = noise(np.random.default_rng(0), (2, width, channels), "uint8")
    peaks = np.empty(width, np.float32)
    _core.kernels.brightest_row(Frame(LAYOUTS[layout](as_type(pixels, dtype))), 1, peaks)
    assert np.allclose(peaks, pixels[1, :, :3].max(axis=1) / 255, atol=1e-4)


def test_brightest_channel_of_yuv():
    # BT.601's three-quarter red, green and blue, and a grey of the same level.
    y, u, v = np.uint8([[[65, 112, 35, 180]], [[100, 72, 212, 128]], [[212, 58, 114, 128]]])
    frame = checked_frame(YuvFrame(y.repeat(2, axis=1), u, v))
    peaks = np.empty(8, np.float32)
    _core.kernels.brightest_row(frame, 0, peaks)
    assert np.allclose(peaks, 0.75, atol=0.01)


GREY, GAINS = np.zeros((6, 4), np.uint8), np.ones((6, 4), np.float32)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((GREY, GAINS.T), {}, r"ratio has shape \(4, 6\); expected \(6, 4\)"),
        ((GREY, np.dstack([GAINS] * 3)), {}, "ratio has shape"),
        ((GREY, GAINS * 1j), {}, "real numbers"),
        ((GREY, GAINS, GAINS), {}, "out is float32"),
        ((GREY, GAINS, np.broadcast_to(GREY, (6, 4))), {}, "read-only"),
        ((GREY, GAINS), {"channel_order": "yuv"}, "channel_order"),
        ((GREY, GAINS), {"channel_order": "nv12"}, r"expected \(4, 4\)"),
        ((YuvFrame(GREY, GREY[:3, :2], GREY[:3, :2]), GAINS, GREY), {}, "expected a YuvFrame"),
    ],
)
def test_bad_input_is_named(arguments, options, message):
    with pytest.raises(Error, match=message):
        apply_ratio(*arguments, **options)
