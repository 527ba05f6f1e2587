"""Checks a caller's images, and makes the core's views of them."""

from libc.stdio cimport snprintf

from _core.base.image cimport FLOAT32, Image, Matrix, array_image, with_gamma
from _core.base.levels cimport bits_in_use
from _core.base.transfer cimport VIEW_GAMMA, transfer_of
from _core.capi.context cimport MESSAGE_SIZE, Context, check, check_pointer, check_range, refused
from _core.capi.numbers cimport MAX_PIXELS, MAX_SIDE, check_gamma
from ldisr.capi cimport (
    LDISR_BGR, LDISR_BGRA, LDISR_BT601, LDISR_DETAILED, LDISR_FLOAT32, LDISR_GREY, LDISR_OK,
    LDISR_UINT16, LDISR_UINT8, LDISR_YCGCO, LDISR_YUV420, LDISR_YUV440, LDISR_YUV444_FULL,
    ldisr_channels, ldisr_image,
)


cdef inline bint is_good_stride(Py_ssize_t stride, Py_ssize_t size) noexcept nogil:
    """Aligned, and far from where an offset could overflow."""
    return stride % size == 0 and -1e12 < stride < 1e12


cdef inline int check_image(Context* context, const ldisr_image* given, const char* name,
                            Image* image) noexcept nogil:
    if check_pointer(context, given, name):
        return context.status
    cdef int format = given.format & ~LDISR_DETAILED
    cdef bint yuv = format >= LDISR_YUV420
    cdef Py_ssize_t size = given.type
    if not (LDISR_GREY <= format <= LDISR_YUV444_FULL
            and (size in (LDISR_UINT8, LDISR_UINT16) or not yuv and size == LDISR_FLOAT32)):
        snprintf(context.message, MESSAGE_SIZE,
                 "%s has format %d and type %d; expected LDISR_GREY to LDISR_YUV444_FULL in "
                 "LDISR_UINT8, LDISR_UINT16 or, unless it is YUV, LDISR_FLOAT32",
                 name, given.format, given.type)
        return refused(context)
    if check_sides(context, given.width, given.height, name):
        return context.status
    if _check_details(context, given, name, yuv):
        return context.status
    image[0] = view_of_image(given)
    return (check(context, image.data and (not yuv or image.u and image.v), name,
                  "has a NULL plane; expected data, and u and v for YUV")
            or check(context, _is_aligned(image, size), name,
                     "is misaligned or has a huge stride; expected an address and strides in "
                     "bytes that are multiples of a sample's size"))


cdef inline Image view_of_image(const ldisr_image* given) noexcept nogil:
    """`given` is valid."""
    cdef int format = given.format & ~LDISR_DETAILED
    cdef Image image = array_image(given.data, given.width, given.height, ldisr_channels(format),
                                   given.type)
    image.row_stride, image.pixel_stride = given.row_stride, given.pixel_stride
    image.channel_stride = given.channel_stride if image.channels > 1 else given.type
    image.bgr = format in (LDISR_BGR, LDISR_BGRA)
    if format >= LDISR_YUV420:
        image.limited_range = format % 2 == 0
        image.chroma_x_shift = format < LDISR_YUV440
        image.chroma_y_shift = format & ~1 in (LDISR_YUV420, LDISR_YUV440)
        image.u, image.v = given.u, given.v
        image.chroma_row_stride = given.chroma_row_stride
        image.chroma_pixel_stride = given.chroma_pixel_stride
    if given.format & LDISR_DETAILED:
        image.bits, image.matrix = given.bits or image.bits, <Matrix>given.matrix
        image.transfer = transfer_of(given.gamma or VIEW_GAMMA)
    return image


cdef inline int check_sides(Context* context, Py_ssize_t width, Py_ssize_t height,
                            const char* name) noexcept nogil:
    if 0 < width <= MAX_SIDE and 0 < height <= MAX_SIDE and width * height <= MAX_PIXELS:
        return LDISR_OK
    snprintf(context.message, MESSAGE_SIZE,
             "%s is %zdx%zd; expected 1 to %d pixels a side and at most %d in all",
             name, width, height, <int>MAX_SIDE, <int>MAX_PIXELS)
    return refused(context)


cdef inline int _bits_of(const ldisr_image* given) noexcept nogil:
    return given.bits if given.format & LDISR_DETAILED else 0


cdef inline int _check_details(Context* context, const ldisr_image* given, const char* name,
                               bint yuv) noexcept nogil:
    cdef int bits = _bits_of(given)
    if not (bits in (0, 8 * given.type) if given.type != LDISR_UINT16
            else 9 <= bits <= 16 or not yuv and bits in (0, 8)):
        snprintf(context.message, MESSAGE_SIZE,
                 "%s has samples of %d bytes and bits=%d; expected 8 for uint8, and 9 to 16 for "
                 "uint16", name, given.type, bits)
        return refused(context)
    return given.format & LDISR_DETAILED and (
        check_range(context, given.matrix, "an image's matrix", LDISR_BT601, LDISR_YCGCO)
        or given.gamma != 0 and check_gamma(context, given.gamma))


cdef inline bint _is_aligned(const Image* image, Py_ssize_t size) noexcept nogil:
    return ((<size_t>image.data | <size_t>image.u | <size_t>image.v) % size == 0
            and is_good_stride(image.row_stride, size)
            and is_good_stride(image.pixel_stride, size)
            and is_good_stride(image.channel_stride, size)
            and is_good_stride(image.chroma_row_stride, size)
            and is_good_stride(image.chroma_pixel_stride, size))


cdef inline int check_photo(Context* context, const ldisr_image* given, const char* name,
                            float gamma, Image* image) noexcept nogil:
    """For steps that look at brightness, and so need floats to run from 0 to 1."""
    if check_image(context, given, name, image):
        return context.status
    image[0] = with_gamma(image, gamma)
    image.bits = _bits_of(given) or bits_in_use(image)
    return _check_floats(context, image, name) if image.type == FLOAT32 else LDISR_OK


cdef inline int _check_floats(Context* context, const Image* image,
                              const char* name) noexcept nogil:
    """Looks at a sparse grid of samples."""
    # Past what resampling, noise or a highlight overshoots to, and well short of an image that is
    # scaled 0 to 255 or -1 to 1.
    cdef float ceiling = 4, floor = -0.25
    cdef float value, low = 0, high = 0
    cdef Py_ssize_t down = image.height // 16 + 1, across = image.width // 16 + 1, x, y, c
    cdef int above = 0, below = 0, seen = 0
    for y in range((image.height + down - 1) // down):
        for x in range((image.width + across - 1) // across):
            for c in range(image.channels):
                value = (<float*>(image.data + y * down * image.row_stride
                                  + x * across * image.pixel_stride + c * image.channel_stride))[0]
                low, high = min(low, value), max(high, value)
                above, below, seen = above + (value > ceiling), below + (value < floor), seen + 1
    # A few specular highlights in a linear image may be far above 1; a tenth of it is not.
    if above * 10 > seen:
        snprintf(context.message, MESSAGE_SIZE, "%s is float32 with values up to %.0f; expected 0 "
                 "to 1, so divide an image scaled 0 to 255 by 255", name, high)
    elif below > 1 + seen // 100:
        snprintf(context.message, MESSAGE_SIZE, "%s is float32 with values from %.2f to %.2f; "
                 "expected 0 to 1, so add 1 to an image scaled -1 to 1 and halve it", name, low,
                 high)
    else:
        return LDISR_OK
    return refused(context)


cdef inline int check_out(Context* context, const ldisr_image* given, const ldisr_image* like,
                          const Image* view, Image* out) noexcept nogil:
    """`like` is the input, and `view` what its check made of it."""
    if check_image(context, given, "out", out):
        return context.status
    if (given.format ^ like.format) & ~LDISR_DETAILED or given.type != like.type:
        snprintf(context.message, MESSAGE_SIZE,
                 "out has format %d and type %d; expected the input's %d and %d",
                 given.format, given.type, like.format, like.type)
        return refused(context)
    # Only the input's details count.
    out.bits, out.matrix, out.transfer = view.bits, view.matrix, view.transfer
    cdef bint repeats = (out.height > 1 and not out.row_stride
                         or out.width > 1 and not out.pixel_stride or not out.channel_stride)
    if out.u:
        repeats |= (out.height > 1 + out.chroma_y_shift and not out.chroma_row_stride
                    or out.width > 1 + out.chroma_x_shift and not out.chroma_pixel_stride)
    return check(context, not repeats, "out", "has a stride of 0; expected a place for each sample")


cdef inline int check_size(Context* context, const Image* image, const char* name, Py_ssize_t width,
                           Py_ssize_t height) noexcept nogil:
    if image.width == width and image.height == height:
        return LDISR_OK
    snprintf(context.message, MESSAGE_SIZE, "%s is %zdx%zd; expected %zdx%zd",
             name, image.width, image.height, width, height)
    return refused(context)
