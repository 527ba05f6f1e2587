"""The light on a face: its coefficients in the basis, and the direction of its key light."""

from libc.math cimport INFINITY, expf, fabs, fabsf, sqrtf
from libc.string cimport memcpy, memset

from _core.base.image cimport Image
from _core.base.scratch cimport Scratch, take, take_floats
from _core.base.status cimport OK, OUT_OF_MEMORY, Status
from _core.base.vector cimport dot, f32x8, load8, mul8, muladd8, splat8, sum8
from _core.kernels.normal_equations cimport sum_normal_equations
from _core.kernels.solve cimport solve_bounded
from _core.lighting.curves cimport larger, smoothstep
from _core.lighting.light cimport Blend, Estimate, blend_towards
from _core.lighting.samples cimport Samples, read_samples, total_of
from _core.lighting.space cimport (
    MAX_DIRECTIONS, Head, Renders, Space, place_head,
)

cdef enum:
    ROUNDS = 3


cdef inline Status estimate_light(const Space* space, const Image* image, const float* landmarks,
                                  float gamma, bint bounded, Estimate* estimate,
                                  Scratch* scratch) noexcept nogil:
    """Everything is in the camera's frame. The coefficients and the fill add up to 1.

    Unless `bounded`, coefficients may be negative, as in the paper's plain least squares.
    """
    cdef int mark = scratch.used
    cdef Head head
    cdef Samples samples
    if (place_head(space, landmarks, &head, scratch) != OK
            or read_samples(space, image, &head, gamma, &samples, scratch) != OK
            or fit_basis(space, &head, &samples, bounded, estimate, scratch) != OK
            or _find_key(space, &head, &samples, estimate.direction, scratch) != OK):
        return OUT_OF_MEMORY
    scratch.used = mark
    return OK


cdef inline Status fit_basis(const Space* space, const Head* head, Samples* samples, bint bounded,
                             Estimate* estimate, Scratch* scratch) noexcept nogil:
    """Solve AᵀWAλ = AᵀWI, and lower `samples.weight` where no light explains the face."""
    cdef int mark = scratch.used, count = space.sample_count, size = space.basis_size + 1, k
    cdef float* basis = take_floats(scratch, (size + 2) * count)
    cdef double* gram = <double*>take(scratch, size * (size + 4) * sizeof(double))
    if scratch.failed:
        return OUT_OF_MEMORY
    cdef float* prior = basis + size * count
    cdef float* fitted = prior + count
    cdef double* moments = gram + size * size
    cdef double* low = moments + size
    cdef double* high = low + size
    cdef double* solution = high + size
    _turn_basis(space, head.rotation, basis)
    memcpy(prior, samples.weight, count * sizeof(float))
    for k in range(size):
        low[k], high[k] = 0 if bounded or k == size - 1 else -INFINITY, INFINITY

    cdef double ridge
    for _ in range(ROUNDS):
        if sum_normal_equations(basis, size, count, samples.luminance, samples.weight, gram,
                                moments, scratch) != OK:
            return OUT_OF_MEMORY
        # Opposite lamps together look much like fill. The ridge settles that in favour of fill,
        # which keeps the coefficients steady from frame to frame.
        ridge = 1e-3 * gram[size * size - 1]
        for k in range(size - 1):
            gram[k * size + k] += ridge
        if solve_bounded(gram, moments, size, low, high, 1e-7, solution, scratch) != OK:
            return OUT_OF_MEMORY
        memset(fitted, 0, count * sizeof(float))
        for k in range(size):
            _add_scaled(basis + k * count, solution[k], count, fitted)
        _discount_outliers(samples, prior, fitted, count)

    # A black face says nothing, and is then taken to be lit by the first basis light.
    cdef double total = 1e-12
    for k in range(size):
        total += fabs(solution[k])
    solution[0] += 1e-12 + 1e-4 * total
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
            _add_scaled(space.soft.samples + blend.renders[k] * count, blend.weights[k], count,
                        basis + i * count)
    memcpy(basis + space.basis_size * count, space.fill.samples, count * sizeof(float))


cdef inline void _add_scaled(const float* values, float scale, int count,
                             float* total) noexcept nogil:
    cdef Py_ssize_t i
    if scale:
        for i in range(count):
            total[i] += scale * values[i]


cdef inline void _discount_outliers(Samples* samples, const float* prior, float* fitted,
                                    int count) noexcept nogil:
    """Cauchy weights on the residuals, relative to the brightness and to the usual residual."""
    cdef const float* luminance = samples.luminance
    cdef float* weight = samples.weight
    cdef Py_ssize_t i
    cdef float total = total_of(weight, count)
    cdef float level = dot(weight, luminance, count) / total + <float>1e-12
    for i in range(count):
        fitted[i] = fabsf(luminance[i] - fitted[i]) / (luminance[i] + fabsf(fitted[i]) + level)
    cdef float scale = 1 / (3 * dot(weight, fitted, count) / total + <float>0.02), excess
    for i in range(count):
        excess = fitted[i] * scale * fitted[i] * scale
        weight[i] = prior[i] / (1 + excess * excess)


cdef inline Status _find_key(const Space* space, const Head* head, const Samples* samples,
                             float* direction, Scratch* scratch) noexcept nogil:
    """The one lamp that, with some fill, explains the face best: first broad, then small."""
    cdef int mark = scratch.used, count = space.sample_count, k
    cdef float* weighted = take_floats(scratch, 2 * count)
    if scratch.failed:
        return OUT_OF_MEMORY
    cdef Py_ssize_t i
    for i in range(count):
        weighted[i] = samples.weight[i] * samples.luminance[i]
    for i in range(count):
        weighted[count + i] = samples.weight[i] * space.fill.samples[i]
    cdef float[3] key
    for k in range(3):
        key[k] = head.rotation[6 + k]
    _match(space, &space.soft, samples, weighted, -3, key)
    _match(space, &space.sharp, samples, weighted, 0.85, key)
    for k in range(3):
        direction[k] = dot(head.rotation + 3 * k, key, 3)
    scratch.used = mark
    return OK


cdef inline void _match(const Space* space, const Renders* renders, const Samples* samples,
                        const float* weighted, float least_cosine, float* key) noexcept nogil:
    """Move `key` to the mean of the renders around it, weighted by how well each one fits."""
    cdef int count = space.sample_count, total = renders.count, i, k
    cdef float energy = dot(weighted, samples.luminance, count)
    cdef float face_fill = dot(weighted, space.fill.samples, count)
    cdef float fill_fill = dot(weighted + count, space.fill.samples, count)
    if not (energy > 1e-18 and fill_fill > 1e-18):
        return
    cdef float[MAX_DIRECTIONS] nearness, misfit
    cdef float least = 1, cosine
    for i in range(total):
        cosine = (key[0] * renders.directions[i] + key[1] * renders.directions[total + i]
                  + key[2] * renders.directions[2 * total + i])
        nearness[i] = smoothstep(cosine, least_cosine, least_cosine + <float>0.08)
        if nearness[i]:
            misfit[i] = 1 - _explained(renders.samples + i * count, samples.weight, weighted,
                                       count, face_fill, fill_fill) / energy
            least = min(least, misfit[i])
    cdef float[3] mean
    cdef float share, temperature = <float>0.1 * larger(least, 0) + <float>1e-4
    mean[0] = mean[1] = mean[2] = 0
    for i in range(total):
        if nearness[i]:
            share = nearness[i] * expf((least - misfit[i]) / temperature)
            for k in range(3):
                mean[k] += share * renders.directions[k * total + i]
    cdef float length = sqrtf(dot(mean, mean, 3))
    if 1e-12 < length < INFINITY:
        for k in range(3):
            key[k] = mean[k] / length


cdef inline float _explained(const float* render, const float* weight, const float* weighted,
                             int count, float face_fill, float fill_fill) noexcept nogil:
    """The energy of the best fit by a render and the fill, with neither of them negative."""
    cdef f32x8 on_face = splat8(0), on_fill = on_face, on_itself = on_face, value
    cdef Py_ssize_t i
    for i in range(0, count, 8):
        value = load8(render + i)
        on_face = muladd8(value, load8(weighted + i), on_face)
        on_fill = muladd8(value, load8(weighted + count + i), on_fill)
        on_itself = muladd8(mul8(value, value), load8(weight + i), on_itself)
    cdef float face = sum8(on_face), fill = sum8(on_fill), itself = sum8(on_itself) + <float>1e-12
    cdef float beyond_fill = larger(face - fill * face_fill / fill_fill, 0)
    cdef float lamp = beyond_fill / larger(itself - fill * fill / fill_fill, <float>1e-5 * itself)
    if lamp * fill > face_fill:
        return face * face / itself
    return face_fill * face_fill / fill_fill + lamp * beyond_fill
