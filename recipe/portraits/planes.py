"""Small operations on batches of (B, C, H, W) planes, and random numbers shaped to suit them."""

import torch
from torch.nn import functional as F


class Dice:
    """Draws (B, channels, 1, 1) values, for a round of the curriculum."""

    def __init__(self, count, device, round):
        self.count, self.device, self.round = count, device, round

    def uniform(self, low=0.0, high=1.0, channels=1):
        return low + (high - low) * torch.rand(self.count, channels, 1, 1, device=self.device)

    def normal(self, spread=1.0, channels=1, side=1):
        return spread * torch.randn(self.count, channels, side, side, device=self.device)

    def scale(self, low, high):
        return low * (high / low) ** self.uniform()

    def chance(self, probability):
        return (self.uniform() < probability).float()

    def hardship(self, probability):
        """A chance that only a hard round takes."""
        return self.chance(probability * self.round.hard)

    def tint(self, warmth, spread):
        """A light's colour; `warmth` is in stops of red over blue."""
        green = self.normal(spread)
        colour = torch.cat([0.42 * warmth, green, -0.58 * warmth], 1).exp2()
        return colour / luma(colour)


def luma(colours):
    return 0.299 * colours[:, :1] + 0.587 * colours[:, 1:2] + 0.114 * colours[:, 2:3]


def decoded(values):
    return torch.where(values < 0.04045, values / 12.92, power((values.abs() + 0.055) / 1.055, 2.4))


def encoded(light):
    curve = 1.055 * power(light.clamp(min=0.003), 1 / 2.4) - 0.055
    return torch.where(light < 0.0031308, 12.92 * light, curve)


def cielab(values):
    r, g, b = decoded(values).split(1, 1)
    xyz = torch.cat([
        0.4339 * r + 0.3762 * g + 0.1899 * b,
        0.2126 * r + 0.7152 * g + 0.0722 * b,
        0.0177 * r + 0.1095 * g + 0.8728 * b,
    ], 1)  # fmt: skip
    x, y, z = torch.where(
        xyz > 0.008856, power(xyz.clamp(min=0.008), 1 / 3), 7.787 * xyz + 4 / 29
    ).split(1, 1)
    return torch.cat([116 * y - 16, 500 * (x - y), 200 * (y - z)], 1)


def smoothstep(values, start, end):
    t = ((values - start) / (end - start)).clamp(0, 1)
    return t * t * (3 - 2 * t)


def unit(vectors):
    return vectors * (dot(vectors, vectors) + 1e-8).rsqrt()


def mix(first, second, share):
    return first + share * (second - first)


def resized(planes, side):
    """By means of blocks or bilinearly, in steps of two."""
    while planes.shape[2] > side:
        rows = planes[:, :, ::2] + planes[:, :, 1::2]
        planes = (rows[..., ::2] + rows[..., 1::2]) / 4
    if planes.shape[2] < side:
        planes = F.interpolate(planes, (side, side), mode="bilinear")
    return planes


def blurred(planes, side=256):
    """A 3 × 3 mean, taken at `side` samples across."""
    if side > planes.shape[2]:
        return mix(planes, blurred(planes, planes.shape[2]), planes.shape[2] / side)
    padded = F.pad(resized(planes, side), (1, 1, 1, 1), "replicate")
    rows = padded[:, :, :-2] + padded[:, :, 1:-1] + padded[:, :, 2:]
    return resized((rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:]) / 9, planes.shape[2])


def dot(first, second):
    return sum(first[:, c : c + 1] * second[:, c : c + 1] for c in range(first.shape[1]))


def power(values, exponent):
    return (values.log() * exponent).exp()


def mean_over(planes, weights):
    return (planes * weights).sum((2, 3), True) / (weights.sum((2, 3), True) + 1e-3)


def resampled(planes, points, mode="bilinear", padding="border"):
    """`points` is (B, 2, H, W), from −1 to 1."""
    return F.grid_sample(planes, points.permute(0, 2, 3, 1), mode, padding, align_corners=False)


def turned(points, angle):
    x, y = points[:, :1], points[:, 1:2]
    cosine, sine = angle.cos(), angle.sin()
    return torch.cat([cosine * x - sine * y, sine * x + cosine * y, points[:, 2:]], 1)
