"""Fits a fixed basis to a batch of images.

The basis is held as A = UR, where U has orthonormal columns. Sums over pixels use U alone, so
float32 and int16 lose nothing to A's conditioning; R comes in afterwards, in float64.
"""

from libc.math cimport isfinite
from libc.stdint cimport int16_t, uint8_t
from libc.string cimport memcpy, memset

from _core.base.scratch cimport Scratch, take, take_floats
from _core.base.status cimport OK, OUT_OF_MEMORY
from _core.kernels.dots cimport (
    BYTE_BLOCK, DOT_BLOCK, byte_dots_3x1, byte_dots_3x3, column_dots, dots_3x3,
)
from _core.kernels.normal_equations cimport add_moments, add_sums, mirror, three_rows
from _core.kernels.shuffle cimport LANES
from _core.kernels.solve cimport Factor, factorise, inner, new_factor, solve_bounded, solve_plain
from _core.kernels.stack cimport Stack, floats_at

cdef enum:
    BAD_WEIGHT = 1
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

cdef struct Fit:
    # The normal equations in U, and those in A.
    double* inner_gram
    double* projections
    double* gram
    double* moments
    # (rank, K): takes a weighted fit's projections to `moments`.
    double* root
    Factor factor


cdef inline int fit_images(const Basis* basis, const Stack* images, const Stack* weights,
                           const double* bounds, double* solutions,
                           Scratch* scratch) noexcept nogil:
    """Fill (N, K) `solutions`. Returns a Status, or BAD_WEIGHT if one is negative or not finite.

    `weights` is NULL, or has a row for each image or one for all. `bounds` is NULL, or K lower
    bounds and then K upper.
    """
    cdef int mark = scratch.used, unknowns = basis.unknowns, rank = basis.rank, status = OK
    cdef size_t square = <size_t>unknowns * unknowns
    cdef double* space = <double*>take(scratch, (3 * square + 4 * unknowns) * sizeof(double))
    cdef float* buffers = take_floats(scratch, 4 * DOT_BLOCK)
    cdef Factor factor = new_factor(rank, scratch)
    cdef bint by_pixel = not weights and images.row_stride == images.size < images.stride
    cdef Py_ssize_t tiled = images.count - images.count % TILE_IMAGES if by_pixel else 0, k
    cdef double* columns = <double*>take(scratch, tiled * rank * sizeof(double))
    if scratch.failed:
        return OUT_OF_MEMORY
    _project_columns(basis, images, tiled, buffers, columns)
    cdef Fit fit = Fit(space, space + 3 * square, space + square, space + 3 * (square + unknowns),
                       space + 2 * square, factor)
    cdef bint quantised = not weights and images.size == 1 and images.stride == 1, sums_all
    cdef const double* maps = basis.maps + (2 * rank * unknowns if quantised else 0)
    cdef Py_ssize_t first = 0, group, n
    cdef const double* gram = <const double*>fit.gram if weights else basis.gram
    cdef double* solution
    while first < images.count and status == OK:
        group = 3 if first + 3 <= images.count else 1
        sums_all = weights and (first == 0 or weights.count > 1)
        memset(fit.projections, 0, 3 * rank * sizeof(double))
        if sums_all:
            group = 1
            status = _sum_weighted(basis, images, weights, first, buffers, &fit)
        elif first < tiled:
            group = 1
            for k in range(rank):
                fit.projections[k] = columns[k * tiled + first]
        elif quantised:
            _project_bytes(basis, images, first, group, fit.projections)
        else:
            _project(basis, images, weights, first, group, buffers, fit.projections)
        for n in range(group if status == OK else 0):
            solution = solutions + (first + n) * unknowns
            if weights:
                _weighted_system(basis, &fit, fit.projections + n * rank, sums_all)
            else:
                _combine(fit.projections + n * rank, maps + (rank * unknowns if bounds else 0),
                         rank, unknowns, fit.moments if bounds else solution)
            if bounds:
                status |= solve_bounded(gram, fit.moments, unknowns, bounds, bounds + unknowns,
                                        1e-13, solution, scratch)
            elif weights:
                status |= solve_plain(gram, fit.moments, unknowns, 1e-13, solution, scratch)
        first += group
    scratch.used = mark
    return status


cdef inline void _project_bytes(const Basis* basis, const Stack* images, Py_ssize_t first,
                                Py_ssize_t group, double* projections) noexcept nogil:
    cdef const int16_t* rows[3]
    cdef const uint8_t* values[3]
    cdef double[9] sums
    cdef Py_ssize_t start = 0, count, n
    cdef int row, i
    while start < basis.pixels:
        count = min(<Py_ssize_t>BYTE_BLOCK, basis.pixels - start)
        for n in range(group):
            values[n] = images.data + (first + n) * images.row_stride + start
        for row in range(0, basis.rank, 3):
            for i in range(3):
                rows[i] = basis.quantised + min(row + i, basis.rank - 1) * basis.stride + start
            memset(sums, 0, sizeof(sums))
            if group == 3:
                byte_dots_3x3(rows, values, count, sums)
            else:
                byte_dots_3x1(rows, values[0], count, sums)
            _add_tile(sums, row, basis.rank, group, projections)
        start += count


cdef inline void _project(const Basis* basis, const Stack* images, const Stack* weights,
                          Py_ssize_t first, Py_ssize_t group, float* buffers,
                          double* projections) noexcept nogil:
    cdef const float* rows[3]
    cdef const float* values[3]
    cdef const float* factors = NULL
    cdef double[9] sums
    cdef Py_ssize_t start = 0, count, n
    cdef int row
    while start < basis.pixels:
        count = min(<Py_ssize_t>DOT_BLOCK, basis.pixels - start)
        if weights:
            factors = floats_at(weights, 0, start, count, buffers + 3 * DOT_BLOCK)
        for n in range(group):
            values[n] = floats_at(images, first + n, start, count, buffers + n * DOT_BLOCK)
            if weights:
                values[n] = _masked(values[n], factors, True, count, buffers + n * DOT_BLOCK)
        if group == 1:
            add_moments(basis.directions + start, basis.stride, basis.rank, values[0], count,
                        projections)
        for row in range(0, basis.rank if group == 3 else 0, 3):
            three_rows(basis.directions + start, basis.stride, row, basis.rank, rows)
            memset(sums, 0, sizeof(sums))
            dots_3x3(rows, values, count, sums)
            _add_tile(sums, row, basis.rank, group, projections)
        start += count


cdef inline void _project_columns(const Basis* basis, const Stack* images, Py_ssize_t count,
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


cdef inline void _add_tile(const double* sums, int row, int rank, Py_ssize_t group,
                           double* projections) noexcept nogil:
    cdef Py_ssize_t n, i
    for n in range(group):
        for i in range(min(3, rank - row)):
            projections[n * rank + row + i] += sums[3 * n + i]


cdef inline int _sum_weighted(const Basis* basis, const Stack* images, const Stack* weights,
                              Py_ssize_t n, float* buffers, const Fit* fit) noexcept nogil:
    cdef const float* values
    cdef const float* factors
    cdef Py_ssize_t start = 0, count, p
    cdef bint bad = False
    memset(fit.inner_gram, 0, basis.rank * basis.rank * sizeof(double))
    while start < basis.pixels:
        count = min(<Py_ssize_t>DOT_BLOCK, basis.pixels - start)
        factors = floats_at(weights, n, start, count, buffers + DOT_BLOCK)
        values = floats_at(images, n, start, count, buffers)
        if images.size >= 4:
            values = _masked(values, factors, False, count, buffers)
        add_sums(basis.directions + start, basis.stride, basis.rank, values, factors, count,
                 fit.inner_gram, fit.projections)
        for p in range(count):
            bad |= factors[p] < 0
        start += count
    mirror(fit.inner_gram, basis.rank)
    # A weight that is not finite spoils every sum.
    if basis.rank and not isfinite(fit.inner_gram[0]):
        bad = True
    return BAD_WEIGHT if bad else OK


cdef inline void _weighted_system(const Basis* basis, Fit* fit, const double* projections,
                                  bint new_weights) noexcept nogil:
    """From UᵀWU = FᵀF to AᵀWA = (FR)ᵀFR, leaving out what the weights hide to float32's noise."""
    cdef int unknowns = basis.unknowns, rank = basis.rank, i, j, k
    cdef const double* mixing = basis.maps + rank * unknowns
    cdef Factor* factor = &fit.factor
    cdef double noise = 0
    factorise(fit.inner_gram, projections, NULL, 1e-6, factor)
    if new_weights:
        memset(fit.gram, 0, unknowns * unknowns * sizeof(double))
        for k in range(factor.rank):
            _combine(factor.rows + k * rank, mixing, rank, unknowns, fit.root + k * unknowns)
            noise += 1e-12 * inner(factor.rows + k * rank, factor.rows + k * rank, rank)
            for i in range(unknowns):
                for j in range(unknowns):
                    fit.gram[i * unknowns + j] += (fit.root[k * unknowns + i]
                                                   * fit.root[k * unknowns + j])
        for i in range(unknowns):
            if fit.gram[i * unknowns + i] <= noise * basis.gram[i * unknowns + i]:
                for j in range(unknowns):
                    fit.gram[i * unknowns + j] = fit.gram[j * unknowns + i] = 0
    _combine(factor.reduced, fit.root, factor.rank, unknowns, fit.moments)


cdef inline void _combine(const double* amounts, const double* rows, int count, int size,
                          double* total) noexcept nogil:
    cdef int i = 0, j, k
    cdef double[4] values
    cdef double value
    while i + 4 <= size:
        memset(values, 0, sizeof(values))
        for k in range(count):
            for j in range(4):
                values[j] += amounts[k] * rows[k * size + i + j]
        memcpy(total + i, values, sizeof(values))
        i += 4
    for i in range(i, size):
        value = 0
        for k in range(count):
            value += amounts[k] * rows[k * size + i]
        total[i] = value


cdef inline const float* _masked(const float* values, const float* weights, bint multiply,
                                 Py_ssize_t count, float* buffer) noexcept nogil:
    """Zero where the weight is, so that a NaN there is ignored."""
    cdef Py_ssize_t p
    cdef float value
    for p in range(count):
        value = values[p] * weights[p] if multiply else values[p]
        buffer[p] = value if weights[p] != 0 else 0
    return buffer
