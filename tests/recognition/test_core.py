"""Crops, features and scores against their oracles, on each build of the core."""

import unicodedata
from functools import partial
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.interpolate import RBFInterpolator

import ldisr
from ldisr import _core
from ldisr._core.recognition import Entry, Index
from ldisr.frames import checked_frame
from ldisr.geometry.shapes import similarity
from ldisr.model.network import Network
from ldisr.model.part import assembled
from ldisr.recognition import chips, crops, matching
from recipe.encoder.views import plain_view
from tests.recognition import oracles
from tests.recognition.synthetic import POINTS, face

pytestmark = pytest.mark.usefixtures("instruction_set")


def crop_of(image, points):
    return crops.cut_crop(image, points, "rgb", ldisr.Model.default())


def test_a_crop_at_the_formats_own_points_is_the_photos_pixels():
    image = face(0)
    part = image[16:128, 32:128]
    expected = 1 + 254 * np.sqrt(part / part.max())
    assert abs(crops.pixels_of(crop_of(image, POINTS)) - expected).max() < 0.51


@pytest.mark.parametrize("scale", [0.4, 1.7, 5.3])
def test_a_crop_follows_the_spline_through_turned_and_bent_points(scale):
    random = np.random.default_rng(0)
    turn = np.array([[0.9, 0.436], [-0.436, 0.9]]) * scale
    points = (crops.LANDMARKS + random.normal(0, 1.5, (68, 2))) @ turn + 90 * scale

    def waves(x, y):
        return 0.6 + 0.15 * np.sin(x / scale / 7) + 0.15 * np.cos(y / scale / 9)

    y, x = np.indices((int(260 * scale),) * 2)
    pixels = np.argwhere(np.ones(crops.SHAPE))[:, ::-1]
    stiffness = np.repeat([0.12, 0.03], [17, 51])
    spline = RBFInterpolator(crops.LANDMARKS / 112, points, smoothing=stiffness)
    expected = waves(*spline(pixels / 112).T).reshape(crops.SHAPE)
    found = crops.grey_levels(crop_of(waves(x, y).astype(np.float32), points))
    assert abs(found - expected / expected.max()).max() < 0.012


def test_what_lies_outside_the_image_is_zero():
    pixels = crops.pixels_of(crop_of(face(0)[:100, 50:], POINTS - (50, 0)))
    inside = np.zeros(crops.SHAPE, bool)
    inside[:84, 18:] = True
    assert np.array_equal(pixels > 0, inside)


def test_fine_stripes_on_a_large_face_do_not_alias():
    stripes = np.tile(np.array([90, 160], np.uint8), (620, 310))
    assert crops.grey_levels(crop_of(stripes, POINTS * 3.8)).std() < 0.01


@given(
    st.integers(1, 9),
    st.integers(1, 9),
    st.lists(st.floats(width=32), min_size=4, max_size=4),
)
def test_any_points_are_safe_in_any_image(height, width, values):
    image = np.full((height, width, 3), 9, np.uint8)[::-1, ::-1]
    points = np.resize(np.array(values, np.float32), (68, 2))
    crop = matching.matcher_for(ldisr.Model.default()).crop(checked_frame(image), points)
    assert set(crop) <= {0, 255}


def test_features_match_the_oracle():
    crop = crop_of(face(1)[:, 45:], POINTS - (45, 0))
    random = np.random.default_rng(1)
    virtual = cv2.GaussianBlur(random.normal(0, 1, crops.SHAPE).astype(np.float32), (0, 0), 2)
    weights = random.uniform(0.5, 1.2, crops.SHAPE).astype(np.float32)
    found = _core.recognition.features(crop, virtual, weights, 1, 0, 0)
    fine, notes, coarse = oracles.features(crops.pixels_of(crop), virtual, weights)
    assert abs(oracles.notes(found) - notes).max() < 0.55 / 24
    for band, truth in zip(oracles.bands(found), (fine, coarse), strict=True):
        assert truth.std() > 10
        assert abs(band - truth).max() < 0.55


def test_the_virtual_face_is_enlarged_into_its_place():
    crop, (y, x) = crop_of(face(1), POINTS), np.indices((80, 70), np.float32)
    found = _core.recognition.features(crop, 0 * x, (x + 2 * y) / 200, 0.5, 7.25, 11)
    y, x = np.indices(crops.SHAPE)
    weights = (7.25 + x / 2 + 2 * (11 + y / 2)) / 200
    expected = next(oracles.features(crops.pixels_of(crop), 0 * weights, weights))
    assert abs(oracles.bands(found)[0] - expected).max() < 0.55


def test_the_virtual_face_is_the_mean_one_under_the_crops_light(astronaut):
    space, crop = ldisr.Model.default().space, crop_of(astronaut, None)
    light = ldisr.estimate_light(crops.pixels_of(crop), crops.LANDMARKS, 4.4, fast=True)
    shading = np.maximum(ldisr.shading_image(light), 0)
    shading = shading / np.average(shading, weights=space.trust) + 0.05
    scale, shift = (value.item() for value in similarity(crops.LANDMARKS, space.mean_shape))
    y, x = (np.indices(space.shape) - np.reshape([shift.imag, shift.real], (2, 1, 1))) / abs(scale)
    oval = np.clip(4 * (1.35 - np.hypot((x - 47.5) / 48, (y - 44) / 72)), 0, 1)
    planes = np.float32([np.log(shading * (space.albedo + 1e-3)) / 2.2, oval * shading**0.1])
    expected = _core.recognition.features(crop, *planes, abs(scale), shift.real, shift.imag)
    found = matching.matcher_for(ldisr.Model.default()).features(crop)
    errors = abs(np.frombuffer(found, np.int8) - np.frombuffer(expected, np.int8))
    assert errors.max() <= 1 and errors.mean() < 0.01


def test_the_later_of_the_two_most_alike_crops_goes():
    random = np.random.default_rng(0)
    for _ in range(10):
        own = [crop_of(face(*random.integers(4, size=2)), POINTS + i / 9) for i in range(9)]
        likeness = np.tril(np.corrcoef([crops.pixels_of(crop).ravel() for crop in own]), -1)
        assert likeness[_core.recognition.most_redundant(own)].max() > likeness.max() - 1e-3


@given(
    st.binary(max_size=5)
    | st.integers(0, 0x10FFFF).map(lambda code: chr(code).encode(errors="surrogatepass"))
)
@example("\u2003\xa0".encode())
@example(b"\xc0\xa1")
@example(b"\xf4\x90\x80\x80")
@example("é".encode() * 256)
@example("é".encode() * 257)
@example(b"a\xc2\x85")
def test_a_name_is_text_without_control_characters(name):
    text = name.decode(errors="surrogateescape")
    is_clean = all(unicodedata.category(character) not in ("Cc", "Cs") for character in text)
    is_sound = is_clean and bool(text.strip()) and len(text) <= 256
    assert (_core.recognition.name_problem(name) is None) == is_sound


@pytest.fixture(scope="module")
def faces():
    describe = matching.matcher_for(ldisr.Model.default()).features
    return describe(crop_of(face(0, 1), POINTS + 1.5)), tuple(
        describe(crop_of(face(person), POINTS)) for person in range(12)
    )


def test_the_evidence_matches_the_oracle(faces):
    probe, photos = faces
    for other in photos[:3]:
        found = _core.recognition.evidence(probe, other)
        np.testing.assert_allclose(found, oracles.evidence(probe, other), rtol=1e-3, atol=1e-4)


def test_the_textures_score_matches_the_oracle(faces):
    (probe, photos), weights = faces, matching.verifier_arrays()["weights"]
    expected = [
        oracles.score(weights, _core.recognition.evidence(probe, other)) for other in photos
    ]
    assert _core.recognition.textures(weights, probe, photos)[:, 2] == pytest.approx(expected, 1e-3)


def test_the_code_is_the_networks_for_the_view_that_it_learnt_from(astronaut):
    crop = crop_of(astronaut[:, 190:], ldisr.find_faces(astronaut)[0].landmarks - (190, 0))
    assert 0 in crop
    network = assembled(Network, matching.verifier_arrays(), "encoder.")
    direction, quality = network.run(plain_view(crops.pixels_of(crop))[..., None])
    code = np.frombuffer(matching.matcher_for(ldisr.Model.default()).summary(crop), np.int8, 129)
    assert abs(code[:128] - 320 * direction.ravel() / np.linalg.norm(direction)).max() < 4
    assert code[128] == pytest.approx(127 * quality.item(), abs=1.5)


@pytest.mark.parametrize("size", [0, 5])
def test_the_likeliest_photos_get_their_whole_score_and_the_rest_follow(size):
    matcher, arrays = matching.matcher_for(ldisr.Model.default()), matching.verifier_arrays()
    cut = [crop_of(face(0, 1), POINTS + 1.5), *(crop_of(face(n), POINTS) for n in range(60))]
    features, summaries = zip(*map(matcher.describe, cut), strict=True)
    vectors = np.random.default_rng(0).normal(0, 0.4, (61, size)).astype(np.float32)
    entries = [Entry(*parts) for parts in zip(cut, summaries, map(bytes, vectors), strict=True)]
    owners = np.repeat(np.arange(20), [1, 2, 3, 6] * 5)
    people = {str(n): [entries[1 + i] for i in np.flatnonzero(owners == n)] for n in range(20)}
    index = Index(matcher, people, SimpleNamespace(size=size) if size else None)
    found = index.scores(cut[0], bytes(vectors[0]))

    codes = np.array([np.frombuffer(summary, np.int8, 129) for summary in summaries])
    fused = partial(
        oracles.fused, arrays["fusion"][int(size > 0)], arrays["crowded"], codes, vectors, owners
    )
    order = np.argsort(-fused(np.array([[0.14, 0.14, 0]])))
    listed = order[:8]
    if not size:
        rest = sorted(order[24:], key=lambda i: -oracles.rough_score(features[0], features[i + 1]))
        listed = np.r_[order[:24], rest[:24]]
    careful = fused(_core.recognition.textures(arrays["weights"], features[0], features[1:]))
    assert found[listed] == pytest.approx(careful[listed], rel=1e-3)
    assert np.delete(found, listed).max() < found[listed].min()


@pytest.mark.parametrize("scale", [1, 4])
def test_a_chip_is_the_photo_through_its_placement(portrait, scale):
    image, points = cv2.GaussianBlur(portrait[0], (0, 0), 1.5)[:, 85:], portrait[1] - (85, 0)
    expected = cv2.warpAffine(image, chips.placement(points), (112, 112))
    large = cv2.resize(image[:, :164], None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    yuv = cv2.cvtColor(large, cv2.COLOR_RGB2YUV_I420)
    for frame in (checked_frame(large[..., ::-1], "bgr"), checked_frame(yuv, "i420")):
        chip = chips.cut_chip(frame, (points + 0.5) * scale - 0.5)
        assert np.quantile(abs(chip - expected), 0.95) < 4
        assert not chip[60, 0].any()


def test_buffers_of_the_wrong_size_are_refused(faces):
    with pytest.raises(ValueError, match="features of the wrong size"):
        Entry(bytes(10), b"", b"")
    with pytest.raises(ValueError, match="verifier of the wrong size"):
        _core.recognition.textures(np.zeros(9, np.float32), *faces)
