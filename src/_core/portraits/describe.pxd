"""A person's matte, normals and present shading, at the photo's resolution."""

from libc.math cimport sqrtf
from libc.stdint cimport uint8_t
from libc.string cimport memset

from _core.base.image cimport Image, with_gamma
from _core.base.scratch cimport Scratch, take, take_floats
from _core.base.status cimport OK, OUT_OF_MEMORY, Status
from _core.base.transfer cimport VIEW_GAMMA
from _core.base.vector cimport dot
from _core.kernels.wide cimport LANES, fvec, load, store
from _core.lighting.curves cimport larger, luma, quick_exp2
from _core.lighting.light cimport Lamp, Light, even_light
from _core.networks.network cimport Network
from _core.portraits.apply cimport matte_of, start_matte
from _core.portraits.cast cimport add_cast, colour_cast, face_colourfulness
from _core.portraits.crop cimport AREA, CELLS, place_crop
from _core.portraits.enlarge cimport (
    Enlargement, Row, Span, Strip, enlarged, reach_of_row, row_of, start_strip,
)
from _core.portraits.pixels cimport RUN, Pixels, read_pixels
from _core.portraits.portrait cimport Portrait, analyze_portrait
from _core.portraits.shading cimport Shading, shade_portrait

cdef enum:
    # The enlarged planes, after the matte's.
    FADE = 4
    NORMALS = 5
    SHADING = 8
    PLANES = 11

cdef struct Description:
    # Contiguous (H, W), (H, W, 3) and (H, W, 3).
    float* matte
    float* normals
    float* shading


cdef inline Status describe_person(const Network* network, const Image* image,
                                   const float* landmarks, float gamma, Description out,
                                   Scratch* scratch) noexcept nogil:
    """Writes the pixels around this person that no earlier person's matte holds more of."""
    cdef int mark = scratch.used, k, y
    cdef Image view = with_gamma(image, gamma)
    cdef Portrait portrait
    if not place_crop(&view, landmarks, &portrait.crop):
        return OK
    cdef Status status = analyze_portrait(network, &view, landmarks, &portrait, NULL, scratch)
    if status != OK:
        return status
    cdef Enlargement enlargement
    cdef float* work = take_floats(scratch, 4 * AREA)
    cdef Strip* strip = <Strip*>take(scratch, sizeof(Strip))
    if scratch.failed or start_matte(&enlargement, &view, &portrait, scratch) != OK:
        return OUT_OF_MEMORY
    _present_shading(&view, &portrait, work)
    enlargement.needs = <uint8_t*>memset(work + AREA, 0, AREA)
    for k in range(AREA):
        work[k] = portrait.crop.down.fade[k // CELLS] * portrait.crop.across.fade[k % CELLS]
    enlargement.planes[FADE] = work
    for k in range(CELLS):
        enlargement.counts[k] = PLANES
    for k in range(3):
        enlargement.planes[NORMALS + k] = portrait.normals + k * AREA
        enlargement.planes[SHADING + k] = portrait.stops + k * AREA
    cdef Span reach
    cdef int left = enlargement.across.start
    while left < enlargement.across.stop:
        start_strip(strip, &enlargement, left)
        for y in range(enlargement.down.start, enlargement.down.stop):
            reach = reach_of_row(strip, &enlargement, y)
            if reach.start < reach.stop:
                _describe_run(&view, row_of(strip, &enlargement, y), reach, left + reach.start, y,
                              portrait.white, out)
        left += RUN
    scratch.used = mark
    return OK


cdef inline void _present_shading(const Image* image, const Portrait* portrait,
                                  float* work) noexcept nogil:
    """Replaces the stops by the linear shading, whose mean luminance on the face is 1."""
    cdef Lamp lamp
    cdef Light even = even_light(&lamp)
    cdef float* stops = portrait.stops
    cdef float[3] cast, means
    cdef float colourful = face_colourfulness(image, portrait), grey
    cdef Py_ssize_t c, i
    shade_portrait(portrait, &even, Shading(work, work + AREA), work + 2 * AREA)
    colour_cast(portrait.correction, 1, cast)
    add_cast(portrait, cast)
    for i in range(AREA):
        grey = luma(stops[i], stops[AREA + i], stops[2 * AREA + i])
        for c in range(3):
            stops[c * AREA + i] = larger(work[i], 0.02) * quick_exp2(
                -VIEW_GAMMA * (grey + colourful * (stops[c * AREA + i] - grey)))
    for c in range(3):
        means[c] = dot(portrait.face, stops + c * AREA, AREA)
    cdef float scale = 1 / luma(means[0], means[1], means[2])
    for i in range(3 * AREA):
        stops[i] *= scale


cdef inline void _describe_run(const Image* image, Row row, Span reach, Py_ssize_t x, Py_ssize_t y,
                               float white, Description out) noexcept nogil:
    cdef Pixels pixels
    cdef float[PLANES][RUN] values
    cdef fvec[3] colour
    cdef Py_ssize_t count = reach.stop - reach.start, i = 0, c, at
    cdef float length
    read_pixels(image, x, y, count, 0, white, &pixels)
    while i < count:
        for c in range(3):
            colour[c] = load(pixels.view + c * RUN + i)
        at = reach.start + i
        store(&values[FADE][i], matte_of(&row, at, colour) * enlarged(&row, FADE, at))
        for c in range(NORMALS, PLANES):
            store(&values[c][i], enlarged(&row, c, at))
        i += LANES
    for i in range(count):
        at = y * image.width + x + i
        if values[FADE][i] < out.matte[at]:
            continue
        out.matte[at] = min(values[FADE][i], 1)
        length = sqrtf(values[NORMALS][i] ** 2 + values[NORMALS + 1][i] ** 2
                       + values[NORMALS + 2][i] ** 2 + <float>1e-12)
        for c in range(3):
            out.normals[3 * at + c] = values[NORMALS + c][i] / length
            out.shading[3 * at + c] = 1 + out.matte[at] * (values[SHADING + c][i] - 1)
