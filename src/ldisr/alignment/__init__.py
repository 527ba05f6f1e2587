"""Finding faces and their landmarks."""

from ldisr.alignment.face import Face, Pose
from ldisr.alignment.landmarks import LandmarksLike as LandmarksLike
from ldisr.alignment.landmarks import resolve_landmarks as resolve_landmarks

__all__ = ["Face", "Pose"]
