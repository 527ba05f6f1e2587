"""The detector's networks in PyTorch, and their weights as the core reads them."""

import numpy as np
import torch
from numpy.random import Generator
from torch import nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

from ldisr.arrays import Array, Floats
from ldisr.model.detector import BLOCK_CHANNELS


class Network:
    """Its outputs are a score, then the face's offset, its size in octaves and its roll."""

    def __init__(self, layers: list[tuple[int, int, int]]) -> None:
        self.layers = np.array([*layers, (1, 1, BLOCK_CHANNELS)], np.int32)
        modules: list[nn.Module] = []
        inputs = 1
        for kernel, stride, channels in layers:
            convolution = nn.Conv2d(inputs, channels, kernel, stride, bias=False)
            modules += [convolution, nn.BatchNorm2d(channels), nn.ReLU(inplace=True)]
            inputs = channels
        self._net = nn.Sequential(*modules, nn.Conv2d(inputs, BLOCK_CHANNELS, 1))
        self._net.to(memory_format=torch.channels_last)

    def fit(
        self,
        faces: Array,
        targets: Floats,
        non_faces: list[Array],
        steps: int,
        rate: float,
        rng: Generator,
    ) -> None:
        """Half of each batch of 256 is faces; the rest comes equally from each of `non_faces`."""
        optimizer = torch.optim.AdamW(self._net.parameters(), rate, weight_decay=0.05, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, rate, steps, pct_start=0.1)
        self._net.train()
        for _ in range(steps):
            chosen = rng.integers(len(faces), size=128)
            others = [p[rng.integers(len(p), size=128 // len(non_faces))] for p in non_faces]
            windows = torch.from_numpy(np.concatenate([faces[chosen], *others])).float()
            outputs = self._net(windows[:, None]).flatten(1)
            labels = (torch.arange(len(outputs)) < len(chosen)).float()
            wanted = torch.from_numpy(targets[chosen])
            placed = outputs[: len(chosen), 1 : 1 + wanted.shape[1]]
            loss = functional.binary_cross_entropy_with_logits(outputs[:, 0], labels)
            loss += functional.smooth_l1_loss(placed, wanted, beta=0.05)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()

    @torch.no_grad()
    def scores(self, windows: Array) -> Floats:
        return self._net.eval()(torch.from_numpy(windows).float()[:, None])[:, 0, 0, 0].numpy()

    @torch.no_grad()
    def weights(self, threshold: float = 0.0, outputs: int = 5) -> Floats:
        """With `threshold` taken off the score, and all but the first `outputs` zero."""
        *hidden, last = self._net.eval()
        fused = [fuse_conv_bn_eval(*hidden[i : i + 2]) for i in range(0, len(hidden), 3)]
        matrices = [
            torch.cat([layer.bias[None], layer.weight.permute(2, 3, 1, 0).flatten(0, 2)]).numpy()
            for layer in (*fused, last)
        ]
        matrices[-1][0, 0] -= threshold
        matrices[-1][:, outputs:] = 0
        blocks = [m.reshape(len(m), -1, BLOCK_CHANNELS).swapaxes(0, 1).ravel() for m in matrices]
        # Half precision costs no accuracy, and the model file compresses the zeros.
        return np.concatenate(blocks).astype(np.float16).astype(np.float32)
