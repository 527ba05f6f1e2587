"""The detector's first step: a tiny network slides over every scale and names likely places."""

from libc.math cimport exp2f, sqrtf
from libc.stdint cimport uint8_t
from libc.stdlib cimport qsort

from _core.base.plane cimport Box
from _core.base.scalar cimport clamp
from _core.base.scratch cimport Scratch, take, take_floats
from _core.base.status cimport OK, OUT_OF_MEMORY, Status
from _core.base.vector cimport LANES
from _core.faces.pyramid cimport Pyramid, Similarity, sample_crop
from _core.networks.network cimport Maps, Network
from _core.networks.run cimport run_network

cdef enum:
    PROPOSER_STRIDE = 4
    # A face of this many samples, give or take a quarter of an octave, belongs to a scale.
    PROPOSER_FACE = 15
    _BAND_CELLS = 5000
    _SAMPLED_ROWS = 16

cdef struct Candidate:
    # `turns` are quarter turns, clockwise.
    float score, x, y, size, turns

cdef struct Candidates:
    Candidate* items
    Py_ssize_t count, capacity


cdef inline void compress_tones(float* values, Py_ssize_t count) noexcept nogil:
    """A fourth root, so that a face in shadow has nearly the contrast of one in the light."""
    cdef Py_ssize_t i
    for i in range(count):
        values[i] = <float>4 * sqrtf(sqrtf(values[i] + <float>0.01)) - <float>3


cdef inline void to_bytes(const float* values, Py_ssize_t count, float gain, float offset,
                          uint8_t* out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        out[i] = <uint8_t><int>clamp(values[i] * gain + (offset + <float>0.5), 0, 255)


cdef inline void proposer_input(float* values, Py_ssize_t count, uint8_t* out) noexcept nogil:
    """Spreads the compressed tones, −1.735 to 1.01, over the bytes. Changes `values`."""
    cdef float gain = 255 / 2.745
    compress_tones(values, count)
    to_bytes(values, count, gain, <float>1.735 * gain, out)


cdef inline double window_of(const Network* network) noexcept nogil:
    """The side of what one output sees, in a chain of unpadded convolutions."""
    cdef double seen = 1
    cdef int i
    for i in range(network.operation_count - 1, 0, -1):
        seen = (seen - 1) * network.operations[i].stride + network.operations[i].kernel
    return seen


cdef inline Status propose(const Network* network, const Pyramid* pyramid, Box region,
                           float min_size, float max_size, Candidates* found,
                           Scratch* scratch) noexcept nogil:
    """Places of faces centred in `region`, best first. They stay in `scratch`."""
    cdef float root2 = 1.4142135, size = min_size * <float>1.1
    cdef float cell = PROPOSER_STRIDE * size / PROPOSER_FACE
    # No photo has more faces; the cap bounds the time spent on a hostile texture.
    cdef Py_ssize_t limit = 64 + <Py_ssize_t>(region.width / cell * region.height / cell / 12)
    found[0] = Candidates(<Candidate*>take(scratch, 2 * limit * sizeof(Candidate)), 0, 2 * limit)
    if scratch.failed:
        return OUT_OF_MEMORY
    while True:
        if _scan(network, pyramid, region, size / PROPOSER_FACE, found, scratch) != OK:
            return OUT_OF_MEMORY
        if not size * <float>1.2 < max_size:
            break
        size *= root2
    _keep_best(found)
    return OK


cdef inline Status _scan(const Network* network, const Pyramid* pyramid, Box region, float step,
                         Candidates* found, Scratch* scratch) noexcept nogil:
    cdef int window = <int>window_of(network), turns
    cdef float cell = PROPOSER_STRIDE * step, margin = <float>0.5 * (window - 1) * step
    cdef int columns = <int>(region.width / cell) + 1, rows = <int>(region.height / cell) + 1
    cdef float left = region.x + (region.width - (columns - 1) * cell) / 2
    cdef float top = region.y + (region.height - (rows - 1) * cell) / 2
    # Bands of rows keep the layers in the cache, and memory small on a large image.
    cdef int band = max(24, _BAND_CELLS // columns), row = 0, mark = scratch.used
    cdef int width = (columns - 1) * PROPOSER_STRIDE + window, height, part, y, count
    cdef float* tones
    cdef uint8_t* pixels
    cdef Maps cells
    while row < rows:
        height = (min(band, rows - row) - 1) * PROPOSER_STRIDE + window
        tones = take_floats(scratch, _SAMPLED_ROWS * width + LANES)
        pixels = <uint8_t*>take(scratch, width * height)
        if scratch.failed:
            return OUT_OF_MEMORY
        for part in range((height - 1) // _SAMPLED_ROWS + 1):
            y = part * _SAMPLED_ROWS
            count = min(height - y, <int>_SAMPLED_ROWS)
            sample_crop(pyramid,
                        Similarity(step, 0, left - margin, top + row * cell - margin + y * step),
                        width, count, tones)
            proposer_input(tones, width * count, pixels + y * width)
        if run_network(network, pixels, height, width, &cells, scratch) != OK:
            return OUT_OF_MEMORY
        for turns in range(cells.channels - 3):
            _collect_peaks(cells, turns, left, top + row * cell, cell, step * PROPOSER_FACE, found)
        scratch.used = mark
        row += band
    return OK


cdef inline void _collect_peaks(Maps cells, int turns, float left, float top, float cell,
                                float size, Candidates* found) noexcept nogil:
    """A cell holds a score, an offset in face sizes and a change of size in octaves. Scores for
    faces turned by one to three quarters may follow."""
    cdef Py_ssize_t x, y, down = cells.width, area = down * cells.height
    cdef const float* scores = cells.data + (3 + turns) * area if turns else cells.data
    cdef const float* at
    cdef int positive
    for y in range(cells.height):
        # Most rows have no peak, which this vectorised loop tells quickly.
        positive = 0
        for x in range(down):
            positive |= scores[y * down + x] > <float>0
        for x in range(down if positive else 0):
            at = scores + y * down + x
            if (not at[0] > 0
                    or (x > 0 and (at - 1)[0] > at[0]) or (y > 0 and at[-down] > at[0])
                    or (x + 1 < cells.width and at[1] > at[0])
                    or (y + 1 < cells.height and at[down] > at[0])):
                continue
            if found.count == found.capacity:
                _keep_best(found)
            at = cells.data + y * down + x
            found.items[found.count] = Candidate(
                scores[y * down + x], left + x * cell + clamp(at[area], -1, 1) * size,
                top + y * cell + clamp(at[2 * area], -1, 1) * size,
                size * exp2f(clamp(at[3 * area], -1, 1)), turns)
            found.count += 1


cdef inline void _keep_best(Candidates* found) noexcept nogil:
    qsort(found.items, found.count, sizeof(Candidate), _by_score)
    found.count = min(found.count, found.capacity // 2)


cdef inline int _by_score(const void* a, const void* b) noexcept nogil:
    cdef float first = (<const Candidate*>a).score, second = (<const Candidate*>b).score
    return (first < second) - (first > second)
