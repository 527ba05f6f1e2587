"""Dot products of three rows with up to four others, which share their loads.

Each adds its results to float64 `sums`, where sums[3 j + i] belongs to rows[i] and others[j]
unless it says otherwise. Callers keep float32 runs to DOT_BLOCK, so that rounding does not
build up.
"""

from libc.stdint cimport int16_t, uint8_t

from _core.kernels.shuffle cimport (
    LANES, add_lane_sums, fvec, ivec, lane_sum, lane_sum_ints, load, load_ints, pair_products,
    prefetch, splat, splat_int, store, widened_bytes,
)

cdef enum:
    DOT_BLOCK = 512
    # An int32 lane holds 128 pair products of bytes and int16.
    BYTE_BLOCK = 128 * 2 * LANES
    # Others that dots_3x4 takes at once. Without fused multiply-adds, 12 sums would spill.
    SWEEP = LANES // 2


cdef inline void dots_3x4(const float** rows, const float** others, Py_ssize_t count,
                          const void* upcoming, Py_ssize_t step, double* sums,
                          Py_ssize_t stride) noexcept nogil:
    """Adds to sums[stride · i + j], and meanwhile prefetches `count` values `step` bytes apart."""
    cdef fvec[12] totals
    cdef fvec[12] running
    cdef Py_ssize_t first = 0, p = 0, i, j
    while first < 4:
        for i in range(3 * SWEEP):
            running[i] = splat(0)
        p = 0
        while p + LANES <= count:
            prefetch(upcoming, step * p)
            for j in range(SWEEP):
                for i in range(3):
                    running[3 * j + i] = running[3 * j + i] + (load(rows[i] + p)
                                                               * load(others[first + j] + p))
            p += LANES
        for j in range(SWEEP):
            for i in range(3):
                totals[4 * i + first + j] = running[3 * j + i]
        first += SWEEP
    for i in range(3):
        add_lane_sums(sums + stride * i, totals[4 * i], totals[4 * i + 1], totals[4 * i + 2],
                      totals[4 * i + 3])
    while p < count:
        for i in range(3):
            for j in range(4):
                sums[stride * i + j] += <double>rows[i][p] * others[j][p]
        p += 1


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


cdef inline void byte_dots_3x3(const int16_t** rows, const uint8_t** others, Py_ssize_t count,
                               double* sums) noexcept nogil:
    """Exact, for at most BYTE_BLOCK values."""
    cdef ivec[9] totals
    cdef Py_ssize_t p = 0, i, j
    for i in range(9):
        totals[i] = splat_int(0)
    while p + 2 * LANES <= count:
        for j in range(3):
            for i in range(3):
                totals[3 * j + i] = totals[3 * j + i] + pair_products(
                    load_ints(rows[i] + p), widened_bytes(others[j] + p))
        p += 2 * LANES
    for i in range(9):
        sums[i] += lane_sum_ints(totals[i])
    while p < count:
        for i in range(9):
            sums[i] += rows[i % 3][p] * others[i // 3][p]
        p += 1


cdef inline void byte_dots_3x1(const int16_t** rows, const uint8_t* other, Py_ssize_t count,
                               double* sums) noexcept nogil:
    """Exact, for at most BYTE_BLOCK values."""
    cdef ivec[3] totals
    cdef Py_ssize_t p = 0, i
    for i in range(3):
        totals[i] = splat_int(0)
    while p + 2 * LANES <= count:
        for i in range(3):
            totals[i] = totals[i] + pair_products(load_ints(rows[i] + p), widened_bytes(other + p))
        p += 2 * LANES
    for i in range(3):
        sums[i] += lane_sum_ints(totals[i])
    while p < count:
        for i in range(3):
            sums[i] += rows[i][p] * other[p]
        p += 1


cdef inline void column_dots(const float** rows, const float** columns, Py_ssize_t count,
                             float* sums) noexcept nogil:
    """For 4 · LANES images side by side, with pixel p of them all at columns[p].

    Sets `sums` to three rows of 4 · LANES.
    """
    cdef fvec[12] totals
    cdef Py_ssize_t p, i, j
    for i in range(12):
        totals[i] = splat(0)
    for p in range(count):
        for j in range(4):
            for i in range(3):
                totals[4 * i + j] = (totals[4 * i + j]
                                     + splat(rows[i][p]) * load(columns[p] + j * LANES))
    for i in range(12):
        store(sums + i * LANES, totals[i])
