"""The parts of a model in one object and one file."""

import importlib
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from ldisr.errors import FormatError, InputError
from ldisr.files.archive import read_archive, write_archive
from ldisr.files.atomic import PathLike

FORMAT_VERSION = 1
MAX_BYTES = 512 << 20
PARTS = {
    "detector": "Detector",
    "shape": "ShapeModel",
    "space": "IlluminationSpace",
    "appearance": "AppearanceModel",
}


@dataclass(frozen=True, eq=False)
class Model:
    """Everything that ldisr has learnt. Swap a part with `dataclasses.replace`."""

    detector: Any = None
    shape: Any = None
    space: Any = None
    appearance: Any = None

    @staticmethod
    @cache
    def default() -> "Model":
        """The model inside the package."""
        parts = {}
        for name in PARTS:
            path = Path(os.environ["LDISR_STAGES"]) / f"{name}.npz"
            try:
                parts[name] = getattr(Model.load(path), name)
            except (OSError, ImportError):
                continue
        return Model(**parts)

    @staticmethod
    def load(path: PathLike) -> "Model":
        _, arrays = read_archive(path, "model", FORMAT_VERSION, MAX_BYTES)
        parts = {}
        for name, kind in PARTS.items():
            own = {k.partition(".")[2]: v for k, v in arrays.items() if k.startswith(name + ".")}
            if own:
                try:
                    parts[name] = getattr(importlib.import_module(f"ldisr.model.{name}"), kind)(
                        **own
                    )
                except (InputError, TypeError) as error:
                    raise FormatError(f"{path}: inconsistent model: {error}") from error
        return Model(**parts)

    def save(self, path: PathLike) -> None:
        arrays = {
            f"{name}.{key}": array
            for name in PARTS
            if getattr(self, name) is not None
            for key, array in getattr(self, name).arrays().items()
        }
        write_archive(path, "model", FORMAT_VERSION, arrays)


def resolve_model(model: Model | None) -> Model:
    return Model.default() if model is None else model
