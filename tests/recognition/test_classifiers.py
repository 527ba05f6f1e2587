"""Gamma intensity correction and the paper's classifiers."""

import numpy as np
import pytest
from scipy import linalg
from scipy.spatial.distance import cdist
from scipy.stats import zscore

import ldisr
from ldisr import CorrelationClassifier, LDAClassifier, PCAClassifier

CLASSIFIERS = (CorrelationClassifier, PCAClassifier, LDAClassifier)


@pytest.mark.parametrize(("dtype", "white"), [("uint8", 255), ("uint16", 65535), ("float32", 1)])
def test_gamma_correction(dtype, white):
    image = (np.random.default_rng(0).random((9, 7, 4)) * white).astype(dtype)[::-1]
    result = ldisr.gamma_correct(image)
    assert result.dtype == dtype
    assert np.array_equal(result[..., 3], image[..., 3])
    expected = white * (image[..., :3] / white) ** 0.25
    assert abs(result[..., :3] - expected).max() <= (0.5 if white > 1 else 1e-6)


@pytest.fixture(params=[(40, 90), (120, 20)], ids=["few images", "few pixels"])
def problem(request):
    """Four labels under strong shared variation, and probes that belong to none."""
    random, (count, pixels) = np.random.default_rng(1), request.param
    labels = np.arange(count) % 4
    images = random.normal(size=(4, pixels))[labels] + random.normal(size=(count, pixels))
    images += random.normal(0, 3, (count, 2)) @ random.normal(size=(2, pixels))
    return images, labels, random.normal(size=(300, pixels))


def nearest_along(axes, images, labels, probes):
    return labels[cdist(zscore(probes, 1) @ axes, zscore(images, 1) @ axes).argmin(1)]


def test_correlation(problem):
    images, labels, probes = problem
    expected = labels[cdist(probes, images, "correlation").argmin(1)]
    assert np.array_equal(CorrelationClassifier().fit(images, labels).predict(probes), expected)


def test_pca(problem):
    images, labels, probes = problem
    rows = zscore(images, 1)
    axes = np.linalg.svd(rows - rows.mean(0))[2][2:7].T
    found = PCAClassifier(components=5, skip=2).fit(images, labels).predict(probes)
    assert np.array_equal(found, nearest_along(axes, *problem))


def test_lda(problem):
    images, labels, probes = problem
    rows = zscore(images, 1)
    means = np.array([rows[labels == label].mean(0) for label in range(4)])
    within = (rows - means[labels]).T @ (rows - means[labels])
    within += 0.1 * np.trace(within) / (min(rows.shape) - 1) * np.eye(len(within))
    axes = linalg.eigh(np.cov(means.T), within)[1][:, -3:]
    found = LDAClassifier().fit(images, labels).predict(probes)
    assert np.array_equal(found, nearest_along(axes, *problem))


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_one_image_a_label_a_single_label_and_blanks(kind):
    images = np.random.default_rng(2).integers(0, 256, (3, 6, 5), np.uint8)
    classifier = kind().fit(images, ["a", "b", "c"])
    assert classifier.predict(images[::-1] // 2).tolist() == ["c", "b", "a"]
    assert len(classifier.predict(images[:0])) == 0
    assert kind().fit(images[:1] * 0, ["a"]).predict(images).tolist() == ["a"] * 3


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: PCAClassifier().predict([[1, 2]]), "call fit first"),
        (lambda: PCAClassifier().fit([[1, 2]], [1, 2]), "a label for each"),
        (lambda: PCAClassifier().fit([[1, np.nan]], [1]), "NaN"),
        (lambda: PCAClassifier().fit([[1, 2], [1]], [1, 2]), "not an array"),
        (lambda: PCAClassifier().fit([[1, 2]], [1]).predict([[1, 2, 3]]), "expected"),
        (lambda: PCAClassifier(skip=3).fit(np.eye(3), [1, 2, 3]), "have 2 components"),
        (lambda: PCAClassifier(0), "components is 0"),
        (lambda: LDAClassifier(-1), "shrinkage"),
        (lambda: ldisr.gamma_correct(np.ones((2, 2), np.uint8), 0), "gamma"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ldisr.Error, match=message):
        call()
