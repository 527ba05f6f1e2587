"""The largest face of a clip's frames, for measuring the light on it."""

from collections.abc import Generator
from contextlib import closing
from itertools import islice
from typing import Any, NamedTuple

from ldisr.arrays import Floats
from ldisr.errors import NoFaceError
from ldisr.files.atomic import PathLike
from ldisr.frames import Gamma
from ldisr.geometry.directions import unit_vectors
from ldisr.lighting import Light, estimate_light
from ldisr.model.model import Model
from ldisr.tracking import Tracker

#: Enough for a blink or a blurred frame to be outvoted.
_OPENING = 15


class Sighting(NamedTuple):
    frame: int
    time: float
    #: They carry their own transfer curve.
    pixels: Any
    landmarks: Floats


def sightings(
    path: PathLike, gamma: Gamma | None, model: Model, min_size: float | None
) -> Generator[Sighting, None, None]:
    """One for each frame that shows a face. If none does, raises `NoFaceError`."""
    from ldisr.video.source import open_source

    tracker, seen = Tracker(min_size=min_size, model=model), False
    with open_source(path, gamma=gamma) as source:
        for number, picture in enumerate(source.pictures()):
            for track in tracker.update(picture.pixels, picture.timestamp):
                seen = True
                yield Sighting(number, picture.timestamp, picture.pixels, track.landmarks)
        if damage := source.damage():
            raise damage
    if not seen:
        raise NoFaceError("no face found in any frame")


def opening_light(
    path: PathLike, gamma: Gamma | None, model: Model, min_size: float | None, **options: Any
) -> tuple[Light, Sighting]:
    """The most typical light on the first face that the clip shows, and a frame lit much like it.

    The options are those of `estimate_light`.
    """
    lights: list[Light] = []
    shown: dict[int, Sighting] = {}
    with closing(sightings(path, gamma, model, min_size)) as faces:
        for number, face in enumerate(islice(faces, _OPENING)):
            lights.append(estimate_light(face.pixels, face.landmarks, model=model, **options))
            keys = unit_vectors([(light.azimuth, light.elevation) for light in lights])
            agreement = keys @ keys.sum(0)
            # Frames are large, so only the more typical of the new one and the last is kept.
            shown[number] = face
            kept = max(shown, key=agreement.item)
            shown = {kept: shown[kept]}
    return lights[agreement.argmax()], shown[kept]
