"""The tracker's step: follow the known faces, look for others, and tell who is who.

`new_tracker`, `update_tracker` and `free_tracker` need no interpreter. One thread at a time may use
a tracker, and the arrays behind its `Models` must outlive it.
"""

from libc.math cimport fabsf
from libc.stdlib cimport calloc, free, qsort
from libc.string cimport memcpy

from _core.appearance.encode cimport encode_face
from _core.base.image cimport Image
from _core.base.scratch cimport Scratch, take, take_floats
from _core.base.status cimport OK, OUT_OF_MEMORY, Status
from _core.faces.find cimport Faces, find_faces, is_known
from _core.faces.fit cimport Fit
from _core.faces.pyramid cimport Similarity, scale_of
from _core.faces.search cimport head_frame
from _core.tracking.claims cimport give_up_face, largest_free, points_of, take_face, take_nearest
from _core.tracking.clock cimport Clock, new_clock, tick
from _core.tracking.dissolves cimport notice_dissolve
from _core.tracking.identity cimport cosine, is_someone_else, observe_identity
from _core.tracking.roster cimport (
    Roster, count_live, enlist, free_roster, is_covered, last_lost, longest_unseen, make_roster,
    may_be_emerging, recall, reunite,
)
from _core.tracking.scene cimport notice_cut, remember_scene
from _core.tracking.sweep cimport Sweep, search_around, sweep_on, swept_size
from _core.tracking.track cimport (
    Models, Track, fit_track, has_faded, is_good, light_track, move_track, quality_of, refit_track,
)

cdef enum:
    # A face is dropped on the frame after this many without a good fit.
    _MISSES = 4
    # Sure fits of a stranger after which a track ends, even in an unbroken picture.
    _DOUBTS = 12
    # Room for the faces that a search finds, of which the largest are followed.
    _SPARE_FACES = 256

cdef struct TrackerSettings:
    # `max_faces` is at least 1. `min_size` is as for `find_faces`, 0 for its own choice.
    int max_faces
    float min_size, gamma
    bint smooth

cdef struct Tracker:
    # The faces of the last frame, largest first. They hold until the next update.
    Track** visible
    int count

    Models models
    TrackerSettings settings
    Roster roster
    Clock clock
    Sweep sweep
    Py_ssize_t width, height
    # Set by a caller that has no use for the tracks' light.
    bint unlit


cdef inline Tracker* new_tracker(const Models* models, TrackerSettings settings) noexcept nogil:
    """NULL if there is no memory."""
    cdef Tracker* tracker = <Tracker*>calloc(1, sizeof(Tracker))
    if not tracker:
        return NULL
    tracker.models, tracker.settings, tracker.clock = models[0], settings, new_clock()
    tracker.visible = <Track**>calloc(settings.max_faces, sizeof(Track*))
    if not (tracker.visible and make_roster(&tracker.roster, settings.max_faces)):
        free_tracker(tracker)
        return NULL
    return tracker


cdef inline void free_tracker(Tracker* tracker) noexcept nogil:
    if tracker:
        free_roster(&tracker.roster)
        free(tracker.visible)
        free(tracker)


cdef inline Status update_tracker(Tracker* tracker, const Image* image, double timestamp,
                                  Scratch* scratch) noexcept nogil:
    """Fills `visible`. `timestamp` is in seconds, or NaN if there is none."""
    cdef int mark = scratch.used, capacity = tracker.settings.max_faces + _SPARE_FACES
    cdef bint jumped = _begin_frame(tracker, image, timestamp)
    cdef Faces faces = Faces(
        take_floats(scratch, <size_t>capacity * 2 * tracker.models.shape.point_count),
        <Fit*>take(scratch, capacity * sizeof(Fit)),
        <Similarity*>take(scratch, capacity * sizeof(Similarity)), 0, capacity)
    if (scratch.failed or _follow(tracker, image, &faces, scratch) != OK
            or _search(tracker, image, jumped, &faces, scratch) != OK):
        return OUT_OF_MEMORY
    cdef Track* track
    for track in tracker.roster.tracks[:tracker.roster.count]:
        if track.live and _confirm(tracker, track, image, &faces, scratch) != OK:
            return OUT_OF_MEMORY
    if _admit(tracker, image, &faces, scratch) != OK:
        return OUT_OF_MEMORY
    scratch.used = mark
    reunite(&tracker.roster, &tracker.models, tracker.clock.now)
    for track in tracker.roster.tracks[:tracker.roster.count]:
        if track.live and track.moved == tracker.clock.now:
            tracker.visible[tracker.count] = track
            tracker.count += 1
    qsort(tracker.visible, tracker.count, sizeof(Track*), _by_size)
    return OK


cdef inline bint _begin_frame(Tracker* tracker, const Image* image,
                              double timestamp) noexcept nogil:
    """Whether the frame does not continue the last: it is the first, or time or size jumped."""
    cdef bint jumped = tick(&tracker.clock, timestamp)
    cdef float across = <float>image.width / max(tracker.width, 1)
    cdef float down = <float>image.height / max(tracker.height, 1)
    jumped |= image.width != tracker.width or image.height != tracker.height
    tracker.width, tracker.height, tracker.count = image.width, image.height, 0
    cdef Track* track
    cdef int i
    for track in tracker.roster.tracks[:tracker.roster.count]:
        if jumped:
            track.history.count = 0
        if jumped and track.live:
            track.restart = True
            for i in range(tracker.models.shape.point_count):
                track.landmarks[2 * i] *= across
                track.landmarks[2 * i + 1] *= down
    return jumped


cdef inline Status _follow(Tracker* tracker, const Image* image, Faces* faces,
                           Scratch* scratch) noexcept nogil:
    """Fit each live track. Of two that land on one face, the one with more doubt misses it."""
    cdef Track* track
    cdef Similarity frame
    qsort(tracker.roster.tracks, tracker.roster.count, sizeof(Track*), _by_doubt)
    for track in tracker.roster.tracks[:tracker.roster.count]:
        if not track.live:
            break
        if fit_track(track, &tracker.models.shape, image, tracker.clock.now, scratch) != OK:
            return OUT_OF_MEMORY
        frame = head_frame(&tracker.models.shape, track.fitted)
        if is_known(faces, frame) or not _is_in_view(frame, image):
            track.confidence = 0
        elif is_good(track.confidence):
            faces.frames[faces.count], faces.fits[faces.count].confidence = frame, 0
            faces.count += 1
    return OK


cdef inline Status _search(Tracker* tracker, const Image* image, bint jumped, Faces* faces,
                           Scratch* scratch) noexcept nogil:
    """Look around each track that missed, and for new faces while there is room for one."""
    cdef Models* models = &tracker.models
    cdef Track* track
    cdef Similarity frame
    cdef int first = faces.count
    if first == tracker.settings.max_faces:
        # The next search starts with the large faces.
        tracker.sweep.slice = 0
        return OK
    if jumped and find_faces(&models.detector, &models.shape, image, tracker.settings.min_size,
                             faces, scratch) != OK:
        return OUT_OF_MEMORY
    for track in tracker.roster.tracks[:tracker.roster.count]:
        if track.live and not is_good(track.confidence):
            frame = head_frame(&models.shape, track.landmarks)
            if search_around(&models.detector, &models.shape, image, frame, faces, scratch) != OK:
                return OUT_OF_MEMORY
            take_nearest(track, models, faces)
    if jumped or count_live(&tracker.roster, True) == tracker.settings.max_faces:
        return OK
    # The sweep is slow to reach a small face, so the place of one just lost is watched.
    track = last_lost(&tracker.roster)
    if (track and tracker.clock.now - track.seen < 3
            and scale_of(track.frame) < swept_size(image)
            and search_around(&models.detector, &models.shape, image, track.frame, faces,
                              scratch) != OK):
        return OUT_OF_MEMORY
    return sweep_on(&tracker.sweep, &models.detector, &models.shape, image,
                    tracker.settings.min_size, faces, scratch)


cdef inline Status _confirm(Tracker* tracker, Track* track, const Image* image, Faces* faces,
                            Scratch* scratch) noexcept nogil:
    """Move a live track to its fit, unless it is lost or now shows someone else."""
    cdef Models* models = &tracker.models
    cdef bint strange = True
    if not is_good(track.confidence):
        take_nearest(track, models, faces)
    track.misses = 0 if is_good(track.confidence) else track.misses + 1
    track.live = track.misses <= _MISSES
    track.cut |= track.restart
    if notice_cut(&track.scene, image, &track.cut, scratch) != OK:
        return OUT_OF_MEMORY
    # A jump of the picture does not explain trouble that began before it.
    if track.unsettled and track.confidence < <float>0.995:
        track.cut = False
    if not track.live or track.confidence < <float>0.05:
        return OK
    if _recognise(track, models, image, &strange, scratch) != OK:
        return OUT_OF_MEMORY
    if not track.misses:
        # It may be the fit that is strange, and not the face.
        if strange and (refit_track(track, &models.shape, image, track.fitted, scratch) != OK
                        or _recognise(track, models, image, &strange, scratch) != OK):
            return OUT_OF_MEMORY
        if _has_changed_hands(track, strange):
            give_up_face(track, models, faces)
    # Until it is settled who follows a cut, they are not shown under this id.
    if not track.live or (strange and track.cut):
        return OK
    if _observe(tracker, track, image, not (strange or track.misses), scratch) != OK:
        return OUT_OF_MEMORY
    return _end_if_dissolved(tracker, track, image, faces, scratch)


cdef inline Status _end_if_dissolved(Tracker* tracker, Track* track, const Image* image,
                                     Faces* faces, Scratch* scratch) noexcept nogil:
    cdef bint dissolved = False
    if notice_dissolve(&track.history, &track.identity, &tracker.models.appearance, image,
                       track.frame, track.confidence > <float>0.95 and not track.covered,
                       tracker.clock.now, &dissolved, scratch) != OK:
        return OUT_OF_MEMORY
    if dissolved:
        give_up_face(track, &tracker.models, faces)
        # It did not fade behind something, so nobody passes for it more easily.
        track.usual_confidence = 1
    return OK


cdef inline Status _recognise(Track* track, const Models* models, const Image* image, bint* strange,
                              Scratch* scratch) noexcept nogil:
    if encode_face(&models.appearance, image, track.fitted, track.parameters, scratch) != OK:
        return OUT_OF_MEMORY
    strange[0] = is_someone_else(&track.identity, &models.appearance, track.parameters, track.cut)
    return OK


cdef inline bint _has_changed_hands(Track* track, bint strange) noexcept nogil:
    """After a cut one sure fit of a stranger settles it. Without one, a hand is more likely."""
    if not strange:
        track.doubts, track.cut = 0, False
    elif track.cut:
        track.doubts += _DOUBTS if track.confidence > <float>0.95 else _DOUBTS // 3
    else:
        track.doubts += track.confidence > <float>0.985
    return track.doubts >= _DOUBTS


cdef inline Status _admit(Tracker* tracker, const Image* image, Faces* faces,
                          Scratch* scratch) noexcept nogil:
    """Give the free faces, largest first, the track that they had before, or a new one."""
    cdef Models* models = &tracker.models
    cdef Roster* roster = &tracker.roster
    cdef int size = models.appearance.identity_size + models.appearance.residual_size
    cdef float* parameters = take_floats(scratch, size)
    cdef Track* track
    cdef int i = largest_free(faces)
    while i >= 0 and count_live(roster, True) < tracker.settings.max_faces:
        if scratch.failed or encode_face(&models.appearance, image, points_of(faces, models, i),
                                         parameters, scratch) != OK:
            return OUT_OF_MEMORY
        track = recall(roster, models, parameters, faces.frames[i], tracker.clock.now, 0)
        if not track and may_be_emerging(roster, faces.frames[i], tracker.clock.now):
            faces.fits[i].confidence = 0
            i = largest_free(faces)
            continue
        if not (track and track.live) and count_live(roster, False) == tracker.settings.max_faces:
            longest_unseen(roster, True).live = False
        if not track:
            track = enlist(roster, models, tracker.clock.now)
        if not track:
            return OUT_OF_MEMORY
        take_face(track, models, faces, i)
        memcpy(track.parameters, parameters, size * sizeof(float))
        track.live, track.restart, track.cut, track.misses, track.doubts = True, True, False, 0, 0
        if _observe(tracker, track, image, True, scratch) != OK:
            track.live = False
            return OUT_OF_MEMORY
        i = largest_free(faces)
    return OK


cdef inline Status _observe(Tracker* tracker, Track* track, const Image* image, bint trusted,
                            Scratch* scratch) noexcept nogil:
    """Run the filters on this frame's fit. Only a `trusted` one moves the identity."""
    cdef Models* models = &tracker.models
    cdef Clock* clock = &tracker.clock
    move_track(track, &models.shape, clock.now, tracker.settings.smooth)
    track.covered = is_covered(&tracker.roster, track, track.frame)
    observe_identity(&track.identity, &models.appearance, track.parameters, clock.dt,
                     quality_of(track, models.shape.point_count, image) if trusted else 0,
                     track.restart and trusted)
    if not (track.misses or tracker.unlit) and light_track(
            track, &models.space, image, tracker.settings.gamma, clock.dt, tracker.settings.smooth,
            scratch) != OK:
        return OUT_OF_MEMORY
    track.restart, track.unsettled = False, not trusted or has_faded(track)
    return remember_scene(&track.scene, image, track.frame, scratch)


cdef inline bint _is_in_view(Similarity frame, const Image* image) noexcept nogil:
    """False for NaN too, so that every track's landmarks are finite and near the frame."""
    cdef float size = scale_of(frame)
    return (8 < size < 3 * max(image.width, image.height)
            and fabsf(2 * frame.x - image.width) < image.width + <float>0.3 * size
            and fabsf(2 * frame.y - image.height) < image.height + <float>0.3 * size)


cdef inline float _doubt(const Track* track) noexcept nogil:
    """A face that goes behind another grows unlike itself before its fit fails."""
    if not track.live:
        return 1e9
    return track.misses + track.doubts - cosine(track.identity.raw, track.identity.steady,
                                                track.identity.correction.identity_size)


cdef inline int _by_doubt(const void* a, const void* b) noexcept nogil:
    cdef const Track* first = (<Track**>a)[0]
    cdef const Track* second = (<Track**>b)[0]
    return _order(_doubt(second) - _doubt(first), first, second)


cdef inline int _by_size(const void* a, const void* b) noexcept nogil:
    cdef const Track* first = (<Track**>a)[0]
    cdef const Track* second = (<Track**>b)[0]
    return _order(first.box.width * first.box.height - second.box.width * second.box.height, first,
                  second)


cdef inline int _order(float excess, const Track* first, const Track* second) noexcept nogil:
    if excess:
        return (excess < 0) - (excess > 0)
    return (first.id > second.id) - (first.id < second.id)
