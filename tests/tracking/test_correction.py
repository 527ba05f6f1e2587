"""The class-specific correction, on synthetic people whose true matrix is known."""

import numpy as np
import pytest

from ldisr import _core

pytestmark = pytest.mark.usefixtures("instruction_set")
P, Q = 11, 7


class Person:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.identity, self.matrix = self.rng.normal(size=P), self.rng.normal(0, 0.5, (P, Q))

    def frames(self, residuals, noise=0.05):
        d = self.identity + residuals @ self.matrix.T
        return np.c_[d + self.rng.normal(0, noise, d.shape), residuals].astype(np.float32)


def run(frames, weight=1 / 30, ridge=0.7, span=1e9, persistence=0):
    return _core.tracking.correct_sequence(frames, P, weight, ridge, span, persistence)


def ridge_regression(frames, weights, ridge):
    centred = frames - np.average(frames, 0, weights)
    d, r = centred[:, :P], centred[:, P:]
    scatter = r.T * weights @ r
    inverse = np.linalg.inv(scatter + ridge * np.eye(Q))
    return (d.T * weights @ r) @ inverse, np.diag(scatter @ inverse)


@pytest.mark.parametrize("count", [1, 2, 5, 300])
def test_equals_batch_ridge_regression(count):
    person = Person(count)
    frames = person.frames(person.rng.normal(1, 1, (count, Q)), noise=0.5)
    corrected, matrix, learnt = run(frames)
    expected, resolution = ridge_regression(frames, np.full(count, 1 / 30), 0.7)
    np.testing.assert_allclose(matrix, expected, atol=1e-4)
    np.testing.assert_allclose(learnt, resolution, atol=1e-4)
    np.testing.assert_allclose(corrected[-1], frames[-1, :P] - expected @ frames[-1, P:], atol=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_finds_the_true_matrix_and_identity(seed):
    person = Person(seed)
    frames = person.frames(person.rng.normal(0.8, 1, (3000, Q)))
    corrected, matrix, learnt = run(frames)
    np.testing.assert_allclose(matrix, person.matrix, atol=0.02)
    np.testing.assert_allclose(corrected[-1000:].mean(0), person.identity, atol=0.05)
    assert abs(frames[:, :P].mean(0) - person.identity).max() > 0.5
    assert corrected[-1000:].std(0).mean() < 0.1 * frames[:, :P].std(0).mean()
    assert learnt.min() > 0.98


def test_falls_back_to_the_projection_along_what_was_not_explored():
    person = Person(0)
    residuals = np.full((2000, Q), 1.5)
    residuals[:, :3] = person.rng.normal(size=(2000, 3))
    frames = person.frames(residuals)
    corrected, matrix, learnt = run(frames)
    assert np.array_equal(corrected[0], frames[0, :P])
    np.testing.assert_allclose(matrix[:, :3], person.matrix[:, :3], atol=0.03)
    np.testing.assert_allclose(matrix[:, 3:], 0, atol=1e-5)
    np.testing.assert_allclose(learnt, [1, 1, 1, 0, 0, 0, 0], atol=0.02)


def test_persistence_keeps_a_share_of_the_mean_residual():
    person = Person(1)
    frames = person.frames(person.rng.normal(1, 1, (3000, Q)))
    corrected, _, _ = run(frames, persistence=0.7)
    expected = person.identity + 0.7 * person.matrix.sum(1)
    np.testing.assert_allclose(corrected[-1000:].mean(0), expected, atol=0.08)


def test_hours_of_noise_do_not_pass_for_exploration():
    person = Person(2)
    residuals = person.rng.normal(1, (1, 1, 1, 0.02, 0.02, 0, 0), (200_000, Q))
    frames = person.frames(residuals)
    _, matrix, learnt = run(frames, span=20)
    weights = (1 + 1 / 600) ** -np.arange(len(frames))[::-1] / 30
    expected, resolution = ridge_regression(frames, weights, 0.7)
    np.testing.assert_allclose(matrix, expected, atol=5e-3)
    np.testing.assert_allclose(learnt, resolution, atol=5e-3)
    assert learnt[3:].max() < 0.02
