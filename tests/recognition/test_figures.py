"""The figures that the documentation states."""

import numpy as np
import pytest

import ldisr
from measurements import paper, recognition, strangers
from recipe.likenesses import SHARED


def test_yale_b(data):
    figures = recognition.yale_b(data)
    assert figures["yale-b"] == 1
    assert figures["yale-b, people 1 to 10"] >= 0.995
    assert figures["open set, named rightly"] >= 0.958
    assert figures["open set, strangers named"] <= 0.001


def test_yale_b_without_landmarks(data):
    figures = recognition.yale_b(data, given=False, step=5)
    assert figures["yale-b, named"] >= 0.95
    assert figures["open set, strangers named"] <= 0.01


def test_across_days(data):
    figures = recognition.lfw(data, strangers=200)
    assert figures["lfw"] >= 0.65
    assert figures["lfw, named"] >= 0.3
    assert figures["lfw, strangers named"] <= 0.01


def test_across_days_with_an_embedding(data):
    figures = recognition.lfw(data, recognition.sface(data), strangers=100)
    assert figures["lfw"] >= 0.99
    assert figures["lfw, named"] >= 0.96
    assert figures["lfw, strangers named"] <= 0.01


def test_yale_b_with_an_embedding(data):
    figures = recognition.yale_b(data, recognition.sface(data), step=15)
    assert figures["open set, named rightly"] >= 0.96
    assert figures["open set, strangers named"] <= 0.01


def test_yale_a(data):
    assert recognition.yale_a(data)["yale-a"] >= 0.95


def test_other_expressions_and_poses(data):
    figures = recognition.london(data)
    assert figures["london, smiling, named"] >= 0.95
    assert figures["london, turned"] >= 0.85


def test_tracked_people_are_named_and_strangers_are_not(data):
    figures = recognition.tracked_clips(data)
    assert figures["tracked clips, named"] >= 19
    assert figures["tracked clips, named wrongly"] == 0
    assert figures["tracked clips, strangers named"] == 0


@pytest.fixture(scope="module")
def portraits(data):
    return strangers.last_photos(data, "congress", 70)


@pytest.mark.parametrize("kind", SHARED)
def test_few_strangers_are_named_whatever_they_share_with_the_gallery(portraits, kind):
    rates = [strangers.sharing(portraits, 30, change) for change in SHARED[kind]]
    assert max(rate[1] for rate in rates) <= 0.01
    for size in (10, 30):
        assert np.mean([rate[size] for rate in rates]) <= 0.01


@pytest.mark.parametrize(("kind", "number"), [("lamp", 1), ("blur", 2)])
def test_an_embedding_names_few_strangers_under_a_top_light_or_shaken(data, kind, number):
    photos = strangers.last_photos(data, "congress", 200)
    rates = strangers.sharing(photos, 100, SHARED[kind][number], recognition.sface(data))
    assert max(rates.values()) <= 0.01


def test_few_strangers_in_glasses_are_named_in_a_large_gallery(data):
    photos = strangers.last_photos(data, "fairface-tight", 1200)
    assert max(strangers.sharing(photos, 1000, SHARED["glasses"][0]).values()) <= 0.01


def test_few_strangers_are_named_under_one_real_lamp(data):
    figures = strangers.yale_lamps(data)
    assert figures["yale-b, one lamp"] <= 0.002
    # One pair of the 28 people, each taken for the other.
    assert figures["yale-b, worst lamp"] < 0.08


def test_a_stranger_in_the_same_glasses_is_unknown_and_their_owner_is_not(data):
    enrolled, stranger, both = (
        ldisr.read_image(data.parent / "faults" / f"glasses-{name}.jpg")
        for name in ("enrolled", "stranger", "both")
    )
    gallery = ldisr.Gallery()
    gallery.enroll("Scott", enrolled)
    assert gallery.identify(stranger).name is None
    faces = ldisr.find_faces(both)
    for threshold in (None, 0):
        matches = gallery.identify_all(both, threshold=threshold)
        assert {
            f.box[0] < both.shape[1] / 2: m.name for f, m in zip(faces, matches, strict=True)
        } == {
            True: "Scott",
            False: None,
        }


def test_the_papers_rates_are_reached(data, tmp_path):
    figures = paper.recognition(data, tmp_path)
    for classifier, rate in (("correlation", 0.8724), ("PCA", 0.8799), ("LDA", 0.905)):
        assert figures[f"{classifier}, plain"] < figures[f"{classifier}, corrected"] < rate
        for condition in paper.VIRTUAL:
            assert figures[f"{classifier}, {condition}"] >= rate
    assert (tmp_path / "recognition.png").stat().st_size > 10_000
