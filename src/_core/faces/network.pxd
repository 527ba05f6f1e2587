"""Small convolutional networks: unpadded layers over (height, width, channels) floats."""

from _core.base.scratch cimport Scratch, take_floats
from _core.base.vector cimport f32x8, load8, max8, muladd8, splat8, store8

cdef enum:
    # Six pixels by sixteen channels of sums fill the vector registers.
    BLOCK_PIXELS = 6
    BLOCK_CHANNELS = 16

cdef struct Layer:
    int kernel, stride, channels

cdef struct Network:
    # Per layer and block of channels: its biases, then a (kernel, kernel, inputs, block) array.
    const float* weights
    const Layer* layers
    int layer_count

cdef struct Tensor:
    float* data
    int width, height, channels


cdef inline Tensor run_network(const Network* network, Tensor tensor,
                               Scratch* scratch) noexcept nogil:
    """All layers but the last are rectified. The result stays in `scratch`, unless that failed."""
    cdef const float* weights = network.weights
    cdef Layer layer
    cdef Tensor out
    cdef int i
    for i in range(network.layer_count):
        layer = network.layers[i]
        out.width = (tensor.width - layer.kernel) // layer.stride + 1
        out.height = (tensor.height - layer.kernel) // layer.stride + 1
        out.channels = layer.channels
        out.data = take_floats(
            scratch, (<size_t>out.width * out.height + BLOCK_PIXELS) * out.channels)
        if scratch.failed:
            break
        _convolve(tensor, layer, weights, -1e30 if i == network.layer_count - 1 else 0, out)
        weights += (layer.kernel * layer.kernel * tensor.channels + 1) * layer.channels
        tensor = out
    return tensor


cdef inline void _convolve(Tensor source, Layer layer, const float* weights, float floor,
                           Tensor out) noexcept nogil:
    cdef Py_ssize_t row = <Py_ssize_t>source.width * source.channels
    cdef Py_ssize_t run = layer.kernel * source.channels, first = 0, block, p, x = 0, y = 0
    cdef (const float*)[BLOCK_PIXELS] pixels
    while first < <Py_ssize_t>out.width * out.height:
        # The last block repeats the last row's pixels, into the slack behind the output.
        for p in range(BLOCK_PIXELS):
            pixels[p] = source.data + layer.stride * (y * row + x * source.channels)
            x += 1
            if x == out.width:
                x, y = 0, min(y + 1, out.height - 1)
        for block in range(out.channels // BLOCK_CHANNELS):
            _convolve_block(pixels, row, layer.kernel, run,
                            weights + block * (layer.kernel * run + 1) * BLOCK_CHANNELS, floor,
                            out.data + first * out.channels + block * BLOCK_CHANNELS, out.channels)
        first += BLOCK_PIXELS


cdef inline void _convolve_block(const float** pixels, Py_ssize_t row, int kernel, Py_ssize_t run,
                                 const float* weights, float floor, float* out,
                                 Py_ssize_t channels) noexcept nogil:
    cdef f32x8[BLOCK_PIXELS] low, high
    cdef f32x8 value, low_weights, high_weights
    cdef Py_ssize_t p, y, i
    for p in range(BLOCK_PIXELS):
        low[p], high[p] = load8(weights), load8(weights + 8)
    for y in range(kernel):
        for i in range(y * row, y * row + run):
            weights += BLOCK_CHANNELS
            low_weights, high_weights = load8(weights), load8(weights + 8)
            for p in range(BLOCK_PIXELS):
                value = splat8(pixels[p][i])
                low[p] = muladd8(value, low_weights, low[p])
                high[p] = muladd8(value, high_weights, high[p])
    for p in range(BLOCK_PIXELS):
        store8(out + p * channels, max8(low[p], splat8(floor)))
        store8(out + p * channels + 8, max8(high[p], splat8(floor)))
