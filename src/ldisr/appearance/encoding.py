"""From a face to its appearance vector."""

from dataclasses import dataclass

from ldisr import _core
from ldisr.alignment import LandmarksLike, resolve_landmarks
from ldisr.arrays import Floats
from ldisr.errors import InputError
from ldisr.frames import ChannelOrder, ImageLike, checked_frame
from ldisr.model.model import Model, resolve_model


@dataclass(frozen=True, eq=False, slots=True)
class Appearance:
    """A face in the appearance model. Every value is in standard deviations of the training set.

    Attributes
    ----------
    vector : float32 array
        The combined parameters c of shape and grey levels, the strongest mode first.
    identity : float32 array
        The part d of c that tells people apart. Compare two by their cosine.
    residual : float32 array
        The rest, r: pose, expression, light and image quality.
    """

    vector: Floats
    identity: Floats
    residual: Floats


def encode_face(
    image: ImageLike,
    landmarks: LandmarksLike = None,
    *,
    channel_order: ChannelOrder = "rgb",
    model: Model | None = None,
) -> Appearance:
    """Describe a face by the combined appearance model (Edwards, Taylor and Cootes, 1998).

    Parameters
    ----------
    image : array or YuvFrame
        Grey, RGB or RGBA; uint8, uint16 or float32 (0 to 1).
    landmarks : (N, 2) array or Face, optional
        By default, those of the largest face.

    Returns
    -------
    Appearance

    Raises
    ------
    NoFaceError
        If no landmarks are given and no face is found.
    """
    frame, model = checked_frame(image, channel_order), resolve_model(model)
    part = model.appearance
    (points,) = resolve_landmarks(frame, landmarks, model, every_face=False)
    if len(points) != len(part.mean_shape):
        raise InputError(
            f"the model fits {len(points)} points, but its appearance part has "
            f"{len(part.mean_shape)}; train that part again"
        )
    parameters = _core.tracking.encode(part, frame, points)
    size = len(part.identity_modes)
    return Appearance(parameters @ part.split, parameters[:size], parameters[size:])
