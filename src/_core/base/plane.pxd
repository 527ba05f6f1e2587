"""Small float copies of part of an image, which every analysis step reads instead of the image.

Each sample is the mean of a square block of pixels, so fine texture cannot alias.
"""

from libc.string cimport memset

from _core.base.image cimport Image
from _core.base.scratch cimport Scratch, take_floats
from _core.base.status cimport OK, OUT_OF_MEMORY, Status

cdef struct Box:
    float x, y, width, height

cdef struct Plane:
    # `bands` contiguous (height, width) arrays of encoded values in 0..1: grey, or R, G and B.
    # A row and a sample of zeros follow, so a bilinear tap on the last row may read on.
    float* data
    int width, height, bands
    # Sample (0, 0) is the block of factor × factor pixels whose first is (left, top).
    int left, top, factor


cdef inline float plane_x(const Plane* plane, float image_x) noexcept nogil:
    return (image_x - plane.left + <float>0.5) / plane.factor - <float>0.5


cdef inline float plane_y(const Plane* plane, float image_y) noexcept nogil:
    return (image_y - plane.top + <float>0.5) / plane.factor - <float>0.5


cdef inline Box bounding_box(const float* points, int count) noexcept nogil:
    cdef float left = points[0], right = left, top = points[1], bottom = top
    cdef int i
    for i in range(1, count):
        left = min(left, points[2 * i])
        right = max(right, points[2 * i])
        top = min(top, points[2 * i + 1])
        bottom = max(bottom, points[2 * i + 1])
    return Box(left, top, right - left, bottom - top)


cdef inline Image sparse_view(const Image* image, int step) noexcept nogil:
    """Every `step`th pixel of every `step`th row, of green or of luma."""
    cdef Image sparse = image[0]
    sparse.width, sparse.height = (image.width - 1) // step + 1, (image.height - 1) // step + 1
    sparse.pixel_stride, sparse.row_stride = step * image.pixel_stride, step * image.row_stride
    if image.channels >= 3:
        sparse.data, sparse.channels = image.data + image.channel_stride, 1
    return sparse


cdef inline Status new_plane(Plane* plane, int width, int height, int bands,
                             Scratch* scratch) noexcept nogil:
    cdef size_t count = <size_t>width * height * bands
    plane[0] = Plane(take_floats(scratch, count + width + 1), width, height, bands, 0, 0, 1)
    if scratch.failed:
        return OUT_OF_MEMORY
    memset(plane.data + count, 0, (width + 1) * sizeof(float))
    return OK


cdef inline void halve(const float* source, Py_ssize_t row, Py_ssize_t width, Py_ssize_t height,
                       float* half) noexcept nogil:
    """`half` is (height, width) means of 2 × 2 values. It may be `source`, whose rows are `row`."""
    cdef Py_ssize_t x, y
    cdef const float* a
    cdef const float* b
    for y in range(height):
        a = source + 2 * y * row
        b = a + row
        for x in range(width):
            half[y * width + x] = <float>0.25 * ((a[2 * x] + b[2 * x])
                                                 + (a[2 * x + 1] + b[2 * x + 1]))
