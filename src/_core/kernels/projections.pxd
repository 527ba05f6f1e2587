"""The sums over pixels, UᵀWy and UᵀWU, that `least_squares.pxd` needs for a panel of images.

A panel's sums are added to rows of PANEL, with a column for each image; a lone image's are packed.
Rows are filled three at a time, so up to two more must follow the last.
"""

from libc.stdint cimport int16_t, uint8_t
from libc.string cimport memcpy, memset

from _core.kernels.dots cimport (
    BYTE_BLOCK, BYTE_SWEEP, DOT_BLOCK, SWEEP, byte_sweep, column_dots, sweep, three_rows,
)
from _core.kernels.normal_equations cimport add_moments, add_sums
from _core.kernels.solve cimport triangle
from _core.kernels.stack cimport Stack, address_at, floats_at, rows_from
from _core.kernels.wide cimport (
    LANES, at_most, choose, equal, fvec, lane_bits, less, load, load_bytes, splat, store,
)

cdef enum:
    # A multiple of each number of images that are taken side by side.
    PANEL = 288
    # A cache line more than a block, so that the buffers do not all share the same cache sets.
    BUFFER = DOT_BLOCK + 16
    # Blocks of floats that stay in the second cache.
    CACHED_BLOCKS = 180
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
    cdef const uint8_t* values[BYTE_SWEEP]
    cdef Py_ssize_t stride = PANEL if group > 1 else 1, n = 0, start, count, width, i, j
    cdef int row
    while n < group:
        start, width = 0, BYTE_SWEEP if 2 * (group - n) > BYTE_SWEEP else 1
        while start < basis.pixels:
            count = min(<Py_ssize_t>BYTE_BLOCK, basis.pixels - start)
            for j in range(width):
                values[j] = address_at(images, first + min(n + j, group - 1), start)
            for row in range(0, basis.rank, 3):
                for i in range(3):
                    rows[i] = basis.quantised + min(row + i, basis.rank - 1) * basis.stride + start
                if width == 1:
                    byte_sweep(rows, values, 1, count, projections + row * stride + n, stride)
                else:
                    byte_sweep(rows, values, BYTE_SWEEP, count, projections + row * PANEL + n,
                               PANEL)
            start += count
        n += width


cdef inline bint project(const Basis* basis, const Stack* images, const Stack* weights,
                         Py_ssize_t first, Py_ssize_t group, float* buffers, double* projections,
                         double* grams) noexcept nogil:
    """True if a weight is negative. `buffers` holds `buffer_count` of BUFFER floats.

    Without `grams`, `weights` is NULL or one row for all images. Otherwise each image has its own,
    and `grams` a row for each entry of the lower triangle. The images share the products of pairs
    of directions, which leaves one multiply-add for each entry and pixel.
    """
    cdef const float* values[SWEEP]
    cdef const float* factors[SWEEP]
    cdef float* products = buffers + 2 * SWEEP * BUFFER
    cdef Py_ssize_t entries = triangle(basis.rank) if grams else 0, base = 0, stop, start, count
    cdef Py_ssize_t run = _run_blocks(basis.rank, entries) * DOT_BLOCK, n, j, image, ahead, column
    cdef bint streams = group == 1 and not weights and images.size == images.stride == 4
    cdef Py_ssize_t block = run if streams and LANES > 4 else DOT_BLOCK
    cdef bint negative = False
    while base < basis.pixels:
        stop, n = min(base + run, basis.pixels), 0
        if grams:
            _multiply_pairs(basis, base, stop, products)
        while n < group:
            start = base
            while start < stop:
                count = min(block, stop - start)
                # What follows: these images' next block, or the next images' first.
                ahead = first + n + (0 if start + count < stop else SWEEP)
                column = start + count if start + count < stop else base
                for j in range(SWEEP if grams else weights != NULL):
                    factors[j] = floats_at(weights, first + min(n + j, group - 1) if grams else 0,
                                           start, count, buffers + (SWEEP + j) * BUFFER)
                if grams:
                    sweep(products + (start - base) // DOT_BLOCK * entries * BUFFER, BUFFER,
                          entries, factors, count, rows_from(weights, ahead, column, SWEEP),
                          grams + n, PANEL)
                for j in range(SWEEP):
                    image = first + n + j
                    if n + j >= group:
                        values[j] = values[0]
                    elif weights:
                        values[j] = buffers + j * BUFFER
                        negative |= _weigh(images, image, start, count, factors[j if grams else 0],
                                           buffers + j * BUFFER)
                    else:
                        values[j] = floats_at(images, image, start, count, buffers + j * BUFFER)
                if group == 1:
                    add_moments(basis.directions + start, basis.stride, basis.rank, values[0],
                                count, projections)
                else:
                    sweep(basis.directions + start, basis.stride, basis.rank, values, count,
                          rows_from(images, ahead, column, SWEEP), projections + n, PANEL)
                start += count
            n += SWEEP
        base = stop
    return negative


cdef inline Py_ssize_t buffer_count(int rank, bint own_weights) noexcept nogil:
    cdef Py_ssize_t entries = triangle(rank) if own_weights else 0
    return 2 * SWEEP + _run_blocks(rank, entries) * entries


cdef inline Py_ssize_t _run_blocks(int rank, Py_ssize_t entries) noexcept nogil:
    """Memory gives long runs of an image fastest, but what they meet must stay in the cache."""
    return CACHED_BLOCKS // (rank + entries + 1) + 1


cdef inline void project_columns(const Basis* basis, const Stack* images, Py_ssize_t stride,
                                 float* buffers, double* projections) noexcept nogil:
    """Set (rank, stride) `projections` for a transposed (P, N) array. The stride is whole tiles."""
    cdef Stack pixels = Stack(images.data, basis.pixels, images.stride, images.size, images.size)
    cdef const float* rows[3]
    cdef const float* values[TILE_PIXELS]
    cdef float[3 * TILE_IMAGES] sums
    cdef float* buffer
    cdef Py_ssize_t start = 0, first, size, width, p, n
    cdef int row, i
    memset(projections, 0, stride * basis.rank * sizeof(double))
    memset(buffers, 0, TILE_PIXELS * TILE_IMAGES * sizeof(float))
    while start < basis.pixels:
        size, first = min(<Py_ssize_t>TILE_PIXELS, basis.pixels - start), 0
        while first < images.count:
            width = min(<Py_ssize_t>TILE_IMAGES, images.count - first)
            for p in range(size):
                buffer = buffers + p * TILE_IMAGES
                values[p] = floats_at(&pixels, start + p, first, width, buffer)
                if width < TILE_IMAGES and values[p] != buffer:
                    values[p] = <float*>memcpy(buffer, values[p], width * sizeof(float))
            for row in range(0, basis.rank, 3):
                three_rows(basis.directions + start, basis.stride, row, basis.rank, rows)
                column_dots(rows, values, size, sums)
                for i in range(min(3, basis.rank - row)):
                    for n in range(TILE_IMAGES):
                        projections[(row + i) * stride + first + n] += sums[i * TILE_IMAGES + n]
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
            values = _masked(values, factors, count, buffers)
        add_sums(basis.directions + start, basis.stride, basis.rank, values, factors, count, gram,
                 projections)
        for p in range(count):
            negative |= factors[p] < 0
        start += count
    return negative


cdef inline bint _weigh(const Stack* images, Py_ssize_t n, Py_ssize_t start, Py_ssize_t count,
                        const float* factors, float* weighted) noexcept nogil:
    """The pixels times their weights, and 0 for a NaN of weight 0. True if a weight is negative."""
    cdef const uint8_t* pixels = address_at(images, n, start)
    cdef bint direct = images.size == 1 and images.stride == 1
    cdef const float* values = floats_at(images, n, start, 0 if direct else count, weighted)
    cdef fvec zero = splat(0), least = zero, w
    cdef Py_ssize_t p = 0
    while direct and p + LANES <= count:
        w = load(factors + p)
        store(weighted + p, w * load_bytes(pixels + p))
        least = at_most(w, least)
        p += LANES
    while p + LANES <= count:
        w = load(factors + p)
        store(weighted + p, choose(equal(w, zero), zero, w * load(values + p)))
        least = at_most(w, least)
        p += LANES
    cdef bint negative = lane_bits(less(least, zero)) != 0
    for p in range(p, count):
        weighted[p] = factors[p] * (pixels[p] if direct else values[p]) if factors[p] else 0
        negative |= factors[p] < 0
    return negative


cdef inline void _multiply_pairs(const Basis* basis, Py_ssize_t start, Py_ssize_t stop,
                                 float* products) noexcept nogil:
    """A buffer for each block and entry. Whole vectors, as the directions' rows are padded."""
    cdef const float* directions
    cdef Py_ssize_t stride = basis.stride, count, i, j, p
    while start < stop:
        directions, count = basis.directions + start, min(<Py_ssize_t>DOT_BLOCK, stop - start)
        for i in range(basis.rank):
            for j in range(i + 1):
                p = 0
                while p < count:
                    store(products + p,
                          load(directions + i * stride + p) * load(directions + j * stride + p))
                    p += LANES
                products += BUFFER
        start += count


cdef inline const float* _masked(const float* values, const float* weights, Py_ssize_t count,
                                 float* buffer) noexcept nogil:
    """Zero where the weight is, so that a NaN there is ignored."""
    cdef Py_ssize_t p
    cdef float value
    for p in range(count):
        value = values[p]
        buffer[p] = value if weights[p] != 0 else 0
    return buffer
