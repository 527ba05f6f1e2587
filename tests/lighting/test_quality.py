"""The published figures, on real photos."""

import numpy as np
import pytest

import ldisr
from measurements import lighting, reconstruction
from tests.lighting.faces import cheeks


def test_yale(data):
    figures = lighting.measure_yale(data)
    assert figures["relighting fit"] >= 0.85
    assert figures["relighting fit, nine lights"] >= 0.82
    assert figures["direction error"] <= 10
    assert figures["relighting fit, space from person 1"] >= 0.82
    assert figures["direction error, space from person 1"] <= 15


@pytest.mark.parametrize("own_landmarks", [False, True])
def test_halo(data, own_landmarks):
    figures = lighting.measure_halo(data, own_landmarks=own_landmarks)
    assert figures["halo"] <= 3 and figures["far cheek darkening"] >= 0.15


def test_normalize_evens_out_real_side_light(data):
    for folder in sorted((data / "eval" / "yale-b").glob("yaleB0*")):
        photo = ldisr.read_image(next(folder.glob("*A+050E+00.png")))
        points = ldisr.read_landmarks(folder / "landmarks.pts")
        even = ldisr.normalize(photo, points, gamma=1)
        before, after = (abs(np.diff(np.log(cheeks(x, points))))[0] for x in (photo, even))
        assert after < 0.5 * before


def test_reconstruction(data, tmp_path):
    pytest.importorskip("matplotlib")
    fits = reconstruction.measure(data, tmp_path)
    assert min(fits["nine lights"], fits["nine derived lights"]) > 0.9
    assert fits["nine lights"] > fits["five eigenimages"] > fits["three basis images"] + 0.1
    assert len(list(tmp_path.glob("*.png"))) == 3
