"""The vector loops under `ratio.pxd`: packed pixels times gains, SCALE_STEP pixels at a time.

If `streamed`, the target starts on a whole vector, and may be stored past the caches.
"""

from libc.float cimport FLT_MAX
from libc.stdint cimport uint8_t, uint16_t

from _core.base.image cimport pixel_t
from _core.base.vector cimport prefetch
from _core.kernels.wide cimport (
    LANES, all_within, at_least, at_most, choose, equal, fvec, ivec, lane_numbers, less, load,
    load_first, load_samples, repeated, scale_bytes, splat, splat_int, store, store_samples, stream,
    to_floats, truncated,
)

cdef enum:
    SCALE_STEP = 4 * LANES
    # It saturates any integer but 0, and keeps 0 × infinity at 0.
    SATURATING_GAIN = 65536


cdef inline void scale_samples(const pixel_t* source, const float* gains, Py_ssize_t count,
                               float origin, float top, pixel_t* target,
                               bint streamed) noexcept nogil:
    """One gain a sample. Integers are scaled about `origin`, and words stop at `top`."""
    cdef fvec[4] g
    cdef fvec level = splat(origin)
    cdef Py_ssize_t i = 0, k
    while i < count:
        moderate = _load_gains(gains + i, source, g)
        if pixel_t is uint16_t or pixel_t is uint8_t and origin:
            for k in range(4):
                g[k] = (load_samples(source + i + k * LANES) - level) * g[k] + level
                if pixel_t is uint16_t:
                    g[k] = at_most(g[k], splat(top))
            store_samples(target + i, g[0], g[1], g[2], g[3])
        else:
            _scale_step(source + i, target + i, g, moderate, streamed)
        i += 4 * LANES


cdef inline void scale_rgb(const pixel_t* source, const float* gains, Py_ssize_t count,
                           pixel_t* target, bint streamed) noexcept nogil:
    cdef fvec[4] g
    cdef fvec[4] spread
    cdef Py_ssize_t i = 0, j, k
    cdef const pixel_t* written = source if streamed else <const pixel_t*>target
    while i < count:
        for k in range((3 * LANES + 15) // 16):
            prefetch(source + 3 * i, 3072 + 64 * k)
            prefetch(written + 3 * i, 3072 + 64 * k)
        moderate = _load_gains(gains + i, source, g)
        for j in range(3):
            for k in range(4):
                spread[k] = repeated(g[(4 * j + k) // 3], 3, (4 * j + k) % 3)
            _scale_step(source + 3 * i + 4 * LANES * j, target + 3 * i + 4 * LANES * j, spread,
                        moderate, streamed)
        i += 4 * LANES


cdef inline void scale_rgba(const pixel_t* source, const float* gains, Py_ssize_t count,
                            pixel_t* target, bint streamed) noexcept nogil:
    cdef ivec colour = less(to_floats(truncated(lane_numbers()) & splat_int(3)), splat(3))
    cdef fvec[4] g
    cdef fvec[4] spread
    cdef Py_ssize_t i = 0, j, k
    while i < count:
        moderate = _load_gains(gains + i, source, g)
        for j in range(4):
            for k in range(4):
                spread[k] = choose(colour, repeated(g[j], 4, k), splat(1))
            _scale_step(source + 4 * i, target + 4 * i, spread, moderate, streamed)
            i += LANES


cdef inline void _scale_step(const pixel_t* source, pixel_t* target, const fvec* g,
                             bint moderate, bint streamed) noexcept nogil:
    cdef fvec[4] made
    cdef size_t k
    if pixel_t is uint8_t and moderate:
        scale_bytes(<uint8_t*>made, <const uint8_t*>source, g[0], g[1], g[2], g[3])
    else:
        store_samples(<pixel_t*>made, load_samples(source) * g[0],
                      load_samples(source + LANES) * g[1], load_samples(source + 2 * LANES) * g[2],
                      load_samples(source + 3 * LANES) * g[3])
    for k in range(sizeof(pixel_t)):
        if streamed:
            stream(<uint8_t*>target + k * sizeof(fvec), made[k])
        else:
            store(<uint8_t*>target + k * sizeof(fvec), made[k])


cdef inline bint _load_gains(const float* gains, const pixel_t* kind, fvec* g) noexcept nogil:
    """Four vectors of usable gains. True if they are moderate enough for `scale_bytes`."""
    cdef fvec ceiling = splat(FLT_MAX if pixel_t is float else SATURATING_GAIN)
    cdef int k
    for k in range(4):
        g[k] = load(gains + k * LANES)
        if k * LANES % 16 == 0:
            prefetch(gains + k * LANES, 4096)
    if all_within(g[0], g[1], g[2], g[3], splat(128)):
        return True
    for k in range(4):
        g[k] = _usable(g[k], ceiling)
    return False


cdef inline void usable_gains(const float* gains, Py_ssize_t count, float* usable) noexcept nogil:
    """For integer pixels. `usable` has room for whole vectors."""
    cdef Py_ssize_t i = 0
    while i < count:
        store(usable + i, _usable(load(gains + i) if i + LANES <= count
                                  else load_first(gains + i, count - i), splat(SATURATING_GAIN)))
        i += LANES


cdef inline fvec _usable(fvec gains, fvec ceiling) noexcept nogil:
    return at_most(at_least(choose(equal(gains, gains), gains, splat(1)), splat(0)), ceiling)
