"""Hu and Wang's ratio image in the reference shape, as stops of gain on encoded values."""

from libc.math cimport log2f, sqrtf
from libc.string cimport memset

from _core.base.scalar cimport clamp
from _core.base.scratch cimport Scratch, take_floats
from _core.base.status cimport OK, OUT_OF_MEMORY, Status
from _core.base.vector cimport dot
from _core.lighting.curves cimport larger, quick_exp2, quick_log2, smaller
from _core.lighting.light cimport (
    STRAY_LIGHT, Light, is_coloured, luminance, mean_colour, power_of, shade, shade_channel,
    tint_stops,
)
from _core.lighting.samples cimport Samples, eighth_power, total_of
from _core.lighting.space cimport Space

cdef struct Settings:
    float strength, exposure, gamma


cdef inline Status log_ratio(const Space* space, const float* rotation, const Light* target,
                             const Light* source, const Samples* samples, Settings settings,
                             float* stops, float* expected, float* tints,
                             Scratch* scratch) noexcept nogil:
    """Fill two (H, W) images. The `stops` are exactly 0 if the two lights are the same.

    `expected` is log₂ of the brightest channel that this skin should show under `source`. Unless
    `tints` is NULL, it gets three images of what red, green and blue add to the stops.
    """
    cdef int mark = scratch.used
    cdef Py_ssize_t size = space.mesh.height * space.mesh.width, i, c
    cdef float* work = take_floats(scratch, 3 * space.sample_count)
    cdef float* colours = take_floats(scratch, 3 * size if tints else 0)
    if scratch.failed:
        return OUT_OF_MEMORY
    if tints:
        memset(tints, 0, 3 * size * sizeof(float))
        _add_tints(space, rotation, target, 1 / settings.gamma, colours, tints)
        _add_tints(space, rotation, source, -1 / settings.gamma, colours, tints)
    _divide_shadings(space, rotation, target, source, settings.gamma, stops, expected)
    cdef float per_gamma = 1 / settings.gamma
    cdef float skin = _skin_level(space, samples, expected, work)
    cdef float offset = _keep_brightness(space, samples, stops, tints, settings.gamma, work)
    cdef float exposure = settings.exposure * per_gamma, strength = settings.strength, value, over
    cdef const float* reach = space.guides + 2 * size
    # Deep shadow holds little but noise, so its gain levels off, from `free` stops to twice that.
    cdef float free_stored = 0.55, free_linear = 0.65
    cdef float free = free_stored + free_linear * smaller(per_gamma, 1)
    for i in range(size):
        value = stops[i] + offset
        over = larger(value - free, 0)
        value += over * (free / sqrtf(over * over + free * free) - <float>1)
        stops[i] = strength * reach[i] * (value + exposure)
        expected[i] += skin
    for c in range(3 if tints else 0):
        for i in range(size):
            tints[c * size + i] *= strength * reach[i]
    scratch.used = mark
    return OK


cdef inline void _divide_shadings(const Space* space, const float* rotation, const Light* target,
                                  const Light* source, float gamma, float* stops,
                                  float* old_stops) noexcept nogil:
    """Hu and Wang's equations 7, 8 and 11: R = Aλ_target / Aλ_source.

    It and its divisor come as stops of encoded values. Both shadings are first brought to one mean,
    since an estimated λ also holds the skin's tone.
    """
    shade(space, target, rotation, stops)
    shade(space, source, rotation, old_stops)
    cdef float new_scale = 1 / _level(space, target, stops)
    cdef float old_scale = 1 / _level(space, source, old_stops)
    # Light that bounces about the face and the room, without which a shadow would divide by zero.
    cdef float bounce = 0.035, brightest = 1e3, per_gamma = 1 / gamma, new, old
    cdef Py_ssize_t i
    for i in range(space.mesh.height * space.mesh.width):
        new = clamp(stops[i] * new_scale, 0, brightest) + bounce
        old = clamp(old_stops[i] * old_scale, 0, brightest) + bounce
        stops[i], old_stops[i] = per_gamma * quick_log2(new / old), per_gamma * quick_log2(old)


cdef inline void _add_tints(const Space* space, const float* rotation, const Light* light,
                            float factor, float* work, float* tints) noexcept nogil:
    """The stops from a light's luminance to each of its channels. `work` is three images."""
    if not is_coloured(light):
        return
    cdef Py_ssize_t size = space.mesh.height * space.mesh.width, i, c
    cdef float per_power = 1 / power_of(light), scale
    cdef float[3] stray
    mean_colour(light, stray)
    for c in range(3):
        shade_channel(space, light, c, rotation, work + c * size)
        for i in range(c * size, (c + 1) * size):
            work[i] = larger(work[i] * per_power, 0) + STRAY_LIGHT * stray[c]
    for i in range(size):
        scale = 1 / luminance(work[i], work[size + i], work[2 * size + i])
        work[i], work[size + i], work[2 * size + i] = (
            work[i] * scale, work[size + i] * scale, work[2 * size + i] * scale)
    for i in range(3 * size):
        tints[i] += factor * tint_stops(work[i])


cdef inline float _skin_level(const Space* space, const Samples* samples, const float* shading,
                              float* work) noexcept nogil:
    """The stops from a log shading up to the face's brightest channel."""
    cdef Py_ssize_t count = space.sample_count, i
    for i in range(count):
        work[i] = shading[space.sample_pixels[i]]
    for i in range(count):
        work[i] = quick_exp2(work[i])
    return log2f((dot(samples.seen, samples.peak, count) + <float>1e-9)
                 / (dot(samples.seen, work, count) + <float>1e-9))


cdef inline float _level(const Space* space, const Light* light,
                         const float* shading) noexcept nogil:
    """The mean shading of the face; a little more, as a lamp behind the head leaves it none."""
    cdef float total = 0, stray = 0.01
    cdef int i
    for i in range(space.sample_count):
        total += space.sample_trust[i] * shading[space.sample_pixels[i]]
    return larger(total, 0) + stray * power_of(light) + <float>1e-30


cdef inline void _tint_samples(const Space* space, const float* skin, const float* tints,
                               float gamma, float* levels, float* peak_stops) noexcept nogil:
    """What the tints do to the luminance of this skin, and to its brightest channel."""
    cdef Py_ssize_t size = space.mesh.height * space.mesh.width, i, c
    cdef float[3] old, new
    for c in range(3):
        old[c] = (larger(skin[c], 0) + <float>1e-3) ** gamma
    cdef float level = luminance(old[0], old[1], old[2]), peak = max(old[0], old[1], old[2])
    for i in range(space.sample_count):
        for c in range(3):
            new[c] = old[c] * quick_exp2(gamma * tints[c * size + space.sample_pixels[i]])
        levels[i] *= luminance(new[0], new[1], new[2]) / level
        peak_stops[i] += quick_log2(larger(larger(new[0], new[1]), new[2]) / peak) / gamma


cdef inline float _keep_brightness(const Space* space, const Samples* samples, const float* stops,
                                   const float* tints, float gamma, float* work) noexcept nogil:
    """The stops to add so that the face keeps its mean luminance, or fewer if it would clip."""
    cdef Py_ssize_t count = space.sample_count, i
    cdef float* gain = work
    cdef float* before = work + count
    cdef float* after = work + 2 * count
    cdef const float* level = samples.luminance
    cdef const float* peak = samples.peak
    for i in range(count):
        gain[i] = stops[space.sample_pixels[i]]
    for i in range(count):
        after[i] = level[i] * quick_exp2(gamma * gain[i])
    if tints:
        _tint_samples(space, samples.skin, tints, gamma, after, gain)
    cdef float tiny = 1e-30
    cdef float offset = log2f((dot(samples.seen, level, count) + tiny)
                              / (dot(samples.seen, after, count) + tiny)) / gamma

    # The highlights' level is a mean of high powers, which unlike a percentile moves smoothly.
    # It may rise by the factor `rise`, or to `safe`.
    cdef float rise = 1.08, safe = 0.86, brightest = 16
    for i in range(count):
        before[i] = eighth_power(peak[i])
        after[i] = eighth_power(smaller(peak[i] * quick_exp2(gain[i] + offset), brightest))
    cdef float allowed = larger(eighth_power(rise) * dot(samples.seen, before, count),
                                eighth_power(safe) * total_of(samples.seen, count))
    cdef float headroom = log2f((allowed + tiny) / (dot(samples.seen, after, count) + tiny)) / 8
    # The rest is left to the shoulder of `gain.pxd`, or a bright face would turn dull.
    cdef float share = 0.65
    return offset + share * smaller(headroom, 0)
