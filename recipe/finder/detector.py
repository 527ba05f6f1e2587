"""Trains the detector's two networks, each fit on the mistakes of the one before."""

import copy
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ldisr import Model, _core
from ldisr.arrays import Array, Floats
from ldisr.model.detector import Detector
from ldisr.model.network import Network
from recipe.data import SEED, TrainingData
from recipe.export import export
from recipe.finder.avatars import render_avatars
from recipe.finder.network import fit, layer, on_their_sides, run, some
from recipe.finder.photos import label_faces, label_people
from recipe.finder.rounds import LAST, ROUNDS
from recipe.finder.scenes import SIDE, Scene, scenes
from recipe.finder.variation import wild_variation
from recipe.finder.windows import PROPOSER, VERIFIER, Lessons, Window, face_windows
from recipe.workers import side_by_side

#: Channels, kernel and stride.
PROPOSER_LAYERS = [(16, 4, 2), (32, 3, 2), (32, 3, 1), (32, 3, 1)]
VERIFIER_LAYERS = [(16, 4, 2), (32, 3, 2), (48, 3, 1), (64, 3, 2), (96, 3, 1)]
#: The proposer's outputs that score a face turned by none to three quarters.
SCORES = [0, 4, 5, 6]

#: The faces and the steps of each fit.
Fits = list[tuple[Lessons, int]]


def build(data: TrainingData, model: Model) -> Detector:
    steps = (render_avatars, label_faces, label_people)
    side_by_side(data, *(partial(data.keep, step) for step in steps))
    numbers = range(len(ROUNDS))
    side_by_side(data, *(partial(data.keep, face_windows, model, number=n) for n in numbers))
    for number in numbers:
        data.keep(train_detector, model, number=number)
    return data.kept(train_detector, model, number=LAST)


def train_detector(data: TrainingData, model: Model, number: int) -> Detector:
    """Up to the round `number`. Earlier rounds' fits come from their checkpoints, and only mine."""
    torch.manual_seed(SEED)
    fits: dict[Window, Fits] = {PROPOSER: [], VERIFIER: []}
    for earlier, each in enumerate(ROUNDS[: number + 1]):
        faces = data.kept(face_windows, model, number=earlier)
        fits[PROPOSER] += [(faces[PROPOSER], data.amount(steps)) for steps in each.proposer]
        fits[VERIFIER] += [(faces[VERIFIER], data.amount(steps)) for steps in each.verifier]
        del faces
    stream = scenes(data, wild_variation(data, model, number), np.random.default_rng(SEED))
    proposer = train_proposer(data, fits[PROPOSER], stream, ROUNDS[number].false_proposals)
    verifier = train_verifier(data, fits[VERIFIER], stream, proposer)
    return Detector(proposer, verifier, np.zeros(3))


def train_proposer(
    data: TrainingData, fits: Fits, stream: Iterator[Scene], false_proposals: tuple[int, ...]
) -> Network:
    network, rng = _chain(PROPOSER_LAYERS, 7), np.random.default_rng(SEED + 1)

    def anywhere(scene: Scene) -> Floats:
        size, (x, y) = 15 * 2 ** rng.exponential(1, 50), rng.uniform(0, SIDE, (2, 50))
        return scene.away_from_faces(np.stack([size, 0 * size, x, y], 1, dtype=np.float32))

    def loss(_: float) -> torch.Tensor:
        chosen = rng.integers(len(faces.windows), size=128)
        windows, targets = faces.windows[chosen], np.float32(faces.targets[chosen])
        turns = np.repeat(range(4), (86, 14, 14, 14))
        for k in (1, 2, 3):
            windows[turns == k] = np.rot90(windows[turns == k], -k, (1, 2))
        offsets = (targets[:, 0] + 1j * targets[:, 1]) * 1j**turns
        wanted = torch.from_numpy(np.c_[offsets.real, offsets.imag, targets[:, 2]]).float()
        outputs = run(
            network, np.concatenate([windows, some(random, 32, rng), some(hard, 96, rng)])
        )
        labels = torch.from_numpy(np.r_[turns, [-1] * 128][:, None] == range(4)).float()
        # A face taken for another turn costs little: the verifier drops it.
        weights = torch.where(labels.sum(1, True) > labels, 0.1, 1) * torch.tensor([1, *[0.5] * 3])
        scoring = functional.binary_cross_entropy_with_logits(outputs[:, SCORES], labels, weights)
        return 4 * scoring + functional.smooth_l1_loss(outputs[:128, 1:4], wanted, beta=0.05)

    def mistakes(
        count: int, threshold: float, sizes: tuple[float, float], most: int | None
    ) -> Array:
        proposer = exported([threshold] * 4, moving=False)

        def mistaken(scene: Scene) -> Floats:
            places = scene.proposals(proposer, rng.uniform(*sizes))[:most]
            places[:, 0], places[:, 1] = np.hypot(places[:, 0], places[:, 1]), 0
            return np.unique(places, axis=0)

        return mine(stream, count, mistaken, PROPOSER)

    def exported(thresholds: list[float], moving: bool) -> Network:
        net = copy.deepcopy(network).requires_grad_(False)
        net[-1].bias[SCORES] -= torch.tensor(thresholds)
        net[-1].weight[1:4] *= moving
        net[-1].bias[1:4] *= moving
        return export(net, _samples(faces.windows, hard))

    faces, steps = fits[0]
    hard = random = mine(stream, data.amount(2000), anywhere, PROPOSER)
    fit(network, loss, steps, 1e-2, data.work / "proposer-0.pt")
    hard = hard[:0]
    for number in range(1, len(fits)):
        faces, steps = fits[number]
        hard = np.concatenate([hard[::2], mistakes(data.amount(6000), -1.5, (15, 24), 60)])
        fit(network, loss, steps, 6e-3, data.work / f"proposer-{number}.pt")
    tried = 400
    with torch.no_grad():
        scores = run(network, mistakes(tried, -4, (20, 20), None))[:, SCORES].sort(0).values
    thresholds = [scores[-false * tried, k].item() for k, false in enumerate(false_proposals)]
    return exported(thresholds, moving=True)


def train_verifier(
    data: TrainingData, fits: Fits, stream: Iterator[Scene], proposer: Network
) -> Network:
    network, rng = _chain(VERIFIER_LAYERS, 5), np.random.default_rng(SEED + 2)

    def loss(_: float) -> torch.Tensor:
        chosen = rng.integers(len(faces.windows), size=112)
        others = (some(usual, 48, rng), some(hard, 84, rng))
        turned = on_their_sides(some(faces.windows, 12, rng))
        outputs = run(network, np.concatenate([faces.windows[chosen], *others, turned]))
        labels = (torch.arange(len(outputs)) < len(chosen)).float()
        wanted = torch.from_numpy(faces.targets[chosen]).float()
        placing = functional.smooth_l1_loss(outputs[: len(chosen), 1:], wanted, beta=0.05)
        return functional.binary_cross_entropy_with_logits(outputs[:, 0], labels) + 1.5 * placing

    faces, steps = fits[0]
    hard = usual = mine(
        stream, data.amount(12_000), lambda s: s.proposals(proposer, rng.uniform(18, 28)), VERIFIER
    )
    fit(network, loss, steps, 6e-3, data.work / "verifier-0.pt")
    hard = hard[:0]
    for number in range(1, len(fits)):
        faces, steps = fits[number]
        verifier = export(network, _samples(faces.windows, usual))

        def mistaken(scene: Scene, verifier: Network = verifier) -> Floats:
            return np.concatenate(passing(scene, proposer, verifier, rng.uniform(18, 28), -3.5))

        hard = np.concatenate([hard, mine(stream, data.amount(16_000), mistaken, VERIFIER)])
        fit(network, loss, steps, 4e-3, data.work / f"verifier-{number}.pt")
    return export(network, _samples(faces.windows, hard))


def passing(
    scene: Scene, proposer: Network, verifier: Network, min_size: float, threshold: float
) -> tuple[Floats, Floats]:
    """Wrong places that pass a first look, and where that moves them to for the second."""
    places = scene.proposals(proposer, min_size)
    moved = places.copy()
    passed = _core.faces.verdicts(verifier, scene.frame, moved) > threshold
    return scene.away_from_faces(places[passed]), scene.away_from_faces(moved[passed])


def mine(
    stream: Iterator[Scene], count: int, places: Callable[[Scene], Floats], window: Window
) -> Array:
    return np.concatenate([window.cut(s.frame, places(s)) for s in islice(stream, count)])


def _chain(layers: list[tuple[int, int, int]], outputs: int) -> nn.Sequential:
    widths = [1] + [channels for channels, _, _ in layers]
    hidden = [layer(inputs, *shape) for inputs, shape in zip(widths, layers, strict=False)]
    return nn.Sequential(*hidden, nn.Conv2d(widths[-1], outputs, 1))


def _samples(*pools: Array) -> Array:
    return np.concatenate([pool[:: len(pool) // 1000 + 1] for pool in pools])[..., None]
