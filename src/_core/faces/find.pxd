"""Finding faces: propose places, verify each, fit its landmarks, and keep the sure fits."""

from libc.math cimport INFINITY, cosf, fabsf, sinf, sqrtf
from libc.string cimport memcpy

from _core.base.image cimport Image
from _core.base.plane cimport Box
from _core.base.scalar cimport clamp
from _core.base.scratch cimport Scratch
from _core.base.status cimport OK, OUT_OF_MEMORY, Status
from _core.faces.fit cimport Fit, fit_near
from _core.faces.plausibility cimport SMALLEST_FACE
from _core.faces.propose cimport Candidate, Candidates, propose
from _core.faces.pyramid cimport Pyramid, Similarity, build_pyramid, scale_of
from _core.faces.search cimport ShapeModel, head_frame, place_shape
from _core.faces.verify cimport verify
from _core.networks.network cimport Network

cdef enum:
    # The log-odds against a face that lies on its side or its head, until one such is found.
    _TURN_PENALTY = 3

cdef struct Detector:
    Network proposer, verifier
    # Log-odds: of the verifier's first and second looks, and of its second plus the fit's.
    float first_threshold, second_threshold, joint_threshold

cdef struct Faces:
    # Room for `capacity` faces, owned by the caller. The first `count` are known.
    float* points
    Fit* fits
    Similarity* frames
    int count, capacity


cdef inline float usual_min_size(const Image* image) noexcept nogil:
    """A share of the image, so that the time hardly grows with it, but 40 px for video sizes."""
    cdef float side = sqrtf(<float>image.width * image.height)
    return max(side / 40, clamp(side / 13, 20, 40))


cdef inline float largest_face(const Image* image) noexcept nogil:
    return <float>1.3 * min(image.width, image.height)


cdef inline Status find_faces(const Detector* detector, const ShapeModel* model, const Image* image,
                              float min_size, Faces* faces, Scratch* scratch) noexcept nogil:
    """Adds the faces of the whole image. A `min_size` of 0 is the usual one."""
    return find_in_region(detector, model, image, Box(0, 0, image.width - 1, image.height - 1),
                          min_size if min_size > 0 else usual_min_size(image), largest_face(image),
                          faces, scratch)


cdef inline Status find_in_region(const Detector* detector, const ShapeModel* model,
                                  const Image* image, Box region, float min_size, float max_size,
                                  Faces* faces, Scratch* scratch) noexcept nogil:
    """Adds faces of `min_size` to `max_size` that are centred in `region`, and are not yet known.

    The time goes with the region's area over the square of `min_size`. Sizes are scanned in steps
    of √2, the first of which reaches up to 1.32 × `min_size`.
    """
    min_size = clamp(min_size, SMALLEST_FACE, 1e6)
    max_size = clamp(max_size, min_size, largest_face(image))
    cdef Box around = Box(region.x - max_size, region.y - max_size,
                          region.width + 2 * max_size, region.height + 2 * max_size)
    cdef int mark = scratch.used
    cdef Pyramid pyramid
    cdef Candidates candidates
    cdef Py_ssize_t i
    if (build_pyramid(image, around, min_size / 24, max_size / 10, &pyramid, scratch) != OK
            or propose(&detector.proposer, &pyramid, region, min_size, max_size, &candidates,
                       scratch) != OK):
        return OUT_OF_MEMORY
    for i in range(candidates.count):
        if faces.count < faces.capacity and _examine(detector, model, image, &pyramid,
                                                     candidates.items[i], faces, scratch) != OK:
            return OUT_OF_MEMORY
    scratch.used = mark
    return OK


cdef inline Status _examine(const Detector* detector, const ShapeModel* model, const Image* image,
                            const Pyramid* pyramid, Candidate candidate, Faces* faces,
                            Scratch* scratch) noexcept nogil:
    cdef float score, roll = <float>1.5707963 * candidate.turns
    cdef Similarity frame = Similarity(candidate.size * cosf(roll), candidate.size * sinf(roll),
                                       candidate.x, candidate.y)
    cdef float penalty = _TURN_PENALTY * (candidate.turns > 0 and not _any_as_turned(faces, frame))
    # Beside other faces, the first of its turn must be more than a faint proposal.
    if faces.count and candidate.score < penalty / 2:
        return OK
    cdef int look
    for look in range(2):
        if _is_taken(faces, frame, INFINITY):
            return OK
        if verify(&detector.verifier, pyramid, &frame, &score, scratch) != OK:
            return OUT_OF_MEMORY
        score -= penalty
        if not score > (detector.second_threshold if look else detector.first_threshold):
            return OK
    cdef float* points = faces.points + <Py_ssize_t>faces.count * 2 * model.point_count
    cdef Fit* fit = faces.fits + faces.count
    place_shape(model.mean_shape, model.point_count, frame, points)
    if fit_near(model, image, True, points, fit, scratch) != OK:
        return OUT_OF_MEMORY
    frame = head_frame(model, points)
    if (fit.confidence > <float>0.5 and score + fit.evidence > detector.joint_threshold + penalty
            and not _is_taken(faces, frame, fit.evidence)):
        _add_last(faces, frame, 2 * model.point_count)
    return OK


cdef inline bint _is_taken(const Faces* faces, Similarity frame, float evidence) noexcept nogil:
    """A nose and its shadow can pass for a small face. That yields to a surer one around it,
    unless a track holds it, which its confidence of 0 tells."""
    cdef int i
    for i in range(faces.count):
        if same_place(faces.frames[i], frame) and not (
                faces.fits[i].confidence and faces.fits[i].evidence < evidence
                and <float>1.6 * scale_of(faces.frames[i]) < scale_of(frame)):
            return True
    return False


cdef inline void _add_last(Faces* faces, Similarity frame, Py_ssize_t length) noexcept nogil:
    """Counts the fit that follows the known ones, and drops those in its place."""
    cdef int kept = 0, i
    faces.frames[faces.count] = frame
    for i in range(faces.count + 1):
        if i == faces.count or not same_place(faces.frames[i], frame):
            faces.frames[kept], faces.fits[kept] = faces.frames[i], faces.fits[i]
            if kept < i:
                memcpy(faces.points + kept * length, faces.points + i * length,
                       length * sizeof(float))
            kept += 1
    faces.count = kept


cdef inline bint _any_as_turned(const Faces* faces, Similarity frame) noexcept nogil:
    """Whether a known face's roll is within 45° of that of `frame`."""
    cdef Similarity known
    for known in faces.frames[:faces.count]:
        if known.a * frame.a + known.b * frame.b > fabsf(known.a * frame.b - known.b * frame.a):
            return True
    return False


cdef inline bint same_place(Similarity a, Similarity b) noexcept nogil:
    """Whether the centre of one face lies well inside the other."""
    cdef float reach = <float>0.4 * max(scale_of(a), scale_of(b))
    return fabsf(a.x - b.x) < reach and fabsf(a.y - b.y) < reach


cdef inline bint is_known(const Faces* faces, Similarity frame) noexcept nogil:
    cdef int i
    for i in range(faces.count):
        if same_place(faces.frames[i], frame):
            return True
    return False
