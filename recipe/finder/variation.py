"""Faces as they come in the wild: of any pose, and behind masks, sunglasses, hats and hands."""

import copy
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from ldisr import Model, _core
from ldisr.arrays import Array, Floats
from ldisr.geometry import ibug
from ldisr.geometry.shapes import as_complex
from ldisr.training.examples import Example
from ldisr.training.relighting import random_relighter
from ldisr.training.variation import Variation
from recipe.data import SEED, TrainingData
from recipe.faces import backgrounds, examples, rarity
from recipe.finder import covers
from recipe.finder.avatars import render_avatars
from recipe.finder.photos import label_faces, label_people
from recipe.finder.rounds import ROUNDS

_YAWS = np.arange(-90, 91, 5)


class WildVariation(Variation):
    """For the round `number`. `trust` is how much each example's points count in a loss."""

    def __init__(self, data: TrainingData, model: Model, number: int) -> None:
        self._round = ROUNDS[number]
        self.covered_share = self._round.covered
        known = [examples(data)[index] for index in np.flatnonzero(~data.held_out)]
        labelled = data.kept(label_faces) + data.kept(label_people)[0]
        photos = known + [face.example for face in labelled]
        rendered, rng = data.kept(render_avatars), np.random.default_rng(SEED)
        self.backgrounds, self._solver = backgrounds(data), data.pose_solver
        avatars = [
            Example(np.uint8(255 * self.in_front(picture, rng)), points)
            for (picture, points), hidden in 3 * list(zip(*rendered[:2], strict=True))
            if hidden.mean() < 0.55
        ]
        disagreements = np.r_[np.zeros(len(known)), [face.disagreement for face in labelled]]
        self.trust = np.r_[np.interp(disagreements, (0.02, 0.06), (1, 0.3)), [0.7] * len(avatars)]
        weights = np.array([rarity(example, data) for example in photos]) ** 0.7
        if self._round.hard:
            weights *= [_worth(example) for example in photos]
        # Halved, as `Variation` doubles the weight of what shows the whole head.
        each = self._round.avatars * weights.sum() / len(avatars) / 2
        weights = np.r_[weights, np.full(len(avatars), each)]
        relighter = random_relighter(model)
        super().__init__(
            photos + avatars, data.frontal_shape, ibug.MIRROR, self.backgrounds, relighter, weights
        )
        self.masks = covers.read_masks(data.sources)
        self.hands, self.backs = rendered.hands, rendered.backs
        self._turned_away = self._by_yaw(rendered.faces, np.array(rendered.hidden))

    def held_out(self, data: TrainingData) -> "WildVariation":
        """The same covers and cameras, on the faces and backgrounds that no stage learns from."""
        faces = [examples(data)[index] for index in np.flatnonzero(data.held_out)]
        other, behind = copy.copy(self), backgrounds(data, held_out=True)
        Variation.__init__(other, faces, self.mean_shape, self.mirror, behind, self.relighter)
        return other

    def in_front(self, picture: Array, rng: Generator) -> Floats:
        """A square of grey and coverage, over a background."""
        grey, alpha = cv2.split(picture / np.float32(255))
        behind = self.background(rng, len(picture))
        return cv2.GaussianBlur(grey + (1 - alpha) * behind, (3, 3), 0.55)

    def turned_away(self, points: Floats) -> Array:
        """How likely the head itself hides each point, from the avatars of the same yaw."""
        return self._turned_away[abs(_YAWS - self._yaw(points)).argmin()]

    def _yaw(self, points: Floats) -> float:
        return _core.faces.pose(self._solver, points)[0]

    def _by_yaw(self, faces: list[Example], hidden: Array) -> Array:
        yaws = np.array([self._yaw(face.points) for face in faces])
        nearness = np.exp(-(((_YAWS[:, None] - np.r_[yaws, -yaws]) / 7) ** 2)) + 1e-30
        return nearness @ np.r_[hidden, hidden[:, ibug.MIRROR]] / nearness.sum(1, keepdims=True)

    def cover(self, image: Floats, points: Floats, rng: Generator, size: float) -> Array:
        def pattern() -> Floats:
            return self.background(rng, len(image))

        def one_of(pictures: list[Array]) -> Array:
            return pictures[rng.integers(len(pictures))]

        face = image.shape, as_complex(points), size
        kind = rng.uniform(0, 1.3 if self._round.hard else 1)
        if 0.78 < kind <= 1:
            return super().cover(image, points, rng, size)
        columns, rows = np.clip(points, 0, len(image) - 1).astype(int).T
        skin = float(np.median(image[rows[27:36], columns[27:36]]))
        layers = []
        if 0.5 < kind < 0.62 or rng.random() < 0.2:
            layers.append(covers.hat(*face, pattern, rng))
        if kind < 0.36:
            cloth, alpha = covers.face_mask(*face, one_of(self.masks), pattern, rng)
            # In a dark photo the cloth is dark too.
            layers.append((cloth * np.float32(min(1, 0.25 + 2 * skin)), alpha))
        elif kind < 0.5:
            layers.append(covers.sunglasses(*face, pattern, rng))
        elif kind > 1:
            layers.append(self._neighbour(len(image), size, skin, rng))
        elif kind > 0.62:
            layers.append(covers.hand(*face, one_of(self.hands), skin, rng))
        hidden = np.zeros(len(points), bool)
        for picture, alpha in layers:
            image += (alpha * (picture.clip(0, 1) - image)).astype(np.float32)
            hidden |= alpha[rows, columns] > 0.4
        return hidden

    def _neighbour(
        self, side: int, size: float, skin: float, rng: Generator
    ) -> tuple[Array, Array]:
        """Another head, cheek to cheek or in the row in front, and its coverage."""
        index, size = self._roomy[rng.integers(len(self._roomy))], size * rng.uniform(0.9, 1.2)
        other = self._place(index, rng, size, rng.normal(0, 0.25))[0]
        alpha, middle = np.zeros_like(other), len(other) // 2
        axes = int(size * rng.uniform(0.55, 0.7)), int(size * 0.85)
        cv2.ellipse(alpha, (middle, middle - int(0.2 * size)), axes, 0, 0, 360, (1,), -1)
        other *= np.clip(skin / (other[alpha > 0].mean() + 0.01), 0.4, 1.5) * rng.uniform(0.6, 1.1)
        angle = rng.uniform(-0.3, np.pi + 0.3)
        shift = size * rng.uniform(0.85, 1.2) * np.array([np.cos(angle), 1.3 * np.sin(angle)])
        matrix = np.c_[np.eye(2), side / 2 - middle + shift]
        both = np.dstack([other, cv2.blur(alpha, (3, 3))])
        return cv2.split(cv2.warpAffine(both, matrix, (side, side)))

    def photograph(self, image: Floats, rng: Generator, size: float) -> Array:
        """Also shaken, and compressed."""
        if rng.random() < self._round.shaken:
            length = 1 + int(size * rng.uniform(0.03, 0.12)) | 1
            kind = rng.integers(3) if self._round.hard else int(rng.random() > 0.7)
            image = cv2.blur(image, ((length, 1), (1, length), (length, length))[kind])
        photo = super().photograph(image, rng, size)
        if rng.random() < 0.2:
            quality = (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(30, 90)))
            photo = cv2.imdecode(cv2.imencode(".jpg", photo, quality)[1], cv2.IMREAD_GRAYSCALE)
        return photo


def _worth(example: Example) -> float:
    """Wide-open mouths are rare, and so are photos that show the head's surroundings."""
    image, points = example
    size = np.linalg.norm(points[27] - points[8])
    gape = np.interp(np.linalg.norm(points[62] - points[66]) / size, (0.09, 0.2), (1, 8))
    return float(gape * (1.7 if min(image.shape) > 2.2 * size else 1))


wild_variation = cache(WildVariation)
