"""One face through time."""

from libc.math cimport cosf, hypotf
from libc.stdint cimport int64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy

from _core.appearance.encode cimport AppearanceModel
from _core.base.image cimport Image
from _core.base.plane cimport Box, bounding_box
from _core.base.scratch cimport Scratch, free_scratch, take_floats
from _core.base.status cimport OK, OUT_OF_MEMORY, Status
from _core.faces.find cimport Detector
from _core.faces.fit cimport Fit, fit_near
from _core.faces.locate cimport Hidden
from _core.faces.pose cimport Pose, head_pose
from _core.faces.pyramid cimport Similarity, scale_of
from _core.faces.search cimport ShapeModel, head_frame
from _core.lighting.estimate cimport estimate_light
from _core.lighting.light cimport Estimate, estimate_size
from _core.lighting.space cimport Space
from _core.tracking.ballot cimport Ballot, make_ballot
from _core.tracking.dissolves cimport History, make_history
from _core.tracking.filters cimport (
    CONSTANT_POSITION, Filter, filter_values, make_filter, start_at_rest,
)
from _core.tracking.identity cimport Identity, make_identity
from _core.tracking.motion cimport (
    Motion, filter_motion, make_motion, predict_points, start_motion,
)
from _core.tracking.scene cimport Scene

cdef struct Models:
    # All four are of one point scheme.
    Detector detector
    ShapeModel shape
    Space space
    AppearanceModel appearance

cdef struct Track:
    # What a caller reads, with the vectors of `identity`.
    int64_t id
    # The id that it gave up for an earlier track's, or 0.
    int64_t former_id
    float* landmarks
    Box box
    float confidence
    Hidden hidden
    Pose pose
    Estimate light
    Identity identity

    # This frame's fit, and its d and r.
    float* fitted
    float* parameters
    # Whether the face is followed or only remembered, and whether its filters start afresh.
    bint live, restart
    # Whether the picture has jumped since the face was last recognised, and whether the face was
    # already hard to fit or to recognise when it was last shown.
    bint cut, unsettled
    Scene scene
    History history
    Ballot ballot
    # Whether another face overlapped it when it was last seen, and since when a face that may be
    # its own has been coming out from behind one.
    bint covered
    double emerging
    # Frames in a row without a good fit, and the evidence that the face is someone else's.
    int misses, doubts
    # The last good fit's place, and the mean confidence of the last few.
    Similarity frame
    float usual_confidence
    # By the tracker's clock: the first and the last good fit, and the last move of the filters.
    double born, seen, moved
    Motion motion
    Filter light_filter
    # Where the arrays are. Those that a track may inherit are apart.
    Scratch memory, memories


cdef inline Track* new_track(const Models* models) noexcept nogil:
    """NULL if there is no memory."""
    cdef Track* track = <Track*>calloc(1, sizeof(Track))
    if not track:
        return NULL
    cdef Scratch* memory = &track.memory
    track.landmarks = take_floats(memory, 2 * models.shape.point_count)
    track.fitted = take_floats(memory, 2 * models.shape.point_count)
    track.parameters = take_floats(
        memory, models.appearance.identity_size + models.appearance.residual_size)
    make_identity(&track.identity, &models.appearance, &track.memories)
    make_history(&track.history, &track.identity, &track.memories)
    make_ballot(&track.ballot, models.appearance.identity_size, &track.memories)
    make_motion(&track.motion, models.shape.point_count, memory)
    make_filter(&track.light_filter, estimate_size(&models.space), CONSTANT_POSITION, 0, memory)
    if memory.failed or track.memories.failed:
        free_track(track)
        return NULL
    return track


cdef inline void free_track(Track* track) noexcept nogil:
    free_scratch(&track.memory)
    free_scratch(&track.memories)
    free(track)


cdef inline bint is_good(float confidence) noexcept nogil:
    return confidence >= <float>0.5


cdef inline bint has_faded(const Track* track) noexcept nogil:
    return track.usual_confidence < <float>0.9


cdef inline float distance_between(Similarity face, Similarity other) noexcept nogil:
    """In sizes of `face`."""
    return hypotf(other.x - face.x, other.y - face.y) / scale_of(face)


cdef inline Status fit_track(Track* track, const ShapeModel* model, const Image* image, double now,
                             Scratch* scratch) noexcept nogil:
    """Sets `fitted` and `confidence`: from the prediction, or else from where the face was."""
    cdef size_t size = 2 * model.point_count * sizeof(float)
    if track.restart:
        memcpy(track.fitted, track.landmarks, size)
    else:
        predict_points(&track.motion, now - track.moved, track.fitted)
    cdef Similarity start = head_frame(model, track.fitted)
    cdef Fit fit
    if fit_near(model, image, track.restart, track.fitted, &fit, scratch) != OK:
        return OUT_OF_MEMORY
    track.confidence, track.hidden = fit.confidence, fit.hidden
    if not is_good(track.confidence):
        return refit_track(track, model, image, track.landmarks, scratch)
    # A search that had far to go may have stopped short.
    if distance_between(start, head_frame(model, track.fitted)) > <float>0.07:
        return refit_track(track, model, image, track.fitted, scratch)
    return OK


cdef inline Status refit_track(Track* track, const ShapeModel* model, const Image* image,
                               const float* start, Scratch* scratch) noexcept nogil:
    """Searches again from `start`, as a rough place, and keeps the better fit."""
    cdef int mark = scratch.used, length = 2 * model.point_count
    cdef float* points = take_floats(scratch, length)
    cdef Fit fit
    if scratch.failed:
        return OUT_OF_MEMORY
    memcpy(points, start, length * sizeof(float))
    if fit_near(model, image, True, points, &fit, scratch) != OK:
        return OUT_OF_MEMORY
    if fit.confidence > track.confidence:
        track.confidence, track.hidden = fit.confidence, fit.hidden
        memcpy(track.fitted, points, length * sizeof(float))
    scratch.used = mark
    return OK


cdef inline void move_track(Track* track, const ShapeModel* model, double now,
                            bint smooth) noexcept nogil:
    """Sets `landmarks`, `box` and `pose` from this frame's fit."""
    memcpy(track.landmarks, track.fitted, 2 * model.point_count * sizeof(float))
    if track.restart:
        start_motion(&track.motion, model, track.fitted)
    else:
        filter_motion(&track.motion, model, track.fitted, now - track.moved,
                      track.landmarks if smooth else track.motion.points)
    track.moved = now
    if is_good(track.confidence):
        track.seen, track.frame = now, head_frame(model, track.fitted)
        track.usual_confidence += <float>0.3 * (track.confidence - track.usual_confidence)
    track.box = bounding_box(track.landmarks, model.point_count)
    track.pose = head_pose(model.pose_solver, track.landmarks, model.point_count)


cdef inline float quality_of(const Track* track, int point_count,
                             const Image* image) noexcept nogil:
    """What a good fit says of identity: less if it is unsure, turned away or partly unseen."""
    cdef float unseen = 0, facing = cosf(track.pose.yaw * <float>0.017453292)
    cdef int i
    for i in range(point_count):
        unseen += not (0 <= track.fitted[2 * i] < image.width
                       and 0 <= track.fitted[2 * i + 1] < image.height)
    cdef float root = track.confidence * track.confidence * facing / (1 + 8 * unseen / point_count)
    return root * root + <float>1e-3


cdef inline Status light_track(Track* track, const Space* space, const Image* image, float gamma,
                               double dt, bint smooth, Scratch* scratch) noexcept nogil:
    """Sets `light`: steady over a third of a second, but quick to follow a lamp switched on."""
    cdef Estimate estimate
    if estimate_light(space, image, track.landmarks, gamma, True, &estimate, scratch) != OK:
        return OUT_OF_MEMORY
    cdef Filter* filter = &track.light_filter
    cdef float* values = <float*>&estimate
    if track.restart or not smooth:
        track.light = estimate
        start_at_rest(filter, values)
        return OK
    cdef double change = 0
    cdef Py_ssize_t i
    for i in range(3, filter.bank.count):
        change += (values[i] - filter.bank.state[i]) ** 2 / 0.3
    for i in range(filter.bank.count):
        filter.process_noise[i] = 0.3 + change * change * change / dt
    filter_values(filter, values, dt, 30 * dt, <float*>&track.light)
    return OK
