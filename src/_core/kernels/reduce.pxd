"""Averages blocks of any image's pixels into a `Plane`."""

from libc.math cimport ceilf
from libc.stdint cimport uint16_t, uint8_t
from libc.string cimport memcpy

from _core.base.image cimport UINT16, UINT8, Image, Walk, black_level, luma_span, pixel_t, walk_of
from _core.base.plane cimport Box, Plane, new_plane
from _core.base.scalar cimport clamp
from _core.base.scratch cimport Scratch, take_floats
from _core.base.status cimport OK, OUT_OF_MEMORY, Status
from _core.base.transfer cimport is_hdr, tone_map
from _core.base.vector cimport prefetch
from _core.kernels.colours cimport is_packed_bytes, load_byte_colours
from _core.kernels.wide cimport LANES, fvec, splat, store


cdef inline Status reduce_region(const Image* image, Box region, float factor, int bands,
                                 Plane* plane, Scratch* scratch) noexcept nogil:
    """Average the part of `region` inside the image, in blocks of int(factor) pixels a side.

    The plane stays in `scratch` for the caller to give back, and is at least one sample large
    whatever the region. Blocks lie on a grid fixed to the image, so a moving region sees the same
    samples. `bands` is 1 or 3; an image without RGB channels gives its grey in each.
    """
    cdef int step = <int>clamp(factor, 1, max(image.width, image.height))
    cdef int columns = <int>((image.width + step - 1) // step)
    cdef int rows = <int>((image.height + step - 1) // step)
    cdef int left = <int>clamp(region.x / step, 0, columns - 1)
    cdef int top = <int>clamp(region.y / step, 0, rows - 1)
    cdef int right = <int>ceilf(clamp((region.x + region.width + 1) / step, left + 1, columns))
    cdef int bottom = <int>ceilf(clamp((region.y + region.height + 1) / step, top + 1, rows))
    if new_plane(plane, right - left, bottom - top, bands, scratch) != OK:
        return OUT_OF_MEMORY
    plane.left, plane.top, plane.factor = left * step, top * step, step
    if image.type == UINT8:
        return _reduce(image, <const uint8_t*>image.data, plane, scratch)
    if image.type == UINT16:
        return _reduce(image, <const uint16_t*>image.data, plane, scratch)
    return _reduce(image, <const float*>image.data, plane, scratch)


cdef inline Status _reduce(const Image* image, const pixel_t* first, Plane* plane,
                           Scratch* scratch) noexcept nogil:
    cdef Walk walk = walk_of(image)
    cdef Py_ssize_t factor = plane.factor, x, y, c, rows, band
    cdef Py_ssize_t count = min(plane.width * factor, image.width - plane.left)
    cdef int mark = scratch.used
    cdef float* sums = take_floats(scratch, 4 * count + 4)
    cdef float* mixed = take_floats(scratch, plane.width * factor)
    if scratch.failed:
        return OUT_OF_MEMORY

    cdef float black = black_level(image), span = luma_span(image)
    cdef bint direct = is_packed_bytes(image) and count >= LANES
    cdef float[3] weights
    cdef const pixel_t* start
    cdef float* out
    for y in range(plane.height):
        rows = min(factor, image.height - plane.top - y * factor)
        start = first + (plane.top + y * factor) * walk.row + plane.left * walk.pixel
        if walk.interleaved and not direct:
            _sum_rows(start + walk.lead, walk.row, rows, 1, (count - 1) * walk.pixel + walk.colours,
                      sums, 1)
        elif not direct:
            for c in range(walk.colours):
                _sum_rows(start + c * walk.channel, walk.row, rows, walk.pixel, count, sums + c,
                          walk.step)
        for band in range(plane.bands):
            if plane.bands == 1:
                weights[0], weights[1], weights[2] = 0.299, 0.587, 0.114
            else:
                weights[0], weights[1], weights[2] = band == 0, band == 1, band == 2
            # Red first in either order, so that BGR rounds as RGB does.
            if direct:
                _mix_bytes(image, <const uint8_t*>start, rows, weights, count, mixed)
            elif walk.backwards:
                _mix_channels(sums + 2, walk.step, -1, 3, weights, count, mixed)
            else:
                _mix_channels(sums, walk.step, 1, walk.colours, weights, count, mixed)
            for x in range(count, plane.width * factor):
                mixed[x] = mixed[count - 1]
            out = plane.data + (band * plane.height + y) * plane.width
            _sum_columns(mixed, factor, plane.width, 1 / (span * rows * factor), black / span, out)
    if is_hdr(image.transfer):
        tone_map(image.transfer, plane.data, <Py_ssize_t>plane.width * plane.height * plane.bands,
                 False)
    scratch.used = mark
    return OK


cdef inline void _mix_bytes(const Image* image, const uint8_t* first, Py_ssize_t rows,
                            const float* weights, Py_ssize_t count, float* out) noexcept nogil:
    """`_sum_rows` and `_mix_channels` in one pass. The last vector overlaps the one before."""
    cdef Py_ssize_t size = image.channels, row = image.row_stride, n, x, y, c
    cdef bint backwards = image.bgr
    cdef fvec red = splat(weights[0]), green = splat(weights[1]), blue = splat(weights[2])
    cdef fvec[3] sums, colour
    for n in range((count + LANES - 1) // LANES):
        x = min(n * LANES, count - LANES)
        sums[0] = sums[1] = sums[2] = splat(0)
        for y in range(rows):
            # The processor does not foresee where the next rows start.
            prefetch(first + size * x + y * row, rows * row)
            load_byte_colours(first + size * x + y * row, size, backwards, colour)
            for c in range(3):
                sums[c] = sums[c] + colour[c]
        store(out + x, red * sums[0] + green * sums[1] + blue * sums[2])


cdef inline void _sum_rows(const pixel_t* source, Py_ssize_t row, Py_ssize_t rows,
                           Py_ssize_t stride, Py_ssize_t count,
                           float* sums, Py_ssize_t step) noexcept nogil:
    """Up to four rows a pass, added as integers where they are integers."""
    cdef Py_ssize_t i, done = (rows - 1) % 4 + 1
    cdef const pixel_t* a = source
    if done == 1:
        for i in range(count):
            sums[i * step] = a[i * stride]
    elif done == 2:
        for i in range(count):
            sums[i * step] = a[i * stride] + a[i * stride + row]
    elif done == 3:
        for i in range(count):
            sums[i * step] = a[i * stride] + a[i * stride + row] + a[i * stride + 2 * row]
    else:
        for i in range(count):
            sums[i * step] = _four_rows(a + i * stride, row)
    while done < rows:
        a = source + done * row
        for i in range(count):
            sums[i * step] += _four_rows(a + i * stride, row)
        done += 4


cdef inline float _four_rows(const pixel_t* a, Py_ssize_t row) noexcept nogil:
    return a[0] + a[row] + a[2 * row] + a[3 * row]


cdef inline void _mix_channels(const float* sums, Py_ssize_t step, Py_ssize_t way,
                               Py_ssize_t colours, const float* weights, Py_ssize_t count,
                               float* out) noexcept nogil:
    cdef float a = weights[0], b = weights[1], c = weights[2]
    cdef Py_ssize_t x
    if colours == 1 and step == 1:
        memcpy(out, sums, count * sizeof(float))
    elif colours == 1:
        for x in range(count):
            out[x] = sums[x * step]
    elif step == 3:
        for x in range(count):
            out[x] = a * sums[3 * x] + b * sums[3 * x + way] + c * sums[3 * x + 2 * way]
    elif step == 4:
        for x in range(count):
            out[x] = a * sums[4 * x] + b * sums[4 * x + way] + c * sums[4 * x + 2 * way]
    else:
        for x in range(count):
            out[x] = a * sums[step * x] + b * sums[step * x + way] + c * sums[step * x + 2 * way]


cdef inline void _sum_columns(const float* values, Py_ssize_t factor, Py_ssize_t count,
                              float scale, float offset, float* out) noexcept nogil:
    cdef Py_ssize_t x, k
    if factor == 1:
        memcpy(out, values, count * sizeof(float))
    elif factor == 2:
        for x in range(count):
            out[x] = values[2 * x] + values[2 * x + 1]
    elif factor == 3:
        for x in range(count):
            out[x] = values[3 * x] + values[3 * x + 1] + values[3 * x + 2]
    elif factor == 4:
        for x in range(count):
            out[x] = (values[4 * x] + values[4 * x + 1]) + (values[4 * x + 2] + values[4 * x + 3])
    else:
        for x in range(count):
            out[x] = values[factor * x]
        for k in range(1, factor):
            for x in range(count):
                out[x] += values[factor * x + k]
    for x in range(count):
        out[x] = clamp(out[x] * scale - offset, 0, 1)
