"""The piecewise-affine warp between an image and a mesh's reference frame.

Triangles write source coordinates into rows, and whole runs of a row are then sampled at once.
Source and `out` have one pixel type and channel count, any strides, and must not overlap.
`points` holds (x, y) for each of the mesh's points. A triangle with a corner that is not finite
counts as outside the mesh, and where triangles overlap the last one wins.
"""

from libc.float cimport FLT_MAX
from libc.math cimport INFINITY, isfinite
from libc.stdint cimport uint8_t, uint16_t
from libc.string cimport memset

from _core.base.image cimport UINT8, UINT16, Image, cropped, is_packed
from _core.base.scalar cimport clamp
from _core.base.scratch cimport Scratch, take, take_floats
from _core.base.status cimport OK, OUT_OF_MEMORY, Status
from _core.base.vector cimport lowest_bit
from _core.kernels.raster cimport (
    Outline, covered_span, first_centre, outline_triangle, signed_area, stop_centre,
)
from _core.kernels.sample cimport (
    SAMPLE_PADDING, Sampler, can_pair_rows, pair_rows, sample_padded_run, sampler_of,
)
from _core.kernels.shuffle cimport duo, duo_of_floats, duo_to_floats, load_duo, splat_duo, store_duo
from _core.kernels.wide cimport (
    LANES, equal, fvec, lane_bits, lane_numbers, load, splat, store, store_first,
)

cdef enum:
    FACET_ROWS = 8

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
    # Pixel (x, y) takes the source's point at_origin + per_x · x + per_y · y.
    double[2] at_origin, per_x, per_y
    float[2] step
    bint finite

cdef struct Window:
    int left, top, right, bottom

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
    cdef int mark = scratch.used, stride = _padded(mesh.width)
    cdef Window box = _window(points, mesh.point_count, image)
    cdef Image window = cropped(image, box.left, box.top, box.right - box.left,
                                box.bottom - box.top)
    cdef Py_ssize_t area = window.width * window.height
    cdef bint paired = can_pair_rows(&window) and area <= 4 * <Py_ssize_t>mesh.width * mesh.height
    cdef Affine* maps = <Affine*>take(scratch, mesh.triangle_count * sizeof(Affine))
    cdef float* xs = take_floats(scratch, 2 * stride)
    cdef uint8_t* pairs = <uint8_t*>take(scratch, 2 * area if paired else 0)
    if scratch.failed:
        return OUT_OF_MEMORY
    cdef float* ys = xs + stride
    cdef Sampler sampler = sampler_of(image)
    if paired:
        sampler = sampler_of(&window)
        pair_rows(&sampler, pairs)
    cdef int t, y, start, stop
    cdef float[2] first
    cdef const Affine* affine
    cdef const Span* span
    cdef const Span* end
    cdef bint finite = True
    for t in range(mesh.triangle_count):
        maps[t] = _affine(mesh.triangles + 3 * t, mesh.points, points)
        finite &= maps[t].finite
        if paired:
            maps[t].at_origin[0] -= box.left
            maps[t].at_origin[1] -= box.top
    for y in range(mesh.height):
        span, end = mesh.spans + mesh.row_starts[y], mesh.spans + mesh.row_starts[y + 1]
        stop = 0
        while span < end:
            _clear(out, stop, span.start, y)
            start = stop = span.start
            while span < end and span.start == stop:
                affine = maps + span.triangle
                duo_to_floats(first, load_duo(affine.at_origin)
                              + load_duo(affine.per_y) * splat_duo(y)
                              + load_duo(affine.per_x) * splat_duo(stop))
                _write_span(affine, first[0], first[1], span.stop - stop, xs + stop - start,
                            ys + stop - start, False)
                stop = span.stop
                span += 1
            _pad(xs + stop - start, ys + stop - start)
            sample_padded_run(&sampler, xs, ys, stop - start, out, start, y)
        _clear(out, stop, mesh.width, y)
        for t in range(mesh.row_starts[y], 0 if finite else mesh.row_starts[y + 1]):
            if not maps[mesh.spans[t].triangle].finite:
                _clear(out, mesh.spans[t].start, mesh.spans[t].stop, y)
    scratch.used = mark
    return OK


cdef inline Status from_reference(const Mesh* mesh, const Image* texture, const float* points,
                                  const Image* out, Scratch* scratch) noexcept nogil:
    """Draw `texture`, which has the mesh's size, into `out`; other pixels are not touched."""
    cdef int mark = scratch.used
    cdef Facet* facets = <Facet*>take(scratch, mesh.triangle_count * sizeof(Facet))
    if scratch.failed:
        return OUT_OF_MEMORY
    cdef Window box = _window(points, mesh.point_count, out)
    cdef int left = box.left, right = box.right, top = out.height, bottom = 0, count = 0, t, y
    cdef const int* corners
    for t in range(mesh.triangle_count):
        corners = mesh.triangles + 3 * t
        if outline_triangle(points + 2 * corners[0], points + 2 * corners[1],
                            points + 2 * corners[2], out.width, out.height, &facets[count].outline):
            facets[count].affine = _affine(corners, points, mesh.points)
            top = min(top, facets[count].outline.first_row)
            bottom = max(bottom, facets[count].outline.stop_row)
            count += 1

    # A band stays in the nearest cache, unless that would mean more facets to skip than pixels.
    cdef int stride = _padded(right - left)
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


cdef inline Window _window(const float* points, int count, const Image* image) noexcept nogil:
    """The image's pixels from one before the points to one after. It is never empty."""
    cdef float[2] low = [INFINITY, INFINITY], high = [-INFINITY, -INFINITY]
    cdef int i, k
    for i in range(count):
        for k in range(2):
            low[k], high[k] = min(low[k], points[2 * i + k]), max(high[k], points[2 * i + k])
    cdef int left = first_centre(low[0] - 1.0, image.width - 1)
    cdef int top = first_centre(low[1] - 1.0, image.height - 1)
    return Window(left, top, max(stop_centre(high[0] + 1.0, image.width), left + 1),
                  max(stop_centre(high[1] + 1.0, image.height), top + 1))


cdef inline Affine _affine(const int* corners, const float* origin,
                           const float* target) noexcept nogil:
    cdef const float* a = origin + 2 * corners[0]
    cdef const float* b = origin + 2 * corners[1]
    cdef const float* c = origin + 2 * corners[2]
    cdef double scale = 1 / signed_area(a, b, c)
    cdef duo at_a = duo_of_floats(target + 2 * corners[0])
    cdef duo to_b = duo_of_floats(target + 2 * corners[1]) - at_a
    cdef duo to_c = duo_of_floats(target + 2 * corners[2]) - at_a
    cdef duo per_x = (to_b * splat_duo(<double>c[1] - a[1])
                      - to_c * splat_duo(<double>b[1] - a[1])) * splat_duo(scale)
    cdef duo per_y = (to_c * splat_duo(<double>b[0] - a[0])
                      - to_b * splat_duo(<double>c[0] - a[0])) * splat_duo(scale)
    cdef Affine affine
    cdef int k
    store_duo(affine.at_origin, at_a - per_x * splat_duo(a[0]) - per_y * splat_duo(a[1]))
    store_duo(affine.per_x, per_x)
    store_duo(affine.per_y, per_y)
    duo_to_floats(affine.step, per_x)
    for k in range(2):
        affine.step[k] = clamp(affine.step[k], -FLT_MAX, FLT_MAX)
    affine.finite = isfinite(affine.at_origin[0] + affine.at_origin[1])
    return affine


cdef inline int _padded(int width) noexcept nogil:
    """Room for a vector after any pixel, and rows that start on a cache line."""
    return (width + 2 * SAMPLE_PADDING) & -SAMPLE_PADDING


cdef inline void _write_span(const Affine* affine, float x, float y, int count, float* xs,
                             float* ys, bint exact) noexcept nogil:
    """`count` coordinates from (x, y). Unless `exact`, a vector's worth may follow.

    Callers find the first in float64, because a sliver's gradients are huge and cancel.
    """
    cdef fvec x_start = splat(x), x_step = splat(affine.step[0])
    cdef fvec y_start = splat(y), y_step = splat(affine.step[1]), steps = lane_numbers()
    while True:
        if exact and count < LANES:
            store_first(xs, x_start + x_step * steps, count)
            store_first(ys, y_start + y_step * steps, count)
            return
        store(xs, x_start + x_step * steps)
        store(ys, y_start + y_step * steps)
        if count <= LANES:
            return
        xs, ys, count, steps = xs + LANES, ys + LANES, count - LANES, steps + splat(LANES)


cdef inline void _pad(float* xs, float* ys) noexcept nogil:
    """Spare lanes sample the first pixel, which is cached, rather than wherever they point."""
    store(xs, splat(0))
    store(ys, splat(0))


cdef inline void _write_facet(const Facet* facet, const Band* band, int right) noexcept nogil:
    """The spans of several rows are found at once, in a loop that vectorises."""
    cdef int[FACET_ROWS] starts, counts
    cdef float[2][FACET_ROWS] firsts
    cdef const Affine* affine = &facet.affine
    cdef int y = max(facet.outline.first_row, band.top), start, stop, k, i
    cdef int bottom = min(facet.outline.stop_row, band.bottom)
    cdef Py_ssize_t at
    while y < bottom:
        for k in range(FACET_ROWS):
            covered_span(&facet.outline, y + k, &start, &stop)
            # With enormous corners, rounding can put a span beyond them.
            starts[k] = min(max(start, band.left), right)
            counts[k] = max(min(stop, right) - starts[k], 0)
            for i in range(2):
                firsts[i][k] = (affine.at_origin[i] + affine.per_y[i] * (y + k)
                                + affine.per_x[i] * starts[k])
        for k in range(min(<int>FACET_ROWS, bottom - y)):
            at = <Py_ssize_t>(y + k - band.top) * band.stride + starts[k] - band.left
            _write_span(affine, firsts[0][k], firsts[1][k], counts[k], band.xs + at, band.ys + at,
                        True)
        y += FACET_ROWS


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
