"""The encoder, and how it learns to point where the teacher does."""

import click
import numpy as np
import torch
from numpy.random import Generator
from torch import nn
from torch.nn.functional import normalize, relu

from ldisr.arrays import Array, Floats
from recipe.encoder.views import SIDE, Views

CODE_SIZE, BATCH = 128, 128
#: Each round has its own lamps and covers. Its steps, and the shares of the learning rate between
#: which it falls.
ROUNDS = ((5000, 1.005, 0.588), (4000, 0.55275, 0.00275))


def _layer(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


class _Residual(nn.Module):
    def __init__(self, channels: int, inner: int, kernel: int = 3) -> None:
        super().__init__()
        self.first, self.second = _layer(channels, inner), _layer(inner, channels, kernel)
        nn.init.constant_(self.second[1].weight, 0.3)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x + self.second(relu(self.first(x)))


class Encoder(nn.Module):
    """Gives a direction, and how near that is likely to be to the teacher's, as a cosine."""

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            _layer(1, 32, 5, 2), nn.ReLU(), _layer(32, 64, 3, 2), nn.ReLU(),
            _Residual(64, 64), _Residual(64, 48, 1),
            _layer(64, 96, 3, 2), nn.ReLU(),
            _Residual(96, 96, 1), _Residual(96, 96, 1),
        )  # fmt: skip
        self.direction = nn.Sequential(
            _layer(96, 32, 1), nn.Flatten(), nn.Linear(32 * (SIDE // 8) ** 2, CODE_SIZE)
        )
        self.quality = nn.Sequential(
            _layer(96, 32, 1), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(32, 1)
        )

    def forward(self, pixels: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        features = self.body(pixels)
        return self.direction(features), self.quality(features)


def tensor_of(views: Array) -> torch.Tensor:
    return torch.from_numpy(views[..., None] / np.float32(255)).permute(0, 3, 1, 2)


def targets_of(embeddings: Floats) -> torch.Tensor:
    """The teacher's leading components, half whitened: age and sex tell few strangers apart."""
    centred = torch.from_numpy(embeddings - embeddings.mean(0))
    variances, axes = torch.linalg.eigh(centred.T @ centred)
    return normalize(centred @ (axes / variances.abs() ** 0.25)[:, -CODE_SIZE:])


def fit(
    encoder: Encoder, crops: Array, embeddings: Floats, rng: Generator, steps: int, first: float,
    last: float,
) -> Encoder:  # fmt: skip
    views, targets = Views(rng), targets_of(embeddings)
    encoder.to(memory_format=torch.channels_last).train()
    # Muon takes matrices, so it gets views of the kernels.
    kernels = [p for p in encoder.parameters() if p.ndim > 1 and len(p) > 1]
    matrices = [_matrix(p.detach()) for p in kernels]
    others = [p for p in encoder.parameters() if p.ndim == 1 or len(p) == 1]
    optimizers = [
        torch.optim.Muon(matrices, 0.004, weight_decay=0.08, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, 0.003, weight_decay=0),
    ]

    def share(step: int) -> float:
        return min((step + 1) / 100, first + (last - first) * step / steps)

    schedules = [torch.optim.lr_scheduler.LambdaLR(optimizer, share) for optimizer in optimizers]
    epochs = steps * BATCH // len(crops) + 1
    order = np.concatenate([rng.permutation(len(crops)) for _ in range(epochs)])
    for step, chosen in enumerate(order[: steps * BATCH].reshape(steps, BATCH)):
        with torch.autocast("cpu", torch.bfloat16):
            codes, quality = encoder(tensor_of(np.array([views(crops[i]) for i in chosen])))
        cosines = (normalize(codes.float()) * targets[chosen]).sum(1)
        loss = (quality.float()[:, 0] - cosines.detach()).square().mean() - cosines.mean()
        encoder.zero_grad()
        loss.backward()
        for matrix, kernel in zip(matrices, kernels, strict=True):
            matrix.grad = _matrix(kernel.grad)
        for each in (*optimizers, *schedules):
            each.step()
        if step % 500 == 0:
            click.echo(f"encoder {step}: cosine {cosines.mean().item():.3f}", err=True)
    return encoder.eval()


def _matrix(kernel: torch.Tensor) -> torch.Tensor:
    return kernel.movedim(1, -1).view(len(kernel), -1)
