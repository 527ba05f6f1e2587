"""The core's steps in plain NumPy and SciPy."""

import numpy as np
from scipy import ndimage

SHAPES = ((112, 2, 96), (56, 2, 48))


def bands(features):
    values = np.frombuffer(features, np.int8)[:-504].astype(np.float64)
    parts = np.split(values, [np.prod(SHAPES[0])])
    return [part.reshape(shape).swapaxes(0, 1) for part, shape in zip(parts, SHAPES, strict=True)]


def notes(features):
    return np.frombuffer(features, np.int8)[-504:].reshape(3, 14, 12) / 24


def cells(image):
    *others, height, width = image.shape
    return image.reshape(*others, height // 8, 8, width // 8, 8).mean((-3, -1))


def blur(image, sigma):
    return ndimage.gaussian_filter(image, sigma, mode="nearest", radius=int(np.ceil(2.4 * sigma)))


def unit_gradients(detail, floor):
    gradients = np.zeros((2, *detail.shape))
    gradients[0, 1:-1, 1:-1] = detail[1:-1, 2:] - detail[1:-1, :-2]
    gradients[1, 1:-1] = detail[2:] - detail[:-2]
    squares = blur((gradients**2).sum(0), 0.7)
    return gradients / np.sqrt(squares + floor**2), squares


def features(crop, virtual, weights):
    """All three are of the crop's size. Yields the fine band, the notes and the coarse band."""
    inside = (crop > 0).astype(np.float64)
    layers = np.array([inside * np.log(((crop - 1.0) / 254) ** 2 + 0.01), inside, virtual, weights])
    gain = None
    for detail, window, floor in ((1, 4, 0.012), (1.8, 3, 0.01)):
        grey, inside, virtual, weights = layers
        own, contrast = unit_gradients(
            grey - inside * blur(grey, detail) / (blur(inside, detail) + 1e-6), floor
        )
        mean, _ = unit_gradients(virtual - blur(virtual, detail), floor)
        own -= mean * blur((own * mean).sum(0), window) / (blur((mean**2).sum(0), window) + 0.05)
        tensor = np.array([[blur(a * b, 2) for b in own] for a in own]).transpose(2, 3, 0, 1)
        strengths, axes = np.linalg.eigh(tensor)
        main = axes[..., 1].transpose(2, 0, 1)
        dominance = (strengths[..., 1] - strengths[..., 0]) / (strengths.sum(-1) + 1e-3)
        own -= 0.76 * dominance * main * (own * main).sum(0)
        own *= weights * inside
        if gain is None:
            gain = 64 * max((own**2).sum(0).mean() / 0.39, 1) ** -0.3
            bold = 2 * np.average(contrast**0.25, weights=inside) ** 2 + 0.02
            own /= np.sqrt(1 + contrast / bold**2)
            yield np.clip(gain * own, -127, 127)
            strength = gain * np.sqrt(cells((own**2).sum(0)) / 1000)
            yield np.array([strength, np.log(cells(contrast) + 1e-5) / 2 + 3, cells(grey)])
        else:
            yield np.clip(gain * own, -127, 127)
        layers = layers.reshape(4, len(grey) // 2, 2, -1, 2).mean((2, 4))


def band_evidence(own, theirs, near, far):
    _, height, width = own.shape
    padded, shifts = np.pad(theirs, ((0, 0), (3, 3), (3, 3))), np.argwhere(np.ones((7, 7)))
    moved = [padded[:, y : y + height, x : x + width] for y, x in shifts]
    products = cells((own * moved).sum(1)) / 1000
    taps = np.array([far, near, 1, near, far])
    pooled = ndimage.convolve(
        products, np.outer(taps, taps)[None] / taps.sum() ** 2, mode="constant"
    )
    whole = products.mean((1, 2), keepdims=True)
    best = (pooled + 0.15 * whole).argmax(0)
    apart = ((shifts[:, None, None] - shifts[best]) ** 2).sum(-1)
    peak, alone = (np.take_along_axis(x, best[None], 0)[0] for x in (pooled, products))
    chance, own_chance = (np.sqrt((x**2 * (apart >= 4)).sum(0) / 40) for x in (pooled, products))
    stray = np.minimum(abs(shifts[best] - shifts[whole.argmax()]).sum(-1), 4)
    rival = (pooled * (apart >= 8)).max(0)
    return np.array([peak, rival, chance, alone, own_chance, peak / (chance + 0.005), stray])


def evidence(probe, other):
    fine, coarse = map(band_evidence, bands(probe), bands(other), (0.85, 0.7), (0.35, 0))
    both = np.array([notes(probe), notes(other)])
    both = np.hstack([both[:, :2], both[:, 1:] - both[:, 1:].mean((2, 3), keepdims=True)])
    cosine = fine[3] / (both[:, 0].prod(0) + 0.03)
    planes = [fine, coarse.repeat(2, 1).repeat(2, 2), [cosine], both.min(0), both.max(0)]
    return np.concatenate(planes).reshape(23, 168)


def score(weights, evidence):
    shapes = [(16, 23), (16, 168), (16, 16), (16, 1), (16, 16), (16,), (32,), (), (2,)]
    parts = np.split(weights, np.cumsum([np.prod(shape, dtype=int) for shape in shapes]))
    a, b, c, d, e, f, g, h, plain = map(np.reshape, parts, shapes)
    means = (c @ (a @ evidence + b).clip(0) + d).clip(0).mean(1)
    value = g @ np.r_[means, (e @ means + f).clip(0)] + h
    fine, rival, coarse = evidence[[0, 1, 7]].mean(1)
    both = value, plain @ (0.8 * fine + 0.2 * coarse, 1)
    mean = np.mean(both)
    if min(both) >= 0.2:
        value = min(both)
    elif mean > 0.15:
        value = 0.1999 - 0.0025 / (mean - 0.1)
    else:
        value = min(mean, 0.1499) if mean > 0.1 else 0.1 * np.exp(10 * mean - 1)
    return max(value, fine - rival - 0.3)


def fused(weights, crowded, codes, vectors, owners, textures):
    """Of the first face against the others, which show the people `owners`."""
    bias, code, deep, cohort, network, texture, flaw, crowding, least, most = weights
    directions, qualities = codes[:, :128] / 320, codes[:, 128] / 127
    quality, along = np.sqrt(qualities[0] * qualities[1:]), directions @ crowded / 320
    cosines = vectors[1:] @ vectors[0]
    excess = np.bincount(owners, (cosines - 0.2).clip(0, 0.25)) / np.bincount(owners)
    total = (
        bias
        + code * quality * (directions[1:] @ directions[0])
        + deep * cosines
        + cohort * (excess.sum() - excess[owners]) / (len(excess) + 9)
        + network * textures[:, 0]
        + texture * textures[:, :2].min(1)
        + flaw * (least - np.maximum(qualities[0], qualities[1:])).clip(0)
        + crowding * (np.minimum(along[0], along[1:]) - most).clip(0)
    )
    return np.maximum(textures[:, 2], np.where(total < 0.1, 0.1 * np.exp(10 * total - 1), total))


def rough_score(probe, other):
    own, theirs = (bands(x)[1].swapaxes(0, 1).ravel() for x in (probe, other))
    padded = np.pad(own, 97)
    starts = [97 + 96 * y + x for y in (-1, 0, 1) for x in (-1, 0, 1)]
    strips = [(padded[s : s + len(own)] * theirs).reshape(4, -1).sum(1) for s in starts]
    return np.max(strips, 0).clip(0).sum()
