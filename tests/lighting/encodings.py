"""Transfer curves and YUV in NumPy, from the formulas of IEC 61966-2-1, BT.2100 and H.273."""

import numpy as np

from ldisr import YuvFrame

M1, M2, C1, C2, C3 = 0.1593017578125, 78.84375, 0.8359375, 18.8515625, 18.6875
A, B, C = 0.17883277, 0.28466892, 0.55991073
HLG_WHITE = (np.exp((0.75 - C) / A) + B) / 12
#: BT.709's primaries to BT.2020's, from BT.2087.
WIDER = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
#: Each wide colour space's curve, and its primaries from sRGB's.
SPACES = {
    "display-p3": ("srgb", [[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]]),
    "adobe-rgb": (2.2, [[0.7151, 0.2849, 0], [0, 1, 0], [0, 0.0412, 0.9588]]),
    "prophoto": (1.8, [[0.529, 0.33, 0.141], [0.098, 0.874, 0.028], [0.017, 0.118, 0.865]]),
}
WEIGHTS = {"bt601": (0.299, 0.114), "bt709": (0.2126, 0.0722), "bt2020": (0.2627, 0.0593)}


def linear(stored, gamma):
    e = np.maximum(np.asarray(stored, np.float64), 0)
    if gamma == "srgb":
        return np.where(e > 0.04045, ((e + 0.055) / 1.055) ** 2.4, e / 12.92)
    if gamma == "pq":
        p = e ** (1 / M2)
        return (np.maximum(p - C1, 0) / (C2 - C3 * p)) ** (1 / M1) * 10000 / 203
    if gamma == "hlg":
        return np.where(e > 0.5, (np.exp((e - C) / A) + B) / 12, e * e / 3) / HLG_WHITE
    return e**gamma


def stored(light, gamma):
    y = np.maximum(np.asarray(light, np.float64), 0)
    if gamma == "srgb":
        return np.where(y > 0.0031308, 1.055 * y ** (1 / 2.4) - 0.055, y * 12.92)
    if gamma == "pq":
        p = (y * 203 / 10000) ** M1
        return ((C1 + C2 * p) / (1 + C3 * p)) ** M2
    if gamma == "hlg":
        y = 12 * y * HLG_WHITE
        return np.where(y > 1, A * np.log(np.maximum(y - B, 1e-9)) + C, np.sqrt(y) / 2)
    return y ** (1 / gamma)


def _space(gamma):
    return SPACES.get(gamma, (gamma, WIDER if gamma in ("pq", "hlg") else np.eye(3)))


def encoded(photo, gamma, brightness=1):
    """The light of an 8-bit photo of gamma 2.2, stored through another curve."""
    light, (curve, matrix) = (photo / 255) ** 2.2 * brightness, _space(gamma)
    light = light @ np.transpose(matrix) if light.ndim == 3 else light
    return stored(light, curve).astype(np.float32)


def shown(values, gamma, brightness=1):
    """The reverse of `encoded`, neither rounded nor clipped at white."""
    curve, matrix = _space(gamma)
    light = linear(values, curve) / brightness
    return 255 * stored(light @ np.linalg.inv(matrix).T if light.ndim == 3 else light, 2.2)


def _matrix(name):
    if name == "ycgco":
        return np.array([[1, 2, 1], [-1, 2, -1], [2, 0, -2]]) / 4
    red, blue = WEIGHTS[name]
    luma, eye = np.array([red, 1 - red - blue, blue]), np.eye(3)
    return np.array([luma, (eye[2] - luma) / (2 - 2 * blue), (eye[0] - luma) / (2 - 2 * red)])


def _levels(bits, full_range):
    zero, step = 1 << bits - 1, 1 << bits - 8
    if full_range:
        return np.array([0, zero, zero]), (1 << bits) - 1
    return np.array([16 * step, zero, zero]), np.array([219, 224, 224]) * step


def to_yuv(rgb, bits=8, matrix="bt601", full_range=False, steps=(2, 2)):
    """`steps` are the rows and columns that share chroma."""
    origin, span = _levels(bits, full_range)
    y, u, v = np.moveaxis(rgb @ _matrix(matrix).T * span + origin, -1, 0)
    u, v = (p.reshape(len(y) // steps[0], steps[0], -1, steps[1]).mean((1, 3)) for p in (u, v))
    kind = np.uint8 if bits == 8 else np.uint16
    planes = (np.rint(p).clip(0, (1 << bits) - 1).astype(kind, order="C") for p in (y, u, v))
    return YuvFrame(*planes, full_range, bits, matrix)


def to_rgb(frame):
    origin, span = _levels(frame.bits, frame.full_range)
    steps = np.ones(np.floor_divide(frame.y.shape, frame.u.shape))
    yuv = np.dstack([frame.y, np.kron(frame.u, steps), np.kron(frame.v, steps)])
    return ((yuv - origin) / span @ np.linalg.inv(_matrix(frame.matrix)).T).clip(0, 1)
