"""Scenes in which a detector can only be wrong, and the places in them that it falls for."""

import string
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from ldisr import _core
from ldisr.arrays import Array, Floats
from ldisr.frames import Frame
from ldisr.geometry.shapes import similarity
from ldisr.model.network import Network
from recipe.data import TrainingData
from recipe.faces import examples
from recipe.finder.photos import Crowd, label_people
from recipe.finder.variation import WildVariation

SIDE = 256
_CHARACTERS = list(string.ascii_letters + string.digits + "    ")


class Scene(NamedTuple):
    frame: Frame
    #: Rows of (x, y, size) of the faces that it does show.
    faces: Array

    def away_from_faces(self, places: Floats) -> Floats:
        """Those rows (a, b, x, y) that are far from each face in position or in size."""
        sizes = np.hypot(places[:, 0], places[:, 1])[:, None]
        distances = np.linalg.norm(places[:, None, 2:] - self.faces[:, :2], axis=2)
        near = distances < 0.55 * np.maximum(sizes, self.faces[:, 2])
        alike = abs(np.log2(sizes / self.faces[:, 2])) < 1.05
        return places[~(near & alike).any(1)]

    def proposals(self, proposer: Network, min_size: float) -> Floats:
        """Each is rolled as the face that it was taken for."""
        _, x, y, size, turns = _core.faces.proposals(proposer, self.frame, min_size).T
        roll = turns * np.float32(np.pi / 2)
        return self.away_from_faces(np.stack([size * np.cos(roll), size * np.sin(roll), x, y], 1))


def scenes(data: TrainingData, variation: WildVariation, rng: Generator) -> Iterator[Scene]:
    """Backgrounds, alone and mixed, and people: their clothes, hair and parts of their faces."""
    names, crowds = data.labels["image"], data.kept(label_people)[1]
    usable = ~data.held_out & ~np.isin(names, data.labels["other_image"])
    groups = [
        [_alone(*examples(data)[i], data) for i in np.flatnonzero(usable & chosen)]
        for chosen in (
            np.char.startswith(names, f) for f in ("fairface-wide", "congress", "london")
        )
    ]
    portraits = [crowd for crowd in crowds if (crowd.faces[:, 2] > 80).any()]
    others = [crowd for crowd in crowds if not (crowd.faces[:, 2] > 80).any()]
    groups += [groups[0], portraits, portraits, others, others, others, others]
    return _mixed(groups, variation, rng)


def held_out_scenes(
    data: TrainingData, variation: WildVariation, rng: Generator
) -> Iterator[Scene]:
    names = data.labels["image"]
    alone = np.char.startswith(names, "fairface-wide") & ~np.isin(names, data.labels["other_image"])
    people = [_alone(*examples(data)[i], data) for i in np.flatnonzero(alone & data.held_out)]
    return _mixed([people], variation, rng)


def _mixed(groups: list[list[Crowd]], variation: WildVariation, rng: Generator) -> Iterator[Scene]:
    while True:
        if rng.random() < 0.5:
            group = groups[rng.integers(len(groups))]
            image, faces = _people(*group[rng.integers(len(group))], rng)
        else:
            image, faces = _things(variation, rng), np.empty((0, 3))
        yield Scene(Frame(variation.photograph(image, rng, rng.uniform(22, 60))), faces)


def _alone(photo: Array, points: Floats, data: TrainingData) -> Crowd:
    size = abs(similarity(data.frontal_shape, points)[0].item())
    return Crowd(photo, np.array([[*points.mean(0), size]]))


def _people(photo: Array, faces: Array, rng: Generator) -> tuple[Floats, Array]:
    scale = SIDE / max(photo.shape) * rng.uniform(0.9, 1.6)
    centre = (np.array(photo.shape[::-1]) / 2).tolist()
    matrix = cv2.getRotationMatrix2D(centre, rng.normal(0, 20), scale)
    matrix[0] *= rng.choice((-1, 1))
    matrix[:, 2] = SIDE / 2 + rng.uniform(-40, 40, 2) - matrix[:, :2] @ centre
    image = cv2.warpAffine(photo, matrix, (SIDE, SIDE), borderMode=cv2.BORDER_REPLICATE)
    places = np.c_[faces[:, :2] @ matrix[:, :2].T + matrix[:, 2], faces[:, 2] * scale]
    return image / np.float32(255), places


def _things(variation: WildVariation, rng: Generator) -> Floats:
    image = variation.background(rng, SIDE, least=0.45)
    if rng.random() < 0.5:
        image = image[:, ::-1].copy()
    if rng.random() < 0.15:
        image = 1 - image
    if rng.random() < 0.25:
        other = variation.background(rng, SIDE)
        image = (image + other) / 2 if rng.random() < 0.5 else np.sqrt(image * other)
    if rng.random() < 0.25:
        # Pasted patches, as most training faces are, so that a seam is no sign of a face.
        other = variation.background(rng, SIDE)
        for x, y, side in rng.integers((0, 0, 20), (SIDE, SIDE, 70), (8, 3)):
            image[y : y + side, x : x + side] = other[y : y + side, x : x + side]
    if rng.random() < 0.3:
        _scatter(variation, image, rng)
    if rng.random() < 0.1:
        image = _lettered(image, rng)
    return image


def _scatter(variation: WildVariation, image: Floats, rng: Generator) -> None:
    """Hands, masks and the backs of heads, which are no faces though they come with them."""
    for x, y, side in rng.integers((0, 0, 35), (SIDE - 90, SIDE - 90, 90), (5, 3)):
        pictures = (variation.backs, variation.hands, variation.masks)[rng.integers(3)]
        picture = np.float32(pictures[rng.integers(len(pictures))])
        picture = np.rot90(picture, rng.integers(4) * (pictures is variation.hands))
        grey, alpha = cv2.split(cv2.resize(picture, (side, side), interpolation=cv2.INTER_AREA))
        grey, alpha = grey / grey.max() * np.float32(rng.uniform(0.3, 1)), alpha / alpha.max()
        image[y : y + side, x : x + side] += alpha * (grey - image[y : y + side, x : x + side])


def _lettered(image: Floats, rng: Generator) -> Floats:
    ink = np.zeros(image.shape, np.uint8)
    for top in range(30, SIDE, 40):
        text = "".join(rng.choice(_CHARACTERS, 16))
        font, thickness = rng.integers((0, 1), (5, 5)).tolist()
        cv2.putText(ink, text, (0, top), font, rng.uniform(0.6, 2), (255,), thickness, cv2.LINE_AA)
    return image + ink / np.float32(255) * (np.float32(rng.random()) - image)
