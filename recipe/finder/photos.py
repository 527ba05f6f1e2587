"""Model-labelled photos from the open sources: faces of every pose, and scenes with people."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from ldisr.arrays import Array, Floats
from ldisr.training.examples import Example
from recipe.data import TrainingData, read_rgb
from recipe.finder.teachers import Teachers
from recipe.portraits.photos import tiles

#: In face sizes. Profiles come to about 0.04; most of those above this are wrong.
_MOST_DISAGREEMENT = 0.06


class Labelled(NamedTuple):
    example: Example
    #: Between the teacher's crops, in face sizes.
    disagreement: float


class Crowd(NamedTuple):
    """A grey photo, and rows of (x, y, size) for all in it that may be a face."""

    image: Array
    faces: Array


def label_faces(data: TrainingData) -> list[Labelled]:
    """FairFace's crops that the training folder lacks, the hard ones among them."""
    teachers = Teachers(data.sources)
    known = {Path(name).name for name in data.labels["image"] if name.startswith("fairface-tight")}
    paths = sorted((data.sources / "fairface" / "fair_face").glob("*/*.jpg"))
    faces = []
    for path in data.some(paths, 100):
        if path.parent.name != "train" or path.name not in known:
            image = read_rgb(path)
            faces += _central_face(teachers, image, *teachers.detect(image, 96, 16), 112)
    return faces


def label_people(data: TrainingData) -> tuple[list[Labelled], list[Crowd]]:
    """Photos that show more than a face: the face in the middle of each, and the whole scenes."""
    teachers, faces, crowds = Teachers(data.sources), [], []
    for image, side, is_portrait in data.some(_people(data)):
        scores, detections = teachers.detect(image, side)
        corners = (detections[:, :2] + 0.5) * 256 / len(image) - 0.5
        places = np.c_[corners.mean(1), 0.85 * np.ptp(corners, axis=1).mean(1)]
        crowds.append(Crowd(_grey(image, 256), places))
        if is_portrait:
            faces += _central_face(teachers, image, scores, detections, 176)
    return faces, crowds


def _people(data: TrainingData) -> Iterator[tuple[Array, int, bool]]:
    """Square photos, the side to search each at, and whether its central face is to be learnt."""
    backgrounds = {path.stem for path in data.root.glob("backgrounds/*.jpg")}
    for path in sorted((data.sources / "flickr" / "dataset" / "images").glob("*.png")):
        if path.stem not in backgrounds:
            yield read_rgb(path), 448, False
    known = {Path(name).stem for name in data.labels["image"] if name.startswith("fairface-wide")}
    for path in sorted((data.sources / "fairface-wide" / "fairface").glob("fairface_*.jpg")):
        if path.stem[-4:] not in known:
            yield read_rgb(path), 320, True
    for path in sorted((data.sources / "sfhq" / "figures").glob("textual_search_2_*")):
        for tile in tiles(read_rgb(path)):
            yield cv2.resize(tile, (320, 320), interpolation=cv2.INTER_AREA), 160, True


def _central_face(
    teachers: Teachers, image: Array, scores: Floats, detections: Floats, side: int
) -> list[Labelled]:
    """As an example of `side` pixels, unless the teachers are unsure."""
    corners = detections[:, :2] / len(image)
    central = (abs(corners.mean(1) - 0.5) < 0.25).all(1) & (np.ptp(corners, axis=1) > 0.2).all(1)
    for detection in detections[central & (scores > 0.6)][:1]:
        points, disagreement = teachers.landmarks(image, detection)
        if disagreement < _MOST_DISAGREEMENT:
            points = (points + 0.5) * np.float32(side / len(image)) - 0.5
            return [Labelled(Example(_grey(image, side), points), disagreement)]
    return []


def _grey(image: Array, side: int) -> Array:
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    return cv2.resize(grey, (side, side), interpolation=cv2.INTER_AREA)
