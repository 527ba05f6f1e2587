"""Lights in the camera's frame, and the shading that they give a turned head."""

from libc.math cimport M_PI, atan2f, cos, fabsf, sin, sqrtf
from libc.stdint cimport uint16_t, uint8_t
from libc.string cimport memcmp, memset

from _core.base.scalar cimport clamp
from _core.lighting.curves cimport quick_log2
from _core.lighting.space cimport MAX_BASIS_LIGHTS, MAX_DIRECTIONS, Renders, Space

cdef extern from *:
    """
    #define STRAY_LIGHT 0.02f /* of a light's power, which gives the deepest shadow its colour */
    """
    const float STRAY_LIGHT

cdef enum:
    LUMINANCE = 3
    NEIGHBOURS = 4
    HARMONICS = 9
    LEAST_KELVINS = 1000
    MOST_KELVINS = 20000

cdef struct Lamp:
    # A unit vector towards the lamp: x right, y up, z to the camera. `soft` is 0 or 1.
    float[3] direction
    float weight, soft
    # Linear RGB that multiplies the weight. White is (1, 1, 1).
    float[3] colour

cdef struct Light:
    # The lamps are the caller's. `fill` is the even light, in the unit of their weights.
    const Lamp* lamps
    int count
    float fill
    # The fill's radiance from a direction is `fill` times the sum of these rows of RGB, each
    # times its term of `harmonic_sum`. The first row is its colour; an even fill has no others.
    float[HARMONICS][3] sky

cdef struct Estimate:
    # Nothing but floats, of which the first `estimate_size` are used. Any weighted mean of
    # estimates is an estimate, so they can be filtered one by one.
    float[3] direction
    float fill
    float[MAX_BASIS_LIGHTS] coefficients

cdef struct Blend:
    int count
    int[NEIGHBOURS] renders
    float[NEIGHBOURS] weights


cdef inline int estimate_size(const Space* space) noexcept nogil:
    return 4 + space.basis_size


cdef inline float azimuth_of(const float* direction) noexcept nogil:
    return <float>(180 / M_PI) * atan2f(direction[0], direction[2])


cdef inline float elevation_of(const float* direction) noexcept nogil:
    return <float>(180 / M_PI) * atan2f(
        direction[1], sqrtf(direction[0] * direction[0] + direction[2] * direction[2]))


cdef inline Light plain_light(const Lamp* lamps, int count, float fill) noexcept nogil:
    """With an even, white fill."""
    cdef Light light
    memset(&light, 0, sizeof(light))
    light.lamps, light.count, light.fill = lamps, count, fill
    whiten(light.sky[0])
    return light


cdef inline void whiten(float* colour) noexcept nogil:
    colour[0] = colour[1] = colour[2] = 1


cdef inline float luminance(float red, float green, float blue) noexcept nogil:
    """By BT.709, in a form that gives a grey exactly its own value."""
    return green + <float>0.2126 * (red - green) + <float>0.0722 * (blue - green)


cdef inline float luminance_of(const float* colour) noexcept nogil:
    return luminance(colour[0], colour[1], colour[2])


cdef inline bint is_coloured(const Light* light) noexcept nogil:
    cdef bint coloured = False
    cdef int i
    for i in range(HARMONICS):
        coloured |= light.fill != 0 and not _is_grey(light.sky[i])
    for i in range(light.count):
        coloured |= light.lamps[i].weight != 0 and not _is_grey(light.lamps[i].colour)
    return coloured


cdef inline bint _is_grey(const float* colour) noexcept nogil:
    return colour[0] == colour[1] == colour[2]


cdef inline bint has_uneven_fill(const Light* light) noexcept nogil:
    cdef bint uneven = False
    cdef int i
    for i in range(1, HARMONICS):
        uneven |= light.sky[i][0] != 0 or light.sky[i][1] != 0 or light.sky[i][2] != 0
    return uneven and light.fill != 0


cdef inline bint same_light(const Light* first, const Light* second) noexcept nogil:
    return (first.count == second.count and first.fill == second.fill
            and not memcmp(first.sky, second.sky, sizeof(first.sky))
            and not memcmp(first.lamps, second.lamps, first.count * sizeof(Lamp)))


cdef inline float harmonic_sum(const float* weights, float x, float y, float z) noexcept nogil:
    """Of the real spherical harmonics to order 2 at a unit vector, each times √(4π)."""
    cdef float root_3 = 1.7320508, half_root_5 = 1.1180340, root_15 = 3.8729833
    cdef float square = root_15 / 2 * weights[8]
    return (weights[0] - half_root_5 * weights[6]
            + x * (root_3 * weights[3] + root_15 * weights[4] * y + root_15 * weights[7] * z
                   + square * x)
            + y * (root_3 * weights[1] + root_15 * weights[5] * z - square * y)
            + z * (root_3 * weights[2] + <float>3 * half_root_5 * weights[6] * z))


cdef inline float power_of(const Light* light) noexcept nogil:
    """The luminance of the lamps and the fill together, and never quite 0."""
    cdef float power = fabsf(light.fill) * luminance_of(light.sky[0]) + <float>1e-30
    cdef int i
    for i in range(light.count):
        power += fabsf(light.lamps[i].weight) * luminance_of(light.lamps[i].colour)
    return power


cdef inline void mean_colour(const Light* light, float* colour) noexcept nogil:
    """Of the lamps and the fill together, with a luminance of about 1."""
    cdef float power = power_of(light)
    cdef int i, c
    for c in range(3):
        colour[c] = fabsf(light.fill) / power * light.sky[0][c] + <float>1e-6
        for i in range(light.count):
            colour[c] += fabsf(light.lamps[i].weight) / power * light.lamps[i].colour[c]


cdef inline float tint_stops(float share) noexcept nogil:
    """Stops of light for a channel that is this share of the luminance.

    No lamp is so pure that a camera's other channels record nothing of it.
    """
    cdef float crosstalk = 0.02
    return quick_log2(<float>1 + (share - <float>1) * (<float>1 - crosstalk))


cdef inline void black_body(double kelvins, float* colour) noexcept nogil:
    """The colour of a temperature, with a largest channel of 1, for a camera set to 6500 K."""
    cdef double[3] own, white
    cdef int c
    _planckian(kelvins, own)
    _planckian(6500, white)
    for c in range(3):
        own[c] = max(own[c] / white[c], 0)
    for c in range(3):
        colour[c] = own[c] / max(own[0], own[1], own[2])


cdef inline void _planckian(double t, double* rgb) noexcept nogil:
    """Krystek's (1985) fit of the locus in CIE 1960 (u, v), taken to linear sRGB."""
    cdef double u = ((0.860117757 + 1.54118254e-4 * t + 1.28641212e-7 * t * t)
                     / (1 + 8.42420235e-4 * t + 7.08145163e-7 * t * t))
    cdef double v = ((0.317398726 + 4.22806245e-5 * t + 4.20481691e-8 * t * t)
                     / (1 - 2.89741816e-5 * t + 1.61456053e-7 * t * t))
    cdef double x = 1.5 * u / v, z = (4 - u - 10 * v) / (2 * v)
    rgb[0] = 3.2406 * x - 1.5372 - 0.4986 * z
    rgb[1] = -0.9689 * x + 1.8758 + 0.0415 * z
    rgb[2] = 0.0557 * x - 0.2040 + 1.0570 * z


cdef inline Light directional_light(double azimuth, double elevation, float ambient,
                                    Lamp* lamp) noexcept nogil:
    """`Light.from_direction`, kept in one `lamp`."""
    cdef double across = azimuth * (M_PI / 180), up = elevation * (M_PI / 180)
    lamp.direction[0] = cos(up) * sin(across)
    lamp.direction[1] = sin(up)
    lamp.direction[2] = cos(up) * cos(across)
    lamp.weight, lamp.soft = 1, 0
    whiten(lamp.colour)
    return plain_light(lamp, 1, ambient)


cdef inline Light even_light(Lamp* lamp) noexcept nogil:
    """What `normalize` relights to, kept in one `lamp`: a broad frontal light and much fill."""
    cdef float fill = 0.5
    cdef Light light = directional_light(0, 0, fill, lamp)
    lamp.soft = 1
    return light


cdef inline Light estimated_light(const Space* space, const Estimate* estimate,
                                  Lamp* lamps) noexcept nogil:
    """`lamps` has room for MAX_BASIS_LIGHTS."""
    cdef int i, k
    for i in range(space.basis_size):
        for k in range(3):
            lamps[i].direction[k] = space.soft.directions[k * space.soft.count + i]
        lamps[i].weight, lamps[i].soft = estimate.coefficients[i], 1
        whiten(lamps[i].colour)
    return plain_light(lamps, space.basis_size, estimate.fill)


cdef inline Blend blend_towards(const Renders* renders, const float* direction,
                                const float* rotation) noexcept nogil:
    """The renders nearest to a direction in the camera's frame, and Shepard's weights for them.

    A weight falls to zero just as its render stops being among the nearest, so the blend is
    continuous in the direction, however the renders are scattered.
    """
    cdef float[MAX_DIRECTIONS] cosines
    cdef float[NEIGHBOURS + 1] best
    cdef int[NEIGHBOURS + 1] nearest
    cdef float[3] own
    cdef int count = renders.count, i, k
    for k in range(3):
        own[k] = (rotation[k] * direction[0] + rotation[3 + k] * direction[1]
                  + rotation[6 + k] * direction[2])
    for i in range(count):
        cosines[i] = clamp(own[0] * renders.directions[i] + own[1] * renders.directions[count + i]
                           + own[2] * renders.directions[2 * count + i], -1, 1)
    for k in range(NEIGHBOURS + 1):
        best[k], nearest[k] = -2, 0
    for i in range(count):
        if cosines[i] > best[NEIGHBOURS]:
            k = NEIGHBOURS
            while k and cosines[i] > best[k - 1]:
                best[k], nearest[k] = best[k - 1], nearest[k - 1]
                k -= 1
            best[k], nearest[k] = cosines[i], i

    cdef Blend blend
    cdef float radius = sqrtf(1 - best[NEIGHBOURS]), total = 0, distance
    blend.count = min(count, <int>NEIGHBOURS)
    for k in range(blend.count):
        distance = sqrtf(1 - best[k])
        blend.renders[k] = nearest[k]
        blend.weights[k] = (radius - distance + <float>1e-6) / (distance + <float>1e-5)
        total += blend.weights[k]
    for k in range(blend.count):
        blend.weights[k] /= total
    return blend


cdef inline void shade(const Space* space, const Light* light, const float* rotation,
                       float* shading) noexcept nogil:
    """Hu and Wang's equation 2, I = Aλ: the linear image of a white head in the reference shape."""
    shade_channel(space, light, LUMINANCE, rotation, shading)


cdef inline void shade_channel(const Space* space, const Light* light, int channel,
                               const float* rotation, float* shading) noexcept nogil:
    """`channel` is 0 to 2 for red, green and blue, or LUMINANCE."""
    cdef int size = space.mesh.height * space.mesh.width
    cdef const uint8_t* fill = space.fill.images
    cdef float weight = light.fill * _channel_of(light.sky[0], channel)
    cdef Py_ssize_t i
    for i in range(size):
        shading[i] = _decoded(fill[i], weight)
    _add_lamps(&space.sharp, False, light, channel, rotation, size, shading)
    _add_lamps(&space.soft, True, light, channel, rotation, size, shading)


cdef inline float _channel_of(const float* colour, int channel) noexcept nogil:
    return luminance_of(colour) if channel == LUMINANCE else colour[channel]


cdef inline void _weigh_sky(const Renders* renders, const Light* light, int channel,
                            const float* rotation, float* weights) noexcept nogil:
    """What a fill has more or less than its mean, as lamps at an icosahedron's corners.

    Those integrate any polynomial to degree 5 exactly. They turn with the head, so that its
    shading changes smoothly.
    """
    cdef float[9] upright = [1, 0, 0, 0, 1, 0, 0, 0, 1]
    cdef float[HARMONICS] uneven
    cdef float[3] own, seen
    cdef float weight, near = 0.52573111, far = 0.85065081
    cdef Blend blend
    cdef int corner, k
    for k in range(HARMONICS):
        uneven[k] = light.fill * _channel_of(light.sky[k], channel) if k else 0
    for corner in range(12):
        own[corner % 3] = 0
        own[(corner + 1) % 3] = near if corner & 1 else -near
        own[(corner + 2) % 3] = far if corner & 2 else -far
        for k in range(3):
            seen[k] = (rotation[3 * k] * own[0] + rotation[3 * k + 1] * own[1]
                       + rotation[3 * k + 2] * own[2])
        # A lamp's weight is its radiance times its solid angle, over π.
        weight = harmonic_sum(uneven, seen[0], seen[1], seen[2]) * 4 / 12
        blend = blend_towards(renders, own, upright)
        for k in range(blend.count):
            weights[blend.renders[k]] += weight * blend.weights[k]


cdef inline void _add_lamps(const Renders* renders, bint soft, const Light* light, int channel,
                            const float* rotation, int size, float* shading) noexcept nogil:
    cdef float[MAX_DIRECTIONS] weights
    cdef const Lamp* lamp
    cdef Blend blend
    cdef int i, k
    memset(weights, 0, renders.count * sizeof(float))
    if soft and has_uneven_fill(light):
        _weigh_sky(renders, light, channel, rotation, weights)
    for i in range(light.count):
        lamp = light.lamps + i
        if lamp.weight and (lamp.soft != 0) == soft:
            blend = blend_towards(renders, lamp.direction, rotation)
            for k in range(blend.count):
                weights[blend.renders[k]] += (lamp.weight * _channel_of(lamp.colour, channel)
                                              * blend.weights[k])
    # Two renders a pass.
    k = -1
    for i in range(renders.count):
        if weights[i] and k < 0:
            k = i
        elif weights[i]:
            _add_renders(renders.images + <size_t>i * size, weights[i],
                         renders.images + <size_t>k * size, weights[k], size, shading)
            k = -1
    if k >= 0:
        _add_renders(renders.images + <size_t>k * size, weights[k], renders.images, 0, size,
                     shading)


cdef inline void _add_renders(const uint8_t* first, float first_weight, const uint8_t* second,
                              float second_weight, int size, float* shading) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        shading[i] += _decoded(first[i], first_weight) + _decoded(second[i], second_weight)


cdef inline float _decoded(uint8_t level, float weight) noexcept nogil:
    return weight * <float>(2.0 / (255 * 255)) * <uint16_t>(level * level)
