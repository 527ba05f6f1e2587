"""The gallery stage. This module trains the verifier of textures, and fits its threshold.

Groups of people share a lamp, a cover or a flaw. The network learns to tell two views of one person
from the most alike strangers of each group. Other people then set the scale of its scores.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TypeAlias

import click
import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import nn
from torch.nn.functional import relu, softplus

import ldisr
from ldisr import _core
from ldisr.arrays import Array, Floats
from ldisr.recognition import crops, matching
from recipe import fusion
from recipe.data import SEED, TrainingData
from recipe.encoder.build import encoder_arrays
from recipe.likenesses import (
    SHARED,
    TRAINING,
    Change,
    Photo,
    changed,
    people_in,
    random_cover,
    random_flaw,
    random_lamp,
    strangers,
)
from recipe.workers import side_by_side

Pair: TypeAlias = tuple[bytes, bytes]

PLANES, ROWS, COLUMNS, UNITS = 23, 14, 12, 16
GROUPS, GROUP_SIZE, ROUNDS, STEPS = 1200, 20, 4, 2500
#: The share of strangers that the worst change may get named. For changes that were never tried,
#: the threshold is that of a gallery MARGIN times as large.
TARGET, MARGIN = 0.005, 3
#: Where the median stranger and the threshold for one photo are put.
USUAL_SCORE, FIRST_THRESHOLD = 0.14, 0.2


class Verifier(nn.Module):
    """As `Verifier` in the core. The cells' biases are the same left and right."""

    def __init__(self, sample: torch.Tensor) -> None:
        super().__init__()
        self.mean, self.spread = sample.mean((0, 1)), sample.std((0, 1))
        self.first = nn.Linear(PLANES, UNITS)
        self.places = nn.Parameter(torch.zeros(ROWS, COLUMNS // 2, UNITS))
        self.second, self.third = nn.Linear(UNITS, UNITS), nn.Linear(UNITS, UNITS)
        self.last = nn.Linear(2 * UNITS, 1)

    def biases(self) -> torch.Tensor:
        return torch.cat([self.places, self.places.flip(1)], 1).flatten(0, 1)

    def forward(self, evidence: torch.Tensor) -> torch.Tensor:
        cells = relu(self.first((evidence - self.mean) / self.spread) + self.biases())
        means = relu(self.second(cells)).mean(1)
        return self.last(torch.cat([means, relu(self.third(means))], 1))[:, 0]

    @torch.no_grad()
    def weights(self, scale: float, offset: float, plain: Sequence[float]) -> Floats:
        """The core's score is then offset + scale × the logit, as far as `plain` allows."""
        first = self.first.weight / self.spread
        parts = [first, (self.biases() + self.first.bias - first @ self.mean).T]
        parts += [*self.second.parameters(), *self.third.parameters()]
        parts += [
            scale * self.last.weight,
            scale * self.last.bias + offset,
            torch.tensor(plain).float(),
        ]
        return torch.cat([part.flatten() for part in parts]).numpy()


def crop_of(photo: Photo, changes: Sequence[Change]) -> Array:
    return crops.pixels_of(crops.cut_crop(*changed(photo, changes), "rgb", ldisr.Model.default()))


def another_sitting(crop: Array, stranger: Array, rng: Generator) -> Array:
    """For people with one photo: the face moves a little, and part of its detail is another's."""

    def field(cells: int) -> Array:
        coarse = rng.standard_normal((cells, cells), np.float32)
        return cv2.resize(coarse, crops.SHAPE[::-1], interpolation=cv2.INTER_CUBIC)

    own, other = (np.log(pixels + np.float32(20)) for pixels in (crop, stranger[::-1]))
    sigma = rng.uniform(0.8, 2.5)
    own_detail, other_detail = (x - cv2.GaussianBlur(x, (0, 0), sigma) for x in (own, other))
    other_detail = np.clip(other_detail, *np.quantile(own_detail, (0.1, 0.9)))
    turn = np.clip(rng.uniform(0, 1.2) + 0.3 * field(4), 0, np.pi / 2)
    own += (np.cos(turn) - 1) * own_detail + np.sin(turn) * other_detail
    y, x = (v + rng.uniform(0, 1.2) * field(4) for v in np.indices(crops.SHAPE, np.float32))
    moved = cv2.remap(own, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    return np.where(crop > 0, np.exp(moved) - 19.5, 0).clip(crop > 0, 255).astype(np.uint8)


def random_changes(rng: Generator, stranger: Photo, chances: Sequence[float]) -> list[Change]:
    kinds = (random_lamp, partial(random_cover, stranger=stranger), random_flaw)
    return [draw(rng) for draw, chance in zip(kinds, chances, strict=True) if rng.random() < chance]


def groups(data: TrainingData, rng: Generator) -> Iterator[tuple[list[bytes], list[bytes]]]:
    """The features of two views of each person. The first views share all their changes."""
    describe = matching.matcher_for(ldisr.Model.default()).features
    london = people_in(data, "london", slice(None))
    congress = people_in(data, "congress", TRAINING)
    fairface = [own[:1] for own in people_in(data, "fairface-tight", slice(1500))]
    for _ in range(data.amount(GROUPS, 24)):
        people = (london, congress, fairface)[rng.choice(3, p=(0.4, 0.45, 0.15))]
        extra, *chosen = (people[i] for i in rng.choice(len(people), GROUP_SIZE + 1, replace=False))
        shared, alike = random_changes(rng, extra[0], (0.2, 0.6, 0.35)), rng.random() < 0.4
        if not alike and rng.random() < 0.4:
            shared = []
        pose, firsts, seconds = rng.choice([0, 1, 1, 1, 1, 2, 4, 4]), [], []
        for photos in chosen:
            other = pose + 3 if rng.random() < 0.85 else pose + rng.integers(1, 6)
            changes = shared if alike else random_changes(rng, extra[0], (0.6, 0.1, 0.25))
            firsts.append(crop_of(photos[pose % len(photos)], shared))
            seconds.append(crop_of(photos[other % len(photos)], changes))
            if len(photos) == 1 and rng.random() < 0.95:
                seconds[-1] = another_sitting(seconds[-1], firsts[len(firsts) // 2], rng)
        yield [describe(c.tobytes()) for c in firsts], [describe(c.tobytes()) for c in seconds]


def evidence_of(pairs: Sequence[Pair]) -> torch.Tensor:
    evidence = torch.empty(len(pairs), ROWS * COLUMNS, PLANES, dtype=torch.float16)
    for row, pair in zip(evidence, pairs, strict=True):
        row[:] = torch.from_numpy(_core.recognition.evidence(*pair).T)
    return evidence


def logits_of(network: Verifier, pairs: Sequence[Pair]) -> Array:
    weights = network.weights(1, 0, (0, 0))
    return np.array([_core.recognition.textures(weights, a, (b,))[0, 0] for a, b in pairs])


def fit(
    network: Verifier, same: torch.Tensor, hard: torch.Tensor, usual: torch.Tensor, steps: int
) -> None:
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.01, steps, pct_start=0.1)
    for _ in range(steps):
        parts = ((same, 64), (hard, 64), (usual, 32))
        batch = torch.cat([part[torch.randint(len(part), (size,))] for part, size in parts])
        logits = network(batch.float())
        own, alike, others = logits.split([64, 64, 32])
        # Some views are past recognising, so their loss is damped. They should still lead the
        # usual stranger, which is what a ranking needs.
        loss = 2 * torch.log1p(softplus(-own) / 2).mean() + 2 * softplus(alike).mean()
        loss += 2 * softplus(others - own[:, None]).mean() + softplus(others).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()


def train(views: Sequence[tuple[list[bytes], list[bytes]]], rng: Generator, steps: int) -> Verifier:
    same = evidence_of([pair for group in views for pair in zip(*group, strict=True)])
    pairs = [
        (probe, first)
        for firsts, seconds in views
        for i in range(GROUP_SIZE)
        for probe, others in ((firsts[i], firsts[:i]), (seconds[i], firsts[i + 1 :][:4]))
        for first in others
    ]
    usual = hard = evidence_of([pairs[i] for i in rng.choice(len(pairs), len(same))])
    network, chosen = Verifier(usual[:2000].float()), set()
    for _ in range(ROUNDS - 1):
        fit(network, same, hard, usual, steps)
        chosen |= set(np.argsort(logits_of(network, pairs))[-len(pairs) // 40 :])
        hard = evidence_of([pairs[i] for i in sorted(chosen)])
    fit(network, same, hard, usual, steps)
    return network


def calibrate(network: Verifier, data: TrainingData) -> tuple[Floats, float]:
    """The weights on the scores' scale, and the threshold's rise with the log of the photos.

    The threshold is a line above each change's tail, as far as there are pairs to see it.
    """
    describe = matching.matcher_for(ldisr.Model.default()).features
    people, sizes = strangers(data), np.array([1, 3, 10, 30, 100])
    tails, medians = [], []
    for kind, changes in SHARED.items():
        for change in changes:
            own = [describe(crop_of(photo, [change]).tobytes()) for photo in people]
            logits = logits_of(network, [(a, b) for i, a in enumerate(own) for b in own[:i]])
            tails.append(np.quantile(logits, 1 - TARGET / sizes))
            medians.append(np.median(logits))
            click.echo(f"{kind}: {medians[-1]:.1f}, {tails[-1].round(2)}", err=True)
    worst = np.max(tails, axis=0)
    rise = np.polyfit(np.log(sizes), worst, 1)[0]
    first = (worst - rise * np.log(sizes / MARGIN)).max()
    scale = (FIRST_THRESHOLD - USUAL_SCORE) / (first - medians[0])
    weights = network.weights(scale, FIRST_THRESHOLD - scale * first, plain_scale(people[:100]))
    return weights, scale * rise


def plain_scale(people: Sequence[Photo]) -> tuple[float, float]:
    """Puts the mean peak of strangers who share nothing on the scores' scale."""
    describe = matching.matcher_for(ldisr.Model.default()).features
    own = [describe(crop_of(photo, []).tobytes()) for photo in people]
    evidence = (_core.recognition.evidence(a, b) for i, a in enumerate(own) for b in own[:i])
    peaks = [planes[[0, 7]].mean(1) @ (0.8, 0.2) for planes in evidence]
    usual, rare = np.quantile(peaks, (0.5, 0.99)).tolist()
    scale = (FIRST_THRESHOLD - USUAL_SCORE) / (rare - usual)
    return scale, FIRST_THRESHOLD - scale * rare


def texture_arrays(data: TrainingData) -> dict[str, Array]:
    rng = np.random.default_rng(SEED)
    weights, rise = calibrate(train(list(groups(data, rng)), rng, data.amount(STEPS)), data)
    return {"weights": weights, "threshold": fusion.threshold_lines(FIRST_THRESHOLD, rise)}


def build(data: TrainingData, model: ldisr.Model) -> dict[str, Array]:
    steps = (encoder_arrays, texture_arrays)
    encoder, texture = side_by_side(data, *(partial(data.kept, step) for step in steps))
    return texture | encoder
