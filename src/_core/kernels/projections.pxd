"""The sums over pixels, UᵀWy and UᵀWU, that `least_squares.pxd` needs for a panel of images.

A panel's sums are added to rows of PANEL, with a column for each image; a lone image's are packed.
Rows are filled three at a time, so up to two more must follow the last.
"""

from libc.stdint cimport int16_t, uint8_t
from libc.string cimport memset

from _core.kernels.dots cimport (
    BYTE_BLOCK, DOT_BLOCK, byte_dots_3x1, byte_dots_3x3, column_dots, dots_3x4,
)
from _core.kernels.normal_equations cimport add_moments, add_sums, three_rows
from _core.kernels.shuffle cimport (
    LANES, at_most, fvec, lane_bits, less, load, load_bytes, splat, store,
)
from _core.kernels.stack cimport Stack, address_at, floats_at

cdef enum:
    PANEL = 96
    # A cache line more than a block, so that the buffers do not all share the same cache sets.
    BUFFER = DOT_BLOCK + 16
    # The tile of a batch stored pixel by pixel.
    TILE_IMAGES = 4 * LANES
    TILE_PIXELS = 32

cdef struct Basis:
    Py_ssize_t pixels, stride
    int unknowns, rank
    # Uᵀ, as `rank` rows `stride` apart, and the same with each row scaled and rounded to int16.
    const float* directions
    const int16_t* quantised
    # (rank, K) matrices that take Uᵀy to the solution, then to Aᵀy (this one is R); and the same
    # two for the quantised rows.
    const double* maps
    const double* gram


cdef inline void project_bytes(const Basis* basis, const Stack* images, Py_ssize_t first,
                               Py_ssize_t group, double* projections) noexcept nogil:
    cdef const int16_t* rows[3]
    cdef const uint8_t* values[3]
    cdef double[9] sums
    cdef Py_ssize_t stride = PANEL if group > 1 else 1, n = 0, start, count, size, i, j
    cdef int row
    while n < group:
        start, size = 0, 3 if n + 3 <= group else 1
        while start < basis.pixels:
            count = min(<Py_ssize_t>BYTE_BLOCK, basis.pixels - start)
            for j in range(size):
                values[j] = address_at(images, first + n + j, start)
            for row in range(0, basis.rank, 3):
                for i in range(3):
                    rows[i] = basis.quantised + min(row + i, basis.rank - 1) * basis.stride + start
                memset(sums, 0, sizeof(sums))
                if size == 3:
                    byte_dots_3x3(rows, values, count, sums)
                else:
                    byte_dots_3x1(rows, values[0], count, sums)
                for j in range(size):
                    for i in range(3):
                        projections[(row + i) * stride + n + j] += sums[3 * j + i]
            start += count
        n += size


cdef inline void project(const Basis* basis, const Stack* images, const Stack* weights,
                         Py_ssize_t first, Py_ssize_t group, float* buffers,
                         double* projections) noexcept nogil:
    """`weights` is NULL, or one row for all images. Uses five buffers."""
    cdef const float* values[4]
    cdef const float* factors = NULL
    cdef Py_ssize_t start = 0, count, n, j
    # A lone image waits on the basis, which wide vectors stream faster in long runs.
    cdef bint streams = group == 1 and not weights and images.size == images.stride == 4
    cdef Py_ssize_t block = 64 * DOT_BLOCK if streams and LANES > 4 else DOT_BLOCK
    while start < basis.pixels:
        count = min(block, basis.pixels - start)
        if weights:
            factors = floats_at(weights, 0, start, count, buffers + 4 * BUFFER)
        for n in range(0, group, 4):
            for j in range(4):
                if n + j >= group:
                    values[j] = values[0]
                    continue
                values[j] = floats_at(images, first + n + j, start, count, buffers + j * BUFFER)
                if weights:
                    values[j] = _masked(values[j], factors, True, count, buffers + j * BUFFER)
            if group == 1:
                add_moments(basis.directions + start, basis.stride, basis.rank, values[0], count,
                            projections)
            else:
                _project_four(basis, start, count, values, images, first + n + 4, projections + n)
        start += count


cdef inline void _project_four(const Basis* basis, Py_ssize_t start, Py_ssize_t count,
                               const float** values, const Stack* stack, Py_ssize_t upcoming,
                               double* projections) noexcept nogil:
    """Also prefetches this block of `stack`, from row `upcoming` on."""
    cdef const float* rows[3]
    cdef int row
    for row in range(0, basis.rank, 3):
        three_rows(basis.directions + start, basis.stride, row, basis.rank, rows)
        dots_3x4(rows, values, count,
                 address_at(stack, min(upcoming + row // 3, stack.count - 1), start),
                 stack.stride, projections + row * PANEL, PANEL)


cdef inline void project_columns(const Basis* basis, const Stack* images, Py_ssize_t count,
                                 float* buffers, double* projections) noexcept nogil:
    """Set (rank, count) `projections` for the first images of a transposed (P, N) array."""
    cdef Stack pixels = Stack(images.data, basis.pixels, images.stride, images.size, images.size)
    cdef const float* rows[3]
    cdef const float* values[TILE_PIXELS]
    cdef float[3 * TILE_IMAGES] sums
    cdef Py_ssize_t start = 0, first, size, p, n
    cdef int row, i
    memset(projections, 0, count * basis.rank * sizeof(double))
    while count and start < basis.pixels:
        size, first = min(<Py_ssize_t>TILE_PIXELS, basis.pixels - start), 0
        while first < count:
            for p in range(size):
                values[p] = floats_at(&pixels, start + p, first, TILE_IMAGES,
                                      buffers + p * TILE_IMAGES)
            for row in range(0, basis.rank, 3):
                three_rows(basis.directions + start, basis.stride, row, basis.rank, rows)
                column_dots(rows, values, size, sums)
                for i in range(min(3, basis.rank - row)):
                    for n in range(TILE_IMAGES):
                        projections[(row + i) * count + first + n] += sums[i * TILE_IMAGES + n]
            first += TILE_IMAGES
        start += size


cdef inline bint sum_weighted(const Basis* basis, const Stack* images, const Stack* weights,
                              Py_ssize_t n, float* buffers, double* gram,
                              double* projections) noexcept nogil:
    """One image, with the lower triangle of a square `gram`. True if a weight is negative."""
    cdef const float* values
    cdef const float* factors
    cdef Py_ssize_t start = 0, count, p
    cdef bint negative = False
    while start < basis.pixels:
        count = min(<Py_ssize_t>DOT_BLOCK, basis.pixels - start)
        factors = floats_at(weights, n, start, count, buffers + BUFFER)
        values = floats_at(images, n, start, count, buffers)
        if images.size >= 4:
            values = _masked(values, factors, False, count, buffers)
        add_sums(basis.directions + start, basis.stride, basis.rank, values, factors, count, gram,
                 projections)
        for p in range(count):
            negative |= factors[p] < 0
        start += count
    return negative


cdef inline bint sum_weighted_panel(const Basis* basis, const Stack* images, const Stack* weights,
                                    Py_ssize_t first, Py_ssize_t group, float* buffers,
                                    double* grams, double* projections) noexcept nogil:
    """`group` is a multiple of 4. Uses 4 + `group` buffers. True if a weight is negative.

    `grams` has a row for each entry of the lower triangle. The images share the products of
    pairs of directions, which leaves one multiply-add for each entry and pixel.
    """
    cdef float* factors = buffers + 4 * BUFFER
    cdef const float* values[4]
    cdef Py_ssize_t start = 0, count, n, j
    cdef bint negative = False
    for j in range(4):
        values[j] = buffers + j * BUFFER
    while start < basis.pixels:
        count = min(<Py_ssize_t>DOT_BLOCK, basis.pixels - start)
        for n in range(0, group, 4):
            for j in range(4):
                negative |= _weigh(images, weights, first + n + j, start, count,
                                   factors + (n + j) * BUFFER, buffers + j * BUFFER)
            _project_four(basis, start, count, values, weights, first + n + 4, projections + n)
        _add_grams(basis, images, weights, first, group, start, count, buffers, grams)
        start += count
    return negative


cdef inline bint _weigh(const Stack* images, const Stack* weights, Py_ssize_t n, Py_ssize_t start,
                        Py_ssize_t count, float* factors, float* weighted) noexcept nogil:
    """Copy out the weights, and the pixels times them. True if a weight is negative."""
    cdef const float* given = floats_at(weights, n, start, count, factors)
    cdef const uint8_t* pixels = address_at(images, n, start)
    cdef fvec least = splat(0), w
    cdef Py_ssize_t done = 0, p
    cdef Py_ssize_t direct = count if images.size == 1 and images.stride == 1 else 0
    while done + LANES <= direct:
        w = load(given + done)
        store(weighted + done, w * load_bytes(pixels + done))
        store(factors + done, w)
        least = at_most(w, least)
        done += LANES
    cdef bint negative = lane_bits(less(least, splat(0))) != 0
    if done < count:
        _masked(floats_at(images, n, start + done, count - done, weighted + done), given + done,
                True, count - done, weighted + done)
        for p in range(done, count):
            negative |= given[p] < 0
            factors[p] = given[p]
    return negative


cdef inline void _add_grams(const Basis* basis, const Stack* images, const Stack* weights,
                            Py_ssize_t first, Py_ssize_t group, Py_ssize_t start, Py_ssize_t count,
                            float* buffers, double* grams) noexcept nogil:
    """This much arithmetic hides the wait for the next block, so it also prefetches that."""
    cdef const float* directions = basis.directions + start
    cdef const float* products[3]
    cdef const float* factors[4]
    cdef const Stack* upcoming
    cdef Py_ssize_t calls = 0, following = min(start + count, basis.pixels - 1), n, p, k
    cdef int entry, i = 0, j = 0
    for entry in range(0, basis.rank * (basis.rank + 1) // 2, 3):
        for k in range(3):
            products[k] = buffers + k * BUFFER
            for p in range(count if i < basis.rank else 0):
                buffers[k * BUFFER + p] = (directions[i * basis.stride + p]
                                           * directions[j * basis.stride + p])
            j += 1
            if j > i:
                i, j = i + 1, 0
        for n in range(0, group, 4):
            for k in range(4):
                factors[k] = buffers + (4 + n + k) * BUFFER
            upcoming = images if calls & 1 else weights
            dots_3x4(products, factors, count,
                     address_at(upcoming, first + min(calls // 2, group - 1), following),
                     upcoming.stride, grams + entry * PANEL + n, PANEL)
            calls += 1


cdef inline const float* _masked(const float* values, const float* weights, bint multiply,
                                 Py_ssize_t count, float* buffer) noexcept nogil:
    """Zero where the weight is, so that a NaN there is ignored."""
    cdef Py_ssize_t p
    cdef float value
    for p in range(count):
        value = values[p] * weights[p] if multiply else values[p]
        buffer[p] = value if weights[p] != 0 else 0
    return buffer
