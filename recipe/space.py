"""The default illumination space: many sampled heads, averaged, with the mean face's albedo."""

import re

import cv2
import numpy as np
from scipy.optimize import nnls

from ldisr.arrays import Array
from ldisr.geometry.directions import PAPER_LIGHTS, degrees_between, unit_vectors
from ldisr.geometry.mesh import (
    FACE_SIZE,
    SHAPE,
    ReferenceMesh,
    placed_in_reference,
    reference_mesh,
)
from ldisr.geometry.shapes import similarity
from ldisr.kernels import PiecewiseAffine
from ldisr.lighting import assembly, regions
from ldisr.lighting.rendering import Head, render_head
from ldisr.model import Model
from ldisr.model.space import IlluminationSpace
from recipe.data import SEED, TrainingData

HEADS = 40
#: Each head is lit from slightly different directions, which gives the lights a size (radians).
LIGHT_RADIUS = 0.07


def build(data: TrainingData, model: Model) -> IlluminationSpace:
    mesh = default_mesh(data)
    directions = assembly.dense_directions()
    images = mean_renders(data, mesh, directions)
    soft = assembly.softened(images, directions, unit_vectors(PAPER_LIGHTS))
    albedo, trust = albedo_and_trust(data, mesh, soft[1])
    return assembly.assembled(mesh, len(PAPER_LIGHTS), (directions, images), soft, albedo, trust)


def default_mesh(data: TrainingData) -> ReferenceMesh:
    landmarks = placed_in_reference(data.frontal_shape)
    points = data.head["vertices"][data.head["landmarks"]]
    scale, _ = similarity(points[:, :2] * (1, -1), landmarks)
    return reference_mesh(landmarks, points[:, 2] * abs(scale), data.pose_solver / FACE_SIZE)


def labelled_vertices(head: dict[str, Array]) -> Array:
    """The head's landmarks, moved to where photos are labelled.

    Its own lie inside the chin's outline and along the top of the brows.
    """
    vertices = head["vertices"]
    wanted = vertices[head["landmarks"]].copy()
    wanted[4:13, 1:] -= np.hanning(11)[1:-1, None] * (0.6, 0.9)
    wanted[17:27, 1] -= 0.5
    return np.linalg.norm(wanted[:, None] - vertices, axis=2).argmin(1)


def mean_renders(data: TrainingData, mesh: ReferenceMesh, directions: Array) -> Array:
    random, head = np.random.default_rng(SEED), data.head
    landmarks = labelled_vertices(head)
    identities = head["identity"].astype(np.float32)
    smiling = np.char.startswith(head["expression_names"], "mouthSmile")
    smile = head["expression"][smiling].sum(0, dtype=np.float32)
    total, coverage = np.zeros((len(directions), *SHAPE), np.float32), np.zeros(SHAPE, np.float32)
    for _ in range(heads := data.amount(HEADS, 4)):
        vertices = head["vertices"] + random.uniform(0, 0.5) * smile
        vertices = vertices + np.tensordot(random.normal(size=len(identities)), identities, 1)
        lights = directions + random.normal(0, LIGHT_RADIUS, 3)
        lights /= np.linalg.norm(lights, axis=1, keepdims=True)
        images, seen = render_head(
            Head(vertices, head["triangles"], landmarks), mesh.landmarks, lights
        )
        total += images
        coverage += seen
    # With each head's mirror image in the mean, opposite azimuths mirror each other exactly.
    opposite = degrees_between(directions * (-1, 1, 1), directions).argmin(1)
    total, coverage = total + total[opposite, :, ::-1], coverage + coverage[:, ::-1]
    return assembly.finished_renders(
        total / np.maximum(coverage, 1), coverage > heads, mesh.landmarks
    )


def albedo_and_trust(data: TrainingData, mesh: ReferenceMesh, soft: Array) -> tuple[Array, Array]:
    """The mean face's reflectance, and how little real faces stray from it at each pixel."""
    names = data.labels["image"]
    whole = np.flatnonzero(~np.char.startswith(names, "fairface-tight") & ~data.held_out)
    warp = PiecewiseAffine(mesh.points, mesh.triangles, SHAPE)
    faces = np.array([shape_free(data, index, mesh, warp) for index in whole])
    skin = regions.plain_trust(mesh.landmarks)
    faces /= np.average(faces.reshape(len(faces), -1), 1, skin.ravel())[:, None, None]

    # No single photo can tell a dark chin from a high lamp, so one light has to be known: that of
    # the frontal studio portraits is taken to be a frontal lamp with some fill.
    studio = [re.match(r"debruine/|london/\d+_0[38]", name) is not None for name in names[whole]]
    mean = symmetric(faces[studio].mean(0))
    lights = np.stack([soft[0], symmetric(soft.mean(0))])
    weights = skin
    for _ in range(6):
        root = np.sqrt(weights).ravel()
        light, _ = nnls((lights.reshape(2, -1) * root).T, mean.ravel() * root)
        albedo = mean / np.tensordot(light, lights, 1)
        # Brows, eyes and lips are dark for another reason than the light.
        weights = skin * regions.smoothstep(albedo, 0.7, 1.0)

    detail = np.log((faces + 0.01) / (faces.mean(0) + 0.01) + 0.1)
    steadiness = (symmetric((detail - assembly.blurred(detail, 6)).var(0)) + 1e-6) ** -0.5
    trust = skin * np.minimum(steadiness / np.median(steadiness[skin > 0.5]), 1)
    return np.clip(albedo, 0.05, 1.5), trust


def symmetric(image: Array) -> Array:
    return (image + image[:, ::-1]) / 2


def shape_free(data: TrainingData, index: int, mesh: ReferenceMesh, warp: PiecewiseAffine) -> Array:
    """A training photo's linear grey levels in the reference shape."""
    landmarks = data.labels["landmarks"][index]
    grey = cv2.imread(str(data.photo(index)), cv2.IMREAD_GRAYSCALE).astype(np.float32) / 255
    grey = cv2.GaussianBlur(grey, (0, 0), 0.4 * np.ptp(landmarks, axis=0).mean() / FACE_SIZE)
    return warp.to_reference(grey, np.r_[landmarks, mesh.extension @ landmarks]) ** 2.2
