"""`enhance`, from Python and the command line."""

import numpy as np
import pytest
from click.testing import CliRunner
from skimage.color import rgb2lab

import ldisr
from ldisr.cli import main
from tests.lighting.encodings import encoded, linear, shown, stored, to_yuv
from tests.lighting.faces import SIDE, cheeks, difference
from tests.portraits.scenes import exposed, face_colour, side_lit


@pytest.mark.parametrize(
    "gains",
    [(0.2, 0.2, 0.2), (1, 0.62, 0.3), (0.25, 0.32, 0.48), (0.3, 1, 0.3), (0.3, 1, 1), (1, 0.3, 1)],
    ids=["dark", "warm", "cold", "green", "cyan", "magenta"],
)
def test_exposure_and_white_balance_are_mended_in_the_whole_picture(astronaut, gains):
    photo = exposed(astronaut, gains)
    points, mended = ldisr.find_faces(photo)[0].landmarks, ldisr.enhance(photo)

    def errors(image):
        wall = np.s_[20:120, 300:340]
        on_wall = (rgb2lab(image[wall]) - rgb2lab(astronaut[wall])).mean((0, 1))
        on_face = face_colour(image, points) - face_colour(astronaut, points)
        return np.linalg.norm([on_face, on_wall], axis=1)

    assert (errors(mended) < 0.6 * errors(photo)).all()


PURE = 150 * np.uint8([(1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 0), (0, 1, 1), (1, 0, 1)])


@pytest.mark.parametrize("gamma", ["pq", "hlg"])
@pytest.mark.parametrize("gains", [0.3, (0.5, 0.31, 0.15)], ids=["dark", "warm"])
def test_pure_colours_in_hdr(astronaut, gamma, gains):
    """Those of BT.709 change as in an ordinary photo, and those of BT.2020 keep their hue."""
    photo = exposed(astronaut, gains)
    photo[:2, :6], points = PURE, ldisr.find_faces(photo)[0].landmarks
    hdr = encoded(photo, gamma)
    hdr[1, :6] = stored((PURE / 255) ** 2.2, gamma)
    mended = ldisr.enhance(hdr, points, gamma=gamma)
    narrow, wanted = shown(mended[:1, :6], gamma)[0], ldisr.enhance(photo, points)[0, :6]
    assert wanted.max() > 1.1 * PURE.max()
    np.testing.assert_allclose(narrow, wanted, atol=10)
    wide = linear(mended[1, :6], gamma)
    assert ((wide * (PURE == 0)).max(1) < 0.1 * wide.max(1)).all()


def test_hlg_keeps_its_levels_above_white(portrait):
    frame = to_yuv(encoded(portrait[0], "hlg", 0.2), 10, "bt2020")
    frame.y[:2, :60], frame.u[0, :30], frame.v[0, :30] = np.arange(950, 1010), 512, 512
    mended = ldisr.enhance(frame, portrait[1], gamma="hlg")
    assert mended.y.mean() > 1.1 * frame.y.mean()
    np.testing.assert_allclose(mended.y[:2, :60], frame.y[:2, :60], atol=1)


@pytest.mark.parametrize("gamma", [1.0, 2.2])
@pytest.mark.parametrize("gain", [0.04, 2])
def test_black_stays_black_and_not_below(portrait, gamma, gain):
    photo = encoded(exposed(portrait[0], gain), gamma)
    photo[:8] = 0
    mended = ldisr.enhance(photo, portrait[1], gamma=gamma)
    assert mended.min() >= 0 and shown(mended[:8], gamma).max() < 1


def test_fill_light_lifts_the_shadow_and_keeps_the_lit_side(portrait):
    photo, points = side_lit(*portrait), portrait[1]
    shadow, lit = cheeks(ldisr.enhance(photo, points), points) / cheeks(photo, points)
    assert shadow > 1.2 and lit > 0.93


def test_a_light_and_a_strength(portrait):
    image, points = exposed(portrait[0], 0.3), portrait[1]
    none, half, full = (ldisr.enhance(image, points, SIDE, strength) for strength in (0, 0.5, 1))
    np.testing.assert_array_equal(none, image)
    assert 0.3 < difference(half, image).mean() / difference(full, image).mean() < 0.7
    left, right = cheeks(full, points)
    assert left < 0.75 * right


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"light": "soft"}, "light is a str"),
        ({"strength": 2}, "strength is 2"),
        ({"gamma": 0}, "gamma"),
    ],
)
def test_bad_arguments_change_nothing(portrait, options, message):
    image = portrait[0].copy()
    with pytest.raises(ldisr.Error, match=message):
        ldisr.enhance(image, out=image, **options)
    np.testing.assert_array_equal(image, portrait[0])


def test_files_and_the_command_give_what_the_call_gives(portrait, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    photo = exposed(portrait[0], 0.25)
    ldisr.write_image("in/dark.png", photo)
    ldisr.write_image("in/wall.png", np.full_like(photo, 90))
    report = ldisr.enhance_files("in", "out", workers=1)
    assert report.done == 1 and "no face" in next(iter(report.failures.values()))
    np.testing.assert_array_equal(ldisr.read_image("out/dark.png"), ldisr.enhance(photo))
    for arguments, expected in (
        ("enhance", ldisr.enhance(photo)),
        ("enhance -a 60 -e 10 --strength 0.5", ldisr.enhance(photo, None, SIDE, 0.5)),
        ("relight -a 60 -e 10 --fast", ldisr.relight(photo, SIDE, fast=True)),
        ("normalize --fast", ldisr.normalize(photo, fast=True)),
    ):
        result = CliRunner().invoke(main, f"{arguments} in/dark.png -o one.png")
        assert result.exit_code == 0, result.output
        np.testing.assert_array_equal(ldisr.read_image("one.png"), expected)
