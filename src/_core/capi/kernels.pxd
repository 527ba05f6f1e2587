"""The warp, the ratio multiply and the solver."""

cimport _core.kernels.ratio as multiply
from libc.math cimport INFINITY
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, uint8_t
from libc.stdio cimport snprintf
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy

from _core.base.image cimport FLOAT32, Image
from _core.base.scratch cimport take
from _core.base.store cimport Store, free_store, keep, keep_floats, keep_ints
from _core.capi.context cimport (
    MESSAGE_SIZE, Context, begin, check, check_made, check_memory, check_pointer, check_range,
    check_step, refused, status_of,
)
from _core.capi.copies cimport copy_points, is_same_view, move_clear_of
from _core.capi.images cimport check_image, check_out, check_sides, check_size, is_good_stride
from _core.faces.plausibility cimport all_finite
from _core.kernels.colours cimport colour_count
from _core.kernels.least_squares cimport BAD_WEIGHT, Basis, fit_images
from _core.kernels.spans cimport keep_spans, label_mesh
from _core.kernels.stack cimport Stack
from _core.kernels.warp cimport Mesh, from_reference, to_reference
from ldisr.capi cimport (
    LDISR_FLOAT32, LDISR_FLOAT64, LDISR_OK, LDISR_UINT16, LDISR_UINT8, ldisr_context, ldisr_image,
    ldisr_matrix, ldisr_solver, ldisr_warp,
)

cdef struct Warp:
    Mesh mesh
    Store store

cdef struct Solver:
    # Like every handle that is made from a Python object, it starts with a reference to that.
    void* owner
    Basis basis


cdef inline int warp_new(ldisr_context* handle, const float* points, int32_t point_count,
                         const int32_t* triangles, int32_t triangle_count, int32_t width,
                         int32_t height, ldisr_warp** made) noexcept nogil:
    cdef Context* context = begin(handle)
    if (check_made(context, <void**>made, "warp")
            or check_pointer(context, points, "reference_points")
            or check_pointer(context, triangles, "triangles")
            or check_range(context, point_count, "point_count", 1, 1e8)
            or check_range(context, triangle_count, "triangle_count", 1, 1e8)
            or check_sides(context, width, height, "the reference frame")
            or check(context, all_finite(points, 2 * point_count), "reference_points",
                     "holds NaN or infinity; expected finite points")):
        return status_of(context)
    cdef int i
    for i in range(3 * triangle_count):
        if check_range(context, triangles[i], "an index in triangles", 0, point_count - 1):
            return context.status
    cdef Store store = Store(NULL, False)
    cdef Warp* warp = <Warp*>keep(&store, sizeof(Warp))
    cdef float* own_points = keep_floats(&store, 2 * point_count)
    cdef int* own_triangles = keep_ints(&store, 3 * triangle_count)
    cdef int* labels = <int*>malloc(<size_t>width * height * sizeof(int))
    if labels and not store.failed:
        memcpy(own_points, points, 2 * sizeof(float) * point_count)
        memcpy(own_triangles, triangles, 3 * sizeof(int) * triangle_count)
        warp.mesh = Mesh(own_points, own_triangles, point_count, triangle_count, height, width,
                         NULL, NULL)
        label_mesh(&warp.mesh, labels)
        keep_spans(&warp.mesh, labels, &store)
    if check_memory(context, labels and not store.failed):
        free_store(&store)
    else:
        warp.store, made[0] = store, <ldisr_warp*>warp
    free(labels)
    return context.status


cdef inline void warp_free(ldisr_warp* warp) noexcept nogil:
    cdef Store store
    if warp:
        store = (<Warp*>warp).store
        free_store(&store)


cdef inline int warp_to_reference(ldisr_context* handle, const ldisr_warp* warp,
                                  const ldisr_image* image, const float* points,
                                  const ldisr_image* out) noexcept nogil:
    return _warp(begin(handle), <const Warp*>warp, image, "image", points, out, True)


cdef inline int warp_from_reference(ldisr_context* handle, const ldisr_warp* warp,
                                    const ldisr_image* texture, const float* points,
                                    const ldisr_image* out) noexcept nogil:
    return _warp(begin(handle), <const Warp*>warp, texture, "texture", points, out, False)


cdef inline int _warp(Context* context, const Warp* warp, const ldisr_image* image,
                      const char* name, const float* points, const ldisr_image* out,
                      bint forward) noexcept nogil:
    cdef Image source, target
    if (not context or check_pointer(context, warp, "warp")
            or check_pointer(context, points, "points")
            or check_image(context, image, name, &source)
            or check(context, not source.u, name, "is YUV; expected one plane, as LDISR_GREY")
            or check_out(context, out, image, &source, &target)
            or check_size(context, &target if forward else &source,
                          <const char*>"out" if forward else name, warp.mesh.width,
                          warp.mesh.height)
            or move_clear_of(context, &source, &target)):
        return status_of(context)
    points = copy_points(context, points, warp.mesh.point_count)
    if not points:
        return context.status
    step = to_reference if forward else from_reference
    return check_step(context, step(&warp.mesh, &source, points, &target, &context.scratch))


cdef inline int apply_ratio(ldisr_context* handle, const ldisr_image* image,
                            const ldisr_image* ratio, const ldisr_image* out) noexcept nogil:
    cdef Context* context = begin(handle)
    cdef Image source, gains, target
    if (not context or check_image(context, image, "image", &source)
            or check_image(context, ratio, "ratio", &gains)
            or check(context, gains.type == FLOAT32 and gains.channels <= colour_count(&source),
                     "ratio", "has the wrong format or type; expected LDISR_FLOAT32, with one "
                     "channel or one for each of the image's colours")
            or check_size(context, &gains, "ratio", source.width, source.height)
            or check_out(context, out, image, &source, &target)
            or check_size(context, &target, "out", source.width, source.height)
            or not is_same_view(&source, &target) and move_clear_of(context, &source, &target)
            or move_clear_of(context, &gains, &target)):
        return status_of(context)
    return check_step(context, multiply.apply_ratio(&source, &gains, &target, &context.scratch))


cdef inline int solve(ldisr_context* handle, const ldisr_solver* solver, const ldisr_matrix* images,
                      const ldisr_matrix* weights, const double* low, const double* high,
                      double* solutions) noexcept nogil:
    cdef Context* context = begin(handle)
    if not context or check_pointer(context, solver, "solver"):
        return status_of(context)
    cdef const Basis* basis = &(<const Solver*>solver).basis
    cdef Stack values, factors
    if (check_pointer(context, solutions, "solutions")
            or _check_matrix(context, images, "images", basis.pixels, &values)
            or weights and (_check_matrix(context, weights, "weights", basis.pixels, &factors)
                            or check(context, factors.count in (1, values.count), "weights",
                                     "has the wrong height; expected a row for each image, or 1"))):
        return context.status
    cdef size_t size = values.count * basis.unknowns * sizeof(double)
    cdef double* bounds = <double*>take(&context.scratch, 2 * basis.unknowns * sizeof(double))
    # Solved aside if `solutions` overlaps what is still to be read.
    cdef bint aside = (_reaches(&values, basis.pixels, solutions, size)
                       or weights and _reaches(&factors, basis.pixels, solutions, size))
    cdef double* found = <double*>take(&context.scratch, size) if aside else solutions
    if (check_memory(context, not context.scratch.failed)
            or _check_bounds(context, low, high, basis.unknowns, bounds)):
        return context.status
    cdef int status = fit_images(
        basis, &values, &factors if weights else NULL, bounds if low or high else NULL, found,
        &context.scratch)
    if check_step(context, status) or check(
            context, status != BAD_WEIGHT, "weights",
            "holds a negative, NaN or infinite value; expected 0 or more"):
        return context.status
    if aside:
        memcpy(solutions, found, size)
    return LDISR_OK


cdef inline bint _reaches(const Stack* stack, ptrdiff_t pixels, const void* start,
                          size_t size) noexcept nogil:
    cdef double down = (stack.count - 1.0) * stack.row_stride
    cdef double across = (pixels - 1.0) * stack.stride
    cdef double gap = <ptrdiff_t>(<size_t>start - <size_t>stack.data)
    return (gap < max(down, 0) + max(across, 0) + stack.size
            and min(down, 0) + min(across, 0) < gap + size)


cdef inline int _check_matrix(Context* context, const ldisr_matrix* given, const char* name,
                              ptrdiff_t pixels, Stack* stack) noexcept nogil:
    if (check_pointer(context, given, name)
            or check(context, given.data != NULL, name, "has NULL data")
            or check_range(context, given.rows, "the number of rows", 0, 1e12)):
        return context.status
    if given.columns != pixels or given.type not in (LDISR_UINT8, LDISR_UINT16, LDISR_FLOAT32,
                                                     LDISR_FLOAT64):
        snprintf(context.message, MESSAGE_SIZE,
                 "%s has %td columns of type %d; expected %td of LDISR_UINT8 to LDISR_FLOAT64",
                 name, given.columns, given.type, pixels)
        return refused(context)
    stack[0] = Stack(<const uint8_t*>given.data, given.rows, given.row_stride, given.column_stride,
                     given.type)
    return check(context, <size_t>given.data % given.type == 0
                 and is_good_stride(given.row_stride, given.type)
                 and is_good_stride(given.column_stride, given.type), name,
                 "is misaligned or has a huge stride; expected an address and strides in bytes "
                 "that are multiples of a sample's size")


cdef inline int _check_bounds(Context* context, const double* low, const double* high, int count,
                              double* bounds) noexcept nogil:
    cdef double least, most
    cdef int i
    for i in range(count):
        least, most = low[i] if low else -INFINITY, high[i] if high else INFINITY
        if not (least <= most and least < INFINITY and most > -INFINITY):
            snprintf(context.message, MESSAGE_SIZE,
                     "bounds has low %g and high %g; expected a range between them", least, most)
            return refused(context)
        bounds[i], bounds[count + i] = least, most
    return LDISR_OK
