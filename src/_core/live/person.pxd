"""One person in a stream: where they are, even while no face shows, and the light on them."""

from libc.math cimport fabsf, hypotf
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from _core.base.image cimport Image
from _core.base.plane cimport halve
from _core.base.scalar cimport clamp
from _core.base.scratch cimport Scratch, take, take_floats
from _core.base.status cimport OK, OUT_OF_MEMORY, Status
from _core.base.store cimport Store, free_store, keep, keep_floats
from _core.lighting.curves cimport smaller, smoothstep
from _core.lighting.light cimport Estimate
from _core.live.flow cimport (
    NODES, PYRAMID, SIDE, Flow, Match, Solver, carry, fill_pyramid, find_flow, log_pyramid,
)
from _core.live.layer cimport VALUES, Layer, Pace, add_layer, approach, unpack_layer
from _core.portraits.apply cimport apply_portrait
from _core.portraits.crop cimport (
    AREA, CELLS, DENSITY, MIDDLE, Axis, Crop, centre_crop, lay_crop, turn_crop,
)
from _core.portraits.enhance cimport Verdict
from _core.portraits.pixels cimport Target
from _core.portraits.portrait cimport Portrait, read_portrait_colours
from _core.tracking.track cimport Track

cdef struct Person:
    # The id of their last track, and that track if it has a good fit in this frame.
    int64_t id
    const Track* track
    # Seconds with a track and since, the share of its fit that the landmarks take, and of the light
    # that is wanted.
    float seen, unseen, trust, level
    # Whether they are known to be no longer here, and not just hidden.
    bint gone
    float* landmarks
    # Without a track, the pixels by which the head has drawn away from them.
    float[2] lead
    int point_count
    Estimate light
    # The crop and its colours in this frame.
    Portrait view
    # Pyramids of the last frame's crop and of who it showed, if `flowing`; and the flow from it.
    float* grey
    float* weights
    bint flowing
    Flow flow

    # What is on the picture, with room for its next state; what the network last asked for; and
    # the flow since the frame that it read then, and since the frame that it is reading now.
    Layer shown, spare, target
    Flow since_target, since_reading
    # Whether the picture has jumped, so that they must be read at once and shown as read.
    bint fresh
    # When the last reading began, the stops by which their light has risen since, the share of the
    # face's place that is theirs, and how much they move within their crop.
    double read
    float rise, presence, motion
    Verdict verdict
    # The largest of the stops that are shown.
    float peak
    Store store


cdef inline Person* new_person(int point_count, bint whole) noexcept nogil:
    """NULL if there is no memory. Only a `whole` one has layers."""
    cdef Store store = Store(NULL, False)
    cdef Person* person = <Person*>keep(&store, sizeof(Person))
    if not person:
        return NULL
    person.landmarks, person.point_count = keep_floats(&store, 2 * point_count), point_count
    person.view.colours = keep_floats(&store, 3 * AREA)
    person.grey, person.weights = keep_floats(&store, PYRAMID), keep_floats(&store, PYRAMID)
    if whole:
        person.shown.values = keep_floats(&store, VALUES * AREA)
        person.spare.values = keep_floats(&store, VALUES * AREA)
        person.target.values = keep_floats(&store, VALUES * AREA)
    person.store, person.presence = store, 1
    if store.failed:
        free_store(&store)
        return NULL
    return person


cdef inline void free_person(Person* person) noexcept nogil:
    cdef Store store = person.store
    free_store(&store)


cdef inline bint is_whole(const Person* person) noexcept nogil:
    return person.shown.values != NULL


cdef inline float distance_to(const Person* person, const Track* track) noexcept nogil:
    """In the person's face widths. A face of another size is far."""
    cdef const Crop* own = &person.view.crop
    cdef Crop other
    centre_crop(track.landmarks, person.point_count, &other)
    return (hypotf(other.x - own.x, other.y - own.y) + fabsf(other.size - own.size)) / own.size


cdef inline bint restart_person(Person* person, const Image* image) noexcept nogil:
    """At their track. Like `move_person`, returns whether they are in the picture."""
    cdef Crop* crop = &person.view.crop
    memcpy(person.landmarks, person.track.landmarks, 2 * person.point_count * sizeof(float))
    person.id, person.light, person.unseen, person.trust = person.track.id, person.track.light, 0, 1
    person.fresh, person.flowing = True, False
    centre_crop(person.landmarks, person.point_count, crop)
    crop.quarters, crop.cosine, crop.sine = 0, 1, 0
    if is_whole(person):
        turn_crop(person.landmarks, crop)
    return lay_crop(image, crop)


cdef inline bint move_person(Person* person, const Image* image, float dt) noexcept nogil:
    """To their track, by degrees if it was lost; or without one, with the flow on their head."""
    cdef Crop* crop = &person.view.crop
    cdef float size = crop.size
    cdef int i
    if person.track:
        person.id, person.light, person.unseen = person.track.id, person.track.light, 0
        person.trust = smaller(person.trust + <float>0.25, 1)
        person.lead[0], person.lead[1], person.seen = 0, 0, person.seen + dt
        for i in range(2 * person.point_count):
            person.landmarks[i] += person.trust * (person.track.landmarks[i] - person.landmarks[i])
        if is_whole(person) and _has_rolled(person):
            return restart_person(person, image)
    else:
        if person.flowing and person.unseen:
            _add_lead(person)
        person.unseen, person.trust = person.unseen + dt, 0
        for i in range(2 * person.point_count):
            person.landmarks[i] += <float>0.5 * person.lead[i & 1]
    centre_crop(person.landmarks, person.point_count, crop)
    # A mouth that opens would make the whole crop breathe.
    crop.size = size + <float>0.3 * (crop.size - size)
    return lay_crop(image, crop)


cdef inline bint _has_rolled(const Person* person) noexcept nogil:
    """By over 65° from the crop's quarter turn, so that a head near 45° does not flip it."""
    cdef const float* points = person.landmarks
    cdef float x = points[2 * 45] - points[2 * 36], y = points[2 * 45 + 1] - points[2 * 36 + 1]
    return person.view.crop.cosine * x + person.view.crop.sine * y < <float>0.42 * hypotf(x, y)


cdef inline void _add_lead(Person* person) noexcept nogil:
    """How far the head moved within its crop in the last frame, which counts the crop's move."""
    cdef const Crop* crop = &person.view.crop
    cdef float total = 1e-3
    cdef float[2] pixels = [0, 0]
    cdef int x, y, reach = DENSITY // 4
    for y in range(crop.down.middle // 2 - reach, crop.down.middle // 2 + reach):
        for x in range(crop.across.middle // 2 - reach, crop.across.middle // 2 + reach):
            pixels[0] += person.weights[y * SIDE + x] * person.flow.x[y * SIDE + x]
            pixels[1] += person.weights[y * SIDE + x] * person.flow.y[y * SIDE + x]
            total += person.weights[y * SIDE + x]
    for x in range(2):
        person.lead[x] -= pixels[x] * 2 * crop.size / (<int>DENSITY * total)


cdef inline Status watch_person(Person* person, const Image* image, Match* match,
                                Scratch* scratch) noexcept nogil:
    """Reads this frame's crop, and finds the flow from the last one's."""
    cdef int mark = scratch.used
    cdef float* grey = take_floats(scratch, PYRAMID)
    cdef Solver* solver = <Solver*>take(scratch, sizeof(Solver))
    if scratch.failed or read_portrait_colours(image, &person.view, scratch) != OK:
        return OUT_OF_MEMORY
    log_pyramid(person.view.colours, grey)
    match[0] = Match(0, 0, 0)
    if person.flowing:
        match[0] = find_flow(person.grey, person.weights, grey, &person.flow, solver)
        carry(&person.since_target, &person.flow, solver)
        carry(&person.since_reading, &person.flow, solver)
    else:
        memset(&person.flow, 0, sizeof(Flow))
    memcpy(person.grey, grey, PYRAMID * sizeof(float))
    person.flowing, person.rise = True, person.rise + match.rise
    person.motion = match.motion
    if not is_whole(person):
        _weigh(person, NULL)
    scratch.used = mark
    return OK


cdef inline void _weigh(Person* person, const float* matte) noexcept nogil:
    """The flow is that of the person and their outline; without a matte, of the head's place."""
    cdef const Crop* crop = &person.view.crop
    cdef float* weights = person.weights
    cdef float[SIDE] inside
    cdef Py_ssize_t x, y
    if matte:
        halve(matte, CELLS, SIDE, SIDE, weights)
    else:
        for x in range(NODES):
            weights[x] = 2 - 8 * (crop.across.places[x % SIDE * 2] ** 2
                                  + crop.down.places[x // SIDE * 2] ** 2)
    for x in range(SIDE):
        inside[x] = crop.across.first < 2 * x < crop.across.last - 1
    for y in range(SIDE):
        for x in range(SIDE):
            weights[y * SIDE + x] = inside[x] * smoothstep(weights[y * SIDE + x], -2.5, 0)
        if not crop.down.first < 2 * y < crop.down.last - 1:
            memset(weights + y * SIDE, 0, SIDE * sizeof(float))
    fill_pyramid(weights)


cdef inline Status show_person(Person* person, const Image* image, Pace pace, float strength,
                               bint graded, float raised, Person** people, int count,
                               Scratch* scratch) noexcept nogil:
    """Takes this frame's step, and lights their pixels.

    Those may have been `graded` since they were read, and so `raised` by some stops.
    """
    cdef int mark = scratch.used
    cdef Portrait portrait = person.view
    cdef float* planes = take_floats(scratch, 8 * AREA)
    if scratch.failed:
        return OUT_OF_MEMORY
    if person.fresh:
        add_layer(&person.target, person.level, 1, 0, &person.shown)
    else:
        pace.level = person.level
        approach(&person.shown, &person.flow, &person.target, &person.since_target, pace,
                 &portrait.crop, &person.spare, planes)
        person.shown, person.spare = person.spare, person.shown
    portrait.stops, portrait.edge, portrait.matte = planes, planes + 3 * AREA, planes + 4 * AREA
    portrait.matte_slopes = planes + 5 * AREA
    person.peak = unpack_layer(&person.shown, person.view.colours, strength, &portrait)
    person.fresh = False
    cdef Person* other
    for other in people[:0 if person.track else count]:
        if other.track:
            _give_way(&portrait, other)
    person.presence = _presence(&portrait)
    _weigh(person, portrait.matte)
    if (graded and read_portrait_colours(image, &portrait, scratch) != OK
            or strength and person.peak and apply_portrait(
                image, &portrait, raised, Target(True, NULL), scratch) != OK):
        return OUT_OF_MEMORY
    scratch.used = mark
    return OK


cdef inline void _give_way(const Portrait* portrait, const Person* other) noexcept nogil:
    """Someone whose face is hidden may be behind the `other`, who must not be lit twice."""
    cdef int[CELLS] columns, rows
    cdef float[CELLS] across, down
    _nodes_under(&portrait.crop.across, &other.view.crop.across, columns, across)
    _nodes_under(&portrait.crop.down, &other.view.crop.down, rows, down)
    cdef float* matte
    cdef float cover
    cdef Py_ssize_t x, y
    for y in range(CELLS):
        matte = portrait.matte + y * CELLS
        for x in range(CELLS if down[y] else 0):
            cover = other.level * down[y] * across[x] * other.weights[rows[y] * SIDE + columns[x]]
            matte[x] += cover * smaller(-3 - matte[x], 0)


cdef inline void _nodes_under(const Axis* own, const Axis* other, int* nodes,
                              float* fades) noexcept nogil:
    cdef int cell = 0, i
    for i in range(CELLS):
        while cell < CELLS - 1 and other.edges[cell + 1] < own.centres[i]:
            cell += 1
        nodes[i], fades[i] = cell // 2, other.fade[cell]


cdef inline float _presence(const Portrait* portrait) noexcept nogil:
    cdef float total = 0
    cdef Py_ssize_t x, y
    cdef int across = portrait.crop.across.middle, down = portrait.crop.down.middle
    for y in range(down - MIDDLE, down + MIDDLE):
        for x in range(across - MIDDLE, across + MIDDLE):
            total += clamp(portrait.matte[y * CELLS + x], 0, 1)
    return total / (4 * MIDDLE * MIDDLE)
