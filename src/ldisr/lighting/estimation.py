"""The light on a face, and the shading that a light gives the reference head."""

import numpy as np

from ldisr import _core
from ldisr.alignment import LandmarksLike, resolve_landmarks
from ldisr.arrays import Floats
from ldisr.errors import InputError
from ldisr.frames import ChannelOrder, Gamma, ImageLike, checked_frame
from ldisr.kernels.arguments import contiguous, numbers
from ldisr.lighting.arguments import checked_gamma
from ldisr.lighting.lamps import COLOR, PLAIN_SKY
from ldisr.lighting.light import Light, _light, checked_light, light_of_estimate
from ldisr.model.model import Model, resolve_model


def estimate_light(
    image: ImageLike,
    landmarks: LandmarksLike = None,
    gamma: Gamma = 2.2,
    *,
    fast: bool = False,
    color: bool = True,
    bounded: bool = True,
    channel_order: ChannelOrder = "rgb",
    model: Model | None = None,
) -> Light:
    """The light that falls on a face, in the camera's frame.

    It is read by the person's own normals and shadows. Masks, hands, hair, clipped pixels and parts
    outside the image count for little or nothing.

    Parameters
    ----------
    image : array or YuvFrame
    landmarks : (N, 2) array or Face, optional
        By default, the largest face in the image.
    gamma : float or str
        The pixels' encoding, as for `relight`.
    fast : bool
        Fit the basis lights to an average head, in grey, as the paper and the tracker do. A model
        with an illumination space of your own always does.
    color : bool
        False gives white light, which carries the direction alone to another photo.
    bounded : bool
        False gives the paper's plain least squares: as `fast`, but λ may be negative.

    Returns
    -------
    Light
        A key lamp, perhaps a second, and a fill; or for the average head, the basis lights and a
        fill. The weights and the fill add up to 1.

    Raises
    ------
    NoFaceError
        If no landmarks are given and no face is found.
    """
    frame, model, gamma = (
        checked_frame(image, channel_order, gamma=gamma),
        resolve_model(model),
        checked_gamma(gamma),
    )
    points = resolve_landmarks(frame, landmarks, model, every_face=False)[0]
    space = model.space
    if fast or not bounded or model.has_own_space:
        values = _core.lighting.estimate(space, frame, points, gamma, bounded)
        return light_of_estimate(values, space)
    found, fill, fill_color, angles = _core.measuring.estimate(model, frame, points, gamma)
    rows = [(*lamp["direction"], lamp["weight"], lamp["soft"], *lamp["color"]) for lamp in found]
    lamps, sky = np.array(rows, np.float32), PLAIN_SKY * np.array(fill_color, np.float32)
    if not color:
        lamps[:, COLOR], sky = 1, PLAIN_SKY
    return _light(_lamps=lamps, _fill=fill, _sky=sky, _angles=angles, _space=space)


def shading_image(
    light: Light, landmarks: Floats | None = None, *, model: Model | None = None
) -> Floats:
    """A white head under `light`, in the reference shape: the paper's Aλ.

    Parameters
    ----------
    light : Light
    landmarks : (N, 2) float32 array, optional
        A face's points in the model's scheme. The head is then posed like that face.

    Returns
    -------
    float32 array of `model.space.shape`
        Linear; about 1 where a lamp of weight 1 falls squarely on the skin.
    """
    space = resolve_model(model).space
    if landmarks is not None:
        given = numbers(getattr(landmarks, "landmarks", landmarks), "landmarks")
        landmarks = contiguous(given, np.float32)
        if landmarks.shape != space.mean_shape.shape:
            raise InputError(
                f"landmarks has shape {landmarks.shape}; expected {space.mean_shape.shape}"
            )
    return _core.lighting.shading(space, checked_light(light, "light"), landmarks)
