"""Multiplies a photo's own pixels by the gains of a grid, and blows no highlight."""

from libc.string cimport memcpy

from _core.base.image cimport Image, cropped, is_packed
from _core.base.scalar cimport clamp
from _core.base.scratch cimport Scratch, take, take_floats
from _core.base.status cimport OK, OUT_OF_MEMORY, Status
from _core.base.transfer cimport (
    POWER, is_hdr, raise_row, to_linear, to_narrow_gamut, to_stored, to_wide_gamut,
)
from _core.kernels.colours cimport add_colours, colour_count, read_colours
from _core.kernels.ratio cimport brightest_row, multiply_row, multiply_yuv_rows
from _core.kernels.srgb cimport srgb_gains, srgb_to_views
from _core.lighting.curves cimport larger, luma, shoulder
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
                               int planes, float white, bint change, float* ratio,
                               Scratch* scratch) noexcept nogil:
    """Hu and Wang's equation 9, I_target = R · I_source.

    Multiplies the pixels if `change`, and the image-sized `ratio` unless it is NULL. The gains are
    those of the values that `to_view` gives, and brighten none past `white`. They are one
    plane, or three for a colour image, and the ratio has as many channels.
    """
    cdef int mark = scratch.used, y, k, c
    cdef bint curved = image.transfer.curve != POWER
    cdef Enlarger[3] enlarger
    cdef Py_ssize_t size = grid.width * grid.height
    for k in range(planes):
        if start_enlarger(image, grid, gains + k * size, enlarger + k, scratch) != OK:
            return OUT_OF_MEMORY
    cdef Reach* reaches = <Reach*>take(scratch, grid.height * sizeof(Reach))
    cdef Reach[3] own
    cdef float* work = take_floats(scratch, (15 if curved or planes == 3 else 3)
                                   * (enlarger[0].width + BLOCK))
    if scratch.failed:
        return OUT_OF_MEMORY
    for k in range(grid.height):
        for c in range(planes):
            own[c] = _reach(gains + c * size + k * grid.width, enlarger[0].columns, grid.width)
        reaches[k] = _joined(own, 0, planes - 1)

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
        if curved or planes == 3:
            _multiply_colours(image, enlarger, planes, y, reach, white, change, ratio, work)
        elif enlarger[0].is_fixed and is_packed(image) and not image.u and change and not ratio:
            for k in range(y, min(y + 2, image.height)):
                _multiply_bytes(image, enlarger, k, reach, work)
        else:
            _multiply_pair(image, enlarger, y, reach, change, ratio, work)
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


cdef inline void _multiply_colours(const Image* image, Enlarger* enlargers, int planes, int y,
                                   Reach reach, float white, bint change, float* ratio,
                                   float* work) noexcept nogil:
    """Two rows whose channels do not share one gain on their stored values."""
    cdef Py_ssize_t rows = min(2, image.height - y), count = reach.stop - reach.start, k, c, x
    cdef Image window = cropped(image, reach.start, y, count, rows)
    cdef float* gains = work + 6 * count
    cdef float* stored = gains + 3 * count
    cdef float* changes
    for k in range(rows):
        changes = work + 3 * k * count
        for c in range(planes):
            move_to_row(enlargers + c, y + k)
            row_gains(enlargers + c, reach.start, count, gains + c * count)
        read_colours(&window, k, stored)
        if image.transfer.curve == POWER:
            _roll_off(stored, 3 * count, gains)
            for x in range(3 * count):
                changes[x] = larger(stored[x], 0) * (gains[x] - <float>1)
        else:
            _change_light(image, stored, count, planes, white,
                          reach.bright_start < reach.bright_stop, gains, changes)
        if ratio:
            _multiply_ratio(image, stored, changes, count, planes, gains,
                            ratio + planes * ((y + k) * image.width + reach.start))
    if change:
        add_colours(&window, 0, work, work + 3 * count)


cdef inline void _change_light(const Image* image, float* stored, Py_ssize_t count, int planes,
                               float white, bint brightens, float* gains,
                               float* changes) noexcept nogil:
    """Under a curve that is no power, no gain on stored values is one on light.

    HDR is scaled as light, in BT.709's primaries if the gains have a colour, and sRGB as its view.
    Three rows of working memory follow `stored`.
    """
    cdef Py_ssize_t colours = colour_count(image), c, x
    cdef bint hdr = is_hdr(image.transfer)
    if hdr:
        to_linear(image.transfer, stored, colours * count, changes)
    else:
        srgb_to_views(stored, colours * count, changes)
    if brightens:
        _roll_off_light(image, changes, count, planes, white, gains, stored + 3 * count)
    if not hdr:
        for c in range(colours):
            srgb_gains(stored + c * count, changes + c * count, gains + c % planes * count, count,
                       changes + c * count)
        for x in range(colours * count):
            changes[x] = clamp(stored[x], 0, 1e6) * (changes[x] - <float>1)
        return
    raise_row(gains, planes * count, image.transfer.gamma, gains)
    if planes == 3:
        to_narrow_gamut(changes, changes + count, changes + 2 * count, count)
    for c in range(colours):
        _multiply(gains + c % planes * count, count, changes + c * count)
    if planes == 3:
        to_wide_gamut(changes, changes + count, changes + 2 * count, count)
        # Each gain now bears on every channel.
        for x in range(count):
            gains[x] = 1 if gains[x] == gains[count + x] == gains[2 * count + x] == 1 else 0
    to_stored(image.transfer, changes, colours * count, changes)
    for c in range(colours):
        _subtract(stored + c * count, gains, count, changes + c * count)


cdef inline void _multiply_ratio(const Image* image, const float* stored, const float* changes,
                                 Py_ssize_t count, int planes, const float* gains,
                                 float* ratio) noexcept nogil:
    cdef Py_ssize_t step = count if colour_count(image) == 3 else 0, x, c, i
    if planes == 1:
        for x in range(count):
            ratio[x] *= <float>1 + (
                luma(changes[x], changes[step + x], changes[2 * step + x])
                / larger(luma(stored[x], stored[step + x], stored[2 * step + x]), 1e-6))
        return
    for c in range(3):
        i = (2 - c if image.bgr else c) * count
        for x in range(count):
            ratio[3 * x + c] *= (gains[i + x] if image.transfer.curve == POWER
                                 else 1 + changes[i + x] / larger(stored[i + x], 1e-6))


cdef inline void _roll_off_light(const Image* image, const float* light, Py_ssize_t count,
                                 int planes, float white, float* gains,
                                 float* peaks) noexcept nogil:
    """One gain gives way to the brightest channel, and three each to their own."""
    cdef Py_ssize_t x
    memcpy(peaks, light, colour_count(image) * count * sizeof(float))
    if colour_count(image) == 3 and is_hdr(image.transfer):
        to_narrow_gamut(peaks, peaks + count, peaks + 2 * count, count)
    if colour_count(image) > planes:
        for x in range(count):
            peaks[x] = larger(larger(peaks[x], peaks[count + x]), peaks[2 * count + x])
    if is_hdr(image.transfer):
        raise_row(peaks, planes * count, 1 / image.transfer.gamma, peaks)
    for x in range(planes * count):
        peaks[x] *= <float>1 / white
    _roll_off(peaks, planes * count, gains)


cdef inline void _subtract(const float* stored, const float* gains, Py_ssize_t count,
                           float* values) noexcept nogil:
    """New stored values become changes: none at a gain of 1, nor from what the curve cut off."""
    cdef Py_ssize_t x
    cdef float change
    for x in range(count):
        change = values[x] - clamp(stored[x], 0, 1)
        values[x] = change if gains[x] != 1 else 0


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
