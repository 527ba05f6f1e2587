"""Fits a fixed basis to a batch of images.

The basis is held as A = UR, where U has orthonormal columns. Sums over pixels use U alone, so
float32 and int16 lose nothing to A's conditioning; R comes in afterwards, in float64.
"""

from libc.math cimport isfinite
from libc.string cimport memcpy, memset

from _core.base.scratch cimport Scratch, take, take_floats
from _core.base.status cimport OK, OUT_OF_MEMORY
from _core.kernels.dots cimport SWEEP
from _core.kernels.normal_equations cimport mirror
from _core.kernels.projections cimport (
    BUFFER, PANEL, TILE_IMAGES, Basis, buffer_count, project, project_bytes, project_columns,
    sum_weighted,
)
from _core.kernels.solve cimport (
    Factor, back_substitute, factorise, inner, new_factor, solve_bounded, solve_plain,
    solve_side_by_side, triangle,
)
from _core.kernels.stack cimport Stack
from _core.kernels.wide cimport LANES, dvec, load_doubles, splat_double, store_doubles

cdef enum:
    BAD_WEIGHT = 1
    # Shorter rows of bytes are quicker as floats, whose lanes add up more cheaply.
    MIN_QUANTISED_PIXELS = 384
    # Images with their own weights go one by one if they are too few to repay the shared
    # products, or if a panel's Gram matrices would outgrow the cache.
    MIN_WEIGHTED_PANEL = 16
    MAX_PANEL_RANK = 48
    # Images whose projections are mapped to solutions side by side.
    MAP_IMAGES = 16
    MAP_VECTORS = 2 * MAP_IMAGES // LANES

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
    cdef bint own_weights = weights != NULL and weights.count > 1
    cdef bint panels = own_weights and images.count >= MIN_WEIGHTED_PANEL and rank <= MAX_PANEL_RANK
    cdef bint by_pixel = (not weights and images.row_stride == images.size < images.stride
                          and images.count >= LANES)
    cdef bint quantised = (not weights and images.size == 1 and images.stride == 1
                           and basis.pixels >= MIN_QUANTISED_PIXELS)
    cdef Py_ssize_t tiled = (images.count + TILE_IMAGES - 1) & -TILE_IMAGES if by_pixel else 0
    cdef Py_ssize_t rows = rank + 2 + (triangle(rank) + 2 if panels else 0)
    cdef size_t square = <size_t>unknowns * unknowns
    cdef double* space = <double*>take(scratch, (3 * square + 2 * unknowns) * sizeof(double))
    cdef double* panel = <double*>take(scratch, rows * PANEL * sizeof(double))
    cdef double* columns = <double*>take(scratch, tiled * rank * sizeof(double))
    cdef float* buffers = take_floats(scratch, buffer_count(rank, panels) * BUFFER)
    cdef dvec* work = <dvec*>take(scratch, rows * sizeof(dvec))
    cdef Factor factor = new_factor(rank, scratch)
    if scratch.failed:
        return OUT_OF_MEMORY
    if by_pixel:
        project_columns(basis, images, tiled, buffers, columns)
    cdef Fit fit = Fit(space, space + 3 * square, space + square, space + 3 * square + unknowns,
                       space + 2 * square, factor)
    cdef const double* maps = basis.maps + (2 * rank * unknowns if quantised else 0)
    cdef double* grams = panel + (rank + 2) * PANEL
    cdef const double* sums
    cdef Py_ssize_t first = 0, group, stride, n, k
    cdef bint new_weights, negative = False
    while first < images.count and status == OK:
        group = min(<Py_ssize_t>PANEL, images.count - first)
        new_weights = own_weights or (weights != NULL and first == 0)
        if new_weights:
            group = group if panels and group >= MIN_WEIGHTED_PANEL else 1
        elif 2 * group < SWEEP:
            group = 1
        sums, stride = panel, PANEL if group > 1 else 1
        memset(panel, 0, rows * stride * sizeof(double))
        if by_pixel:
            sums, stride = columns + first, tiled
        elif quantised:
            project_bytes(basis, images, first, group, panel)
        elif group > 1 or not new_weights:
            negative = project(basis, images, weights, first, group, buffers, panel,
                               grams if new_weights else NULL)
        else:
            memset(fit.inner_gram, 0, rank * rank * sizeof(double))
            negative = sum_weighted(basis, images, weights, first, buffers, fit.inner_gram, panel)
            mirror(fit.inner_gram, rank)
        # The first n images are solved together, and the rest one by one.
        n = 0 if weights or bounds or group == 1 else group
        while new_weights and not (bounds or negative) and n + SWEEP <= group:
            if not solve_side_by_side(grams + n, panel + n, PANEL, rank, 1e-6, work):
                break
            n += SWEEP
        _map_images(sums, stride, n, maps, rank, unknowns, solutions + first * unknowns)
        while n < group and status == OK:
            for k in range(rank):
                fit.projections[k] = sums[k * stride + n]
            if new_weights and group > 1:
                _unpack_gram(grams + n, rank, fit.inner_gram)
            # A weight that is not finite spoils every sum.
            if negative or (new_weights and rank > 0 and not isfinite(fit.inner_gram[0])):
                status = BAD_WEIGHT
            else:
                status = _solve_image(basis, &fit, maps, weights != NULL, new_weights, bounds,
                                      solutions + (first + n) * unknowns, scratch)
            n += 1
        first += group
    scratch.used = mark
    return status


cdef inline int _solve_image(const Basis* basis, Fit* fit, const double* maps, bint weighted,
                             bint new_weights, const double* bounds, double* solution,
                             Scratch* scratch) noexcept nogil:
    cdef int unknowns = basis.unknowns, rank = basis.rank
    if weighted:
        factorise(fit.inner_gram, fit.projections, NULL, 1e-6, &fit.factor)
        if bounds or not _hides_nothing(fit):
            _weighted_system(basis, fit, new_weights)
            if not bounds:
                return solve_plain(fit.gram, fit.moments, unknowns, 1e-13, solution, scratch)
        else:
            back_substitute(&fit.factor, fit.projections)
    elif bounds:
        _combine(fit.projections, maps + rank * unknowns, rank, unknowns, fit.moments)
    if bounds:
        return solve_bounded(<const double*>fit.gram if weighted else basis.gram, fit.moments,
                             unknowns, bounds, bounds + unknowns, 1e-13, solution, scratch)
    _combine(fit.projections, maps, rank, unknowns, solution)
    return OK


cdef inline void _unpack_gram(const double* entries, int rank, double* gram) noexcept nogil:
    cdef int i, j
    for i in range(rank):
        for j in range(i + 1):
            gram[i * rank + j] = gram[j * rank + i] = entries[(triangle(i) + j) * PANEL]


cdef inline bint _hides_nothing(const Fit* fit) noexcept nogil:
    """Whether the weights leave every direction of U well above float32's noise."""
    cdef int size = fit.factor.size, k
    cdef double trace = 0, pivot
    for k in range(size):
        trace += fit.inner_gram[k * size + k]
    for k in range(fit.factor.rank):
        pivot = fit.factor.rows[k * size + fit.factor.pivots[k]]
        if not pivot * pivot > 1e-6 * trace:
            return False
    return fit.factor.rank == size


cdef inline void _weighted_system(const Basis* basis, Fit* fit, bint new_weights) noexcept nogil:
    """From UᵀWU = FᵀF to AᵀWA = (FR)ᵀFR, leaving out what the weights hide to float32's noise."""
    cdef int unknowns = basis.unknowns, rank = basis.rank, i, j, k
    cdef const double* mixing = basis.maps + rank * unknowns
    cdef Factor* factor = &fit.factor
    cdef double noise = 0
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


cdef inline void _map_images(const double* sums, Py_ssize_t stride, Py_ssize_t count,
                             const double* matrix, int rank, int unknowns,
                             double* solutions) noexcept nogil:
    """The rows of `sums` can be read to a multiple of MAP_IMAGES."""
    cdef double[MAP_IMAGES] values
    cdef dvec[MAP_VECTORS] totals
    cdef Py_ssize_t i, k, n
    while count > 0:
        for i in range(unknowns):
            for n in range(MAP_VECTORS):
                totals[n] = splat_double(0)
            for k in range(rank):
                for n in range(MAP_VECTORS):
                    totals[n] = totals[n] + (splat_double(matrix[k * unknowns + i])
                                             * load_doubles(sums + k * stride + n * (LANES // 2)))
            for n in range(MAP_VECTORS):
                store_doubles(&values[n * (LANES // 2)], totals[n])
            for n in range(MAP_IMAGES):
                if n < count:
                    solutions[n * unknowns + i] = values[n]
        sums += MAP_IMAGES
        solutions += MAP_IMAGES * unknowns
        count -= MAP_IMAGES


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
