"""Tempers the network's gain to even light, where the whole of it would not look like a photo.

Clipped highlights and deep shadows hold little of the person. Evened out in full, the first look
painted, and the second show blotches of noise and of the network's own small errors.
"""

from libc.math cimport fabsf, sqrtf
from libc.string cimport memcpy, memset

from _core.base.scalar cimport clamp
from _core.base.vector cimport dot
from _core.lighting.curves cimport larger, luma, quick_log2, smaller, smoothstep
from _core.portraits.crop cimport AREA, CELLS, Crop
from _core.portraits.portrait cimport Portrait

cdef extern from *:
    """
    /* Stops here are of values with a gamma of 2.2: one is 2.2 stops of light. */
    #define WHITE_CLOTH_KEPT 0.75f /* of a darkening that clipped things are spared */
    #define WHITE_SKIN_KEPT 0.2f
    #define WHITE_HEADROOM 0.3f /* and of a new shadow */
    #define WHITE_NEUTRAL 0.9f /* of their folds' tint that goes there */
    #define STEEP_FROM 0.05f /* stops a cell: a steeper gain follows a shadow's edge */
    #define STEEP_TO 0.2f
    #define HEAL_SHARE 0.85f
    #define MOST_HEALING 0.25f
    #define MASK_SKIN 0.3f /* what is less like skin may be a mask */
    #define HARSH_FROM 0.5f /* the unevenness of a hard old light */
    #define HARSH_TO 0.85f
    #define MOST_TINT 0.45f /* a larger gain on one channel alone shows its noise */
    #define CALM_STOPS 0.7f /* a larger lift levels off, at twice this */
    #define MOST_FLATTENING 0.4f
    """
    const float WHITE_CLOTH_KEPT, WHITE_SKIN_KEPT, WHITE_HEADROOM, WHITE_NEUTRAL, STEEP_FROM
    const float STEEP_TO, HEAL_SHARE, MOST_HEALING, MASK_SKIN, HARSH_FROM, HARSH_TO, MOST_TINT
    const float CALM_STOPS, MOST_FLATTENING

cdef enum:
    # The rows around the face's centre that hold the face.
    FACE_ROWS = 76
    FACE_CELLS = FACE_ROWS * CELLS


cdef inline void spare_whites(const Portrait* portrait) noexcept nogil:
    """A white collar may be far brighter than the photo shows, so dimming it turns it grey."""
    cdef const float* colours = portrait.colours
    cdef float* stops = portrait.stops
    cdef float[CELLS] white
    cdef Py_ssize_t x, y, c, i
    for y in range(CELLS):
        for x in range(CELLS):
            i = y * CELLS + x
            white[x] = smoothstep(
                smaller(smaller(colours[i], colours[AREA + i]), colours[2 * AREA + i]), 0.55, 0.92
            ) * (WHITE_SKIN_KEPT + (WHITE_CLOTH_KEPT - WHITE_SKIN_KEPT)
                 * smoothstep(portrait.skin[i], 0.5, 0.1))
        for c in range(3):
            i = c * AREA + y * CELLS
            for x in range(CELLS):
                stops[i + x] -= white[x] * smaller(stops[i + x], 0)


cdef inline void shade_whites(const Portrait* portrait) noexcept nogil:
    """Clipped cloth has lost the tint that its folds keep, and in a new shadow would be dull grey
    beside them. So it is dimmed less, and they to grey. Where it may be a pale wall, it stays."""
    cdef const float* colours = portrait.colours
    cdef float* stops = portrait.stops
    cdef float[CELLS] raised, greyed, level, kept
    cdef float least, white, dimming
    cdef Py_ssize_t x, y, c, i
    for y in range(portrait.crop.down.first, portrait.crop.down.last + 1):
        for x in range(CELLS):
            i = y * CELLS + x
            least = smaller(smaller(colours[i], colours[AREA + i]), colours[2 * AREA + i])
            white = smoothstep(least, 0.5, 0.75) * smoothstep(portrait.skin[i], 0.5, 0.1)
            level[x] = luma(colours[i], colours[AREA + i], colours[2 * AREA + i])
            dimming = larger(-stops[AREA + i], 0)
            raised[x] = white * WHITE_HEADROOM * dimming
            greyed[x] = white * WHITE_NEUTRAL * smoothstep(dimming, 0, 0.3)
            kept[x] = 1 - larger(
                white * smoothstep(portrait.matte[i], 1.5, -0.5),
                smoothstep(least, 0.85, 0.97) * smoothstep(portrait.matte[i], 2.5, 1))
        for c in range(3):
            i = c * AREA + y * CELLS
            for x in range(CELLS):
                stops[i + x] = kept[x] * (stops[i + x] + raised[x] + greyed[x] * clamp(
                    <float>1.6 * (level[x] - colours[i + x]), -0.1, 0.1))


cdef inline void heal_edges(const Portrait* portrait, float flattening, float* work) noexcept nogil:
    """A gain that misses a shadow's edge by a little leaves a line, so there the evened skin is
    drawn towards the skin on either side, and that by `flattening` towards the face's.

    `work` is six planes.
    """
    cdef Py_ssize_t start = (portrait.crop.down.middle - FACE_ROWS // 2) * CELLS, i, c
    cdef const float* skin = portrait.skin + start
    cdef float* stops = portrait.stops + AREA + start
    cdef float* steep = work + AREA
    cdef float* trust = work + 2 * AREA
    cdef float* total = work + 3 * AREA
    cdef float* even = work + 4 * AREA
    cdef float* around = work + 5 * AREA
    cdef const float* colours
    cdef float mean, near
    for i in range(FACE_CELLS):
        steep[i] = smoothstep(skin[i], 0.4, 0.8) * smoothstep(
            sqrtf((stops[i + 1] - stops[i - 1]) ** 2 + (stops[i + CELLS] - stops[i - CELLS]) ** 2),
            2 * STEEP_FROM, 2 * STEEP_TO)
    for i in range(FACE_CELLS):
        trust[i] = skin[i] * skin[i] * (<float>1.1 - steep[i]) + <float>1e-3
    memcpy(total, trust, FACE_CELLS * sizeof(float))
    blur_cells(total, FACE_CELLS, work)
    for c in range(3):
        colours, stops = portrait.colours + c * AREA + start, portrait.stops + c * AREA + start
        for i in range(FACE_CELLS):
            even[i] = quick_log2(colours[i] + <float>0.02) + stops[i]
        for i in range(FACE_CELLS):
            around[i] = even[i] * trust[i]
        blur_cells(around, FACE_CELLS, work)
        mean = dot(portrait.face + start, even, FACE_CELLS)
        for i in range(FACE_CELLS):
            near = around[i] / total[i]
            stops[i] += (
                HEAL_SHARE * steep[i] * clamp(near - even[i], -MOST_HEALING, MOST_HEALING)
                + flattening * smoothstep(skin[i], 0.4, 0.9)
                * clamp(mean - near, -MOST_FLATTENING, MOST_FLATTENING))


cdef inline void smooth_mask(const Portrait* portrait, float* work) noexcept nogil:
    """The landmarks leave a trace of lips in the normals of a face mask. `work` is three planes."""
    cdef const Crop* crop = &portrait.crop
    cdef Py_ssize_t start = (crop.down.middle - FACE_ROWS // 2) * CELLS, x, y, c, i
    cdef float* shares = work + AREA
    cdef float* smooth = work + 2 * AREA
    cdef float* normals
    cdef float square
    cdef int covered = 0
    for y in range(FACE_ROWS):
        # Around the mouth, whichever way the face is turned.
        square = (crop.down.places[start // CELLS + y] - <float>0.15 * crop.cosine) ** 2
        for x in range(CELLS):
            i = y * CELLS + x
            shares[i] = smoothstep(portrait.skin[start + i], MASK_SKIN, 0) * smoothstep(
                square + (crop.across.places[x] + <float>0.15 * crop.sine) ** 2, 0.12, 0.06)
            covered += shares[i] > 0
    for c in range(3 if covered else 0):
        normals = portrait.normals + c * AREA + start
        memcpy(smooth, normals, FACE_CELLS * sizeof(float))
        blur_cells(smooth, FACE_CELLS, work)
        blur_cells(smooth, FACE_CELLS, work)
        for i in range(FACE_CELLS):
            normals[i] += shares[i] * (smooth[i] - normals[i])


cdef inline float unevenness(const Portrait* portrait) noexcept nogil:
    """The root mean square of the face's stops."""
    cdef const float* green = portrait.stops + AREA
    cdef float[CELLS] sums
    cdef float total = 0
    cdef Py_ssize_t x, y
    memset(sums, 0, sizeof(sums))
    for y in range(CELLS):
        for x in range(CELLS):
            sums[x] += portrait.face[y * CELLS + x] * green[y * CELLS + x] ** 2
    for x in range(CELLS):
        total += sums[x]
    return sqrtf(total)


cdef inline void calm(const Portrait* portrait, float share, float* work) noexcept nogil:
    """Smooths a `share` of the gain, and keeps its colour to where the light changes.

    `work` is two planes.
    """
    cdef float* stops = portrait.stops
    cdef const float* colours = portrait.colours
    cdef float* edge = portrait.edge
    cdef float* level = work + AREA
    cdef float[CELLS] own, smooth, tinted
    cdef float brightness, tint, over
    cdef Py_ssize_t x, y, c, i
    for i in range(AREA):
        level[i] = luma(stops[i], stops[AREA + i], stops[2 * AREA + i])
    for c in range(3):
        blur_cells(stops + c * AREA, AREA, work)
    for y in range(CELLS):
        for x in range(CELLS):
            i = y * CELLS + x
            smooth[x] = luma(stops[i], stops[AREA + i], stops[2 * AREA + i])
            own[x] = level[i] + share * (smooth[x] - level[i])
            brightness = luma(colours[i], colours[AREA + i], colours[2 * AREA + i])
            tinted[x] = (smoothstep(brightness, 0.03, 0.2) * smoothstep(brightness, 1.3, 0.7)
                         * (1 - share * smoothstep(fabsf(smooth[x]), 0.45, 0.05)))
            # Next to nothing is no person's light to bring back.
            own[x] -= larger(own[x], 0) * <float>0.6 * smoothstep(brightness, 0.1, 0.01)
            over = larger(own[x] - CALM_STOPS, 0)
            own[x] -= over * over / (over + CALM_STOPS)
        for x in range(CELLS):
            edge[y * CELLS + x] *= <float>1 - share
        for c in range(3):
            i = c * AREA + y * CELLS
            for x in range(CELLS):
                tint = tinted[x] * (stops[i + x] - smooth[x])
                stops[i + x] = own[x] + tint * MOST_TINT / sqrtf(MOST_TINT ** 2 + tint * tint)


cdef inline float harshness(float uneven) noexcept nogil:
    """The share to `calm`: the harder the old light, the less sure the fine detail of its gain."""
    return <float>0.8 * smoothstep(uneven, HARSH_FROM, HARSH_TO)


cdef inline void blur_cells(float* plane, Py_ssize_t count, float* work) noexcept nogil:
    """By about 2.3 cells. Rows run into each other at their ends, where the gain fades out."""
    cdef Py_ssize_t i, step
    memcpy(work, plane, count * sizeof(float))
    for step in range(1, 3):
        for i in range(2 * CELLS * step, count - 2 * CELLS * step):
            work[i] = _five(plane + i, step * CELLS)
        for i in range(2 * step, count - 2 * step):
            plane[i] = _five(work + i, step)


cdef inline float _five(const float* at, Py_ssize_t step) noexcept nogil:
    return (at[-2 * step] + at[2 * step] + <float>4 * (at[-step] + at[step])
            + <float>6 * at[0]) / <float>16
