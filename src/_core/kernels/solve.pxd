"""Minimises ½ xᵀGx − bᵀx for a small positive semi-definite G, freely or within bounds.

An unknown counts as dependent on the others when they explain all but `tolerance` of its
diagonal entry. Pass 1e-7 for sums of float32 products, and 1e-13 for sums made in float64.
"""

from libc.math cimport INFINITY, NAN, fabs, isfinite, sqrt
from libc.string cimport memcpy, memset

from _core.base.scratch cimport Scratch, take
from _core.base.status cimport OK, OUT_OF_MEMORY, Status
from _core.kernels.wide cimport LANES, dvec, load_doubles, splat_double, store_doubles

cdef struct Factor:
    # Pivoted Cholesky: G = FᵀF and b = Fᵀt. F is `rank` rows of `size`, and t is `reduced`.
    int size, rank
    double* rows
    double* reduced
    int* pivots
    # What is left of each diagonal entry, and the reciprocal of all of it.
    double* remainder
    double* scale


cdef inline Status solve_plain(const double* gram, const double* moments, int unknowns,
                               double tolerance, double* solution, Scratch* scratch) noexcept nogil:
    """Of equally good solutions, the shortest."""
    cdef int mark = scratch.used
    cdef Factor factor = new_factor(unknowns, scratch)
    if scratch.failed:
        return OUT_OF_MEMORY
    if _is_finite(gram, moments, unknowns, solution):
        _solve_free(gram, moments, NULL, tolerance, &factor, solution)
    scratch.used = mark
    return OK


cdef inline Status solve_bounded(const double* gram, const double* moments, int unknowns,
                                 const double* low, const double* high, double tolerance,
                                 double* solution, Scratch* scratch) noexcept nogil:
    """The exact minimum with low <= x <= high, by Stark and Parker's active set.

    There is one pair of bounds for each unknown; they may be infinite.
    """
    cdef int mark = scratch.used, i
    cdef Factor factor = new_factor(unknowns, scratch)
    cdef double* descent = <double*>take(scratch, unknowns * (2 * sizeof(double) + 2))
    if scratch.failed:
        return OUT_OF_MEMORY
    scratch.used = mark
    if not _is_finite(gram, moments, unknowns, solution):
        return OK
    cdef double* step = descent + unknowns
    cdef char* free = <char*>(step + unknowns)
    cdef char* refused = free + unknowns
    for i in range(unknowns):
        solution[i] = min(max(0.0, low[i]), high[i])
        free[i], refused[i] = low[i] < high[i], False

    # A good start: pin every unknown that leaves its bounds, until none does.
    cdef bint pinned = True
    while pinned:
        _descent(gram, moments, unknowns, solution, descent)
        _solve_free(gram, descent, free, tolerance, &factor, step)
        pinned = False
        for i in range(unknowns):
            solution[i] += step[i]
            if free[i] and not low[i] <= solution[i] <= high[i]:
                solution[i] = high[i] if solution[i] > high[i] else low[i]
                free[i], pinned = False, True

    cdef int released
    # The cost falls in every round, so only rounding could reach this limit.
    for _ in range(30 * unknowns):
        _descent(gram, moments, unknowns, solution, descent)
        released = _most_held_back(gram, moments, unknowns, low, high, solution, descent, free,
                                   refused)
        if released < 0:
            break
        free[released] = True
        _solve_free(gram, descent, free, tolerance, &factor, step)
        if not step[released] * descent[released] > 0:
            free[released], refused[released] = False, True
            continue
        memset(refused, 0, unknowns)
        while _advance(unknowns, low, high, step, solution, free):
            _descent(gram, moments, unknowns, solution, descent)
            _solve_free(gram, descent, free, tolerance, &factor, step)
    return OK


cdef inline bint solve_side_by_side(const double* grams, double* moments, Py_ssize_t stride,
                                    int size, double tolerance, dvec* work) noexcept nogil:
    """Overwrite the moments of LANES / 2 systems, the columns of rows that are `stride` apart.

    `grams` has the lower triangle, and `work` room for one with a row more. False, with no change,
    unless all eigenvalues pass `tolerance` times the trace, so that no system needs pivoting.
    """
    cdef dvec trace = splat_double(0), value
    cdef dvec* last = work + triangle(size)
    cdef double[LANES] pivots
    cdef int i, j
    for i in range(size):
        trace = trace + load_doubles(grams + (triangle(i) + i) * stride)
    _eliminate(grams, moments, stride, size, trace * splat_double(tolerance), work)
    for i in range(size):
        store_doubles(pivots, work[triangle(i) + i])
        for j in range(LANES // 2):
            if not 0 < pivots[j] < INFINITY:
                return False
    _eliminate(grams, moments, stride, size, splat_double(0), work)
    for i in range(size - 1, -1, -1):
        value = last[i]
        for j in range(size - 1, i, -1):
            value = value - work[triangle(j) + i] * last[j]
        last[i] = value
        store_doubles(moments + i * stride, value)
    return True


cdef inline void _eliminate(const double* grams, const double* moments, Py_ssize_t stride, int size,
                            dvec shift, dvec* work) noexcept nogil:
    """G − shift · I = LDLᵀ. Leaves L with 1 / D on its diagonal, then a row of D⁻¹L⁻¹b."""
    cdef dvec* row
    cdef dvec value
    cdef int i, j, k
    for i in range(size + 1):
        row = work + triangle(i)
        for j in range(i):
            value = load_doubles(grams + (triangle(i) + j) * stride if i < size
                                 else moments + j * stride)
            for k in range(j):
                value = value - row[k] * work[triangle(j) + k]
            row[j] = value
        value = load_doubles(grams + (triangle(i) + i) * stride if i < size else grams) - shift
        for j in range(i):
            value = value - row[j] * row[j] * work[triangle(j) + j]
            row[j] = row[j] * work[triangle(j) + j]
        row[i] = splat_double(1) / value


cdef inline int triangle(int size) noexcept nogil:
    """The entries of a lower triangle, which is also where a larger one's next row starts."""
    return size * (size + 1) // 2


cdef inline Factor new_factor(int size, Scratch* scratch) noexcept nogil:
    """Takes one buffer; check `scratch.failed`."""
    cdef size_t square = <size_t>size * size
    cdef double* rows = <double*>take(scratch, (square + 4 * size) * sizeof(double))
    if not rows:
        return Factor(0, 0, NULL, NULL, NULL, NULL, NULL)
    cdef double* rest = rows + square
    return Factor(size, 0, rows, rest, <int*>(rest + 3 * size), rest + size, rest + 2 * size)


cdef inline int factorise(const double* gram, const double* moments, const char* free,
                          double tolerance, Factor* factor) noexcept nogil:
    """Factorise the part of the system that is `free` (NULL for all). Returns the part's size."""
    cdef int size = factor.size, count = 0, i, j, k, pivot
    cdef double* remainder = factor.remainder
    cdef double* row
    cdef double best, share, value, reciprocal
    for i in range(size):
        remainder[i] = gram[i * size + i] if not free or free[i] else 0
        factor.scale[i] = 1 / remainder[i] if remainder[i] > 0 else 0
        count += remainder[i] > 0
    factor.rank = 0
    for k in range(count):
        best, pivot = tolerance, -1
        for i in range(size):
            share = remainder[i] * factor.scale[i]
            pivot = i if share > best else pivot
            best = share if share > best else best
        if pivot < 0:
            break
        row = factor.rows + k * size
        reciprocal = 1 / sqrt(remainder[pivot])
        for i in range(size):
            value = gram[pivot * size + i]
            for j in range(k):
                value -= factor.rows[j * size + pivot] * factor.rows[j * size + i]
            row[i] = value * reciprocal if factor.scale[i] else 0
            remainder[i] -= row[i] * row[i]
        value = moments[pivot]
        for j in range(k):
            value -= factor.rows[j * size + pivot] * factor.reduced[j]
        factor.reduced[k] = value * reciprocal
        factor.pivots[k], factor.scale[pivot], factor.rank = pivot, 0, k + 1
    return count


cdef inline double inner(const double* a, const double* b, int size) noexcept nogil:
    cdef double total = 0
    cdef int i
    for i in range(size):
        total += a[i] * b[i]
    return total


cdef inline void _solve_free(const double* gram, const double* moments, const char* free,
                             double tolerance, Factor* factor, double* solution) noexcept nogil:
    cdef int count = factorise(gram, moments, free, tolerance, factor)
    back_substitute(factor, solution)
    if factor.rank < count:
        _shorten(factor, solution)


cdef inline void back_substitute(const Factor* factor, double* solution) noexcept nogil:
    """Solve Fx = t, with 0 for each unknown that is no pivot."""
    cdef int size = factor.size, j, k
    cdef double* row
    cdef double value
    memset(solution, 0, size * sizeof(double))
    for k in range(factor.rank - 1, -1, -1):
        row, value = factor.rows + k * size, factor.reduced[k]
        for j in range(factor.rank - 1, k, -1):
            value -= row[factor.pivots[j]] * solution[factor.pivots[j]]
        solution[factor.pivots[k]] = value / row[factor.pivots[k]]


cdef inline void _shorten(Factor* factor, double* solution) noexcept nogil:
    """Project onto the rows of F, which Gram-Schmidt (run twice, for accuracy) overwrites."""
    cdef int size = factor.size, i, j, k
    cdef double* row
    cdef double* projection = factor.remainder
    cdef double amount
    memset(projection, 0, size * sizeof(double))
    for k in range(factor.rank):
        row = factor.rows + k * size
        for j in range(2 * k):
            amount = inner(row, factor.rows + j % k * size, size)
            for i in range(size):
                row[i] -= amount * factor.rows[j % k * size + i]
        amount = 1 / sqrt(inner(row, row, size))
        for i in range(size):
            row[i] *= amount
        amount = inner(row, solution, size)
        for i in range(size):
            projection[i] += amount * row[i]
    memcpy(solution, projection, size * sizeof(double))


cdef inline bint _is_finite(const double* gram, const double* moments, int size,
                            double* solution) noexcept nogil:
    """If the system is not, the solution becomes NaN."""
    cdef double total = 0
    cdef int i
    for i in range(size):
        total += gram[i * size + i] + moments[i]
    if isfinite(total):
        return True
    for i in range(size):
        solution[i] = NAN
    return False


cdef inline void _descent(const double* gram, const double* moments, int size,
                          const double* solution, double* descent) noexcept nogil:
    cdef int i
    for i in range(size):
        descent[i] = moments[i] - inner(gram + i * size, solution, size)


cdef inline int _most_held_back(const double* gram, const double* moments, int size,
                                const double* low, const double* high, const double* solution,
                                const double* descent, const char* free,
                                const char* refused) noexcept nogil:
    """The pinned unknown whose release alone would lower the cost most, or -1."""
    cdef int i, chosen = -1
    cdef double best = 0, gain
    for i in range(size):
        if free[i] or refused[i] or fabs(descent[i]) <= 1e-14 * fabs(moments[i]):
            continue
        if (solution[i] < high[i] if descent[i] > 0 else solution[i] > low[i]):
            gain = descent[i] * descent[i] / gram[i * size + i]
            if gain > best:
                best, chosen = gain, i
    return chosen


cdef inline bint _advance(int size, const double* low, const double* high, const double* step,
                          double* solution, char* free) noexcept nogil:
    """Go along `step` as far as the bounds allow. True if one stopped it; its unknown is pinned."""
    cdef int i, blocking = -1
    cdef double length = 1, room
    for i in range(size):
        if free[i] and step[i] != 0:
            room = ((high[i] if step[i] > 0 else low[i]) - solution[i]) / step[i]
            if room < length:
                length, blocking = room, i
    for i in range(size):
        solution[i] = min(max(solution[i] + length * step[i], low[i]), high[i])
    if blocking < 0:
        return False
    solution[blocking] = high[blocking] if step[blocking] > 0 else low[blocking]
    free[blocking] = False
    return True
