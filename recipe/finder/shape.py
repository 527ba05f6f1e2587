"""Trains the default shape model: its search, with the code that trains users' own, and its
landmark network."""

from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
from numpy.random import Generator

from ldisr import Model
from ldisr.geometry.shapes import as_complex, as_points
from ldisr.model.network import Network
from ldisr.model.shape import ShapeModel
from ldisr.training.examples import Example, make_example
from ldisr.training.search import TRACKING_STAGE
from ldisr.training.shape import learn_search
from recipe.data import SEED, TrainingData
from recipe.faces import face_variation
from recipe.finder.detector import passing
from recipe.finder.locator import train_locator
from recipe.finder.rounds import LAST
from recipe.finder.scenes import scenes
from recipe.finder.variation import wild_variation
from recipe.workers import side_by_side


def build(data: TrainingData, model: Model) -> ShapeModel:
    steps = (train_locator, train_search)
    side_by_side(data, *(partial(data.keep, step, model) for step in steps))
    return started_by(*(data.kept(step, model) for step in steps))


def train_search(data: TrainingData, model: Model) -> ShapeModel:
    """On faces that are mostly in sight, as it refines no others."""
    non_faces = _near_misses(data, model, data.amount(40_000), np.random.default_rng(SEED + 1))
    variation, samples = face_variation(data, model), data.amount(300_000)
    return learn_search(variation, data.pose_solver, samples, SEED, non_faces)


def started_by(locator: Network, shape: ShapeModel) -> ShapeModel:
    """`shape` with the network in place of its coarse stages."""
    experts = shape.stages[:TRACKING_STAGE, 1].sum()
    firsts = {len(shape.stages): TRACKING_STAGE, len(shape.expert_weights): experts}
    staged = ("stages", "expert_", "pooling_", "output_", "retention")
    arrays = {n: a[firsts[len(a)] :] for n, a in shape.arrays().items() if n.startswith(staged)}
    return replace(shape, **arrays, locator=locator)


def _near_misses(data: TrainingData, model: Model, count: int, rng: Generator) -> list[Example]:
    """In each of `count` scenes, a place that the detector comes near to calling a face."""
    detector, mean, misses = model.detector, as_complex(data.frontal_shape), []
    for scene in islice(scenes(data, wild_variation(data, model, LAST), rng), count):
        for a, b, x, y in passing(scene, detector.proposer, detector.verifier, 24, -5)[1][:1]:
            points = as_points(complex(a, b) * mean + complex(x, y))
            misses.append(make_example(scene.frame, points))
    return misses
