"""Checks the pixels that callers bring, and describes their layout to the core."""

import math
from numbers import Real
from typing import Any, Literal, NamedTuple, TypeAlias, TypeGuard, get_args

import numpy as np

from ldisr._core import checks
from ldisr.arrays import Array, as_array
from ldisr.errors import InputError, InputTypeError

ChannelOrder: TypeAlias = Literal["rgb", "bgr", "nv12", "i420", "yuyv", "uyvy", "p010"]
Curve: TypeAlias = Literal["srgb", "pq", "hlg", "display-p3", "adobe-rgb", "prophoto"]
#: How values encode light: the exponent of a power, or the name of a curve or a colour space.
Gamma: TypeAlias = float | Curve
Matrix: TypeAlias = Literal["bt601", "bt709", "bt2020", "ycgco"]
#: An array, anything that exposes one, a Pillow image, or a `YuvFrame`.
ImageLike: TypeAlias = Any

DEFAULT_GAMMA, GAMMAS = 2.2, checks.limits("gamma")
CURVES: tuple[Curve, ...] = get_args(Curve)
#: In the order of the core's.
MATRICES: tuple[Matrix, ...] = get_args(Matrix)
_PACKED = ("yuyv", "uyvy")
PIXEL_TYPES = frozenset(np.dtype(name) for name in ("uint8", "uint16", "float32"))
MAX_SIDE, MAX_PIXELS = checks.MAX_SIDE, checks.MAX_PIXELS


class _Planes(NamedTuple):
    y: Array
    u: Array
    v: Array
    full_range: bool


class YuvFrame(_Planes):
    """A YUV frame as a decoder's separate, possibly padded, planes of uint8 or uint16.

    `y` is (H, W). `u` and `v` are (⌈H/2⌉, ⌈W/2⌉) in 4:2:0, (H, ⌈W/2⌉) in 4:2:2 and (H, W) in
    4:4:4; 4:2:2 may be transposed. For NV12's interleaved plane pass `uv[..., 0]` and
    `uv[..., 1]`. Luma runs from 16 to 235, times 2 ** (bits - 8), unless `full_range`.

    `bits` is how many low bits of a sample are in use: 8 for uint8, and up to 16 for uint16, where
    it must be given. P010, which uses the high bits, has 16. `matrix` is "bt601", "bt709",
    "bt2020" or "ycgco". `gamma` is the frame's own encoding, which takes the place of a call's
    default of 2.2.

    As a tuple it is `(y, u, v, full_range)`.
    """

    bits: int
    matrix: Matrix
    gamma: Gamma

    def __new__(
        cls,
        y: Array,
        u: Array,
        v: Array,
        full_range: bool = False,
        bits: int = 8,
        matrix: Matrix = "bt601",
        gamma: Gamma = DEFAULT_GAMMA,
    ) -> "YuvFrame":
        frame = super().__new__(cls, y, u, v, full_range)
        frame.bits, frame.matrix, frame.gamma = bits, matrix, gamma
        return frame

    def _replace(self, **changes: Any) -> "YuvFrame":
        return YuvFrame(**(self._asdict() | vars(self) | changes))


class Frame(NamedTuple):
    """Checked pixels, as the core reads them. With `u` and `v`, `pixels` is the luma plane."""

    pixels: Array
    bgr: bool = False
    u: Array | None = None
    v: Array | None = None
    limited_range: bool = False
    #: The low bits in use, or None to tell them from the values.
    bits: int | None = None
    #: An index into `MATRICES`.
    matrix: int = 0
    gamma: Gamma = DEFAULT_GAMMA


def pixel_array(images: Any, name: str) -> Array:
    """`as_array`, for an image or a list of them that may be Pillow's."""
    if isinstance(images, list | tuple) and images and hasattr(images[0], "getbands"):
        images = [pixel_array(image, name) for image in images]
    return as_array(_pillow_pixels(images) if hasattr(images, "getbands") else images, name)


def checked_pixels(image: object, name: str = "image") -> Array:
    """A view of `image` that a kernel may read. Only misaligned or byte-swapped data is copied."""
    pixels = image if type(image) is np.ndarray else pixel_array(image, name)
    if pixels.dtype not in PIXEL_TYPES or not pixels.flags.aligned:
        native = pixels.dtype.newbyteorder("=")
        if native not in PIXEL_TYPES:
            raise InputTypeError(f"{name} is {pixels.dtype}; expected uint8, uint16 or float32")
        pixels = pixels.astype(native)
    shape = pixels.shape
    if not (len(shape) == 2 or (len(shape) == 3 and shape[2] in (1, 3, 4))) or not pixels.size:
        raise InputError(f"{name} has shape {shape}; expected (H, W), (H, W, 3) or (H, W, 4)")
    checks.sides(shape[1], shape[0], name)
    return pixels


def checked_frame(
    image: ImageLike, channel_order: str = "rgb", name: str = "image", gamma: Gamma | None = None
) -> Frame:
    """Describe a photo or a video frame to the core, without copying it."""
    if _is_gamma(gamma) and gamma != DEFAULT_GAMMA:
        return checked_frame(image, channel_order, name)._replace(gamma=gamma)
    if type(image) is Frame:
        return image
    if type(image) is YuvFrame:
        return _yuv_frame(image, name)
    pixels = layout_pixels(image, channel_order, name)
    if channel_order in _PACKED:
        return _yuv_frame(_split_pairs(pixels, channel_order), name)
    if channel_order in ("nv12", "i420", "p010"):
        return _yuv_frame(_split_planes(pixels, channel_order, name), name)
    if channel_order not in ("rgb", "bgr", "rgba", "bgra"):
        raise InputError(
            f"channel_order is {channel_order!r}; expected one of {get_args(ChannelOrder)}"
        )
    frame = Frame(pixels, channel_order[0] == "b")
    return checks.photo(frame, name) if pixels.itemsize == 4 else frame


def _is_gamma(value: Any) -> TypeGuard[Gamma]:
    if isinstance(value, str):
        return value in CURVES
    return isinstance(value, Real) and GAMMAS[0] <= float(value) <= GAMMAS[1]


def _pillow_pixels(image: Any) -> Array:
    """Grey, RGB or RGBA. NumPy alone would hand over a palette's indices, or inks."""
    if image.mode == "I":
        return np.asarray(image).clip(0, 65535).astype(np.uint16)
    if image.mode == "F":
        # Pillow's own conversions scale this mode 0 to 255, and no highlight lifts a mean so far.
        values = np.asarray(image)
        return values / np.float32(255) if np.mean(values) > 4 else values
    if image.mode in ("L", "RGB", "RGBA") or image.mode.startswith("I;16"):
        return np.asarray(image)
    if image.mode == "La":
        image = image.convert("LA")
    colours = "RGBA" if image.has_transparency_data else "RGB"
    return np.asarray(image.convert("L" if image.mode == "1" else colours))


def layout_pixels(image: ImageLike, channel_order: str, name: str = "image") -> Array:
    """`checked_pixels`, for the one array of a frame that may be packed 4:2:2."""
    if channel_order not in _PACKED:
        return checked_pixels(image, name)
    pixels = as_array(image, name)
    if pixels.dtype != np.uint8:
        raise InputTypeError(f"{name} is {pixels.dtype}; expected {channel_order} in uint8")
    if pixels.ndim < 2 or pixels.shape[2:] not in ((), (2,)) or math.prod(pixels.shape[1:]) % 4:
        raise InputError(
            f"{name} has shape {pixels.shape}; expected (H, W, 2) or (H, 2W) with even W for "
            f"{channel_order}"
        )
    return pixels


def _split_pairs(pixels: Array, layout: str) -> YuvFrame:
    """The planes of a webcam's frame, in which each pixel has its luma and either U or V."""
    pair = (pixels[:, 0::2], pixels[:, 1::2]) if pixels.ndim == 2 else np.moveaxis(pixels, 2, 0)
    luma, chroma = pair if layout == "yuyv" else pair[::-1]
    return YuvFrame(luma, chroma[:, 0::2], chroma[:, 1::2])


def _split_planes(pixels: Array, layout: str, name: str) -> YuvFrame:
    """The planes of a frame stored as one (3H/2, W) array, as OpenCV and PyAV hand it over."""
    if pixels.ndim != 2 or len(pixels) % 3 or pixels.shape[1] % 2:
        raise InputError(
            f"{name} has shape {pixels.shape}; expected (3H/2, W) with even H and W for {layout}"
        )
    height, width = len(pixels) * 2 // 3, pixels.shape[1]
    luma, chroma = pixels[:height], pixels[height:]
    if pixels.dtype != (dtype := np.dtype("uint16" if layout == "p010" else "uint8")):
        raise InputTypeError(f"{name} is {pixels.dtype}; expected {layout} in {dtype}")
    if layout != "i420":
        return YuvFrame(luma, chroma[:, 0::2], chroma[:, 1::2], bits=8 * dtype.itemsize)
    if not chroma.flags.c_contiguous:
        raise InputError(f"{name} is i420 with padded rows; pass its planes as a YuvFrame")
    u, v = chroma.reshape(2, height // 2, width // 2)
    return YuvFrame(luma, u, v)


def _yuv_frame(frame: YuvFrame, name: str) -> Frame:
    y, u, v = (checked_pixels(plane, name) for plane in frame[:3])
    if not y.dtype == u.dtype == v.dtype or y.dtype.kind != "u":
        raise InputTypeError(
            f"{name} has {y.dtype}, {u.dtype}, {v.dtype} planes; expected uint8 or uint16"
        )
    if frame.bits not in range(1, 65):
        raise InputError(f"{name} has bits={frame.bits!r}; expected a number of bits")
    if frame.matrix not in MATRICES:
        raise InputError(f"{name} has matrix={frame.matrix!r}; expected one of {MATRICES}")
    if not _is_gamma(frame.gamma):
        raise InputError(f"{name} has gamma={frame.gamma!r}; expected 0.2 to 5, or one of {CURVES}")
    height, width = y.shape[:2]
    half = ((height + 1) // 2, (width + 1) // 2)
    shapes = (half, (height, half[1]), (height, width), (half[0], width))
    if y.ndim != 2 or u.shape not in shapes or v.shape != u.shape or u.strides != v.strides:
        raise InputError(
            f"{name} has planes {y.shape}, {u.shape} and {v.shape}; expected (H, W) and two "
            f"of {half}, {shapes[1]} or {shapes[2]} with equal strides"
        )
    matrix = MATRICES.index(frame.matrix)
    planes = Frame(y, False, u, v, not frame.full_range, int(frame.bits), matrix, frame.gamma)
    return checks.photo(planes, name)
