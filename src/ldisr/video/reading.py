"""Reading the frames of a video."""

from collections.abc import Generator, Iterable
from typing import Any, Literal, NamedTuple

from ldisr.errors import InputError
from ldisr.files.atomic import PathLike


class TimedFrame(NamedTuple):
    """An upright image and its time in seconds: the arguments of `Tracker.update`."""

    image: Any
    timestamp: float


def read_video(
    source: PathLike | Iterable[PathLike],
    *,
    channel_order: Literal["rgb", "bgr", "native"] = "rgb",
    fps: float = 30,
    workers: int = 1,
) -> Generator[TimedFrame, None, None]:
    """Yield the frames of a video, upright and deinterlaced, with their real timestamps.

    Parameters
    ----------
    source : path, or list of paths
        A local video file; a folder of images, taken in natural order (2 before 10); or a list
        of images, taken as given.
    channel_order : {"rgb", "bgr", "native"}
        "rgb" and "bgr" give (H, W, 3) uint8 arrays, with HDR as an ordinary screen shows it.
        "native" loses nothing and is the fastest, and every call of this library takes it:
        a read-only `YuvFrame` from a video, an image's own array.
    fps : float
        The rate of images. A video has its own.
    workers : int
        The most threads for the decoder. Large frames get fewer.

    Yields
    ------
    TimedFrame
        `(image, timestamp)`. Timestamps always rise.

    Raises
    ------
    DamagedVideoError
        After the last frame, if the file is cut short or some of it could not be decoded.
    FileError
        In place of the first frame, if the file is missing, no video or past a limit.

    Examples
    --------
    >>> for image, timestamp in read_video("clip.mp4"):  # doctest: +SKIP
    ...     tracks = tracker.update(image, timestamp)
    """
    from ldisr.video.source import open_source

    if channel_order not in ("rgb", "bgr", "native"):
        raise InputError(f"channel_order is {channel_order!r}; expected 'rgb', 'bgr' or 'native'")
    with open_source(source, fps, workers) as opened:
        for picture in opened.pictures():
            image = picture.pixels if channel_order == "native" else picture.image(channel_order)
            yield TimedFrame(image, picture.timestamp)
        if damage := opened.damage():
            raise damage
