"""Fits the portrait network to the kept crops. It needs only PyTorch, NumPy and Pillow.

`python -m recipe.portraits.fit CROPS CHECKPOINT` runs the first fit alone.
"""

import copy
import sys
import time
from collections import deque
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional as F

from ldisr.files.atomic import atomic_path
from recipe.portraits import network as outputs
from recipe.portraits.crop import CELLS
from recipe.portraits.curriculum import FIT, TUNING
from recipe.portraits.network import PortraitNetwork, evened, matte_odds, visibility_odds
from recipe.portraits.people import Bank
from recipe.portraits.planes import (
    blurred,
    cielab,
    dot,
    luma,
    mix,
    resampled,
    resized,
    smoothstep,
    unit,
)
from recipe.portraits.samples import mirrored, samples

SAMPLES, RATE = 1_760_000, 3e-3
BATCHES = {"cuda": 128, "cpu": 32}
TUNING_SAMPLES, TUNING_BATCH, TUNING_RATE = 44_800, 16, 2.5e-4
#: Making a batch costs more than learning from it, so its mirror image is used this much later.
ECHO = 20
#: Steps between checkpoints.
REPORT = 100
WEIGHTS = {
    "colour": 1, "edges": 0.5, "log": 6, "symmetry": 0.07, "smooth": 1.5,
    "matte": 10, "normals": 9, "visibility": 12, "openness": 6, "skin": 0.7, "exposure": 5,
    "cast": 4, "inner": 3,
}  # fmt: skip
#: The outputs that act inside a cell.
_INNER = np.r_[outputs.EDGE, outputs.MATTE_SLOPES].tolist()
#: Landmarks on the image's left, their twins on the right, and the pairs of patches among them.
_LEFT = [0, 1, 2, 3, 4, 5, 6, 7, 17, 19, 21, 28, 29, 31, 36, 39, 41, 48, 59]
_RIGHT = [16, 15, 14, 13, 12, 11, 10, 9, 26, 24, 22, 28, 29, 35, 45, 42, 46, 54, 55]
_PAIRS = 48


def _mean(values, weights):
    return (values * weights).sum() / (weights.expand_as(values).sum() + 1e-3)


def _length(differences, rounding):
    return (dot(differences, differences) + rounding**2).sqrt()


def _entropy(odds, truth):
    return F.binary_cross_entropy_with_logits(odds, truth, reduction="none")


def _slopes(planes):
    return torch.cat([planes.diff(dim=2)[..., 1:], planes.diff(dim=3)[:, :, 1:]], 1)


def _asymmetry(colours, sample):
    """Under even light a frontal face's two sides match. This is all that real light teaches."""
    landmarks = sample.landmarks
    shares = torch.randn(len(colours), len(_LEFT), _PAIRS, device=colours.device).mul(3).softmax(1)
    points = torch.stack([landmarks[..., side] @ shares for side in (_LEFT, _RIGHT)], 3)
    points = mix(points, landmarks[..., 29, None, None], 0.1)
    patches = resampled(blurred(resized(colours, 64), 64), points)
    seen = resampled(resized(sample.valid * sample.matte, 32), points).amin(3, True) > 0.95
    left, right = (_length(landmarks[..., i] - landmarks[..., 29], 1e-3) for i in (1, 15))
    frontal = smoothstep((left / right).log().abs(), 0.9, 0.4)[..., None, None]
    gap = patches.diff(dim=3)
    return _mean(
        _length(torch.cat([gap[:, :1], 1.5 * gap[:, 1:]], 1), 2), seen * frontal * sample.bare
    )


def losses(fine, coarse, whole, sample):
    person = sample.matte * sample.valid
    weights = person * (1 + 2 * sample.face)
    gain = mix(1, evened(fine, sample.cells, sample.noisy), sample.matte)
    # Errors count as they show once the exposure, and half the cast, are put right.
    shown = mix(luma(sample.correction), sample.correction, 0.5).clamp(-1, 1.5).exp2()
    result, target = sample.photo * gain * shown, sample.target * shown
    colours = cielab(result)
    # A wrong tint on skin shows more than its share of the CIELAB distance says.
    error = (colours - cielab(target)) * colours.new_tensor([1, 1.6, 1.6]).view(3, 1, 1)
    odds = matte_odds(fine, sample.cells, sample.noisy)
    soft = blurred(sample.matte, CELLS)
    outline, side = 4 * soft * (1 - soft), soft.shape[2]
    matte = _entropy(odds, sample.matte) + 0.3 * _entropy(
        resized(2 * fine[:, outputs.MATTE], side), sample.matte
    )
    shape = person * (0.25 + 0.75 * sample.shaped) * (1 + sample.face)
    small_shape, inside = resized(shape, 64), resized(sample.valid, CELLS)
    normals = unit(fine[:, outputs.NORMAL]) - unit(resized(sample.normals, CELLS))
    seen = _entropy(visibility_odds(coarse, sample.directions), sample.visibility)
    shadow_weights = small_shape * resized((0.3 + sample.shaped) * (1 + sample.face), 64)
    excess = luma(whole - sample.correction)
    parts = {
        "colour": _mean(_length(error, 0.7), weights),
        "edges": _mean(
            _length(_slopes(resized(error, CELLS)), 0.3), resized(weights, CELLS)[..., 1:, 1:]
        ),
        "log": _mean(((result + 0.03) / (target + 0.03)).log().abs(), weights),
        "symmetry": _asymmetry(colours, sample),
        "smooth": _mean(_slopes(fine[:, outputs.GAIN]).abs(), inside[..., 1:, 1:]),
        "matte": _mean(matte, sample.valid * sample.matte_trust * (1 + 2 * outline)),
        "normals": _mean(_length(normals, 0.02), resized(shape, CELLS)),
        "visibility": _mean(seen, shadow_weights * sample.cosines.clamp(max=0.4)),
        "openness": _mean(
            (coarse[:, outputs.OPENNESS].sigmoid() - sample.openness).abs(), small_shape
        ),
        "skin": _mean(
            _entropy(coarse[:, outputs.SKIN], resized(sample.skin, 64)), resized(person, 64)
        ),
        # Lightening dark skin is worse than leaving a dark photo a little dark.
        "exposure": _mean(_length(excess, 0.01) + 0.2 * excess, sample.exposure_trust),
        "cast": _mean(_length(whole - sample.correction - excess, 0.01), sample.exposure_trust),
    }
    if hasattr(sample, "inner"):
        parts["inner"] = (fine[:, _INNER] - sample.inner).abs().mean()
    return parts


def _in_half(network):
    def run(inputs):
        with torch.autocast(inputs.device.type, torch.bfloat16):
            results = network(inputs.contiguous(memory_format=torch.channels_last))
        return [result.float().contiguous() for result in results]

    return run


class _Optimiser:
    """Muon for the hidden convolutions, which it takes as matrices, and AdamW for the rest."""

    def __init__(self, network):
        self._hidden = [p for p in network.parameters() if p.ndim == 4 and len(p) >= 32]
        self._matrices = [self._matrix(p.detach()) for p in self._hidden]
        others = [p for p in network.parameters() if not (p.ndim == 4 and len(p) >= 32)]
        self.parts = [
            torch.optim.Muon(self._matrices, weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0.01, fused=True),
        ]

    @staticmethod
    def _matrix(kernels):
        return kernels.permute(0, 2, 3, 1).view(len(kernels), -1)

    def step(self, rate):
        for matrix, kernels in zip(self._matrices, self._hidden, strict=True):
            matrix.grad = self._matrix(kernels.grad)
        for part in self.parts:
            part.param_groups[0]["lr"] = rate
            part.step()


@torch.no_grad()
def _batches(make):
    made = deque()
    while True:
        made.append(make())
        yield made[-1]
        if len(made) > ECHO:
            yield mirrored(made.popleft())


def _descend(network, mean, batches, checkpoint, steps, rate):
    """Keeps the weights' running mean in `mean`. It goes on from `checkpoint`, if that exists.

    That holds the share of the steps done, as their number differs between devices.
    """
    optimiser = _Optimiser(network)
    kept, done = [network, mean, *optimiser.parts], 0
    if checkpoint.exists():
        share, *states = torch.load(checkpoint, map_location=network.fine.weight.device)
        done = round(share * steps)
        for part, state in zip(kept, states, strict=True):
            part.load_state_dict(state)
    torch.manual_seed(done)
    pairs = zip(mean.state_dict().values(), network.state_dict().values(), strict=True)
    means, latest = zip(*(pair for pair in pairs if pair[0].is_floating_point()), strict=True)
    student, totals, start = _in_half(network), 0, time.perf_counter()
    for step, sample in zip(range(done + 1, steps + 1), batches, strict=False):
        parts = losses(*student(sample.inputs), sample)
        network.zero_grad()
        sum(WEIGHTS[name] * loss for name, loss in parts.items()).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 20)
        optimiser.step(rate * min(step / 100, 1, 0.01 + (1 - step / steps) / 0.9))
        torch._foreach_lerp_(means, latest, max(0.004, 10 / (step + 10)))
        totals += torch.stack(list(parts.values())).detach()
        if step % REPORT == 0 or step == steps:
            usual = (totals / ((step - 1) % REPORT + 1)).tolist()
            report = (f"{name} {loss:.3f}" for name, loss in zip(parts, usual, strict=True))
            print(step, f"{time.perf_counter() - start:.0f} s", *report, file=sys.stderr)
            with atomic_path(checkpoint) as temporary:
                torch.save([step / steps, *(part.state_dict() for part in kept)], temporary)
            totals = 0


def fit(crops: Path, checkpoint: Path, count: int = SAMPLES):
    """From random weights, on a GPU if there is one."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    torch.backends.cudnn.benchmark = True
    torch.manual_seed(0)
    network = PortraitNetwork().to(device, memory_format=torch.channels_last)
    for head in (network.fine, network.coarse, network.whole):
        head.weight.data *= 0.1
    mean, bank, size = copy.deepcopy(network).eval(), Bank(crops, device), BATCHES[device.type]
    batches = _batches(lambda: samples(bank.draw(size, FIT), _in_half(mean), FIT))
    _descend(network, mean, batches, checkpoint, count // size, RATE)
    return mean.cpu()


def tune(fitted, crops: Path, checkpoint: Path, count: int = TUNING_SAMPLES):
    """Teaches a fitted network new kinds of sample, at a cost that one core can bear.

    Samples have one pixel a cell, so what to do inside a cell is copied from `fitted`. Batches are
    small, so the batch norms keep their statistics.
    """
    fitted = fitted.eval().to(memory_format=torch.channels_last)
    network, mean = copy.deepcopy(fitted), copy.deepcopy(fitted)
    bank, teacher = Bank(crops, "cpu"), _in_half(fitted)

    def make():
        sample = samples(bank.draw(TUNING_BATCH, TUNING), teacher, TUNING)
        sample.inner = teacher(sample.inputs)[0][:, _INNER]
        return sample

    _descend(network, mean, _batches(make), checkpoint, count // TUNING_BATCH, TUNING_RATE)
    return mean


if __name__ == "__main__":
    fit(Path(sys.argv[1]), Path(sys.argv[2]))
