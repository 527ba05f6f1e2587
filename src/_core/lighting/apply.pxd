"""Multiplies a photo's own pixels by the gains of a grid, and blows no highlight."""

from _core.base.image cimport Image, cropped, is_packed
from _core.base.scratch cimport Scratch, take, take_floats
from _core.base.status cimport OK, OUT_OF_MEMORY, Status
from _core.kernels.ratio cimport brightest_row, multiply_row, multiply_yuv_rows
from _core.lighting.curves cimport shoulder
from _core.lighting.enlarge cimport (
    BLOCK, Enlarger, cell_row, move_to_row, pixel_after, row_gains, scale_bytes, start_enlarger,
)
from _core.lighting.grid cimport Grid

cdef enum:
    # Brightened values above this many 255ths bend. `gain.pxd` has kept most skin below it.
    KNEE = 235

cdef struct Reach:
    # The pixels of a row whose gain is not 1, and those whose gain is above 1.
    int start, stop, bright_start, bright_stop


cdef inline Status apply_gains(const Image* image, const Grid* grid, const float* gains,
                               bint change, float* ratio, Scratch* scratch) noexcept nogil:
    """Multiply the pixels if `change`, and the image-sized `ratio` unless it is NULL."""
    cdef int mark = scratch.used, y, k
    cdef Enlarger enlarger
    if start_enlarger(image, grid, gains, &enlarger, scratch) != OK:
        return OUT_OF_MEMORY
    cdef Reach* reaches = <Reach*>take(scratch, grid.height * sizeof(Reach))
    cdef float* work = take_floats(scratch, 3 * (enlarger.width + BLOCK))
    if scratch.failed:
        return OUT_OF_MEMORY
    for k in range(grid.height):
        reaches[k] = _reach(gains + k * grid.width, enlarger.columns, grid.width)

    # Rows go in pairs, from even columns, since that is how YUV frames share their chroma.
    cdef int bottom = pixel_after(grid.y + (grid.height - 1) * grid.cell, image.height)
    cdef Reach reach
    for y in range(pixel_after(grid.y, image.height) & ~1, bottom, 2):
        reach = _joined(reaches, <int>cell_row(grid, y), <int>cell_row(grid, y + 1) + 1)
        if reach.start >= reach.stop:
            continue
        reach.start, reach.bright_start = reach.start & ~1, reach.bright_start & ~1
        # Whole blocks spare the vector loops their slow last few pixels.
        reach.stop = min(reach.start + (reach.stop - reach.start + BLOCK - 1) // BLOCK * BLOCK,
                         image.width)
        if enlarger.is_fixed and is_packed(image) and not image.u and change and not ratio:
            for k in range(y, min(y + 2, image.height)):
                _multiply_bytes(image, &enlarger, k, reach, work)
        else:
            _multiply_pair(image, &enlarger, y, reach, change, ratio, work)
    scratch.used = mark
    return OK


cdef inline void _multiply_pair(const Image* image, Enlarger* enlarger, int y, Reach reach,
                                bint change, float* ratio, float* work) noexcept nogil:
    cdef int rows = min(2, image.height - y), count = reach.stop - reach.start, k
    cdef Image window = cropped(image, reach.start, y, count, rows), bright
    cdef float* peaks = work + 2 * count
    cdef float* gains
    for k in range(rows):
        gains = work + k * count
        move_to_row(enlarger, y + k)
        row_gains(enlarger, reach.start, count, gains)
        if reach.bright_start < reach.bright_stop:
            bright = cropped(image, reach.bright_start, y, reach.bright_stop - reach.bright_start,
                             rows)
            brightest_row(&bright, k, peaks)
            _roll_off(peaks, bright.width, gains + reach.bright_start - reach.start)
        if ratio:
            _multiply(gains, count, ratio + (y + k) * image.width + reach.start)
        if change and not image.u:
            multiply_row(&window, &window, k, gains, 1)
    if change and image.u:
        multiply_yuv_rows(&window, &window, 0, work, work + count)


cdef inline void _multiply_bytes(const Image* image, Enlarger* enlarger, int y, Reach reach,
                                 float* work) noexcept nogil:
    """In fixed point, but for the few blocks that would pass the knee."""
    cdef Py_ssize_t x = reach.start
    cdef Image block
    move_to_row(enlarger, y)
    while True:
        x = scale_bytes(enlarger, x, reach.stop, image.channels, KNEE - 1,
                        image.data + y * image.row_stride)
        if x >= reach.stop:
            return
        block = cropped(image, x, y, min(<Py_ssize_t>BLOCK, reach.stop - x), 1)
        row_gains(enlarger, x, block.width, work)
        brightest_row(&block, 0, work + BLOCK)
        _roll_off(work + BLOCK, block.width, work)
        multiply_row(&block, &block, 0, work, 1)
        x += block.width


cdef inline Reach _reach(const float* gains, const int* columns, int count) noexcept nogil:
    cdef int first = 0, last = count - 1
    cdef Reach reach = Reach(1 << 30, 0, 1 << 30, 0)
    while first <= last and gains[first] == 1:
        first += 1
    while first <= last and gains[last] == 1:
        last -= 1
    if first <= last:
        reach.start, reach.stop = columns[max(first - 1, 0)], columns[min(last + 1, count - 1)]
    while first <= last and gains[first] <= 1:
        first += 1
    while first <= last and gains[last] <= 1:
        last -= 1
    if first <= last:
        reach.bright_start = columns[max(first - 1, 0)]
        reach.bright_stop = columns[min(last + 1, count - 1)]
    return reach


cdef inline Reach _joined(const Reach* reaches, int first, int last) noexcept nogil:
    cdef Reach reach = reaches[first]
    cdef int i
    for i in range(first + 1, last + 1):
        reach = Reach(min(reach.start, reaches[i].start), max(reach.stop, reaches[i].stop),
                      min(reach.bright_start, reaches[i].bright_start),
                      max(reach.bright_stop, reaches[i].bright_stop))
    return reach


cdef inline void _roll_off(const float* peaks, Py_ssize_t count, float* gains) noexcept nogil:
    """All channels share the gain of the brightest, so hue holds where clipping would shift it."""
    cdef Py_ssize_t x
    for x in range(count):
        gains[x] = shoulder(gains[x], peaks[x], KNEE / 255.0, 1)


cdef inline void _multiply(const float* gains, Py_ssize_t count, float* ratio) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(count):
        ratio[x] *= gains[x]
