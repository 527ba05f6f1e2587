"""The limits of the numbers that calls take, by the name of the parameter."""

from libc.string cimport strcmp

from _core.capi.context cimport Context, check_range
from _core.faces.plausibility cimport SMALLEST_FACE
from ldisr.capi cimport (
    LDISR_GAMMA_ADOBE_RGB, LDISR_GAMMA_DISPLAY_P3, LDISR_GAMMA_HLG, LDISR_GAMMA_PQ,
    LDISR_GAMMA_PROPHOTO, LDISR_GAMMA_SRGB, LDISR_OK,
)

cdef enum:
    # Coordinates stay exact in float32, and their products in int32, below these.
    MAX_SIDE = 1 << 16
    MAX_PIXELS = 1 << 28

cdef struct Limits:
    double low, high


cdef inline Limits limits_of(const char* name) noexcept nogil:
    """Nothing lies within those of an unknown name."""
    return (Limits(0, 1) if not strcmp(name, "strength")
            else Limits(-10, 10) if not strcmp(name, "exposure")
            else Limits(0.2, 5) if not strcmp(name, "gamma")
            else Limits(-360, 360) if not strcmp(name, "azimuth")
            else Limits(-90, 90) if not strcmp(name, "elevation")
            else Limits(0, 1e6) if not strcmp(name, "ambient")
            else Limits(SMALLEST_FACE, MAX_SIDE) if not strcmp(name, "min_size")
            else Limits(1, 1024) if not strcmp(name, "max_faces")
            else Limits(-1e18, 1e18) if not strcmp(name, "timestamp")
            else Limits(0, 10) if not strcmp(name, "fade")
            else Limits(1, 0))


cdef inline int check_number(Context* context, double value, const char* name) noexcept nogil:
    cdef Limits limits = limits_of(name)
    return check_range(context, value, name, limits.low, limits.high)


cdef inline int check_gamma(Context* context, float gamma) noexcept nogil:
    if gamma in (LDISR_GAMMA_SRGB, LDISR_GAMMA_PQ, LDISR_GAMMA_HLG, LDISR_GAMMA_DISPLAY_P3,
                 LDISR_GAMMA_ADOBE_RGB, LDISR_GAMMA_PROPHOTO):
        return LDISR_OK
    return check_number(context, gamma, "gamma")
