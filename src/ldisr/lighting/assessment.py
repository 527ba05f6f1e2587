"""How well a face is lit, for checking ID photos and sorting collections."""

from typing import NamedTuple

from ldisr import _core
from ldisr.alignment import LandmarksLike, resolve_landmarks
from ldisr.frames import ChannelOrder, Gamma, ImageLike, checked_frame
from ldisr.lighting.arguments import checked_gamma
from ldisr.model.model import Model, resolve_model


class IsoMeasures(NamedTuple):
    """The native values of ISO/IEC 29794-5's measures of illumination, as OFIQ defines them.

    They read the pixels alone, so most depend on the skin's tone. Luminance is linear, from 0 to 1.

    Attributes
    ----------
    illumination_uniformity : float
        The overlap of the luminance histograms of a square on each cheek, from 0 to 1.
    luminance_mean, luminance_variance : float
    under_exposure, over_exposure : float
        The shares of the skin whose luminance is at most 25 of 255, and at least 247.
    dynamic_range : float
        The entropy of the face's luminance, from 0 to 8 bits.
    natural_color : float
        How far the cheeks' a* and b* lie outside 5 to 25 and 5 to 35; 100 if one is negative.
    """

    illumination_uniformity: float
    luminance_mean: float
    luminance_variance: float
    under_exposure: float
    over_exposure: float
    dynamic_range: float
    natural_color: float


class LightReport(NamedTuple):
    """How well one face is lit, whatever its skin's tone.

    Attributes
    ----------
    uniformity : float
        1 for even frontal light, and 0.5 if light reaches half of the skin and none the rest.
    exposure : float
        Stops from the right exposure: negative if too dark.
    cast : float
        The CIELAB chroma of a grey card under this light. 0 is white; 10 is plain to see.
    clipped : float
        The share of the skin that is black, or has a channel at the top of its range.
    confidence : float
        From 0 to 1. It falls for a face that is hidden, cut off, small, blank or clipped.
    color : (red, green, blue)
        The light's linear colour, with a largest channel of 1.
    iso : IsoMeasures
    """

    uniformity: float
    exposure: float
    cast: float
    clipped: float
    confidence: float
    color: tuple[float, float, float]
    iso: IsoMeasures

    def to_dict(self) -> dict[str, float]:
        """One row of a table: `color` as `red`, `green` and `blue`, and `iso` as `iso_...`."""
        *scores, color, iso = self
        names = (*self._fields[:5], "red", "green", "blue", *(f"iso_{n}" for n in iso._fields))
        return dict(zip(names, (*scores, *color, *iso), strict=True))


def assess_light(
    image: ImageLike,
    landmarks: LandmarksLike = None,
    gamma: Gamma = 2.2,
    *,
    channel_order: ChannelOrder = "rgb",
    model: Model | None = None,
) -> LightReport:
    """Score the light on a face: its uniformity, exposure, colour cast and clipping.

    Parameters
    ----------
    image : array or YuvFrame
    landmarks : (N, 2) array or Face, optional
        By default, the largest face in the image.
    gamma : float or str
        The pixels' encoding, as for `relight`.

    Raises
    ------
    NoFaceError
        If no landmarks are given and no face is found.

    Examples
    --------
    >>> report = assess_light(read_image("passport.jpg"))  # doctest: +SKIP
    >>> report.uniformity > 0.9 and abs(report.exposure) < 0.7  # doctest: +SKIP
    """
    frame, model = checked_frame(image, channel_order, gamma=gamma), resolve_model(model)
    gamma = checked_gamma(gamma)
    points = resolve_landmarks(frame, landmarks, model, every_face=False)[0]
    found = _core.measuring.assess(model, frame, points, gamma)
    iso = IsoMeasures._make(found.pop(name) for name in IsoMeasures._fields)
    return LightReport(color=tuple(found.pop("color")), iso=iso, **found)
