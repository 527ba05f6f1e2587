"""The training photos as examples, and the variation that the face finder learns from."""

from functools import cache

import numpy as np

import ldisr
from ldisr.arrays import Array
from ldisr.geometry import ibug
from ldisr.training.examples import Example, make_example
from ldisr.training.relighting import random_relighter
from ldisr.training.variation import Variation
from training.data import TrainingData


@cache
def examples(data: TrainingData) -> list[Example]:
    """Every labelled face, the held-out ones included."""
    return [
        make_example(ldisr.read_image(data.photo(index)), points)
        for index, points in enumerate(data.labels["landmarks"])
    ]


@cache
def backgrounds(data: TrainingData, held_out: bool) -> list[Array]:
    """Grey photos without faces. One in twelve is held out, to count false faces on."""
    paths = sorted((data.root / "backgrounds").glob("*.jpg"))
    photos = [ldisr.read_image(p) for i, p in enumerate(paths) if (i % 12 == 0) == held_out]
    return [np.atleast_3d(photo).mean(2).astype(np.uint8) for photo in photos]


def face_variation(data: TrainingData, model: ldisr.Model) -> Variation:
    used = [example for example, held in zip(examples(data), data.held_out, strict=True) if not held]
    return Variation(
        used, data.frontal_shape, ibug.MIRROR, backgrounds(data, False), random_relighter(model)
    )
