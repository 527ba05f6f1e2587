"""The same light gives the same result, however it is stored."""

import pickle

import numpy as np
import pytest
from PIL import Image

import ldisr
from ldisr import _core
from ldisr.kernels import apply_ratio
from tests.lighting.encodings import SPACES, encoded, linear, shown, stored, to_rgb, to_yuv
from tests.lighting.faces import ratio_image, relight
from tests.portraits.scenes import exposed, face_colour

pytestmark = pytest.mark.usefixtures("instruction_set")
LIGHT = ldisr.Light.from_direction(-50, 20)
CURVES = ["srgb", "pq", "hlg"]


def assert_alike(relit, expected, photo, share):
    """They differ by a small share of what relighting changes."""
    assert np.abs(relit - expected).mean() < share * np.abs(expected - photo.astype(float)).mean()


@pytest.mark.parametrize("gamma", [*CURVES, 1.0, 2.2])
def test_curves_follow_their_standards(gamma):
    values = np.linspace(0, 1, 4097, dtype=np.float32)
    light = _core.lighting.transfer(values.copy(), gamma, True)
    np.testing.assert_allclose(light, linear(values, gamma), rtol=2e-4, atol=1e-8)
    back = _core.lighting.transfer(light.copy(), gamma, False)
    np.testing.assert_allclose(back, stored(light, gamma), atol=2e-5)
    odd = _core.lighting.transfer(np.float32([np.nan, -1, -np.inf, np.inf]), gamma, True)
    assert np.isfinite(odd).all() and not odd[:3].any()


@pytest.mark.parametrize("gamma", CURVES)
def test_a_curve_changes_nothing_but_the_encoding(portrait, gamma):
    photo, points = portrait
    image = encoded(photo, gamma)
    light, expected = ldisr.estimate_light(image, gamma=gamma), ldisr.estimate_light(photo)
    assert (light.azimuth, light.elevation) == pytest.approx(
        (expected.azimuth, expected.elevation), abs=3
    )
    relit = relight(image, LIGHT, gamma=gamma)
    assert_alike(shown(relit, gamma), relight(photo, LIGHT), photo, 0.1)
    assert np.array_equal(relit[:, :20], image[:, :20])
    assert np.array_equal(relight(image, LIGHT, points, strength=0, gamma=gamma), image)
    (track,) = ldisr.Tracker(gamma=gamma).update(image)
    assert np.abs(track.landmarks - points).mean() < 0.5


@pytest.mark.parametrize("fast", [False, True])
@pytest.mark.parametrize(("white", "error"), [(255, 0.6 / 255), (65535, 4e-4)])
def test_srgb_is_dimmed_as_its_standard_says(portrait, instruction_set, white, error, fast):
    photo, points = portrait
    image = photo * np.array(white // 255, np.min_scalar_type(white))
    x, y = points[29].astype(int)
    ramp = image[y, x - 16 : x + 16]
    ramp[:] = np.rint(white * np.geomspace(0.003, 0.9, ramp.size)).reshape(ramp.shape)
    options = {"source": LIGHT, "exposure": -1, "fast": fast}
    # The average head's gain varies a little, so a power's tells what it is.
    gains = np.atleast_3d(ratio_image(image / np.float32(white), LIGHT, points, **options))
    expected = stored(linear(ramp / white, "srgb") * gains[y, x - 16 : x + 16] ** 2.2, "srgb")
    dimmed = relight(image, LIGHT, points, gamma="srgb", **options)[y, x - 16 : x + 16]
    assert gains[y, x, 0] == pytest.approx(0.5 ** (1 / 2.2), abs=0.02)
    np.testing.assert_allclose(dimmed / white, expected, atol=error)


def test_a_faint_change_of_srgb_is_faint_at_every_level(portrait):
    photo, points = portrait
    image, (x, y) = photo / np.float32(255), points[29].astype(int)
    ramp = image[y, x - 16 : x + 16]
    ramp[:] = np.geomspace(1e-5, 0.9, ramp.size).reshape(ramp.shape)
    lit = relight(image, LIGHT, points, source=LIGHT, exposure=0.01, gamma="srgb")
    gains = lit[y, x - 16 : x + 16] / ramp
    assert gains.min() > 1 and gains.max() < 2**0.012


@pytest.mark.parametrize(("gamma", "brightness"), [("pq", 4), ("hlg", 2)])
def test_a_face_above_diffuse_white_is_relit_in_full(portrait, gamma, brightness):
    photo, _ = portrait
    relit = relight(encoded(photo, gamma, brightness), LIGHT, gamma=gamma)
    assert_alike(shown(relit, gamma, brightness), relight(photo, LIGHT), photo, 0.2)


@pytest.mark.parametrize("gamma", CURVES)
def test_the_ratio_of_a_grey_image_still_gives_the_relit_one(portrait, gamma):
    photo, points = portrait
    grey = np.rint(encoded(photo, gamma)[..., 1] * 65535).astype(np.uint16)
    ratio = ratio_image(grey, LIGHT, points, gamma=gamma)
    relit = relight(grey, LIGHT, points, gamma=gamma)
    assert np.abs(apply_ratio(grey, ratio) - relit.astype(int)).max() <= 1


@pytest.mark.parametrize(
    ("gamma", "bits", "matrix", "full_range", "steps"),
    [
        (2.2, 8, "bt709", False, (1, 2)),
        (2.2, 8, "ycgco", True, (1, 1)),
        (2.2, 10, "bt709", False, (2, 2)),
        (2.2, 12, "bt2020", True, (1, 2)),
        (2.2, 16, "bt601", False, (1, 1)),
        ("srgb", 8, "bt709", True, (2, 2)),
        ("pq", 10, "bt2020", False, (2, 2)),
        ("pq", 12, "bt2020", True, (1, 1)),
        ("hlg", 10, "bt2020", False, (1, 2)),
    ],
)
def test_yuv_is_relit_as_its_colours_are(portrait, gamma, bits, matrix, full_range, steps):
    photo, points = portrait
    frame = to_yuv(encoded(photo, gamma), bits, matrix, full_range, steps)
    rgb = to_rgb(frame).astype(np.float32)
    relit = relight(frame, LIGHT, points, gamma=gamma)
    assert vars(relit) == vars(frame) and relit.y.dtype == frame.y.dtype
    assert_alike(to_rgb(relit), relight(rgb, LIGHT, points, gamma=gamma), rgb, 0.04)
    (face,) = ldisr.find_faces(frame)
    assert np.abs(face.landmarks - points).mean() < 1


def test_a_frame_that_names_its_curve_needs_no_gamma(portrait):
    bare = to_yuv(encoded(portrait[0], "pq"), 10, "bt2020")
    tagged = pickle.loads(pickle.dumps(bare._replace(gamma="pq")))
    assert np.array_equal(relight(tagged, LIGHT).y, relight(bare, LIGHT, gamma="pq").y)
    assert np.array_equal(relight(tagged, LIGHT, gamma=1).y, relight(bare, LIGHT, gamma=1).y)


def test_deep_yuv_saturates_at_its_own_depth():
    planes = np.full((3, 4, 70), 900, np.uint16)
    result = apply_ratio(ldisr.YuvFrame(*planes, bits=10), np.full((4, 70), 3, np.float32))
    assert (np.array(result[:3]) == 1023).all()


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [(np.uint16, {}, "bits=8"), (np.uint8, {"bits": 10}, "bits=10"),
     (np.uint8, {"matrix": "709"}, "matrix='709'")],
)  # fmt: skip
def test_a_wrong_description_is_refused(kind, options, message):
    with pytest.raises(ldisr.InputError, match=message):
        ldisr.find_faces(ldisr.YuvFrame(*np.zeros((3, 4, 4), kind), **options))


@pytest.mark.parametrize("gamma", CURVES)
@pytest.mark.parametrize("color", [(0.1, 0.3, 1), 2700])
def test_a_coloured_light_on_the_average_head_has_one_hue_under_every_curve(portrait, gamma, color):
    (photo, points), light = portrait, ldisr.Light.from_direction(-50, 20, color=color)
    lit = shown(relight(encoded(photo, gamma), light, points, gamma=gamma), gamma)
    assert_alike(lit, relight(photo, light, points), photo, 0.1)


@pytest.mark.parametrize("space", SPACES)
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
@pytest.mark.parametrize("call", [ldisr.enhance, ldisr.normalize])
def test_a_wide_colour_space_gives_the_colours_of_srgb(portrait, space, dtype, call):
    photo, points = exposed(portrait[0], (0.6, 0.4, 0.2)), portrait[1]
    white, wanted = 255 if dtype == "uint8" else 1, call(photo, points)
    wide = (encoded(photo, space) * white + 0.5 * (white > 1)).astype(dtype)

    def error(gamma):
        result = shown(call(wide, points, gamma=gamma) / white, space)
        return np.linalg.norm(face_colour(result / 255, points) - face_colour(wanted, points))

    assert error(space) < min(1, 0.5 * error(SPACES[space][0]))
    np.testing.assert_array_equal(call(wide, points, strength=0, gamma=space), wide)


def test_an_unknown_curve_is_refused(portrait):
    with pytest.raises(ldisr.InputError, match="'srgb', 'pq', 'hlg'"):
        relight(portrait[0], LIGHT, gamma="log")


@pytest.mark.parametrize("bits", [8, 10, 12])
def test_fewer_bits_in_a_uint16_are_read_at_their_own_depth(portrait, bits):
    photo, top = portrait[0], (1 << bits) - 1
    alpha = np.full(photo.shape[:2], 65535)
    for image in (photo * (top / 255), np.dstack([photo * (top / 255), alpha])):
        relit = relight(np.rint(image).astype(np.uint16), LIGHT)[..., :3]
        assert relit.max() <= top
        assert_alike(relit * (255 / top), relight(photo, LIGHT), photo, 0.04)


@pytest.mark.parametrize(
    "mode", ["P", "PA", "CMYK", "YCbCr", "HSV", "LAB", "LA", "RGBX", "RGBa", "I", "I;16", "F"]
)
def test_pillow_images_of_any_mode_show_their_face(portrait, mode):
    photo, points = portrait
    steps = {"PA": ["P"], "RGBa": ["RGBA"], "I;16": ["L"]}.get(mode, [])
    image = Image.fromarray(photo)
    for step in (*steps, mode):
        image = image.convert(step)
    assert np.abs(ldisr.find_faces(image)[0].landmarks - points).mean() < 1
    assert np.shape(relight(image, LIGHT))[:2] == photo.shape[:2]


def test_floats_about_zero_are_refused_with_their_range(portrait):
    photo = np.float32(portrait[0] / 255)
    for image in (2 * photo - 1, (photo - 0.45) / 0.225):
        with pytest.raises(ldisr.InputError, match=r"from -\d\.\d\d to .*-1 to 1"):
            ldisr.find_faces(image)
    noise = np.random.default_rng(0).normal(0, 0.03, photo.shape).astype(np.float32)
    assert ldisr.find_faces(photo + noise)


@pytest.mark.parametrize("seed", range(24))
def test_any_window_of_any_yuv_is_relit_as_its_copy_and_nothing_around_it(portrait, seed):
    rng, (photo, points) = np.random.default_rng(seed), portrait
    gamma, bits = (2.2, *CURVES)[seed % 4], (8, 10, 16)[seed % 3]
    down, across = steps = rng.integers(1, 3, 2)
    whole = to_yuv(encoded(photo, gamma), bits, "bt709", bool(rng.integers(2)), steps)
    top, left = 2 * rng.integers(35, 50, 2)
    bottom, right = np.add((top, left), rng.integers(60, 140, 2))
    shared = np.s_[top // down : -(-bottom // down), left // across : -(-right // across)]
    windows = (np.s_[top:bottom, left:right], shared, shared)
    chroma = np.dstack(whole[1:3])
    planes = (whole.y.copy(), chroma[..., 0], chroma[..., 1])
    y, u, v = (plane[window] for plane, window in zip(planes, windows, strict=True))
    frame, moved = whole._replace(y=y, u=u, v=v, gamma=gamma), points - (left, top)
    expected = relight(frame, LIGHT, moved, exposure=1)
    relight(frame, LIGHT, moved, exposure=1, out=frame)
    for plane, window, new, old in zip(planes, windows, expected, whole, strict=False):
        assert np.abs(plane[window] - new.astype(int)).max() <= 1 << bits - 8
        assert plane.max() < 1 << bits
        plane[window] = old[window]
        assert np.array_equal(plane, old)
