"""Relight faces, estimate their lighting, and track and identify them in video."""

import importlib.util

from ldisr.errors import *  # noqa: F403
from ldisr.frames import YuvFrame as YuvFrame

__version__ = "0.1.0"


def __getattr__(name: str) -> object:
    for package in (
        "model",
        "files",
        "alignment",
        "lighting",
        "appearance",
        "recognition",
        "tracking",
        "embedding",
        "batch",
        "video",
    ):
        if importlib.util.find_spec(f"ldisr.{name}"):
            return importlib.import_module(f"ldisr.{name}")
        if importlib.util.find_spec(f"ldisr.{package}"):
            module = importlib.import_module(f"ldisr.{package}")
            if name in getattr(module, "__all__", ()):
                globals()[name] = getattr(module, name)
                return globals()[name]
    raise AttributeError(name)
