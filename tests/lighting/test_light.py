import json
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ldisr
from ldisr import Light, shading_image

azimuths, elevations = st.floats(-180, 180), st.floats(-90, 90)
lights = st.builds(Light.from_direction, azimuths, elevations, st.floats(0, 2), soft=st.booleans())
TABLE = {
    "elevation": [0, 17.5, 25.7, 36, 44, 68.6, -33.3, -35, -70],
    "azimuth": [0, -47.5, 44.4, -108, 88, -3, 85, -95, 22.5],
}


@given(azimuths, elevations, st.floats(0, 2))
def test_a_direction_comes_back_as_given(azimuth, elevation, ambient):
    light = Light.from_direction(azimuth, elevation, ambient)
    assert (light.azimuth, light.elevation, light.ambient) == (azimuth, elevation, ambient)
    assert ((3 * light).azimuth, (light + light).elevation) == (azimuth, elevation)
    assert light.coefficients.shape == (9,) and light.coefficients.min() >= 0


@pytest.mark.parametrize("index", range(9))
def test_the_basis_is_the_papers_table(index):
    light = Light.from_direction(TABLE["azimuth"][index], TABLE["elevation"][index], ambient=0)
    np.testing.assert_array_equal(light.coefficients, np.eye(9)[index])
    basis_image = ldisr.Model.default().space.basis[index]
    np.testing.assert_allclose(shading_image(light.in_basis()), basis_image, atol=0.01)


@given(lights, lights, st.floats(0.01, 10))
def test_lights_add_and_scale(a, b, factor):
    mix = a + np.float64(factor) * b
    np.testing.assert_allclose(
        mix.coefficients, a.coefficients + factor * b.coefficients, atol=1e-4
    )
    expected = shading_image(a) + factor * shading_image(b)
    np.testing.assert_allclose(shading_image(mix), expected, atol=1e-4)


def test_a_mix_comes_from_between_its_lamps():
    mix = sum(Light.from_direction(azimuth, 0, 0.1) for azimuth in (10, 50)) / 2
    assert (mix.azimuth, mix.elevation, mix.ambient) == pytest.approx((30, 0, 0.1), abs=1e-4)
    np.testing.assert_allclose(mix.directions, [(10, 0), (50, 0)], atol=1e-3)
    np.testing.assert_array_equal(mix.weights, [0.5, 0.5])


@given(azimuths, elevations)
def test_opposite_azimuths_mirror(azimuth, elevation):
    left, right = (shading_image(Light.from_direction(a, elevation)) for a in (azimuth, -azimuth))
    assert abs(left - right[:, ::-1]).mean() < 0.002


def test_shading_turns_smoothly_with_the_light():
    sweep = [shading_image(Light.from_direction(a, a / 4)) for a in np.arange(-170, 170, 0.25)]
    assert abs(np.diff(sweep, axis=0)).max() < 0.04


def test_the_nose_casts_a_shadow():
    """Beside the nose the cheek faces a light at 60°, yet it is dark."""
    space = ldisr.Model.default().space
    x, y = np.rint(space.mean_shape[31] + (-2, -3)).astype(int)
    shading = shading_image(Light.from_direction(60, 0, ambient=0))
    assert shading[y, x] < 0.1 * shading[y, space.shape[1] - 1 - x]


def test_lights_survive_pickle_and_json(portrait):
    estimate = ldisr.estimate_light(*portrait)
    side = Light.from_direction(-70, 15, 0.3, soft=True)
    for light in (side, estimate, estimate + 2 * side, side.in_basis()):
        assert pickle.loads(pickle.dumps(light)) == light
        assert len(pickle.dumps(light)) < 2000
        back = Light.from_dict(json.loads(json.dumps(light.to_dict())))
        assert (back.azimuth, back.elevation) == (light.azimuth, light.elevation)
        np.testing.assert_allclose(back.coefficients, light.coefficients, atol=1e-4)
        np.testing.assert_allclose(shading_image(back), shading_image(light), atol=1e-3)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Light.from_direction(np.nan, 0), "azimuth is nan"),
        (lambda: Light.from_direction(0, 91), "elevation is 91"),
        (lambda: Light.from_direction("left", 0), "azimuth is a str"),
        (lambda: Light.from_direction(0, 0, -1), "ambient is -1"),
        (lambda: -1 * Light.even(), "factor is -1"),
        (lambda: Light.from_coefficients([1, 2]), r"expected \(9,\)"),
        (lambda: Light.from_coefficients([np.nan] * 9), "finite"),
        (lambda: Light.from_dict({"azimuth": 0}), "elevation"),
        (lambda: Light.from_dict({"azimuth": 0, "elevation": 0, "lamps": []}), "needs lamps"),
        (lambda: Light.from_dict([1]), "to_dict"),
        (lambda: Light(45, 20), "from_direction"),
    ],
)
def test_bad_lights_are_named(make, message):
    with pytest.raises(ldisr.Error, match=message):
        make()
