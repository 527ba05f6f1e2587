"""How well a face is lit: by the portrait network's reading, and by ISO/IEC 29794-5's measures."""

from libc.math cimport fabsf, hypotf, log2f, sqrtf
from libc.string cimport memset

from _core.base.image cimport Image, with_gamma
from _core.base.scalar cimport clamp
from _core.base.scratch cimport Scratch
from _core.base.status cimport OK, Status
from _core.base.transfer cimport SRGB, VIEW_GAMMA, to_linear, transfer_of
from _core.base.vector cimport dot
from _core.lighting.curves cimport larger, luma, quick_exp2, smoothstep
from _core.lighting.light cimport luminance_of
from _core.lighting.samples cimport total_of
from _core.networks.network cimport Network
from _core.portraits.cast cimport face_colourfulness
from _core.portraits.crop cimport AREA, CELLS, place_crop
from _core.portraits.portrait cimport Portrait, analyze_colours, analyze_portrait
from _core.portraits.standard cimport chroma_of, measure_pixels
from ldisr.capi cimport ldisr_light_report

cdef enum:
    # `Portrait.face` is next to nothing further than this many rows from the face's centre.
    _REACH = 30
    # And this near to it, a face is mostly skin.
    _CORE = 20


cdef inline Status assess_person(const Network* network, const Image* image, const float* landmarks,
                                 float gamma, ldisr_light_report* report,
                                 Scratch* scratch) noexcept nogil:
    cdef int mark = scratch.used, c
    cdef Image view = with_gamma(image, gamma)
    cdef Portrait portrait
    memset(report, 0, sizeof(ldisr_light_report))
    report.color[0] = report.color[1] = report.color[2] = 1
    if not place_crop(&view, landmarks, &portrait.crop):
        return OK
    cdef Status status = analyze_portrait(network, &view, landmarks, &portrait, NULL, scratch)
    if status == OK:
        status = measure_pixels(&view, &portrait, landmarks, report, scratch)
    if status != OK:
        return status
    cdef float[3] colour, card
    light_colour(&view, &portrait, colour)
    cdef float largest = larger(larger(colour[0], colour[1]), colour[2]), middle_grey = 0.18
    for c in range(3):
        report.color[c] = quick_exp2(colour[c] - largest)
    for c in range(3):
        card[c] = middle_grey * report.color[c] / luminance_of(report.color)
    report.cast = hypotf(chroma_of(card).a, chroma_of(card).b)
    report.uniformity = _uniformity(&portrait)
    report.confidence = _confidence(&portrait) * (1 - report.clipped)
    status = _meter(network, landmarks, &portrait, &report.exposure, scratch)
    # To the light's root mean square: a face in uneven light is exposed for its lit side.
    report.exposure -= log2f(report.uniformity) / 2
    scratch.used = mark
    return status


cdef inline Status _meter(const Network* network, const float* landmarks, Portrait* portrait,
                          float* exposure, Scratch* scratch) noexcept nogil:
    """The network reads no face as 3 stops too dark, so a dark one is raised and read again."""
    exposure[0] = _exposure(portrait)
    cdef float gain = quick_exp2(-exposure[0] / VIEW_GAMMA)
    cdef float share = smoothstep(exposure[0], -1.8, -2.5)
    cdef Py_ssize_t i
    if not share:
        return OK
    for i in range(3 * AREA):
        portrait.colours[i] *= gain
    portrait.white /= gain
    cdef Status status = analyze_colours(network, landmarks, portrait, NULL, scratch)
    if status == OK:
        exposure[0] += share * (_exposure(portrait) - exposure[0])
    return status


cdef inline void _error_of(const Portrait* portrait, float* stops) noexcept nogil:
    """Each channel's stops of light above what is right.

    The network's correction is a ratio of sRGB values, each plus 0.01, under even light.
    """
    cdef float[6] levels
    cdef int c
    for c in range(3):
        levels[c] = larger(portrait.tone[c], 0.004)
        levels[3 + c] = larger((levels[c] + <float>0.01) * quick_exp2(portrait.correction[c])
                               - <float>0.01, 0.004)
    to_linear(transfer_of(-<int>SRGB), levels, 6, levels)
    for c in range(3):
        stops[c] = log2f(levels[c] / levels[3 + c])


cdef inline void light_colour(const Image* image, const Portrait* portrait,
                              float* colour) noexcept nogil:
    """Log₂ of the linear RGB of the light on a face, less what may be the skin's own colour."""
    _error_of(portrait, colour)
    cdef float level = luma(colour[0], colour[1], colour[2]), size = 1e-6, doubt = 0.08
    cdef int c
    for c in range(3):
        size = larger(size, fabsf(colour[c] - level))
    cdef float share = face_colourfulness(image, portrait) * smoothstep(size, doubt, 3 * doubt)
    for c in range(3):
        colour[c] = share * (colour[c] - level)


cdef inline float _exposure(const Portrait* portrait) noexcept nogil:
    """Of the face's mean."""
    cdef float[3] stops
    _error_of(portrait, stops)
    return (log2f(luma(quick_exp2(stops[0]), quick_exp2(stops[1]), quick_exp2(stops[2])))
            + VIEW_GAMMA * log2f(portrait.white))


cdef inline float _uniformity(const Portrait* portrait) noexcept nogil:
    cdef Py_ssize_t start = (portrait.crop.down.middle - _REACH) * CELLS, i
    cdef Py_ssize_t count = 2 * _REACH * CELLS
    cdef const float* stops = portrait.stops + start
    cdef const float* face = portrait.face + start
    # The light over even light, and that as each cell's share of it.
    cdef float[2 * _REACH * CELLS] light, shares
    for i in range(count):
        light[i] = quick_exp2(-VIEW_GAMMA * luma(stops[i], stops[AREA + i], stops[2 * AREA + i]))
    cdef float total = total_of(face, count)
    cdef float scale = total / (dot(face, light, count) + <float>1e-12)
    for i in range(count):
        light[i] *= scale
        shares[i] = face[i] * light[i]
    return 1 / larger(dot(shares, light, count) / total, 1)


cdef inline float _confidence(const Portrait* portrait) noexcept nogil:
    """Falls as little of the face's skin shows, and as it has few pixels, levels or features."""
    cdef Py_ssize_t x, y, i
    cdef int left = portrait.crop.across.middle - _CORE, top = portrait.crop.down.middle - _CORE
    cdef float skin = 0, mean = 0, square = 0, count = 1e-6, level
    for y in range(max(top, portrait.crop.down.first),
                   min(top + 2 * _CORE, portrait.crop.down.last + 1)):
        for x in range(max(left, portrait.crop.across.first),
                       min(left + 2 * _CORE, portrait.crop.across.last + 1)):
            i = y * CELLS + x
            level = luma(portrait.colours[i], portrait.colours[AREA + i],
                         portrait.colours[2 * AREA + i])
            skin += portrait.skin[i] * clamp(portrait.matte[i], 0, 1)
            count, mean, square = count + 1, mean + level, square + level * level
    cdef float deviation = sqrtf(larger(square / count - (mean / count) ** 2, 0))
    return (smoothstep(skin / (4 * _CORE * _CORE), 0, 0.8) * smoothstep(deviation, 0.003, 0.025)
            * smoothstep(portrait.crop.size, 0, 56))
