"""How the finder's networks are trained."""

from collections.abc import Callable
from pathlib import Path

import click
import numpy as np
import torch
from numpy.random import Generator
from torch import nn

from ldisr.arrays import Array
from ldisr.files.atomic import atomic_path

#: Of a new batch, given the share of the steps that are done with it.
Loss = Callable[[float], torch.Tensor]
_CHECKPOINT_STEPS = 500


def layer(inputs: int, channels: int, kernel: int, stride: int = 1, padding: int = 0) -> nn.Module:
    convolution = nn.Conv2d(inputs, channels, kernel, stride, padding, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(channels), nn.ReLU(inplace=True))


def run(network: nn.Module, windows: Array) -> torch.Tensor:
    """A row of outputs for each window. The last layer of `network` keeps full precision."""
    pixels = torch.from_numpy(windows)[..., None].permute(0, 3, 1, 2) / 255
    with torch.autocast("cpu", torch.bfloat16):
        features = network[:-1](pixels)
    return network[-1](features.float()).flatten(1)


def some(windows: Array, count: int, rng: Generator) -> Array:
    return windows[rng.integers(len(windows), size=count)]


def on_their_sides(windows: Array) -> Array:
    """A third each turned by one, two and three quarters: to a network, these are no faces."""
    thirds = np.array_split(windows, 3)
    return np.concatenate([np.rot90(third, k, (1, 2)) for k, third in enumerate(thirds, 1)])


def fit(network: nn.Module, loss: Loss, steps: int, rate: float, checkpoint: Path) -> None:
    """Muon for the inner kernels and AdamW for the rest. A stopped run goes on."""
    network.to(memory_format=torch.channels_last).train()
    kernels = [p for p in network.parameters() if p.ndim == 4][1:-1]
    # Muon takes matrices, so it is given views of the kernels.
    matrices = [kernel.data.permute(0, 2, 3, 1).flatten(1) for kernel in kernels]
    others = [p for p in network.parameters() if not any(p is kernel for kernel in kernels)]
    optimizers = (
        torch.optim.Muon(matrices, rate, 0.1, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, rate, weight_decay=0, fused=True),
    )
    done, losses = 0, []
    if checkpoint.exists():
        done, *states = torch.load(checkpoint)
        for holder, state in zip((network, *optimizers), states, strict=True):
            holder.load_state_dict(state)
    for step in range(done + 1, steps + 1):
        network.zero_grad()
        (value := loss(step / steps)).backward()
        losses.append(value.item())
        for matrix, kernel in zip(matrices, kernels, strict=True):
            matrix.grad = kernel.grad.permute(0, 2, 3, 1).flatten(1)
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = rate * min(step / 100, 1.002 - step / steps)
            optimizer.step()
        if step % _CHECKPOINT_STEPS == 0 or step == steps:
            states = [holder.state_dict() for holder in (network, *optimizers)]
            with atomic_path(checkpoint) as temporary:
                torch.save([step, *states], temporary)
            click.echo(f"{checkpoint.stem} {step}: {np.mean(losses):.4f}", err=True)
            losses.clear()
    network.eval()
