"""The people whom a face is matched against, and the rules for what is enrolled."""

from libc.math cimport isnan, sqrt
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from _core.base.image cimport Image
from _core.base.plane cimport Box, bounding_box
from _core.base.scratch cimport Scratch, take, take_floats
from _core.base.status cimport OK, OUT_OF_MEMORY, Status
from _core.faces.fit cimport Fit, fit_in_box
from _core.faces.search cimport ShapeModel
from _core.recognition.crop cimport CROP_PIXELS
from _core.recognition.matcher cimport Matcher, crop_face, usual_threshold
from _core.recognition.ranking cimport Photo, Query, score_photos

cdef enum:
    MAX_NAME_LENGTH = 256
    MAX_PHOTOS_EACH = 8
    MAX_PHOTOS = 50000
    MAX_VECTOR_SIZE = 2048
    NOBODY = -1

cdef struct People:
    const Matcher* matcher
    int count, vector_size
    # For each person: the name, its `key_of`, and where their photos end among `photos`.
    char** names
    uint64_t* keys
    int* ends
    Photo** photos

cdef struct Match:
    # An index into `People`, or NOBODY.
    int32_t person
    float score


cdef inline int photo_count(const People* people) noexcept nogil:
    return first_photo(people, people.count)


cdef inline int first_photo(const People* people, int person) noexcept nogil:
    return people.ends[person - 1] if person else 0


cdef inline uint64_t key_of(const char* name) noexcept nogil:
    """The FNV-1a hash, which outlasts a person's place and is never 0."""
    cdef uint64_t key = 0xcbf29ce484222325ULL
    while name[0]:
        key = (key ^ <uint8_t>name[0]) * 0x100000001b3ULL
        name += 1
    return key or 1


cdef inline int person_of(const People* people, uint64_t key, int guess) noexcept nogil:
    cdef int person
    if 0 <= guess < people.count and people.keys[guess] == key:
        return guess
    for person in range(people.count if key else 0):
        if people.keys[person] == key:
            return person
    return NOBODY


cdef inline Status match_face(const People* people, const Image* image, const float* landmarks,
                              const float* vector, double threshold, Match* match, float* scores,
                              Scratch* scratch) noexcept nogil:
    """`scores` gets each person's best. `vector` may be NULL; a NaN `threshold` is the usual."""
    cdef const Matcher* matcher = people.matcher
    cdef int mark = scratch.used, photos = photo_count(people), best = 0, person, i
    match[0] = Match(NOBODY, 0)
    if not photos:
        return OK
    cdef uint8_t* crop = <uint8_t*>take(scratch, CROP_PIXELS)
    cdef float* each = take_floats(scratch, photos)
    cdef Query query = Query(crop, vector, people.vector_size, image, landmarks)
    if (scratch.failed or crop_face(matcher, image, landmarks, crop, scratch) != OK
            or score_photos(matcher, &query, people.photos, people.ends, people.count, each,
                            scratch) != OK):
        return OUT_OF_MEMORY
    for person in range(people.count):
        scores[person] = each[people.ends[person] - 1]
        for i in range(first_photo(people, person), people.ends[person]):
            scores[person] = max(scores[person], each[i])
        if scores[person] > scores[best]:
            best = person
    if isnan(threshold):
        threshold = usual_threshold(matcher.threshold[vector != NULL], photos)
    match[0] = Match(best if scores[best] >= threshold else <int>NOBODY, scores[best])
    scratch.used = mark
    return OK


cdef inline void one_face_each(Match* matches, int count) noexcept nogil:
    """Of one picture's faces that match a person, the best keeps them, or else the first."""
    cdef int i, k
    for i in range(count):
        for k in range(i if matches[i].person != NOBODY else 0):
            if matches[k].person == matches[i].person:
                matches[k if matches[i].score > matches[k].score else i].person = NOBODY
                break


cdef inline Status fit_whole_photo(const ShapeModel* shape, const Image* image, float* landmarks,
                                   bint* found, Scratch* scratch) noexcept nogil:
    """A photo that is all face leaves the detector no outline, but its frame serves as the box."""
    cdef Fit fit
    found[0] = False
    if not 24 <= max(image.width, image.height) <= 1.6 * min(image.width, image.height):
        return OK
    if fit_in_box(shape, image, Box(0, 0, image.width, image.height), landmarks, &fit,
                  scratch) != OK:
        return OUT_OF_MEMORY
    # No detector vouches for it, so a bare half is not enough.
    found[0] = fit.confidence >= <float>0.5 and fit.evidence > 2
    return OK


cdef inline bint is_rival(const float* face, const float* largest, int count) noexcept nogil:
    """A face below a third of the largest one's size is not whom a picture is of."""
    cdef Box own = bounding_box(face, count), other = bounding_box(largest, count)
    return 3 * (own.width + own.height) > other.width + other.height


cdef inline const char* crop_problem(const uint8_t* crop) noexcept nogil:
    """NULL, or why nobody could be recognised by it."""
    cdef uint8_t least = 255, most = 0
    cdef int i
    for i in range(CROP_PIXELS):
        least, most = min(least, <uint8_t>(crop[i] - 1)), max(most, crop[i])
    if least + 1 < most:
        return NULL
    return "the image is blank at the landmarks; expected a face"


cdef inline int most_redundant(const uint8_t** crops, int count) noexcept nogil:
    """The later of the two that correlate best. There are 2 to MAX_PHOTOS_EACH + 1."""
    cdef double[MAX_PHOTOS_EACH + 1] sums, lengths
    cdef double best = -2, likeness
    cdef int found = 1, later, earlier, i
    for later in range(count):
        sums[later] = 0
        for i in range(CROP_PIXELS):
            sums[later] += crops[later][i]
        lengths[later] = 1 + sqrt(max(
            _product(crops[later], crops[later]) - sums[later] * sums[later] / CROP_PIXELS, 0))
        for earlier in range(later):
            likeness = ((_product(crops[later], crops[earlier])
                         - sums[later] * sums[earlier] / CROP_PIXELS)
                        / (lengths[later] * lengths[earlier]))
            if likeness > best:
                best, found = likeness, later
    return found


cdef inline int _product(const uint8_t* first, const uint8_t* second) noexcept nogil:
    cdef int total = 0, i
    for i in range(CROP_PIXELS):
        total += first[i] * second[i]
    return total


cdef inline const char* name_problem(const char* name, Py_ssize_t size) noexcept nogil:
    """NULL, or what is expected instead of these bytes of UTF-8."""
    cdef const uint8_t* at = <const uint8_t*>name
    cdef const uint8_t* end = at + size
    cdef int length = 0
    cdef bint blank = True
    cdef int64_t code
    while at < end and length <= MAX_NAME_LENGTH:
        code, length = _next_character(&at, end), length + 1
        if code < 0x20 or 0x7f <= code < 0xa0:
            return "valid text without control characters"
        blank &= (0x2000 <= code <= 0x200a
                  or code in (0x20, 0xa0, 0x1680, 0x2028, 0x2029, 0x202f, 0x205f, 0x3000))
    if blank or length > MAX_NAME_LENGTH:
        return "1 to 256 characters, not all blank"
    return NULL


cdef inline int64_t _next_character(const uint8_t** at, const uint8_t* end) noexcept nogil:
    """-1 for what is no UTF-8."""
    cdef uint32_t code = at[0][0]
    cdef int more = (code >= 0xc0) + (code >= 0xe0) + (code >= 0xf0), _
    at[0] += 1
    if code < 0x80:
        return code
    if not more or code >= 0xf8 or end - at[0] < more:
        return -1
    code &= 0x3f >> more
    for _ in range(more):
        if at[0][0] & 0xc0 != 0x80:
            return -1
        code = code << 6 | at[0][0] & 0x3f
        at[0] += 1
    cdef uint32_t least = 0x80 if more == 1 else 0x800 if more == 2 else 0x10000
    return <int64_t>code if least <= code <= 0x10ffff and not 0xd800 <= code < 0xe000 else -1
