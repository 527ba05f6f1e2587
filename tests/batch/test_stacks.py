"""The calls for stacks agree with the calls for one image."""

import numpy as np
import pytest

import ldisr
from tests.batch.folders import LIGHT, portrait


@pytest.fixture(scope="module")
def stack(astronaut):
    return np.stack([portrait(astronaut, 3 * number) for number in range(5)])


@pytest.mark.parametrize("workers", [1, 3, None])
def test_stacks_equal_single_calls(stack, workers):
    lights = [ldisr.Light.from_direction(20 * n - 40, 10) for n in range(5)]
    expected = [ldisr.relight(*pair, strength=0.8) for pair in zip(stack, lights, strict=True)]
    lit = ldisr.relight_images(stack, lights, workers=workers, strength=0.8)
    np.testing.assert_array_equal(lit, np.stack(expected), strict=True)
    assert ldisr.estimate_lights(stack, workers=workers) == list(map(ldisr.estimate_light, stack))


def test_lists_shared_landmarks_and_in_place(stack, astronaut):
    points = ldisr.find_faces(stack[0])[0].landmarks
    copy = stack.copy()
    assert ldisr.relight_images(copy, LIGHT, points, out=copy, workers=2) is copy
    np.testing.assert_array_equal(copy[1], ldisr.relight(stack[1], LIGHT, points))
    small, large = ldisr.relight_images([stack[0], astronaut], LIGHT, [points, None])
    np.testing.assert_array_equal(small, copy[0])
    np.testing.assert_array_equal(large, ldisr.relight(astronaut, LIGHT))


def test_an_image_without_a_face(stack):
    images = np.stack([stack[0], np.full_like(stack[0], 99)])
    with pytest.raises(ldisr.NoFaceError, match="image 1"):
        ldisr.relight_images(images, LIGHT, workers=2)
    assert (ldisr.relight_images(images, LIGHT, keep_faceless=True)[1] == 99).all()
    assert ldisr.estimate_lights(images)[1] is None
    copies, manifest = ldisr.augment(images, 2, keep_faceless=True)
    assert (copies[1] == 99).all() and [row["strength"] for row in manifest] == [1, 1, 0, 0]


def test_wrong_arguments(stack):
    for call in (
        lambda: ldisr.relight_images(stack[0], LIGHT),
        lambda: ldisr.relight_images(stack, [LIGHT] * 2),
        lambda: ldisr.estimate_lights(stack, [None]),
        lambda: ldisr.estimate_lights(stack, workers=0),
        lambda: ldisr.augment(stack, 0),
        lambda: ldisr.LightRange(azimuth=(30, -30)),
    ):
        with pytest.raises(ldisr.InputError, match="expected"):
            call()


def test_augmentation_depends_on_the_seed_alone(stack):
    ranges = ldisr.LightRange(azimuth=(10, 50), exposure=(-0.5, 0.5))
    copies, manifest = ldisr.augment(stack, 3, seed=7, ranges=ranges)
    again, same = ldisr.augment(stack, 3, seed=7, ranges=ranges, workers=3)
    assert manifest == same and np.array_equal(copies, again)
    assert ldisr.augment(stack, 3, seed=8, ranges=ranges)[1] != manifest
    assert len({row["azimuth"] for row in manifest if 10 <= row["azimuth"] <= 50}) == 15
    for row in manifest:
        light = ldisr.Light.from_direction(row["azimuth"], row["elevation"], row["ambient"])
        expected = ldisr.relight(stack[row["image"]], light, exposure=row["exposure"])
        np.testing.assert_array_equal(copies[row["image"], row["copy"]], expected)
