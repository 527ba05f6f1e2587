"""A face's brightness at the space's sample points: the photo warped to the mean shape."""

from libc.math cimport fabsf, powf

from _core.base.image cimport Image, float_image
from _core.base.plane cimport Box
from _core.base.scalar cimport clamp
from _core.base.scratch cimport Scratch, take_floats
from _core.base.status cimport OK, OUT_OF_MEMORY, Status
from _core.base.transfer cimport is_hdr
from _core.base.vector cimport add8, dot, f32x8, load8, max8, mul8, splat8, store8, sum8
from _core.kernels.sample cimport sample_run
from _core.lighting.curves cimport larger, luma, quick_exp2, quick_log2, smaller, smoothstep
from _core.lighting.grid cimport Grid, grid_over, read_cells
from _core.lighting.space cimport Head, Space

cdef enum:
    HUE_ROUNDS = 3

cdef struct Samples:
    # Linear luminance, and the largest encoded channel.
    float* luminance
    float* peak
    # The space's trust times how much of the image shows the point, and that less what is not skin.
    float* seen
    float* weight
    # The skin's mean encoded colour.
    float[3] skin
    # All of those are relative to this value of the image's cells: 1, or more for a face in HDR
    # that is brighter than diffuse white.
    float white


cdef inline Status read_samples(const Space* space, const Image* image, const Head* head,
                                Samples* samples, Scratch* scratch) noexcept nogil:
    """The samples stay in `scratch` for the caller to give back."""
    cdef Py_ssize_t count = space.sample_count, i
    cdef float* kept = take_floats(scratch, 4 * count)
    cdef int mark = scratch.used
    cdef float* where = take_floats(scratch, 2 * count)
    cdef float* xs = take_floats(scratch, 5 * count)
    if scratch.failed:
        return OUT_OF_MEMORY
    samples.luminance, samples.peak = kept, kept + count
    samples.seen, samples.weight = kept + 2 * count, kept + 3 * count
    cdef float* ys = xs + count
    cdef float* red = ys + count
    cdef float* green = red + count
    cdef float* blue = green + count
    locate_samples(space, head.points, where, samples.seen)
    cdef float cells_across = 28
    cdef Grid grid = grid_over(image, _extent(where, count), head.x, head.y,
                               head.size / cells_across)
    if read_cells(image, &grid, scratch) != OK:
        return OUT_OF_MEMORY

    cdef float right = image.width - 1, bottom = image.height - 1, x, y
    cdef float left = grid.x, top = grid.y, per_pixel = 1 / grid.cell
    cdef float* seen = samples.seen
    cdef const float* trust = space.sample_trust
    cdef const float* density = space.sample_density
    # On a turned head the far side is foreshortened, or folded out of sight.
    cdef float per_variance = 1 / (head.variance + <float>1e-6), least_area = 0.01, most_area = 1.5
    # In cells from the image's edge, where a sample starts to count and where it counts in full.
    cdef float outside = -0.25, inside = 0.5
    for i in range(count):
        seen[i] = trust[i] * clamp(seen[i] * density[i] * per_variance, least_area, most_area)
    for i in range(count):
        x, y = where[i], where[count + i]
        xs[i], ys[i] = (x - left) * per_pixel, (y - top) * per_pixel
    for i in range(count):
        x, y = where[i], where[count + i]
        seen[i] *= smoothstep(
            smaller(smaller(x, right - x), smaller(y, bottom - y)) * per_pixel, outside, inside)
    _sample(&grid, grid.red, xs, ys, count, red)
    if grid.green == grid.red:
        green = blue = red
    else:
        _sample(&grid, grid.green, xs, ys, count, green)
        _sample(&grid, grid.blue, xs, ys, count, blue)
    cdef float gamma = image.transfer.gamma, clipping = powf(image.transfer.peak, 1 / gamma)
    _measure(red, green, blue, count, gamma, samples.luminance, samples.peak)
    samples.white = clamp(_white(samples, count, xs), 1, clipping) if is_hdr(image.transfer) else 1
    if samples.white > 1:
        for i in range(count if green == red else 3 * count):
            red[i] /= samples.white
        _measure(red, green, blue, count, gamma, samples.luminance, samples.peak)
    _weigh(red, green, blue, count, gamma, samples.white / clipping, samples, xs, ys)
    cdef float total = total_of(samples.weight, count)
    samples.skin[0] = dot(samples.weight, red, count) / total
    samples.skin[1] = dot(samples.weight, green, count) / total
    samples.skin[2] = dot(samples.weight, blue, count) / total
    scratch.used = mark
    return OK


cdef inline float total_of(const float* weights, Py_ssize_t count) noexcept nogil:
    """The sum of one weight a sample, and never quite zero."""
    cdef f32x8 total = splat8(1e-20)
    cdef Py_ssize_t i
    for i in range(count // 8):
        total = add8(total, load8(weights + 8 * i))
    return sum8(total)


cdef inline void locate_samples(const Space* space, const float* points, float* where,
                                float* areas) noexcept nogil:
    """All the samples' x, then all their y; and twice the signed areas of their triangles."""
    cdef const int* corner = space.sample_corners
    cdef const float* weight = space.sample_weights
    cdef const float* a
    cdef const float* b
    cdef const float* c
    cdef Py_ssize_t count = space.sample_count, i
    cdef float x, y
    for i in range(count):
        a, b, c = points + 2 * corner[0], points + 2 * corner[1], points + 2 * corner[2]
        x = weight[0] * a[0] + weight[1] * b[0] + weight[2] * c[0]
        y = weight[0] * a[1] + weight[1] * b[1] + weight[2] * c[1]
        areas[i] = (b[0] - a[0]) * (c[1] - a[1]) - (c[0] - a[0]) * (b[1] - a[1])
        where[i], where[count + i] = x, y
        corner, weight = corner + 3, weight + 3


cdef inline Box _extent(const float* where, Py_ssize_t count) noexcept nogil:
    cdef const float* ys = where + count
    cdef float left = -_largest(where, count, -1), top = -_largest(ys, count, -1)
    return Box(left, top, _largest(where, count, 1) - left, _largest(ys, count, 1) - top)


cdef inline float _largest(const float* values, Py_ssize_t count, float sign) noexcept nogil:
    """Of sign · values. `count` is a multiple of 8."""
    cdef f32x8 best = splat8(sign * values[0])
    cdef float[8] lanes
    cdef Py_ssize_t i
    for i in range(0, count, 8):
        best = max8(best, mul8(load8(values + i), splat8(sign)))
    store8(lanes, best)
    for i in range(1, 8):
        lanes[0] = larger(lanes[0], lanes[i])
    return lanes[0]


cdef inline void _sample(const Grid* grid, float* cells, const float* xs, const float* ys,
                         int count, float* out) noexcept nogil:
    cdef Image source = float_image(cells, grid.width, grid.height, 1)
    cdef Image target = float_image(out, count, 1, 1)
    sample_run(&source, xs, ys, count, &target, 0, 0)


cdef inline void _measure(const float* red, const float* green, const float* blue,
                          Py_ssize_t count, float gamma, float* luminance,
                          float* peak) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        luminance[i] = quick_exp2(
            gamma * quick_log2(luma(red[i], green[i], blue[i]) + <float>1e-6))
        peak[i] = larger(larger(red[i], green[i]), blue[i])


cdef inline float _white(const Samples* samples, Py_ssize_t count, float* work) noexcept nogil:
    """The white of an ordinary photo that shows this face as bright as it can. Glints may clip."""
    cdef float total = total_of(samples.seen, count)
    cdef float glint_over_mean = 1.5, bright_skin = 0.9
    cdef float glint = glint_over_mean * dot(samples.seen, samples.peak, count) / total
    cdef Py_ssize_t i
    for i in range(count):
        work[i] = eighth_power(smaller(samples.peak[i], glint))
    return powf(dot(samples.seen, work, count) / total, 0.125) / bright_skin


cdef inline float eighth_power(float value) noexcept nogil:
    """Kept clear of denormal numbers. Its mean is a level of the highlights that moves smoothly."""
    cdef float darkest = 0.05
    value = larger(value, darkest)
    value *= value
    value *= value
    return value * value


cdef inline void _weigh(const float* red, const float* green, const float* blue, Py_ssize_t count,
                        float gamma, float per_clipping, const Samples* samples, float* warmth,
                        float* tint) noexcept nogil:
    """Discount clipped samples, and those whose hue is not the skin's: hair, cloth, glasses."""
    cdef float* weight = samples.weight
    cdef const float* seen = samples.seen
    cdef const float* peak = samples.peak
    # Below `dark` a hue counts for less. One that is 1 / `hue_scale` off counts for a quarter.
    cdef float black = 0.03, dark = 0.25, hue_scale = 3.5
    cdef float scale, total, usual_warmth, usual_tint, away
    cdef Py_ssize_t i
    for i in range(count):
        scale = gamma / (red[i] + green[i] + blue[i] + black)
        warmth[i] = (red[i] - blue[i]) * scale
        tint[i] = (<float>2 * green[i] - red[i] - blue[i]) * scale
    for i in range(count):
        weight[i] = seen[i]
    for _ in range(HUE_ROUNDS):
        # Neither black nor white has a hue.
        for i in range(count):
            weight[i] *= smaller(peak[i], dark) * _unclipped(peak[i] * per_clipping)
        total = total_of(weight, count)
        usual_warmth = dot(weight, warmth, count) / total
        usual_tint = dot(weight, tint, count) / total
        for i in range(count):
            away = (fabsf(warmth[i] - usual_warmth) + fabsf(tint[i] - usual_tint)) * hue_scale
            away = 1 + away * away * away * away
            weight[i] = seen[i] / (away * away)
    # Near black, hair and shadow look alike. A real shadow needs few votes: none are against it.
    cdef const float* luminance = samples.luminance
    # The shadows' luminances are shares of the mean.
    cdef float least_vote = 0.1, deep_shadow = 0.03, light_shadow = 0.2
    scale = total_of(weight, count) / (dot(weight, luminance, count) + <float>1e-12)
    for i in range(count):
        weight[i] *= _unclipped(peak[i] * per_clipping) * (
            least_vote + (<float>1 - least_vote)
            * smoothstep(luminance[i] * scale, deep_shadow, light_shadow))


cdef inline float _unclipped(float peak) noexcept nogil:
    """Never quite 0, so that a face which is clipped all over still gets an estimate."""
    cdef float least = 1e-3, clipped = 0.995, safe = 0.95
    return least + smoothstep(peak, clipped, safe)
