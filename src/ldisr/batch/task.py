"""What a file job is made of: a task, the items that it is given, and their results."""

import dataclasses
import os
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ldisr.arrays import Array
from ldisr.errors import Error, InputError
from ldisr.files import read_landmarks
from ldisr.files.atomic import PathLike, named_errors
from ldisr.files.formats import is_photo
from ldisr.lighting import Light
from ldisr.model.model import Model, resolve_model
from ldisr.version import __version__
from ldisr.video.relighting import OnProgress

#: One finding, such as a face's light, as values that JSON can hold.
Record: TypeAlias = dict[str, Any]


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

    def accepts(self, path: str) -> bool:
        """Whether a file that was found in a folder is an input."""
        return is_photo(path)

    @abstractmethod
    def run(self, item: Item) -> list[Record]:
        """Write every one of `item.outputs`, in the format of its name, and return the findings."""

    def __post_init__(self) -> None:
        if isinstance(self.model, str | os.PathLike):
            object.__setattr__(self, "model", os.path.realpath(self.model))

    def loaded_model(self) -> Model:
        return load_model(self.model)

    def digest(self) -> str:
        """Changes with any setting, any number in the model, and the release."""
        settings = {**vars(self), "model": model_digest(self.loaded_model())}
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
