"""Asking a gallery about a tracker's faces: one a frame at most, so that frame times stay even."""

from libc.math cimport INFINITY

from _core.base.image cimport Image
from _core.base.scratch cimport Scratch, take_floats
from _core.base.status cimport OK, OUT_OF_MEMORY, Status
from _core.recognition.gallery cimport NOBODY, Match, People, match_face, one_face_each, person_of
from _core.tracking.ballot cimport (
    Ballot, Sighting, cast_vote, clear_ballot, note_seen, question_due,
)
from _core.tracking.track cimport Track, is_good
from _core.tracking.tracker cimport Tracker


cdef inline Track* track_to_ask(Tracker* tracker, const People* people) noexcept nogil:
    """Or NULL. A second call on one frame changes nothing."""
    cdef double now = tracker.clock.now, soonest = INFINITY, due
    cdef Track* asked = NULL
    cdef Track* track
    cdef Ballot* ballot
    for track in tracker.visible[:tracker.count]:
        ballot = &track.ballot
        ballot.person = person_of(people, ballot.name, ballot.person)
        if ballot.name and ballot.person == NOBODY:
            clear_ballot(ballot)
        note_seen(ballot, now)
        due = question_due(ballot, _sighting_of(track))
        if is_good(track.confidence) and due < soonest:
            asked, soonest = track, due
    return asked if soonest <= now and people.count else NULL


cdef inline Status name_tracks(Tracker* tracker, const People* people, const Image* frame,
                               const float* vector, double threshold, Match* named,
                               Scratch* scratch) noexcept nogil:
    """`vector` is the embedding's for `track_to_ask`, or NULL."""
    cdef Track* asked = track_to_ask(tracker, people)
    cdef float* scores = take_floats(scratch, people.count)
    cdef Ballot* ballot
    cdef Match match
    if asked:
        if scratch.failed or match_face(people, frame, asked.landmarks, vector, threshold, &match,
                                        scores, scratch) != OK:
            return OUT_OF_MEMORY
        ballot = &asked.ballot
        cast_vote(ballot, 0 if match.person == NOBODY else people.keys[match.person], match.score,
                  0 if ballot.person == NOBODY else scores[ballot.person], _sighting_of(asked),
                  tracker.clock.now)
        ballot.person = person_of(people, ballot.name, ballot.person)
    cdef int i
    for i in range(tracker.count):
        named[i] = Match(tracker.visible[i].ballot.person, tracker.visible[i].ballot.score)
    one_face_each(named, tracker.count)
    return OK


cdef inline Sighting _sighting_of(const Track* track) noexcept nogil:
    return Sighting(track.identity.raw, track.identity.correction.identity_size, track.pose,
                    track.confidence)
