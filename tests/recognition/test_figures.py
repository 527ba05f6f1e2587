"""The figures that the documentation states."""

from itertools import islice

import cv2
import numpy as np
import pytest

import ldisr
from measurements import paper, recognition


def test_yale_b(data):
    figures = recognition.yale_b(data)
    assert figures["yale-b"] >= 0.975
    assert figures["yale-b, people 1 to 10"] >= 0.995
    assert figures["open set, named rightly"] >= 0.85
    assert figures["open set, strangers named"] <= 0.01


def test_yale_a(data):
    assert recognition.yale_a(data)["yale-a"] >= 0.95


def test_other_expressions_and_poses(data):
    figures = recognition.london(data)
    assert figures["london, smiling, named"] >= 0.95
    assert figures["london, turned"] >= 0.85


def test_tracked_people_are_named_and_strangers_are_not(data):
    figures = recognition.tracked_clips(data)
    assert figures["tracked clips, threshold default, named"] >= 15
    assert figures["tracked clips, threshold default, named wrongly"] == 0
    assert figures["tracked clips, threshold default, strangers named"] == 0


def test_few_strangers_are_named_in_galleries_of_any_size(data):
    figures = recognition.strangers_named(data, "fairface-tight", (1000,), 500)
    figures |= recognition.strangers_named(data, "congress", (1, 20, 400), 120)
    assert max(figures.values()) <= 0.01


def test_the_papers_rates_are_reached(data, tmp_path):
    figures = paper.recognition(data, tmp_path)
    for classifier, rate in (("correlation", 0.8724), ("PCA", 0.8799), ("LDA", 0.905)):
        assert figures[f"{classifier}, plain"] < figures[f"{classifier}, corrected"] < rate
        for condition in paper.VIRTUAL:
            assert figures[f"{classifier}, {condition}"] >= rate
    assert (tmp_path / "recognition.png").stat().st_size > 10_000


def sharpened(image):
    return cv2.addWeighted(image, 3, cv2.GaussianBlur(image, (0, 0), 2), -2, 0)


def noisy(image):
    noise = np.random.default_rng(image.sum()).normal(0, 3, image.shape[:2])
    return np.clip(image[..., 1] / 8 + noise, 0, 255).astype(np.uint8)


@pytest.mark.parametrize("change", [sharpened, noisy])
def test_strangers_stay_strangers_when_all_photos_share_a_flaw(data, change):
    photos = [
        (change(image), points)
        for image, points in islice(recognition.different_people(data, "congress"), 80)
    ]
    gallery, alone = ldisr.Gallery(), ldisr.Gallery().threshold
    for number, photo in enumerate(photos[:40]):
        gallery.enroll(str(number), *photo)
    scores = [score for photo in photos[40:] for _, score in gallery.identify(*photo).ranking]
    assert np.mean(np.array(scores) >= alone) <= 0.01
