"""The combined appearance model, and its split into identity and residual."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ldisr.arrays import Array, Floats
from ldisr.kernels import PiecewiseAffine
from ldisr.model.part import Part, array_field
from ldisr.model.shape import MAX_POINTS

#: The core's texture bytes are TEXTURE_ZERO + TEXTURE_UNIT × grey level.
TEXTURE_ZERO, TEXTURE_UNIT = 64, 14
#: Empty pixels around the mesh, which keep the core's blur from mixing its two sides.
MARGIN = 3
MAX_FACE_SIZE = 128
MAX_PARAMETERS = 512
_BLOCK = 32


class Canvas(NamedTuple):
    """The reference shape as a small image, in which textures are shape-free."""

    warp: PiecewiseAffine
    mask: Floats
    #: The flat indices of a texture's pixels. The core reads them four at a time.
    pixels: Array


def make_canvas(shape: Array, triangles: Array, face_size: int) -> Canvas:
    points = (shape - shape.min(0)).astype(np.float64) * face_size + MARGIN
    width, height = np.ceil(points.max(0)).astype(int) + MARGIN
    warp = PiecewiseAffine(points, triangles, (height, width))
    pixels = np.flatnonzero(warp.mask).astype(np.int32)
    return Canvas(warp, warp.mask.astype(np.float32), pixels[: len(pixels) // 4 * 4])


class Encoder(NamedTuple):
    """The whole model multiplied out, as `appearance/encode.pxd` reads it."""

    shape_weights: Floats
    texture_weights: Array
    texture_scales: Floats
    biases: Floats


@dataclass(frozen=True, eq=False)
class AppearanceModel(Part):
    """Edwards, Taylor and Cootes's model of a face's shape and grey levels.

    With modes as rows, a shape is `mean_shape` + b_s·`shape_modes` and a texture is `mean_texture`
    + b_g·`texture_modes`. The appearance vector c, in standard deviations, gives (`shape_weight`
    b_s, b_g) = (c × `deviations`)·`combined_modes`, and c = d·`identity_modes` +
    r·`residual_modes`. Each set of modes is orthonormal, and so are the last two together.
    """

    #: Shapes are aligned to this one, and textures are warped to it.
    reference_shape: Floats = array_field("float32", "points", 2)
    mean_shape: Floats = array_field("float32", "points", 2)
    shape_modes: Floats = array_field("float32", "shape_modes", "points", 2)
    triangles: Array = array_field("int32", "triangles", 3)
    #: The reference shape's size on the canvas, in pixels.
    face_size: Array = array_field("int32", 1)
    mean_texture: Floats = array_field("float32", "pixels")
    texture_modes: Array = array_field("float16", "texture_modes", "pixels")
    shape_weight: Floats = array_field("float32", 1)
    combined_modes: Array = array_field("float16", "modes", "parts")
    deviations: Floats = array_field("float32", "modes")
    identity_modes: Floats = array_field("float32", "identity", "modes")
    residual_modes: Floats = array_field("float32", "residual", "modes")
    #: The cosine that two strangers' identities very seldom exceed.
    match_threshold: Floats = array_field("float32", 1)

    def check(self) -> None:
        points, size = len(self.mean_shape), len(self.deviations)
        self.require(3 <= points <= MAX_POINTS, f"{points} points; expected 3 to {MAX_POINTS}")
        self.require(
            np.allclose(self.reference_shape.mean(0), 0, atol=1e-3)
            and 0.5 < np.ptp(self.reference_shape, axis=0).mean() < 2
            and abs(self.mean_shape).max() < 4,
            "the reference shape is not centred and of size 1",
        )
        self.require(8 <= self.face_size[0] <= MAX_FACE_SIZE, f"face_size is {self.face_size[0]}")
        self.require(
            len(self.triangles) <= 2 * points
            and np.all((self.triangles >= 0) & (self.triangles < points)),
            "the triangles are not a mesh of the points",
        )
        self.require(
            len(self.canvas.pixels) == len(self.mean_texture),
            f"{len(self.mean_texture)} grey levels; expected {len(self.canvas.pixels)}",
        )
        parts = len(self.shape_modes) + len(self.texture_modes)
        self.require(
            self.combined_modes.shape[1] == parts and size <= parts <= 2 * MAX_PARAMETERS,
            "the combined modes do not match the shape and texture modes",
        )
        self.require(
            len(self.identity_modes) + len(self.residual_modes) == size <= MAX_PARAMETERS,
            f"identity and residual do not add up to the {size} modes, at most {MAX_PARAMETERS}",
        )
        modes = (self.shape_modes, self.texture_modes, self.combined_modes, self.split)
        self.require(all(abs(m).max() < 1.01 for m in modes), "a mode is not a unit vector")
        self.require(self.deviations.min() > 1e-4, "a mode does not vary")
        self.require(1e-3 < self.shape_weight[0] < 1e5, f"shape_weight is {self.shape_weight[0]}")
        self.require(abs(self.match_threshold[0]) <= 1, "match_threshold is not a cosine")

    @cached_property
    def canvas(self) -> Canvas:
        return make_canvas(self.reference_shape, self.triangles, self.face_size[0])

    @cached_property
    def split(self) -> Floats:
        """The rotation from c to d and r."""
        return np.concatenate([self.identity_modes, self.residual_modes])

    @cached_property
    def encoder(self) -> Encoder:
        weights = self.split / self.deviations @ self.combined_modes
        of_shape, of_texture = np.split(weights, [len(self.shape_modes)], axis=1)
        of_bytes = of_texture @ self.texture_modes.astype(np.float32) / TEXTURE_UNIT
        scales = abs(of_bytes).max(1) / 127 + 1e-20
        rounded = np.rint(of_bytes / scales[:, None])
        biases = -scales * (rounded @ (self.mean_texture * TEXTURE_UNIT + TEXTURE_ZERO))
        padded = np.pad(rounded, ((0, -len(rounded) % _BLOCK), (0, 0)))
        blocks = padded.reshape(-1, _BLOCK, padded.shape[1] // 4, 4).swapaxes(1, 2)
        return Encoder(
            np.ascontiguousarray(of_shape * self.shape_weight, np.float32),
            np.ascontiguousarray(blocks, np.int8),
            scales.astype(np.float32),
            biases.astype(np.float32),
        )
