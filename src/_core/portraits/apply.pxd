"""Multiplies a photo's own pixels by a crop's gains, along the photo's own edges.

The network gives each cell's matte and gain as functions of a pixel's colour, as a guided filter
would (He, Sun and Tang, 2010). Those functions are enlarged, and each pixel evaluates its own.
"""

from libc.stdint cimport uint8_t
from libc.string cimport memcpy

from _core.base.image cimport Image
from _core.base.scratch cimport Scratch, take, take_floats
from _core.base.status cimport OK, OUT_OF_MEMORY, Status
from _core.base.vector cimport prefetch
from _core.kernels.runs cimport pixel_address
from _core.kernels.wide cimport LANES, at_least, at_most, fvec, lane_bits, less, load, splat, store
from _core.lighting.curves cimport larger, luma, smoothstep
from _core.portraits.crop cimport AREA, CELLS, Axis
from _core.portraits.enlarge cimport (
    PLANES, Enlargement, Row, Span, Strip, enlarged, joined, needs_at, place_pixels, reach_of_row,
    row_of, start_strip,
)
from _core.portraits.pixels cimport (
    RUN, Bytes, Pixels, Target, bytes_of, has_direct_bytes, multiply_pixels, read_pixels,
    scale_byte_colours, to_byte_gains, to_stored_gains, view_bytes,
)
from _core.portraits.portrait cimport Portrait

cdef extern from *:
    """
    #define MATTE_FROM -2.0f /* the log-odds at which the matte leaves 0 */
    #define MATTE_TO 2.0f
    #define SURE_ODDS 4.2f /* past these a cell's pixels are not asked */
    #define INSET 0.25f /* of that range, by which a lift starts later */
    #define PORE 0.04f /* smaller relative steps are texture, and never a shadow's edge */
    #define NOISE (2.5f / 255) /* smaller steps in a shadow are not lifted */
    #define COLOUR_NOISE (7.0f / 255) /* and smaller specks of colour, */
    #define SPECK_SHARE 1.6f /* which lose this many times their lift */
    #define PIXEL_KNEE 0.93f /* brightened values bend from this share of white on */
    """
    const float MATTE_FROM, MATTE_TO, SURE_ODDS, INSET, PORE, NOISE, COLOUR_NOISE, SPECK_SHARE
    const float PIXEL_KNEE

cdef enum:
    # The enlarged planes. Those of the matte come first, and then whatever it weighs.
    MATTE_OFFSET = 0
    MATTE_SLOPES = 1
    GAINS = 4
    EDGE = 7
    LEVEL = 8
    GRAIN = 9
    COLOURS = 10

cdef enum:
    HAS_MATTE = 1
    HAS_EDGE = 2
    HAS_GRAIN = 4
    HAS_LIFT = 8
    HAS_PERSON = 16


cdef inline Status start_matte(Enlargement* enlargement, const Image* image,
                               const Portrait* portrait, Scratch* scratch) noexcept nogil:
    """Sets the matte's planes, which stay in `scratch`, and its reach."""
    cdef float* planes = take_floats(scratch, 4 * AREA)
    if scratch.failed:
        return OUT_OF_MEMORY
    cdef int k, last = portrait.crop.down.last
    place_pixels(enlargement, image, &portrait.crop)
    for k in range(4):
        enlargement.planes[k] = planes + k * AREA
    for k in range(portrait.crop.down.first, last + 1):
        _matte_planes(portrait, k * CELLS, planes + k * CELLS)
        enlargement.reach[k] = _reach(enlargement, portrait.matte + k * CELLS)
    for k in range(portrait.crop.down.first, last):
        enlargement.reach[k] = joined(enlargement.reach[k], enlargement.reach[k + 1])
    return OK


cdef inline void _matte_planes(const Portrait* portrait, Py_ssize_t start,
                               float* planes) noexcept nogil:
    """One row, scaled so that the matte rises from 0 to 1 as offset + slopes · colour does."""
    cdef const float* colours = portrait.colours + start
    cdef const float* slopes = portrait.matte_slopes + start
    cdef float[CELLS] offsets, scales
    cdef float odds, per_odds = 1 / (MATTE_TO - MATTE_FROM)
    cdef Py_ssize_t x, c
    for x in range(CELLS):
        odds = 2 * portrait.matte[start + x]
        offsets[x] = (odds - MATTE_FROM) * per_odds
        scales[x] = (<float>4 * per_odds
                     * smoothstep(larger(odds, -odds), SURE_ODDS, SURE_ODDS - <float>1.2)
                     / (luma(colours[x], colours[AREA + x], colours[2 * AREA + x]) + <float>0.15))
    for c in range(3):
        for x in range(CELLS):
            offsets[x] -= scales[x] * slopes[c * AREA + x] * colours[c * AREA + x]
            planes[(1 + c) * AREA + x] = scales[x] * slopes[c * AREA + x]
    for x in range(CELLS):
        planes[x] = offsets[x]


cdef inline Span _reach(const Enlargement* enlargement, const float* matte) noexcept nogil:
    """The pixels between the cells on either side that are surely not the person."""
    cdef const Axis* axis = &enlargement.crop.across
    cdef int first = axis.first, last = axis.last
    while first <= last and 2 * matte[first] <= -SURE_ODDS:
        first += 1
    while first <= last and 2 * matte[last] <= -SURE_ODDS:
        last -= 1
    if first > last:
        return Span(enlargement.across.stop, 0)
    return Span(enlargement.columns[first - 1] if first > axis.first else enlargement.across.start,
                enlargement.columns[last + 1] if last < axis.last else enlargement.across.stop)


cdef inline fvec matte_of(const Row* row, Py_ssize_t x, const fvec* colour) noexcept nogil:
    return eased(_matte_ramp(row, x, colour))


cdef inline fvec _matte_ramp(const Row* row, Py_ssize_t x, const fvec* colour) noexcept nogil:
    cdef fvec t = enlarged(row, MATTE_OFFSET, x)
    cdef int c
    for c in range(3):
        t = t + enlarged(row, MATTE_SLOPES + c, x) * colour[c]
    return t


cdef inline fvec eased(fvec t) noexcept nogil:
    """`smoothstep` from 0 to 1."""
    t = _within(t, splat(0), splat(1))
    return t * t * (splat(3) - t - t)


cdef inline Status apply_portrait(const Image* image, const Portrait* portrait, float raised,
                                  Target target, Scratch* scratch) noexcept nogil:
    """Its stops must have become gains. Off the matte, pixels stay exactly as they are.

    The whole picture, and its noise, may have been `raised` by some stops already.
    """
    cdef const float* gains = portrait.stops
    cdef int mark = scratch.used, k
    cdef Enlargement enlargement
    cdef float* planes = take_floats(scratch, 2 * AREA)
    cdef uint8_t* needs = <uint8_t*>take(scratch, AREA)
    cdef Strip* strips = <Strip*>take(scratch, 2 * sizeof(Strip))
    if scratch.failed or start_matte(&enlargement, image, portrait, scratch) != OK:
        return OUT_OF_MEMORY
    for k in range(3):
        enlargement.planes[GAINS + k] = gains + k * AREA
        enlargement.planes[COLOURS + k] = portrait.colours + k * AREA
    enlargement.planes[EDGE] = portrait.edge
    enlargement.planes[LEVEL], enlargement.planes[GRAIN] = planes, planes + AREA
    enlargement.needs = needs
    _cell_needs(portrait, 2 ** raised, planes, needs)
    _count_planes(needs, enlargement.counts)
    cdef int left = enlargement.across.start
    while left < enlargement.across.stop:
        for k in range(2):
            start_strip(strips + k, &enlargement, left)
        _apply_strip(image, &enlargement, strips, portrait.white, target)
        left += RUN
    scratch.used = mark
    return OK


cdef inline void _cell_needs(const Portrait* portrait, float raised, float* planes,
                             uint8_t* needs) noexcept nogil:
    """Also fills the planes of the level and of the grain."""
    cdef const float* colours = portrait.colours
    cdef const float* matte = portrait.matte
    cdef const float* edge = portrait.edge
    cdef const float* gains = portrait.stops
    cdef const float* across = &portrait.crop.across.places[0]
    cdef float[CELLS] grain
    cdef float sure = SURE_ODDS / 2, down, lift, level
    cdef Py_ssize_t x, y, i
    for i in range(AREA):
        planes[i] = luma(colours[i], colours[AREA + i], colours[2 * AREA + i]) + PORE
    for y in range(CELLS):
        down = portrait.crop.down.places[y] ** 2
        for x in range(CELLS):
            i, lift = y * CELLS + x, larger(raised * gains[AREA + y * CELLS + x], 1)
            # On the smooth skin of a face, grain shows in lighter shadows too.
            level = planes[i] / raised + <float>0.25 * smoothstep(across[x] ** 2 + down, 0.5, 1)
            grain[x] = ((<float>1 - <float>1 / lift) * smoothstep(lift, 1.2, 1.6)
                        * smoothstep(level, 0.55, 0.3) * smoothstep(matte[i], -sure, 0))
        memcpy(planes + AREA + y * CELLS, grain, sizeof(grain))
    for i in range(AREA):
        needs[i] = (HAS_MATTE * (matte[i] < sure) + HAS_EDGE * (edge[i] > 0)
                    + HAS_PERSON * (matte[i] > -sure) + HAS_GRAIN * (planes[AREA + i] > 0)
                    + HAS_LIFT * (larger(larger(gains[i], gains[AREA + i]),
                                         gains[2 * AREA + i]) + edge[i] > 1))


cdef inline void _count_planes(const uint8_t* needs, int* counts) noexcept nogil:
    """A row of cells is widened for the pixels above and below it."""
    cdef Py_ssize_t y, i
    cdef uint8_t near
    for y in range(CELLS):
        near = 0
        for i in range(max(y - 1, 0) * CELLS, min(y + 2, <Py_ssize_t>CELLS) * CELLS):
            near |= needs[i]
        counts[y] = PLANES if near & HAS_GRAIN else GRAIN if near & HAS_EDGE else EDGE


cdef inline void _apply_strip(const Image* image, const Enlargement* enlargement, Strip* strips,
                              float white, Target target) noexcept nogil:
    """Rows that share chroma go together, each with a strip of its own."""
    cdef int y = enlargement.down.start, step = 1 << image.chroma_y_shift, left = strips.left
    cdef bint direct = has_direct_bytes(image)
    cdef Target own = target
    cdef Pixels[2] pixels
    cdef int rows, k
    cdef Span reach
    while y < enlargement.down.stop:
        rows, reach = min(step, image.height - y), Span(RUN, 0)
        for k in range(rows):
            reach = joined(reach, reach_of_row(strips + k, enlargement, y + k))
        if direct and reach.start < reach.stop:
            if target.ratio:
                own.ratio = target.ratio + 3 * (y * image.width + left)
            reach.start = _multiply_bytes(row_of(strips, enlargement, y), reach, bytes_of(image),
                                          pixel_address(image, left, y), 4 * image.row_stride, own)
        if reach.start < reach.stop:
            for k in range(rows):
                read_pixels(image, left + reach.start, y + k, reach.stop - reach.start, 0,
                            white, pixels + k)
                _run_gains(row_of(strips + k, enlargement, y + k), reach, pixels + k)
                to_stored_gains(image, pixels + k)
            multiply_pixels(image, left + reach.start, y, pixels, rows, target)
        y += step


cdef inline int _multiply_bytes(Row row, Span reach, Bytes kind, uint8_t* pixels, Py_ssize_t ahead,
                                Target target) noexcept nogil:
    """Whole vectors of packed 8-bit pixels. The ratio starts where `pixels` do. Returns the end."""
    cdef fvec[3] samples, colour, gain
    cdef float[16] lanes
    cdef Py_ssize_t x = reach.start, c, i
    while x + LANES <= reach.stop:
        if not needs_at(&row, x) & HAS_PERSON:
            x += LANES
            continue
        # Short runs down a strip are a pattern that the processor does not foresee.
        prefetch(pixels + kind.size * x, ahead)
        view_bytes(pixels + kind.size * x, kind, 0, samples, colour)
        _cell_gains(&row, x, colour, gain)
        _fit_gains(&row, x, colour, gain)
        to_byte_gains(kind, samples, colour, gain)
        if target.ratio:
            for c in range(3):
                store(lanes, gain[2 - c if kind.backwards else c])
                for i in range(LANES):
                    target.ratio[3 * (x + i) + c] *= lanes[i]
        if target.change:
            scale_byte_colours(pixels + kind.size * x, kind, samples, gain)
        x += LANES
    return x


cdef inline void _run_gains(Row row, Span reach, Pixels* pixels) noexcept nogil:
    cdef fvec[3] colour, gain
    cdef Py_ssize_t i = 0, c
    while i < reach.stop - reach.start:
        for c in range(3):
            colour[c] = load(pixels.view + c * RUN + i)
        _cell_gains(&row, reach.start + i, colour, gain)
        _fit_gains(&row, reach.start + i, colour, gain)
        for c in range(3):
            store(&pixels.gains[c * RUN + i], gain[c])
        i += LANES


cdef inline void _cell_gains(const Row* row, Py_ssize_t x, const fvec* colour,
                             fvec* gain) noexcept nogil:
    """Apart from `_fit_gains`, as GCC would not inline the two as one."""
    cdef int c
    for c in range(3):
        gain[c] = enlarged(row, GAINS + c, x)
    if needs_at(row, x) & HAS_GRAIN:
        _spare_grain(row, x, colour, gain)


cdef inline void _fit_gains(const Row* row, Py_ssize_t x, const fvec* colour,
                            fvec* gain) noexcept nogil:
    """Most pixels lie inside the person, on no edge, and need only their cells' gains."""
    cdef int needs = needs_at(row, x), c
    cdef fvec one = splat(1), share, inner
    if needs & HAS_EDGE:
        share = _edge_gain(row, x, colour)
        for c in range(3):
            gain[c] = gain[c] * share
    if needs & HAS_MATTE:
        share = _matte_ramp(row, x, colour)
        inner, share = eased(share - splat(INSET)), eased(share)
        inner = inner * share * share
        # A pixel that is partly background takes less of a lift, or the outline would glow.
        for c in range(3):
            gain[c] = gain[c] - one
            gain[c] = one + at_most(share * gain[c], inner * gain[c])
    if needs & HAS_LIFT:
        bend_gains(colour, PIXEL_KNEE, 1, gain)


cdef inline void _spare_grain(const Row* row, Py_ssize_t x, const fvec* colour,
                              fvec* gain) noexcept nogil:
    """A pixel's small departure from its cell keeps its size, where the gain would magnify it."""
    cdef fvec[3] cell
    cdef int c
    for c in range(3):
        cell[c] = enlarged(row, COLOURS + c, x)
    cdef fvec share = enlarged(row, GRAIN, x), level = enlarged(row, LEVEL, x), speck
    cdef fvec step = _step_from(level, colour), relative = step / level
    cdef fvec grain = share * _within(step, splat(-NOISE), splat(NOISE))
    share = at_most(share * splat(SPECK_SHARE), splat(0.85))
    for c in range(3):
        speck = _within(colour[c] - cell[c] - relative * (cell[c] + splat(PORE)),
                        splat(-COLOUR_NOISE), splat(COLOUR_NOISE))
        gain[c] = gain[c] * at_least(
            splat(1) - (grain + share * speck) / (colour[c] + splat(NOISE / 2)), splat(0.1))


cdef inline fvec _step_from(fvec level, const fvec* colour) noexcept nogil:
    return (splat(PORE) - level + splat(0.299) * colour[0] + splat(0.587) * colour[1]
            + splat(0.114) * colour[2])


cdef inline fvec _edge_gain(const Row* row, Py_ssize_t x, const fvec* colour) noexcept nogil:
    """Takes out the share of a pixel's step from its cell that is a shadow's edge."""
    cdef fvec level = enlarged(row, LEVEL, x), step = _step_from(level, colour)
    step = step - _within(step, splat(-PORE) * level, splat(PORE) * level)
    return level / (level + enlarged(row, EDGE, x) * step)


cdef inline void bend_gains(const fvec* colour, float knee, float ceiling,
                            fvec* gain) noexcept nogil:
    """Lowers gains so that what they brighten bends from `knee` on, and stays below `ceiling`.

    All channels give way with the brightest, so hue holds where clipping would shift it.
    """
    cdef fvec after = at_least(at_least(colour[0] * gain[0], colour[1] * gain[1]),
                               at_least(colour[2] * gain[2], splat(knee)))
    if not lane_bits(less(splat(knee), after)):
        return
    cdef fvec before = at_least(at_least(colour[0], colour[1]), at_least(colour[2], splat(knee)))
    cdef fvec over = at_least(after - before, splat(0))
    cdef fvec room = at_least(splat(ceiling) - before, splat(1e-6))
    cdef fvec scale = splat(1) - over * over / ((room + over) * after)
    cdef int c
    for c in range(3):
        gain[c] = gain[c] * scale


cdef inline void roll_off(const float* colours, Py_ssize_t stride, Py_ssize_t count, float knee,
                          float ceiling, float* gains) noexcept nogil:
    """The same for three runs of whole vectors, `stride` apart."""
    cdef fvec[3] colour, gain
    cdef Py_ssize_t i = 0, c
    while i < count:
        for c in range(3):
            colour[c], gain[c] = load(colours + c * stride + i), load(gains + c * stride + i)
        bend_gains(colour, knee, ceiling, gain)
        for c in range(3):
            store(gains + c * stride + i, gain[c])
        i += LANES


cdef inline fvec _within(fvec values, fvec low, fvec high) noexcept nogil:
    return at_most(at_least(values, low), high)
