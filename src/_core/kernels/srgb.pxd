"""Between sRGB and the same light under a gamma of 2.2, which most tagged photos need.

Each part of the curve is a minimax polynomial. From 0.002 to 1 both ways are within 0.0002, and
above 1 they go on straight.
"""

from _core.kernels.wide cimport (
    LANES, at_least, at_most, choose, equal, fvec, ivec, lane_bits, less, load, splat, square_root,
    store_first,
)


cdef inline fvec srgb_to_view(fvec stored) noexcept nogil:
    stored = at_least(stored, splat(0))
    cdef fvec s = at_most(stored, splat(1))
    cdef fvec view = splat(1.034) * at_most(stored - s, splat(1e6)) + splat(0.039349) + s * (
        splat(0.810826) + s * (splat(0.337815) + s * (
            splat(-0.381391) + s * (splat(0.277932) + s * splat(-0.084576)))))
    cdef ivec dark = less(s, splat(0.04045))
    if not lane_bits(dark):
        return view
    s = square_root(s)
    return choose(dark, s * (splat(0.439008) + s * (splat(-0.670025) + s * splat(1.431676))), view)


cdef inline fvec _view_to_srgb(fvec view) noexcept nogil:
    cdef fvec v = at_most(view, splat(1))
    return choose(
        less(v, splat(0.0727174)),
        v * v * (splat(4.790798) + v * (splat(62.205287) + v * splat(-317.860885))),
        splat(0.967) * (view - v) - splat(0.048627) + v * (splat(1.264593) + v * (
            splat(-0.580862) + v * (splat(0.770618) + v * (
                splat(-0.586489) + v * splat(0.180861))))))


cdef inline fvec srgb_gain(fvec stored, fvec view, fvec gain) noexcept nogil:
    """The gain on `stored` that does what `gain` does to its `view`. 1 stays exactly 1."""
    # The two ways are not quite inverses, so only the change is carried back.
    cdef fvec change = _view_to_srgb(view * gain) - _view_to_srgb(view)
    return choose(less(splat(0), stored) & ~equal(gain, splat(1)),
                  at_least(splat(1) + change / at_least(stored, splat(1e-6)), splat(0)), splat(1))


cdef inline void srgb_to_views(const float* stored, Py_ssize_t count, float* views) noexcept nogil:
    """Both have room for whole vectors."""
    cdef Py_ssize_t n, i
    for n in range((count + LANES - 1) // LANES):
        i = n * LANES
        store_first(views + i, srgb_to_view(load(stored + i)), min(count - i, <Py_ssize_t>LANES))


cdef inline void srgb_gains(const float* stored, const float* views, const float* gains,
                            Py_ssize_t count, float* out) noexcept nogil:
    """`out` may be an input. All have room for whole vectors."""
    cdef Py_ssize_t n, i
    for n in range((count + LANES - 1) // LANES):
        i = n * LANES
        store_first(out + i, srgb_gain(load(stored + i), load(views + i), load(gains + i)),
                    min(count - i, <Py_ssize_t>LANES))
