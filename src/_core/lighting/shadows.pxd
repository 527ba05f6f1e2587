"""Depth maps of a 3D mesh, and the cast shadows that follow from them."""

from libc.math cimport INFINITY, ceilf, fabsf, floorf, sqrtf

from _core.base.scalar cimport clamp
from _core.base.scratch cimport Scratch, take_floats
from _core.base.status cimport OK, OUT_OF_MEMORY, Status

cdef enum:
    SHADOW_MAP_SIDE = 384

cdef struct Surface:
    const float* vertices
    const int* triangles
    int vertex_count, triangle_count


cdef inline void draw_depth(const Surface* surface, int width, int height, float* depth,
                            int* nearest) noexcept nogil:
    """The largest z over each pixel (x, y) and, unless NULL, its triangle or -1."""
    cdef const float* a
    cdef const float* b
    cdef const float* c
    cdef float area, u, v, z
    cdef int i, x, y, left, right, top, bottom
    for i in range(width * height):
        depth[i] = -INFINITY
        if nearest:
            nearest[i] = -1
    for i in range(surface.triangle_count):
        a = surface.vertices + 3 * surface.triangles[3 * i]
        b = surface.vertices + 3 * surface.triangles[3 * i + 1]
        c = surface.vertices + 3 * surface.triangles[3 * i + 2]
        area = (b[0] - a[0]) * (c[1] - a[1]) - (c[0] - a[0]) * (b[1] - a[1])
        if not fabsf(area) > 1e-9:
            continue
        area = 1 / area
        left = <int>ceilf(clamp(min(a[0], b[0], c[0]), 0, width))
        right = <int>floorf(clamp(max(a[0], b[0], c[0]), -1, width - 1))
        top = <int>ceilf(clamp(min(a[1], b[1], c[1]), 0, height))
        bottom = <int>floorf(clamp(max(a[1], b[1], c[1]), -1, height - 1))
        for y in range(top, bottom + 1):
            for x in range(left, right + 1):
                u = ((x - a[0]) * (c[1] - a[1]) - (c[0] - a[0]) * (y - a[1])) * area
                v = ((b[0] - a[0]) * (y - a[1]) - (x - a[0]) * (b[1] - a[1])) * area
                z = a[2] + u * (b[2] - a[2]) + v * (c[2] - a[2])
                # Neighbours overlap by a hair, so that rounding opens no crack between them.
                if min(u, v, 1 - u - v) >= <float>-1e-4 and z > depth[y * width + x]:
                    depth[y * width + x] = z
                    if nearest:
                        nearest[y * width + x] = i


cdef inline Status light_reaching(const Surface* surface, const float* direction,
                                  const float* points, int count, float* share,
                                  Scratch* scratch) noexcept nogil:
    """How much of a distant light gets past the surface to each point of the unit ball."""
    cdef int side = SHADOW_MAP_SIDE, mark = scratch.used, i, x, y
    cdef float* seen = take_floats(scratch, 3 * <size_t>surface.vertex_count)
    cdef float* depth = take_floats(scratch, side * side)
    if scratch.failed:
        return OUT_OF_MEMORY
    cdef float[9] view
    cdef float[3] p
    _look_along(direction, view)
    for i in range(surface.vertex_count):
        _project(view, surface.vertices + 3 * i, seen + 3 * i)
    cdef Surface turned = surface[0]
    turned.vertices = seen
    draw_depth(&turned, side, side, depth, NULL)

    cdef const float* tap
    cdef float u, v
    for i in range(count):
        _project(view, points + 3 * i, p)
        u, v = clamp(p[0], 0, side - 2), clamp(p[1], 0, side - 2)
        x, y = <int>u, <int>v
        u, v, tap = u - x, v - y, depth + y * side + x
        share[i] = ((1 - v) * ((1 - u) * (p[2] >= tap[0]) + u * (p[2] >= tap[1]))
                    + v * ((1 - u) * (p[2] >= tap[side]) + u * (p[2] >= tap[side + 1])))
    scratch.used = mark
    return OK


cdef inline void _look_along(const float* direction, float* view) noexcept nogil:
    """Three orthonormal rows, of which the last is `direction`."""
    cdef float x = direction[0], y = direction[1], z = direction[2], level = sqrtf(x * x + z * z)
    cdef float sine = x / level if level > 1e-6 else 0, cosine = z / level if level > 1e-6 else 1
    view[0], view[1], view[2] = cosine, 0, -sine
    view[3], view[4], view[5] = -y * sine, level, -y * cosine
    view[6], view[7], view[8] = x, y, z


cdef inline void _project(const float* view, const float* point, float* out) noexcept nogil:
    cdef int k
    for k in range(3):
        out[k] = (view[3 * k] * point[0] + view[3 * k + 1] * point[1] + view[3 * k + 2] * point[2]
                  + 1) * (SHADOW_MAP_SIDE // 2)
