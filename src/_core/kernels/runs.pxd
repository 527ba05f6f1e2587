"""Copies a run of pixels between an image of any strides and a packed buffer."""

from libc.stdint cimport uint8_t
from libc.string cimport memcpy

from _core.base.image cimport Image, is_packed, pixel_t


cdef inline uint8_t* pixel_address(const Image* image, Py_ssize_t x, Py_ssize_t y) noexcept nogil:
    return image.data + y * image.row_stride + x * image.pixel_stride


cdef inline Image channel_of(const Image* image, Py_ssize_t channel) noexcept nogil:
    cdef Image plane = image[0]
    plane.data += channel * image.channel_stride
    plane.channels = 1
    return plane


cdef inline void read_plane(const Image* image, Py_ssize_t x, Py_ssize_t y, Py_ssize_t count,
                            pixel_t* packed) noexcept nogil:
    """`read_run` for one channel. Constant strides vectorise."""
    cdef const pixel_t* first = <const pixel_t*>pixel_address(image, x, y)
    cdef Py_ssize_t size = sizeof(pixel_t), pixel = image.pixel_stride // size, i
    if pixel == 1:
        memcpy(packed, first, count * size)
    elif pixel == -1:
        for i in range(count):
            packed[i] = first[-i]
    elif pixel == 2:
        for i in range(count):
            packed[i] = first[2 * i]
    elif pixel == 4:
        for i in range(count):
            packed[i] = first[4 * i]
    else:
        _copy(first, pixel, 0, packed, 1, 1, count, 1)


cdef inline void read_run(const Image* image, Py_ssize_t x, Py_ssize_t y, Py_ssize_t count,
                          pixel_t* packed) noexcept nogil:
    cdef const pixel_t* first = <const pixel_t*>pixel_address(image, x, y)
    cdef Py_ssize_t size = sizeof(pixel_t), channels = image.channels, i, c
    cdef Py_ssize_t pixel = image.pixel_stride // size, channel = image.channel_stride // size
    if is_packed(image):
        memcpy(packed, first, count * channels * size)
    elif channels == 1:
        read_plane(image, x, y, count, packed)
    elif channels == 3 and pixel == 3 and channel == -1:
        for i in range(count):
            for c in range(3):
                packed[3 * i + c] = first[3 * i - c]
    elif channels == 3 and pixel == 4 and channel == 1:
        for i in range(count):
            for c in range(3):
                packed[3 * i + c] = first[4 * i + c]
    elif channels == 3 and pixel == 1:
        for i in range(count):
            for c in range(3):
                packed[3 * i + c] = first[i + c * channel]
    elif channels == 3 and pixel == -3 and channel == 1:
        for i in range(3 * count):
            packed[i] = first[2 - i]
        for i in range(count):
            packed[3 * i], packed[3 * i + 1], packed[3 * i + 2] = (
                packed[3 * i + 2], packed[3 * i + 1], packed[3 * i])
    else:
        _copy(first, pixel, channel, packed, channels, 1, count, channels)


cdef inline void write_run(const Image* image, Py_ssize_t x, Py_ssize_t y, Py_ssize_t count,
                           const pixel_t* packed) noexcept nogil:
    cdef pixel_t* first = <pixel_t*>pixel_address(image, x, y)
    cdef Py_ssize_t size = sizeof(pixel_t), channels = image.channels
    if is_packed(image):
        memcpy(first, packed, count * channels * size)
    else:
        _copy(packed, channels, 1, first, image.pixel_stride // size,
              image.channel_stride // size, count, channels)


cdef inline void _copy(const pixel_t* source, Py_ssize_t source_pixel, Py_ssize_t source_channel,
                       pixel_t* target, Py_ssize_t target_pixel, Py_ssize_t target_channel,
                       Py_ssize_t count, Py_ssize_t channels) noexcept nogil:
    cdef Py_ssize_t i, c
    if channels == 1:
        for i in range(count):
            target[i * target_pixel] = source[i * source_pixel]
    elif channels == 3:
        for i in range(count):
            for c in range(3):
                target[i * target_pixel + c * target_channel] = (
                    source[i * source_pixel + c * source_channel])
    else:
        for i in range(count):
            for c in range(channels):
                target[i * target_pixel + c * target_channel] = (
                    source[i * source_pixel + c * source_channel])
