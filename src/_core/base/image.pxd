"""A view of somebody else's pixels."""

from libc.stdint cimport uint8_t, uint16_t

cdef enum PixelType:
    UINT8 = 0
    UINT16 = 1
    FLOAT32 = 2

ctypedef fused pixel_t:
    uint8_t
    uint16_t
    float

cdef struct Image:
    # Strides are in bytes, may be negative or zero, and keep every sample aligned.
    uint8_t* data
    Py_ssize_t height, width, channels
    Py_ssize_t row_stride, pixel_stride, channel_stride
    PixelType type
    bint bgr
    # In a YUV 4:2:0 frame the fields above are the uint8 luma plane. Otherwise `u` is NULL.
    uint8_t* u
    uint8_t* v
    Py_ssize_t chroma_row_stride, chroma_pixel_stride
    bint limited_range


cdef inline Py_ssize_t sample_size(const Image* image) noexcept nogil:
    return 1 << <int>image.type


cdef inline float white_level(const Image* image) noexcept nogil:
    return 255 if image.type == UINT8 else 65535 if image.type == UINT16 else 1


cdef inline bint is_packed(const Image* image) noexcept nogil:
    """Whether the samples of a row follow each other in memory."""
    return (image.pixel_stride == image.channels * sample_size(image)
            and (image.channels == 1 or image.channel_stride == sample_size(image)))


cdef inline Image cropped(const Image* image, Py_ssize_t x, Py_ssize_t y,
                          Py_ssize_t width, Py_ssize_t height) noexcept nogil:
    """A window that lies inside the image. In a YUV frame `x` and `y` must be even."""
    cdef Image window = image[0]
    window.data += y * image.row_stride + x * image.pixel_stride
    window.width = width
    window.height = height
    if image.u:
        window.u += y // 2 * image.chroma_row_stride + x // 2 * image.chroma_pixel_stride
        window.v += y // 2 * image.chroma_row_stride + x // 2 * image.chroma_pixel_stride
    return window


cdef inline Image float_image(float* data, Py_ssize_t width, Py_ssize_t height,
                              Py_ssize_t channels) noexcept nogil:
    """A view of contiguous float samples."""
    return Image(data=<uint8_t*>data, height=height, width=width, channels=channels,
                 row_stride=4 * width * channels, pixel_stride=4 * channels, channel_stride=4,
                 type=FLOAT32, bgr=False, u=NULL, v=NULL, chroma_row_stride=0,
                 chroma_pixel_stride=0, limited_range=False)
