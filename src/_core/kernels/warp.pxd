"""The piecewise-affine warp between an image and a mesh's reference frame.

Triangles write source coordinates into rows, and whole runs of a row are then sampled at once.
Source and `out` have one pixel type and channel count, any strides, and must not overlap.
`points` holds (x, y) for each of the mesh's points. A triangle with a corner that is not finite
counts as outside the mesh, and where triangles overlap the last one wins.
"""

from libc.float cimport FLT_MAX
from libc.math cimport isfinite
from libc.stdint cimport uint8_t, uint16_t
from libc.string cimport memset

from _core.base.image cimport UINT8, UINT16, Image, is_packed
from _core.base.scalar cimport clamp
from _core.base.scratch cimport Scratch, take, take_floats
from _core.base.status cimport OK, OUT_OF_MEMORY, Status
from _core.kernels.raster cimport (
    Gradient, Outline, covered_span, first_centre, gradient_over, outline_triangle, stop_centre,
    value_at,
)
from _core.kernels.sample cimport SAMPLE_PADDING, Sampler, sample_padded_run, sampler_of
from _core.kernels.shuffle cimport (
    LANES, choose, equal, fvec, ivec, lane_bits, lane_numbers, less, load, lowest_bit, splat, store,
)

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
    float x_step, y_step
    bint finite

cdef struct Facet:
    Outline outline
    Affine affine

cdef struct Band:
    # Source coordinates for rows top <= y < bottom, columns from `left`; x is NaN where none.
    float* xs
    float* ys
    int left, top, bottom, stride


cdef inline Status to_reference(const Mesh* mesh, const Image* image, const float* points,
                                const Image* out, Scratch* scratch) noexcept nogil:
    """Fill `out`, which has the mesh's size, from `image`; zero outside the mesh."""
    cdef int mark = scratch.used, stride = mesh.width + 2 * SAMPLE_PADDING
    cdef Affine* maps = <Affine*>take(scratch, mesh.triangle_count * sizeof(Affine))
    cdef float* xs = take_floats(scratch, 2 * stride)
    if scratch.failed:
        return OUT_OF_MEMORY
    cdef float* ys = xs + stride
    cdef Sampler sampler = sampler_of(image)
    cdef int t, y, start, stop
    cdef const Span* span
    cdef const Span* end
    for t in range(mesh.triangle_count):
        maps[t] = _affine(mesh.triangles + 3 * t, mesh.points, points)
    for y in range(mesh.height):
        span, end = mesh.spans + mesh.row_starts[y], mesh.spans + mesh.row_starts[y + 1]
        stop = 0
        while span < end:
            if not maps[span.triangle].finite:
                span += 1
                continue
            _clear(out, stop, span.start, y)
            start = stop = span.start
            while span < end and span.start == stop and maps[span.triangle].finite:
                _write_span(maps + span.triangle, stop, y, span.stop - stop, xs + stop, ys + stop,
                            False)
                stop = span.stop
                span += 1
            _pad(xs + stop, ys + stop)
            sample_padded_run(&sampler, xs + start, ys + start, stop - start, out, start, y)
        _clear(out, stop, mesh.width, y)
    scratch.used = mark
    return OK


cdef inline Status from_reference(const Mesh* mesh, const Image* texture, const float* points,
                                  const Image* out, Scratch* scratch) noexcept nogil:
    """Draw `texture`, which has the mesh's size, into `out`; other pixels are not touched."""
    cdef int mark = scratch.used
    cdef Facet* facets = <Facet*>take(scratch, mesh.triangle_count * sizeof(Facet))
    if scratch.failed:
        return OUT_OF_MEMORY
    cdef int left = out.width, right = 0, top = out.height, bottom = 0, count = 0, t, k, y
    cdef const int* corners
    for t in range(mesh.triangle_count):
        corners = mesh.triangles + 3 * t
        if outline_triangle(points + 2 * corners[0], points + 2 * corners[1],
                            points + 2 * corners[2], out.width, out.height, &facets[count].outline):
            facets[count].affine = _affine(corners, points, mesh.points)
            top = min(top, facets[count].outline.first_row)
            bottom = max(bottom, facets[count].outline.stop_row)
            for k in range(3):
                left = min(left, first_centre(points[2 * corners[k]] - 1, out.width))
                right = max(right, stop_centre(points[2 * corners[k]] + 1, out.width))
            count += 1

    # A band stays in the nearest cache, unless that would mean more facets to skip than pixels.
    cdef int stride = max(right - left, 0) + 2 * SAMPLE_PADDING
    cdef int rows = <int>min(max(4096, 16 * <Py_ssize_t>count) // stride + 4, out.height)
    cdef Py_ssize_t size = <Py_ssize_t>rows * stride
    cdef Band band = Band(take_floats(scratch, 2 * size), NULL, left, top, top, stride)
    if scratch.failed:
        return OUT_OF_MEMORY
    band.ys = band.xs + size
    cdef Sampler sampler = sampler_of(texture)
    while band.top < bottom:
        band.bottom = min(band.top + rows, bottom)
        # All bits set is a NaN.
        memset(band.xs, 0xff, size * sizeof(float))
        for t in range(count):
            _write_facet(facets + t, &band, right)
        for y in range(band.top, band.bottom):
            _sample_covered(&sampler, &band, y, right - left, out)
        band.top = band.bottom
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
    cdef Affine affine
    affine.x = gradient_over(origin + a, origin + b, origin + c, target[a], target[b], target[c])
    affine.y = gradient_over(origin + a, origin + b, origin + c,
                             target[a + 1], target[b + 1], target[c + 1])
    affine.x_step = clamp(affine.x.per_x, -FLT_MAX, FLT_MAX)
    affine.y_step = clamp(affine.y.per_x, -FLT_MAX, FLT_MAX)
    affine.finite = isfinite(affine.x.at_origin + affine.y.at_origin)
    return affine


cdef inline void _write_span(const Affine* affine, int x, int y, int count, float* xs, float* ys,
                             bint exact) noexcept nogil:
    """The coordinates of `count` pixels from (x, y). Unless `exact`, a vector's worth may follow.

    The first is found in float64, because a sliver's gradients are huge and cancel.
    """
    cdef fvec x_start = splat(value_at(&affine.x, x, y)), x_step = splat(affine.x_step)
    cdef fvec y_start = splat(value_at(&affine.y, x, y)), y_step = splat(affine.y_step)
    cdef fvec steps = lane_numbers(), last_xs, last_ys
    cdef ivec inside
    cdef Py_ssize_t i = 0
    while i < count - LANES:
        store(xs + i, x_start + x_step * steps)
        store(ys + i, y_start + y_step * steps)
        steps = steps + splat(LANES)
        i += LANES
    last_xs, last_ys = x_start + x_step * steps, y_start + y_step * steps
    if exact:
        inside = less(steps, splat(count))
        last_xs = choose(inside, last_xs, load(xs + i))
        last_ys = choose(inside, last_ys, load(ys + i))
    store(xs + i, last_xs)
    store(ys + i, last_ys)


cdef inline void _pad(float* xs, float* ys) noexcept nogil:
    """Spare lanes sample the first pixel, which is cached, rather than wherever they point."""
    store(xs, splat(0))
    store(ys, splat(0))


cdef inline void _write_facet(const Facet* facet, const Band* band, int right) noexcept nogil:
    cdef int y, start, stop
    cdef Py_ssize_t at
    for y in range(max(facet.outline.first_row, band.top),
                   min(facet.outline.stop_row, band.bottom)):
        covered_span(&facet.outline, y, &start, &stop)
        # With enormous corners, rounding can put a span beyond them.
        start, stop = min(max(start, band.left), right), min(stop, right)
        at = <Py_ssize_t>(y - band.top) * band.stride + start - band.left
        _write_span(&facet.affine, start, y, stop - start, band.xs + at, band.ys + at, True)


cdef inline void _sample_covered(const Sampler* sampler, const Band* band, int y, int width,
                                 const Image* out) noexcept nogil:
    cdef const float* xs = band.xs + <Py_ssize_t>(y - band.top) * band.stride
    cdef const float* ys = band.ys + <Py_ssize_t>(y - band.top) * band.stride
    cdef int start = _run_end(xs, 0, width, False), stop
    while start < width:
        stop = _run_end(xs, start, width, True)
        sample_padded_run(sampler, xs + start, ys + start, stop - start, out, band.left + start, y)
        start = _run_end(xs, stop, width, False)


cdef inline int _run_end(const float* xs, int x, int width, bint covered) noexcept nogil:
    """The end of the run of covered, or of uncovered, pixels that starts at x."""
    cdef int changes, unchanged = (1 << LANES) - 1 if covered else 0
    cdef fvec values
    while x < width:
        values = load(xs + x)
        changes = lane_bits(equal(values, values)) ^ unchanged
        if changes:
            return x + lowest_bit(changes)
        x += LANES
    return width


cdef inline void _clear(const Image* out, int start, int stop, int y) noexcept nogil:
    cdef uint8_t* row = out.data + y * out.row_stride
    cdef uint8_t* sample
    cdef Py_ssize_t x, c
    if is_packed(out):
        memset(row + start * out.pixel_stride, 0, (stop - start) * out.pixel_stride)
        return
    for x in range(start, stop):
        for c in range(out.channels):
            sample = row + x * out.pixel_stride + c * out.channel_stride
            if out.type == UINT8:
                sample[0] = 0
            elif out.type == UINT16:
                (<uint16_t*>sample)[0] = 0
            else:
                (<float*>sample)[0] = 0
