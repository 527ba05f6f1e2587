"""An illumination space: one head's shading under every light, in the reference shape."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ldisr.arrays import Array, Floats
from ldisr.geometry.directions import angles_of
from ldisr.geometry.mesh import barycentric
from ldisr.model.part import Part, array_field

#: These three size the core's fixed arrays; see `lighting/space.pxd`.
MAX_BASIS_LIGHTS = 32
MAX_DIRECTIONS = 1024
MAX_SAMPLES = 1024
MAX_POINTS = 2048
MAX_SIDE = 512


@dataclass(frozen=True, eq=False)
class IlluminationSpace(Part):
    """How a head looks under any light. `space_from_mesh` and `space_from_photos` make one.

    Directions are unit vectors in the head's frame. An image of bytes b has the linear shading
    2 (b / 255)², which spends the levels on the shadows, where a ratio is most sensitive.

    Attributes
    ----------
    points, triangles
        The reference mesh: the landmarks' mean shape in pixels, then a ring around the head.
    extension, pose_solver
        The matrices that take a face's landmarks to its ring and to its rotation.
    basis_directions
        The lights that estimation uses: the paper's nine in the default model.
    sharp_directions, sharp_images
        The head under a dense set of small lights.
    soft_directions, soft_images
        The head under broad lights, of which the first are the basis.
    fill_image
        The head under even light from all around.
    albedo, trust
        The mean face's reflectance, and how much each pixel counts in an estimate.
    guides
        Three maps that steer the matte: what it costs to call a pixel head, what it costs to
        call it background, and the share of the relighting that it may get.
    """

    points: Floats = array_field("float32", "points", 2)
    triangles: Array = array_field("int32", "triangles", 3)
    extension: Floats = array_field("float32", "ring", "landmarks")
    pose_solver: Floats = array_field("float32", 3, "landmarks")
    basis_directions: Floats = array_field("float32", "basis", 3)
    sharp_directions: Floats = array_field("float32", "sharp", 3)
    sharp_images: Array = array_field("uint8", "sharp", "height", "width")
    soft_directions: Floats = array_field("float32", "soft", 3)
    soft_images: Array = array_field("uint8", "soft", "height", "width")
    fill_image: Array = array_field("uint8", "height", "width")
    albedo: Floats = array_field("float32", "height", "width")
    trust: Floats = array_field("float32", "height", "width")
    guides: Floats = array_field("float32", 3, "height", "width")

    def check(self) -> None:
        count, size = len(self.points), len(self.basis_directions)
        self.require(
            count == sum(self.extension.shape) <= MAX_POINTS and self.landmark_count >= 3,
            f"has {count} points; expected landmarks and their ring, from 4 to {MAX_POINTS}",
        )
        self.require(
            self.triangles.min() >= 0
            and self.triangles.max() < count
            and len(self.triangles) <= 2 * count,
            f"expected at most {2 * count} triangles, of points 0 to {count - 1}",
        )
        self.require(
            min(self.shape) >= 2 and max(self.shape) <= MAX_SIDE,
            f"has images of {self.shape}; expected 2 to {MAX_SIDE} pixels a side",
        )
        self.require(
            self.points.min() >= -0.5 and (self.points.max(0) <= self.shape[::-1]).all(),
            "has points outside its images",
        )
        self.require(np.ptp(self.mean_shape, axis=0).min() >= 1, "has a mean shape with no area")
        for directions in (self.sharp_directions, self.soft_directions):
            self.require(
                len(directions) <= MAX_DIRECTIONS
                and abs(np.linalg.norm(directions, axis=1) - 1).max() < 1e-3,
                f"expected at most {MAX_DIRECTIONS} directions, each of length 1",
            )
        self.require(
            size <= MAX_BASIS_LIGHTS
            and np.array_equal(self.basis_directions, self.soft_directions[:size]),
            f"expected at most {MAX_BASIS_LIGHTS} basis lights, which start the soft ones",
        )
        self.require(
            min(self.albedo.min(), self.trust.min(), self.guides.min()) >= 0
            and self.guides[2].max() <= 1
            and self.trust[::2, ::2].any(),
            "has a negative albedo, trust or guide, a share above 1, or no trusted pixel",
        )

    @property
    def shape(self) -> tuple[int, int]:
        """The (H, W) of the reference image."""
        return self.fill_image.shape[0], self.fill_image.shape[1]

    @property
    def landmark_count(self) -> int:
        return int(self.extension.shape[1])

    @property
    def mean_shape(self) -> Floats:
        """The (N, 2) landmarks in the reference image."""
        return self.points[: self.landmark_count]

    @property
    def basis_lights(self) -> Array:
        """The (K, 2) azimuths and elevations of the basis."""
        return angles_of(self.basis_directions.astype(np.float64)).round(4)

    @property
    def basis(self) -> Floats:
        """The (K, H, W) linear basis images: the columns of the paper's A."""
        return decoded(self.soft_images[: len(self.basis_directions)])

    def mesh_points(self, landmarks: Array) -> Floats:
        """A face's (N, 2) landmarks and its ring: where `points` lie in its image."""
        return np.concatenate([landmarks, self.extension @ landmarks], dtype=np.float32)

    @cached_property
    def samples(self) -> dict[str, Array]:
        """The pixels that an estimate reads, and what the space holds at them.

        Their number is padded to a multiple of 8 with pixels of no trust.
        """
        lattice = np.zeros(self.shape, np.float32)
        lattice[::2, ::2] = self.trust[::2, ::2]
        pixels = np.flatnonzero(lattice)
        pixels = pixels[:: -(-len(pixels) // MAX_SAMPLES)]
        trust = np.pad(lattice.flat[pixels], (0, -len(pixels) % 8))
        pixels = np.resize(pixels, len(trust))
        where = np.stack(np.divmod(pixels, self.shape[1])[::-1], 1).astype(np.float32)
        weights = barycentric(self.points[self.triangles], where[:, None])
        triangle = np.minimum(np.minimum(*weights.T[:2]), weights.T[2]).argmax(0)
        (ax, ay), (bx, by), (cx, cy) = self.points[self.triangles[triangle]].transpose(1, 2, 0)
        areas = (bx - ax) * (cy - ay) - (cx - ax) * (by - ay)

        # A photo is sampled through cells of two pixels, which blur it as these four taps do.
        indices = np.pad(np.arange(lattice.size).reshape(self.shape), 1, "edge")
        rows, columns = np.divmod(pixels, self.shape[1])
        taps = [indices[rows + down, columns + across] for down in (0, 2) for across in (0, 2)]

        def reflected(images: Array) -> Array:
            flat = images.reshape(-1, lattice.size)
            parts = (decoded(flat.take(tap, 1)) * (self.albedo.take(tap) / 4) for tap in taps)
            return np.asarray(sum(parts))

        arrays = {
            "pixels": pixels.astype(np.int32),
            "corners": self.triangles[triangle],
            "weights": weights[np.arange(len(pixels)), triangle],
            "trust": trust / trust.sum(),
            "density": self.mean_shape.var(0).sum() / np.where(abs(areas) < 1e-3, 1, areas),
            "sharp": reflected(self.sharp_images),
            "soft": reflected(self.soft_images),
            "fill": reflected(self.fill_image)[0],
            "sharp_directions": self.sharp_directions.T,
            "soft_directions": self.soft_directions.T,
        }
        return {name: np.ascontiguousarray(array) for name, array in arrays.items()}


def decoded(images: Array) -> Floats:
    return np.square(images, dtype=np.float32) * np.float32(2 / 255**2)


def encoded(shading: Array) -> Array:
    return np.asarray(np.rint(255 * np.sqrt(np.clip(shading / 2, 0, 1))), np.uint8)
