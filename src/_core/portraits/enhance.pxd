"""Mending a badly lit photo: exposure and white balance for all of it, then fill light."""

from libc.math cimport log2f
from libc.string cimport memset

from _core.base.image cimport Image, with_gamma
from _core.base.plane cimport Box
from _core.base.scalar cimport clamp
from _core.base.scratch cimport Scratch, take_floats
from _core.base.status cimport OK, OUT_OF_MEMORY, Status
from _core.base.transfer cimport VIEW_GAMMA
from _core.kernels.colours cimport colour_count
from _core.lighting.curves cimport larger, luma, smaller, smoothstep
from _core.lighting.grid cimport Grid, grid_over, read_cells
from _core.lighting.light cimport Light
from _core.networks.network cimport Network
from _core.portraits.apply cimport apply_portrait
from _core.portraits.cast cimport (
    beyond_doubt, colour_cast, face_colourfulness, keep_warmth, missing_blue, remove_cast,
)
from _core.portraits.crop cimport AREA, POINTS, place_crop
from _core.portraits.fill cimport overexposure, paleness, to_fill
from _core.portraits.gamut cimport narrow_colour
from _core.portraits.grade cimport Grade, apply_grade
from _core.portraits.pixels cimport Target
from _core.portraits.portrait cimport Portrait, analyze_portrait, to_photo_gamma
from _core.portraits.relight cimport LAMP_RISE, change_light, level_offset, stops_to_gains
from _core.portraits.skin cimport Evening, even_skin
from _core.portraits.temper cimport spare_whites, unevenness

cdef extern from *:
    """
    /* Stops here are of values with a gamma of 2.2: one is 2.2 stops of light. */
    #define EXPOSURE_DOUBT 0.05f /* a smaller error may be the skin's own tone */
    #define DIMMING_SHARE 0.4f /* of an overexposure that is taken back */
    #define BRIGHTEST_MEAN 0.56f /* a picture's mean is not raised past this */
    #define PICTURE_SHARE 0.88f /* of a cast is removed, as a trace of it is the place's mood */
    #define LIT_SIDE 0.87f /* the picture's gain leaves this much of the highlights' room */
    #define AGREED_ANYWAY 0.35f /* of a cast on the skin, whatever the surroundings say */
    #define FILL_PULL 0.3f /* of the way to one colour, for skin in bad light */
    #define FILL_MENDING 0.7f /* and from there to skin's usual range */
    #define HARD_DOUBT 0.5f /* of an underexposure, where most of the darkness is shadow */
    #define FILL_RISE 1.03f /* of highlights that are bright already */
    #define PERSON_LIFT 0.85f /* of an underexposure that the picture's gain has left on a person */
    #define PERSON_SHARE 0.35f /* and of a cast */
    """
    const float EXPOSURE_DOUBT, DIMMING_SHARE, BRIGHTEST_MEAN, PICTURE_SHARE, LIT_SIDE
    const float AGREED_ANYWAY, PERSON_LIFT, PERSON_SHARE
    const float FILL_PULL, FILL_MENDING, HARD_DOUBT, FILL_RISE

cdef enum:
    # The largest faces that have a say in the whole picture's gain, and its cells a side.
    VOTERS = 6
    PICTURE_CELLS = 48

cdef struct Verdict:
    # What faces say of the whole picture: means, weighted by their areas, which add up to `area`.
    float[3] correction, tone
    float exposure, colourful, white, area


cdef inline Status enhance_photo(const Network* network, const Image* image, const float* faces,
                                 int count, const Light* light, float strength, float gamma,
                                 Scratch* scratch) noexcept nogil:
    """In place. The faces come largest first, and `light` may be NULL."""
    cdef int mark = scratch.used, face, c
    cdef Image view = with_gamma(image, gamma)
    cdef Portrait portrait
    cdef Status status
    cdef Verdict verdict
    cdef Grade grade
    memset(&verdict, 0, sizeof(verdict))
    for face in range(min(count, <int>VOTERS)):
        if place_crop(&view, faces + 2 * POINTS * face, &portrait.crop):
            status = analyze_portrait(network, &view, faces + 2 * POINTS * face, &portrait, NULL,
                                      scratch)
            if status != OK:
                return status
            add_verdict(&verdict, verdict_of(&view, &portrait, portrait.stops))
            scratch.used = mark
    if choose_grade(&view, &verdict, &grade, scratch) != OK:
        return OUT_OF_MEMORY
    apply_grade(&view, &grade, strength, larger(verdict.white, 1))
    cdef float raised = strength * grade.stops[1]

    # The people are read again, as the grade may have left each with an error of their own.
    for face in range(count):
        if not place_crop(&view, faces + 2 * POINTS * face, &portrait.crop):
            continue
        status = analyze_portrait(network, &view, faces + 2 * POINTS * face, &portrait, NULL,
                                  scratch)
        if status != OK:
            return status
        for c in range(3):
            portrait.correction[c] -= (1 - strength) * grade.stops[c]
        if (mend_cells(&view, &portrait, light, raised, 0, strength, scratch) != OK
                or apply_portrait(&view, &portrait, raised, Target(True, NULL), scratch) != OK):
            return OUT_OF_MEMORY
        scratch.used = mark
    return OK


cdef inline Status mend_cells(const Image* image, const Portrait* portrait, const Light* light,
                              float raised, float exposure, float strength,
                              Scratch* scratch) noexcept nogil:
    """For a person whom the grade has `raised` by some stops. Leaves gains in the stops' place."""
    cdef int mark = scratch.used
    cdef float lift = PERSON_LIFT * larger(_exposure(portrait.correction), 0)
    cdef float* work
    cdef float cast_share = PERSON_SHARE * _unclipped(portrait), uneven, fault
    if light:
        spare_whites(portrait)
        if change_light(portrait, light, NULL, cast_share, scratch) != OK:
            return OUT_OF_MEMORY
    else:
        work = take_floats(scratch, 4 * AREA)
        if scratch.failed:
            return OUT_OF_MEMORY
        uneven = unevenness(portrait)
        lift = larger(lift * _exposure_share(uneven), to_fill(portrait, uneven, work))
        remove_cast(portrait, cast_share)
        # A very dark photo's colours are mostly noise, so its fault counts double.
        fault = larger(larger(smoothstep(uneven, 0.05, 0.4), overexposure(portrait)),
                       smoothstep(raised + lift, 0.05, 0.5) + smoothstep(raised + lift, 0.7, 1.4))
        even_skin(portrait, level_offset(portrait, 1, lift, FILL_RISE),
                  Evening(FILL_PULL * fault, FILL_MENDING * clamp(fault, 0.3, 1), 1))
    stops_to_gains(image, portrait, lift, LAMP_RISE if light else FILL_RISE, exposure / VIEW_GAMMA,
                   strength)
    scratch.used = mark
    return OK


cdef inline float _exposure(const float* correction) noexcept nogil:
    """Where a strong cast partly stays, red must still end no higher than it should."""
    cdef float[3] cast
    colour_cast(correction, PICTURE_SHARE, cast)
    cdef float level = luma(correction[0], correction[1], correction[2])
    cdef float stops = beyond_doubt(smaller(level, larger(correction[0] - cast[0], 0)),
                                    EXPOSURE_DOUBT)
    return stops if stops > 0 else DIMMING_SHARE * stops


cdef inline float _exposure_share(float uneven) noexcept nogil:
    return 1 - HARD_DOUBT * smoothstep(uneven, 0.9, 1.5)


cdef inline float _unclipped(const Portrait* portrait) noexcept nogil:
    """Falls to 0 for a face whose red has clipped, which any change of colour turns chalky."""
    return smoothstep(portrait.tone[0], 0.95, 0.82)


cdef inline Verdict verdict_of(const Image* image, const Portrait* portrait,
                               float* work) noexcept nogil:
    """The picture is raised no further than the face's lit side bears. `work` is three planes."""
    cdef Verdict own
    cdef Portrait unlit = portrait[0]
    own.exposure = _exposure(portrait.correction)
    if own.exposure > 0:
        own.exposure *= _exposure_share(unevenness(portrait))
        unlit.stops = <float*>memset(work, 0, 3 * AREA * sizeof(float))
        own.exposure = larger(level_offset(&unlit, LIT_SIDE, own.exposure, 1), 0)
    own.correction, own.tone = unlit.correction, unlit.tone
    own.colourful = face_colourfulness(image, portrait) * _unclipped(portrait)
    own.white, own.area = portrait.white, portrait.crop.size ** 2
    return own


cdef inline void add_verdict(Verdict* verdict, Verdict own) noexcept nogil:
    verdict.area += own.area
    cdef float share = own.area / verdict.area
    verdict.white += share * (own.white - verdict.white)
    verdict.exposure += share * (own.exposure - verdict.exposure)
    verdict.colourful += share * (own.colourful - verdict.colourful)
    cdef int c
    for c in range(3):
        verdict.correction[c] += share * (own.correction[c] - verdict.correction[c])
        verdict.tone[c] += share * (own.tone[c] - verdict.tone[c])


cdef inline Status choose_grade(const Image* image, const Verdict* verdict, Grade* grade,
                                Scratch* scratch) noexcept nogil:
    """As much of the faces' correction as the rest of the picture bears out."""
    cdef int mark = scratch.used, c
    cdef Grid grid = grid_over(image, Box(0, 0, image.width, image.height), 0, 0,
                               max(image.width, image.height) / <float>PICTURE_CELLS)
    grid.rows = smaller(grid.cell, 4)
    if read_cells(image, &grid, scratch) != OK:
        return OUT_OF_MEMORY
    cdef Py_ssize_t size = grid.width * grid.height, i
    to_photo_gamma(image, grid.red, size * colour_count(image))
    cdef float[3] colour, light = [1e-9, 1e-9, 1e-9], cast
    cdef float mean = 0, level, weight
    for i in range(size):
        colour[0], colour[1], colour[2] = grid.red[i], grid.green[i], grid.blue[i]
        level = luma(colour[0], colour[1], colour[2])
        mean += level / size
        # Bright things show the light's colour best, unless they have clipped.
        weight = level * level * smoothstep(smaller(smaller(colour[0], colour[1]), colour[2]),
                                            0.97, 0.85)
        for c in range(3):
            light[c] += weight * (colour[c] + <float>0.01)
    scratch.used = mark
    if image.transfer.gamut:
        narrow_colour(image.transfer.gamut, light)

    cdef float along = 0, square = 1e-9
    cdef float grey = (log2f(light[0]) + log2f(light[1]) + log2f(light[2])) / 3
    colour_cast(&verdict.correction[0], PICTURE_SHARE * verdict.colourful, cast)
    for c in range(3):
        along += cast[c] * (grey - log2f(light[c]))
        square += cast[c] * cast[c]
    # Against a bright background only the people are raised.
    cdef float exposure = smaller(verdict.exposure,
                                  larger(log2f(BRIGHTEST_MEAN / (mean + <float>1e-3)), 0))
    for c in range(3):
        cast[c] *= clamp(along / square, AGREED_ANYWAY, 1)
    cdef const float* tone = &verdict.tone[0]
    keep_warmth(tone, cast)
    if exposure < 0:
        exposure *= paleness(tone)
    # A nearly empty blue holds mostly noise, so it is made from the luma instead.
    cast[2] -= larger(cast[2], 0) * smoothstep(tone[2] / (tone[1] + <float>0.01), 0.65, 0.3)
    # Taking red from an orange face must not leave it darker.
    exposure += larger(log2f((luma(tone[0], tone[1], tone[2]) + <float>0.01) / (luma(
        tone[0] * 2 ** cast[0], tone[1] * 2 ** cast[1], tone[2] * 2 ** cast[2]) + <float>0.01)), 0)
    for c in range(3):
        grade.stops[c] = exposure + cast[c]
    cdef float lacking = larger(smoothstep(cast[2], 0.05, 0.25),
                                smoothstep(tone[2] / (tone[1] + <float>0.01), 0.55, 0.35))
    grade.blue = (verdict.colourful * lacking * missing_blue(tone, cast)
                  / (luma(tone[0], tone[1], tone[2]) + <float>0.01))
    return OK
