"""Bilinear enlargement of a crop's planes to the image's pixels, in strips that fit the cache."""

from libc.math cimport ceilf
from libc.stdint cimport uint8_t
from libc.string cimport memset

from _core.base.image cimport Image
from _core.base.scalar cimport clamp
from _core.kernels.wide cimport LANES, fvec, lane_numbers, load, splat, store
from _core.portraits.crop cimport CELLS, Axis, Crop
from _core.portraits.pixels cimport RUN

cdef enum:
    PLANES = 13
    # A strip's pixels, and room for a vector to spill.
    STRIDE = RUN + 16
    MOST_VECTORS = RUN >> 2

cdef struct Span:
    int start, stop

cdef struct Enlargement:
    const Crop* crop
    const float* planes[PLANES]
    # How many of them each row of cells needs.
    int[CELLS] counts
    # For each cell, bits that say which work the pixels around it need.
    const uint8_t* needs
    # The first pixel at or after each cell's centre, and the pixels that the crop covers.
    int[CELLS] columns, rows
    Span across, down
    # The pixels that matter between each row of cells and the next.
    Span[CELLS] reach
    # Whether rows of pixels go in pairs, which share their chroma.
    bint paired

cdef struct Strip:
    # An even and an odd row of cells, widened to RUN pixels from `left`, and which rows they are.
    float[2][PLANES * STRIDE] widened
    # The needs of each vector of those pixels.
    uint8_t[2][MOST_VECTORS] needs
    int[2] held
    # The row of cells at or above the current row of pixels.
    int left, band

cdef struct Ramp:
    # A vector of pixels from `x`, and how far each lies between two cells.
    float[LANES] shares
    int x, before, after

cdef struct Row:
    # A strip's row of pixels lies `share` of the way from `upper` to `lower`.
    const float* upper
    const float* lower
    float share
    const uint8_t* upper_needs
    const uint8_t* lower_needs


cdef inline void place_pixels(Enlargement* enlargement, const Image* image,
                              const Crop* crop) noexcept nogil:
    """The spans are of whole vectors, if they can be. The caller sets the rest."""
    enlargement.crop, enlargement.paired = crop, image.chroma_y_shift
    enlargement.across = _pixels(&crop.across, image.width, enlargement.columns)
    enlargement.down = _pixels(&crop.down, image.height, enlargement.rows)


cdef inline Span _pixels(const Axis* axis, Py_ssize_t size, int* firsts) noexcept nogil:
    cdef int i
    for i in range(CELLS):
        firsts[i] = <int>ceilf(clamp(axis.centres[i], 0, size))
    return Span(firsts[0] & -16, min(firsts[CELLS - 1] + 15 & -16, size))


cdef inline Span joined(Span first, Span second) noexcept nogil:
    return Span(min(first.start, second.start), max(first.stop, second.stop))


cdef inline void start_strip(Strip* strip, const Enlargement* enlargement, int left) noexcept nogil:
    strip.left, strip.band = left, enlargement.crop.down.first
    strip.held[0] = strip.held[1] = -1


cdef inline Span reach_of_row(Strip* strip, const Enlargement* enlargement, int y) noexcept nogil:
    """Moves down to row y. The span counts from the strip's left, in whole vectors if it can."""
    while strip.band < enlargement.crop.down.last and enlargement.rows[strip.band + 1] <= y:
        strip.band += 1
    cdef Span reach = enlargement.reach[strip.band]
    cdef int start = max(reach.start - strip.left, 0), stop = min(reach.stop - strip.left, <int>RUN)
    if start >= stop:
        return Span(RUN, 0)
    return Span(start & -LANES,
                min(stop + LANES - 1 & -LANES, enlargement.across.stop - strip.left))


cdef inline Row row_of(Strip* strip, const Enlargement* enlargement, int y) noexcept nogil:
    """After `reach_of_row`. Past the image's last cells, their values run on."""
    cdef const Axis* down = &enlargement.crop.down
    cdef int above = strip.band, below = min(above + 1, down.last), row
    for row in range(above, below + 1):
        if strip.held[row & 1] != row:
            strip.held[row & 1] = row
            _widen(enlargement, row, strip.left, strip.widened[row & 1], strip.needs[row & 1])
    cdef Row current
    current.upper, current.lower = strip.widened[above & 1], strip.widened[below & 1]
    current.share = clamp((y - down.centres[above])
                          / (down.centres[below] - down.centres[above] + <float>1e-9), 0, 1)
    current.upper_needs, current.lower_needs = strip.needs[above & 1], strip.needs[below & 1]
    return current


cdef inline int needs_at(const Row* row, Py_ssize_t x) noexcept nogil:
    return row.upper_needs[<size_t>x // LANES] | row.lower_needs[<size_t>x // LANES]


cdef inline fvec enlarged(const Row* row, int plane, Py_ssize_t x) noexcept nogil:
    cdef fvec upper = load(row.upper + plane * STRIDE + x)
    return upper + splat(row.share) * (load(row.lower + plane * STRIDE + x) - upper)


cdef inline void _widen(const Enlargement* enlargement, Py_ssize_t row, int left, float* out,
                        uint8_t* needs) noexcept nogil:
    """Each ramp between two cells spills into the next, which overwrites it."""
    cdef const Axis* axis = &enlargement.crop.across
    cdef Py_ssize_t cell, before, after, stop, k, n, count = 0
    # The row serves the bands above and below it, in whole vectors; paired rows share their reach.
    cdef Span reach = Span(0, RUN)
    if not enlargement.paired:
        reach = joined(enlargement.reach[max(row - 1, enlargement.crop.down.first)],
                       enlargement.reach[row])
        reach = Span(max(reach.start - left, 0) & -LANES,
                     min(reach.stop - left + LANES, <int>RUN))
    cdef Py_ssize_t x = reach.start
    cdef float per_pixel
    cdef uint8_t need
    cdef Ramp[CELLS + 1 + MOST_VECTORS] ramps
    memset(needs, 0, MOST_VECTORS)
    for cell in range(axis.first, axis.last + 2):
        if x >= reach.stop:
            break
        stop = reach.stop if cell > axis.last else min(enlargement.columns[cell] - left, reach.stop)
        if stop <= x:
            continue
        before, after = max(cell - 1, axis.first), min(cell, axis.last)
        per_pixel = 1 / (axis.centres[after] - axis.centres[before]) if before < after else 0
        need = enlargement.needs[row * CELLS + before] | enlargement.needs[row * CELLS + after]
        needs[(stop - 1) // LANES] |= need
        while x < stop:
            needs[x // LANES] |= need
            ramps[count].x, ramps[count].before, ramps[count].after = x, before, after
            store(ramps[count].shares,
                  (lane_numbers() + splat(left + x - axis.centres[before])) * splat(per_pixel))
            x, count = x + LANES, count + 1
        x = stop
    # A plane at a time, as they lie so far apart that they would share one set of the cache.
    cdef const float* plane
    cdef fvec first
    for k in range(enlargement.counts[row]):
        plane = enlargement.planes[k] + row * CELLS
        for n in range(count):
            first = splat(plane[ramps[n].before])
            store(out + k * STRIDE + ramps[n].x,
                  first + load(ramps[n].shares) * (splat(plane[ramps[n].after]) - first))
