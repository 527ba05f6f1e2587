"""Wide-gamut photos as the network and the limits on skin's colour know them: in sRGB's primaries.

Values have a gamma of 2.2. Their squares stand in for light, which is near enough and far faster.
"""

from _core.base.transfer cimport Gamut
from _core.kernels.wide cimport (
    LANES, at_least, choose, fvec, less, load, splat, square_root, store, store_first,
)

cdef extern from *:
    """
    /* For each wide `Gamut`, the matrices to sRGB's primaries and back. */
    static const float GAMUT_MATRICES[3][2][9] = {
        {{1.2249, -0.2249, 0, -0.0421, 1.0421, 0, -0.0196, -0.0786, 1.0982},
         {0.8225, 0.1775, 0, 0.0332, 0.9668, 0, 0.0171, 0.0724, 0.9106}},
        {{1.3984, -0.3984, 0, 0, 1, 0, 0, -0.0429, 1.0429},
         {0.7151, 0.2849, 0, 0, 1, 0, 0, 0.0411, 0.9589}},
        {{2.0342, -0.7274, -0.3068, -0.2288, 1.2317, -0.0029, -0.0086, -0.1533, 1.1619},
         {0.5293, 0.3301, 0.1406, 0.0984, 0.8735, 0.0282, 0.0169, 0.1177, 0.8654}},
    };
    #define LEAST_SQUARE 1e-8f
    """
    const float GAMUT_MATRICES[3][2][9]
    const float LEAST_SQUARE


cdef inline void narrow_colours(Gamut gamut, fvec* colour) noexcept nogil:
    """What lies outside sRGB is clipped."""
    cdef fvec[3] light
    cdef int c
    for c in range(3):
        light[c] = colour[c] * colour[c]
    for c in range(3):
        colour[c] = square_root(at_least(_mixed(gamut, 0, c, light), splat(LEAST_SQUARE)))


cdef inline void widen_gains(Gamut gamut, const fvec* own, const fvec* narrow,
                             fvec* gains) noexcept nogil:
    """Gains on the `narrow` colours become those that make the same change to their `own`."""
    cdef fvec[3] changes
    cdef fvec one = splat(1), share
    cdef int c
    for c in range(3):
        changes[c] = narrow[c] * narrow[c] * (gains[c] * gains[c] - one)
    for c in range(3):
        share = _mixed(gamut, 1, c, changes) / at_least(own[c] * own[c], splat(LEAST_SQUARE))
        gains[c] = choose(less(splat(0), own[c]), square_root(at_least(one + share, splat(0))),
                          gains[c])


cdef inline void narrow_colour(Gamut gamut, float* rgb) noexcept nogil:
    cdef fvec[3] colour = [splat(rgb[0]), splat(rgb[1]), splat(rgb[2])]
    cdef int c
    narrow_colours(gamut, colour)
    for c in range(3):
        store_first(rgb + c, colour[c], 1)


cdef inline void narrow_runs(Gamut gamut, const float* own, Py_ssize_t count,
                             float* out) noexcept nogil:
    """Three runs of `count`, which is whole vectors. `out` may be `own`."""
    cdef fvec[3] colour
    cdef Py_ssize_t n, c
    for n in range(count // LANES):
        for c in range(3):
            colour[c] = load(own + c * count + n * LANES)
        narrow_colours(gamut, colour)
        for c in range(3):
            store(out + c * count + n * LANES, colour[c])


cdef inline void widen_runs(Gamut gamut, const float* own, const float* narrow, Py_ssize_t count,
                            float* gains) noexcept nogil:
    cdef fvec[3] wide, colour, gain
    cdef Py_ssize_t n, c, at
    for n in range(count // LANES):
        for c in range(3):
            at = c * count + n * LANES
            wide[c], colour[c], gain[c] = load(own + at), load(narrow + at), load(gains + at)
        widen_gains(gamut, wide, colour, gain)
        for c in range(3):
            store(gains + c * count + n * LANES, gain[c])


cdef inline fvec _mixed(Gamut gamut, int back, int channel, const fvec* light) noexcept nogil:
    cdef const float* row = &GAMUT_MATRICES[<int>gamut - 1][back][3 * channel]
    return splat(row[0]) * light[0] + splat(row[1]) * light[1] + splat(row[2]) * light[2]
