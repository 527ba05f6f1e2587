"""Trains the perceptron of `portraits/key_regressor.pxd`.

A sample is a random ICT head's shading times a training photo's albedo, at the space's samples.
"""

import cv2
import numpy as np
import torch
from scipy.optimize import nnls
from scipy.spatial.transform import Rotation
from torch import nn
from torch.nn import functional as F

from ldisr import Model
from ldisr.geometry.mesh import FACE_SIZE, SHAPE
from ldisr.kernels import PiecewiseAffine
from ldisr.lighting.assembly import mesh_of
from ldisr.lighting.rendering import trace_head
from ldisr.model.space import decoded
from recipe.data import SEED, TrainingData
from recipe.estimator.faces import random_head, spiral
from recipe.portraits.shading import _reflection
from recipe.space import shape_free

HEADS, LAMPS, SAMPLES, STEPS = 300, 32, 240_000, 24_000
LEFT, TOP, SIDE, COLUMNS, ROWS, BLOCKS, HIDDEN = 16, 28, 4, 14, 16, 4, 48


class Bank:
    """(heads, lamps, samples) of diffuse light and of gloss, and (photos, samples) of albedo."""

    def __init__(self, data: TrainingData, random: np.random.Generator):
        self.space = Model.default().space
        pixels = self.space.samples["pixels"][self.space.samples["trust"] > 0]
        self.pixels = np.c_[pixels % SHAPE[1], pixels // SHAPE[1]]
        places = (self.pixels - self.pixels.mean(0)) / (FACE_SIZE / 2)
        self.places = torch.tensor(places, dtype=torch.float32)
        self._bends = np.c_[np.ones(len(places)), places, places**2, places.prod(1)]
        heads = [side for _ in range(data.amount(HEADS, 8)) for side in self._head(data, random)]
        self.diffuse, self.gloss, self.directions = (
            torch.tensor(np.array(part), dtype=torch.float32) for part in zip(*heads, strict=True)
        )
        nearness = (-torch.cdist(self.places, self.places).square() / 0.125).exp()
        self.bounce = self.diffuse @ (nearness / nearness.sum(0))
        self.albedo = torch.tensor(np.array(list(self._albedos(data))), dtype=torch.float32)

    def _sampled(self, planes, mirror, blur, shift=0):
        x, y = np.float32(self.pixels + shift).T[:, None].copy()
        planes = cv2.GaussianBlur(np.float32(planes), (3, 3), blur)
        values = cv2.remap(planes, SHAPE[1] - 1 - x if mirror else x, y, cv2.INTER_LINEAR)
        return values.reshape(len(self.pixels), -1).T

    def _head(self, data, random):
        """It and its mirror image, slightly turned, and each with landmarks a little off."""
        turn = Rotation.from_rotvec(random.normal(0, (0.08, 0.1, 0))).as_matrix()
        lamps = spiral(LAMPS, -0.72, random)
        normals, lit, seen = trace_head(
            random_head(data, turn, random), self.space.mean_shape, lamps
        )
        halfway = lamps + np.array([0, 0, 1])
        halfway /= np.linalg.norm(halfway, axis=1, keepdims=True)
        cosines = (normals @ lamps.T).clip(0)
        terms = cosines, normals @ halfway.T, halfway[:, 2], normals[:, 2:].clip(0.05)
        gloss = _reflection(*map(torch.tensor, terms), random.uniform(0.2, 0.4)).numpy()
        planes = np.zeros((2, *SHAPE, LAMPS), np.float32)
        planes[:, seen] = lit.T * cosines, lit.T * gloss
        for mirror in (False, True):
            shift = self._bends @ random.normal(0, 0.55, (6, 2))
            yield (
                self._sampled(planes[0], mirror, random.uniform(0.6, 1.2), shift),
                self._sampled(planes[1], mirror, 0.6, shift),
                lamps @ turn * (-1 if mirror else 1, 1, 1),
            )

    def _albedos(self, data):
        """Posed portraits, less the broad light from in front that best explains each."""
        space, mesh = self.space, mesh_of(self.space)
        warp, face = PiecewiseAffine(mesh.points, mesh.triangles, SHAPE), space.trust > 0.3
        for index, name in enumerate(data.labels["image"]):
            frontal = name.startswith("london") and ("_03" in name or "_08" in name)
            if frontal or name.startswith(("congress", "debruine")):
                ahead = space.soft_directions[:, 2] > (0.45 if "congress" in name else 0.99)
                lights = decoded(np.r_[space.soft_images[ahead], space.fill_image[None]])
                photo = shape_free(data, index, mesh, warp)
                weights, _ = nnls((lights * space.albedo)[:, face].T, photo[face])
                shading = np.tensordot(weights, lights, 1)
                albedo = photo / shading.clip(0.25 * shading[face].mean())
                for mirror in (False, True):
                    values = self._sampled(albedo, mirror, 0.4)[0].clip(0.003)
                    yield values / values.mean()

    def draw(self, count):
        """Stored levels, which of them show, and the lamp's direction."""

        def uniform(low=0.0, high=1.0):
            return low + (high - low) * torch.rand(count, 1)

        def blob(chance):
            offsets = (self.places - 0.7 * torch.randn(count, 1, 2)).square()
            distance = offsets[..., 0] * uniform(0.3, 3) + offsets[..., 1] * uniform(0.3, 3)
            return (distance < uniform(0.1, 0.5)) & (uniform() < chance)

        head, lamp = torch.randint(len(self.diffuse), (count,)), torch.randint(LAMPS, (count,))
        lamp = torch.where(self.directions[head, lamp, 1] < -0.7, lamp // 3, lamp)
        direction, (x, y) = self.directions[head, lamp], self.places.T
        falloff = ((direction[:, :1] * x - direction[:, 1:2] * y) * uniform(0, 0.22)).exp()
        fill = uniform(0.1, 0.5) + uniform(0, 0.6) * self.diffuse[head, 0]
        for other in torch.randint(2 * LAMPS // 3, (2, count)):
            fill = fill + uniform(0, 0.5) * self.diffuse[head, other]
        matt = self.diffuse[head, lamp] + uniform(0, 0.15) * self.bounce[head, lamp]
        light = matt * falloff + uniform(np.log(0.008), np.log(0.5)).exp() * fill
        light = light * self.albedo[torch.randint(len(self.albedo), (count,))] ** uniform(0.6, 1.1)
        light = light + self.gloss[head, lamp] * uniform(0.3, 4) * falloff

        # Things that pass for skin, a fringe or a brim's shadow, and the camera.
        mean = light.mean(1, True)
        light = torch.where(blob(0.15), mean * uniform(0.1, 1.6), light)
        fringe = (y < uniform(-1.1, -0.4) + x * uniform(-0.5, 0.5)) & (uniform() < 0.15)
        light = light * torch.where(fringe, uniform(0.02, 0.5), 1)
        levels = (light + uniform(0, 0.03) * mean) ** (uniform(0.9, 1.25) / 2.2)
        levels = levels.minimum(levels.mean(1, True) * uniform(1.1, 4))
        framed = (y > -uniform(0.45, 1.1)) & (y < uniform(0.9, 1.4)) & (x.abs() < uniform(0.7, 1.1))
        masked = (y > uniform(-0.2, 0.2)) & (uniform() < 0.06)
        shown = (framed | (uniform() < 0.6)) & ~blob(0.25) & ~masked
        return levels * (1 + 0.02 * torch.randn_like(levels)), shown.float(), direction

    def described(self, levels, shown):
        x, y = torch.tensor((self.pixels - (LEFT, TOP)) // SIDE).T
        levels = levels * (shown.sum(1, True) + 1e-6) / ((levels * shown).sum(1, True) + 1e-6)
        inputs = torch.zeros(len(levels), COLUMNS * ROWS + BLOCKS**2)
        inputs.index_add_(1, y * COLUMNS + x, shown * (levels / (levels + 1) - 0.47) * 1.5)
        blocks = COLUMNS * ROWS + y // BLOCKS * BLOCKS + x // BLOCKS
        return inputs.index_add_(1, blocks, (1 - shown) / 64)


def train_regressor(data: TrainingData) -> nn.Sequential:
    torch.manual_seed(SEED)
    bank = Bank(data, np.random.default_rng(SEED))
    drawn = (bank.draw(250) for _ in range(data.amount(SAMPLES) // 250))
    parts = [(bank.described(levels, shown), direction) for levels, shown, direction in drawn]
    inputs, directions = map(torch.cat, zip(*parts, strict=True))
    network = nn.Sequential(
        nn.Linear(inputs.shape[1], HIDDEN), nn.ReLU(),
        nn.Linear(HIDDEN, HIDDEN), nn.ReLU(),
        nn.Linear(HIDDEN, 3),
    )  # fmt: skip
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    steps = data.amount(STEPS)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 6e-3, total_steps=steps)
    for _ in range(steps):
        batch = torch.randint(len(inputs), (256,))
        kept = inputs[batch] * (torch.rand(inputs.shape[1]) > 0.05) / 0.95
        loss = (F.normalize(network(kept)) - directions[batch]).norm(dim=1).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    return network


def quantized(network: nn.Sequential) -> tuple[np.ndarray, np.ndarray]:
    layers = [torch.cat([layer.weight.T, layer.bias[None]]).detach() for layer in network[::2]]
    scales = [float(layer.abs().max()) / 127 for layer in layers]
    levels = [
        (layer / scale).round().flatten() for layer, scale in zip(layers, scales, strict=True)
    ]
    return torch.cat(levels).int().numpy(), np.float32(scales)
