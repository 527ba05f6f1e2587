"""Opening whatever holds frames: a video file, a pipe, a folder of images or a list of them."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from typing import TypeAlias

from ldisr.errors import InputError, InputTypeError
from ldisr.files.atomic import PathLike
from ldisr.files.formats import format_of_name
from ldisr.frames import Gamma
from ldisr.kernels.arguments import number_within
from ldisr.video.clip import Clip
from ldisr.video.formats import is_pipe
from ldisr.video.memory import DECODING
from ldisr.video.packets import open_container
from ldisr.video.pipes import open_piped_clip
from ldisr.video.sequence import ImageSequence, images_in

Source: TypeAlias = Clip | ImageSequence
_MOST_WORKERS = 1024


@contextmanager
def open_source(
    source: PathLike | Iterable[PathLike],
    fps: float = 30,
    workers: int = 1,
    gamma: Gamma | None = None,
    budget: int = DECODING,
) -> Iterator[Source]:
    """A `gamma` stands in for the video's own tag. The decoder's threads fit in `budget` bytes."""
    rate = Fraction(number_within(fps, "fps", 0.001, 10_000)).limit_denominator(1001)
    workers = int(number_within(workers, "workers", 1, _MOST_WORKERS))
    if not isinstance(source, str | os.PathLike):
        yield ImageSequence(_checked_paths(source), rate, gamma)
    elif is_pipe(source):
        with open_piped_clip(source, gamma) as clip:
            yield clip
    elif os.path.isdir(source):
        yield ImageSequence(images_in(source), rate, gamma)
    elif format_of_name(source) not in (None, "gif"):
        yield ImageSequence([source], rate, gamma)
    else:
        with open_container(source) as container:
            yield Clip(source, container, gamma, workers, budget)


def _checked_paths(source: Iterable[PathLike]) -> list[PathLike]:
    paths = list(source) if isinstance(source, Iterable) else [source]
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        raise InputTypeError(
            f"source is a {type(source).__name__}; expected a path or a list of images' paths"
        )
    if not paths:
        raise InputError("source is empty; expected a path or a list of images' paths")
    return paths
