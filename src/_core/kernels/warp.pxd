"""The piecewise-affine warp between an image and a mesh's reference frame.

Triangles write source coordinates into rows, and whole runs of a row are then sampled at once.
Source and `out` have one pixel type and channel count, any strides, and must not overlap.
`points` holds (x, y) for each of the mesh's points. A triangle with a corner that is not finite
counts as outside the mesh, and where triangles overlap the last one wins.
"""

from libc.math cimport NAN, isfinite
from libc.stdint cimport uint8_t
from libc.string cimport memset

from _core.base.image cimport Image, is_packed, sample_size
from _core.base.scratch cimport Scratch, take, take_floats
from _core.base.status cimport OK, OUT_OF_MEMORY, Status
from _core.kernels.raster cimport (
    Gradient, Outline, covered_span, first_centre, gradient_over, outline_triangle, signed_area,
    stop_centre, value_at,
)
from _core.kernels.sample cimport sample_run

cdef struct Span:
    int start, stop, triangle

cdef struct Mesh:
    const float* points
    const int* triangles
    int point_count, triangle_count, height, width
    # Row y of the reference is spans[row_starts[y]:row_starts[y + 1]], from left to right.
    const Span* spans
    const int* row_starts

cdef struct Affine:
    Gradient x, y


cdef inline Status to_reference(const Mesh* mesh, const Image* image, const float* points,
                                const Image* out, Scratch* scratch) noexcept nogil:
    """Fill `out`, which has the mesh's size, from `image`; zero outside the mesh."""
    cdef int mark = scratch.used
    cdef Affine* maps = <Affine*>take(scratch, mesh.triangle_count * sizeof(Affine))
    cdef float* xs = take_floats(scratch, mesh.width)
    cdef float* ys = take_floats(scratch, mesh.width)
    if scratch.failed:
        return OUT_OF_MEMORY
    cdef int t, x, y, s
    cdef const Span* span
    for t in range(mesh.triangle_count):
        maps[t] = _affine(mesh.triangles + 3 * t, mesh.points, points)
    for y in range(mesh.height):
        _clear(out, 0, mesh.width, y)
        for s in range(mesh.row_starts[y], mesh.row_starts[y + 1]):
            span = mesh.spans + s
            if isfinite(maps[span.triangle].x.at_origin + maps[span.triangle].y.at_origin):
                for x in range(span.start, span.stop):
                    xs[x] = value_at(&maps[span.triangle].x, x, y)
                    ys[x] = value_at(&maps[span.triangle].y, x, y)
                sample_run(image, xs + span.start, ys + span.start, span.stop - span.start, out,
                           span.start, y)
    scratch.used = mark
    return OK


cdef inline Status from_reference(const Mesh* mesh, const Image* texture, const float* points,
                                  const Image* out, Scratch* scratch) noexcept nogil:
    """Draw `texture`, which has the mesh's size, into `out`; other pixels are not touched."""
    cdef int mark = scratch.used
    cdef float* xs = take_floats(scratch, out.width)
    cdef float* ys = take_floats(scratch, out.width)
    if scratch.failed:
        return OUT_OF_MEMORY
    cdef int t, x, y, start, stop
    cdef const int* corners
    cdef Outline outline
    cdef Affine affine
    for t in range(mesh.triangle_count):
        corners = mesh.triangles + 3 * t
        if outline_triangle(points + 2 * corners[0], points + 2 * corners[1],
                            points + 2 * corners[2], out.width, out.height, &outline):
            affine = _affine(corners, points, mesh.points)
            for y in range(outline.first_row, outline.stop_row):
                covered_span(&outline, y, &start, &stop)
                for x in range(start, stop):
                    xs[x], ys[x] = value_at(&affine.x, x, y), value_at(&affine.y, x, y)
                if start < stop:
                    sample_run(texture, xs + start, ys + start, stop - start, out, start, y)
    scratch.used = mark
    return OK


cdef inline void label_triangles(const float* points, const int* triangles, int triangle_count,
                                 int width, int height, int* labels) noexcept nogil:
    """Write each triangle's index into the pixels of (height, width) `labels` that it covers."""
    cdef int t, x, y, start, stop
    cdef Outline outline
    for t in range(triangle_count):
        outline_triangle(points + 2 * triangles[3 * t], points + 2 * triangles[3 * t + 1],
                         points + 2 * triangles[3 * t + 2], width, height, &outline)
        for y in range(outline.first_row, outline.stop_row):
            covered_span(&outline, y, &start, &stop)
            for x in range(start, stop):
                labels[<Py_ssize_t>y * width + x] = t


cdef inline Affine _affine(const int* corners, const float* origin,
                           const float* target) noexcept nogil:
    cdef int a = 2 * corners[0], b = 2 * corners[1], c = 2 * corners[2]
    return Affine(
        gradient_over(origin + a, origin + b, origin + c, target[a], target[b], target[c]),
        gradient_over(origin + a, origin + b, origin + c,
                      target[a + 1], target[b + 1], target[c + 1]))


cdef inline void _clear(const Image* out, int start, int stop, int y) noexcept nogil:
    cdef uint8_t* row = out.data + y * out.row_stride
    cdef Py_ssize_t x, c
    if is_packed(out):
        memset(row + start * out.pixel_stride, 0, (stop - start) * out.pixel_stride)
        return
    for x in range(start, stop):
        for c in range(out.channels):
            memset(row + x * out.pixel_stride + c * out.channel_stride, 0, sample_size(out))
