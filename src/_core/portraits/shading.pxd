"""The shading that a light gives one person, from their own normals and cast shadows.

The network gives, for each cell, the log-odds of seeing a lamp as a quadric of the lamp's
direction. A cast shadow is then nine multiplications a cell, with no ray to trace.
"""

from libc.math cimport sqrtf
from libc.string cimport memcpy

from _core.base.transfer cimport VIEW_GAMMA
from _core.lighting.curves cimport larger, smaller
from _core.lighting.light cimport (
    HARMONICS, STRAY_LIGHT, Lamp, Light, harmonic_sum, has_uneven_fill, luminance, luminance_of,
    mean_colour, power_of, tint_stops,
)
from _core.portraits.crop cimport AREA, CELLS
from _core.portraits.portrait cimport HALF, Portrait, enlarge_plane, logistic

cdef extern from *:
    """
    #define SHARP_RADIUS 0.15f /* of a lamp, in radians */
    #define SOFT_RADIUS 0.3f
    #define SKIN_ROUGHNESS 0.27f /* GGX's alpha */
    #define OTHER_ROUGHNESS 0.33f
    #define REFLECTANCE 0.04f /* Fresnel's, head on */
    #define GLOSS_OVER_MATT 3.0f /* how much more of a lamp's colour skin shows by its gloss */
    """
    const float SHARP_RADIUS, SOFT_RADIUS, SKIN_ROUGHNESS, OTHER_ROUGHNESS, REFLECTANCE
    const float GLOSS_OVER_MATT

cdef struct Shading:
    # Planes of linear light: what a white matt surface gives back, and the gloss on top of it.
    # The light's weights are scaled to add up to 1.
    float* diffuse
    float* gloss


cdef inline void shade_portrait(const Portrait* portrait, const Light* light, Shading out,
                                float* work) noexcept nogil:
    """The paper's Aλ, for this person, in luminance. `work` is two planes."""
    shade_in_colour(portrait, light, out, NULL, work)


cdef inline void shade_in_colour(const Portrait* portrait, const Light* light, Shading out,
                                 float* tint, float* work) noexcept nogil:
    """Also fills `tint`, unless it is NULL: three planes of the light that each cell gives back."""
    cdef float power = power_of(light)
    cdef Py_ssize_t i
    if has_uneven_fill(light):
        _start_with_sky(portrait, light, light.fill / power, out, tint)
    else:
        _start_with_fill(portrait, light.sky[0], light.fill / power, out, tint)
    for i in range(light.count):
        if light.lamps[i].weight:
            _visibility(portrait, light.lamps + i, work + AREA)
            enlarge_plane(work + AREA, work)
            _add_lamp(portrait, light.lamps + i, light.lamps[i].weight / power, work, out, tint)


cdef inline void add_tint(const Light* light, const float* tint, float sign,
                          float* stops) noexcept nogil:
    """Adds the colour of a `tint`, without its brightness, to three planes of stops."""
    cdef float[3] stray
    mean_colour(light, stray)
    cdef float[3][CELLS] own
    cdef float[CELLS] scale
    cdef Py_ssize_t x, y, c
    for y in range(CELLS):
        for c in range(3):
            for x in range(CELLS):
                own[c][x] = larger(tint[c * AREA + y * CELLS + x], 0) + STRAY_LIGHT * stray[c]
        for x in range(CELLS):
            scale[x] = 1 / luminance(own[0][x], own[1][x], own[2][x])
        for c in range(3):
            for x in range(CELLS):
                stops[c * AREA + y * CELLS + x] += sign / VIEW_GAMMA * tint_stops(own[c][x]
                                                                                  * scale[x])


cdef inline void _start_with_fill(const Portrait* portrait, const float* colour, float weight,
                                  Shading out, float* tint) noexcept nogil:
    cdef const float* openness = portrait.openness
    cdef float fill = weight * luminance_of(colour)
    cdef Py_ssize_t i, c
    for i in range(AREA):
        out.diffuse[i] = fill * openness[i]
    for i in range(AREA):
        out.gloss[i] = REFLECTANCE * fill * openness[i]
    for c in range(3 if tint else 0):
        fill = weight * colour[c]
        for i in range(AREA):
            tint[c * AREA + i] = fill * openness[i]


cdef inline void _start_with_sky(const Portrait* portrait, const Light* light, float weight,
                                 Shading out, float* tint) noexcept nogil:
    """Ramamoorthi and Hanrahan's (2001) irradiance, and the sky in the mirror direction."""
    cdef float[3][HARMONICS] matt
    cdef float[HARMONICS] mirrored
    cdef Py_ssize_t x, y, c, k
    for k in range(HARMONICS):
        mirrored[k] = REFLECTANCE * weight * luminance_of(light.sky[k]) * (
            1 if k == 0 else 0.85 if k < 4 else 0.6)
        for c in range(3):
            matt[c][k] = weight * light.sky[k][c] * (1 if k == 0 else 2 / 3.0 if k < 4 else 0.25)
    cdef float[4][CELLS] row
    cdef const float* normals
    cdef const float* openness
    cdef float right, up, facing
    for y in range(CELLS):
        normals, openness = portrait.normals + y * CELLS, portrait.openness + y * CELLS
        for c in range(3):
            for x in range(CELLS):
                row[c][x] = openness[x] * larger(harmonic_sum(
                    matt[c], normals[x], normals[AREA + x], normals[2 * AREA + x]), 0)
        for x in range(CELLS):
            right, up, facing = normals[x], normals[AREA + x], normals[2 * AREA + x]
            row[3][x] = openness[x] * larger(harmonic_sum(
                mirrored, <float>2 * facing * right, <float>2 * facing * up,
                <float>2 * facing * facing - <float>1), 0)
        for x in range(CELLS):
            out.diffuse[y * CELLS + x] = luminance(row[0][x], row[1][x], row[2][x])
        memcpy(out.gloss + y * CELLS, row[3], sizeof(row[3]))
        for c in range(3 if tint else 0):
            memcpy(tint + c * AREA + y * CELLS, row[c], sizeof(row[c]))


cdef inline void _visibility(const Portrait* portrait, const Lamp* lamp,
                             float* odds) noexcept nogil:
    cdef float cosine = portrait.crop.cosine, sine = portrait.crop.sine, z = lamp.direction[2]
    cdef float x = cosine * lamp.direction[0] - sine * lamp.direction[1]
    cdef float y = cosine * lamp.direction[1] + sine * lamp.direction[0]
    cdef float[9] terms = [1, x, y, z, x * y, x * z, y * z, x * x - y * y, z * z]
    # The network learnt odds of four times the quadric. A broad lamp has wider shadow edges.
    cdef float sharpness = 2.8 if lamp.soft else 6, total
    cdef const float* planes = portrait.visibility
    cdef Py_ssize_t i, k
    for i in range(HALF * HALF):
        total = 0
        for k in range(9):
            total += terms[k] * planes[k * HALF * HALF + i]
        odds[i] = sharpness * total


cdef inline void _add_lamp(const Portrait* portrait, const Lamp* lamp, float weight,
                           const float* odds, Shading out, float* tint) noexcept nogil:
    """Lambert's law, rounded at the terminator, and GGX with Schlick's Fresnel term."""
    cdef float x = lamp.direction[0], y = lamp.direction[1], z = lamp.direction[2]
    cdef float radius = SOFT_RADIUS if lamp.soft else SHARP_RADIUS
    cdef float to_half = 1 / sqrtf(larger(2 + 2 * z, 1e-4))
    cdef float fresnel = REFLECTANCE + (1 - REFLECTANCE) * (1 - (z + 1) * to_half) ** 5
    cdef float brightness = weight * luminance_of(lamp.colour)
    cdef const float* normals
    cdef const float* skin
    cdef float[CELLS] diffuse, gloss
    cdef float cosine, facing, half, lit, wrapped, rough, square, peak, k, seen, share
    cdef Py_ssize_t row, start, i, c
    for row in range(CELLS):
        start = row * CELLS
        normals, skin = portrait.normals + start, portrait.skin + start
        for i in range(CELLS):
            diffuse[i] = logistic(odds[start + i])
        for i in range(CELLS):
            seen, facing = diffuse[i], normals[2 * AREA + i]
            cosine = x * normals[i] + y * normals[AREA + i] + z * facing
            wrapped = smaller(larger(cosine + radius, 0), 2 * radius)
            diffuse[i] = seen * larger(cosine, wrapped * wrapped * (<float>0.25 / radius))
            half, lit = (cosine + facing) * to_half, larger(cosine, 0)
            rough = OTHER_ROUGHNESS + skin[i] * (SKIN_ROUGHNESS - OTHER_ROUGHNESS)
            square, k = rough * rough + <float>0.25 * radius * radius, rough / 2
            peak = half * half * (square - <float>1) + <float>1
            gloss[i] = seen * square * fresnel * lit / (
                <float>4 * peak * peak * (lit * (<float>1 - k) + k)
                * (larger(facing, 0.05) * (<float>1 - k) + k))
        for i in range(CELLS):
            out.diffuse[start + i] += brightness * diffuse[i]
        for i in range(CELLS):
            out.gloss[start + i] += brightness * gloss[i]
        for c in range(3 if tint else 0):
            share = weight * lamp.colour[c]
            for i in range(CELLS):
                tint[c * AREA + start + i] += share * (diffuse[i] + GLOSS_OVER_MATT * gloss[i])
