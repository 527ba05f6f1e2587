"""Relighting one whole person: Hu and Wang's ratio image, with both shadings their own."""

from libc.math cimport log2f
from libc.string cimport memset

from _core.base.image cimport Image, with_gamma
from _core.base.scratch cimport Scratch, take_floats
from _core.base.status cimport OK, OUT_OF_MEMORY, Status
from _core.base.transfer cimport VIEW_GAMMA
from _core.base.vector cimport dot
from _core.lighting.curves cimport larger, luma, quick_exp2, quick_log2, smaller, smoothstep
from _core.lighting.light cimport Lamp, Light, even_light, is_coloured, same_light
from _core.lighting.ratio_image cimport Settings
from _core.lighting.samples cimport eighth_power
from _core.networks.network cimport Network
from _core.portraits.apply cimport apply_portrait, roll_off
from _core.portraits.cast cimport face_colourfulness, remove_cast
from _core.portraits.crop cimport AREA, CELLS, place_crop
from _core.portraits.pixels cimport Target
from _core.portraits.portrait cimport Memo, Portrait, analyze_portrait
from _core.portraits.shading cimport Shading, add_tint, shade_in_colour
from _core.portraits.skin cimport Evening, even_skin, spare_eyes
from _core.portraits.temper cimport (
    calm, harshness, heal_edges, shade_whites, smooth_mask, spare_whites, unevenness,
)

cdef extern from *:
    """
    /* Stops here are of values with a gamma of 2.2: one is 2.2 stops of light. */
    #define CAST_SHARE 0.8f /* of a colour cast that is taken off a person alone */
    #define CONTRAST 1.15f /* cameras record a change of light more steeply than a gamma does */
    #define ALIKE_DOUBT 0.5f /* of the gain from a hard light to one much like it */
    #define BOUNCE 0.01f /* light from the room, as a share of the face's mean */
    #define BODY_BOUNCE 0.2f /* and from the person, which has their colour */
    #define SKIN_SHINE 0.75f
    #define OTHER_SHINE 0.15f /* of hair and clothes */
    #define MOST_GLOSS 0.45f /* the share of a colour's darkest channel that may be gloss */
    #define FREE_STOPS 1.9f /* a larger lift levels off, */
    #define MORE_STOPS 0.9f /* at this much more */
    #define HIGHLIGHT 0.8f /* the level that the face's highlights may always reach, */
    #define LAMP_RISE 1.07f /* or this many times their old one */
    #define CELL_KNEE 0.92f
    #define CELL_CEILING 1.0f
    #define FLATTENING 0.2f /* of the broad shading that the gain to even light leaves on skin */
    #define SKIN_PULL 0.36f /* see `Evening` */
    #define SKIN_MENDING 0.5f
    #define LAMP_RICHNESS 1.08f /* a lamp's gloss takes that much of skin's saturation */
    """
    const float CAST_SHARE, CONTRAST, ALIKE_DOUBT, BOUNCE, BODY_BOUNCE, SKIN_SHINE, OTHER_SHINE
    const float MOST_GLOSS, FREE_STOPS, MORE_STOPS, HIGHLIGHT, LAMP_RISE, CELL_KNEE, CELL_CEILING
    const float FLATTENING, SKIN_PULL, SKIN_MENDING, LAMP_RICHNESS


cdef inline Status relight_person(const Network* network, const Image* image,
                                  const float* landmarks, const Light* light, const Light* source,
                                  Settings settings, Target target, Memo* memo,
                                  Scratch* scratch) noexcept nogil:
    """With a NULL `source`, the old shading is read from the photo."""
    cdef int mark = scratch.used
    cdef Image view = with_gamma(image, settings.gamma)
    cdef Portrait portrait
    if not place_crop(&view, landmarks, &portrait.crop):
        return OK
    cdef Status status = analyze_portrait(network, &view, landmarks, &portrait, memo, scratch)
    if status == OK:
        status = relight_cells(&view, &portrait, light, source, settings.exposure,
                               settings.strength, scratch)
    if status == OK:
        status = apply_portrait(&view, &portrait, 0, target, scratch)
    scratch.used = mark
    return status


cdef inline Status relight_cells(const Image* image, const Portrait* portrait, const Light* light,
                                 const Light* source, float exposure, float strength,
                                 Scratch* scratch) noexcept nogil:
    """Leaves the gains in place of the stops."""
    if source:
        memset(portrait.stops, 0, 3 * AREA * sizeof(float))
        memset(portrait.edge, 0, AREA * sizeof(float))
    else:
        spare_whites(portrait)
    if change_light(portrait, light, source, CAST_SHARE, scratch) != OK:
        return OUT_OF_MEMORY
    # With a source, the old highlights are still in the photo, and have no room to rise.
    stops_to_gains(image, portrait, 0, 1 if source else LAMP_RISE, exposure / VIEW_GAMMA,
                   strength)
    return OK


cdef inline Status change_light(const Portrait* portrait, const Light* light, const Light* source,
                                float cast_share, Scratch* scratch) noexcept nogil:
    """Adds the ratio image from `source`, or from even light, to the portrait's stops.

    Without a source, that share of the photo's cast goes too.
    """
    cdef Lamp lamp
    cdef Light even = even_light(&lamp)
    cdef bint evened = not source
    if evened:
        source = &even
    cdef int mark = scratch.used
    cdef float* planes = take_floats(scratch, 6 * AREA)
    cdef float* old_tint = take_floats(scratch, 3 * AREA) if is_coloured(source) else NULL
    cdef float* new_tint = take_floats(scratch, 3 * AREA) if is_coloured(light) else NULL
    if scratch.failed:
        return OUT_OF_MEMORY
    cdef bint same = same_light(light, source)
    if evened:
        heal_edges(portrait, same * FLATTENING * smoothstep(unevenness(portrait), 0.15, 0.6),
                   planes)
    if same:
        if evened:
            remove_cast(portrait, cast_share)
            even_skin(portrait, level_offset(portrait, 1, 0, LAMP_RISE),
                      Evening(SKIN_PULL, SKIN_MENDING, 1))
        scratch.used = mark
        return OK
    cdef Shading old = Shading(planes, planes + AREA)
    cdef Shading new = Shading(planes + 2 * AREA, planes + 3 * AREA)
    cdef float before = unevenness(portrait)
    smooth_mask(portrait, planes)
    shade_in_colour(portrait, source, old, old_tint, planes + 4 * AREA)
    shade_in_colour(portrait, light, new, new_tint, planes + 4 * AREA)
    cdef float old_level = _level(portrait, old), new_level = _level(portrait, new)
    cdef Py_ssize_t y
    for y in range(CELLS):
        _ratio_image(portrait, y * CELLS, old, old_level, new, old_level / new_level)
    # Where the new light is much like the old, the gain's fine detail is mostly error. Where it is
    # not, that detail is the old shadows' edges.
    cdef float alike = harshness(before) * smoothstep(unevenness(portrait), <float>1.3 * before,
                                                      <float>0.7 * before - <float>1e-6)
    if evened and harshness(before):
        calm(portrait, alike, planes)
        for y in range(3 * AREA):
            portrait.stops[y] *= <float>1 - ALIKE_DOUBT * alike
    shade_whites(portrait)
    if evened:
        remove_cast(portrait, cast_share)
    cdef float offset = level_offset(portrait, 1, 0, LAMP_RISE)
    if evened:
        spare_eyes(portrait, offset)
    even_skin(portrait, offset,
              Evening(SKIN_PULL, SKIN_MENDING, LAMP_RICHNESS) if evened else Evening(0, 0, 1))
    if old_tint:
        add_tint(source, old_tint, -1, portrait.stops)
    if new_tint:
        add_tint(light, new_tint, 1, portrait.stops)
    scratch.used = mark
    return OK


cdef inline float _level(const Portrait* portrait, Shading shading) noexcept nogil:
    """The face's mean shading; a little more, as a lamp behind the head leaves it none."""
    return larger(dot(portrait.face, shading.diffuse, AREA), 0) + <float>0.01


cdef inline void _ratio_image(const Portrait* portrait, Py_ssize_t start, Shading old, float level,
                              Shading new, float scale) noexcept nogil:
    """R = new shading / old shading, for a row of cells. Gloss has the lamp's colour, so it is
    exchanged apart from the rest, which is why a lamp shows on dark skin."""
    cdef float[3][CELLS] light
    cdef float[CELLS] shine, before, after, bounce
    cdef float* stops = portrait.stops + start
    cdef const float* colours = portrait.colours + start
    cdef float matt, glossy, extra
    cdef Py_ssize_t c, x
    for c in range(3):
        for x in range(CELLS):
            light[c][x] = quick_exp2(VIEW_GAMMA * (quick_log2(colours[c * AREA + x] + <float>0.02)
                                                   + stops[c * AREA + x]))
    for x in range(CELLS):
        # A surface that is darker than its gloss should be is less glossy.
        shine[x] = smaller(OTHER_SHINE + (SKIN_SHINE - OTHER_SHINE) * portrait.skin[start + x],
                           MOST_GLOSS * smaller(smaller(light[0][x], light[1][x]), light[2][x])
                           / larger(old.gloss[start + x], 0.012))
        before[x] = larger(old.diffuse[start + x], 0) + BOUNCE * level
        after[x] = larger(new.diffuse[start + x], 0) * scale + BOUNCE * level
        bounce[x] = BODY_BOUNCE * level * (<float>1.1 - portrait.openness[start + x])
    for c in range(3):
        for x in range(CELLS):
            matt = light[c][x] - shine[x] * larger(old.gloss[start + x], 0)
            glossy = shine[x] * larger(new.gloss[start + x], 0) * scale
            extra = bounce[x] * smaller(light[c][x], 1)
            light[c][x] = (matt * (after[x] + extra) / (before[x] + extra) + glossy) / light[c][x]
        for x in range(CELLS):
            stops[c * AREA + x] += quick_log2(light[c][x]) * (CONTRAST / VIEW_GAMMA)


cdef inline void stops_to_gains(const Image* image, const Portrait* portrait, float lift,
                                float rise, float exposure, float strength) noexcept nogil:
    """Turns the stops into gains that keep the face's brightness.

    `lift` adds to that as far as the highlights' `rise` allows, and `exposure` regardless. A photo
    without colour gains none.
    """
    cdef float* stops = portrait.stops
    cdef float colourful = face_colourfulness(image, portrait)
    cdef float grey, fade, value, over
    cdef Py_ssize_t x, y, c, i
    for i in range(AREA):
        grey = luma(stops[i], stops[AREA + i], stops[2 * AREA + i])
        for c in range(3):
            stops[c * AREA + i] = grey + colourful * (stops[c * AREA + i] - grey)
    cdef float offset = level_offset(portrait, 1, lift, rise)
    cdef float[CELLS] shares, excess
    for y in range(portrait.crop.down.first, portrait.crop.down.last + 1):
        i, fade = y * CELLS, strength * portrait.crop.down.fade[y]
        for x in range(CELLS):
            shares[x] = fade * portrait.crop.across.fade[x]
            # Deep shadow holds little but noise.
            value = offset + luma(stops[i + x], stops[AREA + i + x], stops[2 * AREA + i + x])
            over = larger(value - FREE_STOPS, 0)
            excess[x] = offset + exposure - over * over / (over + MORE_STOPS)
        for x in range(CELLS):
            portrait.edge[i + x] *= shares[x]
        for c in range(3):
            for x in range(CELLS):
                stops[c * AREA + i + x] = quick_exp2(shares[x]
                                                     * (stops[c * AREA + i + x] + excess[x]))
        # Bending a cell at a time leaves the pores their contrast, where bending each pixel would
        # make bright skin look like plastic.
        roll_off(portrait.colours + i, AREA, CELLS, CELL_KNEE, CELL_CEILING, stops + i)


cdef inline float level_offset(const Portrait* portrait, float white, float lift,
                               float rise) noexcept nogil:
    """The stops that let the face keep its mean level, plus `lift`; fewer if it would clip."""
    cdef float[4][CELLS] sums
    cdef float[3] old, new
    cdef float weight
    cdef Py_ssize_t x, y, c, i
    cdef int middle = portrait.crop.down.middle
    memset(sums, 0, sizeof(sums))
    for y in range(middle - 30, middle + 30):
        for x in range(CELLS):
            i = y * CELLS + x
            weight = portrait.face[i]
            for c in range(3):
                old[c] = portrait.colours[c * AREA + i] / white
                new[c] = old[c] * quick_exp2(portrait.stops[c * AREA + i])
            sums[0][x] += weight * luma(old[0] ** 2, old[1] ** 2, old[2] ** 2)
            sums[1][x] += weight * luma(new[0] ** 2, new[1] ** 2, new[2] ** 2)
            # The highlights' level is a mean of high powers, which moves smoothly.
            sums[2][x] += weight * eighth_power(larger(larger(old[0], old[1]), old[2]))
            sums[3][x] += weight * eighth_power(smaller(larger(larger(new[0], new[1]), new[2]), 16))
    cdef float[4] totals = [1e-12, 1e-12, 1e-12, 1e-12]
    for c in range(4):
        for x in range(CELLS):
            totals[c] += sums[c][x]
    cdef float offset = log2f(totals[0] / totals[1]) / 2 + lift
    cdef float allowed = larger(eighth_power(rise) * totals[2], eighth_power(HIGHLIGHT))
    return smaller(offset, log2f(allowed / totals[3]) / 8)
