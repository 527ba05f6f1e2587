"""Where and how two faces' features agree: roughly, to pick candidates, and then cell by cell.

Each cell moves to where it and its neighbours fit best. One person's skin fits at that shift alone.
Blocks, stripes, outlines and blur fit nearly as well at others, so those rivals are evidence too.
"""

from libc.math cimport fabsf, sqrtf
from libc.stdint cimport int8_t, int16_t
from libc.string cimport memset

from _core.base.scratch cimport Scratch, take
from _core.base.status cimport OK, OUT_OF_MEMORY, Status
from _core.base.vector cimport (
    add8, f32x8, load8, max8, mul8, muladd8, prefetch, splat8, store8, sum8,
)
from _core.recognition.crop cimport CROP_HEIGHT, CROP_WIDTH
from _core.recognition.features cimport (
    CELL, CELL_COLUMNS, CELLS, COARSE_SIZE, FINE_SIZE, NOTE_UNIT, NOTES_START, SCORE_UNIT,
)

cdef enum:
    # A cell moves by up to REACH. One vector holds the sideways shifts, and its last lane is spare.
    REACH = 3
    SHIFTS = 2 * REACH + 1
    PADDED_ROW = CROP_WIDTH + 8
    PADDED_SIZE = 2 * PADDED_ROW * (CROP_HEIGHT + 2 * REACH)
    # The rough comparison: strips of the coarse band, each moved by up to a pixel.
    STRIPS = 4
    STRIP_SIZE = COARSE_SIZE // STRIPS
    COARSE_ROW = 2 * (CROP_WIDTH // 2)

cdef enum:
    # A band's evidence, in planes of one value a cell. These are mean products of the features:
    # of the cell and its neighbours at their best shift; the best, and the root mean square, at
    # the rival shifts; and the cell's own at the best shift, and at the rivals.
    PEAK = 0
    RIVAL = 1
    CHANCE = 2
    OWN = 3
    OWN_CHANCE = 4
    # The peak over chance, and how far the best shift is from the whole face's.
    SHARPNESS = 5
    STRAY = 6
    BAND_PLANES = 7
    # The fine band's, the coarse band's, the cell's cosine, then the lesser and the greater of
    # the two faces' strength, contrast, relative contrast and relative grey level.
    EVIDENCE_PLANES = 2 * BAND_PLANES + 9
    # The two layers of the verifier that work on each cell.
    HIDDEN_PLANES = 32

cdef struct Comparison:
    # The probe's features, and the other's with a margin of zeros for each band.
    float[NOTES_START] probe
    float[2 * PADDED_SIZE] padded
    float[4 * CELLS] notes
    # By offset from the best shift: 1 for the shifts that count as chance, and as rivals.
    float[2][2 * SHIFTS - 1][16] masks
    f32x8[CELLS * SHIFTS] own, across, pooled
    float[(EVIDENCE_PLANES + HIDDEN_PLANES) * CELLS] room


cdef inline Status rough_scores(const int8_t* probe, const int8_t** others, Py_ssize_t count,
                                float* scores, Scratch* scratch) noexcept nogil:
    """The mean product of coarse bands, with each strip moved to where it fits best."""
    cdef int mark = scratch.used, margin = COARSE_ROW + 1, i, strip
    cdef size_t size = (COARSE_SIZE + 2 * margin) * sizeof(int16_t)
    cdef int16_t* wide = <int16_t*>take(scratch, size)
    if scratch.failed:
        return OUT_OF_MEMORY
    memset(wide, 0, size)
    wide += margin
    for i in range(COARSE_SIZE):
        wide[i] = probe[i]
    cdef Py_ssize_t index
    cdef float total
    for index in range(count):
        total = 0
        for strip in range(STRIPS):
            # Each photo lies elsewhere, which the processor cannot foresee.
            for i in range(STRIP_SIZE // 64):
                prefetch(others[min(index + 1, count - 1)], strip * STRIP_SIZE + 64 * i)
            total += _best_of_nine(wide + strip * STRIP_SIZE, others[index] + strip * STRIP_SIZE)
        scores[index] = total / (SCORE_UNIT * COARSE_SIZE // 2)
    scratch.used = mark
    return OK


cdef inline int _best_of_nine(const int16_t* probe, const int8_t* other) noexcept nogil:
    """In one pass, as fewer sums would each wait for their last addition."""
    cdef int[3][3] sums
    cdef int best = 0
    cdef Py_ssize_t i, y, x
    cdef int16_t value
    memset(sums, 0, sizeof(sums))
    for i in range(STRIP_SIZE):
        value = other[i]
        for y in range(3):
            for x in range(3):
                sums[y][x] += probe[i + (y - 1) * COARSE_ROW + x - 1] * value
    for y in range(3):
        best = max(best, sums[y][0], sums[y][1], sums[y][2])
    return best


cdef inline Comparison* new_comparison(const int8_t* probe, Scratch* scratch) noexcept nogil:
    """NULL if there is no memory. It stays in `scratch` for the caller to give back."""
    cdef Comparison* comparison = <Comparison*>take(scratch, sizeof(Comparison))
    if not comparison:
        return NULL
    cdef int i, x, y, squared
    for i in range(NOTES_START):
        comparison.probe[i] = probe[i] * (<float>1 / (SCORE_UNIT * CELL * CELL))
    memset(comparison.padded, 0, sizeof(comparison.padded))
    _read_notes(probe, comparison.notes)
    for y in range(2 * SHIFTS - 1):
        for x in range(16):
            squared = (x - 2 * REACH) * (x - 2 * REACH) + (y - 2 * REACH) * (y - 2 * REACH)
            comparison.masks[0][y][x], comparison.masks[1][y][x] = squared >= 4, squared >= 8
    return comparison


cdef inline void gather_evidence(Comparison* comparison, const int8_t* other,
                                 float* evidence) noexcept nogil:
    """Fills EVIDENCE_PLANES × CELLS values."""
    cdef float[BAND_PLANES * CELLS] coarse
    cdef float[4 * CELLS] notes
    cdef int plane, row, column, i
    _match_band(comparison, 0, other, CROP_WIDTH, CROP_HEIGHT, 0.85, 0.35, comparison.padded,
                evidence)
    _match_band(comparison, FINE_SIZE, other, CROP_WIDTH // 2, CROP_HEIGHT // 2, 0.7, 0,
                comparison.padded + PADDED_SIZE, coarse)
    cdef float* out = evidence + BAND_PLANES * CELLS
    for plane in range(BAND_PLANES):
        for row in range(CELLS // CELL_COLUMNS):
            for column in range(CELL_COLUMNS):
                out[row * CELL_COLUMNS + column] = coarse[
                    plane * CELLS + row // 2 * (CELL_COLUMNS // 2) + column // 2]
        out += CELLS
    _read_notes(other, notes)
    for i in range(CELLS):
        out[i] = evidence[OWN * CELLS + i] / (notes[i] * comparison.notes[i] + <float>0.03)
    out += CELLS
    for i in range(4 * CELLS):
        out[i] = min(notes[i], comparison.notes[i])
        out[4 * CELLS + i] = max(notes[i], comparison.notes[i])


cdef inline void _read_notes(const int8_t* features, float* notes) noexcept nogil:
    cdef const int8_t* stored = features + NOTES_START
    cdef int contrast = 0, grey = 0, i
    for i in range(CELLS):
        contrast += stored[CELLS + i]
        grey += stored[2 * CELLS + i]
    cdef float unit = <float>1 / NOTE_UNIT
    for i in range(CELLS):
        notes[i], notes[CELLS + i] = stored[i] * unit, stored[CELLS + i] * unit
        notes[2 * CELLS + i] = (stored[CELLS + i] - <float>contrast / CELLS) * unit
        notes[3 * CELLS + i] = (stored[2 * CELLS + i] - <float>grey / CELLS) * unit


cdef inline void _match_band(Comparison* comparison, int start, const int8_t* other, int width,
                             int height, float near, float far, float* padded,
                             float* evidence) noexcept nogil:
    """A cell moves with its neighbours one and two away, which count `near` and `far`."""
    cdef Py_ssize_t rows = height // CELL, columns = width // CELL, row, column, cell, shift, x
    cdef f32x8[SHIFTS] whole, pulled
    for row in range(2 * height):
        for x in range(width):
            padded[(row + 2 * REACH) * PADDED_ROW + REACH + x] = other[start + row * width + x]
    for shift in range(SHIFTS):
        whole[shift] = splat8(0)
    for row in range(rows):
        for column in range(columns):
            cell = (row * columns + column) * SHIFTS
            _correlate_cell(comparison.probe + start + CELL * (2 * row * width + column), width,
                            padded + CELL * (2 * row * PADDED_ROW + column), comparison.own + cell)
            for shift in range(SHIFTS):
                whole[shift] = add8(whole[shift], comparison.own[cell + shift])
    for row in range(rows):
        _pool(comparison.own + row * columns * SHIFTS, columns, SHIFTS, near, far,
              comparison.across + row * columns * SHIFTS)
    for column in range(columns):
        _pool(comparison.across + column * SHIFTS, rows, columns * SHIFTS, near, far,
              comparison.pooled + column * SHIFTS)

    # The whole face pulls too, so that a cell needs evidence to stray from the head's movement.
    for shift in range(SHIFTS):
        whole[shift] = mul8(whole[shift], splat8(<float>0.15 / (rows * columns)))
    cdef int head = _best_shift(whole)
    for cell in range(rows * columns):
        for shift in range(SHIFTS):
            pulled[shift] = add8(comparison.pooled[cell * SHIFTS + shift], whole[shift])
        _describe_cell(comparison, cell, _best_shift(pulled), head, evidence + cell)


cdef inline int _best_shift(const f32x8* sums) noexcept nogil:
    """As 8 × row + lane."""
    cdef float[8] lanes
    cdef f32x8 best = sums[0]
    cdef int i, lane = 0, row = 0
    for i in range(1, SHIFTS):
        best = max8(best, sums[i])
    store8(lanes, best)
    cdef float most = _greatest(best)
    # Counting, where a search would stall on every cell.
    cdef bint before = True
    for i in range(SHIFTS - 1):
        before &= lanes[i] != most
        lane += before
    before = True
    for i in range(SHIFTS - 1):
        before &= (<const float*>sums)[8 * i + lane] != most
        row += before
    return 8 * row + lane


cdef inline float _greatest(f32x8 shifts) noexcept nogil:
    cdef float[8] x
    store8(x, shifts)
    return max(max(max(x[0], x[1]), max(x[2], x[3])), max(max(x[4], x[5]), x[6]))


cdef inline void _describe_cell(const Comparison* comparison, Py_ssize_t cell, int best, int head,
                                float* evidence) noexcept nogil:
    cdef const f32x8* pooled = comparison.pooled + cell * SHIFTS
    cdef const f32x8* own = comparison.own + cell * SHIFTS
    cdef float[8] used = [1, 1, 1, 1, 1, 1, 1, 0]
    cdef int top = 2 * REACH - (best >> 3), left = 2 * REACH - (best & 7), shift
    cdef f32x8 rival = splat8(0), squares = rival, own_squares = rival, mask
    for shift in range(SHIFTS):
        mask = load8(&comparison.masks[0][top + shift][left])
        squares = muladd8(mul8(pooled[shift], mask), pooled[shift], squares)
        own_squares = muladd8(mul8(own[shift], mask), own[shift], own_squares)
        rival = max8(rival, mul8(pooled[shift], load8(&comparison.masks[1][top + shift][left])))
    # Of the 49 shifts, 40 are rivals if the best is not at the edge.
    mask = mul8(load8(used), splat8(0.025))
    cdef float peak = (<const float*>pooled)[best], chance = sqrtf(sum8(mul8(squares, mask)))
    evidence[PEAK * CELLS], evidence[RIVAL * CELLS] = peak, _greatest(rival)
    evidence[CHANCE * CELLS], evidence[OWN * CELLS] = chance, (<const float*>own)[best]
    evidence[OWN_CHANCE * CELLS] = sqrtf(sum8(mul8(own_squares, mask)))
    evidence[SHARPNESS * CELLS] = peak / (chance + <float>0.005)
    evidence[STRAY * CELLS] = min(
        fabsf((best >> 3) - (head >> 3)) + fabsf((best & 7) - (head & 7)), <float>4)


cdef inline void _correlate_cell(const float* probe, int width, const float* padded,
                                 f32x8* out) noexcept nogil:
    """Four rows of the probe at a time, so that each row of the other is loaded less often."""
    cdef f32x8[SHIFTS] sums
    cdef f32x8[4] values
    cdef f32x8 theirs
    cdef Py_ssize_t part, line, x, shift, k
    for shift in range(SHIFTS):
        sums[shift] = splat8(0)
    for part in range(4):
        # The gradients' x and y are on alternate lines.
        line = CELL * (part // 2) + part % 2
        for x in range(CELL):
            for k in range(4):
                values[k] = splat8(probe[(line + 2 * k) * width + x])
            for shift in range(SHIFTS + 3):
                theirs = load8(padded + (line + 2 * shift) * PADDED_ROW + x)
                for k in range(4):
                    if 0 <= shift - k < SHIFTS:
                        sums[shift - k] = muladd8(values[k], theirs, sums[shift - k])
    for shift in range(SHIFTS):
        out[shift] = sums[shift]


cdef inline void _pool(const f32x8* cells, int count, int step, float near, float far,
                       f32x8* out) noexcept nogil:
    cdef float[5] weights = [far, near, 1, near, far]
    cdef int i, k, shift
    for k in range(5):
        weights[k] /= 1 + 2 * near + 2 * far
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
