"""Rows of any image as stored red, green and blue in 0..1, and changes to them.

A row of colours is `width` floats of red, then of green, then of blue. Grey has only the first.
"""

from libc.stdint cimport uint8_t, uint16_t

from _core.base.image cimport (
    UINT8, UINT16, Coefficients, Image, black_level, chroma_plane, chroma_span, chroma_zero,
    coefficients_of, is_packed, luma_span, pixel_t, white_level,
)
from _core.base.scalar cimport clamp
from _core.base.transfer cimport tone_map
from _core.kernels.runs cimport channel_of, pixel_address, read_plane, write_run
from _core.kernels.wide cimport fvec, ivec, load_byte_triples, load_ints, splat_int, to_floats

cdef enum:
    # Pixels that go through a buffer at once.
    COLOUR_CHUNK = 256


cdef inline int colour_count(const Image* image) noexcept nogil:
    return 3 if image.u or image.channels >= 3 else 1


cdef inline bint is_packed_bytes(const Image* image) noexcept nogil:
    return image.type == UINT8 and image.channels >= 3 and is_packed(image)


cdef inline void load_byte_colours(const uint8_t* data, Py_ssize_t size, bint backwards,
                                   fvec* samples) noexcept nogil:
    """LANES pixels of `size` bytes, 3 or 4."""
    if size == 3:
        load_byte_triples(data, backwards, samples)
        return
    cdef ivec words = load_ints(data)
    cdef int c
    for c in range(3):
        samples[c] = to_floats(words >> splat_int(8 * (2 - c if backwards else c)) & splat_int(255))


cdef inline void read_colours(const Image* image, Py_ssize_t y, float* colours) noexcept nogil:
    """Row y. YUV can give values outside 0..1."""
    cdef Py_ssize_t width = image.width, x = 0, count, c, i
    cdef Image plane
    if image.channels == 3 and is_packed(image):
        if image.type == UINT8:
            _read_triples(image, <const uint8_t*>pixel_address(image, 0, y), colours)
        elif image.type == UINT16:
            _read_triples(image, <const uint16_t*>pixel_address(image, 0, y), colours)
        else:
            _read_triples(image, <const float*>pixel_address(image, 0, y), colours)
        return
    if not image.u:
        for c in range(colour_count(image)):
            plane = _colour_plane(image, c)
            _read(&plane, 0, y, width, 0, luma_span(image), colours + c * width)
        return
    cdef Coefficients m = coefficients_of(image)
    cdef float[COLOUR_CHUNK] luma, u, v
    while x < width:
        count = min(width - x, <Py_ssize_t>COLOUR_CHUNK)
        _read(image, x, y, count, black_level(image), luma_span(image), luma)
        read_chroma(image, 0, x, y, count, u)
        read_chroma(image, 1, x, y, count, v)
        for c in range(3):
            for i in range(count):
                colours[c * width + x + i] = luma[i] + m.from_u[c] * u[i] + m.from_v[c] * v[i]
        x += count


cdef inline void show_row(const Image* frame, Py_ssize_t y, float* work,
                          uint8_t* out) noexcept nogil:
    """Row y of a colour image as the packed RGB of an ordinary photo. `work` holds its colours."""
    cdef Py_ssize_t width = frame.width, x, c
    read_colours(frame, y, work)
    tone_map(frame.transfer, work, width, True)
    for x in range(width):
        for c in range(3):
            out[3 * x + c] = <uint8_t><int>clamp(work[c * width + x] * 255 + <float>0.5, 0, 255)


cdef inline void read_chroma(const Image* frame, int which, Py_ssize_t x, Py_ssize_t y,
                             Py_ssize_t count, float* out) noexcept nogil:
    """U (0) or V (1) in -½..½, under up to COLOUR_CHUNK pixels from an even x."""
    cdef Image plane = chroma_plane(frame, which)
    cdef float[COLOUR_CHUNK] shared
    cdef Py_ssize_t i
    y >>= frame.chroma_y_shift
    if not frame.chroma_x_shift:
        _read(&plane, x, y, count, chroma_zero(frame), chroma_span(frame), out)
        return
    _read(&plane, x // 2, y, (count + 1) // 2, chroma_zero(frame), chroma_span(frame), shared)
    for i in range(count // 2):
        out[2 * i] = out[2 * i + 1] = shared[i]
    out[count - 1] = shared[(count - 1) // 2]


cdef inline void add_colours(const Image* image, Py_ssize_t y, const float* upper,
                             const float* lower) noexcept nogil:
    """Add changes to rows y (even) and y + 1. If y is the last row, `lower` is not read.

    A change of 0 leaves its samples exactly as they were, which writing colours back would not.
    """
    cdef Py_ssize_t width = image.width, rows = min(image.height - y, 2), x = 0, count, c, k
    cdef Image plane
    if not image.u:
        for k in range(rows):
            _add_row(image, y + k, lower if k else upper)
        return
    cdef Coefficients m = coefficients_of(image)
    cdef float[2][COLOUR_CHUNK] mixed
    if rows == 1:
        lower = upper
    while x < width:
        count = min(width - x, <Py_ssize_t>COLOUR_CHUNK)
        for k in range(rows):
            _mix((lower if k else upper) + x, width, m.luma, count, mixed[0])
            _add(image, x, y + k, count, mixed[0], luma_span(image))
        for c in range(2):
            plane = chroma_plane(image, c)
            for k in range(2):
                _mix((lower if k else upper) + x, width, &m.v[0] if c else &m.u[0], count, mixed[k])
            for k in range(1 if image.chroma_y_shift else rows):
                _add(&plane, x >> image.chroma_x_shift, (y + k) >> image.chroma_y_shift,
                     chroma_means(image, mixed[k], mixed[1 if image.chroma_y_shift else k], count),
                     mixed[k], chroma_span(image))
        x += count


cdef inline void _add_row(const Image* image, Py_ssize_t y, const float* changes) noexcept nogil:
    cdef Image plane
    cdef Py_ssize_t c
    if image.channels != 3 or not is_packed(image):
        for c in range(colour_count(image)):
            plane = _colour_plane(image, c)
            _add(&plane, 0, y, image.width, changes + c * image.width, luma_span(image))
    elif image.type == UINT8:
        _add_triples(image, changes, pixel_address(image, 0, y))
    elif image.type == UINT16:
        _add_triples(image, changes, <uint16_t*>pixel_address(image, 0, y))
    else:
        _add_triples(image, changes, <float*>pixel_address(image, 0, y))


cdef inline void _read_triples(const Image* image, const pixel_t* row,
                               float* colours) noexcept nogil:
    """With all three channels in one loop, which then vectorises."""
    cdef Py_ssize_t width = image.width, x
    cdef float* first = colours + 2 * width * image.bgr
    cdef float* third = colours + 2 * width * (not image.bgr)
    cdef float scale = 1 / luma_span(image)
    for x in range(width):
        first[x], colours[width + x], third[x] = (
            row[3 * x] * scale, row[3 * x + 1] * scale, row[3 * x + 2] * scale)


cdef inline void _add_triples(const Image* image, const float* changes,
                              pixel_t* row) noexcept nogil:
    cdef Py_ssize_t width = image.width, x
    cdef const float* first = changes + 2 * width * image.bgr
    cdef const float* third = changes + 2 * width * (not image.bgr)
    cdef float span = luma_span(image), top = white_level(image)
    for x in range(width):
        row[3 * x], row[3 * x + 1], row[3 * x + 2] = (
            _changed(row[3 * x], first[x], span, top),
            _changed(row[3 * x + 1], changes[width + x], span, top),
            _changed(row[3 * x + 2], third[x], span, top))


cdef inline pixel_t _changed(pixel_t sample, float change, float span, float top) noexcept nogil:
    if pixel_t is float:
        return sample + change
    else:
        return <pixel_t><int>clamp(sample + change * span + <float>0.5, 0, top)


cdef inline Py_ssize_t chroma_means(const Image* frame, float* row, const float* other,
                                    Py_ssize_t count) noexcept nogil:
    """Overwrite `row` with the mean of two rows over each chroma sample, and count those."""
    cdef float[COLOUR_CHUNK + 1] sums
    cdef Py_ssize_t i
    for i in range(count):
        sums[i] = row[i] + other[i]
    if not frame.chroma_x_shift:
        for i in range(count):
            row[i] = sums[i] * <float>0.5
        return count
    sums[count] = sums[count - 1]
    for i in range((count + 1) // 2):
        row[i] = (sums[2 * i] + sums[2 * i + 1]) * <float>0.25
    return (count + 1) // 2


cdef inline Image _colour_plane(const Image* image, Py_ssize_t colour) noexcept nogil:
    return channel_of(image, 2 - colour if image.bgr and image.channels >= 3 else colour)


cdef inline void _mix(const float* colours, Py_ssize_t width, const float* weights,
                      Py_ssize_t count, float* out) noexcept nogil:
    cdef float red = weights[0], green = weights[1], blue = weights[2]
    cdef Py_ssize_t i
    for i in range(count):
        out[i] = red * colours[i] + green * colours[width + i] + blue * colours[2 * width + i]


cdef inline void _read(const Image* plane, Py_ssize_t x, Py_ssize_t y, Py_ssize_t count,
                       float origin, float span, float* out) noexcept nogil:
    if plane.type == UINT8:
        _read_samples(plane, x, y, count, origin, 1 / span, out, <const uint8_t*>NULL)
    elif plane.type == UINT16:
        _read_samples(plane, x, y, count, origin, 1 / span, out, <const uint16_t*>NULL)
    else:
        read_plane(plane, x, y, count, out)


cdef inline void _read_samples(const Image* plane, Py_ssize_t x, Py_ssize_t y, Py_ssize_t count,
                               float origin, float scale, float* out,
                               const pixel_t* kind) noexcept nogil:
    cdef pixel_t[COLOUR_CHUNK] samples
    cdef Py_ssize_t part, i
    while count:
        part = min(count, <Py_ssize_t>COLOUR_CHUNK)
        read_plane(plane, x, y, part, &samples[0])
        for i in range(part):
            out[i] = (samples[i] - origin) * scale
        x, out, count = x + part, out + part, count - part


cdef inline void _add(const Image* plane, Py_ssize_t x, Py_ssize_t y, Py_ssize_t count,
                      const float* changes, float span) noexcept nogil:
    if plane.type == UINT8:
        _add_samples(plane, x, y, count, changes, span, <const uint8_t*>NULL)
    elif plane.type == UINT16:
        _add_samples(plane, x, y, count, changes, span, <const uint16_t*>NULL)
    else:
        _add_samples(plane, x, y, count, changes, span, <const float*>NULL)


cdef inline void _add_samples(const Image* plane, Py_ssize_t x, Py_ssize_t y, Py_ssize_t count,
                              const float* changes, float span,
                              const pixel_t* kind) noexcept nogil:
    cdef pixel_t[COLOUR_CHUNK] samples
    cdef float top = white_level(plane)
    cdef Py_ssize_t part, i
    while count:
        part = min(count, <Py_ssize_t>COLOUR_CHUNK)
        read_plane(plane, x, y, part, &samples[0])
        for i in range(part):
            samples[i] = _changed(samples[i], changes[i], span, top)
        write_run(plane, x, y, part, <const pixel_t*>samples)
        x, changes, count = x + part, changes + part, count - part
