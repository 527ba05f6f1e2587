"""What a track knows of who it follows."""

from libc.math cimport sqrtf
from libc.string cimport memcpy

from _core.appearance.encode cimport AppearanceModel
from _core.base.scratch cimport Scratch, take_floats
from _core.base.vector cimport dot
from _core.tracking.correction cimport Correction, correct, learn, make_correction, report_learnt
from _core.tracking.filters cimport (
    CONSTANT_POSITION, CONSTANT_VELOCITY, Filter, filter_values, make_filter, start_at_rest,
)

cdef struct Identity:
    # `identity_size` floats each: this frame's d, that corrected, that filtered, and the mean d
    # of the last few good frames.
    float* raw
    float* corrected
    float* filtered
    float* recent
    # `residual_size` floats each: the filtered r, and how much the correction has learnt of it.
    float* residual
    float* learnt
    Correction correction
    Filter identity_filter, residual_filter


cdef inline void make_identity(Identity* identity, const AppearanceModel* model,
                               Scratch* memory) noexcept nogil:
    """The caller checks `memory.failed`. Weights are in seconds of good frames."""
    cdef int p = model.identity_size, q = model.residual_size
    identity.raw, identity.corrected = take_floats(memory, p), take_floats(memory, p)
    identity.filtered, identity.recent = take_floats(memory, p), take_floats(memory, p)
    identity.residual, identity.learnt = take_floats(memory, q), take_floats(memory, q)
    make_correction(&identity.correction, p, q, 0.5, 20, memory)
    # The identity is in effect the mean of the last half minute.
    make_filter(&identity.identity_filter, p, CONSTANT_POSITION, 1.0 / (30 * 30), memory)
    make_filter(&identity.residual_filter, q, CONSTANT_VELOCITY, 1e4, memory)


cdef inline void observe_identity(Identity* identity, const AppearanceModel* model,
                                  const float* parameters, double dt, float quality,
                                  bint restart) noexcept nogil:
    """A frame of `quality` 0 is reported but teaches nothing. The first must be better."""
    cdef int p = model.identity_size, i
    # Frames close in time say much the same, so they count by the time that they cover.
    cdef float weight = quality * min(dt, 0.2), share = weight / (weight + <float>0.08)
    memcpy(identity.raw, parameters, p * sizeof(float))
    if restart:
        memcpy(identity.recent, parameters, p * sizeof(float))
        start_at_rest(&identity.residual_filter, parameters + p)
    if weight > 0:
        learn(&identity.correction, parameters, weight)
        report_learnt(&identity.correction, identity.learnt)
        for i in range(p):
            identity.recent[i] += share * (parameters[i] - identity.recent[i])
    correct(&identity.correction, parameters, model.persistence, identity.corrected)
    filter_values(&identity.identity_filter, identity.corrected, dt, weight, identity.filtered)
    filter_values(&identity.residual_filter, parameters + p, dt, 1, identity.residual)


cdef inline float cosine(const float* a, const float* b, int count) noexcept nogil:
    return dot(a, b, count) / sqrtf(dot(a, a, count) * dot(b, b, count) + <float>1e-12)


cdef inline float likeness(const Identity* identity, const float* d, int count) noexcept nogil:
    """To the person on the whole, or as last seen. One view matches by chance more often."""
    return max(cosine(identity.filtered, d, count), cosine(identity.recent, d, count) - <float>0.05)


cdef inline bint is_someone_else(const Identity* identity, const AppearanceModel* model,
                                 const float* d) noexcept nogil:
    """Whether a face is unlike the one that was in its place a moment ago."""
    cdef int p = model.identity_size
    cdef const float* recent = identity.recent
    # Two people are on average 2p apart. A model of few people has cosines that mean little.
    cdef float apart = dot(d, d, p) - 2 * dot(d, recent, p) + dot(recent, recent, p)
    return apart > <float>0.3 * p and likeness(identity, d, p) < model.match_threshold
