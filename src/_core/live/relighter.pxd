"""Relighting a stream: who is in each frame, whom the network reads next, and the whole picture.

One thread at a time may use a relighter, and the arrays behind its model must outlive it.
"""

from libc.math cimport fabsf
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy, memset

from _core.base.image cimport Image, with_gamma
from _core.base.scalar cimport clamp
from _core.base.scratch cimport Scratch, free_scratch, rewound, take, take_floats
from _core.base.status cimport OK, OUT_OF_MEMORY, Status
from _core.lighting.curves cimport larger, smaller, smoothstep
from _core.lighting.light cimport Lamp, Light, estimated_light, even_light, same_light
from _core.lighting.ratio_image cimport Settings
from _core.lighting.relight cimport relight_face
from _core.lighting.space cimport MAX_BASIS_LIGHTS
from _core.live.cuts cimport Shot, is_cut
from _core.live.flow cimport Match
from _core.live.layer cimport MOST_STEP, Pace, add_layer, pack_layer
from _core.live.person cimport (
    Person, distance_to, free_person, move_person, new_person, restart_person, show_person,
    watch_person,
)
from _core.live.reading cimport SLICES, Reading, read_on, start_reading
from _core.networks.network cimport Network
from _core.portraits.crop cimport AREA
from _core.portraits.enhance cimport Verdict, add_verdict, choose_grade, mend_cells, verdict_of
from _core.portraits.grade cimport Grade, apply_grade, grade_portrait
from _core.portraits.relight cimport relight_cells
from _core.tracking.track cimport Models, Track, is_good
from _core.tracking.tracker cimport (
    Tracker, TrackerSettings, free_tracker, new_tracker, update_tracker,
)

cdef extern from *:
    """
    /* Stops here are of values with a gamma of 2.2. */
    #define HOLD_SECONDS 4.0f /* the light stays on a person whose face is hidden, */
    #define BLIND_SECONDS 1.5f /* or with no matte to tell whether they are still there */
    #define LEAST_PRESENCE 0.5f
    #define JUMP_MISMATCH 0.5f /* a person this unlike the last frame's has been cut to, */
    #define CUT_MISMATCH 0.1f /* or this, if the whole picture has changed */
    #define JUMP_STOPS 1.0f /* more than steps could follow in a second */
    #define URGENT_STOPS 0.2f /* a change of light that does not wait for its reading */
    #define CALM_FLOW 0.1f /* in nodes a frame; past it, */
    #define BRISK_FLOW 0.12f /* each of these earns the network a slice more */
    #define STEADY_STOPS 0.04f /* the picture's gain follows a smaller change over seconds */
    """
    const float HOLD_SECONDS, BLIND_SECONDS, LEAST_PRESENCE, JUMP_MISMATCH, CUT_MISMATCH
    const float JUMP_STOPS, URGENT_STOPS, CALM_FLOW, BRISK_FLOW, STEADY_STOPS

cdef enum Heads:
    NEVER, UNLESS_ENHANCING, ALWAYS

cdef struct Look:
    # A NULL `light` is even light, or when enhancing each person's own. `source` may be NULL too.
    const Light* light
    const Light* source
    float strength, exposure
    bint enhance

cdef struct Relighter:
    # Those with light on them in the last frame.
    Person** people
    int count, capacity

    Tracker* tracker
    Network network
    # When it relights the average head, and whether it does so now.
    Heads heads
    bint fast
    float fade
    Shot shot
    Reading reading
    # What the people's targets were made for, with copies of its lights.
    Look look
    Light[2] lights
    Scratch lamps
    # The whole picture's gain, as shown and as last chosen, and the level of HDR's white.
    Grade grade, wanted
    float white


cdef inline Relighter* new_relighter(const Models* models, const Network* network, Heads heads,
                                     TrackerSettings settings, float fade) noexcept nogil:
    """NULL if there is no memory."""
    cdef Relighter* own = <Relighter*>calloc(1, sizeof(Relighter))
    if not own:
        return NULL
    # Each face may take the place of one who is still fading.
    own.capacity, own.fade, own.white = 2 * settings.max_faces, fade, 1
    own.people = <Person**>calloc(own.capacity, sizeof(Person*))
    own.tracker = new_tracker(models, settings)
    own.network, own.heads = network[0], heads
    if not (own.people and own.tracker):
        free_relighter(own)
        return NULL
    own.tracker.unlit = heads == NEVER
    return own


cdef inline void free_relighter(Relighter* own) noexcept nogil:
    if own:
        while own.count:
            _drop(own, 0)
        free_tracker(own.tracker)
        free_scratch(&own.reading.memory)
        free_scratch(&own.lamps)
        free(own.people)
        free(own)


cdef inline Status update_relighter(Relighter* own, const Image* frame, double timestamp,
                                    const Look* look, Scratch* scratch) noexcept nogil:
    """In place. `timestamp` is as for the tracker. Only whole people can be enhanced."""
    cdef Tracker* tracker = own.tracker
    cdef Image image = with_gamma(frame, tracker.settings.gamma)
    cdef bint cut = False, jumped = image.width != tracker.width or image.height != tracker.height
    cdef bint fast = own.heads == ALWAYS or own.heads == UNLESS_ENHANCING and not look.enhance
    jumped |= fast != own.fast
    if is_cut(&own.shot, &image, &cut, scratch) != OK:
        return OUT_OF_MEMORY
    tracker.sweep.at_once = cut
    if update_tracker(tracker, &image, timestamp, scratch) != OK:
        return OUT_OF_MEMORY
    jumped |= tracker.clock.dt >= 0.5
    while jumped and own.count:
        _drop(own, 0)
    cut, own.fast = cut or jumped, fast
    cdef Status status = _follow(own, &image, &cut, scratch)
    if status == OK:
        status = _admit(own, &image, cut, scratch)
    if status == OK and not own.fast:
        status = _light_people(own, &image, look, cut, scratch)
    elif status == OK:
        status = _light_heads(own, &image, look, scratch)
    # Someone who was left half made could not be shown.
    while status != OK and own.count:
        _drop(own, 0)
    return status


cdef inline void _drop(Relighter* own, int index) noexcept nogil:
    if own.reading.person == own.people[index]:
        own.reading.person = NULL
    free_person(own.people[index])
    own.count -= 1
    cdef int i
    for i in range(index, own.count):
        own.people[i] = own.people[i + 1]


cdef inline Status _follow(Relighter* own, const Image* image, bint* cut,
                           Scratch* scratch) noexcept nogil:
    """Moves each person and their level, and sets `cut` if one of them has jumped."""
    cdef float dt = own.tracker.clock.dt, step = dt / own.fade if own.fade else 1
    cdef bint whole_cut = cut[0], stays, jumps
    cdef Person* person
    cdef Match match
    cdef int i
    _match_tracks(own)
    for i in reversed(range(own.count)):
        person, match = own.people[i], Match(0, 0, 0)
        stays, jumps = move_person(person, image, dt), False
        if own.fast and person.track and person.track.confidence >= <float>0.9:
            person.flowing = False
        elif stays:
            jumps = whole_cut and not person.flowing
            if watch_person(person, image, &match, scratch) != OK:
                return OUT_OF_MEMORY
        jumps |= (match.mismatch > (CUT_MISMATCH if whole_cut else JUMP_MISMATCH)
                  or fabsf(match.rise) > JUMP_STOPS)
        person.gone = not person.track and (person.gone or person.presence < LEAST_PRESENCE)
        if person.track:
            person.level = smaller(person.level + step, 1)
        elif not _is_held(own, person):
            person.level = larger(person.level - step, 0)
            stays &= person.level > 0 or own.fade > 0 and person.peak > <float>0.003
        cut[0] |= jumps and not person.gone
        # If their face shows, they come anew.
        if jumps or not stays:
            _drop(own, i)
    return OK


cdef inline bint _is_held(const Relighter* own, const Person* person) noexcept nogil:
    # A glimpse may have been no face at all.
    return not person.gone and person.unseen < smaller(
        BLIND_SECONDS if own.fast else HOLD_SECONDS, <float>0.25 + 4 * person.seen)


cdef inline void _match_tracks(Relighter* own) noexcept nogil:
    """By id, and then by place, as a hand over the face may change the id."""
    cdef Person* person
    cdef Track* track
    cdef float least, distance
    for person in own.people[:own.count]:
        person.track = NULL
    for person in own.people[:own.count]:
        for track in own.tracker.visible[:own.tracker.count]:
            if track.id == person.id and not person.gone and _is_free(own, track):
                # Far from where they were held, they come anew.
                person.gone = distance_to(person, track) > (0.8 if person.unseen else 1.5)
                if not person.gone:
                    person.track = track
    cdef const Track* nearest
    for person in own.people[:own.count]:
        nearest, least = person.track, 0.8
        for track in own.tracker.visible[:0 if nearest else own.tracker.count]:
            distance = distance_to(person, track)
            if distance < least and _is_free(own, track):
                nearest, least = track, distance
        person.track = nearest


cdef inline bint _is_free(const Relighter* own, const Track* track) noexcept nogil:
    """Whether it is a good fit that nobody has yet."""
    cdef Person* person
    for person in own.people[:own.count]:
        if person.track == track:
            return False
    return is_good(track.confidence)


cdef inline Status _admit(Relighter* own, const Image* image, bint cut,
                          Scratch* scratch) noexcept nogil:
    """Those who come with a cut need no fade."""
    cdef Person* person
    cdef Track* track
    cdef Match match
    for track in own.tracker.visible[:own.tracker.count]:
        if own.count == own.capacity or not _is_free(own, track):
            continue
        person = new_person(own.tracker.models.shape.point_count, not own.fast)
        if not person:
            return OUT_OF_MEMORY
        own.people[own.count], person.track, person.level = person, track, cut or not own.fade
        own.count += 1
        if not restart_person(person, image):
            _drop(own, own.count - 1)
        elif not own.fast and watch_person(person, image, &match, scratch) != OK:
            return OUT_OF_MEMORY
    return OK


cdef inline Status _light_heads(Relighter* own, const Image* image, const Look* look,
                                Scratch* scratch) noexcept nogil:
    cdef Lamp[MAX_BASIS_LIGHTS] lamps
    cdef Lamp lamp
    cdef Light even = even_light(&lamp), found
    cdef Person* person
    cdef Settings settings = Settings(0, look.exposure, own.tracker.settings.gamma)
    for person in own.people[:own.count]:
        found = estimated_light(&own.tracker.models.space, &person.light, lamps)
        settings.strength = look.strength * smoothstep(person.level, 0, 1)
        if settings.strength and relight_face(
                &own.tracker.models.space, image, person.landmarks,
                look.light if look.light else &even, look.source if look.source else &found,
                settings, True, NULL, scratch) != OK:
            return OUT_OF_MEMORY
    return OK


cdef inline Status _light_people(Relighter* own, const Image* image, const Look* look, bint cut,
                                 Scratch* scratch) noexcept nogil:
    cdef bint toggled = look.enhance != own.look.enhance
    if not _is_same_look(look, &own.look) and _change_look(own, image, look, scratch) != OK:
        return OUT_OF_MEMORY
    if _read_people(own, image, scratch) != OK:
        return OUT_OF_MEMORY
    cdef Pace pace
    cdef Person* person
    pace.frames = 30 * own.tracker.clock.dt
    cdef bint graded = _follow_grade(own, cut or toggled, &pace)
    if graded:
        apply_grade(image, &own.grade, look.strength, own.white)
    for person in own.people[:own.count]:
        # Light that is left on no face may go faster.
        pace.step = MOST_STEP * (6 if person.gone else 1)
        if show_person(person, image, pace, look.strength, graded,
                       look.strength * own.grade.stops[1], own.people, own.count, scratch) != OK:
            return OUT_OF_MEMORY
    return OK


cdef inline bint _is_same_look(const Look* first, const Look* second) noexcept nogil:
    """But for its strength, which is applied last."""
    return (first.enhance == second.enhance and first.exposure == second.exposure
            and _is_same(first.light, second.light) and _is_same(first.source, second.source))


cdef inline bint _is_same(const Light* first, const Light* second) noexcept nogil:
    return same_light(first, second) if first and second else first == second


cdef inline Status _change_look(Relighter* own, const Image* image, const Look* look,
                                Scratch* scratch) noexcept nogil:
    """At once, and by the difference that it makes to this frame, so that it adds no flicker."""
    if _add_look(own, image, -1, scratch) != OK:
        return OUT_OF_MEMORY
    own.look = look[0]
    rewound(&own.lamps)
    own.look.light = _copy_light(look.light, own.lights, &own.lamps)
    own.look.source = _copy_light(look.source, own.lights + 1, &own.lamps)
    return OUT_OF_MEMORY if own.lamps.failed else _add_look(own, image, 1, scratch)


cdef inline Status _add_look(Relighter* own, const Image* image, float sign,
                             Scratch* scratch) noexcept nogil:
    cdef Person* person
    for person in own.people[:own.count]:
        if not person.fresh:
            if _read_at_once(own, person, image, scratch) != OK:
                return OUT_OF_MEMORY
            add_layer(&person.target, sign * person.level, 0, 1, &person.shown)
    return OK


cdef inline const Light* _copy_light(const Light* light, Light* copy,
                                     Scratch* memory) noexcept nogil:
    cdef void* lamps = take(memory, light.count * sizeof(Lamp)) if light else NULL
    if not lamps:
        return NULL
    copy[0] = light[0]
    copy.lamps = <const Lamp*>memcpy(lamps, light.lamps, light.count * sizeof(Lamp))
    return copy


cdef inline Status _read_people(Relighter* own, const Image* image,
                                Scratch* scratch) noexcept nogil:
    """Each person adds a slice to a frame's work, or more in motion and at a low frame rate."""
    cdef double now = own.tracker.clock.now
    cdef Person* person
    cdef Person* oldest
    for person in own.people[:own.count]:
        if ((person.fresh or fabsf(person.rise) > URGENT_STOPS)
                and _read_at_once(own, person, image, scratch) != OK):
            return OUT_OF_MEMORY
    cdef int slices = 0
    for person in own.people[:own.count]:
        slices += <int>clamp(30 * own.tracker.clock.dt
                             + clamp((person.motion - CALM_FLOW) / BRISK_FLOW, 0.2, 3.2), 1, SLICES)
    for _ in range(slices):
        if not own.reading.person:
            oldest = own.people[0]
            for person in own.people[:own.count]:
                oldest = person if person.read < oldest.read else oldest
            if oldest.read == now:
                break
            if start_reading(&own.reading, &own.network, oldest, now) != OK:
                return OUT_OF_MEMORY
        if read_on(&own.reading, &own.network) and _finish_reading(own, image, scratch) != OK:
            return OUT_OF_MEMORY
    return OK


cdef inline Status _read_at_once(Relighter* own, Person* person, const Image* image,
                                 Scratch* scratch) noexcept nogil:
    if start_reading(&own.reading, &own.network, person, own.tracker.clock.now) != OK:
        return OUT_OF_MEMORY
    while not read_on(&own.reading, &own.network):
        pass
    return _finish_reading(own, image, scratch)


cdef inline Status _finish_reading(Relighter* own, const Image* image,
                                   Scratch* scratch) noexcept nogil:
    """Gives the person a new target, by the steps that a photo takes."""
    cdef Reading* reading = &own.reading
    cdef Person* person = reading.person
    cdef const Look* look = &own.look
    cdef Lamp lamp
    cdef Light even = even_light(&lamp)
    reading.person = NULL
    if look.enhance:
        if (_choose_grade(own, person, image, scratch) != OK or mend_cells(
                image, &reading.portrait, look.light, own.wanted.stops[1], look.exposure, 1,
                scratch) != OK):
            return OUT_OF_MEMORY
    elif relight_cells(image, &reading.portrait, look.light if look.light else &even, look.source,
                       look.exposure, 1, scratch) != OK:
        return OUT_OF_MEMORY
    pack_layer(&reading.portrait, reading.colours, &person.target)
    person.since_target = person.since_reading
    return OK


cdef inline Status _choose_grade(Relighter* own, Person* read, const Image* image,
                                 Scratch* scratch) noexcept nogil:
    """From the frames as they came, so that the gain cannot chase itself."""
    cdef int mark = scratch.used
    cdef float* work = take_floats(scratch, 3 * AREA)
    if scratch.failed:
        return OUT_OF_MEMORY
    # A hand or a cup is no guide to the exposure.
    if read.track or not read.verdict.area:
        read.verdict = verdict_of(image, &own.reading.portrait, work)
    scratch.used = mark
    cdef Verdict verdict
    cdef Person* person
    memset(&verdict, 0, sizeof(verdict))
    for person in own.people[:own.count]:
        if person.verdict.area:
            add_verdict(&verdict, person.verdict)
    if choose_grade(image, &verdict, &own.wanted, scratch) != OK:
        return OUT_OF_MEMORY
    own.white = larger(verdict.white, 1)
    grade_portrait(&own.reading.portrait, &own.wanted)
    return OK


cdef inline bint _follow_grade(Relighter* own, bint at_once, Pace* pace) noexcept nogil:
    """Sets the pace's rise. Whether the picture has a gain."""
    cdef float* shown = <float*>&own.grade
    cdef const float* wanted = <const float*>&own.wanted
    cdef float level = 0, largest = 1e-9, dt = own.tracker.clock.dt
    cdef Person* person
    cdef int k
    for person in own.people[:own.count]:
        level = larger(level, person.level * own.look.enhance)
    for k in range(4):
        largest = larger(largest, fabsf(level * wanted[k] - shown[k]))
    # One share for all channels, or the colour would swing on its way.
    cdef float share = dt * (<float>0.5 + (largest / STEADY_STOPS) ** 2) if level == 1 else 1
    share = smaller(smaller(share, 1), MOST_STEP / largest)
    if at_once or largest < <float>1e-3:
        share = 1
    cdef bint graded = False
    for k in range(4):
        if k < 3:
            pace.rise[k] = 0 if at_once else share * (level * wanted[k] - shown[k])
        shown[k] = (<float>1 - share) * shown[k] + share * level * wanted[k]
        graded |= shown[k] != 0
    return graded
