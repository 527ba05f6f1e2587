"""The training folder's labelled faces and its 3D head."""

import pickle
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np

from ldisr.arrays import Array, Floats
from ldisr.files.atomic import atomic_path
from ldisr.geometry import ibug
from ldisr.geometry.shapes import pose_solver, procrustes_mean, similarity

SEED = 2007
T = TypeVar("T")


@dataclass(frozen=True)
class TrainingData:
    root: Path
    #: The open sources, and where the stages keep their labels and checkpoints.
    sources: Path = Path("sources")
    work: Path = Path("build/recipe")
    #: A trial tries every step, on too little to make a good model.
    trial: bool = False
    jobs: int = 1

    def amount(self, count: int, trial: int | None = None) -> int:
        """Of steps or samples."""
        return min(count, trial or max(count // 50, 200)) if self.trial else count

    def some(self, items: Iterable[T], step: int = 25) -> Iterable[T]:
        """All, or in a trial one in `step`."""
        return islice(items, None, None, step) if self.trial else items

    @cached_property
    def labels(self) -> dict[str, Array]:
        return dict(np.load(self.root / "faces" / "labels.npz"))

    @cached_property
    def head(self) -> dict[str, Array]:
        return dict(np.load(self.root / "head" / "ict-head.npz"))

    def path_of(self, step: Callable[..., object], **labels: object) -> Path:
        """Where the step's result is kept. `labels` are arguments that tell its runs apart."""
        return self.work / ("-".join([step.__name__, *map(str, labels.values())]) + ".pickle")

    def keep(self, step: Callable[..., object], *arguments: object, **labels: object) -> Path:
        """Runs the step, unless the last run got so far."""
        if not (path := self.path_of(step, **labels)).exists():
            self.work.mkdir(parents=True, exist_ok=True)
            result = step(self, *arguments, **labels)
            with atomic_path(path) as temporary, temporary.open("wb") as file:
                pickle.dump(result, file, 5)
        return path

    def kept(self, step: Callable[..., T], *arguments: object, **labels: object) -> T:
        with self.keep(step, *arguments, **labels).open("rb") as file:
            return pickle.load(file)

    def photo(self, index: int) -> Path:
        return self.root / "faces" / str(self.labels["image"][index])

    @cached_property
    def held_out(self) -> Array:
        """Marks one FairFace photo in 16, with both its crops. No stage learns from these."""
        pairs = zip(self.labels["image"], self.labels["person"], strict=True)
        return np.array(
            [
                image.startswith("fairface") and zlib.crc32((person or image).encode()) % 16 == 0
                for image, person in pairs
            ]
        )

    @cached_property
    def frontal_shape(self) -> Array:
        """The symmetric mean of the posed portraits: centred, of size 1, and with no pose."""
        posed = np.char.startswith(self.labels["image"], "congress")
        shapes = self.labels["landmarks"][posed]
        return procrustes_mean(np.concatenate([shapes, shapes[:, ibug.MIRROR] * (-1, 1)]))

    @cached_property
    def pose_solver(self) -> Floats:
        points = self.head["vertices"][self.head["landmarks"]]
        scale, _ = similarity(points[:, :2] * (1, -1), self.frontal_shape)
        depth = (points[:, 2] + points[ibug.MIRROR, 2]) / 2 * abs(scale)
        return pose_solver(self.frontal_shape, depth, ibug.RIGIDITY)


def read_rgb(path: Path) -> Array:
    """As stored: without the colour management of `ldisr.read_image`."""
    return cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)


def halved(part: T) -> T:
    """With its largest arrays of weights rounded to float16, as which its file then holds them."""
    names = [n for n in ("output_weights", "identity_modes", "residual_modes") if hasattr(part, n)]
    return replace(part, **{name: getattr(part, name).astype(np.float16) for name in names})
