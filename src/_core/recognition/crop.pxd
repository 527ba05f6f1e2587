"""The aligned crop that a gallery stores. Its geometry and encoding belong to the file format."""

from libc.math cimport sqrtf
from libc.stdint cimport uint8_t
from libc.string cimport memcpy

from _core.base.blur cimport MAX_RADIUS, blur
from _core.base.image cimport Image
from _core.base.plane cimport Box, Plane, bounding_box, plane_x, plane_y
from _core.base.scalar cimport clamp
from _core.base.scratch cimport Scratch, take_floats
from _core.base.status cimport OK, OUT_OF_MEMORY, Status
from _core.kernels.reduce cimport reduce_region

cdef enum:
    CROP_WIDTH = 96
    CROP_HEIGHT = 112
    CROP_PIXELS = CROP_WIDTH * CROP_HEIGHT
    CROP_POINTS = 68
    JAW_POINTS = 17
    NODE_STEP = 4
    NODE_COLUMNS = CROP_WIDTH // NODE_STEP + 1
    NODE_COUNT = NODE_COLUMNS * (CROP_HEIGHT // NODE_STEP + 1)


cdef inline void crop_landmarks(float* out) noexcept nogil:
    """Where the 68 iBUG points of an average face lie in a crop, as (x, y)."""
    cdef float[136] points = [
        -9.5, 29.5, -9.4, 44.8, -7.7, 60.4, -5.2, 75.5, -0.1, 88.9, 9.0, 100.7, 20.9, 111.2, 33.3,
        119.3, 47.5, 121.3, 61.7, 119.3, 74.1, 111.2, 86.0, 100.7, 95.1, 88.9, 100.2, 75.5, 102.7,
        60.4, 104.4, 44.8, 104.5, 29.5, 1.5, 19.3, 8.8, 13.0, 18.7, 11.3, 29.0, 12.5, 38.8, 16.1,
        56.2, 16.1, 66.0, 12.5, 76.3, 11.3, 86.2, 13.0, 93.5, 19.3, 47.5, 26.6, 47.5, 35.8, 47.5,
        45.3, 47.5, 55.2, 35.2, 61.2, 41.1, 63.5, 47.5, 65.5, 53.9, 63.5, 59.8, 61.2, 13.3, 28.4,
        19.3, 25.0, 26.5, 25.1, 32.6, 29.4, 26.1, 30.5, 19.0, 30.5, 62.4, 29.4, 68.5, 25.1, 75.7,
        25.0, 81.7, 28.4, 76.0, 30.5, 68.9, 30.5, 22.1, 77.3, 31.4, 74.7, 40.9, 73.8, 47.5, 75.2,
        54.1, 73.8, 63.6, 74.7, 72.9, 77.3, 63.6, 86.9, 54.3, 91.0, 47.5, 91.8, 40.7, 91.0, 31.4,
        86.9, 25.5, 77.9, 40.8, 78.0, 47.5, 78.7, 54.2, 78.0, 69.5, 77.9, 54.2, 84.3, 47.5, 85.0,
        40.8, 84.3]
    memcpy(out, points, sizeof(points))


cdef inline Status cut_crop(const Image* image, const float* nodes, float scale, uint8_t* crop,
                            Scratch* scratch) noexcept nogil:
    """`nodes` is the image's (x, y) for every fourth pixel, which are `scale` pixels apart there.

    A byte is 1 + 254 √(grey / the brightest grey), or 0 outside the image.
    """
    cdef int mark = scratch.used, i, x, y
    cdef Box box = bounding_box(nodes, NODE_COUNT)
    cdef float margin = 4 * scale + 2, peak = 1e-30
    cdef Plane plane
    box = Box(box.x - margin, box.y - margin, box.width + 2 * margin, box.height + 2 * margin)
    # Blocks alone would alias the fine texture that is compared, so a blur does the last octave.
    if reduce_region(image, box, scale / 2, 1, &plane, scratch) != OK:
        return OUT_OF_MEMORY
    cdef float* smooth = take_floats(scratch, <size_t>plane.width * plane.height)
    cdef float* line = take_floats(scratch, plane.width + 2 * MAX_RADIUS)
    cdef float* grey = take_floats(scratch, CROP_PIXELS)
    if scratch.failed:
        return OUT_OF_MEMORY
    scale /= plane.factor
    if scale > <float>1.1:
        blur(plane.data, plane.width, plane.height, <float>0.45 * sqrtf(scale * scale - 1), smooth,
             line)
        plane.data = smooth

    cdef float across, down
    for y in range(CROP_HEIGHT):
        for x in range(CROP_WIDTH):
            i = y * CROP_WIDTH + x
            across, down = _between_nodes(nodes, x, y), _between_nodes(nodes + 1, x, y)
            grey[i] = -1
            if -0.5 <= across <= image.width - 0.5 and -0.5 <= down <= image.height - 0.5:
                grey[i] = max(_cubic(&plane, plane_x(&plane, across), plane_y(&plane, down)), 0)
            peak = max(peak, grey[i])
    for i in range(CROP_PIXELS):
        crop[i] = 0 if grey[i] < 0 else <uint8_t>(<float>1.5 + 254 * sqrtf(grey[i] / peak))
    scratch.used = mark
    return OK


cdef inline void place_nodes(const float* spline, const float* points, int count,
                             float* nodes) noexcept nogil:
    """`spline` is (count, NODE_COUNT): each landmark's share in each node."""
    cdef int node, k
    for node in range(2 * NODE_COUNT):
        nodes[node] = 0
    for k in range(count):
        for node in range(NODE_COUNT):
            # Offsets from one point keep their precision far from the image's corner.
            nodes[2 * node] += spline[k * NODE_COUNT + node] * (points[2 * k] - points[0])
            nodes[2 * node + 1] += spline[k * NODE_COUNT + node] * (points[2 * k + 1] - points[1])
    for node in range(NODE_COUNT):
        nodes[2 * node] += points[0]
        nodes[2 * node + 1] += points[1]


cdef inline void enlarge(const float* source, int width, int height, float scale, float left,
                         float top, float* out, float* line) noexcept nogil:
    """Fill a crop from `source`, in which its pixel (x, y) is (left, top) + scale (x, y).

    `line` has room for `width` values.
    """
    cdef Taps[CROP_WIDTH] columns
    cdef Taps rows
    cdef int x, y
    for x in range(CROP_WIDTH):
        columns[x] = _taps(left + scale * x, width)
    for y in range(CROP_HEIGHT):
        rows = _taps(top + scale * y, height)
        for x in range(width):
            line[x] = _apply(&rows, source + x, width)
        for x in range(CROP_WIDTH):
            out[y * CROP_WIDTH + x] = _apply(&columns[x], line, 1)


cdef struct Taps:
    int at[4]
    float weights[4]


cdef inline Taps _taps(float position, int length) noexcept nogil:
    """Catmull-Rom. Bilinear kinks would make all enlarged faces of one size look alike."""
    cdef Taps taps
    position = clamp(position, 0, length - 1)
    cdef int k, whole = <int>position
    cdef float t = position - whole, u = 1 - t, bend = <float>-0.5 * t * u
    taps.weights[0], taps.weights[1] = bend * u, u + bend * (3 * t - 2)
    taps.weights[3], taps.weights[2] = bend * t, t + bend * (3 * u - 2)
    for k in range(4):
        taps.at[k] = min(max(whole + k - 1, 0), length - 1)
    return taps


cdef inline float _apply(const Taps* taps, const float* values, Py_ssize_t step) noexcept nogil:
    return ((taps.weights[0] * values[taps.at[0] * step]
             + taps.weights[1] * values[taps.at[1] * step])
            + (taps.weights[2] * values[taps.at[2] * step]
               + taps.weights[3] * values[taps.at[3] * step]))


cdef inline float _cubic(const Plane* plane, float x, float y) noexcept nogil:
    cdef Taps across = _taps(x, plane.width), down = _taps(y, plane.height)
    cdef float total = 0
    cdef int k
    for k in range(4):
        total += down.weights[k] * _apply(&across,
                                          plane.data + <Py_ssize_t>down.at[k] * plane.width, 1)
    return total


cdef inline float _between_nodes(const float* nodes, int x, int y) noexcept nogil:
    cdef const float* above = nodes + 2 * (y // NODE_STEP * NODE_COLUMNS + x // NODE_STEP)
    cdef const float* below = above + 2 * NODE_COLUMNS
    cdef float across = <float>(x % NODE_STEP) / NODE_STEP
    cdef float upper = above[0] + (above[2] - above[0]) * across
    cdef float lower = below[0] + (below[2] - below[0]) * across
    return upper + (lower - upper) * (<float>(y % NODE_STEP) / NODE_STEP)
