"""What the finder's three networks see of varied faces, and what they should say."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ldisr import Model, _core
from ldisr.arrays import Array, Floats
from ldisr.frames import Frame
from ldisr.geometry import ibug
from ldisr.geometry.shapes import as_complex, as_points
from ldisr.training.distribution import untrained_model
from recipe.data import SEED, TrainingData
from recipe.finder.rounds import ROUNDS
from recipe.finder.variation import wild_variation


class Window(NamedTuple):
    """Its side, and the size of a face in it, in samples."""

    side: int
    face: int

    def cut(self, frame: Frame, places: Floats) -> Array:
        return _core.faces.windows(frame, places, *self)


PROPOSER, VERIFIER, LOCATOR = Window(24, 15), Window(40, 28), Window(64, 40)


class Lessons(NamedTuple):
    windows: Array
    #: The way to the face: x and y in its sizes, octaves and roll. For the locator: its points'
    #: offsets, how likely each is hidden, and how much they count.
    targets: Floats


def face_windows(data: TrainingData, model: Model, number: int) -> dict[Window, Lessons]:
    rng, variation = np.random.default_rng([SEED, number]), wild_variation(data, model, number)
    mean = data.frontal_shape
    shape = untrained_model(data.labels["landmarks"][:200], mean, data.pose_solver)
    lessons: dict[Window, Lessons] = {}
    done, count = 0, data.amount(ROUNDS[number].faces)
    while done < count:
        size = rng.uniform(17, 38) if rng.random() < 0.3 else rng.uniform(38, 58)
        roll = rng.uniform(-0.85, 0.85) if rng.random() < 0.15 else rng.normal(0, 0.2)
        image, points, covered, example = variation.draw(rng, size, roll)
        if not shows_enough(image, points, covered):
            continue
        frame, (a, b) = Frame(image), _core.faces.head_frame(shape, points)
        for window, offsets in _offsets(np.angle(a), rng).items():
            turn = a / 2 ** offsets[:, 2] * np.exp(-1j * offsets[:, 3])
            centre = b - turn * (offsets[:, 0] + 1j * offsets[:, 1])
            places = np.stack([turn.real, turn.imag, centre.real, centre.imag], 1, dtype=np.float32)
            targets = offsets
            if window == LOCATOR:
                moves = as_points((as_complex(points) - centre[:, None]) / turn[:, None]) - mean
                hidden = np.tile(np.maximum(covered, variation.turned_away(points)), (3, 1))
                trust = variation.trust[example] * np.array([1, 1, 0.5])
                targets = np.c_[moves.reshape(3, -1), hidden, trust]
            parts = window.cut(frame, places), targets.astype(np.float16)
            if not done:
                # Gigabytes, which joining the parts at the end would double.
                lessons[window] = Lessons(*(np.concatenate([part] * count) for part in parts))
            for whole, part in zip(lessons[window], parts, strict=True):
                whole[done * len(part) :][: len(part)] = part
        done += 1
    return lessons


def shows_enough(image: Array, points: Floats, covered: Array) -> bool:
    """To learn from a face that nobody could make out would only teach false ones."""
    columns, rows = np.clip(points, 0, np.array(image.shape[::-1]) - 1).astype(int).T
    levels = image[rows, columns][~covered]
    eyes = covered[ibug.LEFT_EYE.start : ibug.RIGHT_EYE.stop]
    if covered.mean() > (0.7 if eyes.mean() < 0.3 else 0.45):
        return False
    return bool(levels.std() > 3 + 0.05 * levels.mean() and levels.mean() < 235)


def _offsets(roll: float, rng: Generator) -> dict[Window, Array]:
    proposer = rng.uniform(-1, 1, (4, 4)) * (0.145, 0.145, 0.28, 0)
    # A first look, upright and as rough as a proposal; and a second.
    verifier = rng.normal(0, (0.08, 0.08, 0.22, 0.25), (2, 4)) * [[1], [0.5]]
    proposer[:, 3] = verifier[0, 3] = roll
    locator = rng.normal(0, (0.03, 0.03, 0.07, 0.07), (3, 4)) * [[0.8], [1.5], [3.8]]
    return {PROPOSER: proposer, VERIFIER: verifier, LOCATOR: locator}
