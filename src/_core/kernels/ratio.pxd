"""Multiplying pixels by gains.

Integers are rounded (ties to even) and saturate; floats are not clipped. Alpha is copied. A
negative gain counts as 0 and NaN as 1. `out` has the size, type and channels of `image`, and is
either the very same pixels or apart from them. For part of a row, pass `cropped` views.
"""

from libc.stdint cimport uint16_t
from libc.string cimport memcpy, memset

from _core.base.image cimport (
    UINT8, UINT16, Coefficients, Image, black_level, chroma_plane, chroma_zero, coefficients_of,
    cropped, is_packed, luma_span, pixel_t, sample_size, white_level,
)
from _core.base.scratch cimport Scratch, take_floats
from _core.base.status cimport OK, OUT_OF_MEMORY, Status
from _core.kernels.colours cimport (
    COLOUR_CHUNK, add_colours, chroma_means, read_chroma, read_colours,
)
from _core.kernels.runs cimport channel_of, pixel_address, read_run, write_run
from _core.kernels.scale cimport SCALE_STEP, scale_rgb, scale_rgba, scale_samples, usable_gains
from _core.kernels.wide cimport LANES, end_streams, fvec

cdef enum:
    # Pixels that go through a buffer at once.
    RATIO_CHUNK = 256
    # Larger results bypass the cache: from 4 MiB with 16 lanes, and otherwise from 16 MiB.
    STREAMED_BYTES = (16 - 12 * (LANES // 16)) << 20


cdef inline Status apply_ratio(const Image* image, const Image* ratio, const Image* out,
                               Scratch* scratch) noexcept nogil:
    """`ratio` is float32 of the image's size, with one channel or, for a colour image, three."""
    if image.u and ratio.channels == 3:
        return _multiply_yuv_colours(image, ratio, out, scratch)
    cdef Image source = image[0], gains = ratio[0], target = out[0]
    if not image.u:
        _lengthen_rows(&source, &gains, &target)
    cdef int mark = scratch.used
    cdef float* buffer = take_floats(scratch, 0 if is_packed(&gains) else 3 * gains.width)
    if scratch.failed:
        return OUT_OF_MEMORY
    cdef Py_ssize_t y
    if image.u:
        for y in range(0, image.height, 2):
            multiply_yuv_rows(image, out, y, _gain_row(ratio, y, buffer, 0),
                              _gain_row(ratio, min(y + 1, image.height - 1), buffer, ratio.width))
    else:
        for y in range(source.height):
            multiply_row(&source, &target, y, _gain_row(&gains, y, buffer, 0), gains.channels)
    scratch.used = mark
    return OK


cdef inline void multiply_row(const Image* image, const Image* out, Py_ssize_t y,
                              const float* gains, int gain_channels) noexcept nogil:
    """Row y, not of a YUV frame. Each pixel has 1 gain, or 3 in the image's channel order."""
    cdef Image source, target
    cdef Py_ssize_t c
    if (image.channels == 3 and gain_channels == 1
            and image.pixel_stride == out.pixel_stride == sample_size(image)):
        for c in range(3):
            source, target = channel_of(image, c), channel_of(out, c)
            _multiply_any(&source, &target, y, gains, 1, 0)
    else:
        _multiply_any(image, out, y, gains, gain_channels, 0)


cdef inline void multiply_yuv_rows(const Image* image, const Image* out, Py_ssize_t y,
                                   const float* upper, const float* lower) noexcept nogil:
    """Rows y (even) and y + 1 of a YUV frame. If y is the last row, `lower` is not read."""
    cdef Py_ssize_t rows = min(image.height - y, 2), k
    if rows == 1:
        lower = upper
    for k in range(rows):
        _multiply_any(image, out, y + k, lower if k else upper, 1, black_level(image))
    if image.chroma_y_shift:
        _multiply_chroma(image, out, y // 2, upper, lower)
    else:
        for k in range(rows):
            _multiply_chroma(image, out, y + k, lower if k else upper, lower if k else upper)


cdef inline Status _multiply_yuv_colours(const Image* image, const Image* ratio, const Image* out,
                                         Scratch* scratch) noexcept nogil:
    """By gains on red, green and blue. A colour below 0 has no light to multiply."""
    cdef int mark = scratch.used
    cdef Py_ssize_t width = image.width, y, k, c, i
    cdef float* ones = take_floats(scratch, 10 * width + LANES)
    if scratch.failed:
        return OUT_OF_MEMORY
    cdef float* gains = ones + 7 * width
    cdef float* changes = ones + width
    cdef float* row
    cdef float zero = 0, one = 1
    for i in range(width):
        ones[i] = 1
    for y in range(0, image.height, 2):
        for k in range(min(image.height - y, 2)):
            usable_gains(_gain_row(ratio, y + k, gains, 0), 3 * width, gains)
            row = changes + 3 * width * k
            read_colours(image, y + k, row)
            for c in range(3):
                for i in range(width):
                    row[c * width + i] = max(row[c * width + i], zero) * (gains[3 * i + c] - one)
        multiply_yuv_rows(image, out, y, ones, ones)
        add_colours(out, y, changes, changes + 3 * width)
    scratch.used = mark
    return OK


cdef inline void _multiply_chroma(const Image* image, const Image* out, Py_ssize_t row,
                                  const float* upper, const float* lower) noexcept nogil:
    """One row of both planes, by the mean gain of the pixels that share each sample."""
    cdef float[COLOUR_CHUNK] means
    cdef float[2 * COLOUR_CHUNK] other
    cdef Image source, target
    cdef Py_ssize_t x = 0, size = sample_size(image), width, count, i
    cdef bint interleaved = (image.chroma_pixel_stride == out.chroma_pixel_stride == 2 * size
                             and image.v == image.u + size and out.v == out.u + size)
    while x < image.width:
        width = min(image.width - x, <Py_ssize_t>COLOUR_CHUNK)
        usable_gains(upper + x, width, means)
        usable_gains(lower + x, width, other)
        count = chroma_means(image, means, other, width)
        if interleaved:
            for i in range(count):
                other[2 * i] = other[2 * i + 1] = means[i]
            source, target = _chroma(image, 0, x, 2 * count), _chroma(out, 0, x, 2 * count)
            source.pixel_stride = target.pixel_stride = size
            _multiply_any(&source, &target, row, other, 1, chroma_zero(image))
        else:
            for i in range(2):
                source, target = _chroma(image, i, x, count), _chroma(out, i, x, count)
                _multiply_any(&source, &target, row, means, 1, chroma_zero(image))
        x += width


cdef inline void _lengthen_rows(Image* image, Image* ratio, Image* out) noexcept nogil:
    """Make rows follow memory, and join them into one where nothing lies between."""
    cdef Image* views[3]
    views[0], views[1], views[2] = image, ratio, out
    cdef bint transposed = (image.height > 1 and image.row_stride != 0
                            and image.pixel_stride > max(image.row_stride, -image.row_stride))
    cdef bint joined = True
    cdef Image* view
    for view in views[:3]:
        if transposed:
            view.width, view.height = view.height, view.width
            view.pixel_stride, view.row_stride = view.row_stride, view.pixel_stride
        joined = joined and is_packed(view) and view.row_stride == view.width * view.pixel_stride
    if joined:
        for view in views[:3]:
            view.width, view.height = view.width * view.height, 1


cdef inline const float* _gain_row(const Image* ratio, Py_ssize_t y, float* buffer,
                                   Py_ssize_t offset) noexcept nogil:
    if is_packed(ratio):
        return <const float*>pixel_address(ratio, 0, y)
    read_run(ratio, 0, y, ratio.width, buffer + offset)
    return buffer + offset


cdef inline Image _chroma(const Image* frame, int which, Py_ssize_t x,
                          Py_ssize_t width) noexcept nogil:
    """`width` columns of a chroma plane, from the one under luma column x."""
    cdef Image plane = chroma_plane(frame, which)
    return cropped(&plane, x >> frame.chroma_x_shift, 0, width, plane.height)


cdef inline void _multiply_any(const Image* image, const Image* out, Py_ssize_t y,
                               const float* gains, int gain_channels, float origin) noexcept nogil:
    if image.type == UINT8:
        _multiply(image, out, y, gains, gain_channels, origin, image.data)
    elif image.type == UINT16:
        _multiply(image, out, y, gains, gain_channels, origin, <const uint16_t*>image.data)
    else:
        _multiply(image, out, y, gains, gain_channels, origin, <const float*>image.data)


cdef inline void _multiply(const Image* image, const Image* out, Py_ssize_t y, const float* gains,
                           int gain_channels, float origin, const pixel_t* data) noexcept nogil:
    """Whole steps of packed rows go straight through; everything else by way of buffers."""
    cdef pixel_t[4 * RATIO_CHUNK] samples
    cdef float[4 * RATIO_CHUNK] buffer
    cdef const pixel_t* source
    cdef const float* factors
    cdef pixel_t* target
    cdef Py_ssize_t channels = image.channels, x = 0, count, steps, i, c
    cdef bint adds_alpha = channels == 4 and gain_channels == 3
    cdef bint direct = is_packed(image) and is_packed(out) and not adds_alpha
    cdef bint apart = direct and image.data != out.data and image.width >= SCALE_STEP
    cdef bint streamed
    while x < image.width:
        # Pixels that are not multiplied in place may be done twice.
        x = min(x, image.width - SCALE_STEP) if apart else x
        count = image.width - x if direct else min(image.width - x, <Py_ssize_t>RATIO_CHUNK)
        streamed = apart and count * out.pixel_stride >= STREAMED_BYTES
        if streamed and <size_t>pixel_address(out, x, y) % sizeof(fvec):
            count, streamed = _to_whole_vector(out, x, y, count), False
        count -= count % SCALE_STEP if count > SCALE_STEP else 0
        steps = max(count, <Py_ssize_t>SCALE_STEP)
        source = <const pixel_t*>pixel_address(image, x, y)
        target = <pixel_t*>pixel_address(out, x, y)
        factors = gains + x * gain_channels
        if count < steps:
            memset(samples, 0, channels * SCALE_STEP * sizeof(pixel_t))
            memset(buffer, 0, channels * SCALE_STEP * sizeof(float))
        if adds_alpha:
            for i in range(count):
                for c in range(4):
                    buffer[4 * i + c] = factors[3 * i + c] if c < 3 else 1
            factors = buffer
        elif count < steps:
            factors = <const float*>memcpy(buffer, factors, count * gain_channels * sizeof(float))
        if count < steps or not is_packed(image):
            read_run(image, x, y, count, &samples[0])
            source = samples
        if count < steps or not is_packed(out):
            target = samples
        if channels == 1 or gain_channels == 3:
            scale_samples(source, factors, steps * channels, origin, white_level(image), target,
                          streamed)
        elif channels == 3:
            scale_rgb(source, factors, steps, target, streamed)
        else:
            scale_rgba(source, factors, steps, target, streamed)
        if target == &samples[0]:
            write_run(out, x, y, count, target)
        if streamed:
            end_streams()
        x += count


cdef inline Py_ssize_t _to_whole_vector(const Image* image, Py_ssize_t x, Py_ssize_t y,
                                        Py_ssize_t count) noexcept nogil:
    """How many pixels precede one that starts on a whole vector, or `count` if none does."""
    cdef Py_ssize_t i
    for i in range(1, SCALE_STEP):
        if <size_t>pixel_address(image, x + i, y) % sizeof(fvec) == 0:
            return i
    return count


cdef inline void brightest_row(const Image* image, Py_ssize_t y, float* peaks) noexcept nogil:
    """max(R, G, B) of each pixel of row y, with white at 1."""
    if image.type == UINT8:
        _brightest(image, y, peaks, image.data)
    elif image.type == UINT16:
        _brightest(image, y, peaks, <const uint16_t*>image.data)
    else:
        _brightest(image, y, peaks, <const float*>image.data)
    if image.u:
        _add_chroma_peaks(image, y, peaks)


cdef inline void _brightest(const Image* image, Py_ssize_t y, float* peaks,
                            const pixel_t* data) noexcept nogil:
    cdef pixel_t[4 * RATIO_CHUNK] buffer
    cdef pixel_t[RATIO_CHUNK] largest
    cdef const pixel_t* samples
    cdef Py_ssize_t x = 0, count, i
    cdef float black = black_level(image), scale = 1 / luma_span(image)
    while x < image.width:
        count = min(image.width - x, <Py_ssize_t>RATIO_CHUNK)
        samples = <const pixel_t*>pixel_address(image, x, y)
        if not is_packed(image):
            read_run(image, x, y, count, &buffer[0])
            samples = buffer
        if image.channels == 3:
            for i in range(count):
                largest[i] = max(samples[3 * i], samples[3 * i + 1], samples[3 * i + 2])
            samples = largest
        elif image.channels == 4:
            for i in range(count):
                largest[i] = max(samples[4 * i], samples[4 * i + 1], samples[4 * i + 2])
            samples = largest
        for i in range(count):
            peaks[x + i] = (samples[i] - black) * scale
        x += count


cdef inline void _add_chroma_peaks(const Image* image, Py_ssize_t y, float* peaks) noexcept nogil:
    cdef Coefficients m = coefficients_of(image)
    cdef float[COLOUR_CHUNK] u, v
    cdef Py_ssize_t x = 0, count, i
    while x < image.width:
        count = min(image.width - x, <Py_ssize_t>COLOUR_CHUNK)
        read_chroma(image, 0, x, y, count, u)
        read_chroma(image, 1, x, y, count, v)
        for i in range(count):
            peaks[x + i] += max(m.from_u[0] * u[i] + m.from_v[0] * v[i],
                                m.from_u[1] * u[i] + m.from_v[1] * v[i],
                                m.from_u[2] * u[i] + m.from_v[2] * v[i])
        x += count
