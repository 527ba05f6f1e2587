"""FairFace's photos as a gallery's crops, each with the teacher's embedding."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

import ldisr
from ldisr.arrays import Array
from ldisr.recognition import chips, crops
from recipe.data import TrainingData
from recipe.encoder.teacher import Teacher
from recipe.likenesses import Photo

#: FairFace is aligned, so this box holds every face.
_BOX = (22, 40, 180, 175)
#: The last 1,300 photos of `fairface-tight` measure strangers. A wider range is left out, as other
#: labellings keep other photos. The first of `val` fit the threshold.
MEASURED, CALIBRATION = 3000, 2000


def fairface(data: TrainingData) -> tuple[list[Path], list[Path]]:
    """The photos to learn from, and those to calibrate on."""
    names = data.labels["image"]
    measured = names[np.char.startswith(names, "fairface-tight")][-MEASURED:]
    first, last = Path(measured[0]).name, Path(measured[-1]).name
    barred = {Path(name).name for name in names[data.held_out]}
    train, val = (
        [
            p
            for p in sorted((data.sources / "fairface/fair_face" / part).glob("*.jpg"))
            if p.name not in barred and not (part == "train" and first <= p.name <= last)
        ]
        for part in ("train", "val")
    )
    return train + val[CALIBRATION:], val[:CALIBRATION]


def fitted(paths: Iterable[Path]) -> Iterator[Photo]:
    for image in map(ldisr.read_image, paths):
        if (face := ldisr.fit_landmarks(image, _BOX)).confidence >= 0.5:
            yield image, face.landmarks


def chip_of(photo: Photo) -> Array:
    return cv2.warpAffine(photo[0], chips.placement(photo[1]), (chips.SIDE, chips.SIDE))


def labelled(photos: Iterator[Photo], teacher: Teacher) -> tuple[Array, Array]:
    """Their crops, and the teacher's embeddings."""
    cut, embeddings, model = [], [], ldisr.Model.default()
    while batch := list(islice(photos, 4)):
        cut += [crops.pixels_of(crops.cut_crop(*photo, "rgb", model)) for photo in batch]
        embeddings.append(teacher(np.array(list(map(chip_of, batch)))))
    return np.array(cut), np.concatenate(embeddings)
