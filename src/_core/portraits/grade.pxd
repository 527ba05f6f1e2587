"""Changes a whole picture's exposure and white balance, as `enhance.pxd` has chosen."""

from libc.stdint cimport uint8_t

from _core.base.image cimport Image
from _core.base.transfer cimport VIEW_GAMMA
from _core.base.vector cimport dot
from _core.kernels.runs cimport pixel_address
from _core.kernels.wide cimport LANES, at_least, at_most, fvec, load, splat, store
from _core.lighting.curves cimport larger, luma
from _core.portraits.apply cimport bend_gains, eased
from _core.portraits.cast cimport CREAM
from _core.portraits.crop cimport AREA
from _core.portraits.pixels cimport (
    RUN, Bytes, Pixels, add_changes, bytes_of, has_direct_bytes, read_pixels, scale_byte_colours,
    to_byte_gains, to_stored_gains, view_bytes,
)
from _core.portraits.portrait cimport Portrait

cdef extern from *:
    """
    #define PICTURE_KNEE 0.7f
    #define TOE 0.01f
    #define BLACK 1e-4f /* no value counts as less, so that a gain can raise a 0 */
    """
    const float PICTURE_KNEE, TOE, BLACK

cdef struct Grade:
    # Stops for each channel, and a share of the luma to add to blue.
    float[3] stops
    float blue

cdef struct _Gains:
    float[3] own
    float mean, lift, white, blue


cdef inline void apply_grade(const Image* image, const Grade* grade, float strength,
                             float white) noexcept nogil:
    if not (strength and (grade.stops[0] or grade.stops[1] or grade.stops[2] or grade.blue)):
        return
    cdef _Gains gains = _gains_of(grade, strength)
    cdef Py_ssize_t x, y = 0, k, rows, count, step = 1 << image.chroma_y_shift
    cdef Py_ssize_t direct = image.width & -LANES if has_direct_bytes(image) else 0
    cdef float floor = BLACK ** larger(VIEW_GAMMA / image.transfer.gamma, 1)
    cdef Pixels[2] pixels
    while y < image.height:
        rows, x = min(step, image.height - y), direct
        _grade_bytes(pixel_address(image, 0, y), bytes_of(image), direct, gains)
        while x < image.width:
            count = min(image.width - x, <Py_ssize_t>RUN)
            for k in range(rows):
                read_pixels(image, x, y + k, count, floor, white, pixels + k)
                _grade_run(pixels[k].view, RUN, count, gains, False, pixels[k].gains)
                to_stored_gains(image, pixels + k)
            add_changes(image, x, y, pixels, rows)
            x += RUN
        y += step


cdef inline void grade_portrait(Portrait* portrait, const Grade* grade) noexcept nogil:
    """Makes it about what the network would have read after `apply_grade`."""
    cdef int c
    _grade_run(portrait.colours, AREA, AREA, _gains_of(grade, 1), True, portrait.colours)
    for c in range(3):
        portrait.correction[c] -= grade.stops[c]
        portrait.tone[c] = dot(portrait.face, portrait.colours + c * AREA, AREA)


cdef inline _Gains _gains_of(const Grade* grade, float strength) noexcept nogil:
    cdef _Gains gains
    cdef int c
    for c in range(3):
        gains.own[c] = 2 ** (strength * grade.stops[c])
    gains.mean = luma(gains.own[0], gains.own[1], gains.own[2])
    gains.lift, gains.white = TOE * larger(gains.mean - 1, 0), larger(gains.mean, 1)
    gains.blue = strength * grade.blue * gains.mean
    return gains


cdef inline void _grade_bytes(uint8_t* row, Bytes kind, Py_ssize_t count,
                              _Gains gains) noexcept nogil:
    cdef fvec[3] samples, colour, found
    for _ in range(count // LANES):
        view_bytes(row, kind, BLACK, samples, colour)
        _grade_vector(colour, &gains, found)
        to_byte_gains(kind, samples, colour, found)
        scale_byte_colours(row, kind, samples, found)
        row += kind.size * LANES


cdef inline void _grade_run(const float* view, Py_ssize_t stride, Py_ssize_t count, _Gains gains,
                            bint multiplied, float* out) noexcept nogil:
    """Three runs, `stride` apart, get their gains, or the colours `multiplied` by those."""
    cdef fvec[3] colour, found
    cdef Py_ssize_t n, c
    for n in range((count + LANES - 1) // LANES):
        for c in range(3):
            colour[c] = load(view + c * stride + n * LANES)
        _grade_vector(colour, &gains, found)
        for c in range(3):
            store(out + c * stride + n * LANES, found[c] * colour[c] if multiplied else found[c])


cdef inline void _grade_vector(const fvec* colour, const _Gains* gains,
                               fvec* found) noexcept nogil:
    cdef fvec plain = splat(gains.mean), cream = splat(CREAM)
    cdef fvec level = splat(0.299) * colour[0] + splat(0.587) * colour[1] + splat(0.114) * colour[2]
    # Cameras deepen the colours of shadows, which must not stay so once they are raised.
    cdef fvec toe = splat(gains.lift) * eased(level * splat(1 / 0.15))
    # White has no colour left to mend, and cooling stops at cream.
    cdef fvec clipped = eased((at_most(at_most(colour[0], colour[1]), colour[2]) - splat(0.7))
                              * splat(1 / 0.3))
    found[0] = at_least(colour[0] * splat(gains.own[0]),
                        plain * at_most(colour[0], colour[1] * splat(1 / CREAM)))
    found[1] = at_most(colour[1] * splat(gains.own[1]),
                       at_least(cream * found[0], colour[1] * plain))
    found[2] = at_most(colour[2] * splat(gains.own[2]) + splat(gains.blue) * level,
                       at_least(cream * found[1], colour[2] * plain))
    cdef int c
    for c in range(3):
        found[c] = splat(gains.white) * clipped + (((splat(1) - clipped) * found[c] + toe)
                                                   / at_least(colour[c], splat(1e-12)))
    bend_gains(colour, PICTURE_KNEE, 1, found)
