"""Reading, relighting and writing video. PyAV is loaded by the first call that needs it."""

from ldisr.video.formats import DamagedVideoError
from ldisr.video.reading import TimedFrame, read_video

__all__ = ["DamagedVideoError", "TimedFrame", "read_video"]
