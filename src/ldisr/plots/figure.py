"""Making and saving a figure, with errors that name a missing extra or a wrong format."""

from typing import TYPE_CHECKING

from ldisr.errors import InputError, MissingExtraError
from ldisr.files.atomic import PathLike, atomic_path
from ldisr.files.formats import suffix_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def new_figure(width: float, height: float) -> "Figure":
    """The size is in inches."""
    try:
        from matplotlib.figure import Figure
    except ImportError as error:
        raise MissingExtraError("plots need matplotlib: pip install 'ldisr[plot]'") from error
    return Figure((width, height), dpi=120, layout="constrained")


def save_figure(path: PathLike, figure: "Figure") -> None:
    kind = suffix_of(path)[1:]
    if kind not in figure.canvas.get_supported_filetypes():
        raise InputError(f"{path}: expected a plot's name, such as one in .png, .svg or .pdf")
    with atomic_path(path) as temporary:
        figure.savefig(temporary, format=kind)
