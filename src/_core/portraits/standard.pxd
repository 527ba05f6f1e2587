"""The native values of ISO/IEC 29794-5's measures of illumination, as OFIQ defines them.

docs/measuring-light.md says where these differ.
"""

from libc.math cimport cbrtf, ceilf, floorf, hypotf, log2f
from libc.string cimport memset

from _core.base.image cimport Image
from _core.base.plane cimport bounding_box
from _core.base.scalar cimport clamp
from _core.base.scratch cimport Scratch, take_floats
from _core.base.status cimport OK, OUT_OF_MEMORY, Status
from _core.base.transfer cimport POWER, SRGB, VIEW_GAMMA, Transfer, to_linear, transfer_of
from _core.lighting.curves cimport larger, smaller, smoothstep
from _core.lighting.grid cimport Grid, grid_over, read_cells
from _core.portraits.crop cimport CELLS, POINTS, Axis
from _core.portraits.portrait cimport Portrait
from ldisr.capi cimport ldisr_light_report

cdef enum:
    LEVELS = 256
    # The pixels between the eyes of the standard's aligned face.
    _EYE_PIXELS = 113
    # The levels of luminance from which a pixel is overexposed, and up to which it is underexposed.
    _BRIGHT = 247
    _DARK = 25
    # The outline: the jaw, then the brows backwards.
    _JAW = 17
    _OUTLINE = 27

cdef struct Point:
    float x, y

cdef struct Chroma:
    float a, b

cdef struct Tally:
    # Histograms of linear luminance: of the face, of its skin alone, and of each cheek's zone.
    float[LEVELS] face, skin
    float[2][LEVELS] cheeks
    # The sum of the zones' stored colours, and the skin that has clipped.
    float[3] colour
    float clipped


cdef inline Status measure_pixels(const Image* image, const Portrait* portrait,
                                  const float* landmarks, ldisr_light_report* report,
                                  Scratch* scratch) noexcept nogil:
    """Sets `clipped` and the standard's measures."""
    cdef int mark = scratch.used
    cdef Point left = _between(landmarks, 36, 39), right = _between(landmarks, 42, 45)
    cdef float apart = larger(hypotf(right.x - left.x, right.y - left.y), 1e-3)
    cdef Grid grid = grid_over(image, bounding_box(landmarks, POINTS), 0, 0,
                               floorf(apart / <int>_EYE_PIXELS + <float>0.5))
    # One row in a cell is enough, and keeps a glint from being averaged away.
    grid.rows = 1
    cdef float* row = take_floats(scratch, 5 * grid.width)
    if scratch.failed or read_cells(image, &grid, scratch) != OK:
        return OUT_OF_MEMORY
    cdef int* columns = <int*>(row + 4 * grid.width)
    cdef Py_ssize_t x, y, start, stop, at = 0
    for x in range(grid.width):
        columns[x] = at = _cell_of(&portrait.crop.across, grid.x + x * grid.cell, at)
    # The standard reads an ordinary photo as sRGB.
    cdef Transfer transfer = transfer_of(image.transfer.gamma)
    if image.transfer.curve == POWER and transfer.gamma == VIEW_GAMMA:
        transfer = transfer_of(-<int>SRGB)
    cdef Tally tally
    cdef Point span
    memset(&tally, 0, sizeof(tally))
    at = 0
    for y in range(grid.height):
        if not 0 <= grid.y + y * grid.cell <= image.height - 1:
            continue
        at = _cell_of(&portrait.crop.down, grid.y + y * grid.cell, at)
        span = _span(landmarks, grid.y + y * grid.cell)
        start = <Py_ssize_t>clamp(ceilf((span.x - grid.x) / grid.cell), 0, grid.width)
        stop = <Py_ssize_t>clamp(
            floorf((smaller(span.y, image.width - 1) - grid.x) / grid.cell) + 1, 0, grid.width)
        if start < stop:
            _luminance(&grid, y * grid.width + start, stop - start, transfer, row)
            _tally_face(&grid, y * grid.width + start, stop - start, row, columns + start,
                        portrait.skin + at * CELLS, image.transfer.peak, image.transfer.gamma,
                        &tally)
            _tally_cheeks(&grid, landmarks, y, start, stop, row, &tally)
    _summarise(&tally, transfer, report)
    scratch.used = mark
    return OK


cdef inline Point _between(const float* landmarks, int first, int second) noexcept nogil:
    return Point((landmarks[2 * first] + landmarks[2 * second]) / 2,
                 (landmarks[2 * first + 1] + landmarks[2 * second + 1]) / 2)


cdef inline int _cell_of(const Axis* axis, float place, int start) noexcept nogil:
    while start < CELLS - 1 and axis.edges[start + 1] < place:
        start += 1
    return start


cdef inline Point _span(const float* landmarks, float y) noexcept nogil:
    """The least and the largest x at which the outline crosses a row."""
    cdef Point span = Point(1e9, -1e9)
    cdef const float* start = landmarks + 2 * _JAW
    cdef const float* end
    cdef float x
    cdef int i
    for i in range(_OUTLINE):
        end = landmarks + 2 * (i if i < _JAW else _JAW + _OUTLINE - 1 - i)
        if (start[1] <= y) != (end[1] <= y):
            x = start[0] + (end[0] - start[0]) * (y - start[1]) / (end[1] - start[1])
            span = Point(smaller(span.x, x), larger(span.y, x))
        start = end
    return span


cdef inline void _luminance(const Grid* grid, Py_ssize_t start, Py_ssize_t count, Transfer transfer,
                            float* out) noexcept nogil:
    """As whole levels. `out` has room for four rows."""
    cdef float* linear = out + count
    cdef Py_ssize_t i
    to_linear(transfer, grid.red + start, count, linear)
    to_linear(transfer, grid.green + start, count, linear + count)
    to_linear(transfer, grid.blue + start, count, linear + 2 * count)
    for i in range(count):
        out[i] = <float>0.5 + (LEVELS - 1) * clamp(
            <float>0.2126 * linear[i] + <float>0.7152 * linear[count + i]
            + <float>0.0722 * linear[2 * count + i], 0, 1)


cdef inline void _tally_face(const Grid* grid, Py_ssize_t start, Py_ssize_t count,
                             const float* levels, const int* columns, const float* skin, float peak,
                             float gamma, Tally* tally) noexcept nogil:
    # Within three of an ordinary photo's 255 levels of either end of the range.
    cdef float white = <float>(251.5 / 255) * peak ** (1 / gamma)
    cdef float black = <float>(3.5 / 255) ** (VIEW_GAMMA / gamma)
    cdef float weight, largest, clipped = 0
    cdef Py_ssize_t i
    for i in range(count):
        # What is not skin counts a little, or a face that has clipped all over would have none.
        weight = smoothstep(skin[columns[i]], 0.4, 0.8) + <float>0.003
        tally.face[<int>levels[i]] += 1
        tally.skin[<int>levels[i]] += weight
        largest = larger(larger(grid.red[start + i], grid.green[start + i]), grid.blue[start + i])
        clipped += 0 if black < largest < white else weight
    tally.clipped += clipped


cdef inline void _tally_cheeks(const Grid* grid, const float* landmarks, Py_ssize_t y,
                               Py_ssize_t start, Py_ssize_t stop, const float* levels,
                               Tally* tally) noexcept nogil:
    """Each zone is a square of 0.3 eye distances, outwards and downwards from the point that is
    half-way down to the mouth under an eye."""
    cdef Point left = _between(landmarks, 36, 39), right = _between(landmarks, 42, 45)
    cdef Point mouth = _between(landmarks, 62, 66), axis = Point(right.x - left.x, right.y - left.y)
    cdef Point middle = Point(left.x + axis.x / 2, left.y + axis.y / 2)
    cdef float square = axis.x * axis.x + axis.y * axis.y + <float>1e-6, side = 0.3
    cdef float top = hypotf(mouth.x - middle.x, mouth.y - middle.y) / (2 * square ** <float>0.5)
    cdef float offset_y = grid.y + y * grid.cell - middle.y, offset_x, across, down
    cdef Py_ssize_t x, at
    axis = Point(axis.x / square, axis.y / square)
    for x in range(start, stop):
        offset_x = grid.x + x * grid.cell - middle.x
        down = offset_y * axis.x - offset_x * axis.y - top
        across = offset_x * axis.x + offset_y * axis.y
        if 0 <= down < side and <float>0.5 <= larger(across, -across) < <float>0.5 + side:
            at = y * grid.width + x
            tally.cheeks[across > 0][<int>levels[x - start]] += 1
            tally.colour[0] += grid.red[at]
            tally.colour[1] += grid.green[at]
            tally.colour[2] += grid.blue[at]


cdef inline float _sum(const float* histogram, int start, int stop) noexcept nogil:
    cdef float total = 0
    for i in range(start, stop):
        total += histogram[i]
    return total


cdef inline void _summarise(Tally* tally, Transfer transfer,
                            ldisr_light_report* report) noexcept nogil:
    cdef float face = _sum(tally.face, 0, LEVELS) + <float>1e-9, share, level, square = 0
    cdef float skin = _sum(tally.skin, 0, LEVELS) + <float>1e-9
    cdef float left = _sum(tally.cheeks[0], 0, LEVELS) + <float>1e-9
    cdef float right = _sum(tally.cheeks[1], 0, LEVELS) + <float>1e-9
    cdef int i
    for i in range(LEVELS):
        share, level = tally.face[i] / face, i / <float>(LEVELS - 1)
        report.luminance_mean += share * level
        square += share * level * level
        report.dynamic_range -= share * log2f(share) if share else 0
        report.illumination_uniformity += smaller(tally.cheeks[0][i] / left,
                                                  tally.cheeks[1][i] / right)
    report.luminance_variance = larger(square - report.luminance_mean ** 2, 0)
    report.under_exposure = _sum(tally.skin, 0, _DARK + 1) / skin
    report.over_exposure = _sum(tally.skin, _BRIGHT, LEVELS) / skin
    report.clipped = smaller(tally.clipped / skin, 1)
    for i in range(3):
        tally.colour[i] /= left + right
    to_linear(transfer, tally.colour, 3, tally.colour)
    cdef Chroma chroma = chroma_of(tally.colour)
    report.natural_color = 100
    if chroma.a >= 0 and chroma.b >= 0:
        report.natural_color = hypotf(chroma.a - clamp(chroma.a, 5, 25),
                                      chroma.b - clamp(chroma.b, 5, 35))


cdef inline Chroma chroma_of(const float* rgb) noexcept nogil:
    """CIELAB's a* and b* of linear sRGB, adapted to D50 by Bradford's matrix. Grey has 0."""
    cdef float red = rgb[0] - rgb[1], blue = rgb[2] - rgb[1]
    cdef float x = _lightness(rgb[1] + <float>0.452241 * red + <float>0.148378 * blue)
    cdef float y = _lightness(rgb[1] + <float>0.222504 * red + <float>0.060617 * blue)
    cdef float z = _lightness(rgb[1] + <float>0.016883 * red + <float>0.865444 * blue)
    return Chroma(500 * (x - y), 200 * (y - z))


cdef inline float _lightness(float value) noexcept nogil:
    return cbrtf(value) if value > <float>0.008856 else <float>7.787 * value + <float>(4.0 / 29)
