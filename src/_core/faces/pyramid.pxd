"""A grey plane at every octave, and turned and scaled crops of it."""

from libc.math cimport sqrtf
from libc.stdint cimport int32_t, uint8_t

from _core.base.image cimport Image
from _core.base.plane cimport Box, Plane, halve, new_plane, plane_x, plane_y
from _core.base.scalar cimport clamp
from _core.base.scratch cimport Scratch
from _core.base.status cimport OK, OUT_OF_MEMORY, Status
from _core.kernels.reduce cimport reduce_region
from _core.kernels.shuffle cimport LANES, fvec, gather_float_pairs, load, store

cdef enum:
    MAX_OCTAVES = 14
    _RUN = 128

cdef struct Pyramid:
    Plane[MAX_OCTAVES] octaves
    int count

cdef struct Similarity:
    # Takes (u, v) to (x + a·u − b·v, y + b·u + a·v).
    float a, b, x, y


cdef inline float scale_of(Similarity s) noexcept nogil:
    return sqrtf(s.a * s.a + s.b * s.b)


cdef inline Similarity zoomed(Similarity s, float step, float u, float v) noexcept nogil:
    """The grid that starts at (u, v) of `s` and advances by `step` of its units."""
    return Similarity(s.a * step, s.b * step, s.x + s.a * u - s.b * v, s.y + s.b * u + s.a * v)


cdef inline Status build_pyramid(const Image* image, Box region, float finest, float coarsest,
                                 Pyramid* pyramid, Scratch* scratch) noexcept nogil:
    """For crops of `region` with `finest` to `coarsest` pixels a sample. It stays in `scratch`."""
    cdef Plane* plane = pyramid.octaves
    if reduce_region(image, region, finest * <float>1.25, 1, plane, scratch) != OK:
        return OUT_OF_MEMORY
    pyramid.count = 1
    while (_too_fine(plane, coarsest) and pyramid.count < MAX_OCTAVES
           and min(plane.width, plane.height) > 1):
        if new_plane(plane + 1, plane.width // 2, plane.height // 2, 1, scratch) != OK:
            return OUT_OF_MEMORY
        plane[1].left, plane[1].top, plane[1].factor = plane.left, plane.top, 2 * plane.factor
        halve(plane.data, plane.width, plane[1].width, plane[1].height, plane[1].data)
        plane += 1
        pyramid.count += 1
    return OK


cdef inline bint _too_fine(const Plane* plane, float step) noexcept nogil:
    return step > <float>1.6 * plane.factor


cdef inline void sample_crop(const Pyramid* pyramid, Similarity grid, int width, int height,
                             float* out) noexcept nogil:
    """Bilinear samples at `grid`(column, row), repeating the plane's edge beyond it.

    `out` has room for a vector more, unless `width` is whole vectors.
    """
    cdef const Plane* plane = pyramid.octaves
    while plane < pyramid.octaves + pyramid.count - 1 and _too_fine(plane, scale_of(grid)):
        plane += 1
    cdef Similarity local = Similarity(grid.a / plane.factor, grid.b / plane.factor,
                                       plane_x(plane, grid.x), plane_y(plane, grid.y))
    # From the right, so that what spills past a row's end is overwritten.
    cdef int row, count, column = (width - 1) // _RUN * _RUN
    while column >= 0:
        count = min(<int>_RUN, width - column)
        if local.b == 0 and 0 < local.a < 2:
            _sample_upright(plane, zoomed(local, 1, column, 0), count, height, out + column, width)
        else:
            for row in range(height):
                _sample_run(plane, zoomed(local, 1, column, row), count,
                            out + <Py_ssize_t>row * width + column)
        column -= _RUN


cdef inline void _sample_run(const Plane* plane, Similarity line, int count,
                             float* out) noexcept nogil:
    cdef int32_t[_RUN] offsets
    cdef float[_RUN] across, down
    cdef fvec top
    cdef Py_ssize_t n, i
    _place_samples(plane, line, count, offsets, across, down)
    for n in range((count + LANES - 1) // LANES):
        i = n * LANES
        top = _between_pairs(plane.data, offsets + i, across + i)
        store(out + i, top + load(down + i) * (
            _between_pairs(plane.data + plane.width, offsets + i, across + i) - top))


cdef inline void _sample_upright(const Plane* plane, Similarity grid, int count, int height,
                                 float* out, Py_ssize_t stride) noexcept nogil:
    """All rows share their columns, so two rows of the plane are blended before they are read."""
    cdef int32_t[_RUN] offsets
    cdef float[_RUN] across, down
    cdef float[2 * _RUN + 2 * LANES] blend
    cdef Py_ssize_t n, i, row, vectors = (count + LANES - 1) // LANES
    _place_samples(plane, Similarity(grid.a, 0, grid.x, 0), count, offsets, across, down)
    cdef int first = offsets[0] // 4, length = offsets[vectors * LANES - 1] // 4 + 2 - first
    for i in range(vectors * LANES):
        offsets[i] -= 4 * first
    cdef const float* upper
    cdef float y, share
    for row in range(height):
        y = clamp(grid.y + grid.a * row, 0, plane.height - 1)
        upper, share = plane.data + <Py_ssize_t>y * plane.width + first, y - <int>y
        for i in range(length):
            blend[i] = upper[i] + share * (upper[plane.width + i] - upper[i])
        for n in range(vectors):
            i = n * LANES
            store(out + row * stride + i, _between_pairs(blend, offsets + i, across + i))


cdef inline void _place_samples(const Plane* plane, Similarity line, int count, int32_t* offsets,
                                float* across, float* down) noexcept nogil:
    """For whole vectors: the bytes to each sample's first tap, and how far it lies beyond."""
    cdef float x, y, right = plane.width - 1, last = plane.height - 1
    cdef int i, width = plane.width
    for i in range((count + LANES - 1) & -LANES):
        x = clamp(line.x + line.a * i, 0, right)
        y = clamp(line.y + line.b * i, 0, last)
        offsets[i] = 4 * (<int>y * width + <int>x)
        across[i] = x - <int>x
        down[i] = y - <int>y


cdef inline fvec _between_pairs(const float* values, const int32_t* offsets,
                                const float* shares) noexcept nogil:
    cdef fvec[2] pair
    gather_float_pairs(<const uint8_t*>values, offsets, pair, pair + 1)
    return pair[0] + load(shares) * (pair[1] - pair[0])
