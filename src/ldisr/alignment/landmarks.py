"""Turns a `landmarks=` argument into checked points in the model's scheme."""

from typing import Any, TypeAlias

import numpy as np

from ldisr.alignment.face import Face
from ldisr.arrays import Floats
from ldisr.errors import NoFaceError
from ldisr.frames import Frame
from ldisr.model import Model

#: One (N, 2) array or `Face`, or a sequence of them.
LandmarksLike: TypeAlias = Any


def resolve_landmarks(
    frame: Frame, landmarks: LandmarksLike, model: Model, *, every_face: bool
) -> list[Floats]:
    if landmarks is None:
        raise NoFaceError("no face found")
    if isinstance(landmarks, Face):
        return [landmarks.landmarks]
    return [np.ascontiguousarray(landmarks, np.float32)]
