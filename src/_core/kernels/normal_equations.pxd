"""The sums AᵀWA and AᵀWy of a least-squares fit. `solve.pxd` solves them."""

from _core.base.scratch cimport Scratch, take_floats
from _core.base.status cimport OK, OUT_OF_MEMORY, Status
from _core.base.vector cimport dot


cdef inline Status sum_normal_equations(const float* basis, int unknowns, Py_ssize_t pixels,
                                        const float* image, const float* weights, double* gram,
                                        double* moments, Scratch* scratch) noexcept nogil:
    """Set (K, K) `gram` to AᵀWA and (K,) `moments` to AᵀWy, for a contiguous (K, P) `basis`.

    `weights` may be NULL for all ones, and `gram` NULL if it is not wanted. A pixel of weight 0
    is ignored even if the image is NaN there.
    """
    cdef int mark = scratch.used, i, j
    cdef float* row = take_floats(scratch, 512)
    cdef float* values = take_floats(scratch, 512)
    if scratch.failed:
        return OUT_OF_MEMORY
    cdef Py_ssize_t start = 0, count, p
    for i in range(unknowns):
        moments[i] = 0
        for j in range(unknowns if gram else 0):
            gram[i * unknowns + j] = 0
    while start < pixels:
        count = min(512, pixels - start)
        for p in range(count):
            values[p] = image[start + p] if not weights or weights[start + p] else 0
        for i in range(unknowns):
            for p in range(count):
                row[p] = basis[i * pixels + start + p] * (weights[start + p] if weights else 1)
            moments[i] += dot(row, values, count)
            for j in range(i + 1 if gram else 0):
                gram[i * unknowns + j] += dot(row, basis + j * pixels + start, count)
                gram[j * unknowns + i] = gram[i * unknowns + j]
        start += count
    scratch.used = mark
    return OK
