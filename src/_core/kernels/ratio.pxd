"""Multiplying pixels by gains.

Integers are rounded (ties to even) and saturate; floats are not clipped. Alpha is copied. A
negative gain counts as 0 and NaN as 1. `out` has the size, type and channels of `image`, and is
either the very same pixels or apart from them. For part of a row, pass `cropped` views.
"""

from libc.stdint cimport uint8_t, uint16_t
from libc.string cimport memcpy, memset

from _core.base.image cimport UINT8, UINT16, Image, is_packed, pixel_t, sample_size, white_level
from _core.base.scratch cimport Scratch, take_floats
from _core.base.status cimport OK, OUT_OF_MEMORY, Status
from _core.kernels.runs cimport channel_of, pixel_address, read_run, write_run
from _core.kernels.scale cimport SCALE_STEP, scale_rgb, scale_rgba, scale_samples, usable_gain

cdef enum:
    # Pixels that go through a buffer at once.
    RATIO_CHUNK = 256


cdef inline Status apply_ratio(const Image* image, const Image* ratio, const Image* out,
                               Scratch* scratch) noexcept nogil:
    """`ratio` is float32 of the image's size, with one channel or, for an RGB image, three."""
    cdef Image source = image[0], gains = ratio[0], target = out[0]
    if not image.u:
        _lengthen_rows(&source, &gains, &target)
    cdef int mark = scratch.used
    cdef float* buffer = take_floats(scratch, 0 if is_packed(&gains) else 3 * gains.width)
    if scratch.failed:
        return OUT_OF_MEMORY
    cdef Py_ssize_t y
    if image.u:
        for y in range(0, image.height, 2):
            multiply_yuv_rows(image, out, y, _gain_row(ratio, y, buffer, 0),
                              _gain_row(ratio, min(y + 1, image.height - 1), buffer, ratio.width))
    else:
        for y in range(source.height):
            multiply_row(&source, &target, y, _gain_row(&gains, y, buffer, 0), gains.channels)
    scratch.used = mark
    return OK


cdef inline void multiply_row(const Image* image, const Image* out, Py_ssize_t y,
                              const float* gains, int gain_channels) noexcept nogil:
    """Row y, not of a YUV frame. Each pixel has 1 gain, or 3 in the image's channel order."""
    cdef Image source, target
    cdef Py_ssize_t c
    if image.channels == 3 and gain_channels == 1 and image.pixel_stride == sample_size(image):
        for c in range(3):
            source, target = channel_of(image, c), channel_of(out, c)
            _multiply_any(&source, &target, y, gains, 1)
    else:
        _multiply_any(image, out, y, gains, gain_channels)


cdef inline void multiply_yuv_rows(const Image* image, const Image* out, Py_ssize_t y,
                                   const float* upper, const float* lower) noexcept nogil:
    """Rows y (even) and y + 1 of a YUV frame. If y is the last row, `lower` is not read."""
    cdef float black = 16 if image.limited_range else 0
    _multiply(image, out, y, upper, 1, black, image.data)
    if y + 1 < image.height:
        _multiply(image, out, y + 1, lower, 1, black, image.data)
    else:
        lower = upper
    cdef float[RATIO_CHUNK] means
    cdef float[2 * RATIO_CHUNK] doubled
    cdef Image source, target
    cdef Py_ssize_t x = 0, width, count, i
    cdef bint interleaved = (image.chroma_pixel_stride == 2 and out.chroma_pixel_stride == 2
                             and image.v == image.u + 1 and out.v == out.u + 1)
    while x < image.width:
        width = min(image.width - x, 2 * <Py_ssize_t>RATIO_CHUNK)
        count = (width + 1) // 2
        for i in range(width):
            doubled[i] = usable_gain(upper[x + i]) + usable_gain(lower[x + i])
        doubled[2 * count - 1] = doubled[width - 1]
        for i in range(count):
            means[i] = (doubled[2 * i] + doubled[2 * i + 1]) * <float>0.25
        if interleaved:
            for i in range(count):
                doubled[2 * i] = doubled[2 * i + 1] = means[i]
            source, target = _chroma(image, image.u, x, 2 * count), _chroma(out, out.u, x, 0)
            source.pixel_stride = target.pixel_stride = 1
            _multiply(&source, &target, y // 2, doubled, 1, 128, image.data)
        else:
            for i in range(2):
                source = _chroma(image, image.v if i else image.u, x, count)
                target = _chroma(out, out.v if i else out.u, x, count)
                _multiply(&source, &target, y // 2, means, 1, 128, image.data)
        x += width


cdef inline void _lengthen_rows(Image* image, Image* ratio, Image* out) noexcept nogil:
    """Make rows follow memory, and join them into one where nothing lies between."""
    cdef Image* views[3]
    views[0], views[1], views[2] = image, ratio, out
    cdef bint transposed = (image.height > 1 and image.row_stride != 0
                            and image.pixel_stride > max(image.row_stride, -image.row_stride))
    cdef bint joined = True
    cdef Image* view
    for view in views[:3]:
        if transposed:
            view.width, view.height = view.height, view.width
            view.pixel_stride, view.row_stride = view.row_stride, view.pixel_stride
        joined = joined and is_packed(view) and view.row_stride == view.width * view.pixel_stride
    if joined:
        for view in views[:3]:
            view.width, view.height = view.width * view.height, 1


cdef inline const float* _gain_row(const Image* ratio, Py_ssize_t y, float* buffer,
                                   Py_ssize_t offset) noexcept nogil:
    if is_packed(ratio):
        return <const float*>pixel_address(ratio, 0, y)
    read_run(ratio, 0, y, ratio.width, buffer + offset)
    return buffer + offset


cdef inline Image _chroma(const Image* frame, uint8_t* plane, Py_ssize_t x,
                          Py_ssize_t width) noexcept nogil:
    """`width` columns of a chroma plane, from the one under luma column x."""
    cdef Image view = frame[0]
    view.data, view.width = plane + x // 2 * frame.chroma_pixel_stride, width
    view.row_stride, view.pixel_stride = frame.chroma_row_stride, frame.chroma_pixel_stride
    view.channels = 1
    return view


cdef inline void _multiply_any(const Image* image, const Image* out, Py_ssize_t y,
                               const float* gains, int gain_channels) noexcept nogil:
    if image.type == UINT8:
        _multiply(image, out, y, gains, gain_channels, 0, image.data)
    elif image.type == UINT16:
        _multiply(image, out, y, gains, gain_channels, 0, <const uint16_t*>image.data)
    else:
        _multiply(image, out, y, gains, gain_channels, 0, <const float*>image.data)


cdef inline void _multiply(const Image* image, const Image* out, Py_ssize_t y, const float* gains,
                           int gain_channels, float origin, const pixel_t* data) noexcept nogil:
    """Whole steps of packed rows go straight through; everything else by way of buffers."""
    cdef pixel_t[4 * RATIO_CHUNK] samples
    cdef float[4 * RATIO_CHUNK] buffer
    cdef const pixel_t* source
    cdef const float* factors
    cdef pixel_t* target
    cdef Py_ssize_t channels = image.channels, x = 0, count, steps, i, c
    cdef bint adds_alpha = channels == 4 and gain_channels == 3
    cdef bint direct = is_packed(image) and is_packed(out) and not adds_alpha
    while x < image.width:
        count = image.width - x if direct else min(image.width - x, <Py_ssize_t>RATIO_CHUNK)
        count -= count % SCALE_STEP if count > SCALE_STEP else 0
        steps = max(count, <Py_ssize_t>SCALE_STEP)
        source = <const pixel_t*>pixel_address(image, x, y)
        target = <pixel_t*>pixel_address(out, x, y)
        factors = gains + x * gain_channels
        if count < steps:
            memset(samples, 0, 4 * SCALE_STEP * sizeof(pixel_t))
            memset(buffer, 0, 4 * SCALE_STEP * sizeof(float))
        if adds_alpha:
            for i in range(count):
                for c in range(4):
                    buffer[4 * i + c] = factors[3 * i + c] if c < 3 else 1
            factors = buffer
        elif count < steps:
            factors = <const float*>memcpy(buffer, factors, count * gain_channels * sizeof(float))
        if count < steps or not is_packed(image):
            read_run(image, x, y, count, &samples[0])
            source = samples
        if count < steps or not is_packed(out):
            target = samples
        if channels == 1 or gain_channels == 3:
            scale_samples(source, factors, steps * channels, origin, target)
        elif channels == 3:
            scale_rgb(source, factors, steps, target)
        else:
            scale_rgba(source, factors, steps, target)
        if target == &samples[0]:
            write_run(out, x, y, count, target)
        x += count


cdef inline void brightest_row(const Image* image, Py_ssize_t y, float* peaks) noexcept nogil:
    """max(R, G, B) of each pixel of row y, with white at 1. YUV is read as BT.601."""
    if image.type == UINT8:
        _brightest(image, y, peaks, image.data)
    elif image.type == UINT16:
        _brightest(image, y, peaks, <const uint16_t*>image.data)
    else:
        _brightest(image, y, peaks, <const float*>image.data)
    if image.u:
        _add_chroma_peaks(image, y, peaks)


cdef inline void _brightest(const Image* image, Py_ssize_t y, float* peaks,
                            const pixel_t* data) noexcept nogil:
    cdef pixel_t[4 * RATIO_CHUNK] buffer
    cdef pixel_t[RATIO_CHUNK] largest
    cdef const pixel_t* samples
    cdef Py_ssize_t x = 0, count, i
    cdef float black = 16 if image.limited_range else 0
    cdef float scale = 1 / (219 if image.limited_range else white_level(image))
    while x < image.width:
        count = min(image.width - x, <Py_ssize_t>RATIO_CHUNK)
        samples = <const pixel_t*>pixel_address(image, x, y)
        if not is_packed(image):
            read_run(image, x, y, count, &buffer[0])
            samples = buffer
        if image.channels == 3:
            for i in range(count):
                largest[i] = max(samples[3 * i], samples[3 * i + 1], samples[3 * i + 2])
            samples = largest
        elif image.channels == 4:
            for i in range(count):
                largest[i] = max(samples[4 * i], samples[4 * i + 1], samples[4 * i + 2])
            samples = largest
        for i in range(count):
            peaks[x + i] = (samples[i] - black) * scale
        x += count


cdef inline void _add_chroma_peaks(const Image* image, Py_ssize_t y, float* peaks) noexcept nogil:
    cdef uint8_t[RATIO_CHUNK] us
    cdef uint8_t[RATIO_CHUNK] vs
    cdef float[2 * RATIO_CHUNK] excess
    cdef float scale = <float>1 / (224 if image.limited_range else 255), u, v
    cdef Py_ssize_t x = 0, width, count, i
    cdef Image plane
    while x < image.width:
        width = min(image.width - x, 2 * <Py_ssize_t>RATIO_CHUNK)
        count = (width + 1) // 2
        plane = _chroma(image, image.u, x, count)
        read_run(&plane, 0, y // 2, count, &us[0])
        plane = _chroma(image, image.v, x, count)
        read_run(&plane, 0, y // 2, count, &vs[0])
        for i in range(count):
            u, v = (us[i] - 128) * scale, (vs[i] - 128) * scale
            excess[2 * i] = excess[2 * i + 1] = max(
                <float>1.402 * v, <float>1.772 * u, <float>-0.344136 * u - <float>0.714136 * v)
        for i in range(width):
            peaks[x + i] += excess[i]
        x += width
