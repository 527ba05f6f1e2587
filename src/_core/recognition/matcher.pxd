"""From a face to its crop, features and code, with the tables that one illumination space gives."""

from libc.math cimport fabs, hypot, hypotf, log, logf, powf
from libc.stdint cimport int8_t, uint8_t
from libc.string cimport memcpy, memset

from _core.base.image cimport Image, array_image, with_gamma
from _core.base.scalar cimport clamp
from _core.base.scratch cimport Scratch, take_floats
from _core.base.status cimport OK, OUT_OF_MEMORY, Status
from _core.base.store cimport Store, keep, keep_floats
from _core.base.vector cimport dot
from _core.lighting.estimate cimport estimate_light
from _core.lighting.light cimport Estimate, Lamp, Light, estimated_light, shade
from _core.lighting.space cimport MAX_BASIS_LIGHTS, Space
from _core.networks.network cimport Network
from _core.recognition.crop cimport (
    CROP_HEIGHT, CROP_POINTS, CROP_WIDTH, JAW_POINTS, NODE_COLUMNS, NODE_COUNT, NODE_STEP,
    crop_landmarks, cut_crop, place_nodes,
)
from _core.recognition.encoder cimport CODE_BYTES, CODE_SIZE, encode_crop
from _core.recognition.features cimport COARSE_SIZE, FINE_SIZE, VirtualFace, derive_features
from _core.recognition.scores cimport Verifier
from _core.recognition.shape cimport SHAPE_BYTES, Placing, note_shape, placing_of

cdef enum:
    SHAPE_START = CODE_BYTES + COARSE_SIZE
    SUMMARY_SIZE = SHAPE_START + SHAPE_BYTES
    # A thin-plate spline has a term for each landmark, and an affine part.
    _TERMS = CROP_POINTS + 3

cdef struct Placement:
    float scale, left, top

cdef struct Fusion:
    # The weights of the terms in `recipe/fusion.py`, and where its two penalties start.
    float bias, code, deep, cohort, network, texture, flaw, crowding
    float least_quality, most_crowding

cdef struct Matcher:
    Verifier verifier
    Network encoder
    # The direction in which codes lie closest together, which is that of small children.
    int8_t[CODE_SIZE] crowded
    # Each without an embedding, and with one.
    Fusion[2] fusion
    double[2][4] threshold
    Space space
    float[2 * CROP_POINTS] landmarks
    # (CROP_POINTS, NODE_COUNT): each landmark's share in each node of the crop's grid.
    float* spline
    # In the space's reference image: what counts as face, and the log of the mean albedo.
    float* oval
    float* log_albedo
    Placement placement


cdef inline Status make_matcher(Matcher* matcher, const Space* space, Store* store) noexcept nogil:
    """Fills in all from `space` on, which has iBUG's points. It and `store` must outlive this."""
    cdef int width = space.mesh.width, area = width * space.mesh.height, i
    matcher.space = space[0]
    crop_landmarks(matcher.landmarks)
    matcher.spline = keep_floats(store, CROP_POINTS * NODE_COUNT)
    matcher.oval, matcher.log_albedo = keep_floats(store, area), keep_floats(store, area)
    cdef double* system = <double*>keep(store, 2 * _TERMS * _TERMS * sizeof(double))
    if store.failed:
        return OUT_OF_MEMORY
    _fit_spline(matcher.landmarks, system, matcher.spline)
    matcher.placement = _placement_of(matcher.landmarks, space.mesh.points)
    cdef float x, y
    for i in range(area):
        x = (i % width - matcher.placement.left) / matcher.placement.scale
        y = (i // width - matcher.placement.top) / matcher.placement.scale
        # The crop's corners show hair and background as often as skin.
        matcher.oval[i] = clamp(4 * (1.35 - hypotf((x - 47.5) / 48, (y - 44) / 72)), 0, 1)
        matcher.log_albedo[i] = logf(space.albedo[i] + <float>1e-3)
    return OK


cdef inline double usual_threshold(const double* lines, Py_ssize_t photos) noexcept nogil:
    """The score that fewer than 1% of strangers reach: the higher of two lines over ln(photos)."""
    cdef double size = log(max(photos, 1))
    return max(lines[0] + lines[1] * size, lines[2] + lines[3] * size)


cdef inline Status crop_face(const Matcher* matcher, const Image* image, const float* landmarks,
                             uint8_t* crop, Scratch* scratch) noexcept nogil:
    cdef float[2 * NODE_COUNT] nodes
    place_nodes(matcher.spline, landmarks, CROP_POINTS, nodes)
    return cut_crop(image, nodes, _placement_of(matcher.landmarks, landmarks).scale, crop, scratch)


cdef inline Status describe_crop(const Matcher* matcher, const uint8_t* crop, int8_t* features,
                                 Scratch* scratch) noexcept nogil:
    """Its features, against a virtual image of the mean face under the crop's own light."""
    # Assumed of every photo. Another gamma only makes the estimated light harder or softer.
    cdef float gamma = 2.2
    # The least shading, as a share of the face's mean, and the power of it that a pixel counts as.
    cdef float fill = 0.05, shadow_power = 0.1
    cdef const Space* space = &matcher.space
    cdef int mark = scratch.used, area = space.mesh.width * space.mesh.height, i
    cdef float* virtual = take_floats(scratch, area)
    cdef float* weights = take_floats(scratch, area)
    cdef Image pixels = array_image(<void*>crop, CROP_WIDTH, CROP_HEIGHT, 1, 1)
    cdef Estimate estimate
    # A crop holds square roots, which doubles its gamma.
    pixels = with_gamma(&pixels, 2 * gamma)
    if scratch.failed or estimate_light(space, &pixels, matcher.landmarks, 2 * gamma, True,
                                        &estimate, scratch) != OK:
        return OUT_OF_MEMORY
    cdef Lamp[MAX_BASIS_LIGHTS] lamps
    cdef Light light = estimated_light(space, &estimate, lamps)
    cdef float[9] frontal = [1, 0, 0, 0, 1, 0, 0, 0, 1]
    shade(space, &light, frontal, virtual)
    for i in range(area):
        virtual[i], weights[i] = max(virtual[i], 0), 1
    cdef float mean = dot(virtual, space.trust, area) / dot(weights, space.trust, area), shading
    for i in range(area):
        shading = virtual[i] / (mean + <float>1e-9) + fill
        virtual[i] = (logf(shading) + matcher.log_albedo[i]) / gamma
        weights[i] = matcher.oval[i] * powf(shading, shadow_power)
    cdef VirtualFace face = VirtualFace(
        virtual, weights, space.mesh.width, space.mesh.height, matcher.placement.scale,
        matcher.placement.left, matcher.placement.top)
    if derive_features(crop, &face, features, scratch) != OK:
        return OUT_OF_MEMORY
    scratch.used = mark
    return OK


cdef inline Status summarise_crop(const Matcher* matcher, const uint8_t* crop,
                                  const float* landmarks, int8_t* features, int8_t* summary,
                                  Scratch* scratch) noexcept nogil:
    """A summary is the code, the features' coarse band, and the shape of any `landmarks`."""
    memset(summary + SHAPE_START, 0, SHAPE_BYTES)
    if landmarks:
        note_shape(matcher.landmarks, landmarks, summary + SHAPE_START)
    if describe_crop(matcher, crop, features, scratch) != OK:
        return OUT_OF_MEMORY
    memcpy(summary + CODE_BYTES, features + FINE_SIZE, COARSE_SIZE)
    return encode_crop(&matcher.encoder, crop, summary, scratch)


cdef inline Placement _placement_of(const float* source, const float* target) noexcept nogil:
    cdef Placing placing = placing_of(source, target, 0)
    return Placement(hypot(placing.a, placing.b), placing.x, placing.y)


cdef inline void _fit_spline(const float* landmarks, double* system, float* shares) noexcept nogil:
    """A smoothing thin-plate spline (Wahba 1990). `system` is zeroed room for two matrices.

    It is stiff enough to ignore a landmark's own error, and supple enough to undo a turn or a
    smile. The jaw's points slide as the head turns, so they are followed less.
    """
    cdef double[_TERMS] terms
    cdef double total
    cdef int row = 2 * _TERMS, i, k, node
    for i in range(CROP_POINTS):
        _spline_terms(landmarks, landmarks[2 * i], landmarks[2 * i + 1], terms)
        for k in range(_TERMS):
            system[i * row + k] = system[k * row + i] = terms[k]
        system[i * row + i] += 0.12 if i < JAW_POINTS else 0.03
    _invert(system)
    for node in range(NODE_COUNT):
        _spline_terms(landmarks, node % NODE_COLUMNS * NODE_STEP, node // NODE_COLUMNS * NODE_STEP,
                      terms)
        for i in range(CROP_POINTS):
            total = 0
            for k in range(_TERMS):
                total += system[i * row + _TERMS + k] * terms[k]
            shares[i * NODE_COUNT + node] = total


cdef inline void _spline_terms(const float* landmarks, double x, double y,
                               double* terms) noexcept nogil:
    """Lengths are in the crop's heights."""
    cdef double distance
    cdef int i
    for i in range(CROP_POINTS):
        distance = hypot(x - landmarks[2 * i], y - landmarks[2 * i + 1]) / CROP_HEIGHT
        terms[i] = distance * distance * log(distance + 1e-12)
    terms[CROP_POINTS], terms[CROP_POINTS + 1] = x / CROP_HEIGHT, y / CROP_HEIGHT
    terms[CROP_POINTS + 2] = 1


cdef inline void _invert(double* system) noexcept nogil:
    """Each row's right half gets the left's inverse. It is indefinite, so Cholesky will not do."""
    cdef int row = 2 * _TERMS, column, best, i, k
    cdef double factor
    for i in range(_TERMS):
        system[i * row + _TERMS + i] = 1
    for column in range(_TERMS):
        best = column
        for i in range(column, _TERMS):
            if fabs(system[i * row + column]) > fabs(system[best * row + column]):
                best = i
        factor = system[best * row + column]
        for k in range(row):
            system[best * row + k], system[column * row + k] = (
                system[column * row + k], system[best * row + k] / factor)
        for i in range(_TERMS):
            factor = system[i * row + column] * (i != column)
            for k in range(row):
                system[i * row + k] -= factor * system[column * row + k]
