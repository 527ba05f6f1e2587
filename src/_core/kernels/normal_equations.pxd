"""The sums AᵀWA and AᵀWy of a least-squares fit. `solve.pxd` solves them.

Products are float32, and are summed in float64 every few dozen terms.
"""

from libc.string cimport memset

from _core.kernels.dots cimport DOT_BLOCK, dots_3x1, dots_3x3, three_rows, weighted_dots


cdef inline void sum_normal_equations(const float* basis, int unknowns, Py_ssize_t pixels,
                                      const float* image, const float* weights, double* gram,
                                      double* moments) noexcept nogil:
    """Set (K, K) `gram` to AᵀWA and (K,) `moments` to AᵀWy. `basis` is (K, P), and all finite."""
    cdef Py_ssize_t start = 0
    memset(moments, 0, unknowns * sizeof(double))
    memset(gram, 0, unknowns * unknowns * sizeof(double))
    while start < pixels:
        add_sums(basis + start, pixels, unknowns, image + start, weights + start,
                 min(<Py_ssize_t>DOT_BLOCK, pixels - start), gram, moments)
        start += DOT_BLOCK
    mirror(gram, unknowns)


cdef inline void add_sums(const float* basis, Py_ssize_t stride, int unknowns, const float* image,
                          const float* weights, Py_ssize_t count, double* gram,
                          double* moments) noexcept nogil:
    """Add at most DOT_BLOCK pixels to `moments` and to the lower triangle of `gram`."""
    cdef float[3 * DOT_BLOCK + 16] space
    cdef float* weighted = <float*>((<size_t>space + 63) & ~<size_t>63)
    cdef const float* rows[3]
    cdef const float* scaled[3]
    cdef double[9] sums
    cdef int first, earlier, i, j
    for i in range(3):
        scaled[i] = weighted + i * DOT_BLOCK
    for first in range(0, unknowns, 3):
        three_rows(basis, stride, first, unknowns, rows)
        memset(sums, 0, sizeof(sums))
        weighted_dots(rows, weights, image, count, weighted, sums)
        for i in range(min(3, unknowns - first)):
            moments[first + i] += sums[6 + i]
            for j in range(i + 1):
                gram[(first + i) * unknowns + first + j] += sums[i * (i + 1) // 2 + j]
        for earlier in range(0, first, 3):
            three_rows(basis, stride, earlier, unknowns, rows)
            memset(sums, 0, sizeof(sums))
            dots_3x3(rows, scaled, count, sums)
            for i in range(min(3, unknowns - first)):
                for j in range(3):
                    gram[(first + i) * unknowns + earlier + j] += sums[3 * i + j]


cdef inline void add_moments(const float* basis, Py_ssize_t stride, int unknowns,
                             const float* image, Py_ssize_t count, double* moments) noexcept nogil:
    """Add Aᵀy."""
    cdef const float* rows[3]
    cdef double[3] sums
    cdef Py_ssize_t start
    cdef int first, i
    for first in range(0, unknowns, 3):
        memset(sums, 0, sizeof(sums))
        start = 0
        while start < count:
            three_rows(basis + start, stride, first, unknowns, rows)
            dots_3x1(rows, image + start, min(<Py_ssize_t>DOT_BLOCK, count - start), sums)
            start += DOT_BLOCK
        for i in range(min(3, unknowns - first)):
            moments[first + i] += sums[i]


cdef inline void mirror(double* gram, int unknowns) noexcept nogil:
    """Copy the lower triangle to the upper."""
    cdef int i, j
    for i in range(unknowns):
        for j in range(i):
            gram[j * unknowns + i] = gram[i * unknowns + j]
