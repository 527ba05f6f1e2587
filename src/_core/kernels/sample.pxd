"""Bilinear sampling of a run of points into a row of pixels. The image's edge repeats.

One pass over a chunk of points finds each one's taps, and another blends them in the way that
suits the layout. The vector blends load whole words, and so a few bytes beyond a tap; a chunk
where those would leave the image's memory is blended one sample at a time.
"""

from libc.stdint cimport INT32_MAX, int32_t, uint8_t, uint16_t
from libc.string cimport memset

from _core.base.image cimport UINT8, UINT16, Image, array_image, is_packed, pixel_t, sample_size
from _core.base.scalar cimport clamp
from _core.base.vector cimport prefetch
from _core.kernels.runs cimport channel_of, pixel_address, read_run, write_run
from _core.kernels.wide cimport (
    FAST_BYTE_SHUFFLE, LANES, across_quads, add_pair_products, at_least, at_most, float_bits, fvec,
    gather_float_pairs, gather_pixels, gather_shuffled, gather_words, ivec, lane_bits, load,
    load_ints, repeated, rounded, splat, splat_int, store, store_byte_pixels, store_ints,
    store_lanes, to_floats, truncated, widened_bytes, without_fourths,
)

cdef enum:
    SAMPLE_CHUNK = 256
    SAMPLE_PADDING = 16
    # Two such weights times two bytes fit the int16 pair product.
    WEIGHT_BITS = 14
    # A larger image is prefetched, this many rows below the taps.
    CACHED_BYTES = 1 << 19
    ROWS_AHEAD = 3

cdef enum Blend:
    SAMPLE_BY_SAMPLE
    PLANE_BY_PLANE
    PIXEL_BY_PIXEL
    SHUFFLED_BYTES

cdef struct Sampler:
    const Image* image
    Blend blend
    # Bytes from a tap to its neighbours; 0 along a side of one pixel.
    Py_ssize_t right, down
    # Vector loads start this far from the upper left tap, whose offset must not pass the limit.
    Py_ssize_t lead
    int32_t last_safe_offset
    bint large
    # If not NULL, offsets are into this copy, where each byte is followed by the one below it.
    const uint8_t* pairs
    int32_t byte_order[16]
    # On the last column or row the taps start one earlier, so all four always exist.
    float last_x, last_y, last_left, last_top

cdef union Packed:
    # Three channels leave room for a blend's last, overlong store; four need none.
    uint8_t bytes[4 * SAMPLE_CHUNK]
    uint16_t shorts[4 * SAMPLE_CHUNK]
    float floats[4 * SAMPLE_CHUNK]
    fvec alignment

cdef struct Taps:
    fvec alignment
    int32_t offsets[SAMPLE_CHUNK]
    float across[SAMPLE_CHUNK]
    float down[SAMPLE_CHUNK]


cdef inline Sampler sampler_of(const Image* image) noexcept nogil:
    cdef Sampler sampler
    cdef Py_ssize_t size = sample_size(image), channels = image.channels, c, left
    cdef Py_ssize_t right = image.pixel_stride if image.width > 1 else 0
    cdef Py_ssize_t down = image.row_stride if image.height > 1 else 0
    cdef Py_ssize_t width = (image.width - 1) * right, height = (image.height - 1) * down
    cdef Py_ssize_t depth = (channels - 1) * image.channel_stride
    # The end of the furthest load, from the upper left tap's row.
    cdef Py_ssize_t reach = max(right, 0) + max(depth, 0) + 4
    memset(&sampler, 0, sizeof(Sampler))
    sampler.image, sampler.right, sampler.down = image, right, down
    sampler.last_x, sampler.last_left = image.width - 1, max(image.width - 2, 0)
    sampler.last_y, sampler.last_top = image.height - 1, max(image.height - 2, 0)
    sampler.blend = PLANE_BY_PLANE
    sampler.large = image.width * image.height * channels * size > CACHED_BYTES
    if _magnitude(width) + _magnitude(height) + _magnitude(depth) > INT32_MAX - 64:
        sampler.blend = SAMPLE_BY_SAMPLE
        return sampler
    if (FAST_BYTE_SHUFFLE and size == 1 and channels >= 3
            and _magnitude(right) + _magnitude(depth) < 8):
        sampler.blend, sampler.lead = SHUFFLED_BYTES, min(right, 0) + min(depth, 0)
        reach = sampler.lead + 8
        for c in range(16):
            left = min(c % 4, channels - 1) * image.channel_stride - sampler.lead
            # A set top bit asks the shuffle for a zero.
            sampler.byte_order[c] = <int32_t>(left + ((left + right) << 16) - 0x7fff8000)
    elif channels >= 3 and image.channel_stride == size:
        sampler.blend, reach = PIXEL_BY_PIXEL, max(right, 0) + 4 * size
    sampler.last_safe_offset = <int32_t>(max(width, 0) + max(height, 0) + max(depth, 0) + size
                                         - max(down, 0) - reach)
    return sampler


cdef inline bint can_pair_rows(const Image* image) noexcept nogil:
    return (image.type == UINT8 and image.channels == image.pixel_stride == 1
            and image.width >= 2 * LANES and image.height > 1
            and 4 * image.width * image.height <= CACHED_BYTES)


cdef inline void pair_rows(Sampler* sampler, uint8_t* pairs) noexcept nogil:
    """Loads limit a grey warp, and from this copy, of twice the size, one gives all four taps."""
    cdef Py_ssize_t width = sampler.image.width, down = sampler.down, x, y
    cdef const uint8_t* row
    for y in range(sampler.image.height - 1):
        row, x = sampler.image.data + y * down, 0
        while x < width:
            x = min(x, width - 2 * LANES)
            store_ints(pairs + 2 * (y * width + x),
                       widened_bytes(row + x) | widened_bytes(row + down + x) << 8)
            x += 2 * LANES
    sampler.pairs, sampler.right, sampler.down = pairs, 2, 2 * width
    sampler.blend, sampler.last_safe_offset = PLANE_BY_PLANE, INT32_MAX


cdef inline void sample_run(const Image* image, const float* xs, const float* ys, int count,
                            const Image* out, int x, int y) noexcept nogil:
    """Sample at (xs[i], ys[i]) into pixel (x + i, y) of `out`, of the image's type and channels."""
    cdef Sampler sampler = sampler_of(image)
    cdef int whole = count - count % SAMPLE_PADDING, i
    cdef float[SAMPLE_PADDING] last_xs
    cdef float[SAMPLE_PADDING] last_ys
    for i in range(SAMPLE_PADDING):
        last_xs[i] = xs[whole + i] if whole + i < count else 0
        last_ys[i] = ys[whole + i] if whole + i < count else 0
    sample_padded_run(&sampler, xs, ys, whole, out, x, y)
    sample_padded_run(&sampler, last_xs, last_ys, count - whole, out, x + whole, y)


cdef inline void sample_padded_run(const Sampler* sampler, const float* xs, const float* ys,
                                   int count, const Image* out, int x, int y) noexcept nogil:
    """`sample_run` where the coordinates can be read to a multiple of SAMPLE_PADDING."""
    cdef Packed packed
    cdef int done = 0, size
    while done < count:
        size = min(count - done, <int>SAMPLE_CHUNK)
        if out.type == UINT8:
            _sample_chunk(sampler, xs + done, ys + done, size, out, x + done, y, packed.bytes)
        elif out.type == UINT16:
            _sample_chunk(sampler, xs + done, ys + done, size, out, x + done, y, packed.shorts)
        else:
            _sample_chunk(sampler, xs + done, ys + done, size, out, x + done, y, packed.floats)
        done += size


cdef inline void _sample_chunk(const Sampler* sampler, const float* xs, const float* ys, int count,
                               const Image* out, int x, int y, pixel_t* packed) noexcept nogil:
    cdef Taps taps
    if sampler.blend == SAMPLE_BY_SAMPLE or not _find_taps(sampler, xs, ys, count, &taps):
        _blend_samples(sampler, xs, ys, count, packed)
        write_run(out, x, y, count, packed)
        return
    if sampler.large:
        _fetch_ahead(sampler, &taps, count, out, x, y)
    if sampler.blend == SHUFFLED_BYTES:
        _blend_bytes(sampler, &taps, count, <uint8_t*>packed)
    elif sampler.blend == PIXEL_BY_PIXEL:
        _blend_pixels(sampler, &taps, count, packed)
    else:
        _blend_planes(sampler, &taps, count, out, x, y, packed)
        return
    write_run(out, x, y, count, packed)


cdef inline bint _find_taps(const Sampler* sampler, const float* xs, const float* ys, int count,
                            Taps* taps) noexcept nogil:
    """Whether vector loads at all the taps stay inside the image's memory."""
    cdef Py_ssize_t i = 0
    cdef fvec zero = splat(0), last_x = splat(sampler.last_x), last_y = splat(sampler.last_y), x, y
    cdef fvec last_left = splat(sampler.last_left), last_top = splat(sampler.last_top)
    cdef ivec right = splat_int(sampler.right), down = splat_int(sampler.down), left, top, offset
    cdef ivec limit = splat_int(sampler.last_safe_offset), unsafe = splat_int(0)
    while i < count:
        x, y = at_least(load(xs + i), zero), at_least(load(ys + i), zero)
        left, top = truncated(at_most(x, last_left)), truncated(at_most(y, last_top))
        offset = left * right + top * down
        unsafe = unsafe | (limit - offset)
        store_ints(taps.offsets + i, offset)
        store(taps.across + i, at_most(x, last_x) - to_floats(left))
        store(taps.down + i, at_most(y, last_y) - to_floats(top))
        i += LANES
    return not lane_bits(unsafe)


cdef inline void _fetch_ahead(const Sampler* sampler, const Taps* taps, int count, const Image* out,
                              int x, int y) noexcept nogil:
    """Gathers are too long for the processor to look far ahead. A face is seldom upside down."""
    cdef Py_ssize_t travel = _magnitude(<Py_ssize_t>taps.offsets[count - 1] - taps.offsets[0])
    # A tilted run meets a new cache line in each row that it crosses.
    cdef bint tilted = 6 * travel > count * _magnitude(sampler.down)
    cdef Py_ssize_t step = 3 if tilted else 16 >> <int>out.type, i = 0
    while i < count:
        prefetch(sampler.image.data, taps.offsets[i] + ROWS_AHEAD * sampler.down)
        prefetch(pixel_address(out, x + i, y), out.row_stride)
        i += step


cdef inline void _blend_bytes(const Sampler* sampler, const Taps* taps, int count,
                              uint8_t* packed) noexcept nogil:
    """In fixed point, with each lane holding the weights of a left and a right tap."""
    cdef const uint8_t* top = sampler.image.data + sampler.lead
    cdef const uint8_t* bottom = top + sampler.down
    cdef Py_ssize_t channels = sampler.image.channels, i = 0, k
    cdef ivec order = load_ints(sampler.byte_order), half = splat_int(1 << (WEIGHT_BITS - 1))
    cdef ivec whole = splat_int(1 << WEIGHT_BITS), upper, lower
    cdef ivec[4] sums
    cdef fvec one = splat(1 << WEIGHT_BITS), across
    while i < count:
        across = load(taps.across + i)
        lower = rounded(load(taps.down + i) * one)
        upper, lower = _split_weight(whole - lower, across), _split_weight(lower, across)
        for k in range(4):
            sums[k] = add_pair_products(half, gather_shuffled(top, taps.offsets + i, k, order),
                                        across_quads(upper, k))
            sums[k] = add_pair_products(sums[k],
                                        gather_shuffled(bottom, taps.offsets + i, k, order),
                                        across_quads(lower, k)) >> WEIGHT_BITS
        store_byte_pixels(packed + i * channels, sums[0], sums[1], sums[2], sums[3], channels)
        i += LANES


cdef inline ivec _split_weight(ivec weight, fvec share) noexcept nogil:
    cdef ivec right = rounded(to_floats(weight) * share)
    return (weight - right) | (right << 16)


cdef inline void _blend_pixels(const Sampler* sampler, const Taps* taps, int count,
                               pixel_t* packed) noexcept nogil:
    """Each four lanes hold a pixel's channels."""
    cdef const uint8_t* top = sampler.image.data
    cdef const uint8_t* bottom = top + sampler.down
    cdef const int32_t* offsets
    cdef Py_ssize_t channels = sampler.image.channels, right = sampler.right, i = 0, k
    cdef int size = sizeof(pixel_t)
    cdef fvec across, down, share, value
    while i < count:
        across, down = load(taps.across + i), load(taps.down + i)
        for k in range(4):
            offsets = taps.offsets + i
            share = repeated(across, 4, k)
            value = _between(_between(gather_pixels(top, offsets, size),
                                      gather_pixels(top + right, offsets, size), share),
                             _between(gather_pixels(bottom, offsets, size),
                                      gather_pixels(bottom + right, offsets, size), share),
                             repeated(down, 4, k))
            store_lanes(packed + i * channels, without_fourths(value) if channels == 3 else value,
                        size)
            i += LANES // 4


cdef inline void _blend_planes(const Sampler* sampler, const Taps* taps, int count,
                               const Image* out, int x, int y, pixel_t* spare) noexcept nogil:
    cdef Py_ssize_t size = sizeof(pixel_t), c
    cdef bint direct = out.pixel_stride == size and count >= LANES
    cdef uint8_t* target = pixel_address(out, x, y)
    cdef Image view
    for c in range(out.channels):
        _blend_plane(sampler, c, taps, count, <pixel_t*>(target + c * out.channel_stride) if direct
                     else spare + c * SAMPLE_CHUNK)
    if not direct and is_packed(out):
        view = array_image(spare, count, 1, out.channels, size)
        view.pixel_stride, view.channel_stride = size, SAMPLE_CHUNK * size
        read_run(&view, 0, 0, count, <pixel_t*>target)
    elif not direct:
        for c in range(out.channels):
            view = channel_of(out, c)
            write_run(&view, x, y, count, spare + c * SAMPLE_CHUNK)


cdef inline void _blend_plane(const Sampler* sampler, Py_ssize_t channel, const Taps* taps,
                              int count, pixel_t* packed) noexcept nogil:
    """Writes exactly `count` samples if they fill a vector, as the last one then overlaps."""
    cdef const uint8_t* top = sampler.image.data + channel * sampler.image.channel_stride
    cdef const uint8_t* bottom = top + sampler.down
    cdef const uint8_t* pairs = sampler.pairs
    cdef Py_ssize_t right = sampler.right, last = max(count - LANES, 0), done = 0, i
    cdef const int32_t* at
    cdef fvec across
    cdef ivec words
    while pixel_t is uint8_t and pairs and done < count:
        i, done = min(done, last), done + LANES
        across, words = load(taps.across + i), gather_words(pairs, taps.offsets + i)
        _finish(_between(_byte(words, 0), _byte(words, 2), across),
                _between(_byte(words, 1), _byte(words, 3), across), taps, i, packed)
    while right == sizeof(pixel_t) and done < count:
        i, done = min(done, last), done + LANES
        at = taps.offsets + i
        across = load(taps.across + i)
        _finish(_between_adjacent(<const pixel_t*>top, at, across),
                _between_adjacent(<const pixel_t*>bottom, at, across), taps, i, packed)
    while done < count:
        i, done = min(done, last), done + LANES
        at = taps.offsets + i
        across = load(taps.across + i)
        _finish(_between(_gather(<const pixel_t*>top, at),
                         _gather(<const pixel_t*>(top + right), at), across),
                _between(_gather(<const pixel_t*>bottom, at),
                         _gather(<const pixel_t*>(bottom + right), at), across), taps, i, packed)


cdef inline void _finish(fvec upper, fvec lower, const Taps* taps, Py_ssize_t i,
                         pixel_t* packed) noexcept nogil:
    store_lanes(packed + i, _between(upper, lower, load(taps.down + i)), sizeof(pixel_t))


cdef inline fvec _between(fvec start, fvec end, fvec share) noexcept nogil:
    return start + (end - start) * share


cdef inline fvec _byte(ivec words, int which) noexcept nogil:
    return to_floats((words >> 8 * which) & splat_int(255))


cdef inline fvec _gather(const pixel_t* data, const int32_t* offsets) noexcept nogil:
    cdef ivec words = gather_words(<const uint8_t*>data, offsets)
    if pixel_t is float:
        return float_bits(words)
    else:
        return to_floats(words & splat_int(<pixel_t>-1))


cdef inline fvec _between_adjacent(const pixel_t* data, const int32_t* offsets,
                                   fvec share) noexcept nogil:
    cdef fvec left, right
    cdef ivec words, mask
    if pixel_t is float:
        gather_float_pairs(<const uint8_t*>data, offsets, &left, &right)
    else:
        words, mask = gather_words(<const uint8_t*>data, offsets), splat_int(<pixel_t>-1)
        left = to_floats(words & mask)
        right = to_floats((words >> (8 if pixel_t is uint8_t else 16)) & mask)
    return _between(left, right, share)


cdef inline void _blend_samples(const Sampler* sampler, const float* xs, const float* ys,
                                int count, pixel_t* packed) noexcept nogil:
    cdef const Image* image = sampler.image
    cdef Py_ssize_t right = sampler.right, down = sampler.down, i, c, left, top
    cdef float x, y, upper, lower
    cdef const uint8_t* tap
    for i in range(count):
        x, y = clamp(xs[i], 0, sampler.last_x), clamp(ys[i], 0, sampler.last_y)
        left, top = <Py_ssize_t>min(x, sampler.last_left), <Py_ssize_t>min(y, sampler.last_top)
        x, y = x - left, y - top
        for c in range(image.channels):
            tap = image.data + top * down + left * right + c * image.channel_stride
            upper, lower = (<const pixel_t*>tap)[0], (<const pixel_t*>(tap + down))[0]
            upper += ((<const pixel_t*>(tap + right))[0] - upper) * x
            lower += ((<const pixel_t*>(tap + down + right))[0] - lower) * x
            upper += (lower - upper) * y
            packed[i * image.channels + c] = <pixel_t>(
                upper if pixel_t is float else upper + <float>0.5)


cdef inline Py_ssize_t _magnitude(Py_ssize_t stride) noexcept nogil:
    return stride if stride > 0 else -stride
