"""Chooses the detector's thresholds, on held-out faces and backgrounds."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice

import click
import numpy as np
from numpy.random import Generator

from ldisr import Model, _core
from ldisr.frames import Frame
from ldisr.geometry.shapes import similarity
from ldisr.model.detector import Detector
from recipe.data import SEED, TrainingData
from recipe.finder.rounds import LAST
from recipe.finder.scenes import Scene, held_out_scenes
from recipe.finder.variation import WildVariation, wild_variation
from recipe.finder.windows import shows_enough

#: Each of the verifier's two looks may lose this share of the faces that are found without it.
#: Less than that costs a quarter more time, and finds no more.
LOSS, FACES = 0.005, 5000
#: The last threshold lets this share of the scenes have a false face. A scene, searched down to
#: 20 px, has about as many places as a photo of 640×480 searched as usual.
FALSE_RATE, SCENES = 0.002, 30_000
_MIN_SIZE = 20
_LEVELS = np.arange(-8, 24, 0.25)

Test = Callable[[Model, Scene], bool]


def build(data: TrainingData, model: Model) -> Detector:
    rng, variation = np.random.default_rng(SEED), wild_variation(data, model, LAST).held_out(data)
    faces = list(islice(_faces(variation, rng), data.amount(FACES)))
    for index in range(3):
        model = _with(model, index, _LEVELS[0])
    for look in range(2):
        faces = _passing(model, _is_found, faces)
        model = _with(model, look, _level(model, look, _is_found, faces, (1 - LOSS) * len(faces)))
    count = data.amount(SCENES)
    wrong = _passing(model, _has_false_face, islice(held_out_scenes(data, variation, rng), count))
    model = _with(model, 2, _level(model, 2, _has_false_face, wrong, FALSE_RATE * count))
    found = len(_passing(model, _is_found, faces)) / data.amount(FACES)
    click.echo(f"thresholds {model.detector.thresholds} find {found:.1%}", err=True)
    return model.detector


def _faces(variation: WildVariation, rng: Generator) -> Iterator[Scene]:
    while True:
        image, points, covered, _ = variation.draw(rng, rng.uniform(22, 60), rng.normal(0, 0.2))
        if shows_enough(image, points, covered):
            size = abs(similarity(variation.mean_shape, points)[0].item())
            yield Scene(Frame(image), np.array([[*points.mean(0), size]]))


def _level(model: Model, index: int, test: Test, scenes: list[Scene], most: float) -> float:
    """By bisection, the lowest value of one threshold at which at most `most` scenes pass."""
    low, high, passed = 0, len(_LEVELS) - 1, 0
    while low < high:
        middle = (low + high) // 2
        trial = _with(model, index, _LEVELS[middle])
        passes = np.array([test(trial, scene) for scene in scenes], bool)
        # What passes a threshold passes all lower ones, so only one side is tried again.
        if too_low := passed + passes.sum() > most:
            low = middle + 1
        else:
            high, passed = middle, passed + passes.sum()
        scenes = [scene for scene, each in zip(scenes, passes, strict=True) if each == too_low]
    return _LEVELS[low]


def _with(model: Model, index: int, value: float) -> Model:
    thresholds = model.detector.thresholds.copy()
    thresholds[index] = value
    return replace(model, detector=replace(model.detector, thresholds=thresholds))


def _passing(model: Model, test: Test, scenes: Iterable[Scene]) -> list[Scene]:
    return [scene for scene in scenes if test(model, scene)]


def _counts(model: Model, scene: Scene) -> tuple[int, int]:
    """Of the results, and of the false ones."""
    results = _core.faces.find(model, scene.frame, _MIN_SIZE)
    frames = np.array([_core.faces.head_frame(model.shape, face[0]) for face in results], complex)
    return len(results), len(scene.away_from_faces(frames.view(float).reshape(-1, 4)))


def _is_found(model: Model, scene: Scene) -> bool:
    results, false = _counts(model, scene)
    return results > false


def _has_false_face(model: Model, scene: Scene) -> bool:
    return _counts(model, scene)[1] > 0
