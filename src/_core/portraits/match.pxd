"""How well one lamp and a fill explain a face, for the directions of the illumination space.

Two matches share the work. `OWN` explains the network's reading of the shading by the person's own
normals and shadows. `MIXED` explains the photo itself, by those mixed with the average head's.
"""

from libc.math cimport expf, logf, sqrtf
from libc.string cimport memset

from _core.base.scalar cimport clamp
from _core.base.transfer cimport VIEW_GAMMA
from _core.base.vector cimport dot
from _core.lighting.curves cimport larger, quick_exp2, quick_log2, smaller, smoothstep
from _core.lighting.samples cimport total_of
from _core.lighting.space cimport MAX_DIRECTIONS, MAX_SAMPLES, Space
from _core.portraits.portrait cimport logistic
from _core.portraits.samples cimport FaceSamples

cdef enum:
    OWN = 0
    MIXED = 1
    MAX_PROBES = 40

cdef struct Surface:
    # Factors on the normals' x and y, and the share of z that is added to y.
    float across, down, tilt
    # Of shadows' edges; a lamp's radius; the sheen; and how much fill reaches a hollow anyway.
    float sharpness, radius, sheen, bounce
    # The fill of the light that the network evens a face out to.
    float even_fill
    # The stops by which a camera's shoulder, or `relight`'s, has lowered what is now white.
    float shoulder

cdef struct Options:
    # The shares of the average head in the model, and of the network's reading in what it explains.
    float head_share, reading_share
    # The power that undoes a camera's contrast, and that by which shadows count for more.
    float power, shadow_power
    # How much less a sample counts for an odd albedo, and for a shape unlike a face's.
    float albedo_doubt, shape_doubt
    # The share of an even slope across the face that is put down to something else than the lamp.
    float slope_freedom
    # Directions count by the misfit to the power of minus this.
    float sharpness

cdef struct Fit:
    # The weights of the lamp and the fill, and the share of the face's energy that they leave.
    float lamp, fill, misfit

cdef struct Match:
    Options options
    # The root of each sample's weight, and times that: the shading, the fill's, and two slopes.
    float[MAX_SAMPLES] root, shading, fill
    float[2][MAX_SAMPLES] slopes
    # Products of the fill with the slopes, itself and the shading, and of the shading with itself.
    float[2] fill_slopes
    float fill_square, fill_moment, energy
    # At each of the space's directions. The misfit is negative until it is tried.
    Fit[MAX_DIRECTIONS] fits

cdef struct Search:
    const Space* space
    const FaceSamples* samples
    Surface surface
    float[3][MAX_SAMPLES] normals
    # One over the mean face's albedo, and how far the person's shape is from the average head's.
    float[MAX_SAMPLES] whiten, strangeness
    float[MAX_DIRECTIONS][3] directions
    # Directions about 30° apart, the first towards the camera, and the person's shading under them.
    int probe_count
    int[MAX_PROBES] probes
    float[MAX_PROBES][MAX_SAMPLES] probed
    Match[2] matches


cdef inline void start_search(Search* search, const Space* space, const FaceSamples* samples,
                              Surface surface, const Options* options) noexcept nogil:
    """Leaves both matches tried at the probes."""
    cdef Py_ssize_t count = space.sample_count, total = space.sharp.count, i, k
    cdef float x, y, z, scale, fill
    search.space, search.samples, search.surface = space, samples, surface
    for i in range(count):
        x, z = samples.normals[0][i] * surface.across, samples.normals[2][i]
        y = samples.normals[1][i] * surface.down + z * surface.tilt
        scale = 1 / sqrtf(x * x + y * y + z * z + <float>1e-12)
        search.normals[0][i], search.normals[1][i] = x * scale, y * scale
        search.normals[2][i] = z * scale
    for i in range(count):
        fill = space.fill.images[space.sample_pixels[i]] / <float>255
        search.whiten[i] = (2 * fill * fill + <float>1e-3) / (space.fill.samples[i] + <float>1e-3)
    for i in range(total):
        for k in range(3):
            search.directions[i][k] = (
                samples.rotation[3 * k] * space.sharp.directions[i]
                + samples.rotation[3 * k + 1] * space.sharp.directions[total + i]
                + samples.rotation[3 * k + 2] * space.sharp.directions[2 * total + i])
    _probe(search)
    for k in range(2):
        search.matches[k].options = options[k]
        start_match(search, &search.matches[k])
        for i in range(total):
            search.matches[k].fits[i].misfit = -1
    for i in range(search.probe_count):
        _try(search, search.probes[i], search.probed[i])


cdef inline void _probe(Search* search) noexcept nogil:
    """A hand shows here: it is skin, but under most lamps it is not shaded as a face is."""
    cdef Py_ssize_t count = search.space.sample_count, total = search.space.sharp.count, i, k
    cdef float[MAX_DIRECTIONS] nearest
    cdef float apart = 0.87, behind = -0.7, gap
    cdef const float* head
    cdef int chosen = 0
    for k in range(total):
        nearest[k] = 1 if search.directions[k][2] < behind else -1
        chosen = k if search.directions[k][2] > search.directions[chosen][2] else chosen
    memset(search.strangeness, 0, sizeof(search.strangeness))
    search.probe_count = 0
    cdef Py_ssize_t next = 0
    while chosen < total and search.probe_count < MAX_PROBES:
        search.probes[search.probe_count] = chosen
        shade_samples(search, search.directions[chosen], search.probed[search.probe_count])
        head = search.space.sharp.samples + chosen * count
        for i in range(count):
            gap = search.probed[search.probe_count][i] - head[i] * search.whiten[i]
            search.strangeness[i] += gap * gap
        search.probe_count += 1
        for k in range(total):
            nearest[k] = larger(nearest[k], cosine_of(search.directions[k],
                                                      search.directions[chosen]))
        while next < total and nearest[next] >= apart:
            next += 1
        chosen = next


cdef inline float cosine_of(const float* first, const float* second) noexcept nogil:
    return first[0] * second[0] + first[1] * second[1] + first[2] * second[2]


cdef inline void shade_samples(const Search* search, const float* direction,
                               float* out) noexcept nogil:
    """As `shading.pxd` shades cells, but with the sheen of the average head's renders."""
    cdef float x = direction[0], y = direction[1], z = direction[2]
    cdef float[9] terms = [1, x, y, z, x * y, x * z, y * z, x * x - y * y, z * z]
    cdef float radius = search.surface.radius, sharpness = search.surface.sharpness
    cdef float to_half = 1 / sqrtf(larger(2 + 2 * z, 1e-4))
    cdef float sheen = search.surface.sheen * (1 + 24 * (1 - (z + 1) * to_half) ** 5)
    cdef const FaceSamples* samples = search.samples
    cdef float[MAX_SAMPLES] seen
    cdef float odds, cosine, wrapped, lobe
    cdef Py_ssize_t count = search.space.sample_count, i, k
    for i in range(count):
        odds = 0
        for k in range(9):
            odds += terms[k] * samples.visibility[k][i]
        seen[i] = logistic(sharpness * odds)
    for i in range(count):
        cosine = x * search.normals[0][i] + y * search.normals[1][i] + z * search.normals[2][i]
        wrapped = smaller(larger(cosine + radius, 0), 2 * radius)
        lobe = larger((cosine + search.normals[2][i]) * to_half, 0.1)
        lobe = lobe * lobe * lobe * lobe
        out[i] = seen[i] * (larger(cosine, wrapped * wrapped * (<float>0.25 / radius))
                            + sheen * lobe * lobe * lobe * clamp(4 * cosine, 0, 1))


cdef inline void start_match(const Search* search, Match* match) noexcept nogil:
    cdef const Space* space = search.space
    cdef const FaceSamples* samples = search.samples
    cdef Options options = match.options
    cdef Py_ssize_t count = space.sample_count, i
    cdef float[MAX_SAMPLES] weight, front, albedo
    cdef float bounce = search.surface.bounce, even_fill = search.surface.even_fill
    cdef float own, photo, reading, odd, bent, shoulder = search.surface.shoulder, knee = 0.7
    for i in range(count):
        # Never quite 0, so that a face which is hidden or clipped all over still gets an estimate.
        weight[i] = (samples.skin[i] * samples.area[i] * sqrtf(samples.area[i])
                     * (<float>1 - <float>0.9 * smoothstep(samples.peak[i], 0.93, 1))
                     / (1 + options.shape_doubt * search.strangeness[i]) + <float>1e-6)
    cdef float share = 1 / total_of(weight, count)
    cdef float per_level = 1 / (dot(weight, samples.level, count) * share + <float>1e-4)
    mix_with_head(search, options.head_share, search.probes[0], search.probed[0], front)
    for i in range(count):
        own = samples.openness[i] + bounce * (<float>1 - samples.openness[i])
        match.fill[i] = own + options.head_share * (space.fill.samples[i] * search.whiten[i] - own)
    for i in range(count):
        photo = (VIEW_GAMMA * quick_log2(samples.level[i] * per_level + <float>0.02)
                 + quick_log2(search.whiten[i]))
        reading = (quick_log2(front[i] + even_fill * match.fill[i] + <float>0.02)
                   - VIEW_GAMMA * samples.stops[i])
        albedo[i] = photo - reading
        bent = clamp((samples.peak[i] - knee) / (1 - knee), 0, 1)
        photo += VIEW_GAMMA * shoulder * bent * bent
        match.shading[i] = quick_exp2(options.power * (photo - options.reading_share * albedo[i]))
    cdef float usual = dot(weight, albedo, count) * share
    cdef float scale = 1 / (dot(weight, match.shading, count) * share + <float>1e-12)
    for i in range(count):
        odd, own = (albedo[i] - usual) * options.albedo_doubt, match.shading[i] * scale
        match.root[i] = sqrtf(weight[i] * share / (<float>1 + odd * odd)
                              * quick_exp2(-options.shadow_power * quick_log2(own + <float>0.4)))
        match.shading[i], match.fill[i] = own * match.root[i], match.fill[i] * match.root[i]
    match.energy = dot(match.shading, match.shading, count) + <float>1e-12
    match.fill_moment = dot(match.fill, match.shading, count)
    match.fill_square = dot(match.fill, match.fill, count) + <float>1e-12
    _free_slopes(space, match)


cdef inline void _free_slopes(const Space* space, Match* match) noexcept nogil:
    """Products are then taken less their parts along these two orthogonal vectors."""
    cdef Py_ssize_t count = space.sample_count, i, k
    cdef int width = space.mesh.width, row
    cdef float along, before = 0, per_width = <float>1 / width
    for i in range(count):
        row = <int>((space.sample_pixels[i] + <float>0.5) * per_width)
        match.slopes[0][i] = match.shading[i] * (space.sample_pixels[i] - row * width)
        match.slopes[1][i] = match.shading[i] * row
    for k in range(2):
        along = dot(match.slopes[k], match.shading, count) / match.energy
        if k:
            before = (dot(match.slopes[1], match.slopes[0], count)
                      / (match.options.slope_freedom + <float>1e-12))
        for i in range(count):
            match.slopes[k][i] -= along * match.shading[i] + before * match.slopes[0][i]
        along = sqrtf(match.options.slope_freedom
                      / (dot(match.slopes[k], match.slopes[k], count) + <float>1e-3))
        for i in range(count):
            match.slopes[k][i] *= along
        match.fill_slopes[k] = dot(match.slopes[k], match.fill, count)
        match.fill_square -= match.fill_slopes[k] * match.fill_slopes[k]


cdef inline void mix_with_head(const Search* search, float share, int direction, const float* own,
                               float* out) noexcept nogil:
    cdef Py_ssize_t count = search.space.sample_count, i
    cdef const float* head = search.space.sharp.samples + direction * count
    for i in range(count):
        out[i] = own[i] + share * (head[i] * search.whiten[i] - own[i])


cdef inline Fit fit_lamp(const Match* match, Py_ssize_t count, float* lamp) noexcept nogil:
    """Least squares with neither weight negative. It multiplies `lamp` by the match's roots."""
    cdef Py_ssize_t i
    for i in range(count):
        lamp[i] *= match.root[i]
    cdef double square = dot(lamp, lamp, count) + 1e-12, overlap = dot(lamp, match.fill, count)
    cdef double moment = dot(lamp, match.shading, count), along
    for i in range(2 if match.options.slope_freedom else 0):
        along = dot(lamp, match.slopes[i], count)
        square, overlap = square - along * along, overlap - along * match.fill_slopes[i]
    cdef double determinant = 1.00001 * square * match.fill_square - overlap * overlap
    cdef double weight = (moment * match.fill_square - match.fill_moment * overlap) / determinant
    cdef double fill = (match.fill_moment * square - moment * overlap) / determinant
    if not weight > 0:
        weight, fill = 0, match.fill_moment / match.fill_square
    elif not fill > 0:
        weight, fill = moment / square, 0
    return Fit(weight, fill,
               clamp(1 - (weight * moment + fill * match.fill_moment) / match.energy, 0, 1))


cdef inline void _try(Search* search, int direction, const float* own) noexcept nogil:
    cdef float[MAX_SAMPLES] lamp
    cdef Match* match
    cdef Fit fit
    cdef float doubt = <float>0.03 * (1 - search.directions[direction][2])
    for k in range(2):
        match = &search.matches[k]
        mix_with_head(search, match.options.head_share, direction, own, lamp)
        fit = fit_lamp(match, search.space.sample_count, lamp)
        # A lamp that lights little of the face can explain any blemish, so even light is taken
        # for frontal.
        fit.misfit += doubt * smoothstep(fit.fill * match.fill_moment / match.energy, 0.7, 1)
        match.fits[direction] = fit


cdef inline Fit find_lamp(Search* search, int kind, float* key) noexcept nogil:
    """Sets `key` to the mean of the directions near the best, and gives their mean fit.

    Each counts by how well it fits, so that the result does not snap to one of them.
    """
    cdef const Match* match = &search.matches[kind]
    cdef float[MAX_SAMPLES] own
    cdef float[MAX_DIRECTIONS] shares
    cdef float nearby = 0.85, total, least
    cdef Py_ssize_t count = search.space.sharp.count, best = search.probes[0], i, k
    cdef Fit mean
    for i in range(count):
        if 0 <= match.fits[i].misfit < match.fits[best].misfit:
            best = i
    for k in range(3):
        key[k] = search.directions[best][k]
    for _ in range(2):
        least = 2
        for i in range(count):
            shares[i] = smoothstep(cosine_of(key, search.directions[i]), nearby,
                                   nearby + <float>0.05)
            if shares[i] and match.fits[i].misfit < 0:
                shade_samples(search, search.directions[i], own)
                _try(search, i, own)
            least = smaller(least, match.fits[i].misfit) if shares[i] else least
        mean, total = Fit(0, 0, least), 1e-30
        key[0] = key[1] = key[2] = 0
        for i in range(count):
            if shares[i]:
                shares[i] *= expf(match.options.sharpness
                                  * (log_misfit(least) - log_misfit(match.fits[i].misfit)))
                total += shares[i]
                mean.lamp += shares[i] * match.fits[i].lamp
                mean.fill += shares[i] * match.fits[i].fill
                for k in range(3):
                    key[k] += shares[i] * search.directions[i][k]
        mean.lamp, mean.fill = mean.lamp / total, mean.fill / total
        make_unit(key)
    return mean


cdef inline float log_misfit(float misfit) noexcept nogil:
    """Noise leaves some of any face unexplained."""
    return logf(misfit + <float>0.002)


cdef inline void make_unit(float* vector) noexcept nogil:
    """One of no length turns to the camera."""
    cdef float square = cosine_of(vector, vector)
    if not square > <float>1e-30:
        vector[0], vector[1], vector[2], square = 0, 0, 1, 1
    for k in range(3):
        vector[k] /= sqrtf(square)
