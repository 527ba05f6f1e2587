"""Chooses the `Tuning` of `portraits/estimate.pxd`, on the faces of `faces.py`."""

import textwrap
from itertools import islice

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from ldisr import Light, Model, _core
from ldisr.arrays import Array
from ldisr.frames import checked_frame
from recipe.data import SEED, TrainingData
from recipe.estimator.faces import avatars, relit_photos, scanned_heads

COUNTS = (750, 200, 500)
#: How much scanned heads, avatars and relit photos count: for the OWN match, the MIXED, and both.
SHARES = ((0.2, 0.2, 0.6), (0.9, 0.1, 0), (0.55, 0.1, 0.35))
#: Where the search starts, its first step, and its bounds, in the order of the core's structs.
SURFACE = {
    "across": (1.18, 0.1, 0.5, 2),
    "down": (0.85, 0.1, 0.5, 2),
    "tilt": (0.04, 0.04, -1, 1),
    "sharpness": (5.25, 1.5, 1, 12),
    "radius": (0.1, 0.04, 0.04, 0.2),
    "sheen": (0.07, 0.04, 0, 1),
    "bounce": (0.5, 0.25, 0, 1),
    "even_fill": (0.6, 0.2, 0, 2),
    "shoulder": (0.2, 0.1, 0, 1),
}
OPTIONS = {
    "head_share": ((0.2, 0.6), 0.2, 0, 1),
    "reading_share": ((1, 0), (0.1, 0), 0, 1.2),
    "power": ((0.9, 1), 0.1, 0.5, 1.5),
    "shadow_power": ((1, 0), (0.4, 0), 0, 2),
    "albedo_doubt": (0.6, 0.4, 0, 3),
    "shape_doubt": ((0, 1), 1, 0, 20),
    "slope_freedom": ((0.6, 0), (0.3, 0), 0, 0.9),
    "sharpness": ((6, 14), 3, 2, 30),
}
#: The columns of the core's `Evidence`.
KEYS, FILLS, CUES = slice(0, 6), slice(6, 8), slice(8, 18)


class Faces:
    def __init__(self, data: TrainingData, model: Model):
        random, views = np.random.default_rng(SEED), data.work / "crops" / "views"
        self.model, self.counts = model, [data.amount(count, 30) for count in COUNTS]
        sources = scanned_heads(data, random), avatars(views, random), relit_photos(data, random)
        faces = [f for s, count in zip(sources, self.counts, strict=True) for f in islice(s, count)]
        self.samples = [
            _core.measuring.sample(self.model, checked_frame(f.image, "rgb"), f.landmarks, f.gamma)
            for f in faces
        ]
        self.kinds = np.repeat(range(3), self.counts)
        self.directions = np.array([face.direction for face in faces])
        self.ambients = np.array([face.ambient for face in faces])

    def evidence(self, constants: Array) -> Array:
        whole = np.zeros_like(_core.measuring.tuning())
        whole[: len(constants)] = constants
        return np.array([_core.measuring.explain(self.model.space, s, whole) for s in self.samples])

    def angles(self, directions: Array) -> Array:
        cosines = (directions * self.directions).sum(1) / np.linalg.norm(directions, axis=1)
        return np.degrees(np.arccos(cosines.clip(-1, 1)))

    def means(self, values: Array) -> Array:
        return np.bincount(self.kinds, values) / self.counts


def _searched(faces: Faces) -> Array:
    """The surface and both matches' options, one at a time, for each match's own error."""
    options = np.array([np.broadcast_arrays(*row, (0, 0))[:4] for row in OPTIONS.values()], float)
    table = np.r_[list(SURFACE.values()), options[..., 0], options[..., 1]]
    constants, steps, low, high = table.T.copy()

    def loss(constants: Array) -> float:
        keys = faces.evidence(constants)[:, KEYS].reshape(-1, 2, 3)
        return sum(faces.means(faces.angles(keys[:, k]).clip(0, 40)) @ SHARES[k] for k in (0, 1))

    best, noticeable = loss(constants), 0.03
    for _ in range(2):
        for i in np.flatnonzero(steps):
            for step in (steps[i], -steps[i]):
                tried = constants.copy()
                tried[i] = np.clip(tried[i] + step, low[i], high[i])
                if tried[i] != constants[i] and (found := loss(tried)) < best - noticeable:
                    constants, best, steps[i] = tried, found, step
                    break
            else:
                steps[i] /= 2
    return constants


def build(data: TrainingData, model: Model) -> str:
    """The text of the core's header."""
    values = tune(Faces(data, model))
    return f"""/* Written by recipe/estimator/tuning.py. */
#pragma once
static const float ESTIMATE_TUNING[{len(values)}] = {{
{textwrap.fill(", ".join(values), 100, break_on_hyphens=False)}
}};
"""


def tune(faces: Faces) -> list[str]:
    constants = _searched(faces)
    evidence = np.float64(faces.evidence(constants))
    keys, fills = evidence[:, KEYS].reshape(-1, 2, 3), np.log(evidence[:, FILLS])

    def shares(trust: Array) -> Array:
        own = expit(evidence[:, CUES] @ trust)
        return np.c_[own, 1 - own]

    def angles(trust: Array) -> Array:
        return faces.angles((shares(trust)[..., None] * keys).sum(1))

    # The penalty keeps the blend gradual, or noise would throw it from one match to the other.
    trust = minimize(
        lambda t: faces.means(angles(t).clip(0, 45)) @ SHARES[2] + 0.001 * t[:-1] @ t[:-1],
        np.zeros(evidence[:, CUES].shape[1]),
    ).x

    def ambient_errors(values: Array) -> Array:
        """In stops of the fill plus 0.05, as a fainter one than that does not show."""
        found = np.exp((shares(trust) * (np.log(abs(values[::2])) + values[1::2] * fills)).sum(1))
        return abs(np.log2((found + 0.05) / (faces.ambients + 0.05)))

    # Even light counts for more: it is what a studio portrait should read as.
    weights = 1 + 4 * (faces.ambients == Light.even().ambient)
    ambient = minimize(lambda v: faces.means(weights * ambient_errors(v)) @ SHARES[2], np.ones(4)).x
    print("heads, avatars, relit photos")
    print("direction error:", faces.means(angles(trust)).round(2))
    print("stops of ambient:", faces.means(ambient_errors(ambient)).round(2))
    return [f"{value:.3g}" for value in (*constants, *trust, *abs(ambient))]
