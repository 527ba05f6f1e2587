"""Blurs of small float images."""

from libc.math cimport ceilf, expf

from _core.base.scalar cimport clamp
from _core.base.vector cimport add8, f32x8, load8, mul8, muladd8, splat8, store8

cdef enum:
    MAX_RADIUS = 12


cdef inline void smooth_run(const float* values, Py_ssize_t before, Py_ssize_t after, float side,
                            Py_ssize_t count, float* out) noexcept nogil:
    """One pass of three taps, of which those `before` and `after` each value weigh `side`."""
    cdef Py_ssize_t i
    cdef float middle = 1 - 2 * side
    for i in range(count):
        out[i] = middle * values[i] + side * (values[i - before] + values[i + after])


cdef inline void blur(const float* source, int width, int height, float sigma, float* out,
                      float* line) noexcept nogil:
    """Gaussian. The image's edge repeats.

    `out` is not `source`, and `line` has room for width + 2 * MAX_RADIUS values.
    """
    cdef int radius = <int>ceilf(clamp(<float>2.4 * sigma, 1, MAX_RADIUS)), k, y
    cdef float[MAX_RADIUS + 1] taps
    cdef const float* before[MAX_RADIUS + 1]
    cdef const float* after[MAX_RADIUS + 1]
    cdef float total = 0
    for k in range(radius + 1):
        # The centre is taken twice, as both of a pair.
        taps[k] = expf(-k * k / (2 * sigma * sigma)) if k else <float>0.5
        total += 2 * taps[k]
    for k in range(radius + 1):
        taps[k] /= total
    line += radius
    for y in range(height):
        for k in range(radius + 1):
            before[k] = source + <Py_ssize_t>max(y - k, 0) * width
            after[k] = source + <Py_ssize_t>min(y + k, height - 1) * width
        _sum_pairs(before, after, taps, radius, width, line)
        for k in range(radius + 1):
            line[-k], line[width - 1 + k] = line[0], line[width - 1]
            before[k], after[k] = line - k, line + k
        _sum_pairs(before, after, taps, radius, width, out + <Py_ssize_t>y * width)


cdef inline void _sum_pairs(const float** before, const float** after, const float* taps,
                            int radius, int width, float* out) noexcept nogil:
    cdef Py_ssize_t x = 0, k, lane
    cdef f32x8[3] sums
    cdef float total
    while x + 24 <= width:
        for lane in range(3):
            sums[lane] = mul8(splat8(2 * taps[0]), load8(before[0] + x + 8 * lane))
        for k in range(1, radius + 1):
            for lane in range(3):
                sums[lane] = muladd8(splat8(taps[k]), add8(load8(before[k] + x + 8 * lane),
                                                           load8(after[k] + x + 8 * lane)),
                                     sums[lane])
        for lane in range(3):
            store8(out + x + 8 * lane, sums[lane])
        x += 24
    while x < width:
        total = 0
        for k in range(radius + 1):
            total += taps[k] * (before[k][x] + after[k][x])
        out[x] = total
        x += 1
