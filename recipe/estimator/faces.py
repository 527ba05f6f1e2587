"""Faces under a known lamp and fill, from training data alone."""

from collections.abc import Iterator
from functools import cache
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from scipy.optimize import nnls

import ldisr
from ldisr import _core
from ldisr.arrays import Array
from ldisr.geometry.directions import angles_of, unit_vectors
from ldisr.geometry.mesh import FACE_SIZE, SHAPE, placed_in_reference
from ldisr.lighting.assembly import blurred
from ldisr.lighting.regions import plain_trust
from ldisr.lighting.rendering import Head, _reflected, render_head
from recipe.data import TrainingData, read_rgb
from recipe.portraits.crop import DENSITY, GROWTH, KEPT_CENTRE, load_crop
from recipe.space import labelled_vertices

#: An avatar's photo: its pixels a side, and to a face width.
_SIDE, _FACE = 176, 64


class LitFace(NamedTuple):
    image: Array
    landmarks: Array
    gamma: float
    direction: Array
    ambient: float


def spiral(count: int, last_z: float, random: np.random.Generator | None = None) -> Array:
    """Evenly spread directions, from the camera's backwards; jittered if `random` is given."""
    offsets, turn = (random.random(count), random.uniform(0, 7)) if random else (0, 0)
    z = 1 - (1 - last_z) * (np.arange(count) + offsets) / count
    around = np.pi * (3 - 5**0.5) * np.arange(count) + turn
    return np.c_[(np.sqrt(1 - z * z) * [np.cos(around), np.sin(around)]).T, z]


@cache
def _shapes(data: TrainingData) -> tuple[Array, Array]:
    """The ICT head's offsets, a smile last, and its landmarks."""
    head = data.head
    smile = head["expression"][np.char.startswith(head["expression_names"], "mouthSmile")].sum(0)
    return np.float32([*head["identity"], smile]), labelled_vertices(head)


def random_head(data: TrainingData, turn: Array, random: np.random.Generator) -> Head:
    offsets, landmarks = _shapes(data)
    weights = np.float32([*random.normal(0, 1.15, len(offsets) - 1), max(random.uniform(-1, 1), 0)])
    vertices = data.head["vertices"] + np.tensordot(weights, offsets, 1)
    return Head(vertices @ turn.T, data.head["triangles"], landmarks)


def _ambient(random: np.random.Generator) -> float:
    return float(np.exp(random.uniform(np.log(0.01), np.log(0.6))))


def _directions(random: np.random.Generator, count: int) -> Array:
    return unit_vectors(np.c_[random.uniform(-125, 125, count), random.uniform(-40, 70, count)])


def _recorded(light: Array, landmarks: Array, random: np.random.Generator) -> tuple:
    """The photo, landmarks and gamma of a camera with a tone curve, or of a grey, linear one."""
    (left, top), (right, bottom) = np.int32([landmarks.min(0).clip(0), landmarks.max(0)])
    light = (
        light.clip(0) / np.percentile(light[top:bottom, left:right], 90) * random.uniform(0.2, 0.8)
    )
    if random.random() < 0.3:
        values, gamma = light.mean(2), 1.0
    else:
        values, gamma = 0.45 * (light / 0.17) ** (random.uniform(0.95, 1.25) / 2.2), 2.2
        values = np.minimum(values, 0.8) + 0.2 * np.tanh(np.maximum(values - 0.8, 0) / 0.2)
    values = values + random.normal(0, 0.004, values.shape)
    if random.random() < 0.3:
        top = max(top - (bottom - top) // 8, 0)
        values, landmarks = values[top:bottom, left:right], landmarks - (left, top)
    return np.uint8(values.clip(0, 1) * 255 + 0.5), np.float32(landmarks), gamma


def _masked(image: Array, landmarks: Array, random: np.random.Generator) -> Array:
    """One time in twelve, with a flat mask drawn on."""
    if random.random() > 1 / 12:
        return image
    colour = random.uniform(30, 250) * random.uniform(0.8, 1, 3) ** random.integers(3)
    outline = np.int32(landmarks[[*range(1, 16), 28]].round())
    return cv2.fillPoly(image.copy(), [outline], colour.tolist())


def _photos(data: TrainingData, random: np.random.Generator, *folders: str) -> Iterator[tuple]:
    names = data.labels["image"]
    chosen = np.flatnonzero([name.startswith(folders) for name in names] & ~data.held_out)
    for index in cycle(random.permutation(chosen)):
        yield read_rgb(data.photo(index)), data.labels["landmarks"][index].astype(np.float32)


def scanned_heads(data: TrainingData, random: np.random.Generator) -> Iterator[LitFace]:
    """Studio photos under the shading of random ICT heads, whose shapes the network never saw."""
    space, sky = ldisr.Model.default().space, spiral(16, -0.6)
    for image, points in _photos(data, random, "london", "debruine"):
        turn = _core.lighting.rotation(space, points)
        if abs(turn[0, 2]) > 0.3 and random.random() < 0.7:
            continue
        placed = placed_in_reference(points)
        scale = np.ptp(placed[:, 0]) / np.ptp(points[:, 0])
        matrix = np.c_[scale * np.eye(2), placed.mean(0) - scale * points.mean(0)]
        small = cv2.warpAffine(
            cv2.GaussianBlur(image, (0, 0), 0.35 / scale), matrix, SHAPE[::-1], None, 1, 1
        )
        lamps = _directions(random, 3)
        images, seen = render_head(random_head(data, turn, random), placed, np.r_[lamps, sky])
        images = np.where(seen, images, 0.5 * images[:, seen].mean(1)[:, None, None])
        fill = images[3:].sum(0) / sky[:, 2].clip(0).sum()
        # The photo's own light comes from the front.
        linear, skin = (small / 255) ** 2.2, plain_trust(placed) > 0.5
        own = blurred(np.array([images[3], images[3:7].mean(0), fill]), 1)
        weights, _ = nnls(own[:, skin].T, linear[skin].mean(1))
        albedo = linear / np.tensordot(weights / weights.sum(), own, 1).clip(0.2)[..., None]
        for lamp, shading in zip(lamps, images[:3], strict=True):
            ambient = _ambient(random)
            shading = blurred(shading[None], random.uniform(0.4, 1.2))[0]
            # A lamp within a few metres falls off over the face, and no room's fill is even.
            towards = (np.dstack(np.indices(SHAPE)[::-1]) - placed.mean(0)) @ (lamp[:2] * (1, -1))
            shading = shading * np.exp(towards / FACE_SIZE * random.uniform(0, 0.45))
            room = random.uniform(0, 2, len(sky))
            shading += ambient * np.tensordot(room / (room @ sky[:, 2].clip(0)), images[3:], 1)
            photo, marks, gamma = _recorded(albedo * shading[..., None], placed, random)
            yield LitFace(_masked(photo, marks, random), marks, gamma, lamp, ambient)


def avatars(views: Path, random: np.random.Generator) -> Iterator[LitFace]:
    """The portrait stage's views, with their hands, hats, glasses and masks."""
    places = (np.arange(_SIDE) - _SIDE / 2) / _FACE
    cells = 2 * GROWTH * np.arcsinh(places * DENSITY / GROWTH) - 0.5
    maps = np.float32(np.meshgrid(cells + 2 * KEPT_CENTRE[0], cells + 2 * KEPT_CENTRE[1]))
    if not (paths := sorted(views.glob("*.npz"))):
        raise FileNotFoundError(f"{views} is empty; expected the views of the portrait stage")
    for path in cycle(random.permutation(paths)):
        view = load_crop(path)
        azimuths, elevations = angles_of(view["directions"]).T
        lamp = random.choice(np.flatnonzero((abs(azimuths) < 115) & (abs(elevations - 15) < 55)))
        seen = np.unpackbits(view["visibility"], 2, bitorder="little") * np.uint8(255)
        planes = (view["albedo"], view["normals"], view["labels"], seen)
        albedo, normals, labels, seen = (
            np.dstack([cv2.remap(p[..., k : k + 3], *maps, 1) for k in range(0, p.shape[2], 3)])
            / np.float32(255)
            for p in planes
        )
        normals, directions, ambient = 2 * normals - 1, view["directions"], _ambient(random)
        cosines = (normals @ directions.T).clip(0)
        fill = (seen * cosines).sum(2) / (cosines.sum(2) + 0.01)
        glossy = _reflected(normals.reshape(-1, 3), directions[[lamp]]).reshape(fill.shape)
        gloss = seen[..., lamp] * (glossy - cosines[..., lamp]) * random.uniform(0.1, 0.5)
        shading = seen[..., lamp] * cosines[..., lamp] + ambient * fill
        light = albedo**2.2 * shading[..., None] + gloss[..., None]
        wall = random.uniform(0.05, 0.5) ** 2 * random.uniform(0.7, 1.3, 3)
        light = wall + labels[..., :1] * (light - wall)
        points = np.float32(view["landmarks"] * _FACE + _SIDE / 2)
        yield LitFace(*_recorded(light, points, random), directions[lamp], ambient)


def relit_photos(data: TrainingData, random: np.random.Generator) -> Iterator[LitFace]:
    """Photos in any light of their own, after `relight`."""
    for image, points in _photos(data, random, "congress", "fairface-wide", "debruine"):
        angles, ambient = (random.uniform(-80, 80), random.uniform(-30, 60)), _ambient(random)
        ambient = max(ambient, 0.05) if random.random() < 0.5 else 0.2
        soft = random.random() < 0.3
        if random.random() < 0.12:
            angles, ambient, soft = (0, 0), ldisr.Light.even().ambient, True
        lit = ldisr.relight(image, ldisr.Light.from_direction(*angles, ambient, soft), points)
        yield LitFace(_masked(lit, points, random), points, 2.2, unit_vectors(angles), ambient)
