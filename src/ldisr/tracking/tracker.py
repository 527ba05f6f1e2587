"""The tracker: checks a frame, runs the core's step on it, and wraps the results."""

import math
import threading
from typing import NoReturn

from ldisr import _core
from ldisr.alignment import Pose
from ldisr.alignment.finding import least_size
from ldisr.errors import InputTypeError
from ldisr.frames import ChannelOrder, Gamma, ImageLike, checked_frame
from ldisr.kernels.arguments import checked_number, whole_number
from ldisr.lighting.arguments import checked_gamma
from ldisr.lighting.light import light_of_estimate
from ldisr.model.model import Model, resolve_model
from ldisr.recognition import Gallery
from ldisr.recognition.gallery import index_of
from ldisr.recognition.matching import checked_threshold
from ldisr.recognition.templates import vector_of
from ldisr.tracking.track import Track

MAX_FACES = int(_core.checks.limits("max_faces")[1])


class Tracker:
    """Follows faces through a stream, with their identity and light.

    The method is that of Edwards, Taylor and Cootes (1998). Use one tracker a stream. Trackers run
    in parallel on threads; calls to the same one take turns.

    Parameters
    ----------
    max_faces : int
        The most faces to follow. The largest are taken first, and kept until they are lost. While
        fewer are followed, each frame also runs a slice of the search for new ones.
    gallery : Gallery, optional
        Gives tracks their names. People may be enrolled while it is in use.
    threshold : float, optional
        The least score that gets a name, as for `Gallery.identify`.
    min_size : float, optional
        The width in pixels of the smallest face sought, as for `find_faces`.
    gamma : float or str
        The pixels' encoding, for the light; 1 for a linear sensor.
    smooth : bool
        If false, landmarks and light are each frame's own.
    channel_order : str
        That of every frame, unless `update` is told another.

    Examples
    --------
    >>> tracker = Tracker(max_faces=4)
    >>> for track in tracker.update(frame, timestamp=0.04):  # doctest: +SKIP
    ...     print(track.id, track.pose.yaw, track.light.azimuth)
    """

    def __init__(
        self,
        max_faces: int = 1,
        gallery: Gallery | None = None,
        *,
        threshold: float | None = None,
        min_size: float | None = None,
        gamma: Gamma = 2.2,
        smooth: bool = True,
        channel_order: ChannelOrder = "rgb",
        model: Model | None = None,
    ) -> None:
        max_faces = whole_number(max_faces, "max_faces", 1, MAX_FACES)
        if gallery is not None and not isinstance(gallery, Gallery):
            raise InputTypeError(f"gallery is a {type(gallery).__name__}; expected a Gallery")
        self._model = resolve_model(model)
        self._settings = (max_faces, least_size(min_size), checked_gamma(gamma), bool(smooth))
        self._gallery, self._channel_order = gallery, channel_order
        self._threshold = checked_threshold(threshold)
        self._lock = threading.Lock()
        self.reset()

    def update(
        self,
        frame: ImageLike,
        timestamp: float | None = None,
        *,
        channel_order: ChannelOrder | None = None,
    ) -> list[Track]:
        """Take the stream's next frame.

        Parameters
        ----------
        frame : array or YuvFrame
            Grey, RGB or RGBA; uint8, uint16 or float32 (0 to 1). Its size may change.
        timestamp : float, optional
            In seconds, from any origin. Without timestamps, 30 frames make a second. After a step
            back, or a gap of half a second, the whole frame is searched again.

        Returns
        -------
        list of Track
            Largest first; empty if no face is in view.
        """
        pixels = checked_frame(
            frame, channel_order or self._channel_order, "frame", self._settings[2]
        )
        time = math.nan if timestamp is None else checked_number(timestamp, "timestamp")
        with self._lock:
            index = None if self._gallery is None else index_of(self._gallery)
            found = self._stream.update(pixels, time, index, self._threshold, vector_of)
        space = self._model.space
        return [
            Track(*who, points, box, sure, Pose(*pose), hidden, light_of_estimate(lit, space), *own)
            for who, points, box, sure, pose, hidden, lit, own in found
        ]

    def reset(self) -> None:
        """Forget every face, as for a new stream. Ids start from 1 again."""
        with self._lock:
            self._stream = _core.tracking.Stream(self._model, *self._settings)

    def __reduce__(self) -> NoReturn:
        raise InputTypeError("a Tracker cannot be copied or pickled; make one for each stream")
