"""Scalar helpers that vectorise."""


cdef inline float clamp(float value, float low, float high) noexcept nogil:
    """NaN becomes `low`, so the result is always safe to cast to an index."""
    value = value if value > low else low
    return value if value < high else high
