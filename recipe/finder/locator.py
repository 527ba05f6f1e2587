"""Trains the landmark network, on varied faces and on what the detector mistakes for one."""

import copy
from functools import partial

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ldisr import Model
from ldisr.arrays import Array, Floats
from ldisr.geometry import ibug
from ldisr.model.network import Network
from recipe.data import SEED, TrainingData
from recipe.export import export
from recipe.finder.detector import mine, passing, train_detector
from recipe.finder.network import fit, layer, on_their_sides, run, some
from recipe.finder.rounds import LAST, ROUNDS, Round
from recipe.finder.scenes import SIDE, Scene, scenes
from recipe.finder.variation import wild_variation
from recipe.finder.windows import LOCATOR, Lessons, face_windows

_MOVES = slice(1, 1 + 2 * ibug.COUNT)
#: The network gives offsets in this share of a face's size, so that they are near 1.
_UNIT = 0.05


class _Residual(nn.Module):
    def __init__(self, channels: int, inner: int) -> None:
        super().__init__()
        outer = nn.Conv2d(inner, channels, 3, padding=1, bias=False), nn.BatchNorm2d(channels)
        self.branch = nn.Sequential(layer(channels, inner, 3, 1, 1), *outer)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return functional.relu(features + self.branch(features))


def locator_network() -> nn.Sequential:
    return nn.Sequential(
        layer(1, 16, 4, 2, 1),
        layer(16, 32, 3, 2, 1),
        layer(32, 32, 3, 1, 1),
        layer(32, 64, 3, 2, 1),
        _Residual(64, 64),
        layer(64, 96, 3, 2, 1),
        _Residual(96, 64),
        layer(96, 48, 1),
        layer(48, 192, 4),
        layer(192, 192, 1),
        nn.Conv2d(192, 1 + 3 * ibug.COUNT, 1),
    )


def near_misses(data: TrainingData, model: Model, number: int) -> Array:
    """Of the detector as it is after the round `number`."""
    rng, detector = np.random.default_rng(SEED + 3), data.kept(train_detector, model, number=number)

    def mistaken(scene: Scene) -> Floats:
        return passing(scene, detector.proposer, detector.verifier, rng.uniform(18, 34), -3.5)[1]

    stream = scenes(data, wild_variation(data, model, number), rng)
    return mine(stream, data.amount(40_000), mistaken, LOCATOR)


def plain_places(data: TrainingData, model: Model) -> Array:
    """What no detector would propose, but a track may lie on: anything, down to a blank."""
    rng = np.random.default_rng(SEED + 5)

    def anywhere(scene: Scene) -> Floats:
        turns = np.exp(rng.uniform(np.log(2), np.log(110), 12) + 1j * rng.normal(0, 0.6, 12))
        places = np.c_[turns.real, turns.imag, rng.uniform(-30, SIDE + 30, (12, 2))]
        return scene.away_from_faces(np.float32(places))

    noise = rng.standard_normal((4000, LOCATOR.side, LOCATOR.side), np.float32)
    blanks = np.uint8((128.5 + noise * 25 * rng.random((4000, 1, 1)) ** 4).clip(0, 255))
    stream = scenes(data, wild_variation(data, model, LAST), rng)
    return np.concatenate([mine(stream, data.amount(6000), anywhere, LOCATOR), blanks])


def train_locator(data: TrainingData, model: Model) -> Network:
    torch.manual_seed(SEED)
    network, plain = locator_network(), data.kept(plain_places, model)

    def loss(each: Round, progress: float) -> torch.Tensor:
        count, scoring = each.locator[2:]
        windows, moves, hidden, trust = _batch(faces, count, rng)
        plains = 10 * (progress > 1 - each.plain)
        others = np.r_[some(non_faces, 125 - count - plains, rng), some(plain, plains, rng)]
        others = others[:, :, :: rng.choice((-1, 1))]
        turned = on_their_sides(some(faces.windows, 3, rng))
        outputs = run(network, np.concatenate([windows, others, turned]))
        labels = (torch.arange(len(outputs)) < count).float()
        misses = outputs[:count, _MOVES].unflatten(1, (-1, 2)) - moves / _UNIT
        distances = (misses.square().sum(2) + 0.05**2).sqrt() * (1 - 0.5 * hidden)
        return (
            (distances.mean(1) * trust).mean()
            + scoring * functional.binary_cross_entropy_with_logits(outputs[:, 0], labels)
            + 0.4
            * functional.binary_cross_entropy_with_logits(outputs[:count, _MOVES.stop :], hidden)
        )

    for number, each in enumerate(ROUNDS):
        faces = data.kept(face_windows, model, number=number)[LOCATOR]
        non_faces = data.kept(near_misses, model, number=number)
        rng, steps, rate = np.random.default_rng(SEED + 4), *each.locator[:2]
        checkpoint = data.work / f"locator-{number}.pt"
        fit(network, partial(loss, each), data.amount(steps), rate, checkpoint)
    return exported(network, np.concatenate([faces.windows[:900], non_faces[:300]]))


def exported(network: nn.Sequential, samples: Array) -> Network:
    network = copy.deepcopy(network).requires_grad_(False)
    network[-1].weight[_MOVES] *= _UNIT
    network[-1].bias[_MOVES] *= _UNIT
    return export(network, samples[..., None])


def _batch(
    faces: Lessons, count: int, rng: np.random.Generator
) -> tuple[Array, *tuple[torch.Tensor, ...]]:
    """Half of it mirrored, which the mean shape's symmetry allows."""
    chosen, half = rng.integers(len(faces.windows), size=count), count // 2
    windows, targets = faces.windows[chosen], np.float32(faces.targets[chosen])
    moves, hidden, trust = np.split(targets, (2 * ibug.COUNT, 3 * ibug.COUNT), 1)
    moves = moves.reshape(count, -1, 2)
    windows[:half] = windows[:half, :, ::-1]
    moves[:half], hidden[:half] = moves[:half, ibug.MIRROR] * (-1, 1), hidden[:half, ibug.MIRROR]
    return windows, *map(torch.from_numpy, (moves, hidden, trust[:, 0]))
