"""What the portrait network reads of a face, at the sample points of the illumination space.

There the person's own shape and the average head's can be compared and mixed. Vectors are in the
upright frame: the camera's, less the quarter turns of a rolled face.
"""

from libc.math cimport sqrtf
from libc.string cimport memset

from _core.base.image cimport Image, with_gamma
from _core.base.scalar cimport clamp
from _core.base.scratch cimport Scratch, take_floats
from _core.base.status cimport OK, OUT_OF_MEMORY, Status
from _core.lighting.curves cimport larger, luma, quick_log2, smaller, smoothstep
from _core.lighting.samples cimport locate_samples
from _core.lighting.space cimport MAX_SAMPLES, Head, Space, place_head
from _core.networks.network cimport Network
from _core.portraits.assess cimport light_colour
from _core.portraits.cast cimport face_colourfulness
from _core.portraits.crop cimport AREA, CELLS, DENSITY, GROWTH, Axis, Crop, place_crop
from _core.portraits.portrait cimport HALF, Portrait, analyze_portrait

cdef struct FaceSamples:
    # Nothing but floats, so that the recipe can keep them in an array.
    # From 0 to 1: how surely a sample is this person's skin, in the image; and its area there.
    float[MAX_SAMPLES] skin, area
    # The photo's luma and its largest channel, with a gamma of 2.2.
    float[MAX_SAMPLES] level, peak
    # The luma of the `Portrait`'s stops, and each channel's less that.
    float[MAX_SAMPLES] stops
    float[3][MAX_SAMPLES] tints, normals
    float[MAX_SAMPLES] openness
    float[9][MAX_SAMPLES] visibility
    # How many samples lie in the image.
    float framed
    # From the head's frame to the upright one, and the crop's turn.
    float[9] rotation
    float cosine, sine
    # Log₂ of the linear colour of all the light.
    float[3] colour
    # What `regress_key` finds: in the head's frame, and of any length.
    float[3] key


cdef inline Status sample_face(const Space* space, const Network* network, const Image* image,
                               const float* landmarks, float gamma, FaceSamples* samples,
                               Scratch* scratch) noexcept nogil:
    cdef int mark = scratch.used, count = space.sample_count, i, k
    cdef Image view = with_gamma(image, gamma)
    cdef Portrait portrait
    cdef Head head
    cdef float* where = take_floats(scratch, 2 * count)
    if scratch.failed or place_head(space, landmarks, &head, scratch) != OK:
        return OUT_OF_MEMORY
    memset(samples, 0, sizeof(FaceSamples))
    cdef bint shown = place_crop(&view, landmarks, &portrait.crop)
    cdef const Crop* crop = &portrait.crop
    samples.cosine, samples.sine = crop.cosine, crop.sine
    for k in range(3):
        samples.rotation[k] = crop.cosine * head.rotation[k] - crop.sine * head.rotation[3 + k]
        samples.rotation[3 + k] = crop.cosine * head.rotation[3 + k] + crop.sine * head.rotation[k]
        samples.rotation[6 + k] = head.rotation[6 + k]
    if not shown:
        scratch.used = mark
        return OK
    cdef Status status = analyze_portrait(network, &view, landmarks, &portrait, NULL, scratch)
    if status != OK:
        return status

    locate_samples(space, head.points, where, samples.area)
    cdef float colourful = face_colourfulness(&view, &portrait), x, y, inside
    cdef float per_cell = <int>DENSITY / crop.size, per_variance = 1 / (head.variance + <float>1e-6)
    for i in range(count):
        x, y = where[i], where[count + i]
        inside = smaller(smaller(x, image.width - 1 - x), smaller(y, image.height - 1 - y))
        samples.skin[i] = smoothstep(inside * per_cell, 0, 1) * (space.sample_trust[i] > 0)
        samples.framed += samples.skin[i]
        # On a turned head the far side is foreshortened, or folded out of sight.
        samples.area[i] = clamp(samples.area[i] * space.sample_density[i] * per_variance, 0.01, 1.5)
        where[i] = _cell(&crop.across, (x - crop.x) * per_cell)
        where[count + i] = _cell(&crop.down, (y - crop.y) * per_cell)
    for i in range(count):
        _read_fine(&portrait, where[i], where[count + i], colourful, samples, i)
        _read_coarse(&portrait, where[i] / 2, where[count + i] / 2, samples, i)
    light_colour(&view, &portrait, samples.colour)
    scratch.used = mark
    return OK


cdef inline float _cell(const Axis* axis, float offset) noexcept nogil:
    """The place, counted in cell edges, of an offset from the face's centre in its own cells."""
    offset = clamp(offset / <int>GROWTH, -8, 8)
    cdef float asinh = <float>0.69314718 * quick_log2(offset + sqrtf(offset * offset + 1))
    return clamp(axis.middle + <int>GROWTH * asinh, 2, CELLS - 3)


cdef inline void _read_fine(const Portrait* portrait, float x, float y, float colourful,
                            FaceSamples* samples, int i) noexcept nogil:
    """Means over two cells each way, which is how far apart the samples are."""
    cdef Py_ssize_t at = (<int>y - 1) * CELLS + <int>x - 1, c
    cdef float[3] colour, stops, normal
    x, y = x - <int>x, y - <int>y
    for c in range(3):
        colour[c] = _mean(portrait.colours + c * AREA + at, x, y)
        stops[c] = _mean(portrait.stops + c * AREA + at, x, y)
        normal[c] = _mean(portrait.normals + c * AREA + at, x, y)
    samples.level[i] = luma(colour[0], colour[1], colour[2])
    samples.peak[i] = larger(larger(colour[0], colour[1]), colour[2])
    samples.stops[i] = luma(stops[0], stops[1], stops[2])
    for c in range(3):
        samples.tints[c][i] = colourful * (stops[c] - samples.stops[i])
    samples.normals[0][i] = samples.cosine * normal[0] - samples.sine * normal[1]
    samples.normals[1][i] = samples.cosine * normal[1] + samples.sine * normal[0]
    samples.normals[2][i] = normal[2]
    samples.openness[i] = _mean(portrait.openness + at, x, y)
    samples.skin[i] *= (_mean(portrait.skin + at, x, y)
                        * smoothstep(_mean(portrait.matte + at, x, y), 0, 1.5))


cdef inline float _mean(const float* corner, float x, float y) noexcept nogil:
    cdef float[3] columns
    cdef Py_ssize_t k
    for k in range(3):
        columns[k] = (1 - y) * corner[k] + corner[CELLS + k] + y * corner[2 * CELLS + k]
    return ((1 - x) * columns[0] + columns[1] + x * columns[2]) / 4


cdef inline void _read_coarse(const Portrait* portrait, float x, float y, FaceSamples* samples,
                              int i) noexcept nogil:
    x, y = x - <float>0.5, y - <float>0.5
    cdef const float* corner = portrait.visibility + <int>y * HALF + <int>x
    cdef Py_ssize_t k
    x, y = x - <int>x, y - <int>y
    for k in range(9):
        samples.visibility[k][i] = ((1 - y) * ((1 - x) * corner[0] + x * corner[1])
                                    + y * ((1 - x) * corner[HALF] + x * corner[HALF + 1]))
        corner += HALF * HALF
