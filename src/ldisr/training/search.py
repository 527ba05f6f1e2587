"""Learns the search of a shape model, stage by stage, each from where the ones before it end."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

from ldisr import _core
from ldisr.arrays import Array, Floats
from ldisr.frames import Frame
from ldisr.geometry.shapes import as_complex, as_points, similarity
from ldisr.model.shape import DESCRIPTOR_SIZE, ShapeModel
from ldisr.training.examples import Example
from ldisr.training.experts import LossGradient, StageNetwork
from ldisr.training.variation import Variation

#: Stages from here on also start from a face's last place, as in tracking.
TRACKING_STAGE = 2
_STARTS_PER_VARIANT = 2
_EPOCHS = 6


@dataclass(frozen=True)
class _Samples:
    descriptors: Array
    #: The current and the true shapes, in the current shape's frame.
    shapes: Floats
    truths: Floats
    #: The share of the face that is hidden; 1 where there is none.
    hidden: Floats


def train_stage(
    model: ShapeModel,
    stage: int,
    variation: Variation,
    count: int,
    seed: int,
    non_faces: Sequence[Example] = (),
) -> ShapeModel:
    """`model` with `stage` learnt from `count` samples.

    The scorer also learns from `non_faces`: places that a detector mistakes for a face.
    """
    rng = np.random.default_rng([seed, stage])
    samples = _collect(model, stage, variation, count, non_faces, rng)
    network = StageNetwork(samples.descriptors, model.stages[stage, 2], rng)
    objective = _judging if stage == len(model.stages) - 1 else _moving
    state, scales, gradient = objective(model, stage, samples)
    # The products are small: threads gain little, and stall for minutes on a busy machine.
    with threadpool_limits(1):
        network.fit(samples.descriptors, state, gradient, max(200, count * _EPOCHS // 256), rng)
    arrays = {}
    for name, rows in network.packed(samples.descriptors, scales, len(model.modes)).items():
        per_expert = len(getattr(model, name)) != len(model.stages)
        first = model.stages[:stage, 1].sum() if per_expert else stage
        arrays[name] = getattr(model, name).copy()
        arrays[name][first : first + len(rows)] = rows
    return replace(model, **arrays)


#: The state that the network may forget, the scale of each output, and the loss's gradient.
_Objective = tuple[Array, Array, LossGradient]


def _moving(model: ShapeModel, stage: int, samples: _Samples) -> _Objective:
    """The mean distance to the true points, which wrong labels sway less than its square."""
    modes = model.modes[: model.stages[stage, 2]].reshape(model.stages[stage, 2], -1)
    current = (samples.shapes - model.mean_shape).reshape(-1, modes.shape[1]) @ modes.T
    wanted = (samples.truths - model.mean_shape).reshape(-1, modes.shape[1])
    scales = 1.5 * np.median(abs(wanted @ modes.T - current), axis=0) + np.float32(1e-4)
    remaining = wanted - current @ modes
    steps = modes * scales[:, None]
    # A hopeless sample would only teach the network to guess.
    errors = np.linalg.norm(samples.truths - samples.shapes, axis=2).mean(1)
    weights = np.minimum(1, 3 * np.median(errors) / (errors + 1e-6))[:, None, None]

    def gradient(outputs: Floats, batch: Array) -> Floats:
        misses = (outputs @ steps - remaining[batch]).reshape(len(batch), -1, 2)
        distances = np.sqrt(misses[..., :1] ** 2 + misses[..., 1:] ** 2 + np.float32(0.004**2))
        return np.asarray((misses * (weights[batch] / distances)).reshape(len(batch), -1) @ steps.T)

    return current / scales, scales, gradient


def _judging(model: ShapeModel, stage: int, samples: _Samples) -> _Objective:
    """Cross-entropy against a label that falls with the error and with what is hidden."""
    errors = np.linalg.norm(samples.truths - samples.shapes, axis=2).mean(1)
    good = np.interp(errors, (0.055, 0.1), (1, 0)) * np.interp(samples.hidden, (0.2, 0.7), (1, 0))
    labels = good[:, None].astype(np.float32)

    def gradient(outputs: Floats, batch: Array) -> Floats:
        return np.asarray(0.5 + 0.5 * np.tanh(outputs / 2) - labels[batch])

    return np.zeros_like(labels), np.ones(1, np.float32), gradient


def _collect(
    model: ShapeModel,
    stage: int,
    variation: Variation,
    count: int,
    non_faces: Sequence[Example],
    rng: Generator,
) -> _Samples:
    judging = stage == len(model.stages) - 1
    shapes = np.empty((count, len(model.mean_shape), 2), np.float32)
    samples = _Samples(
        np.empty((count, model.stages[stage, 1], DESCRIPTOR_SIZE), np.uint8),
        shapes,
        np.empty_like(shapes),
        np.empty(count, np.float32),
    )
    detail = max(model.stages[: stage + 1, 0].max(), 36)
    for i in range(count):
        if i % _STARTS_PER_VARIANT == 0:
            size = detail * rng.uniform(0.85, 1.45)
            image, truth, covered, _ = variation.draw(rng, size, rng.normal(0, 0.15))
            hidden = float(covered.mean())
            if judging and rng.random() < 0.35:
                (image, truth), hidden = _non_face(variation, non_faces, image, truth, rng), 1.0
        tracking = stage >= TRACKING_STAGE and rng.random() < 0.3
        spread = 2.5 if judging and hidden < 1 and rng.random() < 0.25 else 1.0
        points = (_near if tracking else _from_box)(model, variation, truth, spread, rng)
        samples.descriptors[i], shapes[i], (a, b) = _core.faces.stage_input(
            model, Frame(image), points, TRACKING_STAGE if tracking else 0, stage
        )
        samples.truths[i], samples.hidden[i] = as_points((as_complex(truth) - b) / a), hidden
    return samples


def _non_face(
    variation: Variation, known: Sequence[Example], image: Array, points: Floats, rng: Generator
) -> Example:
    choice = rng.random()
    if choice < 0.1:
        return Example(image[::-1], points)
    if choice < 0.75 and known:
        return known[int(rng.integers(len(known)))]
    background = variation.background(rng, max(image.shape))
    return Example(variation.photograph(background, rng, len(image) / 2), points)


def _from_box(
    model: ShapeModel, variation: Variation, truth: Floats, spread: float, rng: Generator
) -> Floats:
    """The mean shape, as far off as detectors' boxes are."""
    a, b = similarity(model.mean_shape, truth)
    noise = rng.normal(0, (0.17, 0.25, 0.1, 0.1)) * spread * rng.choice((0.4, 1, 1, 1.2))
    return _displaced(a * as_complex(model.mean_shape), b, abs(a.item()), noise)


def _near(
    model: ShapeModel, variation: Variation, truth: Floats, spread: float, rng: Generator
) -> Floats:
    """The true shape a frame earlier: moved a little, and part of the way to another face's."""
    other = variation.examples[int(rng.integers(len(variation.examples)))].points
    a, b = similarity(other, truth)
    shape = as_complex(truth) + rng.uniform(0, 0.6) * (
        a * as_complex(other) + b - as_complex(truth)
    )
    noise = rng.normal(0, (0.04, 0.05, 0.045, 0.045)) * spread * rng.uniform(0, 1.4)
    a, b = similarity(model.mean_shape, truth)
    return _displaced(shape - b, b, abs(a.item()), noise)


def _displaced(centred: Array, centre: Array, size: float, noise: Array) -> Floats:
    """`noise` is the logarithm of a scale, a roll, and a shift in face sizes."""
    moved = centred * np.exp(complex(*noise[:2])) + centre + size * complex(*noise[2:])
    return as_points(moved).astype(np.float32)
