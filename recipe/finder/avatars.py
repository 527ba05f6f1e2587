"""Avatars turned out to full profile, with exact landmarks; the backs of their heads; their hands.

The teacher labels each avatar once, from the front. Those points then move with the mesh.
"""

from typing import NamedTuple

import drjit as dr
import mitsuba as mi
import numpy as np

from ldisr.geometry import ibug
from ldisr.geometry.shapes import as_complex
from ldisr.training.examples import Example
from recipe.finder.teachers import Teachers
from recipe.portraits.avatar import Avatar, turned, unit
from recipe.portraits.figures import HAND, WORN, Surface, joined, moved, random_figure
from recipe.portraits.views import Scene, training_avatars

FIGURES, VIEWS = 3, 4
_SIDE, _METRES = 144, 0.36
_OPEN_MOUTH = {"AE_AA": 0.5}


class Rendered(NamedTuple):
    """Pictures are (H, W, 2) bytes of grey and coverage."""

    faces: list[Example]
    #: For each face, the points that the head itself hides.
    hidden: list[np.ndarray]
    backs: list[np.ndarray]
    hands: list[np.ndarray]


def render_avatars(data):
    mi.set_variant("llvm_ad_rgb")
    dr.set_thread_count(1)
    teachers, rendered = Teachers(data.sources), Rendered([], [], [], [])
    # Every other outfit of each person is enough.
    for number, path in data.some(enumerate(training_avatars(data)[::2])):
        avatar, rng = Avatar(path), np.random.default_rng(number)
        if (marks := marked_vertices(avatar, teachers)) is None:
            continue
        for _ in range(FIGURES):
            _add_figure(avatar, marks, rng, rendered)
    return rendered


class _Marks(NamedTuple):
    vertices: np.ndarray
    #: For each point of the jaw, the vertices that it slides over to stay on the outline.
    parallels: list[np.ndarray]
    #: The head's vertices, and where they are at rest.
    skull: np.ndarray
    at_rest: np.ndarray


def marked_vertices(avatar, teachers):
    vertices, normals, uvs, *_, triangles = avatar.at_rest(_OPEN_MOUTH)
    vertices = vertices - avatar.eyes
    scene = Scene(Surface(vertices, normals, np.c_[uvs, 0 * uvs], triangles), 3)
    grid = _grid(-0.15 - 0.12j, 0.3, 192)
    hit, position, normals, albedo, _ = scene.look(grid, avatar.texture)
    shaded = albedo * (0.25 + 0.75 * (normals @ unit(np.array([0, 0.4, 1]))).clip(0)[..., None])
    picture = np.where(hit, shaded, 130).astype(np.uint8)
    _, detections = teachers.detect(picture, 128)
    if not len(detections):
        return None
    points = teachers.landmarks(picture, detections[0])[0]
    # The outline's points may miss the head, or hit the neck behind it.
    inner = points.copy()
    inner[ibug.JAW] += 0.1 * (points[30] - points[ibug.JAW])
    columns, rows = inner.round().astype(int).clip(0, 191).T
    wanted = np.c_[(points * 0.3 / 192 + (-0.15, -0.12)) * (1, -1), position[rows, columns, 2]]
    wanted[ibug.JAW, 2] = (wanted[ibug.JAW, 2] - 0.018).clip(-0.068)
    # Those of the lips may look into the mouth.
    wanted[ibug.MOUTH, 2] = wanted[ibug.MOUTH, 2].clip(np.median(wanted[48:60, 2]) - 0.01)
    chosen = np.linalg.norm(wanted[:, None] - vertices, axis=2).argmin(1)
    x, y, z = vertices.T
    parallels = [
        np.flatnonzero(
            (abs(y - y0) < 0.007) & (z >= z0) & (x * x0 >= 0.55 * x0**2) & (abs(x) <= abs(x0))
        )
        for x0, y0, z0 in vertices[chosen[ibug.JAW]]
    ]
    skull = chosen[17:48]
    return _Marks(chosen, parallels, skull, vertices[skull])


class Figure:
    """A random person made of an avatar, looking straight ahead."""

    def __init__(self, avatar, marks, rng):
        person, props = random_figure(avatar, rng)
        self.hands = [prop for prop in props if prop.labels[0, 3] == HAND]
        # Masks are drawn later, where it is known what they hide.
        worn = [p for p in props if p.labels[0, 3] == WORN and p.vertices[:, 1].min() > -0.07]
        facing = _rotation(marks.at_rest, person.vertices[marks.skull])
        self._surface = moved(joined([person, *worn]), facing.T, 0)
        self._marks, self._texture = marks, avatar.texture

    def view(self, head, distance, rng):
        """With the rotation `head`: the example, and the points that the head itself hides."""
        surface = moved(self._surface, head, 0)
        scene, points = Scene(surface, distance), _landmarks(surface.vertices, self._marks, head)
        flat = points[:, :2] * (1, -1) * distance / (distance - points[:, 2:])
        corner = as_complex(flat).mean() - _METRES * (0.5 + 0.5j)
        picture = _shaded(scene, self._texture, corner, _METRES, _SIDE, rng)
        pixels = (flat - (corner.real, corner.imag)) * _SIDE / _METRES
        hit, position, *_ = scene.look(as_complex(flat)[None], self._texture)
        hidden = hit[0, :, 0] & (position[0, :, 2] > points[:, 2] + 0.018)
        return Example(picture, pixels.astype(np.float32)), hidden


def _add_figure(avatar, marks, rng, rendered):
    figure = Figure(avatar, marks, rng)
    for view in range(VIEWS + 1):
        yaw = rng.uniform(125, 180) if view == VIEWS else rng.triangular(0, 80, 95)
        head = turned((rng.normal(3, 14), 0, 0)) @ turned((0, yaw * rng.choice((-1, 1)), 0))
        if view == VIEWS and rng.random() < 0.5:
            continue
        example, hidden = figure.view(head, np.exp(rng.uniform(-0.4, 1.2)), rng)
        if view == VIEWS:
            rendered.backs.append(example.image)
        else:
            rendered.faces.append(example)
            rendered.hidden.append(hidden)
    for hand in figure.hands:
        palm = hand.vertices[np.unique(hand.triangles)]
        corner = complex(np.median(palm[:, 0]) - 0.11, -palm[:, 1].max() - 0.01)
        rendered.hands.append(_shaded(Scene(hand, 3), avatar.texture, corner, 0.22, 96, rng))


def _rotation(source, target):
    """Kabsch's, from one set of points to the other."""
    u, _, vt = np.linalg.svd((target - target.mean(0)).T @ (source - source.mean(0)))
    return u @ np.diag([1, 1, np.linalg.det(u @ vt)]) @ vt


def _landmarks(vertices, marks, head):
    """The far side of the jaw marches to the outline (Zhu et al., 2015)."""
    points, side = vertices[marks.vertices], np.sign(head[0, 2])
    for point in range(9, 17) if side > 0 else range(8):
        parallel = vertices[marks.parallels[point]]
        points[point] = parallel[np.argmax(side * parallel[:, 0])]
    return points


def _grid(corner, metres, side):
    steps = np.arange(side) * metres / side
    return corner + steps + 1j * steps[:, None]


def _shaded(scene, texture, corner, metres, side, rng):
    hit, _, normals, albedo, labels = scene.look(_grid(corner, metres, side), texture)
    grey = (albedo @ (0.299, 0.587, 0.114) / 255) ** 2.2
    grey = np.where(labels[..., 1] > WORN - 0.1, rng.uniform(0.1, 0.9) ** 2.2, grey)
    lamps = unit(rng.normal((0, 0.5, 0.6), 0.7, (2, 3)))
    light = rng.uniform(0.1, 0.5) + (normals @ lamps.T).clip(0) @ rng.uniform(0.1, 1, 2)
    gloss = (normals @ unit(lamps[0] + (0, 0, 1))).clip(0) ** 20 * rng.uniform(0, 0.08)
    shaded = 255 * (grey * light + gloss).clip(0, 1) ** (1 / 2.2)
    return np.dstack([shaded * hit[..., 0], 255 * hit]).astype(np.uint8)
