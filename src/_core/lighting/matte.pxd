"""Which cells of a grid show the head.

Each cell has two geodesic distances, to the inside of the face and to the background around the
head, along paths that pay for every change of colour. Their ratio jumps at
the head's real edge, and runs out gently where there is no edge to hide a step in.
"""

from libc.math cimport fabsf

from _core.base.scalar cimport clamp
from _core.base.scratch cimport Scratch, take_floats
from _core.base.status cimport OK, OUT_OF_MEMORY, Status
from _core.lighting.curves cimport larger, luma, quick_log2, smaller, smoothstep
from _core.lighting.grid cimport Grid


cdef inline Status matte_head(const Grid* grid, float face_size, const float* skin, float gamma,
                              float* to_head, float* to_background,
                              Scratch* scratch) noexcept nogil:
    """Both arrays come with the cost of starting at a cell. `to_head` leaves as the matte."""
    cdef int mark = scratch.used
    cdef Py_ssize_t width = grid.width, size = width * grid.height, i
    cdef float* features = take_floats(scratch, 3 * size)
    cdef float* across = take_floats(scratch, 2 * size)
    if scratch.failed:
        return OUT_OF_MEMORY
    cdef float* down = across + size
    # What a path pays to cross a face's width of one colour.
    cdef float crossing = 0.5
    cdef float step = crossing * smaller(grid.cell / face_size, 1)
    _describe(grid, gamma, features, features + size, features + 2 * size)
    _differences(features, size, 1, step, across)
    _differences(features, size, width, step, down)

    cdef float[3] usual
    cdef Grid one_cell = Grid(0, 0, 1, 1, 1, 1, <float*>skin, <float*>skin + 1, <float*>skin + 2)
    _describe(&one_cell, gamma, usual, usual + 1, usual + 2)
    cdef float* unlike = features
    _compare(unlike, features + size, features + 2 * size, size, usual[0], usual[1], usual[2])
    # Where the head was expected but the colour is wrong, a path should not start cheaply.
    cdef float unlike_penalty = 5
    for i in range(size):
        to_head[i] *= <float>1 + unlike_penalty * unlike[i]

    _sweep_down_and_up(down, width, grid.height, to_head)
    _sweep_down_and_up(down, width, grid.height, to_background)
    _sweep_sideways(across, width, grid.height, to_head, to_background)
    _sweep_down_and_up(down, width, grid.height, to_head)
    _sweep_down_and_up(down, width, grid.height, to_background)

    # Ears and neck lie beyond an edge of the face, so the skin's colour shortens the way.
    cdef float skin_way = 0.4, surely_background = 0.25, surely_head = 0.85
    for i in range(size):
        to_head[i] = to_background[i] / (
            to_background[i] + to_head[i] * (skin_way + (<float>1 - skin_way) * unlike[i])
            + <float>1e-6)
    for i in range(size):
        to_head[i] = smoothstep(to_head[i], surely_background, surely_head)
    scratch.used = mark
    return OK


cdef inline void _compare(float* lightness, const float* warmth, const float* tint, Py_ssize_t size,
                          float skin_lightness, float skin_warmth, float skin_tint) noexcept nogil:
    """Overwrite `lightness` with how unlike the skin each cell is, from 0 to 1."""
    cdef float steepness = 2.2, allowance = 0.55
    cdef Py_ssize_t i
    for i in range(size):
        lightness[i] = clamp(steepness * (fabsf(lightness[i] - skin_lightness)
                                          + fabsf(warmth[i] - skin_warmth)
                                          + fabsf(tint[i] - skin_tint)) - allowance, 0, 1)


cdef inline void _describe(const Grid* grid, float gamma, float* lightness, float* warmth,
                           float* tint) noexcept nogil:
    """Shading changes only the lightness, so that counts for less than the hue."""
    cdef const float* red = grid.red
    cdef const float* green = grid.green
    cdef const float* blue = grid.blue
    cdef float linear_black = 0.02, per_stop = 0.2, hue_weight = 2
    cdef float black = linear_black * gamma * gamma, contrast = per_stop * gamma, scale
    cdef Py_ssize_t i
    for i in range(grid.width * grid.height):
        lightness[i] = contrast * quick_log2(luma(red[i], green[i], blue[i]) + black)
    for i in range(grid.width * grid.height):
        scale = hue_weight * gamma / (red[i] + green[i] + blue[i] + <float>3 * black)
        warmth[i], tint[i] = (red[i] - green[i]) * scale, (green[i] - blue[i]) * scale


cdef inline void _differences(const float* features, Py_ssize_t size, Py_ssize_t apart, float step,
                              float* costs) noexcept nogil:
    """costs[i] is the price of going between cells i and i + apart. Noise is free."""
    cdef const float* a = features
    cdef const float* b = a + size
    cdef const float* c = b + size
    cdef float noise = 0.03
    cdef Py_ssize_t i
    for i in range(size - apart):
        costs[i] = step + larger(fabsf(a[i + apart] - a[i]) + fabsf(b[i + apart] - b[i])
                                 + fabsf(c[i + apart] - c[i]) - noise, 0)


cdef inline void _sweep_down_and_up(const float* costs, Py_ssize_t width, Py_ssize_t height,
                                    float* distance) noexcept nogil:
    cdef Py_ssize_t y
    for y in range(height - 1):
        _relax(distance + y * width, costs + y * width, width, distance + (y + 1) * width)
    for y in range(height - 2, -1, -1):
        _relax(distance + (y + 1) * width, costs + y * width, width, distance + y * width)


cdef inline void _relax(const float* before, const float* costs, Py_ssize_t count,
                        float* distance) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(count):
        distance[x] = smaller(distance[x], before[x] + costs[x])


cdef inline void _sweep_sideways(const float* costs, Py_ssize_t width, Py_ssize_t height,
                                 float* first, float* second) noexcept nogil:
    """Both ways along each row at once, so that four chains of additions overlap."""
    cdef Py_ssize_t x, back
    cdef float a, b, c, d
    for _ in range(height):
        a, b, c, d = first[0], second[0], first[width - 1], second[width - 1]
        for x in range(1, width):
            back = width - 1 - x
            a = first[x] = smaller(first[x], a + costs[x - 1])
            b = second[x] = smaller(second[x], b + costs[x - 1])
            c = first[back] = smaller(first[back], c + costs[back])
            d = second[back] = smaller(second[back], d + costs[back])
        costs, first, second = costs + width, first + width, second + width
