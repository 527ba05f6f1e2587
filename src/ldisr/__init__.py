"""Relight faces, estimate their lighting, and track and identify them in video."""

import importlib
from typing import TYPE_CHECKING

from ldisr import kernels as kernels
from ldisr.alignment import *
from ldisr.appearance import *
from ldisr.embedding import *
from ldisr.errors import *
from ldisr.files import *
from ldisr.frames import YuvFrame as YuvFrame
from ldisr.lighting import *
from ldisr.model import *
from ldisr.recognition import *
from ldisr.tracking import *
from ldisr.version import __version__ as __version__

if TYPE_CHECKING:
    from ldisr import plots as plots
    from ldisr import training as training
    from ldisr.batch import *
    from ldisr.video import *
else:

    def __getattr__(name: str) -> object:
        """Loads on first use what would slow the import down."""
        if name in ("batch", "plots", "training", "video"):
            return importlib.import_module(f"ldisr.{name}")
        if name == "__all__":
            return [n for n in __dir__() if not n.startswith(("_", "importlib", "TYPE_CHECKING"))]
        for package in () if name.startswith("_") else ("video", "batch"):
            module = importlib.import_module(f"ldisr.{package}")
            if name in module.__all__:
                return getattr(module, name)
        raise AttributeError(f"module 'ldisr' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__getattr__("video").__all__, *__getattr__("batch").__all__, *globals()]
