"""What each job does with one file."""

from dataclasses import dataclass, field

import numpy as np

from ldisr.arrays import Array
from ldisr.batch.augmentation import LightRange, draw, relit_copies
from ldisr.batch.task import Item, Record, Task
from ldisr.errors import InputError
from ldisr.files.images import read_image, read_photo, write_photo
from ldisr.lighting import Light, estimate_light, relight
from ldisr.lighting.relighting import checked_settings
from ldisr.video import relight_video
from ldisr.video.formats import is_video


@dataclass(frozen=True, kw_only=True)
class Relight(Task):
    """Writes a copy of each input with its faces under `light`, which for `normalize` is even."""

    light: Light
    source: Light | None = None
    strength: float = 1.0
    exposure: float = 0.0
    gamma: float = 2.2
    quality: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        checked_settings(self.light, self.source, self.strength, self.exposure, self.gamma)

    def accepts(self, path: str) -> bool:
        return is_video(path) or super().accepts(path)

    def run(self, item: Item) -> list[Record]:
        """The one place that sends an input its way by kind. `accepts` says which kinds count."""
        if is_video(item.path) or is_video(item.outputs[0]):
            self._run_video(item)
        else:
            self._run_photo(item)
        return []

    def _run_video(self, item: Item) -> None:
        if item.landmarks:
            raise InputError("is a photo's landmarks; the faces of a video are tracked")
        relight_video(
            item.path,
            item.outputs[0],
            self.light,
            source=self.source,
            strength=self.strength,
            exposure=self.exposure,
            gamma=self.gamma,
            quality=self.quality,
            workers=item.threads,
            progress=item.on_frame,
            model=self.loaded_model(),
        )

    def _run_photo(self, item: Item) -> None:
        photo = read_photo(item.path)
        relight(
            photo.pixels,
            self.light,
            item.given_landmarks(),
            self.source,
            self.strength,
            self.exposure,
            self.gamma,
            out=photo.pixels,
            model=self.loaded_model(),
        )
        write_photo(item.outputs[0], photo, self.quality)


@dataclass(frozen=True, kw_only=True)
class Estimate(Task):
    """Finds the light on the largest face."""

    gamma: float = 2.2

    def run(self, item: Item) -> list[Record]:
        return [self.describe(read_image(item.path), item.given_landmarks())]

    def describe(self, image: Array, landmarks: Array | None) -> Record:
        light = estimate_light(image, landmarks, self.gamma, model=self.loaded_model())
        return {
            "azimuth": round(light.azimuth, 2),
            "elevation": round(light.elevation, 2),
            "ambient": round(light.ambient, 4),
            "coefficients": [round(weight, 6) for weight in light.coefficients.tolist()],
        }


@dataclass(frozen=True, kw_only=True)
class Augment(Task):
    """Writes a randomly lit copy to each output. The seed and the input's name decide it."""

    seed: int = 0
    ranges: LightRange = field(default_factory=LightRange)
    gamma: float = 2.2
    quality: int | None = None

    def run(self, item: Item) -> list[Record]:
        photo, count = read_photo(item.path), len(item.outputs)
        drawn = draw(self.ranges, count, self.seed, item.name)
        outs = [np.empty_like(photo.pixels)] * count
        landmarks, model = item.given_landmarks(), self.loaded_model()
        copies = relit_copies(photo.pixels, landmarks, drawn, outs, "rgb", model, gamma=self.gamma)
        for path, copy in zip(item.outputs, copies, strict=True):
            write_photo(path, photo._replace(pixels=copy), self.quality)
        return drawn
