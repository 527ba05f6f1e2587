"""Multiplying pixels by gains.

Integers are rounded (ties to even) and saturate; floats are not clipped. Alpha is copied. A
negative gain counts as 0 and NaN as 1. `out` has the size, type and channels of `image`, and is
either the very same pixels or apart from them. For part of a row, pass `cropped` views.
"""

from libc.math cimport rintf
from libc.stdint cimport uint8_t, uint16_t

from _core.base.image cimport UINT8, UINT16, Image, pixel_t, white_level
from _core.base.scalar cimport clamp
from _core.base.scratch cimport Scratch, take_floats
from _core.base.status cimport OK, OUT_OF_MEMORY, Status


cdef inline Status apply_ratio(const Image* image, const Image* ratio, const Image* out,
                               Scratch* scratch) noexcept nogil:
    """`ratio` is float32 of the image's size, with one channel or, for an RGB image, three."""
    cdef int mark = scratch.used
    cdef float* gains = take_floats(scratch, 3 * image.width)
    if scratch.failed:
        return OUT_OF_MEMORY
    cdef Py_ssize_t x, y, c
    cdef float* row
    for y in range(image.height):
        row = gains + y % 2 * image.width if image.u else gains
        for x in range(image.width):
            for c in range(ratio.channels):
                row[x * ratio.channels + c] = _at(ratio, x, y, c, <float*>NULL)[0]
        if not image.u:
            multiply_row(image, out, y, gains, ratio.channels)
        elif y % 2 or y == image.height - 1:
            multiply_yuv_rows(image, out, y - y % 2, gains, row)
    scratch.used = mark
    return OK


cdef inline void multiply_row(const Image* image, const Image* out, Py_ssize_t y,
                              const float* gains, int gain_channels) noexcept nogil:
    """Row y, not of a YUV frame. Each pixel has 1 gain, or 3 in the image's channel order."""
    if image.type == UINT8:
        _multiply(image, out, y, gains, gain_channels, <uint8_t*>NULL)
    elif image.type == UINT16:
        _multiply(image, out, y, gains, gain_channels, <uint16_t*>NULL)
    else:
        _multiply(image, out, y, gains, gain_channels, <float*>NULL)


cdef inline void multiply_yuv_rows(const Image* image, const Image* out, Py_ssize_t y,
                                   const float* upper, const float* lower) noexcept nogil:
    """Rows y (even) and y + 1 of a YUV frame. If y is the last row, `lower` is not read."""
    cdef float black = 16 if image.limited_range else 0, gain
    cdef Py_ssize_t x, r, last, at, to
    if y + 1 == image.height:
        lower = upper
    for r in range(y, min(y + 2, image.height)):
        for x in range(image.width):
            gain = _usable(upper[x] if r == y else lower[x])
            _at(out, x, r, 0, image.data)[0] = <uint8_t>clamp(
                rintf((_at(image, x, r, 0, image.data)[0] - black) * gain) + black, 0, 255)
    for x in range((image.width + 1) // 2):
        last = min(2 * x + 1, image.width - 1)
        gain = (_usable(upper[2 * x]) + _usable(upper[last]) + _usable(lower[2 * x])
                + _usable(lower[last])) / 4
        at = y // 2 * image.chroma_row_stride + x * image.chroma_pixel_stride
        to = y // 2 * out.chroma_row_stride + x * out.chroma_pixel_stride
        out.u[to] = <uint8_t>clamp(rintf((image.u[at] - 128) * gain) + 128, 0, 255)
        out.v[to] = <uint8_t>clamp(rintf((image.v[at] - 128) * gain) + 128, 0, 255)


cdef inline void brightest_row(const Image* image, Py_ssize_t y, float* peaks) noexcept nogil:
    """max(R, G, B) of each pixel of row y, with white at 1. YUV is read as BT.601."""
    cdef Py_ssize_t x, c, at
    cdef float value, u, v
    for x in range(image.width):
        peaks[x] = 0
        for c in range(min(image.channels, 3)):
            value = (_at(image, x, y, c, <uint8_t*>NULL)[0] if image.type == UINT8 else
                     _at(image, x, y, c, <uint16_t*>NULL)[0] if image.type == UINT16 else
                     _at(image, x, y, c, <float*>NULL)[0])
            peaks[x] = max(peaks[x], value / white_level(image))
        if image.u:
            at = y // 2 * image.chroma_row_stride + x // 2 * image.chroma_pixel_stride
            u, v = image.u[at] - 128, image.v[at] - 128
            value = max(1.402 * v, 1.772 * u, -0.344136 * u - 0.714136 * v)
            peaks[x] = ((peaks[x] * 255 - 16) / 219 + value / 224 if image.limited_range
                        else peaks[x] + value / 255)


cdef inline float _usable(float gain) noexcept nogil:
    return clamp(gain, 0, 1e30) if gain == gain else 1


cdef inline pixel_t* _at(const Image* image, Py_ssize_t x, Py_ssize_t y, Py_ssize_t c,
                         pixel_t* kind) noexcept nogil:
    return <pixel_t*>(image.data + y * image.row_stride + x * image.pixel_stride
                      + c * image.channel_stride)


cdef inline void _multiply(const Image* image, const Image* out, Py_ssize_t y, const float* gains,
                           int gain_channels, pixel_t* kind) noexcept nogil:
    cdef Py_ssize_t x, c
    cdef float value
    for x in range(image.width):
        for c in range(image.channels):
            value = _at(image, x, y, c, kind)[0]
            if c < 3:
                value *= _usable(gains[x] if gain_channels == 1 else gains[3 * x + c])
            if pixel_t is not float:
                value = rintf(clamp(value, 0, white_level(image)))
            _at(out, x, y, c, kind)[0] = <pixel_t>value
