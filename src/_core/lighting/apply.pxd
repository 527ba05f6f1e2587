"""Multiplies a photo's own pixels by the gains of a grid, enlarged row by row."""

from libc.math cimport ceilf

from _core.base.image cimport Image, cropped
from _core.base.scalar cimport clamp
from _core.base.scratch cimport Scratch, take, take_floats
from _core.base.status cimport OK, OUT_OF_MEMORY, Status
from _core.base.vector cimport f32x8, load8, muladd8, splat8, store8
from _core.kernels.ratio cimport brightest_row, multiply_row, multiply_yuv_rows
from _core.lighting.curves cimport larger
from _core.lighting.grid cimport Grid

cdef struct Reach:
    # The pixels of a row whose gain is not 1, and those whose gain is above 1.
    int start, stop, bright_start, bright_stop

cdef struct Enlarger:
    const Grid* grid
    const float* gains
    # The first pixel at or after each column of cells.
    const int* columns
    # Two rows of cells, widened to pixels and indexed from columns[0], and which rows they are.
    float* widened[2]
    int[2] rows


cdef inline Status apply_gains(const Image* image, const Grid* grid, const float* gains,
                               bint change, float* ratio, Scratch* scratch) noexcept nogil:
    """Multiply the pixels if `change`, and the image-sized `ratio` unless it is NULL."""
    cdef int mark = scratch.used, i
    cdef int* columns = <int*>take(scratch, grid.width * sizeof(int))
    cdef Reach* reaches = <Reach*>take(scratch, grid.height * sizeof(Reach))
    if scratch.failed:
        return OUT_OF_MEMORY
    for i in range(grid.width):
        columns[i] = _pixel_after(grid.x + i * grid.cell, image.width)
    cdef Py_ssize_t left = columns[0], length = columns[grid.width - 1] - left + 16
    cdef float* buffers = take_floats(scratch, 5 * length)
    if scratch.failed:
        return OUT_OF_MEMORY
    for i in range(5 * length):
        buffers[i] = 1
    for i in range(grid.height):
        reaches[i] = _reach(gains + i * grid.width, columns, grid.width)
    cdef Enlarger enlarger
    enlarger.grid, enlarger.gains, enlarger.columns = grid, gains, columns
    enlarger.widened[0], enlarger.widened[1] = buffers + 1, buffers + length + 1
    enlarger.rows[0] = enlarger.rows[1] = -1
    cdef float* pair = buffers + 2 * length
    cdef float* peaks = buffers + 4 * length

    # Rows go in pairs, from even columns, since that is how YUV frames share their chroma.
    cdef int top = _pixel_after(grid.y, image.height) & ~1, y, k, count
    cdef int bottom = _pixel_after(grid.y + (grid.height - 1) * grid.cell, image.height)
    cdef Reach reach
    cdef Image window
    cdef float* row
    for y in range(top, bottom, 2):
        reach = _joined(reaches, <int>_row_of(grid, y), <int>_row_of(grid, y + 1) + 1)
        if reach.start >= reach.stop:
            continue
        reach.start, reach.stop = reach.start & ~1, min((reach.stop + 1) & ~1, image.width)
        reach.bright_start &= ~1
        count = min(2, image.height - y)
        for k in range(count):
            row = pair + k * length
            _enlarge(&enlarger, y + k, reach.start - left, reach.stop - reach.start, row)
            if reach.bright_start < reach.bright_stop:
                window = cropped(image, reach.bright_start, y,
                                 reach.bright_stop - reach.bright_start, count)
                brightest_row(&window, k, peaks)
                _roll_off(peaks, window.width, row + reach.bright_start - reach.start)
            if ratio:
                _multiply(row, reach.stop - reach.start, ratio + (y + k) * image.width + reach.start)
        window = cropped(image, reach.start, y, reach.stop - reach.start, count)
        if change and image.u:
            multiply_yuv_rows(&window, &window, 0, pair, pair + length)
        elif change:
            for k in range(count):
                multiply_row(&window, &window, k, pair + k * length, 1)
    scratch.used = mark
    return OK


cdef inline int _pixel_after(float position, Py_ssize_t size) noexcept nogil:
    return <int>ceilf(clamp(position, 0, size))


cdef inline float _row_of(const Grid* grid, int y) noexcept nogil:
    return clamp((y - grid.y) / grid.cell, 0, grid.height - <float>1.001)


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


cdef inline void _enlarge(Enlarger* enlarger, int y, Py_ssize_t start, Py_ssize_t count,
                          float* out) noexcept nogil:
    cdef float share = _row_of(enlarger.grid, y)
    cdef int row = <int>share
    cdef const float* upper = _widened(enlarger, row) + start
    cdef const float* lower = _widened(enlarger, row + 1) + start
    cdef Py_ssize_t x
    share -= row
    for x in range(count):
        out[x] = upper[x] + share * (lower[x] - upper[x])


cdef inline const float* _widened(Enlarger* enlarger, int row) noexcept nogil:
    cdef float* out = enlarger.widened[row & 1]
    if enlarger.rows[row & 1] == row:
        return out
    enlarger.rows[row & 1] = row
    cdef const Grid* grid = enlarger.grid
    cdef const float* gains = enlarger.gains + row * grid.width
    cdef const int* columns = enlarger.columns
    cdef float[8] steps = [0, 1, 2, 3, 4, 5, 6, 7]
    cdef f32x8 ramp = load8(steps)
    cdef float slope, value, per_pixel = 1 / grid.cell, centre = grid.x, cell = grid.cell
    cdef Py_ssize_t i, x, left = columns[0]
    for i in range(grid.width - 1):
        slope = (gains[i + 1] - gains[i]) * per_pixel
        value = gains[i] + slope * (columns[i] - (centre + i * cell))
        # Eight pixels at a time. What spills past this cell is overwritten by the next.
        for x in range(columns[i] - left, columns[i + 1] - left, 8):
            store8(out + x, muladd8(ramp, splat8(slope), splat8(value)))
            value += 8 * slope
    out[columns[grid.width - 1] - left] = gains[grid.width - 1]
    return out


cdef inline void _roll_off(const float* peaks, Py_ssize_t count, float* gains) noexcept nogil:
    """Bend brightened values above a knee so that only white becomes white.

    All channels share the gain of the brightest, so hue holds where clipping would shift it.
    """
    cdef float knee = 0.7, room = 1 - knee, peak, lift, over
    cdef Py_ssize_t x
    for x in range(count):
        peak, lift = clamp(peaks[x], 1e-3, 1), larger(gains[x] - 1, 0)
        over = larger(gains[x] * peak - knee, 0)
        gains[x] -= over * over * lift / (peak * (room * (room + lift) + over * lift))


cdef inline void _multiply(const float* gains, Py_ssize_t count, float* ratio) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(count):
        ratio[x] *= gains[x]
