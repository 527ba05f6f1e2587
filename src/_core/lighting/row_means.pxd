"""The mean of a run of rows that need not be a whole number."""

from libc.math cimport ceilf
from libc.stdint cimport uint8_t, uint16_t

from _core.base.image cimport pixel_t
from _core.base.scalar cimport clamp
from _core.lighting.curves cimport smaller

cdef struct Run:
    # A cell covers the rows or columns first..last, the two at the ends only in part.
    int first, last
    float first_share, last_share


cdef inline Run run_around(float centre, float length, Py_ssize_t size) noexcept nogil:
    """`length` pixels around `centre`, pushed inside the `size` that there are."""
    cdef float start = clamp(centre + (<float>1 - length) / <float>2, 0, size - length)
    cdef Run run
    run.first = <int>smaller(start, size - 1)
    run.last = <int>clamp(ceilf(start + length) - 1, run.first, size - 1)
    run.first_share = smaller(run.first + 1 - start, length)
    run.last_share = start + length - run.last if run.last > run.first else 0
    return run


cdef inline void mean_of_rows(const pixel_t* origin, Py_ssize_t row, Run rows, float length,
                              Py_ssize_t stride, Py_ssize_t count, uint16_t* work, float* means,
                              Py_ssize_t step) noexcept nogil:
    """means[i · step] from origin[y · row + i · stride]. `work` has room for `count`."""
    cdef const pixel_t* first = origin + rows.first * row
    cdef const pixel_t* last = origin + rows.last * row
    cdef float a = rows.first_share / length, b = rows.last_share / length, whole = 1 / length
    cdef Py_ssize_t i, y
    if pixel_t is uint8_t:
        _sum_byte_rows(origin, row, rows, length, stride, count, work)
        for i in range(count):
            means[i * step] = work[i] * <float>(1 / 256.0)
    else:
        for i in range(count):
            means[i * step] = a * first[i * stride] + b * last[i * stride]
        for y in range(rows.first + 1, rows.last):
            for i in range(count):
                means[i * step] += whole * origin[y * row + i * stride]


cdef inline void _sum_byte_rows(const uint8_t* origin, Py_ssize_t row, Run rows, float length,
                                Py_ssize_t stride, Py_ssize_t count, uint16_t* sums) noexcept nogil:
    """In 16 bits, four rows a pass, with weights that add up to exactly 256."""
    cdef const uint8_t* source[4]
    cdef uint16_t[4] weight
    cdef int y = rows.first, given = 0, due, k
    while y <= rows.last:
        for k in range(4):
            due = 256 if y >= rows.last else <int>clamp(
                (rows.first_share + (y - rows.first)) * (256 / length) + <float>0.5, given, 256)
            source[k], weight[k] = origin + min(y, rows.last) * row, due - given
            given, y = due, y + 1
        _add_rows(source, weight, stride, count, y == rows.first + 4, sums)


cdef inline void _add_rows(const uint8_t** rows, const uint16_t* weights, Py_ssize_t stride,
                           Py_ssize_t count, bint afresh, uint16_t* sums) noexcept nogil:
    cdef const uint8_t* a = rows[0]
    cdef const uint8_t* b = rows[1]
    cdef const uint8_t* c = rows[2]
    cdef const uint8_t* d = rows[3]
    cdef uint16_t p = weights[0], q = weights[1], r = weights[2], s = weights[3], total
    cdef Py_ssize_t i, at
    for i in range(count):
        at = i * stride
        total = <uint16_t>(p * a[at] + q * b[at] + r * c[at] + s * d[at])
        if afresh:
            sums[i] = total
        else:
            sums[i] += total
