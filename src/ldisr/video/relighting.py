"""Relighting video files."""

import os
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from ldisr.errors import InputError, NoFaceError
from ldisr.files.atomic import PathLike
from ldisr.files.metadata import Policy
from ldisr.frames import DEFAULT_GAMMA, Gamma
from ldisr.lighting import Light
from ldisr.lighting.light import checked_light
from ldisr.tracking.tracker import MAX_FACES
from ldisr.video.formats import OnLoss, is_standard
from ldisr.video.relighter import Relighter

#: Is told the frames done so far, and about how many there are, if that is known.
OnProgress: TypeAlias = Callable[[int, int | None], object]


def relight_video(
    path: PathLike | Iterable[PathLike],
    output: PathLike,
    light: Light | None,
    *,
    gamma: Gamma | None = None,
    quality: int | None = None,
    metadata: Policy = "safe",
    fps: float = 30,
    workers: int = 1,
    progress: OnProgress | None = None,
    on_loss: OnLoss | None = None,
    **options: Any,
) -> int:
    """Write a copy of a video with every person under `light`. Frames without one pass through.

    The copy keeps the picture's depth, chroma, alpha and colour, and the file's other streams,
    chapters and tags, less the location. It appears whole or not at all.

    Parameters
    ----------
    path : path, or list of paths
        Whatever `read_video` takes.
    output : path
        Ends in .mp4, .m4v, .mov, .mkv or .y4m.
    light : Light
        None only with `enhance=True`, which `enhance_video` passes.
    gamma : float or str, optional
        The pixels' encoding. By default it is what the video's transfer tag says.
    quality : int, optional
        1 to 100. The default, about 80, shows no loss.
    metadata : {"safe", "all", "none"}
        The tags that are kept. "safe" leaves out the location and serial numbers.
    fps : float
        The rate of images. A video has its own.
    workers : int
        The most threads for the decoder, and for the encoder. Large frames get fewer.
    progress : callable, optional
        Is called after each frame with the number done and an estimate of the total, or None.
    on_loss : callable, optional
        Is called with a line on each thing that the output cannot hold. By default that is a
        warning of the logger "ldisr", which goes to stderr.
    **options
        Those of `Relighter`, such as `strength`, `exposure`, `fast`, `fade` and `model`.

    Returns
    -------
    int
        The number of frames.

    Raises
    ------
    NoFaceError
        If no frame shows a face. Nothing is written.
    DamagedVideoError
        If the input is cut short or damaged. `output` then holds all that could be decoded.
    """
    from ldisr.video.memory import TRANSCODING
    from ldisr.video.source import open_source
    from ldisr.video.writer import open_writer

    options = {"max_faces": MAX_FACES, "gamma": DEFAULT_GAMMA if gamma is None else gamma} | options
    relighter = Relighter(
        light if options.get("enhance") else checked_light(light, "light"), **options
    )
    done, any_face = 0, False
    with open_source(path, fps, workers, gamma, TRANSCODING) as source:
        if isinstance(path, str | os.PathLike) and is_same_file(path, output):
            raise InputError(f"{output}: is the input; expected another name for the output")
        with open_writer(output, source, quality, workers, on_loss, metadata) as writer:
            for done, picture in enumerate(source.pictures(writer.carry), 1):
                canvas = writer.canvas(picture, in_rows=not options.get("fast"))
                relighter.update(canvas, picture.timestamp, canvas)
                del canvas
                any_face |= bool(relighter.people)
                writer.write(picture)
                if progress:
                    progress(done, source.frame_count)
            damage = source.damage()
            if not (any_face or damage):
                raise NoFaceError(f"no face found in any of {done:,} frames")
    if damage:
        raise damage
    return done


def normalize_video(path: PathLike | Iterable[PathLike], output: PathLike, **options: Any) -> int:
    """Even out the light on everyone: `relight_video` to `Light.even()`, with its options."""
    return relight_video(path, output, Light.even(), **options)


def enhance_video(
    path: PathLike | Iterable[PathLike],
    output: PathLike,
    light: Light | None = None,
    strength: float = 1.0,
    **options: Any,
) -> int:
    """Mend a badly lit video, as `enhance` does a photo. The options are `relight_video`'s."""
    return relight_video(path, output, light, strength=strength, enhance=True, **options)


def is_same_file(first: PathLike, second: PathLike) -> bool:
    if is_standard(first) or is_standard(second):
        return False
    return os.path.exists(second) and os.path.samefile(first, second)
