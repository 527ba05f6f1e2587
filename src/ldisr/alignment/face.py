"""A fitted face."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ldisr.arrays import Array, Floats

#: Confidences: the least of a good fit, and that below which the points mean nothing.
GOOD, LOST = 0.5, 0.05


class Pose(NamedTuple):
    """A head's rotation in degrees.

    Positive `yaw` turns the nose to the image's right, positive `pitch` lifts it, and positive
    `roll` tilts the head clockwise in the image.
    """

    yaw: float
    pitch: float
    roll: float


@dataclass(frozen=True, eq=False, slots=True)
class Face:
    """A face in an image.

    Attributes
    ----------
    landmarks : (N, 2) float32 array
        Points (x, y); the 68 iBUG points with the default model.
    box : tuple
        (x, y, width, height) around the landmarks.
    confidence : float
        From 0 to 1; at least 0.5 for a real face, and above 0.8 only for a clear view of it.
    pose : Pose
    hidden : (N,) bool array
        The points that are covered, on the far side of the head, or outside the image.
    """

    landmarks: Floats = field(repr=False)
    box: tuple[float, float, float, float]
    confidence: float
    pose: Pose
    hidden: Array = field(repr=False, default_factory=lambda: np.zeros(0, bool))

    def __post_init__(self) -> None:
        if not len(self.hidden):
            object.__setattr__(self, "hidden", np.zeros(len(self.landmarks), bool))
