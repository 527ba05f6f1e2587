"""The training photos as examples, and the variation that the face finder learns from."""

from functools import cache

import numpy as np

import ldisr
from ldisr import _core
from ldisr.arrays import Array
from ldisr.geometry import ibug
from ldisr.training.examples import Example, make_example
from ldisr.training.relighting import random_relighter
from ldisr.training.variation import Variation
from recipe.data import TrainingData


@cache
def examples(data: TrainingData) -> list[Example]:
    """Every labelled face, the held-out ones included."""
    return [
        make_example(ldisr.read_image(data.photo(index)), points)
        for index, points in enumerate(data.labels["landmarks"])
    ]


@cache
def backgrounds(data: TrainingData, held_out: bool = False) -> list[Array]:
    """Grey photos without faces. One in twelve is held out, to count false faces on."""
    paths = sorted((data.root / "backgrounds").glob("*.jpg"))
    photos = [ldisr.read_image(p) for i, p in enumerate(paths) if (i % 12 == 0) == held_out]
    return [np.atleast_3d(photo).mean(2).astype(np.uint8) for photo in photos]


def face_variation(data: TrainingData, model: ldisr.Model) -> Variation:
    used = [examples(data)[index] for index in np.flatnonzero(~data.held_out)]
    return Variation(
        used,
        data.frontal_shape,
        ibug.MIRROR,
        backgrounds(data),
        random_relighter(model),
        np.array([rarity(example, data) for example in used]),
    )


def rarity(example: Example, data: TrainingData) -> float:
    """Dark faces and turned heads are the rarest and the hardest, so they are drawn more often."""
    height, width = example.image.shape
    cheeks = (example.points[[2, 14]] + example.points[[31, 35]]) / 2
    columns, rows = np.clip(cheeks, 0, (width - 1, height - 1)).astype(int).T
    yaw, pitch, _ = _core.faces.pose(data.pose_solver, example.points)
    darkness = np.interp(example.image[rows, columns].mean(), (60, 120), (2.5, 1))
    return float(darkness * np.interp(np.hypot(yaw, 1.5 * pitch), (25, 50), (1, 2.5)))
