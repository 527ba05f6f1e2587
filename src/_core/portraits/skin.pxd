"""Keeps skin one colour while its light changes.

Cameras wash out highlights and deepen the colour of shadows. Under a plain gain, the first turn
grey as they are dimmed, and the second orange as they are lifted.
"""

from libc.math cimport fabsf
from libc.string cimport memset

from _core.base.scalar cimport clamp
from _core.lighting.curves cimport larger, luma, quick_exp2, quick_log2, smaller, smoothstep
from _core.lighting.samples cimport eighth_power
from _core.portraits.apply cimport SURE_ODDS
from _core.portraits.crop cimport AREA, CELLS, DENSITY
from _core.portraits.portrait cimport Oval, Portrait

cdef extern from *:
    """
    /* Stops here are of values with a gamma of 2.2. Hue is green less blue, over red less blue,
       and saturation is red less blue, over `_depth`. */
    #define PINKEST_HUE 0.23f
    #define YELLOWEST_HUE 0.4f
    #define LEAST_SATURATION 0.56f
    #define MOST_SATURATION 0.95f
    #define WASHING 0.68f /* of its saturation that skin has lost at white */
    #define YELLOWING 0.15f /* the rise of its hue from black to white */
    #define GLOSS_FROM 1.4f /* times the face's level: most of any more is gloss, without colour */
    #define CHANGED_PULL 0.6f /* of the way to the face's colour, where the light changes much, */
    #define GREY_PULL 0.6f /* and of the rest, where a highlight would be left grey */
    #define MOST_PULL 0.5f /* stops on one channel */
    #define FEATURE_KEPT 0.9f /* of the pull that eyes and mouth are spared, */
    #define EYES_KEPT 0.6f /* and of a new shadow */
    """
    const float PINKEST_HUE, YELLOWEST_HUE, LEAST_SATURATION, MOST_SATURATION, WASHING, YELLOWING
    const float GLOSS_FROM, CHANGED_PULL, GREY_PULL, MOST_PULL, FEATURE_KEPT, EYES_KEPT

cdef struct Evening:
    # The least share of the way from each cell's colour to the face's, the share of the way from
    # that to skin's usual range, and a factor on its saturation.
    float pull, mending, richness

cdef struct Complexion:
    # Red less green, and green less blue, over `_depth`; and the mean luma.
    float red, yellow, level


cdef inline void even_skin(const Portrait* portrait, float offset, Evening evening) noexcept nogil:
    """Changes the colour of the stops, to all of which `offset` is going to be added."""
    cdef Complexion own = _complexion(portrait, offset), shift = _mending(own, evening)
    cdef float masked = _masked(portrait)
    cdef const float* colours
    cdef float* stops
    cdef float[3][CELLS] colour, change
    cdef float[CELLS] bare, skin, depths, reds, yellows
    cdef float level, turn, washed, dimmed, flushed, share, weight, depth, red, yellow
    cdef Py_ssize_t x, y, c
    for y in range(portrait.crop.down.first, portrait.crop.down.last + 1):
        if not _skin_row(portrait, masked, y, skin):
            continue
        _lit_row(portrait, offset, y, colour)
        _bare_row(portrait, 3, y, bare)
        colours, stops = portrait.colours + y * CELLS, portrait.stops + y * CELLS
        for x in range(CELLS):
            level = luma(colour[0][x], colour[1][x], colour[2][x])
            depths[x] = _depth(level) * smaller(
                <float>0.3 + <float>0.7 * GLOSS_FROM * own.level / (level + <float>1e-6), 1)
            turn = YELLOWING * (own.red + own.yellow) * (smaller(level, 1) - own.level)
            reds[x] = (own.red - turn) * depths[x] - (colour[0][x] - colour[1][x])
            yellows[x] = (own.yellow + turn) * depths[x] - (colour[1][x] - colour[2][x])
        for x in range(CELLS):
            washed = smoothstep(colours[AREA + x], 0.5, 0.8)
            dimmed = smoothstep(stops[AREA + x], -0.1, -0.6)
            flushed = smoothstep(stops[AREA + x], 0.2, 0.8) * smoothstep(reds[x], 0, -0.1)
            share = larger(evening.pull,
                           CHANGED_PULL * smoothstep(fabsf(stops[AREA + x]), 0.05, 0.7))
            share += ((<float>1 - share) * GREY_PULL * smaller(<float>4 * share, 1)
                      * larger(washed, dimmed) * smoothstep(reds[x], 0, 0.05))
            share *= larger(bare[x], <float>0.7 * larger(washed * dimmed, flushed))
            # In deep shadow the network is less sure of skin.
            weight = smoothstep(skin[x] * (<float>1 + flushed), 0.25, 0.85)
            depth = depths[x] * (<float>0.5 + <float>0.5 * bare[x])
            red = weight * (share * reds[x] + shift.red * depth)
            yellow = weight * (share * yellows[x] + shift.yellow * depth)
            level = luma(red, 0, -yellow)
            change[0][x], change[1][x], change[2][x] = red - level, -level, -yellow - level
        for c in range(3):
            for x in range(CELLS):
                stops[c * AREA + x] += clamp(
                    quick_log2(larger(1 + change[c][x] / (colour[c][x] + <float>0.02), 0.1)),
                    -MOST_PULL, MOST_PULL)


cdef inline float _masked(const Portrait* portrait) noexcept nogil:
    """From 0 to 1, as less skin shows around the mouth."""
    cdef Oval mouth = portrait.features[2]
    cdef int column = portrait.crop.across.middle + <int>(<int>DENSITY * clamp(mouth.x, -0.5, 0.5))
    cdef int row = portrait.crop.down.middle + <int>(<int>DENSITY * clamp(mouth.y, -0.5, 0.5))
    cdef float total = 0
    cdef int x, y
    for y in range(row - 10, row + 10):
        for x in range(column - 10, column + 10):
            total += portrait.skin[y * CELLS + x]
    return smoothstep(total / 400, 0.5, 0.2)


cdef inline bint _skin_row(const Portrait* portrait, float masked, Py_ssize_t y,
                           float* skin) noexcept nogil:
    """Whether it has any. Its plane runs on over a mask's edge, and over a white sky."""
    cdef Py_ssize_t x, i
    cdef int found = 0
    cdef float own
    for x in range(CELLS):
        i = y * CELLS + x
        own = portrait.skin[i]
        skin[x] = ((own + masked * (eighth_power(own) - own))
                   * (<float>1 - smoothstep(portrait.colours[2 * AREA + i], 0.75, 0.95)
                      * smoothstep(portrait.matte[i], 3, 1.5)))
        found |= (skin[x] > <float>0.125) & (portrait.matte[i] > -SURE_ODDS / 2)
    return found


cdef inline void spare_eyes(const Portrait* portrait, float offset) noexcept nogil:
    """Eyes are wet and catch light from anywhere. Shaded like skin, they look dead."""
    cdef float[CELLS] raised
    cdef Py_ssize_t x, y, c
    for y in range(portrait.crop.down.middle - 28, portrait.crop.down.middle + 28):
        _bare_row(portrait, 2, y, raised)
        for x in range(CELLS):
            raised[x] = EYES_KEPT * (raised[x] - <float>1) * smaller(
                portrait.stops[AREA + y * CELLS + x] + offset, 0)
        for c in range(3):
            for x in range(CELLS):
                portrait.stops[c * AREA + y * CELLS + x] += raised[x]


cdef inline void _bare_row(const Portrait* portrait, int features, Py_ssize_t y,
                           float* bare) noexcept nogil:
    """1, falling on so many of the eyes and the mouth, which have colours of their own."""
    cdef const float* places = &portrait.crop.across.places[0]
    cdef float dx, dy
    cdef Oval oval
    cdef Py_ssize_t x, k
    for x in range(CELLS):
        bare[x] = 1
    for k in range(features):
        oval = portrait.features[k]
        dy = portrait.crop.down.places[y] - oval.y
        for x in range(CELLS if fabsf(dy) < <float>0.3 else 0):
            dx = places[x] - oval.x
            bare[x] *= 1 - FEATURE_KEPT * smoothstep(
                oval.across * dx * dx + oval.down * (dy - oval.slope * dx) ** 2, 1.5, 0.6)


cdef inline float _depth(float level) noexcept nogil:
    """How skin's chroma grows with its level."""
    return level * (<float>1 - WASHING * smaller(level * level, 1))


cdef inline void _lit_row(const Portrait* portrait, float offset, Py_ssize_t y,
                          float[3][CELLS] colour) noexcept nogil:
    cdef Py_ssize_t x, c, i
    for c in range(3):
        i = c * AREA + y * CELLS
        for x in range(CELLS):
            colour[c][x] = portrait.colours[i + x] * quick_exp2(portrait.stops[i + x] + offset)


cdef inline Complexion _complexion(const Portrait* portrait, float offset) noexcept nogil:
    """Read where the photo was neither nearly black nor clipped."""
    cdef float[3][CELLS] colour
    cdef float[5][CELLS] sums
    cdef float weight, green, level
    cdef Py_ssize_t x, y, k
    memset(sums, 0, sizeof(sums))
    for y in range(portrait.crop.down.middle - 30, portrait.crop.down.middle + 30):
        _lit_row(portrait, offset, y, colour)
        for x in range(CELLS):
            green = portrait.colours[AREA + y * CELLS + x]
            level = luma(colour[0][x], colour[1][x], colour[2][x])
            weight = portrait.face[y * CELLS + x] * (
                <float>0.02 + smoothstep(green, 0, 0.25) * smoothstep(green, 0.95, 0.65))
            sums[0][x] += weight * (colour[0][x] - colour[1][x])
            sums[1][x] += weight * (colour[1][x] - colour[2][x])
            sums[2][x] += weight * _depth(level)
            sums[3][x] += weight * level
            sums[4][x] += weight
    cdef float[5] totals = [0, 0, 1e-9, 0, 1e-9]
    for k in range(5):
        for x in range(CELLS):
            totals[k] += sums[k][x]
    return Complexion(totals[0] / totals[2], totals[1] / totals[2], totals[3] / totals[4])


cdef inline Complexion _mending(Complexion own, Evening evening) noexcept nogil:
    """What to add to it. A nearly grey face is meant to be so, and gains little."""
    cdef float saturation = larger(larger(own.red + own.yellow, own.red), 1e-6)
    cdef float hue = clamp(own.yellow / saturation, PINKEST_HUE, YELLOWEST_HUE)
    saturation = clamp(saturation, smaller(LEAST_SATURATION, <float>1.4 * saturation),
                       MOST_SATURATION)
    cdef float red = own.red + evening.mending * (saturation * (1 - hue) - own.red)
    cdef float yellow = own.yellow + evening.mending * (saturation * hue - own.yellow)
    return Complexion(evening.richness * red - own.red, evening.richness * yellow - own.yellow, 0)
