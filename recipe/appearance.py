"""The default appearance model: everyone in the training folder whose whole face shows."""

from collections import defaultdict

import numpy as np

import ldisr
from ldisr.model.appearance import AppearanceModel
from ldisr.training.appearance import train_appearance_model
from ldisr.training.examples import Example
from recipe.data import SEED, TrainingData
from recipe.faces import examples

#: How far, in face sizes, the points may reach past the photo's edge.
_OVERHANG = 0.08
_COPIES = 10


def people(data: TrainingData) -> dict[str, list[Example]]:
    grouped = defaultdict(list)
    names = np.where(data.labels["person"] == "", data.labels["image"], data.labels["person"])
    for name, example, held in zip(names, examples(data), data.held_out, strict=True):
        # Two crops of one photo say nothing of how a person varies.
        second_crop = name.startswith("fair") and name in grouped
        if not held and not second_crop and _is_whole(example):
            grouped[name].append(example)
    return grouped


def _is_whole(example: Example) -> bool:
    points = example.points
    overhang = max(-points.min(), (points - example.image.shape[::-1]).max())
    return bool(overhang < _OVERHANG * np.ptp(points, axis=0).mean())


def build(data: TrainingData, model: ldisr.Model) -> AppearanceModel:
    copies = data.amount(_COPIES, 4)
    return train_appearance_model(people(data), copies=copies, seed=SEED, model=model)
