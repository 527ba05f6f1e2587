"""An empty figure, or the error that names the missing extra."""

from typing import TYPE_CHECKING

from ldisr.errors import MissingExtraError

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def new_figure(width: float, height: float) -> "Figure":
    """The size is in inches."""
    try:
        from matplotlib.figure import Figure
    except ImportError as error:
        raise MissingExtraError("plots need matplotlib: pip install 'ldisr[plot]'") from error
    return Figure((width, height), dpi=120, layout="constrained")
