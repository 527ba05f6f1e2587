"""Dot products of three rows with several others, which share their loads.

Each adds its results to float64 `sums`, where sums[3 j + i] belongs to rows[i] and others[j]
unless it says otherwise. Callers keep float32 runs to DOT_BLOCK, so that rounding does not
build up.
"""

from libc.stdint cimport int16_t, uint8_t
from libc.string cimport memset

from _core.base.scratch cimport CACHE_LINE
from _core.base.vector cimport prefetch
from _core.kernels.stack cimport Stack, address_at
from _core.kernels.wide cimport (
    LANES, add_all_products, add_pair_products, fvec, in_register, ivec, lane_numbers, lane_sum,
    lane_sum_ints, lane_sums, less, load, load_doubles, load_ints, splat, splat_int, store,
    store_doubles, widened_bytes,
)

cdef enum:
    DOT_BLOCK = 512
    # An int32 lane holds 128 pair products of bytes and int16.
    BYTE_BLOCK = 128 * 2 * LANES
    # Others that a sweep takes at once, so that its sums stay in registers.
    SWEEP = LANES // 2
    BYTE_SWEEP = 3 + 5 * (LANES // 16)
    # Rows that each of three passes prefetches, to cover the next sweep.
    FETCHED = (SWEEP + 2) // 3


cdef inline void three_rows(const float* basis, Py_ssize_t stride, int first, int unknowns,
                            const float** rows) noexcept nogil:
    """Past the basis's end its last row repeats."""
    cdef int i
    for i in range(3):
        rows[i] = basis + min(first + i, unknowns - 1) * stride


cdef inline void sweep(const float* basis, Py_ssize_t apart, int row_count, const float** others,
                       Py_ssize_t count, Stack upcoming, double* sums,
                       Py_ssize_t stride) noexcept nogil:
    """Adds the product of row i and others[j] to sums[stride · i + j], for SWEEP others.

    Meanwhile it prefetches as much of `upcoming`, spread over its passes.
    """
    cdef const float* rows[3]
    cdef Py_ssize_t share = 1 if row_count >= 3 * SWEEP else FETCHED, step = upcoming.stride
    cdef const uint8_t* ahead
    cdef int row
    for row in range(0, row_count, 3):
        three_rows(basis, apart, row, row_count, rows)
        ahead = address_at(&upcoming, min(row // 3 * share, SWEEP - share), 0)
        # A constant number of prefetches keeps branches out of the loop.
        if step * LANES > CACHE_LINE:
            _pass(rows, others, count, ahead, step, upcoming.row_stride, 2 * FETCHED, sums, stride)
        elif share > 1:
            _pass(rows, others, count, ahead, step, upcoming.row_stride, FETCHED, sums, stride)
        else:
            _pass(rows, others, count, ahead, step, 0, 1, sums, stride)
        sums += 3 * stride


cdef inline void _pass(const float** rows, const float** others, Py_ssize_t count,
                       const uint8_t* ahead, Py_ssize_t step, Py_ssize_t apart, int fetches,
                       double* sums, Py_ssize_t stride) noexcept nogil:
    cdef fvec[3 * SWEEP] totals
    cdef Py_ssize_t p = 0, i
    memset(totals, 0, sizeof(totals))
    if count % LANES:
        add_all_products(totals, rows, others, count & -LANES, count % LANES)
    while p + LANES <= count:
        for i in range(fetches):
            prefetch(ahead, step * p + i % FETCHED * apart + i // FETCHED * CACHE_LINE)
        add_all_products(totals, rows, others, p, LANES)
        p += LANES
    _add_lane_sums(totals, sums)
    _add_lane_sums(totals + SWEEP, sums + stride)
    _add_lane_sums(totals + 2 * SWEEP, sums + 2 * stride)


cdef inline void _add_lane_sums(const fvec* totals, double* sums) noexcept nogil:
    store_doubles(sums, load_doubles(sums) + lane_sums(totals))


cdef inline void dots_3x3(const float** rows, const float** others, Py_ssize_t count,
                          double* sums) noexcept nogil:
    cdef fvec[9] totals
    cdef Py_ssize_t p = 0, i, j
    for i in range(9):
        totals[i] = splat(0)
    while p + LANES <= count:
        for j in range(3):
            for i in range(3):
                totals[3 * j + i] = totals[3 * j + i] + load(rows[i] + p) * load(others[j] + p)
        p += LANES
    for i in range(9):
        sums[i] += lane_sum(totals[i])
    while p < count:
        for i in range(9):
            sums[i] += <double>rows[i % 3][p] * others[i // 3][p]
        p += 1


cdef inline void dots_3x1(const float** rows, const float* other, Py_ssize_t count,
                          double* sums) noexcept nogil:
    cdef fvec[6] totals
    cdef Py_ssize_t p = 0, i, j
    for i in range(6):
        totals[i] = splat(0)
    while p + 2 * LANES <= count:
        for j in range(2):
            for i in range(3):
                totals[3 * j + i] = totals[3 * j + i] + (load(rows[i] + p + j * LANES)
                                                         * load(other + p + j * LANES))
        p += 2 * LANES
    for i in range(3):
        sums[i] += lane_sum(totals[i] + totals[3 + i])
    while p < count:
        for i in range(3):
            sums[i] += <double>rows[i][p] * other[p]
        p += 1


cdef inline void weighted_dots(const float** rows, const float* weights, const float* image,
                               Py_ssize_t count, float* weighted, double* sums) noexcept nogil:
    """Store the rows times the weights, DOT_BLOCK apart, and multiply these by rows and image.

    `sums` takes the products 00, 10, 11, 20, 21, 22 and then the image's three.
    """
    cdef const float* first = rows[0]
    cdef const float* second = rows[1]
    cdef const float* third = rows[2]
    cdef fvec[9] totals
    cdef fvec a, b, c, w, y, scaled
    cdef Py_ssize_t p = 0, i, j
    for i in range(9):
        totals[i] = splat(0)
    while p + LANES <= count:
        a, b, c = load(first + p), load(second + p), load(third + p)
        w, y = load(weights + p), load(image + p)
        prefetch(weights + p, 8 * DOT_BLOCK)
        scaled = w * a
        store(weighted + p, scaled)
        totals[0], totals[6] = totals[0] + scaled * a, totals[6] + scaled * y
        scaled = w * b
        store(weighted + DOT_BLOCK + p, scaled)
        totals[1], totals[2] = totals[1] + scaled * a, totals[2] + scaled * b
        totals[7] = totals[7] + scaled * y
        scaled = w * c
        store(weighted + 2 * DOT_BLOCK + p, scaled)
        totals[3], totals[4] = totals[3] + scaled * a, totals[4] + scaled * b
        totals[5], totals[8] = totals[5] + scaled * c, totals[8] + scaled * y
        p += LANES
    for i in range(9):
        sums[i] += lane_sum(totals[i])
    while p < count:
        for i in range(3):
            weighted[i * DOT_BLOCK + p] = weights[p] * rows[i][p]
            sums[6 + i] += <double>weighted[i * DOT_BLOCK + p] * image[p]
            for j in range(i + 1):
                sums[i * (i + 1) // 2 + j] += <double>weighted[i * DOT_BLOCK + p] * rows[j][p]
        p += 1


cdef inline void byte_sweep(const int16_t** rows, const uint8_t** others, Py_ssize_t width,
                            Py_ssize_t count, double* sums, Py_ssize_t stride) noexcept nogil:
    """Adds exactly to sums[stride · i + j], for 1 or BYTE_SWEEP others and up to BYTE_BLOCK values.

    The last vector overlaps the one before, or what lies before the first value.
    """
    cdef ivec[3 * BYTE_SWEEP] totals
    cdef ivec fresh
    cdef Py_ssize_t p = count - 2 * LANES, i, j
    cdef fvec places = lane_numbers() * splat(2) + splat(p)
    cdef Py_ssize_t whole = (count - 1) & -(2 * LANES)
    fresh = ((less(splat(whole - 1), places) & splat_int(0xffff))
             | (less(splat(whole - 2), places) & splat_int(-0x10000)))
    for j in range(width):
        for i in range(3):
            totals[3 * j + i] = add_pair_products(splat_int(0), load_ints(rows[i] + p) & fresh,
                                                  widened_bytes(others[j] + p))
    p = 0
    while p < whole:
        for j in range(width):
            for i in range(3):
                totals[3 * j + i] = add_pair_products(totals[3 * j + i], load_ints(rows[i] + p),
                                                      widened_bytes(others[j] + p))
        p += 2 * LANES
    for j in range(width):
        for i in range(3):
            sums[stride * i + j] += lane_sum_ints(totals[3 * j + i])


cdef inline void column_dots(const float** rows, const float** columns, Py_ssize_t count,
                             float* sums) noexcept nogil:
    """For 4 · LANES images side by side, with pixel p of them all at columns[p].

    Sets `sums` to three rows of 4 · LANES.
    """
    cdef fvec[12] totals
    cdef fvec value
    cdef Py_ssize_t p, i, j
    for i in range(12):
        totals[i] = splat(0)
    for p in range(count):
        for j in range(4):
            value = in_register(load(columns[p] + j * LANES))
            for i in range(3):
                totals[4 * i + j] = totals[4 * i + j] + splat(rows[i][p]) * value
    for i in range(12):
        store(sums + i * LANES, totals[i])
