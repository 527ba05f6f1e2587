"""What an array's values say about their own scale, which its type does not."""

from libc.stdint cimport uint16_t

from _core.base.image cimport UINT16, Image


cdef inline int bits_in_use(const Image* image) noexcept nogil:
    """Sensors and scanners leave 8, 10 or 12 bits in the low end of a uint16.

    Unless it is linear, a true 16-bit image below a sixteenth of its range shows no face.
    """
    if image.type != UINT16 or image.u:
        return image.bits
    cdef Py_ssize_t colours = min(image.channels, 3), pixel = image.pixel_stride // 2, x, y, c
    cdef bint one_run = pixel == colours and (colours == 1 or image.channel_stride == 2)
    cdef const uint16_t* row
    cdef uint16_t used = 0
    for y in range(image.height):
        for c in range(1 if one_run else colours):
            row = <const uint16_t*>(image.data + y * image.row_stride + c * image.channel_stride)
            if one_run:
                for x in range(image.width * colours):
                    used |= row[x]
            else:
                for x in range(image.width):
                    used |= row[x * pixel]
        if used >> 12:
            return 16
    return 12 if used >> 10 else 10 if used >> 8 else 8
