"""Faces through video."""

from ldisr.tracking.track import Track
from ldisr.tracking.tracker import Tracker

__all__ = ["Track", "Tracker"]
