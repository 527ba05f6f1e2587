"""The tracks of a stream: those that are followed, and the lost ones that may come back."""

from libc.stdint cimport int64_t
from libc.stdlib cimport calloc, free

from _core.faces.pyramid cimport Similarity, scale_of
from _core.tracking.identity cimport hand_over, match_margin
from _core.tracking.track cimport (
    Models, Track, distance_between, free_track, has_faded, is_good, new_track,
)

cdef enum:
    # The lost faces that are remembered, at least. The longest unseen is forgotten first.
    REMEMBERED = 64

cdef struct Roster:
    Track** tracks
    int count, capacity
    int64_t last_id


cdef inline bint make_roster(Roster* roster, int max_faces) noexcept nogil:
    roster[0] = Roster(<Track**>calloc(max_faces + REMEMBERED, sizeof(Track*)), 0,
                       max_faces + REMEMBERED, 0)
    return roster.tracks != NULL


cdef inline void free_roster(Roster* roster) noexcept nogil:
    while roster.count:
        forget(roster, roster.tracks[0])
    free(roster.tracks)


cdef inline void forget(Roster* roster, Track* track) noexcept nogil:
    cdef int i = 0
    while roster.tracks[i] != track:
        i += 1
    roster.count -= 1
    roster.tracks[i] = roster.tracks[roster.count]
    free_track(track)


cdef inline Track* enlist(Roster* roster, const Models* models, double now) noexcept nogil:
    """A track with a new id, or NULL if there is no memory. Fewer than `max_faces` are live."""
    if roster.count == roster.capacity:
        forget(roster, longest_unseen(roster, False))
    cdef Track* track = new_track(models)
    if track:
        roster.last_id += 1
        track.id, track.born, track.usual_confidence = roster.last_id, now, 1
        roster.tracks[roster.count] = track
        roster.count += 1
    return track


cdef inline Track* longest_unseen(const Roster* roster, bint live) noexcept nogil:
    cdef Track* found = NULL
    cdef Track* track
    for track in roster.tracks[:roster.count]:
        if track.live == live and (not found or track.seen < found.seen):
            found = track
    return found


cdef inline Track* last_lost(const Roster* roster) noexcept nogil:
    cdef Track* found = NULL
    cdef Track* track
    for track in roster.tracks[:roster.count]:
        if not track.live and (not found or track.seen > found.seen):
            found = track
    return found


cdef inline int count_live(const Roster* roster, bint good_only) noexcept nogil:
    cdef int count = 0
    cdef Track* track
    for track in roster.tracks[:roster.count]:
        count += track.live and (is_good(track.confidence) or not good_only)
    return count


cdef inline Track* recall(const Roster* roster, const Models* models, const float* parameters,
                          Similarity frame, double since, float best) noexcept nogil:
    """Who a face is that came `since` at `frame`: a track unseen by then, if one beats `best`."""
    cdef float score
    cdef Track* found = NULL
    cdef Track* track
    for track in roster.tracks[:roster.count]:
        if track.seen < since:
            score = match_margin(&track.identity, &models.appearance, parameters)
            # A face that faded behind a hand, or into profile, comes out looking unlike itself.
            if (has_faded(track) and since - track.seen < 2
                    and distance_between(track.frame, frame) < 1):
                score += <float>0.2
            if score > best:
                best, found = score, track
    return found


cdef inline bint is_covered(const Roster* roster, const Track* own,
                            Similarity frame) noexcept nogil:
    """Whether the head of a live track, other than `own`, reaches the face at `frame`."""
    cdef Track* track
    for track in roster.tracks[:roster.count]:
        if (track != own and track.live and not track.misses
                and distance_between(frame, track.frame)
                < <float>0.55 * (1 + scale_of(track.frame) / scale_of(frame))):
            return True
    return False


cdef inline bint may_be_emerging(Roster* roster, Similarity frame, double now) noexcept nogil:
    """Whether an unknown face may be one that went behind another, and is still half hidden.

    Such a face looks unlike itself, so it waits for up to a second before it gets a new id.
    """
    cdef Track* track
    if not is_covered(roster, NULL, frame):
        return False
    for track in roster.tracks[:roster.count]:
        if (track.covered and track.seen < now < track.seen + 10
                and distance_between(frame, track.frame) < 2):
            if track.emerging <= track.seen:
                track.emerging = now
            if now - track.emerging < 1:
                return True
    return False


cdef inline void reunite(Roster* roster, const Models* models, double now) noexcept nogil:
    """A face may come back half hidden or turned away, and be known again only some frames later.

    So for its first two seconds a track may still take over the id of one that was lost before.
    As that is many tries, the match must be closer.
    """
    cdef Track* track
    cdef Track* earlier
    for track in roster.tracks[:roster.count]:
        if track.seen == now and 0 < now - track.born < 2:
            earlier = recall(roster, models, track.identity.recent, track.frame, track.born, 0.04)
            if earlier:
                track.former_id, track.id, track.born = track.id, earlier.id, earlier.born
                track.memories, earlier.memories = earlier.memories, track.memories
                hand_over(&earlier.identity, &track.identity, &models.appearance)
                track.identity, earlier.identity = earlier.identity, track.identity
                track.history, track.ballot = earlier.history, earlier.ballot
                forget(roster, earlier)
                return
