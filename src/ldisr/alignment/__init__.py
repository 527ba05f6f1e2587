"""Finding faces and their landmarks."""

from ldisr.alignment.face import Face, Pose
from ldisr.alignment.finding import find_faces, fit_landmarks
from ldisr.alignment.landmarks import LandmarksLike as LandmarksLike
from ldisr.alignment.landmarks import resolve_landmarks as resolve_landmarks

__all__ = ["Face", "Pose", "find_faces", "fit_landmarks"]
