"""Ray-traced views of avatars: albedo, normals, labels, and which of 24 lamps each sample sees."""

import cv2
import drjit as dr
import mitsuba as mi
import numpy as np
from scipy.ndimage import distance_transform_edt

import ldisr
from recipe.portraits.avatar import Avatar, turned, unit
from recipe.portraits.crop import KEPT, face_frame, kept_positions, save_crop
from recipe.portraits.figures import WORN, joined, random_figure, random_head

#: The people of the evaluation set, who are never trained on.
TEST_PEOPLE = (
    "Black_F_3",
    "Black_M_3",
    "White_F_3",
    "White_M_3",
    "Asian_F_3",
    "Asian_M_3",
    "Hispanic_F_3",
    "MENA_M_3",
)
VIEWS_PER_AVATAR, HEADS, LAMPS = 12, 300, 24
_CLAY = np.full((2, 2, 3), (200, 155, 130), np.uint8)
_PREVIEW = 144


def training_avatars(data):
    paths = sorted(data.sources.glob("valid/avatars/*/*.glb"))
    return [p for p in paths if not any(t in p.stem for t in TEST_PEOPLE)]


def render_views(data, folder):
    """Views that are in `folder` already are kept, so a stopped run goes on."""
    mi.set_variant("llvm_ad_rgb")
    dr.set_thread_count(1)
    for number, path in data.some(enumerate(training_avatars(data))):
        avatar = Avatar(path)
        for view in range(VIEWS_PER_AVATAR):
            if not (target := folder / f"{path.stem}-{view}.npz").exists():
                _render(avatar, np.random.default_rng((number, view)), target)


def render_heads(data, folder):
    """Views of ICT-FaceKit's heads, which come from scans: avatars' noses and brows are shallow."""
    mi.set_variant("llvm_ad_rgb")
    dr.set_thread_count(1)
    for number in range(data.amount(HEADS, 40)):
        if not (target := folder / f"head-{number}.npz").exists():
            _render_head(data.head, np.random.default_rng(number), target)


class Scene:
    def __init__(self, surface, distance):
        self.surface, self.camera = surface, np.array([0, 0, distance], np.float32)
        mesh = mi.Mesh("figure", len(surface.vertices), len(surface.triangles))
        parameters = mi.traverse(mesh)
        parameters["vertex_positions"] = surface.vertices.astype(np.float32).ravel()
        parameters["faces"] = surface.triangles.astype(np.uint32).ravel()
        parameters.update()
        self._scene = mi.load_dict({"type": "scene", "figure": mesh})

    def look(self, points, texture):
        """At complex points of the plane z = 0: coverage, position, normal, albedo and labels."""
        rays = np.stack([points.real, -points.imag, np.full(points.shape, -self.camera[2])], -1)
        rays = unit(rays.reshape(-1, 3).astype(np.float32))
        hits = self._scene.ray_intersect_preliminary(_rays(self.camera + 0 * rays, rays))
        dr.eval(hits.t, hits.prim_index, hits.prim_uv)
        hit = np.isfinite(np.array(hits.t))
        u, v = np.array(hits.prim_uv)[:, hit]
        corners = self.surface.triangles[np.array(hits.prim_index)[hit]]
        table = np.hstack(self.surface[:3]).astype(np.float32)
        values = np.zeros((hit.size, table.shape[1]), np.float32)
        values[hit] = np.einsum("kn,nkc->nc", np.array([1 - u - v, u, v]), table[corners])
        values = values.reshape(*points.shape, -1)
        position, normals, texels, labels = np.split(values, (3, 6, 8), -1)
        away = (normals * rays.reshape(normals.shape)).sum(-1, keepdims=True) > 0
        worn = labels[..., 1:] > WORN - 0.1
        normals = unit(np.where(away & worn, -normals, normals))
        albedo = np.where(worn, 160, cv2.remap(texture, texels - 0.5, None, cv2.INTER_LINEAR))
        return hit.reshape(*points.shape, 1), position, normals, albedo, labels

    def sees(self, positions, normals, directions):
        """(N, lamps) flags. The offset spares the mesh's facets from shadowing each other."""
        facing = normals @ directions.T > -0.1
        points, lamps = np.nonzero(facing)
        origins = positions + 0.0012 * normals
        facing[points, lamps] = ~np.array(
            self._scene.ray_test(_rays(origins[points], directions[lamps]))
        )
        return facing


def _rays(origins, directions):
    origins, directions = (np.ascontiguousarray(a.T, np.float32) for a in (origins, directions))
    return mi.Ray3f(mi.Point3f(*origins), mi.Vector3f(*directions))


def _lamp_directions(rng):
    """A jittered spiral over the sphere, less the cap behind the head."""
    z = 1 - 1.7 * (np.arange(LAMPS) + rng.random(LAMPS)) / LAMPS
    angle = np.pi * (3 - 5**0.5) * np.arange(LAMPS) + rng.uniform(0, 2 * np.pi)
    return np.c_[np.sqrt(1 - z * z) * np.cos(angle), np.sqrt(1 - z * z) * np.sin(angle), z]


def _landmarks(scene, texture):
    """In metres, from the face finder, or None where it fails."""
    metres, corner = 0.34 / _PREVIEW, -0.17 - 0.14j
    steps = np.arange(_PREVIEW) * metres
    hit, _, normals, albedo, _ = scene.look(corner + steps + 1j * steps[:, None], texture)
    shaded = albedo * (0.33 + 0.67 * normals[..., 2:].clip(0)) ** (1 / 2.2)
    faces = ldisr.find_faces(np.where(hit, shaded, 130).astype(np.uint8))
    return faces[0].landmarks * metres + (corner.real, corner.imag) if faces else None


def _render(avatar, rng, path):
    person, props = random_figure(avatar, rng)
    distance = np.exp(rng.uniform(np.log(0.5), np.log(3)))
    scene = Scene(person, distance)
    if (landmarks := _landmarks(scene, avatar.texture)) is None:
        return
    if props:
        scene = Scene(joined([person, *props]), distance)
    _keep(scene, avatar.texture, landmarks, rng, path)


def _render_head(head, rng, path):
    surface, inner = random_head(head, rng)
    distance = np.exp(rng.uniform(np.log(0.5), np.log(3)))
    scene = Scene(surface, distance)
    if (landmarks := _landmarks(scene, _CLAY)) is None:
        return
    # The jaw's points follow the outline, so only the face finder knows them.
    landmarks[17:] = (inner[:, :2] * (1, -1) * distance / (distance - inner[:, 2:]))[17:]
    _keep(scene, _CLAY, landmarks, rng, path)


def _keep(scene, texture, landmarks, rng, path):
    centre, axis = face_frame(landmarks)
    hit, position, normals, albedo, labels = scene.look(
        centre + axis * kept_positions(2 * KEPT), texture
    )
    directions = _lamp_directions(rng)
    level = turned((0, 0, np.degrees(np.angle(axis))))
    inside = hit[::2, ::2, 0]
    seen = np.zeros((KEPT, KEPT, LAMPS), np.uint8)
    seen[inside] = scene.sees(
        position[::2, ::2][inside], normals[::2, ::2][inside], directions @ level
    )
    bits = np.packbits(seen, -1, bitorder="little")

    def halved(values):
        return cv2.resize(
            (values * hit).astype(np.float32), (KEPT, KEPT), None, 0, 0, cv2.INTER_AREA
        )

    matte = halved(1)[..., None]
    # Values run on past the outline, so that resampling and compression leave no fringe.
    nearest = _nearest(inside)
    albedo, normals, labels = (
        (halved(values) / matte.clip(0.25))[nearest]
        for values in (albedo, normals @ level.T, labels)
    )
    shape = (landmarks @ (1, 1j) - centre) / axis
    pictures = {
        "albedo": albedo.round(),
        "normals": (127.5 + 127.5 * unit(normals)).round(),
        "labels": np.dstack([matte * 255, (labels * 2).round() * 127.5]),
        "visibility": bits[nearest],
    }
    save_crop(
        path,
        {name: pixels.astype(np.uint8) for name, pixels in pictures.items()},
        exact=("labels", "visibility"),
        landmarks=np.c_[shape.real, shape.imag],
        directions=directions,
    )


def _nearest(inside):
    """Indices that fill a narrow band around `inside` from it, and the rest with one sample."""
    distance, indices = distance_transform_edt(~inside, return_indices=True)
    indices[:, distance > 3] = KEPT // 2
    return tuple(indices)
