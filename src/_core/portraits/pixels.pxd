"""Runs of pixels as the gains see them, and multiplying those pixels, for any layout and curve."""

from libc.stdint cimport uint8_t
from libc.string cimport memset

from _core.base.image cimport Image, cropped
from _core.base.scalar cimport clamp
from _core.base.transfer cimport (
    POWER, SRGB, VIEW_GAMMA, Gamut, raise_row, to_linear, to_narrow_gamut, to_stored, to_wide_gamut,
)
from _core.kernels.colours cimport (
    add_colours, colour_count, is_packed_bytes, load_byte_colours, read_colours,
)
from _core.kernels.ratio cimport multiply_row
from _core.kernels.srgb cimport srgb_gain, srgb_gains, srgb_to_view, srgb_to_views
from _core.kernels.wide cimport (
    LANES, at_least, at_most, byte_triples, fvec, ivec, load, load_ints, rounded, splat, splat_int,
    store, store_byte_triples, store_ints,
)
from _core.lighting.curves cimport larger
from _core.portraits.gamut cimport narrow_colours, narrow_runs, widen_gains, widen_runs

cdef extern from *:
    # No HDR light counts as less, so that a gain can raise a colour that BT.709 has as 0.
    const float LEAST_LIGHT "1e-9f"

cdef enum:
    # Pixels at once: a multiple of every vector's width, and few enough to stay in the cache.
    RUN = 256

cdef struct Pixels:
    # Up to RUN pixels of a row. Each array is RUN of red, of green and of blue.
    Image window
    float[3 * RUN] stored, converted, narrowed
    float floor
    # One of those: with a gamma of 2.2, and then also in sRGB's primaries.
    const float* own
    const float* view
    # Of HDR: linear, in the view's primaries, and so negative outside their gamut.
    float[3 * RUN] light
    # The caller's gains on `view`, which `to_stored_gains` turns into those on `stored`.
    float[3 * RUN] gains

cdef struct Bytes:
    # Packed 8-bit pixels of `size` bytes, 3 or 4, which go from memory to vectors and back.
    Py_ssize_t size
    bint backwards, srgb
    Gamut gamut

cdef struct Target:
    # Whether to multiply the image, and a contiguous (H, W, colours) ratio to multiply, or NULL.
    bint change
    float* ratio


cdef inline bint is_view(const Image* image) noexcept nogil:
    return image.transfer.curve == POWER and image.transfer.gamma == VIEW_GAMMA


cdef inline bint has_direct_bytes(const Image* image) noexcept nogil:
    return is_packed_bytes(image) and (is_view(image) or image.transfer.curve == SRGB)


cdef inline Bytes bytes_of(const Image* image) noexcept nogil:
    return Bytes(image.channels, image.bgr, image.transfer.curve == SRGB, image.transfer.gamut)


cdef inline void view_bytes(const uint8_t* data, Bytes kind, float floor, fvec* samples,
                            fvec* view) noexcept nogil:
    """As `read_pixels`, for one vector. The samples are from 0 to 255."""
    cdef int c
    load_byte_colours(data, kind.size, kind.backwards, samples)
    for c in range(3):
        if floor:
            samples[c] = at_least(samples[c], splat(<float>255 * floor))
    _own_view(kind, samples, view)
    if kind.gamut:
        narrow_colours(kind.gamut, view)


cdef inline void _own_view(Bytes kind, const fvec* samples, fvec* view) noexcept nogil:
    cdef int c
    for c in range(3):
        view[c] = samples[c] * splat(1 / 255.0)
        if kind.srgb:
            view[c] = srgb_to_view(view[c])


cdef inline void to_byte_gains(Bytes kind, const fvec* samples, const fvec* view,
                               fvec* gains) noexcept nogil:
    """As `to_stored_gains`."""
    cdef fvec[3] own = [view[0], view[1], view[2]]
    cdef int c
    if kind.gamut:
        _own_view(kind, samples, own)
        widen_gains(kind.gamut, own, view, gains)
    if kind.srgb:
        for c in range(3):
            gains[c] = srgb_gain(samples[c] * splat(1 / 255.0), own[c], gains[c])


cdef inline void scale_byte_colours(uint8_t* data, Bytes kind, const fvec* samples,
                                    const fvec* gains) noexcept nogil:
    """Stores the products over those pixels' colours."""
    if kind.size == 3:
        store_byte_triples(data, byte_triples(samples, gains, kind.backwards))
        return
    cdef ivec words = load_ints(data) & splat_int(~0xffffff)
    cdef int c
    for c in range(3):
        words = words | (rounded(at_most(at_least(samples[c] * gains[c], splat(0)), splat(255)))
                         << splat_int(8 * (2 - c if kind.backwards else c)))
    store_ints(data, words)


cdef inline void read_pixels(const Image* image, Py_ssize_t x, Py_ssize_t y, Py_ssize_t count,
                             float floor, float white, Pixels* pixels) noexcept nogil:
    """`x` is even. Grey comes as three equal colours, and zeros fill the last vector.

    No stored value is read as less than `floor`, which lets a gain raise a 0. An HDR view is
    divided by `white`.
    """
    cdef Py_ssize_t colours = colour_count(image), c, i
    cdef float* stored = pixels.stored
    pixels.window, pixels.floor = cropped(image, x, y, count, 1), floor
    read_colours(&pixels.window, 0, pixels.converted)
    for c in range(3):
        _clamp_run(&pixels.converted[c % colours * count], count, floor, stored + c * RUN)
    for c in range(3 if count < RUN else 0):
        memset(stored + c * RUN + count, 0, (RUN - count) * sizeof(float))
    pixels.own = pixels.view = stored if is_view(image) else &pixels.converted[0]
    if image.transfer.curve == SRGB:
        for c in range(3):
            srgb_to_views(stored + c * RUN, count + LANES - 1 & -LANES, &pixels.converted[c * RUN])
    elif image.transfer.curve != POWER:
        to_linear(image.transfer, stored, 3 * RUN, pixels.light)
        to_narrow_gamut(pixels.light, &pixels.light[RUN], &pixels.light[2 * RUN], RUN)
        for i in range(3 * RUN):
            pixels.converted[i] = larger(pixels.light[i], LEAST_LIGHT)
        raise_row(pixels.converted, 3 * RUN, 1 / VIEW_GAMMA, pixels.converted)
        for i in range(3 * RUN):
            pixels.converted[i] *= <float>1 / white
    elif not is_view(image):
        raise_row(stored, 3 * RUN, image.transfer.gamma / VIEW_GAMMA, pixels.converted)
    if image.transfer.gamut:
        narrow_runs(image.transfer.gamut, pixels.own, RUN, pixels.narrowed)
        pixels.view = pixels.narrowed


cdef inline void _clamp_run(const float* values, Py_ssize_t count, float floor,
                            float* out) noexcept nogil:
    """In whole vectors, for which both have room. NaN becomes the floor."""
    cdef Py_ssize_t n
    cdef fvec raised
    for n in range((count + LANES - 1) // LANES):
        raised = at_least(load(values + n * LANES), splat(floor))
        store(out + n * LANES, at_most(raised, splat(1e4)))


cdef inline void multiply_pixels(const Image* image, Py_ssize_t x, Py_ssize_t y, Pixels* pixels,
                                 int rows, Target target) noexcept nogil:
    """One or two runs, from an even row and the one below, as YUV frames share chroma so."""
    cdef Py_ssize_t count = pixels.window.width, colours = colour_count(image), k, i
    cdef float[3 * RUN] work
    cdef const float* gains
    cdef float* ratio
    for k in range(rows):
        gains = &pixels[k].gains[RUN]
        if colours == 3 and (target.ratio or not image.u):
            _interleave(pixels[k].gains, count, image.bgr, work)
            gains = work
        if target.ratio:
            ratio = target.ratio + ((y + k) * image.width + x) * colours
            for i in range(colours * count):
                ratio[i] *= gains[i]
        if target.change and not image.u:
            multiply_row(&pixels[k].window, &pixels[k].window, 0, gains, colours)
    if target.change and image.u:
        add_changes(image, x, y, pixels, rows)


cdef inline void add_changes(const Image* image, Py_ssize_t x, Py_ssize_t y, const Pixels* pixels,
                             int rows) noexcept nogil:
    """Adds what the gains change of the values as they were read, which YUV and a floor need."""
    cdef Py_ssize_t count = pixels.window.width, k, c, i
    cdef float[2][3 * RUN] changes
    cdef float value, change
    for k in range(rows):
        for c in range(3):
            for i in range(count):
                value = pixels[k].stored[c * RUN + i]
                change = value * (pixels[k].gains[c * RUN + i] - <float>1)
                changes[k][c * count + i] = change if value > pixels[k].floor else larger(change, 0)
    cdef Image window = cropped(image, x, y, count, rows)
    add_colours(&window, 0, changes[0], changes[1])


cdef inline void _interleave(const float* gains, Py_ssize_t count, bint backwards,
                             float* out) noexcept nogil:
    cdef const float* first = gains + (2 * RUN if backwards else 0)
    cdef const float* third = gains + (0 if backwards else 2 * RUN)
    cdef Py_ssize_t i
    for i in range(count):
        out[3 * i], out[3 * i + 1], out[3 * i + 2] = first[i], gains[RUN + i], third[i]


cdef inline void to_stored_gains(const Image* image, Pixels* pixels) noexcept nogil:
    """A gain of 1 stays exactly 1."""
    cdef float* gains = pixels.gains
    cdef float* light = pixels.converted
    cdef Py_ssize_t i, c
    cdef bint same
    if image.transfer.gamut:
        widen_runs(image.transfer.gamut, pixels.own, pixels.view, RUN, gains)
    if image.transfer.curve == POWER:
        if not is_view(image):
            raise_row(gains, 3 * RUN, VIEW_GAMMA / image.transfer.gamma, gains)
        return
    if image.transfer.curve == SRGB:
        for i in range(3):
            srgb_gains(&pixels.stored[i * RUN], light + i * RUN, gains + i * RUN,
                       pixels.window.width + LANES - 1 & -LANES, gains + i * RUN)
        return
    raise_row(gains, 3 * RUN, VIEW_GAMMA, gains)
    _scale_light(pixels.light, gains, light)
    to_wide_gamut(light, light + RUN, light + 2 * RUN, RUN)
    to_stored(image.transfer, light, 3 * RUN, light)
    for i in range(3 * RUN):
        # Video has levels above 1, which the curves read as 1.
        light[i] = light[i] / clamp(pixels.stored[i], 1e-6, 1) if pixels.stored[i] > 0 else 1
    for i in range(RUN):
        same = (gains[i] == 1) & (gains[RUN + i] == 1) & (gains[2 * RUN + i] == 1)
        for c in range(3):
            gains[c * RUN + i] = 1 if same else light[c * RUN + i]


cdef inline void _scale_light(const float* light, const float* gains, float* out) noexcept nogil:
    """The gains hold only in the view's primaries. What lies outside those follows the rest."""
    cdef Py_ssize_t i, c
    cdef float before, after
    for i in range(RUN):
        before = after = 0
        for c in range(3):
            out[c * RUN + i] = larger(light[c * RUN + i], LEAST_LIGHT) * gains[c * RUN + i]
            before += larger(light[c * RUN + i], LEAST_LIGHT)
            after += out[c * RUN + i]
        for c in range(3):
            out[c * RUN + i] -= larger(-light[c * RUN + i], 0) * (after / before)
