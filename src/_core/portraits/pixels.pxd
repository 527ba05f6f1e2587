"""Runs of pixels as the gains see them, and multiplying those pixels, for any layout and curve."""

from libc.stdint cimport uint8_t
from libc.string cimport memcpy, memset

from _core.base.image cimport Image, cropped
from _core.base.transfer cimport (
    POWER, SRGB, VIEW_GAMMA, raise_row, to_linear, to_stored, to_view, view_to_srgb,
)
from _core.kernels.colours cimport (
    add_colours, colour_count, is_packed_bytes, load_byte_colours, read_colours,
)
from _core.kernels.ratio cimport multiply_row
from _core.kernels.shuffle cimport (
    LANES, at_least, at_most, byte_triples, fvec, ivec, load, load_ints, rounded, splat, splat_int,
    store, store_byte_triples, store_ints,
)
from _core.lighting.curves cimport larger

cdef enum:
    # Pixels at once: a multiple of every vector's width, and few enough to stay in the cache.
    RUN = 256

cdef struct Pixels:
    # Up to RUN pixels of a row. Each array is RUN of red, of green and of blue.
    Image window
    # As stored, and with a gamma of 2.2. The second may be the first.
    float[3 * RUN] stored, converted
    const float* view
    float white
    # The caller's gains on `view`, which `to_stored_gains` turns into those on `stored`.
    float[3 * RUN] gains

cdef struct Target:
    # Whether to multiply the image, and a contiguous (H, W, colours) ratio to multiply, or NULL.
    bint change
    float* ratio


cdef inline bint is_view(const Image* image) noexcept nogil:
    return image.transfer.curve == POWER and image.transfer.gamma == VIEW_GAMMA


cdef inline void scale_byte_colours(uint8_t* data, Py_ssize_t size, bint backwards,
                                    const fvec* samples, const fvec* gains) noexcept nogil:
    """Stores the products over those pixels' colours."""
    if size == 3:
        store_byte_triples(data, byte_triples(samples, gains, backwards))
        return
    cdef ivec words = load_ints(data) & splat_int(~0xffffff)
    cdef int c
    for c in range(3):
        words = words | (rounded(at_most(at_least(samples[c] * gains[c], splat(0)), splat(255)))
                         << splat_int(8 * (2 - c if backwards else c)))
    store_ints(data, words)


cdef inline void read_pixels(const Image* image, Py_ssize_t x, Py_ssize_t y, Py_ssize_t count,
                             float floor, float white, Pixels* pixels) noexcept nogil:
    """`x` is even. Grey comes as three equal colours, and zeros follow the last pixel.

    No stored value is read as less than `floor`, which lets a gain raise a 0. Under a named curve,
    the view is divided by `white`.
    """
    cdef Py_ssize_t colours = colour_count(image), c, i
    cdef float* stored = pixels.stored
    pixels.window, pixels.white = cropped(image, x, y, count, 1), white
    if is_packed_bytes(image) and count % LANES == 0:
        _read_bytes(pixels.window.data, count, image.channels, image.bgr, floor, stored)
    else:
        read_colours(&pixels.window, 0, pixels.converted)
        for c in range(3):
            _clamp_run(&pixels.converted[c % colours * count], count, floor, stored + c * RUN)
    for c in range(3 if count < RUN else 0):
        memset(stored + c * RUN + count, 0, (RUN - count) * sizeof(float))
    pixels.view = stored if is_view(image) else &pixels.converted[0]
    if image.transfer.curve != POWER:
        memcpy(pixels.converted, stored, sizeof(pixels.stored))
        to_view(image.transfer, pixels.converted, RUN, True)
        for i in range(3 * RUN if white != 1 else 0):
            pixels.converted[i] *= <float>1 / white
    elif not is_view(image):
        raise_row(stored, 3 * RUN, image.transfer.gamma / VIEW_GAMMA, pixels.converted)


cdef inline void _clamp_run(const float* values, Py_ssize_t count, float floor,
                            float* out) noexcept nogil:
    """In whole vectors, for which both have room. NaN becomes the floor."""
    cdef Py_ssize_t n
    cdef fvec raised
    for n in range((count + LANES - 1) // LANES):
        raised = at_least(load(values + n * LANES), splat(floor))
        store(out + n * LANES, at_most(raised, splat(1e4)))


cdef inline void _read_bytes(const uint8_t* data, Py_ssize_t count, Py_ssize_t size, bint backwards,
                             float floor, float* colours) noexcept nogil:
    cdef fvec[3] samples
    cdef Py_ssize_t n, c
    for n in range(count // LANES):
        load_byte_colours(data + size * LANES * n, size, backwards, samples)
        for c in range(3):
            store(colours + c * RUN + n * LANES,
                  at_least(samples[c] * splat(1 / 255.0), splat(floor)))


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
    if is_packed_bytes(image) and count % LANES == 0:
        _scale_bytes(pixels, pixels.window.data, image.channels, image.bgr)
        return
    for k in range(rows):
        for c in range(3):
            for i in range(count):
                changes[k][c * count + i] = (pixels[k].stored[c * RUN + i]
                                             * (pixels[k].gains[c * RUN + i] - <float>1))
    cdef Image window = cropped(image, x, y, count, rows)
    add_colours(&window, 0, changes[0], changes[1])


cdef inline void _scale_bytes(const Pixels* pixels, uint8_t* data, Py_ssize_t size,
                              bint backwards) noexcept nogil:
    cdef fvec[3] samples, gains
    cdef Py_ssize_t n, c
    for n in range(pixels.window.width // LANES):
        for c in range(3):
            samples[c] = load(&pixels.stored[c * RUN + n * LANES]) * splat(255)
            gains[c] = load(&pixels.gains[c * RUN + n * LANES])
        scale_byte_colours(data + size * LANES * n, size, backwards, samples, gains)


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
    cdef Py_ssize_t i
    if image.transfer.curve == POWER:
        if not is_view(image):
            raise_row(gains, 3 * RUN, VIEW_GAMMA / image.transfer.gamma, gains)
        return
    cdef float white = pixels.white
    if image.transfer.curve == SRGB:
        for i in range(3 * RUN):
            light[i] = view_to_srgb(light[i] * white * gains[i])
    else:
        raise_row(gains, 3 * RUN, VIEW_GAMMA, gains)
        to_linear(image.transfer, pixels.stored, 3 * RUN, light)
        for i in range(3 * RUN):
            light[i] *= gains[i]
        to_stored(image.transfer, light, 3 * RUN, light)
    for i in range(3 * RUN):
        light[i] /= larger(pixels.stored[i], 1e-6)
        gains[i] = 1 if (gains[i] == 1) | (pixels.stored[i] <= 0) else light[i]
