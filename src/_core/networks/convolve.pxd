"""Convolution, a tile of pixels and channels at a time, whose sums stay in registers."""

from libc.stdint cimport int32_t, int8_t, uint8_t

from _core.base.vector cimport (
    BYTE_OFFSET, TILE_BLOCKS, TILE_PIXELS, Sums, add_products, load_sums, splat_sums,
    store_scaled_bytes, store_scaled_floats, subtract_sums, transpose4,
)
from _core.networks.network cimport (
    CHANNEL_BLOCK, Network, Operation, Tensor, run_count, run_length, whole_blocks,
)

# The lengths of a tile's arrays are constants in the code that is compiled for it.
cdef struct _OneBlock:
    char[TILE_PIXELS] pixels
    char[1] blocks
cdef struct _TwoBlocks:
    char[TILE_PIXELS] pixels
    char[2] blocks
cdef struct _ThreeBlocks:
    char[TILE_PIXELS] pixels
    char[3] blocks
cdef struct _OnePixel:
    char[1] pixels
    char[1] blocks
cdef struct _OnePixelOfThree:
    char[1] pixels
    char[3] blocks

ctypedef fused tile_t:
    _OneBlock
    _TwoBlocks
    _ThreeBlocks
    _OnePixel
    _OnePixelOfThree

cdef struct _Convolution:
    # The first window's corner, and the bytes from one window to the next.
    const uint8_t* corner
    Py_ssize_t across, down
    # Where in a window each four bytes lie.
    const Py_ssize_t* offsets
    Py_ssize_t steps
    # The pixels to compute, counted along the rows.
    Py_ssize_t start, stop
    const Network* numbers
    Tensor out
    float* maps


cdef inline void convolve(const Operation* operation, const Network* numbers, Tensor source,
                          Tensor out, float* maps, Py_ssize_t* offsets) noexcept nogil:
    """Fills `maps` if it is given, and else `out`. `offsets` has room for a window's steps."""
    cdef Py_ssize_t runs = run_count(operation), length = run_length(operation, source.channels)
    cdef Py_ssize_t run, start, i, in_row = runs // operation.kernel
    for run in range(runs):
        start = run // in_row * source.row + run % in_row * source.channels
        for i in range(length):
            offsets[run * length + i] = start + 4 * i
    cdef _Convolution job
    job.corner = source.data - operation.padding * (source.row + source.channels)
    job.across, job.down = operation.stride * source.channels, operation.stride * source.row
    job.offsets, job.steps = offsets, runs * length
    job.numbers, job.out, job.maps = numbers, out, maps
    cdef Py_ssize_t area = out.height * out.width, first = 0
    cdef Py_ssize_t blocks = whole_blocks(out.channels) // CHANNEL_BLOCK // operation.groups
    # One pixel left over would cost a whole tile.
    cdef bint lone = area % TILE_PIXELS == 1
    for _ in range(operation.groups):
        if area > lone:
            job.start, job.stop = 0, area - lone
            _convolve_tiles(&job, first, blocks)
        if lone:
            job.start, job.stop = area - 1, area
            _convolve_tiles(&job, first, blocks)
        first += blocks * CHANNEL_BLOCK
        job.corner += source.channels // operation.groups


cdef inline void _convolve_tiles(const _Convolution* job, Py_ssize_t first,
                                 Py_ssize_t left) noexcept nogil:
    cdef bint lone = job.stop - job.start == 1
    cdef Py_ssize_t run
    while left:
        if lone and TILE_BLOCKS >= 3 and left >= 3:
            run = _convolve_blocks(<_OnePixelOfThree*>NULL, job, first)
        elif lone:
            run = _convolve_blocks(<_OnePixel*>NULL, job, first)
        elif TILE_BLOCKS >= 3 and left >= 3 and left != 4:
            run = _convolve_blocks(<_ThreeBlocks*>NULL, job, first)
        elif TILE_BLOCKS >= 2 and left >= 2:
            run = _convolve_blocks(<_TwoBlocks*>NULL, job, first)
        else:
            run = _convolve_blocks(<_OneBlock*>NULL, job, first)
        first += run * CHANNEL_BLOCK
        left -= run


cdef inline Py_ssize_t _convolve_blocks(tile_t* tile, const _Convolution* shared,
                                        Py_ssize_t first) noexcept nogil:
    """The tile's blocks from channel `first`, at the job's pixels. Returns how many they are."""
    # A copy, which the stores of bytes cannot alias.
    cdef _Convolution job = shared[0]
    cdef Py_ssize_t pixels = sizeof(tile.pixels), blocks = sizeof(tile.blocks)
    cdef Py_ssize_t area = job.out.height * job.out.width, size = 4 * CHANNEL_BLOCK * job.steps
    cdef const int8_t* weights = job.numbers.weights + 4 * job.steps * first
    cdef const float* scales = job.numbers.scales + first
    cdef Sums[3] biases
    cdef Sums[TILE_PIXELS][3] sums
    cdef (const uint8_t*)[TILE_PIXELS] windows
    cdef Py_ssize_t[TILE_PIXELS] places
    cdef float[3][TILE_PIXELS * CHANNEL_BLOCK] values
    cdef Py_ssize_t p, b, i, offset, done = job.start
    cdef Py_ssize_t x = done % job.out.width, y = done // job.out.width
    cdef const uint8_t* window = job.corner + y * job.down + x * job.across
    cdef Py_ssize_t place = y * job.out.row + x * job.out.channels + first
    for b in range(blocks):
        biases[b] = _starting_sums(job.numbers.integers + first + b * CHANNEL_BLOCK,
                                   weights + b * size, job.steps)
    while done < job.stop:
        for p in range(pixels):
            windows[p], places[p] = window, place
            window, place, x = window + job.across, place + job.out.channels, x + 1
            # The last tile repeats pixels of the last row.
            if x == job.out.width:
                x, y = 0, min(y + 1, job.out.height - 1)
                window, place = job.corner + y * job.down, y * job.out.row + first
            for b in range(blocks):
                sums[p][b] = biases[b]
        for i in range(job.steps):
            offset = job.offsets[i]
            for p in range(pixels):
                for b in range(blocks):
                    sums[p][b] = add_products(sums[p][b], windows[p] + offset,
                                              weights + b * size + 4 * CHANNEL_BLOCK * i,
                                              BYTE_OFFSET)
        if job.maps:
            for b in range(blocks):
                for p in range(pixels):
                    store_scaled_floats(&values[b][p * CHANNEL_BLOCK], sums[p][b],
                                        scales + b * CHANNEL_BLOCK)
            for b in range(blocks):
                i = first + b * CHANNEL_BLOCK
                _spread_to_maps(values[b], min(pixels, area - done),
                                min(<Py_ssize_t>CHANNEL_BLOCK, job.out.channels - i),
                                job.maps + i * area + done, area)
        else:
            for b in range(blocks):
                for p in range(pixels):
                    store_scaled_bytes(job.out.data + places[p] + b * CHANNEL_BLOCK, sums[p][b],
                                       scales + b * CHANNEL_BLOCK)
        done += pixels
    return blocks


cdef inline Sums _starting_sums(const int32_t* biases, const int8_t* weights,
                                Py_ssize_t steps) noexcept nogil:
    """The biases, less what `add_products` makes of a window of zeros."""
    cdef uint8_t[4] zeros = [0, 0, 0, 0]
    cdef Sums excess = splat_sums(0)
    cdef Py_ssize_t i
    if BYTE_OFFSET:
        for i in range(steps):
            excess = add_products(excess, zeros, weights + 4 * CHANNEL_BLOCK * i, BYTE_OFFSET)
    return subtract_sums(load_sums(biases), excess)


cdef inline void _spread_to_maps(const float* values, Py_ssize_t pixels, Py_ssize_t channels,
                                 float* maps, Py_ssize_t area) noexcept nogil:
    cdef Py_ssize_t p, c
    if pixels == TILE_PIXELS and TILE_PIXELS >= 4:
        for c in range(channels // 4):
            for p in range(TILE_PIXELS // 4):
                transpose4(values + 4 * (p * CHANNEL_BLOCK + c), CHANNEL_BLOCK,
                           maps + 4 * (c * area + p), area)
        for c in range(channels // 4 * 4, channels):
            for p in range(TILE_PIXELS):
                maps[c * area + p] = values[p * CHANNEL_BLOCK + c]
    else:
        for p in range(pixels):
            for c in range(channels):
                maps[c * area + p] = values[p * CHANNEL_BLOCK + c]
