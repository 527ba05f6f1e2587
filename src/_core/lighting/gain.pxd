"""The gain of each cell of a grid: the ratio image warped to the photo, smoothed and matted."""

from libc.string cimport memset

from _core.base.blur cimport smooth_run
from _core.base.image cimport Image, float_image
from _core.base.scratch cimport Scratch, take_floats
from _core.base.status cimport OK, OUT_OF_MEMORY, Status
from _core.kernels.warp cimport from_reference
from _core.lighting.curves cimport larger, quick_exp2, quick_log2, shoulder, smaller, smoothstep
from _core.lighting.grid cimport Grid
from _core.lighting.matte cimport matte_head
from _core.lighting.ratio_image cimport Settings
from _core.lighting.space cimport Head, Space


cdef inline Status cell_gains(const Space* space, const Image* image, const Head* head,
                              const Grid* grid, const float* reference_stops,
                              const float* reference_expected, const float* reference_tints,
                              const float* skin, Settings settings, float* gains,
                              Scratch* scratch) noexcept nogil:
    """The reference images are those of `log_ratio`; with tints, the gains are three planes.

    Off the head, a gain is exactly 1.
    """
    cdef int mark = scratch.used
    cdef Py_ssize_t size = grid.width * grid.height, i
    cdef float* stops = take_floats(scratch, 4 * size)
    if scratch.failed:
        return OUT_OF_MEMORY
    cdef float* matte = stops + size
    cdef float* to_background = matte + size
    cdef float* expected = to_background + size
    if _warp(space, head, grid, reference_stops, reference_expected, stops, scratch) != OK:
        return OUT_OF_MEMORY
    _open_at_border(image, grid, matte, to_background)
    if matte_head(grid, head.size, skin, settings.gamma, matte, to_background, scratch) != OK:
        return OUT_OF_MEMORY
    cdef float* peaks = to_background
    _brightest(grid.red, grid.green, grid.blue, size, peaks)
    _spare_the_lit(peaks, expected, size, settings, stops)
    if reference_tints:
        if _tinted(space, head, grid, reference_tints, stops, matte, peaks, gains, scratch) != OK:
            return OUT_OF_MEMORY
    else:
        _smooth(stops, grid.width, grid.height, gains)
        _matted(stops, matte, grid.width, grid.height, gains)
        for i in range(size):
            gains[i] = _bent(gains[i], peaks[i])
    scratch.used = mark
    return OK


cdef inline float _bent(float gain, float peak) noexcept nogil:
    """Bending bright skin away from white a cell at a time leaves the pores their contrast, where
    bending each pixel would make it look like plastic."""
    cdef float knee = 0.68, ceiling = 0.94
    return shoulder(gain, peak, knee, ceiling)


cdef inline Status _tinted(const Space* space, const Head* head, const Grid* grid,
                           const float* tints, float* stops, const float* matte,
                           const float* peaks, float* gains, Scratch* scratch) noexcept nogil:
    """Three planes of gains, which bend together so that the light keeps its hue."""
    cdef Py_ssize_t texels = space.mesh.height * space.mesh.width, i, c
    cdef Py_ssize_t size = grid.width * grid.height
    cdef float* texture = take_floats(scratch, 4 * texels)
    cdef float* planes = take_floats(scratch, 4 * size)
    if scratch.failed:
        return OUT_OF_MEMORY
    for i in range(texels):
        texture[4 * i], texture[4 * i + 1] = tints[i], tints[texels + i]
        texture[4 * i + 2], texture[4 * i + 3] = tints[2 * texels + i], 0
    if _to_grid(space, head, grid, texture, planes, scratch) != OK:
        return OUT_OF_MEMORY
    for c in range(3):
        for i in range(size):
            planes[c * size + i] += stops[i]
        _smooth(planes + c * size, grid.width, grid.height, gains + c * size)
        _matted(planes + c * size, matte, grid.width, grid.height, gains + c * size)
    cdef float gain, tiny = 1e-4
    for i in range(size):
        gain = (larger(larger(gains[i] * grid.red[i], gains[size + i] * grid.green[i]),
                       gains[2 * size + i] * grid.blue[i]) + tiny) / (peaks[i] + tiny)
        stops[i] = _bent(gain, peaks[i]) / gain if gain > 1 else 1
    for c in range(3):
        for i in range(size):
            gains[c * size + i] *= stops[i]
    return OK


cdef inline void _brightest(const float* red, const float* green, const float* blue,
                            Py_ssize_t size, float* peaks) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        peaks[i] = larger(larger(red[i], green[i]), blue[i])


cdef inline void _spare_the_lit(const float* peaks, const float* expected, Py_ssize_t size,
                                Settings settings, float* stops) noexcept nogil:
    """Where the photo is brighter than the source light explains, there is no shadow to lift."""
    # Of the excess beyond a margin in stops of light, this share comes off the gain.
    cdef float spared = 0.8, margin_stops = 0.5
    cdef float share = spared * settings.strength, margin = margin_stops / settings.gamma, excess
    cdef float exposure = settings.strength * larger(settings.exposure, 0) / settings.gamma
    cdef Py_ssize_t i
    for i in range(size):
        excess = quick_log2(peaks[i] + <float>1e-4) - expected[i]
        stops[i] -= larger(smaller(share * (excess - margin), stops[i] - exposure), 0)


cdef inline void _matted(const float* stops, const float* matte, Py_ssize_t width,
                         Py_ssize_t height, float* gains) noexcept nogil:
    """A gain spills half a cell when it is enlarged, so the matte first shrinks by that."""
    cdef Py_ssize_t size = width * height, i
    cdef float least
    for i in range(width):
        gains[i] = quick_exp2(stops[i] * matte[i])
        gains[size - 1 - i] = quick_exp2(stops[size - 1 - i] * matte[size - 1 - i])
    for i in range(width, size - width):
        least = smaller(smaller(smaller(matte[i - width], matte[i + width]), matte[i]),
                        smaller(matte[i - 1], matte[i + 1]))
        gains[i] = quick_exp2(stops[i] * (matte[i] + least) * <float>0.5)


cdef inline Status _warp(const Space* space, const Head* head, const Grid* grid,
                         const float* stops, const float* expected, float* planes,
                         Scratch* scratch) noexcept nogil:
    """Four planes on the grid: the stops, the matte's two starting costs, and `expected`."""
    cdef int mark = scratch.used
    cdef Py_ssize_t texels = space.mesh.height * space.mesh.width, i
    cdef Py_ssize_t size = grid.width * grid.height
    cdef float* texture = take_floats(scratch, 4 * texels)
    if scratch.failed:
        return OUT_OF_MEMORY
    # The cost of being head is stored from its far value, so that all is 0 outside the mesh.
    cdef float far = 4
    cdef const float* guides = space.guides
    for i in range(texels):
        texture[4 * i], texture[4 * i + 1] = stops[i], smaller(guides[i] - far, 0)
        texture[4 * i + 2], texture[4 * i + 3] = guides[texels + i], expected[i]
    if _to_grid(space, head, grid, texture, planes, scratch) != OK:
        return OUT_OF_MEMORY
    for i in range(size):
        planes[size + i] = larger(planes[size + i] + far, 0)
    scratch.used = mark
    return OK


cdef inline Status _to_grid(const Space* space, const Head* head, const Grid* grid, float* texture,
                            float* planes, Scratch* scratch) noexcept nogil:
    """A reference image of four channels as four planes, which are 0 outside the mesh."""
    cdef int mark = scratch.used
    cdef Py_ssize_t size = grid.width * grid.height, i
    cdef float* warped = take_floats(scratch, 4 * size)
    cdef float* points = take_floats(scratch, 2 * space.mesh.point_count)
    if scratch.failed:
        return OUT_OF_MEMORY
    for i in range(space.mesh.point_count):
        points[2 * i] = (head.points[2 * i] - grid.x) / grid.cell
        points[2 * i + 1] = (head.points[2 * i + 1] - grid.y) / grid.cell
    memset(warped, 0, 4 * size * sizeof(float))
    cdef Image source = float_image(texture, space.mesh.width, space.mesh.height, 4)
    cdef Image target = float_image(warped, grid.width, grid.height, 4)
    if from_reference(&space.mesh, &source, points, &target, scratch) != OK:
        return OUT_OF_MEMORY
    for i in range(size):
        planes[i], planes[size + i] = warped[4 * i], warped[4 * i + 1]
        planes[2 * size + i], planes[3 * size + i] = warped[4 * i + 2], warped[4 * i + 3]
    scratch.used = mark
    return OK


cdef inline void _open_at_border(const Image* image, const Grid* grid, const float* to_head,
                                 float* to_background) noexcept nogil:
    """A tight crop cuts off the sure background, so let paths start at the image's border."""
    cdef Py_ssize_t x, y
    cdef float nearness
    for y in range(grid.height):
        nearness = _nearness(grid.y + y * grid.cell, image.height, grid.cell)
        if nearness:
            _open(to_head + y * grid.width, to_background + y * grid.width, grid.width, 1, nearness)
    for x in range(grid.width):
        nearness = _nearness(grid.x + x * grid.cell, image.width, grid.cell)
        if nearness:
            _open(to_head + x, to_background + x, grid.height, grid.width, nearness)


cdef inline float _nearness(float position, Py_ssize_t size, float cell) noexcept nogil:
    return smoothstep(smaller(position, size - 1 - position) / cell, 1, 0)


cdef inline void _open(const float* to_head, float* to_background, Py_ssize_t count,
                       Py_ssize_t stride, float nearness) noexcept nogil:
    # The costs of being head between which the border opens.
    cdef float closed = 0.6, opened = 1.2
    cdef Py_ssize_t i
    for i in range(count):
        to_background[i * stride] *= (
            <float>1 - nearness * smoothstep(to_head[i * stride], closed, opened))


cdef inline void _smooth(float* values, Py_ssize_t width, Py_ssize_t height,
                         float* work) noexcept nogil:
    """A small blur that rounds the creases between triangles."""
    cdef float side = 0.2
    cdef Py_ssize_t y
    smooth_run(values + 1, 1, 1, side, width * height - 2, work + 1)
    for y in range(height):
        work[y * width] = values[y * width]
        work[y * width + width - 1] = values[y * width + width - 1]
    for y in range(height):
        smooth_run(work + y * width, width if y else 0, width if y + 1 < height else 0, side, width,
                   values + y * width)
