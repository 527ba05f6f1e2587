"""Fill light: the part of the gain to even light that improves a photo and keeps its look.

Soft light is evened out as the network reads it. Under a hard one that would leave blotches, so
the network says only where the shadows are, and a tone curve opens them.
"""

from libc.math cimport log2f, sqrtf

from _core.base.scalar cimport clamp
from _core.lighting.curves cimport larger, luma, quick_exp2, quick_log2, smaller, smoothstep
from _core.portraits.crop cimport AREA, CELLS
from _core.portraits.portrait cimport Portrait
from _core.portraits.temper cimport blur_cells

cdef extern from *:
    """
    /* Stops here are of values with a gamma of 2.2: one is 2.2 stops of light. */
    #define FILL_DOUBT 0.04f /* less uneven light than this is good light */
    #define SOFT_LIGHT 0.35f /* the unevenness up to which the network is followed, */
    #define HARD_LIGHT 0.75f /* and from which the curve is */
    #define FILL_SHARE 0.8f /* of the lift to even light, */
    #define MOST_FILL 2.4f /* which levels off at this many stops */
    #define FILL_SMOOTHING 0.25f /* at least, as a fill light is broad */
    #define TINT_SHARE 0.75f /* of the change of colour */
    #define SHADE_SHARE 0.4f /* of the darkening */
    #define CURVE_SHARE 0.64f /* of a deep shadow's stops below the lit side */
    #define CURVE_KNEE 0.6f /* within these stops of it, the face keeps its modelling */
    #define CURVE_TOE 0.015f
    #define BLACK_KEPT 0.55f /* of a lift that black hair and clothes are spared */
    #define DEEPENING 2.8f /* for each stop of overexposure */
    """
    const float FILL_DOUBT, SOFT_LIGHT, HARD_LIGHT, FILL_SHARE, MOST_FILL, FILL_SMOOTHING
    const float TINT_SHARE, SHADE_SHARE, CURVE_SHARE, CURVE_KNEE, CURVE_TOE, BLACK_KEPT, DEEPENING


cdef inline float to_fill(const Portrait* portrait, float uneven, float* work) noexcept nogil:
    """People want light added, not taken away, and want good light left as it is.

    Returns the stops by which this raises the face's mean. `work` is four planes.
    """
    cdef float* stops = portrait.stops
    cdef const float* colours = portrait.colours
    cdef float* levels = work
    cdef float* own = work + AREA
    cdef float* smooth = work + 2 * AREA
    cdef float need = smoothstep(uneven, FILL_DOUBT / 2, 3 * FILL_DOUBT)
    cdef float hard = smoothstep(uneven, SOFT_LIGHT, HARD_LIGHT)
    cdef float smoothing = FILL_SMOOTHING + (1 - FILL_SMOOTHING) * hard
    cdef Py_ssize_t x, y, c, i
    for i in range(AREA):
        own[i] = luma(stops[i], stops[AREA + i], stops[2 * AREA + i])
    _blur_on_person(portrait, own, smooth, work + 3 * AREA, work)
    for i in range(AREA):
        levels[i] = luma(colours[i], colours[AREA + i], colours[2 * AREA + i]) + CURVE_TOE
    cdef float lit = _lit_mean(portrait, own), top = <float>1.15 * _lit_mean(portrait, levels)
    cdef float[CELLS] lifts, tints
    cdef float wanted, kept, black
    for y in range(CELLS):
        for x in range(CELLS):
            i = y * CELLS + x
            wanted = own[i] + smoothing * (smooth[i] - own[i]) - lit
            # Any change flattens a highlight, which the camera has already bent.
            kept = (<float>1 - hard) * smoothstep(larger(colours[i], colours[AREA + i]), 1, 0.72)
            black = smoothstep(levels[i], 0.2, 0.05) * smoothstep(portrait.skin[i], 0.6, 0.1)
            lifts[x] = need * (_lift(wanted, quick_log2(top / levels[i]), hard)
                               * (<float>1 - BLACK_KEPT * black)
                               + kept * SHADE_SHARE * smaller(wanted, 0))
            tints[x] = need * kept * TINT_SHARE
        for c in range(3):
            i = c * AREA + y * CELLS
            for x in range(CELLS):
                stops[i + x] = lifts[x] + tints[x] * (stops[i + x] - own[y * CELLS + x])
    for i in range(AREA):
        portrait.edge[i] *= need * (<float>1 - smoothing)
    for i in range(AREA):
        own[i] = quick_exp2(2 * stops[AREA + i])
    _deepen(portrait)
    return log2f(_lit_mean(portrait, own)) / 2


cdef inline float _lift(float wanted, float below, float hard) noexcept nogil:
    """The lesser of the network's lift and the curve's, for a cell `below` the lit side.

    So a shadow never ends brighter than the skin beside it.
    """
    wanted, below = FILL_SHARE * larger(wanted, 0), larger(below, 0)
    cdef float most = (hard * CURVE_SHARE * below * below / (below + CURVE_KNEE)
                       + (<float>1 - hard) * (below + <float>0.1) + <float>1e-4)
    cdef float first = wanted * wanted, second = most * most
    cdef float lift = wanted * most / sqrtf(sqrtf(first * first + second * second))
    return lift * MOST_FILL / sqrtf(MOST_FILL * MOST_FILL + lift * lift)


cdef inline void _blur_on_person(const Portrait* portrait, const float* plane, float* out,
                                 float* weights, float* work) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(AREA):
        weights[i] = <float>0.02 + smoothstep(portrait.matte[i], -1, 1)
    for i in range(AREA):
        out[i] = plane[i] * weights[i]
    blur_cells(out, AREA, work)
    blur_cells(weights, AREA, work)
    for i in range(AREA):
        out[i] /= weights[i]


cdef inline float _lit_mean(const Portrait* portrait, const float* plane) noexcept nogil:
    """Over the face, weighted by its light."""
    cdef float[CELLS] sums, weights
    cdef float weight, total = 0, whole = 0
    cdef Py_ssize_t x, y, i
    for x in range(CELLS):
        sums[x] = weights[x] = 0
    for y in range(CELLS):
        for x in range(CELLS):
            i = y * CELLS + x
            weight = portrait.face[i] * (portrait.colours[AREA + i] + <float>0.02) ** 2
            sums[x] += weight * plane[i]
            weights[x] += weight
    for x in range(CELLS):
        total, whole = total + sums[x], whole + weights[x]
    return total / whole


cdef inline float paleness(const float* tone) noexcept nogil:
    """Only a pale face counts as overexposed: a dark one against the sky can be taken for that."""
    return smoothstep(luma(tone[0], tone[1], tone[2]), 0.55, 0.72)


cdef inline float overexposure(const Portrait* portrait) noexcept nogil:
    """From 0 to 1."""
    cdef const float* stops = &portrait.correction[0]
    return paleness(portrait.tone) * clamp(luma(stops[0], stops[1], stops[2]) / <float>-0.3, 0, 1)


cdef inline void _deepen(const Portrait* portrait) noexcept nogil:
    """Undoes some of the camera's shoulder, which washes an overexposed face out, and its blue
    most. A plain gain would leave it as flat, and grey."""
    cdef const float* colours = portrait.colours
    cdef const float* tone = &portrait.tone[0]
    cdef const float* correction = &portrait.correction[0]
    cdef float* stops = portrait.stops
    cdef float depth = (DEEPENING * paleness(tone)
                        * smoothstep(tone[2] / (tone[0] + <float>0.01), 0.5, 0.8)
                        * clamp(-luma(correction[0], correction[1], correction[2]), 0, 0.3))
    cdef float value, own
    cdef Py_ssize_t c, i
    for c in range(3 if depth else 0):
        own = depth * (<float>1.8 + <float>0.3 * c)
        for i in range(c * AREA, (c + 1) * AREA):
            value = smaller(colours[i], 1)
            stops[i] -= own * value * value * value * (<float>1 - value)
