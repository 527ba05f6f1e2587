"""The light on a face, as weights of the basis lights and of an even fill."""

from libc.math cimport INFINITY, fabs, fabsf
from libc.string cimport memcpy, memset

from _core.base.image cimport Image, with_gamma
from _core.base.scratch cimport Scratch, take, take_floats
from _core.base.status cimport OK, OUT_OF_MEMORY, Status
from _core.base.vector cimport add_scaled, dot
from _core.kernels.normal_equations cimport sum_normal_equations
from _core.kernels.solve cimport solve_bounded
from _core.lighting.curves cimport larger
from _core.lighting.key_light cimport find_key
from _core.lighting.light cimport Blend, Estimate, blend_towards
from _core.lighting.samples cimport Samples, read_samples, total_of
from _core.lighting.space cimport Head, Space, place_head

cdef enum:
    ROUNDS = 3


cdef inline Status estimate_light(const Space* space, const Image* image, const float* landmarks,
                                  float gamma, bint bounded, Estimate* estimate,
                                  Scratch* scratch) noexcept nogil:
    """Everything is in the camera's frame. The coefficients and the fill add up to 1.

    Unless `bounded`, coefficients may be negative and there is no fill, as in the paper.
    """
    cdef int mark = scratch.used
    cdef Head head
    cdef Samples samples
    cdef Image view = with_gamma(image, gamma)
    if (place_head(space, landmarks, &head, scratch) != OK
            or read_samples(space, &view, &head, &samples, scratch) != OK
            or fit_basis(space, &head, &samples, bounded, estimate, scratch) != OK
            or find_key(space, &head, &samples, estimate.direction, scratch) != OK):
        return OUT_OF_MEMORY
    scratch.used = mark
    return OK


cdef inline Status fit_basis(const Space* space, const Head* head, Samples* samples, bint bounded,
                             Estimate* estimate, Scratch* scratch) noexcept nogil:
    """Hu and Wang's equations 3 to 5 and 10, AᵀAλ = AᵀI, as AᵀWAλ = AᵀWI.

    The weights W discount outliers. It also lowers `samples.weight` where no light explains
    the face.
    """
    cdef int mark = scratch.used, count = space.sample_count, size = space.basis_size + 1, k
    cdef float* basis = take_floats(scratch, (size + 3) * count)
    cdef double* gram = <double*>take(scratch, size * (size + 4) * sizeof(double))
    if scratch.failed:
        return OUT_OF_MEMORY
    cdef float* prior = basis + size * count
    cdef float* fitted = prior + count
    cdef float* weights = fitted + count
    cdef double* moments = gram + size * size
    cdef double* low = moments + size
    cdef double* high = low + size
    cdef double* solution = high + size
    _turn_basis(space, head.rotation, basis)
    memcpy(prior, samples.weight, count * sizeof(float))
    _start_weights(samples, count, weights)
    for k in range(size):
        low[k], high[k] = 0 if bounded else -INFINITY, INFINITY
    if not bounded:
        low[size - 1] = high[size - 1] = 0

    cdef double ridge_share = 1e-3 if bounded else 1e-6, tolerance = 1e-7, ridge
    for _ in range(ROUNDS):
        sum_normal_equations(basis, size, count, samples.luminance, weights, gram, moments)
        # Opposite lamps together look much like fill. The ridge settles that in favour of fill,
        # which keeps the coefficients steady from frame to frame.
        ridge = ridge_share * gram[size * size - 1]
        for k in range(size - 1):
            gram[k * size + k] += ridge
        if solve_bounded(gram, moments, size, low, high, tolerance, solution, scratch) != OK:
            return OUT_OF_MEMORY
        memset(fitted, 0, count * sizeof(float))
        for k in range(size):
            add_scaled(basis + k * count, solution[k], count, fitted)
        _reweigh(samples, prior, fitted, count, weights)

    # A black face says nothing, and is then taken to be lit by the first basis light.
    cdef double total = 1e-12, first_light_share = 1e-4
    for k in range(size):
        total += fabs(solution[k])
    solution[0] += 1e-12 + first_light_share * total
    total = 0
    for k in range(size):
        total += fabs(solution[k])
    memset(estimate, 0, sizeof(Estimate))
    for k in range(size - 1):
        estimate.coefficients[k] = solution[k] / total
    estimate.fill = solution[size - 1] / total
    scratch.used = mark
    return OK


cdef inline void _turn_basis(const Space* space, const float* rotation,
                             float* basis) noexcept nogil:
    """The samples of this head under each basis light, and last under the fill."""
    cdef int count = space.sample_count, i, k
    cdef float[3] direction
    cdef Blend blend
    memset(basis, 0, space.basis_size * count * sizeof(float))
    for i in range(space.basis_size):
        for k in range(3):
            direction[k] = space.soft.directions[k * space.soft.count + i]
        blend = blend_towards(&space.soft, direction, rotation)
        for k in range(blend.count):
            add_scaled(space.soft.samples + blend.renders[k] * count, blend.weights[k], count,
                       basis + i * count)
    memcpy(basis + space.basis_size * count, space.fill.samples, count * sizeof(float))


cdef inline void _start_weights(const Samples* samples, int count, float* weights) noexcept nogil:
    """Squared errors would let one bright object decide the first fit."""
    cdef const float* luminance = samples.luminance
    cdef const float* prior = samples.weight
    cdef float level = dot(prior, luminance, count) / total_of(prior, count) + <float>1e-12, share
    cdef Py_ssize_t i
    for i in range(count):
        share = level / larger(luminance[i], level)
        weights[i] = prior[i] * share * share * share


cdef inline void _reweigh(Samples* samples, const float* prior, float* fitted, int count,
                          float* relative) noexcept nogil:
    """Discount outliers in `samples.weight`, and set the weights of the next fit.

    Those favour the shadows, since what a ratio needs is a small relative error.
    """
    cdef const float* luminance = samples.luminance
    cdef float* weight = samples.weight
    cdef float total = total_of(weight, count), excess
    cdef float level = dot(weight, luminance, count) / total + <float>1e-12
    cdef Py_ssize_t i
    for i in range(count):
        relative[i] = level / (fabsf(fitted[i]) + level / <float>2)
        fitted[i] = fabsf(luminance[i] - fitted[i]) / (luminance[i] + fabsf(fitted[i]) + level)
    # A fit that is poor all over is no judge of outliers.
    cdef float usual = dot(weight, fitted, count) / total
    cdef float least_outlier = 0.05, times_usual = 2, doubt = 25
    cdef float scale = 1 / (least_outlier + usual * (times_usual + doubt * usual))
    for i in range(count):
        excess = fitted[i] * scale * fitted[i] * scale
        weight[i] = prior[i] / (<float>1 + excess * excess)
        relative[i] *= relative[i] * weight[i]
