"""What a job does with one file: the tasks, the items that they are given, and their results."""

import dataclasses
import os
import sys
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ldisr.alignment.finding import least_size
from ldisr.alignment.landmarks import sought
from ldisr.arrays import Array
from ldisr.batch.stacks import LightRange, draw, fresh_seed, relit_copies
from ldisr.batch.stacks import Record as Record
from ldisr.errors import Error, InputError
from ldisr.files import read_landmarks
from ldisr.files.atomic import PathLike, mode_like, named_errors, regular_file
from ldisr.files.colour import gamma_of
from ldisr.files.formats import is_photo
from ldisr.files.images import read_photo, write_photo
from ldisr.files.metadata import Policy, checked_policy
from ldisr.files.photo import Photo
from ldisr.files.tables import printable
from ldisr.frames import DEFAULT_GAMMA, Gamma, checked_frame
from ldisr.lighting import Light, enhance, relight
from ldisr.lighting.arguments import checked_gamma
from ldisr.lighting.relighting import checked_settings
from ldisr.model.model import Model, resolve_model
from ldisr.version import __version__
from ldisr.video import relight_video
from ldisr.video.formats import is_pipe, is_video
from ldisr.video.relighting import OnProgress


class Item(NamedTuple):
    """One input file and where its outputs go."""

    #: The path as the user gave it, and one that any worker can open.
    source: str
    path: str
    #: Its place in the mirrored tree.
    name: str
    outputs: tuple[str, ...] = ()
    landmarks: str | None = None
    #: A digest of all that the outputs depend on.
    key: str = ""
    #: For each output, the stamp of what an earlier run made of this input there.
    replaces: tuple[str | None, ...] = ()
    #: What a video may use of the job's cores, and whom it tells of each frame.
    threads: int = 1
    on_frame: OnProgress | None = None

    def given_landmarks(self) -> Array | None:
        return None if self.landmarks is None else read_landmarks(self.landmarks)


class Result(NamedTuple):
    """What became of one input."""

    source: str
    outputs: tuple[str, ...] = ()
    records: tuple[Record, ...] = ()
    #: The cause of a failure, in one line.
    error: str | None = None
    #: Whether an earlier run had already done it.
    skipped: bool = False


@dataclass(frozen=True, kw_only=True)
class Task(ABC):
    """The work to do on each file. Its fields are all its settings, and travel to the workers."""

    model: Model | PathLike | None = None
    #: The smallest face sought, as for `find_faces`.
    min_size: float | None = None

    def accepts(self, path: str) -> bool:
        """Whether a file that was found in a folder is an input."""
        return is_photo(path)

    @abstractmethod
    def run(self, item: Item) -> list[Record]:
        """Write every one of `item.outputs`, in the format of its name, and return the findings."""

    def run_privately(self, item: Item) -> list[Record]:
        """`run`, with no output left more open than the input is."""
        if is_pipe(item.path):  # One that lies in a folder may never be written to.
            regular_file(item.path, os.stat(item.path))
        records = self.run(item)
        for path in item.outputs:
            mode, limit = os.stat(path).st_mode & 0o777, mode_like(item.path)
            if mode & ~limit:
                with suppress(PermissionError):  # Memory cards have no modes.
                    os.chmod(path, mode & limit)
        return records

    def __post_init__(self) -> None:
        least_size(self.min_size)
        if isinstance(self.model, str | os.PathLike):
            object.__setattr__(self, "model", os.path.realpath(self.model))

    def loaded_model(self) -> Model:
        return load_model(self.model)

    def landmarks_in(self, item: Item, pixels: Array, gamma: Gamma = DEFAULT_GAMMA) -> Array | None:
        """Those of the item's file, or of a search down to `min_size`."""
        if item.landmarks:
            return item.given_landmarks()
        return sought(checked_frame(pixels, gamma=gamma), self.min_size, self.loaded_model())

    def digest(self) -> str:
        """Changes with any setting, any number in the model, and the release."""
        settings = {f.name: getattr(self, f.name) for f in dataclasses.fields(self) if f.compare}
        settings["model"] = model_digest(self.loaded_model())
        return _digest((__version__, type(self).__name__, *settings.items()))


def cause_of(error: Exception, item: Item) -> str:
    """An error as one line that does not repeat the input's name."""
    text = str(error).removeprefix(f"{item.path}: ")
    if not isinstance(error, Error):
        text = f"{type(error).__name__}: {text}"
    elif isinstance(error, InputError) and item.landmarks:
        text = f"{item.landmarks}: {text}"
    return " ".join(text.splitlines())


def load_model(model: Model | PathLike | None) -> Model:
    """A file is read once in each process, until it changes."""
    if not isinstance(model, str | os.PathLike):
        return resolve_model(model)
    with named_errors(model):
        return _model_in_file(os.fspath(model), os.stat(model).st_ctime_ns)


@lru_cache(maxsize=2)
def _model_in_file(path: str, changed: int) -> Model:
    return Model.load(path)


@lru_cache(maxsize=2)
def model_digest(model: Model) -> str:
    return _digest(model)


def _digest(value: object) -> str:
    import hashlib

    if dataclasses.is_dataclass(value):
        value = [getattr(value, field.name) for field in dataclasses.fields(value) if field.init]
    elif isinstance(value, Light):
        value = list(value.__getstate__().items())
    if isinstance(value, np.ndarray):
        content = f"{value.dtype}{value.shape}".encode() + value.tobytes()
    elif isinstance(value, list | tuple):
        content = " ".join(map(_digest, value)).encode()
    else:
        content = repr(value).encode()
    return hashlib.sha256(content).hexdigest()


@dataclass(frozen=True, kw_only=True)
class LightTask(Task):
    """One that works in linear light."""

    #: None takes each file's own transfer curve from its tags.
    gamma: Gamma | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.gamma is not None:
            checked_gamma(self.gamma)

    def gamma_for(self, photo: Photo) -> Gamma:
        return self.gamma or gamma_of(photo.info)


@dataclass(frozen=True, kw_only=True)
class CopyTask(LightTask):
    """One that writes changed copies of its inputs, which it reads `whole`."""

    quality: int | None = None
    metadata: Policy = "safe"

    def __post_init__(self) -> None:
        super().__post_init__()
        checked_policy(self.metadata)


@dataclass(frozen=True, kw_only=True)
class PeopleTask(CopyTask):
    """One that changes the light on the people of photos and videos."""

    strength: float = 1.0

    def accepts(self, path: str) -> bool:
        return is_video(path) or super().accepts(path)

    def run(self, item: Item) -> list[Record]:
        """The one place that sends an input its way by kind. `accepts` says which kinds count."""
        if is_video(item.path) or is_video(item.outputs[0]):
            self._run_video(item)
        else:
            photo = read_photo(item.path, whole=True)
            gamma = self.gamma_for(photo)
            self.change_photo(photo.pixels, self.landmarks_in(item, photo.pixels, gamma), gamma)
            write_photo(item.outputs[0], photo, self.quality, self.metadata)
        return []

    def _run_video(self, item: Item) -> None:
        if item.landmarks:
            raise InputError("is a photo's landmarks; the faces of a video are tracked")
        relight_video(
            item.path,
            item.outputs[0],
            strength=self.strength,
            gamma=self.gamma,
            quality=self.quality,
            metadata=self.metadata,
            workers=item.threads,
            progress=item.on_frame,
            on_loss=lambda loss: print(printable(f"ldisr: {item.source}: {loss}"), file=sys.stderr),
            min_size=self.min_size,
            model=self.loaded_model(),
            **self.video_options(),
        )

    @abstractmethod
    def video_options(self) -> dict[str, Any]:
        """Its own arguments of `relight_video`."""

    @abstractmethod
    def change_photo(self, pixels: Array, landmarks: Array | None, gamma: Gamma) -> None:
        """In place."""


@dataclass(frozen=True, kw_only=True)
class Relight(PeopleTask):
    """Writes a copy of each input with its faces under `light`, which for `normalize` is even."""

    light: Light
    source: Light | None = None
    exposure: float = 0.0
    fast: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        checked_settings(self.light, self.source, self.strength, self.exposure, DEFAULT_GAMMA)

    def video_options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("light", "source", "exposure", "fast")}

    def change_photo(self, pixels: Array, landmarks: Array | None, gamma: Gamma) -> None:
        relight(
            pixels, self.light, landmarks, self.source, self.strength, self.exposure, gamma, pixels,
            fast=self.fast, model=self.loaded_model(),
        )  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class Enhance(PeopleTask):
    """Writes a copy of each input with its light mended."""

    light: Light | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        light = Light.even() if self.light is None else self.light
        checked_settings(light, None, self.strength, 0, DEFAULT_GAMMA)

    def video_options(self) -> dict[str, Any]:
        return {"light": self.light, "enhance": True}

    def change_photo(self, pixels: Array, landmarks: Array | None, gamma: Gamma) -> None:
        model = self.loaded_model()
        enhance(pixels, landmarks, self.light, self.strength, gamma=gamma, out=pixels, model=model)


@dataclass(frozen=True, kw_only=True)
class Augment(CopyTask):
    """Writes a randomly lit copy to each output. The seed and the input's name decide it."""

    seed: int | None = None
    #: The seed if there is none. As it is no setting, a job without a seed can still resume.
    chance: int = field(default_factory=fresh_seed, compare=False)
    ranges: LightRange = field(default_factory=LightRange)
    fast: bool = False

    def run(self, item: Item) -> list[Record]:
        photo, count = read_photo(item.path, whole=True), len(item.outputs)
        drawn = draw(self.ranges, count, self.chance if self.seed is None else self.seed, item.name)
        outs = [np.empty_like(photo.pixels)] * count
        model, gamma = self.loaded_model(), self.gamma_for(photo)
        landmarks = self.landmarks_in(item, photo.pixels, gamma)
        copies = relit_copies(photo.pixels, landmarks, drawn, outs, "rgb", model, gamma, self.fast)
        for path, copy in zip(item.outputs, copies, strict=True):
            write_photo(path, photo._replace(pixels=copy), self.quality, self.metadata)
        return drawn
