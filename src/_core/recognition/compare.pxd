"""How alike two faces' features are: roughly, to pick candidates, and then with care."""

from libc.stdint cimport int8_t, int16_t
from libc.string cimport memset

from _core.base.scratch cimport Scratch, take, take_floats
from _core.base.status cimport OK, OUT_OF_MEMORY, Status
from _core.base.vector cimport add8, f32x8, load8, max8, mul8, muladd8, splat8, store8
from _core.recognition.crop cimport CROP_HEIGHT, CROP_WIDTH
from _core.recognition.features cimport COARSE_SIZE, FEATURE_SIZE, FINE_SIZE

cdef enum:
    # About the mean square of a sharp face's features, which so scores near 1 against itself.
    SCORE_UNIT = 1000
    # The coarse band's share of a score is one in this many.
    COARSE_PARTS = 5
    # The careful comparison: cells of 8 × 8 pixels, each moved by up to REACH. One vector holds the
    # sideways shifts, and its last lane is spare.
    CELL = 8
    REACH = 3
    SHIFTS = 2 * REACH + 1
    MAX_CELLS = (CROP_WIDTH // CELL) * (CROP_HEIGHT // CELL)
    PADDED_ROW = CROP_WIDTH + 8
    PADDED_SIZE = 2 * PADDED_ROW * (CROP_HEIGHT + 2 * REACH)
    # The rough one: strips of the coarse band, each moved by up to a pixel.
    STRIPS = 4
    STRIP_SIZE = COARSE_SIZE // STRIPS
    COARSE_ROW = 2 * (CROP_WIDTH // 2)


cdef inline Status rough_scores(const int8_t* probe, const int8_t** others, Py_ssize_t count,
                                float* scores, Scratch* scratch) noexcept nogil:
    """A cheap estimate of the coarse band's part of `careful_scores`."""
    cdef int mark = scratch.used, margin = COARSE_ROW + 1, i, strip, down, best
    cdef size_t size = (COARSE_SIZE + 2 * margin) * sizeof(int16_t)
    cdef int16_t* wide = <int16_t*>take(scratch, size)
    if scratch.failed:
        return OUT_OF_MEMORY
    memset(wide, 0, size)
    wide += margin
    for i in range(COARSE_SIZE):
        wide[i] = probe[FINE_SIZE + i]
    cdef Py_ssize_t index
    cdef float total
    for index in range(count):
        total = 0
        for strip in range(STRIPS):
            best = 0
            for down in range(-1, 2):
                best = max(best, _best_of_three(wide + strip * STRIP_SIZE + down * COARSE_ROW,
                                                others[index] + FINE_SIZE + strip * STRIP_SIZE))
            total += best
        scores[index] = total / (COARSE_PARTS * SCORE_UNIT * COARSE_SIZE // 2)
    scratch.used = mark
    return OK


cdef inline int _best_of_three(const int16_t* probe, const int8_t* other) noexcept nogil:
    cdef int left = 0, centre = 0, right = 0
    cdef Py_ssize_t i
    cdef int16_t value
    for i in range(STRIP_SIZE):
        value = other[i]
        left += probe[i - 1] * value
        centre += probe[i] * value
        right += probe[i + 1] * value
    return max(left, centre, right)


cdef inline Status careful_scores(const int8_t* probe, const int8_t** others, Py_ssize_t count,
                                  float* scores, Scratch* scratch) noexcept nogil:
    """The mean product of the features, with each part of the face moved to where it fits best."""
    cdef int mark = scratch.used, i
    cdef float* values = take_floats(scratch, FEATURE_SIZE)
    cdef float* padded = take_floats(scratch, 2 * PADDED_SIZE)
    cdef f32x8* sums = <f32x8*>take(scratch, 2 * MAX_CELLS * SHIFTS * sizeof(f32x8))
    if scratch.failed:
        return OUT_OF_MEMORY
    for i in range(FEATURE_SIZE):
        values[i] = probe[i] * (<float>1 / SCORE_UNIT)
    memset(padded, 0, 2 * PADDED_SIZE * sizeof(float))
    cdef Py_ssize_t index
    cdef float fine, coarse
    for index in range(count):
        fine = _elastic_score(values, others[index], CROP_WIDTH, CROP_HEIGHT, 0.85, 0.35, padded,
                              sums)
        coarse = _elastic_score(values + FINE_SIZE, others[index] + FINE_SIZE, CROP_WIDTH // 2,
                                CROP_HEIGHT // 2, 0.7, 0, padded + PADDED_SIZE, sums)
        scores[index] = fine + (coarse - fine) / COARSE_PARTS
    scratch.used = mark
    return OK


cdef inline float _elastic_score(const float* probe, const int8_t* other, int width, int height,
                                 float near, float far, float* padded, f32x8* sums) noexcept nogil:
    """A cell moves with its neighbours one and two away, which count `near` and `far`."""
    cdef int rows = height // CELL, columns = width // CELL, row, column, cell, shift, x
    cdef f32x8* pooled = sums + MAX_CELLS * SHIFTS
    cdef f32x8[SHIFTS] whole
    for row in range(2 * height):
        for x in range(width):
            padded[(row + 2 * REACH) * PADDED_ROW + REACH + x] = other[row * width + x]
    for shift in range(SHIFTS):
        whole[shift] = splat8(0)
    for row in range(rows):
        for column in range(columns):
            cell = (row * columns + column) * SHIFTS
            _correlate_cell(probe + CELL * (2 * row * width + column), width,
                            padded + CELL * (2 * row * PADDED_ROW + column), sums + cell)
            for shift in range(SHIFTS):
                whole[shift] = add8(whole[shift], sums[cell + shift])
    for row in range(rows):
        _pool(sums + row * columns * SHIFTS, columns, SHIFTS, near, far,
              pooled + row * columns * SHIFTS)
    for column in range(columns):
        _pool(pooled + column * SHIFTS, rows, columns * SHIFTS, near, far, sums + column * SHIFTS)

    # The whole face pulls too, so that a cell needs evidence to stray from the head's movement.
    cdef float pull = 0.15, window = (1 + 2 * near + 2 * far) * (1 + 2 * near + 2 * far), total = 0
    cdef float[8] lanes
    cdef f32x8 best
    for shift in range(SHIFTS):
        whole[shift] = mul8(whole[shift], splat8(pull * window / (rows * columns)))
    for cell in range(rows * columns):
        best = add8(sums[cell * SHIFTS], whole[0])
        for shift in range(1, SHIFTS):
            best = max8(best, add8(sums[cell * SHIFTS + shift], whole[shift]))
        store8(lanes, best)
        total += max(lanes[0], lanes[1], lanes[2], lanes[3], lanes[4], lanes[5], lanes[6])
    return total / ((1 + pull) * window * width * height)


cdef inline void _correlate_cell(const float* probe, int width, const float* padded,
                                 f32x8* out) noexcept nogil:
    cdef f32x8[SHIFTS] sums
    cdef f32x8 value
    cdef Py_ssize_t shift, line, x
    for shift in range(SHIFTS):
        sums[shift] = splat8(0)
    for line in range(2 * CELL):
        for x in range(CELL):
            value = splat8(probe[line * width + x])
            for shift in range(SHIFTS):
                sums[shift] = muladd8(value, load8(padded + (line + 2 * shift) * PADDED_ROW + x),
                                      sums[shift])
    for shift in range(SHIFTS):
        out[shift] = sums[shift]


cdef inline void _pool(const f32x8* cells, int count, int step, float near, float far,
                       f32x8* out) noexcept nogil:
    cdef float[5] weights = [far, near, 1, near, far]
    cdef int i, k, shift
    cdef f32x8[SHIFTS] sums
    for i in range(count):
        for shift in range(SHIFTS):
            sums[shift] = splat8(0)
        for k in range(max(i - 2, 0), min(i + 3, count)):
            for shift in range(SHIFTS):
                sums[shift] = muladd8(splat8(weights[k - i + 2]), cells[k * step + shift],
                                      sums[shift])
        for shift in range(SHIFTS):
            out[i * step + shift] = sums[shift]
