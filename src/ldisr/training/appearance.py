"""Trains the appearance model on photos of people."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from scipy.spatial import Delaunay

from ldisr.alignment import resolve_landmarks
from ldisr.errors import Error, InputError, InputTypeError
from ldisr.frames import ChannelOrder, YuvFrame, checked_frame
from ldisr.kernels.arguments import number_within
from ldisr.model.appearance import AppearanceModel, make_canvas
from ldisr.model.model import Model, resolve_model
from ldisr.training.copies import Copier
from ldisr.training.discriminant import FACE_SIZE, Samples, fit_appearance
from ldisr.training.examples import Example, make_example

#: By default there are about this many copies in all, within the limits for one photo.
_COPIES, _FEWEST, _MOST = 60_000, 4, 60
_FEWEST_PIXELS = 32


def train_appearance_model(
    people: Mapping[Any, Iterable[Any]] | Iterable[Iterable[Any]],
    *,
    copies: int | None = None,
    seed: int = 0,
    channel_order: ChannelOrder = "rgb",
    model: Model | None = None,
) -> AppearanceModel:
    """Learn the combined appearance model, and its split into identity and residual.

    Each photo is mirrored, and copied under other lights, sizes, blurs and noises, so that these
    fall into the residual. The identity has one parameter fewer than there are people, up to 96.

    Parameters
    ----------
    people : mapping or iterable
        Each person's photos, which may come from a generator. A photo is an image, whose largest
        face is used, or a pair of an image and its landmarks. At least two people are needed, and
        it takes hundreds to tell strangers apart as well as the default model does.
    copies : int, optional
        Of each photo; by default 4 to 60, fewer the more photos there are.
    seed : int
    model : Model, optional
        Finds, fits and relights the faces.

    Returns
    -------
    AppearanceModel
        Use it through ``dataclasses.replace(model, appearance=...)``.
    """
    model = resolve_model(model)
    if copies is not None:
        copies = int(number_within(copies, "copies", _FEWEST, 10_000))
    named = people.items() if isinstance(people, Mapping) else enumerate(people)
    groups = [_examples(name, photos, channel_order, model) for name, photos in named]
    if len(groups) < 2:
        raise InputError(f"got photos of {len(groups)} people; expected at least 2")
    copies = copies or int(np.clip(_COPIES // sum(map(len, groups)), _FEWEST, _MOST))
    return fit_appearance(draw_samples(groups, copies, seed, model), model.shape.pose_solver)


def draw_samples(groups: list[list[Example]], copies: int, seed: int, model: Model) -> Samples:
    reference = model.shape.mean_shape - model.shape.mean_shape.mean(0)
    reference /= np.ptp(reference, axis=0).mean()
    triangles = Delaunay(reference, qhull_options="QJ").simplices
    canvas = make_canvas(reference, triangles, FACE_SIZE)
    if len(canvas.pixels) < _FEWEST_PIXELS:
        raise InputError("the model's points lie nearly on a line; expected them to span a face")
    copier, rng = Copier(model, reference, canvas), np.random.default_rng(seed)
    owners = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    photos = np.repeat(np.arange(len(owners)), copies)
    shapes = np.empty((len(photos), *reference.shape), np.float32)
    textures = np.empty((len(photos), len(canvas.pixels)), np.uint8)
    examples = [example for group in groups for example in group]
    for row, photo in enumerate(photos):
        shapes[row], textures[row] = copier.draw(examples[photo], rng, mirrored=row % 2 == 1)
    return Samples(reference, triangles, shapes, textures, photos, owners[photos])


def _examples(name: object, photos: Iterable[Any], order: str, model: Model) -> list[Example]:
    if isinstance(photos, np.ndarray) and photos.ndim < 4 and photos.shape[-1] <= 4:
        raise InputTypeError(f"person {name!r} is one image; expected a list of photos")
    examples = []
    for number, photo in enumerate(photos):
        paired = isinstance(photo, tuple) and not isinstance(photo, YuvFrame) and len(photo) == 2
        image, landmarks = photo if paired else (photo, None)
        try:
            frame = checked_frame(image, order)
            (points,) = resolve_landmarks(frame, landmarks, model, every_face=False)
        except Error as error:
            raise type(error)(f"person {name!r}, photo {number}: {error}") from error
        examples.append(make_example(frame, points))
    if not examples:
        raise InputError(f"person {name!r} has no photos; expected at least one")
    return examples
