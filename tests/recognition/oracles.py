"""The core's steps in plain NumPy and SciPy."""

import numpy as np
from scipy import ndimage

SHAPES = ((112, 2, 96), (56, 2, 48))


def bands(features):
    values = np.frombuffer(features, np.int8).astype(np.float64)
    parts = np.split(values, [np.prod(SHAPES[0])])
    return [part.reshape(shape).swapaxes(0, 1) for part, shape in zip(parts, SHAPES, strict=True)]


def blur(image, sigma):
    return ndimage.gaussian_filter(image, sigma, mode="nearest", radius=int(np.ceil(2.4 * sigma)))


def unit_gradients(detail, floor):
    gradients = np.zeros((2, *detail.shape))
    gradients[0, 1:-1, 1:-1] = detail[1:-1, 2:] - detail[1:-1, :-2]
    gradients[1, 1:-1] = detail[2:] - detail[:-2]
    return gradients / np.sqrt(blur((gradients**2).sum(0), 0.7) + floor**2)


def features(crop, virtual, weights):
    """All three are of the crop's size."""
    inside = (crop > 0).astype(np.float64)
    layers = np.array([inside * np.log(((crop - 1.0) / 254) ** 2 + 0.01), inside, virtual, weights])
    gain = None
    for detail, window, floor in ((1, 4, 0.012), (1.8, 3, 0.01)):
        grey, inside, virtual, weights = layers
        own = unit_gradients(
            grey - inside * blur(grey, detail) / (blur(inside, detail) + 1e-6), floor
        )
        mean = unit_gradients(virtual - blur(virtual, detail), floor)
        own -= mean * blur((own * mean).sum(0), window) / (blur((mean**2).sum(0), window) + 0.05)
        tensor = np.array([[blur(a * b, 2) for b in own] for a in own]).transpose(2, 3, 0, 1)
        strengths, axes = np.linalg.eigh(tensor)
        main = axes[..., 1].transpose(2, 0, 1)
        dominance = (strengths[..., 1] - strengths[..., 0]) / (strengths.sum(-1) + 1e-3)
        own -= 0.76 * dominance * main * (own * main).sum(0)
        own *= weights * inside
        gain = gain or 64 * max((own**2).sum(0).mean() / 0.39, 1) ** -0.3
        yield np.clip(gain * own, -127, 127)
        layers = layers.reshape(4, len(grey) // 2, 2, -1, 2).mean((2, 4))


def careful_score(probe, other):
    scores = []
    for own, theirs, near, far in zip(
        bands(probe), bands(other), (0.85, 0.7), (0.35, 0), strict=True
    ):
        _, height, width = own.shape
        padded = np.pad(theirs, ((0, 0), (3, 3), (3, 3)))
        moved = [padded[:, y : y + height, x : x + width] for y in range(7) for x in range(7)]
        cells = (own * moved).sum(1).reshape(49, height // 8, 8, width // 8, 8).mean((2, 4))
        taps = np.array([far, near, 1, near, far])
        window = np.outer(taps, taps)[None] / taps.sum() ** 2
        pooled = ndimage.convolve(cells, window, mode="constant")
        scores.append((pooled + 0.15 * cells.mean((1, 2), keepdims=True)).max(0).mean() / 1.15)
    return (0.8 * scores[0] + 0.2 * scores[1]) / 1000


def rough_score(probe, other):
    own, theirs = (bands(x)[1].swapaxes(0, 1).ravel() for x in (probe, other))
    padded = np.pad(own, 97)
    starts = [97 + 96 * y + x for y in (-1, 0, 1) for x in (-1, 0, 1)]
    strips = [(padded[s : s + len(own)] * theirs).reshape(4, -1).sum(1) for s in starts]
    return np.max(strips, 0).clip(0).sum() * 0.2 / 1000 / (56 * 48)
