"""Relighting video files."""

import os
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from ldisr.errors import InputError
from ldisr.files.atomic import PathLike
from ldisr.lighting import Light
from ldisr.lighting.light import checked_light
from ldisr.video.relighter import Relighter

#: Is told the frames done so far, and about how many there are, if that is known.
OnProgress: TypeAlias = Callable[[int, int | None], object]


def relight_video(
    path: PathLike | Iterable[PathLike],
    output: PathLike,
    light: Light,
    *,
    quality: int | None = None,
    fps: float = 30,
    workers: int = 1,
    progress: OnProgress | None = None,
    **options: Any,
) -> int:
    """Write a copy of a video with every face under `light`. Frames without one pass through.

    The copy is 8-bit 4:2:0 H.264. It keeps the sound, timestamps, rotation, pixel aspect and
    colour tags, and none of the metadata. It appears whole or not at all.

    Parameters
    ----------
    path : path, or list of paths
        Whatever `read_video` takes.
    output : path
        Ends in .mp4, .m4v, .mov or .mkv.
    light : Light
    quality : int, optional
        1 to 100. The default, about 80, shows no loss.
    fps : float
        The rate of images. A video has its own.
    workers : int
        The threads of the decoder, and of the encoder.
    progress : callable, optional
        Is called after each frame with the number done and an estimate of the total, or None.
    **options
        Those of `Relighter`, such as `strength`, `exposure`, `fade` and `model`.

    Returns
    -------
    int
        The number of frames.

    Raises
    ------
    DamagedVideoError
        If the input is cut short or damaged. `output` then holds all that could be decoded.
    """
    from ldisr.video.source import open_source
    from ldisr.video.writer import open_writer

    relighter, done = Relighter(checked_light(light, "light"), **options), 0
    with open_source(path, fps, workers) as source:
        if isinstance(path, str | os.PathLike) and is_same_file(path, output):
            raise InputError(f"{output}: is the input; expected another name for the output")
        with open_writer(output, source, quality, workers) as writer:
            frames = ((p, p.pixels, p.timestamp) for p in source.pictures(writer.hear))
            for done, (picture, shares) in enumerate(relighter._planned(frames), 1):
                canvas = writer.canvas(picture)
                relighter._apply(canvas, shares, canvas)
                writer.write(picture)
                if progress:
                    progress(done, source.frame_count)
        source.check()
    return done


def normalize_video(path: PathLike | Iterable[PathLike], output: PathLike, **options: Any) -> int:
    """Even out the light on every face: `relight_video` to `Light.even()`, with its options."""
    return relight_video(path, output, Light.even(), **options)


def is_same_file(first: PathLike, second: PathLike) -> bool:
    return os.path.exists(second) and os.path.samefile(first, second)
