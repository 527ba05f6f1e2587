"""Colour casts: how much of one to take out, and how, so that skin stays skin."""

from libc.math cimport fabsf, log2f, sqrtf

from _core.base.image cimport Image
from _core.base.scalar cimport clamp
from _core.kernels.colours cimport colour_count
from _core.lighting.curves cimport larger, luma, quick_exp2, quick_log2, smaller, smoothstep
from _core.portraits.crop cimport AREA
from _core.portraits.portrait cimport Portrait

cdef extern from *:
    """
    /* Stops here are of values with a gamma of 2.2: one is 2.2 stops of light. */
    #define CAST_DOUBT 0.025f /* a smaller cast may be the skin's own colour */
    #define STRONG_CAST 0.7f
    #define YELLOWEST 0.7f /* skin's green less its blue, over its red less its green */
    #define LEAST_BLUE 0.58f /* and its blue over its green */
    #define LEAST_WARMTH 0.75f /* and the stops of its red over its blue */
    #define EMPTY_BLUE 1.3f /* blue that lacks more is beyond a gain */
    #define MOST_BLUE 0.5f /* a larger gain on blue shows its noise */
    #define CREAM 0.92f /* green over red, and blue over green; cooler highlights look lilac */
    """
    const float CAST_DOUBT, STRONG_CAST, YELLOWEST, LEAST_BLUE, LEAST_WARMTH, EMPTY_BLUE, MOST_BLUE
    const float CREAM


cdef inline void colour_cast(const float* correction, float share, float* cast) noexcept nogil:
    """The part of a correction that changes colour, less what is in doubt.

    A strong cast is only weakened: cameras clip its weak channel, so a gain cannot undo it.
    """
    cdef float level = luma(correction[0], correction[1], correction[2]), size = 1e-6
    cdef int c
    for c in range(3):
        size = larger(size, fabsf(correction[c] - level))
    share *= beyond_doubt(size, CAST_DOUBT) / size / sqrtf(1 + (size / STRONG_CAST) ** 2)
    for c in range(3):
        cast[c] = (correction[c] - level) * share


cdef inline void keep_warmth(const float* tone, float* cast) noexcept nogil:
    """Weakens a cooling `cast` that would leave the face greyer than most skin is."""
    cdef float before = _warmth(tone[0], tone[2])
    cdef float after = _warmth(tone[0] * quick_exp2(cast[0]), tone[2] * quick_exp2(cast[2]))
    cdef float share = clamp((before - LEAST_WARMTH) / larger(before - after, 1e-6), 0.3, 1)
    cdef int c
    for c in range(3):
        cast[c] *= 1 + (share - 1) * smoothstep(before - after, 0, 0.1)


cdef inline float _warmth(float red, float blue) noexcept nogil:
    return log2f((red + <float>0.01) / (blue + <float>0.01))


cdef inline float missing_blue(const float* tone, const float* cast) noexcept nogil:
    """What the face's blue lacks, once `cast` is applied, for skin not to look yellow or green."""
    cdef float red = tone[0] * quick_exp2(cast[0]), green = tone[1] * quick_exp2(cast[1])
    # Under green light red is lacking too, and blue alone would make it cyan.
    cdef float lower = smaller(red, green)
    cdef float least = larger(lower - YELLOWEST * fabsf(red - green), LEAST_BLUE * lower)
    return larger(least - tone[2] * quick_exp2(cast[2]), 0)


cdef inline void add_cast(const Portrait* portrait, const float* cast) noexcept nogil:
    """Cooling stops at cream: what is not warm now was not lit by the warm light."""
    cdef const float* colours = portrait.colours
    cdef float* stops = portrait.stops
    cdef float red = cast[0], green = cast[1], blue = cast[2], cream = log2f(CREAM)
    cdef float limit, own, share
    cdef Py_ssize_t i
    if not (red or green or blue):
        return
    for i in range(AREA):
        # White has no colour left to mend.
        share = smoothstep(smaller(smaller(colours[i], colours[AREA + i]), colours[2 * AREA + i])
                           - portrait.skin[i], 0.85, 0.6)
        # How far green may rise against red.
        limit = quick_log2((colours[i] + <float>0.01) / (colours[AREA + i] + <float>0.01)) + cream
        own = larger(share * red, smaller(-limit, 0))
        stops[i] += own
        own = smaller(share * green, larger(limit + own, 0))
        stops[AREA + i] += own
        # And blue against green.
        limit = quick_log2((colours[AREA + i] + <float>0.01)
                           / (colours[2 * AREA + i] + <float>0.01)) + 2 * cream
        stops[2 * AREA + i] += smaller(share * blue, larger(limit + own, 0))


cdef inline void remove_cast(const Portrait* portrait, float share) noexcept nogil:
    """By gains alone, and so not where there is too little blue for them to work on."""
    cdef float[3] cast
    cdef const float* tone = &portrait.tone[0]
    colour_cast(portrait.correction, share, cast)
    keep_warmth(tone, cast)
    cast[2] += smoothstep(cast[2], 0.05, 0.25) * log2f(
        1 + missing_blue(tone, cast) / (tone[2] * quick_exp2(cast[2]) + <float>1e-3))
    cdef float trust = (smoothstep(cast[2], EMPTY_BLUE + <float>0.5, EMPTY_BLUE)
                        * MOST_BLUE / larger(cast[2], MOST_BLUE))
    cdef int c
    for c in range(3):
        cast[c] *= trust
    add_cast(portrait, cast)


cdef inline float beyond_doubt(float value, float doubt) noexcept nogil:
    """0 within `doubt` of 0, and the whole value from three times as far."""
    return value * smoothstep(fabsf(value), doubt, 3 * doubt)


cdef inline float face_colourfulness(const Image* image, const Portrait* portrait) noexcept nogil:
    """0 for a grey photo, however it is stored, and 1 for any colour of skin."""
    if colour_count(image) == 1:
        return 0
    cdef const float* tone = &portrait.tone[0]
    return smoothstep((fabsf(tone[0] - tone[1]) + fabsf(tone[1] - tone[2]))
                      / (tone[1] + <float>0.02), 0.02, 0.07)
