"""A track's identity through time, as in the last figure of Edwards, Taylor and Cootes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ldisr.errors import InputError
from ldisr.plots.figure import new_figure
from ldisr.tracking import Track

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PANELS = {
    "raw": "raw_identity",
    "corrected": "corrected_identity",
    "corrected and filtered": "identity",
}


def plot_identity(
    tracks: Sequence[Track], times: Sequence[float] | None = None, *, parameters: int = 4
) -> "Figure":
    """The first identity parameters of one face: raw, corrected, and corrected and filtered.

    Parameters
    ----------
    tracks : sequence of Track
        The face in successive frames.
    times : sequence of float, optional
        Their timestamps in seconds. By default the axis counts the tracks.
    parameters : int
        How many to show.
    """
    if not len(tracks) or parameters < 1:
        raise InputError(f"got {len(tracks)} tracks and {parameters} parameters; expected some")
    if times is not None and len(times) != len(tracks):
        raise InputError(f"got {len(times)} times; expected one for each of {len(tracks)} tracks")
    figure = new_figure(9, 3)
    panels = figure.subplots(1, len(_PANELS), sharex=True, sharey=True)
    along = np.arange(len(tracks)) if times is None else np.asarray(times)
    for axes, (title, name) in zip(panels, _PANELS.items(), strict=True):
        axes.plot(along, [getattr(track, name)[:parameters] for track in tracks], linewidth=1)
        axes.set_title(title)
        axes.set_xlabel("frame" if times is None else "seconds")
        axes.grid(alpha=0.3)
    panels[0].set_ylabel("identity, in standard deviations")
    return figure
