"""Bilinear sampling of a run of points into a row of pixels. The image's edge repeats."""

from libc.stdint cimport uint8_t, uint16_t

from _core.base.image cimport UINT8, UINT16, Image, pixel_t
from _core.base.scalar cimport clamp


cdef inline void sample_run(const Image* image, const float* xs, const float* ys, int count,
                            const Image* out, int x, int y) noexcept nogil:
    cdef uint8_t* first = out.data + y * out.row_stride + x * out.pixel_stride
    if image.type == UINT8:
        _sample(image, xs, ys, count, out, first)
    elif image.type == UINT16:
        _sample(image, xs, ys, count, out, <uint16_t*>first)
    else:
        _sample(image, xs, ys, count, out, <float*>first)


cdef inline void _sample(const Image* image, const float* xs, const float* ys, int count,
                         const Image* out, pixel_t* first) noexcept nogil:
    cdef Py_ssize_t i, c, left, top, right, down
    cdef float x, y, upper, lower
    cdef uint8_t* p
    for i in range(count):
        x, y = clamp(xs[i], 0, image.width - 1), clamp(ys[i], 0, image.height - 1)
        left, top = <int>x, <int>y
        x, y = x - left, y - top
        right = image.pixel_stride if x > 0 else 0
        down = image.row_stride if y > 0 else 0
        for c in range(image.channels):
            p = (image.data + top * image.row_stride + left * image.pixel_stride
                 + c * image.channel_stride)
            upper = (<pixel_t*>p)[0] * (1 - x) + (<pixel_t*>(p + right))[0] * x
            lower = (<pixel_t*>(p + down))[0] * (1 - x) + (<pixel_t*>(p + down + right))[0] * x
            p = <uint8_t*>first + i * out.pixel_stride + c * out.channel_stride
            if pixel_t is float:
                (<pixel_t*>p)[0] = upper + (lower - upper) * y
            else:
                (<pixel_t*>p)[0] = <pixel_t>(upper + (lower - upper) * y + 0.5)
